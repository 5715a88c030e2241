// The options of layers that kernels implement.
#pragma once

#include "visor/core/config.hpp"

#include <array>

namespace visor {

/// What lies outside an image: zeros, or the image mirrored about its edge pixel (c b | a b c).
enum class Border { zero, reflect };

/// How coarsely convolutions and Linear layers may round their factors. Tensors and sums hold 32 bits either way.
enum class Precision { fp32, tf32, bf16, int16, int8 };
inline constexpr std::array precision_names = {"fp32", "tf32", "bf16", "int16", "int8"};
constexpr const char* name_of(Precision precision) { return precision_names[static_cast<int>(precision)]; }

/// An activation that a convolution or a norm applies before it stores its result.
struct Activation {
  enum Kind { none, rectifier, hyperbolic_tangent };
  Kind kind = none;
  float negative_slope = 0;

  static constexpr Activation relu() { return {rectifier, 0}; }
  static constexpr Activation leaky_relu(float slope) { return {rectifier, slope}; }
  static constexpr Activation tanh() { return {hyperbolic_tangent, 0}; }
  bool operator==(const Activation&) const = default;
};

}  // namespace visor
