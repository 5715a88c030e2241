// Environments that change another's observations or actions.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "visor/image/resize.hpp"
#include "visor/rl/env.hpp"

namespace visor::rl {

/// Passes everything through. A wrapper overrides what it changes.
class Wrapper : public Env {
 public:
  explicit Wrapper(EnvPointer env) : inner(std::move(env)), inner_space(inner->observation_space()) {}

  Space observation_space() const override { return inner_space; }
  Space action_space() const override { return inner->action_space(); }
  Result<Observation> reset(std::uint64_t seed) override { return seen(VISOR_TRY(inner->reset(seed))); }
  Result<Step> step(const Action& action) override {
    Step step = VISOR_TRY(inner->step(action));
    step.observation = VISOR_TRY(seen(std::move(step.observation)));
    return step;
  }
  Result<Image> render() override { return inner->render(); }
  Result<Image> labels() const override { return inner->labels(); }
  Result<Flow> flow() const override { return inner->flow(); }
  bool is_repeatable() const override { return inner->is_repeatable(); }
  double get_step_time() const override { return inner->get_step_time(); }

 protected:
  virtual Observation observe(Observation observation) { return observation; }

  EnvPointer inner;
  Space inner_space;

 private:
  Result<Observation> seen(Observation observation) {
    VISOR_TRY(check_fits(observation, inner_space));
    return observe(std::move(observation));
  }
};

/// Keeps one channel of RGB pixels, or their brightness.
class ChooseChannel : public Wrapper {
 public:
  ChooseChannel(EnvPointer env, Channels channel) : Wrapper(std::move(env)), channel_(channel) {
    require(inner_space.is_pixels() && inner_space.shape[2] == 3 && channel != Channels::all,
            "ChooseChannel: expected RGB pixels and one channel");
  }
  Space observation_space() const override { return Space::pixels({inner_space.shape[0], inner_space.shape[1]}, 1); }

 private:
  Observation observe(Observation rgb) override {
    std::vector<std::uint8_t> kept(rgb.pixels.size() / 3);
    keep_channel(rgb.pixels.data(), std::ssize(kept), channel_, kept.data());
    return {.pixels = std::move(kept)};
  }

  Channels channel_;
};

class Resize : public Wrapper {
 public:
  Resize(EnvPointer env, Size2 size) : Wrapper(std::move(env)), size_(size) {
    require(inner_space.is_pixels() && size.height > 0 && size.width > 0, "Resize: expected pixels and a size");
  }
  Space observation_space() const override { return Space::pixels(size_, inner_space.shape[2]); }

 private:
  Observation observe(Observation original) override {
    const Shape& shape = inner_space.shape;
    std::vector<std::uint8_t> resized(size_.height * size_.width * shape[2]);
    resize_bytes(original.pixels.data(), {shape[0], shape[1]}, shape[2], resized.data(), size_);
    return {.pixels = std::move(resized)};
  }

  Size2 size_;
};

/// The last few frames, as more channels. Those from before the episode began are zeros.
class FrameStack : public Wrapper {
 public:
  FrameStack(EnvPointer env, Index frames) : Wrapper(std::move(env)), space_(inner_space) {
    require(frames > 0 && space_.frames == 1,
            "FrameStack: expected a positive count, and frames that are not stacked yet");
    space_.frames = frames;
    space_.shape[space_.shape.rank() - 1] *= frames;
  }
  Space observation_space() const override { return space_; }
  Result<Observation> reset(std::uint64_t seed) override {
    stack_ = blank_observation(space_);
    return Wrapper::reset(seed);
  }

 private:
  Observation observe(Observation newest) override {
    require(!stack_.bytes().empty(), "FrameStack: call reset() first");
    push_frame(get_stack_layout(space_), stack_.bytes().data(), newest.bytes().data(), stack_.bytes().data());
    return stack_;
  }

  Space space_;
  Observation stack_;
};

/// Discrete actions, each of which stands for one listed action of the environment inside.
class RemapActions : public Wrapper {
 public:
  RemapActions(EnvPointer env, std::vector<Action> actions) : Wrapper(std::move(env)), actions_(std::move(actions)) {}
  Space action_space() const override { return Space::discrete(std::ssize(actions_)); }
  Result<Step> step(const Action& action) override {
    return inner->step(actions_[choice_of(action, std::ssize(actions_))]);
  }

 private:
  std::vector<Action> actions_;
};

/// What is done to an environment's observations before a policy sees them. A policy's file holds its own.
struct Preprocessing {
  Channels channels = Channels::all;
  Size2 size = 0;  ///< 0 keeps the size
  Index frames = 1;

  /// The action-space paper's: 80x60, one channel, four frames. Colour, as in the goggles' paper, comes unstacked.
  static Preprocessing for_pixels(Channels channel = Channels::grey) {
    return {channel, {60, 80}, channel == Channels::all ? 1 : 4};
  }

  VISOR_API Result<EnvPointer> wrap(EnvPointer env) const;
};

#ifdef VISOR_TRAINER_DEFINITIONS
VISOR_API Result<EnvPointer> Preprocessing::wrap(EnvPointer env) const {
  const Space space = env->observation_space();
  if (!space.is_pixels() && (channels != Channels::all || size != 0))
    return error(ErrorCode::invalid_argument, "expected pixels, but the environment gives ", space);
  if (size != 0 && space.shape[0] <= 4 && space.shape[2] > 4)
    return error(ErrorCode::invalid_argument, "pixels of shape ", space.shape,
                 " look channels-first; expected [height, width, channels]");
  if (frames < 1 || frames > 64)
    return error(ErrorCode::invalid_argument, "expected 1 to 64 stacked frames, found ", frames);
  if (size != 0 && (std::min(size.height, size.width) < 1 || std::max(size.height, size.width) > 4096))
    return error(ErrorCode::invalid_argument, "cannot resize frames to ", size);
  if (size != 0 && space.shape[2] > max_resized_channels)
    return error(ErrorCode::invalid_argument, "cannot resize ", space);
  if (channels != Channels::all && space.shape[2] != 1) {
    if (space.shape[2] != 3)
      return error(ErrorCode::invalid_argument, "expected RGB or grey pixels, but the environment gives ", space);
    env = std::make_unique<ChooseChannel>(std::move(env), channels);
  }
  if (size != 0 && size != Size2(space.shape[0], space.shape[1])) env = std::make_unique<Resize>(std::move(env), size);
  if (frames > 1) env = std::make_unique<FrameStack>(std::move(env), frames);
  return env;
}
#endif

}  // namespace visor::rl
