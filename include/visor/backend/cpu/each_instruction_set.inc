// Includes VISOR_KERNEL_FILE in the namespace of each instruction set, under its target options.

// clang-format off
#if defined(__x86_64__)
VISOR_BEGIN_TARGET("avx512f,avx512vl,avx512dq,avx512bw,avx2,fma,bmi2")
namespace visor::backend::avx512 {
#define VISOR_SIMD_FILE "visor/backend/cpu/simd/avx512.inc"
#include VISOR_KERNEL_FILE
#undef VISOR_SIMD_FILE
}  // namespace visor::backend::avx512
VISOR_END_TARGET

VISOR_BEGIN_TARGET("avx2,fma")
namespace visor::backend::avx2 {
#define VISOR_SIMD_FILE "visor/backend/cpu/simd/avx2.inc"
#include VISOR_KERNEL_FILE
#undef VISOR_SIMD_FILE
}  // namespace visor::backend::avx2
VISOR_END_TARGET

#elif defined(__aarch64__)
namespace visor::backend::neon {
#define VISOR_SIMD_FILE "visor/backend/cpu/simd/neon.inc"
#include VISOR_KERNEL_FILE
#undef VISOR_SIMD_FILE
}  // namespace visor::backend::neon
#endif

namespace visor::backend::generic {
#define VISOR_SIMD_FILE "visor/backend/cpu/simd/generic.inc"
#include VISOR_KERNEL_FILE
#undef VISOR_SIMD_FILE
}  // namespace visor::backend::generic
// clang-format on
#undef VISOR_KERNEL_FILE
