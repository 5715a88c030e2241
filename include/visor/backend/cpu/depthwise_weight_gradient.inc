// dw[c, u, v] = sum over pixels of x dy. Bands of output rows give partial sums [band][tap][channel]. The bands do not
// depend on the number of threads, so neither does the result.

/// Rows in a band, counted through the whole batch.
inline Index count_band_rows(const ConvSpec& s) {
  constexpr Index max_band_count = 32;
  return divide_up(s.batch * s.rows.out, max_band_count);
}

inline void prepare_depthwise_weight_gradient(ConvPlan& plan) {
  const ConvSpec& s = plan.spec;
  plan.scratch = {.shared = (divide_up(s.batch * s.rows.out, count_band_rows(s)) + 1) * s.weight_size(),
                  .workers = workers_for_products(2 * s.output_pixels() * s.weight_size())};
}

/// The outputs whose tap k is inside the input.
inline Range find_outputs_of_tap(const WindowAxis& axis, Index k) {
  const Index first = std::max<Index>(0, -divide_down(axis.position(0, k), axis.stride));
  return {first, std::min(axis.out, divide_down(axis.in - 1 - axis.position(0, k), axis.stride) + 1)};
}

inline void run_depthwise_weight_gradient(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const ConvSpec& s = plan.spec;
  const Index channels = s.out_channels, x_row = s.columns.in * channels, dy_row = s.columns.out * channels;
  const Index band_rows = count_band_rows(s), band_count = divide_up(s.batch * s.rows.out, band_rows);
  const Index cached_rows = std::max<Index>(1, 4096 / dy_row);  // which every tap reads while they are in cache
  parallel_for(band_count, scratch.workers, [&](Index band, Index) {
    float* band_sums = scratch.shared + band * s.weight_size();
    zero_floats(band_sums, s.weight_size());
    const Range band_range = Range::piece(band, band_rows, s.batch * s.rows.out);
    for (Index row = band_range.first, count = 0; row < band_range.last; row += count) {
      const Index image = row / s.rows.out, top = row % s.rows.out;
      count = std::min({cached_rows, band_range.last - row, s.rows.out - top});
      for (Index tap = 0; tap < s.patch_size(); ++tap) {
        const Index u = tap / s.columns.kernel, v = tap % s.columns.kernel;
        const Range is = find_outputs_of_tap(s.rows, u), js = find_outputs_of_tap(s.columns, v);
        const Index i = std::max(is.first, top), row_count = std::min(is.last, top + count) - i;
        if (row_count <= 0 || js.size() <= 0) continue;
        const float* x = data.first + (image * s.rows.in + s.rows.position(i, u)) * x_row +
                         s.columns.position(js.first, v) * channels;
        const float* dy = data.second + (image * s.rows.out + i) * dy_row + js.first * channels;
        float* sums = band_sums + tap * channels;
        sum_channel_products(
            {row_count, js.size(), s.rows.stride * x_row, s.columns.stride * channels, dy_row, channels}, x, dy, sums,
            sums, channels);
      }
    }
  });
  float* totals = scratch.shared + band_count * s.weight_size();
  reduce_columns({Reduction::sum, {1, band_count, s.weight_size()}, band_count}, scratch.shared, totals);
  pack(totals, 1, channels, channels, s.patch_size(), data.result, s.patch_size());
}
