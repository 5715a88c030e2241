// The type of an array, and the arrangement of its elements in memory.
#pragma once

#include "visor/backend/geometry.hpp"
#include "visor/core/dtype.hpp"

#include <array>

namespace visor::graph {

struct TensorType {
  Shape shape;
  DType dtype = DType::float32;

  bool operator==(const TensorType&) const = default;
  Index get_byte_count() const { return shape.numel() * get_element_size(dtype); }
  std::string string() const { return dtype == DType::float32 ? shape.string() : text(name_of(dtype), " ", shape); }
};

/// Element (i, j, ...) is i strides[0] + j strides[1] + ... elements from the first.
struct Layout : TensorType {
  Shape strides;

  static Layout make_dense(const TensorType& type) { return {type, type.shape.dense_strides()}; }

  bool is_contiguous() const {
    Index dense_stride = 1;
    for (Index axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape[axis] > 1 && strides[axis] != dense_stride) return shape.numel() == 0;
      dense_stride *= shape[axis];
    }
    return true;
  }
};

/// The loop over the output, operands[0], to whose shape the inputs broadcast. An unused input is null.
inline backend::StridedLoop make_strided_loop(
    const std::array<const Layout*, backend::StridedLoop::operand_count>& operands) {
  const Shape& shape = operands[0]->shape;
  backend::StridedLoop loop = {{shape.numel()}, {}};
  bool is_flat = true;  // the usual case: each operand is dense and of full size, or a single number
  for (std::size_t k = 0; k < operands.size() && is_flat; ++k) {
    const Index count = operands[k] != nullptr ? operands[k]->shape.numel() : 1;
    is_flat = count == 1 || (count == loop.sizes[0] && operands[k]->is_contiguous());
    loop.strides[k].push_back(count == 1 ? 0 : 1);
  }
  if (is_flat) return loop;

  loop.sizes = shape;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const Layout& operand = operands[k] != nullptr ? *operands[k] : *operands[0];
    loop.strides[k] = backend::broadcast_strides(operand.shape, operand.strides, shape);
  }
  return loop.coalesce_axes();
}

}  // namespace visor::graph
