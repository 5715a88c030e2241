// A microcontroller's kernels: one core, no vectors, little stack, and weights that stay in flash. The formulas, and
// the kernels that are not in this directory, are the CPU's own source. They compile for any processor, so a host can
// predict a board's results.
#pragma once

#include "visor/backend/kernels.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>

#include "visor/backend/cpu/sweep.hpp"
#include "visor/backend/reference/matmul.hpp"

namespace visor::backend::micro {

// clang-format off
#include "visor/backend/micro/scalar.inc"
#include "visor/backend/portable/portable.inc"
#include "visor/backend/cpu/activation.inc"
#include "visor/backend/cpu/norm.inc"
#include "visor/backend/cpu/depthwise.inc"
#include "visor/backend/micro/product.inc"
#include "visor/backend/micro/conv.inc"
// clang-format on

using reference::matmul;
using reference::prepare_matmul;

/// With a `function` other than count, only that function's code is linked.
template <Function function>
[[gnu::noinline]] void map_function(Formula f, const StridedLoop& loop, float* out, const float* a, const float* b) {
  if constexpr (function != Function::count) f.function = function;
  const Index axis = loop.sizes.rank() - 1, width = loop.sizes[axis];
  const Index out_stride = loop.strides[StridedLoop::out][axis], a_stride = loop.strides[StridedLoop::a][axis];
  const Index b_stride = b != nullptr ? loop.strides[StridedLoop::b][axis] : 0;
  const float zero = 0;
  for (Index first = 0, count = loop.sizes.numel(); first < count; first += width) {
    float* out_row = out + loop.offset(StridedLoop::out, first);
    const float* a_row = a != nullptr ? a + loop.offset(StridedLoop::a, first) : &zero;
    const float* b_row = b != nullptr ? b + loop.offset(StridedLoop::b, first) : &zero;
    for (Index i = 0; i < width; ++i)
      out_row[i * out_stride] = evaluate(f, a_row[a != nullptr ? i * a_stride : 0], b_row[i * b_stride]).value;
  }
}

/// portable/'s sum with the channels innermost. Without vectors, that finds a pixel's taps once, not once a channel.
[[gnu::noinline]] inline void resample_pixels(const ResampleSpec& s, const float* x, float* y) {
  const Index channels = s.channels;
  for (Index row = 0; row < s.batch * s.rows.out; ++row) {
    const Footprint rows = footprint(s.filter, s.rows, row % s.rows.out);
    const float* image = x + row / s.rows.out * s.rows.in * s.columns.in * channels;
    for (Index j = 0; j < s.columns.out; ++j, y += channels) {
      const Footprint columns = footprint(s.filter, s.columns, j);
      std::fill_n(y, channels, 0.F);
      for (Index u = rows.inputs.first; u < rows.inputs.last; ++u) {
        const float row_weight = rows.weight(u);
        const float* source = image + (u * s.columns.in + columns.inputs.first) * channels;
        for (Index v = columns.inputs.first; v < columns.inputs.last; ++v, source += channels) {
          const float weight = row_weight * columns.weight(v);
          for (Index c = 0; c < channels; ++c) y[c] = multiply_add(weight, source[c], y[c]);
        }
      }
    }
  }
}

template <class Kernel>
void run_plain_kernel(const Kernel& kernel) {
  const PlainGrid grid = kernel.get_grid();
  for (Index row = 0; row < grid.rows; ++row) kernel.run(row, {0, grid.columns});
}

}  // namespace visor::backend::micro
