// Sizing a learner's buffers against the available memory.
#include <visor/rl/planning/training_memory.hpp>

#include "support/envs.hpp"

namespace {

void write_system_file(const Path& path, const std::string& contents) {
  REQUIRE_OK(io::make_folder(path.parent_path()));
  REQUIRE_OK(io::write_file(path, contents));
}

}  // namespace

TEST_CASE("the available memory is the minimum over the machine and every enclosing cgroup") {
  const TemporaryFolder root;
  write_system_file(root / "proc/meminfo", "MemTotal:   9000 kB\nMemAvailable:   8000 kB\n");
  CHECK(train::get_available_memory(root.path()) == 8000 * 1024);

  write_system_file(root / "proc/self/mountinfo", "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
  write_system_file(root / "proc/self/cgroup", "0::/pod/job\n");
  write_system_file(root / "sys/fs/cgroup/pod/job/memory.max", "max\n");
  write_system_file(root / "sys/fs/cgroup/pod/memory.max", "5000\n");
  write_system_file(root / "sys/fs/cgroup/pod/memory.current", "3000\n");
  write_system_file(root / "sys/fs/cgroup/pod/memory.stat", "anon 2300\ninactive_file 500\nactive_file 200\n");
  CHECK(train::get_available_memory(root.path()) == 2700);

  // In a container, the process's own version-1 cgroup is mounted as the root.
  write_system_file(root / "proc/self/mountinfo", "1 0 0:1 /docker/a /sys/fs/cgroup/memory rw - cgroup c rw,memory\n");
  write_system_file(root / "proc/self/cgroup", "5:cpu:/docker/a\n4:memory:/docker/a\n");
  write_system_file(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n");
  write_system_file(root / "sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  CHECK(train::get_available_memory(root.path()) == 3000);
}

TEST_CASE("a default replay shrinks to fit; an explicit one, a batch or a rollout that does not fit is refused") {
  const rl::Space space = rl::Space::values(246);  // 1,000 bytes a frame
  const rl::Recipe recipe = {.envs = 4, .batch = 4000, .replay = 50'000, .rollout = 1000};
  CHECK(rl::choose_replay_capacity(space, recipe, false, {}, 1'000'000'000).value() == 50'000);
  CHECK(rl::choose_replay_capacity(space, recipe, false, {}, 60'000'000).value() == 30'000);
  CHECK(rl::choose_replay_capacity(space, recipe, true, {}, 60'000'000).value() == 50'000);
  CHECK_ERROR("50000 frames needs 50.0 MB", rl::choose_replay_capacity(space, recipe, true, {}, 50'000'000));
  CHECK_ERROR("256 frames", rl::choose_replay_capacity(space, recipe, false, {}, 100'000));
  CHECK_ERROR("batch=4000", rl::subtract_batch_memory({rl::Algorithm::dqn, space, {}}, recipe, 1, 5'000'000));
  CHECK_ERROR("rollout=1000", rl::subtract_batch_memory({rl::Algorithm::ppo, space, {}}, recipe, 1, 5'000'000));
}

TEST_CASE("a resumed run keeps its replay capacity while that fits") {
  const TemporaryFolder directory;
  const rl::AgentOptions options = {rl::Algorithm::dqn, {.steps = 5000}};
  Index step_count = 0;
  const auto should_stop = [&step_count] { return ++step_count == 200; };  // 400 frames of 20 bytes
  REQUIRE_OK(rl::train_agent(make_sign_world(), options, {.folder = directory.path(), .should_stop = should_stop}));
  const auto choose_capacity = [&directory](Index available_bytes) {
    return rl::choose_replay_capacity(rl::Space::values(1), {.steps = 5000}, false, directory.path(), available_bytes);
  };
  CHECK(choose_capacity(300'000).value() == 10'256);
  CHECK(choose_capacity(20'000).value() == 500);
  CHECK_ERROR("10256 frames", choose_capacity(12'000));
}
