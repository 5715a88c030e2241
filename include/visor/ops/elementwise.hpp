// Element-wise maths, with broadcasting. backend/portable/formulas.inc has each function beside its derivatives.
#pragma once

#include "visor/core/arguments.hpp"
#include "visor/ops/broadcast.hpp"

namespace visor {

/// scale x + shift
VISOR_API Tensor affine(const Tensor& x, float scale, float shift);
VISOR_API Tensor add(const Tensor& a, const Tensor& b);
VISOR_API Tensor sub(const Tensor& a, const Tensor& b);
VISOR_API Tensor mul(const Tensor& a, const Tensor& b);
VISOR_API Tensor div(const Tensor& a, const Tensor& b);
VISOR_API Tensor maximum(const Tensor& a, const Tensor& b);
VISOR_API Tensor minimum(const Tensor& a, const Tensor& b);
/// The angle of the point (x, y), in -pi to pi.
VISOR_API Tensor atan2(const Tensor& y, const Tensor& x);

VISOR_API Tensor abs(const Tensor& x);
VISOR_API Tensor sign(const Tensor& x);
VISOR_API Tensor floor(const Tensor& x);
VISOR_API Tensor square(const Tensor& x);
VISOR_API Tensor sqrt(const Tensor& x);
VISOR_API Tensor exp(const Tensor& x);
VISOR_API Tensor log(const Tensor& x);
VISOR_API Tensor sin(const Tensor& x);
VISOR_API Tensor cos(const Tensor& x);
VISOR_API Tensor pow(const Tensor& x, float exponent);
VISOR_API Tensor clamp(const Tensor& x, float low, float high);

// Comparisons give the floats 1 and 0, and have no gradient.
VISOR_API Tensor lt(const Tensor& a, const Tensor& b);
VISOR_API Tensor le(const Tensor& a, const Tensor& b);
VISOR_API Tensor eq(const Tensor& a, const Tensor& b);

/// `yes` where the condition is not 0, and `no` elsewhere.
VISOR_API Tensor where(const Tensor& condition, const Tensor& yes, const Tensor& no);

inline Tensor operator+(const Tensor& a, const Tensor& b) { return add(a, b); }
inline Tensor operator-(const Tensor& a, const Tensor& b) { return sub(a, b); }
inline Tensor operator*(const Tensor& a, const Tensor& b) { return mul(a, b); }
inline Tensor operator/(const Tensor& a, const Tensor& b) { return div(a, b); }
inline Tensor operator-(const Tensor& x) { return affine(x, -1, 0); }
inline Tensor operator+(const Tensor& x, float s) { return affine(x, 1, s); }
inline Tensor operator+(float s, const Tensor& x) { return affine(x, 1, s); }
inline Tensor operator-(const Tensor& x, float s) { return affine(x, 1, -s); }
inline Tensor operator-(float s, const Tensor& x) { return affine(x, -1, s); }
inline Tensor operator*(const Tensor& x, float s) { return affine(x, s, 0); }
inline Tensor operator*(float s, const Tensor& x) { return affine(x, s, 0); }
inline Tensor operator/(const Tensor& x, float s) { return div(x, full({}, s, x.device())); }
inline Tensor operator/(float s, const Tensor& x) { return div(full({}, s, x.device()), x); }
inline Tensor operator<(const Tensor& a, const Tensor& b) { return lt(a, b); }
inline Tensor operator>(const Tensor& a, const Tensor& b) { return lt(b, a); }
inline Tensor operator<=(const Tensor& a, const Tensor& b) { return le(a, b); }
inline Tensor operator>=(const Tensor& a, const Tensor& b) { return le(b, a); }
inline Tensor operator<(const Tensor& x, float s) { return x < full({}, s, x.device()); }
inline Tensor operator>(const Tensor& x, float s) { return x > full({}, s, x.device()); }
inline Tensor operator<=(const Tensor& x, float s) { return x <= full({}, s, x.device()); }
inline Tensor operator>=(const Tensor& x, float s) { return x >= full({}, s, x.device()); }

}  // namespace visor

#ifdef VISOR_DEFINITIONS
#include "visor/ops/function_call.hpp"

