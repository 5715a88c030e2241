// Max pooling and padding. Each copies one input to each output, so its gradient adds dy back at that input.
#pragma once

#include <algorithm>
#include <cmath>

#include "visor/backend/kernels.hpp"

namespace visor::backend::reference {

/// The position in x that output element `index` reads through a tap, or -1 outside the image.
inline Index find_tap_position(const PoolSpec& s, Index index, Index tap) {
  const Pixel out = pixel_at(index / s.channels, s.rows.out, s.columns.out);
  const Index row = s.rows.position(out.row, tap / s.columns.kernel);
  const Index column = s.columns.position(out.column, tap % s.columns.kernel);
  if (row < 0 || row >= s.rows.in || column < 0 || column >= s.columns.in) return -1;
  return ((out.image * s.rows.in + row) * s.columns.in + column) * s.channels + index % s.channels;
}

inline void max_pool(const PoolSpec& s, const float* x, float* y, float* choice) {
  for (Index index = 0; index < s.batch * s.rows.out * s.columns.out * s.channels; ++index) {
    y[index] = -INFINITY;
    choice[index] = 0;
    for (Index tap = 0; tap < s.rows.kernel * s.columns.kernel; ++tap) {
      const Index position = find_tap_position(s, index, tap);
      if (position < 0 || !(x[position] > y[index] || std::isnan(x[position]))) continue;
      y[index] = x[position];
      choice[index] = static_cast<float>(tap);
    }
  }
}

inline void max_pool_gradient(const PoolSpec& s, const float* dy, const float* choice, float* dx) {
  std::fill_n(dx, s.batch * s.rows.in * s.columns.in * s.channels, 0.F);
  for (Index index = 0; index < s.batch * s.rows.out * s.columns.out * s.channels; ++index) {
    const Index position = find_tap_position(s, index, static_cast<Index>(choice[index]));
    if (position >= 0) dx[position] += dy[index];
  }
}

/// The position in x that padded element `index` copies, or -1 for a zero.
inline Index find_padding_source(const PadSpec& s, Index index) {
  const Pixel out = pixel_at(index / s.channels, s.padded_height(), s.padded_width());
  const Index row = source_position(out.row - s.top, s.height, s.border);
  const Index column = source_position(out.column - s.left, s.width, s.border);
  if (row < 0 || column < 0) return -1;
  return ((out.image * s.height + row) * s.width + column) * s.channels + index % s.channels;
}

inline void pad(const PadSpec& s, const float* x, float* y) {
  for (Index index = 0; index < s.padded_size(); ++index) {
    const Index position = find_padding_source(s, index);
    y[index] = position >= 0 ? x[position] : 0;
  }
}

inline void pad_gradient(const PadSpec& s, const float* dy, float* dx) {
  std::fill_n(dx, s.batch * s.height * s.width * s.channels, 0.F);
  for (Index index = 0; index < s.padded_size(); ++index) {
    const Index position = find_padding_source(s, index);
    if (position >= 0) dx[position] += dy[index];
  }
}

}  // namespace visor::backend::reference
