// One HTML page that needs no other file: success rates, curves, and a film of the drive.
#pragma once

#include <fstream>
#include <print>
#include <sstream>

#include "../plot.hpp"
#include "steps.hpp"

namespace report {

using namespace visor;
using Rates = std::vector<std::pair<std::string, rl::Summary>>;

inline constexpr Index side = 180;  // the film's height

/// From above: the furniture, the way that the robot has come, and where it is looking.
inline Image map_of(const sim::OfficeTask& office, const std::vector<sim::Point>& trail) {
  Image map(side);
  std::ranges::fill(map.bytes, 238);
  const auto dot = [&map](float x, float y, Index radius, const std::array<std::uint8_t, 3>& colour) {
    const auto pixel = [](float cm) { return std::lround((cm / sim::OfficeTask::half_side + 1) * side / 2); };
    for (Index k = 0; k < side * side; ++k) {
      const Index down = k / side - pixel(-y), across = k % side - pixel(x);
      if (down * down + across * across <= radius * radius) std::ranges::copy(colour, &map.bytes[3 * k]);
    }
  };
  for (const sim::Furniture& piece : office.furniture()) {
    const Index radius = std::lround(piece.radius() / sim::OfficeTask::half_side * side / 2);
    piece.kind == sim::Furniture::chair ? dot(piece.x, piece.y, radius, {215, 30, 30})
                                        : dot(piece.x, piece.y, radius, {165, 165, 165});
  }
  for (const sim::Point& place : trail) dot(place.x, place.y, 1, {0, 114, 178});
  const sim::Projection view = office.views()[0];
  for (const float ahead : {0.F, 16.F, 26.F})
    dot(view.eye.x + ahead * view.cosine, view.eye.y + ahead * view.sine, ahead == 0 ? 4 : 2, {0, 60, 110});
  return map;
}

/// Camera, goggles' view and map side by side, for each step of the first few episodes, whatever their outcome.
inline Result<std::vector<std::vector<Tensor>>> film(const rl::Policy& policy, const vision::Goggles& goggles,
                                                     const std::string& room) {
  std::vector<std::vector<Tensor>> episodes(4);
  sim::OfficeTask office({&steps::look_named(room)});
  const auto large = [](const Image& picture) { return resize(to_tensor(picture), {side, side * 4 / 3}); };
  for (std::size_t number = 0; number < episodes.size(); ++number) {
    std::vector<sim::Point> trail;
    for (rl::Step step = {VISOR_TRY(office.reset(number))};;) {
      const Image camera = VISOR_TRY(rl::as_picture(step.observation, office.observation_space())),
                  seen = goggles(camera);
      trail.push_back(office.views()[0].eye);
      episodes[number].push_back(cat({large(camera), large(seen), to_tensor(map_of(office, trail))}, 2));
      if (step.ends()) break;
      step = VISOR_TRY(office.step(VISOR_TRY(rl::action_for(policy, seen))));
    }
  }
  return episodes;
}

/// One column of a run's log.csv, as 25 means.
inline plot::Line curve(const Path& run, const std::string& name, double scale = 1) {
  std::ifstream log(run / "log.csv");
  std::vector<std::vector<std::string>> rows;
  for (std::string line; std::getline(log, line);) {
    std::istringstream cells(line + ",");
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) rows.back().push_back(cell);
  }
  const auto column = std::ranges::find(rows.at(0), name) - rows[0].begin();
  std::vector<double> means(25);
  for (Index k = 0; k < std::ssize(means); ++k) {
    const auto [first, last] = backend::Range::share(k, std::ssize(means), std::ssize(rows) - 1);
    for (Index i = first; i < last; ++i)
      means[k] += scale * std::strtod(rows[i + 1].at(column).c_str(), nullptr) / static_cast<double>(last - first);
  }
  return plot::binned(means, std::strtod(rows.back().at(0).c_str(), nullptr));
}

inline std::string curves(const Path& policy_run, const Path& goggles_run) {
  const plot::Panel policy = {
      "The policy, in the simulator", "steps", "", {curve(policy_run, "success", 100), curve(policy_run, "length")}};
  using Names = std::vector<std::string>;
  const Names losses = vision::find_default_recipe(goggles_run) == vision::GogglesRecipe::distill
                           ? Names{"classes", "colour"}
                           : Names{"adversarial", "cycle", "discriminator"};
  plot::Panel goggles = {"The goggles", "steps", "loss"};
  for (const std::string& loss : losses) goggles.lines.push_back(curve(goggles_run, loss));
  return plot::figure({policy}, 1, {"success, %", "episode length"}) + plot::figure({goggles}, 1, losses);
}

inline Status write(const Path& folder, const Rates& rates, const Path& policy_run, const Path& goggles_run,
                    const std::vector<std::vector<Tensor>>& episodes) {
  std::vector<Tensor> frames, late;
  for (const std::vector<Tensor>& episode : episodes) {
    frames.insert(frames.end(), episode.begin(), episode.begin() + std::min<Index>(40, std::ssize(episode)));
    late.push_back(episode[episode.size() - std::min<std::size_t>(5, episode.size())]);
  }
  VISOR_TRY(io::write_png(folder / "picture.png",
                          to_image(cat({cat({late[0], late[1]}, 2), cat({late[2], late[3]}, 2)}, 1))));
  VISOR_TRY(io::write_png(folder / "film.png", to_image(cat(frames, 1))));
  const std::string strip =
      VISOR_TRY(VISOR_TRY(io::Process::start({"base64", "--wrap=0", "--", folder / "film.png"})).finish());

  std::string rows;
  for (const auto& [where, s] : rates)
    rows += text("<tr><td>", where, "<td>", std::round(1000 * s.success_rate) / 10, "%<td>",
                 std::round(10 * s.mean_length) / 10, "\n");
  const std::string page =
      text(R"(<!doctype html><html lang="en"><meta charset="utf-8"><title>visor: simulator to real</title>
<style>
body { font: 16px/1.5 sans-serif; max-width: 780px; margin: 2em auto; padding: 0 1em }
td, th { padding: .2em 2em .2em 0; text-align: left; border-bottom: 1px solid #ddd }
@keyframes play { to { background-position: 0 -)",
           side * frames.size(), R"(px } }
#film { width: )",
           frames[0].size(2), "px; height: ", side, "px; animation: play ", frames.size() * 160, "ms steps(",
           frames.size(), R"() infinite;
  background: url(data:image/png;base64,)",
           strip, R"() }
</style>
<h1>From the simulator to a real look</h1>
<p>A policy learnt to drive up to a chair in the simulator. It is tested, untouched, in a simulated stand-in for a real room.
<table><tr><th>)",
           rates[0].second.episodes, " episodes each<th>Success<th>Mean steps\n", rows, R"(</table>
<h2>The drive</h2>
<p>The camera, the goggles' view, and a map with the chairs in red.
<div id="film" role="img" aria-label="The first four test episodes"></div>
<h2>Training</h2>
)",
           curves(policy_run, goggles_run));
  VISOR_TRY(io::write_file(folder / "report.html", page));
  std::println("wrote {}", (folder / "report.html").c_str());
  return {};
}

}  // namespace report
