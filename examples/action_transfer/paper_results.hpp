// Table 1 and Figures 3 and 5 of "From Video Game to Real Robot", from three source agents and three repeats.
#pragma once

#include <print>
#include <visor/agents.hpp>

#include "../plot.hpp"
#include "../side_by_side.hpp"

namespace paper_results {

using namespace visor;
using rl::Algorithm, rl::Method;

inline constexpr int sources = 3, repeats = 3, curve_points = 20;
inline constexpr std::array algorithms = {Algorithm::dqn, Algorithm::ppo};
inline constexpr std::array methods = {Method::fine_tune, Method::replace, Method::replace_value, Method::adapter,
                                       Method::scratch};
inline constexpr std::array<const char*, 6> kept_keys = {"WAD", "WAS", "WSD", "ASD", "WA", "WD"};
/// The paper's own figures, by method and algorithm.
inline constexpr std::array<std::array<const char*, 2>, 5> published = {{{"58.9 / 100 / 54.1", "46.8 / 31.7 / 52.7"},
                                                                         {"99.9 / 100 / 99.2", "95.2 / 98.0 / 95.9"},
                                                                         {"60.1 / 95.7 / 86.8", "98.0 / 96.1 / 98.0"},
                                                                         {"66.3 / 100 / 88.9", "29.7 / 30.0 / 31.6"},
                                                                         {"99.5", "56.0"}}};

inline std::string source_name(Algorithm algorithm, int source) { return text(name_of(algorithm), "-source-", source); }

/// Trains it, unless that has been done.
inline Result<rl::Policy> trained_source(const Path& folder, Algorithm algorithm, int source,
                                         std::FILE* progress = nullptr) {
  const Path run = folder / source_name(algorithm, source);
  VISOR_TRY(rl::train_agent(VISOR_TRY(sim::world_named("pillar")),
                            {algorithm, {.seed = static_cast<std::uint64_t>(source)}},
                            {.folder = run, .progress = progress}));
  return rl::load_policy(run / rl::policy_file_name);
}

/// One cell of the table or line of a figure, which is the mean of its repeats.
struct Setting {
  Algorithm algorithm;
  int source;
  Method method;
  std::string actions = algorithm == Algorithm::dqn ? "24" : "continuous";
  Index steps = algorithm == Algorithm::dqn ? 40'000 : 200'000;

