// Netpbm images: PBM, PGM and PPM as text or binary (P1 to P6), and PAM (P7). ffmpeg sends decoded frames this way too.
#pragma once

#include "visor/core/host.hpp"

#include <charconv>
#include <string_view>

#include "visor/image/image.hpp"
#include "visor/io/bytes.hpp"

namespace visor::io {

inline bool is_netpbm(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '7';
}

class NetpbmDecoder {
 public:
  /// RGB with samples scaled to the full range of 8 bits or, if the file's maximum is above 255, of 16.
  static Result<Image> decode(std::string_view bytes, Index max_pixels) {
    NetpbmDecoder decoder(bytes);
    VISOR_TRY(decoder.parse_header());
    if (decoder.size_.height > max_pixels / decoder.size_.width)
      return error(ErrorCode::limit_exceeded, "the picture is ", decoder.size_, ", past the limit of ", max_pixels,
                   " pixels");
    return decoder.parse_pixels();
  }

 private:
  explicit NetpbmDecoder(std::string_view bytes) : format_(bytes[1] - '0'), rest_(bytes.substr(2)) {}

  bool is_text() const { return format_ <= 3; }
  bool is_bitmap() const { return format_ == 1 || format_ == 4; }

  /// Skips white space and comments. Empty at the end of the file.
  std::string_view read_token(std::size_t max_length = std::string_view::npos) {
    constexpr std::string_view separators = "# \t\r\n\v\f";
    while (!rest_.empty() && separators.contains(rest_[0]))
      rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.find_first_of("\r\n"), rest_.size()) : 1);
    std::string_view token = rest_.substr(0, max_length);
    token = token.substr(0, token.find_first_of(separators));
    rest_.remove_prefix(token.size());
    return token;
  }

  /// Negative if the next token is not a count.
  Index read_integer(std::size_t max_length = std::string_view::npos) {
    const std::string_view token = read_token(max_length);
    Index value = -1;
    return std::from_chars(token.begin(), token.end(), value).ptr == token.end() ? value : -1;
  }

  Status parse_header() {
    if (format_ == 7) {
      for (std::string_view key = read_token(); !key.empty() && key != "ENDHDR"; key = read_token()) {
        if (key == "WIDTH") size_.width = read_integer();
        if (key == "HEIGHT") size_.height = read_integer();
        if (key == "DEPTH") channel_count_ = read_integer();
        if (key == "MAXVAL") max_value_ = read_integer();
      }
    } else {
      size_.width = read_integer();
      size_.height = read_integer();
      channel_count_ = format_ % 3 == 0 ? 3 : 1;
      max_value_ = is_bitmap() ? 1 : read_integer();
    }
    if (std::min({size_.width, size_.height, channel_count_, max_value_}) < 1 || channel_count_ > 4 ||
        max_value_ > 65535 || rest_.empty())
      return error(ErrorCode::invalid_data, "the Netpbm header is damaged");
    rest_.remove_prefix(1);
    return {};
  }

  /// Sample `index` of the raster. A text file must be read in order.
  Index read_sample(Index index) {
    if (format_ == 1) return 1 - read_integer(1);  // in a bitmap, 1 is black
    if (is_text()) return read_integer();
    if (format_ == 4) {
      const Index column = index % size_.width;
      const auto byte = static_cast<std::uint8_t>(rest_[index / size_.width * divide_up(size_.width, 8) + column / 8]);
      return 1 - (byte >> (7 - column % 8) & 1);
    }
    if (max_value_ > 255) return static_cast<Index>(read_number(rest_, 2 * index, 2, std::endian::big));
    return static_cast<std::uint8_t>(rest_[index]);
  }

  Result<Image> parse_pixels() {
    const Index sample_bytes = max_value_ > 255 ? 2 : 1, full_scale = max_value_ > 255 ? 65535 : 255;
    const Index min_row_bytes = format_ == 4 ? divide_up(size_.width, 8) : size_.width * channel_count_ * sample_bytes;
    if (std::ssize(rest_) + (is_text() ? 1 : 0) < size_.height * min_row_bytes)
      return error(ErrorCode::invalid_data, "the Netpbm file is cut off");
    Image image(size_, sample_bytes);
    for (Index pixel = 0; pixel < size_.height * size_.width; ++pixel) {
      std::array<Index, 4> samples{};
      for (Index c = 0; c < channel_count_; ++c) {
        const Index value = read_sample(pixel * channel_count_ + c);
        if (value < 0 || value > max_value_)
          return error(ErrorCode::invalid_data, "the Netpbm file is cut off, or has a sample outside 0 to ",
                       max_value_);
        samples[c] = max_value_ == full_scale ? value : (value * full_scale + max_value_ / 2) / max_value_;
      }
      for (Index c = 0; c < 3; ++c)
        image.set_sample(3 * pixel + c, static_cast<std::uint16_t>(samples[channel_count_ < 3 ? 0 : c]));
    }
    return image;
  }

  int format_;
  std::string_view rest_;
  Size2 size_;
  Index channel_count_ = 0, max_value_ = 0;
};

}  // namespace visor::io
