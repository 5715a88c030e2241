// All that a pilot's file holds beside its networks.
#pragma once

#include "visor/core/velocity.hpp"
#include "visor/image/resize.hpp"
#include "visor/runtime/stored_model.hpp"

namespace visor::runtime {

/// The index of the policy's output that decides the action: the one called "scores", or the only one that is no state.
VISOR_API Result<std::size_t> find_scores_output(const Graph& policy, const std::vector<graph::Layout>& layouts);

struct PilotSpec {
  Margins crop = {};
  Channels channels = Channels::all;
  Index frames = 1;  ///< stacked, oldest first
  /// What each discrete action does; or what each continuous value does, for each unit of it.
  std::vector<Velocity> velocities = {};
  std::vector<float> low = {}, high = {};  ///< of continuous values
  Velocity limits = default_limits;        ///< either way
  float step_time = 0;                     ///< seconds between the policy's steps; 0 is unstated

  bool is_continuous() const { return !low.empty(); }

  /// The greatest speeds that any action asks for, either way, before `limits` clamps them.
  Velocity get_top_speeds() const {
    const auto get_top_speed = [this](float Velocity::* component) {
      double min_sum = 0, max_sum = 0, max_single = 0;
      for (std::size_t k = 0; k < velocities.size(); ++k) {
        const double speed = velocities[k].*component;
        max_single = std::max(max_single, std::abs(speed));
        if (!is_continuous()) continue;
        min_sum += std::min(speed * low[k], speed * high[k]);
        max_sum += std::max(speed * low[k], speed * high[k]);
      }
      const double top_speed = is_continuous() ? std::max(-min_sum, max_sum) : max_single;
      return top_speed < 1e30 ? static_cast<float>(top_speed) : INFINITY;
    };
    return {get_top_speed(&Velocity::linear), get_top_speed(&Velocity::angular)};
  }
  /// By more than a rounding error.
  bool exceeds_limits() const {
    return !get_top_speeds().is_within({1.00001F * limits.linear, 1.00001F * limits.angular});
  }

  /// `actions` is the number of the policy's outputs.
  VISOR_API static Result<PilotSpec> read(StoredModel& file, Index actions);

  VISOR_API Status check() const;
};

#ifdef VISOR_DEFINITIONS
VISOR_API Result<std::size_t> find_scores_output(const Graph& policy, const std::vector<graph::Layout>& layouts) {
  const auto is_state = [&policy](const graph::Output& output) {
    return std::ranges::any_of(policy.nodes, [&output](const graph::Node& node) {
      const auto* input = std::get_if<graph::Input>(&node.op);
      return input != nullptr && input->is_state && input->input_name == output.name;
    });
  };
  const std::vector<graph::Output>& outputs = policy.outputs;
  auto scores = std::ranges::find(outputs, schema::frozen::scores, &graph::Output::name);
  if (scores == outputs.end() && std::ranges::count_if(outputs, is_state) + 1 == std::ssize(outputs))
    scores = std::ranges::find_if_not(outputs, is_state);
  if (scores == outputs.end() || layouts[scores->value].dtype != DType::float32)
    return error(ErrorCode::invalid_argument, "a policy needs one float32 output, or one that is called 'scores'");
  return static_cast<std::size_t>(scores - outputs.begin());
}

VISOR_API Result<PilotSpec> PilotSpec::read(StoredModel& file, Index actions) {
  namespace key = schema::frozen;
  PilotSpec spec;
  const std::vector<float> crop = VISOR_TRY(file.read_floats(key::crop, 4)),
                           limits = VISOR_TRY(file.read_floats(key::limits, 2));
  VISOR_TRY(check_heap(get_action_heap_bytes(actions, get_loading_heap_bytes(file.get_bytes()))));
  const std::vector<float> table = VISOR_TRY(file.read_floats(key::velocities, 2 * actions));
  spec.crop = {crop[0], crop[1], crop[2], crop[3]};
  spec.limits = {limits[0], limits[1]};
  spec.velocities.reserve(static_cast<std::size_t>(actions));
  for (Index k = 0; k < actions; ++k) spec.velocities.push_back({table[2 * k], table[2 * k + 1]});
  if (file.has(key::actions_low)) {
    spec.low = VISOR_TRY(file.read_floats(key::actions_low, actions));
    spec.high = VISOR_TRY(file.read_floats(key::actions_high, actions));
  }
  if (file.has(key::step_time)) spec.step_time = VISOR_TRY(file.read_floats(key::step_time, 1))[0];
  const auto* const name = std::ranges::find(channel_names, file.metadata[key::channels]);
  if (name == channel_names.end())
    return error(ErrorCode::invalid_data, "the metadata's 'channels' is missing or unknown");
  spec.channels = static_cast<Channels>(name - channel_names.begin());
  spec.frames = VISOR_TRY(io::metadata_number(file.metadata, key::frames));
  VISOR_TRY(spec.check());
  return spec;
}

VISOR_API Status PilotSpec::check() const {
  if (!crop.is_valid()) return error(ErrorCode::invalid_argument, "the crop must leave some of the frame");
  if (frames < 1 || frames > 64)
    return error(ErrorCode::invalid_argument, "expected 1 to 64 stacked frames, found ", frames);
  if (!(limits.linear >= 0 && limits.angular >= 0 && std::isfinite(limits.linear + limits.angular)))
    return error(ErrorCode::invalid_argument, "the speed limits must be finite, and 0 or more");
  if (!(step_time >= 0 && std::isfinite(step_time)))
    return error(ErrorCode::invalid_argument, "step_time must be finite and at least 0 seconds, found ", step_time);
  for (const Velocity& v : velocities) {
    if (!std::isfinite(v.linear + v.angular))
      return error(ErrorCode::invalid_argument, "an action's velocity is not finite");
  }
  if (!std::ranges::equal(low, high, std::less_equal<>()))
    return error(ErrorCode::invalid_argument, "the actions' limits are damaged");
  return {};
}
#endif

}  // namespace visor::runtime
