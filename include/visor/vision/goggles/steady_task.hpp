// The steady recipe's training: whole frames, at a working size.
#pragma once

#include "visor/core/host.hpp"

#include "visor/vision/goggles/task.hpp"
#include "visor/vision/steady_learner.hpp"

namespace visor::vision::detail {

class SteadyTask : public GogglesTask {
 public:
  static Result<train::Outcome> run(Domains domains, const std::array<Path, 2>& directories, GogglesOptions o,
                                    const train::RunOptions& run, Index cache_bytes) {
    auto [frames, window] = VISOR_TRY(shrink_domains(domains, directories, o, cache_bytes));
    const Palette palette = VISOR_TRY(frames[sim].palette(o.seed));
    SemanticTeacher teacher = VISOR_TRY(SemanticTeacher::open(frames[sim], directories[sim], o));
    SteadyTask task(std::move(domains), std::move(teacher), o, run.group, std::move(frames), window, palette);
    return train::run(task, run);
  }

  std::vector<std::string> loss_names() const override { return learner_.loss_names(); }
  StateDict state() const override { return learner_.state_dict(); }

  Result<Tensor> step(Index step_index) override {
    SteadyLearner::SemanticLoss semantic;
    if (learner_.is_semantic_step(step_index) && VISOR_TRY(teacher.segmenter()) != nullptr)
      semantic = [this](const Tensor& x, const Tensor& translated) { return teacher.loss(x, translated); };
    Rng rng = rng_for(update_stream, step_index);
    return learner_.step(step_index, VISOR_TRY(draw_frames(step_index)), semantic, rng);
  }

 private:
  SteadyTask(Domains images, SemanticTeacher semantic_teacher, const GogglesOptions& o, const train::Group& group,
             std::vector<WorkingFrames> frames, Size2 window, Palette palette)
      : GogglesTask(std::move(images), std::move(semantic_teacher), o, group.rank),
        frames_(std::move(frames)),
        window_(window),
        palette_(std::move(palette)),
        learner_(o, group) {}

  const Translator& generator(Domain from) const override { return learner_.generator(from); }
  Result<Tensor> shown_part(Domain domain, Index frame, Size2 size) const override {
    return resize(to_tensor(*VISOR_TRY(domains[domain].load(frame))), size, Interpolation::area);
  }

  Result<SteadyLearner::Batch> draw_frames(Index step_index) const {
    Rng rng = rng_for(frame_stream, step_index);
    const Size2 size(window_.height - shift_margin, window_.width - shift_margin);
    const Size2 offset{1 + rng.below(shift_margin - 1), 1 + rng.below(shift_margin - 1)},
        start{rng.below(2), rng.below(2)};
    std::array<std::vector<Tensor>, 2> frames;
    std::vector<Tensor> shifted, plain, augmented;
    for (Index k = 0; k < options.batch; ++k) {
      const float down = rng.uniform(), across = rng.uniform();
      const auto draw = [&](Domain domain, Size2 window) -> Result<Tensor> {
        return window_at(VISOR_TRY(frames_[domain].load(rng.below(frames_[domain].count()))), down, across, window);
      };
      const auto either_way = [&](const Tensor& x) { return rng.below(2) == 0 ? mirrored(x) : contiguous(x); };
      for (const Domain domain : {sim, real}) {
        const Tensor x = either_way(VISOR_TRY(most_varied(3, [&] { return draw(domain, window_); })));
        frames[domain].push_back(contiguous(crop(x, start.height, start.width, size)));
        if (domain == real) shifted.push_back(crop(x, start.height + offset.height, start.width + offset.width, size));
      }
      // A recording has few close-ups, but a robot ends each task with one.
      const float zoom = rng.below(2) == 0 ? 1 : rng.uniform(1, 3);
      const auto draw_near = [&]() -> Result<Tensor> {
        return zoomed(VISOR_TRY(draw(sim, size)), zoom, rng.uniform());
      };
      const Tensor& x = plain.emplace_back(either_way(VISOR_TRY(most_varied(8, draw_near))));
      augmented.push_back(augment_image(x, palette_.regions(x), Palette::size, rng));
    }
    const auto joined = [this](const std::vector<Tensor>& parts) { return cat(parts).to(options.device); };
    return SteadyLearner::Batch{joined(frames[sim]), joined(frames[real]), joined(shifted), offset,
                                joined(plain),       joined(augmented)};
  }

  std::vector<WorkingFrames> frames_;  ///< by Domain
  Size2 window_;
  Palette palette_;
  SteadyLearner learner_;
};

}  // namespace visor::vision::detail
