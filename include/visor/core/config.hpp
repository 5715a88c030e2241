// One set of headers, two ways to build. By default everything is inline. With VISOR_COMPILED, the slow-to-compile
// definitions (under the three macros below) come from the one file that also defines VISOR_IMPLEMENTATION.
#pragma once

#if __cplusplus < 202002L
#error "this visor header needs -std=c++20 or later, with GCC 12 or later"
#include <visor: compilation stops here>  // #error alone would be followed by hundreds of syntax errors
#endif

#include <cstddef>

#ifdef VISOR_COMPILED
#define VISOR_API
#else
#define VISOR_API inline
#endif

#if !defined(VISOR_COMPILED) || defined(VISOR_IMPLEMENTATION)
#define VISOR_DEFINITIONS
#ifndef VISOR_SPLIT_BUILD  // CMake compiles these two parts in files of their own, side by side
#define VISOR_KERNEL_DEFINITIONS
#define VISOR_TRAINER_DEFINITIONS
#endif
#endif

namespace visor {

/// Sizes, strides and positions. Signed, so that `position - padding` is safe.
using Index = std::ptrdiff_t;

inline constexpr const char* version = "0.1.0";

/// ceil(a / b) for a >= 0 and b > 0.
constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return divide_up(a, multiple) * multiple; }
/// floor(a / b) for b > 0; the built-in division rounds towards zero.
constexpr Index divide_down(Index a, Index b) { return a >= 0 ? a / b : -divide_up(-a, b); }

}  // namespace visor
