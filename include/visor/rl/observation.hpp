// An observation, and the layout of stacked frames.
#pragma once

#include "visor/core/host.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "visor/image/frame_stack.hpp"
#include "visor/rl/space.hpp"

namespace visor::rl {

/// One of the two is used, as the observation space says.
struct Observation {
  std::vector<float> values = {};
  std::vector<std::uint8_t> pixels = {};  ///< [height, width, channels]

  /// Const if the observation is.
  auto bytes(this auto&& self) {
    using Byte = std::remove_pointer_t<decltype(self.pixels.data())>;
    if (self.values.empty()) return std::span<Byte>(self.pixels);
    return std::span<Byte>(reinterpret_cast<Byte*>(self.values.data()), sizeof(float) * self.values.size());
  }
  bool operator==(const Observation&) const = default;
};

inline Observation blank_observation(const Space& space) {
  return {std::vector<float>(space.is_pixels() ? 0 : space.size()),
          std::vector<std::uint8_t>(space.is_pixels() ? space.size() : 0)};
}

inline Status check_fits(const Observation& o, const Space& space) {
  if (std::ssize(o.bytes()) != space.bytes() || o.values.empty() != space.is_pixels()) {
    return error(ErrorCode::invalid_data, "the environment promised ", space, ", but gave ", o.values.size(),
                 " values and ", o.pixels.size(), " pixel samples");
  }
  if (!all_finite(o.values))
    return error(ErrorCode::numerical_error, "the environment gave an observation with NaN or infinity");
  return {};
}

inline StackLayout get_stack_layout(const Space& space) {
  const Index cell_count = space.is_pixels() && space.frames > 1 ? space.shape[0] * space.shape[1] : 1;
  return {cell_count, space.frames, space.bytes() / space.frames / cell_count};
}

namespace detail {
/// The usual case, in a form that compilers vectorise.
inline void stack_four(const std::array<const std::uint8_t*, 4>& frames, Index count, std::uint8_t* to) {
  for (Index first = 0; first < count; first += 16) {
    std::uint8_t in[4][16], out[16][4];
    for (int k = 0; k < 4; ++k) std::memcpy(in[k], frames[k] + first, 16);
    for (int i = 0; i < 16; ++i) {
      out[i][0] = in[0][i];
      out[i][1] = in[1][i];
      out[i][2] = in[2][i];
      out[i][3] = in[3][i];
    }
    std::memcpy(to + 4 * first, out, sizeof out);
  }
}
}  // namespace detail

/// Joins frame(0), the oldest, to frame(space.frames - 1) into one observation's bytes. The replay buffer
/// stores single frames, and so rebuilds the stacks that push_frame() made.
template <class Frame>
void stack_frames(const Space& space, const Frame& frame, std::uint8_t* to) {
  const auto [cells, frame_count, run] = get_stack_layout(space);
  if (space.frames == 4 && run == 1 && cells % 16 == 0)
    return detail::stack_four({frame(0), frame(1), frame(2), frame(3)}, cells, to);
  for (Index k = 0; k < space.frames; ++k) {
    const std::uint8_t* from = frame(k);
    for (Index cell = 0; cell < cells; ++cell)
      std::memcpy(to + (cell * space.frames + k) * run, from + cell * run, run);
  }
}

inline void copy_newest_frame(const Space& space, const std::uint8_t* stack, std::uint8_t* to) {
  const auto [cells, frame_count, run] = get_stack_layout(space);
  const Index step = space.frames * run;
  if (cells == 1) return static_cast<void>(std::memcpy(to, stack + step - run, run));
  for (Index byte = 0; byte < run; ++byte) {
    for (Index cell = 0; cell < cells; ++cell) to[cell * run + byte] = stack[(cell + 1) * step - run + byte];
  }
}

}  // namespace visor::rl
