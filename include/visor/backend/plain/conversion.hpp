// Reading, writing and converting elements of any type.
#pragma once

#include "visor/backend/plain/grid.hpp"

#include <cstdint>
#include <cstring>
#include <limits>

#include "visor/core/dtype.hpp"

namespace visor::backend {

/// A double holds every element exactly, except an int64 beyond 2^53.
VISOR_PORTABLE inline double load_element(DType dtype, const void* data, Index i) {
  switch (dtype) {
    case DType::float32: return static_cast<const float*>(data)[i];
    case DType::float16: return static_cast<float>(static_cast<const Float16*>(data)[i]);
    case DType::bfloat16: return static_cast<float>(static_cast<const BFloat16*>(data)[i]);
    case DType::uint8: return static_cast<const std::uint8_t*>(data)[i];
    case DType::int32: return static_cast<const std::int32_t*>(data)[i];
    case DType::int64: return static_cast<double>(static_cast<const std::int64_t*>(data)[i]);
    case DType::boolean: break;
  }
  return static_cast<const std::uint8_t*>(data)[i] != 0 ? 1 : 0;
}

/// Truncates towards zero and saturates; NaN gives 0.
template <class Integer>
VISOR_PORTABLE Integer convert_to_integer(double value) {
  constexpr Integer low = std::numeric_limits<Integer>::min(), high = std::numeric_limits<Integer>::max();
  if (value >= static_cast<double>(high)) return high;
  if (value > static_cast<double>(low)) return static_cast<Integer>(value);
  return value < 0 ? low : 0;
}

VISOR_PORTABLE inline void store_element(DType dtype, void* data, Index i, double value) {
  switch (dtype) {
    case DType::float32: static_cast<float*>(data)[i] = static_cast<float>(value); break;
    case DType::float16: static_cast<Float16*>(data)[i] = Float16::from_float(static_cast<float>(value)); break;
    case DType::bfloat16: static_cast<BFloat16*>(data)[i] = BFloat16::from_float(static_cast<float>(value)); break;
    case DType::uint8: static_cast<std::uint8_t*>(data)[i] = convert_to_integer<std::uint8_t>(value); break;
    case DType::int32: static_cast<std::int32_t*>(data)[i] = convert_to_integer<std::int32_t>(value); break;
    case DType::int64: static_cast<std::int64_t*>(data)[i] = convert_to_integer<std::int64_t>(value); break;
    case DType::boolean: static_cast<std::uint8_t*>(data)[i] = value != 0 ? 1 : 0; break;
  }
}

/// Copies `count` adjacent elements, from x[from] to y[to].
VISOR_FORMULA void copy_elements(DType dtype, const void* x, Index from, Index count, void* y, Index to) {
  const Index size = get_element_size(dtype);
  std::memcpy(static_cast<char*>(y) + to * size, static_cast<const char*>(x) + from * size, count * size);
}

/// y = scale x, in another type or layout. x is the loop's operand a.
struct ConvertKernel {
  StridedLoop loop;
  DType x_dtype, y_dtype;
  float scale;
  const void* x;
  void* y;

  PlainGrid get_grid() const {
    const Index last = loop.sizes.rank() - 1;
    return {loop.sizes.product(0, last), loop.sizes[last]};
  }
  VISOR_PORTABLE void run(Index row, Range columns) const {
    const Index last = loop.sizes.rank() - 1, first = row * loop.sizes[last] + columns.first;
    const Index from = loop.offset(StridedLoop::a, first), x_stride = loop.strides[StridedLoop::a][last];
    const Index to = loop.offset(StridedLoop::out, first), y_stride = loop.strides[StridedLoop::out][last];
    const bool is_copy = x_dtype == y_dtype && scale == 1;
    if (is_copy && x_stride == 1 && y_stride == 1) return copy_elements(x_dtype, x, from, columns.size(), y, to);
    for (Index i = 0; i < columns.size(); ++i) {
      if (is_copy) {
        copy_elements(x_dtype, x, from + i * x_stride, 1, y, to + i * y_stride);
      } else {
        store_element(y_dtype, y, to + i * y_stride, scale * load_element(x_dtype, x, from + i * x_stride));
      }
    }
  }
};

}  // namespace visor::backend
