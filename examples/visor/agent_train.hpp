#pragma once

#include "agent_options.hpp"

namespace command {

struct AgentTrain {
  static constexpr const char* name = "train";
  static constexpr const char* summary =
      "Train an agent; the same command resumes (exactly, but for A3C and child processes)";
  static constexpr const char* example = "visor agent train --env pillar --algo dqn --out runs/source";

  visor::rl::Algorithm algorithm = visor::rl::Algorithm::ppo;
  std::optional<visor::Channels> channels;
  visor::Size2 size;
  std::optional<visor::Index> width;
  WorldFlags world;
  LearningFlags learning;

  void declare(CLI::App& app) {
    world.declare(app);
    add_choice(app, "--algo", algorithm, visor::rl::algorithm_names, "Algorithm");
    add_choice(app, "--channels", channels, visor::channel_names,
               "What to keep of pixels: one channel of the last four frames, or all of one (default: "
               "grey; pillar green, office all)");
    add_size(app, "--size", size, "Frames are resized to this for the policy (default 80x60)");
    app.add_option("--width", width, "Channels of the first convolution (default 32), or an MLP's units (64; DQN 128)");
    learning.declare(app);
  }

  visor::Result<int> run() {
    using namespace visor::rl;
    const AgentOptions options = {.algorithm = algorithm,
                                  .learning = VISOR_TRY(learning.select()),
                                  .channels = channels,
                                  .size = size,
                                  .width = width};
    const World where = VISOR_TRY(world.world());
    return learning.training.run([&](const auto& run) { return train_agent(where, options, run); });
  }
};

}  // namespace command
