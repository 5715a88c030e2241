// Takes the place of an exported pilot.hpp, so that the same C interface drives a pilot that is loaded at run time.
#pragma once

#include <visor/runtime.hpp>

extern "C" const std::uint8_t pilot_begin[], pilot_end[];

namespace visor_pilot {

struct Pilot : visor::Pilot {
  Pilot()
      : visor::Pilot(load({pilot_begin, pilot_end}, {.low_memory = true, .emulates_microcontroller = true}).value()) {}
};

inline constexpr visor::runtime::PilotLayout layout = {};

}  // namespace visor_pilot
