// Every element-wise function, each beside its derivatives.

VISOR_FORMULA Real activate(const Activation& activation, Real x) {
  const Real zero = splat(0);
  if (activation.kind == Activation::none) return x;
  if (activation.kind == Activation::hyperbolic_tangent) return tanh(x);
  return select(x < zero, activation.negative_slope == 0 ? zero : x * splat(activation.negative_slope), x);
}

/// dy/dx from the output y alone, so that a fused op need not keep x.
VISOR_FORMULA Real activation_slope(const Activation& activation, Real y) {
  const Real one = splat(1);
  if (activation.kind == Activation::none) return one;
  if (activation.kind == Activation::hyperbolic_tangent) return one - y * y;
  return select(splat(0) < y, one, splat(activation.negative_slope));
}

VISOR_FORMULA Real indicator(decltype(Real{} < Real{}) condition) { return select(condition, splat(1), splat(0)); }
VISOR_FORMULA Real sign(Real x) { return indicator(splat(0) < x) - indicator(x < splat(0)); }
VISOR_FORMULA Real magnitude(Real x) { return select(x < splat(0), splat(0) - x, x); }
// NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
VISOR_FORMULA decltype(Real{} < Real{}) is_number(Real x) { return x == x; }
// A NaN in either argument comes out.
VISOR_FORMULA Real larger(Real a, Real b) { return select(a < b, b, select(is_number(b), a, b)); }
VISOR_FORMULA Real smaller(Real a, Real b) { return select(b < a, b, select(is_number(b), a, b)); }
VISOR_FORMULA Real sigmoid(Real x) { return splat(1) / (splat(1) + exp(splat(0) - x)); }
/// ln(1 + e^x), arranged so that the exponential cannot overflow.
VISOR_FORMULA Real softplus(Real x) { return larger(x, splat(0)) + log1p(exp(splat(0) - magnitude(x))); }
/// P(Z > |x|) for a standard normal Z, within 1e-7, from its density at x: Abramowitz and Stegun, 26.2.17.
VISOR_FORMULA Real normal_tail(Real x, Real density) {
  const Real t = splat(1) / (splat(1) + splat(0.2316419F) * magnitude(x));
  const Real high_terms = splat(1.781477937F) + t * (splat(-1.821255978F) + t * splat(1.330274429F));
  return density * t * (splat(0.319381530F) + t * (splat(-0.356563782F) + t * high_terms));
}
/// The standard normal density at z >= 0.
VISOR_FORMULA Real normal_density(Real z) { return splat(0.398942280F) * exp(splat(-0.5F) * z * z); }
/// Adding 2^23 rounds a smaller magnitude to an integer; a larger one is an integer already.
VISOR_FORMULA Real round_down(Real x) {
  const Real shifter = sign(x) * splat(0x1p23F), nearest = (x + shifter) - shifter;
  return select(magnitude(x) < splat(0x1p23F), nearest - indicator(x < nearest), x);
}
/// The angle of (x, y). Symmetries reduce it to atan(t) with |t| <= tan(pi / 8), whose Taylor series converges fast.
VISOR_FORMULA Real compute_angle(Real y, Real x) {
  const Real zero = splat(0), one = splat(1), pi = splat(3.14159265F);
  const Real low = smaller(magnitude(x), magnitude(y)), high = larger(magnitude(x), magnitude(y));
  const Real ratio = select(high == zero, zero, select(low == high, one, low / high));
  const auto is_large = splat(0.41421356F) < ratio;  // then atan(r) = pi / 4 + atan((r - 1) / (r + 1))
  const Real t = select(is_large, (ratio - one) / (ratio + one), ratio);
  Real series = zero;
  for (int k = 15; k > 0; k -= 2) series = splat(1.F / static_cast<float>(k)) - t * t * series;
  Real angle = t * series + select(is_large, pi * splat(0.25F), zero);
  angle = select(magnitude(x) < magnitude(y), pi * splat(0.5F) - angle, angle);
  angle = select(x + one / x < zero, pi - angle, angle);  // 1 / x has the sign of a zero too
  return select(y + one / y < zero, zero - angle, angle);
}
/// NaN outside [0, 1].
VISOR_FORMULA Real as_probability(Real x) { return select(x == smaller(larger(x, splat(0)), splat(1)), x, splat(NAN)); }

struct ValueAndSlopes {
  Real value, d_a = {}, d_b = {};
};

