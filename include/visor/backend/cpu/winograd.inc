// 3x3 stride-1 convolution by Winograd's algorithm, and both its gradients. At each of the 36 points of a transformed
// tile the convolution is a matrix product over channels, and the gradients are those of that product:
//   forward          V = B^T x B,  U = G w G^T,   M = V U,      y = A^T M A
//   input gradient   dM = A dy A^T,               dV = dM U^T,  dx += B dV B^T   (tiles overlap)
//   weight gradient                               dU = dM^T V,  dw = G^T dU G

inline constexpr Index points = 36;

inline Index tile_count(const ConvSpec& s) { return s.batch * divide_up(s.rows.out, 4) * divide_up(s.columns.out, 4); }

/// The transforms cost more than they save on few channels, and the weights are four times larger to read.
inline bool winograd_pays(const ConvSpec& s) {
  const auto fits = [](const WindowAxis& a) { return a.kernel == 3 && a.stride == 1 && a.dilation == 1 && a.out >= 3; };
  return fits(s.rows) && fits(s.columns) && std::min(s.in_channels, s.out_channels) >= 16 && tile_count(s) >= 8;
}

/// An array [36 points][rows][columns]. An odd number of cache lines from point to point spreads them over the cache.
struct PointMatrices {
  float* data;
  Index row_stride, point_stride;

  PointMatrices(float* start, Index rows, Index columns)
      : data(start), row_stride(round_up(columns, lanes)), point_stride(round_up(rows * row_stride, 32) + 16) {}
  static Index size(Index rows, Index columns) { return points * PointMatrices(nullptr, rows, columns).point_stride; }
  float* at(Index point, Index row = 0) const { return data + point * point_stride + row * row_stride; }
};

/// Where the Side x Side pixels of a tile lie in x (Side 6) or in y (Side 4): at rows[i] + columns[j].
template <int Side>
struct TilePixels {
  static constexpr Index outside = std::numeric_limits<Index>::min() / 4;  // so that a sum with it is negative
  Index rows[Side], columns[Side];

  TilePixels(const ConvSpec& s, Index tile) {
    const Pixel at = pixel_at(tile, divide_up(s.rows.out, 4), divide_up(s.columns.out, 4));
    const auto position = [&s](const WindowAxis& axis, Index o) {
      if (Side == 4) return o < axis.out ? o : -1;
      return o < axis.out + 2 ? source_position(o - axis.padding, axis.in, s.border) : -1;
    };
    const Index height = Side == 4 ? s.rows.out : s.rows.in, width = Side == 4 ? s.columns.out : s.columns.in;
    const Index channels = Side == 4 ? s.out_channels : s.in_channels;
    for (int k = 0; k < Side; ++k) {
      const Index row = position(s.rows, 4 * at.row + k), column = position(s.columns, 4 * at.column + k);
      rows[k] = row < 0 ? outside : (at.image * height + row) * width * channels;
      columns[k] = column < 0 ? outside : column * channels;
    }
  }
};

/// Transforms one tile of x (by B^T) or of dy (by A) into a row of the point matrices.
template <class Transform>
void transform_pixels(const ConvSpec& s, const float* image, Index tile, const PointMatrices& to, Index row) {
  const TilePixels<Transform::from> pixels(s, tile);
  const Index channels = Transform::from == 4 ? s.out_channels : s.in_channels, point_stride = to.point_stride;
  for (Index c = 0; c < channels; c += lanes) {
    float* first = to.at(0, row) + c;
    transform_tile<Transform>(
        [&](int i, int j) {
          const Index at = pixels.rows[i] + pixels.columns[j];
          return at < 0 ? Real{} : load(image + at + c, channels - c);
        },
        [&](int i, int j, Real value) { store(first + (6 * i + j) * point_stride, value); });
  }
}

inline bool is_int16(const ConvPlan& plan) { return is_compiled(Precision::int16) && plan.factors == Precision::int16; }
/// The floats in a row of a or a column of b: with int16 factors, its words and its scale.
inline Index stored_depth(const ConvPlan& plan, Index depth) {
  return is_int16(plan) ? divide_up(depth, 2) + 1 : depth;
}

/// transform_pixels() with the plan's factors. `staging` has room for one row of floats.
template <class Transform>
void transform_row(const ConvPlan& plan, const float* image, Index tile, const PointMatrices& to, Index row,
                   float* staging) {
  const Index depth = Transform::from == 4 ? plan.spec.out_channels : plan.spec.in_channels;
  const PointMatrices floats = is_int16(plan) ? PointMatrices(staging, 1, depth) : to;
  transform_pixels<Transform>(plan.spec, image, tile, floats, is_int16(plan) ? 0 : row);
  if (is_int16(plan)) narrow_rows(staging, floats.point_stride, points, depth, to.at(0, row), to.point_stride);
}

