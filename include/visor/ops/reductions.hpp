// Reductions over some axes, or over all when none is given. With keepdim the reduced axes stay, with size 1.
#pragma once

#include "visor/ops/elementwise.hpp"

namespace visor {

/// One axis or several: `-1` or `{1, 2}`.
struct Axes : Shape {
  using Shape::Shape;
  Axes(Index axis) : Shape{axis} {}
};

VISOR_API Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
VISOR_API Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
/// sum((x - mean)^2) / (count - correction). As in PyTorch, the default is the unbiased estimate,
/// and too few elements give NaN or infinity.
VISOR_API Tensor var(const Tensor& x, const Axes& axes = {}, bool keepdim = false, float correction = 1);
/// sum(|x|^p)^(1 / p). p = 0 counts the non-zero elements, and an infinite p gives the largest or smallest |x|.
VISOR_API Tensor norm(const Tensor& x, float p = 2, const Axes& axes = {}, bool keepdim = false);

/// Equal extremes share the gradient equally.
VISOR_API Tensor amax(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
VISOR_API Tensor amin(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
/// The position of the first largest element, as a float.
VISOR_API Tensor argmax(const Tensor& x, Index axis = -1, bool keepdim = false);
VISOR_API Tensor argmin(const Tensor& x, Index axis = -1, bool keepdim = false);

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {
namespace detail {

/// Non-negative axes; all of them if `axes` is empty.
inline Shape resolve_axes(const char* name, const Tensor& x, const Shape& axes) {
  Shape resolved;
  for (const Index axis : axes) resolved.push_back(x.shape().axis(axis, name));
  for (Index axis = 0; axes.rank() == 0 && axis < x.dim(); ++axis) resolved.push_back(axis);
  return resolved;
}

/// The elements that make each result.
inline float count_reduced_elements(const char* name, const Tensor& x, const Shape& axes) {
  Index count = 1;
  for (const Index axis : resolve_axes(name, x, axes)) count *= x.shape()[axis];
  return static_cast<float>(count);
}

inline Tensor reduce_to_extreme(const char* name, const graph::Reduce& op, const Tensor& x) {
  OpCall call(name, op, {x});
  if (!call.is_tracked()) return std::move(call.output);
  return call.record(
      [x = Saved(call[0]), y = Saved::make_for_output(call.output), axes = op.axes](const Tensor& dy, const Needs&) {
        const Shape kept = collapse_axes(x->shape(), axes);
        const Tensor is_extreme = eq(*x, reshape(*y, kept));
        return Gradients{is_extreme * (reshape(dy, kept) / sum_to(is_extreme, kept))};
      });
}

inline Tensor find_extreme(const char* name, backend::Reduction reduction, const Tensor& x, Index axis, bool keepdim) {
  return OpCall(name, graph::Reduce{reduction, {x.shape().axis(axis, name)}, keepdim}, {x}, {.has_gradient = false})
      .output;
}

}  // namespace detail

VISOR_API Tensor sum(const Tensor& x, const Axes& axes, bool keepdim) {
  return detail::sum_axes(x, detail::resolve_axes("sum", x, axes), keepdim);
}

VISOR_API Tensor mean(const Tensor& x, const Axes& axes, bool keepdim) {
  const float count = detail::count_reduced_elements("mean", x, axes);
  return sum(x, axes, keepdim) * (1 / count);
}

VISOR_API Tensor var(const Tensor& x, const Axes& axes, bool keepdim, float correction) {
  const float count = detail::count_reduced_elements("var", x, axes);
  const Tensor squares = detail::square_difference("var", x, mean(x, axes, true));
  return sum(squares, axes, keepdim) * (1 / std::max(count - correction, 0.F));
}

VISOR_API Tensor norm(const Tensor& x, float p, const Axes& axes, bool keepdim) {
  require(!std::isnan(p), "norm: p is NaN");
  if (p == 2) return sqrt(sum(square(x), axes, keepdim));
  if (p == 1) return sum(abs(x), axes, keepdim);
  if (p == 0) return sum(abs(sign(x)), axes, keepdim);
  if (std::isinf(p)) return p > 0 ? amax(abs(x), axes, keepdim) : amin(abs(x), axes, keepdim);
  return pow(sum(pow(abs(x), p), axes, keepdim), 1 / p);
}

VISOR_API Tensor amax(const Tensor& x, const Axes& axes, bool keepdim) {
  return detail::reduce_to_extreme("amax", {backend::Reduction::max, detail::resolve_axes("amax", x, axes), keepdim},
                                   x);
}
VISOR_API Tensor amin(const Tensor& x, const Axes& axes, bool keepdim) {
  return detail::reduce_to_extreme("amin", {backend::Reduction::min, detail::resolve_axes("amin", x, axes), keepdim},
                                   x);
}

VISOR_API Tensor argmax(const Tensor& x, Index axis, bool keepdim) {
  return detail::find_extreme("argmax", backend::Reduction::argmax, x, axis, keepdim);
}
VISOR_API Tensor argmin(const Tensor& x, Index axis, bool keepdim) {
  return detail::find_extreme("argmin", backend::Reduction::argmin, x, axis, keepdim);
}

}  // namespace visor
#endif
