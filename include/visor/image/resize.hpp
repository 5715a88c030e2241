// The one resize of byte pictures, for training and the robot alike. Nothing is allocated.
#pragma once

#include <cmath>
#include <cstdint>

#include "visor/image/frame.hpp"

namespace visor {

inline constexpr Index max_resized_channels = 256;

/// Each output pixel is the rounded mean of the input pixels that it covers, so shrinking does not alias.
/// read(row, first column, count, bytes) fetches some input, and has space for three bytes a pixel at least.
template <Index max_channels, class Read>
void resize_rows(const Read& read, Size2 in, Index channels, std::uint8_t* to, Size2 out) {
  constexpr Index buffer_size = 768, chunk_size = 32;  // compilers vectorise a loop over whole chunks
  const Index most = buffer_size / std::max<Index>(channels, 3);
  std::uint8_t line[buffer_size] = {};
  std::uint32_t sums[buffer_size];  // down the rows of one output row, for the columns [first, last)
  for (Index i = 0; i < out.height; ++i) {
    const Index top = i * in.height / out.height, bottom = divide_up((i + 1) * in.height, out.height);
    Index first = 0, last = 0;
    if (in == out) {
      for (; first < in.width; first = last) {
        read(i, first, (last = std::min(in.width, first + most)) - first, line);
        to = std::copy_n(line, (last - first) * channels, to);
      }
      continue;
    }
    for (Index j = 0; j < out.width; ++j) {
      const Index left = j * in.width / out.width, right = divide_up((j + 1) * in.width, out.width);
      const auto area = static_cast<std::uint64_t>(bottom - top) * static_cast<std::uint64_t>(right - left);
      std::uint64_t totals[max_channels];
      std::fill_n(totals, channels, area / 2);
      for (Index column = left; column < right; ++column) {
        if (column < first || column >= last) {
          first = column;
          last = std::min(in.width, column + most);
          const Index chunk_count = divide_up((last - first) * channels, chunk_size);
          std::fill_n(sums, chunk_count * chunk_size, 0);
          for (Index row = top; row < bottom; ++row) {
            read(row, first, last - first, line);
            for (Index k = 0; k < chunk_count * chunk_size; ++k) sums[k] += line[k];
          }
        }
        for (Index c = 0; c < channels; ++c) totals[c] += sums[(column - first) * channels + c];
      }
      const bool fits_32_bits = area < 1U << 24U;  // a 32-bit processor divides longer numbers in software
      for (Index c = 0; c < channels; ++c) {
        *to++ = static_cast<std::uint8_t>(
            fits_32_bits ? static_cast<std::uint32_t>(totals[c]) / static_cast<std::uint32_t>(area) : totals[c] / area);
      }
    }
  }
}

/// Both pictures are dense, with `channels` bytes a pixel.
inline void resize_bytes(const std::uint8_t* from, Size2 in, Index channels, std::uint8_t* to, Size2 out) {
  require(channels <= max_resized_channels, "resize_bytes: ", channels, " channels is past the limit of ",
          max_resized_channels);
  const auto read = [=](Index row, Index first, Index count, std::uint8_t* line) {
    std::memcpy(line, from + (row * in.width + first) * channels, count * channels);
  };
  resize_rows<max_resized_channels>(read, in, channels, to, out);
}

/// A part of a picture, as the shares of it that are cut from each side.
struct Margins {
  float left = 0, top = 0, right = 0, bottom = 0;

  bool operator==(const Margins&) const = default;
  bool is_valid() const {
    return left >= 0 && top >= 0 && right >= 0 && bottom >= 0 && left + right < 1 && top + bottom < 1;
  }
};

/// Crops, keeps the channels asked for, and resizes.
inline void resize_frame(const Frame& frame, const Margins& cut, Channels channels, std::uint8_t* to, Size2 out) {
  const auto part = [](float share, Index side) { return Index{std::lround(share * static_cast<float>(side))}; };
  const Index top = std::min(part(cut.top, frame.height), frame.height - 1),
              left = std::min(part(cut.left, frame.width), frame.width - 1);
  const Size2 in(std::max<Index>(1, frame.height - top - part(cut.bottom, frame.height)),
                 std::max<Index>(1, frame.width - left - part(cut.right, frame.width)));
  const auto read = [&](Index row, Index first, Index count, std::uint8_t* line) {
    frame.read(top + row, left + first, count, line);
    if (channels != Channels::all) keep_channel(line, count, channels, line);
  };
  resize_rows<3>(read, in, channels == Channels::all ? 3 : 1, to, out);
}

}  // namespace visor
