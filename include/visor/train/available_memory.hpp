// How much memory this process can still allocate and use.
#pragma once

#include "visor/core/host.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <charconv>
#include <format>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "visor/core/cgroup.hpp"
#include "visor/io/files.hpp"

namespace visor::train {

namespace detail {

/// The integer after `key` on the first line that starts with it. Empty if there is none, as for a limit of "max".
inline std::optional<Index> read_counter(const Path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const std::size_t first = std::min(line.find_first_not_of(" \t", key.size()), line.size());
    Index value = 0;
    if (std::from_chars(line.data() + first, line.data() + line.size(), value).ec != std::errc()) break;
    return value;
  }
  return {};
}

struct CgroupFiles {
  const char *limit, *usage, *active_cache_key, *inactive_cache_key;
};
inline constexpr CgroupFiles cgroup_v1 = {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file ",
                                          "total_inactive_file "};
inline constexpr CgroupFiles cgroup_v2 = {"memory.max", "memory.current", "active_file ", "inactive_file "};

/// limit - usage, if the cgroup has a limit. The page cache is reclaimable, so it counts as free.
inline std::optional<Index> get_cgroup_headroom(const Path& directory, const CgroupFiles& files) {
  const std::optional<Index> limit = read_counter(directory / files.limit);
  if (!limit) return {};
  const Index cache = read_counter(directory / "memory.stat", files.active_cache_key).value_or(0) +
                      read_counter(directory / "memory.stat", files.inactive_cache_key).value_or(0);
  const Index usage = read_counter(directory / files.usage).value_or(0);
  return *limit - std::max<Index>(usage - cache, 0);
}

}  // namespace detail

/// In bytes: the minimum of the machine's available memory and the headroom under the cgroup limits, RLIMIT_AS and
/// RLIMIT_DATA. `root` is the directory that contains proc and sys.
inline Index get_available_memory(const Path& root = "/") {
  constexpr Index max_bytes = std::numeric_limits<Index>::max();
  const std::optional<Index> machine_kib = detail::read_counter(root / "proc/meminfo", "MemAvailable:");
  Index available = machine_kib ? 1024 * *machine_kib : max_bytes;

  for (const auto& [directory, is_version_2] : visor::detail::list_cgroups("memory", root)) {
    const detail::CgroupFiles& files = is_version_2 ? detail::cgroup_v2 : detail::cgroup_v1;
    available = std::min(available, detail::get_cgroup_headroom(directory, files).value_or(max_bytes));
  }

  for (const auto& [resource, usage_key] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit = {};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > static_cast<rlim_t>(max_bytes)) continue;
    const Index usage = 1024 * detail::read_counter(root / "proc/self/status", usage_key).value_or(0);
    available = std::min(available, static_cast<Index>(limit.rlim_cur) - usage);
  }
  return std::max<Index>(available, 0);
}

/// Such as "4.8 MB" or "9.8 GB".
inline std::string format_bytes(double bytes) {
  return bytes < 1e9 ? std::format("{:.1f} MB", bytes / 1e6) : std::format("{:.1f} GB", bytes / 1e9);
}

}  // namespace visor::train
