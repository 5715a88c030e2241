#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "visor/core/shape.hpp"

namespace visor {

/// Black is -1, and full brightness 1.
inline float byte_to_level(std::uint8_t byte) { return static_cast<float>(byte) / 127.5F - 1; }

/// RGB pixels, row by row with no gaps.
struct Image {
  Size2 size;
  Index sample_bytes = 1;  ///< 2 for 16-bit samples, in the processor's byte order
  std::vector<std::uint8_t> bytes;

  Image() = default;
  explicit Image(Size2 pixels, Index bytes_per_sample = 1)
      : size(pixels), sample_bytes(bytes_per_sample), bytes(3 * pixels.height * pixels.width * bytes_per_sample) {}

  /// Sample number `i`: 0 to 255, or to 65535.
  std::uint16_t get_sample(Index i) const {
    if (sample_bytes == 1) return bytes[i];
    std::uint16_t sample = 0;
    std::memcpy(&sample, &bytes[2 * i], 2);
    return sample;
  }
  void set_sample(Index i, std::uint16_t sample) {
    if (sample_bytes == 1) {
      bytes[i] = static_cast<std::uint8_t>(sample);
    } else {
      std::memcpy(&bytes[2 * i], &sample, 2);
    }
  }

  /// Sample number `i`, with black at -1 and full brightness at 1.
  float level(Index i) const {
    return sample_bytes == 1 ? byte_to_level(bytes[i]) : static_cast<float>(get_sample(i)) / 32767.5F - 1;
  }
};

/// The nearest 8-bit sample to a level in [-1, 1]. NaN gives black.
inline std::uint8_t level_to_byte(float level) {
  return static_cast<std::uint8_t>(std::min(255.F, std::max(0.F, level * 127.5F + 128)));
}

/// Calls convert(from, to) on runs of 64, a fixed count that compilers vectorise. The last run is padded with zeros.
template <class From, class To, class Convert>
void in_runs(const From* from, Index count, To* to, const Convert& convert) {
  constexpr Index run = 64;
  for (Index first = 0; first < count; first += run) {
    From in[run] = {};
    To out[run];
    const bool is_whole = first + run <= count;
    is_whole ? std::memcpy(in, from + first, sizeof in) : std::memcpy(in, from + first, (count - first) * sizeof(From));
    for (Index i = 0; i < run; ++i) out[i] = convert(in[i]);
    is_whole ? std::memcpy(to + first, out, sizeof out) : std::memcpy(to + first, out, (count - first) * sizeof(To));
  }
}

inline void bytes_to_levels(const std::uint8_t* bytes, Index count, float* levels) {
  in_runs(bytes, count, levels, [](std::uint8_t byte) { return byte_to_level(byte); });
}

/// Returns false if a level was NaN.
inline bool levels_to_bytes(const float* levels, Index count, std::uint8_t* bytes) {
  int nans = 0;
  in_runs(levels, count, bytes, [&nans](float level) {
    nans |= std::isnan(level) ? 1 : 0;
    return level_to_byte(level);
  });
  return nans == 0;
}

/// Applies an EXIF orientation, 1 to 8: where the stored picture's first row and first column belong.
inline Image upright(Image stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool rows_reversed = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool columns_reversed = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const auto [height, width] = stored.size;
  const Index pixel = 3 * stored.sample_bytes;
  Image result(transposed ? Size2(width, height) : stored.size, stored.sample_bytes);
  for (Index row = 0; row < height; ++row) {
    for (Index column = 0; column < width; ++column) {
      const Index i = rows_reversed ? height - 1 - row : row, j = columns_reversed ? width - 1 - column : column;
      std::copy_n(&stored.bytes[(row * width + column) * pixel], pixel,
                  &result.bytes[(transposed ? j * height + i : i * width + j) * pixel]);
    }
  }
  return result;
}

}  // namespace visor
