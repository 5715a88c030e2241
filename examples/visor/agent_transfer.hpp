#pragma once

#include "agent_options.hpp"

namespace command {

struct AgentTransfer {
  static constexpr const char* name = "transfer";
  static constexpr const char* summary = "Teach a trained agent a new action space; the same command resumes";
  static constexpr const char* example =
      "visor agent transfer runs/source/policy.safetensors --env pillar-unseen --actions 24 --out runs/robot";

  std::string model;
  std::optional<visor::rl::Method> method;
  WorldFlags world;
  LearningFlags learning;

  void declare(CLI::App& app) {
    app.add_option("MODEL", model, "The source agent's policy")->required();
    world.declare(app);
    add_choice(app, "--method", method, visor::rl::method_names,
               "Default: replace; guided for DQN, except on a robot (exec:)");
    learning.declare(app);
  }

  visor::Result<int> run() {
    using namespace visor::rl;
    const TransferOptions options = {method, VISOR_TRY(learning.select())};
    const Policy source = VISOR_TRY(load_policy(model));
    const World where = VISOR_TRY(world.world());
    return learning.training.run([&](const auto& run) { return transfer_agent(source, where, options, run); });
  }
};

}  // namespace command
