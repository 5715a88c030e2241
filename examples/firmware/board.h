/* What a control loop needs from a board. board.c is a stub; replace it with your own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { CAMERA_WIDTH = 160, CAMERA_HEIGHT = 120 };

void start_board(long frame_count);
/* Returns false when the robot is switched off. */
bool wait_for_tick(void);
/* A monotonic clock, in seconds. */
double get_time(void);
/* YUYV pixels, or NULL if no new frame has come. */
const uint8_t* poll_camera(void);
/* `fault` is NULL, or why the velocity is zero. */
void set_motors(float linear, float angular, const char* fault);

#ifdef __cplusplus
}
#endif
