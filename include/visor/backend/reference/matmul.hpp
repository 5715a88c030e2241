#pragma once

#include "visor/backend/kernels.hpp"

namespace visor::backend::reference {

inline ScratchSize prepare_matmul(const MatmulSpec& /*spec*/) { return {}; }

/// c[i, j] = sum_k a[i, k] b[k, j]
inline void matmul(const MatmulSpec& s, const float* a, const float* b, float* c, const Scratch& /*scratch*/) {
  for (Index n = 0; n < s.batch; ++n) {
    for (Index i = 0; i < s.rows; ++i) {
      for (Index j = 0; j < s.columns; ++j) {
        const float* row = a + n * s.a.batch + i * s.a.row;
        const float* column = b + n * s.b.batch + j * s.b.column;
        double sum = 0;
        for (Index k = 0; k < s.depth; ++k) sum += double{row[k * s.a.column]} * column[k * s.b.row];
        *c++ = static_cast<float>(sum);
      }
    }
  }
}

}  // namespace visor::backend::reference
