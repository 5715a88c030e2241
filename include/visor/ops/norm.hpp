// y = weight (x - mean) / sqrt(variance + eps) + bias, with the biased variance. The norms differ in which elements
// share a mean. Channels are last.
#pragma once

#include "visor/ops/activations.hpp"

namespace visor {

struct NormOptions {
  Tensor weight = {}, bias = {};  ///< [channels]; both or neither
  float eps = 1e-5F;
  Activation activation = {};
  Tensor residual = {};          ///< added last
  Tensor* statistics = nullptr;  ///< if given, gets [batch, 2, channels]: the mean, and 1 / sqrt(variance + eps)
};

/// Over each image's own channel. With no gradient to come, a temporary input is overwritten, which saves a third of
/// the memory traffic.
VISOR_API Tensor instance_norm(Tensor input, const NormOptions& options = {});
/// Over each channel of the whole batch, which is [batch, channels], [batch, length, channels] or images.
VISOR_API Tensor batch_norm(const Tensor& x, NormOptions options = {});
/// Over the last axes, whose shape weight and bias have. If both are undefined, over the last axis.
VISOR_API Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, float eps = 1e-5F);
/// Over each of a sample's `group_count` groups of channels. x is [batch, ..., channels].
VISOR_API Tensor group_norm(const Tensor& x, Index group_count, const Tensor& weight = {}, const Tensor& bias = {},
                            float eps = 1e-5F);

