// For code that stops a robot on NaN.
#pragma once

#include "visor/core/config.hpp"

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__ > 0
#error \
    "visor: -ffast-math and -ffinite-math-only remove the checks that stop a robot on NaN; compile this file without them"
#endif

#include <bit>
#include <cstdint>

namespace visor {

/// Tests the exponent's bits through a volatile, so it also holds under the options that assume finite values and
/// define no macro, such as clang's -fno-honor-nans.
inline bool is_finite(float value) {
  constexpr std::uint32_t exponent_mask = 0x7F800000;
  const volatile auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits & exponent_mask) != exponent_mask;
}

}  // namespace visor
