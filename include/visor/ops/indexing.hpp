// Selecting elements by index, and joining, reversing, ranking and scanning along an axis. Indices may have an integer
// type, or be floats that hold integers. On CUDA, where checking would stall the queue, one out of range gives NaN.
#pragma once

#include <optional>
#include <vector>

#include "visor/ops/reductions.hpp"

namespace visor {

/// y[i, j, k] = x[i, index[i, j, k], k] for axis 1. Apart from that axis, index has x's shape.
VISOR_API Tensor gather(const Tensor& x, Index axis, const Tensor& index);
/// The slices of x at the listed positions along an axis.
VISOR_API Tensor index_select(const Tensor& x, Index axis, const Tensor& positions);
/// y[..., :] = weight[indices[...], :]. The row `padding_idx` gets no gradient.
VISOR_API Tensor embedding(const Tensor& indices, const Tensor& weight, std::optional<Index> padding_idx = {});
/// int64 [..., class_count], with a 1 at each index.
VISOR_API Tensor one_hot(const Tensor& indices, Index class_count);
/// Up to the largest index. As a template, it gives way to a program's own one_hot(const Tensor&).
template <std::same_as<Tensor> Indices>
Tensor one_hot(const Indices& indices) {
  return one_hot(indices, backend::convert_to_integer<std::int32_t>(amax(indices).item()) + Index{1});
}

/// Joins tensors along an axis that they have. Tensors of different types give float32.
VISOR_API Tensor cat(const std::vector<Tensor>& parts, Index axis = 0);
/// Joins tensors of one shape along a new axis.
VISOR_API Tensor stack(std::vector<Tensor> parts, Index axis = 0);
/// A copy in reverse order along these axes.
VISOR_API Tensor flip(const Tensor& x, const Axes& axes);
/// y[j] = x[0] + ... + x[j] along an axis.
VISOR_API Tensor cumsum(const Tensor& x, Index axis);

struct TopKResult {
  Tensor values, indices;  ///< the indices are int64
};
/// The k largest or smallest elements along an axis, best first. NaN is the largest, and a tie goes to the lower index.
VISOR_API TopKResult topk(const Tensor& x, Index k, Index axis = -1, bool largest = true);

namespace detail {
/// Fails unless every element of a CPU tensor is an integer in [0, length). `noun` is the caller's word for one.
VISOR_API void check_indices(const char* name, const char* noun, const Tensor& indices, Index length);
/// graph::Gather, whose index may repeat along the axes before `axis`, or along those after it.
VISOR_API Tensor apply_gather(const char* name, const Tensor& x, Index axis, const Tensor& index);
}  // namespace detail

}  // namespace visor

#ifdef VISOR_DEFINITIONS
#include <cmath>

