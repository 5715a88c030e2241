// The loop that every trainer shares: resume, step, log, save, stop.
#pragma once

#include "visor/core/host.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "visor/core/schema.hpp"
#include "visor/train/group.hpp"
#include "visor/train/progress.hpp"
#include "visor/train/task.hpp"

namespace visor::train {

struct RunOptions {
  Path folder;
  double checkpoint_seconds = 60;
  std::FILE* progress = nullptr;  ///< such as stderr
  /// Called once the inputs are checked and the run is ready for its next step.
  std::function<void()> on_start = {};
  /// Asked after each step; true saves and stops. See StopSignals.
  std::function<bool()> should_stop = {};
  /// Rank 0 alone writes. To resume, every rank must be able to read the folder.
  Group group = {};
  std::string introduction = {};  ///< a line for `progress`, shown before the first step
  /// Called once the last step is saved, before any work that follows training.
  std::function<void()> on_finish = {};
  /// Rewrites a report before it is saved and shown, such as to put a program's flags in place of option names.
  std::function<std::string(std::string)> format_report = {};
};

struct Outcome {
  Index first_step, last_step;  ///< steps done before this call, and after it
  bool finished;
};

/// Trains in options.folder, going on from the checkpoint there if it has one.
VISOR_API Result<Outcome> run(Task& task, const RunOptions& options);

}  // namespace visor::train

#ifdef VISOR_TRAINER_DEFINITIONS
#include <cmath>

#include "visor/train/checkpoints.hpp"
#include "visor/train/run_log.hpp"

namespace visor::train {

namespace detail {

class Loop {
 public:
  Loop(Task& task, const RunOptions& options)
      : task_(task),
        options_(options),
        group_(options.group),
        names_(task.loss_names()),
        log_every_(round_up(std::clamp<Index>(task.steps() / 200, 1, 1000), task.stride())),
        sample_every_(round_up(std::clamp<Index>(task.steps() / 10, 1, 5000), task.stride())),
        sums_(zeros({std::ssize(names_)})) {}

  Result<Outcome> run() {
    VISOR_TRY(start());
    if (options_.on_start) options_.on_start();
    const Index first = done_;
    std::FILE* const out = run_folder_ ? options_.progress : nullptr;
    if (first < task_.steps() && out != nullptr) {
      if (!options_.introduction.empty()) std::fprintf(out, "%s\n", options_.introduction.c_str());
      if (first > 0) std::fprintf(out, "resuming from step %td\n", first);
    }
    Progress progress(out, "step", first, task_.steps());
    Stopwatch since_saved;
    for (bool stop = false; done_ < task_.steps() && !stop;) {
      Result<Tensor> losses = task_.step(done_);
      if (!losses)
        return group_.size == 1 && save() ? error(losses.error(), "; the run is saved at step ", done_)
                                          : losses.error();
      if (losses->defined()) VISOR_TRY(after_step(losses->detach()));
      progress.show(done_, latest_losses_);
      std::array<double, 2> votes = {options_.should_stop && options_.should_stop() ? 1.0 : 0.0,
                                     since_saved.seconds() >= options_.checkpoint_seconds ? 1.0 : 0.0};
      group_.sum(votes);
      stop = votes[0] > 0;
      if (!stop && votes[1] == 0 && done_ < task_.steps()) continue;
      VISOR_TRY(save());
      since_saved = {};
    }
    if (done_ == first && run_folder_) VISOR_TRY(task_.save_model(options_.folder));  // in case it was lost since
    if (done_ == task_.steps() && options_.on_finish) options_.on_finish();
    return Outcome{first, done_, done_ == task_.steps()};
  }

 private:
  /// A new run saves before it writes anything else, so a folder that holds anything of it holds its settings.
  Status start() {
    Settings settings = task_.settings();
    if (group_.size > 1) settings[schema::setting::ranks] = text(group_.size);
    VISOR_TRY(check_ranks_agree(settings));
    if (group_.rank == 0) run_folder_.emplace(VISOR_TRY(RunFolder::open(options_.folder, settings)));
    const bool resumes = group_.all_gather(run_folder_ && run_folder_->has_checkpoint() ? 1 : 0)[0] == 1;
    io::Metadata stored;
    if (resumes) stored = VISOR_TRY(load_checkpoint());
    if (done_ < task_.steps()) VISOR_TRY(task_.start());
    if (!resumes) VISOR_TRY(save_checkpoint());
    std::vector<std::string> columns;
    for (const io::Scalar& metric : task_.get_metrics()) columns.push_back(metric.name);
    columns.insert(columns.end(), names_.begin(), names_.end());
    if (run_folder_) log_.emplace(VISOR_TRY(RunLog::open(options_.folder, columns, stored)));
    return {};
  }

