// Compiles the one kernel source for each instruction set, in its own namespace and with its own target options.
// A program built with a plain -O2 so gets the widest vectors that its processor has, and still runs on an older one.
#pragma once

// Everything that the .inc files need comes first, outside the namespaces and the target options.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "visor/backend/cpu/plain_runner.hpp"
#include "visor/backend/cpu/product.hpp"
#include "visor/backend/cpu/sweep.hpp"
#include "visor/backend/kernels.hpp"
#include "visor/core/parallel.hpp"

#define VISOR_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define VISOR_BEGIN_TARGET(features) \
  VISOR_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define VISOR_END_TARGET VISOR_PRAGMA(clang attribute pop)
#else
#define VISOR_BEGIN_TARGET(features) VISOR_PRAGMA(GCC push_options) VISOR_PRAGMA(GCC target(features))
#define VISOR_END_TARGET VISOR_PRAGMA(GCC pop_options)
#endif

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif
#endif

#define VISOR_KERNEL_FILE "visor/backend/cpu/forward_kernels.inc"
#include "visor/backend/cpu/each_instruction_set.inc"

/// A std::vector<const Table*> of the tables called `table` that this processor can run, fastest first.
#if defined(__x86_64__)
#define VISOR_LIST_KERNELS(Table, table) \
  ::visor::backend::select_supported<Table>(avx512::table, avx2::table, generic::table)

namespace visor::backend {

template <class Table>
std::vector<const Table*> select_supported(const Table& avx512_table, const Table& avx2_table,
                                           const Table& generic_table) {
  std::vector<const Table*> tables;
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
    tables.push_back(&avx512_table);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) tables.push_back(&avx2_table);
  tables.push_back(&generic_table);
  return tables;
}

}  // namespace visor::backend
#elif defined(__aarch64__)
#define VISOR_LIST_KERNELS(Table, table) (std::vector<const Table*>{&neon::table, &generic::table})
#else
#define VISOR_LIST_KERNELS(Table, table) (std::vector<const Table*>{&generic::table})
#endif
