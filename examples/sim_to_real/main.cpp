// A policy that fails in a real room's look works again through goggles. The "real" rooms are simulated stand-ins.
// Finished steps are kept, so starting it again goes on where it was.
#include <CLI/CLI.hpp>
#include <print>
#include <visor/agents.hpp>

#include "../flag_hints.hpp"
#include "comparison.hpp"
#include "report.hpp"

namespace {

using namespace visor;

Status sim_to_real(const Path& folder, const std::string& room, rl::Algorithm algorithm,
                   const vision::GogglesOptions& options) {
  const rl::World simulator = VISOR_TRY(sim::world_named("office")), real = VISOR_TRY(sim::world_named(room));

  std::fputs("1. Training a policy in the simulator\n", stderr);
  const Path policy_run = folder / name_of(algorithm);
  VISOR_TRY(rl::train_agent(simulator, steps::agent(algorithm), {.folder = policy_run, .progress = stderr}));
  const rl::Policy policy = VISOR_TRY(rl::load_policy(policy_run / rl::policy_file_name));

  std::fputs("2. Recording unpaired frames\n", stderr);
  const Path sim_frames = VISOR_TRY(steps::frames_of(simulator, folder)),
             real_frames = VISOR_TRY(steps::frames_of(real, folder));

  std::fputs("3. Training goggles\n", stderr);
  const Path goggles_run = folder / room /
                           (options.recipe == vision::GogglesRecipe::automatic
                                ? "default"
                                : vision::goggles_recipe_names[std::to_underlying(options.recipe)]);
  VISOR_TRY(vision::train_goggles(sim_frames, real_frames, options, {.folder = goggles_run, .progress = stderr}));
  const vision::Goggles goggles = VISOR_TRY(vision::Goggles::load(goggles_run / vision::goggles_file_name));

  std::fputs("4. Driving, with the policy untouched\n", stderr);
  report::Rates rates;
  rates.emplace_back("In the simulator", VISOR_TRY(rl::evaluate(policy, simulator)));
  rates.emplace_back("In the real look", VISOR_TRY(rl::evaluate(policy, real)));
  rates.emplace_back("In the real look, through goggles", VISOR_TRY(rl::evaluate(policy, through(real, goggles))));
  for (const auto& [where, summary] : rates) std::println("{}: {:.1f}%", where, 100 * summary.success_rate);
  return report::write(folder, rates, policy_run, goggles_run, VISOR_TRY(report::film(policy, goggles, room)));
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Trains a policy in the simulator, and drives it in a real look through goggles.");
  std::string folder = "runs/sim_to_real", room = "office-loft";
  rl::Algorithm algorithm = rl::Algorithm::a3c;
  const std::map<std::string, rl::Algorithm> algorithms = {
      {"a3c", rl::Algorithm::a3c}, {"ppo", rl::Algorithm::ppo}, {"dqn", rl::Algorithm::dqn}};
  vision::GogglesRecipe recipe = vision::GogglesRecipe::automatic;
  const std::map<std::string, vision::GogglesRecipe> recipes = {{"distill", vision::GogglesRecipe::distill},
                                                                {"steady", vision::GogglesRecipe::steady},
                                                                {"paper", vision::GogglesRecipe::paper}};
  Path weights;
  bool compare = false, compare_semantic = false;
  app.add_option("--out", folder, "Where the runs are kept")->capture_default_str();
  app.add_option("--room", room, "The real look")->check(CLI::IsMember(comparison::rooms))->capture_default_str();
  app.add_option("--algo", algorithm, "The paper's is a3c")
      ->transform(CLI::Transformer(algorithms))
      ->check(CLI::Range(0, 2))
      ->option_text("a3c|ppo|dqn");
  app.add_option("--recipe", recipe, "The goggles' recipe; the default, distill, downloads DINOv2 once (88 MB)")
      ->transform(CLI::Transformer(recipes))
      ->check(CLI::Range(0, 2))
      ->option_text("distill|steady|paper");
  app.add_option("--weights", weights, "A local copy of DINOv2");
  app.add_flag("--compare", compare, "Make the paper's comparison: 3 looks x 3 seeds")->excludes("--recipe");
  app.add_flag("--compare-semantic", compare_semantic, "Compare CyCADA alone, with flow, and with the shift loss");
  CLI11_PARSE(app, argc, argv);
  vision::GogglesOptions options = vision::GogglesOptions::small(recipe);
  options.weights = weights;
  const Status status = compare            ? comparison::of_goggles(folder, algorithm, weights)
                        : compare_semantic ? comparison::of_steadiness(folder, room, algorithm)
                                           : sim_to_real(folder, room, algorithm, options);
  if (!status) std::fprintf(stderr, "sim_to_real: %s\n", replace_options_with_flags(status.error().message).c_str());
  return status ? 0 : 1;
}
