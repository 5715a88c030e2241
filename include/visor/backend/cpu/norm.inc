// Instance norm in two sweeps: sums over pieces of each image, then the element-wise formula. The pieces do not depend
// on the number of threads, so neither does the result.

inline constexpr Index norm_piece = 128;  // pixels whose sums share a pivot
inline constexpr Index norm_strip = 16;   // pixels handled channel by channel; the strips then stream through memory

/// Scratch holds two sums per piece and channel.
inline ScratchSize prepare_norm(const NormSpec& s) {
  return {.shared = s.batch * divide_up(s.pixels, norm_piece) * 2 * round_up(s.channels, lanes)};
}

/// A few pixels of one vector of channels, at x[first], x[first + channels], ... before x[last].
struct Strip {
  Index image, c, n;
  Index piece_start, first, last;
  float* sums;  ///< the piece's two vectors
};

template <class Body>
void for_each_strip(const NormSpec& s, const Scratch& scratch, const Body& body) {
  const Index pieces = divide_up(s.pixels, norm_piece), channels = s.channels;
  parallel_for(s.batch * pieces, workers_for_floats(2 * s.batch * s.pixels * channels), [&](Index task, Index) {
    const Body local = body;
    const Range piece = Range::piece(task % pieces, norm_piece, s.pixels);
    const Index image = task / pieces, origin = image * s.pixels * channels;
    float* sums = scratch.shared + task * 2 * round_up(channels, lanes);
    for (Index pixel = piece.first; pixel < piece.last; pixel += norm_strip) {
      const Index last = origin + std::min(piece.last, pixel + norm_strip) * channels;
      for (Index c = 0; c < channels; c += lanes) {
        local(Strip{image, c, channels - c, origin + piece.first * channels + c, origin + pixel * channels + c, last,
                    sums + 2 * c});
      }
    }
  });
}

VISOR_FORMULA void add_to_piece(const Strip& strip, Real first_sum, Real second_sum) {
  const bool fresh = strip.first == strip.piece_start;
  store(strip.sums, fresh ? first_sum : load(strip.sums) + first_sum);
  store(strip.sums + lanes, fresh ? second_sum : load(strip.sums + lanes) + second_sum);
}

inline void norm(const NormSpec& spec, const NormData& data, const Scratch& scratch) {
  for_each_strip(spec, scratch, [s = spec, d = data](const Strip& strip) {
    const Real pivot = load(d.x + strip.piece_start, strip.n);
    Real sum = {}, squares = {};
    for (Index i = strip.first; i < strip.last; i += s.channels) {
      const Real deviation = load(d.x + i, strip.n) - pivot;
      sum += deviation;
      squares = multiply_add(deviation, deviation, squares);
    }
    add_to_piece(strip, sum, squares);
  });

  const Index pieces = divide_up(spec.pixels, norm_piece);
  const auto merge_pieces = [&, s = spec](Index image, Index c, Index n) {
    Moments all = {};
    for (Index p = 0; p < pieces; ++p) {
      const Range piece = Range::piece(p, norm_piece, s.pixels);
      const float* sums = scratch.shared + 2 * ((image * pieces + p) * round_up(s.channels, lanes) + c);
      const Real pivot = load(data.x + (image * s.pixels + piece.first) * s.channels + c, n);
      all = all.merged(Moments::around(pivot, static_cast<float>(piece.size()), load(sums), load(sums + lanes)));
    }
    store(data.statistics + image * 2 * s.channels + c, all.mean, n);
    store(data.statistics + (image * 2 + 1) * s.channels + c, all.inverse_deviation(s.epsilon), n);
  };
  for_each_vector(spec.batch, spec.channels, merge_pieces, 2 * pieces);

  for_each_strip(spec, scratch, [s = spec, d = data](const Strip& strip) {
    const float* statistics = d.statistics + strip.image * 2 * s.channels;
    const auto channel = ChannelNorm::at(statistics, d.scale, d.shift, s.channels, strip.c, strip.n);
    for (Index i = strip.first; i < strip.last; i += s.channels) {
      const Real y = channel.y(s.activation, load(d.x + i, strip.n));
      store(d.y + i, d.residual != nullptr ? y + load(d.residual + i, strip.n) : y, strip.n);
    }
  });
}
