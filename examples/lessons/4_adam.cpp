// Gradient descent, momentum and Adam. The maths is in docs/lessons/4_adam.md.
#include "lesson.hpp"

constexpr int steps = 300;

/// A valley that is 1,000 times steeper across than along. Its lowest point is the origin.
Tensor valley(const Tensor& w) { return 0.5F * sum(tensor({1, 1000}) * square(w)); }

Tensor start() { return tensor({-4, 1}).requires_grad_(); }

Tensor adam_by_hand(float rate) {
  constexpr float beta1 = 0.9F, beta2 = 0.999F, eps = 1e-8F;
  Tensor w = start(), m = zeros({2}), v = zeros({2});
  for (int t = 1; t <= steps; ++t) {
    valley(w).backward();
    const Tensor g = w.grad();
    m = beta1 * m + (1 - beta1) * g;
    v = beta2 * v + (1 - beta2) * square(g);
    const Tensor m_hat = m / (1 - std::pow(beta1, static_cast<float>(t)));
    const Tensor v_hat = v / (1 - std::pow(beta2, static_cast<float>(t)));
    w = (w.detach() - rate * m_hat / (sqrt(v_hat) + eps)).requires_grad_();
  }
  return w;
}

int main() {
  // Plain descent diverges at rates above 2 / 1000, whatever the gentle direction would like.
  std::vector<optim::Optimizer> optimizers = {optim::SGD({start()}, {.lr = 0.0018}),
                                              optim::SGD({start()}, {.lr = 0.0018, .momentum = 0.9}),
                                              optim::Adam({start()}, {.lr = 0.1})};
  const std::vector<std::string> names = {"descent", "momentum", "Adam"};

  plot::Panel paths = {"The way down", "along the valley", "across it"},
              losses = {"The loss", "steps", "log10 of the loss"};
  for (std::size_t k = 0; k < optimizers.size(); ++k) {
    const Tensor w = optimizers[k].parameters()[0];
    paths.lines.emplace_back();
    losses.lines.emplace_back();
    for (int step = 0; step < steps; ++step) {
      const Tensor loss = valley(w);
      paths.lines[k].push_back({w.at({0}), w.at({1})});
      losses.lines[k].push_back({static_cast<double>(step), std::log10(loss.item())});
      optimizers[k].zero_grad();
      loss.backward();
      optimizers[k].step();
    }
    lesson::report("final loss, " + names[k], valley(w).item());
  }

  // Adam's first step is the rate itself in each direction, however steep that direction is.
  lesson::report("Adam's first step along", paths.lines[2][1].x - paths.lines[2][0].x);
  lesson::report("Adam's first step across", paths.lines[2][1].y - paths.lines[2][0].y);
  lesson::report("final loss, Adam by hand", valley(adam_by_hand(0.1F)).item());
  lesson::save("4_adam.svg", plot::figure({paths, losses}, 2, names));
}
