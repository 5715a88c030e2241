#include "support/envs.hpp"

TEST_CASE("dueling") {
  CHECK_CLOSE(rl::dueling_q(tensor({0, 5}, {2, 1}), tensor({1, 3, 10, 30}, {2, 2})), tensor({-1, 1, -5, 15}, {2, 2}));
}

TEST_CASE("double Q: the online network chooses, and the target network values") {
  const nn::Lambda online([](const Tensor& x) { return x; }),
      target([](const Tensor&) { return tensor({100, 2}, {1, 2}); });
  const auto one = [](float value) { return full({1, 1}, value); };
  const rl::DqnBatch batch = {tensor({2.5F, 9}, {1, 2}), tensor({0, 1}, {1, 2}), one(0), one(1), one(0.5F)};
  CHECK(rl::dqn_loss(online, target, batch).item() == 0.125F);  // 2.5 against 1 + 0.5 * 2
  CHECK(rl::dqn_loss(online, target, batch, [&](const Tensor&) { return one(4); }, 0.5F).item() == 0);
}

TEST_CASE("a truncated episode bootstraps from its final observation, and no advantage crosses an end") {
  const std::vector<float> values = {0, 100, 100};
  for (const auto& [end, target] : {std::pair{rl::Outcome::truncated, 5.5}, {rl::Outcome::terminated, 1.0}}) {
    const std::vector<rl::Outcome> outcomes = {{1, end, 5}, {1000}};
    CHECK(rl::advantages(outcomes, values, 0.9F, 0.95F)[0] == doctest::Approx(target));
  }
}

TEST_CASE("GAE by hand, for two environments") {
  const std::vector<rl::Outcome> outcomes = {{1}, {0}, {2}, {0}};
  // The first has delta = (1 + 2 - 3, 2 + 4 - 4).
  CHECK(rl::advantages(outcomes, std::vector<float>{3, 0, 4, 0, 8, 2}, 0.5F, 0.5F) ==
        std::vector<float>{0.5F, 0.25F, 2, 1});
}

TEST_CASE("distributions by hand, and their samples") {
  const rl::Distribution choice(log(tensor({1, 3}, {1, 2})), {}), gaussian(tensor({1}, {1, 1}), log(tensor({2})));
  CHECK(choice.log_prob(ones({1, 1})).item() == doctest::Approx(std::log(0.75)));
  CHECK(choice.entropy().item() == doctest::Approx(0.562335));
  CHECK(gaussian.log_prob(full({1, 1}, 5)).item() == doctest::Approx(-3.612086));
  CHECK(gaussian.entropy().item() == doctest::Approx(2.112086));
  Rng rng(0);
  rl::RunningMoments picks, draws;
  for (int k = 0; k < 20000; ++k) {
    picks.add(rl::sample_action(std::array{0.F, std::log(3.F)}, {}, rng)[0]);
    draws.add(rl::sample_action(std::array{1.F}, std::array{std::log(2.F)}, rng)[0]);
  }
  CHECK(picks.mean == doctest::Approx(0.75).epsilon(0.005));
  CHECK(draws.deviation() == doctest::Approx(2).epsilon(0.01));
}

TEST_CASE("PPO's ratio earns nothing beyond the clip, but is charged in full for harm") {
  const rl::Policy policy({rl::Algorithm::ppo, rl::Space::values(1), rl::Space::discrete(2)});
  const auto loss_for = [&](float advantage) {  // pi = 0.5, so the ratio is 2
    return rl::ppo_loss(
        policy, {zeros({1, 1}), zeros({1, 1}), log(tensor({0.25F})), zeros({1}), tensor({advantage}), tensor({3})}, {});
  };
  CHECK(loss_for(1).policy.item() == doctest::Approx(-1.2));
  CHECK(loss_for(-1).policy.item() == doctest::Approx(2));
  CHECK(loss_for(1).value.item() == doctest::Approx(9));
}

TEST_CASE("a rollout keeps the action as it was drawn, while the environment gets it clipped") {
  const rl::Policy policy({rl::Algorithm::ppo, rl::Space::values(3), rl::Space::box({-2}, {2})});
  nn::init::constant_(policy.heads().action.bias, 50);
  rl::Runner runner(std::make_unique<rl::Pendulum>(), Rng(0));
  REQUIRE_OK(runner.start());
  rl::Rollout rollout(policy, {&runner}, 0.9F);
  Rng rng(0);
  REQUIRE_OK(rollout.step(rng));
  CHECK(rollout.actions()[0] > 40);
  CHECK(policy.act(runner.observation()) == rl::Action{2});
  nn::init::constant_(policy.heads().action.bias, NAN);
  CHECK_ERROR("no such action was taken", rollout.step(rng));
}

TEST_CASE("the target network stays as it is until its sync") {
  const rl::Policy policy({rl::Algorithm::dqn, rl::Space::values(4), rl::Space::discrete(2)}), before = policy.clone();
  std::vector<rl::EnvPointer> envs;
  envs.push_back(std::make_unique<rl::CartPole>());
  rl::Dqn dqn({policy, {.learning_starts = 0, .update_every = 1, .target_sync = 3}}, std::move(envs));
  REQUIRE_OK(dqn.start());
  for (const Index done : {0, 1}) REQUIRE_OK(dqn.step(done));
  CHECK(identical(dqn.target().state_dict(), before.state_dict()));
  CHECK_FALSE(identical(policy.state_dict(), before.state_dict()));
  REQUIRE_OK(dqn.step(2));
  CHECK(identical(dqn.target().state_dict(), policy.state_dict()));
}
