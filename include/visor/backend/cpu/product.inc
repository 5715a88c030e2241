// A Product, one register tile at a time. Each step loads a row of b once and multiplies it by one element of a for
// every row of the tile, so the sums never leave the registers.

inline constexpr int panel_vectors = registers / 8;
/// The most columns that one Product has.
inline constexpr Index panel_width = panel_vectors * lanes;
/// At least eight sums are needed to hide the latency of two multiply-add units.
constexpr int tile_rows(Index vectors) { return vectors == panel_vectors ? 6 : 8; }

/// The floats in a row of the packed panel that starts at `column`.
constexpr Index panel_stride(Index column, Index columns) {
  return std::min(panel_width, round_up(columns - column, lanes));
}

/// Whether this instruction set has a Product with these reduced factors, and whether this processor can run it.
constexpr bool is_compiled(Precision factors) {
  return has_reduced_kernels && std::ranges::find(reduced_precisions, factors) != reduced_precisions.end();
}
inline bool multiplies(Precision factors) { return is_compiled(factors) && has_extension_for(factors); }

template <Precision factors>
VISOR_FORMULA Real multiply_add_as(Real a, Real b, Real sum) {
  if constexpr (factors == Precision::fp32) return multiply_add(a, b, sum);
  if constexpr (factors != Precision::fp32) return add_products<factors>(a, b, sum);
}

/// Rows [first, first + count) of the product, with count <= Rows. Spare rows repeat the last one.
template <Precision factors, int Rows, int Vectors>
void multiply_tile(const Product& p, Index first, Index count, const float* prefetch) {
  const Index last_lanes = p.columns - (Vectors - 1) * lanes;
  const float* a[Rows];
  Real sum[Rows][Vectors];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    a[r] = p.a + p.a_rows[first + std::min<Index>(r, count - 1)];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sum[r][v] = Real{};
  }

  const Index a_step = p.a_step, b_step = p.b_step;
  for (Index segment = 0; segment < p.segments; ++segment) {
    const float* b = p.b + p.b_segments[segment];
    Index k = p.a_segments[segment];
    for (const Index end = k + p.depth * a_step; k != end; k += a_step, b += b_step) {
      if constexpr (Vectors == panel_vectors) {
        __builtin_prefetch(prefetch, 0, 2);
        prefetch += lanes;
      }
      Real b_row[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) b_row[v] = load(b + v * lanes);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const Real a_value = splat(a[r][k]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sum[r][v] = multiply_add_as<factors>(a_value, b_row[v], sum[r][v]);
      }
    }
  }

  if constexpr (factors >= Precision::int16) {  // the sums are integers so far
    const float* scales = factors == Precision::int8 ? p.scales : p.b + p.depth * b_step;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const Real row_scale = splat(factors == Precision::int8 ? 1 : a[r][p.depth * a_step]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        sum[r][v] =
            __builtin_convertvector(reinterpret_cast<Integers>(sum[r][v]), Real) * load(scales + v * lanes) * row_scale;
    }
  }

  const Offsets c_rows = p.c_rows;
  float* const c = p.c;
  const float* const bias = p.bias;
  const bool accumulate = p.accumulate;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    if (r >= count) break;
    float* to = c + c_rows[first + r];
    if (const float* start = accumulate ? to : bias; start != nullptr) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sum[r][v] += load(start + v * lanes, v + 1 < Vectors ? lanes : last_lanes);
    }
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) store(to + v * lanes, sum[r][v], v + 1 < Vectors ? lanes : last_lanes);
  }
}

