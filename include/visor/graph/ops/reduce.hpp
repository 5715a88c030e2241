#pragma once

#include "visor/graph/ops/views.hpp"

namespace visor::graph {

/// Reduces the listed axes. With keepdim they stay, with size 1. argmax and argmin take one axis, and give floats.
struct Reduce {
  static constexpr const char* name = "reduce";
  static constexpr Traits traits = {.takes_strides = true};
  backend::Reduction reduction = backend::Reduction::sum;
  Shape axes = {};
  bool keepdim = false;

  void visit_attributes(AttributeVisitor& v) {
    v.visit_enum("reduction", reduction, std::array{"sum", "sum_of_squares", "max", "min", "argmax", "argmin"});
    v.visit("axes", axes);
    v.visit("keepdim", keepdim);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape& x = in[0].shape;
    for (const Index axis : axes) {
      VISOR_TRY(check_axis(x, axis));
      if (std::ranges::count(axes, axis) > 1) return make_operand_error("axes ", axes, " repeat an axis of shape ", x);
    }
    if (gives_index() && axes.rank() != 1) return make_operand_error("expected one axis, found ", axes);
    if (gives_index() && x[axes[0]] > (1 << 24))
      return make_operand_error("positions along an axis of ", x[axes[0]], " do not fit in a float");
    Shape y;
    for (Index axis = 0; axis < x.rank(); ++axis) {
      if (!reduces(axis) || keepdim) y.push_back(reduces(axis) ? 1 : x[axis]);
    }
    if (x.numel() == 0 && y.numel() > 0 && joining(reduction) != backend::Reduction::sum)
      return make_operand_error("an empty tensor has no largest or smallest element");
    return TensorType{y};
  }

  /// The kernel reduces the middle axis of dense [outer, length, inner]. Scratch holds the input in that order, if it
  /// is not so already, and then the partial results.
  auto prepare(const Context& c) const {
    const auto [ordered, sizes] = group_axes(c.inputs[0]);
    std::optional<StridedCopy> copy;
    if (!ordered.is_contiguous()) copy.emplace(ordered, 0, Layout::make_dense(ordered), 0);
    const Index copy_size = copy ? ordered.shape.numel() : 0;
    Index scratch_size = copy_size;
    for (auto stage = make_stage(reduction, sizes); stage.parts() > 1; stage = make_next_stage(stage))
      scratch_size += stage.x.outer * stage.parts() * stage.x.inner;

    const auto run = [copy, copy_size, first_stage = make_stage(reduction, sizes)](const backend::Kernels& kernels,
                                                                                   const Buffers& b) {
      if (first_stage.x.length == 0)
        return fill_zeros(kernels, first_stage.x.outer * first_stage.x.inner, b.get_output());
      if (copy) copy->run(kernels, b.inputs[0], b.scratch.shared);
      const float* x = copy ? b.scratch.shared : b.get_input(0);
      float* partial = b.scratch.shared + copy_size;
      backend::ReduceSpec stage = first_stage;
      for (; stage.parts() > 1; stage = make_next_stage(stage)) {
        kernels.reduce(stage, x, partial);
        x = partial;
        partial += stage.x.outer * stage.parts() * stage.x.inner;
      }
      kernels.reduce(stage, x, b.get_output());
    };
    return KernelCall{run, backend::ScratchSize{scratch_size}};
  }

  std::string to_onnx(OnnxWriter& w) const {
    using enum backend::Reduction;
    if (keepdim) w.use_any_axis_order();
    const std::string x = w.get_input(0);
    if (axes.rank() == 0) return reduction == sum_of_squares ? w.node("Mul", {x, x}) : x;
    OnnxIntegers onnx_axes;
    for (const Index axis : axes) onnx_axes.push_back(w.map_axis(axis));
    const Index keepdims = keepdim ? 1 : 0;
    if (reduction == sum) return w.node("ReduceSum", {x, w.list(onnx_axes)}, {{"keepdims", keepdims}});
    if (gives_index()) {
      const OnnxAttributes attributes = {{"axis", w.map_axis(axes[0])}, {"keepdims", keepdims}};
      return w.cast(w.node(reduction == argmax ? "ArgMax" : "ArgMin", {x}, attributes), DType::float32);
    }
    const char* op = reduction == max ? "ReduceMax" : reduction == min ? "ReduceMin" : "ReduceSumSquare";
    return w.node(op, {x}, {{"axes", onnx_axes}, {"keepdims", keepdims}});
  }

  bool reduces(Index axis) const { return std::ranges::find(axes, axis) != axes.end(); }

 private:
  bool gives_index() const { return gives_index(reduction); }
  static bool gives_index(backend::Reduction kind) {
    return kind == backend::Reduction::argmax || kind == backend::Reduction::argmin;
  }

  /// Brings the reduced axes together, after those that come before the first of them.
  std::pair<Layout, backend::AroundAxis> group_axes(const Layout& x) const {
    Shape order, middle, after;
    backend::AroundAxis sizes = {1, 1, 1};
    for (Index axis = 0; axis < x.shape.rank(); ++axis) {
      if (reduces(axis) && x.shape[axis] != 1) {
        middle.push_back(axis);
        sizes.length *= x.shape[axis];
      } else if (middle.rank() == 0) {
        order.push_back(axis);
        sizes.outer *= x.shape[axis];
      } else {
        after.push_back(axis);
        sizes.inner *= x.shape[axis];
      }
    }
    for (const Index axis : middle) order.push_back(axis);
    for (const Index axis : after) order.push_back(axis);
    const Permute permute = {order};
    return {{{permute.reorder(x.shape)}, permute.reorder(x.strides)}, sizes};
  }

  /// A long axis goes in stages, which spreads the work and keeps the rounding error of a sum near log(length).
  static backend::ReduceSpec make_stage(backend::Reduction kind, const backend::AroundAxis& sizes) {
    const Index max_run = gives_index(kind) ? sizes.length : sizes.inner == 1 ? 4096 : 128;
    return {kind, sizes, std::max<Index>(1, std::min(sizes.length, max_run))};
  }
  static backend::ReduceSpec make_next_stage(const backend::ReduceSpec& stage) {
    return make_stage(joining(stage.reduction), {stage.x.outer, stage.parts(), stage.x.inner});
  }

  static void fill_zeros(const backend::Kernels& kernels, Index count, float* y) {
    const Layout output = Layout::make_dense({{count}});
    kernels.map({backend::Function::constant}, backend::Part::value,
                make_strided_loop({&output, nullptr, nullptr, nullptr}), y, nullptr, nullptr, nullptr);
  }
};

}  // namespace visor::graph
