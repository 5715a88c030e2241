// The rest of what portable/ needs from a backend.

/// n may be larger than `lanes`, which spares callers a min().
VISOR_FORMULA Real load(const float* from, Index n) { return n >= lanes ? load(from) : load_part(from, n); }
VISOR_FORMULA void store(float* to, Real x, Index n) { n >= lanes ? store(to, x) : store_part(to, x, n); }

VISOR_FORMULA Real load_bytes(const std::uint8_t* from, Index n) {
  std::uint8_t bytes[lanes] = {};
  n >= lanes ? std::memcpy(bytes, from, lanes) : std::memcpy(bytes, from, n);
  return __builtin_convertvector(widened(bytes), Real);
}

inline void copy_floats(const float* from, Index count, float* to) {
  for (Index i = 0; i < count; i += lanes) store(to + i, load(from + i, count - i), count - i);
}

inline void zero_floats(float* to, Index count) { std::memset(to, 0, count * sizeof(float)); }

#include "visor/backend/cpu/elementary.inc"

/// Threads worth waking to touch so many floats.
inline Index workers_for_floats(Index floats) { return workers_for(4 * floats / lanes); }

template <class Body>
void for_each_vector(Index rows, Index width, const Body& body, Index loads = 1) {
  const Index vectors = divide_up(width, lanes);
  parallel_ranges(rows * vectors, workers_for(8 * rows * vectors * loads), [&](Index first, Index last, Index) {
    const Body local = body;  // a copy whose fields can stay in registers across the stores
    for (Index row = first / vectors; row * vectors < last; ++row) {
      const Index end = std::min(width, (last - row * vectors) * lanes);
      for (Index c = std::max<Index>(0, first - row * vectors) * lanes; c < end; c += lanes) {
        local(row, c, std::min(lanes, width - c));
      }
    }
  });
}
