// The losses of "VR Goggles for Robots" (Zhang et al.), section 3. Each is a mean over pixels or patches.
#pragma once

#include "visor/nn/module.hpp"
#include "visor/ops/losses.hpp"
#include "visor/ops/spatial.hpp"

namespace visor::vision {

enum class GanLoss {
  least_squares,  ///< (score - target)^2, as in CycleGAN's code
  log             ///< -ln D or -ln(1 - D) with D = sigmoid(score), as in the paper
};

/// How far a discriminator's scores are from calling their images genuine, or from calling them generated.
/// A generator minimises adversarial_loss(D(G(x)), true); for the log form that is the usual non-saturating loss.
inline Tensor adversarial_loss(const Tensor& scores, bool genuine, GanLoss form = GanLoss::least_squares) {
  const Tensor target = expand(full({}, genuine ? 1 : 0, scores.device()), scores.shape());
  return form == GanLoss::log ? binary_cross_entropy_with_logits(scores, target) : mse_loss(scores, target);
}

/// The mean of a discriminator's two errors.
inline Tensor discriminator_loss(const Tensor& genuine_scores, const Tensor& generated_scores,
                                 GanLoss form = GanLoss::least_squares) {
  return 0.5F * (adversarial_loss(genuine_scores, true, form) + adversarial_loss(generated_scores, false, form));
}

/// |back(G(x)) - x|: a translation must keep enough of x to be undone.
inline Tensor cycle_loss(const nn::Module& back, const Tensor& translated, const Tensor& x) {
  return l1_loss(back(translated), x);
}

/// |G(y) - y|: a picture that is already of the target domain should pass through unchanged.
inline Tensor identity_loss(const nn::Module& generator, const Tensor& y) { return l1_loss(generator(y), y); }

/// (shift(G(x)) - G(shift(x)))^2: moving the input should only move the output. The two arguments are G's outputs for
/// two crops of one picture, the second `offset` pixels further down and right; they are compared where they overlap.
inline Tensor shift_loss(const Tensor& output, const Tensor& output_of_shifted, Size2 offset) {
  require(output.dim() == 4 && output.shape() == output_of_shifted.shape(),
          "shift_loss: expected images of one shape, found ", output.shape(), " and ", output_of_shifted.shape());
  const Size2 overlap(output.size(1) - offset.height, output.size(2) - offset.width);
  return mse_loss(crop(output, offset.height, offset.width, overlap), crop(output_of_shifted, 0, 0, overlap));
}

/// A segmenter: pictures -> scores [batch, height, width, classes].
using Scores = std::function<Tensor(const Tensor&)>;

/// The cross-entropy -sum_c p_c ln softmax(scores)_c: a translation must show the classes that its input did. The
/// labels p are softmax(6 label_scores): nearly hard, since a doubtful label would give a picture of neither class.
inline Tensor semantic_loss(const Tensor& scores, const Tensor& label_scores) {
  const Tensor labels = softmax(6 * resize(label_scores.detach(), {scores.size(1), scores.size(2)}));
  return -mean(sum(labels * log_softmax(scores), -1));
}

/// The paper's own form (section 3.3): one segmenter f, with f(x) as the hard label of f(G(x)).
inline Tensor paper_semantic_loss(const Scores& segmenter, const Tensor& x, const Tensor& translated) {
  return cross_entropy(segmenter(translated), argmax(segmenter(x.detach())));
}

}  // namespace visor::vision
