// One update of the default goggles, the student. docs/recipe.md has the reason for each term.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/vision/distill/batch.hpp"
#include "visor/vision/goggles_options.hpp"

namespace visor::vision::distill {

/// -sum_k w_k t_k ln p_k for each token, with p the mean of the student's class probabilities over that token. Only the
/// mean is supervised, so the student takes the positions of edges from its own input. w_k, which is 1 on average, goes
/// as 1 / sqrt(the share of class k and its shades): what a robot must find is often small.
inline Tensor compute_class_errors(const Tensor& pooled_probabilities, const Tensor& histograms,
                                   const ClassColors& classes) {
  const Tensor rarity = 1 / sqrt(matmul(classes.affinity, classes.prior) + 1e-3F);
  const Tensor weights = rarity / sum(rarity * classes.prior);
  return -sum(weights * histograms * log(pooled_probabilities + 1e-4F), 3, true);
}

/// sum_k q_k colour_k, with q_k proportional to p_k (sum_j p_j affinity_jk)^4. Surfaces compete, and shades of one
/// surface do not. Without this sharpening, a doubtful chair is too pale for a policy.
inline Tensor paint_classes(const Tensor& probabilities, const ClassColors& classes) {
  const Tensor sharpened = probabilities * square(square(matmul(probabilities, classes.affinity)));
  return matmul(sharpened, classes.colors) / sum(sharpened, 3, true);
}

/// The mean of 4 e^2 + |e|. The square makes a small, vivid object count, and |e| keeps edges sharp.
inline Tensor compute_color_error(const Tensor& errors) { return 4 * mean(square(errors)) + mean(abs(errors)); }

class Learner {
 public:
  Learner(const GogglesOptions& options, Index class_count, const train::Group& group = {})
      : options_(options.resolve_defaults()),
        generator_(options.generator, options.working_pixels, Rng(options.seed).fork(0)),
        classifier_(make_classifier(options, class_count)),
        optimizer_({&generator_, &classifier_}, options.device, {.beta2 = 0.99}, group) {}

  const SteadyGenerator& get_generator() const { return generator_; }

  std::vector<std::string> get_loss_names() const {
    return append_loss_names({"classes", "roughness", "colour", "shift"}, options_.extra_losses);
  }

  /// Update `step_index` of options.steps, with `classes` on the run's device. Returns the unweighted losses.
  Tensor step(Index step_index, const Batch& batch, const ClassColors& classes) {
    const auto [translated, features] = generator_.translate(batch.images);
    const Size2 half_size = detail::get_image_size(features);
    const Tensor probabilities = softmax(classifier_(features)), visible = batch.find_visible_tokens();

    const Tensor class_loss =
        mean(visible * compute_class_errors(batch.pool_to_tokens(probabilities), batch.targets.histograms, classes));
    const Tensor roughness = batch.pool_to_tokens(adaptive_avg_pool2d(compute_roughness(translated), half_size));
    const Tensor roughness_loss =
        mean(visible * huber_loss(roughness, batch.targets.roughness, 0.3F, Reduce::none)) / 0.3F;
    // Colour is compared at half size, which leaves room for texture, and hue at full size, which removes fringes.
    const Tensor errors =
        translated - resize(paint_classes(probabilities.detach(), classes), detail::get_image_size(translated));
    const Tensor color_loss = compute_color_error(avg_pool2d(errors)) + 0.3F * compute_color_error(chroma(errors));
    const Tensor shift = shift_loss(slice(translated, 0, 0, 1), slice(translated, 0, -1), batch.offset);

    std::vector<Tensor> losses = {class_loss, roughness_loss, color_loss, shift};
    Tensor total = class_loss + roughness_loss + color_loss + 0.1F * options_.shift_weight * shift;
    for (const ExtraLoss& extra : options_.extra_losses)
      total = total + extra.weight * losses.emplace_back(extra.evaluate(batch.images, translated));
    total.backward();
    optimizer_.adam.set_lr(options_.lr * compute_rate_factor(step_index, options_.steps));
    optimizer_.step(/*max_norm=*/2);
    const NoGrad no_grad;
    return stack(losses);
  }

  StateDict state_dict() const {
    StateDict state;
    add_state(state, schema::vision_state::goggles, generator_.state_dict());
    add_state(state, schema::vision_state::classifier, classifier_.state_dict());
    add_state(state, schema::vision_state::adam, optimizer_.adam.state_dict());
    return state;
  }

 private:
  /// A second head on the generator's features, which only training uses.
  static nn::Conv2d make_classifier(const GogglesOptions& options, Index class_count) {
    nn::Conv2d classifier(options.generator.width, class_count, {.padding = 1, .border = Border::reflect});
    detail::initialise_as_cyclegan(classifier, Rng(options.seed).fork(1));
    return classifier;
  }

  GogglesOptions options_;
  SteadyGenerator generator_;
  nn::Conv2d classifier_;
  train::DistributedOptimizer optimizer_;
};

}  // namespace visor::vision::distill
