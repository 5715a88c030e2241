// The robot experiment of "From Video Game to Real Robot" and its Figure 4, on examples/robot's simulated TurtleBot.
#pragma once

#include <print>

#include "paper_results.hpp"

namespace paper_results {

inline Status make_robot_results(const Path& folder, const Path& robot_program) {
  const rl::Policy source = VISOR_TRY(trained_source(folder, Algorithm::dqn, 0, stderr));
  const rl::World robot = VISOR_TRY(sim::world_named(text("exec:", robot_program)));
  std::vector<plot::Panel> panels;
  for (const auto& [method, steps] : {std::pair{Method::replace, 20'000}, {Method::guided, 8000}}) {
    const char* name = rl::method_names[static_cast<int>(method)];
    panels.push_back(length_panel(text("TurtleBot, ", name)));
    for (std::uint64_t seed = 0; seed < repeats; ++seed) {
      const Path run = folder / text("turtlebot-", name, "-", seed);
      VISOR_TRY(rl::transfer_agent(source, robot, {method, {.steps = steps, .seed = seed}}, {run}));
      panels.back().lines.push_back(plot::binned(length_curve(VISOR_TRY(rl::read_episodes(run)), steps), steps));
      const rl::Summary test = VISOR_TRY(rl::evaluate(VISOR_TRY(rl::load_policy(run / rl::policy_file_name)), robot));
      std::println("{}, seed {}: {:.1f}% in {:.1f} steps", name, static_cast<int>(seed), 100 * test.success_rate,
                   test.mean_length);
    }
  }
  std::println("wrote {}", (folder / "figure4.svg").c_str());
  return io::write_file(folder / "figure4.svg", plot::figure(panels, 2, {"seed 0", "seed 1", "seed 2"}));
}

}  // namespace paper_results
