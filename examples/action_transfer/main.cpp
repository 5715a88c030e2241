// Trains an agent with four buttons in a randomised room, then teaches it a robot's 24 actions in a room that it has
// never seen. Finished runs are kept, so starting it again goes on where it was.
#include <CLI/CLI.hpp>
#include <print>
#include <visor/agents.hpp>

#include "robot_results.hpp"

namespace {

using namespace visor;

Status show(const char* title, const rl::Policy& policy, const rl::World& world) {
  const rl::Summary result = VISOR_TRY(rl::evaluate(policy, world));
  std::println("{}: reaches the pillar in {:.1f}% of {} episodes, in {:.1f} steps", title, 100 * result.success_rate,
               result.episodes, result.mean_length);
  return {};
}

Status train_and_transfer(const Path& folder) {
  const rl::World game = VISOR_TRY(sim::world_named("pillar"));
  VISOR_TRY(rl::train_agent(game, {rl::Algorithm::dqn}, {.folder = folder / "dqn-source-0", .progress = stderr}));
  const rl::Policy source = VISOR_TRY(rl::load_policy(folder / "dqn-source-0" / rl::policy_file_name));
  VISOR_TRY(show("4 buttons, unseen room", source, VISOR_TRY(sim::world_named("pillar-unseen"))));

  const rl::World robot = VISOR_TRY(sim::world_named("pillar-unseen", {.actions = "24"}));  // a stand-in for the robot
  VISOR_TRY(show("24 actions, before the transfer",
                 rl::transferred(source, VISOR_TRY(robot.make())->action_space(), rl::Method::guided), robot));
  VISOR_TRY(rl::transfer_agent(source, robot, {}, {.folder = folder / "robot", .progress = stderr}));
  return show("24 actions, after the transfer", VISOR_TRY(rl::load_policy(folder / "robot" / rl::policy_file_name)),
              robot);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Moves an agent to a new action space.");
  std::string folder = "runs/action_transfer";
  bool paper = false;
  app.add_option("--out", folder, "Where the runs are kept")->capture_default_str();
  app.add_flag("--paper-results", paper, "Make the paper's Table 1 and Figures 3 and 5 (about an hour on two cores)");
  std::string robot;
  app.add_option("--robot-results", robot, "Make its Figure 4, with this program (examples/robot) as the robot");
  CLI11_PARSE(app, argc, argv);
  const Status status = paper            ? paper_results::make(folder)
                        : !robot.empty() ? paper_results::make_robot_results(folder, robot)
                                         : train_and_transfer(folder);
  if (!status) std::fprintf(stderr, "action_transfer: %s\n", status.error().message.c_str());
  return status ? 0 : 1;
}
