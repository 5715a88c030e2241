#pragma once

#include "visor/core/host.hpp"

#include <map>
#include <span>
#include <string>

#include "visor/core/schema.hpp"
#include "visor/io/model_file.hpp"

namespace visor::train {

/// An open checkpoint. Its raw pieces stay in the file until they are read into their destination, so resuming never
/// holds a second copy of a large one, such as a replay buffer.
class CheckpointFile {
 public:
  static Result<CheckpointFile> open(const Path& path);

  io::Metadata metadata;

  /// Every entry that is not a raw piece.
  Result<StateDict> read_tensors() const;

  bool contains(const std::string& name) const { return pieces_.contains(name); }
  /// In bytes; 0 if there is no such piece.
  Index get_piece_size(const std::string& name) const { return contains(name) ? pieces_.at(name).bytes : 0; }
  /// False if the piece's size differs from the destination's, or on a read error.
  bool read_piece(const std::string& name, std::span<std::byte> destination) const;

 private:
  static constexpr std::string_view raw_prefix = schema::file::raw_prefix;

  CheckpointFile(Path path, io::File file) : path_(std::move(path)), file_(std::move(file)) {}

  /// Uses only the open handle, since a running trainer may replace the file at the path.
  Status read_header();

  Path path_;
  io::File file_;
  std::map<std::string, io::TensorEntry> pieces_;
};

}  // namespace visor::train

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::train {

VISOR_API Result<CheckpointFile> CheckpointFile::open(const Path& path) {
  io::File file = VISOR_TRY(io::open_file(path, "rbe"));
  CheckpointFile checkpoint(path, std::move(file));
  VISOR_TRY(io::add_path_context(path, checkpoint.read_header()));
  return checkpoint;
}

VISOR_API Result<StateDict> CheckpointFile::read_tensors() const {
  const auto is_tensor = [](const std::string& name) { return !name.starts_with(raw_prefix); };
  StateDict tensors = VISOR_TRY(io::read_safetensors(path_, is_tensor)).tensors;
  VISOR_TRY(io::add_path_context(path_, io::check_finite(tensors)));
  return tensors;
}

VISOR_API bool CheckpointFile::read_piece(const std::string& name, std::span<std::byte> destination) const {
  if (get_piece_size(name) != std::ssize(destination)) return false;
  if (destination.empty()) return true;
  return fseeko(file_.get(), pieces_.at(name).offset, SEEK_SET) == 0 &&
         std::fread(destination.data(), 1, destination.size(), file_.get()) == destination.size();
}

VISOR_API Status CheckpointFile::read_header() {
  if (fseeko(file_.get(), 0, SEEK_END) != 0) return error(ErrorCode::io_failure, "the file is not seekable");
  const Index file_size = ftello(file_.get());
  if (fseeko(file_.get(), 0, SEEK_SET) != 0) return error(ErrorCode::io_failure, "the file is not seekable");
  const std::string prefix = VISOR_TRY(io::read_bytes(file_.get(), std::clamp<Index>(file_size, 0, 9)));
  const Index header_size = std::min(file_size, VISOR_TRY(io::safetensors_header_size(prefix)));
  if (fseeko(file_.get(), 0, SEEK_SET) != 0) return error(ErrorCode::io_failure, "the file is not seekable");
  const std::string bytes = VISOR_TRY(io::read_bytes(file_.get(), header_size));
  const io::SafetensorsHeader header = VISOR_TRY(io::parse_safetensors_header(bytes, file_size));
  metadata = header.metadata;
  for (const io::TensorEntry& entry : header.entries) {
    if (entry.type == "U8" && entry.name.starts_with(raw_prefix)) pieces_[entry.name.substr(raw_prefix.size())] = entry;
  }
  return io::check_kind(metadata, schema::kind::checkpoint);
}

}  // namespace visor::train
#endif
