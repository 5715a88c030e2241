// The comparison of "VR Goggles for Robots", section 4.1: style networks trained plain, with optical flow, and with the
// shift loss. Finished runs are kept, so starting it again goes on where it was.
#include <CLI/CLI.hpp>
#include <print>
#include <visor/agents.hpp>
#include <visor/style.hpp>

#include "../flag_hints.hpp"
#include "../side_by_side.hpp"
#include "figures.hpp"

namespace {

using namespace visor;
using vision::Steady;

constexpr std::array<std::pair<const char*, Steady>, 3> methods = {
    {{"plain", Steady::none}, {"flow", Steady::flow}, {"shift", Steady::shift}}};

/// Simulator sequences in Sintel's layout, in folder/clean, with a scene for each episode of each world.
Result<Path> sequences(const Path& folder, const std::vector<std::string>& worlds, Index frames_each) {
  if (io::path_exists(folder)) return folder / "clean";
  const Path unfinished = text(folder, "-unfinished");
  std::filesystem::remove_all(unfinished);
  for (const std::string& world : worlds) {
    const Path own = unfinished / world;
    VISOR_TRY(rl::record_frames(VISOR_TRY(sim::world_named(world, {.size = {192, 256}})), own / "clean",
                                {.frames = frames_each, .episode_frames = 5, .flow = own}));
    for (const char* kind : {"clean", "flow", "occlusions"}) {
      VISOR_TRY(io::make_folder(unfinished / kind));
      for (const auto& episode : std::filesystem::directory_iterator(own / kind))
        std::filesystem::copy(episode, unfinished / kind / text(world, "-", episode.path().filename()));
    }
    std::filesystem::remove_all(own);
  }
  std::filesystem::rename(unfinished, folder);
  return folder / "clean";
}

struct TestSet {
  std::string name;
  Path folder;
  io::PictureSet frames;
  io::FlowSet flows;

  static Result<TestSet> open(const std::string& name, const Path& folder) {
    const io::PictureSet frames = VISOR_TRY(io::PictureSet::open_directory(folder));
    const Path root = io::FlowSet::find(frames.path(0), folder);
    if (root.empty()) return error(ErrorCode::not_found, folder, ": no optical flow in Sintel's layout");
    const io::FlowSet flow = VISOR_TRY(io::FlowSet::open(frames, folder, root));
    return TestSet{name, folder, frames, flow};
  }
};

/// A row of the table for each method, and the two figures.
Result<std::string> compare(const Path& style, const Path& runs, const TestSet& test, const vision::StyleOptions& o) {
  const auto network = VISOR_TRY(vision::LossNetwork::load(o.weights, o.device));
  const vision::StyleTarget target(network, VISOR_TRY(vision::read_style_picture(style, o.style_size)).to(o.device));
  const Tensor frame = to_tensor(*VISOR_TRY(test.frames.load(test.flows.first_frame(0))));
  std::vector<Tensor> shifts, flickers;
  std::array<double, 2> plain = {};
  std::string rows;
  for (const auto& [method, steady] : methods) {
    const auto styled = VISOR_TRY(vision::Style::load(runs / method / vision::style_file_name, o.device));
    double style_loss = 0;
    const auto note = [&](const vision::TranslatedPair& pair) -> Status {
      if (style_loss == 0) flickers.push_back(figures::flicker_row(pair));
      const Tensor shown = pair.first.to(o.device);
      style_loss += target.loss(shown, network.features(shown)).item() / static_cast<double>(test.flows.size());
      return {};
    };
    const double flicker = VISOR_TRY(vision::temporal_errors(styled, test.frames, test.folder, test.flows, note)).all;
    shifts.push_back(figures::shift_row(styled, frame));
    if (steady == Steady::none) plain = {flicker, style_loss};
    const auto cell = [](double value, double base) {
      return text(std::round(1e3 * value) / 1e3,
                  value == base ? "" : text(value > base ? " (+" : " (", std::lround(100 * (value / base - 1)), "%)"));
    };
    rows += text("| ", style.stem(), " | ", test.name, " | ", method, " | ", cell(flicker, plain[0]), " | ",
                 cell(style_loss, plain[1]), " |\n");
  }
  VISOR_TRY(io::write_png(runs / (test.name + "-shifts.png"), to_image(cat(shifts, 1))));
  VISOR_TRY(io::write_png(runs / (test.name + "-flicker.png"), to_image(cat(flickers, 1))));
  return rows;
}

Status run(const std::vector<Path>& styles, const Path& sintel, const Path& folder,
           const vision::StyleOptions& options) {
  VISOR_TRY(vision::LossNetwork::load(options.weights));
  std::set<Path> names;
  for (const Path& style : styles) {
    if (!names.insert(style.stem()).second)
      return error(ErrorCode::invalid_argument, style, ": another style has this name");
  }
  std::vector<TestSet> tests;
  if (!sintel.empty()) tests.push_back(VISOR_TRY(TestSet::open("sintel", sintel)));
  const Path frames = VISOR_TRY(sequences(folder / "training", {"office-loft", "office-lounge", "pillar"}, 200));
  const Path held_out = VISOR_TRY(sequences(folder / "held-out", {"office-lab", "pillar-unseen"}, 50));
  tests.push_back(VISOR_TRY(TestSet::open("simulator", held_out)));

  Jobs jobs;
  for (const Path& style : styles) {
    for (const auto& method : methods) {
      jobs[text(style.stem(), ", ", method.first)] = [=]() -> Status {
        vision::StyleOptions o = options;
        o.steady = method.second;
        VISOR_TRY(vision::train_style(style, frames, o, {folder / "styles" / style.stem() / method.first}));
        return {};
      };
    }
  }
  VISOR_TRY(run_side_by_side(jobs));

  std::string table = "| Style | Sequences | Trained | Temporal error | Style loss |\n|---|---|---|---|---|\n";
  for (const Path& style : styles) {
    for (const TestSet& test : tests)
      table += VISOR_TRY(compare(style, folder / "styles" / style.stem(), test, options));
  }
  std::println("{}wrote {}, and pictures in {}", table, (folder / "table.md").c_str(), (folder / "styles").c_str());
  return io::write_file(folder / "table.md", table);
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Compares style networks trained plain, with optical flow, and with the shift loss.");
  std::vector<Path> styles;
  Path sintel, folder = "runs/style_comparison";
  vision::StyleOptions options;
  app.add_option("STYLE", styles, "Pictures")->required()->check(CLI::ExistingFile);
  app.add_option("--weights", options.weights, "Pretrained VGG-19 or ResNet-18 in safetensors");
  app.add_option("--sintel", sintel, "Also test on these sequences, such as Sintel/training/clean");
  app.add_option("--out", folder, "Where the runs are kept")->capture_default_str();
  app.add_option("--seed", options.seed, "Random seed")->capture_default_str();
  app.add_option("--steps", options.steps, "Updates of each network")->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  const Status status = run(styles, sintel, folder, options);
  require(static_cast<bool>(status), replace_options_with_flags(status.error().message));
} catch (const std::exception& problem) {
  std::fprintf(stderr, "style_comparison: %s\n", problem.what());
  return 1;
}
