// Formulas and simple kernels, written once and included inside each tuned backend's namespace, which first defines:
//
//   Real, lanes                      a float, or a vector of `lanes` floats with + - * / and comparisons
//   splat, select, load, store       load(p, n) and store(p, x, n) touch only the first n lanes
//   load_bytes                       the same from bytes
//   sqrt exp log log1p expm1 tanh sin cos pow
//   for_each_vector(rows, width, f, loads = 1)
//                                    calls f(row, first column, n) for each run of n <= lanes columns, in any order;
//                                    `loads` is roughly what one call costs

#include "visor/backend/portable/formulas.inc"
#include "visor/backend/portable/reduce.inc"

#include "visor/backend/portable/bias.inc"
#include "visor/backend/portable/lstm.inc"
#include "visor/backend/portable/max_pool.inc"
#include "visor/backend/portable/norm_formulas.inc"
#include "visor/backend/portable/pad.inc"
#include "visor/backend/portable/resample.inc"
#include "visor/backend/portable/update.inc"
#include "visor/backend/portable/widen.inc"
