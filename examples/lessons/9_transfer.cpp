// Moving an agent to a new action space. The maths is in docs/lessons/9_transfer.md.
#include <visor/rl/transfer.hpp>
#include <visor/sim/worlds.hpp>

#include "lesson.hpp"

const Path runs = lesson::folder / "9_transfer";
constexpr Size2 camera = {18, 24};
constexpr Index transfer_steps = 6000;
const std::vector<std::string> recipe = {"lr=1e-3", "target_sync=500"};

/// Far smaller than the paper's network, so that it trains in seconds.
std::shared_ptr<nn::Module> small_trunk(const rl::Space& pixels) {
  const nn::Conv2dOptions halve = {.kernel = 4, .stride = 2, .activation = Activation::relu()};
  return std::make_shared<nn::Sequential>(nn::Conv2d(pixels.shape[2], 16, halve), nn::Conv2d(16, 16, halve),
                                          nn::Flatten(),
                                          nn::Linear(16 * 3 * 4, 64, {.activation = Activation::relu()}));
}

/// The task is always to walk up to a pillar. Only the actions differ.
rl::World room(const std::string& actions) {
  return sim::world_named("pillar-unseen", {.actions = actions, .size = camera}).value();
}

rl::Policy policy_of(const std::string& run) {
  return rl::load_policy(runs / run / rl::policy_file_name, small_trunk).value();
}

/// The mean length of the latest 20 episodes. A short episode has found the pillar; one of 100 steps has not.
plot::Line learning_curve(const std::string& run) {
  const std::vector<rl::Episode> episodes = rl::read_episodes(runs / run).value();
  plot::Line line;
  for (std::size_t end = 20; end <= episodes.size(); end += 4) {
    const std::span latest = std::span(episodes).subspan(end - 20, 20);
    line.push_back({static_cast<double>(latest.back().last_step), rl::Summary(latest).mean_length});
  }
  return line;
}

int main() {
  std::filesystem::remove_all(runs);  // or else the finished runs would be taken as they are

  const rl::AgentOptions options = {.algorithm = rl::Algorithm::dqn,
                                    .learning = {.steps = 30'000, .changes = recipe},
                                    .preprocessing = rl::Preprocessing{Channels::green, camera, /*frames=*/2},
                                    .make_trunk = small_trunk};
  rl::train_agent(room("buttons"), options, {runs / "source"}).value();
  const rl::Policy source = policy_of("source");
  lesson::report("4 buttons, episode length", rl::evaluate(source, room("buttons"))->mean_length);

  plot::Panel panel = {"Learning 24 new actions", "steps", "episode length", {}, {{0, 100}}};
  std::vector<std::string> names;
  for (const rl::Method method : {rl::Method::scratch, rl::Method::replace, rl::Method::guided}) {
    const std::string name = names.emplace_back(rl::method_names[static_cast<int>(method)]);
    rl::LearningOptions learning = {.steps = transfer_steps};
    if (method != rl::Method::guided) learning.changes = recipe;  // which has settings of its own
    rl::transfer_agent(source, room("24"), {method, learning}, {runs / name}).value();
    const rl::Policy moved = policy_of(name);
    const Tensor change = moved.trunk().parameters()[0] - source.trunk().parameters()[0];
    lesson::report(name + ", largest change in the first layer", amax(abs(change)).item());
    lesson::report(name + ", episode length", rl::evaluate(moved, room("24"))->mean_length);
    panel.lines.push_back(learning_curve(name));
  }
  lesson::save("9_transfer.svg", plot::figure({panel}, 1, names));
}
