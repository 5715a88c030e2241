// Whether a video file is as long as its container says. ffmpeg plays a truncated file and exits with status 0.
#pragma once

#include "visor/core/host.hpp"

#include <bit>

#include "visor/io/bytes.hpp"
#include "visor/io/files.hpp"

namespace visor::io {
namespace detail {

/// Each function gives the file size that the container declares, or no more than the actual size if it declares none.
class ContainerReader {
 public:
  ContainerReader(std::FILE* file, std::uint64_t size) : file_(file), size_(size) {}

  std::uint64_t get_declared_size() const {
    const std::string magic = read_at(0, 8);
    if (magic.starts_with("RIFF")) return measure_riff();
    if (magic.starts_with("\x1A\x45\xDF\xA3")) return measure_matroska();
    if (magic.starts_with("GIF8")) return measure_gif();
    if (magic == "YUV4MPEG") return measure_y4m();
    if (magic.ends_with("ftyp") || magic.ends_with("moov") || magic.ends_with("wide")) return measure_mp4();
    return 0;
  }

 private:
  /// Bytes past the end read as 0.
  std::string read_at(std::uint64_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    if (pread(fileno(file_), bytes.data(), count, static_cast<off_t>(offset)) < 0) bytes.assign(count, '\0');
    return bytes;
  }
  std::uint64_t read_integer(std::uint64_t offset, std::size_t count, std::endian order = std::endian::big) const {
    return read_number(read_at(offset, count), 0, count, order);
  }

  /// AVI is a series of chunks: "RIFF" and a length, which is all ones in a stream.
  std::uint64_t measure_riff() const {
    std::uint64_t end = 0;
    while (read_at(end, 4) == "RIFF") {
      const std::uint64_t length = read_integer(end + 4, 4, std::endian::little);
      if (length == 0xFFFFFFFF) break;
      end += 8 + length;
    }
    return end;
  }

  /// MP4 and QuickTime are a series of boxes: a length and a type. Length 1 means that 64 bits of length follow.
  std::uint64_t measure_mp4() const {
    for (std::uint64_t offset = 0; offset < size_;) {
      std::uint64_t length = read_integer(offset, 4);
      if (length == 1) length = read_integer(offset + 8, 8);
      if (length < 8) break;
      if (length > size_ - offset) {  // other bytes here are a camera maker's trailer
        const std::string type = read_at(offset + 4, 4);
        return type == "mdat" || type == "moov" || type == "moof" ? offset + length : 0;
      }
      offset += length;
    }
    return 0;
  }

  /// Matroska is a header and a segment: each has a 4-byte ID and a length, whose leading zeros count its extra bytes.
  std::uint64_t measure_matroska() const {
    std::uint64_t end = 0;
    for (int element = 0; element < 2; ++element) {
      const unsigned width = 1 + std::countl_zero(static_cast<std::uint8_t>(read_integer(end + 4, 1) | 1U));
      const std::uint64_t unknown_length = (std::uint64_t{1} << (7 * width)) - 1;
      const std::uint64_t length = read_integer(end + 4, width) & unknown_length;
      if (length == unknown_length) return 0;
      end += 4 + width + length;
    }
    return end;
  }

  /// GIF is extensions ('!') and images (','), each ending in a chain of sub-blocks, up to a trailer.
  std::uint64_t measure_gif() const {
    const auto get_palette_size = [this](std::uint64_t offset) -> std::uint64_t {
      const std::uint64_t flags = read_integer(offset, 1);
      return (flags & 0x80U) != 0 ? 6U << (flags & 7U) : 0;
    };
    std::uint64_t end = 13 + get_palette_size(10);
    for (std::string kind = read_at(end, 1); kind == "!" || kind == ","; kind = read_at(end, 1)) {
      end += kind == "!" ? 2 : 11 + get_palette_size(end + 9);
      for (std::uint64_t length = 1; length != 0; end += 1 + length) length = read_integer(end, 1);
    }
    return end;
  }

  /// Y4M is a header line, then frames of one length that each start with "FRAME".
  std::uint64_t measure_y4m() const {
    for (std::uint64_t length = 4096; length < 2 * size_ + 4096 && length <= 1U << 28U; length *= 2) {
      const std::string start = read_at(0, length);
      const std::size_t first = start.find("FRAME\n"), second = start.find("FRAME\n", first + 1);
      if (second == std::string::npos) continue;
      const std::uint64_t frame_size = second - first;
      return first + (size_ - first + frame_size - 1) / frame_size * frame_size;
    }
    return 0;
  }

  std::FILE* file_;
  std::uint64_t size_;
};

}  // namespace detail

inline Status check_video_is_complete(const Path& path) {
  const auto size = static_cast<std::uint64_t>(VISOR_TRY(io::file_size(path)));
  const File file = VISOR_TRY(open_file(path, "rbe"));
  const std::uint64_t declared_size = detail::ContainerReader(file.get(), size).get_declared_size();
  if (declared_size <= size) return {};
  return error(ErrorCode::invalid_data, path, ": the video is cut off: it has ", size,
               " bytes, and its container declares at least ", declared_size,
               "; `ffmpeg -i INPUT -c copy OUTPUT` recovers what is there");
}

}  // namespace visor::io
