// dw[o, u, v, c] = sum over pixels of dy[pixel, o] x[pixel + (u, v), c]: a Product whose rows are the output channels,
// whose columns run along the (v, c) of the window, and whose depth is the pixels of a block.

/// While the weights are few, the pixels are split and each share is summed into its own copy of dw. The split does not
/// depend on the number of threads, so neither does the rounding.
inline Index pixel_shares(const ConvSpec& s) {
  const Index worthwhile = std::min(s.output_pixels() / 128, 256 * 1024 / s.weight_size());
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::clamp<Index>(worthwhile, 1, 16))));
}

/// dw's columns, cut into panels that do not cross from one run of adjacent taps to the next. Where the runs are too
/// short to fill the lanes, each pixel's patch is first unfolded into one run.
struct WeightPanels {
  Index runs_per_row, runs, run_width;
  bool unfolds;

  explicit WeightPanels(const ConvSpec& s)
      : runs_per_row(s.columns.dilation == 1 ? 1 : s.columns.kernel),
        runs(s.rows.kernel * runs_per_row),
        run_width(s.patch_size() / runs),
        unfolds(s.patch_size() <= 512 && runs * divide_up(run_width, lanes) * (s.out_channels - 4) >
                                             divide_up(s.patch_size(), lanes) * s.out_channels) {}

  Index offset_in_window(const ConvSpec& s, Index run, Index window_row) const {
    return run / runs_per_row * s.rows.dilation * window_row + run % runs_per_row * s.columns.dilation * s.in_channels;
  }
};

inline void prepare_direct_weight_gradient(ConvPlan& plan) {
  const ConvSpec& s = plan.spec;
  const Sweep sweep(s, false);
  const Index workers = workers_for_products(s.output_pixels() * s.weight_size()), shares = pixel_shares(s);
  const Block block = Blocks(sweep, shares).largest();
  plan.scratch = {.shared = shares > 1 ? shares * s.weight_size() : 0,
                  .per_worker = (sweep.window(block).size() + s.columns.stride) * s.in_channels + lanes +
                                (plan.factors == Precision::bf16 ? block.size() * s.out_channels : 0) +
                                (WeightPanels(s).unfolds ? block.size() * s.patch_size() + lanes : 0),
                  .workers = workers};
}

/// The depth runs along a row of pixels, so a bf16 word pairs each float with the one `apart` floats further on.
inline void pair_pixels(const float* from, Index count, Index apart, float* to) {
  for (Index i = 0; i < count; i += lanes) {
    const Index n = count - i;
    store(to + i, paired<Precision::bf16>(load(from + i, n), apart > 0 ? load(from + i + apart, n) : Real{}), n);
  }
}

/// Copies the patch of each pixel of p.b to a row of its own. Whole vectors are copied, and the next run mends the
/// excess.
inline void unfold_patches(const ConvSpec& s, const Product& p, Index window_row, float* to) {
  const WeightPanels panels(s);
  Index offsets[512];
  for (Index run = 0; run < panels.runs; ++run) offsets[run] = panels.offset_in_window(s, run, window_row);
  for (Index segment = 0; segment < p.segments; ++segment) {
    for (Index j = 0; j < p.depth; ++j) {
      const float* from = p.b + p.b_segments[segment] + j * p.b_step;
      for (Index run = 0; run < panels.runs; ++run, to += panels.run_width) {
        for (Index i = 0; i < panels.run_width; i += lanes) store(to + i, load(from + offsets[run] + i));
      }
    }
  }
  store(to, Real{});
}

