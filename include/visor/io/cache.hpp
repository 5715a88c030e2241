// Where programs keep files that can be made again, and a lock for the process that makes one.
#pragma once

#include "visor/core/host.hpp"

#include <sys/file.h>

#include <cstdlib>
#include <optional>

#include "visor/io/files.hpp"

namespace visor::io {

/// An empty variable counts as not set.
inline std::optional<std::string> get_environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): visor never changes the environment
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

/// $XDG_CACHE_HOME, or else ~/.cache.
inline Result<Path> get_cache_directory() {
  if (const auto directory = get_environment_variable("XDG_CACHE_HOME")) return Path(*directory);
  if (const auto home = get_environment_variable("HOME")) return Path(*home) / ".cache";
  return error(ErrorCode::not_found, "there is no cache directory, as neither XDG_CACHE_HOME nor HOME is set");
}

/// Waits for an exclusive lock on `path`, which it creates. The lock lasts until the file is closed.
inline Result<File> lock_file(const Path& path) {
  VISOR_TRY(make_folder(path.parent_path()));
  File file = VISOR_TRY(open_file(path, "abe"));
  if (flock(fileno(file.get()), LOCK_EX) != 0) return system_error(path);
  return file;
}

}  // namespace visor::io
