// While a module is being frozen (runtime/freeze.hpp), each op reports its struct here.
#pragma once

#include "visor/core/host.hpp"

#include <span>

#include "visor/graph/op.hpp"
#include "visor/tensor/tensor.hpp"

namespace visor::detail {

class Tracer {
 public:
  virtual ~Tracer() = default;
  /// An absent input is an undefined tensor.
  virtual void trace_op(const graph::Op& op, std::span<const Tensor* const> inputs, const Tensor& output) = 0;

  static inline thread_local Tracer* current = nullptr;
};

}  // namespace visor::detail
