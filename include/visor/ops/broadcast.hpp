// Repeating along axes and summing over them: each is the other's gradient.
#pragma once

#include "visor/ops/views.hpp"

namespace visor {

/// A view that repeats x along new leading axes and along its axes of size 1.
VISOR_API Tensor expand(const Tensor& x, const Shape& shape);

namespace detail {
/// The sum over these non-negative axes.
VISOR_API Tensor sum_axes(const Tensor& x, const Shape& axes, bool keepdim);
/// Undoes broadcasting in a gradient: an element that was used many times gets the sum.
VISOR_API Tensor sum_to(const Tensor& x, const Shape& shape);

/// `shape` with size 1 at these axes.
inline Shape collapse_axes(Shape shape, const Shape& axes) {
  for (const Index axis : axes) shape[axis] = 1;
  return shape;
}
}  // namespace detail

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {

VISOR_API Tensor expand(const Tensor& x, const Shape& shape) {
  Tensor y = detail::apply_view("expand", graph::Expand{shape}, x, x);
  if (!y.requires_grad()) return y;
  y.impl().node->rule = [x_shape = x.shape()](const Tensor& dy, const Needs&) {
    return Gradients{detail::sum_to(dy, x_shape)};
  };
  return y;
}

VISOR_API Tensor detail::sum_axes(const Tensor& x, const Shape& axes, bool keepdim) {
  OpCall call("sum", graph::Reduce{backend::Reduction::sum, axes, keepdim}, {x});
  return call.record([axes, x_shape = x.shape()](const Tensor& dy, const Needs&) {
    return Gradients{expand(reshape(dy, collapse_axes(x_shape, axes)), x_shape)};
  });
}

VISOR_API Tensor detail::sum_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const Index new_axis_count = x.dim() - shape.rank();
  Shape axes;
  for (Index axis = 0; axis < x.dim(); ++axis) {
    if (axis < new_axis_count || shape[axis - new_axis_count] != x.shape()[axis]) axes.push_back(axis);
  }
  Tensor sums = sum_axes(x, axes, axes.rank() > new_axis_count);
  return sums.shape() == shape ? sums : reshape(sums, shape);
}

}  // namespace visor
#endif
