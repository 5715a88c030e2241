// What the instruction sets with four lanes and no masks share.

#include "visor/backend/cpu/simd/vector.inc"

VISOR_FORMULA Real splat(float x) { return Real{x, x, x, x}; }
VISOR_FORMULA Integers widened(const std::uint8_t* bytes) { return Integers{bytes[0], bytes[1], bytes[2], bytes[3]}; }

// Out of line, as hundreds of call sites would otherwise each get these branches.
[[gnu::noinline]] inline Real load_part(const float* from, Index n) {
  return Real{n > 0 ? from[0] : 0, n > 1 ? from[1] : 0, n > 2 ? from[2] : 0, n > 3 ? from[3] : 0};
}
[[gnu::noinline]] inline void store_part(float* to, Real x, Index n) {
  for (Index lane = 0; lane < n; ++lane) to[lane] = x[lane];
}
