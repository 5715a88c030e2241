// What portable/ needs from a backend, for one core without vectors.

using Real = float;
using Integers = int;
inline constexpr Index lanes = 1;

VISOR_FORMULA Real splat(float x) { return x; }
VISOR_FORMULA Real select(bool condition, Real yes, Real no) { return condition ? yes : no; }
VISOR_FORMULA Real load(const float* from, Index /*n*/ = 1) { return *from; }
VISOR_FORMULA void store(float* to, Real x, Index /*n*/ = 1) { *to = x; }
VISOR_FORMULA Real load_bytes(const std::uint8_t* from, Index /*n*/) { return *from; }
VISOR_FORMULA Real convert_to_real(Integers k) { return static_cast<float>(k); }
VISOR_FORMULA Real sqrt(Real x) { return std::sqrt(x); }

/// A host rounds once too, even where that takes a library call, so that it predicts a Cortex-M bit for bit.
VISOR_FORMULA Real multiply_add(Real a, Real b, Real c) {
#if defined(__FP_FAST_FMAF) || defined(__x86_64__) || defined(__aarch64__)
  return std::fma(a, b, c);
#else
  return a * b + c;
#endif
}

#include "visor/backend/cpu/elementary.inc"

template <class Body>
void for_each_vector(Index rows, Index width, const Body& body, Index /*loads*/ = 1) {
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < width; ++column) body(row, column, 1);
  }
}

// These hide the multi-threaded functions of the same names from the kernels that cpu/ shares.
inline Index workers_for_floats(Index /*floats*/) { return 1; }
inline Index workers_for_products(Index /*count*/) { return 1; }
template <class Body>
void parallel_for(Index tasks, Index /*workers*/, const Body& body) {
  for (Index task = 0; task < tasks; ++task) body(task, 0);
}

/// to[k to_stride + j] = from[k depth_stride + j column_stride], for k < depth and j < columns.
inline void pack(const float* from, Index depth_stride, Index column_stride, Index depth, Index columns, float* to,
                 Index to_stride) {
  for_each_vector(depth, columns,
                  [=](Index k, Index j, Index) { to[k * to_stride + j] = from[k * depth_stride + j * column_stride]; });
}
