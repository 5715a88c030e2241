// The optimisers as their papers state them, in double precision.
#pragma once

#include <algorithm>
#include <cmath>

#include "visor/backend/kernels.hpp"

namespace visor::backend::reference {

/// Updates the averages of element i with its gradient g, and returns the step per unit of learning rate.
inline double compute_direction(const UpdateRule& rule, const UpdateSlot& slot, Index i, double g) {
  const auto decay_and_add = [i](float* average, double decay, double term) {
    average[i] = static_cast<float>(decay * average[i] + term);
    return double{average[i]};
  };
  double direction = g;
  if (rule.kind != UpdateRule::sgd) {
    if (std::isfinite(g)) g = std::clamp(g, -0x1p63, 0x1p63);  // so that its square fits in a float
    const double v = decay_and_add(slot.square_average, rule.square_decay, (1 - rule.square_decay) * g * g);
    if (rule.kind == UpdateRule::adam) {
      const double m = decay_and_add(slot.average, rule.momentum, (1 - rule.momentum) * g);
      const double unbiased_m = m / (1 - std::pow(rule.momentum, *slot.step));
      const double unbiased_v = v / (1 - std::pow(rule.square_decay, *slot.step));
      return unbiased_m / (std::sqrt(unbiased_v) + rule.epsilon);
    }
    direction = g / (std::sqrt(v) + rule.epsilon);
  }
  if (slot.average == nullptr) return direction;
  const double m = decay_and_add(slot.average, rule.momentum, direction);
  return rule.nesterov ? direction + rule.momentum * m : m;
}

inline void update(const UpdateRule& rule, std::span<const UpdateSlot> slots, const float* learning_rate) {
  for (const UpdateSlot& slot : slots) {
    ++*slot.step;
    for (Index i = 0; i < slot.size; ++i) {
      const double decay = double{rule.weight_decay} * slot.value[i];
      const double direction = rule.has_decoupled_decay ? compute_direction(rule, slot, i, slot.gradient[i]) + decay
                                                        : compute_direction(rule, slot, i, slot.gradient[i] + decay);
      slot.value[i] = static_cast<float>(slot.value[i] - *learning_rate * direction);
    }
  }
}

}  // namespace visor::backend::reference
