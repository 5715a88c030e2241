// Uncompressed RGB frames as a Matroska stream, which gives ffmpeg each frame's timestamp through a pipe.
#pragma once

#include "visor/core/host.hpp"

#include <cmath>

#include "visor/core/shape.hpp"
#include "visor/io/bytes.hpp"

namespace visor::io::matroska {

enum class Id : std::uint32_t {
  header = 0x1A45DFA3,
  doc_type = 0x4282,
  segment = 0x18538067,
  info = 0x1549A966,
  timestamp_scale = 0x2AD7B1,
  tracks = 0x1654AE6B,
  track = 0xAE,
  track_number = 0xD7,
  track_type = 0x83,
  codec = 0x86,
  default_duration = 0x23E383,
  video = 0xE0,
  width = 0xB0,
  height = 0xBA,
  pixel_format = 0x2EB524,
  cluster = 0x1F43B675,
  timestamp = 0xE7,
  simple_block = 0xA3
};

/// An ID, and the length of its content in seven bytes.
inline std::string encode_element_header(Id id, std::uint64_t length) {
  const auto number = static_cast<std::uint32_t>(id);
  return text(number_as_bytes(number, divide_up(std::bit_width(number), 8), std::endian::big), "\1",
              number_as_bytes(length, 7, std::endian::big));
}
inline std::string encode_element(Id id, const std::string& content) {
  return encode_element_header(id, content.size()) + content;
}
inline std::string encode_element(Id id, Index value) {
  return encode_element(id, number_as_bytes(value, 8, std::endian::big));
}

/// One video track with timestamps in milliseconds, in a segment of unknown length.
inline std::string encode_stream_header(Size2 size, double mean_frame_rate) {
  const std::string video = encode_element(Id::width, size.width) + encode_element(Id::height, size.height) +
                            encode_element(Id::pixel_format, "RGB\x18");
  const std::string track = encode_element(Id::track_number, 1) + encode_element(Id::track_type, 1) +
                            encode_element(Id::codec, "V_UNCOMPRESSED") +
                            encode_element(Id::default_duration, std::lround(1e9 / mean_frame_rate)) +
                            encode_element(Id::video, video);
  return encode_element(Id::header, encode_element(Id::doc_type, "matroska")) +
         encode_element_header(Id::segment, ~std::uint64_t{0}) +
         encode_element(Id::info, encode_element(Id::timestamp_scale, 1'000'000)) +
         encode_element(Id::tracks, encode_element(Id::track, track));
}

/// The frame's `byte_count` bytes follow this.
inline std::string encode_frame_header(Index milliseconds, std::size_t byte_count) {
  const std::string block("\x81\0\0\x80", 4);  // track 1, at the cluster's time, a key frame
  const std::string content = encode_element(Id::timestamp, milliseconds) +
                              encode_element_header(Id::simple_block, block.size() + byte_count) + block;
  return encode_element_header(Id::cluster, content.size() + byte_count) + content;
}

}  // namespace visor::io::matroska
