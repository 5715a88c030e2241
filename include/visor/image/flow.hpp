#pragma once

#include "visor/core/host.hpp"

#include <cstdint>
#include <vector>

#include "visor/core/shape.hpp"

namespace visor {

/// Optical flow: where each pixel of one frame is in the next.
struct Flow {
  Size2 size;
  std::vector<float> motion;          ///< [height, width, 2]: pixels to the right, and down
  std::vector<std::uint8_t> trusted;  ///< [height, width]: 0 where the point is hidden, outside or unknown

  Flow() = default;
  explicit Flow(Size2 pixels)
      : size(pixels), motion(2 * pixels.height * pixels.width), trusted(pixels.height * pixels.width) {}

  /// Sets pixel number i, and trusts it, if it lands inside the picture. NaN does not.
  bool set(Index i, float right, float down) {
    const Index row = i / size.width;
    const float x = static_cast<float>(i % size.width) + right, y = static_cast<float>(row) + down;
    if (!(x >= 0 && y >= 0 && x <= static_cast<float>(size.width - 1) && y <= static_cast<float>(size.height - 1)))
      return false;
    motion[2 * i] = right;
    motion[2 * i + 1] = down;
    trusted[i] = 1;
    return true;
  }
};

}  // namespace visor
