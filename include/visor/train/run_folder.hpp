#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/io/model_file.hpp"
#include "visor/train/settings.hpp"

namespace visor::train {

inline constexpr const char* checkpoint_file_name = schema::checkpoint::file_name;

VISOR_API Status check_outside(const Path& run_folder, const std::vector<Path>& picture_folders);

/// The folder of one training run, locked for as long as this object lives.
class RunFolder {
 public:
  /// Takes a new or empty folder, or one that holds this same run. Anything else is refused and left as it is.
  static Result<RunFolder> open(const Path& path, const Settings& settings);

  Path checkpoint_path() const { return path_ / checkpoint_file_name; }
  bool has_checkpoint() const { return io::path_exists(checkpoint_path()); }

  Status save_checkpoint(io::Safetensors contents) const;

 private:
  RunFolder(Path path, Settings settings, io::File lock);

  Status check_same_run() const;

  Status check_empty() const;

  Path path_;
  Settings settings_;
  io::File lock_;
};

}  // namespace visor::train

#ifdef VISOR_TRAINER_DEFINITIONS
#include <sys/file.h>
#include <algorithm>

namespace visor::train {

VISOR_API Status check_outside(const Path& run_folder, const std::vector<Path>& picture_folders) {
  for (const Path& folder : picture_folders) {
    if (io::is_within(run_folder, folder))
      return error(ErrorCode::invalid_argument, run_folder, ": the run folder cannot be inside ", folder,
                   ", where its samples would be taken for frames");
  }
  return {};
}

VISOR_API Result<RunFolder> RunFolder::open(const Path& path, const Settings& settings) {
  if (path.empty()) return error(ErrorCode::invalid_argument, "the run folder has no name");
  VISOR_TRY(io::make_folder(path));
  RunFolder folder(path, settings, VISOR_TRY(io::open_file(path, "re")));
  if (flock(fileno(folder.lock_.get()), LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? error(ErrorCode::conflict, path, ": another run is using this folder")
                                : io::system_error(path);
  }
  VISOR_TRY(folder.has_checkpoint() ? folder.check_same_run() : folder.check_empty());
  return folder;
}

VISOR_API Status RunFolder::save_checkpoint(io::Safetensors contents) const {
  contents.metadata.merge(as_metadata(settings_));
  VISOR_TRY(io::write_model(checkpoint_path(), schema::kind::checkpoint, std::move(contents)));
  fsync(fileno(lock_.get()));  // the new name too; not every file system can
  return {};
}

VISOR_API RunFolder::RunFolder(Path path, Settings settings, io::File lock)
    : path_(std::move(path)), settings_(std::move(settings)), lock_(std::move(lock)) {}

namespace detail {

/// A checkpoint may have been written with a decimal comma.
inline bool is_equal_ignoring_decimal_comma(std::string_view stored, std::string_view current) {
  return std::ranges::equal(stored, current, [](char a, char b) { return a == b || (a == ',' && b == '.'); });
}

/// For format version 1: whether `stored` is `current` with some of its decimal numbers rounded to six significant
/// digits.
inline bool matches_at_six_digits(std::string_view stored, std::string_view current) {
  while (!current.empty()) {
    double as_double = 0;
    float as_float = 0;
    const char* end = std::from_chars(current.begin(), current.end(), as_double).ptr;
    std::from_chars(current.begin(), current.end(), as_float);
    const std::string_view token = current.substr(0, std::max<Index>(end - current.data(), 1));
    std::vector<std::string> forms = {std::string(token)};
    if (token.size() > 1 && token.contains('.')) forms.append_range(std::array{text(as_double), text(as_float)});
    std::size_t matched_size = 0;  // the longest match, since "0.1" is also a prefix of "0.100001"
    for (const std::string& form : forms) {
      if (is_equal_ignoring_decimal_comma(stored.substr(0, form.size()), form))
        matched_size = std::max(matched_size, form.size());
    }
    if (matched_size == 0) return false;
    stored.remove_prefix(matched_size);
    current.remove_prefix(token.size());
  }
  return stored.empty();
}

}  // namespace detail

VISOR_API Status RunFolder::check_same_run() const {
  constexpr std::string_view prefix = schema::checkpoint::setting_prefix;
  io::Metadata stored = VISOR_TRY(io::read_safetensors_header(checkpoint_path())).metadata;
  io::Metadata expected = as_metadata(settings_);
  const bool is_version_1 = stored[schema::file::format_version] == "1";
  for (const auto& [key, value] : stored) {
    if (key.starts_with(prefix)) expected.try_emplace(key, "not set");
  }
  for (const auto& [key, value] : expected) {
    const std::string& stored_value = stored.try_emplace(key, "not set").first->second;
    if (detail::is_equal_ignoring_decimal_comma(stored_value, value)) continue;
    if (is_version_1 && detail::matches_at_six_digits(stored_value, value)) continue;
    return error(ErrorCode::conflict, path_, ": holds a different run (", key.substr(prefix.size()), " was ",
                 stored_value, ", and is now ", value, "); repeat its command to resume it, or choose another folder");
  }
  return {};
}

VISOR_API Status RunFolder::check_empty() const {
  const Path found = VISOR_TRY(io::any_visible_entry(path_));
  return found.empty()
             ? Status()
             : error(ErrorCode::conflict, path_, ": holds ", found, " but no checkpoint; choose a new or empty folder");
}

}  // namespace visor::train
#endif
