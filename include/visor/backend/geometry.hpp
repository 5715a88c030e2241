// Index arithmetic that kernels share: ranges, pixels, strided loops and sliding windows.
#pragma once

#include "visor/backend/specs.hpp"

#include <algorithm>
#include <array>
#include <compare>

#include "visor/core/shape.hpp"

namespace visor::backend {

/// The positions first, first + 1, ..., last - 1.
struct Range {
  Index first, last;

  constexpr Index size() const { return last - first; }
  bool operator==(const Range&) const = default;
  /// Piece `index` of [0, total) cut into pieces of `size`; the last may be shorter.
  static constexpr Range piece(Index index, Index size, Index total) {
    return {index * size, std::min(total, (index + 1) * size)};
  }
  /// Share `index` of [0, total) cut into `count` near-equal shares.
  static constexpr Range share(Index index, Index count, Index total) {
    return {total * index / count, total * (index + 1) / count};
  }
};

struct Pixel {
  Index image, row, column;
};

constexpr Pixel pixel_at(Index number, Index height, Index width) {
  return {number / width / height, number / width % height, number % width};
}

/// The pixel that stands at `position` of a padded axis, or -1 for a zero.
constexpr Index source_position(Index position, Index size, Border border) {
  if (position >= 0 && position < size) return position;
  if (border == Border::zero) return -1;
  const Index mirrored = position < 0 ? -position : 2 * (size - 1) - position;
  return mirrored >= 0 && mirrored < size ? mirrored : -1;
}

/// A strided loop over `sizes`, of rank 1 or more. A stride of 0 broadcasts. Unused inputs are null.
struct StridedLoop {
  enum Operand { out, a, b, c, operand_count };
  Shape sizes;
  std::array<Shape, operand_count> strides;

  constexpr Index offset(Operand operand, Index element) const {
    Index sum = 0;
    for (Index axis = sizes.rank() - 1; axis > 0; --axis) {
      sum += element % sizes[axis] * strides[operand][axis];
      element /= sizes[axis];
    }
    return sum + element * strides[operand][0];
  }

  /// The shortest loop nest that does the same: axes that all the operands cross in one run are merged.
  StridedLoop coalesce_axes() const {
    StridedLoop loop = *this;
    for (Index axis = sizes.rank() - 1; axis >= 0; --axis) {
      const auto continues = [&](const Shape& s) { return s[axis] == s[axis + 1] * loop.sizes[axis + 1]; };
      const bool merges = axis + 1 < loop.sizes.rank() && std::ranges::all_of(loop.strides, continues);
      if (!merges && loop.sizes[axis] != 1) continue;
      if (merges) loop.sizes[axis + 1] *= loop.sizes[axis];
      loop.sizes.erase(axis);
      for (Shape& each : loop.strides) each.erase(axis);
    }
    return loop.sizes.rank() > 0 ? loop : StridedLoop{{1}, {{{1}, {1}, {1}, {1}}}};
  }
};

/// The strides with which an array is read as if it had the shape `target`.
inline Shape broadcast_strides(const Shape& shape, const Shape& strides, const Shape& target) {
  Shape result;
  for (Index axis = shape.rank() - target.rank(); axis < shape.rank(); ++axis)
    result.push_back(axis < 0 || shape[axis] == 1 ? 0 : strides[axis]);
  return result;
}

/// A dense array seen as [outer, length, inner], for work along the middle axis.
struct AroundAxis {
  Index outer, length, inner;

  static constexpr AroundAxis split(const Shape& shape, Index axis) {
    return {shape.product(0, axis), shape[axis], shape.product(axis + 1, shape.rank())};
  }
};

/// One axis of a sliding window: output o reads the inputs o * stride - padding + k * dilation, for k < kernel.
struct WindowAxis {
  Index in, out, kernel, stride, padding, dilation;

  constexpr Index position(Index o, Index k) const { return o * stride - padding + k * dilation; }
  constexpr Index span() const { return (kernel - 1) * dilation + 1; }
  /// The outputs whose span covers an input.
  constexpr Range windows_over(Index input) const {
    return {std::max<Index>(0, divide_down(input + padding - span(), stride) + 1),
            std::min(out, (input + padding) / stride + 1)};
  }
  auto operator<=>(const WindowAxis&) const = default;
};

}  // namespace visor::backend
