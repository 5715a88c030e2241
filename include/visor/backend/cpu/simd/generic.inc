// Any processor: the compiler turns vectors of 4 floats into whatever the target has.

inline constexpr const char* name = "generic";
inline constexpr Index lanes = 4;
inline constexpr int registers = 16;
#include "visor/backend/cpu/simd/four_lanes.inc"

VISOR_FORMULA Real multiply_add(Real a, Real b, Real c) { return a * b + c; }
VISOR_FORMULA Real sqrt(Real x) { return Real{std::sqrt(x[0]), std::sqrt(x[1]), std::sqrt(x[2]), std::sqrt(x[3])}; }

inline constexpr std::array<Precision, 0> reduced_precisions = {};
inline constexpr float lowest_int8_level = 0;
inline bool has_extension_for(Precision /*factors*/) { return false; }
template <Precision>
Real add_products(Real a, Real b, Real sum) = delete;
