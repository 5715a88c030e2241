// The options that train_agent and transfer_agent share.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "visor/rl/recipe.hpp"

namespace visor::rl {

/// How to learn. The recipe starts as the default for the algorithm and the input, or as the paper's.
struct LearningOptions {
  bool paper = false;
  Index steps = 0;                        ///< 0 keeps the recipe's
  std::vector<std::string> changes = {};  ///< to the recipe, such as "gamma=0.9"
  std::uint64_t seed = 0;
  Device device = Device::cpu;

  /// Whether `changes` assigns this setting.
  bool is_explicit(const std::string& name) const {
    return std::ranges::any_of(changes, [&name](const std::string& change) { return change.starts_with(name + "="); });
  }
};

}  // namespace visor::rl