/// Callers use one field, and the compiler drops the arithmetic of the others.
VISOR_FORMULA ValueAndSlopes evaluate(const Formula& f, Real a, Real b) {
  const Real zero = splat(0), half = splat(0.5F), one = splat(1), two = splat(2);
  const Real p = splat(f.p), q = splat(f.q);
  // clang-format off
  switch (f.function) {
    case Function::constant: return {p};
    case Function::copy:     return {a, one};
    case Function::affine:   return {p * a + q, p};
    case Function::abs:      return {magnitude(a), sign(a)};
    case Function::sign:     return {select(is_number(a), sign(a), a)};
    case Function::floor:    return {round_down(a)};
    case Function::square:   return {a * a, two * a};
    case Function::sqrt:     return {sqrt(a), half / sqrt(a)};
    case Function::exp:      return {exp(a), exp(a)};
    case Function::log:      return {log(a), one / a};
    case Function::sin:      return {sin(a), cos(a)};
    case Function::cos:      return {cos(a), zero - sin(a)};
    case Function::power:    return {pow(a, p), f.p == 0 ? zero : p * pow(a, p - one)};
    case Function::clamp:    return {smaller(larger(a, p), q), indicator(p <= a) * indicator(a <= q)};
    case Function::sigmoid:  { const Real y = sigmoid(a); return {y, y * (one - y)}; }
    case Function::softplus: return {softplus(a), sigmoid(a)};
    case Function::elu:      return {select(zero < a, a, p * expm1(a)), select(zero < a, one, p * exp(a))};
    case Function::gelu: {  // a P(Z < a). Past |a| = 12 the tail is under 1e-32; the limit avoids slow subnormals.
      const Real z = smaller(magnitude(a), splat(12)), density = normal_density(z);
      const Real tail = normal_tail(z, density);
      return {larger(a, zero) - z * tail, half + sign(a) * (half - tail + z * density)};
    }
    case Function::normal_cdf: {
      const Real z = smaller(magnitude(a), splat(12)), density = normal_density(z);
      return {half + sign(a) * (half - normal_tail(z, density)), density};
    }
    case Function::silu: { const Real s = sigmoid(a); return {a * s, s * (one + a * (one - s))}; }
    case Function::hardsigmoid:
    case Function::hardswish: {  // h = clamp(a / 6 + 1 / 2, 0, 1), and a h
      const Real sixth = splat(1.F / 6), line = a * sixth + half;
      const Real h = select(a <= splat(-3), zero, select(splat(3) <= a, one, line));
      const Real slope = select(magnitude(a) < splat(3), sixth, zero);
      if (f.function == Function::hardsigmoid) return {h, slope};
      return {a * h, h + a * slope};
    }

    case Function::activation: return {activate(f.activation, a)};
    case Function::activation_from_output: return {a, activation_slope(f.activation, a)};

    case Function::add:      return {a + b, one, one};
    case Function::subtract: return {a - b, one, zero - one};
    case Function::multiply: return {a * b, b, a};
    case Function::divide:   return {a / b, one / b, zero - a / b / b};
    // A tie shares the gradient equally.
    case Function::maximum:  return {larger(a, b), half + half * sign(a - b), half - half * sign(a - b)};
    case Function::minimum:  return {smaller(a, b), half - half * sign(a - b), half + half * sign(a - b)};
    case Function::atan2: {  // with slopes of zero at the origin
      const Real radius_squared = a * a + b * b, scale = select(radius_squared == zero, zero, one / radius_squared);
      return {compute_angle(a, b), b * scale, zero - a * scale};
    }
    case Function::less:       return {indicator(a < b)};
    case Function::less_equal: return {indicator(a <= b)};
    case Function::equal:      return {indicator(a == b)};
    case Function::keep_if:    return {select(b == zero, zero, a), one - indicator(b == zero)};
    case Function::apply_slope: return {select(b == zero, zero, a * b), b, a};  // see evaluate_part

    // Losses of a prediction a against a target b.
    case Function::absolute_error: return {magnitude(a - b), sign(a - b), sign(b - a)};
    case Function::squared_error:  return {(a - b) * (a - b), two * (a - b), two * (b - a)};
    case Function::huber: {  // e^2 / 2 for |e| <= p, and p (|e| - p / 2) beyond
      const Real clipped = smaller(larger(a - b, zero - p), p);
      return {clipped * (a - b - half * clipped), clipped, zero - clipped};
    }
    case Function::binary_cross_entropy: {  // -b ln a - (1 - b) ln(1 - a), with PyTorch's limits at a = 0 and 1
      b = as_probability(b);
      const Real ln_a = larger(log(a), splat(-100)), ln_not_a = larger(log1p(zero - a), splat(-100));
      return {(b - one) * ln_not_a - b * ln_a, (a - b) / larger(a * (one - a), splat(1e-12F)), ln_not_a - ln_a};
    }
    case Function::logit_cross_entropy:
      b = as_probability(b);
      return {softplus(a) - a * b, sigmoid(a) - b, zero - a};
    case Function::count: break;
  }
  // clang-format on
  return {zero};
}

template <Part part>
VISOR_FORMULA Real evaluate_part(const Formula& f, Real a, Real b, Real c) {
  const ValueAndSlopes result = evaluate(f, a, b);
  if (part == Part::value) return result.value;
  // A slope of zero blocks the gradient even when that is infinite, as at sqrt(relu(x)) for x < 0.
  const Real slope = part == Part::gradient_a ? result.d_a : result.d_b;
  return select(slope == splat(0), slope, c * slope);
}
