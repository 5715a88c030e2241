#pragma once

#include "visor/core/host.hpp"

#include <atomic>
#include <memory>
#include <vector>

#include "visor/core/schema.hpp"
#include "visor/io/picture_folder.hpp"
#include "visor/io/pictures.hpp"

namespace visor::io {

/// Says why a model cannot take a frame of this size, if it cannot.
using SizeCheck = std::function<Status(Size2)>;

/// Pictures that are known to be readable. As many as fit in the cache stay decoded; the rest are read when asked for.
class PictureSet {
 public:
  static constexpr Index default_cache_bytes = Index{512} << 20;

  /// Decodes every picture once, so that all bad ones are named now and not hours into the work.
  static Result<PictureSet> open(const std::vector<Path>& paths, Index cache_bytes = default_cache_bytes);

  /// The pictures that list_pictures finds.
  static Result<PictureSet> open_directory(const Path& directory, Index cache_bytes = default_cache_bytes);

  /// The pictures at `indices`, which share this set's cache.
  PictureSet select(const std::vector<Index>& indices) const;

  /// Names every picture whose size `check` refuses.
  Status check_sizes(const SizeCheck& check) const;

  /// For a reader that rounds to 8 bits: refuses 16-bit pictures of which none reaches a quarter of the range, such as
  /// depth in millimetres or a sensor's 12 bits.
  Status check_8_bit_conversion() const;

  Index size() const { return std::ssize(entries_); }
  const Path& path(Index i) const { return entries_[i].path; }
  Size2 picture_size(Index i) const { return entries_[i].size; }
  bool all_cached() const { return all_cached_; }

  /// Safe to call from several threads.
  Result<std::shared_ptr<const Image>> load(Index i) const;

  /// Changes when any picture's contents or their order does, but not when the folder moves.
  std::string fingerprint() const;

 private:
  struct Entry {
    Path path;
    Size2 size;
    std::uint32_t checksum = 0;
    std::shared_ptr<const Image> image;
    std::uint16_t max_16_bit_sample = 0;

    Status read(const Path& file, std::atomic<Index>& room);
  };

  std::vector<Entry> entries_;
  bool all_cached_ = false;
};

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/core/parallel.hpp"
#include "visor/io/bytes.hpp"
#include "visor/io/diagnostics.hpp"

namespace visor::io {

VISOR_API Status PictureSet::Entry::read(const Path& file, std::atomic<Index>& room) {
  const std::string bytes = VISOR_TRY(read_file(file, max_picture_bytes));
  Image decoded = VISOR_TRY(add_path_context(file, decode_picture(bytes)));
  // Not PNG's own polynomial: a chunk followed by its CRC always leaves the same remainder.
  *this = {file, decoded.size, crc32<castagnoli_polynomial>(bytes), nullptr};
  for (Index i = 0; decoded.sample_bytes == 2 && 2 * i < std::ssize(decoded.bytes); ++i)
    max_16_bit_sample = std::max(max_16_bit_sample, decoded.get_sample(i));
  const Index byte_count = std::ssize(decoded.bytes);
  if (room.fetch_sub(byte_count) >= byte_count) image = std::make_shared<const Image>(std::move(decoded));
  return {};
}

VISOR_API Result<PictureSet> PictureSet::open(const std::vector<Path>& paths, Index cache_bytes) {
  PictureSet set;
  set.entries_.resize(paths.size());
  std::vector<Error> errors(paths.size());
  std::atomic<Index> room = cache_bytes, next = 0;
  parallel_for(threads(), threads(), [&](Index, Index) {
    for (Index i = next++; i < set.size(); i = next++) {
      if (const Status read = set.entries_[i].read(paths[i], room); !read) errors[i] = read.error();
    }
  });
  ErrorList failures;
  for (Index i = 0; i < set.size(); ++i) {
    if (!errors[i].message.empty()) failures.add(paths[i], errors[i]);
  }
  VISOR_TRY(failures.to_status());
  set.all_cached_ = room >= 0;
  return set;
}

VISOR_API Result<PictureSet> PictureSet::open_directory(const Path& directory, Index cache_bytes) {
  const std::vector<Path> paths = VISOR_TRY(list_pictures(directory));
  return open(paths, cache_bytes);
}

VISOR_API PictureSet PictureSet::select(const std::vector<Index>& indices) const {
  PictureSet subset;
  for (const Index i : indices) subset.entries_.push_back(entries_[i]);
  subset.all_cached_ = all_cached_;
  return subset;
}

VISOR_API Status PictureSet::check_sizes(const SizeCheck& check) const {
  ErrorList failures;
  for (const Entry& entry : entries_) {
    if (const Status status = check(entry.size); !status) failures.add(entry.path, status.error());
  }
  return failures.to_status();
}

VISOR_API Status PictureSet::check_8_bit_conversion() const {
  const Entry* brightest = nullptr;
  for (const Entry& entry : entries_) {
    if (entry.max_16_bit_sample > (brightest != nullptr ? brightest->max_16_bit_sample : 0)) brightest = &entry;
  }
  if (brightest == nullptr || brightest->max_16_bit_sample >= 16384) return {};
  return error(ErrorCode::unsupported, brightest->path, ": the 16-bit samples reach only ",
               brightest->max_16_bit_sample, " of 65535, so 8-bit frames would have ",
               brightest->max_16_bit_sample / 256 + 1, " levels; scale depth or sensor data to the full range");
}

VISOR_API Result<std::shared_ptr<const Image>> PictureSet::load(Index i) const {
  if (entries_[i].image) return entries_[i].image;
  Entry again;
  std::atomic<Index> room = max_picture_bytes;
  VISOR_TRY(again.read(path(i), room));
  if (again.checksum != entries_[i].checksum)
    return error(ErrorCode::conflict, path(i), ": the picture changed while it was in use");
  return again.image;
}

VISOR_API std::string PictureSet::fingerprint() const {
  std::string checksums;
  for (const Entry& entry : entries_) checksums += number_as_bytes(entry.checksum, 4, std::endian::little);
  return text(size(), schema::setting_text::image_checksum, crc32<castagnoli_polynomial>(checksums));
}

}  // namespace visor::io
#endif
