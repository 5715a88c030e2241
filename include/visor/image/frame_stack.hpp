// The last few frames as one array, oldest first. Training and the pilot both stack with push_frame().
#pragma once

#include "visor/core/config.hpp"

#include <cstdint>
#include <cstring>

namespace visor {

/// A policy sees a byte times this, in 0..1.
inline constexpr float pixel_scale = 1.F / 255;

/// A stack is [cell_count][frame_count][cell_bytes]: a cell is a pixel, or the whole of a vector.
struct StackLayout {
  Index cell_count, frame_count, cell_bytes;

  Index get_byte_count() const { return cell_count * frame_count * cell_bytes; }
};

/// Drops the oldest frame and appends `frame`. `next_stack` may be `stack`.
inline void push_frame(const StackLayout& layout, const std::uint8_t* stack, const std::uint8_t* frame,
                       std::uint8_t* next_stack) {
  const auto [cell_count, frame_count, cell_bytes] = layout;
  // Moving the whole stack back by one frame's bytes drops the oldest frame of every cell.
  std::memmove(next_stack, stack + cell_bytes, layout.get_byte_count() - cell_bytes);
  std::uint8_t* newest = next_stack + (frame_count - 1) * cell_bytes;
  for (Index byte = 0; byte < cell_bytes; ++byte) {
    for (Index cell = 0; cell < cell_count; ++cell)
      newest[cell * frame_count * cell_bytes + byte] = frame[cell * cell_bytes + byte];
  }
}

}  // namespace visor
