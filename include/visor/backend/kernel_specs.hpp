// Plain descriptions of the work that a kernel is asked to do. Images are [batch, height, width, channels].
#pragma once

#include "visor/backend/geometry.hpp"

#include <cmath>

namespace visor::backend {

struct Interval {
  float low = 0, high = 0;
};

/// x = (level - zero) step, for levels from 0 to 255. `zero` is a whole number, so padding is exact.
struct Quantization {
  float step = 1, zero = 0;

  static Quantization from_range(Interval range) {
    const float low = std::min(range.low, 0.F), step = (std::max(range.high, 1e-30F) - low) / 255;
    return {step, std::isfinite(step) ? std::round(-low / step) : 0};
  }
  bool operator==(const Quantization&) const = default;
};

/// The factors that fit in 32 bits.
constexpr Index per_word(Precision factors) {
  return factors == Precision::int8 ? 4 : factors >= Precision::bf16 ? 2 : 1;
}

/// Smaller layers stay in fp32: they are quick, and are often the first or the last, which matter most.
inline constexpr Index min_weights_to_round = 2048;

/// What one level of int8 is worth, for `count` weights that lie `stride` apart. A NaN weight has no level, so it
/// makes the scale NaN.
inline float int8_scale(const float* weights, Index count, Index stride) {
  float largest = 1e-30F;
  for (Index i = 0; i < count; ++i) {
    const float weight = weights[i * stride];
    if (std::isnan(weight)) return weight;
    largest = std::max({largest, weight, -weight});
  }
  return largest / 127;
}

enum class Reduction { sum, sum_of_squares, max, min, argmax, argmin };

/// The reduction that joins partial results.
constexpr Reduction joining(Reduction reduction) {
  return reduction == Reduction::sum_of_squares ? Reduction::sum : reduction;
}

/// x [outer, length, inner] -> y [outer, parts, inner]: each run of `run` elements along the axis gives one.
struct ReduceSpec {
  Reduction reduction;
  AroundAxis x;
  Index run;
  constexpr Index parts() const { return divide_up(x.length, run); }
};

/// c [batch, rows, columns] = a [batch, rows, depth] b [batch, depth, columns]. In a and b, one of the last two
/// strides is 1; c is dense.
struct MatmulSpec {
  struct Strides {
    Index batch, row, column;
  };
  Index batch, rows, depth, columns;
  Strides a, b;
  Precision precision;
};

/// y[n, i, j, o] = activation(bias[o] + sum_{u, v, c} w[o, u, v, c] x[n, row, column, c]),
/// with row = rows.position(i, u) and column = columns.position(j, v).
struct ConvSpec {
  Index batch, in_channels, out_channels;
  WindowAxis rows, columns;
  Border border;
  Precision precision;
  bool is_depthwise = false;  ///< channel o reads channel o alone; w is [channels, u, v, 1], and the border is zero

  constexpr Index input_size() const { return batch * rows.in * columns.in * in_channels; }
  constexpr Index output_pixels() const { return batch * rows.out * columns.out; }
  constexpr Index patch_size() const { return rows.kernel * columns.kernel * (is_depthwise ? 1 : in_channels); }
  constexpr Index weight_size() const { return out_channels * patch_size(); }
  auto operator<=>(const ConvSpec&) const = default;
};

/// A 1x1 convolution, such as a Linear layer: y [pixels, out] = x [pixels, in] w^T.
constexpr bool is_matrix_product(const ConvSpec& s) {
  const auto pointwise = [](const WindowAxis& a) { return a.kernel == 1 && a.stride == 1 && a.padding == 0; };
  return pointwise(s.rows) && pointwise(s.columns) && !s.is_depthwise;
}

/// The sum above is linear in x and in w, so a convolution has three passes. A transposed convolution is the second.
enum class ConvPass {
  forward,         ///< (x, w) -> y
  input_gradient,  ///< (dy, w) -> dx
  weight_gradient  ///< (x, dy) -> dw
};

/// A pass of such a convolution: y = x w^T,  dx = dy w,  or dw = dy^T x (whose operands are in the other order).
constexpr MatmulSpec as_matmul(const ConvSpec& s, ConvPass pass) {
  const Index pixels = s.output_pixels(), in = s.in_channels, out = s.out_channels;
  if (pass == ConvPass::forward) return {1, pixels, in, out, {0, in, 1}, {0, 1, in}, s.precision};
  if (pass == ConvPass::input_gradient) return {1, pixels, out, in, {0, out, 1}, {0, in, 1}, s.precision};
  return {1, out, pixels, in, {0, 1, out}, {0, in, 1}, s.precision};
}

/// y = activation(scale (x - mean) / sqrt(variance + epsilon) + shift) + residual, per image and channel.
struct NormSpec {
  Index batch, pixels, channels;
  float epsilon;
  Activation activation;
};

struct PoolSpec {
  Index batch, channels;
  WindowAxis rows, columns;
};

/// Adds rows above and below, and columns left and right.
struct PadSpec {
  Index batch, height, width, channels;
  Index top, bottom, left, right;
  Border border;

  constexpr Index padded_height() const { return top + height + bottom; }
  constexpr Index padded_width() const { return left + width + right; }
  constexpr Index padded_size() const { return batch * padded_height() * padded_width() * channels; }
};

/// The padding that a convolution implies.
constexpr PadSpec padding_of(const ConvSpec& s) {
  return {s.batch,        s.rows.in,         s.columns.in,      s.in_channels, s.rows.padding,
          s.rows.padding, s.columns.padding, s.columns.padding, s.border};
}

/// The same convolution on an input that has been padded already.
constexpr ConvSpec after_padding(ConvSpec s) {
  s.rows.in += 2 * s.rows.padding;
  s.columns.in += 2 * s.columns.padding;
  s.rows.padding = s.columns.padding = 0;
  s.border = Border::zero;
  return s;
}

/// Resizing and average pooling: each output is a weighted sum of nearby inputs. portable/resample.inc has the weights.
struct ResampleSpec {
  enum Filter { nearest, bilinear, window_mean, area_mean, bicubic };
  Filter filter;
  Index batch, channels;
  WindowAxis rows, columns;  ///< only window_mean reads more than `in` and `out`
};

/// One step of an LSTM. Gates are [batch, 4, hidden], in the order input, forget, candidate, output.
struct LstmSpec {
  Index batch, hidden;
};

/// An optimiser's update rule; portable/update.inc has the formulas.
struct UpdateRule {
  enum Kind { sgd, rmsprop, adam };
  Kind kind;
  double momentum = 0;      ///< Adam's beta1
  double square_decay = 0;  ///< Adam's beta2, RMSProp's alpha
  float epsilon = 0, weight_decay = 0;
  bool nesterov = false;
  bool has_decoupled_decay = false;  ///< AdamW: the decay scales the weight, and is not added to the gradient
};

/// One parameter in an update. Averages that the rule does not keep are null.
struct UpdateSlot {
  Index size;
  float* value;
  const float* gradient;
  float* average;
  float* square_average;
  float* step;  ///< how many updates this parameter has had; the kernel counts this one
};

}  // namespace visor::backend
