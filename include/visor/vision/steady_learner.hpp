// One update of the steady recipe. docs/recipe.md has the reason for each term.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/optim/schedules.hpp"
#include "visor/train/distributed_optimizer.hpp"
#include "visor/vision/data/augmentation.hpp"
#include "visor/vision/goggles_options.hpp"

namespace visor::vision {

/// 2 e^2 + |e| / 4, levelling off past |e| = 1. The square makes a small, bright object count; |e| keeps edges sharp.
inline Tensor picture_error(const Tensor& actual, const Tensor& expected) {
  return 4 * huber_loss(actual, expected) + 0.25F * l1_loss(actual, expected);
}

/// Picture error with e^2 weighted by 1 + 5 |chroma|^2. What matters in a simulator is often small and vivid, and a
/// plain error is least when it is left grey.
inline Tensor restoration_error(const Tensor& actual, const Tensor& expected) {
  const Tensor scale = sqrt(affine(sum(square(chroma(expected)), 3, true), 5, 1));
  return picture_error(scale * actual, scale * expected);
}

/// `picture` under the smooth lighting of `other`. Light multiplies, so this works on levels with black near 0.
inline Tensor lit_like(const Tensor& picture, const Tensor& other) {
  const auto light = [](const Tensor& x) { return low_pass(mean(x, 3, true), 12) + 1.1F; };
  return (picture + 1.1F) * (light(other) / light(picture)) - 1.1F;
}

class SteadyLearner {
 public:
  /// Each is [batch, height, width, 3].
  struct Batch {
    Tensor sim, real;
    Tensor shifted_real;  ///< the same real frames, `offset` pixels further down and right
    Size2 offset;
    Tensor plain, disguised;  ///< other simulator frames, and those in disguise
  };

  using SemanticLoss = std::function<Tensor(const Tensor& real, const Tensor& translated)>;

  explicit SteadyLearner(const GogglesOptions& o, const train::Group& group = {});

  /// Out of the real domain it is the goggles: a running average of the weights, which does not swing as a GAN does.
  const SteadyGenerator& generator(Domain from) const { return from == real ? average_ : sim_to_real_; }

  std::vector<std::string> loss_names() const;

  /// The semantic loss waits until small objects have found their look, which it would keep them from.
  bool is_semantic_step(Index step_index) const { return step_index >= options_.steps * 3 / 4; }

  /// Update `step_index` of options.steps; the first half only restore. Returns the unweighted losses.
  Tensor step(Index step_index, const Batch& b, const SemanticLoss& semantic_loss, Rng& rng);

  StateDict state_dict() const;

 private:
  enum Loss { restoration, adversarial, cycle, identity, shift, semantic, discriminator, first_extra };
  static constexpr optim::AdamOptions adam = {.beta1 = 0.5, .beta2 = 0.99};

  Tensor record_loss(Index loss_index, const Tensor& loss) const;

  Tensor compute_generator_loss(const LocalDiscriminator& network, const Tensor& generated, const Tensor& noise) const;
  void backward_discriminator_loss(const LocalDiscriminator& network, const Tensor& genuine, const Tensor& generated,
                                   const Tensor& noise) const;

  /// The way back need not recover the lighting, so the goggles need not hide it in what they show.
  Tensor from_real(const Batch& b, const SemanticLoss& semantic_loss, const Tensor& noise) const;

  /// A simulator frame cannot say how a real one is lit, so that is drawn at random.
  Tensor from_sim(const Tensor& x, const Tensor& noise, Rng& rng) const;

