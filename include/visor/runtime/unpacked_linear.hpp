// A Linear layer that reads its weight where it is stored, such as in flash. It is slower, but needs no packed copy.
#pragma once

#include "visor/graph/op.hpp"

namespace visor::runtime {

inline bool can_read_in_place(const graph::Constant& weight) {
  return weight.scales != nullptr || weight.find_aligned_floats() != nullptr;
}

/// y = x w^T, where w is int8 levels times the scale of each output.
inline void multiply_by_levels(const backend::MatmulSpec& s, const float* x, const graph::Constant& weight, float* y) {
  for (Index i = 0; i < s.rows * s.columns; ++i) {
    const float* row = x + i / s.columns * s.depth;
    const std::int8_t* levels = static_cast<const std::int8_t*>(weight.data) + i % s.columns * s.depth;
    float sum = 0;
    for (Index k = 0; k < s.depth; ++k) sum += row[k] * static_cast<float>(levels[k]);
    y[i] = sum * weight.get_scale(i % s.columns);
  }
}

/// The call does not use its second buffer.
inline auto prepare_unpacked_linear(const graph::Linear& op, const graph::Context& c, const graph::Constant& weight) {
  const backend::MatmulSpec spec = as_matmul(op.make_spec(c.inputs[0].shape, weight.shape), backend::ConvPass::forward);
  const auto run = [op, spec, weight,
                    loop = graph::make_strided_loop({&c.output, &c.output, c.inputs.find(2), nullptr})](
                       const backend::Kernels& kernels, const graph::Buffers& b) {
    float* y = b.get_output();
    if (weight.scales != nullptr) {
      multiply_by_levels(spec, b.get_input(0), weight, y);
    } else {
      kernels.matmul(spec, b.get_input(0), weight.find_aligned_floats(), y, b.scratch);
    }
    if (b.get_input(2) != nullptr)
      kernels.map({backend::Function::add}, backend::Part::value, loop, y, y, b.get_input(2), nullptr);
    kernels.map({backend::Function::activation, 0, 0, op.activation}, backend::Part::value, loop, y, y, nullptr,
                nullptr);
  };
  return graph::KernelCall{run, weight.scales != nullptr ? backend::ScratchSize() : c.kernels.prepare_matmul(spec)};
}

}  // namespace visor::runtime
