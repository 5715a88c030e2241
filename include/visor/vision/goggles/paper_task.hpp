// The paper's training: crops of the frames at their own size.
#pragma once

#include "visor/core/host.hpp"

#include "visor/io/flow_set.hpp"
#include "visor/train/prefetcher.hpp"
#include "visor/vision/goggles/task.hpp"
#include "visor/vision/goggles_learner.hpp"
#include "visor/vision/translation_eval.hpp"

namespace visor::vision::detail {

inline constexpr Index default_crop = 64;

/// The crop asked for or, for 0, the largest up to default_crop that fits every frame.
inline Result<Index> fit_crop(const Domains& domains, Index requested_crop) {
  Index crop = requested_crop > 0 ? requested_crop : default_crop;
  for (const io::PictureSet& images : domains) {
    VISOR_TRY(requested_crop > 0 ? check_frame_sizes(images, requested_crop, "the crop")
                                 : check_frame_sizes(images, Discriminator::min_size, "the smallest possible crop"));
    for (Index i = 0; i < images.size(); ++i) {
      const Size2 size = images.picture_size(i);
      crop = std::min(crop, std::min(size.height, size.width) / Generator::stride * Generator::stride);
    }
  }
  return crop;
}

class PaperTask : public GogglesTask {
 public:
  using Flows = std::array<std::optional<io::FlowSet>, 2>;

  static Result<train::Outcome> run(Domains domains, const std::array<Path, 2>& directories, GogglesOptions o,
                                    const train::RunOptions& run) {
    const Index max_side =
        std::max(o.crop > 0 ? o.crop : default_crop, o.has_labels() ? SegmenterTask::max_frame_side : 0);
    for (io::PictureSet& images : domains) images = drop_undersized_frames(images, max_side);
    o.crop = VISOR_TRY(fit_crop(domains, o.crop));
    SemanticTeacher teacher = VISOR_TRY(SemanticTeacher::open(
        VISOR_TRY(WorkingFrames::of(domains[sim], io::max_picture_pixels, 0)), directories[sim], o));
    Flows flows;
    for (const Domain domain : {sim, real}) {
      if (!o.flow[domain].empty())
        flows[domain] = VISOR_TRY(io::FlowSet::open(domains[domain], directories[domain], o.flow[domain]));
    }
    PaperTask task(std::move(domains), std::move(teacher), o, run.group, std::move(flows));
    return train::run(task, run);
  }

  train::Settings settings() const override {
    train::Settings all = GogglesTask::settings();
    if (!options.has_flow()) return all;
    for (const std::optional<io::FlowSet>& flows : flows_) {
      const std::string source = flows ? text(train::format_setting(options.flow_weight),
                                              schema::setting_text::flow_source, flows->fingerprint())
                                       : schema::setting_text::none;
      all[schema::setting::temporal] += source + ";";
    }
    return all;
  }
  std::vector<std::string> loss_names() const override { return learner_.loss_names(); }
  StateDict state() const override { return learner_.state_dict(); }
  void archive(train::Archive& archive) override { learner_.archive(archive); }

  Result<Tensor> step(Index step_index) override {
    if (step_index == sign_check_step && VISOR_TRY(is_negative())) learner_.invert();
    Scores scores;
    if (const Segmenter* segmenter = VISOR_TRY(teacher.segmenter())) {
      const Index factor = shrink_factor(domains[sim].picture_size(0), segmenter->working_pixels);
      scores = [=](const Tensor& crops) { return segmenter->network(shrunk(crops, std::min(factor, crops.size(1)))); };
    }
    Rng rng = rng_for(update_stream, step_index);
    return learner_.step(step_index, VISOR_TRY(frames_.take(step_index)), rng, scores);
  }

 private:
  /// No loss tells a translation from its photographic negative. By this step, training has leant one way.
  static constexpr Index sign_check_step = 700;

  PaperTask(Domains images, SemanticTeacher semantic_teacher, const GogglesOptions& o, const train::Group& group,
            Flows flows)
      : GogglesTask(std::move(images), std::move(semantic_teacher), o, group.rank),
        flows_(std::move(flows)),
        learner_(o, group),
        frames_([this](Index step_index) { return draw_frames(step_index); },
                domains[sim].all_cached() && domains[real].all_cached() ? 0 : 4) {}

  const Translator& generator(Domain from) const override { return learner_.generator(from); }
  Result<Tensor> shown_part(Domain domain, Index frame, Size2 size) const override {
    const auto image = VISOR_TRY(domains[domain].load(frame));
    return to_tensor(*image, (image->size.height - size.height) / 2, (image->size.width - size.width) / 2, size);
  }

  Result<bool> is_negative() const {
    constexpr Index frames = 16;
    const NoGrad no_grad;
    double correlation = 0;
    for (Index k = 0; k < frames; ++k) {
      const Tensor x = VISOR_TRY(shown_part(real, k * domains[real].size() / frames, options.crop)).to(options.device);
      correlation += brightness_correlation(x, learner_.generator(real)(x));
    }
    return correlation < 0;
  }

  /// Pairs of frames, one of each domain, cropped at the same place: sky is then compared with sky, and road with road.
  Result<PaperLearner::Batch> draw_frames(Index step_index) const {
    Rng rng = rng_for(frame_stream, step_index);
    const Index side = options.crop + PaperLearner::max_shift;
    const auto start = [side](float fraction, Index size) {
      return window_start(fraction, std::max<Index>(size - side, 0));
    };
    PaperLearner::Batch batch;
    std::array<std::vector<Tensor>, 2> crops, next_frames;
    for (Index k = 0; k < options.batch; ++k) {
      const float down = rng.uniform(), across = rng.uniform();
      for (const Domain domain : {sim, real}) {
        const std::optional<io::FlowSet>& flows = flows_[domain];
        const Index drawn = rng.below(flows ? flows->size() : domains[domain].size());
        const Index frame = flows ? flows->first_frame(drawn) : drawn;
        const auto image = VISOR_TRY(domains[domain].load(frame));
        const Index top = start(down, image->size.height), left = start(across, image->size.width);
        crops[domain].push_back(to_tensor(*image, top, left, side));
        if (!flows) continue;
        next_frames[domain].push_back(to_tensor(*VISOR_TRY(domains[domain].load(frame + 1)), top, left, options.crop));
        batch.next_frames[domain].flows.push_back(crop_flow(VISOR_TRY(flows->load(drawn)), top, left, options.crop));
      }
    }
    const OneThread beside_the_step;
    batch.frames = {cat(crops[sim]), cat(crops[real])};
    for (const Domain domain : {sim, real}) {
      if (flows_[domain]) batch.next_frames[domain].frames = cat(next_frames[domain]);
    }
    batch.offset = {1 + rng.below(PaperLearner::max_shift), 1 + rng.below(PaperLearner::max_shift)};
    return batch;
  }

  Flows flows_;
  PaperLearner learner_;
  train::Prefetcher<Result<PaperLearner::Batch>> frames_;
};

}  // namespace visor::vision::detail
