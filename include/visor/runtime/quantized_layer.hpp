// int8 on a microcontroller: which layers multiply bytes, which values are stored as bytes, and the layers' constants.
#pragma once

#include "visor/graph/graph.hpp"

namespace visor::runtime {

/// A value that one such layer writes and only such layers read never exists as floats.
class GraphQuantization {
 public:
  using Storage = backend::micro::Storage;

  /// The graph must be valid.
  GraphQuantization(const graph::Graph& graph, const backend::Kernels& kernels, bool takes_pixels = false)
      : graph_(graph),
        is_enabled_(kernels.quantized_conv != nullptr && graph.precision == Precision::int8),
        takes_pixels_(takes_pixels),
        readers_(is_enabled_ ? graph.nodes.size() : 0) {
    if (!is_enabled_) return;
    for (const graph::Output& output : graph.outputs) readers_[find_source(output.value)].needs_floats = true;
    for (Index node = 0; node < std::ssize(graph.nodes); ++node) {
      for (std::size_t k = 0; k < graph.nodes[node].inputs.size(); ++k) add_reader(node, k);
    }
  }

  bool is_quantized_layer(Index index) const {
    const graph::Node& node = graph_.nodes[index];
    if (!is_enabled_ || !is_layer(node.op)) return false;
    const auto* conv = std::get_if<graph::Conv2d>(&node.op);
    const auto* weight = graph_.find_op<graph::Constant>(node.inputs[1]);
    if (weight == nullptr || weight->scales == nullptr || (conv != nullptr && conv->is_depthwise)) return false;
    const Index channel_axis = std::holds_alternative<graph::ConvTranspose2d>(node.op) ? 3 : 0;
    const Index channels = weight->shape[channel_axis];
    const auto* bias = graph_.find_op<graph::Constant>(node.get_input(2));
    const bool has_plain_bias = bias != nullptr ? bias->scales == nullptr : node.get_input(2) == graph::Node::absent;
    return has_plain_bias && weight->scales_shape[channel_axis] == channels &&
           weight->scales_shape.numel() == channels &&
           weight->shape.numel() / channels <= backend::micro::QuantizedLayer::max_patch_size;
  }

  /// Whether only such layers read the first input, so that a camera's bytes can represent it.
  bool can_take_pixels() const { return is_enabled_ && readers_[0].can_read_levels(); }

  backend::micro::QuantizedLayer describe_layer(Index index, const backend::micro::Layer& layer,
                                                Activation activation) const {
    const graph::Node& node = graph_.nodes[index];
    const Index source = find_source(node.inputs[0]);
    const Storage input_storage = source == 0 && takes_pixels_ ? Storage::pixels : get_storage(source);
    const backend::Quantization input = input_storage == Storage::pixels
                                            ? backend::Quantization{pixel_scale, 0}
                                            : backend::Quantization::from_range(node.range);
    return {layer, activation, input_storage, get_storage(index), input, readers_[index].quantization};
  }

 private:
  struct Readers {
    bool needs_floats = false, has_layer = false;
    backend::Quantization quantization = {};

    bool can_read_levels() const { return has_layer && !needs_floats; }
  };

  /// A reshape shares its input's memory.
  Index find_source(Index value) const {
    while (graph_.find_op<graph::Reshape>(value) != nullptr) value = graph_.nodes[value].inputs[0];
    return value;
  }

  void add_reader(Index index, std::size_t k) {
    const graph::Node& node = graph_.nodes[index];
    const bool reads_only_shape = k == 1 && get_traits(node.op).has_size_input;
    if (node.inputs[k] == graph::Node::absent || reads_only_shape || graph_.find_op<graph::Reshape>(index) != nullptr)
      return;
    Readers& readers = readers_[find_source(node.inputs[k])];
    const auto quantization = backend::Quantization::from_range(node.range);
    if (k != 0 || !is_quantized_layer(index) || (readers.has_layer && readers.quantization != quantization)) {
      readers.needs_floats = true;
    } else {
      readers.has_layer = true;
      readers.quantization = quantization;
    }
  }

  Storage get_storage(Index value) const {
    return is_quantized_layer(value) && readers_[value].can_read_levels() ? Storage::levels : Storage::floats;
  }

  const graph::Graph& graph_;
  bool is_enabled_, takes_pixels_;
  std::vector<Readers> readers_;
};

/// Writes the constants of a backend::micro::QuantizedLayer, whose comment has the formulas.
class QuantizedWeights {
 public:
  QuantizedWeights(const graph::Graph& graph, const graph::Node& node, const backend::micro::QuantizedLayer& quantized,
                   backend::ConvPass pass)
      : weight_(*graph.find_op<graph::Constant>(node.inputs[1])),
        layer_(quantized.layer),
        input_(quantized.input),
        is_transposed_(pass != backend::ConvPass::forward) {
    if (const auto* bias = graph.find_op<graph::Constant>(node.get_input(2))) bias_ = *bias;
  }

  const std::int8_t* get_stored_levels() const { return static_cast<const std::int8_t*>(weight_.data); }

  Status write_levels(void* target) const {
    auto* levels = static_cast<std::int8_t*>(target);
    if (is_transposed_) {
      flip_weights(layer_, get_stored_levels(), levels);
    } else {
      std::copy_n(get_stored_levels(), layer_.spec.weight_size(), levels);
    }
    return {};
  }

  /// As [2, channels].
  Status write_scales_and_offsets(float* scales) const {
    const Index channels = layer_.spec.out_channels, patch_size = layer_.spec.patch_size();
    float* offsets = scales + channels;
    std::fill_n(offsets, channels, 0.F);
    if (bias_.data != nullptr) bias_.copy_to(offsets);
    for (Index channel = 0; channel < channels; ++channel) {
      std::int32_t sum = 0;
      for (Index k = 0; k < patch_size; ++k)
        sum += get_stored_levels()[is_transposed_ ? k * channels + channel : channel * patch_size + k];
      scales[channel] = input_.step * weight_.get_scale(channel);
      offsets[channel] = std::fma(-input_.zero * scales[channel], static_cast<float>(sum), offsets[channel]);
      if (!std::isfinite(scales[channel] + offsets[channel]))  // levels cannot represent NaN
        return error(ErrorCode::numerical_error, "channel ", channel, " of an int8 layer has the scale ",
                     scales[channel], " and the offset ", offsets[channel]);
    }
    return {};
  }

 private:
  graph::Constant weight_, bias_;
  backend::micro::Layer layer_;
  backend::Quantization input_;
  bool is_transposed_;
};

}  // namespace visor::runtime
