// Other ways to see the same elements. A view shares its storage, and its gradient is the same rearrangement undone.
#pragma once

#include <limits>
#include <vector>

#include "visor/tensor/backward.hpp"

namespace visor {

namespace detail {
/// scale x, as a new contiguous tensor of this type.
VISOR_API Tensor convert(const char* name, const Tensor& x, DType dtype, float scale = 1);
}  // namespace detail

inline Tensor Tensor::to(DType target) const {
  return dtype() == target ? *this : detail::convert("to", *this, target);
}

VISOR_API Tensor clone(const Tensor& x);
/// x itself if its elements lie in order, and a copy otherwise.
inline Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : clone(x); }

/// One size may be -1, for "the rest". A view if x is contiguous, and a copy otherwise.
VISOR_API Tensor reshape(const Tensor& x, const Shape& shape);
/// Merges the axes from `first` on, in memory order. nn::Flatten gives PyTorch's order for images.
VISOR_API Tensor flatten(const Tensor& x, Index first = 0);
/// Inserts an axis of size 1.
VISOR_API Tensor unsqueeze(const Tensor& x, Index axis);
/// Removes an axis of size 1.
VISOR_API Tensor squeeze(const Tensor& x, Index axis);

/// Axis i of the result is axis order[i] of x.
VISOR_API Tensor permute(const Tensor& x, const Shape& order);
VISOR_API Tensor transpose(const Tensor& x, Index first = -2, Index second = -1);

/// Python's x[first:last:step] along one axis: negative positions count from the end, and the range is cut to fit.
VISOR_API Tensor slice(const Tensor& x, Index axis, Index first, Index last = std::numeric_limits<Index>::max(),
                       Index step = 1);
/// One position along an axis, which goes.
VISOR_API Tensor select(const Tensor& x, Index axis, Index position);

/// Consecutive slices of these sizes, which add up to the axis.
VISOR_API std::vector<Tensor> split(const Tensor& x, const std::vector<Index>& sizes, Index axis = 0);
/// Slices of `size`; the last may be shorter.
VISOR_API std::vector<Tensor> split(const Tensor& x, Index size, Index axis = 0);
/// Slices of ceil(length / count), so there may be fewer than `count`.
VISOR_API std::vector<Tensor> chunk(const Tensor& x, Index count, Index axis = 0);
/// select() of each position.
VISOR_API std::vector<Tensor> unbind(const Tensor& x, Index axis = 0);

}  // namespace visor

#ifdef VISOR_DEFINITIONS
#include "visor/tensor/op_call.hpp"

