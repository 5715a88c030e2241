// Convolution, its transpose, and Linear. Their inputs are x, a weight and an optional bias.
#pragma once

#include "visor/graph/ops/spatial.hpp"

namespace visor::graph {

inline constexpr Traits layer_traits = {.required_inputs = 2, .max_inputs = 3};

inline Status check_bias(const Inputs& in, Index channels) {
  if (in.is_absent_or(2, {channels})) return {};
  return make_operand_error("expected a bias [", channels, "], found ", in[2].shape);
}

/// `channels` is what the weight must have along `axis`.
inline Status check_conv_weight(const Inputs& in, Index axis, Index channels) {
  const Shape& weight = in[1].shape;
  if (weight.rank() == 4 && weight.numel() > 0 && weight[axis] == channels) return {};
  return make_operand_error("the weight ", weight, " does not fit images ", in[0].shape,
                            ", which are [batch, height, width, channels]");
}

/// y = activation(pass(x, weight) + bias). Without a calibrated range, int8 quantises each image, or each row of a
/// Linear layer, over its own range, so that none affects another.
inline auto prepare_layer(const Context& c, backend::ConvSpec spec, backend::ConvPass pass, Activation activation) {
  spec.precision = c.precision;
  backend::ConvPlan plan = c.kernels.prepare_conv(spec, pass);
  const bool measures_range = plan.factors == Precision::int8 && c.input_range == nullptr;
  const Index call_count = measures_range ? std::exchange(spec.batch, 1) : 1;
  if (measures_range) plan = c.kernels.prepare_conv(spec, pass);

  const auto run = [=, x_size = c.inputs[0].shape.numel() / call_count, y_size = c.output.shape.numel() / call_count,
                    range = c.input_range != nullptr ? *c.input_range : backend::Interval()](
                       const backend::Kernels& kernels, const Buffers& b) {
    for (Index k = 0; k < call_count; ++k) {
      backend::ConvData data = {
          b.get_input(0) + k * x_size, b.get_input(1), b.get_output() + k * y_size, b.get_input(2), activation, range};
      if (measures_range) {
        kernels.reduce({backend::Reduction::min, {1, x_size, 1}, x_size}, data.first, &data.range.low);
        kernels.reduce({backend::Reduction::max, {1, x_size, 1}, x_size}, data.first, &data.range.high);
      }
      kernels.conv(plan, data, b.scratch);
    }
  };
  return KernelCall{run, plan.scratch, Index{0}, plan.packed_size > 0 ? std::optional(plan) : std::nullopt};
}

inline std::string add_onnx_conv(OnnxWriter& w, const char* op, const std::string& x,
                                 const OnnxAttributes& attributes) {
  std::vector<std::string> inputs = {x, w.get_input(1)};
  if (w.get_inputs().has(2)) inputs.push_back(w.get_native_input(2));
  return w.node(op, inputs, attributes);
}

/// x [batch, height, width, in], weight [out, kernel height, kernel width, in]; if depthwise, [in, height, width, 1].
struct Conv2d {
  static constexpr const char* name = "conv2d";
  static constexpr Traits traits = layer_traits;
  static constexpr backend::ConvPass pass = backend::ConvPass::forward;
  Size2 stride = 1, padding = 0, dilation = 1;
  Border border = Border::zero;
  bool is_depthwise = false;
  Activation activation = {};

  void visit_attributes(AttributeVisitor& v) {
    v.visit("stride", stride, max_window);
    v.visit("padding", padding, max_window);
    v.visit("dilation", dilation, max_window);
    v.visit("border", border);
    v.visit("is_depthwise", is_depthwise);
    v.visit(activation);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape &x = in[0].shape, &weight = in[1].shape;
    VISOR_TRY(check_images(x));
    VISOR_TRY(check_conv_weight(in, 3, is_depthwise ? 1 : x[3]));
    if (is_depthwise) VISOR_TRY(check_conv_weight(in, 0, x[3]));
    if (border == Border::reflect && is_depthwise) return make_operand_error("a depthwise border must be zero");
    if (border == Border::reflect && (padding.height >= x[1] || padding.width >= x[2]))
      return make_operand_error("a reflected border of ", padding, " needs a larger image than ", get_image_size(x));
    VISOR_TRY(get_window(weight).check_input(get_image_size(x)));
    VISOR_TRY(check_activation(activation));
    VISOR_TRY(check_bias(in, weight[0]));
    const backend::ConvSpec s = make_spec(x, weight);
    return TensorType{{s.batch, s.rows.out, s.columns.out, s.out_channels}};
  }

