// The one matrix product behind matmul, Linear, and direct and Winograd convolution. product.inc computes it.
#pragma once

#include <cstdint>

#include "visor/backend/kernel_specs.hpp"

namespace visor::backend {

/// Leaving them out makes a program smaller and quicker to compile. Reduced pilots then run in fp32.
#ifdef VISOR_FP32_ONLY
inline constexpr bool has_reduced_kernels = false;
#else
inline constexpr bool has_reduced_kernels = true;
#endif

/// Positions in an array: evenly spaced, or listed in a table.
struct Offsets {
  Index stride = 0;
  const Index* table = nullptr;

  constexpr Index operator[](Index i) const { return table != nullptr ? table[i] : i * stride; }
};

/// Memory that the next product will read, to be fetched while this one computes.
struct PrefetchRange {
  const float* start = nullptr;
  Index floats = 0;
};

/// c[c_rows[i] + j] = bias[j] + sum_{s < segments, k < depth} a[a_rows[i] + a_segments[s] + k a_step]
///                                                            b[b_segments[s] + k b_step + j]
/// The segments let a convolution read its patches where they lie, with no im2col copy.
/// `columns` is at most one panel, and b is read in whole vectors.
struct Product {
  Index rows, columns, depth, segments = 1;

  const float* a;
  Offsets a_rows;
  Index a_step = 1;
  Offsets a_segments = {};

  const float* b;
  Index b_step;
  Offsets b_segments = {};

  float* c;
  Offsets c_rows;
  const float* bias = nullptr;
  bool accumulate = false;  ///< start from c's present value in place of the bias

  std::array<PrefetchRange, 2> upcoming = {};

  /// Unless this is fp32, the elements of a and b are words of several factors: see words.inc.
  Precision factors = Precision::fp32;
  const float* scales = nullptr;  ///< for int8: what each column's sum is worth
};

}  // namespace visor::backend