namespace visor {
namespace detail {

inline Gradients pass_gradient(const Tensor& dy, const Needs& /*needs*/) { return {dy}; }

VISOR_API Tensor convert(const char* name, const Tensor& x, DType dtype, float scale) {
  require(scale == 1 || !is_tracked(x), name, ": a scaled conversion has no gradient");
  return OpCall(name, graph::Cast{dtype, scale}, {x}, {.has_gradient = is_floating_point(dtype)}).record(pass_gradient);
}

inline std::optional<Node::ViewBase> find_view_base(const Tensor& x) {
  const TensorData& data = x.impl();
  if (data.node->view_base && data.node->view_base->storage == data.storage.get()) return data.node->view_base;
  if (!x.is_contiguous()) return {};
  return Node::ViewBase{{data.node, x.shape()}, data.storage.get(), data.offset};
}

/// Sets the gradient rule of y, which apply_view() made from x with no element repeated.
template <class Rule>
Tensor record_view(const Tensor& x, Tensor y, Rule rule) {
  if (!y.requires_grad()) return y;
  y.impl().node->rule = std::move(rule);
  if (y.impl().storage == x.impl().storage) y.impl().node->view_base = find_view_base(x);
  return y;
}

inline Tensor apply_reshape(const char* name, const Tensor& x, const Tensor& source, const Shape& shape) {
  return record_view(x, apply_view(name, graph::Reshape{shape}, x, source),
                     [x_shape = x.shape()](const Tensor& dy, const Needs&) { return Gradients{reshape(dy, x_shape)}; });
}

/// dy goes to the slice's part of a gradient of x's shape.
inline Tensor apply_slice(const Tensor& x, const graph::Slice& op) {
  Tensor y = apply_view("slice", op, x, x);
  if (!y.requires_grad()) return y;
  const auto select_part = [op](const Tensor& whole) { return apply_slice(whole, op); };
  const auto add_to = [](const Tensor& part, const Tensor& dy) { map_into(part, {Function::add}, part, dy); };
  y = record_view(x, y, [select_part, x_shape = x.shape()](const Tensor& dy, const Needs&) {
    const auto pad_with_zeros = [&](const Tensor& part) {
      Tensor whole = zeros(x_shape, part.device());
      copy_into(select_part(whole), part);
      return whole;
    };
    return Gradients{apply_transpose("slice gradient", dy, pad_with_zeros, select_part)};
  });
  constexpr Index min_bypass_ratio = 16;
  Node& node = *y.impl().node;
  node.scatter_rule = [=](const Tensor& dy, const Tensor& total) { add_to(select_part(total), dy); };
  // If x is a view too, a small slice bypasses it: a loop may make x anew for each slice, and would fill a gradient of
  // x's size each time.
  if (node.view_base && node.view_base->input.node != x.impl().node && y.numel() <= x.numel() / min_bypass_ratio) {
    node.base_scatter_rule = [add_to, strides = y.strides(), offset = y.impl().offset - node.view_base->offset](
                                 const Tensor& dy, const Tensor& total) {
      add_to(total.view(dy.shape(), strides, offset), dy);
    };
  }
  return y;
}

}  // namespace detail

VISOR_API Tensor clone(const Tensor& x) {
  if (x.dtype() != DType::float32) return detail::convert("clone", x, x.dtype());
  return detail::OpCall("clone", graph::Elementwise{{detail::Function::copy}}, {x}).record(detail::pass_gradient);
}

VISOR_API Tensor reshape(const Tensor& x, const Shape& shape) {
  Shape sizes = shape;
  const Index rest = std::ranges::find(shape, -1) - shape.begin();
  if (rest < shape.rank() && shape.numel() < 0 && x.numel() % shape.numel() == 0)
    sizes[rest] = x.numel() / -shape.numel();
  return detail::apply_reshape("reshape", x, detail::dense(x), sizes);
}

VISOR_API Tensor flatten(const Tensor& x, Index first) {
  first = x.dim() == 0 ? 0 : x.shape().axis(first, "flatten");
  Shape shape;
  for (Index axis = 0; axis < first; ++axis) shape.push_back(x.shape()[axis]);
  shape.push_back(x.shape().product(first, x.dim()));
  return reshape(x, shape);
}

VISOR_API Tensor unsqueeze(const Tensor& x, Index axis) {
  require(axis >= -x.dim() - 1 && axis <= x.dim(), "unsqueeze: axis ", axis, " is out of range for shape ", x.shape());
  Shape shape = x.shape();
  shape.insert(axis < 0 ? axis + x.dim() + 1 : axis, 1);
  return detail::apply_reshape("unsqueeze", x, x, shape);
}

VISOR_API Tensor squeeze(const Tensor& x, Index axis) {
  axis = x.shape().axis(axis, "squeeze");
  require(x.shape()[axis] == 1, "squeeze: axis ", axis, " of ", x.shape(), " does not have size 1");
  Shape shape = x.shape();
  shape.erase(axis);
  return detail::record_view(x, detail::apply_view("squeeze", graph::Reshape{shape}, x, x),
                             [axis](const Tensor& dy, const Needs&) { return Gradients{unsqueeze(dy, axis)}; });
}

VISOR_API Tensor permute(const Tensor& x, const Shape& order) {
  graph::Permute op = {order};
  for (Index i = 0; i < order.rank(); ++i) op.order[i] += order[i] < 0 ? x.dim() : 0;
  return detail::record_view(x, detail::apply_view("permute", op, x, x), [op](const Tensor& dy, const Needs&) {
    Shape inverse = op.order;
    for (Index i = 0; i < inverse.rank(); ++i) inverse[op.order[i]] = i;
    return Gradients{permute(dy, inverse)};
  });
}

VISOR_API Tensor transpose(const Tensor& x, Index first, Index second) {
  Shape order;
  for (Index axis = 0; axis < x.dim(); ++axis) order.push_back(axis);
  std::swap(order[x.shape().axis(first, "transpose")], order[x.shape().axis(second, "transpose")]);
  return permute(x, order);
}

VISOR_API Tensor slice(const Tensor& x, Index axis, Index first, Index last, Index step) {
  axis = x.shape().axis(axis, "slice");
  require(step > 0, "slice: the step must be positive, found ", step);
  const Index length = x.shape()[axis];
  first = std::clamp<Index>(first < 0 ? first + length : first, 0, length);
  last = std::clamp<Index>(last < 0 ? last + length : last, 0, length);
  const Index count = last > first ? (last - first - 1) / step + 1 : 0;
  return detail::apply_slice(x, {axis, first, count, std::min(step, std::max<Index>(length, 1))});
}

VISOR_API Tensor select(const Tensor& x, Index axis, Index position) {
  const Index length = x.shape()[x.shape().axis(axis, "select")], i = position < 0 ? position + length : position;
  require(i >= 0 && i < length, "select: position ", position, " is outside axis ", axis, " of ", x.shape());
  return squeeze(slice(x, axis, i, i + 1), axis);
}

VISOR_API std::vector<Tensor> split(const Tensor& x, const std::vector<Index>& sizes, Index axis) {
  const Index length = x.shape()[x.shape().axis(axis, "split")];
  std::vector<Tensor> parts;
  Index first = 0;
  for (const Index size : sizes) {
    require(size >= 0 && size <= length - first, "split: size ", size, " does not fit axis ", axis, " of ", x.shape());
    parts.push_back(slice(x, axis, first, first + size));
    first += size;
  }
  require(first == length, "split: the sizes add up to ", first, ", but axis ", axis, " of ", x.shape(), " has ",
          length);
  return parts;
}

VISOR_API std::vector<Tensor> split(const Tensor& x, Index size, Index axis) {
  require(size > 0, "split: size must be positive, found ", size);
  const Index length = x.shape()[x.shape().axis(axis, "split")];
  std::vector<Index> sizes(length / size, size);
  if (length % size > 0 || length == 0) sizes.push_back(length % size);
  return split(x, sizes, axis);
}

VISOR_API std::vector<Tensor> chunk(const Tensor& x, Index count, Index axis) {
  require(count > 0, "chunk: count must be positive, found ", count);
  const Index length = x.shape()[x.shape().axis(axis, "chunk")];
  return length == 0 ? split(x, std::vector<Index>(count, 0), axis) : split(x, (length - 1) / count + 1, axis);
}

VISOR_API std::vector<Tensor> unbind(const Tensor& x, Index axis) {
  std::vector<Tensor> parts;
  for (Index i = 0; i < x.shape()[x.shape().axis(axis, "unbind")]; ++i) parts.push_back(select(x, axis, i));
  return parts;
}

}  // namespace visor
#endif