  Window get_window(const Shape& weight) const { return {get_image_size(weight), stride, padding, dilation}; }
  backend::ConvSpec make_spec(const Shape& x, const Shape& weight) const {
    const Window window = get_window(weight);
    const Size2 size = get_image_size(x);
    return {x[0],        x[3], weight[0], window.get_rows(size), window.get_columns(size), border, Precision::fp32,
            is_depthwise};
  }
  auto prepare(const Context& c) const {
    return prepare_layer(c, make_spec(c.inputs[0].shape, c.inputs[1].shape), pass, activation);
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_channels_first();
    const bool is_reflected = border == Border::reflect;
    const Pad pad = {padding.height, padding.height, padding.width, padding.width, border};
    const OnnxAttributes attributes = {{"strides", to_onnx_integers(stride)},
                                       {"pads", to_onnx_pads(is_reflected ? 0 : padding)},
                                       {"dilations", to_onnx_integers(dilation)},
                                       {"group", is_depthwise ? w.get_output_shape()[3] : 1}};
    return w.activate(add_onnx_conv(w, "Conv", is_reflected ? pad.to_onnx(w) : w.get_input(0), attributes), activation);
  }
};

/// The input gradient of the convolution that would turn the output into x. The weight is [in, height, width, out].
struct ConvTranspose2d {
  static constexpr const char* name = "conv_transpose2d";
  static constexpr Traits traits = layer_traits;
  static constexpr backend::ConvPass pass = backend::ConvPass::input_gradient;
  Size2 stride = 1, padding = 0, output_padding = 0, dilation = 1;
  Activation activation = {};

  void visit_attributes(AttributeVisitor& v) {
    v.visit("stride", stride, max_window);
    v.visit("padding", padding, max_window);
    v.visit("output_padding", output_padding, max_window);
    v.visit("dilation", dilation, max_window);
    v.visit(activation);
  }

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape &x = in[0].shape, &weight = in[1].shape;
    VISOR_TRY(check_images(x));
    VISOR_TRY(check_conv_weight(in, 0, x[3]));
    VISOR_TRY(get_window(weight).check_settings());
    for (const auto side : {&Size2::height, &Size2::width}) {
      if (output_padding.*side < 0 || output_padding.*side >= stride.*side)
        return make_operand_error("output_padding must be less than the stride");
      const std::int64_t size = get_output_side(x, weight, side);
      if (size <= 0) return make_operand_error("the padding leaves no output from images ", x);
      if (size > std::numeric_limits<Index>::max() / 2)
        return make_operand_error("the output's side is too large: ", size);
    }
    VISOR_TRY(check_activation(activation));
    VISOR_TRY(check_bias(in, weight[3]));
    const backend::ConvSpec s = make_spec(x, weight);
    return TensorType{{s.batch, s.rows.in, s.columns.in, s.in_channels}};
  }

  Window get_window(const Shape& weight) const { return {get_image_size(weight), stride, padding, dilation}; }
  /// (in - 1) stride - 2 padding + span + output_padding
  std::int64_t get_output_side(const Shape& x, const Shape& weight, Index Size2::* side) const {
    return std::int64_t{get_image_size(x).*side - 1} * stride.*side - 2 * padding.*side +
           get_window(weight).get_span(side) + output_padding.*side;
  }
  backend::ConvSpec make_spec(const Shape& x, const Shape& weight) const {
    const Size2 size(static_cast<Index>(get_output_side(x, weight, &Size2::height)),
                     static_cast<Index>(get_output_side(x, weight, &Size2::width)));
    const Window window = get_window(weight);
    return {x[0], weight[3], x[3], window.get_rows(size), window.get_columns(size), Border::zero, Precision::fp32};
  }
  auto prepare(const Context& c) const {
    return prepare_layer(c, make_spec(c.inputs[0].shape, c.inputs[1].shape), pass, activation);
  }

  std::string to_onnx(OnnxWriter& w) const {
    w.use_channels_first();
    const OnnxAttributes attributes = {{"strides", to_onnx_integers(stride)},
                                       {"pads", to_onnx_pads(padding)},
                                       {"dilations", to_onnx_integers(dilation)},
                                       {"output_padding", to_onnx_integers(output_padding)}};
    return w.activate(add_onnx_conv(w, "ConvTranspose", w.get_input(0), attributes), activation);
  }
};

/// y = activation(x weight^T + bias), with x [..., in] and weight [out, in]: a 1x1 convolution of one-pixel images.
struct Linear {
  static constexpr const char* name = "linear";
  static constexpr Traits traits = layer_traits;
  static constexpr backend::ConvPass pass = backend::ConvPass::forward;
  Activation activation = {};

  void visit_attributes(AttributeVisitor& v) { v.visit(activation); }

  Result<TensorType> infer_type(const Inputs& in) const {
    const Shape& weight = in[1].shape;
    Shape y = in[0].shape;
    if (y.rank() == 0 || weight.rank() != 2 || weight.numel() == 0 || weight[1] != y[y.rank() - 1])
      return make_operand_error("the weight ", weight, " does not fit the input ", y);
    VISOR_TRY(check_activation(activation));
    VISOR_TRY(check_bias(in, weight[0]));
    y[y.rank() - 1] = weight[0];
    return TensorType{y};
  }

  backend::ConvSpec make_spec(const Shape& x, const Shape& weight) const {
    constexpr backend::WindowAxis one = {1, 1, 1, 1, 0, 1};
    return {x.numel() / weight[1], weight[1], weight[0], one, one, Border::zero, Precision::fp32};
  }
  auto prepare(const Context& c) const {
    return prepare_layer(c, make_spec(c.inputs[0].shape, c.inputs[1].shape), pass, activation);
  }

  std::string to_onnx(OnnxWriter& w) const {
    const std::string y = w.node("MatMul", {w.get_input(0), w.node("Transpose", {w.get_input(1)})});
    return w.activate(w.get_inputs().has(2) ? w.node("Add", {y, w.get_input(2)}) : y, activation);
  }
};

using LayerOp = std::variant<Conv2d, ConvTranspose2d, Linear>;

}  // namespace visor::graph
