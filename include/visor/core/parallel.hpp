// The only use of OpenMP. Built without it, everything runs on the calling thread.
#pragma once

#include <algorithm>
#include <atomic>

#include "visor/core/config.hpp"
#include "visor/core/error.hpp"

namespace visor {

namespace detail {
inline std::atomic<Index> chosen_threads{0};
/// The CPUs in the affinity mask; 0 makes the next parallel loop count them.
inline std::atomic<Index> available_cores{0};
using TaskRange = void (*)(const void* body, Index first, Index last, Index worker);
VISOR_API void run_on_workers(Index tasks, Index workers, TaskRange range, const void* body);
}  // namespace detail

/// How many threads an op may use: set_threads()'s number or else OpenMP's default, within the cgroup's CPU quota.
VISOR_API Index threads();

/// Limits visor alone; the program's own OpenMP settings are untouched. 0 restores the default.
inline void set_threads(Index count) {
  require(count >= 0 && count <= 1024, "set_threads: expected 0 to 1024, found ", count);
  detail::chosen_threads = count;
}

/// While one exists, this thread's ops use so many threads, whatever set_threads() says.
class UseThreads {
 public:
  VISOR_API explicit UseThreads(Index count);
  UseThreads(const UseThreads&) = delete;
  UseThreads& operator=(const UseThreads&) = delete;
  VISOR_API ~UseThreads();

 private:
  [[maybe_unused]] Index before_ = 0;
};

/// For programs that have a thread per core already.
struct OneThread : UseThreads {
  OneThread() : UseThreads(1) {}
};

/// Threads worth waking for a job that would take one core about `cycles`.
inline Index workers_for(Index cycles) {
  constexpr Index cycles_to_wake_a_thread = 8192;
  return cycles < 2 * cycles_to_wake_a_thread ? 1 : std::min(cycles / cycles_to_wake_a_thread, threads());
}

/// Calls body(first, last, worker) for consecutive, near-equal ranges of [0, tasks). The body must not throw.
template <class Body>
void parallel_ranges(Index tasks, Index workers, const Body& body) {
  const detail::TaskRange range = [](const void* erased, Index first, Index last, Index worker) {
    (*static_cast<const Body*>(erased))(first, last, worker);
  };
  detail::run_on_workers(tasks, std::min(tasks, workers), range, &body);
}

/// Calls body(task, worker) for each task in [0, tasks), with worker < workers.
template <class Body>
void parallel_for(Index tasks, Index workers, const Body& body) {
  parallel_ranges(tasks, workers, [&body](Index first, Index last, Index worker) {
    for (Index task = first; task < last; ++task) body(task, worker);
  });
}

}  // namespace visor

#ifdef VISOR_DEFINITIONS
#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>

#include "visor/core/cgroup.hpp"
#include "visor/core/contention.hpp"
#endif

namespace visor {

#ifdef _OPENMP
namespace detail {
inline thread_local Index scope_threads = 0;

#ifndef KMP_VERSION_MAJOR  // LLVM's OpenMP has fork handlers of its own
/// libgomp's child process would wait for ever for the parent's threads. They are ended before fork(), and each
/// process starts new ones at its next parallel loop.
inline const int fork_handler_status =
    pthread_atfork([] { omp_pause_resource(omp_pause_soft, omp_get_initial_device()); }, nullptr, nullptr);
#endif
}  // namespace detail
VISOR_API UseThreads::UseThreads(Index count) : before_(std::exchange(detail::scope_threads, count)) {}
VISOR_API UseThreads::~UseThreads() { detail::scope_threads = before_; }

VISOR_API Index threads() {
  if (detail::scope_threads == 1 || omp_in_parallel() != 0) return 1;
  const Index chosen =
      detail::scope_threads > 0 ? detail::scope_threads : detail::chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : std::min<Index>(omp_get_max_threads(), detail::get_cpu_quota());
}
#else
VISOR_API UseThreads::UseThreads(Index /*count*/) {}
VISOR_API UseThreads::~UseThreads() = default;
VISOR_API Index threads() { return 1; }
#endif

VISOR_API void detail::run_on_workers(Index tasks, Index workers, TaskRange range, const void* body) {
  if (workers == 1) return range(body, 0, tasks, 0);
  if (workers < 1) return;
  const auto work = [=](Index worker) {
    range(body, tasks * worker / workers, tasks * (worker + 1) / workers, worker);
  };
#ifdef _OPENMP
  thread_local Contention contention;
  if (const double start = omp_get_wtime(); !contention.calls_for_one_thread(start)) {
    // Always the whole team: OpenMP ends and restarts threads whenever the team's size changes.
    // And no more of them than cores: they would wait for each other at every op.
    if (available_cores == 0) available_cores = omp_get_num_procs();
    const Index cores = available_cores;
    double busy = 0;
#pragma omp parallel for schedule(static, 1) num_threads(std::min(threads(), cores)) reduction(+ : busy)
    for (Index worker = 0; worker < workers; ++worker) {
      const double began = omp_get_wtime();
      work(worker);
      busy += omp_get_wtime() - began;
    }
    return contention.note(start, omp_get_wtime(), busy);
  }
#endif
  for (Index worker = 0; worker < workers; ++worker) work(worker);
}

}  // namespace visor
#endif
