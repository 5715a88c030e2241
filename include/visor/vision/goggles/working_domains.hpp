// Both domains' frames at one working size, for the recipes that train on whole frames.
#pragma once

#include "visor/core/host.hpp"

#include "visor/vision/goggles_options.hpp"
#include "visor/vision/segmentation/task.hpp"

namespace visor::vision::detail {

using Domains = std::array<io::PictureSet, 2>;

inline constexpr Index shift_margin = 4;  ///< pixels by which a training window exceeds the crop, for the shift loss

struct WorkingDomains {
  std::vector<WorkingFrames> frames;  ///< by Domain
  Size2 window;                       ///< the largest, up to the crop and its margin, that fits every frame
};

/// Removes undersized frames from `domains`, and lowers options.working_pixels to the smaller domain's frames.
inline Result<WorkingDomains> shrink_domains(Domains& domains, const std::array<Path, 2>& directories,
                                             GogglesOptions& options, Index cache_bytes) {
  const Index min_side = std::max<Index>(options.crop, 24);
  const Index max_side = options.crop > 0 ? options.crop + shift_margin : io::max_picture_pixels;
  // Whatever the crop, the distill recipe's teacher reads whole frames, and a segmenter large windows.
  const Index max_used_side = options.recipe == GogglesRecipe::distill ? io::max_picture_pixels
                              : options.has_labels() ? std::max(max_side, SegmenterTask::max_frame_side)
                                                     : max_side;
  for (io::PictureSet& pictures : domains) {
    pictures = drop_undersized_frames(pictures, max_used_side, working_pixels_for(pictures, options.working_pixels));
    VISOR_TRY(check_frame_sizes(pictures, min_side, options.crop > 0 ? "the crop" : "the smallest possible crop"));
  }
  Path smallest_domain;
  for (const Domain domain : {sim, real}) {
    const Index pixels = working_pixels_for(domains[domain], options.working_pixels);
    if (pixels < options.working_pixels) smallest_domain = directories[domain];
    options.working_pixels = pixels;
  }
  WorkingDomains working = {{}, max_side};
  for (const io::PictureSet& pictures : domains) {
    working.frames.push_back(VISOR_TRY(WorkingFrames::of(pictures, options.working_pixels, cache_bytes)));
    Result<Size2> common = working.frames.back().common_window(working.window, min_side);
    if (!common && !smallest_domain.empty())
      return error(common.error(), "; the frames of ", smallest_domain, " set the working size");
    working.window = VISOR_TRY(common);
  }
  return working;
}

}  // namespace visor::vision::detail
