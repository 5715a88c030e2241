#include <visor/runtime/pack.hpp>

#include "support/envs.hpp"

TEST_CASE("the step time passes through wrappers, training, the policy file and transfer") {
  for (const auto& [name, expected] :
       {std::pair{"office", 1.0}, {"pillar", 10.0 / 35}, {"cartpole", 0.02}, {"pendulum", 0.05}})
    CHECK(world(name).make().value()->get_step_time() == expected);
  CHECK(world("pendulum", "grid:3").make().value()->get_step_time() == 0.05);

  const TemporaryFolder directory;
  const rl::LearningOptions learning = {.steps = 8, .changes = {"envs=1", "epochs=1"}};
  REQUIRE_OK(rl::train_agent(world("pillar"), {.learning = learning}, {directory / "source"}));
  const rl::Policy source = policy_in(directory / "source");
  CHECK(source.clone().spec().step_time == 10.0 / 35);
  REQUIRE_OK(rl::transfer_agent(source, world("office"), {.learning = learning}, {directory / "target"}));
  CHECK(policy_in(directory / "target").spec().step_time == 1);
}

TEST_CASE("every MLP standardises and clamps its inputs, after loading and after freezing") {
  for (const rl::Algorithm algorithm : {rl::Algorithm::dqn, rl::Algorithm::ppo, rl::Algorithm::a3c}) {
    const TemporaryFolder directory;
    rl::PolicySpec spec = {algorithm, rl::Space::values(2), rl::Space::discrete(3)};
    const rl::Policy unscaled = rl::seeded_policy(spec, 0);
    spec.input_clip = 2.5F;
    const rl::Policy policy = rl::seeded_policy(spec, 0);
    nn::init::constant_(policy.input_mean, 1000);
    nn::init::constant_(policy.input_scale, 0.5F);
    REQUIRE_OK(rl::save_policy(policy, directory / rl::policy_file_name));

    const Tensor input = tensor({1001, 65535}, {1, 2});
    const Tensor expected = unscaled(tensor({0.5F, 2.5F}, {1, 2}));
    CHECK(identical(policy_in(directory.path())(input), expected));
    const runtime::Frozen frozen = runtime::freeze(policy).value();
    const runtime::Network network = runtime::Network::of(frozen.graph, {}).value();
    std::ranges::copy(input.data(), network.input().begin());
    CHECK(relative_error(tensor(network.run(), {1, 3}), expected) < 1e-5);
  }
}

TEST_CASE("a squashed action head keeps its tanh in the file and under an adapter") {
  const TemporaryFolder directory;
  const rl::Policy policy(
      {.observations = rl::Space::values(1), .actions = rl::Space::box({-1}, {1}), .squashes_actions = true});
  nn::init::zeros_(policy.heads().action.weight);
  nn::init::constant_(policy.heads().action.bias, 0.5F);
  REQUIRE_OK(rl::save_policy(policy, directory / rl::policy_file_name));
  CHECK(policy_in(directory.path()).act({{0}})[0] == doctest::Approx(std::tanh(0.5)));
  CHECK(rl::transferred(policy, rl::Space::discrete(2), rl::Method::adapter).spec().squashes_actions);
  CHECK_FALSE(rl::transferred(policy, rl::Space::discrete(2), rl::Method::replace).spec().squashes_actions);
}

TEST_CASE("batch norm learns its statistics in updates, and acting reads them without modifying them") {
  const rl::MakeTrunk make_trunk = [](const rl::Space&) {
    return std::make_shared<nn::Sequential>(nn::Lambda([](const Tensor& x) { return reshape(x, {-1, 1, 1, 2}); }),
                                            nn::BatchNorm2d(2), nn::Flatten());
  };
  const rl::World task = make_sign_world({.input_count = 2, .offset = 3});
  for (const rl::Algorithm algorithm : all_algorithms) {
    CAPTURE(algorithm);
    const TemporaryFolder directory;
    const rl::LearningOptions learning = {.steps = 1441, .changes = {"envs=1", "lr=0.01"}};  // A3C ends on 1 sample
    REQUIRE_OK(rl::train_agent(task, {algorithm, learning, {}, make_trunk}, {directory.path()}));
    const rl::Policy policy = rl::load_policy(directory / rl::policy_file_name, make_trunk).value();
    CHECK_FALSE(policy.is_training());
    const rl::Policy before = policy.clone();
    CHECK(mean(before.state_dict().at("trunk.1.running_mean")).item() == doctest::Approx(3).epsilon(0.05));
    policy.train();
    CHECK(rl::evaluate(policy, task)->success_rate > 0.95);
    CHECK(identical(policy.state_dict(), before.state_dict()));

    REQUIRE_OK(rl::transfer_agent(policy, task, {rl::Method::replace, {.steps = 64}}, {directory / "target"}));
    const rl::Policy target = rl::load_policy(directory / "target" / rl::policy_file_name, make_trunk).value();
    CHECK(identical(target.trunk().state_dict(), before.trunk().state_dict()));
  }
}

TEST_CASE("step_time, input_clip and DQN's statistics are optional in a policy file, and are validated") {
  const TemporaryFolder directory;
  const Path path = directory / rl::policy_file_name;
  const rl::Policy policy = rl::seeded_policy({rl::Algorithm::dqn, rl::Space::values(1), rl::Space::discrete(2)}, 0);
  REQUIRE_OK(rl::save_policy(policy, path));
  io::Safetensors file = io::read_safetensors(path).value();
  file.tensors.erase("input_mean");
  file.tensors.erase("input_scale");
  REQUIRE_OK(io::write_safetensors(path, file));
  const Tensor input = tensor({500.F}, {1, 1});
  CHECK(identical(policy_in(directory.path())(input), policy(input)));

  for (const char* key : {"step_time", "input_clip"}) {
    for (const char* value : {"-1", "nan", "inf", "0,2", ""}) {
      io::Safetensors damaged = file;
      damaged.metadata[key] = value;
      REQUIRE_OK(io::write_safetensors(path, damaged));
      CHECK_ERROR(key, rl::load_policy(path));
    }
  }
}
