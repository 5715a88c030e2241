// The segmenter as a task of the training loop.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/ops/losses.hpp"
#include "visor/optim/schedules.hpp"
#include "visor/train/distributed_optimizer.hpp"
#include "visor/train/task.hpp"
#include "visor/vision/data/working_frames.hpp"
#include "visor/vision/segmentation/classes.hpp"
#include "visor/vision/segmenter_options.hpp"

namespace visor::vision::detail {

class SegmenterTask : public train::Task {
 public:
  /// No larger frame gives a larger window.
  static constexpr Index max_frame_side = 160;

  /// A window leaves out some of the frame, so that a class cannot be told by its place alone.
  static Result<std::shared_ptr<SegmenterTask>> of(const WorkingFrames& frames, const Classes& classes,
                                                   const SegmenterOptions& o, Size2 largest_window = {128, 96}) {
    const Size2 whole = VISOR_TRY(frames.common_window(io::max_picture_pixels, 16));
    const Size2 window(std::min(largest_window.height, whole.height / 5 * DeepLab::stride),
                       std::min(largest_window.width, whole.width / 5 * DeepLab::stride));
    return std::make_shared<SegmenterTask>(frames, classes, window, o);
  }

  SegmenterTask(WorkingFrames frames, Classes classes, Size2 window, const SegmenterOptions& o)
      : frames_(std::move(frames)),
        classes_(std::move(classes)),
        window_(window),
        options_(o),
        segmenter_{DeepLab(std::ssize(classes_.names), o.width, Rng(o.seed)), classes_.names, frames_.working_pixels()},
        optimizer_({&segmenter_.network}, o.device, {}, {}) {}

  const Segmenter& segmenter() const { return segmenter_; }

  /// Takes all the steps, with no run folder, and leaves the segmenter frozen.
  Status train_in_memory() {
    for (Index step_index = 0; step_index < steps(); ++step_index) VISOR_TRY(step(step_index));
    segmenter_.network.eval();
    optimizer_.freeze(true);
    return {};
  }

  train::Settings settings() const override {
    train::Settings all = train::get_field_settings(options_);
    all.insert({{schema::setting::trainer, schema::kind::segmenter},
                {schema::setting::frames, frames_.pictures().fingerprint()},
                {schema::setting::labels, classes_.fingerprint},
                {schema::setting::working_pixels, text(frames_.working_pixels())}});
    return all;
  }
  Index steps() const override { return options_.steps; }
  std::vector<std::string> loss_names() const override { return {"cross_entropy"}; }
  StateDict state() const override {
    StateDict state = segmenter_.network.state_dict();
    add_state(state, schema::vision_state::adam, optimizer_.adam.state_dict());
    return state;
  }

  Result<Tensor> step(Index step_index) override {
    Rng rng = Rng(options_.seed).fork(step_index);
    std::vector<Tensor> pictures, classes;
    for (Index k = 0; k < options_.batch; ++k) {
      const Index i = rng.below(frames_.count());
      const float down = rng.uniform(), across = rng.uniform();
      const Tensor whole = VISOR_TRY(frames_.load(i)), image = window_at(whole, down, across, window_);
      const Tensor truth = squeeze(window_at(unsqueeze(VISOR_TRY(classes_of(i, whole)), 3), down, across, window_), 3);
      pictures.push_back(options_.disguise ? augment_image(image, truth, segmenter_.network.classes(), rng) : image);
      // A score stands for 4x4 pixels, and learns the label of one near their middle.
      classes.push_back(
          slice(slice(truth, 1, 2, window_.height, DeepLab::stride), 2, 2, window_.width, DeepLab::stride));
    }
    const Tensor loss =
        cross_entropy(segmenter_.network(cat(pictures).to(options_.device)), cat(classes).to(options_.device));
    loss.backward();
    optimizer_.adam.set_lr(options_.lr * optim::polynomial_decay(step_index, options_.steps));
    optimizer_.step();
    return reshape(loss.detach(), {1});
  }

  Status save_model(const Path& directory) const override {
    return segmenter_.save(directory / segmenter_file_name, train::as_metadata(settings()));
  }

 private:
  /// The first few thousand are kept.
  Result<Tensor> classes_of(Index i, const Tensor& image) {
    if (const auto found = class_cache_.find(i); found != class_cache_.end()) return found->second;
    const Tensor classes = VISOR_TRY(classes_.of(i, image));
    if (std::ssize(class_cache_) * classes.numel() < Index{1} << 25) class_cache_[i] = classes;
    return classes;
  }

  WorkingFrames frames_;
  Classes classes_;
  std::map<Index, Tensor> class_cache_;
  Size2 window_;
  SegmenterOptions options_;
  Segmenter segmenter_;
  train::DistributedOptimizer optimizer_;
};

}  // namespace visor::vision::detail
