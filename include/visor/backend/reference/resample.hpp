// Resizing and average pooling are a list of terms y[k] += w x[i]. The gradient walks the same list: dx[i] += w dy[k].
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "visor/backend/kernels.hpp"

namespace visor::backend::reference {

/// Keys' cubic, at a distance of less than 2.
inline double evaluate_cubic(double d) {
  constexpr double a = -0.75;
  return d <= 1 ? (a + 2) * d * d * d - (a + 3) * d * d + 1 : a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a;
}

/// The weight of each input in output o, along one axis.
inline std::map<Index, double> compute_axis_weights(ResampleSpec::Filter filter, const WindowAxis& axis, Index o) {
  std::map<Index, double> weights;
  const auto to_input_units = [&axis](double position) {
    return position * static_cast<double>(axis.in) / static_cast<double>(axis.out);
  };
  const double start = to_input_units(static_cast<double>(o)), end = to_input_units(static_cast<double>(o + 1));
  const double centre = to_input_units(static_cast<double>(o) + 0.5) - 0.5;
  if (filter == ResampleSpec::nearest) {
    weights[static_cast<Index>(start)] = 1;
  } else if (filter == ResampleSpec::window_mean) {
    for (Index k = 0; k < axis.kernel; ++k) {
      const Index input = axis.position(o, k);
      if (input >= 0 && input < axis.in) weights[input] = 1 / static_cast<double>(axis.kernel);
    }
  } else if (filter == ResampleSpec::area_mean) {
    for (auto input = static_cast<Index>(start); static_cast<double>(input) < end; ++input)
      weights[input] = 1 / (std::ceil(end) - std::floor(start));
  } else {
    const Index radius = filter == ResampleSpec::bicubic ? 2 : 1, left = std::lround(std::floor(centre));
    for (Index input = left + 1 - radius; input <= left + radius; ++input) {
      const double distance = std::abs(static_cast<double>(input) - centre);
      weights[std::clamp<Index>(input, 0, axis.in - 1)] += radius == 2 ? evaluate_cubic(distance) : 1 - distance;
    }
  }
  return weights;
}

/// Calls term(i, w, k) for every term.
template <class Term>
void for_each_resample_term(const ResampleSpec& s, const Term& term) {
  for (Index pixel = 0; pixel < s.batch * s.rows.out * s.columns.out; ++pixel) {
    const Pixel out = pixel_at(pixel, s.rows.out, s.columns.out);
    const std::map<Index, double> column_weights = compute_axis_weights(s.filter, s.columns, out.column);
    for (const auto& [row, row_weight] : compute_axis_weights(s.filter, s.rows, out.row)) {
      for (const auto& [column, column_weight] : column_weights) {
        const Index source = (out.image * s.rows.in + row) * s.columns.in + column;
        const double weight = row_weight * column_weight;
        for (Index c = 0; c < s.channels && weight != 0; ++c)
          term(source * s.channels + c, weight, pixel * s.channels + c);
      }
    }
  }
}

inline void resample(const ResampleSpec& s, const float* x, float* y) {
  std::vector<double> sums(s.batch * s.rows.out * s.columns.out * s.channels);
  for_each_resample_term(s, [&](Index i, double weight, Index k) { sums[k] += weight * x[i]; });
  std::ranges::copy(sums, y);
}

inline void resample_gradient(const ResampleSpec& s, const float* dy, float* dx) {
  std::vector<double> sums(s.batch * s.rows.in * s.columns.in * s.channels);
  for_each_resample_term(s, [&](Index i, double weight, Index k) { sums[i] += weight * dy[k]; });
  std::ranges::copy(sums, dx);
}

}  // namespace visor::backend::reference
