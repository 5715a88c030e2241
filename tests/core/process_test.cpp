// The process's environment: threads, fork and cgroups.
#include <sys/wait.h>

#include <thread>
#include <visor/core/cgroup.hpp>

#include "support/check.hpp"
#include "support/files.hpp"

TEST_CASE("each thread has its own random stream, which the main thread's seed decides") {
  const auto draw_on_threads = [](std::uint64_t seed) {
    manual_seed(seed);
    std::vector<std::uint64_t> draws = {default_rng().bits()};
    for (int k = 0; k < 3; ++k) std::jthread([&draws] { draws.push_back(default_rng().bits()); }).join();
    return draws;
  };
  const std::vector<std::uint64_t> draws = draw_on_threads(5);
  CHECK(draws[0] == Rng(5).bits());
  CHECK(std::set(draws.begin(), draws.end()).size() == 4);
  CHECK(draw_on_threads(5) == draws);
  CHECK(draw_on_threads(6)[1] != draws[1]);
}

TEST_CASE("a parallel loop runs in both processes after fork") {
  const UseThreads two_threads(2);
  const auto count_tasks = [] {
    std::atomic<int> count = 0;
    parallel_for(8, 2, [&count](Index, Index) { ++count; });
    return count.load();
  };
  count_tasks();
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    alarm(20);
    _exit(count_tasks() == 8 && sum(ones({1 << 20})).item() == 1 << 20 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(count_tasks() == 8);
}

TEST_CASE("the CPU quota is the smallest on the cgroup's path, in both versions") {
  const auto read_quota = [](const std::map<std::string, std::string>& files) {
    const TemporaryFolder root;
    for (const auto& [name, contents] : files) {
      REQUIRE_OK(io::make_folder((root / name).parent_path()));
      REQUIRE_OK(io::write_file(root / name, contents));
    }
    return detail::read_cpu_quota((root / ".").string());
  };
  const std::string version_2 = "30 25 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw\n";
  const std::string version_1 = "31 25 0:27 /docker/a /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n";
  CHECK(read_quota({}) == detail::no_cpu_quota);
  CHECK(read_quota(
            {{"proc/self/mountinfo", version_2}, {"proc/self/cgroup", "0::/\n"}, {"cg/cpu.max", "max 100000\n"}}) ==
        detail::no_cpu_quota);
  CHECK(read_quota(
            {{"proc/self/mountinfo", version_2}, {"proc/self/cgroup", "0::/\n"}, {"cg/cpu.max", "50000 100000\n"}}) ==
        1);
  CHECK(read_quota({{"proc/self/mountinfo", version_2},
                    {"proc/self/cgroup", "0::/pod/job\n"},
                    {"cg/pod/cpu.max", "250000 100000\n"},
                    {"cg/pod/job/cpu.max", "800000 100000\n"}}) == 3);
  CHECK(read_quota({{"proc/self/mountinfo", version_1},
                    {"proc/self/cgroup", "4:cpuset:/\n3:cpu,cpuacct:/docker/a/job\n"},
                    {"cg/cpu/cpu.cfs_quota_us", "200000\n"},
                    {"cg/cpu/cpu.cfs_period_us", "100000\n"},
                    {"cg/cpu/job/cpu.cfs_quota_us", "-1\n"},
                    {"cg/cpu/job/cpu.cfs_period_us", "100000\n"}}) == 2);
}
