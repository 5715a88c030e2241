/* A robot's control loop in C, on a pilot that `visor export --cpp pilot.hpp` wrote. */
#include "board.h"
#include "pilot.h"

int main(void) {
  /* The loop must also run when no frame comes: that is when the watchdog stops the robot. */
  for (start_board(120); wait_for_tick();) {
    const visor_frame frame = {poll_camera(), CAMERA_WIDTH, CAMERA_HEIGHT, 0, VISOR_YUYV};
    if (frame.pixels != NULL) visor_pilot_observe(&frame, get_time());
    const visor_decision command = visor_pilot_get_command(get_time());
    set_motors(command.linear, command.angular, command.fault);
  }
  set_motors(0, 0, NULL);
  return 0;
}
