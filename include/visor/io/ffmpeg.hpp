// Starts ffmpeg with options that every release from 4.4 to 9 accepts.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "visor/core/host.hpp"
#include "visor/io/process.hpp"

namespace visor::io {

using Arguments = std::vector<std::string>;

/// Concatenates groups of command-line arguments.
VISOR_API Arguments join_arguments(std::initializer_list<Arguments> groups);

/// "file:" keeps a name such as "-x" or "http:y" a file name, and the whitelist keeps a playlist off the network.
VISOR_API Arguments make_input_arguments(const Path& path);

/// The output option that neither duplicates nor drops frames: -fps_mode came in 5.1, and -vsync is gone by 9.
VISOR_API Arguments get_passthrough_arguments();

/// Starts ffmpeg without keyboard input. `log_level` is its -v option.
VISOR_API Result<Process> start_ffmpeg(std::initializer_list<Arguments> groups, const std::string& log_level = "error");

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::io {

VISOR_API Arguments join_arguments(std::initializer_list<Arguments> groups) {
  Arguments arguments;
  for (const Arguments& group : groups) arguments.append_range(group);
  return arguments;
}

VISOR_API Arguments make_input_arguments(const Path& path) {
  return {"-protocol_whitelist", "file", "-i", text("file:", path)};
}

VISOR_API Arguments get_passthrough_arguments() {
  static const bool has_fps_mode = [] {
    Result<Process> ffmpeg = Process::start({"ffmpeg", "-hide_banner", "-h", "long"});
    if (!ffmpeg) return true;  // start_ffmpeg reports the error
    Result<std::string> help = ffmpeg->finish();
    return help && help->contains("\n-fps_mode");
  }();
  return {has_fps_mode ? "-fps_mode" : "-vsync", "passthrough"};
}

VISOR_API Result<Process> start_ffmpeg(std::initializer_list<Arguments> groups, const std::string& log_level) {
  return Process::start(
      join_arguments({{"ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-v", log_level}, join_arguments(groups)}));
}

}  // namespace visor::io
#endif
