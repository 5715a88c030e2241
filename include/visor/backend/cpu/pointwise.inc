// 1x1 convolutions, which Linear layers are. They need no windows: the forward pass is a Product on packed weights,
// and the gradients are plain matrix products.

inline void prepare_pointwise(ConvPlan& plan) {
  const MatmulSpec product = as_matmul(plan.spec, plan.pass);
  plan.scratch = prepare_matmul(product);
  if (plan.pass != ConvPass::forward) return;
  plan.packed_size = product.depth * round_up(product.columns, lanes);
  plan.scratch.per_worker = 0;
}

/// As [panel][input channel][lane].
inline void pack_pointwise(const ConvPlan& plan, const float* weights, float* packed) {
  const Index in = plan.spec.in_channels, out = plan.spec.out_channels;
  parallel_for(divide_up(out, panel_width), workers_for_floats(plan.packed_size), [&](Index panel, Index) {
    const Range columns = Range::piece(panel, panel_width, out);
    const Index stride = panel_stride(columns.first, out);
    if (stride > columns.size()) zero_floats(packed + columns.first * in, in * stride);
    pack(weights + columns.first * in, 1, in, in, columns.size(), packed + columns.first * in, stride);
  });
}

/// One row reads every weight once, so memory sets its speed. After a ReLU half of the row is zeros, whose weights need
/// not be read.
inline void multiply_nonzero(Product p) {
  constexpr Index at_once = 256;
  Index in_a[at_once], in_b[at_once];
  const Index depth = std::exchange(p.depth, 1);
  p.a_segments = {.table = in_a};
  p.b_segments = {.table = in_b};
  for (Index k = 0; k < depth; p.accumulate = true) {
    for (p.segments = 0; k < depth && p.segments < at_once; ++k) {
      in_a[p.segments] = k;
      in_b[p.segments] = k * p.b_step;
      p.segments += p.a[k] != 0 ? 1 : 0;
    }
    multiply(p);
  }
}

inline void run_pointwise_forward(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const Index pixels = plan.spec.output_pixels(), in = plan.spec.in_channels, out = plan.spec.out_channels;
  constexpr Index rows_at_once = 192;
  const Index panels = divide_up(out, panel_width);
  parallel_for(divide_up(pixels, rows_at_once) * panels, scratch.workers, [&](Index task, Index) {
    const Range rows = Range::piece(task / panels, rows_at_once, pixels),
                columns = Range::piece(task % panels, panel_width, out);
    float* y = data.result + rows.first * out + columns.first;
    Product product = {.rows = rows.size(),
                       .columns = columns.size(),
                       .depth = in,
                       .a = data.first + rows.first * in,
                       .a_rows = {in},
                       .b = data.second + columns.first * in,
                       .b_step = panel_stride(columns.first, out),
                       .c = y,
                       .c_rows = {out},
                       .bias = data.bias != nullptr ? data.bias + columns.first : nullptr};
    // With few rows, each panel of a large weight comes from beyond the level-2 cache.
    if (pixels >= 8 && pixels <= 64 && columns.last < out)
      product.upcoming[0] = {data.second + columns.last * in, in * panel_stride(columns.last, out)};
    pixels == 1 && in* out >= 64 * 1024 ? multiply_nonzero(product) : multiply(product);
    for (Index row = 0; data.activation.kind != Activation::none && row < rows.size(); ++row)
      activate_in_place(data.activation, y + row * out, columns.size());
  });
}
