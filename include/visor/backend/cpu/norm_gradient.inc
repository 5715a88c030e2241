// The gradient of norm.inc, in the same two sweeps.

inline void norm_gradient(const NormSpec& spec, const NormGradientData& data, const Scratch& scratch) {
  for_each_strip(spec, scratch, [s = spec, d = data](const Strip& strip) {
    const float* statistics = d.statistics + strip.image * 2 * s.channels;
    const auto channel = ChannelNorm::at(statistics, d.scale, d.shift, s.channels, strip.c, strip.n);
    Real sum_g = {}, sum_gz = {};
    for (Index i = strip.first; i < strip.last; i += s.channels) {
      const Real x = load(d.x + i, strip.n), g = channel.g(s.activation, x, load(d.dy + i, strip.n));
      sum_g += g;
      sum_gz = multiply_add(g, channel.z(x), sum_gz);
    }
    add_to_piece(strip, sum_g, sum_gz);
  });

  const Index pieces = divide_up(spec.pixels, norm_piece), piece_stride = 2 * round_up(spec.channels, lanes);
  const auto add_pieces = [&](Index row, Index c, Index n) {  // row = 2 image + which sum
    const float* first = scratch.shared + row / 2 * pieces * piece_stride + 2 * c + row % 2 * lanes;
    store(data.sums + row * spec.channels + c, reduce_vectors(Reduction::sum, first, pieces, piece_stride, lanes), n);
  };
  for_each_vector(2 * spec.batch, spec.channels, add_pieces, pieces);

  const float per_pixel = 1 / static_cast<float>(spec.pixels);
  for_each_strip(spec, scratch, [s = spec, d = data, per_pixel](const Strip& strip) {
    const Index image = strip.image * 2 * s.channels;
    const auto channel = ChannelNorm::at(d.statistics + image, d.scale, d.shift, s.channels, strip.c, strip.n);
    const Real mean_g = load(d.sums + image + strip.c, strip.n) * splat(per_pixel);
    const Real mean_gz = load(d.sums + image + s.channels + strip.c, strip.n) * splat(per_pixel);
    for (Index i = strip.first; i < strip.last; i += s.channels) {
      const Real dx = channel.dx(s.activation, load(d.x + i, strip.n), load(d.dy + i, strip.n), mean_g, mean_gz);
      store(d.dx + i, dx, strip.n);
    }
  });
}
