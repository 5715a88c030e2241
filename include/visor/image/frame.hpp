// A camera's frame, where it lies and as it is encoded.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "visor/core/shape.hpp"

namespace visor {

/// The YUV kinds are BT.601 with limited range, as webcams give. NV12 and NV21 have a plane of interleaved U and V
/// after the luma rows. I420 has a U plane and then a V plane, of half the stride; YV12 has V first. A Bayer mosaic has
/// 8 bits a sample, and is named by its top left 2x2 cell.
enum class Encoding {
  rgb,
  bgr,
  rgba,
  bgra,
  mono,
  yuyv,
  uyvy,
  nv12,
  nv21,
  i420,
  yv12,
  bayer_rggb,
  bayer_grbg,
  bayer_gbrg,
  bayer_bggr
};
inline constexpr std::array<const char*, 15> encoding_names = {
    "rgb",  "bgr",  "rgba", "bgra",       "mono",       "yuyv",       "uyvy",      "nv12",
    "nv21", "i420", "yv12", "bayer_rggb", "bayer_grbg", "bayer_gbrg", "bayer_bggr"};

struct Frame {
  static constexpr Index max_side = 8192;

  const std::uint8_t* pixels = nullptr;  ///< of any alignment
  Index width = 0, height = 0;
  Index stride = 0;  ///< bytes from one row to the next; 0 if they have no gaps
  Encoding encoding = Encoding::rgb;

  bool is_yuv() const { return encoding >= Encoding::yuyv && encoding <= Encoding::yv12; }
  bool is_planar() const { return encoding >= Encoding::nv12 && encoding <= Encoding::yv12; }
  bool is_bayer() const { return encoding >= Encoding::bayer_rggb; }
  /// In the first plane.
  Index get_pixel_bytes() const {
    constexpr std::array<Index, 7> packed = {3, 3, 4, 4, 1, 2, 2};
    return encoding <= Encoding::uyvy ? packed[static_cast<int>(encoding)] : 1;
  }
  Index row_bytes() const {
    const bool has_pixel_pairs = encoding >= Encoding::yuyv && encoding <= Encoding::nv21;
    return (has_pixel_pairs ? round_up(width, 2) : width) * get_pixel_bytes();
  }
  Index row_stride() const { return stride != 0 ? stride : row_bytes(); }
  Index bytes() const {
    if (!is_planar()) return height * row_stride();
    const Index chroma_row_bytes = encoding >= Encoding::i420 ? round_up(row_stride(), 2) : row_stride();
    return height * row_stride() + divide_up(height, 2) * chroma_row_bytes;
  }
  bool has_valid_layout() const {
    return encoding >= Encoding::rgb && encoding <= Encoding::bayer_bggr &&
           std::min(width, height) >= (is_bayer() ? 2 : 1) && std::max(width, height) <= max_side &&
           row_stride() >= row_bytes() && stride <= 8 * max_side;
  }

  /// Writes `count` pixels of one row as RGB.
  void read(Index row, Index first, Index count, std::uint8_t* rgb) const {
    if (is_yuv()) return read_yuv(row, first, count, rgb);
    if (is_bayer()) return read_bayer(row, first, count, rgb);
    const Index step = get_pixel_bytes();
    const std::uint8_t* pixel = pixels + row * row_stride() + first * step;
    if (encoding == Encoding::rgb) return static_cast<void>(std::memcpy(rgb, pixel, 3 * count));
    const Index red = encoding == Encoding::bgr || encoding == Encoding::bgra ? 2 : 0;
    const Index green = encoding == Encoding::mono ? 0 : 1;
    for (; count-- > 0; pixel += step, rgb += 3) {
      rgb[0] = pixel[red];
      rgb[1] = pixel[green];
      rgb[2] = pixel[2 * green - red];
    }
  }

 private:
  /// Pixels 2k and 2k + 1 share u[k step] and v[k step].
  struct ChromaRow {
    const std::uint8_t *u, *v;
    Index step;
  };

