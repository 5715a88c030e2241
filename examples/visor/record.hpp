#pragma once

#include <visor/io/input_recording.hpp>

#include "agent_options.hpp"
#include "frame_input.hpp"
#include "output.hpp"

namespace command {

struct Record {
  static constexpr const char* name = "record";
  static constexpr const char* summary = "Collect frames for the goggles, from a camera or by wandering at random";
  static constexpr const char* example = "visor record --env office --out frames/sim --labels frames/sim-labels";

  std::string out;
  visor::Index frame_count = 0;
  visor::rl::RecordOptions options;
  WorldFlags world;
  FrameInput input;

  void declare(CLI::App& app) {
    CLI::Option* env = world.declare(app)->required(false)->excludes(input.declare(app));
    app.add_option("--out", out, "A new folder for the frames")->required();
    app.add_option("--frames", frame_count, "How many (default: all of a stored input, and otherwise 2000)")
        ->check(CLI::PositiveNumber);
    app.add_option("--episode-frames", options.episode_frames, "Reset after so many (default: 10, or never for exec:)")
        ->check(CLI::PositiveNumber)
        ->needs(env);
    app.add_option("--labels", options.labels, "A new folder for each pixel's class")->needs(env);
    app.add_option("--flow", options.flow, "A folder for optical flow, in MPI-Sintel's layout")->needs(env);
    app.add_option("--seed", options.seed, "Random seed")->capture_default_str()->needs(env);
  }

  visor::Result<int> run() {
    using visor::train::StopSignals;
    if (world.env.empty() && input.source.empty())
      return visor::error(visor::ErrorCode::invalid_argument, "record needs --env or --input");
    FrameProgress progress;
    const visor::Index count = VISOR_TRY(world.env.empty() ? record_input(progress) : record_environment(progress));
    progress.finish(count, out);
    return StopSignals::received() ? StopSignals::exit_status() : 0;
  }

  visor::Result<visor::Index> record_environment(FrameProgress& progress) {
    if (frame_count > 0) options.frames = frame_count;
    options.on_frame = [&](visor::Index done) { return progress(done, options.frames); };
    return record_frames(VISOR_TRY(world.world()), out, options);
  }

  visor::Result<visor::Index> record_input(FrameProgress& progress) {
    const visor::io::LiveOptions live_options = VISOR_TRY(input.get_options());
    const auto print_warning = [](const std::string& message) {
      visor::io::print_warning(replace_options_with_flags(message));
    };
    return visor::io::record_input(input.source, out,
                                   {.input = live_options,
                                    .max_frames = frame_count,
                                    .on_frame = std::ref(progress),
                                    .should_stop = visor::train::StopSignals::received,
                                    .on_warning = print_warning});
  }
};

}  // namespace command
