// Convolutions that cuDNN cannot do, or does slowly, rewritten as ones that it does well.
//
//   reflected border     pad x first
//   few input channels   move the kernel's columns into x's channels: a 7x7 from 3 channels becomes a 7x1 from 24
//   few output channels  move them into y's channels: a 7x7 to 3 channels becomes a 7x1 to 24, summed afterwards
//   bf16                 round all three operands, last of all
//
// Tensor cores want 8 or more channels. Each rewrite is a linear map per operand, so one rule serves all three passes:
// an operand that the pass reads is lowered by its map, and the result is raised by its map's transpose.

enum class Operand { x, w, y };

constexpr Index size_of(Operand operand, const ConvSpec& s) {
  return operand == Operand::x   ? s.input_size()
         : operand == Operand::w ? s.weight_size()
                                 : s.output_pixels() * s.out_channels;
}

/// wide[row, j, v channels + c] = narrow[row, axis.position(j, v), c], with zeros to fill `wide_channels`.
struct Unfolding {
  Index rows, channels, wide_channels;
  WindowAxis axis;
};

inline void unfold(const Unfolding& u, const float* narrow, float* wide) {
  for_each_vector(u.rows * u.axis.out, u.wide_channels, [=] VISOR_PORTABLE(Index pixel, Index first, Index n) {
    const Index row = pixel / u.axis.out, j = pixel % u.axis.out;
    const auto lane = [&](int k) {
      const int v = (static_cast<int>(first) + k) / static_cast<int>(u.channels);
      const Index column = u.axis.position(j, v), c = first + k - v * u.channels;
      return v < u.axis.kernel && column >= 0 && column < u.axis.in
                 ? narrow[(row * u.axis.in + column) * u.channels + c]
                 : 0.F;
    };
    store(wide + pixel * u.wide_channels + first, from_lanes(lane), n);
  });
}

/// The transpose of unfold.
inline void fold(const Unfolding& u, const float* wide, float* narrow) {
  for_each_vector(u.rows * u.axis.in, u.channels, [=] VISOR_PORTABLE(Index pixel, Index c, Index n) {
    const Index row = pixel / u.axis.in, column = pixel % u.axis.in;
    Real sum = {};
    for (Index v = 0; v < u.axis.kernel; ++v) {
      const Index distance = column - u.axis.position(0, v),
                  j = u.axis.stride == 1 ? distance : distance / u.axis.stride;
      if (distance < 0 || j >= u.axis.out || j * u.axis.stride != distance) continue;
      sum = sum + load(wide + (row * u.axis.out + j) * u.wide_channels + v * u.channels + c, n);
    }
    store(narrow + pixel * u.channels + c, sum, n);
  });
}

struct Lowering {
  enum Kind { reflection, few_inputs, few_outputs, halves };
  Kind kind;
  ConvSpec outer, inner;

  static std::optional<Lowering> of(const ConvSpec& s) {
    if (s.border == Border::reflect) return Lowering{reflection, s, after_padding(s)};
    if (runs_in_bf16(s) && !is_matrix_product(s)) return Lowering{halves, s, s};
    if (s.columns.kernel == 1) return {};
    ConvSpec inner = s;
    if (s.in_channels < 8) {
      inner.in_channels = round_up(s.columns.kernel * s.in_channels, 8);
      inner.columns = {s.columns.out, s.columns.out, 1, 1, 0, 1};
      return Lowering{few_inputs, s, inner};
    }
    if (s.out_channels >= 8 || s.columns.stride > 1) return {};
    inner.out_channels = round_up(s.columns.kernel * s.out_channels, 8);
    inner.columns = {s.columns.in, s.columns.in, 1, 1, 0, 1};
    return Lowering{few_outputs, s, inner};
  }

  /// The floats in an operand's lowered form; 0 if it stays as it is.
  Index size(Operand operand) const {
    if (kind == halves) return size_of(operand, inner) / 2;
    const bool changes = operand == Operand::w ? kind != reflection : (operand == Operand::y) == (kind == few_outputs);
    return changes ? size_of(operand, inner) : 0;
  }

  Unfolding unfolding() const {
    const WindowAxis& a = outer.columns;
    if (kind == few_inputs) return {outer.batch * outer.rows.in, outer.in_channels, inner.in_channels, a};
    // Input column i meets output column i + padding - v dilation through tap v.
    return {outer.batch * outer.rows.out,
            outer.out_channels,
            inner.out_channels,
            {a.out, a.in, a.kernel, 1, -a.padding, -a.dilation}};
  }

  /// Where lowered weight `i` lies among the original ones; -1 for a filling zero.
  constexpr Index original_weight(Index i) const {
    const auto [o, u, c] = pixel_at(i, inner.rows.kernel, inner.in_channels);
    const Index row_size = outer.columns.kernel * outer.in_channels;
    if (kind == few_inputs) return c < row_size ? (o * outer.rows.kernel + u) * row_size + c : -1;
    const Index v = o / outer.out_channels;
    return v < outer.columns.kernel
               ? (o % outer.out_channels * outer.rows.kernel + u) * row_size + v * outer.in_channels + c
               : -1;
  }
};

inline void lower(const Lowering& l, Operand operand, const float* original, float* lowered) {
  if (l.kind == Lowering::halves) return to_bf16(original, size_of(operand, l.outer), lowered);
  if (l.kind == Lowering::reflection) return pad(padding_of(l.outer), original, lowered);
  if (operand != Operand::w) return unfold(l.unfolding(), original, lowered);
  for_each_vector(l.size(operand), 1, [=] VISOR_PORTABLE(Index i, Index, Index) {
    const Index from = l.original_weight(i);
    lowered[i] = from >= 0 ? original[from] : 0;
  });
}

inline void raise(const Lowering& l, Operand operand, const float* lowered, float* original) {
  if (l.kind == Lowering::halves) return from_bf16(lowered, size_of(operand, l.outer), original);
  if (l.kind == Lowering::reflection) return pad_gradient(padding_of(l.outer), lowered, original);
  if (operand != Operand::w) return fold(l.unfolding(), lowered, original);
  for_each_vector(l.size(operand), 1, [=] VISOR_PORTABLE(Index i, Index, Index) {
    if (const Index to = l.original_weight(i); to >= 0) original[to] = lowered[i];
  });
}
