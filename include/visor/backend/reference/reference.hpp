// The definition of each kernel: plain loops on one thread, whose products and norms sum in double precision. It is
// written to be read, and the other backends are tested against it. VISOR_ISA=reference selects it.
#pragma once

#include "visor/backend/kernels.hpp"
#include "visor/backend/reference/conv.hpp"
#include "visor/backend/reference/elementwise.hpp"
#include "visor/backend/reference/lstm.hpp"
#include "visor/backend/reference/matmul.hpp"
#include "visor/backend/reference/norm.hpp"
#include "visor/backend/reference/pooling.hpp"
#include "visor/backend/reference/resample.hpp"
#include "visor/backend/reference/update.hpp"

namespace visor::backend::reference {

inline constexpr TrainingKernels kernels = VISOR_KERNEL_TABLE("reference");

}  // namespace visor::backend::reference
