// Trains a small network to follow a sine.
#include <print>
#include <visor/nn.hpp>
using namespace visor;

int main() {
  const nn::Sequential net(nn::Linear(1, 32), nn::Tanh(), nn::Linear(32, 1));
  optim::Adam adam(net.parameters(), {.lr = 1e-2});
  const Tensor x = 6 * rand({256, 1}) - 3;
  for (int step = 0; step < 1000; ++step) {
    adam.zero_grad();
    mse_loss(net(x), sin(x)).backward();
    adam.step();
  }
  std::println("net(1) = {:.2f}, sin(1) = 0.84", net(tensor({1})).item());
}