namespace visor {
namespace detail {

inline Tensor compare(const char* name, Function function, const Tensor& a, const Tensor& b) {
  return OpCall(name, graph::Elementwise{{function}}, {a, b}, {.has_gradient = false}).output;
}

/// x where the condition is not 0, and 0 elsewhere, even if x is not finite there.
inline Tensor keep_if(const char* name, const Tensor& x, const Tensor& condition) {
  return apply_function(name, {Function::keep_if}, x, condition.detach(), compute_constant_slope);
}

/// (a - b)^2
inline Tensor square_difference(const char* name, const Tensor& a, const Tensor& b) {
  return apply_function(name, {Function::squared_error}, a, b,
                        [](const SlopeArguments& v) { return (v.is_for_a ? 2.F : -2.F) * (v.a - v.b); });
}

/// The gradient before an activation, from the output y after it.
inline Tensor undo_activation(const Activation& activation, const Tensor& y, const Tensor& dy) {
  if (activation.kind == Activation::none) return dy;
  const Formula formula = {.function = Function::activation_from_output, .activation = activation};
  if (!tape_is_on) return apply_fused_slope(formula, Part::gradient_a, dy, y);
  const bool is_tanh = activation.kind == Activation::hyperbolic_tangent;
  return apply_slope(dy, is_tanh ? 1 - square(y) : compute_constant_slope({formula, y, {}, true}));
}

}  // namespace detail

VISOR_API Tensor affine(const Tensor& x, float scale, float shift) {
  detail::OpCall call("affine", graph::Elementwise{{detail::Function::affine, scale, shift}}, {x});
  return call.record([scale](const Tensor& dy, const Needs&) { return Gradients{scale == 1 ? dy : dy * scale}; });
}

VISOR_API Tensor add(const Tensor& a, const Tensor& b) {
  detail::OpCall call("add", graph::Elementwise{{detail::Function::add}}, {a, b});
  return call.record([a_shape = a.shape(), b_shape = b.shape()](const Tensor& dy, const Needs& needs) {
    return Gradients{needs[0] ? detail::sum_to(dy, a_shape) : Tensor(),
                     needs[1] ? detail::sum_to(dy, b_shape) : Tensor()};
  });
}

VISOR_API Tensor sub(const Tensor& a, const Tensor& b) {
  detail::OpCall call("sub", graph::Elementwise{{detail::Function::subtract}}, {a, b});
  return call.record([a_shape = a.shape(), b_shape = b.shape()](const Tensor& dy, const Needs& needs) {
    return Gradients{needs[0] ? detail::sum_to(dy, a_shape) : Tensor(),
                     needs[1] ? -detail::sum_to(dy, b_shape) : Tensor()};
  });
}

VISOR_API Tensor mul(const Tensor& a, const Tensor& b) {
  return detail::apply_function("mul", {detail::Function::multiply}, a, b,
                                [](const detail::SlopeArguments& v) { return v.is_for_a ? v.b : v.a; });
}

VISOR_API Tensor div(const Tensor& a, const Tensor& b) {
  return detail::apply_function("div", {detail::Function::divide}, a, b, [](const detail::SlopeArguments& v) {
    return v.is_for_a ? 1 / v.b : -v.a / v.b / v.b;
  });
}

VISOR_API Tensor maximum(const Tensor& a, const Tensor& b) {
  return detail::apply_function("maximum", {detail::Function::maximum}, a, b, detail::compute_constant_slope);
}

VISOR_API Tensor minimum(const Tensor& a, const Tensor& b) {
  return detail::apply_function("minimum", {detail::Function::minimum}, a, b, detail::compute_constant_slope);
}

VISOR_API Tensor atan2(const Tensor& y, const Tensor& x) {
  return detail::apply_function("atan2", {detail::Function::atan2}, y, x, [](const detail::SlopeArguments& v) {
    const Tensor radius_squared = square(v.a) + square(v.b);
    return (v.is_for_a ? v.b : -v.a) / (radius_squared + (radius_squared <= 0));
  });
}

VISOR_API Tensor abs(const Tensor& x) {
  return detail::apply_function("abs", {detail::Function::abs}, x, detail::compute_constant_slope);
}

VISOR_API Tensor sign(const Tensor& x) {
  return detail::apply_function("sign", {detail::Function::sign}, x, detail::compute_constant_slope);
}

VISOR_API Tensor floor(const Tensor& x) {
  return detail::apply_function("floor", {detail::Function::floor}, x, detail::compute_constant_slope);
}

VISOR_API Tensor square(const Tensor& x) {
  return detail::apply_function("square", {detail::Function::square}, x,
                                [](const detail::SlopeArguments& v) { return 2 * v.a; });
}

VISOR_API Tensor sqrt(const Tensor& x) {
  return detail::apply_function("sqrt", {detail::Function::sqrt}, x,
                                [](const detail::SlopeArguments& v) { return 0.5F / sqrt(v.a); });
}

VISOR_API Tensor exp(const Tensor& x) {
  return detail::apply_function("exp", {detail::Function::exp}, x,
                                [](const detail::SlopeArguments& v) { return exp(v.a); });
}

VISOR_API Tensor log(const Tensor& x) {
  return detail::apply_function("log", {detail::Function::log}, x,
                                [](const detail::SlopeArguments& v) { return 1 / v.a; });
}

VISOR_API Tensor sin(const Tensor& x) {
  return detail::apply_function("sin", {detail::Function::sin}, x,
                                [](const detail::SlopeArguments& v) { return cos(v.a); });
}

VISOR_API Tensor cos(const Tensor& x) {
  return detail::apply_function("cos", {detail::Function::cos}, x,
                                [](const detail::SlopeArguments& v) { return -sin(v.a); });
}

VISOR_API Tensor pow(const Tensor& x, float exponent) {
  return detail::apply_function("pow", {detail::Function::power, exponent}, x, [](const detail::SlopeArguments& v) {
    return v.formula.p == 0 ? zeros_like(v.a) : v.formula.p * pow(v.a, v.formula.p - 1);
  });
}

VISOR_API Tensor clamp(const Tensor& x, float low, float high) {
  require(low <= high, "clamp: the range ", low, " to ", high, " is empty");
  return detail::apply_function("clamp", {detail::Function::clamp, low, high}, x, detail::compute_constant_slope);
}

VISOR_API Tensor lt(const Tensor& a, const Tensor& b) { return detail::compare("lt", detail::Function::less, a, b); }
VISOR_API Tensor le(const Tensor& a, const Tensor& b) {
  return detail::compare("le", detail::Function::less_equal, a, b);
}
VISOR_API Tensor eq(const Tensor& a, const Tensor& b) { return detail::compare("eq", detail::Function::equal, a, b); }

VISOR_API Tensor where(const Tensor& condition, const Tensor& yes, const Tensor& no) {
  const Tensor opposite = eq(condition, zeros({}, condition.device()));
  return add(detail::keep_if("where", yes, condition), detail::keep_if("where", no, opposite));
}

}  // namespace visor
#endif
