// Writes a pilot's file. This is the trainer's side: firmware does not include it.
#pragma once

#include "visor/rl/evaluation.hpp"
#include "visor/rl/policy_file.hpp"
#include "visor/runtime/quantise.hpp"
#include "visor/vision/goggles.hpp"
#include "visor/vision/steady_networks.hpp"

namespace visor::runtime {

struct PackOptions {
  /// One for each discrete action, or for each continuous value. See sim::velocities_of for the simulator's own.
  std::vector<Velocity> velocities = {};
  Velocity limits = default_limits;
  Margins crop = {};
  Size2 goggles_size = 0;  ///< frames are resized to this for the goggles; 0 is the policy's size
  Rounding rounding = {};
  std::optional<double> step_time = {};  ///< in seconds, in place of the policy's; 0 is unstated
  /// Limits other than the default are the robot's own, and clamp its actions. Set this if the default ones are too.
  bool has_explicit_limits = false;
};

/// What a frozen policy's first input and its scores mean.
struct PolicyInterface {
  Channels channels = Channels::all;       ///< of the frames, if it takes images, which it sees in 0..1
  Index frames = 1;                        ///< stacked along the last axis, oldest first
  std::vector<float> low = {}, high = {};  ///< of continuous actions; empty for discrete ones
};

/// Default goggles shrink a large frame by a factor that freezing fixes, so the result takes only the sizes that have
/// the factor of `size`.
VISOR_API Result<Frozen> freeze(const vision::Goggles& goggles, Size2 size);
VISOR_API Result<Frozen> freeze(const rl::Policy& policy);

/// Up to 2,000 of the observations that a policy of values observes in an environment, for Rounding::observations.
VISOR_API Result<std::vector<std::vector<float>>> collect_observations(const rl::Policy& policy,
                                                                       const rl::World& world);

/// The policy and the goggles, which may be null, are on the CPU.
VISOR_API Result<QuantizationMetrics> pack(const rl::Policy& policy, const vision::Goggles* goggles,
                                           const PackOptions& options, const Path& out);
/// Any frozen policy, which may have further inputs and outputs, and recurrent state.
VISOR_API Result<QuantizationMetrics> pack(const Frozen& policy, const PolicyInterface& interface,
                                           const vision::Goggles* goggles, const PackOptions& options, const Path& out);

/// A pilot for a new room: all but the goggles stays as it is. A size of 0 keeps the old goggles' size, or the
/// policy's.
VISOR_API Result<QuantizationMetrics> swap_goggles(const Path& pilot, const vision::Goggles& goggles, Size2 size,
                                                   const Path& out, const Rounding& rounding = {});

#ifdef VISOR_TRAINER_DEFINITIONS
VISOR_API Result<Frozen> freeze(const vision::Goggles& goggles, Size2 size) {
  VISOR_TRY(goggles.check_size(size));
  graph::SizeRange sizes = {.min_side = vision::Translator::min_size, .max_pixels = goggles.generator().max_pixels()};
  if (const Index working_pixels = goggles.generator().working_pixels(); working_pixels > 0) {
    // The factor is round(sqrt(pixels / working_pixels)), but leaves sides of min_size at least.
    const Index factor = vision::shrink_factor(size, working_pixels);
    const auto get_first_pixel_count = [=](Index f) {
      return divide_up((2 * f - 1) * (2 * f - 1) * working_pixels, 4);
    };
    sizes.min_side *= factor;
    sizes.min_pixels = factor > 1 ? get_first_pixel_count(factor) : 1;
    sizes.max_pixels = std::min(sizes.max_pixels, get_first_pixel_count(factor + 1) - 1);
  }
  return freeze([&goggles](const Tensor& x) { return goggles(x); }, {1, size.height, size.width, 3}, sizes);
}

VISOR_API Result<Frozen> freeze(const rl::Policy& policy) {
  Shape shape = policy.spec().observations.shape;
  shape.insert(0, 1);
  return freeze(policy, shape);
}

VISOR_API Result<std::vector<std::vector<float>>> collect_observations(const rl::Policy& policy,
                                                                       const rl::World& world) {
  const rl::Space& space = policy.spec().observations;
  if (space.is_pixels()) return error(ErrorCode::invalid_argument, "this policy takes pixels, so give it frames");
  const rl::EnvPointer env = VISOR_TRY(rl::preprocessed_for(policy.spec(), world));
  if (env->action_space() != policy.spec().actions)
    return error(ErrorCode::invalid_argument, "the policy has ", policy.spec().actions, ", but the environment has ",
                 env->action_space());
  std::vector<std::vector<float>> observations;
  const auto choose_action = [&](const rl::Observation& observation, bool /*is_first*/, Rng&) {
    observations.emplace_back(observation.values.end() - space.size() / space.frames, observation.values.end());
    return policy.act(observation);
  };
  VISOR_TRY(rl::run_episodes(*env, choose_action, {.episodes = 20, .max_steps = 100}));
  return observations;
}

namespace detail {

/// Only a pilot is ever replaced, and only by one that loads.
inline Result<QuantizationMetrics> write_pilot(io::Safetensors file, const vision::Goggles* goggles, Size2 size,
                                               const Rounding& rounding, bool rounds_policy, const Path& out) {
  if (io::path_exists(out)) {
    Result<io::SafetensorsHeader> old = io::read_safetensors_header(out);
    if (!old || old->metadata[schema::file::kind] != schema::kind::pilot)
      return error(ErrorCode::conflict, out, ": this file exists and is not a pilot");
  }
  if (goggles != nullptr) VISOR_TRY(freeze(*goggles, size)).store(schema::frozen::goggles, file);
  VISOR_TRY(io::make_folder(out.parent_path()));
  io::TemporaryFile draft(out);
  if (!io::open_file(draft.path(), "wbe")) return io::system_error(out);  // later errors would name the draft
  VISOR_TRY(write_frozen(draft.path(), schema::kind::pilot, file));
  Pilot exact = VISOR_TRY(Pilot::load(draft.path().c_str(), {.threads = threads()}));
  std::vector<std::string> networks;
  if (goggles != nullptr) networks.emplace_back(schema::frozen::goggles);
  if (rounds_policy) networks.emplace_back(schema::frozen::policy);
  const QuantizationMetrics metrics =
      VISOR_TRY(quantize_pilot(std::move(exact), std::move(file), draft.path(), networks, rounding));
  VISOR_TRY(draft.publish());
  return metrics;
}

inline io::Safetensors store_pilot_spec(const PilotSpec& spec) {
  namespace key = schema::frozen;
  io::Safetensors file;
  file.metadata = {{key::channels, channel_names[static_cast<int>(spec.channels)]}, {key::frames, text(spec.frames)}};
  file.tensors[key::crop] = tensor({spec.crop.left, spec.crop.top, spec.crop.right, spec.crop.bottom});
  file.tensors[key::limits] = tensor({spec.limits.linear, spec.limits.angular});
  if (spec.step_time > 0) file.tensors[key::step_time] = tensor({spec.step_time});
  std::vector<float> table;
  for (const Velocity& v : spec.velocities) table.insert(table.end(), {v.linear, v.angular});
  file.tensors[key::velocities] = tensor(table, {std::ssize(spec.velocities), 2});
  if (spec.is_continuous()) {
    file.tensors[key::actions_low] = clamp(tensor(spec.low, {std::ssize(spec.low)}), -unbounded, unbounded);
    file.tensors[key::actions_high] = clamp(tensor(spec.high, {std::ssize(spec.high)}), -unbounded, unbounded);
  }
  return file;
}

}  // namespace detail

VISOR_API Result<QuantizationMetrics> pack(const Frozen& policy, const PolicyInterface& interface,
                                           const vision::Goggles* goggles, const PackOptions& o, const Path& out) {
  const std::vector<graph::Layout> layouts = VISOR_TRY(infer_layouts(policy.graph));
  const Index action_count =
      layouts[policy.graph.outputs[VISOR_TRY(find_scores_output(policy.graph, layouts))].value].shape.numel();
  if (std::ssize(o.velocities) != action_count || (!interface.low.empty() && std::ssize(interface.low) != action_count))
    return error(ErrorCode::invalid_argument, "the policy has ", action_count,
                 " scores, so it needs as many velocities, and limits if any; found ", o.velocities.size(), " and ",
                 interface.low.size());
  const PilotSpec spec = {
      o.crop,        interface.channels, interface.frames, o.velocities,
      interface.low, interface.high,     o.limits,         static_cast<float>(o.step_time.value_or(0))};
  VISOR_TRY(spec.check());
  VISOR_TRY(make_preprocessing_graph(spec, layouts[0]));
  if (goggles != nullptr && layouts[0].shape.rank() != 4)
    return error(ErrorCode::invalid_argument, "goggles need a policy that takes pixels, not ", layouts[0]);
  if (spec.exceeds_limits() && o.limits == default_limits && !o.has_explicit_limits) {
    const Velocity top = spec.get_top_speeds();
    return error(ErrorCode::limit_exceeded, "the actions reach ", top.linear, " m/s and ", top.angular,
                 " rad/s, past the default limits of ", o.limits.linear, " and ", o.limits.angular,
                 "; give your robot's as PackOptions::limits");
  }

  io::Safetensors file = detail::store_pilot_spec(spec);
  Frozen exact_policy = policy;
  exact_policy.graph.precision = Precision::fp32;  // only `rounding` lowers it, and is checked
  exact_policy.store(schema::frozen::policy, file);
  const Size2 size = o.goggles_size != 0 ? o.goggles_size : graph::get_image_size(layouts[0].shape);
  return detail::write_pilot(file, goggles, size, o.rounding, true, out);
}

VISOR_API Result<QuantizationMetrics> pack(const rl::Policy& policy, const vision::Goggles* goggles,
                                           const PackOptions& options, const Path& out) {
  const rl::PolicySpec& spec = policy.spec();
  const rl::Space& observations = spec.observations;
  if (std::ssize(options.velocities) != spec.actions.size())
    return error(ErrorCode::invalid_argument, "the policy has ", spec.actions, ", so it needs ", spec.actions.size(),
                 " velocities; found ", options.velocities.size());
  const Index depth = observations.is_pixels() ? observations.shape[2] / observations.frames : 3;
  if (depth != 1 && depth != 3)
    return error(ErrorCode::unsupported, "a camera gives grey or RGB pixels, but the policy takes ", observations);
  const Channels channels =
      depth == 1 && spec.preprocessing.channels == Channels::all ? Channels::grey : spec.preprocessing.channels;
  PackOptions timed_options = options;
  timed_options.step_time = options.step_time.value_or(spec.step_time);
  const Frozen frozen = VISOR_TRY(freeze(policy));
  return pack(frozen, {channels, observations.frames, spec.actions.low, spec.actions.high}, goggles, timed_options,
              out);
}

VISOR_API Result<QuantizationMetrics> swap_goggles(const Path& pilot, const vision::Goggles& goggles, Size2 size,
                                                   const Path& out, const Rounding& rounding) {
  const Pilot old_pilot = VISOR_TRY(Pilot::load(pilot.c_str()));
  if (!old_pilot.takes_frames())
    return error(ErrorCode::invalid_argument, pilot, ": this pilot takes values, not frames");
  io::Safetensors file = VISOR_TRY(io::read_model(pilot, schema::kind::pilot));
  const bool has_goggles = old_pilot.view().pixels != nullptr;
  if (size == 0)
    size = VISOR_TRY(read_input_size(file, has_goggles ? schema::frozen::goggles : schema::frozen::policy));
  const auto is_of_goggles = [](const auto& entry) {
    return entry.first.starts_with(text(schema::frozen::goggles, "."));
  };
  std::erase_if(file.tensors, is_of_goggles);
  std::erase_if(file.raw, is_of_goggles);
  std::erase_if(file.metadata, is_of_goggles);
  return detail::write_pilot(file, &goggles, size, rounding, false, out);
}
#endif

}  // namespace visor::runtime
