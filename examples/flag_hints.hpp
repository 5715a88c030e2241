// The library's messages name C++ options. A program's user needs the flag that sets each.
#pragma once

#include <string>
#include <string_view>
#include <utility>

inline std::string replace_options_with_flags(std::string message) {
  static constexpr std::pair<std::string_view, std::string_view> flags[] = {
      {"DriveOptions::command_interval", "--command-interval"},
      {"GogglesOptions::points", "--points"},
      {"GogglesOptions::weights", "--weights"},
      {"GogglesRecipe::paper", "--recipe paper"},
      {"GogglesRecipe::steady", "--recipe steady"},
      {"InputRecordingOptions::max_frames", "--frames"},
      {"MapFramesOptions::overwrite", "--overwrite"},
      {"PackOptions::limits", "--limits"},
      {"StyleOptions::flow", "--flow"},
      {"StyleOptions::weights", "--weights"},
      {"VerdictOptions::sim", "--sim"},
      {"VerdictOptions::weights", "--weights"},
      {"io::record_input", "`visor record --input`"}};
  for (const auto& [option, flag] : flags) {
    while (message.contains(option)) message.replace(message.find(option), option.size(), flag);
  }
  return message;
}
