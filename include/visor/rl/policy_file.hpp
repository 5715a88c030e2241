// A policy's file holds all that acting needs: the weights, the preprocessing, and the actions with their limits.
#pragma once

#include "visor/core/host.hpp"

#include <string>

#include "visor/core/schema.hpp"
#include "visor/io/model_file.hpp"
#include "visor/rl/policy.hpp"

namespace visor::rl {

namespace detail {
/// Stores the kind and the shape of `space` under the key `name`, and the limits of continuous actions as tensors.
VISOR_API void write_space(const std::string& name, const Space& space, io::Safetensors& file);
}  // namespace detail

VISOR_API Status save_policy(const Policy& policy, const Path& path, io::Metadata notes = {});

/// The policy is in evaluation mode. `make_trunk` is needed only if the policy was trained with one.
VISOR_API Result<Policy> load_policy(const Path& path, const MakeTrunk& make_trunk = {});
/// For evaluating, packing and exporting. A custom trunk runs from its stored graph, and cannot be trained.
VISOR_API Result<Policy> load_policy_for_inference(const Path& path);

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
#include <charconv>
#include <format>

#include "visor/freeze/graph_module.hpp"
#include "visor/runtime/freeze.hpp"

namespace visor::rl {

namespace detail {

inline constexpr std::array space_kinds = schema::policy::space_kinds;

template <class Enum, std::size_t Count>
Result<Enum> metadata_choice(io::Metadata& metadata, const std::string& key,
                             const std::array<const char*, Count>& names) {
  const auto found = std::ranges::find(names, metadata[key]);
  if (found == names.end()) return error(ErrorCode::invalid_data, "the metadata's '", key, "' is missing or unknown");
  return static_cast<Enum>(found - names.begin());
}

/// Parses an optional floating-point entry. An absent key gives 0.
template <class Real>
Result<Real> parse_optional_real(const io::Metadata& metadata, const std::string& key) {
  const auto entry = metadata.find(key);
  Real value = 0;
  if (entry == metadata.end()) return value;
  const char* last = entry->second.data() + entry->second.size();
  const auto [end, error_code] = std::from_chars(entry->second.data(), last, value);
  if (error_code != std::errc() || end != last)
    return error(ErrorCode::invalid_data, "the metadata's '", key, "' must be a number, found '", entry->second, "'");
  return value;
}

inline std::vector<std::string> axis_keys(const std::string& name, const Space& space) {
  if (space.is_pixels())
    return {name + schema::policy::height, name + schema::policy::width, name + schema::policy::channels};
  return {name + schema::policy::size};
}

VISOR_API void write_space(const std::string& name, const Space& space, io::Safetensors& file) {
  file.metadata[name] = space_kinds[space.kind];
  const Index* size = space.shape.begin();
  for (const std::string& key : axis_keys(name, space)) file.metadata[key] = text(*size++);
  if (name != schema::policy::actions || space.is_discrete()) return;
  for (const auto& [key, limits] :
       {std::pair{name + schema::policy::low, space.low}, {name + schema::policy::high, space.high}}) {
    file.tensors[key] = clamp(tensor(limits, space.shape), -unbounded, unbounded);
  }
}

inline Result<Space> take_space(const std::string& name, io::Safetensors& file) {
  Space space = {VISOR_TRY(metadata_choice<Space::Kind>(file.metadata, name, space_kinds)), {}};
  for (const std::string& key : axis_keys(name, space))
    space.shape.push_back(VISOR_TRY(io::metadata_number(file.metadata, key)));
  if (auto low = file.tensors.extract(name + schema::policy::low)) space.low = low.mapped().to_vector();
  if (auto high = file.tensors.extract(name + schema::policy::high)) space.high = high.mapped().to_vector();
  return space;
}

inline constexpr std::array activation_names = schema::policy::activations;

/// The widths are those of the stored weights, so a damaged file cannot ask for a network much larger than itself.
inline Result<HiddenLayers> stored_layers(io::Safetensors& file, Index inputs) {
  const bool is_tanh =
      VISOR_TRY(metadata_choice<int>(file.metadata, schema::policy::activation, activation_names)) == 1;
  HiddenLayers hidden = {{}, is_tanh ? Activation::tanh() : Activation::relu()};
  for (std::string name;
       file.tensors.contains(name = text(schema::policy::trunk, ".", 2 * hidden.widths.size(), ".weight"));) {
    const Shape& shape = file.tensors[name].shape();
    if (shape != Shape{shape[0], inputs} || shape[0] < 1)
      return error(ErrorCode::invalid_data, "tensor '", name, "' has shape ", shape, ", and cannot take ", inputs,
                   " values");
    hidden.widths.push_back(inputs = shape[0]);
  }
  return hidden;
}

/// Whether the tensors have about as many weights as the layers that the metadata's sizes decide. Damaged metadata
/// must not ask for a network far larger than its file.
inline bool holds_weights_for(const PolicySpec& spec, const StateDict& tensors) {
  const auto size = [](const Space& space) { return static_cast<double>(space.size()); };
  const double inputs = size(spec.observations), outputs = size(spec.adapted.value_or(spec.actions));
  double needed = outputs * (spec.adapted ? size(spec.actions) : 1);
  if (spec.is_mlp()) {
    const std::vector<Index> widths = spec.hidden_layers().widths;
    needed += widths.empty()
                  ? inputs * outputs
                  : inputs * static_cast<double>(widths.front()) + static_cast<double>(widths.back()) * outputs;
  } else if (!spec.make_trunk) {
    const auto channels = static_cast<double>(spec.observations.shape[2]);
    const auto width = static_cast<double>(spec.conv_width);
    needed += width * (64 * channels + 32 * width + width / 64 * inputs / channels + 16 * outputs);
  }
  for (const auto& [name, x] : tensors) needed -= 2 * static_cast<double>(x.numel());
  return needed <= 0;
}

/// Adds a custom trunk's graph, or the reason why it has none.
inline void store_frozen_trunk(const Policy& policy, io::Safetensors& file) {
  const Rng rng_before = default_rng();  // a trunk's constructor may draw from it
  const Policy copy = policy.clone();
  default_rng() = rng_before;
  copy.to(Device::cpu);
  Shape shape = policy.spec().observations.shape;
  shape.insert(0, 1);
  io::Safetensors stored;
  Result<runtime::Frozen> frozen = runtime::freeze([&copy](const Tensor& x) { return copy.trunk()(x); }, shape);
  if (frozen) frozen->store(schema::policy::frozen_trunk, stored);
  const Status is_storable = frozen ? io::check_finite(stored.tensors) : Status(frozen.error());
  if (!is_storable) stored = {{}, {{schema::policy::frozen_trunk, is_storable.error().message}}};
  file.tensors.merge(stored.tensors);
  file.metadata.merge(stored.metadata);
}

inline Result<MakeTrunk> read_frozen_trunk(io::Safetensors& file, const Space& observations) {
  const std::string name = schema::policy::frozen_trunk;
  if (!file.metadata.contains(name + schema::network::graph)) {
    return error(ErrorCode::unsupported, "this policy's custom trunk has no stored graph",
                 file.metadata.contains(name) ? ": " + file.metadata[name]
                                              : "; load it with its MakeTrunk, and call save_policy()");
  }
  const graph::Graph graph = VISOR_TRY(runtime::read_stored_graph(file, name));
  const std::vector<graph::Layout> layouts = VISOR_TRY(infer_layouts(graph));
  const auto is_input = [](const graph::Node& node) { return std::holds_alternative<graph::Input>(node.op); };
  Shape shape = observations.shape;
  shape.insert(0, 1);
  const graph::TensorType& features = layouts[graph.outputs[0].value];
  if (std::ranges::count_if(graph.nodes, is_input) != 1 || layouts[0] != graph::TensorType{shape} ||
      features != graph::TensorType{{1, features.shape.numel()}})
    return error(ErrorCode::invalid_data, "the trunk's graph does not turn ", observations, " into features");
  return MakeTrunk([graph](const Space&) { return std::make_shared<runtime::GraphModule>(graph); });
}

inline Result<Policy> policy_from(io::Safetensors file, const MakeTrunk& make_trunk, bool is_for_inference = false) {
  io::Metadata& metadata = file.metadata;
  if (!metadata.contains(schema::file::kind)) return error(ErrorCode::invalid_data, "not a visor policy");
  const auto number = [&metadata](const char* key) { return io::metadata_number(metadata, key); };
  PolicySpec spec;
  spec.algorithm = VISOR_TRY(metadata_choice<Algorithm>(metadata, schema::policy::algorithm, algorithm_names));
  spec.observations = VISOR_TRY(take_space(schema::policy::observations, file));
  spec.actions = VISOR_TRY(take_space(schema::policy::actions, file));
  if (metadata.contains(schema::policy::adapted)) spec.adapted = VISOR_TRY(take_space(schema::policy::adapted, file));
  spec.preprocessing.channels =
      VISOR_TRY(metadata_choice<Channels>(metadata, schema::policy::preprocessing_channels, channel_names));
  spec.preprocessing.size.height = VISOR_TRY(number(schema::policy::preprocessing_height));
  spec.preprocessing.size.width = VISOR_TRY(number(schema::policy::preprocessing_width));
  spec.preprocessing.frames = VISOR_TRY(number(schema::policy::preprocessing_frames));
  spec.observations.frames = VISOR_TRY(number(schema::policy::observations_frames));
  spec.actions_name = metadata[schema::policy::actions_name];
  spec.step_time = VISOR_TRY(parse_optional_real<double>(metadata, schema::policy::step_time));
  spec.input_clip = VISOR_TRY(parse_optional_real<float>(metadata, schema::policy::input_clip));
  spec.squashes_actions = metadata.contains(schema::policy::output_activation);
  if (spec.squashes_actions && metadata[schema::policy::output_activation] != schema::policy::tanh_output)
    return error(ErrorCode::invalid_data, "the metadata's 'output_activation' must be 'tanh', found '",
                 metadata[schema::policy::output_activation], "'");
  if (metadata.contains(schema::policy::conv_width)) spec.conv_width = VISOR_TRY(number(schema::policy::conv_width));
  const bool has_custom_trunk = metadata[schema::policy::trunk] == schema::policy::custom_trunk;
  if (has_custom_trunk && !make_trunk && !is_for_inference)
    return error(ErrorCode::invalid_argument,
                 "this policy has a trunk of its author's own; pass its MakeTrunk to load_policy()");
  if (has_custom_trunk)
    spec.make_trunk = make_trunk ? make_trunk : VISOR_TRY(read_frozen_trunk(file, spec.observations));
  const auto erase_tensors = [&file](const std::string& prefix) {
    std::erase_if(file.tensors, [&](const auto& entry) { return entry.first.starts_with(prefix + "."); });
  };
  erase_tensors(schema::policy::frozen_trunk);
  VISOR_TRY(spec.check());
  if (metadata.contains(schema::policy::activation))
    spec.hidden = VISOR_TRY(stored_layers(file, spec.observations.size()));
  if (spec.adapted &&
      (spec.adapted->is_pixels() || spec.adapted->size() < 1 || spec.adapted->size() > Space::max_actions))
    return error(ErrorCode::invalid_data, "the metadata's 'adapted' is damaged");
  if (!holds_weights_for(spec, file.tensors))
    return error(ErrorCode::invalid_data, "the metadata's sizes do not fit the tensors");
  const nn::init::Skip skip_initialization;
  Policy policy(spec);
  // DQN's input statistics are optional in the file; the default is the identity.
  if (spec.is_mlp() && spec.algorithm == Algorithm::dqn && !file.tensors.contains(schema::policy::input_mean) &&
      !file.tensors.contains(schema::policy::input_scale)) {
    file.tensors[schema::policy::input_mean] = zeros(spec.observations.shape);
    file.tensors[schema::policy::input_scale] = ones(spec.observations.shape);
  }
  if (has_custom_trunk && !make_trunk) {
    erase_tensors(schema::policy::trunk);
    for (const auto& [name, x] : policy.trunk().state_dict()) file.tensors[text(schema::policy::trunk, ".", name)] = x;
  }
  VISOR_TRY(policy.load_state_dict(file.tensors));
  policy.eval();
  return policy;
}

}  // namespace detail

VISOR_API Status save_policy(const Policy& policy, const Path& path, io::Metadata notes) {
  const PolicySpec& spec = policy.spec();
  io::Safetensors file = {policy.state_dict(), std::move(notes)};
  file.metadata.insert(
      {{schema::policy::algorithm, name_of(spec.algorithm)},
       {schema::policy::trunk, spec.make_trunk ? schema::policy::custom_trunk
                               : spec.is_mlp() ? schema::policy::mlp_trunk
                                               : schema::policy::mnih_trunk},
       {schema::policy::actions_name, spec.actions_name},
       {schema::policy::observations_frames, text(spec.observations.frames)},
       {schema::policy::preprocessing_channels, channel_names[static_cast<int>(spec.preprocessing.channels)]},
       {schema::policy::preprocessing_height, text(spec.preprocessing.size.height)},
       {schema::policy::preprocessing_width, text(spec.preprocessing.size.width)},
       {schema::policy::preprocessing_frames, text(spec.preprocessing.frames)}});
  if (spec.step_time > 0) file.metadata[schema::policy::step_time] = std::format("{}", spec.step_time);
  if (spec.input_clip > 0) file.metadata[schema::policy::input_clip] = std::format("{}", spec.input_clip);
  if (spec.squashes_actions) file.metadata[schema::policy::output_activation] = schema::policy::tanh_output;
  if (spec.conv_width != MnihTrunk::default_width) file.metadata[schema::policy::conv_width] = text(spec.conv_width);
  if (spec.make_trunk) detail::store_frozen_trunk(policy, file);
  if (spec.hidden)
    file.metadata[schema::policy::activation] =
        detail::activation_names[spec.hidden->activation == Activation::tanh() ? 1 : 0];
  detail::write_space(schema::policy::observations, spec.observations, file);
  detail::write_space(schema::policy::actions, spec.actions, file);
  if (spec.adapted) detail::write_space(schema::policy::adapted, *spec.adapted, file);
  return io::write_model(path, schema::kind::policy, std::move(file));
}

VISOR_API Result<Policy> load_policy(const Path& path, const MakeTrunk& make_trunk) {
  return io::add_path_context(path,
                              detail::policy_from(VISOR_TRY(io::read_model(path, schema::kind::policy)), make_trunk));
}

VISOR_API Result<Policy> load_policy_for_inference(const Path& path) {
  return io::add_path_context(path,
                              detail::policy_from(VISOR_TRY(io::read_model(path, schema::kind::policy)), {}, true));
}

}  // namespace visor::rl
#endif
