// One update of the paper's goggles: two generators that translate each way, and a discriminator for each domain.
#pragma once

#include "visor/core/host.hpp"

#include <array>
#include <string>
#include <vector>

#include "visor/core/schema.hpp"
#include "visor/ops/indexing.hpp"
#include "visor/optim/schedules.hpp"
#include "visor/tensor/replay.hpp"
#include "visor/train/archive.hpp"
#include "visor/train/distributed_optimizer.hpp"
#include "visor/vision/cyclegan.hpp"
#include "visor/vision/goggles/image_pool.hpp"
#include "visor/vision/goggles_options.hpp"
#include "visor/vision/temporal.hpp"

namespace visor::vision {

class PaperLearner {
 public:
  /// Shifts go up to one less than the generator's stride: a whole stride moves its output exactly already.
  static constexpr Index max_shift = Generator::stride - 1;

  /// The same crops of the next frames in their sequences.
  struct NextFrames {
    Tensor frames;
    std::vector<Flow> flows;
  };

  struct Batch {
    std::array<Tensor, 2> frames;                ///< per domain, [batch, crop + max_shift, crop + max_shift, 3]
    Size2 offset;                                ///< for the shift loss: 1 to max_shift down, and across
    std::array<NextFrames, 2> next_frames = {};  ///< for the temporal loss, in a domain that has flow
  };

  /// options.crop must be set.
  explicit PaperLearner(const GogglesOptions& options, const train::Group& group = {});

  /// Translates out of a domain: generator(real) is the goggles.
  const Generator& generator(Domain from) const { return sides_[from].generator; }

  std::vector<std::string> loss_names() const;

  /// Update `step_index` of options.steps. Returns the unweighted losses, each the mean of the two directions.
  Tensor step(Index step_index, const Batch& batch, Rng& rng, const Scores& segmenter = {});

  StateDict state_dict() const;

  /// Turns the goggles G into -G, and the way back F(x) into F(-x). A pair that undid each other still does.
  void invert() const;

  /// The image pools are not in state_dict(), as each rank has its own.
  void archive(train::Archive& archive) const;

 private:
  enum Loss { adversarial, cycle, identity, shift, discriminator, semantic, temporal };

  /// What belongs to one domain. The tensors stay in place from step to step, as Replay needs.
  struct Side {
    Generator generator;          ///< from this domain to the other
    Discriminator discriminator;  ///< tells this domain's frames from imitations
    ImagePool pool;
    Tensor frame, generated;  ///< this step's genuine frame, and the imitation that the discriminator will see

    Side(const GogglesOptions& o, Domain domain)
        : generator(o.generator, Rng(o.seed).fork(domain)),
          discriminator(o.discriminator_width, Rng(o.seed).fork(2 + domain)),
          pool(50, {o.crop, o.crop, 3}, o.device),
          frame(empty({o.batch, o.crop + max_shift, o.crop + max_shift, 3}, o.device)),
          generated(empty({o.batch, o.crop, o.crop, 3}, o.device)) {}
  };

  Tensor record_loss(Domain domain, Index loss_index, const Tensor& loss) const;

  /// L = L_adversarial + the weighted cycle, identity, shift, semantic and temporal losses, for each direction.
  void update_generators(const Batch& batch, const Scores& segmenter);

  /// They apply to one direction. Both rows record them, so that the rows' mean is their value.
  Tensor add_extra_losses(Tensor loss, const Tensor& x, const Tensor& translated) const;

  void update_discriminators();

