// One method's row of the paper's Figures 2 and 3.
#pragma once

#include <visor/style.hpp>

namespace figures {

using namespace visor;

/// Figure 2: a patch of a frame; then that same patch of the output, when the input has been moved by 0 to 4 pixels.
/// A steady network paints all five alike.
inline Tensor shift_row(const vision::Style& style, const Tensor& frame) {
  constexpr Index most = vision::StyleNetwork::stride;
  const Size2 window(frame.size(1) - most, frame.size(2) - most);
  const auto side = std::min<Index>({96, window.height - 2 * most, window.width - 2 * most});
  const auto patch = [&](const Tensor& x, Index shift) {
    const Tensor part = crop(x, (window.height - side) / 2 - shift, (window.width - side) / 2 - shift, side);
    return pad(resize(part.to(Device::cpu), 2 * side, Interpolation::nearest), {2, 2, 2, 2});
  };
  std::vector<Tensor> cells = {patch(frame, 0)};
  for (Index shift = 0; shift <= most; ++shift) cells.push_back(patch(style(crop(frame, shift, shift, window)), shift));
  return cat(cells, 2);
}

/// Figure 3: two consecutive frames in the style, and the map of their temporal error.
inline Tensor flicker_row(const vision::TranslatedPair& pair) {
  return cat({pair.first, pair.second, to_tensor(pair.error_map())}, 2);
}

}  // namespace figures
