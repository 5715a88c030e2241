// The segmenters behind the goggles' semantic loss. They are trained when first needed, which takes seconds and always
// gives the same weights, so a checkpoint does without them.
#pragma once

#include "visor/core/host.hpp"

#include "visor/vision/goggles_options.hpp"
#include "visor/vision/segmentation/task.hpp"

namespace visor::vision::detail {

class SemanticTeacher {
 public:
  /// `frames` are the simulator's.
  static Result<SemanticTeacher> open(const WorkingFrames& frames, const Path& frame_directory,
                                      const GogglesOptions& o) {
    SemanticTeacher teacher;
    const bool steady = o.recipe == GogglesRecipe::steady;
    Classes classes;
    if (!o.segmenter.empty()) {
      teacher.segmenter_ = std::make_shared<Segmenter>(VISOR_TRY(Segmenter::load(o.segmenter, o.device)));
      classes = Classes::from_segmenter(teacher.segmenter_);
    } else if (!o.labels.empty()) {
      classes = VISOR_TRY(Classes::labelled(frames.pictures(), frame_directory, o.labels));
    } else {
      return teacher;
    }
    teacher.source = classes.fingerprint;
    // Trained for longer, a teacher fits the simulator's layout and reads real frames less well.
    SegmenterOptions options = {.steps = std::clamp<Index>(o.steps / (steady ? 12 : 8), 1, 1000),
                                .disguise = steady,
                                .seed = o.seed,
                                .device = o.device};
    if (!teacher.segmenter_) {
      teacher.label_task_ = VISOR_TRY(SegmenterTask::of(frames, classes, options));
      teacher.segmenter_ = {teacher.label_task_, &teacher.label_task_->segmenter()};
    }
    if (!steady) return teacher;
    options.disguise = false;
    teacher.simulator_task_ = VISOR_TRY(SegmenterTask::of(frames, classes, options, 48));
    return teacher;
  }

  /// Null if there is no semantic loss.
  Result<const Segmenter*> segmenter() {
    for (const auto& task : {label_task_, simulator_task_}) {
      if (task && task->segmenter().network.is_training()) VISOR_TRY(task->train_in_memory());
    }
    return segmenter_.get();
  }

  /// The steady recipe's, once segmenter() has been called. That segmenter reads any look, so it cannot tell whether a
  /// class looks as it does in the simulator. The reader, like a policy, knows nothing but the simulator.
  Tensor loss(const Tensor& real, const Tensor& translated) const {
    return semantic_loss(simulator_task_->segmenter().network(translated), segmenter_->scores(real));
  }

  /// Writes the segmenter, if it has been trained here.
  Status save(const Path& directory) const {
    return label_task_ && !segmenter_->network.is_training() ? label_task_->save_model(directory) : Status();
  }

  std::string source;  ///< empty if there is no semantic loss

 private:
  std::shared_ptr<const Segmenter> segmenter_;
  std::shared_ptr<SegmenterTask> label_task_, simulator_task_;
};

}  // namespace visor::vision::detail
