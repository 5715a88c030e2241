// A robot's control loop, on a pilot that is loaded at run time.
// usage: firmware PILOT [FRAMES], or no arguments if the pilot is embedded
#include <visor/runtime.hpp>

#include "board.h"

#ifdef EMBEDDED_PILOT
extern "C" const std::uint8_t pilot_begin[], pilot_end[];
#endif

int main(int argc, char** argv) {
#ifdef EMBEDDED_PILOT
  auto pilot = visor::Pilot::load({pilot_begin, pilot_end}, {.low_memory = true});
#else
  auto pilot = visor::Pilot::load(argc > 1 ? argv[1] : "pilot.safetensors");
#endif
  if (!pilot) {
    std::fprintf(stderr, "firmware: %s\n", pilot.error().message.c_str());
    return 1;
  }
  std::fprintf(stderr, "arena: %lu bytes\n", static_cast<unsigned long>(pilot->arena_bytes()));

  // The loop must also run when no frame comes: that is when the watchdog stops the robot.
  for (start_board(argc > 2 ? std::strtol(argv[2], nullptr, 10) : 120); wait_for_tick();) {
    if (const std::uint8_t* pixels = poll_camera())
      pilot->observe({pixels, CAMERA_WIDTH, CAMERA_HEIGHT, 0, visor::Encoding::yuyv}, get_time());
    const visor::Decision command = pilot->get_command(get_time());
    set_motors(command.linear, command.angular, command.fault);
  }
  set_motors(0, 0, nullptr);
}
