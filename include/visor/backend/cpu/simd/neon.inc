// NEON on AArch64: 32 registers of 4 floats.

inline constexpr const char* name = "neon";
inline constexpr Index lanes = 4;
inline constexpr int registers = 32;
#include "visor/backend/cpu/simd/four_lanes.inc"

VISOR_FORMULA Real multiply_add(Real a, Real b, Real c) { return vfmaq_f32(c, a, b); }
VISOR_FORMULA Real sqrt(Real x) { return vsqrtq_f32(x); }

// Products of words (see words.inc). NEON multiplies int16 no faster than floats. The dot product is in assembly, so
// that the compiler cannot use that extension anywhere else.
inline constexpr std::array reduced_precisions = {Precision::int8};
inline constexpr float lowest_int8_level = -128;
inline bool has_extension_for(Precision /*factors*/) {
#ifdef __linux__
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}
template <Precision>
VISOR_FORMULA Real add_products(Real a, Real b, Real sum) {
  // sdot sum.4s, a.16b, b.16b, by its encoding: assemblers refuse the name unless the whole file is for ARMv8.2.
  asm(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
      ".set .Lvisor_v\\n, \\n\n"
      ".endr\n"
      ".inst 0x4E809400 + .Lvisor_%0 + (.Lvisor_%1 << 5) + (.Lvisor_%2 << 16)"
      : "+w"(sum)
      : "w"(a), "w"(b));
  return sum;
}
