// Checks of numeric arguments. Each fails for NaN too.
#pragma once

#include "visor/core/host.hpp"

#include <cmath>

#include "visor/core/error.hpp"

namespace visor::detail {

inline void check_not_negative(const char* function, const char* parameter, double value) {
  require(value >= 0 && std::isfinite(value), function, ": ", parameter, " must be finite and not negative, found ",
          value);
}

}  // namespace visor::detail
