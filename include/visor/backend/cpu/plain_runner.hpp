// Runs a plain kernel on the CPU's threads. It is the same for every instruction set.
#pragma once

#include "visor/backend/plain/plain_kernel.hpp"
#include "visor/core/parallel.hpp"

namespace visor::backend {

inline void run_plain(const PlainKernel& any_kernel) {
  const auto run = [](const auto& kernel) {
    const PlainGrid grid = kernel.get_grid();
    const Index cell_count = grid.rows * grid.columns;
    parallel_ranges(cell_count, workers_for(2 * cell_count * grid.cost), [&](Index first, Index last, Index) {
      for (Index row = first / grid.columns; row * grid.columns < last; ++row) {
        const Index row_start = row * grid.columns;
        kernel.run(row, {std::max<Index>(first - row_start, 0), std::min(last - row_start, grid.columns)});
      }
    });
  };
  std::visit(run, any_kernel);
}

}  // namespace visor::backend
