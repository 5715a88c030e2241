// Depthwise convolution and its input gradient, as a sweep (sweep.hpp) with the lanes along the channels.

inline void prepare_depthwise(ConvPlan& plan) {
  plan.packed_size = plan.spec.weight_size();
  plan.scratch.workers = workers_for_products(2 * plan.spec.output_pixels() * plan.spec.weight_size());
}

/// As [tap][channel].
inline void pack_depthwise(const ConvPlan& plan, const float* weights, float* packed) {
  const Index taps = plan.spec.patch_size(), channels = plan.spec.out_channels;
  pack(weights, 1, taps, taps, channels, packed, channels);
}

/// A rectangle of products a[i, j] b[i, j]. The strides are in floats.
struct ChannelProducts {
  Index rows, columns;
  Index a_row_stride, a_column_stride, b_row_stride, b_column_stride;
};

/// sums = start + the sum of the products, for `Vectors` vectors of channels, of which the last has n lanes.
template <int Vectors>
VISOR_FORMULA void sum_channel_block(const ChannelProducts& p, const float* a, const float* b, const float* start,
                                     float* sums, Index n) {
  Real sum[Vectors];
#pragma GCC unroll 8
  for (int v = 0; v < Vectors; ++v) sum[v] = start != nullptr ? load(start + v * lanes, n) : Real{};
  for (Index i = 0; i < p.rows; ++i) {
    const float* a_pixel = a + i * p.a_row_stride;
    const float* b_pixel = b + i * p.b_row_stride;
    for (Index j = 0; j < p.columns; ++j) {
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) {
        sum[v] = multiply_add(load(a_pixel + j * p.a_column_stride + v * lanes, n),
                              load(b_pixel + j * p.b_column_stride + v * lanes, n), sum[v]);
      }
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < Vectors; ++v) store(sums + v * lanes, sum[v], n);
}

/// The same for all the channels. Several vectors at once hide the latency of the multiply-adds. `start` may be null.
[[gnu::noinline]] inline void sum_channel_products(const ChannelProducts& p, const float* a, const float* b,
                                                   const float* start, float* sums, Index channels) {
  for (Index c = 0; c < channels;) {
    const Index remaining = channels - c;
    const float* first = start != nullptr ? start + c : nullptr;
    if (remaining >= 6 * lanes) {
      sum_channel_block<6>(p, a + c, b + c, first, sums + c, lanes);
      c += 6 * lanes;
    } else if (remaining >= 3 * lanes && remaining != 4 * lanes) {
      sum_channel_block<3>(p, a + c, b + c, first, sums + c, lanes);
      c += 3 * lanes;
    } else if (remaining >= 2 * lanes) {
      sum_channel_block<2>(p, a + c, b + c, first, sums + c, lanes);
      c += 2 * lanes;
    } else {
      sum_channel_block<1>(p, a + c, b + c, first, sums + c, remaining);
      c += lanes;
    }
  }
}

inline void run_depthwise(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const Sweep sweep(plan.spec, plan.pass == ConvPass::input_gradient);
  const SweepAxis &rows = sweep.rows, &columns = sweep.columns;
  const Index channels = sweep.target_channels, source_row = columns.source_size() * channels;
  const Index target_row = columns.target_size() * channels, weight_row = columns.window.kernel * channels;
  parallel_for(sweep.batch * rows.target_size(), scratch.workers, [&](Index task, Index) {
    const Index image = task / rows.target_size(), row = task % rows.target_size(), row_cell = row / rows.phases();
    const Taps row_taps = rows.taps(row % rows.phases());
    const Range us = rows.taps_inside(row_taps, row_cell);
    const Index source_i = row_cell * rows.cell_step() + row_taps.first_source + us.first * row_taps.source_step;
    const Index weight_i = row_taps.first_weight + us.first * row_taps.weight_step;
    float* target = data.result + task * target_row;
    for (Index phase = 0; phase < columns.phases(); ++phase) {
      const Taps taps = columns.taps(phase);
      for (Index cell = 0, column = phase; column < columns.target_size(); ++cell, column += columns.phases()) {
        const Range vs = columns.taps_inside(taps, cell);
        const Index source_j = cell * columns.cell_step() + taps.first_source + vs.first * taps.source_step;
        const Index weight_j = taps.first_weight + vs.first * taps.weight_step;
        const bool is_empty = us.size() == 0 || vs.size() == 0;
        const Index source = is_empty ? 0 : (image * rows.source_size() + source_i) * source_row + source_j * channels;
        const Index weight = is_empty ? 0 : weight_i * weight_row + weight_j * channels;
        const ChannelProducts products = {is_empty ? 0 : us.size(),          vs.size(),
                                          row_taps.source_step * source_row, taps.source_step * channels,
                                          row_taps.weight_step * weight_row, taps.weight_step * channels};
        sum_channel_products(products, data.first + source, data.second + weight, data.bias, target + column * channels,
                             channels);
      }
    }
    if (data.activation.kind != Activation::none) activate_in_place(data.activation, target, target_row);
  });
}
