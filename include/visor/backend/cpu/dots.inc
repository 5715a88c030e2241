// A Product with too few columns to fill the lanes, such as a layer that gives RGB. The lanes go along the depth
// instead, and are added up at the end. Here b is stored column by column, b_step apart, and a_step is 1.

inline constexpr int most_dot_columns = registers > 16 ? 4 : 3;

/// Whether this takes fewer steps than the register tile, for `segments` runs of `depth`. Four lanes are full enough.
constexpr bool dots_pay(Index columns, Index segments, Index depth) {
  const Index as_dots = columns * (5 * segments * divide_up(depth, lanes) + 24);
  return lanes > 4 && columns <= panel_width && as_dots < 4 * segments * depth * divide_up(columns, lanes);
}

template <Precision factors, int Columns>
[[gnu::noinline]] void multiply_dots_as(const Product& p, Index first_column) {
  constexpr int rows = std::min(8, registers * 3 / 4 / Columns);
  for (Index first = 0; first < p.rows; first += rows) {
    const Index count = std::min<Index>(rows, p.rows - first);
    const float* a[rows];
    Real sum[rows][Columns];
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
      a[r] = p.a + p.a_rows[first + std::min<Index>(r, count - 1)];
#pragma GCC unroll 4
      for (int j = 0; j < Columns; ++j) sum[r][j] = Real{};
    }
    for (Index segment = 0; segment < p.segments; ++segment) {
      const float* b = p.b + first_column * p.b_step + p.b_segments[segment];
      const Index start = p.a_segments[segment], b_step = p.b_step, depth = p.depth;
      const auto step = [&](Index k, Index n) __attribute__((always_inline)) {
        Real b_part[Columns];
#pragma GCC unroll 4
        for (int j = 0; j < Columns; ++j) b_part[j] = load(b + j * b_step + k, n);
#pragma GCC unroll 8
        for (int r = 0; r < rows; ++r) {
          const Real a_part = in_register(load(a[r] + start + k, n));
#pragma GCC unroll 4
          for (int j = 0; j < Columns; ++j) sum[r][j] = multiply_add_as<factors>(a_part, b_part[j], sum[r][j]);
        }
      };
      Index k = 0;
      for (; k + lanes <= depth; k += lanes) step(k, lanes);
      if (k < depth) step(k, (depth - k) % lanes);
    }
    float totals[round_up(rows * Columns, lanes)];
#pragma GCC unroll 8
    for (int group = 0; group < rows * Columns; group += lanes) {
      Real some[lanes];
#pragma GCC unroll 16
      for (int i = group; i < group + lanes; ++i)
        some[i - group] = i < rows * Columns ? sum[i / Columns][i % Columns] : Real{};
      store(totals + group, sum_of_each(some));
    }
    const Offsets c_rows = p.c_rows;
    float* const c = p.c + first_column;
    const bool accumulate = p.accumulate;
    float bias[Columns] = {};
    for (int j = 0; j < Columns; ++j) bias[j] = p.bias != nullptr ? p.bias[first_column + j] : 0;
    for (Index r = 0; r < count; ++r) {
      float* to = c + c_rows[first + r];
#pragma GCC unroll 4
      for (int j = 0; j < Columns; ++j) to[j] = totals[r * Columns + j] + (accumulate ? to[j] : bias[j]);
    }
  }
}

template <int Columns>
void multiply_dots_from(const Product& p, Index column) {
  constexpr Precision reduced = is_compiled(Precision::bf16) ? Precision::bf16 : Precision::fp32;
  for (; column + Columns <= p.columns; column += Columns)
    (p.factors == reduced ? multiply_dots_as<reduced, Columns> : multiply_dots_as<Precision::fp32, Columns>)(p, column);
  if constexpr (Columns > 1) multiply_dots_from<Columns - 1>(p, column);
}

/// The factors are fp32 or bf16.
inline void multiply_dots(const Product& p) {
  if constexpr (lanes > 4) multiply_dots_from<most_dot_columns>(p, 0);
}

/// As pack_words(), but column by column: to[j to_stride + k], for k < words.
inline void pack_for_dots(Precision factors, const float* from, Index depth_stride, Index column_stride, Index words,
                          Index columns, float* to, Index to_stride) {
  if (!is_compiled(Precision::bf16) || factors == Precision::fp32)
    return pack(from, column_stride, depth_stride, columns, words, to, to_stride);
  float rows[lanes][panel_width];
  for (Index k = 0; k < words; k += lanes) {
    const Index count = std::min(lanes, words - k);
    pack_words(factors, nullptr, from + 2 * k * depth_stride, depth_stride, column_stride, 2 * count, columns, rows[0],
               panel_width);
    pack(rows[0], 1, panel_width, columns, count, to + k, to_stride);
  }
}
