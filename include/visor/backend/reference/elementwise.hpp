// The element-wise formulas on single floats, with the standard library's functions, and the reductions.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "visor/backend/kernels.hpp"

namespace visor::backend::reference {

using Real = float;
using std::cos, std::exp, std::expm1, std::log, std::log1p, std::pow, std::sin, std::sqrt, std::tanh;

inline Real splat(float x) { return x; }
inline Real select(bool condition, Real yes, Real no) { return condition ? yes : no; }

#include "visor/backend/portable/formulas.inc"

inline void map(const Formula& f, Part part, const StridedLoop& loop, float* out, const float* a, const float* b,
                const float* c) {
  for (Index i = 0; i < loop.sizes.numel(); ++i) {
    const float x = a != nullptr ? a[loop.offset(StridedLoop::a, i)] : 0;
    const float y = b != nullptr ? b[loop.offset(StridedLoop::b, i)] : 0;
    const float z = c != nullptr ? c[loop.offset(StridedLoop::c, i)] : 0;
    float& result = out[loop.offset(StridedLoop::out, i)];
    if (part == Part::value) result = evaluate_part<Part::value>(f, x, y, z);
    if (part == Part::gradient_a) result = evaluate_part<Part::gradient_a>(f, x, y, z);
    if (part == Part::gradient_b) result = evaluate_part<Part::gradient_b>(f, x, y, z);
  }
}

inline void widen(const std::uint8_t* bytes, Index count, float scale, float* y) {
  for (Index i = 0; i < count; ++i) y[i] = scale * static_cast<float>(bytes[i]);
}

/// An extreme is the first of equals, or the first NaN.
inline float reduce_line(Reduction reduction, const float* x, Index count, Index stride) {
  const bool is_maximum = reduction == Reduction::max || reduction == Reduction::argmax;
  double sum = 0;
  Index best = 0;
  for (Index j = 0; j < count; ++j) {
    const double value = x[j * stride], extreme = x[best * stride];
    sum += reduction == Reduction::sum_of_squares ? value * value : value;
    if (!std::isnan(extreme) && (std::isnan(value) || (is_maximum ? value > extreme : value < extreme))) best = j;
  }
  if (reduction == Reduction::argmax || reduction == Reduction::argmin) return static_cast<float>(best);
  return reduction == Reduction::max || reduction == Reduction::min ? x[best * stride] : static_cast<float>(sum);
}

inline void reduce(const ReduceSpec& s, const float* x, float* y) {
  for (Index outer = 0; outer < s.x.outer; ++outer) {
    for (Index first = 0; first < s.x.length; first += s.run) {
      const float* lines = x + (outer * s.x.length + first) * s.x.inner;
      for (Index i = 0; i < s.x.inner; ++i)
        *y++ = reduce_line(s.reduction, lines + i, std::min(s.run, s.x.length - first), s.x.inner);
    }
  }
}

inline void run_plain(const PlainKernel& any_kernel) {
  const auto run = [](const auto& kernel) {
    const PlainGrid grid = kernel.get_grid();
    for (Index row = 0; row < grid.rows; ++row) kernel.run(row, {0, grid.columns});
  };
  std::visit(run, any_kernel);
}

}  // namespace visor::backend::reference