  /// Ranks that were given different commands would average the gradients of different runs.
  Status check_ranks_agree(const Settings& settings) const {
    std::string description;
    for (const auto& [name, value] : settings) description += text(name, "=", value, "\n");
    const std::vector<double> checksums = group_.all_gather(io::crc32<io::castagnoli_polynomial>(description));
    for (Index rank = 1; rank < group_.size; ++rank) {
      if (checksums[rank] != checksums[0])
        return error(ErrorCode::conflict, "rank ", rank,
                     " has other settings or inputs than rank 0; all ranks train one run together");
    }
    return {};
  }

  Status after_step(const Tensor& losses) {
    done_ = std::min(done_ + task_.stride(), task_.steps());
    sums_ = sums_.to(losses.device());
    add_(sums_, group_.mean(losses));
    const bool is_last = done_ == task_.steps(), logs = done_ % log_every_ == 0 || is_last;
    if (logs || sums_.device() == Device::cpu) VISOR_TRY(check_losses());  // reading a GPU's would stall it
    if (logs) VISOR_TRY(log_losses());
    if (!log_ || (done_ % sample_every_ != 0 && !is_last)) return {};
    const std::optional<Image> sheet = VISOR_TRY(task_.sample());
    return sheet ? log_->add_sample(done_, *sheet) : Status();
  }

  Status check_losses() const {
    const std::vector<float> sums = sums_.to_vector();
    for (std::size_t k = 0; k < sums.size(); ++k) {
      if (std::isfinite(sums[k])) continue;
      return error(ErrorCode::numerical_error, options_.folder, ": the ", names_[k], " loss is ",
                   std::isnan(sums[k]) ? "NaN" : "infinite", " at step ", done_, "; the last good checkpoint is kept");
    }
    return {};
  }

  /// Each row is the mean since the row before.
  Status log_losses() {
    const Index count = (done_ - 1) % log_every_ / task_.stride() + 1;
    std::vector<io::Scalar> means = task_.get_metrics();
    auto name = names_.begin();
    for (const float sum : sums_.to_vector()) means.push_back({*name++, sum / static_cast<float>(count)});
    latest_losses_.clear();
    for (const io::Scalar& mean : means) {
      if (!std::isnan(mean.value)) latest_losses_ += text("  ", mean.name, " ", std::round(1e3 * mean.value) / 1e3);
    }
    fill_(sums_, 0);
    return log_ ? log_->add(done_, means) : Status();
  }

  Result<io::Metadata> load_checkpoint() {
    const Path path = options_.folder / checkpoint_file_name;
    const CheckpointFile checkpoint = VISOR_TRY(CheckpointFile::open(path));
    StateDict tensors = VISOR_TRY(checkpoint.read_tensors());
    done_ = VISOR_TRY(io::add_path_context(path, io::metadata_number(checkpoint.metadata, schema::checkpoint::step)));
    // A finished run may have stored its step count rounded up to a whole stride.
    if (done_ == round_up(task_.steps(), task_.stride())) done_ = task_.steps();
    if (done_ > task_.steps() || (done_ < task_.steps() && done_ % task_.stride() != 0))
      return error(ErrorCode::invalid_data, path, ": its step count is damaged");
    StateDict own;
    own.insert(tensors.extract(schema::checkpoint::loss_sums));
    VISOR_TRY(io::add_path_context(path, copy_state(own, {{schema::checkpoint::loss_sums, sums_}})));
    VISOR_TRY(io::add_path_context(path, restore(task_, tensors, checkpoint, group_.rank)));
    return checkpoint.metadata;
  }

  Status save_checkpoint() const {
    io::Safetensors checkpoint = checkpoint_of(task_, group_);
    checkpoint.tensors[schema::checkpoint::loss_sums] = sums_;
    if (log_) checkpoint.metadata = log_->lengths();
    checkpoint.metadata[schema::checkpoint::step] = text(done_);
    return run_folder_ ? run_folder_->save_checkpoint(std::move(checkpoint)) : Status();
  }

  Status save() const {
    VISOR_TRY(check_losses());
    VISOR_TRY(save_checkpoint());
    return run_folder_ ? task_.save_model(options_.folder) : Status();
  }

  Task& task_;
  const RunOptions& options_;
  const Group& group_;
  std::vector<std::string> names_;
  Index log_every_, sample_every_, done_ = 0;
  Tensor sums_;
  std::optional<RunFolder> run_folder_;  ///< rank 0's
  std::optional<RunLog> log_;
  std::string latest_losses_;
};

}  // namespace detail

VISOR_API Result<Outcome> run(Task& task, const RunOptions& options) { return detail::Loop(task, options).run(); }

}  // namespace visor::train
#endif