template <Precision factors, int Vectors>
void multiply_rows(const Product& p) {
  constexpr int tall = tile_rows(Vectors);
  const Index steps = p.segments * p.depth;
  std::array<PrefetchRange, 2> upcoming = p.upcoming;
  for (Index first = 0, count = 0; first < p.rows; first += count) {
    PrefetchRange& next = upcoming[upcoming[0].floats > 0 ? 0 : 1];
    const float* prefetch = next.floats > 0 ? next.start : p.b;
    if (next.floats > 0) next = {next.start + steps * lanes, next.floats - steps * lanes};

    const Index left = p.rows - first;
    // NOLINTNEXTLINE(misc-redundant-expression): it is constant only for tiles of 8 rows
    count = left > tall && left <= 8 ? 4 : std::min<Index>(left, tall);  // 4 + 4 runs faster than 6 + 2
    if (count > 4) {
      multiply_tile<factors, tall, Vectors>(p, first, count, prefetch);
    } else if (count > 1) {
      multiply_tile<factors, 4, Vectors>(p, first, count, prefetch);
    } else {
      multiply_tile<factors, 1, Vectors>(p, first, count, prefetch);
    }
  }
}

template <Precision factors, int Vectors = panel_vectors>
[[gnu::noinline]] void multiply_as(const Product& p) {
  if constexpr (Vectors > 1) {
    if (p.columns <= (Vectors - 1) * lanes) return multiply_as<factors, Vectors - 1>(p);
  }
  multiply_rows<factors, Vectors>(p);
}

template <std::size_t choice = 0>
void multiply(const Product& p) {
  if constexpr (has_reduced_kernels && choice < reduced_precisions.size()) {
    p.factors == reduced_precisions[choice] ? multiply_as<reduced_precisions[choice]>(p) : multiply<choice + 1>(p);
  } else {
    multiply_as<Precision::fp32>(p);
  }
}

/// Threads worth waking for so many multiply-adds.
inline Index workers_for_products(Index count) { return workers_for(count / (2 * lanes)); }

/// log2(lanes) rounds of interleaving rows i and i + lanes / 2 transpose a square.
VISOR_FORMULA void transpose(Real (&square)[lanes]) {
  constexpr auto each_lane = std::make_integer_sequence<int, lanes>();
#pragma GCC unroll 4
  for (int round = 1; round < lanes; round *= 2) {
    Real next[lanes];
#pragma GCC unroll 8
    for (Index i = 0; i < lanes / 2; ++i) {
      next[2 * i] = interleave<0>(square[i], square[i + lanes / 2], each_lane);
      next[2 * i + 1] = interleave<lanes / 2>(square[i], square[i + lanes / 2], each_lane);
    }
#pragma GCC unroll 16
    for (Index i = 0; i < lanes; ++i) square[i] = next[i];
  }
}

/// Lane i is the sum of x[i]'s lanes: the same rounds, adding as they go. It spoils x.
VISOR_FORMULA Real sum_of_each(Real (&x)[lanes]) {
  constexpr auto each_lane = std::make_integer_sequence<int, lanes>();
#pragma GCC unroll 4
  for (Index half = lanes / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (Index i = 0; i < half; ++i)
      x[i] = interleave<0>(x[i], x[i + half], each_lane) + interleave<lanes / 2>(x[i], x[i + half], each_lane);
  }
  return x[0];
}

/// to[k to_stride + j] = from[k depth_stride + j column_stride], for k < depth and j < columns.
/// One of the two strides is 1.
[[gnu::noinline]] inline void pack(const float* from, Index depth_stride, Index column_stride, Index depth,
                                   Index columns, float* to, Index to_stride) {
  if (column_stride == 1 &&
      columns == panel_width) {  // the usual case, whose rows are too far apart for the hardware prefetcher
    for (Index k = 0; k < depth; ++k) {
      __builtin_prefetch(from + std::min(k + 12, depth - 1) * depth_stride);
#pragma GCC unroll 4
      for (Index j = 0; j < panel_width; j += lanes) store(to + k * to_stride + j, load(from + k * depth_stride + j));
    }
    return;
  }
  if (column_stride == 1) {
    for (Index k = 0; k < depth; ++k) copy_floats(from + k * depth_stride, columns, to + k * to_stride);
    return;
  }
  for (Index j = 0; j < columns; j += lanes) {
    for (Index k = 0; k < depth; k += lanes) {
      Real square[lanes];
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i) {
        square[i] = load(from + std::min(j + i, columns - 1) * column_stride + k, depth - k);
      }
      transpose(square);
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i) {
        if (k + i < depth) store(to + (k + i) * to_stride + j, square[i], columns - j);
      }
    }
  }
}
