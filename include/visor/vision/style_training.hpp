// Trains a style network on crops of a folder's frames.
#pragma once

#include "visor/core/host.hpp"

#include "visor/train/loop.hpp"
#include "visor/vision/style.hpp"
#include "visor/vision/style_options.hpp"

namespace visor::vision {

/// Trains in run.folder, or goes on from the checkpoint there. Every file is checked before the first step.
VISOR_API Result<train::Outcome> train_style(const Path& style, const Path& frame_folder, StyleOptions options,
                                             const train::RunOptions& run);

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/vision/data/frame_selection.hpp"
#include "visor/vision/style/task.hpp"

namespace visor::vision {

VISOR_API Result<train::Outcome> train_style(const Path& style, const Path& frame_folder, StyleOptions options,
                                             const train::RunOptions& run) {
  VISOR_TRY(options.check());
  VISOR_TRY(train::check_outside(run.folder, {frame_folder}));
  const LossNetwork loss_network = VISOR_TRY(LossNetwork::load(options.weights, options.device));
  const Tensor style_picture = VISOR_TRY(read_style_picture(style, options.style_size));
  io::PictureSet frames = VISOR_TRY(io::PictureSet::open_directory(frame_folder));
  frames = drop_undersized_frames(frames, options.crop);
  VISOR_TRY(check_frame_sizes(frames, 32, "the smallest possible crop"));
  for (Index i = 0; i < frames.size(); ++i) {
    const Index side = std::min(frames.picture_size(i).height, frames.picture_size(i).width);
    options.crop = std::min(options.crop, side / StyleNetwork::stride * StyleNetwork::stride);
  }
  std::optional<io::FlowSet> flows;
  if (options.steady == Steady::flow) {
    const Path root = options.flow.empty() ? io::FlowSet::find(frames.path(0), frame_folder) : options.flow;
    if (root.empty())
      return error(ErrorCode::not_found, frame_folder,
                   ": the flow loss needs these frames' optical flow; name it with StyleOptions::flow");
    flows = VISOR_TRY(io::FlowSet::open(frames, frame_folder, root));
  }
  detail::StyleTask task(std::move(frames), std::move(flows), loss_network, style_picture, options, run.group);
  return train::run(task, run);
}

}  // namespace visor::vision
#endif
