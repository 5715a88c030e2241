// Optical flow as MPI-Sintel keeps it: a Middlebury .flo file, and a picture that is black where nothing is hidden.
#pragma once

#include "visor/image/flow.hpp"
#include "visor/io/pictures.hpp"

namespace visor::io {

/// "PIEH", the width, the height, then two floats a pixel. Unknown flow is written as 1e10, which is outside any
/// picture.
VISOR_API Result<Flow> decode_flow(std::string_view bytes);

/// `masks` are pictures whose pixels that are not black are not trusted.
VISOR_API Result<Flow> read_flow(const Path& path, const std::vector<Path>& masks = {});

VISOR_API Status write_flow(const Path& path, const Path& mask_path, const Flow& flow);

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <cstring>

#include "visor/io/bytes.hpp"

namespace visor::io {

VISOR_API Result<Flow> decode_flow(std::string_view bytes) {
  if (!bytes.starts_with("PIEH") || bytes.size() < 12) return error(ErrorCode::invalid_data, "not a .flo file");
  const auto side = [bytes](std::size_t at) {
    return static_cast<Index>(read_number(bytes, at, 4, std::endian::little));
  };
  const Size2 size(side(8), side(4));
  if (size.height < 1 || size.width < 1 || size.height > max_picture_pixels / size.width)
    return error(ErrorCode::invalid_data, "the flow is ", size, "; expected 1 to ", max_picture_pixels, " pixels");
  if (const Index expected = 12 + 8 * size.height * size.width; std::ssize(bytes) != expected) {
    return error(ErrorCode::invalid_data, "the flow is ", std::ssize(bytes) < expected ? "cut off" : "damaged", ": ",
                 size, " needs ", expected, " bytes, found ", bytes.size());
  }
  Flow flow(size);
  for (Index i = 0; i < size.height * size.width; ++i) {
    std::array<float, 2> motion{};
    std::memcpy(motion.data(), &bytes[12 + 8 * i], 8);
    flow.set(i, motion[0], motion[1]);
  }
  return flow;
}

VISOR_API Result<Flow> read_flow(const Path& path, const std::vector<Path>& masks) {
  Flow flow = VISOR_TRY(add_path_context(path, decode_flow(VISOR_TRY(read_file(path, 12 + 8 * max_picture_pixels)))));
  for (const Path& mask_path : masks) {
    const Image mask = VISOR_TRY(read_picture(mask_path));
    if (mask.size != flow.size)
      return error(ErrorCode::invalid_data, mask_path, ": the mask is ", mask.size, ", but its flow is ", flow.size);
    for (Index i = 0; i < std::ssize(flow.trusted); ++i) {
      if (mask.level(3 * i) > -1) flow.trusted[i] = 0;
    }
  }
  return flow;
}

VISOR_API Status write_flow(const Path& path, const Path& mask_path, const Flow& flow) {
  Image mask(flow.size);
  for (std::size_t i = 0; i < mask.bytes.size(); ++i) mask.bytes[i] = flow.trusted[i / 3] != 0 ? 0 : 255;
  VISOR_TRY(write_png(mask_path, mask));
  return write_file(path,
                    text("PIEH", number_as_bytes(flow.size.width, 4, std::endian::little),
                         number_as_bytes(flow.size.height, 4, std::endian::little),
                         std::string_view(reinterpret_cast<const char*>(flow.motion.data()), 4 * flow.motion.size())));
}

}  // namespace visor::io
#endif
