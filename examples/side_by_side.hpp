// Many independent jobs. A job on each core is quicker than all cores on each job.
#pragma once

#include <atomic>
#include <future>
#include <map>
#include <visor/core/parallel.hpp>

using Jobs = std::map<std::string, std::function<visor::Status()>>;

inline visor::Status run_side_by_side(const Jobs& jobs) {
  using namespace visor;
  std::atomic<Index> next = 0;
  const auto work = [&]() -> Status {
    const OneThread alone;
    for (Index k = next++; k < std::ssize(jobs); k = next++) {
      const auto& [name, job] = *std::next(jobs.begin(), k);
      std::fprintf(stderr, "%td/%zu %s\n", k + 1, jobs.size(), name.c_str());
      VISOR_TRY(job());
    }
    return {};
  };
  std::vector<std::future<Status>> workers(threads());
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) VISOR_TRY(worker.get());
  return {};
}
