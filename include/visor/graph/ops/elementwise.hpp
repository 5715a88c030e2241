#pragma once

#include "visor/graph/onnx_writer.hpp"

namespace visor::graph {

inline constexpr auto function_names = [] {
  std::array<const char*, std::size(backend::function_table)> names{};
  for (std::size_t k = 0; k < names.size(); ++k) names[k] = backend::function_table[k].name;
  return names;
}();

/// y = f(a) or f(a, b), with broadcasting.
struct Elementwise {
  static constexpr const char* name = "elementwise";
  static constexpr Traits traits = {
      .required_inputs = 1, .max_inputs = 2, .takes_strides = true, .can_run_in_place = true};
  backend::Formula formula;

  void visit_attributes(AttributeVisitor& v) {
    v.visit_enum("function", formula.function, function_names);
    v.visit("p", formula.p);
    v.visit("q", formula.q);
    v.visit(formula.activation);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    if (in.has(1) != (get_info(formula.function).input_count == 2))
      return make_operand_error(in.has(1) ? "expected one input" : "an argument is an undefined tensor");
    VISOR_TRY(check_activation(formula.activation));
    const std::optional<Shape> shape = in.has(1) ? try_broadcast(in[0].shape, in[1].shape) : in[0].shape;
    if (!shape) return make_operand_error("cannot broadcast ", in[0].shape, " with ", in[1].shape);
    return TensorType{*shape};
  }

  auto prepare(const Context& c) const {
    return KernelCall{[f = formula, loop = make_strided_loop({&c.output, c.inputs.find(0), c.inputs.find(1), nullptr})](
                          const backend::Kernels& kernels, const Buffers& b) {
      kernels.map(f, backend::Part::value, loop, b.get_output(), b.get_input(0), b.get_input(1), nullptr);
    }};
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_any_axis_order();
    const std::string y = w.add_expression(get_info(formula.function).onnx, formula.p, formula.q);
    return formula.function == backend::Function::activation ? w.activate(y, formula.activation) : y;
  }
};

/// y = scale x, as another type. An integer type truncates towards zero and saturates, and bool tests for non-zero.
struct Cast {
  static constexpr const char* name = "cast";
  static constexpr Traits traits = {.takes_any_dtype = true, .takes_strides = true};
  DType dtype = DType::float32;
  float scale = 1;

  void visit_attributes(AttributeVisitor& v) {
    v.visit("dtype", dtype);
    v.visit("scale", scale);
  }

  Result<TensorType> infer_type(const Inputs& in) const { return TensorType{in[0].shape, dtype}; }

  auto prepare(const Context& c) const {
    return KernelCall{[op = *this, from = c.inputs[0].dtype,
                       loop = make_strided_loop({&c.output, c.inputs.find(0), nullptr, nullptr})](
                          const backend::Kernels& kernels, const Buffers& b) {
      convert_elements(kernels, {loop, from, op.dtype, op.scale, b.inputs[0], b.output});
    }};
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_any_axis_order();
    std::string x = w.get_input(0);
    if (scale != 1 || dtype == DType::uint8) x = w.node("Mul", {w.cast(x, DType::float32), w.scalar(scale)});
    if (dtype == DType::uint8) x = w.node("Clip", {x, w.scalar(0), w.scalar(255)});
    x = w.cast(x, dtype);
    return dtype == get_carried_dtype(dtype) ? x : w.cast(x, DType::float32);
  }
};

using ElementwiseOp = std::variant<Elementwise, Cast>;

}  // namespace visor::graph