  GogglesOptions options_;
  std::array<Side, 2> sides_;
  train::DistributedOptimizer generators_, discriminators_;
  Tensor losses_;  ///< [domain, Loss]
  Replay generator_replay_, discriminator_replay_;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API PaperLearner::PaperLearner(const GogglesOptions& options, const train::Group& group)
    : options_(options.resolve_defaults(GogglesRecipe::paper)),
      sides_{Side(options_, sim), Side(options_, real)},
      generators_({&sides_[sim].generator, &sides_[real].generator}, options.device, {.beta1 = 0.5}, group),
      discriminators_({&sides_[sim].discriminator, &sides_[real].discriminator}, options.device, {.beta1 = 0.5}, group),
      losses_(zeros({2, std::ssize(loss_names())}, options.device)),
      generator_replay_(group.size == 1 && !options.has_flow() && options.extra_losses.empty()),
      discriminator_replay_(group.size == 1) {}

VISOR_API std::vector<std::string> PaperLearner::loss_names() const {
  std::vector<std::string> names = {"adversarial", "cycle", "identity", "shift", "discriminator"};
  if (options_.has_labels() || options_.has_flow()) names.insert(names.end(), {"semantic", "temporal"});
  return append_loss_names(names, options_.extra_losses);
}

VISOR_API Tensor PaperLearner::step(Index step_index, const Batch& batch, Rng& rng, const Scores& segmenter) {
  const double rate = options_.lr * optim::linear_decay(step_index, options_.steps, options_.steps / 2);
  generators_.adam.set_lr(rate);
  discriminators_.adam.set_lr(rate);
  for (const Domain domain : {sim, real}) copy_(sides_[domain].frame, batch.frames[domain]);

  const Size2 offset = batch.offset;
  generator_replay_.run(
      options_.device, [&] { update_generators(batch, segmenter); }, offset.height * Generator::stride + offset.width);
  for (Side& side : sides_) side.pool.exchange_(side.generated, rng);
  discriminator_replay_.run(options_.device, [&] { update_discriminators(); });
  return mean(losses_, 0);
}

VISOR_API StateDict PaperLearner::state_dict() const {
  StateDict state;
  add_state(state, schema::vision_state::generator_from_sim, sides_[sim].generator.state_dict());
  add_state(state, schema::vision_state::generator_from_real, sides_[real].generator.state_dict());
  add_state(state, schema::vision_state::discriminator_of_sim, sides_[sim].discriminator.state_dict());
  add_state(state, schema::vision_state::discriminator_of_real, sides_[real].discriminator.state_dict());
  add_state(state, schema::vision_state::generator_adam, generators_.adam.state_dict());
  add_state(state, schema::vision_state::discriminator_adam, discriminators_.adam.state_dict());
  return state;
}

VISOR_API void PaperLearner::invert() const {
  generator(real).negate_output();
  generator(sim).negate_input();
}

VISOR_API void PaperLearner::archive(train::Archive& archive) const {
  for (const Domain domain : {sim, real}) {
    const std::string pool = domain == sim ? schema::vision_state::pool_of_sim : schema::vision_state::pool_of_real;
    for (const auto& [name, tensor] : sides_[domain].pool.state_dict()) archive.tensor(text(pool, ".", name), tensor);
    archive.check(pool, sides_[domain].pool.is_valid());
  }
}

VISOR_API Tensor PaperLearner::record_loss(Domain domain, Index loss_index, const Tensor& loss) const {
  copy_(select(select(losses_, 0, domain), 0, loss_index), loss.detach());
  return loss;
}

VISOR_API void PaperLearner::update_generators(const Batch& batch, const Scores& segmenter) {
  const Size2 offset = batch.offset;
  discriminators_.freeze(true);
  const GogglesOptions& o = options_;
  for (const Domain from : {sim, real}) {
    const Side &source = sides_[from], &target = sides_[1 - from];
    const Tensor x = crop(source.frame, 0, 0, o.crop),
                 shifted = crop(source.frame, offset.height, offset.width, o.crop);
    const Tensor outputs = source.generator(o.shift_weight > 0 ? cat({x, shifted}) : x),
                 generated = slice(outputs, 0, 0, o.batch);
    copy_(target.generated, generated.detach());

    Tensor loss = record_loss(from, adversarial, adversarial_loss(target.discriminator(generated), true, o.gan));
    loss = loss + o.cycle_weight * record_loss(from, cycle, cycle_loss(target.generator, generated, x));
    if (o.identity_weight > 0)
      loss = loss + o.identity_weight * record_loss(from, identity, identity_loss(target.generator, x));
    if (o.shift_weight > 0)
      loss =
          loss + o.shift_weight * record_loss(from, shift, shift_loss(generated, slice(outputs, 0, o.batch), offset));
    if (segmenter)
      loss = loss + o.semantic_weight * record_loss(from, semantic, paper_semantic_loss(segmenter, x, generated));
    if (const auto& [next, flows] = batch.next_frames[from]; !flows.empty())
      loss = loss + o.flow_weight * record_loss(from, temporal,
                                                temporal_loss(generated, source.generator(next.to(o.device)), flows));
    if (from == real) loss = add_extra_losses(loss, x, generated);
    loss.backward();  // now, so that only one direction's activations are held at a time
  }
  generators_.step();
}

VISOR_API Tensor PaperLearner::add_extra_losses(Tensor loss, const Tensor& x, const Tensor& translated) const {
  Index column = losses_.size(1) - std::ssize(options_.extra_losses);
  for (const ExtraLoss& extra : options_.extra_losses) {
    loss = loss + extra.weight * record_loss(sim, column, record_loss(real, column, extra.evaluate(x, translated)));
    ++column;
  }
  return loss;
}

VISOR_API void PaperLearner::update_discriminators() {
  discriminators_.freeze(false);
  for (const Domain domain : {sim, real}) {
    const Side& side = sides_[domain];
    const Tensor scores = side.discriminator(cat({crop(side.frame, 0, 0, options_.crop), side.generated}));
    record_loss(domain, discriminator,
                discriminator_loss(slice(scores, 0, 0, options_.batch), slice(scores, 0, options_.batch), options_.gan))
        .backward();
  }
  discriminators_.step();
}

}  // namespace visor::vision
#endif
