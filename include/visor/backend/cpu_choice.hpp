// Which kernels run on the CPU: the fastest that the processor has, unless VISOR_ISA or use_cpu_kernels() names others.
#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "visor/backend/kernels.hpp"
#include "visor/backend/table_choice.hpp"
#include "visor/core/parallel.hpp"

namespace visor {

namespace backend {
/// Fastest first; the reference is last.
VISOR_API const std::vector<const TrainingKernels*>& available_cpu_kernels();

inline std::atomic<const TrainingKernels*>& chosen_cpu_kernels() {
  static std::atomic<const TrainingKernels*> chosen = choose_default_table(available_cpu_kernels()).value();
  return chosen;
}
}  // namespace backend

/// "avx512", "avx2", "neon", "generic" or "reference".
inline void use_cpu_kernels(std::string_view name) {
  Result<const backend::TrainingKernels*> table = backend::find_table(backend::available_cpu_kernels(), name);
  require(static_cast<bool>(table), "use_cpu_kernels: ", table.error());
  backend::chosen_cpu_kernels() = *table;
}
inline const char* cpu_kernels_name() { return backend::chosen_cpu_kernels().load()->name; }

}  // namespace visor

#ifdef VISOR_KERNEL_DEFINITIONS
#include "visor/backend/cpu/instruction_sets.hpp"
#include "visor/backend/reference/reference.hpp"
#define VISOR_KERNEL_FILE "visor/backend/cpu/training_kernels.inc"
#include "visor/backend/cpu/each_instruction_set.inc"

VISOR_API const std::vector<const visor::backend::TrainingKernels*>& visor::backend::available_cpu_kernels() {
  static const std::vector<const TrainingKernels*> all = [] {
    std::vector<const TrainingKernels*> tables = VISOR_LIST_KERNELS(TrainingKernels, training_kernels);
    tables.push_back(&reference::kernels);
    return tables;
  }();
  return all;
}
#endif
