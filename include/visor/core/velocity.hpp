#pragma once

#include "visor/core/config.hpp"

#include <cmath>

namespace visor {

/// As in ROS: metres a second forward, and radians a second to the left.
struct Velocity {
  float linear = 0, angular = 0;
  bool operator==(const Velocity&) const = default;
  bool is_within(const Velocity& limits) const {
    return std::abs(linear) <= limits.linear && std::abs(angular) <= limits.angular;
  }
};

/// A TurtleBot3 Waffle's.
inline constexpr Velocity default_limits = {0.26F, 1.82F};

}  // namespace visor
