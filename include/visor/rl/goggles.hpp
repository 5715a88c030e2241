// A policy that looks through goggles.
#pragma once

#include "visor/core/host.hpp"

#include "visor/rl/evaluation.hpp"
#include "visor/rl/recording.hpp"
#include "visor/vision/goggles.hpp"

namespace visor::rl {

/// A picture to one of the same size, such as vision::Goggles.
using ImageTransform = std::function<Image(const Image&)>;

class TransformObservation : public Wrapper {
 public:
  TransformObservation(EnvPointer env, ImageTransform transform)
      : Wrapper(std::move(env)), transform_(std::move(transform)) {}

  /// The environment's own picture, and beside it what the policy sees.
  Result<Image> render() override;

 private:
  Observation observe(Observation camera) override {
    transformed_ = transform_(as_picture(camera, inner_space).value());
    return {.pixels = transformed_.bytes};
  }

  ImageTransform transform_;
  Image transformed_;
};

/// The same world, with each camera frame passed through `transform` before any other preprocessing.
VISOR_API World through(World world, const ImageTransform& transform);

/// What the policy does when it has seen this picture for as long as it remembers.
VISOR_API Result<Action> action_for(const Policy& policy, const Image& picture);

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

VISOR_API Result<Image> TransformObservation::render() {
  const Image own = VISOR_TRY(inner->render());
  return to_image(cat({to_tensor(own), resize(to_tensor(transformed_), own.size)}, 2));
}

VISOR_API World through(World world, const ImageTransform& transform) {
  world.make = [transform, make = world.make]() -> Result<EnvPointer> {
    EnvPointer env = VISOR_TRY(make());
    const Space space = env->observation_space();
    const Size2 size = VISOR_TRY(as_picture(blank_observation(space), space)).size;
    if (std::min(size.height, size.width) < vision::Translator::min_size)
      return error(ErrorCode::invalid_argument, "the camera is ", size, "; goggles need at least ",
                   Size2(vision::Translator::min_size));
    return EnvPointer(std::make_unique<TransformObservation>(std::move(env), transform));
  };
  return world;
}

VISOR_API Result<Action> action_for(const Policy& policy, const Image& picture) {
  struct Still : Env {
    const Image& picture;
    explicit Still(const Image& shown) : picture(shown) {}
    Space observation_space() const override { return Space::pixels(picture.size, 3); }
    Space action_space() const override { return Space::discrete(1); }
    Result<Observation> reset(std::uint64_t /*seed*/) override { return Observation{.pixels = picture.bytes}; }
    Result<Step> step(const Action& /*action*/) override { return Step{{.pixels = picture.bytes}}; }
  };
  const EnvPointer env = VISOR_TRY(preprocessed_for(policy.spec(), {maker_of<Still>(std::cref(picture))}));
  Observation observation = VISOR_TRY(env->reset(0));
  for (Index k = 1; k < policy.spec().preprocessing.frames; ++k) observation = VISOR_TRY(env->step({0})).observation;
  return policy.act(observation);
}

}  // namespace visor::rl
#endif
