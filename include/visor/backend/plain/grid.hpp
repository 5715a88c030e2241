// A plain kernel is scalar code that runs unchanged on every backend, a GPU included. It is a struct with
//   PlainGrid get_grid() const
//   void run(Index row, Range columns) const    called once for each cell of the grid, in any order
#pragma once

#include "visor/backend/geometry.hpp"

/// Marks the functions and lambdas that also run on a GPU; there a thread takes one pixel.
#ifdef __CUDACC__
#define VISOR_PORTABLE __host__ __device__
#define VISOR_SQUARE_SIDE 1
#else
#define VISOR_PORTABLE
#define VISOR_SQUARE_SIDE 32  // NOLINT(modernize-macro-to-enum)
#endif
#define VISOR_FORMULA VISOR_PORTABLE inline __attribute__((always_inline))

namespace visor::backend {

struct PlainGrid {
  Index rows, columns;
  Index cost = 1;  ///< roughly the elements that one cell reads
};

}  // namespace visor::backend
