// Trains a segmenter on labelled simulator frames.
#pragma once

#include "visor/core/host.hpp"

#include "visor/train/loop.hpp"
#include "visor/vision/segmenter.hpp"
#include "visor/vision/segmenter_options.hpp"

namespace visor::vision {

/// Writes run.folder / segmenter_file_name. Each frame's label has its name; see io::LabelSet.
VISOR_API Result<train::Outcome> train_segmenter(const Path& images, const Path& label_folder,
                                                 const SegmenterOptions& options, const train::RunOptions& run);

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/vision/segmentation/task.hpp"

namespace visor::vision {

VISOR_API Result<train::Outcome> train_segmenter(const Path& images, const Path& label_folder,
                                                 const SegmenterOptions& options, const train::RunOptions& run) {
  VISOR_TRY(options.check());
  if (run.group.size > 1) return error(ErrorCode::unsupported, "a segmenter trains on one rank");

  VISOR_TRY(train::check_outside(run.folder, {images, label_folder}));
  io::PictureSet pictures = VISOR_TRY(io::PictureSet::open_directory(images));
  pictures = drop_undersized_frames(pictures, detail::SegmenterTask::max_frame_side,
                                    working_pixels_for(pictures, options.working_pixels));
  const detail::Classes classes = VISOR_TRY(detail::Classes::labelled(pictures, images, label_folder));
  const WorkingFrames frames =
      VISOR_TRY(WorkingFrames::of(pictures, working_pixels_for(pictures, options.working_pixels)));
  return train::run(*VISOR_TRY(detail::SegmenterTask::of(frames, classes, options)), run);
}

}  // namespace visor::vision
#endif
