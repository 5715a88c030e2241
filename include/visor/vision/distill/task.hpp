// The default recipe's training: the teacher labels some real frames once, and the student learns those targets.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/vision/distill/learner.hpp"
#include "visor/vision/distill/points.hpp"
#include "visor/vision/distill/verdict.hpp"
#include "visor/vision/goggles/task.hpp"

namespace visor::vision::distill {

/// In a finished run's directory.
inline constexpr const char *verdict_file_name = "verdict.txt", *verdict_sheet_name = "verdict.png";

class Task : public train::Task {
 public:
  static constexpr Index real_frame_count = 400;

  static Result<train::Outcome> run(detail::Domains domains, const std::array<Path, 2>& directories,
                                    GogglesOptions options, const train::RunOptions& run, Index cache_bytes) {
    const std::vector<WorkingFrames> frames =
        VISOR_TRY(detail::shrink_domains(domains, directories, options, cache_bytes)).frames;
    std::vector<PointPair> pairs;
    if (!options.points.empty()) pairs = VISOR_TRY(read_point_file(options.points, domains, directories));
    TeacherInputs simulator = {frames[sim], VISOR_TRY(frames[sim].common_window(io::max_picture_pixels, 0)), {}};
    if (!options.labels.empty())
      simulator.labels = VISOR_TRY(detail::Classes::labelled(domains[sim], directories[sim], options.labels));
    if (!options.segmenter.empty()) {
      simulator.labels = detail::Classes::from_segmenter(
          std::make_shared<Segmenter>(VISOR_TRY(Segmenter::load(options.segmenter, options.device))));
    }
    const Size2 real_size = VISOR_TRY(frames[real].common_window(io::max_picture_pixels, 0));
    FrameSample sample = VISOR_TRY(sample_frames(frames[real], real_size, real_frame_count));
    std::vector<Point> points = VISOR_TRY(add_marked_frames(pairs, frames[real], sample));
    TokenEncoder encoder =
        VISOR_TRY(TokenEncoder::open(options.weights, options.device, run.group.rank == 0 ? run.progress : nullptr));
    Task task({std::move(domains), std::move(simulator), std::move(sample.frames), std::move(pairs), std::move(points)},
              std::move(encoder), options, run.group);
    const train::Outcome outcome = VISOR_TRY(train::run(task, run));
    if (outcome.finished && run.group.rank == 0) VISOR_TRY(task.report_verdict(frames[real], run));
    return outcome;
  }

  train::Settings settings() const override {
    train::Settings all = detail::get_common_settings(inputs_.domains, options_);
    all[schema::setting::networks] = detail::format_generator_setting(options_.generator);
    all[schema::setting::weights] = encoder_.get_sha256();
    if (inputs_.simulator.labels) all[schema::setting::labels] = inputs_.simulator.labels->fingerprint;
    for (const PointPair& pair : inputs_.pairs) {
      for (const Point& point : pair)
        all[schema::setting::points] += text(point.frame_index, " ", train::format_setting(point.row_fraction), " ",
                                             train::format_setting(point.column_fraction), ";");
    }
    return all;
  }
  Index steps() const override { return options_.steps; }
  std::vector<std::string> loss_names() const override { return learner_.get_loss_names(); }

  /// With the targets in it, a checkpoint resumes without DINOv2.
  StateDict state() const override {
    StateDict state = learner_.state_dict();
    add_state(state, schema::vision_state::classes, classes_.state_dict());
    add_state(state, schema::vision_state::targets,
              {{schema::vision_state::histograms, targets_.histograms},
               {schema::vision_state::roughness, targets_.roughness}});
    return state;
  }

  Status start() override {
    if (sum(classes_.prior).item() > 0) return {};  // restored from a checkpoint
    teacher_.emplace(VISOR_TRY(load_or_build_teacher(inputs_.simulator, encoder_)));
    const Tensor tokens = VISOR_TRY(encoder_.encode(inputs_.real_frames, "real frame"));
    if (!inputs_.pairs.empty()) VISOR_TRY(add_anchors(tokens));
    targets_ = teacher_->compute_targets(inputs_.real_frames, tokens, options_.device);
    classes_ = teacher_->classes;
    return {};
  }

  Result<Tensor> step(Index step_index) override {
    Rng rng = detail::make_step_rng(options_.seed, detail::frame_stream, rank_, step_index);
    const Size2 size = options_.crop > 0 ? Size2(options_.crop) : detail::get_image_size(inputs_.real_frames[0]);
    return learner_.step(step_index,
                         draw_batch(inputs_.real_frames, targets_, options_.batch, size, options_.device, rng),
                         classes_.to(options_.device));
  }

