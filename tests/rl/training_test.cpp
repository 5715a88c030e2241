#include "support/envs.hpp"

namespace {

rl::AgentOptions brief(rl::Algorithm algorithm, Index steps) {
  const std::vector<std::string> dqn = {"learning_starts=20", "batch=4", "replay=256", "target_sync=50"},
                                 ppo = {"envs=2", "rollout=16", "batch=8", "epochs=1"};
  return {algorithm, {.steps = steps, .changes = algorithm == rl::Algorithm::dqn ? dqn : ppo}};
}

/// One step with no reward, whatever the action.
struct Pointless : rl::Env {
  rl::Space observation_space() const override { return rl::Space::values(1); }
  rl::Space action_space() const override { return rl::Space::box({-0.26F}, {0.26F}); }
  Result<rl::Observation> reset(std::uint64_t /*seed*/) override { return rl::Observation{{7}}; }
  Result<rl::Step> step(const rl::Action& /*action*/) override { return rl::Step{{{7}}, 0, true}; }
};

}  // namespace

TEST_CASE("DQN and PPO resume bit for bit, in the middle of an episode and a rollout") {
  for (const auto& [name, algorithm] : {std::pair{"pillar", rl::Algorithm::dqn},
                                        {"pillar", rl::Algorithm::ppo},
                                        {"pendulum", rl::Algorithm::ppo},
                                        {"cartpole", rl::Algorithm::dqn}}) {
    const TemporaryFolder folder;
    const rl::AgentOptions options = brief(algorithm, 420);
    REQUIRE_OK(rl::train_agent(world(name), options, {folder / "straight"}));
    int calls = 0, pieces = 1;
    while (!rl::train_agent(world(name), options,
                            {.folder = folder / "pieces", .should_stop = [&] { return ++calls % 149 == 0; }})
                ->finished)
      ++pieces;
    CHECK(pieces > 1);
    for (const char* file : {"policy.safetensors", "log.csv", "episodes.csv"})
      CHECK((contents_of(folder / "straight" / file) == contents_of(folder / "pieces" / file)));
  }
}

TEST_CASE("each algorithm learns to balance the pole for a while") {
  for (const auto& [algorithm, steps] :
       {std::pair{rl::Algorithm::dqn, 5000}, {rl::Algorithm::ppo, 12000}, {rl::Algorithm::a3c, 40000}}) {
    const TemporaryFolder folder;
    REQUIRE_OK(rl::train_agent(world("cartpole"), {algorithm, {.steps = steps}}, {folder.path()}));
    CHECK(rl::evaluate(policy_in(folder.path()), world("cartpole"), {.episodes = 10})->mean_return >
          70);  // at random, 22
  }
}

TEST_CASE(
    "a rollout of 65 with minibatches of 64 and equal advantages keeps finite weights; statistics and limits are "
    "saved") {
  const TemporaryFolder folder;
  REQUIRE_OK(rl::train_agent({rl::maker_of<Pointless>()},
                             {rl::Algorithm::ppo, {.steps = 130, .changes = {"envs=1", "rollout=65", "batch=64"}}},
                             {folder.path()}));
  const rl::Policy policy = policy_in(folder.path());
  CHECK(policy.input_mean.item() == 7);
  nn::init::constant_(policy.heads().action.bias, 5);
  CHECK(policy.act({{7}}) == rl::Action{0.26F});
}

TEST_CASE("a trunk of the user's own trains, and is asked for when its file is loaded") {
  const TemporaryFolder folder;
  rl::AgentOptions options = brief(rl::Algorithm::dqn, 60);
  options.make_trunk = [](const rl::Space& s) {
    return std::make_shared<nn::Sequential>(nn::Linear(s.size(), 5), nn::ELU());
  };
  REQUIRE_OK(rl::train_agent(world("cartpole"), options, {folder.path()}));
  CHECK_ERROR("pass its MakeTrunk", rl::load_policy(folder / rl::policy_file_name));
  CHECK(rl::load_policy(folder / rl::policy_file_name, options.make_trunk)->state_dict().at("trunk.0.weight").shape() ==
        Shape{5, 4});
}

TEST_CASE("each transfer method loads, freezes and trains what the paper says") {
  struct Row {
    rl::Method method;
    bool trunk_loaded, trunk_kept, value_loaded;
  };
  for (const rl::Algorithm algorithm : {rl::Algorithm::dqn, rl::Algorithm::ppo}) {
    const TemporaryFolder folder;
    REQUIRE_OK(rl::train_agent(world("pillar"), brief(algorithm, 32), {folder / "source"}));
    const rl::Policy source = policy_in(folder / "source");
    const rl::World target = world("pillar-unseen", algorithm == rl::Algorithm::dqn ? "24" : "continuous");
    const auto same = [](const nn::Module& a, const nn::Module& b) {
      return identical(a.state_dict(), b.state_dict());
    };
    for (const Row row : {Row{rl::Method::replace, true, true, false}, Row{rl::Method::replace_value, true, true, true},
                          Row{rl::Method::adapter, true, true, true}, Row{rl::Method::fine_tune, true, false, true},
                          Row{rl::Method::scratch, false, false, false}}) {
      const std::string name = rl::method_names[static_cast<int>(row.method)];
      CAPTURE(name);
      const rl::Policy start = rl::transferred(source, target.make().value()->action_space(), row.method);
      CHECK(same(start.trunk(), source.trunk()) == row.trunk_loaded);
      CHECK(same(start.heads().value, source.heads().value) == row.value_loaded);
      REQUIRE_OK(rl::transfer_agent(source, target, {row.method, brief(algorithm, row.trunk_kept ? 420 : 32).learning},
                                    {folder / name}));
      const rl::Policy end = policy_in(folder / name);
      CHECK(same(end.trunk(), source.trunk()) == row.trunk_kept);
      CHECK(same(end.heads().action, start.heads().action) == (row.method == rl::Method::adapter));
      CHECK_FALSE(same(end, start));
      REQUIRE_OK(rl::evaluate(end, target, {.episodes = 1}));
    }
    CHECK_ERROR("transfer it first", rl::evaluate(source, target));
    CHECK_ERROR("expected pixels", rl::evaluate(source, world("cartpole")));
  }
}

TEST_CASE("heads on cached features give what the whole network gives") {
  const rl::Policy whole({rl::Algorithm::dqn, rl::Space::pixels({60, 80}, 4), rl::Space::discrete(4)});
  const Tensor x = rand({2, 60, 80, 4});
  CHECK(whole.trunk().parameter_count() == 864'928);
  CHECK(identical(whole.on_features()(whole.trunk()(x)), whole(x)));
}
