// What one CUDA thread computes on: four neighbouring floats, which it moves in a single 16-byte access.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "visor/backend/kernels.hpp"

namespace visor::backend::cuda {

inline constexpr Index lanes = 4;

struct alignas(16) Real {
  float x, y, z, w;
};
struct Mask {
  bool x, y, z, w;
};

#define VISOR_LANEWISE_OPERATOR(Result, op) \
  VISOR_FORMULA Result operator op(Real a, Real b) { return {a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w}; }
VISOR_LANEWISE_OPERATOR(Real, +)
VISOR_LANEWISE_OPERATOR(Real, -)
VISOR_LANEWISE_OPERATOR(Real, *)
VISOR_LANEWISE_OPERATOR(Real, /)
VISOR_LANEWISE_OPERATOR(Mask, <)
VISOR_LANEWISE_OPERATOR(Mask, <=)
VISOR_LANEWISE_OPERATOR(Mask, ==)
#undef VISOR_LANEWISE_OPERATOR

#define VISOR_LANEWISE_FUNCTION(name) \
  VISOR_FORMULA Real name(Real a) { return {::name##f(a.x), ::name##f(a.y), ::name##f(a.z), ::name##f(a.w)}; }
VISOR_LANEWISE_FUNCTION(sqrt)
VISOR_LANEWISE_FUNCTION(exp)
VISOR_LANEWISE_FUNCTION(expm1)
VISOR_LANEWISE_FUNCTION(log)
VISOR_LANEWISE_FUNCTION(log1p)
VISOR_LANEWISE_FUNCTION(tanh)
VISOR_LANEWISE_FUNCTION(sin)
VISOR_LANEWISE_FUNCTION(cos)
#undef VISOR_LANEWISE_FUNCTION

VISOR_FORMULA Real pow(Real a, Real p) {
  return {::powf(a.x, p.x), ::powf(a.y, p.y), ::powf(a.z, p.z), ::powf(a.w, p.w)};
}
VISOR_FORMULA Real splat(float value) { return {value, value, value, value}; }
VISOR_FORMULA Real select(Mask m, Real a, Real b) {
  return {m.x ? a.x : b.x, m.y ? a.y : b.y, m.z ? a.z : b.z, m.w ? a.w : b.w};
}

VISOR_FORMULA bool is_whole_vector(const float* at, Index n, Index stride) {
  return n >= lanes && stride == 1 && reinterpret_cast<std::uintptr_t>(at) % sizeof(Real) == 0;
}

/// The first n >= 1 lanes, from floats `stride` apart.
VISOR_FORMULA Real load(const float* from, Index n, Index stride = 1) {
  if (is_whole_vector(from, n, stride)) return *reinterpret_cast<const Real*>(from);
  return {from[0], n > 1 ? from[stride] : 0, n > 2 ? from[2 * stride] : 0, n > 3 ? from[3 * stride] : 0};
}

VISOR_FORMULA void store(float* to, Real value, Index n, Index stride = 1) {
  if (is_whole_vector(to, n, stride)) {
    *reinterpret_cast<Real*>(to) = value;
    return;
  }
  to[0] = value.x;
  if (n > 1) to[stride] = value.y;
  if (n > 2) to[2 * stride] = value.z;
  if (n > 3) to[3 * stride] = value.w;
}

/// {f(0), f(1), f(2), f(3)}
template <class Lane>
VISOR_FORMULA Real from_lanes(const Lane& f) {
  return {f(0), f(1), f(2), f(3)};
}

VISOR_FORMULA Real load_bytes(const std::uint8_t* from, Index n) {
  return from_lanes([=](int k) { return k < n ? static_cast<float>(from[k]) : 0; });
}

}  // namespace visor::backend::cuda