  GogglesOptions options_;
  SteadyGenerator real_to_sim_, average_, sim_to_real_;
  LocalDiscriminator sim_shapes_, sim_texture_, real_shapes_;
  train::DistributedOptimizer generators_, discriminators_;
  Tensor losses_;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API SteadyLearner::SteadyLearner(const GogglesOptions& o, const train::Group& group)
    : options_(o.resolve_defaults(GogglesRecipe::steady)),
      real_to_sim_(o.generator, o.working_pixels, Rng(o.seed).fork(0)),
      average_(o.generator, o.working_pixels, Rng(o.seed).fork(0)),
      sim_to_real_({o.generator.width, divide_up(o.generator.blocks, 2)}, o.working_pixels, Rng(o.seed).fork(1)),
      sim_shapes_(LocalDiscriminator::shapes, o.discriminator_width, Rng(o.seed).fork(2)),
      sim_texture_(LocalDiscriminator::texture, o.discriminator_width, Rng(o.seed).fork(3)),
      real_shapes_(LocalDiscriminator::shapes, o.discriminator_width, Rng(o.seed).fork(4)),
      generators_({&real_to_sim_, &sim_to_real_}, o.device, adam, group),
      discriminators_({&sim_shapes_, &sim_texture_, &real_shapes_}, o.device, adam, group),
      losses_(zeros({std::ssize(loss_names())}, o.device)) {
  average_.to(o.device);
  average_.requires_grad_(false);
}

VISOR_API std::vector<std::string> SteadyLearner::loss_names() const {
  return append_loss_names({"restoration", "adversarial", "cycle", "identity", "shift", "semantic", "discriminator"},
                           options_.extra_losses);
}

VISOR_API Tensor SteadyLearner::step(Index step_index, const Batch& b, const SemanticLoss& semantic_loss, Rng& rng) {
  const Index steps = options_.steps, warm_up = steps / 2;
  const double rate = options_.lr * optim::linear_decay(step_index, steps, warm_up);
  generators_.adam.set_lr(rate);
  discriminators_.adam.set_lr(rate / 2);
  fill_(losses_, 0);

  const auto restoration_weight =
      static_cast<float>(2 + 2 * optim::linear_decay(step_index, warm_up + steps / 4, warm_up));
  (restoration_weight * record_loss(restoration, restoration_error(real_to_sim_(b.disguised), b.plain))).backward();
  if (step_index >= warm_up) {
    const Tensor noise = white_noise(b.sim.shape(), rng).to(options_.device);
    discriminators_.freeze(true);
    const Tensor generated_sim = from_real(b, semantic_loss, noise), generated_real = from_sim(b.sim, noise, rng);
    discriminators_.freeze(false);
    backward_discriminator_loss(sim_shapes_, b.sim, generated_sim, noise);
    backward_discriminator_loss(sim_texture_, b.sim, generated_sim, noise);
    backward_discriminator_loss(real_shapes_, b.real, generated_real, noise);
    discriminators_.step();
  }
  generators_.step();

  const float share = std::max(0.005F, 1 / static_cast<float>(step_index + 1));
  const std::vector<Tensor> averages = average_.parameters(), latest = real_to_sim_.parameters();
  for (std::size_t k = 0; k < latest.size(); ++k) add_(averages[k], share * (latest[k].detach() - averages[k]));
  return losses_;
}

VISOR_API StateDict SteadyLearner::state_dict() const {
  StateDict state;
  add_state(state, schema::vision_state::goggles, average_.state_dict());
  add_state(state, schema::vision_state::generator_from_real, real_to_sim_.state_dict());
  add_state(state, schema::vision_state::generator_from_sim, sim_to_real_.state_dict());
  add_state(state, schema::vision_state::sim_shapes, sim_shapes_.state_dict());
  add_state(state, schema::vision_state::sim_texture, sim_texture_.state_dict());
  add_state(state, schema::vision_state::real_shapes, real_shapes_.state_dict());
  add_state(state, schema::vision_state::generator_adam, generators_.adam.state_dict());
  add_state(state, schema::vision_state::discriminator_adam, discriminators_.adam.state_dict());
  return state;
}

VISOR_API Tensor SteadyLearner::record_loss(Index loss_index, const Tensor& loss) const {
  add_(select(losses_, 0, loss_index), loss.detach());
  return loss;
}

VISOR_API Tensor SteadyLearner::compute_generator_loss(const LocalDiscriminator& network, const Tensor& generated,
                                                       const Tensor& noise) const {
  return record_loss(adversarial, adversarial_loss(network.judge(generated, noise), true, options_.gan));
}

VISOR_API void SteadyLearner::backward_discriminator_loss(const LocalDiscriminator& network, const Tensor& genuine,
                                                          const Tensor& generated, const Tensor& noise) const {
  record_loss(discriminator,
              discriminator_loss(network.judge(genuine, noise), network.judge(generated, noise), options_.gan))
      .backward();
}

VISOR_API Tensor SteadyLearner::from_real(const Batch& b, const SemanticLoss& semantic_loss,
                                          const Tensor& noise) const {
  const GogglesOptions& o = options_;
  const Tensor generated = real_to_sim_(b.real);
  Tensor loss = 0.3F * compute_generator_loss(sim_shapes_, generated, noise) +
                0.5F * compute_generator_loss(sim_texture_, generated, noise);
  loss = loss +
         0.4F * o.cycle_weight * record_loss(cycle, picture_error(lit_like(sim_to_real_(generated), b.real), b.real));
  if (o.shift_weight > 0)
    loss = loss + o.shift_weight * record_loss(shift, shift_loss(generated, real_to_sim_(b.shifted_real), b.offset));
  if (semantic_loss) loss = loss + o.semantic_weight * record_loss(semantic, semantic_loss(b.real, generated));
  for (Index column = first_extra; const ExtraLoss& extra : o.extra_losses)
    loss = loss + extra.weight * record_loss(column++, extra.evaluate(b.real, generated));
  loss.backward();
  return generated.detach();
}

VISOR_API Tensor SteadyLearner::from_sim(const Tensor& x, const Tensor& noise, Rng& rng) const {
  const GogglesOptions& o = options_;
  const float exposure = 0.25F * rng.normal();
  const Tensor light = exp(0.15F * random_field(detail::get_image_size(x), 30, rng) + exposure).to(o.device);
  const Tensor generated = (sim_to_real_(x) + 1) * light + affine(mirrored(noise), 0.015F, -1);
  Tensor loss = compute_generator_loss(real_shapes_, generated, noise) +
                o.cycle_weight * record_loss(cycle, picture_error(real_to_sim_(generated), x));
  if (o.identity_weight > 0) loss = loss + o.identity_weight * record_loss(identity, identity_loss(real_to_sim_, x));
  loss.backward();
  return generated.detach();
}

}  // namespace visor::vision
#endif
