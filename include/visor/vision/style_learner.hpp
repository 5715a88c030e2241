// One update of a style network ("VR Goggles for Robots", section 4.1).
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/optim/schedules.hpp"
#include "visor/tensor/replay.hpp"
#include "visor/train/distributed_optimizer.hpp"
#include "visor/vision/goggles_losses.hpp"
#include "visor/vision/style_losses.hpp"
#include "visor/vision/style_options.hpp"
#include "visor/vision/temporal.hpp"

namespace visor::vision {

class StyleLearner {
 public:
  static constexpr Index max_shift = StyleNetwork::stride - 1;

  struct Batch {
    Tensor frames;  ///< [batch, crop, crop, 3]
    /// For the shift loss, the same frames `offset` further down and right. For the flow loss, the next frames.
    Tensor partners = {};
    Size2 offset = {};
    std::vector<Flow> flows = {};
  };

  /// `network` is on options.device already.
  StyleLearner(const StyleOptions& o, LossNetwork network, const Tensor& style_picture, const train::Group& group = {});

  const StyleNetwork& network() const { return network_; }
  static std::vector<std::string> loss_names() { return {"content", "style", "variation", "steady"}; }

  StateDict state_dict() const;

  /// Update `number` of options.steps. Returns the unweighted losses.
  Tensor step(Index number, const Batch& batch);

 private:
  /// L = L_content + the weighted style, total-variation, and shift or flow losses.
  void update(const Batch& batch);

  StyleOptions options_;
  LossNetwork loss_network_;
  StyleTarget target_;
  StyleNetwork network_;
  train::DistributedOptimizer optimizer_;
  Tensor inputs_, losses_;  ///< they stay in place from step to step, as Replay needs
  Replay replay_;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API StyleLearner::StyleLearner(const StyleOptions& o, LossNetwork network, const Tensor& style_picture,
                                     const train::Group& group)
    : options_(o),
      loss_network_(std::move(network)),
      target_(loss_network_, style_picture.to(o.device)),
      network_(o.network, Rng(o.seed)),
      optimizer_({&network_}, o.device, {}, group),
      inputs_(empty({(o.steady == Steady::none ? 1 : 2) * o.batch, o.crop, o.crop, 3}, o.device)),
      losses_(zeros({4}, o.device)),
      replay_(group.size == 1 && o.steady != Steady::flow) {}

VISOR_API StateDict StyleLearner::state_dict() const {
  StateDict state = network_.state_dict();
  add_state(state, schema::vision_state::adam, optimizer_.adam.state_dict());
  return state;
}

VISOR_API Tensor StyleLearner::step(Index number, const Batch& batch) {
  const StyleOptions& o = options_;
  optimizer_.adam.set_lr(o.lr * optim::linear_decay(number, o.steps, o.steps / 2));
  copy_(slice(inputs_, 0, 0, o.batch), batch.frames);
  if (o.steady != Steady::none) copy_(slice(inputs_, 0, o.batch), batch.partners);
  replay_.run(o.device, [&] { update(batch); }, batch.offset.height * StyleNetwork::stride + batch.offset.width);
  return clone(losses_);
}

VISOR_API void StyleLearner::update(const Batch& batch) {
  const StyleOptions& o = options_;
  const Tensor frames = slice(inputs_, 0, 0, o.batch), outputs = network_(inputs_),
               styled = slice(outputs, 0, 0, o.batch);
  const Features features = loss_network_.features(styled);
  const Tensor content =
      content_loss(styled, features, frames, loss_network_.features(frames, LossNetwork::content_tap + 1));
  const Tensor style = target_.loss(styled, features), variation = total_variation(styled);
  const Tensor steady = o.steady == Steady::none    ? zeros({}, o.device)
                        : o.steady == Steady::shift ? shift_loss(styled, slice(outputs, 0, o.batch), batch.offset)
                                                    : temporal_loss(styled, slice(outputs, 0, o.batch), batch.flows);
  const float steady_weight = o.steady == Steady::shift ? o.shift_weight : o.flow_weight;
  (content + o.style_weight * style + o.variation_weight * variation + steady_weight * steady).backward();
  optimizer_.step(1);  // a blank crop makes the norms amplify, and its gradient would undo hundreds of steps
  copy_(losses_, stack({content, style, variation, steady}).detach());
}

}  // namespace visor::vision
#endif
