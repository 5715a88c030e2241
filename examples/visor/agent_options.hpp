// The flags that the agent subcommands share.
#pragma once

#include <visor/agents.hpp>

#include "gym_server_source.hpp"
#include "training.hpp"

namespace command {

struct WorldFlags {
  std::string env;
  visor::sim::WorldOptions options;

  CLI::Option* declare(CLI::App& app) {
    CLI::Option* option = app.add_option("--env", env, visor::sim::world_names())->required();
    app.add_option("--actions", options.actions,
                   "Pillar: buttons, 24, continuous, or keys such as WAD. Others: a list such as 0,2, or grid:N");
    add_size(app, "--camera", options.size, "The image size of the office or the pillar room (default 80x60)");
    app.add_option("--timeout", options.timeout, "Seconds that a child process has for each answer")
        ->check(CLI::Range(0.01, 1e6))
        ->capture_default_str();
    return option;
  }

  visor::Result<visor::rl::World> world() {
    const char* python = std::getenv("VISOR_PYTHON");
    options.gym_command = {python != nullptr ? python : "python3", "-c", gym_server_source};
    return visor::sim::world_named(env, options);
  }
};

struct LearningFlags {
  std::string recipe = "default";
  RunFlags training = {visor::rl::policy_file_name};
  visor::rl::LearningOptions options;
  Hardware hardware = {.trains = true};

  void declare(CLI::App& app) {
    training.declare(app);
    app.add_option("--steps", options.steps, "Environment steps (default: the recipe's)")->check(CLI::PositiveNumber);
    app.add_option("--seed", options.seed, "Random seed")->capture_default_str();
    app.add_option("--recipe", recipe, "paper has the authors' settings")
        ->check(CLI::IsMember({"default", "paper"}))
        ->capture_default_str();
    app.add_option("--set", options.changes, "Change the recipe, as in --set gamma=0.9 envs=4");
    hardware.declare(app);
  }

  visor::Result<visor::rl::LearningOptions> select() {
    options.paper = recipe == "paper";
    options.device = VISOR_TRY(hardware.select());
    return options;
  }
};

}  // namespace command