/// Adds one block's share to some output channels of dw.
inline void add_block_to_weight_gradient(const ConvPlan& plan, const Block& block, Range outputs, const ConvData& data,
                                         bool accumulate, float* pixels) {
  const ConvSpec& s = plan.spec;
  const Sweep sweep(s, false);
  const Block window = sweep.window(block);
  const Index window_row = window.columns.size() * s.in_channels;
  const Index window_floats = window.size() * s.in_channels, x_step = s.columns.stride * s.in_channels;
  copy_window(sweep, data.first, window, {}, pixels);
  zero_floats(pixels + window_floats, x_step + lanes);  // read by spare lanes, and by the last pixel's pair

  Index dy_rows[Blocks::max_cells], x_rows[Blocks::max_cells], segments = 0;
  for (Index image = block.images.first; image < block.images.last; ++image) {
    for (Index i = block.rows.first; i < block.rows.last; ++i, ++segments) {
      dy_rows[segments] = ((image * s.rows.out + i) * s.columns.out + block.columns.first) * s.out_channels;
      x_rows[segments] =
          ((image - block.images.first) * window.rows.size() + (i - block.rows.first) * s.rows.stride) * window_row;
    }
  }
  const float* dy = data.second;
  float* spare = pixels + window_floats + x_step + lanes;
  const Index depth = divide_up(block.columns.size(), per_word(plan.factors));
  if (is_compiled(Precision::bf16) && plan.factors == Precision::bf16) {
    float* pairs = std::exchange(spare, spare + segments * depth * s.out_channels);
    pair_pixels(pixels, window_floats, x_step, pixels);
    for (Index row = 0; row < segments; ++row) {
      for (Index j = 0; j < depth; ++j)
        pair_pixels(dy + dy_rows[row] + 2 * j * s.out_channels + outputs.first, outputs.size(),
                    2 * j + 1 < block.columns.size() ? s.out_channels : 0,
                    pairs + (row * depth + j) * s.out_channels + outputs.first);
      dy_rows[row] = row * depth * s.out_channels;
    }
    dy = pairs;
  }
  const WeightPanels panels(s);
  Product p = {.rows = outputs.size(),
               .columns = 0,
               .depth = depth,
               .segments = segments,
               .a = dy + outputs.first,
               .a_rows = {1},
               .a_step = s.out_channels,
               .a_segments = {.table = dy_rows},
               .b = pixels,
               .b_step = per_word(plan.factors) * x_step,
               .b_segments = {.table = x_rows},
               .c = nullptr,
               .c_rows = {s.patch_size()},
               .accumulate = accumulate,
               .factors = plan.factors};
  if (panels.unfolds) {
    unfold_patches(s, p, window_row, spare);
    p.b = spare;
    p.b_step = s.patch_size();
    p.b_segments = {depth * s.patch_size()};
  }
  const float* const x = p.b;
  const Index run_width = panels.unfolds ? s.patch_size() : panels.run_width;
  for (Index run = 0; run * run_width < s.patch_size(); ++run) {
    for (Index first = 0; first < run_width; first += panel_width) {
      p.columns = std::min(panel_width, run_width - first);
      p.b = x + panels.offset_in_window(s, run, window_row) + first;
      p.c = data.result + outputs.first * s.patch_size() + run * run_width + first;
      multiply(p);
    }
  }
}

inline void run_direct_weight_gradient(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const ConvSpec& s = plan.spec;
  const Blocks blocks(Sweep(s, false), pixel_shares(s));
  const Index shares = std::min(pixel_shares(s), blocks.count());
  const Index output_shares = std::min(divide_up(scratch.workers, shares), s.out_channels);
  parallel_for(shares * output_shares, scratch.workers, [&](Index task, Index worker) {
    const Range mine = Range::share(task / output_shares, shares, blocks.count());
    const Range outputs = Range::share(task % output_shares, output_shares, s.out_channels);
    ConvData part = data;
    if (shares > 1) part.result = scratch.shared + task / output_shares * s.weight_size();
    for (Index block = mine.first; block < mine.last; ++block) {
      add_block_to_weight_gradient(plan, blocks[block], outputs, part, block > mine.first, scratch.of(worker));
    }
  });
  if (shares > 1) reduce_columns({Reduction::sum, {1, shares, s.weight_size()}, shares}, scratch.shared, data.result);
}
