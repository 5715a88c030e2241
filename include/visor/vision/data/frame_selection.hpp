// A training window must fit every frame, so one thumbnail would shrink it for all.
#pragma once

#include <functional>

#include "visor/io/diagnostics.hpp"
#include "visor/io/picture_set.hpp"

namespace visor::vision {

/// The side that a frame must have: 3/4 of the median, and 9/10 of what nine frames in ten reach.
inline Index compute_min_side(std::vector<Index> sides) {
  std::ranges::sort(sides);
  return std::max(3 * sides[sides.size() / 2] / 4, 9 * sides[sides.size() / 10] / 10);
}

/// `frames` without those that would make the window much smaller than the others allow; a warning names them.
/// get_window(frame size) is the largest window that the trainer would use if all frames had that size.
inline io::PictureSet drop_undersized_frames(const io::PictureSet& frames,
                                             const std::function<Size2(Size2)>& get_window) {
  std::vector<Index> heights, widths;
  for (Index i = 0; i < frames.size(); ++i) {
    const Size2 window = get_window(frames.picture_size(i));
    heights.push_back(window.height);
    widths.push_back(window.width);
  }
  const Size2 min_window(compute_min_side(heights), compute_min_side(widths));
  std::vector<Index> kept;
  io::ErrorList dropped;
  for (Index i = 0; i < frames.size(); ++i) {
    if (heights[i] >= min_window.height && widths[i] >= min_window.width) {
      kept.push_back(i);
    } else {
      dropped.add(frames.path(i), error(ErrorCode::invalid_argument, "skipped, as a frame of ", frames.picture_size(i),
                                        " would shrink the training window of all the others"));
    }
  }
  // With portrait and landscape frames in similar numbers, neither kind is an outlier.
  if (2 * std::ssize(kept) < frames.size()) return frames;
  if (const Status status = dropped.to_status(); !status) io::print_warning(status.error().message);
  return frames.select(kept);
}

/// For a trainer that takes square crops with sides up to `max_crop`.
inline io::PictureSet drop_undersized_frames(const io::PictureSet& frames, Index max_crop) {
  return drop_undersized_frames(
      frames, [max_crop](Size2 size) { return Size2(std::min({size.height, size.width, max_crop})); });
}

/// Names every frame with a side under `min_side`. `requirement` says what needs that size, such as "the crop".
inline Status check_frame_sizes(const io::PictureSet& frames, Index min_side, const char* requirement) {
  return frames.check_sizes([&](Size2 size) -> Status {
    if (std::min(size.height, size.width) >= min_side) return {};
    return error(ErrorCode::invalid_argument, "the frame is ", size, ", smaller than ", requirement, " of ",
                 Size2(min_side));
  });
}

}  // namespace visor::vision
