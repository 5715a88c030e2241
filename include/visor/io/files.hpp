// Reading whole files, and replacing them atomically. Every error starts with the file's name.
#pragma once

#include "visor/core/host.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "visor/core/config.hpp"
#include "visor/core/error.hpp"

namespace visor {

using Path = std::filesystem::path;

namespace io {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

inline ErrorCode to_error_code(std::error_code cause) {
  if (cause == std::errc::no_such_file_or_directory) return ErrorCode::not_found;
  if (cause == std::errc::file_exists) return ErrorCode::conflict;
  if (cause == std::errc::not_enough_memory) return ErrorCode::out_of_memory;
  return ErrorCode::io_failure;
}

/// For a system call that has just failed.
inline Error system_error(const Path& path) {
  const std::error_code cause(errno, std::generic_category());
  return error(to_error_code(cause), path, ": ", cause.message());
}

/// The result, with the file's name put before its error.
template <class T>
Result<T> add_path_context(const Path& path, Result<T> result) {
  if (!result) return error(path, ": ", result.error());
  return result;
}

VISOR_API std::string lower_case_extension(const Path& path);

VISOR_API bool is_folder(const Path& path);
VISOR_API bool path_exists(const Path& path);

/// The absolute path with links followed, as far as it exists.
VISOR_API Path resolved(const Path& path);

/// Whether `path` is `folder` or lies below it.
VISOR_API bool is_within(const Path& path, const Path& directory);

/// Also refuses folders, pipes and devices.
VISOR_API Result<Index> file_size(const Path& path);

VISOR_API Result<File> open_file(const Path& path, const char* mode);

VISOR_API Result<std::string> read_bytes(std::FILE* file, Index count);

VISOR_API Result<std::string> read_file(const Path& path, Index max_bytes);

VISOR_API Status make_folder(const Path& directory);

/// The name of something in the folder that is not hidden; empty if there is none, or no such folder.
VISOR_API Result<Path> any_visible_entry(const Path& directory);

VISOR_API Status check_unused(const Path& directory);
/// Passes if there is no such file, or if it starts with `signature`.
VISOR_API Status check_is_earlier_export(const Path& path, std::string_view signature);

/// "frame_0012"
VISOR_API std::string numbered(const char* stem, Index number, Index digits);

/// A hidden file beside `path`, which takes its place when complete and is removed otherwise.
class TemporaryFile {
 public:
  explicit TemporaryFile(const Path& path)
      : final_path_(path), temporary_path_(path.parent_path() / text(prefix, path.filename())) {}
  TemporaryFile(TemporaryFile&& other) noexcept
      : final_path_(std::move(other.final_path_)), temporary_path_(std::exchange(other.temporary_path_, {})) {}
  ~TemporaryFile();

  static constexpr std::string_view prefix = ".draft-";
  const Path& path() const { return temporary_path_; }
  Status publish();

 private:
  Path final_path_, temporary_path_;
};

/// Whether to wait until the bytes are on the disk, and so safe from a power cut too.
enum class Durable { no, yes };

/// `path` holds either what it held before or all that `write` wrote, whenever the program dies or the disk fills.
VISOR_API Status replace_file(const Path& path, const std::function<void(std::FILE*)>& write, Durable durable);

VISOR_API Status write_file(const Path& path, std::string_view bytes, Durable durable = Durable::no);

}  // namespace io
}  // namespace visor

#ifdef VISOR_TRAINER_DEFINITIONS
#include <format>

