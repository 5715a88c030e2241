// The most that this processor can multiply and add, at each precision of the chosen instruction set.
#include <benchmark/benchmark.h>
#include <print>

#include <map>
#include <visor/backend/cpu/instruction_sets.hpp>
#include <visor/backend/cpu_choice.hpp>
#include <visor/train/progress.hpp>

inline std::map<std::string, void (*)()> ceilings;

#define VISOR_KERNEL_FILE "ceiling.inc"
#include <visor/backend/cpu/each_instruction_set.inc>

int main() try { ceilings.at(visor::cpu_kernels_name())(); } catch (const std::exception& problem) {
  std::fprintf(stderr, "visor-ceiling: %s\n", problem.what());
  return 1;
}
