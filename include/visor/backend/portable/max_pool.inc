// y = the largest value in each window; its gradient goes to the first pixel that holds that value.

inline void max_pool(const PoolSpec& s, const float* x, float* y, float* choice) {
  const auto window = [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    const auto [image, i, j] = pixel_at(pixel, s.rows.out, s.columns.out);
    Real best = splat(reduction_start(Reduction::max)), best_tap = splat(0);
    for (Index u = 0; u < s.rows.kernel; ++u) {
      for (Index v = 0; v < s.columns.kernel; ++v) {
        const Index row = s.rows.position(i, u), column = s.columns.position(j, v);
        if (row < 0 || row >= s.rows.in || column < 0 || column >= s.columns.in) continue;
        const Real next =
            larger(best, load(x + ((image * s.rows.in + row) * s.columns.in + column) * s.channels + c, n));
        best_tap = select(next == best, best_tap, splat(static_cast<float>(u * s.columns.kernel + v)));
        best = next;
      }
    }
    store(y + pixel * s.channels + c, best, n);
    store(choice + pixel * s.channels + c, best_tap, n);
  };
  for_each_vector(s.batch * s.rows.out * s.columns.out, s.channels, window, s.rows.kernel * s.columns.kernel);
}

inline void max_pool_gradient(const PoolSpec& s, const float* dy, const float* choice, float* dx) {
  for_each_vector(s.batch * s.rows.in * s.columns.in, s.channels, [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    const auto [image, row, column] = pixel_at(pixel, s.rows.in, s.columns.in);
    const Range is = s.rows.windows_over(row), js = s.columns.windows_over(column);
    Real sum = splat(0);
    for (Index i = is.first; i < is.last; ++i) {
      for (Index j = js.first; j < js.last; ++j) {
        const Index tap = (row - s.rows.position(i, 0)) * s.columns.kernel + column - s.columns.position(j, 0);
        const Index at = ((image * s.rows.out + i) * s.columns.out + j) * s.channels + c;
        sum = sum + select(load(choice + at, n) == splat(static_cast<float>(tap)), load(dy + at, n), splat(0));
      }
    }
    store(dx + pixel * s.channels + c, sum, n);
  });
}
