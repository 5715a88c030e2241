// Pictures as tensors [1, height, width, 3] with pixels in [-1, 1], and back.
#pragma once

#include "visor/core/host.hpp"

#include "visor/image/image.hpp"
#include "visor/tensor/copy.hpp"

namespace visor {

/// The `size` pixels whose first is at (top, left). Past the picture's edge lies its reflection.
VISOR_API Tensor to_tensor(const Image& image, Index top, Index left, Size2 size);

inline Tensor to_tensor(const Image& image) {
  if (image.sample_bytes == 1) {
    Tensor x = empty({1, image.size.height, image.size.width, 3});
    bytes_to_levels(image.bytes.data(), x.numel(), x.write());
    return x;
  }
  return generate({1, image.size.height, image.size.width, 3},
                  [&image, i = Index{0}]() mutable { return image.level(i++); });
}

/// Rounds to 8 bits, clipping what is out of range.
VISOR_API Image to_image(const Tensor& x);

#ifdef VISOR_DEFINITIONS
VISOR_API Tensor to_tensor(const Image& image, Index top, Index left, Size2 size) {
  Tensor x = empty({1, size.height, size.width, 3});
  float* to = x.write();
  for (Index i = 0; i < size.height; ++i) {
    const Index row = backend::source_position(top + i, image.size.height, Border::reflect);
    for (Index j = 0; j < size.width; ++j) {
      const Index column = backend::source_position(left + j, image.size.width, Border::reflect);
      require(row >= 0 && column >= 0, "to_tensor: the window is far outside the picture, ", image.size);
      for (Index c = 0; c < 3; ++c) *to++ = image.level(3 * (row * image.size.width + column) + c);
    }
  }
  return x;
}

VISOR_API Image to_image(const Tensor& x) {
  require(x.dim() == 4 && x.size(0) == 1 && x.size(3) == 3, "to_image: expected [1, height, width, 3], found ",
          x.shape());
  const Tensor levels = detail::dense(detail::on_device(x, Device::cpu));
  Image image(Size2(x.size(1), x.size(2)));
  levels_to_bytes(levels.read(), levels.numel(), image.bytes.data());
  return image;
}
#endif

}  // namespace visor
