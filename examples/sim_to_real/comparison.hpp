// The comparisons of "VR Goggles for Robots": section 4.3 (driving) and section 4.2 (steadiness).
#pragma once

#include <mutex>
#include <print>

#include "../side_by_side.hpp"
#include "steps.hpp"

namespace comparison {

using namespace visor;

inline const std::vector<std::string> rooms = {"office-loft", "office-lab", "office-lounge"};
inline constexpr std::uint64_t seeds = 3;

/// Success in per cent; the temporal error; and how often, in per cent, the action is not the simulator's.
using Scores = std::array<double, 3>;

/// The last two are measured on the states that the policy passes through in the simulator, so on the same for all.
inline Result<Scores> measure(const rl::Policy& policy, const std::string& room, const rl::ImageTransform& lens) {
  sim::OfficeTask office;
  double squares = 0, differing = 0, count = 0;
  for (std::uint64_t episode = 0; episode < 20; ++episode) {
    const auto view = [&] { return lens(office.picture(steps::look_named(room), {60, 80})); };
    rl::Step step = {VISOR_TRY(office.reset(episode))};
    for (Image seen = view(); !step.ends(); ++count) {
      const rl::Action action = policy.act(step.observation);
      differing += VISOR_TRY(rl::action_for(policy, seen)) != action ? 1 : 0;
      step = VISOR_TRY(office.step(action));
      const Image before = std::exchange(seen, view());
      squares += vision::temporal_loss(to_tensor(before), to_tensor(seen), VISOR_TRY(office.flow())).item();
    }
  }
  const double success = VISOR_TRY(rl::evaluate(policy, through(VISOR_TRY(sim::world_named(room)), lens))).success_rate;
  return Scores{100 * success, std::sqrt(squares / count) / 2, 100 * differing / count};
}

inline Result<double> random_success(std::uint64_t seed) {
  sim::OfficeTask office({.size = 1});
  Rng rng(seed);
  std::vector<rl::Episode> episodes(200);
  for (rl::Episode& episode : episodes) {
    for (rl::Step step = {VISOR_TRY(office.reset(rng.bits()))}; !step.ends(); episode.add(step))
      step = VISOR_TRY(office.step(office.action_space().sample(rng)));
  }
  return 100 * rl::Summary(episodes).success_rate;
}

/// Gives each channel the mean and the deviation that it has in the simulator's frames.
inline Result<rl::ImageTransform> matched_colours(const Path& sim_frames, const Path& real_frames) {
  std::vector<Tensor> means, deviations;
  for (const Path& folder : {sim_frames, real_frames}) {
    std::vector<Tensor> frames;
    for (const Path& path : VISOR_TRY(io::list_pictures(folder)))
      frames.push_back(to_tensor(VISOR_TRY(io::read_picture(path))));
    const Tensor all = cat(frames);
    means.push_back(mean(all, {0, 1, 2}));
    deviations.push_back(sqrt(var(all, {0, 1, 2})));
  }
  return rl::ImageTransform(
      [=](const Image& x) { return to_image((to_tensor(x) - means[1]) * (deviations[0] / deviations[1]) + means[0]); });
}

/// The paper's recipe, for about as long as the steady one takes.
inline vision::GogglesOptions cyclegan(float shift_weight, std::uint64_t seed) {
  vision::GogglesOptions options = vision::GogglesOptions::small(vision::GogglesRecipe::paper);
  options.steps = 6000;
  options.shift_weight = shift_weight;
  options.seed = seed;
  return options;
}

inline Result<rl::ImageTransform> trained(const Path& sim_frames, const Path& real_frames,
                                          const vision::GogglesOptions& options, const Path& run) {
  VISOR_TRY(vision::train_goggles(sim_frames, real_frames, options, {run}));
  return rl::ImageTransform(VISOR_TRY(vision::Goggles::load(run / vision::goggles_file_name)));
}

inline Result<rl::Policy> trained_policy(const Path& folder, rl::Algorithm algorithm, std::uint64_t seed) {
  const Path run = folder / name_of(algorithm);
  VISOR_TRY(rl::train_agent(VISOR_TRY(sim::world_named("office")), steps::agent(algorithm, seed),
                            {.folder = run, .progress = stderr}));
  return rl::load_policy(run / rl::policy_file_name);
}

/// Each seed's success, and the medians of the other two.
inline std::string row(const std::string& title, std::vector<Scores> all) {
  std::string line = "| " + title + " | ";
  for (const Scores& scores : all) line += text(&scores == all.data() ? "" : ", ", scores[0]);
  for (const int k : {1, 2}) {
    std::ranges::sort(all, {}, [k](const Scores& scores) { return std::isnan(scores[k]) ? 0 : scores[k]; });
    const double median = all[all.size() / 2][k], steps = k == 1 ? 1000 : 1;
    line += " | " + (std::isnan(median) ? "" : text(std::round(steps * median) / steps));
  }
  return line + " |\n";
}

inline Status publish(const Path& file, const std::string& rows) {
  const std::string table = "| | Success, % | Temporal error | Other action, % |\n|---|---|---|---|\n" + rows;
  std::println("{}wrote {}", table, file.c_str());
  return io::write_file(file, table);
}

inline Status of_goggles(const Path& root, rl::Algorithm algorithm, const Path& weights) {
  const std::array methods = {"no goggles", "matched colours", "cyclegan", "cyclegan-shift", "steady", "distill"};
  const rl::ImageTransform bare = [](const Image& picture) { return picture; };
  std::map<std::string, std::vector<Scores>> results;
  std::vector<Scores> in_sim, at_random;
  Jobs jobs;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const Path folder = root / text("seed-", seed);
    const auto policy = std::make_shared<rl::Policy>(VISOR_TRY(trained_policy(folder, algorithm, seed)));
    const Path sim_frames = VISOR_TRY(steps::frames_of(VISOR_TRY(sim::world_named("office")), folder, seed));
    in_sim.push_back(VISOR_TRY(measure(*policy, "office", bare)));
    at_random.push_back({VISOR_TRY(random_success(seed)), NAN, NAN});
    for (const std::string& room : rooms) {
      const Path real_frames = VISOR_TRY(steps::frames_of(VISOR_TRY(sim::world_named(room)), folder, seed));
      for (const std::string method : methods) {
        Scores* scores = &results.try_emplace(text(room, ", ", method), seeds).first->second[seed];
        jobs[text("seed ", seed, ", ", room, ", ", method)] = [=]() -> Status {
          vision::GogglesOptions options = cyclegan(method == "cyclegan" ? 0 : 10, seed);
          if (method == "steady") options = {.seed = seed, .recipe = vision::GogglesRecipe::steady};
          if (method == "distill") options = {.seed = seed, .weights = weights};
          const rl::ImageTransform lens = VISOR_TRY(
              method == "no goggles"        ? Result<rl::ImageTransform>(bare)
              : method == "matched colours" ? matched_colours(sim_frames, real_frames)
                                            : trained(sim_frames, real_frames, options, folder / room / method));
          *scores = VISOR_TRY(measure(*policy, room, lens));
          return {};
        };
      }
    }
  }
  VISOR_TRY(run_side_by_side(jobs));
  std::string rows = row("office (the simulator)", in_sim) + row("office, random policy", at_random);
  for (const std::string& room : rooms) {
    for (const char* method : methods) rows += row(text(room, ", ", method), results[text(room, ", ", method)]);
  }
  return publish(root / "comparison.md", rows);
}

