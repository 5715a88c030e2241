// Reports about a user's files: every error of a set at once, and warnings that do not stop the work.
#pragma once

#include "visor/core/host.hpp"

#include <string>
#include <vector>

#include "visor/io/files.hpp"

namespace visor::io {

/// One line on standard error. Control characters, which a file name may hold, become spaces.
VISOR_API void print_warning(std::string message);

/// Joins errors into one: "a.jpg, b.jpg: the file is empty; c.png: the PNG is cut off".
class ErrorList {
 public:
  /// `failure` may start with `path` already. Consecutive files with one cause share it.
  void add(const Path& path, const Error& failure);

  /// Success if nothing was added. The code is that of the first error.
  Status to_status() const;

 private:
  struct Group {
    std::string paths, cause;
  };
  std::vector<Group> groups_;
  ErrorCode first_code_ = ErrorCode::unknown;
};

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <print>

namespace visor::io {

VISOR_API void print_warning(std::string message) {
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  std::println(stderr, "warning: {}", message);
}

VISOR_API void ErrorList::add(const Path& path, const Error& failure) {
  if (groups_.empty()) first_code_ = failure.code;
  const std::string prefix = text(path, ": ");
  const std::string cause = failure.message.substr(failure.message.starts_with(prefix) ? prefix.size() : 0);
  if (!groups_.empty() && groups_.back().cause == cause) {
    groups_.back().paths += text(", ", path);
  } else {
    groups_.push_back({path.string(), cause});
  }
}

VISOR_API Status ErrorList::to_status() const {
  if (groups_.empty()) return {};
  std::string message;
  for (const Group& group : groups_) message += text(message.empty() ? "" : "; ", group.paths, ": ", group.cause);
  return Error{message, first_code_};
}

}  // namespace visor::io
#endif
