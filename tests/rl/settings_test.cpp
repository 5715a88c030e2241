// Step counts, and settings that are refused or adapted before the first step.
#include "support/envs.hpp"

namespace {

std::shared_ptr<nn::Module> make_flatten_trunk(const rl::Space& /*observations*/) {
  return std::make_shared<nn::Flatten>();
}

}  // namespace

TEST_CASE("every algorithm takes exactly the requested steps, and its defaults update even in a short run") {
  for (const rl::Algorithm algorithm : all_algorithms) {
    for (const Index steps : {3, 67, 813}) {
      CAPTURE(algorithm);
      CAPTURE(steps);
      const TemporaryFolder directory;
      const SignOptions options;
      const rl::LearningOptions learning = {.changes = {text("steps=", steps)}};
      CHECK(rl::train_agent(make_sign_world(options), {algorithm, learning}, {directory.path()})->last_step == steps);
      CHECK(options.step_count->load() == steps);
      CHECK(rl::read_episodes(directory.path())->back().last_step == steps);
      const rl::Policy trained = policy_in(directory.path());
      const Tensor change = trained.heads().action.weight - rl::seeded_policy(trained.spec(), 0).heads().action.weight;
      CHECK(amax(abs(change)).item() > 1e-4F);
    }
  }
}

TEST_CASE("A3C's step count stays exact when stop requests interrupt its workers") {
  const TemporaryFolder directory;
  const SignOptions options;
  const rl::AgentOptions agent = {rl::Algorithm::a3c, {.steps = 251, .changes = {"envs=2", "rollout=10"}}};
  Index call_count = 0;
  for (bool is_finished = false; !is_finished; ++call_count) {
    const auto should_stop = [&options, limit = *options.step_count + 35] { return *options.step_count >= limit; };
    is_finished =
        rl::train_agent(make_sign_world(options), agent, {.folder = directory.path(), .should_stop = should_stop})
            ->finished;
  }
  CHECK(call_count > 3);
  CHECK(options.step_count->load() == 251);
}

TEST_CASE("explicit settings that cannot learn or have no effect are refused before the first step") {
  using enum rl::Algorithm;
  struct Row {
    rl::Algorithm algorithm;
    std::vector<std::string> changes;
    const char* expected;
  };
  const TemporaryFolder directory;
  const SignOptions options;
  const rl::World task = make_sign_world(options);
  for (const auto& [algorithm, changes, expected] :
       {Row{dqn, {"learning_starts=100"}, "learning_starts=100"}, Row{dqn, {"update_every=101"}, "update_every=101"},
        Row{dqn, {"learning_starts=70", "update_every=60"}, "no update"}, Row{dqn, {"batch=101"}, "batch=101"},
        Row{dqn, {"lr=0"}, "lr must be"}, Row{dqn, {"steps=5"}, "given twice"}, Row{ppo, {"lr=1e-11"}, "lr must be"},
        Row{ppo, {"rollout=101"}, "rollout=101"}, Row{ppo, {"rollout=30", "envs=4"}, "needs 120 steps"},
        Row{ppo, {"batch=101"}, "batch=101"}, Row{ppo, {"batch=1"}, "at least 2 samples"},
        Row{ppo, {"rollout=1", "envs=1"}, "at least 2 samples"}, Row{ppo, {"initial_std=2"}, "continuous actions"},
        Row{a3c, {"envs=101"}, "envs=101"}, Row{a3c, {"rollout=101"}, "rollout=101"}}) {
    CAPTURE(changes[0]);
    const rl::LearningOptions learning = {.steps = 100, .changes = changes};
    CHECK_ERROR(expected, rl::train_agent(task, {algorithm, learning}, {directory / "run"}));
    const rl::Policy source({algorithm, rl::Space::values(1), rl::Space::discrete(3)});
    CHECK_ERROR(expected, rl::transfer_agent(source, task, {.learning = learning}, {directory / "run"}));
  }
  CHECK_ERROR("only one action", rl::train_agent(world("cartpole", "1"), {}, {directory / "run"}));
  CHECK_ERROR(
      "scale_inputs applies",
      rl::train_agent(task, {dqn, {.changes = {"scale_inputs=1"}}, {}, make_flatten_trunk}, {directory / "run"}));
  CHECK(options.step_count->load() == 0);
  CHECK_FALSE(io::path_exists(directory / "run"));
}

