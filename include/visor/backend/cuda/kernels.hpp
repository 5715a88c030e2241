// visor's own CUDA kernels. They are plain C++ over the few functions declared here: backend.cu defines those for a
// GPU, and the tests define them for the host, so the kernels are checked on machines without one too.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "visor/backend/cuda/four_floats.hpp"

namespace visor::backend::cuda {

/// One thread per vector; see portable/portable.inc.
template <class Body>
void for_each_vector(Index rows, Index width, const Body& body, Index loads = 1);

/// For each row and vector of columns, threads work together on
///   sum = Fold::merge of fold.term(row, column, n, j) over j < terms, starting from fold.start(),
/// and then one calls fold.finish(row, column, n, sum). The order is fixed, so the result is reproducible.
template <class Fold>
void fold_vectors(Index rows, Index width, Index terms, const Fold& fold);

inline void matmul(const MatmulSpec& s, const float* a, const float* b, float* c, const Scratch& scratch);

/// A pass of a convolution with a zero border, and the working memory that it needs, in floats.
inline Index library_conv_workspace(const ConvSpec& s, ConvPass pass);
inline void library_conv(const ConvSpec& s, ConvPass pass, const ConvData& data, float* workspace);

// clang-format off
#include "visor/backend/portable/portable.inc"
#include "visor/backend/cuda/elementwise.inc"
#include "visor/backend/cuda/norm.inc"
#include "visor/backend/cuda/halves.inc"
#include "visor/backend/cuda/lowering.inc"
#include "visor/backend/cuda/depthwise.inc"
#include "visor/backend/cuda/conv.inc"
// clang-format on

template <class Kernel>
void launch_plain(const Kernel& kernel) {
  const PlainGrid grid = kernel.get_grid();
  for_each_vector(grid.rows, grid.columns,
                  [=] VISOR_PORTABLE(Index row, Index column, Index n) { kernel.run(row, {column, column + n}); });
}

inline void run_plain(const PlainKernel& any_kernel) {
  std::visit([](const auto& kernel) { launch_plain(kernel); }, any_kernel);
}

inline ScratchSize prepare_matmul(const MatmulSpec& /*spec*/) { return {}; }

}  // namespace visor::backend::cuda
