// Instance norm in three launches: sums over pieces of each image, their merger, and the element-wise formula.

/// How each image's pixels are cut up. Scratch holds [batch, pieces, 2, channels].
struct Pieces {
  NormSpec s;
  Index size, count;
  float* sums;

  Pieces(const NormSpec& spec, float* scratch) : s(spec), sums(scratch) {
    constexpr Index enough_blocks = 512, least_floats = 4096;
    size = std::max(divide_up(s.batch * s.pixels * divide_up(s.channels, 128), enough_blocks),
                    divide_up(least_floats, std::min<Index>(s.channels, 128)));
    size = std::min(size, s.pixels);
    count = divide_up(s.pixels, size);
  }

  // A row is one piece of one image.
  VISOR_FORMULA Index image(Index row) const { return row / count; }
  VISOR_FORMULA Index pixels(Index row) const { return Range::piece(row % count, size, s.pixels).size(); }
  VISOR_FORMULA Index position(Index row, Index j, Index c) const {
    return (image(row) * s.pixels + row % count * size + j) * s.channels + c;
  }
};

/// The two sums of each channel, and how they add up.
struct TwoSums {
  Real first, second;

  VISOR_FORMULA static TwoSums read(const float* from, Index channels, Index row, Index c, Index n) {
    return {load(from + 2 * row * channels + c, n), load(from + (2 * row + 1) * channels + c, n)};
  }
  VISOR_FORMULA void write(float* to, Index channels, Index row, Index c, Index n) const {
    store(to + 2 * row * channels + c, first, n);
    store(to + (2 * row + 1) * channels + c, second, n);
  }
};

struct AddTwoSums {
  Pieces p;
  float* out;

  VISOR_FORMULA TwoSums start() const { return {}; }
  VISOR_FORMULA TwoSums merge(const TwoSums& a, const TwoSums& b) const {
    return {a.first + b.first, a.second + b.second};
  }
  VISOR_FORMULA void finish(Index row, Index c, Index n, const TwoSums& sums) const {
    sums.write(out, p.s.channels, row, c, n);
  }
};

/// sum(d) and sum(d^2), where d is the distance from the piece's first pixel.
struct SumDeviations : AddTwoSums {
  const float* x;

  VISOR_FORMULA TwoSums term(Index row, Index c, Index n, Index j) const {
    // Past the piece's end d is 0. A branch would keep a thread's loads from overlapping.
    const Real d = load(x + p.position(row, j < p.pixels(row) ? j : 0, c), n) - load(x + p.position(row, 0, c), n);
    return {d, d * d};
  }
};

struct MergeMoments {
  Pieces p;
  NormData d;

  VISOR_FORMULA Moments start() const { return {}; }
  VISOR_FORMULA Moments merge(const Moments& a, const Moments& b) const { return a.merged(b); }
  VISOR_FORMULA Moments term(Index image, Index c, Index n, Index piece) const {
    const Index row = image * p.count + piece;
    const TwoSums sums = TwoSums::read(p.sums, p.s.channels, row, c, n);
    return Moments::around(load(d.x + p.position(row, 0, c), n), static_cast<float>(p.pixels(row)), sums.first,
                           sums.second);
  }
  VISOR_FORMULA void finish(Index image, Index c, Index n, const Moments& all) const {
    TwoSums{all.mean, all.inverse_deviation(p.s.epsilon)}.write(d.statistics, p.s.channels, image, c, n);
  }
};

/// sum(g) and sum(g z).
struct SumGradients : AddTwoSums {
  NormGradientData d;

  VISOR_FORMULA TwoSums term(Index row, Index c, Index n, Index j) const {
    if (j >= p.pixels(row)) return {};
    const auto channel =
        ChannelNorm::at(d.statistics + p.image(row) * 2 * p.s.channels, d.scale, d.shift, p.s.channels, c, n);
    const Real x = load(d.x + p.position(row, j, c), n),
               g = channel.g(p.s.activation, x, load(d.dy + p.position(row, j, c), n));
    return {g, g * channel.z(x)};
  }
};

struct SumPieces : AddTwoSums {
  VISOR_FORMULA TwoSums term(Index image, Index c, Index n, Index piece) const {
    return TwoSums::read(p.sums, p.s.channels, image * p.count + piece, c, n);
  }
};

inline ScratchSize prepare_norm(const NormSpec& s) {
  return {.shared = s.batch * Pieces(s, nullptr).count * 2 * s.channels};
}

inline void norm(const NormSpec& s, const NormData& d, const Scratch& scratch) {
  const Pieces p(s, scratch.shared);
  fold_vectors(s.batch * p.count, s.channels, p.size, SumDeviations{{p, p.sums}, d.x});
  fold_vectors(s.batch, s.channels, p.count, MergeMoments{p, d});
  for_each_vector(s.batch * s.pixels, s.channels, [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    const auto channel =
        ChannelNorm::at(d.statistics + pixel / s.pixels * 2 * s.channels, d.scale, d.shift, s.channels, c, n);
    const Index i = pixel * s.channels + c;
    const Real residual = d.residual != nullptr ? load(d.residual + i, n) : Real{};
    store(d.y + i, channel.y(s.activation, load(d.x + i, n)) + residual, n);
  });
}

inline void norm_gradient(const NormSpec& s, const NormGradientData& d, const Scratch& scratch) {
  const Pieces p(s, scratch.shared);
  fold_vectors(s.batch * p.count, s.channels, p.size, SumGradients{{p, p.sums}, d});
  fold_vectors(s.batch, s.channels, p.count, SumPieces{{p, d.sums}});
  const float per_pixel = 1 / static_cast<float>(s.pixels);
  for_each_vector(s.batch * s.pixels, s.channels, [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    const Index image = pixel / s.pixels, i = pixel * s.channels + c;
    const auto channel = ChannelNorm::at(d.statistics + image * 2 * s.channels, d.scale, d.shift, s.channels, c, n);
    const TwoSums sums = TwoSums::read(d.sums, s.channels, image, c, n);
    const Real mean_g = sums.first * splat(per_pixel), mean_gz = sums.second * splat(per_pixel);
    store(d.dx + i, channel.dx(s.activation, load(d.x + i, n), load(d.dy + i, n), mean_g, mean_gz), n);
  });
}
