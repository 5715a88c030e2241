// A schedule is a factor that depends on the step alone, so resuming it needs no state:
//   adam.set_lr(2e-4 * optim::linear_decay(step, steps));
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "visor/core/arguments.hpp"
#include "visor/core/config.hpp"

namespace visor::optim {

/// Rises from 0 to 1 over `steps`, and stays there.
inline double linear_ramp(Index step, Index steps) {
  require(steps >= 0, "linear_ramp: steps must not be negative, found ", steps);
  if (step < 0) return 0;
  return step >= steps ? 1 : static_cast<double>(step) / static_cast<double>(steps);
}

/// 1 until step `start`, then falls in a line to 0 at `steps`.
inline double linear_decay(Index step, Index steps, Index start = 0) {
  require(steps >= 0, "linear_decay: steps must not be negative, found ", steps);
  start = std::min(start, steps);
  return 1 - linear_ramp(step - start, steps - start);
}

/// (1 + cos(pi step / steps)) / 2
inline double cosine_decay(Index step, Index steps) {
  require(steps > 0, "cosine_decay: steps must be positive, found ", steps);
  return (1 + std::cos(std::numbers::pi * linear_ramp(step, steps))) / 2;
}

/// (1 - step / steps)^power
inline double polynomial_decay(Index step, Index steps, double power = 0.9) {
  require(steps > 0, "polynomial_decay: steps must be positive, found ", steps);
  detail::check_not_negative("polynomial_decay", "power", power);
  return std::pow(linear_decay(step, steps), power);
}

/// Multiplied by gamma after every `period` steps.
inline double step_decay(Index step, Index period, double gamma = 0.1) {
  require(step >= 0 && period > 0, "step_decay: expected step >= 0 and period > 0, found ", step, " and ", period);
  detail::check_not_negative("step_decay", "gamma", gamma);
  return std::pow(gamma, std::floor(static_cast<double>(step) / static_cast<double>(period)));
}

}  // namespace visor::optim
