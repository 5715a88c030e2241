// Ops along one axis: selecting, joining, reversing, ranking and scanning.
#pragma once

#include "visor/graph/onnx_writer.hpp"

#include <limits>
#include <vector>

namespace visor::graph {

/// y[o, j, i] = x[o, index[o, j, i], i], where o stands for the axes before `axis` and i for those after it. The index
/// may have size 1 in all of o, or in all of i, and is then repeated there.
struct Gather {
  static constexpr const char* name = "gather";
  static constexpr Traits traits = {.required_inputs = 2, .takes_any_dtype = true};
  Index axis = 0;

  void visit_attributes(AttributeVisitor& v) { v.visit("axis", axis, Shape::max_rank); }

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape &x = in[0].shape, &index = in[1].shape;
    VISOR_TRY(check_axis(x, axis));
    const auto fits = [&](Index first, Index last) {
      return index.product(first, last) == 1 || std::equal(x.begin() + first, x.begin() + last, index.begin() + first);
    };
    if (index.rank() != x.rank() || !fits(0, axis) || !fits(axis + 1, x.rank()))
      return make_operand_error("index ", index, " does not fit ", x, " along axis ", axis);
    TensorType y = in[0];
    y.shape[axis] = index[axis];
    return y;
  }

  backend::IndexArray describe_index(const TensorType& index) const {
    const auto [outer, count, inner] = backend::AroundAxis::split(index.shape, axis);
    return {index.dtype, count, outer == 1 ? 0 : count * inner, inner, inner == 1 ? 0 : 1};
  }

  auto prepare(const Context& c) const {
    return KernelCall{[sizes = backend::AroundAxis::split(c.inputs[0].shape, axis), index = describe_index(c.inputs[1]),
                       dtype = c.output.dtype](const backend::Kernels& kernels, const Buffers& b) {
      backend::GatherKernel kernel = {sizes, index, dtype, b.inputs[0], b.output};
      kernel.index.data = b.inputs[1];
      kernels.run_plain(kernel);
    }};
  }

  /// ONNX counts a negative index from the end and fails on a large one. Here both give NaN, as in the kernel.
  std::string to_onnx(OnnxWriter& w) const {
    const Layout &source = w.get_inputs()[0], &indices = w.get_inputs()[1];
    const std::string x = w.get_input(0), index = w.cast(w.get_input(1), DType::int64), zero = w.list({0});
    const std::string is_inside = w.node("Less", {index, w.get_sizes(x, axis, axis + 1)});
    const std::string is_valid =
        w.node("And", {w.node("GreaterOrEqual", {w.cast(w.get_input(1), DType::float32), w.scalar(0)}), is_inside});
    std::string safe_index = w.node("Where", {is_valid, index, zero}), y;
    if (indices.shape != w.get_output_shape() && indices.shape.numel() == indices.shape[axis]) {
      y = w.node("Gather", {x, w.node("Reshape", {safe_index, w.list({-1})})}, {{"axis", axis}});
    } else {
      if (indices.shape != w.get_output_shape())
        safe_index = w.node("Expand", {safe_index, w.list(to_onnx_integers(w.get_output_shape()))});
      y = w.node("GatherElements", {x, safe_index}, {{"axis", axis}});
    }
    const std::string invalid = w.scalar(is_floating_point(source.dtype) ? NAN : 0);
    return w.node("Where", {is_valid, y, w.cast(invalid, get_carried_dtype(source.dtype))});
  }
};

struct Concatenate {
  static constexpr const char* name = "cat";
  static constexpr Traits traits = {.max_inputs = Traits::any_count, .takes_any_dtype = true, .takes_strides = true};
  Index axis = 0;

  void visit_attributes(AttributeVisitor& v) { v.visit("axis", axis, Shape::max_rank); }

  Result<TensorType> infer_type(const Inputs& in) const {
    VISOR_TRY(check_axis(in[0].shape, axis));
    TensorType y = in[0];
    Index length = 0;
    for (std::size_t k = 0; k < in.size(); ++k) {
      if (!in.has(k)) return make_operand_error("an argument is an undefined tensor");
      if (in[k].shape.rank() == y.shape.rank()) y.shape[axis] = in[k].shape[axis];
      if (in[k] != y || length > std::numeric_limits<Index>::max() / 2)
        return make_operand_error(in[k], " does not fit ", in[0], " along axis ", axis);
      length += y.shape[axis];
    }
    y.shape[axis] = length;
    return y;
  }

