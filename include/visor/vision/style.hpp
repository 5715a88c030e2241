// A trained style, and its file. The file is a checkpoint of pytorch/examples' network, whose pixels run from 0 to 255.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/io/model_file.hpp"
#include "visor/vision/frame_translator.hpp"
#include "visor/vision/style_network.hpp"

namespace visor::vision {

/// The model's name in a run folder.
inline constexpr const char* style_file_name = "style.safetensors";

VISOR_API Status save_style(const StyleNetwork& network, const Path& path, io::Metadata notes = {});

class Style : public FrameTranslator {
 public:
  explicit Style(std::shared_ptr<const StyleNetwork> network) : FrameTranslator("style", std::move(network)) {}

  static Result<Style> load(const Path& path, Device device = Device::cpu);
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/vision/weights/checkpoint_names.hpp"

namespace visor::vision {

namespace detail {

/// The weights for pixels p' = gain p + offset, in and out. The first norm removes the input's offset.
inline StateDict for_pixels(StateDict state, float gain, float offset) {
  state["conv1.conv2d.weight"] = state.at("conv1.conv2d.weight") / gain;
  state["deconv3.conv2d.weight"] = state.at("deconv3.conv2d.weight") * gain;
  state["deconv3.conv2d.bias"] = state.at("deconv3.conv2d.bias") * gain + offset;
  return state;
}

inline Result<std::shared_ptr<StyleNetwork>> style_network_from(const StateDict& stored) {
  const StateDict state = normalize_state_dict(stored);
  const auto first = state.find("conv1.conv2d.weight");
  if (first == state.end() || first->second.dim() != 4 || first->second.numel() == 0)
    return error(ErrorCode::invalid_data, "not a style network: it has no convolution 'conv1.conv2d.weight'");
  GeneratorOptions size = {first->second.size(0), 0};
  VISOR_TRY(check_shape(state, "conv3.conv2d.weight", {4 * size.width, 2 * size.width, 3, 3}));
  for (std::string name; state.contains(name = text("res", size.blocks + 1, ".conv1.conv2d.weight")); ++size.blocks)
    VISOR_TRY(check_shape(state, name, {4 * size.width, 4 * size.width, 3, 3}));
  const nn::init::Skip about_to_be_loaded;
  auto network = std::make_shared<StyleNetwork>(size, Rng());
  VISOR_TRY(network->load_state_dict(state));
  VISOR_TRY(network->load_state_dict(for_pixels(network->state_dict(), 1 / 127.5F, -1)));
  return network;
}

}  // namespace detail

VISOR_API Status save_style(const StyleNetwork& network, const Path& path, io::Metadata notes) {
  notes[schema::translator::architecture] = schema::translator::style_architecture;
  notes[schema::translator::pixels] = schema::translator::style_pixels;
  return io::write_model(path, schema::kind::style, {detail::for_pixels(network.state_dict(), 127.5F, 127.5F), notes});
}

VISOR_API Result<Style> Style::load(const Path& path, Device device) {
  VISOR_TRY(check_device(device));
  const io::Safetensors file = VISOR_TRY(io::read_model(path, schema::kind::style));
  const auto network = VISOR_TRY(io::add_path_context(path, detail::style_network_from(file.tensors)));
  network->to(device);
  return Style(network);
}

}  // namespace visor::vision
#endif
