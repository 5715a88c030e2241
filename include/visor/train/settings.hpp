// What identifies a run, as its checkpoint stores it.
#pragma once

#include <array>
#include <charconv>
#include <string>

#include "visor/core/host.hpp"
#include "visor/core/schema.hpp"
#include "visor/io/safetensors_header.hpp"

namespace visor::train {

/// All that decides a run's result, by name. Two runs are the same run if these are equal.
using Settings = io::Metadata;

/// A number or a size as a setting's value. A float has the shortest form that parses to the same bits.
template <class Value>
std::string format_setting(const Value& value) {
  if constexpr (std::is_floating_point_v<Value>) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general).ptr};
  } else if constexpr (std::is_same_v<Value, Size2>) {
    return text(value.width, schema::setting_text::size_separator, value.height);
  } else {
    return std::to_string(value);
  }
}

/// The metadata key of the setting `name`.
inline std::string make_setting_key(const std::string& name) { return schema::checkpoint::setting_prefix + name; }

inline io::Metadata as_metadata(const Settings& settings) {
  io::Metadata metadata;
  for (const auto& [name, value] : settings) metadata[make_setting_key(name)] = value;
  return metadata;
}

}  // namespace visor::train