/// Also draws the paper's Figure 4: consecutive frames, and each method's view of them.
inline Status of_steadiness(const Path& root, const std::string& room, rl::Algorithm algorithm) {
  const Path folder = root / "semantic";
  const rl::Policy policy = VISOR_TRY(trained_policy(root / "seed-0", algorithm, 0));
  const Path sim_frames = VISOR_TRY(steps::frames_of(VISOR_TRY(sim::world_named("office")), folder, 0, true));
  const Path real_frames = VISOR_TRY(steps::frames_of(VISOR_TRY(sim::world_named(room)), folder, 0, true));
  std::map<std::string, rl::ImageTransform> lenses;
  Jobs jobs;
  for (const std::string method : {"cycada", "cycada-flow", "cycada-shift"}) {
    vision::GogglesOptions options = cyclegan(method == "cycada-shift" ? 10 : 0, 0);
    options.labels = text(sim_frames, "-labels");
    if (method == "cycada-flow") options.flow = {text(sim_frames, "-flow"), text(real_frames, "-flow")};
    jobs[method] = [=, lens = &lenses[method]]() -> Status {
      *lens = VISOR_TRY(trained(sim_frames, real_frames, options, folder / room / method));
      return {};
    };
  }
  VISOR_TRY(run_side_by_side(jobs));

  sim::OfficeTask office({&steps::look_named(room)});
  VISOR_TRY(office.reset(4));
  std::vector<Tensor> columns;
  for (int k = 0; k < 6; ++k) {
    const Image camera = VISOR_TRY(rl::as_picture(VISOR_TRY(office.step({0})).observation, office.observation_space()));
    std::vector<Tensor> views = {to_tensor(camera)};
    for (const auto& [method, lens] : lenses) views.push_back(to_tensor(lens(camera)));
    columns.push_back(cat(views, 1));
  }
  VISOR_TRY(io::write_png(folder / (room + ".png"), to_image(cat(columns, 2))));
  std::string rows;
  for (const auto& [method, lens] : lenses) rows += row(method, {VISOR_TRY(measure(policy, room, lens))});
  return publish(folder / (room + ".md"), rows);
}

}  // namespace comparison
