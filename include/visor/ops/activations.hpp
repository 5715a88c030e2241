#pragma once

#include "visor/ops/reductions.hpp"

namespace visor {

/// Any activation that can also be fused. Its gradient needs only its output.
VISOR_API Tensor activate(const Tensor& x, const Activation& activation);
inline Tensor relu(const Tensor& x) { return activate(x, Activation::relu()); }
inline Tensor leaky_relu(const Tensor& x, float slope = 0.01F) { return activate(x, Activation::leaky_relu(slope)); }
inline Tensor tanh(const Tensor& x) { return activate(x, Activation::tanh()); }

VISOR_API Tensor sigmoid(const Tensor& x);
VISOR_API Tensor softplus(const Tensor& x);
VISOR_API Tensor elu(const Tensor& x, float alpha = 1);
/// x P(Z < x) for a standard normal Z: the exact form, not the tanh approximation.
VISOR_API Tensor gelu(const Tensor& x);
/// x sigmoid(x)
VISOR_API Tensor silu(const Tensor& x);
/// clamp(x / 6 + 1 / 2, 0, 1)
VISOR_API Tensor hardsigmoid(const Tensor& x);
/// x hardsigmoid(x)
VISOR_API Tensor hardswish(const Tensor& x);

VISOR_API Tensor log_softmax(const Tensor& x, Index axis = -1);
inline Tensor softmax(const Tensor& x, Index axis = -1) { return exp(log_softmax(x, axis)); }

/// In training, zeroes each element with probability p and scales the rest by 1 / (1 - p). The mask is drawn on the
/// host, so it is the same on every device.
VISOR_API Tensor dropout(const Tensor& x, float p = 0.5F, bool training = true, Rng& rng = default_rng());

}  // namespace visor

#ifdef VISOR_DEFINITIONS
#include <numbers>

namespace visor {
namespace detail {

inline Tensor compute_normal_density(const Tensor& x) {
  return exp(-0.5F * square(x)) * (std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>);
}
inline Tensor compute_normal_cdf(const Tensor& x) {
  return apply_function("normal_cdf", {Function::normal_cdf}, x,
                        [](const SlopeArguments& v) { return compute_normal_density(v.a); });
}

inline const char* get_activation_name(const Activation& activation) {
  if (activation.kind == Activation::none) return "activate";
  if (activation.kind == Activation::hyperbolic_tangent) return "tanh";
  return activation.negative_slope != 0 ? "leaky_relu" : "relu";
}

}  // namespace detail

VISOR_API Tensor activate(const Tensor& x, const Activation& activation) {
  const graph::Elementwise op = {{.function = detail::Function::activation, .activation = activation}};
  detail::OpCall call(detail::get_activation_name(activation), op, {x});
  if (!call.is_tracked()) return std::move(call.output);
  return call.record([activation, y = Saved::make_for_output(call.output)](const Tensor& dy, const Needs&) {
    return Gradients{detail::undo_activation(activation, *y, dy)};
  });
}

VISOR_API Tensor sigmoid(const Tensor& x) {
  return detail::apply_function("sigmoid", {detail::Function::sigmoid}, x,
                                [](const detail::SlopeArguments& v) { return sigmoid(v.a) * sigmoid(-v.a); });
}

VISOR_API Tensor softplus(const Tensor& x) {
  return detail::apply_function("softplus", {detail::Function::softplus}, x,
                                [](const detail::SlopeArguments& v) { return sigmoid(v.a); });
}

VISOR_API Tensor elu(const Tensor& x, float alpha) {
  return detail::apply_function("elu", {detail::Function::elu, alpha}, x, [](const detail::SlopeArguments& v) {
    return where(v.a > 0, ones({}, v.a.device()), v.formula.p * exp(clamp(v.a, -INFINITY, 0)));
  });
}

VISOR_API Tensor gelu(const Tensor& x) {
  return detail::apply_function("gelu", {detail::Function::gelu}, x, [](const detail::SlopeArguments& v) {
    return detail::compute_normal_cdf(v.a) + v.a * detail::compute_normal_density(v.a);
  });
}

VISOR_API Tensor silu(const Tensor& x) {
  return detail::apply_function("silu", {detail::Function::silu}, x, [](const detail::SlopeArguments& v) {
    return sigmoid(v.a) * (1 + v.a * sigmoid(-v.a));
  });
}

VISOR_API Tensor hardsigmoid(const Tensor& x) {
  return detail::apply_function("hardsigmoid", {detail::Function::hardsigmoid}, x, detail::compute_constant_slope);
}

VISOR_API Tensor hardswish(const Tensor& x) {
  return detail::apply_function("hardswish", {detail::Function::hardswish}, x, [](const detail::SlopeArguments& v) {
    return hardsigmoid(v.a) + v.a * detail::compute_constant_slope({{detail::Function::hardsigmoid}, v.a, {}, true});
  });
}

/// y = x - ln sum(e^x), with the maximum taken out first so that nothing overflows.  dx = dy - e^y sum(dy)
VISOR_API Tensor log_softmax(const Tensor& x, Index axis) {
  const Tensor shifted = x.detach() - amax(x.detach(), axis, true);
  Tensor y = shifted - log(sum(exp(shifted), axis, true));
  detail::attach_node("log_softmax", std::array{&x}, y);
  if (!y.requires_grad()) return y;
  y.impl().node->rule = [axis, y = Saved::make_for_output(y)](const Tensor& dy, const Needs&) {
    return Gradients{dy - exp(*y) * sum(dy, axis, true)};
  };
  return y;
}

VISOR_API Tensor dropout(const Tensor& x, float p, bool training, Rng& rng) {
  require(p >= 0 && p <= 1, "dropout: p must be within 0 to 1, found ", p);
  if (!training || p == 0) return x;
  const float scale = p < 1 ? 1 / (1 - p) : 0;
  return x * generate(x.shape(), [&] { return rng.uniform() < p ? 0 : scale; }).to(x.device());
}

}  // namespace visor
#endif
