// A general matrix product: each task packs a panel of b, slice by slice, and runs some rows of a over it. In a large
// product, a task first copies a block of a's rows, which then stays in the level-2 cache for every panel.

inline constexpr Index matmul_slice = 512, matmul_block_rows = 96;
/// Not a power of two, so that the rows of a block fall in different cache sets.
inline constexpr Index matmul_block_stride = matmul_slice + 16;

inline bool copies_row_blocks(const MatmulSpec& s) {
  return s.columns >= 4 * panel_width && s.rows >= 4 * matmul_block_rows && s.depth >= matmul_slice / 2;
}

inline ScratchSize prepare_matmul(const MatmulSpec& s) {
  return {
      .per_worker = matmul_slice * panel_width + (copies_row_blocks(s) ? matmul_block_rows * matmul_block_stride : 0),
      .workers = workers_for_products(s.batch * s.rows * s.depth * round_up(s.columns, lanes))};
}

/// Some rows of a, from the start of a slice of the depth.
struct RowSlice {
  const float* data;
  Index row_count, row_stride, depth_stride;
};

/// c[rows, columns] (+)= a b[slice, columns]. b and c are one matrix, and c starts at the first of the rows.
inline void multiply_slice(const MatmulSpec& s, const RowSlice& a, const float* b, float* c, Range slice, Range columns,
                           float* packed) {
  const Index stride = panel_stride(columns.first, s.columns);
  if (stride > columns.size()) zero_floats(packed, slice.size() * stride);
  pack(b + slice.first * s.b.row + columns.first * s.b.column, s.b.row, s.b.column, slice.size(), columns.size(),
       packed, stride);
  multiply({.rows = a.row_count,
            .columns = columns.size(),
            .depth = slice.size(),
            .a = a.data,
            .a_rows = {a.row_stride},
            .a_step = a.depth_stride,
            .b = packed,
            .b_step = stride,
            .c = c + columns.first,
            .c_rows = {s.columns},
            .accumulate = slice.first > 0});
}

inline void multiply_row_blocks(const MatmulSpec& s, const float* a, const float* b, float* c, const Scratch& scratch) {
  const Index block_count = round_up(divide_up(s.rows, matmul_block_rows), std::min(scratch.workers, s.rows / 16));
  parallel_for(s.batch * block_count, scratch.workers, [&](Index task, Index worker) {
    const Index n = task / block_count;
    const Range rows = Range::share(task % block_count, block_count, s.rows);
    float* block = scratch.of(worker) + matmul_slice * panel_width;
    for (Index k = 0; k < s.depth; k += matmul_slice) {
      const Range slice = {k, std::min(k + matmul_slice, s.depth)};
      pack(a + n * s.a.batch + rows.first * s.a.row + k * s.a.column, s.a.row, s.a.column, rows.size(), slice.size(),
           block, matmul_block_stride);
      for (Index panel = 0; panel < divide_up(s.columns, panel_width); ++panel) {
        multiply_slice(s, {block, rows.size(), matmul_block_stride, 1}, b + n * s.b.batch,
                       c + (n * s.rows + rows.first) * s.columns, slice, Range::piece(panel, panel_width, s.columns),
                       scratch.of(worker));
      }
    }
  });
}

inline void matmul(const MatmulSpec& s, const float* a, const float* b, float* c, const Scratch& scratch) {
  if (copies_row_blocks(s)) return multiply_row_blocks(s, a, b, c, scratch);
  const Index panels = divide_up(s.columns, panel_width);
  const Index row_shares = std::min(s.rows, scratch.workers / std::gcd(scratch.workers, s.batch * panels));
  parallel_for(s.batch * row_shares * panels, scratch.workers, [&](Index task, Index worker) {
    const auto [n, share, panel] = pixel_at(task, row_shares, panels);
    const Range rows = Range::share(share, row_shares, s.rows), columns = Range::piece(panel, panel_width, s.columns);
    for (Index k = 0; k < s.depth; k += matmul_slice) {
      const RowSlice row_slice = {a + n * s.a.batch + rows.first * s.a.row + k * s.a.column, rows.size(), s.a.row,
                                  s.a.column};
      multiply_slice(s, row_slice, b + n * s.b.batch, c + (n * s.rows + rows.first) * s.columns,
                     {k, std::min(k + matmul_slice, s.depth)}, columns, scratch.of(worker));
    }
  });
}
