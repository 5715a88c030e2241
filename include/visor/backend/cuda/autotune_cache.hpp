// Choices made by timing, kept on disk. Engines round differently, so a run resumes exactly only if the next process
// chooses as this one did.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>

namespace visor::backend::cuda {

inline std::filesystem::path choices_folder() {
  const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
  if (cache != nullptr && *cache != 0) return std::filesystem::path(cache) / "visor";
  return std::filesystem::path(home != nullptr ? home : "/") / ".cache/visor";
}

/// What `choose` gave the first process that asked about `name`; or 0, with a notice, where nothing can be kept.
/// A choice is the target of a symbolic link, which appears whole and only once however many processes race.
inline std::size_t get_cached_choice(const std::filesystem::path& name, const std::function<std::size_t()>& choose) {
  const std::filesystem::path link = choices_folder() / name;
  std::error_code problem;
  if (!std::filesystem::is_symlink(link, problem)) {
    std::filesystem::create_directories(link.parent_path(), problem);
    if (!problem) std::filesystem::create_symlink(std::to_string(choose()), link, problem);
  }
  const std::filesystem::path target = std::filesystem::read_symlink(link, problem);
  if (!problem) return std::strtoul(target.c_str(), nullptr, 10);
  static std::once_flag told;
  std::call_once(told, [] {
    std::fprintf(stderr, "visor: cannot write to %s, so convolutions are not tuned; set XDG_CACHE_HOME\n",
                 choices_folder().c_str());
  });
  return 0;
}

}  // namespace visor::backend::cuda
