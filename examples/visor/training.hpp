// What the subcommands that train share.
#pragma once

#include <print>
#include <visor/train/launcher.hpp>

#include "flags.hpp"
#ifdef VISOR_MPI
#include <visor/train/mpi.hpp>
#endif

namespace command {

/// The processes that mpirun or srun started, or else this one alone.
inline visor::Result<visor::train::Group> join_group() {
  const visor::Index rank_count = visor::train::get_launched_rank_count();
  if (rank_count == 1) {
    visor::train::undo_default_binding();
    return visor::train::Group();
  }
#ifdef VISOR_MPI
  return visor::train::start_mpi();
#else
  return visor::error(visor::ErrorCode::unsupported, "started as one of ", rank_count,
                      " ranks, but built without MPI (configure with -DVISOR_MPI=ON)");
#endif
}

/// --out and --checkpoint-every, and the running of a trainer with them.
struct RunFlags {
  const char* model_name;
  visor::Path folder = {};  ///< required, unless it starts with a default
  double checkpoint_seconds = visor::train::RunOptions().checkpoint_seconds;

  void declare(CLI::App& app) {
    app.add_option("--out", folder, visor::text("Run folder; the model is ", model_name, " in it"))
        ->required(folder.empty())
        ->default_str(folder.string());
    app.add_option("--checkpoint-every", checkpoint_seconds, "Seconds between checkpoints; 0 saves after every step")
        ->check(CLI::Range(0.0, 1e6))
        ->capture_default_str();
  }

  /// Calls train(run options) with progress and Ctrl-C set up, and says how it ended.
  visor::Result<int> run(
      const std::function<visor::Result<visor::train::Outcome>(const visor::train::RunOptions&)>& train) const {
    using visor::train::StopSignals;
    const visor::train::Group group = VISOR_TRY(join_group());
    // Before the first step and after the last there is nothing to save, so Ctrl-C simply ends the program.
    std::optional<StopSignals> signals;
    const visor::train::Outcome outcome = VISOR_TRY(train({.folder = folder,
                                                           .checkpoint_seconds = checkpoint_seconds,
                                                           .progress = stderr,
                                                           .on_start = [&signals] { signals.emplace(); },
                                                           .should_stop = StopSignals::received,
                                                           .group = group,
                                                           .on_finish = [&signals] { signals.reset(); },
                                                           .format_report = replace_options_with_flags}));
#ifdef VISOR_MPI
    if (group.size > 1) visor::train::finish_mpi();
#endif
    if (group.rank > 0) return 0;
    if (!outcome.finished) {
      std::fprintf(stderr, "stopped and saved at step %td; the same command resumes\n", outcome.last_step);
      return StopSignals::exit_status();
    }
    const bool was_finished = outcome.first_step == outcome.last_step;
    if (was_finished) std::fputs("this run had already finished; to train again, choose another --out\n", stderr);
    std::println("{} {}", was_finished ? "kept" : "wrote", printable((folder / model_name).string()));
    return 0;
  }
};

}  // namespace command
