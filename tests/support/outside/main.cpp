#include <visor/visor.hpp>

int width_of_png(const visor::Tensor& x);

int main() {
  const visor::Tensor x = visor::ones({1, 4, 6, 3}).requires_grad_();
  const visor::Tensor y = visor::conv2d(x, visor::ones({3, 3, 3, 3}));
  visor::sum(y).backward();
  std::printf("%g %g %d\n", y.at({0, 0, 0, 0}), x.grad().at({0, 0, 0, 0}), width_of_png(y));
}
