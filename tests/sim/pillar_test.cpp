#include <set>

#include "support/envs.hpp"

namespace {
void hold(sim::Player& player, const sim::Command& command) {
  for (int tic = 0; tic < 10; ++tic) player.tic(command, {.half_side = 1e6});
}
}  // namespace

TEST_CASE("the player moves and turns as Doom's does") {
  const sim::Controls buttons = sim::Controls::named("buttons").value();
  sim::Player player;
  for (const double distance : {32.9, 64.5, 76.3, 80.7}) {
    const float before = player.x;
    hold(player, buttons.command({2}));
    CHECK(std::abs(player.x - before - distance) < 0.06);
  }
  for (const double turned : {26.4, 26.4 + 35.2}) {
    hold(player, buttons.command({0}));
    CHECK(std::abs(-player.heading / sim::degree - turned) < 0.1);
  }
}

TEST_CASE("action spaces") {
  const auto command = [](const char* name, const rl::Action& action) {
    const sim::Command c = sim::Controls::named(name)->command(action);
    return std::pair(c.turn, c.forward);
  };
  CHECK(sim::Controls::named("24")->space() == rl::Space::discrete(24));
  CHECK(command("24", {12}) == std::pair(0.F, 5.F));
  CHECK(command("24", {19}) == std::pair(5.F, -25.F));
  CHECK(command("continuous", {3, -0.5F}) == std::pair(25.F, -13.F));
  CHECK(command("SW", {1}) == std::pair(0.F, 25.F));
  for (const char* bad : {"", "WW", "WX", "25"}) CHECK_ERROR("unknown actions", sim::Controls::named(bad));
}

TEST_CASE("an untrained continuous policy succeeds about as often as in the authors' logs") {
  sim::PillarTask task({.controls = sim::Controls::named("continuous").value(), .size = 1});
  Rng rng(0);
  int successes = 0;
  for (int episode = 0; episode < 300; ++episode) {
    rl::Step step = {task.reset(episode).value()};
    int steps = 0;
    for (; !step.ends(); ++steps) step = task.step({rng.normal(), rng.normal()}).value();
    CHECK((*step.success ? step.reward == 1 : step.reward == -1 && steps == 100));
    successes += *step.success ? 1 : 0;
  }
  CHECK(successes > 0.16 * 300);
  CHECK(successes < 0.36 * 300);
}

TEST_CASE("a seed decides an episode, and randomisation never shows the unseen look") {
  sim::PillarTask task;
  CHECK(task.reset(1).value() == task.reset(1).value());
  CHECK(task.reset(1).value() != task.reset(2).value());
  Rng rng(0);
  std::set<const sim::Texture*> used;
  for (int k = 0; k < 1000; ++k) used.insert(sim::Look::randomised(rng).textures[k % 3]);
  CHECK(used.size() == 68);
  for (const sim::Texture* texture : sim::Look::unseen().textures) CHECK_FALSE(used.contains(texture));
}

TEST_CASE("labels, depth and flow by hand") {
  const sim::Scene scene = {.pillars = {{100, 0}}};
  const sim::Projection view({{0, 0, 40}}, {61, 81}), to_the_left({{0, 8, 40}}, {61, 81});  // the focal length is 40.5
  const sim::Truth truth = sim::truth(scene, view, to_the_left);
  const auto label = [&](Index row, Index column) { return static_cast<sim::Label>(truth.labels.at({row, column})); };
  CHECK(label(30, 40) == sim::Label::pillar);
  CHECK(label(30, 20) == sim::Label::wall);
  CHECK(label(0, 0) == sim::Label::ceiling);
  CHECK(label(60, 40) == sim::Label::floor);
  CHECK(truth.depth.at({30, 40}) == doctest::Approx(81));
  CHECK(truth.depth.at({30, 20}) == doctest::Approx(256));
  CHECK(truth.depth.at({60, 40}) == doctest::Approx(54));
  CHECK(truth.flow.at({30, 40, 0}) == doctest::Approx(4));
  CHECK(truth.flow.at({60, 40, 1}) == doctest::Approx(0));
}

TEST_CASE("following the flow finds the same colours in the frame before") {
  sim::PillarTask task({.look = [](Rng&) { return sim::Look::unseen(); }, .size = {240, 320}});
  const rl::Observation before = task.reset(0).value(), after = task.step({2})->observation;
  const std::vector<float> flow = task.truth().flow.to_vector();
  double followed = 0, still = 0;
  for (Index i = 0; i < 240 * 320; ++i) {
    const Index there = i + std::lround(flow[2 * i]) + 320 * std::lround(flow[2 * i + 1]);
    followed += std::abs(after.pixels[3 * i] - before.pixels.at(3 * there));
    still += std::abs(after.pixels[3 * i] - before.pixels[3 * i]);
  }
  CHECK(followed < 0.65 * still);
}