namespace visor::io {

VISOR_API std::string lower_case_extension(const Path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return extension;
}

VISOR_API bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

VISOR_API bool path_exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

VISOR_API Path resolved(const Path& path) {
  std::error_code ignored;
  const Path full = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  return full.has_filename() ? full : full.parent_path();
}

VISOR_API bool is_within(const Path& path, const Path& directory) {
  const Path inner = resolved(path), outer = resolved(directory);
  return !outer.empty() && std::ranges::mismatch(outer, inner).in1 == outer.end();
}

VISOR_API Result<Index> file_size(const Path& path) {
  std::error_code error_code;
  const auto size = std::filesystem::file_size(path, error_code);
  if (error_code == std::errc::not_supported) return error(ErrorCode::invalid_argument, path, ": not an ordinary file");
  if (error_code == std::errc::is_a_directory)
    return error(ErrorCode::invalid_argument, path, ": this is a folder; name a file in it");
  if (error_code) return error(to_error_code(error_code), path, ": ", error_code.message());
  return static_cast<Index>(size);
}

VISOR_API Result<File> open_file(const Path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  if (!file) return system_error(path);
  return file;
}

VISOR_API Result<std::string> read_bytes(std::FILE* file, Index count) {
  std::string bytes(count, '\0');
  if (std::fread(bytes.data(), 1, bytes.size(), file) != bytes.size())
    return error(std::ferror(file) != 0 ? ErrorCode::io_failure : ErrorCode::invalid_data,
                 "the file ends early or cannot be read");
  return bytes;
}

VISOR_API Result<std::string> read_file(const Path& path, Index max_bytes) {
  const Index size = VISOR_TRY(io::file_size(path));
  if (size > max_bytes)
    return error(ErrorCode::limit_exceeded, path, ": ", size, " bytes is past the limit of ", max_bytes);
  return add_path_context(path, read_bytes(VISOR_TRY(open_file(path, "rbe")).get(), size));
}

VISOR_API Status make_folder(const Path& directory) {
  std::error_code error_code;
  if (!directory.empty()) std::filesystem::create_directories(directory, error_code);
  if (error_code)
    return error(to_error_code(error_code), directory, ": cannot make this folder: ", error_code.message());
  return {};
}

VISOR_API Result<Path> any_visible_entry(const Path& directory) {
  std::error_code error_code;
  if (!path_exists(directory)) return Path();
  for (std::filesystem::directory_iterator entry(directory, error_code), end; !error_code && entry != end;
       entry.increment(error_code)) {
    if (!entry->path().filename().string().starts_with('.')) return entry->path().filename();
  }
  if (error_code) return error(to_error_code(error_code), directory, ": ", error_code.message());
  return Path();
}

VISOR_API Status check_is_earlier_export(const Path& path, std::string_view signature) {
  if (!path_exists(path)) return {};
  VISOR_TRY(io::file_size(path));
  Result<std::string> start = read_bytes(VISOR_TRY(open_file(path, "rbe")).get(), std::ssize(signature));
  if (start && *start == signature) return {};
  return error(ErrorCode::conflict, path, ": this file exists and is not an earlier export");
}

VISOR_API Status check_unused(const Path& directory) {
  const Path entry_name = VISOR_TRY(any_visible_entry(directory));
  return entry_name.empty()
             ? Status()
             : error(ErrorCode::conflict, directory, ": holds ", entry_name, "; choose a new or empty folder");
}

VISOR_API TemporaryFile::~TemporaryFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

VISOR_API std::string numbered(const char* stem, Index number, Index digits) {
  return std::format("{}{:0{}}", stem, number, digits);
}

VISOR_API Status TemporaryFile::publish() {
  if (std::rename(temporary_path_.c_str(), final_path_.c_str()) != 0) return system_error(final_path_);
  temporary_path_.clear();
  return {};
}

VISOR_API Status replace_file(const Path& path, const std::function<void(std::FILE*)>& write, Durable durable) {
  TemporaryFile temporary(path);
  File file(std::fopen(temporary.path().c_str(), "wbe"));
  if (!file) return system_error(path);
  write(file.get());
  if (std::ferror(file.get()) != 0 || std::fflush(file.get()) != 0) return system_error(path);
  if (durable == Durable::yes && fsync(fileno(file.get())) != 0) return system_error(path);
  if (std::fclose(file.release()) != 0) return system_error(path);
  return temporary.publish();
}

VISOR_API Status write_file(const Path& path, std::string_view bytes, Durable durable) {
  return replace_file(path, [bytes](std::FILE* file) { std::fwrite(bytes.data(), 1, bytes.size(), file); }, durable);
}

}  // namespace visor::io
#endif
