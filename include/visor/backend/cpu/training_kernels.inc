// The tuned kernels that only training needs, included once per instruction set after forward_kernels.inc.

// clang-format off
#include "visor/backend/cpu/norm_gradient.inc"
#include "visor/backend/cpu/direct_weight_gradient.inc"
#include "visor/backend/cpu/winograd_gradients.inc"
#include "visor/backend/cpu/depthwise_weight_gradient.inc"
// clang-format on

inline void map(const Formula& f, Part part, const StridedLoop& loop, float* out, const float* a, const float* b,
                const float* c) {
  constexpr std::array runs = {map_run<Part::value>, map_run<Part::gradient_a>, map_run<Part::gradient_b>};
  map_with(runs[static_cast<int>(part)], f, loop, out, a, b, c);
}

/// All the parameters count as one long array, of which each thread takes a share.
inline void update(const UpdateRule& rule, std::span<const UpdateSlot> slots, const float* learning_rate) {
  Index vectors = 0;
  for (const UpdateSlot& slot : slots) {
    vectors += divide_up(slot.size, lanes);
    ++*slot.step;
  }
  parallel_ranges(vectors, workers_for(16 * vectors), [&](Index first, Index last, Index) {
    const UpdateRule local_rule = rule;
    for (const UpdateSlot slot : slots) {
      const Index begin = std::max<Index>(first, 0) * lanes, end = std::min(last * lanes, slot.size);
      const auto constants = UpdateConstants::at(local_rule, *learning_rate, *slot.step);
      for (Index i = begin; i < end; i += lanes) update_vector(local_rule, constants, slot, i, end - i);
      first -= divide_up(slot.size, lanes);
      last -= divide_up(slot.size, lanes);
    }
  });
}

inline ConvPlan prepare_conv(const ConvSpec& spec, ConvPass pass) {
  ConvPlan plan = fastest_choice(spec, pass, true);
  if (plan.algorithm == pointwise || plan.algorithm == winograd || pass != ConvPass::weight_gradient)
    return prepared(plan);
  (plan.algorithm == direct ? prepare_direct_weight_gradient : prepare_depthwise_weight_gradient)(plan);
  return plan;
}

inline void conv(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  const ConvSpec& s = plan.spec;
  const bool of_weights = plan.pass == ConvPass::weight_gradient;
  if (plan.pass == ConvPass::forward) {
    conv_forward(plan, data, scratch);
  } else if (plan.algorithm == direct) {
    (of_weights ? run_direct_weight_gradient : run_direct)(plan, data, scratch);
  } else if (plan.algorithm == depthwise) {
    (of_weights ? run_depthwise_weight_gradient : run_depthwise)(plan, data, scratch);
  } else if (plan.algorithm == winograd) {
    (of_weights ? run_winograd_weight_gradient : run_winograd_input_gradient)(plan, data, scratch);
  } else if (of_weights) {
    matmul(as_matmul(s, plan.pass), data.second, data.first, data.result, scratch);
  } else {
    matmul(as_matmul(s, plan.pass), data.first, data.second, data.result, scratch);
    add_bias_and_activate(data, s.output_pixels(), s.in_channels);  // a transposed convolution's own
  }
}

inline constexpr TrainingKernels training_kernels = VISOR_KERNEL_TABLE(name);
