// A microcontroller's kernels as a table, for models that are loaded at run time. Exported source calls them directly.
#pragma once

#include "visor/backend/micro/kernels.hpp"

namespace visor::backend::micro {

inline void map(const Formula& f, Part /*part*/, const StridedLoop& loop, float* out, const float* a, const float* b,
                const float* /*c*/) {
  map_function<Function::count>(f, loop, out, a, b);
}

inline void reduce(const ReduceSpec& s, const float* x, float* y) { reduce_columns(s, x, y); }

inline void run_plain(const PlainKernel& any_kernel) {
  std::visit([](const auto& kernel) { run_plain_kernel(kernel); }, any_kernel);
}

/// Only depthwise and transposed convolutions reorder their weights.
inline ConvPlan prepare_conv(const ConvSpec& spec, ConvPass pass) {
  ConvPlan plan = {spec, pass};
  if (spec.is_depthwise) {
    prepare_depthwise(plan);
    return plan;
  }
  const Layer layer = Layer::from_pass(spec, pass);
  plan.packed_size = pass == ConvPass::forward ? 0 : spec.weight_size();
  plan.scratch.shared = layer.is_unpadded() ? 0 : layer.get_band_size();
  return plan;
}

inline void pack_weights(const ConvPlan& plan, const float* weights, float* packed) {
  if (plan.spec.is_depthwise) return pack_depthwise(plan, weights, packed);
  flip_weights(Layer::from_pass(plan.spec, plan.pass), weights, packed);
}

inline void conv(const ConvPlan& plan, const ConvData& data, const Scratch& scratch) {
  if (plan.spec.is_depthwise) return run_depthwise(plan, data, scratch);
  const Layer layer = Layer::from_pass(plan.spec, plan.pass);
  layer.is_single_vector() ? run_float_linear(layer, data) : run_float_conv(layer, data, scratch);
}

inline constexpr Kernels kernels = [] {
  auto table = VISOR_FORWARD_KERNELS("micro", map, prepare_conv, conv);
  table.resample = resample_pixels;
  table.quantized_conv = run_quantized_conv;
  return table;
}();

}  // namespace visor::backend::micro
