// Ops that only rearrange their input. Eager tensors share its memory; a plan copies a view that is not contiguous.
#pragma once

#include "visor/graph/onnx_writer.hpp"

#include <algorithm>

namespace visor::graph {

inline constexpr Traits view_traits = {.takes_any_dtype = true, .takes_strides = true};

/// The same elements in the same order. Unless only axes of size 1 come or go, the input must be contiguous.
struct Reshape {
  static constexpr const char* name = "reshape";
  static constexpr Traits traits = view_traits;
  Shape shape;

  void visit_attributes(AttributeVisitor& v) { v.visit("shape", shape); }

  Result<TensorType> infer_type(const Inputs& in) const {
    if (shape.numel() != in[0].shape.numel() || std::ranges::any_of(shape, [](Index size) { return size < 0; }))
      return make_operand_error("cannot make ", shape, " from ", in[0].shape);
    return TensorType{shape, in[0].dtype};
  }

  View get_view(const Layout& x, const Shape& /*output_shape*/) const {
    View view = {shape.dense_strides()};
    if (x.is_contiguous()) return view;
    Index source_axis = 0;
    for (Index axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == 1) continue;
      while (x.shape[source_axis] == 1) ++source_axis;
      view.strides[axis] = x.strides[source_axis++];
    }
    return view;
  }

  std::string to_onnx(OnnxWriter& w) const {
    return w.node("Reshape", {w.get_input(0), w.list(to_onnx_integers(shape))});
  }
};

/// Axis i of the output is axis order[i] of the input.
struct Permute {
  static constexpr const char* name = "permute";
  static constexpr Traits traits = view_traits;
  Shape order;

  void visit_attributes(AttributeVisitor& v) { v.visit("order", order); }

  Result<TensorType> infer_type(const Inputs& in) const {
    if (order.rank() != in[0].shape.rank())
      return make_operand_error("order ", order, " does not fit shape ", in[0].shape);
    for (const Index axis : order) {
      VISOR_TRY(check_axis(in[0].shape, axis));
      if (std::ranges::count(order, axis) > 1) return make_operand_error("order ", order, " repeats an axis");
    }
    return TensorType{reorder(in[0].shape), in[0].dtype};
  }

  View get_view(const Layout& x, const Shape& /*output_shape*/) const { return {reorder(x.strides)}; }

  std::string to_onnx(OnnxWriter& w) const {
    if (order.rank() == 0) return w.get_input(0);
    return w.node("Transpose", {w.get_input(0)}, {{"perm", to_onnx_integers(order)}});
  }

  Shape reorder(const Shape& sizes) const {
    Shape reordered;
    for (const Index axis : order) reordered.push_back(sizes[axis]);
    return reordered;
  }
};

/// `count` positions along an axis, from `first` and `step` apart. A second input's size there replaces `count`.
struct Slice {
  static constexpr const char* name = "slice";
  static constexpr Traits traits = {
      .max_inputs = 2, .takes_any_dtype = true, .takes_strides = true, .has_size_input = true};
  Index axis = 0, first = 0, count = 0, step = 1;

  void visit_attributes(AttributeVisitor& v) {
    v.visit("axis", axis, Shape::max_rank);
    v.visit("first", first, max_elements);
    v.visit("count", count, max_elements);
    v.visit("step", step, max_elements);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    VISOR_TRY(check_axis(in[0].shape, axis));
    if (in.has(1)) VISOR_TRY(check_axis(in[1].shape, axis));
    if (step <= 0) return make_operand_error("the step must be positive, found ", step);
    TensorType y = in[0];
    y.shape[axis] = in.has(1) ? in[1].shape[axis] : count;
    const Index remaining = in[0].shape[axis] - first, max_count = remaining > 0 ? (remaining - 1) / step + 1 : 0;
    if (first < 0 || y.shape[axis] < 0 || y.shape[axis] > max_count)
      return make_operand_error(y.shape[axis], " positions from ", first, " are outside axis ", axis, " of ",
                                in[0].shape);
    return y;
  }

  View get_view(const Layout& x, const Shape& output_shape) const {
    View view = {x.strides, output_shape[axis] > 0 ? first * x.strides[axis] : 0};
    if (output_shape[axis] > 1) view.strides[axis] *= step;
    return view;
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_any_axis_order();
    const Index onnx_axis = w.map_axis(axis);
    const std::string length = w.has_free_size() && w.get_inputs().has(1)
                                   ? w.get_sizes(w.get_input(1), onnx_axis, onnx_axis + 1)
                                   : w.list({w.get_output_shape()[axis]});
    const std::string start = w.list({first}), stride = w.list({step});
    const std::string end = w.node("Add", {start, w.node("Mul", {length, stride})});
    return w.node("Slice", {w.get_input(0), start, end, w.list({onnx_axis}), stride});
  }
};

/// Repeats the input along new leading axes and along its axes of size 1.
struct Expand {
  static constexpr const char* name = "expand";
  static constexpr Traits traits = view_traits;
  Shape shape;

  void visit_attributes(AttributeVisitor& v) { v.visit("shape", shape); }

  Result<TensorType> infer_type(const Inputs& in) const {
    if (try_broadcast(in[0].shape, shape) != shape || std::ranges::any_of(shape, [](Index size) { return size < 0; }))
      return make_operand_error("cannot make ", shape, " from ", in[0].shape);
    return TensorType{shape, in[0].dtype};
  }

  View get_view(const Layout& x, const Shape& /*output_shape*/) const {
    return {backend::broadcast_strides(x.shape, x.strides, shape)};
  }

  std::string to_onnx(OnnxWriter& w) const {
    return w.node("Expand", {w.get_input(0), w.list(to_onnx_integers(shape))});
  }
};

using ViewOp = std::variant<Reshape, Permute, Slice, Expand>;

}  // namespace visor::graph
