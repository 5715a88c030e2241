// What mpirun, mpiexec or srun has set up for this process. Nothing here needs MPI itself.
#pragma once

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "visor/core/cgroup.hpp"
#include "visor/core/parallel.hpp"

namespace visor::train {

namespace detail {

/// 0 if the variable is not set.
inline Index get_environment_integer(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtol(value, nullptr, 10) : 0;
}

/// The CPUs that a process may run on; 0 is this thread.
inline cpu_set_t get_affinity(pid_t process) {
  cpu_set_t cpus = {};
  sched_getaffinity(process, sizeof cpus, &cpus);
  return cpus;
}

/// Sets the thread count to this rank's `cpu_share`, within its share of the CPU quota, unless the user has set one.
inline void set_default_threads(Index cpu_share, Index local_rank_count) {
  if (visor::detail::chosen_threads != 0 || std::getenv("OMP_NUM_THREADS") != nullptr) return;
  set_threads(std::clamp<Index>(std::min(cpu_share, visor::detail::get_cpu_quota() / local_rank_count), 1, 1024));
}

}  // namespace detail

/// The number of processes that the launcher started; 1 without a launcher.
inline Index get_launched_rank_count() {
  // SLURM_NTASKS is not among these: a batch script has it too, and is a single process.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const Index count = detail::get_environment_integer(name); count > 0) return count;
  }
  return 1;
}

/// By default mpirun binds each of up to two ranks to one core. If that leaves CPUs idle, this restores mpirun's own
/// affinity. A binding that the user asked for is kept.
inline void undo_default_binding() {
  constexpr std::array binding_variables = {"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_list",
                                            "OMPI_MCA_hwloc_base_cpu_set",        "OMPI_MCA_rmaps_base_mapping_policy",
                                            "OMPI_MCA_rmaps_base_cpus_per_rank",  "OMPI_MCA_orte_rankfile"};
  const Index local_rank_count = detail::get_environment_integer("OMPI_COMM_WORLD_LOCAL_SIZE");
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (local_rank_count < 1 || std::ranges::any_of(binding_variables, is_set)) return;

  const cpu_set_t own_cpus = detail::get_affinity(0), launcher_cpus = detail::get_affinity(getppid());
  const Index cpu_share = CPU_COUNT(&launcher_cpus) / local_rank_count;
  if (CPU_COUNT(&own_cpus) >= cpu_share || sched_setaffinity(0, sizeof launcher_cpus, &launcher_cpus) != 0) return;
  visor::detail::available_cores = 0;
  detail::set_default_threads(cpu_share, local_rank_count);
}

}  // namespace visor::train