  int source_used() const { return method == Method::scratch ? 0 : source; }  // scratch takes only its shape
  std::string name(int repeat) const {
    return text(source_name(algorithm, source_used()), "-", rl::method_names[static_cast<int>(method)], "-", actions,
                "-", repeat);
  }
};

inline Setting with_keys(const char* keys) { return {Algorithm::dqn, sources - 1, Method::replace, keys, 20'000}; }

inline Status train_all(const Path& folder) {
  Jobs first, second;
  const auto add = [&](const Setting& s) {
    for (int repeat = 0; repeat < repeats; ++repeat) {
      second[s.name(repeat)] = [=]() -> Status {
        const rl::Policy source =
            VISOR_TRY(rl::load_policy(folder / source_name(s.algorithm, s.source_used()) / rl::policy_file_name));
        VISOR_TRY(rl::transfer_agent(source, VISOR_TRY(sim::world_named("pillar-unseen", {s.actions})),
                                     {s.method, {.steps = s.steps, .seed = static_cast<std::uint64_t>(repeat)}},
                                     {folder / s.name(repeat)}));
        return {};
      };
    }
  };
  for (const Algorithm algorithm : algorithms) {
    for (int source = 0; source < sources; ++source) {
      first[source_name(algorithm, source)] = [=]() -> Status {
        VISOR_TRY(trained_source(folder, algorithm, source));
        return {};
      };
      for (const Method method : methods) add({algorithm, source, method});
    }
  }
  for (const char* keys : kept_keys) add(with_keys(keys));
  VISOR_TRY(run_side_by_side(first));
  return run_side_by_side(second);
}

/// The mean length of the episodes that ended in each part of a run.
inline std::vector<double> length_curve(const std::vector<rl::Episode>& all, Index steps) {
  std::vector<double> lengths(curve_points);
  const auto point = [steps](const rl::Episode& e) { return (e.last_step - 1) * curve_points / steps; };
  for (auto first = all.begin(); first != all.end();) {
    const auto last = std::find_if(first, all.end(), [&](const rl::Episode& e) { return point(e) != point(*first); });
    lengths.at(point(*first)) = rl::Summary(std::span(first, last)).mean_length;
    first = last;
  }
  return lengths;
}

struct Measured {
  std::vector<double> lengths = std::vector<double>(curve_points);
  double success = 0;  ///< per cent of the last tenth of the training episodes, as in the paper
};

inline Result<Measured> measure(const Path& folder, const Setting& s) {
  Measured mean;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const std::vector<rl::Episode> all = VISOR_TRY(rl::read_episodes(folder / s.name(repeat)));
    mean.success += 100 * rl::Summary(std::span(all).last(divide_up(std::ssize(all), 10))).success_rate / repeats;
    const std::vector<double> lengths = length_curve(all, s.steps);
    for (int k = 0; k < curve_points; ++k) mean.lengths[k] += lengths[k] / repeats;
  }
  return mean;
}

inline std::string tenths(double value) { return text(std::round(10 * value) / 10); }

inline Result<std::string> tables(const Path& folder) {
  std::string out =
      "| Success, % (sources 1 / 2 / 3) | DQN | The paper's | PPO | The paper's |\n|---|---|---|---|---|\n| source, 4 "
      "buttons |";
  for (const Algorithm algorithm : algorithms) {
    for (int source = 0; source < sources; ++source) {
      const rl::Policy policy =
          VISOR_TRY(rl::load_policy(folder / source_name(algorithm, source) / rl::policy_file_name));
      out +=
          text(source > 0 ? " / " : " ",
               tenths(100 * VISOR_TRY(rl::evaluate(policy, sim::world_named("pillar-unseen").value())).success_rate));
    }
    out += algorithm == Algorithm::dqn ? " | 90 to 95 |" : " | 98 to 100 |";
  }
  for (std::size_t m = 0; m < methods.size(); ++m) {
    out += text("\n| ", rl::method_names[static_cast<int>(methods[m])], " |");
    for (const Algorithm algorithm : algorithms) {
      for (int source = 0; source < (methods[m] == Method::scratch ? 1 : sources); ++source) {
        out +=
            text(source > 0 ? " / " : " ", tenths(VISOR_TRY(measure(folder, {algorithm, source, methods[m]})).success));
      }
      out += text(" | ", published[m][static_cast<int>(algorithm)], " |");
    }
  }
  out += "\n\n| Keys kept | Success, % |\n|---|---|\n";
  for (const char* keys : kept_keys)
    out += text("| ", keys, " | ", tenths(VISOR_TRY(measure(folder, with_keys(keys))).success), " |\n");
  return out;
}

inline plot::Panel length_panel(const std::string& title) { return {title, "steps", "episode length", {}, {{0, 100}}}; }

inline Result<plot::Line> length_line(const Path& folder, const Setting& s) {
  return plot::binned(VISOR_TRY(measure(folder, s)).lengths, static_cast<double>(s.steps));
}

inline Status write_figures(const Path& folder) {
  std::vector<plot::Panel> panels;
  std::vector<std::string> legend(methods.size());
  std::ranges::transform(methods, legend.begin(), [](Method m) { return rl::method_names[static_cast<int>(m)]; });
  for (const Algorithm algorithm : algorithms) {
    for (int source = 0; source < sources; ++source) {
      panels.push_back(length_panel(text(algorithm == Algorithm::dqn ? "DQN" : "PPO", ", source ", source + 1)));
      for (const Method method : methods)
        panels.back().lines.push_back(VISOR_TRY(length_line(folder, {algorithm, source, method})));
    }
  }
  VISOR_TRY(io::write_file(folder / "figure3.svg", plot::figure(panels, sources, legend)));
  plot::Panel removed = length_panel("DQN, replace, with only these keys");
  for (const char* keys : kept_keys) removed.lines.push_back(VISOR_TRY(length_line(folder, with_keys(keys))));
  return io::write_file(folder / "figure5.svg", plot::figure({removed}, 1, {kept_keys.begin(), kept_keys.end()}));
}

inline Status make(const Path& folder) {
  VISOR_TRY(train_all(folder));
  VISOR_TRY(write_figures(folder));
  const std::string table = VISOR_TRY(tables(folder));
  std::println("{}\nwrote table1.md, figure3.svg and figure5.svg in {}", table, folder.c_str());
  return io::write_file(folder / "table1.md", table);
}

}  // namespace paper_results
