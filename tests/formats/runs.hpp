// A tiny run of each trainer. The stored checkpoints come from these, so their options must stay as they are.
#pragma once

#include <visor/agents.hpp>

#include "support/dinov2.hpp"
#include "support/loss_network.hpp"

namespace formats {

inline const Path stored = VISOR_SOURCE_DIR "/tests/formats";

using Trainer = std::function<Result<train::Outcome>(const train::RunOptions&)>;

inline std::shared_ptr<nn::Module> small_trunk(const rl::Space& observations) {
  return std::make_shared<nn::Sequential>(nn::Flatten(), nn::Linear(observations.size(), 4), nn::Tanh());
}

inline Trainer goggles_trainer(vision::GogglesRecipe recipe) {
  return [recipe](const train::RunOptions& run) {
    const vision::GogglesOptions options = {
        .generator = {2, 1}, .discriminator_width = 2, .crop = 24, .steps = 8, .recipe = recipe};
    return vision::train_goggles(stored / "frames", stored / "frames", options, run);
  };
}

inline Result<train::Outcome> train_distilled_goggles(const train::RunOptions& run) {
  static const TemporaryFolder directory;
  static const Path weights = write_random_dinov2(directory / "dinov2");
  return vision::train_goggles(stored / "frames", stored / "frames",
                               {.generator = {2, 1}, .steps = 8, .weights = weights}, run);
}

inline Result<train::Outcome> train_style(const train::RunOptions& run) {
  static const TemporaryFolder folder;
  static const Path weights = write_loss_network(folder / "weights");
  return vision::train_style(stored / "frames/0.png", stored / "frames",
                             {.weights = weights, .network = {2, 1}, .batch = 1, .steps = 8, .style_size = 32}, run);
}

inline Trainer agent_trainer(const std::string& world, const rl::AgentOptions& options) {
  return [=](const train::RunOptions& run) { return rl::train_agent(sim::world_named(world).value(), options, run); };
}

inline const std::map<std::string, Trainer> trainers = {
    {"goggles-steady", goggles_trainer(vision::GogglesRecipe::steady)},
    {"goggles-distill", train_distilled_goggles},
    {"goggles-paper", goggles_trainer(vision::GogglesRecipe::paper)},
    {"style", train_style},
    {"segmenter",
     [](const train::RunOptions& run) {
       return vision::train_segmenter(stored / "frames", stored / "labels", {.width = 2, .steps = 8, .batch = 1}, run);
     }},
    {"dqn", agent_trainer("pillar", {rl::Algorithm::dqn,
                                     {.steps = 12, .changes = {"learning_starts=2", "update_every=1", "batch=2"}},
                                     rl::Preprocessing{Channels::green, 4, 2},
                                     small_trunk})},
    {"ppo",
     agent_trainer("pendulum", {rl::Algorithm::ppo, {.steps = 24, .changes = {"envs=2", "rollout=3", "epochs=1"}}})},
    {"a3c", agent_trainer("cartpole",
                          {rl::Algorithm::a3c, {.steps = 80, .changes = {"envs=1", "rollout=2"}}, {}, small_trunk})}};

}  // namespace formats