  auto prepare(const Context& c) const {
    std::vector<std::pair<std::size_t, StridedCopy>> copies;
    Index offset = 0;
    for (std::size_t k = 0; k < c.inputs.size(); ++k) {
      const Layout& part = c.inputs[k];
      if (part.shape.numel() > 0) copies.emplace_back(k, StridedCopy(part, 0, {part, c.output.strides}, offset));
      offset += part.shape[axis] * c.output.strides[axis];
    }
    return KernelCall{[copies = std::move(copies)](const backend::Kernels& kernels, const Buffers& b) {
      for (const auto& [k, copy] : copies) copy.run(kernels, b.inputs[k], b.output);
    }};
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_any_axis_order();
    std::vector<std::string> parts;
    for (std::size_t k = 0; k < w.get_inputs().size(); ++k) parts.push_back(w.get_input(k));
    return w.node("Concat", parts, {{"axis", w.map_axis(axis)}});
  }
};

/// Reverses the order along an axis.
struct Flip {
  static constexpr const char* name = "flip";
  static constexpr Traits traits = {.takes_any_dtype = true, .takes_strides = true};
  Index axis = 0;

  void visit_attributes(AttributeVisitor& v) { v.visit("axis", axis, Shape::max_rank); }

  Result<TensorType> infer_type(const Inputs& in) const {
    VISOR_TRY(check_axis(in[0].shape, axis));
    return TensorType(in[0]);
  }

  auto prepare(const Context& c) const {
    Layout reversed = c.inputs[0];
    const Index last = (reversed.shape[axis] - 1) * reversed.strides[axis];
    reversed.strides[axis] = -reversed.strides[axis];
    return KernelCall{
        [copy = StridedCopy(reversed, last, c.output, 0)](const backend::Kernels& kernels, const Buffers& b) {
          copy.run(kernels, b.inputs[0], b.output);
        }};
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_any_axis_order();
    const std::string before_first = w.list({std::numeric_limits<std::int64_t>::min()});
    return w.node("Slice", {w.get_input(0), w.list({-1}), before_first, w.list({w.map_axis(axis)}), w.list({-1})});
  }
};

/// The int64 indices of the k largest or smallest elements along an axis, best first.
struct TopK {
  static constexpr const char* name = "topk";
  static constexpr Traits traits = {};
  Index axis = 0, k = 1;
  bool largest = true;

  void visit_attributes(AttributeVisitor& v) {
    v.visit("axis", axis, Shape::max_rank);
    v.visit("k", k, max_elements);
    v.visit("largest", largest);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    VISOR_TRY(check_axis(in[0].shape, axis));
    if (k < 0 || k > in[0].shape[axis]) return make_operand_error("k must be 0 to ", in[0].shape[axis], ", found ", k);
    TensorType y = {in[0].shape, DType::int64};
    y.shape[axis] = k;
    return y;
  }

  auto prepare(const Context& c) const {
    return KernelCall{[op = *this, sizes = backend::AroundAxis::split(c.inputs[0].shape, axis)](
                          const backend::Kernels& kernels, const Buffers& b) {
      kernels.run_plain(
          backend::TopKKernel{sizes, op.k, op.largest, b.get_input(0), static_cast<std::int64_t*>(b.output)});
    }};
  }

  std::string to_onnx(OnnxWriter& w) const {
    const std::string values =
        w.node("TopK", {w.get_input(0), w.list({k})}, {{"axis", axis}, {"largest", Index{largest}}});
    return values + OnnxBuilder::second_output_suffix;
  }
};

/// y[j] = x[0] + ... + x[j] along an axis.
struct CumulativeSum {
  static constexpr const char* name = "cumsum";
  static constexpr Traits traits = {};
  Index axis = 0;

  void visit_attributes(AttributeVisitor& v) { v.visit("axis", axis, Shape::max_rank); }

  Result<TensorType> infer_type(const Inputs& in) const {
    VISOR_TRY(check_axis(in[0].shape, axis));
    return TensorType{in[0].shape};
  }

  auto prepare(const Context& c) const {
    return KernelCall{
        [sizes = backend::AroundAxis::split(c.output.shape, axis)](const backend::Kernels& kernels, const Buffers& b) {
          kernels.run_plain(backend::CumulativeSumKernel{sizes, b.get_input(0), b.get_output()});
        }};
  }

  std::string to_onnx(OnnxWriter& w) const {
    const std::int64_t onnx_axis = axis;
    return w.node("CumSum", {w.get_input(0), w.add_constant({{}, DType::int64}, &onnx_axis)});
  }
};

using IndexingOp = std::variant<Gather, Concatenate, Flip, TopK, CumulativeSum>;

}  // namespace visor::graph
