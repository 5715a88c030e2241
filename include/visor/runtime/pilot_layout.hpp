// What a pilot's control logic needs to know of its model. It is constant data in exported source.
#pragma once

#include "visor/core/velocity.hpp"

#include <span>
#include <string_view>

#include "visor/image/resize.hpp"

namespace visor::runtime {

/// A part of the arena.
struct Region {
  Index offset = 0, byte_count = 0;
};

/// A float32 output of the policy.
struct NamedRegion {
  std::string_view name;
  Region region;
};

/// The networks share their memory, so a value is buffered in `pending` until the policy runs.
struct ExtraInput {
  std::string_view name;
  Region pending, is_set, port;  ///< is_set is one byte
};

struct PilotLayout {
  Margins crop;
  Channels channels;
  float step_time;
  Velocity limits;
  std::span<const Velocity> velocities;
  std::span<const float> low, high;  ///< empty for discrete actions

  Size2 frame_size;  ///< of the observation; 0 if that is a vector
  Size2 view_size;   ///< of the goggles' images; 0 if there are no goggles
  Region observation, view, goggles_input, goggles_output, scores;
  std::span<const Region> frame_stacks, states;
  std::span<const NamedRegion> outputs;
  std::span<const ExtraInput> extra_inputs;
  std::uint32_t checksum;
};

}  // namespace visor::runtime
