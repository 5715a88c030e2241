#pragma once

#include "visor/core/config.hpp"

#include <algorithm>
#include <limits>

namespace visor {

inline constexpr float unbounded = std::numeric_limits<float>::max();

/// A policy's network works in -1..1 for a value that has both limits. The result never passes them.
inline float within_limits(float raw, float low, float high) {
  const bool is_bounded = low > -unbounded && high < unbounded;
  return std::clamp(is_bounded ? (low / 2 + high / 2) + (high / 2 - low / 2) * raw : raw, low, high);
}

}  // namespace visor