namespace visor {

VISOR_API void detail::check_indices(const char* name, const char* noun, const Tensor& indices, Index length) {
  if (indices.device() != Device::cpu) return;
  const OpScope scope(name);
  const Tensor values = dense(indices);
  const void* data = values.read_bytes();
  for (Index i = 0, count = values.numel(); i < count; ++i) {
    const double index = backend::load_element(values.dtype(), data, i);
    require(index >= 0 && index < static_cast<double>(length) && index == std::floor(index), name, ": ", noun, " ",
            index, " is not one of 0 to ", length - 1);
  }
}

/// dx[index] += dy
VISOR_API Tensor detail::apply_gather(const char* name, const Tensor& x, Index axis, const Tensor& index) {
  check_indices(name, "index", index, x.shape()[axis]);
  const graph::Gather op = {axis};
  const Tensor constant_index = index.detach();
  OpCall call(name, op, {x, constant_index});
  if (!call.is_tracked()) return std::move(call.output);

  const auto scatter = [op, sizes = backend::AroundAxis::split(x.shape(), axis), index = Saved(call[1])](
                           const Tensor& dy, const Tensor& total) {
    if (dy.numel() == 0) return;
    const Tensor dense_dy = dense(dy);
    backend::ScatterAddKernel kernel = {sizes, op.describe_index(index->impl().layout), dense_dy.read(), total.write()};
    kernel.index.data = index->read_bytes();
    kernels_for(dy).run_plain(kernel);
  };
  if (4 * index.shape()[axis] <= x.shape()[axis])  // a dense gradient would cost far more than the forward pass
    call.output.impl().node->scatter_rule = scatter;
  return call.record([=, x_shape = x.shape(), index = Saved(call[1])](const Tensor& dy, const Needs&) {
    const auto scatter_into_zeros = [&](const Tensor& values) {
      Tensor dx = zeros(x_shape, values.device());
      scatter(values, dx);
      return dx;
    };
    const auto gather_again = [=](const Tensor& values) { return apply_gather(name, values, axis, *index); };
    return Gradients{apply_transpose("gather gradient", dy, scatter_into_zeros, gather_again), {}};
  });
}

VISOR_API Tensor gather(const Tensor& x, Index axis, const Tensor& index) {
  detail::common_device("gather", x, index);
  axis = x.shape().axis(axis, "gather");
  Shape expected = x.shape();
  if (index.dim() == x.dim()) expected[axis] = index.shape()[axis];
  require(index.shape() == expected, "gather: index ", index.shape(), " does not fit ", x.shape(), " along axis ",
          axis);
  return detail::apply_gather("gather", x, axis, index);
}

VISOR_API Tensor index_select(const Tensor& x, Index axis, const Tensor& positions) {
  require(positions.dim() == 1, "index_select: expected a list of positions, found shape ", positions.shape());
  axis = x.shape().axis(axis, "index_select");
  Shape index_shape;
  for (Index k = 0; k < x.dim(); ++k) index_shape.push_back(k == axis ? positions.numel() : 1);
  return detail::apply_gather("index_select", x, axis, reshape(positions.detach(), index_shape));
}

VISOR_API Tensor embedding(const Tensor& indices, const Tensor& weight, std::optional<Index> padding_idx) {
  require(weight.dim() == 2, "embedding: expected a weight [count, width], found ", weight.shape());
  const Tensor column = reshape(indices.detach(), {indices.numel(), 1});
  Tensor rows = detail::apply_gather("embedding", weight, 0, column);
  if (padding_idx) {
    const Index count = weight.size(0), padding_row = *padding_idx < 0 ? *padding_idx + count : *padding_idx;
    require(padding_row >= 0 && padding_row < count, "embedding: padding_idx ", *padding_idx, " is not one of ", count,
            " rows");
    if (rows.requires_grad())
      rows = where(eq(column, full({}, static_cast<float>(padding_row), column.device())), rows.detach(), rows);
  }
  Shape shape = indices.shape();
  shape.push_back(weight.size(1));
  return reshape(rows, shape);
}

VISOR_API Tensor one_hot(const Tensor& indices, Index class_count) {
  require(class_count > 0 && class_count <= (1 << 24), "one_hot: class_count must be 1 to 2^24, found ", class_count);
  detail::check_indices("one_hot", "index", indices, class_count);
  return eq(unsqueeze(indices, -1), arange(class_count).to(indices.device())).to(DType::int64);
}

VISOR_API Tensor cat(const std::vector<Tensor>& parts, Index axis) {
  require(!parts.empty(), "cat: the list is empty");
  axis = parts[0].shape().axis(axis, "cat");
  if (std::ranges::any_of(parts, [&](const Tensor& part) { return part.dtype() != parts[0].dtype(); })) {
    std::vector<Tensor> floats;
    for (const Tensor& part : parts) floats.push_back(part.to(DType::float32));
    return cat(floats, axis);
  }
  const std::vector<detail::TensorRef> inputs(parts.begin(), parts.end());
  detail::OpCall call("cat", graph::Concatenate{axis}, inputs);
  if (!call.is_tracked()) return std::move(call.output);
  std::vector<Index> sizes;
  for (const Tensor& part : parts) sizes.push_back(part.shape()[axis]);
  return call.record([sizes, axis](const Tensor& dy, const Needs&) { return split(dy, sizes, axis); });
}

VISOR_API Tensor stack(std::vector<Tensor> parts, Index axis) {
  for (Tensor& part : parts) part = unsqueeze(part, axis);
  return cat(parts, axis);
}

VISOR_API Tensor flip(const Tensor& x, const Axes& axes) {
  if (axes.rank() == 0) return clone(x);
  const Shape resolved = detail::resolve_axes("flip", x, axes);
  Tensor y = x;
  for (const Index axis : resolved) {
    require(std::ranges::count(resolved, axis) == 1, "flip: axes ", axes, " repeat an axis of shape ", x.shape());
    y = detail::OpCall("flip", graph::Flip{axis}, {y}).record([axis](const Tensor& dy, const Needs&) {
      return Gradients{flip(dy, axis)};
    });
  }
  return y;
}

/// x[j] is part of y[j] and of every later y, so dx is the cumulative sum of dy from the end.
VISOR_API Tensor cumsum(const Tensor& x, Index axis) {
  detail::OpCall call("cumsum", graph::CumulativeSum{x.shape().axis(axis, "cumsum")}, {x});
  return call.record(
      [axis](const Tensor& dy, const Needs&) { return Gradients{flip(cumsum(flip(dy, axis), axis), axis)}; });
}

VISOR_API TopKResult topk(const Tensor& x, Index k, Index axis, bool largest) {
  axis = x.shape().axis(axis, "topk");
  const Tensor indices = detail::OpCall("topk", graph::TopK{axis, k, largest}, {x}, {.has_gradient = false}).output;
  return {gather(x, axis, indices), indices};
}

}  // namespace visor
#endif
