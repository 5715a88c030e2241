// Applies an element-wise function, with its gradient. A first derivative is one fused kernel, from the slopes in
// backend/portable/formulas.inc. For a gradient's own graph, each op gives its slope in differentiable ops.
#pragma once

#include "visor/ops/broadcast.hpp"
#include "visor/tensor/op_call.hpp"

namespace visor::detail {

struct SlopeArguments {
  Formula formula;
  Tensor a, b;
  bool is_for_a;  ///< df/da, or else df/db
};
using SlopeRule = Tensor (*)(const SlopeArguments&);

/// dy df/da or dy df/db, in dy's shape and off the tape.
inline Tensor apply_fused_slope(const Formula& f, Part part, const Tensor& dy, const Tensor& a, const Tensor& b = {}) {
  Tensor dx = empty(dy.shape(), dy.device());
  map_into(dx, f, a, b, dy, part);
  return dx;
}

/// The slope of a piecewise linear function, which has no gradient itself.
inline Tensor compute_constant_slope(const SlopeArguments& v) {
  const Shape shape = v.b.defined() ? broadcast_shapes(v.a.shape(), v.b.shape(), "backward") : v.a.shape();
  return apply_fused_slope(v.formula, v.is_for_a ? Part::gradient_a : Part::gradient_b, ones(shape, v.a.device()), v.a,
                           v.b);
}

/// f(a), or f(a, b).
inline Tensor apply_function(const char* name, const Formula& f, const Tensor& a, const Tensor& b,
                             SlopeRule slope_rule);

/// dy slope, where a slope of zero blocks even an infinite dy.
inline Tensor apply_slope(const Tensor& dy, const Tensor& slope) {
  return apply_function("mul", {Function::apply_slope}, dy, slope,
                        [](const SlopeArguments& v) { return v.is_for_a ? v.b : v.a; });
}

inline Tensor apply_function(const char* name, const Formula& f, const Tensor& a, const Tensor& b,
                             SlopeRule slope_rule) {
  OpCall call(name, graph::Elementwise{f}, {a, b});
  if (!call.is_tracked()) return std::move(call.output);
  return call.record([f, slope_rule, a = Saved(call[0]), b = Saved(call[1])](const Tensor& dy, const Needs& needs) {
    const auto compute_gradient = [&](bool is_for_a) {
      if (tape_is_on) return apply_slope(dy, slope_rule({f, *a, *b, is_for_a}));
      return apply_fused_slope(f, is_for_a ? Part::gradient_a : Part::gradient_b, dy, *a, *b);
    };
    return Gradients{needs[0] ? sum_to(compute_gradient(true), a->shape()) : Tensor(),
                     needs[1] ? sum_to(compute_gradient(false), b->shape()) : Tensor()};
  });
}

inline Tensor apply_function(const char* name, const Formula& f, const Tensor& x, SlopeRule slope_rule) {
  return apply_function(name, f, x, {}, slope_rule);
}

}  // namespace visor::detail
