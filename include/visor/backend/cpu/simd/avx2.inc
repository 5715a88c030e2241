// AVX2 with FMA: 16 registers of 8 floats.

inline constexpr const char* name = "avx2";
inline constexpr Index lanes = 8;
inline constexpr int registers = 16;
#include "visor/backend/cpu/simd/vector.inc"

VISOR_FORMULA __m256i first_lanes(Index n) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(n)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
VISOR_FORMULA Real splat(float x) { return _mm256_set1_ps(x); }
VISOR_FORMULA Real load_part(const float* from, Index n) { return _mm256_maskload_ps(from, first_lanes(n)); }
VISOR_FORMULA void store_part(float* to, Real x, Index n) { _mm256_maskstore_ps(to, first_lanes(n), x); }
VISOR_FORMULA Real multiply_add(Real a, Real b, Real c) { return _mm256_fmadd_ps(a, b, c); }
VISOR_FORMULA Real sqrt(Real x) { return _mm256_sqrt_ps(x); }
VISOR_FORMULA Integers widened(const std::uint8_t* bytes) {
  return reinterpret_cast<Integers>(_mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(bytes))));
}

// Products of words (see words.inc). AVX2's product of bytes saturates, so there is no int8.
inline constexpr std::array reduced_precisions = {Precision::int16};
inline constexpr float lowest_int8_level = 0;
inline bool has_extension_for(Precision /*factors*/) { return true; }
template <Precision>
VISOR_FORMULA Real add_products(Real a, Real b, Real sum) {
  return _mm256_castsi256_ps(
      _mm256_add_epi32(_mm256_castps_si256(sum), _mm256_madd_epi16(_mm256_castps_si256(a), _mm256_castps_si256(b))));
}
