// Direct convolution, forward and input gradient. A task takes one block of cells, and runs a Product
// over its window for each phase and panel. sweep.hpp has the geometry.

/// Copies a box of source pixels, which may reach outside the image, to a dense array. Returns whether the words
/// represent it, which int8 cannot do for NaN or infinity.
inline bool copy_window(const Sweep& sweep, const float* source, const Block& window, const InputWords& words,
                        float* to) {
  const Index height = sweep.rows.source_size(), width = sweep.columns.source_size(), channels = sweep.source_channels;
  Real nan_flags = {};
  for (Index image = window.images.first; image < window.images.last; ++image) {
    for (Index i = window.rows.first; i < window.rows.last; ++i) {
      const Index row = source_position(i, height, sweep.border);
      for (Index j = window.columns.first, run = 0; j < window.columns.last; j += run, to += run * channels) {
        const Index column = source_position(j, width, sweep.border);
        run = j >= 0 && j < width ? std::min(width, window.columns.last) - j : 1;
        if (row < 0 || column < 0) {
          words.fill_with_zeros(run * channels, to);
        } else {
          const Index pixel = (image * height + row) * width + column;
          nan_flags += words.copy(source + pixel * channels * per_word(words.factors), run * channels, to);
        }
      }
    }
  }
  for (Index lane = 0; lane < lanes; ++lane) {
    if (nan_flags[lane] != 0) return false;
  }
  return true;
}

/// Reflection is not a sweep backwards, so that gradient is taken on the padded image and then folded.
inline bool folds_border(const ConvPlan& plan) {
  const ConvSpec& s = plan.spec;
  return plan.pass == ConvPass::input_gradient && s.border == Border::reflect && s.rows.padding + s.columns.padding > 0;
}

/// Its source channels are words.
[[gnu::noinline]] inline Sweep direct_sweep(const ConvPlan& plan) {
  Sweep sweep(folds_border(plan) ? after_padding(plan.spec) : plan.spec, plan.pass == ConvPass::input_gradient);
  sweep.source_channels /= per_word(plan.factors);
  sweep.factors = plan.factors;
  const Taps across = sweep.columns.taps(0);
  const Index run = across.source_step == 1 ? across.count : 1;
  sweep.uses_dots = plan.factors != Precision::int8 &&
                    dots_pay(sweep.target_channels, sweep.rows.taps(0).count * across.count / std::max<Index>(run, 1),
                             run * sweep.source_channels);
  return sweep;
}

/// One phase's taps, and where its weights start. They are packed as [panel][tap row][tap column][channel][lane].
/// Dots have one panel, as [lane][tap row][tap column][channel]. With int8 factors a panel ends in two more rows: each
/// column's scale, and the sum of its weights.
struct Phase {
  Index row, column;
  Taps down, across;
  Index depth, offset, panel_rows;

  Index panel_at(Index first_column) const { return offset + first_column * panel_rows; }
};

/// Calls body(phase) for each, and returns the size of all their weights.
template <class Body>
Index for_each_phase(const Sweep& sweep, const Body& body) {
  Index offset = 0;
  for (Index row = 0; row < sweep.rows.phases(); ++row) {
    for (Index column = 0; column < sweep.columns.phases(); ++column) {
      const Taps down = sweep.rows.taps(row), across = sweep.columns.taps(column);
      const Index depth = down.count * across.count * sweep.source_channels;
      const Index panel_rows = depth + (sweep.factors == Precision::int8 ? 2 : 0);
      body(Phase{row, column, down, across, depth, offset, panel_rows});
      offset += panel_rows * round_up(sweep.target_channels, lanes);
    }
  }
  return offset;
}

/// With few pixels and many weights, the threads split the panels so that each reads only its share of the weights.
inline Index panel_shares(const Sweep& sweep, Index workers) {
  const Index cells = sweep.batch * sweep.rows.cells() * sweep.columns.cells();
  return cells < 64 * workers ? std::gcd(workers, divide_up(sweep.target_channels, panel_width)) : 1;
}

inline void prepare_direct(ConvPlan& plan) {
  const Sweep sweep = direct_sweep(plan);
  plan.packed_size = for_each_phase(sweep, [](const Phase&) {});
  const Index workers =
      workers_for_products(sweep.batch * sweep.rows.cells() * sweep.columns.cells() * plan.packed_size);
  const Blocks blocks(sweep, workers / panel_shares(sweep, workers));
  plan.scratch = {
      .shared = folds_border(plan) ? padding_of(plan.spec).padded_size() : 0,
      .per_worker = sweep.reads_in_place() ? 0 : sweep.window(blocks.largest()).size() * sweep.source_channels + lanes,
      .workers = workers};
}

