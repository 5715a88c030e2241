// The tuned kernels that inference needs, included once per instruction set. Firmware compiles no others.

// clang-format off
#include VISOR_SIMD_FILE
#include "visor/backend/cpu/vector_math.inc"
#include "visor/backend/portable/portable.inc"
#include "visor/backend/cpu/elementwise.inc"
#include "visor/backend/cpu/activation.inc"
#include "visor/backend/cpu/norm.inc"
#include "visor/backend/cpu/product.inc"
#include "visor/backend/cpu/words.inc"
#include "visor/backend/cpu/dots.inc"
#include "visor/backend/cpu/matmul.inc"
#include "visor/backend/cpu/direct.inc"
#include "visor/backend/cpu/pointwise.inc"
#include "visor/backend/cpu/depthwise.inc"
#include "visor/backend/cpu/winograd_transforms.inc"
#include "visor/backend/cpu/winograd.inc"
#include "visor/backend/cpu/winograd_weights.inc"
// clang-format on

enum ConvAlgorithm { direct, pointwise, winograd, depthwise };

/// The coarsest factors that the spec allows, that this processor multiplies faster, and that repay their rounding.
inline Precision factors_for(ConvAlgorithm algorithm, const ConvSpec& s, ConvPass pass) {
  if (s.precision < Precision::bf16 || s.weight_size() < min_weights_to_round) return Precision::fp32;
  if (algorithm == winograd) {  // its transforms magnify the rounding ten times, which only int16 can bear
    const bool pays = s.precision >= Precision::int16 && std::min(s.in_channels, s.out_channels) >= 32;
    return pays && multiplies(Precision::int16) ? Precision::int16 : Precision::fp32;
  }
  const Index depth = pass == ConvPass::forward ? s.in_channels : s.out_channels,
              width = s.in_channels + s.out_channels - depth;
  const Precision factors = s.precision == Precision::int8 && 4 * width > lanes ? Precision::int8 : Precision::bf16;
  const bool fits = pass == ConvPass::weight_gradient ? factors == Precision::bf16 : depth % per_word(factors) == 0;
  const bool cannot_overflow = factors == Precision::bf16 || s.columns.kernel * depth <= 65'536;
  return fits && cannot_overflow && multiplies(factors) ? factors : Precision::fp32;
}

/// The algorithm and its factors; the rest of the plan is still to be prepared.
inline ConvPlan fastest_choice(const ConvSpec& spec, ConvPass pass, bool may_use_winograd) {
  if (spec.is_depthwise) return {spec, pass, depthwise};
  const Precision in_direct = factors_for(direct, spec, pass), in_winograd = factors_for(winograd, spec, pass);
  const bool is_narrow = spec.output_pixels() >= 64 && dots_pay(spec.out_channels, 1, spec.in_channels);
  if (is_matrix_product(spec) && (pass != ConvPass::forward || (in_direct == Precision::fp32 && !is_narrow)))
    return {spec, pass, pointwise};
  // Winograd in fp32 beats direct bf16, but not direct int8.
  if (may_use_winograd && winograd_pays(spec) && (in_direct != Precision::int8 || in_winograd == Precision::int16))
    return {spec, pass, winograd, in_winograd};
  return {spec, pass, direct, in_direct};
}

inline ConvPlan prepared(ConvPlan plan) {
  std::array{prepare_direct, prepare_pointwise, prepare_winograd, prepare_depthwise}[plan.algorithm](plan);
  return plan;
}

inline void pack_weights(const ConvPlan& plan, const float* weights, float* packed) {
  std::array{pack_direct, pack_pointwise, pack_winograd, pack_depthwise}[plan.algorithm](plan, weights, packed);
}

inline void map_value(const Formula& f, Part /*part*/, const StridedLoop& loop, float* out, const float* a,
                      const float* b, const float* c) {
  map_with(map_run<Part::value>, f, loop, out, a, b, c);
}

/// A transposed convolution is always direct here.
template <bool uses_winograd>
ConvPlan prepare_inference(const ConvSpec& spec, ConvPass pass) {
  return prepared(pass == ConvPass::forward ? fastest_choice(spec, pass, uses_winograd)
                                            : ConvPlan{spec, pass, direct, factors_for(direct, spec, pass)});
}

inline void conv_forward(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  if (plan.algorithm == depthwise) return run_depthwise(plan, data, scratch);
  if (plan.algorithm == winograd) return run_winograd_forward(plan, data, scratch);
  (plan.algorithm == pointwise ? run_pointwise_forward : run_direct)(plan, data, scratch);
}

inline constexpr Kernels inference_kernels =
    VISOR_FORWARD_KERNELS(name, map_value, prepare_inference<true>, conv_forward);
/// Without Winograd's larger weights.
inline constexpr Kernels low_memory_kernels =
    VISOR_FORWARD_KERNELS(name, map_value, prepare_inference<false>, conv_forward);