/// result[point] = a[point] U[point], for some columns within one panel of U, which is [panel][point][depth][lane].
inline void multiply_points(const ConvPlan& plan, const PointMatrices& a, Range rows, Index channels,
                            const float* packed, Range columns, Index all_columns, const PointMatrices& result) {
  const Index panel_start = columns.first / panel_width * panel_width, stride = panel_stride(panel_start, all_columns);
  const Index depth = stored_depth(plan, channels);
  for (Index point = 0; point < points; ++point) {
    const float* weights = packed + (panel_start * points + point * stride) * depth;
    const bool more_weights = point + 1 < points || panel_start + panel_width < all_columns;
    multiply({.rows = rows.size(),
              .columns = round_up(columns.size(), lanes),
              .depth = divide_up(channels, per_word(plan.factors)),
              .a = a.at(point, rows.first),
              .a_rows = {a.row_stride},
              .b = weights + columns.first - panel_start,
              .b_step = stride,
              .c = result.at(point),
              .c_rows = {result.row_stride},
              .upcoming = {PrefetchRange{more_weights ? weights + depth * stride : packed, depth * stride},
                           PrefetchRange{a.at((point + 1) % points, rows.first), rows.size() * a.row_stride}},
              .factors = plan.factors});
  }
}

/// Tiles that share one reading of the weights. Fewer stay in cache better; more repay weights that do not fit there.
inline Index tiles_at_once(const ConvSpec& s) { return s.in_channels * s.out_channels > 64 * 64 ? 66 : 24; }
/// The gradients transform this many tiles at a time, into memory that the threads share.
inline Index gradient_tiles(const ConvSpec& s) { return divide_up(tile_count(s), divide_up(tile_count(s), 256)); }

inline void prepare_winograd(ConvPlan& plan) {
  const ConvSpec& s = plan.spec;
  const Index at_once = tiles_at_once(s), tiles = gradient_tiles(s);
  plan.scratch.workers = workers_for_products(points * tile_count(s) * s.in_channels * s.out_channels);
  plan.scratch.per_worker = PointMatrices::size(at_once, panel_width);
  if (plan.pass == ConvPass::forward) {
    const Index depth = stored_depth(plan, s.in_channels);
    plan.packed_size = points * depth * round_up(s.out_channels, lanes);
    plan.scratch.per_worker += PointMatrices::size(at_once, depth) + PointMatrices::size(1, s.in_channels);
  } else if (plan.pass == ConvPass::input_gradient) {
    const Index depth = stored_depth(plan, s.out_channels);
    plan.packed_size = points * depth * round_up(s.in_channels, lanes);
    plan.scratch.shared = PointMatrices::size(tiles, depth);
    plan.scratch.per_worker += PointMatrices::size(1, s.out_channels);
  } else {
    plan.scratch.shared = PointMatrices::size(tiles, s.out_channels) + PointMatrices::size(tiles, s.in_channels);
  }
}

/// y = activation(A^T M A + bias) for one tile and panel.
inline void store_output_tile(const ConvSpec& s, Index tile, Range columns, const float* m, Index point_stride,
                              const ConvData data) {
  const TilePixels<4> pixels(s, tile);
  for (Index c = columns.first; c < columns.last; c += lanes, m += lanes) {
    const Index n = columns.last - c;
    const Real bias = data.bias != nullptr ? load(data.bias + c, n) : Real{};
    transform_tile<OutputTransform>([&](int i, int j) { return load(m + (6 * i + j) * point_stride); },
                                    [&](int i, int j, Real value) {
                                      const Index at = pixels.rows[i] + pixels.columns[j];
                                      if (at >= 0)
                                        store(data.result + at + c, activate(data.activation, value + bias), n);
                                    });
  }
}

/// Each thread takes its tiles through all three steps, with no barrier between them. Where that would leave a thread
/// too few tiles to repay reading all the weights, threads share tiles and split the panels.
inline void run_winograd_forward(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const ConvSpec& s = plan.spec;
  const Index at_once = tiles_at_once(s), panels = divide_up(s.out_channels, panel_width);
  Index sharers = 1;
  while (tile_count(s) * sharers < 48 * scratch.workers && std::gcd(panels, scratch.workers) % (2 * sharers) == 0)
    sharers *= 2;
  parallel_for(scratch.workers, scratch.workers, [&](Index task, Index worker) {
    const Range mine = Range::share(task % sharers, sharers, panels);
    auto [first, last] = Range::share(task / sharers, scratch.workers / sharers, tile_count(s));
    for (Index count = 0; first < last; first += count) {
      count = std::min(last - first, round_up(divide_up(last - first, divide_up(last - first, at_once)), 6));
      const PointMatrices m(scratch.of(worker), count, panel_width),
          v(m.at(points), count, stored_depth(plan, s.in_channels));
      for (Index t = 0; t < count; ++t) transform_row<InputTransform>(plan, data.first, first + t, v, t, v.at(points));
      for (Index panel = mine.first; panel < mine.last; ++panel) {
        const Range columns = Range::piece(panel, panel_width, s.out_channels);
        multiply_points(plan, v, {0, count}, s.in_channels, data.second, columns, s.out_channels, m);
        for (Index t = 0; t < count; ++t) store_output_tile(s, first + t, columns, m.at(0, t), m.point_stride, data);
      }
    }
  });
}