/// Calls body(column, where its scale lies, the stride of its panel) for each packed column of int8 weights.
template <class Body>
void for_each_int8_column(const Sweep& sweep, const Phase& phase, float* packed, const Body& body) {
  for (Index j = 0;
       is_compiled(Precision::int8) && sweep.factors == Precision::int8 && j < round_up(sweep.target_channels, lanes);
       ++j) {
    const Index first = j / panel_width * panel_width, stride = panel_stride(first, sweep.target_channels);
    body(j, packed + phase.panel_at(first) + phase.depth * stride + j - first, stride);
  }
}

inline void pack_direct(const ConvPlan& plan, const float* weights, float* packed) {
  const ConvSpec& s = plan.spec;
  const Sweep sweep = direct_sweep(plan);
  const bool backward = plan.pass == ConvPass::input_gradient;
  const Index source_stride = backward ? s.patch_size() : 1, target_stride = backward ? 1 : s.patch_size();
  const Index channels = sweep.source_channels, panels = divide_up(sweep.target_channels, panel_width);
  for_each_phase(sweep, [&](const Phase& phase) {
    for_each_int8_column(sweep, phase, packed, [&](Index j, float* scale, Index) {
      *scale = int8_scale(weights + j % sweep.target_channels * target_stride, s.weight_size() / sweep.target_channels,
                          backward ? s.in_channels : 1);
    });
    const Index workers = workers_for_floats(phase.depth * sweep.target_channels);
    parallel_for(panels * phase.down.count, workers, [&](Index task, Index) {
      const Index column = task / phase.down.count * panel_width, u = task % phase.down.count;
      const Index stride = panel_stride(column, sweep.target_channels), tap_size = channels * stride;
      const Index count = std::min(panel_width, sweep.target_channels - column);
      float *panel = packed + phase.panel_at(column), *to = panel + u * phase.across.count * tap_size;
      if (count < stride && !sweep.uses_dots) zero_floats(to, phase.across.count * tap_size);
      for (Index v = 0; v < phase.across.count; ++v) {
        const Index tap = (phase.down.first_weight + u * phase.down.weight_step) * s.columns.kernel +
                          phase.across.first_weight + v * phase.across.weight_step;
        const float* from = weights + tap * s.in_channels + column * target_stride;
        if (sweep.uses_dots) {
          pack_for_dots(plan.factors, from, source_stride, target_stride, channels, count,
                        panel + (u * phase.across.count + v) * channels, phase.depth);
        } else {
          pack_words(plan.factors, panel + phase.depth * stride, from, source_stride, target_stride,
                     channels * per_word(plan.factors), count, to + v * tap_size, stride);
        }
      }
    });
    for_each_int8_column(sweep, phase, packed, [&](Index, float* scale, Index stride) {
      int sum = 0;
      for (Index k = 1; k <= phase.depth; ++k) {
        const auto* four = reinterpret_cast<const std::uint8_t*>(scale - k * stride);
        for (int i = 0; i < 4; ++i) sum += static_cast<std::int8_t>(four[i]);
      }
      scale[stride] = static_cast<float>(sum);
    });
  });
}

/// Cells that are multiplied together: the same phase, and the same of its taps.
struct CellRun {
  Block cells;
  Range down, across;
};

/// Sums over a run's taps; p has everything but the segments. Long sums go in pieces whose weights stay cached.
inline void multiply_taps(Product p, const Sweep& sweep, const Phase& phase, const CellRun& run, Index window_row) {
  constexpr Index cached_floats = 80 * 1024, most_segments = 128;
  const bool adjacent = phase.across.source_step == 1;  // a row of taps is then one segment
  const Index channels = sweep.source_channels, per_row = adjacent ? 1 : run.across.size();
  p.depth = (adjacent ? run.across.size() : 1) * channels;
  const Index at_once =
      std::clamp<Index>(cached_floats / std::max<Index>(1, p.depth * round_up(p.columns, lanes)), 1, most_segments);
  const auto run_product = sweep.uses_dots ? multiply_dots : multiply<>;
  Index in_a[most_segments], in_b[most_segments];
  p.a_segments = {.table = in_a};
  p.b_segments = {.table = in_b};
  p.segments = 0;
  for (Index u = run.down.first; u < run.down.last; ++u) {
    for (Index v = run.across.first; v < run.across.first + per_row; ++v) {
      if (p.segments == at_once) {
        run_product(p);
        p.segments = 0;
        p.accumulate = true;
      }
      in_a[p.segments] = u * phase.down.source_step * window_row + v * phase.across.source_step * channels;
      in_b[p.segments++] = (u * phase.across.count + v) * channels * (sweep.uses_dots ? 1 : p.b_step);
    }
  }
  run_product(p);
}

