// This process's cgroups, and their CPU quota. A container sees all of its host's cores, but may use only that many.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <limits>
#include <string>
#include <vector>

#include "visor/core/config.hpp"

namespace visor::detail {

inline constexpr Index no_cpu_quota = std::numeric_limits<Index>::max();

inline std::vector<std::string> split_string(const std::string& source, char separator) {
  std::vector<std::string> fields(1);
  for (const char c : source) {
    if (c == separator) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  return fields;
}

/// A file that cannot be opened has one empty line.
inline std::vector<std::string> read_lines(const std::string& path) {
  std::string contents;
  if (std::FILE* file = std::fopen(path.c_str(), "re"); file != nullptr) {
    for (int c = std::fgetc(file); c != EOF; c = std::fgetc(file)) contents += static_cast<char>(c);
    std::fclose(file);
  }
  return split_string(contents, '\n');
}

inline bool lists_controller(const std::string& list, const std::string& controller) {
  return ("," + list + ",").find("," + controller + ",") != std::string::npos;
}

/// From the lines "id:controllers:path" of /proc/self/cgroup.
inline std::string find_cgroup_path(const std::string& controller, const std::string& root, bool is_version_2) {
  for (const std::string& line : read_lines(root + "/proc/self/cgroup")) {
    const std::vector<std::string> fields = split_string(line, ':');
    if (fields.size() >= 3 && (is_version_2 ? fields[1].empty() : lists_controller(fields[1], controller)))
      return line.substr(fields[0].size() + fields[1].size() + 2);
  }
  return "";
}

struct Cgroup {
  std::string directory;
  bool is_version_2;
};

/// The process's cgroup for `controller` and its ancestors, whose limits all apply. `root` is prepended to every path.
inline std::vector<Cgroup> list_cgroups(const std::string& controller, const std::string& root) {
  std::vector<Cgroup> cgroups;
  for (const std::string& line : read_lines(root + "/proc/self/mountinfo")) {
    // id parent device mount_root mount_point options ... - type source super_options
    const std::vector<std::string> fields = split_string(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && !(type == "cgroup" && lists_controller(fields.back(), controller))) continue;

    const std::string path = find_cgroup_path(controller, root, is_version_2);
    const std::string mount_root = fields[3] == "/" ? "" : fields[3];
    const std::string relative_path = path.starts_with(mount_root) ? path.substr(mount_root.size()) : "";
    std::string directory = root + fields[4];
    for (const std::string& component : split_string(relative_path, '/')) {  // the first is empty: the mount point
      directory += "/" + component;
      cgroups.push_back({directory, is_version_2});
    }
  }
  return cgroups;
}

/// ceil(quota / period) of one cgroup. Version 1 writes -1 for no quota, and version 2 "max".
inline Index read_cgroup_quota(const std::string& directory, bool is_version_2) {
  const std::vector<std::string> fields = is_version_2 ? split_string(read_lines(directory + "/cpu.max")[0], ' ')
                                                       : std::vector{read_lines(directory + "/cpu.cfs_quota_us")[0],
                                                                     read_lines(directory + "/cpu.cfs_period_us")[0]};
  const auto parse_integer = [](const std::string& field) {
    Index value = 0;
    std::from_chars(field.data(), field.data() + field.size(), value);
    return value;
  };
  const Index quota = parse_integer(fields.front()), period = parse_integer(fields.back());
  return quota > 0 && period > 0 ? divide_up(quota, period) : no_cpu_quota;
}

/// In cores.
inline Index read_cpu_quota(const std::string& root = "") {
  Index quota = no_cpu_quota;
  for (const Cgroup& cgroup : list_cgroups("cpu", root))
    quota = std::min(quota, read_cgroup_quota(cgroup.directory, cgroup.is_version_2));
  return quota;
}

inline Index get_cpu_quota() {
  static const Index quota = read_cpu_quota();
  return quota;
}

}  // namespace visor::detail