TEST_CASE("DQN settings whose updates all have under 1% of lr are refused") {
  const auto check_recipe = [](const rl::Recipe& recipe) { return recipe.check(rl::Algorithm::dqn); };
  CHECK_ERROR("learning_starts=999", check_recipe({.steps = 1000, .learning_starts = 999}));
  CHECK_ERROR("under 1% of lr", check_recipe({.steps = 1000, .learning_starts = 0, .update_every = 995}));
  REQUIRE_OK(check_recipe({.steps = 1000, .final_lr = 1, .learning_starts = 999}));
  REQUIRE_OK(check_recipe({.steps = 1000, .learning_starts = 980}));
  REQUIRE_OK(check_recipe({.steps = 4, .learning_starts = 2}));
}

TEST_CASE("a learner that is constructed directly checks its recipe and its policy") {
  const rl::Policy policy({rl::Algorithm::dqn, rl::Space::values(4), rl::Space::discrete(2)});
  const auto start_learner = [&policy](const rl::Recipe& recipe) {
    std::vector<rl::EnvPointer> envs;
    envs.push_back(std::make_unique<rl::CartPole>());
    return rl::Dqn({policy, recipe}, std::move(envs)).start();
  };
  CHECK_ERROR("no update", start_learner({.steps = 500}));
  policy.requires_grad_(false);
  CHECK_ERROR("is frozen", start_learner({}));
}

TEST_CASE("an option that the environment would ignore is refused") {
  for (const char* name : {"cartpole", "pendulum", "gym:CartPole-v1", "exec:robot"})
    CHECK_ERROR("a camera size", sim::world_named(name, {.size = 48}));
  CHECK(sim::world_named("office", {.size = 48})->make().value()->observation_space().shape == Shape{48, 48, 3});
  CHECK_ERROR("timeout=5", sim::world_named("office", {.timeout = 5}));

  const TemporaryFolder directory;
  CHECK_ERROR("applies to pixels",
              rl::train_agent(world("cartpole"), {.channels = Channels::grey}, {directory.path()}));
  CHECK_ERROR("applies to RGB",
              rl::train_agent({rl::maker_of<CountingEnv>()}, {.channels = Channels::red}, {directory.path()}));
}

TEST_CASE("an image is read as an image, or refused") {
  const rl::PolicySpec float_image = {rl::Algorithm::ppo, {rl::Space::box_kind, {48, 64, 3}}, rl::Space::discrete(2)};
  CHECK_ERROR("neither a vector nor pixels", float_image.check());

  const TemporaryFolder directory;
  const rl::AgentOptions options = {.learning = {.steps = 2}, .make_trunk = make_flatten_trunk};
  CHECK_ERROR("channels-first",
              rl::train_agent({rl::maker_of<CountingEnv>(Size2(3, 48), 64)}, options, {directory.path()}));
  const rl::World stacked = {rl::maker_of<CountingEnv>(Size2(40), 4)};
  REQUIRE_OK(rl::train_agent(stacked, options, {directory.path()}));
  CHECK(rl::load_policy(directory / rl::policy_file_name, make_flatten_trunk)->spec().observations ==
        rl::Space::pixels({60, 80}, 4));

  rl::PolicySpec spec = {rl::Algorithm::ppo, rl::Space::pixels(40, 4), rl::Space::discrete(3), {Channels::grey, 40, 4}};
  spec.observations.frames = 4;
  spec.make_trunk = make_flatten_trunk;
  REQUIRE_OK(rl::evaluate(rl::Policy(spec), stacked, {.episodes = 1}));
}
