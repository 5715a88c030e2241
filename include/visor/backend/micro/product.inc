// The one product behind a microcontroller's convolutions and Linear layers, for floats and for bytes. A tile is some
// pixels by some output channels, whose sums stay in registers.

// At -Os, which is Arduino's default, GCC would keep a tile in memory and take twice as long.
#if defined(__OPTIMIZE_SIZE__) && !defined(__clang__)
#define VISOR_OPTIMIZE_FOR_SPEED gnu::optimize("O2")
#else
#define VISOR_OPTIMIZE_FOR_SPEED
#endif

VISOR_FORMULA float add_product(float a, float b, float sum) { return multiply_add(a, b, sum); }
VISOR_FORMULA std::int32_t add_product(std::uint8_t a, std::int8_t b, std::int32_t sum) { return sum + a * b; }

template <class Input, class Weight, int Pixels, int Channels>
struct Tile {
  using Sum = std::conditional_t<std::is_same_v<Input, float>, float, std::int32_t>;

  const Input* a[Pixels];
  const Weight* b[Channels];
  Sum sums[Pixels][Channels];

  /// sums[i][j] += the product of the next `depth` elements of a[i] and b[j]. The pointers advance past them.
  VISOR_FORMULA void add_run(Index depth) {
    const Weight* const end = b[0] + depth;
    if constexpr (std::is_integral_v<Sum>) add_words(b[0] + depth / word_size * word_size);
    while (b[0] != end) {
#pragma GCC unroll 8
      for (int j = 0; j < Channels; ++j) {
#pragma GCC unroll 4
        for (int i = 0; i < Pixels; ++i) sums[i][j] = add_product(*a[i], *b[j], sums[i][j]);
      }
      advance(1, 1);
    }
  }

  VISOR_FORMULA void advance(Index a_step, Index b_step) {
#pragma GCC unroll 4
    for (int i = 0; i < Pixels; ++i) a[i] += a_step;
#pragma GCC unroll 8
    for (int j = 0; j < Channels; ++j) b[j] += b_step;
  }

#ifdef __ARM_FEATURE_SIMD32
  // UXTB16 and SXTB16 widen two of a word's four bytes, and SMLAD adds two products of such halves. They are volatile,
  // since in any other order they need more registers than there are.
  static constexpr Index word_size = 4;

  VISOR_FORMULA void add_words(const Weight* end) {
    while (b[0] != end) {
      std::uint32_t even[Pixels], odd[Pixels], word = 0, half = 0;
#pragma GCC unroll 4
      for (int i = 0; i < Pixels; ++i) {
        std::memcpy(&word, a[i], word_size);
        asm volatile("uxtb16 %0, %1" : "=r"(even[i]) : "r"(word));
        asm volatile("uxtb16 %0, %1, ror #8" : "=r"(odd[i]) : "r"(word));
      }
#pragma GCC unroll 4
      for (int j = 0; j < Channels; ++j) {
        std::memcpy(&word, b[j], word_size);
        asm volatile("sxtb16 %0, %1" : "=r"(half) : "r"(word));
#pragma GCC unroll 4
        for (int i = 0; i < Pixels; ++i)
          asm volatile("smlad %0, %1, %2, %0" : "+r"(sums[i][j]) : "r"(even[i]), "r"(half));
        asm volatile("sxtb16 %0, %1, ror #8" : "=r"(half) : "r"(word));
#pragma GCC unroll 4
        for (int i = 0; i < Pixels; ++i)
          asm volatile("smlad %0, %1, %2, %0" : "+r"(sums[i][j]) : "r"(odd[i]), "r"(half));
      }
      advance(word_size, word_size);
    }
  }
#else
  static constexpr Index word_size = 16;  ///< a fixed count, which a host's compiler vectorises

  VISOR_FORMULA void add_words(const Weight* end) {
    for (; b[0] != end; advance(word_size, word_size)) {
#pragma GCC unroll 4
      for (int j = 0; j < Channels; ++j) {
#pragma GCC unroll 4
        for (int i = 0; i < Pixels; ++i) {
          for (Index k = 0; k < word_size; ++k) sums[i][j] = add_product(a[i][k], b[j][k], sums[i][j]);
        }
      }
    }
  }
#endif
};

/// The patches of one row of the output. A patch is row_count x run_count runs of `depth` adjacent elements.
template <class Input>
struct Patches {
  const Input* first;
  Index pixel_stride, depth, run_count, run_stride, row_count, row_stride;

  /// `rows` are the input's rows from the first that the patches read, `pitch` elements apart and padded already.
  static Patches from_rows(const ConvSpec& s, const Input* rows, Index pitch) {
    const Index run_count = s.columns.dilation == 1 ? 1 : s.columns.kernel;
    return {rows,
            s.columns.stride * s.in_channels,
            s.columns.kernel / run_count * s.in_channels,
            run_count,
            s.columns.dilation * s.in_channels,
            s.rows.kernel,
            s.rows.dilation * pitch};
  }
};

/// Calls store_result(index in the output's row, channel, sum) for every channel of the pixels from `first_pixel` on.
template <int Pixels, int Channels, class Input, class Weight, class StoreResult>
[[gnu::noinline, VISOR_OPTIMIZE_FOR_SPEED]] void multiply_patches(const Patches<Input> p, Index first_pixel,
                                                                  const Weight* weights, Index channel_count,
                                                                  const StoreResult store_result) {
  const Index patch_size = p.row_count * p.run_count * p.depth;
  for (Index channel = 0; channel < channel_count; channel += Channels) {
    Tile<Input, Weight, Pixels, Channels> tile = {};
#pragma GCC unroll 4
    for (int i = 0; i < Pixels; ++i) tile.a[i] = p.first + (first_pixel + i) * p.pixel_stride;
#pragma GCC unroll 8
    for (int j = 0; j < Channels; ++j)  // spare channels repeat the last one
      tile.b[j] = weights + std::min<Index>(channel + j, channel_count - 1) * patch_size;

    for (Index runs_left = p.row_count * p.run_count, run = 0;;) {
      tile.add_run(p.depth);
      if (--runs_left == 0) break;
      if (++run == p.run_count) run = 0;
      tile.advance((run > 0 ? p.run_stride : p.row_stride - (p.run_count - 1) * p.run_stride) - p.depth, 0);
    }

#pragma GCC unroll 8
    for (int j = 0; j < Channels; ++j) {
      if (channel + j >= channel_count) break;
#pragma GCC unroll 4
      for (int i = 0; i < Pixels; ++i)
        store_result((first_pixel + i) * channel_count + channel + j, channel + j, tile.sums[i][j]);
    }
  }
}

// The tiles fill a Cortex-M's 32 floating-point registers, or its 14 integer ones.

template <class Input, class Weight, class StoreResult>
void multiply_pixel(const Patches<Input>& patches, Index pixel, const Weight* weights, Index channel_count,
                    const StoreResult& store_result) {
  constexpr int channels = std::is_same_v<Input, float> ? 8 : 2;
  multiply_patches<1, channels>(patches, pixel, weights, channel_count, store_result);
}

template <class Input, class Weight, class StoreResult>
void multiply_row(const ConvSpec& s, const Patches<Input>& patches, const Weight* weights,
                  const StoreResult& store_result) {
  constexpr int side = std::is_same_v<Input, float> ? 4 : 2;
  Index pixel = 0;
  for (; pixel + side <= s.columns.out; pixel += side)
    multiply_patches<side, side>(patches, pixel, weights, s.out_channels, store_result);
  for (; pixel < s.columns.out; ++pixel) multiply_pixel(patches, pixel, weights, s.out_channels, store_result);
}