  Status save_model(const Path& directory) const override {
    io::Metadata metadata = train::as_metadata(settings());
    metadata[schema::translator::teacher] = inputs_.simulator.get_key(encoder_);
    if (!inputs_.pairs.empty()) metadata[schema::translator::anchors] = get_anchors_key();
    return save_generator(learner_.get_generator(), directory / goggles_file_name, metadata);
  }

  /// Three rows: real frames, the same through the goggles, and the teacher's targets.
  Result<std::optional<Image>> sample() const override {
    const NoGrad no_grad;
    std::vector<Tensor> columns;
    for (Index column = 0; column < 8; ++column) {
      const Index index = column * std::ssize(inputs_.real_frames) / 8;
      const Tensor& frame = inputs_.real_frames[index];
      const Tensor colors = matmul(slice(targets_.histograms, 0, index, index + 1), classes_.colors);
      columns.push_back(cat({frame, learner_.get_generator()(frame.to(options_.device)).to(Device::cpu),
                             resize(colors, detail::get_image_size(frame), Interpolation::nearest)},
                            1));
    }
    return std::optional(to_image(cat(columns, 2)));
  }

 private:
  struct Inputs {
    detail::Domains domains;
    TeacherInputs simulator;
    std::vector<Tensor> real_frames;
    std::vector<PointPair> pairs;
    std::vector<Point> points;  ///< the pairs' real points, in real_frames
  };

  Task(Inputs inputs, TokenEncoder encoder, const GogglesOptions& options, const train::Group& group)
      : inputs_(std::move(inputs)),
        encoder_(std::move(encoder)),
        options_(options),
        rank_(group.rank),
        classes_(ClassColors::make_empty(inputs_.simulator.labels ? std::ssize(inputs_.simulator.labels->names)
                                                                  : Palette::size)),
        learner_(options, classes_.get_count(), group) {
    const Size2 grid = get_token_grid(detail::get_image_size(inputs_.real_frames[0]));
    const Index frame_count = std::ssize(inputs_.real_frames);
    targets_ = {zeros({frame_count, grid.height, grid.width, classes_.get_count()}),
                zeros({frame_count, grid.height, grid.width, 1})};
  }

  std::string get_anchors_key() const {
    return text(inputs_.simulator.get_key(encoder_), schema::teacher::key_points,
                settings().at(schema::setting::points), schema::teacher::key_real_frames,
                settings().at(schema::setting::real));
  }

  /// They are cached too, so that a later verdict does not count the user's own choices as errors.
  Status add_anchors(const Tensor& tokens) {
    const Tensor values = VISOR_TRY(read_sim_values(inputs_.pairs, inputs_.simulator, teacher_->classes));
    teacher_->anchors = make_anchors(inputs_.real_frames, tokens, inputs_.points, values);
    if (rank_ == 0) write_cache_entry(get_anchors_key(), teacher_->anchors->state_dict());
    return {};
  }

  /// Repeating a finished run's command only shows the verdict, unless the cache has lost what a later one needs.
  Status report_verdict(const WorkingFrames& real_frames, const train::RunOptions& run) {
    const Path path = run.folder / verdict_file_name;
    if (!io::path_exists(path) ||
        !is_cached(inputs_.pairs.empty() ? inputs_.simulator.get_key(encoder_) : get_anchors_key())) {
      const Goggles goggles = VISOR_TRY(Goggles::load(run.folder / goggles_file_name, options_.device));
      if (!teacher_) teacher_.emplace(VISOR_TRY(load_or_build_teacher(inputs_.simulator, encoder_)));
      if (!inputs_.pairs.empty() && !teacher_->anchors)
        VISOR_TRY(add_anchors(VISOR_TRY(encoder_.encode(inputs_.real_frames, "real frame"))));
      const Verdict verdict =
          VISOR_TRY(judge_frames(VISOR_TRY(load_spaced_frames(real_frames)), goggles, *teacher_, encoder_));
      if (verdict.sheet) VISOR_TRY(io::write_png(run.folder / verdict_sheet_name, *verdict.sheet));
      const std::string report = verdict.to_string();
      VISOR_TRY(io::write_file(path, run.format_report ? run.format_report(report) : report));
    }
    if (run.progress != nullptr) std::fputs(VISOR_TRY(io::read_file(path, 1 << 16)).c_str(), run.progress);
    return {};
  }

  Inputs inputs_;
  std::optional<Teacher> teacher_;
  TokenEncoder encoder_;
  GogglesOptions options_;
  Index rank_;
  ClassColors classes_;
  Targets targets_;
  Learner learner_;
};

}  // namespace visor::vision::distill