  ChromaRow get_chroma_row(Index row) const {
    if (!is_planar()) {
      const std::uint8_t* u = pixels + row * row_stride() + (encoding == Encoding::yuyv ? 1 : 0);
      return {u, u + 2, 4};
    }
    const bool is_interleaved = encoding <= Encoding::nv21;
    const Index chroma_stride = is_interleaved ? row_stride() : divide_up(row_stride(), 2);
    const std::uint8_t* u = pixels + height * row_stride() + row / 2 * chroma_stride;
    const std::uint8_t* v = u + (is_interleaved ? 1 : divide_up(height, 2) * chroma_stride);
    if (encoding == Encoding::nv21 || encoding == Encoding::yv12) std::swap(u, v);
    return {u, v, is_interleaved ? 2 : 1};
  }

  /// R = 1.164 Y + 1.596 V,  G = 1.164 Y - 0.392 U - 0.813 V,  B = 1.164 Y + 2.017 U, in units of 2^-16
  void read_yuv(Index row, Index first, Index count, std::uint8_t* rgb) const {
    const auto to_byte = [](std::int32_t level) {
      return static_cast<std::uint8_t>(std::clamp<std::int32_t>(level >> 16, 0, 255));
    };
    const std::uint8_t* y = pixels + row * row_stride() + (encoding == Encoding::uyvy ? 1 : 0);
    const Index step = get_pixel_bytes();
    const ChromaRow chroma = get_chroma_row(row);
    for (Index x = first; x < first + count; ++x, rgb += 3) {
      const Index pair = (x >> 1) * chroma.step;
      const std::int32_t luma = 76309 * (y[x * step] - 16) + 32768;
      const std::int32_t u = chroma.u[pair] - 128, v = chroma.v[pair] - 128;
      rgb[0] = to_byte(luma + 104597 * v);
      rgb[1] = to_byte(luma - 25675 * u - 53279 * v);
      rgb[2] = to_byte(luma + 132201 * u);
    }
  }

  /// Bilinear demosaicing: a missing colour is the mean of its nearest samples. The borders reflect.
  void read_bayer(Index row, Index first, Index count, std::uint8_t* rgb) const {
    const Index red_index = static_cast<Index>(encoding) - static_cast<Index>(Encoding::bayer_rggb);  // in the cell
    const bool is_red_row = row % 2 == red_index / 2;
    const Index row_colour = is_red_row ? 0 : 2, column_colour = 2 - row_colour;
    const std::uint8_t* line = pixels + row * row_stride();
    const std::uint8_t* above = line + (row > 0 ? -row_stride() : row_stride());
    const std::uint8_t* below = line + (row + 1 < height ? row_stride() : -row_stride());
    for (Index x = first; x < first + count; ++x, rgb += 3) {
      const Index left = x > 0 ? x - 1 : 1, right = x + 1 < width ? x + 1 : x - 1;
      const int horizontal = line[left] + line[right], vertical = above[x] + below[x];
      const int diagonal = above[left] + above[right] + below[left] + below[right];
      const bool is_green = (x % 2 == red_index % 2) != is_red_row;
      rgb[row_colour] = static_cast<std::uint8_t>(is_green ? (horizontal + 1) / 2 : line[x]);
      rgb[1] = static_cast<std::uint8_t>(is_green ? line[x] : (horizontal + vertical + 2) / 4);
      rgb[column_colour] = static_cast<std::uint8_t>(is_green ? (vertical + 1) / 2 : (diagonal + 2) / 4);
    }
  }
};

enum class Channels { red, green, blue, grey, all };
inline constexpr std::array<const char*, 5> channel_names = {"red", "green", "blue", "grey", "all"};

/// The weights of R, G and B in a pixel's brightness, in 256ths.
inline constexpr std::array grey_weights = {77, 150, 29};
constexpr int get_channel_weight(Channels kept, int channel) {
  if (kept == Channels::grey) return grey_weights[channel];
  return channel == static_cast<int>(kept) ? 256 : 0;
}

/// One channel of RGB pixels; grey is BT.601's 0.299 R + 0.587 G + 0.114 B. `to` may be `rgb` itself.
inline void keep_channel(const std::uint8_t* rgb, Index count, Channels channel, std::uint8_t* to) {
  for (Index i = 0; i < count; ++i, rgb += 3)
    to[i] = channel == Channels::grey
                ? static_cast<std::uint8_t>(
                      (grey_weights[0] * rgb[0] + grey_weights[1] * rgb[1] + grey_weights[2] * rgb[2] + 128) >> 8)
                : rgb[static_cast<int>(channel)];
}

}  // namespace visor
