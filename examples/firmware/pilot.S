/* The pilot's file as an array of bytes in flash. Aligned, its largest weights are read where they lie. */
  .section .rodata.pilot, "a"
  .balign 16
  .global pilot_begin, pilot_end
pilot_begin:
  .incbin PILOT
pilot_end:
#ifdef __linux__
  .section .note.GNU-stack, "", %progbits
#endif
