// Files of the Hugging Face hub, fetched with curl into the cache that the hub's own clients use.
#pragma once

#include <functional>

#include "visor/io/files.hpp"

namespace visor::io {

/// One version of one file.
struct HubFile {
  std::string repository, revision, name, sha256;
  Index byte_count;
};

VISOR_API Result<std::string> compute_sha256(std::string_view bytes);

VISOR_API Result<std::string> compute_file_sha256(const Path& path);

/// The file's path in the cache. It is downloaded first, unless a copy with the right checksum is there.
/// on_progress gets the number of bytes so far. HF_HOME, HF_HUB_CACHE, HF_ENDPOINT and HF_HUB_OFFLINE apply.
VISOR_API Result<Path> fetch_hub_file(const HubFile& file, const std::function<void(Index)>& on_progress = {});

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <array>

#include "visor/io/cache.hpp"
#include "visor/io/process.hpp"

namespace visor::io {

VISOR_API Result<std::string> compute_sha256(std::string_view bytes) {
  Process process = VISOR_TRY(Process::start({"sha256sum"}));
  process.write(bytes);  // if it has stopped reading, finish() has the reason
  return VISOR_TRY(process.finish()).substr(0, 64);
}

VISOR_API Result<std::string> compute_file_sha256(const Path& path) {
  return compute_sha256(VISOR_TRY(read_file(path, Index{1} << 31)));
}

namespace detail {

inline Result<Path> get_hub_cache_directory() {
  if (const auto directory = get_environment_variable("HF_HUB_CACHE")) return Path(*directory);
  if (const auto home = get_environment_variable("HF_HOME")) return Path(*home) / "hub";
  return VISOR_TRY(get_cache_directory()) / "huggingface" / "hub";
}

inline bool is_hub_offline() {
  const std::string value = get_environment_variable("HF_HUB_OFFLINE").value_or("0");
  return value.starts_with('1') || std::string_view("tTyY").contains(value[0]) || value == "ON" || value == "on";
}

inline bool has_sha256(const Path& path, const std::string& expected) {
  Result<std::string> actual = compute_file_sha256(path);
  return actual && *actual == expected;
}

/// The bytes stay in memory until they are verified, so an interrupted download leaves nothing behind.
inline Result<std::string> download_hub_file(const HubFile& file, const std::function<void(Index)>& on_progress) {
  const std::string endpoint = get_environment_variable("HF_ENDPOINT").value_or("https://huggingface.co");
  const std::string url = text(endpoint, "/", file.repository, "/resolve/", file.revision, "/", file.name);
  Process curl = VISOR_TRY(Process::start({"curl", "--silent", "--show-error", "--fail", "--location", "--globoff",
                                           "--connect-timeout", "30", "--speed-time", "120", "--url", url}));
  std::string bytes;
  std::array<char, 1 << 16> block{};
  for (std::size_t count = block.size(); count == block.size();) {
    count = std::fread(block.data(), 1, block.size(), curl.output());
    bytes.append(block.data(), count);
    if (std::ssize(bytes) > file.byte_count)
      return error(ErrorCode::invalid_data, url, ": longer than the expected ", file.byte_count, " bytes");
    if (on_progress && count > 0) on_progress(std::ssize(bytes));
  }
  VISOR_TRY(add_path_context(url, curl.finish()));
  if (const std::string actual = VISOR_TRY(compute_sha256(bytes)); actual != file.sha256)
    return error(ErrorCode::invalid_data, url, ": its SHA-256 is ", actual, ", expected ", file.sha256);
  return bytes;
}

}  // namespace detail

VISOR_API Result<Path> fetch_hub_file(const HubFile& file, const std::function<void(Index)>& on_progress) {
  std::string model = "models--" + file.repository;
  if (const std::size_t slash = model.find('/'); slash != std::string::npos) model.replace(slash, 1, "--");
  const Path cache = VISOR_TRY(detail::get_hub_cache_directory());
  const Path blob = cache / model / "blobs" / file.sha256;
  const Path snapshot = cache / model / "snapshots" / file.revision / file.name;
  for (const Path& path : {snapshot, blob}) {
    if (detail::has_sha256(path, file.sha256)) return path;
  }
  if (detail::is_hub_offline())
    return error(ErrorCode::not_found, "HF_HUB_OFFLINE is set, and ", cache, " has no valid copy");

  const File lock = VISOR_TRY(lock_file(cache / ".locks" / model / (file.sha256 + ".lock")));
  if (detail::has_sha256(blob, file.sha256)) return blob;  // another process held the lock
  VISOR_TRY(make_folder(blob.parent_path()));
  VISOR_TRY(write_file(blob, VISOR_TRY(detail::download_hub_file(file, on_progress)), Durable::yes));
  // The hub's own clients look for this link. They make it themselves if it is missing.
  std::error_code ignored;
  std::filesystem::create_directories(snapshot.parent_path(), ignored);
  std::filesystem::create_symlink(blob.lexically_relative(snapshot.parent_path()), snapshot, ignored);
  return blob;
}

}  // namespace visor::io
#endif
