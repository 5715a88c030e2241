// Removes from a frame's histograms what the simulator never shows, such as a cabinet high on a wall.
#pragma once

#include "visor/optim/schedules.hpp"
#include "visor/train/distributed_optimizer.hpp"
#include "visor/train/progress.hpp"
#include "visor/vision/data/augmentation.hpp"
#include "visor/vision/steady_networks.hpp"

namespace visor::vision::distill {

/// Rises over 30 steps, and falls to 0 over the second half.
inline double compute_rate_factor(Index step, Index step_count) {
  return std::min(optim::linear_ramp(step + 1, 30), optim::linear_decay(step, step_count, step_count / 2));
}

/// Histograms [batch, rows, columns, classes] -> logits: ln(histogram + 0.02), plus a learnt correction.
class LayoutDenoiser : public nn::Module {
 public:
  explicit LayoutDenoiser(Index class_count, Rng rng = Rng()) {
    constexpr Index width = 32;
    const nn::init::Skip skip_initialization;
    for (const Index dilation : {1, 2, 3, 1}) {
      const nn::Conv2dOptions options = {.padding = dilation, .dilation = dilation, .activation = Activation::relu()};
      layers_.push_back(
          add(text(layers_.size()), nn::Conv2d(layers_.empty() ? class_count + 1 : width, width, options)));
    }
    layers_.push_back(add(text(layers_.size()), nn::Conv2d(width, class_count, {.kernel = 1})));
    for (const nn::Conv2d& layer : layers_) {
      fill_(layer.bias.detach(), 0);
      copy_(layer.weight.detach(),
            white_noise(layer.weight.shape(), rng) * (1 / std::sqrt(nn::init::fan_in(layer.weight))));
    }
  }

  Tensor forward(const Tensor& histograms) const override {
    const Index row_count = histograms.size(1);
    const Tensor heights =
        reshape(arange(row_count) / static_cast<float>(row_count), {1, -1, 1, 1}).to(histograms.device());
    Tensor x = cat({sqrt(histograms), expand(heights, {histograms.size(0), row_count, histograms.size(2), 1})}, 3);
    for (const nn::Conv2d& layer : layers_) x = layer(x);
    return x + log(histograms + 0.02F);
  }

 private:
  std::vector<nn::Conv2d> layers_;
};

/// The errors of matching, imitated on one frame's histograms: blobs of random classes, blur and noise.
inline Tensor corrupt_histograms(const Tensor& histograms, Rng& rng) {
  const Size2 grid = detail::get_image_size(histograms);
  const auto blend = [](const Tensor& a, const Tensor& b, const auto& weight) { return a + weight * (b - a); };
  const auto make_bump = [&rng](Index size, float radius) {
    return clamp(radius - abs(arange(size) - rng.uniform(0, static_cast<float>(size))), 0, 1);
  };
  Tensor x = histograms;
  for (int blob = 0; blob < 4; ++blob) {
    const float radius = 0.5F + 2 * std::pow(rng.uniform(), 2.F), opacity = std::sqrt(rng.uniform());
    const Tensor rows = reshape(opacity * make_bump(grid.height, radius), {-1, 1, 1});
    const Tensor columns = reshape(make_bump(grid.width, radius * rng.uniform(0.7F, 1.3F)), {-1, 1});
    x = blend(x, softmax(3 * randn({x.size(3)}, rng)), rows * columns);
  }
  const float blur_weight = rng.uniform(), noise_weight = rng.uniform(0, 0.3F);
  return blend(blend(x, blur_image(x), blur_weight), softmax(4 * white_noise(x.shape(), rng)), noise_weight);
}

/// Minimises the cross-entropy between the simulator's histograms and the denoiser's reading of corrupted ones.
inline void train_denoiser(const LayoutDenoiser& denoiser, const Tensor& histograms, Device device, Rng rng,
                           std::FILE* progress_stream) {
  constexpr Index batch = 8;
  const Index step_count = std::min<Index>(1200, 4 * histograms.size(0));
  train::DistributedOptimizer optimizer({&denoiser}, device, {}, {});
  train::Progress progress(progress_stream, "layout denoiser: step", 0, step_count);
  for (Index step = 0; step < step_count; ++step) {
    std::vector<Tensor> clean, corrupted;
    for (Index k = 0; k < batch; ++k) {
      const Tensor frame = unsqueeze(select(histograms, 0, rng.below(histograms.size(0))), 0);
      corrupted.push_back(corrupt_histograms(clean.emplace_back(k % 2 == 0 ? frame : mirrored(frame)), rng));
    }
    optimizer.adam.set_lr(3e-3 * compute_rate_factor(step, step_count));
    (-mean(sum(cat(clean).to(device) * log_softmax(denoiser(cat(corrupted).to(device))), 3))).backward();
    optimizer.step();
    progress.show(step + 1);
  }
  denoiser.to(Device::cpu);
}

}  // namespace visor::vision::distill
