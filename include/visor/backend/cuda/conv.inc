// Convolution: lowered if need be, then handed to cuDNN or, if it is a plain matrix product, to cuBLAS.

/// Scratch parts start on 256-byte boundaries.
constexpr Index aligned(Index floats) { return round_up(floats, 64); }

/// The first operand, the second and the result of a pass.
constexpr std::array<Operand, 3> operands_of(ConvPass pass) {
  if (pass == ConvPass::forward) return {Operand::x, Operand::w, Operand::y};
  if (pass == ConvPass::input_gradient) return {Operand::y, Operand::w, Operand::x};
  return {Operand::x, Operand::y, Operand::w};
}

inline void conv_as_matmul(const ConvSpec& s, ConvPass pass, const ConvData& d) {
  const bool swapped = pass == ConvPass::weight_gradient;
  matmul(as_matmul(s, pass), swapped ? d.second : d.first, swapped ? d.first : d.second, d.result, {});
}

inline Index conv_scratch(const ConvSpec& s, ConvPass pass) {
  const std::optional<Lowering> lowering = Lowering::of(s);
  if (!lowering) return is_matrix_product(s) ? 0 : library_conv_workspace(s, pass);
  Index floats =
      lowering->kind == Lowering::halves ? library_conv_workspace(s, pass) : conv_scratch(lowering->inner, pass);
  for (const Operand operand : operands_of(pass)) floats += aligned(lowering->size(operand));
  return floats;
}

inline void run_pass(const ConvSpec& s, ConvPass pass, const ConvData& data, float* scratch) {
  const std::optional<Lowering> lowering = Lowering::of(s);
  if (!lowering) return is_matrix_product(s) ? conv_as_matmul(s, pass, data) : library_conv(s, pass, data, scratch);

  const auto take = [&](Operand operand) { return std::exchange(scratch, scratch + aligned(lowering->size(operand))); };
  const auto lowered = [&](Operand operand, const float* original) {
    if (lowering->size(operand) == 0) return original;
    float* to = take(operand);
    lower(*lowering, operand, original, to);
    return static_cast<const float*>(to);
  };
  const auto [first, second, result] = operands_of(pass);
  const ConvData inner = {lowered(first, data.first), lowered(second, data.second),
                          lowering->size(result) > 0 ? take(result) : data.result};
  (lowering->kind == Lowering::halves ? library_conv : run_pass)(lowering->inner, pass, inner, scratch);
  if (inner.result != data.result) raise(*lowering, result, inner.result, data.result);
}

inline ConvPlan prepare_conv(const ConvSpec& spec, ConvPass pass) {
  return {.spec = spec, .pass = pass, .scratch = {.shared = spec.is_depthwise ? 0 : conv_scratch(spec, pass)}};
}

/// Never called: a replayed step changes the weights unseen, so nothing made from them may be kept.
inline void pack_weights(const ConvPlan& /*plan*/, const float* /*weights*/, float* /*packed*/) {}

inline void conv(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const ConvSpec& s = plan.spec;
  if (s.is_depthwise) {
    run_depthwise(s, plan.pass, data);
  } else {
    run_pass(s, plan.pass, data, scratch.shared);
  }
  const bool forward = plan.pass == ConvPass::forward;
  add_bias_and_activate(data, forward ? s.output_pixels() : s.input_size() / s.in_channels,
                        forward ? s.out_channels : s.in_channels);
}
