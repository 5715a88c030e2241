// What stb_image does not check or read: whether a picture file is whole, and which way up it is.
#pragma once

#include "visor/core/host.hpp"

#include <optional>
#include <string_view>

#include "visor/core/error.hpp"
#include "visor/io/bytes.hpp"
#include "visor/io/netpbm.hpp"

namespace visor::io {

enum class ImageFormat { png, jpeg, bmp, netpbm, tiff, webp };

struct PictureStructure {
  ImageFormat format;
  int orientation = 1;  ///< EXIF's number; 1 is upright
};

/// The first value of an integer tag in a TIFF block's first directory, or in a later one.
inline std::optional<std::uint64_t> find_tiff_tag(std::string_view tiff, std::uint64_t tag, int directory_index = 0) {
  const std::endian order = tiff.starts_with("II") ? std::endian::little : std::endian::big;
  std::uint64_t directory = read_number(tiff, 4, 4, order);
  for (int k = 0; k < directory_index && directory != 0; ++k)
    directory = read_number(tiff, directory + 2 + 12 * read_number(tiff, directory, 2, order), 4, order);
  const std::uint64_t entries = directory == 0 ? 0 : read_number(tiff, directory, 2, order);
  for (std::uint64_t at = directory + 2; at < directory + 2 + 12 * entries && at + 12 <= tiff.size(); at += 12) {
    if (read_number(tiff, at, 2, order) != tag) continue;
    const std::uint64_t width = read_number(tiff, at + 2, 2, order) == 4 ? 4 : 2;
    const bool is_inline = width * read_number(tiff, at + 4, 4, order) <= 4;
    return read_number(tiff, is_inline ? at + 8 : read_number(tiff, at + 8, 4, order), width, order);
  }
  return std::nullopt;
}

inline int exif_orientation(std::string_view tiff) { return static_cast<int>(find_tiff_tag(tiff, 0x0112).value_or(1)); }

/// ffmpeg decodes what this refuses to wrong pixels, or not at all, depending on its version.
inline Result<PictureStructure> parse_tiff_structure(std::string_view bytes) {
  constexpr std::uint64_t width_tag = 256, bits_tag = 258, compression_tag = 259, sample_format_tag = 339;
  if (!find_tiff_tag(bytes, width_tag)) return error(ErrorCode::invalid_data, "the TIFF is cut off or damaged");
  if (find_tiff_tag(bytes, width_tag, 1) == find_tiff_tag(bytes, width_tag))  // a narrower one is a preview
    return error(ErrorCode::unsupported, "the TIFF has several pages; save each as a file");
  if (find_tiff_tag(bytes, sample_format_tag).value_or(1) != 1 || find_tiff_tag(bytes, bits_tag).value_or(1) > 16)
    return error(ErrorCode::unsupported,
                 "the TIFF has signed, floating-point or 32-bit samples, which have no fixed black and white");
  if (const std::uint64_t compression = find_tiff_tag(bytes, compression_tag).value_or(1);
      compression == 6 || compression == 7)
    return error(ErrorCode::unsupported, "JPEG compression in a TIFF is not supported");
  return PictureStructure{ImageFormat::tiff, exif_orientation(bytes)};
}

/// After "RIFF", a length and "WEBP", each chunk is a type, a length, and data padded to an even length.
inline Result<PictureStructure> parse_webp_structure(std::string_view bytes) {
  if (bytes.size() < 8 + read_number(bytes, 4, 4, std::endian::little))
    return error(ErrorCode::invalid_data, "the WebP is cut off");
  PictureStructure structure = {ImageFormat::webp};
  for (std::size_t at = 12; at + 8 <= bytes.size();) {
    const std::uint64_t length = read_number(bytes, at + 4, 4, std::endian::little);
    const std::string_view type = bytes.substr(at, 4), data = bytes.substr(at + 8, length);
    if (type == "ANIM") return error(ErrorCode::unsupported, "an animated WebP is not supported");
    if (type == "EXIF")
      structure.orientation = exif_orientation(data.substr(data.size() > 6 && data.starts_with("Exif") ? 6 : 0));
    at += 8 + length + length % 2;
  }
  return structure;
}

/// Segments are 0xFF, a marker and a length. In the pixel data between them, 0xFF is followed by 0 or a restart marker.
inline Result<PictureStructure> jpeg_structure(std::string_view bytes) {
  PictureStructure structure = {ImageFormat::jpeg};
  bool has_pixels = false;
  for (std::size_t at = bytes.find('\xFF', 2); at < bytes.size(); at = bytes.find('\xFF', at)) {
    const std::uint64_t marker = read_number(bytes, ++at, 1, std::endian::big);
    if (marker == 0xD9)
      return has_pixels ? Result<PictureStructure>(structure)
                        : error(ErrorCode::invalid_data, "the JPEG has no pixel data");
    if (marker <= 1 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8)) continue;
    const std::uint64_t length = read_number(bytes, at + 1, 2, std::endian::big);
    const std::string_view segment = bytes.substr(at + 1, length);
    if (marker == 0xE1 && segment.size() > 8 && segment.substr(2, 4) == "Exif") {
      structure.orientation = exif_orientation(segment.substr(8));
    }
    has_pixels = has_pixels || marker == 0xDA;
    at += 1 + length;
  }
  return error(ErrorCode::invalid_data, "the JPEG is cut off");
}

