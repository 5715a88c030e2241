// Outliers and offsets in observations and rewards.
#include "support/envs.hpp"

namespace {

float get_reward_bound(const std::vector<std::pair<float, Index>>& rewards_and_counts) {
  rl::RewardBound bound;
  for (const auto& [reward, count] : rewards_and_counts) {
    for (Index i = 0; i < count; ++i) bound.add(reward);
  }
  return bound.get_bound();
}

/// Trains on SignEnv with `options`, and evaluates without their outliers.
double train_and_get_success_rate(rl::Algorithm algorithm, SignOptions options) {
  const TemporaryFolder directory;
  const Index steps = algorithm == rl::Algorithm::dqn ? 600 : 2400;
  REQUIRE_OK(rl::train_agent(make_sign_world(options), {algorithm, {.steps = steps}}, {directory.path()}));
  options.outlier_index = -1;
  return rl::evaluate(policy_in(directory.path()), make_sign_world(options))->success_rate;
}

}  // namespace

TEST_CASE("the standardisation is the mean and deviation of the inliers") {
  Rng rng(0);
  std::vector<float> normal(2000);
  for (float& sample : normal) sample = 1000 + 2 * rng.normal();
  std::vector<float> rare_outliers = normal, frequent_code = normal;
  for (Index i = 0; i < 40; ++i) rare_outliers[i] = rng.uniform(-1, 1) * 1e38F;
  std::fill_n(frequent_code.begin(), 800, 65535.F);
  for (const std::vector<float>& samples : {normal, rare_outliers, frequent_code}) {
    const rl::Standardisation estimate = rl::estimate_standardisation(samples);
    CHECK(std::abs(estimate.mean - 1000) < 0.2);
    CHECK(std::abs(estimate.scale - 0.5) < 0.03);
  }
}

TEST_CASE("constant, sparse and heavy-tailed inputs keep their range") {
  std::vector<float> samples(1000);
  CHECK(rl::estimate_standardisation(samples).scale == 1);
  samples[0] = 1;
  CHECK(rl::estimate_standardisation(samples).scale == 3);
  samples[1] = 65535;
  CHECK(rl::estimate_standardisation(samples).scale == 3);

  Rng rng(0);  // a pendulum that is balanced for 90% of the time
  for (Index i = 0; i < std::ssize(samples); ++i) samples[i] = i % 10 == 0 ? rng.uniform(-8, 8) : 1e-3F * rng.normal();
  CHECK(8 * rl::estimate_standardisation(samples).scale < rl::default_input_clip);
}

TEST_CASE("DQN corrects only an input that is badly conditioned") {
  const rl::Standardisation unchanged = rl::relax_standardisation({.mean = 0.1F, .scale = 4});
  CHECK((unchanged.mean == 0 && unchanged.scale == 1));
  const rl::Standardisation large = rl::relax_standardisation({.mean = 1000, .scale = 0.125F});
  CHECK((large.mean == 1000 && large.scale == 0.25F));
  CHECK(rl::relax_standardisation({.scale = 64}).scale == 4);
  CHECK(rl::relax_standardisation({.scale = 3200}).scale == 3200);
}

TEST_CASE("the reward bound excludes outliers, and accepts a large reward that recurs") {
  CHECK(get_reward_bound({{0, 5}}) == 0);
  CHECK(get_reward_bound({{0, 5}, {-7, 1}}) == 7);
  CHECK(get_reward_bound({{-1e6F, 1}, {1, 1}}) == 1);
  CHECK(get_reward_bound({{1, 500}, {-1e6F, 20}, {3e38F, 1}}) == 1);
  CHECK(get_reward_bound({{-0.005F, 500}, {-0.05F, 1}, {1, 1}}) == 1);
  CHECK(get_reward_bound({{-1, 500}, {100, 1}}) == 1);
  CHECK(get_reward_bound({{-1, 500}, {100, 2}}) == 100);
}

TEST_CASE("a rollout's reward scale recovers when its first nonzero reward proves to be an outlier") {
  const rl::Policy policy = rl::seeded_policy({rl::Algorithm::ppo, rl::Space::values(1), rl::Space::discrete(2)}, 0);
  rl::Runner runner(std::make_unique<SignEnv>(SignOptions{.outlier_index = 0, .outlier_reward = -1e6F}), Rng(0));
  REQUIRE_OK(runner.start());
  rl::Rollout rollout(policy, {&runner}, 0.9F);
  Rng rng(0);
  REQUIRE_OK(rollout.step(rng));
  rollout.clear();
  while (rollout.size() < 100) REQUIRE_OK(rollout.step(rng));
  // Rewards of 0 and 1 have a deviation of 0.5.
  CHECK(std::ranges::max(rollout.advantages(std::vector<float>(100), 1, true)) == doctest::Approx(2).epsilon(0.05));
}

TEST_CASE("every algorithm learns from inputs of a very small or very large scale") {
  for (const rl::Algorithm algorithm : all_algorithms) {
    for (const float scale : {1e-4F, 1e6F}) {
      CAPTURE(algorithm);
      CAPTURE(scale);
      CHECK(train_and_get_success_rate(algorithm, {.offset = 3 * scale, .scale = scale}) > 0.95);
    }
  }
}

TEST_CASE("every algorithm learns despite an outlier reward, an outlier observation and an offset") {
  for (const rl::Algorithm algorithm : all_algorithms) {
    for (const Index index : {0, 150}) {
      CAPTURE(algorithm);
      CAPTURE(index);
      const SignOptions options = {
          .offset = 1000, .outlier_index = index, .outlier_observation = 65535, .outlier_reward = -1e6F};
      CHECK(train_and_get_success_rate(algorithm, options) > 0.95);
    }
  }
}
