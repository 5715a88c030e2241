// PPO on two ranks, which are threads here so that no MPI is needed.
#include <barrier>
#include <thread>

#include "support/envs.hpp"

namespace {

std::barrier rank_barrier(2);
thread_local Index thread_rank = 0;

/// Element i is the value of rank i.
template <class T>
std::array<T, 2> gather_from_threads(T value) {
  static std::array<T, 2> shared;
  shared[thread_rank] = std::move(value);
  rank_barrier.arrive_and_wait();
  std::array<T, 2> result = shared;
  rank_barrier.arrive_and_wait();
  return result;
}

template <class T>
void sum_over_threads(std::span<T> values) {
  const auto [first, second] = gather_from_threads(std::vector<T>(values.begin(), values.end()));
  std::ranges::transform(first, second, values.begin(), std::plus());
}

std::vector<std::string> gather_bytes(std::string_view bytes) {
  const auto [first, second] = gather_from_threads(std::string(bytes));
  return thread_rank == 0 ? std::vector{first, second} : std::vector<std::string>();
}

/// Stops after `max_strides` steps of every environment.
void train_on_two_ranks(const rl::World& task, const rl::AgentOptions& options, const Path& directory,
                        Index max_strides = 1000) {
  const auto run_rank = [&](Index rank) {
    const OneThread one_thread;
    thread_rank = rank;
    Index stride_count = 0;
    const train::RunOptions run = {.folder = directory,
                                   .should_stop = [&] { return ++stride_count >= max_strides; },
                                   .group = {rank, 2, sum_over_threads<float>, sum_over_threads<double>, gather_bytes}};
    rl::train_agent(task, options, run).value();
  };
  const std::jthread second_rank(run_rank, 1);
  run_rank(0);
}

}  // namespace

TEST_CASE("two ranks have one rank's input statistics and step count, and resume bit for bit") {
  const TemporaryFolder directory;
  const rl::AgentOptions options = {rl::Algorithm::ppo, {.steps = 259, .changes = {"envs=4", "rollout=8", "epochs=1"}}};
  const SignOptions outliers = {.outlier_index = 3, .outlier_observation = 65535, .outlier_reward = -1e6F};
  train_on_two_ranks(make_sign_world(outliers), options, directory / "two");
  CHECK(outliers.step_count->load() == 259);
  REQUIRE_OK(rl::train_agent(make_sign_world(outliers), options, {directory / "one"}));
  const rl::Policy one = policy_in(directory / "one"), two = policy_in(directory / "two");
  CHECK(identical(one.input_mean, two.input_mean));
  CHECK(identical(one.input_scale, two.input_scale));

  train_on_two_ranks(world("pendulum"), options, directory / "uninterrupted");
  train_on_two_ranks(world("pendulum"), options, directory / "resumed", 21);
  train_on_two_ranks(world("pendulum"), options, directory / "resumed");
  CHECK(identical(policy_in(directory / "resumed").state_dict(), policy_in(directory / "uninterrupted").state_dict()));
}
