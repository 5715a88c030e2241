#pragma once

#include "visor/graph/onnx_writer.hpp"

namespace visor::graph {

/// The element-wise part of an LSTM step. The inputs are the two parts of the gates, [batch, 4 hidden], and the cell,
/// [batch, hidden]. The output is [2, batch, hidden]: h' and c'. Its auxiliary output is the activated gates.
struct LstmCell {
  static constexpr const char* name = "lstm_cell";
  static constexpr Traits traits = {.required_inputs = 3};

  void visit_attributes(AttributeVisitor& /*visitor*/) {}

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape& cell = in[2].shape;
    if (cell.rank() != 2 || in[0].shape != Shape{cell[0], 4 * cell[1]} || in[1].shape != in[0].shape)
      return make_operand_error("gates ", in[0].shape, " and ", in[1].shape, " do not fit the cell ", cell);
    return TensorType{{2, cell[0], cell[1]}};
  }

  auto prepare(const Context& c) const {
    const backend::LstmSpec spec = {c.output.shape[1], c.output.shape[2]};
    const auto run = [spec](const backend::Kernels& kernels, const Buffers& b) {
      float* next_cell = b.get_output() + spec.batch * spec.hidden;
      kernels.lstm_cell(spec, {b.get_input(0), b.get_input(1), b.get_input(2), b.get_output(), next_cell, b.auxiliary});
    };
    return KernelCall{run, backend::ScratchSize{}, 4 * spec.batch * spec.hidden};
  }

  std::string to_onnx(OnnxWriter& w) const {
    const Index hidden = w.get_output_shape()[2];
    const std::string gates = w.node("Add", {w.get_input(0), w.get_input(1)});
    const auto add_gate = [&](Index k, const char* activation) {
      return w.node(activation,
                    {w.node("Slice", {gates, w.list({k * hidden}), w.list({(k + 1) * hidden}), w.list({1})})});
    };
    const std::string kept = w.node("Mul", {add_gate(1, "Sigmoid"), w.get_input(2)});
    const std::string cell = w.node("Add", {kept, w.node("Mul", {add_gate(0, "Sigmoid"), add_gate(2, "Tanh")})});
    const std::string output = w.node("Mul", {add_gate(3, "Sigmoid"), w.node("Tanh", {cell})});
    const std::string both = w.node("Concat", {output, cell}, {{"axis", Index{0}}});
    return w.node("Reshape", {both, w.list(to_onnx_integers(w.get_output_shape()))});
  }
};

}  // namespace visor::graph
