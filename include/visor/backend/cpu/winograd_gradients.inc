// The two gradients of winograd.inc. The threads first transform a batch of tiles together, then split the products.

/// dx += B dV B^T for one tile and some channels. A reflected pixel's share goes to the pixel that it copies.
inline void add_input_tile(const ConvSpec& s, Index tile, Range columns, const float* dv, Index point_stride,
                           float* dx) {
  const TilePixels<6> pixels(s, tile);
  for (Index c = columns.first; c < columns.last; c += lanes, dv += lanes) {
    const Index n = columns.last - c;
    transform_tile<InputTransformGradient>([&](int i, int j) { return load(dv + (6 * i + j) * point_stride); },
                                           [&](int i, int j, Real value) {
                                             const Index at = pixels.rows[i] + pixels.columns[j];
                                             if (at >= 0) store(dx + at + c, load(dx + at + c, n) + value, n);
                                           });
  }
}

/// Neighbouring tiles add to the same pixels, so the threads split the channels and never write the same float.
inline void run_winograd_input_gradient(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const ConvSpec& s = plan.spec;
  Index width = panel_width;
  while (width > lanes && divide_up(s.in_channels, width) < scratch.workers) width /= 2;
  const Index at_once = tiles_at_once(s), batch = gradient_tiles(s);
  parallel_ranges(s.input_size(), workers_for_floats(s.input_size()),
                  [&](Index first, Index last, Index) { zero_floats(data.result + first, last - first); });

  for (Index first = 0; first < tile_count(s); first += batch) {
    const Index count = std::min(batch, tile_count(s) - first);
    const PointMatrices dm(scratch.shared, count, stored_depth(plan, s.out_channels));
    parallel_for(count, scratch.workers, [&](Index t, Index worker) {
      transform_row<OutputTransformGradient>(plan, data.first, first + t, dm, t, scratch.of(worker));
    });
    parallel_for(divide_up(s.in_channels, width), scratch.workers, [&](Index task, Index worker) {
      const Range columns = Range::piece(task, width, s.in_channels);
      for (Index piece = 0; piece * at_once < count; ++piece) {
        const Range rows = Range::piece(piece, at_once, count);
        const PointMatrices dv(scratch.of(worker), rows.size(), width);
        multiply_points(plan, dm, rows, s.out_channels, data.second, columns, s.in_channels, dv);
        for (Index t = 0; t < rows.size(); ++t) {
          add_input_tile(s, first + rows.first + t, columns, dv.at(0, t), dv.point_stride, data.result);
        }
      }
    });
  }
  add_bias_and_activate(data, s.input_size() / s.in_channels, s.in_channels);  // a transposed convolution's own
}

/// dw (+)= G^T dU G for one output channel and some input channels.
inline void store_filter(const float* du, Index point_stride, Index count, float* dw, Index tap_stride,
                         bool accumulate) {
  for (Index c = 0; c < count; c += lanes) {
    transform_tile<FilterTransformGradient>([&](int i, int j) { return load(du + (6 * i + j) * point_stride + c); },
                                            [&](int u, int v, Real value) {
                                              float* to = dw + (3 * u + v) * tap_stride + c;
                                              store(to, accumulate ? load(to, count - c) + value : value, count - c);
                                            });
  }
}

/// A task owns a block of dw, so dU is transformed back while it is still in cache and is never stored whole.
inline void run_winograd_weight_gradient(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const ConvSpec& s = plan.spec;
  const Index batch = gradient_tiles(s), panels = divide_up(s.in_channels, panel_width);
  const Index shares = std::min(s.out_channels, round_up(divide_up(s.out_channels, tiles_at_once(s)), scratch.workers));
  for (Index first = 0; first < tile_count(s); first += batch) {
    const Index count = std::min(batch, tile_count(s) - first);
    const Index rows = std::max<Index>(count, 2);  // one tile of int16 takes a second row, for its scales
    const PointMatrices dm(scratch.shared, rows, s.out_channels), v(dm.at(points), rows, s.in_channels);
    parallel_for(count, scratch.workers, [&](Index t, Index) {
      transform_pixels<InputTransform>(s, data.first, first + t, v, t);
      transform_pixels<OutputTransformGradient>(s, data.second, first + t, dm, t);
    });
    parallel_for(is_int16(plan) ? points : 0, scratch.workers, [&](Index point, Index) {
      for (const PointMatrices& factor : {dm, v}) narrow_columns(factor.at(point), factor.row_stride, count);
    });
    parallel_for(shares * panels, scratch.workers, [&](Index task, Index worker) {
      const Range outputs = Range::share(task / panels, shares, s.out_channels);
      const Range columns = Range::piece(task % panels, panel_width, s.in_channels);
      const PointMatrices du(scratch.of(worker), outputs.size(), panel_width);
      for (Index point = 0; point < points; ++point) {
        multiply({.rows = outputs.size(),
                  .columns = round_up(columns.size(), lanes),
                  .depth = divide_up(count, per_word(plan.factors)),
                  .a = dm.at(point) + outputs.first,
                  .a_rows = {1},
                  .a_step = dm.row_stride,
                  .b = v.at(point) + columns.first,
                  .b_step = v.row_stride,
                  .c = du.at(point),
                  .c_rows = {du.row_stride},
                  .factors = plan.factors});
      }
      for (Index o = outputs.first; o < outputs.last; ++o) {
        store_filter(du.at(0, o - outputs.first), du.point_stride, columns.size(),
                     data.result + o * s.patch_size() + columns.first, s.in_channels, first > 0);
      }
    });
  }
}
