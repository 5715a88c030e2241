// Reduced precision. A word has the size of a float, and holds two 16-bit or four 8-bit factors that are neighbours
// along a product's depth. One instruction multiplies two words and adds up, so a Product only gets shallower.

/// Each lane as a factor, in its low bits. The integer types take x scaled to their range already.
template <Precision factors>
VISOR_FORMULA Words rounded(Real x) {
  if constexpr (factors == Precision::bf16)  // a float's top half; rounding would carry some NaNs over into zero
    return (reinterpret_cast<Words>(select(is_number(x), x, splat(NAN))) + 0x8000U) >> 16U;
  return reinterpret_cast<Words>(x + splat(0x1.8p23F)) & (factors == Precision::int16 ? 0xFFFFU : 0xFFU);
}

template <Precision factors>
VISOR_FORMULA Real paired(Real first, Real second) {
  return reinterpret_cast<Real>(rounded<factors>(first) | rounded<factors>(second) << 16U);
}

/// Stores the lanes as neighbouring factors, in lanes / per_word words.
template <Precision factors>
VISOR_FORMULA void store_factors(float* to, Real x) {
  using Halves = std::uint16_t __attribute__((vector_size(2 * lanes)));
  using Bytes = std::uint8_t __attribute__((vector_size(lanes)));
  using Narrow = std::conditional_t<factors == Precision::int8, Bytes, Halves>;
  const Narrow narrow = __builtin_convertvector(rounded<factors>(x), Narrow);
  std::memcpy(to, &narrow, sizeof narrow);
}

// int16: each row of a and each column of b is scaled to the same length, and its scale follows its last word. Then
// |sum a b| <= |a| |b| < 2^30 (Cauchy-Schwarz), so no sum overflows, whatever the values and with no calibration.

VISOR_FORMULA Real int16_scale(Real sum_of_squares) {
  return sqrt(sum_of_squares + splat(1e-36F)) * splat(1.F / 32700);
}

/// Rows of `depth` floats, zero up to the end of their last vector, become rows of a.
inline void narrow_rows(const float* from, Index from_stride, Index rows, Index depth, float* to, Index to_stride) {
  for (Index first = 0; first < rows; first += lanes, from += lanes * from_stride) {
    const Index count = std::min(lanes, rows - first);
    Real squares[lanes] = {};
    for (Index k = 0; k < depth; k += lanes) {
#pragma GCC unroll 16
      for (Index r = 0; r < lanes; ++r) {
        const Real x = load(from + std::min(r, count - 1) * from_stride + k);
        squares[r] = multiply_add(x, x, squares[r]);
      }
    }
    const Real scales = int16_scale(sum_of_each(squares)), gains = splat(1) / scales;
    for (Index r = 0; r < count; ++r, to += to_stride) {
      const Real gain = splat(gains[r]);
      for (Index k = 0; k < depth; k += lanes)
        store_factors<Precision::int16>(to + k / 2, load(from + r * from_stride + k) * gain);
      to[divide_up(depth, 2)] = scales[r];
    }
  }
}

/// In place, the columns of m [depth, stride] become columns of b. m has at least two rows.
inline void narrow_columns(float* m, Index stride, Index depth) {
  constexpr Index at_once = 16;  // vectors; reading along the rows suits the cache
  for (Index first = 0; first < stride; first += at_once * lanes, m += at_once * lanes) {
    const Index vectors = std::min(at_once, (stride - first) / lanes);
    Real gains[at_once] = {};
    for (Index k = 0; k < depth; ++k) {
      for (Index v = 0; v < vectors; ++v) {
        const Real x = load(m + k * stride + v * lanes);
        gains[v] = multiply_add(x, x, gains[v]);
      }
    }
    for (Index v = 0; v < vectors; ++v) gains[v] = splat(1) / int16_scale(gains[v]);
    for (Index k = 0; k < depth; k += 2) {
      for (Index v = 0; v < vectors; ++v) {
        const float* from = m + k * stride + v * lanes;
        store(m + k / 2 * stride + v * lanes,
              paired<Precision::int16>(load(from) * gains[v], k + 1 < depth ? load(from + stride) * gains[v] : Real{}));
      }
    }
    for (Index v = 0; v < vectors; ++v) store(m + divide_up(depth, 2) * stride + v * lanes, splat(1) / gains[v]);
  }
}

// int8: an input x is (level - zero) step, with 256 levels over its range, and a weight is -127..127 times its output
// channel's scale. So  sum x w = step scale (sum level weight - zero sum weight).

/// How a direct convolution's input becomes words.
struct InputWords {
  Precision factors = Precision::fp32;
  float step = 1, zero = 0;

  static InputWords of(Precision factors, Interval range) {
    if (factors != Precision::int8) return {factors};
    const auto [step, zero] = Quantization::from_range(range);
    return {factors, step, lowest_int8_level + zero};
  }

  /// Writes `words` words, and may spoil the vector after them. Returns NaN in some lane if int8 has dropped a value
  /// that is not finite, and otherwise zeros.
  Real copy(const float* from, Index words, float* to) const {
    Real nan_flags = {};
    if (is_compiled(Precision::bf16) && factors == Precision::bf16) {
      for (Index i = 0; i < 2 * words; i += lanes)
        store_factors<Precision::bf16>(to + i / 2, load(from + i, 2 * words - i));
    } else if (is_compiled(Precision::int8) && factors == Precision::int8) {
      const Real gain = splat(1 / step), offset = splat(zero);
      for (Index i = 0; i < 4 * words; i += lanes) {
        const Real x = load(from + i, 4 * words - i), level = multiply_add(x, gain, offset);
        nan_flags += x * splat(0);
        store_factors<Precision::int8>(to + i / 4, limit(level, lowest_int8_level, lowest_int8_level + 255));
      }
    } else {
      copy_floats(from, words, to);
    }
    return nan_flags;
  }
  void fill_with_zeros(Index words, float* to) const { std::memset(to, static_cast<int>(zero), words * sizeof(float)); }
};

/// As pack(), into depth / per_word rows of bf16 or, divided by each column's scale, int8 words.
inline void pack_words(Precision factors, const float* scales, const float* from, Index depth_stride,
                       Index column_stride, Index depth, Index columns, float* to, Index to_stride) {
  if (!is_compiled(factors)) return pack(from, depth_stride, column_stride, depth, columns, to, to_stride);
  alignas(64) float rows[lanes][panel_width];
  for (Index first = 0; first < depth; first += lanes) {
    const Index count = std::min(lanes, depth - first);
    pack(from + first * depth_stride, depth_stride, column_stride, count, columns, rows[0], panel_width);
    for (Index k = 0; k < count; k += per_word(factors), to += to_stride) {
      for (Index j = 0; j < columns; j += lanes) {
        const auto row = [&](Index i) { return load(rows[k + i] + j, columns - j); };
        Words words = {};
        for (int i = 0; factors == Precision::int8 && i < 4; ++i)
          words |= rounded<Precision::int8>(row(i) / load(scales + j, columns - j)) << (8 * i);
        store(to + j,
              factors == Precision::int8 ? reinterpret_cast<Real>(words) : paired<Precision::bf16>(row(0), row(1)),
              columns - j);
      }
    }
  }
}
