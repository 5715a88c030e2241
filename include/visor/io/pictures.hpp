// Picture files: PNG, JPEG, BMP, Netpbm, TIFF and WebP in, and PNG out.
#pragma once

#include "visor/core/host.hpp"

#include <string>
#include <string_view>

#include "visor/image/image.hpp"
#include "visor/io/files.hpp"

namespace visor::io {

/// 8192 x 8192, which is above a phone's 50 megapixels.
inline constexpr Index max_picture_pixels = Index{1} << 26;
inline constexpr Index max_picture_bytes = Index{1} << 29;

/// Upright RGB at the file's own depth. Grey is repeated, and transparency is dropped. TIFF and WebP need ffmpeg.
VISOR_API Result<Image> decode_picture(std::string_view bytes);

/// A PNG at the image's own depth. `software` goes into the text field of that name.
VISOR_API std::string encode_png(const Image& image, std::string_view software = {});
VISOR_API bool is_png_made_by(const Path& path, std::string_view software);

inline Result<Image> read_picture(const Path& path) {
  return add_path_context(path, decode_picture(VISOR_TRY(read_file(path, max_picture_bytes))));
}

inline Status write_png(const Path& path, const Image& image, std::string_view software = {}) {
  return write_file(path, encode_png(image, software));
}

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include "visor/io/ffmpeg.hpp"
#include "visor/io/jpeg_tables.hpp"
#include "visor/io/picture_structure.hpp"
#include "visor/io/stb.hpp"

namespace visor::io {

inline Result<Image> decode_with_stb(std::string_view bytes) {
  const auto* data = reinterpret_cast<const stbi_uc*>(bytes.data());
  const int length = static_cast<int>(bytes.size());
  int width = 0, height = 0, channels = 0;
  if (bytes.starts_with("\x89PNG")) {  // stb_image would refuse a huge one without saying how large it is
    width = static_cast<int>(read_number(bytes, 16, 4, std::endian::big));
    height = static_cast<int>(read_number(bytes, 20, 4, std::endian::big));
  } else if (stbi_info_from_memory(data, length, &width, &height, &channels) == 0) {
    return error(ErrorCode::invalid_data,
                 "the picture is damaged, or of a kind that is not supported (such as a 12-bit or arithmetic JPEG)");
  }
  if (const Size2 size(std::abs(Index{height}), width); size.height * size.width > max_picture_pixels) {
    return error(ErrorCode::limit_exceeded, "the picture is ", size, ", past the limit of ", max_picture_pixels,
                 " pixels");
  }

  const bool wide = stbi_is_16_bit_from_memory(data, length) != 0;
  const std::unique_ptr<void, void (*)(void*)> pixels(
      wide ? static_cast<void*>(stbi_load_16_from_memory(data, length, &width, &height, &channels, 3))
           : stbi_load_from_memory(data, length, &width, &height, &channels, 3),
      stbi_image_free);
  if (!pixels)
    return error(ErrorCode::invalid_data, "the picture is damaged (",
                 stbi_failure_reason() != nullptr ? stbi_failure_reason() : "", ")");
  if (width <= 0 || height <= 0) return error(ErrorCode::invalid_data, "the picture has no pixels");
  Image image({height, width}, wide ? 2 : 1);
  std::memcpy(image.bytes.data(), pixels.get(), image.bytes.size());
  return image;
}

/// The result comes as PAM, which keeps grey and 16-bit samples exact.
inline Result<Image> decode_with_ffmpeg(std::string_view bytes, const char* codec) {
  const Arguments options = {"-xerror", "-noautorotate", "-threads", "1", "-max_pixels", text(max_picture_pixels)};
  const Arguments input = {"-f", "image2pipe", "-frame_size", text(bytes.size()), "-c:v", codec, "-i", "pipe:0"};
  const Arguments conversion = {"-frames:v", "1", "-sws_flags", "bilinear+accurate_rnd+full_chroma_int"};
  const Arguments output = {"-threads", "1", "-c:v", "pam", "-f", "image2pipe", "pipe:1"};
  // A TIFF's YCbCr has the full range, but ffmpeg's decoder leaves it untagged.
  const Arguments range = {"-vf", std::string_view(codec) == "tiff" ? "setrange=full" : "null"};
  Process ffmpeg = VISOR_TRY(start_ffmpeg({options, input, range, conversion, output}));
  ffmpeg.write(bytes);  // if ffmpeg has stopped reading, finish() says why
  Result<std::string> pam = ffmpeg.finish();
  if (pam && is_netpbm(*pam)) return NetpbmDecoder::decode(*pam, max_picture_pixels);
  return error(ErrorCode::invalid_data, "the picture is damaged, past the limit of ", max_picture_pixels,
               " pixels, or of a kind that ffmpeg's ", codec, " decoder does not support");
}

inline Result<Image> decode_pixels(std::string_view bytes, ImageFormat format) {
  switch (format) {
    case ImageFormat::netpbm: return NetpbmDecoder::decode(bytes, max_picture_pixels);
    case ImageFormat::tiff: return decode_with_ffmpeg(bytes, "tiff");
    case ImageFormat::webp: return decode_with_ffmpeg(bytes, "webp");
    case ImageFormat::jpeg: return decode_with_stb(add_default_huffman_tables(bytes));
    default: return decode_with_stb(bytes);
  }
}

VISOR_API Result<Image> decode_picture(std::string_view bytes) {
  if (std::ssize(bytes) > max_picture_bytes)
    return error(ErrorCode::limit_exceeded, "the picture is past the limit of ", max_picture_bytes, " bytes");
  const PictureStructure structure = VISOR_TRY(picture_structure(bytes));
  Image image = VISOR_TRY(decode_pixels(bytes, structure.format));
  return upright(std::move(image), structure.orientation);
}

/// The signature and the header chunk, after which the text goes.
inline constexpr Index png_header_size = 33;

inline std::string software_chunk(std::string_view software) {
  return png_chunk("tEXt", text(std::string_view("Software\0", 9), software));
}

/// stb_image_write has only 8-bit samples. An image without colour, such as depth, is stored as grey.
inline std::string encode_16_bit_png(const Image& image) {
  const auto [height, width] = image.size;
  bool is_grey = true;
  for (Index i = 0; is_grey && i < 3 * height * width; ++i)
    is_grey = image.get_sample(i) == image.get_sample(i / 3 * 3);
  std::vector<unsigned char> rows;
  for (Index i = 0; i < 3 * height * width; i += is_grey ? 3 : 1) {
    if (i % (3 * width) == 0) rows.push_back(0);  // the row has no filter
    rows.push_back(image.get_sample(i) >> 8U);
    rows.push_back(image.get_sample(i) & 0xFFU);
  }
  int length = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> compressed(
      stbi_zlib_compress(rows.data(), static_cast<int>(rows.size()), &length, 8), std::free);
  require(compressed != nullptr, "encode_png: out of memory");
  const std::string header = number_as_bytes(width, 4, std::endian::big) +
                             number_as_bytes(height, 4, std::endian::big) +
                             std::string{16, is_grey ? '\0' : '\2', 0, 0, 0};
  return "\x89PNG\r\n\x1A\n" + png_chunk("IHDR", header) +
         png_chunk("IDAT", {reinterpret_cast<const char*>(compressed.get()), static_cast<std::size_t>(length)}) +
         png_chunk("IEND", "");
}

inline std::string encode_8_bit_png(const Image& image) {
  std::string png;
  const auto append = [](void* to, void* from, int count) {
    static_cast<std::string*>(to)->append(static_cast<char*>(from), count);
  };
  const int width = static_cast<int>(image.size.width), height = static_cast<int>(image.size.height);
  require(stbi_write_png_to_func(append, &png, width, height, 3, image.bytes.data(), 0) != 0,
          "encode_png: out of memory");
  return png;
}

VISOR_API std::string encode_png(const Image& image, std::string_view software) {
  require(!image.bytes.empty(), "encode_png: expected an image with pixels");
  std::string png = image.sample_bytes == 2 ? encode_16_bit_png(image) : encode_8_bit_png(image);
  if (!software.empty()) png.insert(png_header_size, software_chunk(software));
  return png;
}

VISOR_API bool is_png_made_by(const Path& path, std::string_view software) {
  if (!io::file_size(path)) return false;
  const std::string expected = software_chunk(software);
  Result<File> file = open_file(path, "rbe");
  if (!file) return false;
  Result<std::string> start = read_bytes(file->get(), png_header_size + std::ssize(expected));
  return start && start->ends_with(expected);
}

}  // namespace visor::io
#endif
