#pragma once

#include <array>
#include <cmath>

#include "visor/train/group.hpp"

namespace visor::rl {

/// A running mean and variance, by Welford's rule.
struct RunningMoments {
  double count = 0, mean = 0, squares = 0;

  void add(double x) {
    const double delta = x - mean;
    mean += delta / ++count;
    squares += delta * (x - mean);
  }
  double deviation() const { return count > 1 ? std::sqrt(squares / count) : 0; }

  /// Of all the ranks' numbers.
  RunningMoments merge_ranks(const train::Group& group) const {
    if (group.size == 1) return *this;
    std::array<double, 3> sums = {count, count * mean, squares + count * mean * mean};
    group.sum(sums);
    return {sums[0], sums[1] / sums[0], std::max(0.0, sums[2] - sums[1] * sums[1] / sums[0])};
  }
};

}  // namespace visor::rl
