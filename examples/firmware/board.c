/* A stub board: a 10 Hz camera that shows a red post moving across a grey room, and motors that print. */
#include "board.h"

#include <stdio.h>

enum { TICKS_PER_SECOND = 20, TICKS_PER_FRAME = 2 };

static uint8_t camera[2 * CAMERA_WIDTH * CAMERA_HEIGHT];
static long tick = -1, tick_count;

void start_board(long frame_count) { tick_count = frame_count * TICKS_PER_FRAME; }

bool wait_for_tick(void) { return ++tick < tick_count; }

double get_time(void) { return (double)tick / (double)TICKS_PER_SECOND; }

const uint8_t* poll_camera(void) {
  if (tick % TICKS_PER_FRAME != 0) return NULL;
  const long post = tick * 14 / TICKS_PER_SECOND % CAMERA_WIDTH;
  for (long i = 0; i < CAMERA_WIDTH * CAMERA_HEIGHT; ++i) {
    const long row = i / CAMERA_WIDTH, column = i % CAMERA_WIDTH;
    const bool is_post = column >= post && column < post + 16 && row > 40 && row < 84;
    camera[2 * i] = is_post ? 81 : row > 70 ? 120 : 175;
    camera[2 * i + 1] = !is_post ? 128 : column % 2 == 0 ? 90 : 240;
  }
  return camera;
}

void set_motors(float linear, float angular, const char* fault) {
  static float last_linear, last_angular;
  if (tick % TICKS_PER_SECOND != 0 && linear == last_linear && angular == last_angular) return;
  last_linear = linear;
  last_angular = angular;
  printf("%.3f m/s, %.3f rad/s %s\n", (double)linear, (double)angular, fault != NULL ? fault : "");
}
