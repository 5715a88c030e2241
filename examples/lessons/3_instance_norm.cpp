// Instance norm. The maths is in docs/lessons/3_instance_norm.md.
#include <print>

#include "lesson.hpp"

/// z = (x - mean) / sqrt(variance + eps), over the pixels of each picture's own channel.
Tensor norm_by_hand(const Tensor& x, float eps) {
  const Tensor centred = x - mean(x, {1, 2}, true);
  return centred / sqrt(mean(square(centred), {1, 2}, true) + eps);
}

/// The tape differentiates norm_by_hand op by op. The library's op has one formula for the whole.
void compare_with_the_library() {
  const Tensor x = randn({2, 5, 5, 3}).requires_grad_(), dy = randn(x.shape());
  norm_by_hand(x, 1e-5F).backward(dy);
  const Tensor by_hand = x.grad();
  x.set_grad({});
  instance_norm(x).backward(dy);
  lesson::report("largest gap between the gradients", amax(abs(x.grad() - by_hand)).item());
}

/// A black frame has no variance, so without eps this is 0 / 0.
void find_the_nan() {
  try {
    const DetectNaN detect;
    norm_by_hand(zeros({1, 4, 4, 1}), 0);
  } catch (const Exception& problem) {
    std::println("{}", problem.what());
  }
}

/// A camera whose brightness and contrast are drawn anew for each frame.
Tensor photographed(const Tensor& discs) {
  const Index count = discs.size(0);
  return (0.1F + 0.7F * rand({count, 1, 1, 1})) * discs + (1.2F * rand({count, 1, 1, 1}) - 1);
}

/// Learns to say which pixels are in the disc, from each pixel alone.
nn::Sequential trained(bool with_norm) {
  nn::Sequential net;
  if (with_norm) net.push_back(nn::InstanceNorm2d(1));
  net.push_back(nn::Conv2d(1, 8, {.kernel = 1, .activation = Activation::relu()}));
  net.push_back(nn::Conv2d(8, 1, {.kernel = 1}));
  optim::Adam adam(net.parameters(), {.lr = 0.02});
  for (int step = 0; step < 500; ++step) {
    const Tensor discs = lesson::discs(16, 24);
    adam.zero_grad();
    binary_cross_entropy_with_logits(net(photographed(discs)), discs).backward();
    adam.step();
  }
  return net;
}

int main() {
  manual_seed(0);
  compare_with_the_library();
  find_the_nan();

  const Tensor discs = lesson::discs(200, 24), frames = photographed(discs);
  std::vector<Tensor> rows = {slice(frames, 0, 0, 8)};
  for (const bool with_norm : {false, true}) {
    const Tensor found = trained(with_norm)(frames) > 0;
    lesson::report(with_norm ? "overlap with the discs, with the norm" : "overlap with the discs, without it",
                   (sum(found * discs) / sum(maximum(found, discs))).item());
    rows.push_back(2 * slice(found, 0, 0, 8) - 1);
  }
  lesson::save_pictures("3_instance_norm.png", rows);
}
