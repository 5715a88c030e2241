#pragma once

#include <algorithm>
#include <functional>
#include <vector>
#include <visor/train/progress.hpp>

/// The median time of one call, over at least three batches of `calls` and at least `seconds`.
inline double median_ms(const std::function<void()>& step, double seconds, visor::Index calls = 1) {
  std::vector<double> times;
  for (const visor::train::Stopwatch all; times.size() < 3 || all.seconds() < seconds;) {
    const visor::train::Stopwatch one;
    for (visor::Index call = 0; call < calls; ++call) step();
    times.push_back(1e3 * one.seconds() / static_cast<double>(calls));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}
