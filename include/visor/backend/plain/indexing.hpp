// Kernels that work along one axis of [outer, length, inner]: selecting by index, ranking and scanning.
#pragma once

#include "visor/backend/plain/conversion.hpp"

#include <cmath>
#include <variant>

namespace visor::backend {

/// index[o, j, i] for j < count. A stride of 0 repeats the indices along that part of the shape.
struct IndexArray {
  DType dtype;
  Index count, outer_stride, stride, inner_stride;
  const void* data = nullptr;

  /// -1 for an index outside [0, length).
  VISOR_FORMULA Index get_index(Index o, Index j, Index i, Index length) const {
    const double index = load_element(dtype, data, o * outer_stride + j * stride + i * inner_stride);
    return index >= 0 && index < static_cast<double>(length) ? static_cast<Index>(index) : -1;
  }
};

/// y[o, j, i] = x[o, index[o, j, i], i]. An invalid index gives NaN, or 0 in an integer type.
struct GatherKernel {
  AroundAxis sizes;  ///< of x
  IndexArray index;
  DType dtype;
  const void* x;
  void* y;

  PlainGrid get_grid() const { return {sizes.outer * index.count, sizes.inner}; }
  VISOR_PORTABLE void run(Index row, Range columns) const {
    const Index o = row / index.count, j = row % index.count;
    const Index run_length = index.inner_stride == 0 ? columns.size() : 1;  // columns that share an index
    for (Index i = columns.first; i < columns.last; i += run_length) {
      const Index source = index.get_index(o, j, i, sizes.length), to = row * sizes.inner + i;
      if (source >= 0) copy_elements(dtype, x, (o * sizes.length + source) * sizes.inner + i, run_length, y, to);
      for (Index k = 0; source < 0 && k < run_length; ++k) store_element(dtype, y, to + k, NAN);
    }
  }
};

/// The transpose of gather: dx[o, index[o, j, i], i] += dy[o, j, i]. One call owns each line along the axis, so
/// repeated indices add up in a fixed order.
struct ScatterAddKernel {
  AroundAxis sizes;  ///< of dx
  IndexArray index;
  const float* dy;
  float* dx;

  PlainGrid get_grid() const { return {sizes.outer, sizes.inner, index.count}; }
  VISOR_PORTABLE void run(Index o, Range columns) const {
    const Index run_length = index.inner_stride == 0 ? columns.size() : 1;
    for (Index j = 0; j < index.count; ++j) {
      for (Index i = columns.first; i < columns.last; i += run_length) {
        const Index target = index.get_index(o, j, i, sizes.length);
        if (target < 0) continue;
        float* to = dx + (o * sizes.length + target) * sizes.inner + i;
        const float* from = dy + (o * index.count + j) * sizes.inner + i;
        for (Index k = 0; k < run_length; ++k) to[k] += from[k];
      }
    }
  }
};

/// The indices of each line's k largest or smallest elements, best first. NaN is the largest, and a tie goes to the
/// lower index. The output holds a heap with the worst kept element at its root, so a line takes O(length log k).
struct TopKKernel {
  AroundAxis sizes;
  Index k;
  bool largest;
  const float* x;
  std::int64_t* indices;

  PlainGrid get_grid() const { return {sizes.outer, sizes.inner, 4 * sizes.length}; }
  VISOR_PORTABLE void run(Index o, Range columns) const {
    for (Index i = columns.first; i < columns.last; ++i) {
      const float* line = x + o * sizes.length * sizes.inner + i;
      std::int64_t* heap = indices + o * k * sizes.inner + i;
      for (Index slot = k - 1; slot >= 0; --slot) sift_down(line, heap, k, slot, slot);
      for (Index j = k; j < sizes.length; ++j) {
        if (is_better(line, j, heap[0])) sift_down(line, heap, k, 0, j);
      }
      for (Index count = k - 1; count > 0; --count) {  // heapsort
        const std::int64_t worst = heap[0];
        sift_down(line, heap, count, 0, heap[count * sizes.inner]);
        heap[count * sizes.inner] = worst;
      }
    }
  }

  VISOR_FORMULA bool is_better(const float* line, std::int64_t first, std::int64_t second) const {
    const float a = line[first * sizes.inner], b = line[second * sizes.inner];
    if (a == b || (std::isnan(a) && std::isnan(b))) return first < second;
    return (std::isnan(a) || a > b) == largest;
  }
  /// Puts `item` in the subtree whose root `slot` is vacant.
  VISOR_PORTABLE void sift_down(const float* line, std::int64_t* heap, Index count, Index slot,
                                std::int64_t item) const {
    const Index stride = sizes.inner;
    for (Index child = 2 * slot + 1; child < count; child = 2 * slot + 1) {
      if (child + 1 < count && is_better(line, heap[child * stride], heap[(child + 1) * stride])) ++child;
      if (!is_better(line, item, heap[child * stride])) break;
      heap[slot * stride] = heap[child * stride];
      slot = child;
    }
    heap[slot * stride] = item;
  }
};

/// y[o, j, i] = sum of x[o, m, i] over m <= j, summed in double precision.
struct CumulativeSumKernel {
  AroundAxis sizes;
  const float* x;
  float* y;

  PlainGrid get_grid() const { return {sizes.outer, sizes.inner, sizes.length}; }
  VISOR_PORTABLE void run(Index o, Range columns) const {
    for (Index i = columns.first; i < columns.last; ++i) {
      double sum = 0;
      for (Index j = 0; j < sizes.length; ++j) {
        const Index offset = (o * sizes.length + j) * sizes.inner + i;
        sum += x[offset];
        y[offset] = static_cast<float>(sum);
      }
    }
  }
};

/// The transpose of max pooling's gradient: each window gives the element of x at the tap that `choice` names.
struct SelectTapKernel {
  Index batch, channels;
  WindowAxis rows, columns;
  const float* x;
  const float* choice;
  float* y;

  PlainGrid get_grid() const { return {batch * rows.out * columns.out, channels}; }
  VISOR_PORTABLE void run(Index pixel, Range channel_range) const {
    const Pixel out = pixel_at(pixel, rows.out, columns.out);
    for (Index c = channel_range.first; c < channel_range.last; ++c) {
      const auto tap = static_cast<Index>(choice[pixel * channels + c]);
      const Index row = rows.position(out.row, tap / columns.kernel);
      const Index column = columns.position(out.column, tap % columns.kernel);
      const bool is_inside = row >= 0 && column >= 0;  // tap 0 stands if the whole window is -infinity
      y[pixel * channels + c] = is_inside ? x[((out.image * rows.in + row) * columns.in + column) * channels + c] : 0;
    }
  }
};

using IndexingKernel = std::variant<GatherKernel, ScatterAddKernel, TopKKernel, CumulativeSumKernel, SelectTapKernel>;

}  // namespace visor::backend
