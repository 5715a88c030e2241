// AVX-512: 32 registers of 16 floats.

inline constexpr const char* name = "avx512";
inline constexpr Index lanes = 16;
inline constexpr int registers = 32;
#include "visor/backend/cpu/simd/vector.inc"

VISOR_FORMULA __mmask16 first_lanes(Index n) { return static_cast<__mmask16>((1U << n) - 1); }
VISOR_FORMULA Real splat(float x) { return _mm512_set1_ps(x); }
VISOR_FORMULA Real load_part(const float* from, Index n) { return _mm512_maskz_loadu_ps(first_lanes(n), from); }
VISOR_FORMULA void store_part(float* to, Real x, Index n) { _mm512_mask_storeu_ps(to, first_lanes(n), x); }
VISOR_FORMULA Real multiply_add(Real a, Real b, Real c) { return _mm512_fmadd_ps(a, b, c); }
VISOR_FORMULA Real sqrt(Real x) { return _mm512_maskz_sqrt_ps(first_lanes(lanes), x); }
VISOR_FORMULA Integers widened(const std::uint8_t* bytes) {
  return reinterpret_cast<Integers>(
      _mm512_maskz_cvtepu8_epi32(first_lanes(lanes), _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes))));
}

// Products of words (see words.inc). In assembly, so that the compiler cannot use these extensions anywhere else.
inline constexpr std::array reduced_precisions = {Precision::bf16, Precision::int16, Precision::int8};
inline constexpr float lowest_int8_level = 0;  // VNNI multiplies unsigned by signed bytes
inline bool has_extension_for(Precision factors) {
  return factors == Precision::bf16 ? __builtin_cpu_supports("avx512bf16") : __builtin_cpu_supports("avx512vnni");
}
template <Precision factors>
VISOR_FORMULA Real add_products(Real a, Real b, Real sum) {
  if constexpr (factors == Precision::bf16) asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  if constexpr (factors == Precision::int16) asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  if constexpr (factors == Precision::int8) asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}