/// Where each cell of a block reads the window and writes the target, in one phase.
struct CellOffsets {
  Index count = 0;
  Index source[Blocks::max_cells], target[Blocks::max_cells];

  CellOffsets(const Sweep& sweep, const Block& block, const Block& window, const Phase& phase) {
    const Range is = block.rows, js = block.columns;
    for (Index image = block.images.first; image < block.images.last; ++image) {
      for (Index i = is.first; i < is.last; ++i) {
        const Index from_row = (image - window.images.first) * window.rows.size() + i * sweep.rows.cell_step() +
                               phase.down.first_source - window.rows.first;
        const Index from = from_row * window.columns.size() + phase.across.first_source - window.columns.first;
        const Index to_row = image * sweep.rows.target_size() + i * sweep.rows.phases() + phase.row;
        const Index to = to_row * sweep.columns.target_size() + phase.column;
        for (Index j = js.first; j < js.last; ++j, ++count) {
          source[count] = (from + j * sweep.columns.cell_step()) * sweep.source_channels;
          target[count] = (to + j * sweep.columns.phases()) * sweep.target_channels;
        }
      }
    }
  }
};

/// The source as the Products see it: the whole of it, or a block's copy.
struct Window {
  Block box;
  const float* pixels;
  InputWords words;
};

inline void sweep_run(const Sweep& sweep, const Phase& phase, const CellRun& run, Range panels, const Window& window,
                      const ConvData& data) {
  const CellOffsets cells(sweep, run.cells, window.box, phase);
  for (Index panel = panels.first; panel < panels.last; ++panel) {
    const Range columns = Range::piece(panel, panel_width, sweep.target_channels);
    Product p = {.rows = cells.count,
                 .columns = columns.size(),
                 .depth = 0,
                 .a = window.pixels,
                 .a_rows = {.table = cells.source},
                 .b = data.second + phase.panel_at(columns.first),
                 .b_step = sweep.uses_dots ? phase.depth : panel_stride(columns.first, sweep.target_channels),
                 .c = data.result + columns.first,
                 .c_rows = {.table = cells.target},
                 .bias = data.bias == nullptr ? nullptr : data.bias + columns.first,
                 .factors = sweep.factors};
    float scales[panel_width], bias[panel_width];
    if (is_compiled(Precision::int8) && p.factors == Precision::int8) {
      for (Index j = 0; j < p.b_step; j += lanes) {
        const float* after = p.b + phase.depth * p.b_step + j;
        store(scales + j, splat(window.words.step) * load(after));
        store(bias + j, (p.bias != nullptr ? load(p.bias + j, p.columns - j) : Real{}) -
                            splat(window.words.zero) * load(scales + j) * load(after + p.b_step));
      }
      p.scales = scales;
      p.bias = bias;
    }
    multiply_taps(p, sweep, phase, run, window.box.columns.size() * sweep.source_channels);
    for (Index cell = 0; data.activation.kind != Activation::none && cell < cells.count;) {
      const Index first = cells.target[cell];
      Index last = first;  // cells that lie side by side share vectors
      for (; cell < cells.count && cells.target[cell] == last; ++cell) last += columns.size();
      activate_in_place(data.activation, p.c + first, last - first);
    }
  }
}

inline void sweep_block(const Sweep& sweep, const Block& block, Range panels, const ConvData& data, float* scratch) {
  const bool in_place = sweep.reads_in_place();
  Window window = {{{0, sweep.batch}, {0, sweep.rows.source_size()}, {0, sweep.columns.source_size()}}, data.first, {}};
  if (!in_place) {
    window = {sweep.window(block), scratch, InputWords::of(sweep.factors, data.range)};
    if (!copy_window(sweep, data.first, window.box, window.words, scratch)) window.words.step = NAN;
  }
  for_each_phase(sweep, [&](const Phase& phase) {
    sweep.rows.for_each_run(block.rows, phase.row, in_place, [&](Range is, Range down) {
      sweep.columns.for_each_run(block.columns, phase.column, in_place, [&](Range js, Range across) {
        sweep_run(sweep, phase, {{block.images, is, js}, down, across}, panels, window, data);
      });
    });
  });
}

inline void run_direct(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const Sweep sweep = direct_sweep(plan);
  const Index shares = panel_shares(sweep, scratch.workers), panels = divide_up(sweep.target_channels, panel_width);
  const Blocks blocks(sweep, scratch.workers / shares);
  ConvData swept = data;
  if (folds_border(plan)) swept.result = scratch.shared;
  parallel_for(blocks.count() * shares, scratch.workers, [&](Index task, Index worker) {
    sweep_block(sweep, blocks[task / shares], Range::share(task % shares, shares, panels), swept, scratch.of(worker));
  });
  if (folds_border(plan)) pad_gradient(padding_of(plan.spec), scratch.shared, data.result);
}
