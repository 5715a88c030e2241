#pragma once

#include "visor/graph/onnx_writer.hpp"

namespace visor::graph {

/// y [..., rows, columns] = a [..., rows, depth] b [..., depth, columns]. b has a's leading axes, or none.
struct MatMul {
  static constexpr const char* name = "matmul";
  static constexpr Traits traits = {.required_inputs = 2, .takes_strides = true};

  void visit_attributes(AttributeVisitor& /*visitor*/) {}

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape &a = in[0].shape, &b = in[1].shape;
    const bool has_batch = b.rank() == a.rank() && b.rank() >= 2 && std::equal(b.begin(), b.end() - 2, a.begin());
    if (a.rank() < 2 || !(has_batch || b.rank() == 2) || a[a.rank() - 1] != b[b.rank() - 2] || b[b.rank() - 2] == 0)
      return make_operand_error("cannot multiply ", a, " by ", b);
    if (!find_strides(in[0]) || !find_strides(in[1])) return make_operand_error("an operand must be made contiguous");
    Shape y = a;
    y[y.rank() - 1] = b[b.rank() - 1];
    return TensorType{y};
  }

  /// The kernel reads evenly spaced matrices, stored by rows or by columns, so a transpose needs no copy.
  static std::optional<backend::MatmulSpec::Strides> find_strides(const Layout& x) {
    const Index rank = x.shape.rank(), rows = x.shape[rank - 2], columns = x.shape[rank - 1];
    if (x.is_contiguous()) return {{rank > 2 ? rows * columns : 0, columns, 1}};
    const Index row = x.strides[rank - 2], column = x.strides[rank - 1];
    if (!(column == 1 && row >= columns) && !(row == 1 && column >= rows)) return {};
    Index batch_stride = 0, matrix_count = 1;
    for (Index axis = rank - 3; axis >= 0; --axis) {
      if (x.shape[axis] == 1) continue;
      if (matrix_count == 1) batch_stride = x.strides[axis];
      if (x.strides[axis] != matrix_count * batch_stride) return {};
      matrix_count *= x.shape[axis];
    }
    return {{batch_stride, row, column}};
  }

  auto prepare(const Context& c) const {
    const Shape& y = c.output.shape;
    const Index rank = y.rank();
    const backend::MatmulSpec spec = {
        y.product(0, rank - 2),     y[rank - 2], c.inputs[0].shape[rank - 1], y[rank - 1], *find_strides(c.inputs[0]),
        *find_strides(c.inputs[1]), c.precision};
    const auto run = [spec](const backend::Kernels& kernels, const Buffers& b) {
      kernels.matmul(spec, b.get_input(0), b.get_input(1), b.get_output(), b.scratch);
    };
    return KernelCall{run, c.kernels.prepare_matmul(spec)};
  }

  std::string to_onnx(OnnxWriter& w) const { return w.node("MatMul", {w.get_input(0), w.get_input(1)}); }
};

}  // namespace visor::graph
