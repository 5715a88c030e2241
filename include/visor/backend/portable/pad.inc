// Padding copies pixels, so its gradient adds up the gradients of each pixel's copies.

inline void pad(const PadSpec& s, const float* x, float* y) {
  const Index height = s.padded_height(), width = s.padded_width();
  for_each_vector(s.batch * height * width, s.channels, [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    const auto [image, i, j] = pixel_at(pixel, height, width);
    const Index row = source_position(i - s.top, s.height, s.border);
    const Index column = source_position(j - s.left, s.width, s.border);
    const Index source = ((image * s.height + row) * s.width + column) * s.channels + c;
    store(y + pixel * s.channels + c, row < 0 || column < 0 ? splat(0) : load(x + source, n), n);
  });
}

/// Where a pixel stands on the padded axis: itself (copy 0), or mirrored before (1) or after (2). -1 if it does not.
constexpr Index copy_position(int copy, Index position, Index before, Index size, Index after) {
  if (copy == 0) return before + position;
  if (copy == 1) return position >= 1 && position <= before ? before - position : -1;
  const Index from_end = size - 1 - position;
  return from_end >= 1 && from_end <= after ? before + size - 1 + from_end : -1;
}

inline void pad_gradient(const PadSpec& s, const float* dy, float* dx) {
  const int copies = s.border == Border::reflect ? 3 : 1;
  for_each_vector(s.batch * s.height * s.width, s.channels, [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    const auto [image, row, column] = pixel_at(pixel, s.height, s.width);
    Real sum = splat(0);
    for (int u = 0; u < copies; ++u) {
      const Index i = copy_position(u, row, s.top, s.height, s.bottom);
      for (int v = 0; v < copies && i >= 0; ++v) {
        const Index j = copy_position(v, column, s.left, s.width, s.right);
        if (j >= 0) sum = sum + load(dy + ((image * s.padded_height() + i) * s.padded_width() + j) * s.channels + c, n);
      }
    }
    store(dx + pixel * s.channels + c, sum, n);
  });
}
