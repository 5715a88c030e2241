// The sheets that a run writes to samples/: a few frames, each above its translation.
#pragma once

#include <functional>

#include "visor/io/picture_set.hpp"
#include "visor/ops/indexing.hpp"
#include "visor/ops/spatial.hpp"
#include "visor/vision/translator.hpp"

namespace visor::vision::detail {

inline constexpr Index sheet_columns = 4;

inline Index shown_frame(const io::PictureSet& frames, Index column) { return column * frames.size() / sheet_columns; }

/// The largest size, up to `max_size`, that fits every frame shown.
inline Size2 sheet_cell(const io::PictureSet& frames, Size2 max_size = {480, 640}) {
  for (Index column = 0; column < sheet_columns; ++column) {
    const Size2 size = frames.picture_size(shown_frame(frames, column));
    max_size = {std::min(max_size.height, size.height), std::min(max_size.width, size.width)};
  }
  return max_size;
}

/// cell(i) gives frame i at the cell's size.
inline Result<Tensor> sheet_rows(const io::PictureSet& frames, const std::function<Result<Tensor>(Index)>& cell,
                                 const Translator& translator, Device device) {
  const NoGrad no_grad;
  std::vector<Tensor> pairs;
  for (Index column = 0; column < sheet_columns; ++column) {
    const Tensor x = VISOR_TRY(cell(shown_frame(frames, column))).to(device);
    pairs.push_back(cat({x, crop(translator(x), 0, 0, get_image_size(x))}, 1));
  }
  return cat(pairs, 2);
}

}  // namespace visor::vision::detail
