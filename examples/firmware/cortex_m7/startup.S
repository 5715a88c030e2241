/* The vector table and the reset handler. newlib's _start then clears .bss, runs constructors and calls main. */
  .syntax unified
  .section .vectors, "a"
  .word stack_top, reset, fault, fault

  .text
  .global reset
  .thumb_func
reset:
  ldr r0, =0xE000ED88 /* CPACR: turn the FPU on */
  ldr r1, =0x00F00000
  str r1, [r0]
  dsb
  isb
  ldr r0, =data_in_flash
  ldr r1, =data_begin
  ldr r2, =data_end
1:cmp r1, r2
  bhs 2f
  ldr r3, [r0], #4
  str r3, [r1], #4
  b 1b
2:b _start

  .thumb_func
fault: /* a real board must stop its motors here */
  movs r0, #3
  b _exit
