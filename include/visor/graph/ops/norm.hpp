#pragma once

#include "visor/graph/onnx_writer.hpp"
#include "visor/graph/ops/window.hpp"

namespace visor::graph {

/// y = activation(scale (x - mean) / sqrt(variance + eps) + shift) + residual, for each image and channel. The inputs
/// are x, scale, shift and residual. Its auxiliary output is [batch, 2, channels]: mean and 1 / sqrt(variance + eps).
struct InstanceNorm {
  static constexpr const char* name = "instance_norm";
  static constexpr Traits traits = {.max_inputs = 4, .can_run_in_place = true};
  float eps = 1e-5F;
  Activation activation = {};

  void visit_attributes(AttributeVisitor& v) {
    v.visit("eps", eps);
    v.visit(activation);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape& x = in[0].shape;
    VISOR_TRY(check_images(x));
    VISOR_TRY(check_activation(activation));
    if (!(eps >= 0 && std::isfinite(eps)))
      return make_operand_error("eps must be finite and not negative, found ", eps);
    if (in.has(1) != in.has(2) || !in.is_absent_or(1, {x[3]}) || !in.is_absent_or(2, {x[3]}))
      return make_operand_error("expected a weight and a bias [", x[3], "], or neither");
    if (!in.is_absent_or(3, x)) return make_operand_error("the residual must have shape ", x);
    return TensorType{x};
  }

  backend::NormSpec make_spec(const Shape& x) const { return {x[0], x[1] * x[2], x[3], eps, activation}; }
  auto prepare(const Context& c) const {
    const backend::NormSpec spec = make_spec(c.output.shape);
    const auto run = [spec](const backend::Kernels& kernels, const Buffers& b) {
      kernels.norm(spec, {b.get_input(0), b.get_input(1), b.get_input(2), b.get_input(3), b.get_output(), b.auxiliary},
                   b.scratch);
    };
    return KernelCall{run, c.kernels.prepare_norm(spec), 2 * spec.batch * spec.channels};
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_channels_first();
    const Index channels = w.get_output_shape()[3];
    const auto get_parameter = [&](std::size_t k, float default_value) {
      if (w.get_inputs().has(k)) return w.get_native_input(k);
      return w.constant(std::vector<float>(channels, default_value), {channels});
    };
    const std::string normalized =
        w.node("InstanceNormalization", {w.get_input(0), get_parameter(1, 1), get_parameter(2, 0)}, {{"epsilon", eps}});
    const std::string y = w.activate(normalized, activation);
    return w.get_inputs().has(3) ? w.node("Add", {y, w.get_input(3)}) : y;
  }
};

}  // namespace visor::graph