namespace detail {
/// (x - mean) / sqrt(variance + eps) over these axes, in simpler ops.
VISOR_API Tensor standardize(const Tensor& x, const Axes& axes, float eps);

inline Tensor scale_and_shift(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const Tensor scaled = weight.defined() ? x * weight : x;
  return bias.defined() ? scaled + bias : scaled;
}
}  // namespace detail

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {

VISOR_API Tensor detail::standardize(const Tensor& x, const Axes& axes, float eps) {
  const Tensor centred = x - mean(x, axes, true);
  return centred / sqrt(mean(square(centred), axes, true) + eps);
}

namespace detail {

/// backend/portable/norm_formulas.inc has the formulas.
inline Gradients run_norm_gradient(const graph::InstanceNorm& op, const Tensor& x, const Tensor& scale,
                                   const Tensor& shift, const Tensor& statistics, const Tensor& dy,
                                   const Needs& needs) {
  const backend::NormSpec spec = op.make_spec(x.shape());
  const Tensor dx = empty(dy.shape(), dy.device()), sums = empty({spec.batch, 2, spec.channels}, dy.device());
  const backend::TrainingKernels& kernels = kernels_for(dy);
  if (spec.batch > 0) {
    kernels.norm_gradient(
        spec, {x.read(), scale.read(), shift.read(), statistics.read(), dense(dy).read(), dx.write(), sums.write()},
        backend::ScratchLease(dy.device(), kernels.prepare_norm(spec)));
  }
  if (!needs[1] && !needs[2]) return {dx, {}, {}, dy};
  const Tensor totals = sum(sums, 0);
  return {dx, select(totals, 0, 1), select(totals, 0, 0), dy};
}

inline void check_norm_parameters(const char* name, const Tensor& weight, const Tensor& bias, const Shape& expected) {
  for (const Tensor* parameter : {&weight, &bias}) {
    if (parameter->defined() && parameter->shape() != expected)
      fail(name, ": expected a weight and a bias ", expected, ", found ", parameter->shape());
  }
}

}  // namespace detail

VISOR_API Tensor instance_norm(Tensor input, const NormOptions& o) {  // NOLINT(performance-unnecessary-value-param)
  const graph::InstanceNorm op = {o.eps, o.activation};
  detail::OpCall call("instance_norm", op, {input, o.weight, o.bias, o.residual}, {.may_overwrite_input = true});
  if (o.statistics != nullptr) {
    const Shape shape = {input.size(0), 2, input.size(3)};
    *o.statistics = shape[0] > 0 ? call.auxiliary.view(shape, shape.dense_strides()) : empty(shape, input.device());
  }
  if (!call.is_tracked()) return std::move(call.output);
  return call.record([op, statistics = call.auxiliary, x = Saved(call[0]), scale = Saved(call[1]),
                      shift = Saved(call[2])](const Tensor& dy, const Needs& needs) {
    if (!detail::tape_is_on) return detail::run_norm_gradient(op, *x, *scale, *shift, statistics, dy, needs);
    const auto definition = [&op](const std::vector<Tensor>& in) {
      return activate(detail::scale_and_shift(detail::standardize(in[0], {1, 2}, op.eps), in[1], in[2]), op.activation);
    };
    Gradients gradients(3);
    if (needs[0] || needs[1] || needs[2])
      gradients = detail::differentiate(definition, {*x, *scale, *shift}, dy, needs);
    gradients.push_back(dy);
    return gradients;
  });
}

/// Instance norm of the whole batch, taken as one tall image.
VISOR_API Tensor batch_norm(const Tensor& x, NormOptions o) {
  const detail::OpScope scope("batch_norm");
  require(x.dim() >= 2 && x.dim() <= 4 && x.shape().product(1, x.dim()) > 0,
          "batch_norm: expected [batch, ..., channels] with 2 to 4 axes of which only batch may be 0, found ",
          x.shape());
  detail::check_not_negative("batch_norm", "eps", o.eps);
  const Index count = x.shape().product(0, x.dim() - 1);
  require(count != 1, "batch_norm: training needs more than one value per channel, found shape ", x.shape());
  require(!o.residual.defined() || o.residual.shape() == x.shape(), "batch_norm: the residual must have shape ",
          x.shape());
  const Shape tall = count == 0 ? Shape{0, 1, 1, x.size(-1)} : Shape{1, count, 1, x.size(-1)};
  if (o.residual.defined()) o.residual = reshape(o.residual, tall);
  Tensor y = reshape(instance_norm(reshape(x, tall), o), x.shape());
  if (scope.is_observed()) scope.report({y}, {x, o.weight, o.bias, o.residual});
  return y;
}

VISOR_API Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, float eps) {
  detail::check_not_negative("layer_norm", "eps", eps);
  const Index axis_count = weight.defined() ? weight.dim() : bias.defined() ? bias.dim() : 1;
  require(axis_count > 0 && axis_count <= x.dim(), "layer_norm: cannot normalise the last ", axis_count, " axes of ",
          x.shape());
  Axes axes = {};
  Shape expected;
  for (Index axis = x.dim() - axis_count; axis < x.dim(); ++axis) {
    axes.push_back(axis);
    expected.push_back(x.size(axis));
  }
  detail::check_norm_parameters("layer_norm", weight, bias, expected);
  return detail::scale_and_shift(detail::standardize(x, axes, eps), weight, bias);
}

VISOR_API Tensor group_norm(const Tensor& x, Index group_count, const Tensor& weight, const Tensor& bias, float eps) {
  detail::check_not_negative("group_norm", "eps", eps);
  require(x.dim() >= 2 && group_count > 0 && x.size(-1) % group_count == 0, "group_norm: group_count=", group_count,
          " must divide the last axis of [batch, ..., channels], found ", x.shape());
  const Index batch = x.size(0), channels = x.size(-1);
  detail::check_norm_parameters("group_norm", weight, bias, {channels});
  // The mean over each channel's pixels, then over each group's channels: both read contiguous memory.
  const auto compute_group_means = [&](const Tensor& values) {
    const Tensor channel_means = reshape(mean(values, 1), {batch, group_count, channels / group_count});
    return reshape(expand(mean(channel_means, 2, true), channel_means.shape()), {batch, 1, channels});
  };
  const Tensor pixels = reshape(x, {batch, x.shape().product(1, x.dim() - 1), channels});
  const Tensor centred = pixels - compute_group_means(pixels);
  const Tensor scale = detail::scale_and_shift(1 / sqrt(compute_group_means(square(centred)) + eps), weight, {});
  return reshape(detail::scale_and_shift(centred, scale, bias), x.shape());
}

}  // namespace visor
#endif
