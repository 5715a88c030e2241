#include "support/envs.hpp"

TEST_CASE("a frame stack starts with zeros, and puts the oldest frame first") {
  for (const Size2 size : {Size2(4), Size2(3, 1)}) {
    rl::FrameStack env(std::make_unique<CountingEnv>(size), 4);
    REQUIRE_OK(env.reset(0));
    const std::vector<std::uint8_t> pixels = env.step({0})->observation.pixels;
    CHECK(std::vector(pixels.end() - 8, pixels.end()) == std::vector<std::uint8_t>{0, 0, 1, 2, 0, 0, 1, 2});
    CHECK(env.reset(0)->pixels[2] == 0);
  }
  rl::FrameStack values(std::make_unique<rl::Pendulum>(), 2);
  const std::vector<float> first = values.reset(0)->values, second = values.step({0})->observation.values;
  CHECK(std::vector(first.begin() + 3, first.end()) == std::vector(second.begin(), second.begin() + 3));
}

TEST_CASE("shrinking averages, so stripes do not alias") {
  const std::vector<std::uint8_t> stripes = {0, 200, 0, 200, 0, 100, 0, 100};
  std::vector<std::uint8_t> small(2);
  resize_bytes(stripes.data(), {2, 4}, 1, small.data(), {1, 2});
  CHECK(small == std::vector<std::uint8_t>{75, 75});
}

TEST_CASE("preprocessing picks a channel, resizes and stacks") {
  const rl::Observation rgb = sim::PillarTask().reset(3).value();
  CHECK(rl::ChooseChannel(std::make_unique<sim::PillarTask>(), Channels::green).reset(3)->pixels[100] ==
        rgb.pixels[301]);
  const rl::EnvPointer env =
      rl::Preprocessing::for_pixels().wrap(std::make_unique<CountingEnv>(Size2(101, 90), 3)).value();
  CHECK(env->observation_space().shape == Shape{60, 80, 4});
  CHECK(env->reset(0)->pixels.back() == 1);
  CHECK_ERROR("expected pixels", rl::Preprocessing::for_pixels().wrap(std::make_unique<rl::CartPole>()));
}

TEST_CASE("remapped actions reach the environment inside") {
  const rl::EnvPointer grid = world("pendulum", "grid:5").make().value();
  rl::Pendulum plain;
  CHECK(grid->reset(1).value() == plain.reset(1).value());
  CHECK(grid->step({3})->observation == plain.step({1})->observation);
  CHECK(world("cartpole", "1").make().value()->action_space() == rl::Space::discrete(1));
  for (const char* bad : {"2", "0,,1", "-1", "0 1", "grid:3", "left"})
    CHECK_ERROR("unknown actions", world("cartpole", bad).make());
}

TEST_CASE("vectorised stepping keeps the final observation, and resets") {
  std::vector<rl::EnvPointer> envs(2);
  for (rl::EnvPointer& env : envs) env = std::make_unique<CountingEnv>();
  rl::VectorEnv vector(std::move(envs), Rng(0));
  REQUIRE_OK(vector.start());
  for (int step = 0; step < 4; ++step) CHECK_FALSE(vector.step({{0}, {0}})->at(1).ends());
  CHECK(vector.step({{0}, {0}})->at(1).observation.pixels[0] == 6);
  CHECK(vector[1].observation().pixels[0] == 7);
  CHECK(vector[1].finished.at(0).total_reward == 2 + 3 + 4 + 5 + 6);
}

TEST_CASE("bytes become the same floats on every instruction set") {
  const rl::ObservationBatch batch(rl::Space::pixels({7, 37}, 1), 1, Device::cpu);
  for (int i = 0; i < 259; ++i) batch.slot(0)[i] = static_cast<std::uint8_t>(i);
  for (const backend::Kernels* kernels : backend::available_cpu_kernels()) {
    const UseCpu use(kernels->name);
    CHECK_CLOSE(flatten(batch.tensor()), cat({arange(256), arange(3)}) / 255);
  }
}

TEST_CASE("replay is right across wrap-around and episode ends, and stores a frame once") {
  rl::FrameStack env(std::make_unique<CountingEnv>(), 4);
  rl::ReplayBuffer replay(env.observation_space(), 23);
  std::map<Index, rl::Observation> seen;  // by frame number, from 0
  Rng rng(0);
  for (int episode = 0; episode < 20; ++episode) {
    replay.start_episode(seen.emplace(seen.size(), env.reset(0).value()).first->second);
    for (int t = 0; t < 5; ++t) {
      const rl::Step step = env.step({0}).value();
      replay.add(std::ssize(seen) - 1, step);
      seen.emplace(seen.size(), step.observation);
      for (int draw = 0; draw < 10; ++draw) {
        const auto [first, action, last, reward, discount] = replay.sample(2, 0.5F, rng);
        CHECK(action == first);
        CHECK(last == std::min({first + 2, first / 6 * 6 + 5, std::ssize(seen) - 1}));
        CHECK(reward == static_cast<float>(first + 2) + (last == first + 2 ? 0.5F * static_cast<float>(first + 3) : 0));
        CHECK(discount == (last % 12 == 5 ? 0 : last == first + 2 ? 0.25F : 0.5F));
        for (const Index number : {first, last}) {
          rl::Observation read = rl::blank_observation(env.observation_space());
          replay.read(number, read.pixels.data());
          CHECK(read == seen.at(number));
        }
      }
    }
  }
  CHECK(replay.bytes() == 23 * (16 + 16));
}

TEST_CASE("a replay of 100,000 stacked 80x60 frames takes about 480 MB") {
  rl::FrameStack env(std::make_unique<CountingEnv>(Size2(60, 80)), 4);
  rl::ReplayBuffer hundredth(env.observation_space(), 1000);
  const rl::Step step = {env.reset(0).value()};
  hundredth.start_episode(step.observation);
  for (int k = 0; k < 1500; ++k) hundredth.add(0, step);
  CHECK(100 * hundredth.bytes() / 1'000'000 == 481);
}
