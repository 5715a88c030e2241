// Finding the pictures in a folder as people keep them.
#pragma once

#include <string>
#include <vector>

#include "visor/io/files.hpp"

namespace visor::io {

/// Formats that visor cannot decode count too, so that they are reported and not passed over.
VISOR_API bool has_picture_name(const Path& path);

/// The pictures in a folder and its subfolders, in natural order. Hidden files, other kinds of file and
/// the masks of optical flow (see FlowSet) are left out.
VISOR_API Result<std::vector<Path>> list_pictures(const Path& folder);

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <algorithm>
#include <set>

#include "visor/io/file_order.hpp"

namespace visor::io {

VISOR_API bool has_picture_name(const Path& path) {
  static const std::set<std::string> extensions = {".png", ".jpg",  ".jpeg", ".jpe",  ".jfif", ".bmp",
                                                   ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif",
                                                   ".ppm", ".pgm",  ".pbm",  ".pnm",  ".pam",  ".tga"};
  return extensions.contains(lower_case_extension(path));
}

namespace detail {
inline Status add_pictures(const Path& folder, std::set<Path>& visited, std::vector<Path>& found) {
  std::error_code error_code;
  if (!visited.insert(std::filesystem::canonical(folder, error_code)).second) return {};  // a link back up the tree
  std::vector<Path> entries;
  for (std::filesystem::directory_iterator entry(folder, error_code), end; !error_code && entry != end;
       entry.increment(error_code)) {
    const std::string name = entry->path().filename().string();
    const bool is_clutter = name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
    const bool holds_masks = folder.filename() == "gt" && (name.starts_with("occlusion") || name == "invalid");
    if (is_clutter || holds_masks) continue;
    if (has_picture_name(entry->path()) || is_folder(entry->path())) entries.push_back(entry->path());
  }
  if (error_code) return error(to_error_code(error_code), folder, ": ", error_code.message());
  sort_naturally(entries);
  for (const Path& path : entries) {
    if (is_folder(path)) {
      VISOR_TRY(add_pictures(path, visited, found));
    } else {
      found.push_back(path);
    }
  }
  return {};
}
}  // namespace detail

VISOR_API Result<std::vector<Path>> list_pictures(const Path& folder) {
  if (path_exists(folder) && !is_folder(folder))
    return error(ErrorCode::invalid_argument, folder, ": not a folder; io::record_input turns a video into one");
  std::set<Path> visited;
  std::vector<Path> found;
  VISOR_TRY(detail::add_pictures(folder, visited, found));
  if (found.empty())
    return error(ErrorCode::not_found, folder, ": no pictures (PNG, JPEG, BMP, Netpbm, TIFF or WebP) in this folder");
  return found;
}

}  // namespace visor::io
#endif
