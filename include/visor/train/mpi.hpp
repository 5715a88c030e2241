// A Group over MPI. Nothing else includes this header, so only programs that do need MPI.
#pragma once

#include "visor/core/host.hpp"

#include <mpi.h>

#include <array>

#include "visor/train/group.hpp"
#include "visor/train/launcher.hpp"

namespace visor::train {

namespace detail {

/// Each CPU is divided equally among the machine's ranks that may run on it.
inline void share_cpus_among_ranks() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int local_rank_count = 0;
  MPI_Comm_size(machine, &local_rank_count);
  const cpu_set_t cpus = get_affinity(0);
  std::array<int, CPU_SETSIZE> rank_counts{};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) rank_counts[cpu] = CPU_ISSET(cpu, &cpus) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, rank_counts.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
  MPI_Comm_free(&machine);
  double cpu_share = 1e-6;  // so that three thirds round down to 1
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) cpu_share += CPU_ISSET(cpu, &cpus) ? 1.0 / rank_counts[cpu] : 0;
  set_default_threads(static_cast<Index>(cpu_share), local_rank_count);
}

}  // namespace detail

/// Starts MPI, and shares a machine's cores among the ranks on it. Call finish_mpi() after success. A rank that exits
/// without it makes mpirun end the whole job, so the others never wait for ever; the last checkpoint stays whole.
inline Group start_mpi() {
  undo_default_binding();
  const Index launched_count = get_launched_rank_count();
  int provided = 0, rank = 0, size = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(size >= launched_count, "MPI: the launcher started ", launched_count, " ranks, but MPI connects only ", size,
          "; use this MPI library's mpirun, or srun --mpi=pmix");
  detail::share_cpus_among_ranks();

  return {rank, size,
          [](std::span<float> x) {
            MPI_Allreduce(MPI_IN_PLACE, x.data(), static_cast<int>(x.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
          },
          [](std::span<double> x) {
            MPI_Allreduce(MPI_IN_PLACE, x.data(), static_cast<int>(x.size()), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
          },
          [](std::string_view bytes) {
            require(bytes.size() < 1U << 31U, "MPI: a rank's share of a checkpoint is past the limit of 2 GiB");
            int me = 0, count = 0;
            MPI_Comm_rank(MPI_COMM_WORLD, &me);
            MPI_Comm_size(MPI_COMM_WORLD, &count);
            if (me != 0) {
              MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_CHAR, 0, 0, MPI_COMM_WORLD);
              return std::vector<std::string>();
            }
            std::vector<std::string> all = {std::string(bytes)};
            for (int other = 1, length = 0; other < count; ++other) {
              MPI_Status waiting;
              MPI_Probe(other, 0, MPI_COMM_WORLD, &waiting);
              MPI_Get_count(&waiting, MPI_CHAR, &length);
              MPI_Recv(all.emplace_back(length, ' ').data(), length, MPI_CHAR, other, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
            }
            return all;
          }};
}

inline void finish_mpi() { MPI_Finalize(); }

}  // namespace visor::train
