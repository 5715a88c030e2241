// The optimisers' update rules, as PyTorch defines them.

/// What a rule needs beyond the elements, worked out in double precision: 1 - 0.999 has few good digits in a float.
struct UpdateConstants {
  float rate, average_gain, square_gain, square_correction, gradient_decay, weight_scale;

  VISOR_FORMULA static UpdateConstants at(const UpdateRule& rule, float learning_rate, double step) {
    const bool adam = rule.kind == UpdateRule::adam;
    // Adam's averages start at zero, so after t steps they are too small by 1 - beta^t.
    const double average_bias = adam ? 1 - std::pow(rule.momentum, step) : 1;
    const double square_bias = adam ? 1 - std::pow(rule.square_decay, step) : 1;
    return {.rate = static_cast<float>(learning_rate / average_bias),
            .average_gain = static_cast<float>(1 - rule.momentum),
            .square_gain = static_cast<float>(1 - rule.square_decay),
            .square_correction = static_cast<float>(1 / std::sqrt(square_bias)),
            .gradient_decay = rule.has_decoupled_decay ? 0 : rule.weight_decay,
            .weight_scale = rule.has_decoupled_decay ? 1 - learning_rate * rule.weight_decay : 1};
  }
};

/// Limits a finite gradient to 2^63, so that its square is finite. Adam and RMSProp divide by the gradient's own
/// magnitude, so their step is nearly the same.
VISOR_FORMULA Real limit_gradient(Real g) {
  const Real high = splat(0x1p63F), low = splat(-0x1p63F);
  return select(is_number(g * splat(0)), select(high < g, high, select(g < low, low, g)), g);
}

/// Updates elements [i, i + n) of one parameter.
///   SGD      m = mu m + g                                        w -= rate m   (Nesterov: rate (g + mu m))
///   RMSProp  v += (1 - alpha)(g^2 - v);  m = mu m + g / (sqrt(v) + eps)        w -= rate m
///   Adam     v += (1 - beta2)(g^2 - v);  m += (1 - beta1)(g - m)               w -= rate m^ / (sqrt(v^) + eps)
/// Weight decay adds decay w to g; in AdamW it first multiplies w by 1 - lr decay instead.
VISOR_FORMULA void update_vector(const UpdateRule& rule, const UpdateConstants& k, const UpdateSlot& slot, Index i,
                                 Index n) {
  Real w = load(slot.value + i, n);
  if (rule.has_decoupled_decay) w = w * splat(k.weight_scale);
  Real g = load(slot.gradient + i, n) + splat(k.gradient_decay) * w;
  Real scale = splat(1);
  if (slot.square_average != nullptr) {
    g = limit_gradient(g);
    Real v = load(slot.square_average + i, n);
    v = v + splat(k.square_gain) * (g * g - v);
    store(slot.square_average + i, v, n);
    scale = scale / (sqrt(v) * splat(k.square_correction) + splat(rule.epsilon));
  }
  Real direction = g * scale;
  if (slot.average != nullptr) {
    const Real mu = splat(static_cast<float>(rule.momentum));
    Real m = load(slot.average + i, n);
    if (rule.kind == UpdateRule::adam) {
      m = m + splat(k.average_gain) * (g - m);
      direction = m * scale;
    } else {
      m = mu * m + direction;
      direction = rule.nesterov ? direction + mu * m : m;
    }
    store(slot.average + i, m, n);
  }
  store(slot.value + i, w - splat(k.rate) * direction, n);
}
