// The temporal loss of Huang et al. (2017): a point that moves from one frame to the next should keep its colour.
#pragma once

#include "visor/image/flow.hpp"
#include "visor/ops/indexing.hpp"
#include "visor/ops/reductions.hpp"

namespace visor::vision {

/// c(p) (second(p + flow(p)) - first(p)), with c = 1 where the flow is trusted and `second` read bilinearly.
/// Both are [1, height, width, channels], as the result is.
VISOR_API Tensor temporal_difference(const Tensor& first, const Tensor& second, const Flow& flow);

/// The mean square of that, over all the elements. On 0..1 pixels, its root is the temporal error.
inline Tensor temporal_loss(const Tensor& first, const Tensor& second, const Flow& flow) {
  return mean(square(temporal_difference(first, second, flow)));
}

/// The mean over a batch, with a flow for each pair.
inline Tensor temporal_loss(const Tensor& first, const Tensor& second, const std::vector<Flow>& flows) {
  std::vector<Tensor> losses;
  for (const Flow& flow : flows) {
    const Index k = std::ssize(losses);
    losses.push_back(temporal_loss(slice(first, 0, k, k + 1), slice(second, 0, k, k + 1), flow));
  }
  return mean(stack(losses));
}

/// The flow between the same window of both frames.
VISOR_API Flow crop_flow(const Flow& flow, Index top, Index left, Size2 size);

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API Tensor temporal_difference(const Tensor& first, const Tensor& second, const Flow& flow) {
  const auto [height, width] = flow.size;
  require(
      first.dim() == 4 && first.shape() == second.shape() && first.shape() == Shape{1, height, width, first.size(3)},
      "temporal_difference: frames ", first.shape(), " and ", second.shape(), " do not fit a flow of ", flow.size);
  const Index pixels = height * width;
  require(pixels <= 1 << 24, "temporal_difference: a frame of ", flow.size, " is past the limit of 2^24 pixels");
  std::vector<float> sources(4 * pixels), weights(4 * pixels), trusted(flow.trusted.begin(), flow.trusted.end());
  for (Index i = 0; i < pixels; ++i) {
    if (flow.trusted[i] == 0) continue;
    const float right = flow.motion[2 * i], down = flow.motion[2 * i + 1];
    const float across = right - std::floor(right), below = down - std::floor(down);
    for (Index corner = 0; corner < 4; ++corner) {
      const Index row = std::clamp<Index>(i / width + std::lround(std::floor(down)) + corner / 2, 0, height - 1);
      const Index column = std::clamp<Index>(i % width + std::lround(std::floor(right)) + corner % 2, 0, width - 1);
      sources[corner * pixels + i] = static_cast<float>(row * width + column);
      weights[corner * pixels + i] = (corner / 2 == 1 ? below : 1 - below) * (corner % 2 == 1 ? across : 1 - across);
    }
  }
  const Device device = first.device();
  const Tensor corners = index_select(reshape(second, {pixels, -1}), 0, tensor(sources, {4 * pixels}, device));
  const Tensor warped = sum(reshape(corners * tensor(weights, {4 * pixels, 1}, device), {4, -1}), 0);
  return reshape(warped, first.shape()) - first * tensor(trusted, {height, width, 1}, device);
}

VISOR_API Flow crop_flow(const Flow& flow, Index top, Index left, Size2 size) {
  Flow part(size);
  for (Index i = 0; i < size.height * size.width; ++i) {
    const Index from = (top + i / size.width) * flow.size.width + left + i % size.width;
    if (flow.trusted[from] != 0) part.set(i, flow.motion[2 * from], flow.motion[2 * from + 1]);
  }
  return part;
}

}  // namespace visor::vision
#endif
