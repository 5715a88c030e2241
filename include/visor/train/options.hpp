// The table of a trainer's numeric options. Range checks, stored settings and the command's flags all read it.
#pragma once

#include <cmath>
#include <limits>

#include "visor/train/settings.hpp"

namespace visor::train {

/// One row. An options struct has fields(visit), which calls visit(OptionField, member) for each of its rows.
struct OptionField {
  const char* name;               ///< the member's
  const char* setting = nullptr;  ///< its stored name; null if the task stores it as a part of another setting
  double min_value = 0, max_value = std::numeric_limits<double>::infinity();
  const char* help = nullptr;  ///< null if it has no flag of its own

  Status check(double value) const {
    if (std::isfinite(value) && value >= min_value && value <= max_value) return {};
    if (std::isfinite(max_value))
      return error(ErrorCode::invalid_argument, name, " must be ", min_value, " to ", max_value, ", found ", value);
    return error(ErrorCode::invalid_argument, name, " must be ", std::isfinite(value) ? "" : "finite and ", "at least ",
                 min_value, ", found ", value);
  }
};

inline constexpr double max_batch = 1024;
inline constexpr double min_lr = 1e-8;  ///< a smaller step is lost in the rounding of a float weight

/// The error of the first field that is out of range.
Status check_fields(const auto& options) {
  Status status;
  options.fields([&status](const OptionField& field, auto value) {
    if (status) status = field.check(static_cast<double>(value));
  });
  return status;
}

/// The fields that have a stored name.
Settings get_field_settings(const auto& options) {
  Settings settings;
  options.fields([&settings](const OptionField& field, auto value) {
    if (field.setting != nullptr) settings[field.setting] = format_setting(value);
  });
  return settings;
}

}  // namespace visor::train
