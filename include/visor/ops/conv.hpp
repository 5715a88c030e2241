// Convolution, its transpose, and Linear. backend/reference/conv.hpp defines the three passes that they are made of.
#pragma once

#include "visor/ops/spatial.hpp"

namespace visor {

struct ConvOptions {
  Size2 stride = 1, padding = 0, dilation = 1;
  Border border = Border::zero;
  Index groups = 1;  ///< each group of output channels reads one group of input channels; `in` is depthwise
  Activation activation = {};
};

struct ConvTransposeOptions {
  Size2 stride = 1, padding = 0, output_padding = 0, dilation = 1;
  Index groups = 1;
  Activation activation = {};
};

struct Conv1dOptions {
  Index stride = 1, padding = 0, dilation = 1;
  Border border = Border::zero;
  Index groups = 1;
  Activation activation = {};
};

/// x [batch, height, width, in], weight [out, kernel height, kernel width, in / groups], bias [out] or undefined.
VISOR_API Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvOptions& options = {});
/// x [batch, length, in], weight [out, kernel, in / groups].
VISOR_API Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const Conv1dOptions& options = {});
/// The input gradient of the convolution that would turn the result into x. weight is [in, height, width, out /
/// groups]. out size = (in size - 1) stride - 2 padding + (kernel - 1) dilation + 1 + output_padding
VISOR_API Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                                  const ConvTransposeOptions& options = {});
/// y = activation(x weight^T + bias), with x [..., in] and weight [out, in].
VISOR_API Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const Activation& activation = {});

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {
namespace detail {

/// The sum of the products x w y of a convolution is linear in each of the three. Each pass computes its gradient for
/// one operand from the other two, so the gradients of a pass are the other two passes.
///   y from x and w: forward      x from y and w: input gradient      w from x and y: weight gradient
struct ConvForm {
  enum Operand { x, w, y };
  using Operands = std::array<Tensor, 3>;

  backend::ConvSpec spec;
  std::array<Shape, 3> shapes;

  /// The gradient for `target`, on the tape. operands[target] is not read.
  Tensor contract(Operand target, Operands operands) const {
    operands[target] = {};
    Tensor result = run_pass(target, operands);
    attach_node("convolution gradient", std::array<const Tensor*, 3>{&operands[x], &operands[w], &operands[y]}, result);
    if (!result.requires_grad()) return result;
    result.impl().node->rule = [form = *this, target,
                                saved = std::array{Saved(operands[x]), Saved(operands[w]), Saved(operands[y])}](
                                   const Tensor& gradient, const Needs& needs) {
      Operands next = {*saved[x], *saved[w], *saved[y]};
      next[target] = gradient;
      Gradients gradients;
      for (const Operand operand : {x, w, y})
        gradients.push_back(needs[operand] ? form.contract(operand, next) : Tensor());
      return gradients;
    };
    return result;
  }

 private:
  Tensor run_pass(Operand target, const Operands& operands) const {
    using enum backend::ConvPass;
    const auto make_aligned = [](const Tensor& t) { return t.is_contiguous() && is_aligned(t) ? t : copy_of(t); };
    const Tensor first = make_aligned(operands[target == x ? y : x]),
                 second = make_aligned(operands[target == w ? y : w]);
    if (spec.batch == 0) return zeros(shapes[target], first.device());
    const backend::ConvPlan plan =
        kernels_for(first).prepare_conv(spec, std::array{input_gradient, weight_gradient, forward}[target]);
    const auto run = [&plan](const backend::Kernels& kernels, const graph::Buffers& b) {
      kernels.conv(plan, {b.get_input(0), b.get_input(1), b.get_output()}, b.scratch);
    };
    Tensor result = empty(shapes[target], first.device());
    run_kernel_call(
        graph::KernelCall{run, plan.scratch, Index{0}, plan.packed_size > 0 ? std::optional(plan) : std::nullopt},
        std::array{&first, &second}, result, {});
    return result;
  }
};

/// output = activation(pass(input, weight) + bias). A transposed convolution's input is the form's y.
template <class Op>
Tensor apply_layer(const Op& op, const Tensor& input, const Tensor& weight, const Tensor& bias) {
  OpCall call(Op::name, op, {input, weight, bias});
  if (!call.is_tracked()) return std::move(call.output);

  constexpr bool is_transposed = Op::pass == backend::ConvPass::input_gradient;
  constexpr auto from = is_transposed ? ConvForm::y : ConvForm::x, to = is_transposed ? ConvForm::x : ConvForm::y;
  ConvForm form = {op.make_spec(input.shape(), weight.shape()), {}};
  form.spec.precision = backend::precision_of(input.device());
  form.shapes[from] = input.shape();
  form.shapes[ConvForm::w] = weight.shape();
  form.shapes[to] = call.output.shape();
  require(form.spec.precision != Precision::int8 || !(is_tracked(input) || is_tracked(weight)), Op::name,
          ": int8 has no gradients; use NoGrad, or train at 16 bits");

  return call.record([form, activation = op.activation, input = Saved(is_tracked(weight) ? call[0] : Tensor()),
                      weight = Saved(is_tracked(input) ? call[1] : Tensor()),
                      output = Saved::make_for_output(op.activation.kind != Activation::none ? call.output : Tensor())](
                         const Tensor& gradient, const Needs& needs) {
    const Tensor dy = contiguous(undo_activation(activation, *output, gradient));
    ConvForm::Operands operands;
    operands[from] = *input;
    operands[ConvForm::w] = *weight;
    operands[to] = dy;
    Gradients gradients(3);
    if (needs[2]) gradients[2] = sum_to(dy, {dy.size(-1)});
    if (needs[1]) gradients[1] = form.contract(ConvForm::w, operands);
    if (needs[0]) gradients[0] = form.contract(from, operands);
    return gradients;
  });
}

/// The layer of each group of channels, side by side.
template <class Op>
Tensor apply_grouped_layer(const Op& op, Index groups, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (groups == 1) return apply_layer(op, x, weight, bias);
  const std::vector<Tensor> inputs = chunk(x, groups, 3), weights = chunk(weight, groups, 0);
  const std::vector<Tensor> biases = bias.defined() ? chunk(bias, groups, 0) : std::vector<Tensor>(groups);
  std::vector<Tensor> outputs;
  for (Index group = 0; group < groups; ++group)
    outputs.push_back(apply_layer(op, inputs[group], weights[group], biases[group]));
  return cat(outputs, 3);
}

/// `outputs_axis` is the weight's axis of output channels, which has them all, or one group's.
inline void check_groups(const char* name, Index groups, const Tensor& x, const Tensor& weight, const Tensor& bias,
                         Index outputs_axis) {
  if (groups == 1) return;
  require(groups > 0 && x.dim() == 4 && weight.dim() == 4 && x.size(3) % groups == 0 && weight.size(0) % groups == 0,
          name, ": groups=", groups, " must divide the channels of images ", x.shape(), " and of the weight ",
          weight.shape());
  const Index channels = weight.size(outputs_axis) * (outputs_axis == 0 ? 1 : groups);
  if (bias.defined())
    require(bias.shape() == Shape{channels}, name, ": expected a bias [", channels, "], found ", bias.shape());
}

}  // namespace detail

VISOR_API Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, const ConvOptions& o) {
  detail::check_groups("conv2d", o.groups, x, weight, bias, 0);
  graph::Conv2d op = {o.stride, o.padding, o.dilation, o.border, false, o.activation};
  if (o.groups == 1 || o.groups != x.size(3)) return detail::apply_grouped_layer(op, o.groups, x, weight, bias);

  // The depthwise kernel has a zero border, and one output channel for each input channel.
  op.is_depthwise = true;
  Tensor images = x;
  if (o.border == Border::reflect) {
    images = pad(x, {o.padding.height, o.padding.height, o.padding.width, o.padding.width}, o.border);
    op.padding = 0;
    op.border = Border::zero;
  }
  if (const Index multiplier = weight.size(0) / o.groups; multiplier > 1) {
    const Tensor source_channels = floor(arange(weight.size(0)) / static_cast<float>(multiplier));
    images = index_select(images, 3, source_channels.to(x.device()));
  }
  return detail::apply_layer(op, images, weight, bias);
}

VISOR_API Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias, const Conv1dOptions& o) {
  require(x.dim() == 3 && weight.dim() == 3 && x.size(2) == weight.size(2) * o.groups, "conv1d: the weight ",
          weight.shape(), " does not fit sequences ", x.shape(), ", which are [batch, length, channels]");
  const ConvOptions options = {{1, o.stride}, {0, o.padding}, {1, o.dilation}, o.border, o.groups, o.activation};
  return squeeze(conv2d(unsqueeze(x, 1), unsqueeze(weight, 1), bias, options), 1);
}

VISOR_API Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                                  const ConvTransposeOptions& o) {
  detail::check_groups("conv_transpose2d", o.groups, x, weight, bias, 3);
  const graph::ConvTranspose2d op = {o.stride, o.padding, o.output_padding, o.dilation, o.activation};
  return detail::apply_grouped_layer(op, o.groups, x, weight, bias);
}

VISOR_API Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, const Activation& activation) {
  return detail::apply_layer(graph::Linear{activation}, x, weight, bias);
}

}  // namespace visor
#endif
