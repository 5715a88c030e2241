/* Gives a pilot's C interface the records of inputs.bin, and prints a line for each: the command, a hash of the
   outputs and, on the emulated Cortex-M7, the instructions and the stack that it took. firmware.py writes the file. */
#include <stdio.h>
#include <string.h>

#include "pilot.h"

typedef struct {
  double time;
  int32_t width, height, encoding;
  int32_t byte_count; /* 0 if no observation has come */
} Record;

static float data[640 * 480 * 3 / 4];

#ifdef __ARM_ARCH_7EM__
/* The board's first timer counts down at 25 MHz, and with `-icount shift=0` an instruction takes 1 ns. */
static volatile uint32_t* const timer = (volatile uint32_t*)0x40000000;
enum { INSTRUCTIONS_PER_TICK = 40, STACK_WORDS = 8192, STACK_PATTERN = 0x5A5AA5A5 };
#endif

__attribute__((noinline)) static visor_decision run_record(const Record* r) {
#ifdef TAKES_VALUES
  visor_pilot_set_input("gain", data, 1); /* if the policy has one */
  if (r->byte_count > 0) visor_pilot_observe(data, (size_t)r->byte_count / sizeof(float), r->time);
#else
  const visor_frame frame = {(const uint8_t*)data, r->width, r->height, 0, r->encoding};
  if (r->byte_count > 0) visor_pilot_observe(&frame, r->time);
#endif
  return visor_pilot_get_command(r->time);
}

static uint32_t hash_output(const char* name) {
  const float* values = NULL;
  const size_t count = visor_pilot_get_output(name, &values);
  uint32_t hash = 0;
  for (size_t i = 0; i < count * sizeof(float); ++i) hash = hash * 31 + ((const uint8_t*)values)[i];
  return hash;
}

int main(void) {
  FILE* file = fopen("inputs.bin", "rb");
  if (file == NULL) return 1;
  for (Record r; fread(&r, sizeof r, 1, file) == 1;) {
    if ((size_t)r.byte_count > sizeof data || fread(data, 1, (size_t)r.byte_count, file) != (size_t)r.byte_count)
      return 1;
    unsigned long instructions = 0, stack_bytes = 0;
#ifdef __ARM_ARCH_7EM__
    volatile uint32_t* top = NULL;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= STACK_WORDS; ++i) top[-i] = STACK_PATTERN;
    timer[2] = UINT32_MAX;
    timer[0] = 1;
    const uint32_t start = timer[1];
#endif
    const visor_decision d = run_record(&r);
#ifdef __ARM_ARCH_7EM__
    instructions = (start - timer[1]) * INSTRUCTIONS_PER_TICK;
    for (stack_bytes = 4 * STACK_WORDS; top[-(long)stack_bytes / 4] == STACK_PATTERN;) stack_bytes -= 4;
#endif
    printf("%lu,%lu,%ld,%.9g,%.9g,%lu,%s\n", instructions, stack_bytes, (long)d.action, (double)d.linear,
           (double)d.angular, (unsigned long)(hash_output("output") + hash_output("scores")), d.fault ? d.fault : "");
  }
  return 0;
}
