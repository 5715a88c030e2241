// A convolution or a Linear layer, as a microcontroller's kernels run it. They read the weights as files store them,
// [out, kernel height, kernel width, in], so the weights can stay in flash.
#pragma once

#include "visor/backend/kernel_specs.hpp"

#include <cstdint>

namespace visor::backend::micro {

/// A forward convolution. A transposed one is a convolution by flipped weights, with zeros between the input's pixels.
struct Layer {
  ConvSpec spec;
  Size2 spacing = 1;  ///< from one input pixel to the next, among those zeros

  static constexpr Layer from_pass(const ConvSpec& s, ConvPass pass) {
    if (pass == ConvPass::forward) return {s};
    const auto transpose_axis = [](const WindowAxis& a) {
      return WindowAxis{a.out, a.in, a.kernel, 1, a.span() - 1 - a.padding, a.dilation};
    };
    return {{s.batch, s.out_channels, s.in_channels, transpose_axis(s.rows), transpose_axis(s.columns), Border::zero,
             s.precision},
            {s.rows.stride, s.columns.stride}};
  }

  /// Whether every tap falls on a pixel of the input.
  constexpr bool is_unpadded() const { return spacing == 1 && spec.rows.padding == 0 && spec.columns.padding == 0; }
  constexpr bool is_single_vector() const { return is_matrix_product(spec) && spec.output_pixels() == 1; }
  /// The band is a padded copy of the input rows that one row of the output reads.
  constexpr Index get_band_width() const { return (spec.columns.out - 1) * spec.columns.stride + spec.columns.span(); }
  /// Check this first: a stored layer's band may overflow an Index.
  constexpr bool has_valid_band() const {
    const auto width = std::int64_t{spec.columns.out - 1} * spec.columns.stride + spec.columns.span();
    const auto pixel_count = static_cast<double>(width) * static_cast<double>(spec.rows.span());
    return pixel_count * static_cast<double>(spec.in_channels) <= 1 << 24;
  }
  constexpr Index get_band_size() const { return spec.rows.span() * get_band_width() * spec.in_channels; }
};

/// A transposed convolution's weights [in, taps, out] to the layer's [out, taps in reverse, in].
template <class T>
void flip_weights(const Layer& layer, const T* weights, T* flipped) {
  const ConvSpec& s = layer.spec;
  const Index tap_count = s.rows.kernel * s.columns.kernel;
  for (Index out = 0; out < s.out_channels; ++out) {
    for (Index tap = tap_count - 1; tap >= 0; --tap) {
      for (Index in = 0; in < s.in_channels; ++in) *flipped++ = weights[(in * tap_count + tap) * s.out_channels + out];
    }
  }
}

/// How a value is stored.
enum class Storage {
  floats,
  levels,  ///< a byte for each element, and then one that is nonzero if an element was NaN or infinite
  pixels   ///< a byte for each element
};

/// A layer whose weights and input are bytes. With x = (level - zero) step and w = weight level times weight scale,
///   y[o] = activation(scales[o] sum(level weight_level) + offsets[o])
///   scales[o] = step weight_scale[o],  offsets[o] = bias[o] - zero scales[o] sum(weight_level).
struct QuantizedLayer {
  /// 255 x 127 x this fits in 31 bits.
  static constexpr Index max_patch_size = 65'536;

  Layer layer;
  Activation activation;
  Storage input_storage, output_storage;
  Quantization input, output;

  constexpr bool needs_band() const { return input_storage == Storage::floats || !layer.is_unpadded(); }
};

struct QuantizedData {
  const void* x;
  const std::int8_t* weights;
  const float* scales;
  const float* offsets;
  void* y;
};

}  // namespace visor::backend::micro
