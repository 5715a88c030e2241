// The kernels that a network or a pilot runs on.
#pragma once

#include "visor/backend/kernels.hpp"

namespace visor::runtime {

struct Options {
  Index threads = 1;  ///< more needs OpenMP
  /// Does without Winograd's weights, which are four times larger. Loaded from bytes, a model also reads constants in
  /// place, so those bytes must outlive it. That includes convolutions' weights only on a microcontroller.
  bool low_memory = false;
  std::span<std::byte> arena = {};  ///< the caller's memory, of arena_bytes() at least; if empty, it is allocated
  Size2 size = 0;                   ///< a Network's image size, if not that of its example
  /// Runs a microcontroller's kernels on any processor, slowly, to show its results and its arena.
  bool emulates_microcontroller = false;
};

/// The fastest that this processor has, unless VISOR_ISA names others.
VISOR_API Result<const backend::Kernels*> choose_kernels(const Options& options);

}  // namespace visor::runtime

#ifdef VISOR_KERNEL_DEFINITIONS
#include "visor/backend/micro/table.hpp"
#include "visor/core/parallel.hpp"

// A 32-bit processor without vectors or Linux, such as a Cortex-M or an ESP32, compiles no other kernels.
#if __SIZEOF_POINTER__ > 4 || defined(__linux__) || defined(__ARM_NEON) || defined(__SSE2__)
#define VISOR_HAS_VECTOR_KERNELS
#include "visor/backend/cpu/instruction_sets.hpp"
#include "visor/backend/table_choice.hpp"
#endif

VISOR_API visor::Result<const visor::backend::Kernels*> visor::runtime::choose_kernels(const Options& options) {
  using namespace backend;
  if (options.threads < 1 || options.threads > 1024)
    return error(ErrorCode::invalid_argument, "expected 1 to 1024 threads, found ", options.threads);
  if (const UseThreads scope(options.threads); threads() != options.threads)
    return error(ErrorCode::unsupported, options.threads, " threads need a build with OpenMP");
#ifdef VISOR_HAS_VECTOR_KERNELS
  if (!options.emulates_microcontroller)
    return choose_default_table(options.low_memory ? VISOR_LIST_KERNELS(Kernels, low_memory_kernels)
                                                   : VISOR_LIST_KERNELS(Kernels, inference_kernels));
#endif
  return &micro::kernels;
}
#endif
