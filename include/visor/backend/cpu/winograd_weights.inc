// Packs U = G w G^T for Winograd's forward pass, or U^T for its input gradient, as [panel][point][depth][lane].

struct WinogradWeights {
  const ConvSpec& s;
  const float* weights;
  Index depth, width, depth_stride, column_stride;

  /// Calls body(k, j, point, vector of U) for up to `lanes` depths and one panel.
  template <class Body>
  void transform(Range ks, Range columns, const Body& body) const {
    const Index stride = panel_stride(columns.first, width);
    alignas(64) float taps[9][lanes * panel_width];
    for (Index tap = 0; tap < 9; ++tap) {
      if (stride > columns.size()) zero_floats(taps[tap], lanes * panel_width);
      pack(weights + tap * s.in_channels + ks.first * depth_stride + columns.first * column_stride, depth_stride,
           column_stride, ks.size(), columns.size(), taps[tap], stride);
    }
    for (Index k = ks.first, at = 0; k < ks.last; ++k) {
      for (Index j = 0; j < stride; j += lanes, at += lanes)
        transform_tile<FilterTransform>([&](int u, int v) { return load(taps[3 * u + v] + at); },
                                        [&](int row, int column, Real value) { body(k, j, 6 * row + column, value); });
    }
  }

  /// U is made twice, first for the lengths of its columns: that is quicker than keeping it.
  void pack_int16_panel(Range columns, float* to) const {
    const Index stride = panel_stride(columns.first, width), words = divide_up(depth, 2),
                point_stride = (words + 1) * stride;
    Real gains[points][panel_vectors] = {};
    for (Index slice = 0; slice * lanes < depth; ++slice)
      transform(Range::piece(slice, lanes, depth), columns,
                [&](Index, Index j, int point, Real u) { gains[point][j / lanes] += u * u; });
    for (Index point = 0; point < points; ++point) {
      for (Index j = 0; j < stride; j += lanes) {
        const Real scale = int16_scale(gains[point][j / lanes]);
        store(to + point * point_stride + words * stride + j, scale);
        gains[point][j / lanes] = splat(1) / scale;
      }
    }
    for (Index slice = 0; slice * lanes < depth; ++slice) {
      transform(Range::piece(slice, lanes, depth), columns, [&](Index k, Index j, int point, Real u) {
        float* word = to + point * point_stride + k / 2 * stride + j;
        const Words half = rounded<Precision::int16>(u * gains[point][j / lanes]);
        store(word, reinterpret_cast<Real>(k % 2 == 0 ? half : half << 16U | reinterpret_cast<Words>(load(word))));
      });
    }
  }
};

inline void pack_winograd(const ConvPlan& plan, const float* weights, float* packed) {
  const ConvSpec& s = plan.spec;
  const WinogradWeights u = plan.pass == ConvPass::forward
                                ? WinogradWeights{s, weights, s.in_channels, s.out_channels, 1, s.patch_size()}
                                : WinogradWeights{s, weights, s.out_channels, s.in_channels, s.patch_size(), 1};
  const Index slices = is_int16(plan) ? 1 : divide_up(u.depth, lanes);
  parallel_for(divide_up(u.width, panel_width) * slices, workers_for_floats(plan.packed_size), [&](Index task, Index) {
    const Range columns = Range::piece(task / slices, panel_width, u.width);
    float* panel = packed + columns.first * points * stored_depth(plan, u.depth);
    if (is_int16(plan)) return u.pack_int16_panel(columns, panel);
    const Index stride = panel_stride(columns.first, u.width), point_stride = u.depth * stride;
    u.transform(Range::piece(task % slices, lanes, u.depth), columns, [=](Index k, Index j, int point, Real value) {
      store(panel + point * point_stride + k * stride + j, value);
    });
  });
}
