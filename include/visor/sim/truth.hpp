// The truth behind each pixel of a scene, and the environments that know it.
#pragma once

#include "visor/rl/env.hpp"
#include "visor/sim/scene.hpp"
#include "visor/tensor/copy.hpp"

namespace visor::sim {

struct Truth {
  Tensor labels, depth;  ///< [height, width]
  /// [height, width, 2]: how far each pixel's point moves, right and down, on the way to the other view. It is NaN for
  /// a point that is behind that camera.
  Tensor flow;
  Tensor depth_there;  ///< [height, width]: that point's depth in the other view
};

VISOR_API Truth truth(const Scene& scene, const Projection& view, const Projection& other);

/// A pixel is trusted if the other camera sees the same point: inside its picture, with nothing in front.
VISOR_API Flow flow_between(const Scene& scene, const Projection& view, const Projection& other);

/// An environment whose observations are pictures of a scene.
class SceneEnv : public rl::Env {
 public:
  virtual const Scene& scene() const = 0;
  /// The camera of the latest observation, and that of the one before.
  virtual std::array<Projection, 2> views() const = 0;

  /// Labels and depth of the latest observation, and its flow back to the one before.
  Truth truth() const { return sim::truth(scene(), views()[0], views()[1]); }

  Result<Image> labels() const override;
  Result<Flow> flow() const override { return flow_between(scene(), views()[1], views()[0]); }
  bool is_repeatable() const override { return true; }
};

}  // namespace visor::sim

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::sim {

VISOR_API Truth truth(const Scene& scene, const Projection& view, const Projection& other) {
  const auto [height, width] = view.size;
  Truth truth = {empty({height, width}), empty({height, width}), empty({height, width, 2}), empty({height, width})};
  float *labels = truth.labels.write(), *depth = truth.depth.write(), *flow = truth.flow.write(),
        *depth_there = truth.depth_there.write();
  trace(scene, view, [&](Index row, Index column, const Hit& hit) {
    const Point ray = view.ray(row, column);
    const Point there =
        other.project({view.eye.x + hit.depth * ray.x, view.eye.y + hit.depth * ray.y, view.eye.z + hit.depth * ray.z});
    const Index i = row * view.size.width + column;
    labels[i] = static_cast<float>(hit.label);
    depth[i] = hit.depth;
    depth_there[i] = there.z;
    flow[2 * i] = there.z > 0 ? there.x - static_cast<float>(column) : NAN;
    flow[2 * i + 1] = there.z > 0 ? there.y - static_cast<float>(row) : NAN;
  });
  return truth;
}

VISOR_API Flow flow_between(const Scene& scene, const Projection& view, const Projection& other) {
  const Truth here = truth(scene, view, other);
  const Tensor seen_there = truth(scene, other, view).depth;
  const auto [height, width] = view.size;
  Flow flow(view.size);
  for (Index i = 0; i < height * width; ++i) {
    const float right = here.flow.read()[2 * i], down = here.flow.read()[2 * i + 1], depth = here.depth_there.read()[i];
    if (!flow.set(i, right, down)) continue;
    const Index there = i + std::lround(right) + width * std::lround(down);
    if (seen_there.read()[there] < 0.9F * depth) flow.trusted[i] = 0;
  }
  return flow;
}

VISOR_API Result<Image> SceneEnv::labels() const {
  const Tensor ids = truth().labels;
  Image picture(views()[0].size);
  for (Index i = 0; i < std::ssize(picture.bytes); ++i) picture.bytes[i] = static_cast<std::uint8_t>(ids.read()[i / 3]);
  return picture;
}

}  // namespace visor::sim
#endif