/// A PNG chunk is its data's length, a type, the data, and a checksum of those two.
inline std::string png_chunk(std::string_view type, std::string_view data) {
  const std::string body = text(type, data);
  return number_as_bytes(data.size(), 4, std::endian::big) + body +
         number_as_bytes(crc32<png_polynomial>(body), 4, std::endian::big);
}

inline Result<PictureStructure> png_structure(std::string_view bytes) {
  PictureStructure structure = {ImageFormat::png};
  for (std::size_t at = 8; at + 12 <= bytes.size();) {
    const std::uint64_t length = read_number(bytes, at, 4, std::endian::big);
    if (at + 12 + length > bytes.size()) break;
    const std::string_view body = bytes.substr(at + 4, 4 + length);
    const bool is_critical = body[0] >= 'A' && body[0] <= 'Z';  // viewers pass over faults in the others
    if (is_critical && crc32<png_polynomial>(body) != read_number(bytes, at + 8 + length, 4, std::endian::big)) {
      return error(ErrorCode::invalid_data, "the PNG is damaged (a checksum does not match)");
    }
    if (body.starts_with("IEND")) return structure;
    if (body.starts_with("eXIf")) structure.orientation = exif_orientation(body.substr(4));
    at += 12 + length;
  }
  return error(ErrorCode::invalid_data, "the PNG is cut off");
}

/// The format is told from the contents, whatever the file is called.
inline Result<PictureStructure> picture_structure(std::string_view bytes) {
  if (bytes.empty()) return error(ErrorCode::invalid_data, "the file is empty");
  if (bytes.starts_with("\x89PNG")) return png_structure(bytes);
  if (bytes.starts_with("\xFF\xD8")) return jpeg_structure(bytes);
  if (is_netpbm(bytes)) return PictureStructure{ImageFormat::netpbm};
  if (bytes.starts_with("II*") || bytes.starts_with(std::string_view("MM\0*", 4))) return parse_tiff_structure(bytes);
  if (bytes.size() > 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WEBP")
    return parse_webp_structure(bytes);
  if (!bytes.starts_with("BM"))
    return error(ErrorCode::unsupported, "not a PNG, JPEG, BMP, Netpbm, TIFF or WebP picture");
  if (bytes.size() < read_number(bytes, 2, 4, std::endian::little))
    return error(ErrorCode::invalid_data, "the BMP is cut off");
  return PictureStructure{ImageFormat::bmp};
}

}  // namespace visor::io
