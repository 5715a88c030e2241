#include "support/check.hpp"

namespace {
/// w starts at 1, and its gradient is always 2.
template <class Optimizer, class Options>
float after_two_steps(const Options& options) {
  const Tensor w = tensor({1}).requires_grad_();
  Optimizer optimizer({w}, options);
  for (int step = 0; step < 2; ++step) {
    optimizer.zero_grad();
    (2 * w).backward();
    optimizer.step();
  }
  return w.item();
}
}  // namespace

TEST_CASE("two steps by hand") {
  using doctest::Approx;
  CHECK(after_two_steps<optim::SGD>(optim::SGDOptions{.lr = 0.1, .momentum = 0.5}) == Approx(1 - 0.2 - 0.3));
  CHECK(after_two_steps<optim::SGD>(optim::SGDOptions{.lr = 0.1, .momentum = 0.5, .nesterov = true}) ==
        Approx(1 - 0.3 - 0.35));
  CHECK(after_two_steps<optim::Adam>(optim::AdamOptions{.lr = 0.1}) == Approx(0.8));
  CHECK(after_two_steps<optim::RMSProp>(optim::RMSPropOptions{.lr = 0.1, .alpha = 0.75}) ==
        Approx(1 - 0.2 - 0.2 / std::sqrt(1.75)));
}

TEST_CASE("clipping scales all gradients together, and only when they are too long") {
  const Tensor a = tensor({0}).requires_grad_(), b = tensor({0}).requires_grad_();
  a.set_grad(tensor({3}));
  b.set_grad(tensor({-4}));
  CHECK(optim::clip_grad_norm_({a, b}, 10).item() == 5);
  CHECK(a.grad().item() == 3);
  optim::clip_grad_norm_({a, b}, 1);
  CHECK_CLOSE(cat({a.grad(), b.grad()}), tensor({0.6F, -0.8F}));
  optim::clip_grad_value_({a, b}, 0.7F);
  CHECK_CLOSE(cat({a.grad(), b.grad()}), tensor({0.6F, -0.7F}));
}

TEST_CASE("schedules") {
  CHECK(optim::linear_decay(50, 100, 50) == 1);
  CHECK(optim::linear_decay(75, 100, 50) == 0.5);
  CHECK(optim::linear_ramp(0, 0) == 1);
  for (const Index start : {3, 5}) CHECK(optim::linear_decay(1, 3, start) == 1);
  CHECK(optim::cosine_decay(50, 100) == doctest::Approx(0.5));
  CHECK(optim::polynomial_decay(75, 100, 0.5) == doctest::Approx(0.5));
  CHECK(optim::step_decay(25, 10) == doctest::Approx(0.01));
}

TEST_CASE("an optimiser refuses what it cannot update") {
  const Tensor w = ones({2}).requires_grad_();
  CHECK_FAILS("eps must be finite and not negative, found -2", optim::Adam({w}, {.eps = -2}));
  CHECK_FAILS("eps must be", optim::RMSProp({w}, {.eps = NAN}));
  CHECK_FAILS("weight_decay must be", optim::SGD({w}, {.weight_decay = -1}));
  CHECK_FAILS("nesterov needs", optim::SGD({w}, {.nesterov = true}));
  CHECK_FAILS("limit must not be negative", optim::clip_grad_value_({w}, -1));
  CHECK_FAILS("not the results of ops", optim::Adam({w * 2}));
  CHECK_FAILS("learning rate", optim::SGD({w}, {.lr = NAN}));
}

TEST_CASE("a schedule rejects invalid arguments") {
  CHECK_FAILS("steps must not be negative", optim::linear_decay(1, -5));
  CHECK_FAILS("steps must be positive", optim::cosine_decay(0, 0));
  CHECK_FAILS("power must be", optim::polynomial_decay(1, 5, -1));
  CHECK_FAILS("period > 0", optim::step_decay(1, 0));
  CHECK_FAILS("gamma must be", optim::step_decay(1, 1, -0.5));
}

TEST_CASE("a parameter that is listed twice is clipped and updated once") {
  const Tensor w = zeros({2}).requires_grad_();
  w.set_grad(tensor({6, 8}));
  CHECK(optim::clip_grad_norm_({w, w}, 5).item() == 10);
  optim::SGD({w, w}, {.lr = 1}).step();
  CHECK_CLOSE(w, tensor({-3, -4}));
}

TEST_CASE("a gradient whose square overflows gives the step and the clipping of any large gradient") {
  const auto run_steps = []<class Optimizer>(std::type_identity<Optimizer>, float magnitude) {
    const Tensor w = ones({2}).requires_grad_();
    Optimizer optimizer({w});
    for (const float gradient : {magnitude, 1.F, 1.F}) {
      w.set_grad(tensor({gradient, -gradient}));
      optimizer.step();
    }
    return w;
  };
  constexpr std::type_identity<optim::Adam> adam;
  constexpr std::type_identity<optim::RMSProp> rmsprop;
  for (const float magnitude : {2e19F, 1e30F, 3e38F}) {
    CHECK_CLOSE(run_steps(adam, magnitude), run_steps(adam, 1e10F));
    CHECK_CLOSE(run_steps(rmsprop, magnitude), run_steps(rmsprop, 1e10F));
    const Tensor w = ones({2}).requires_grad_();
    w.set_grad(tensor({0.6F, -0.8F}) * magnitude);
    CHECK(optim::clip_grad_norm_({w}, 5).item() == doctest::Approx(magnitude));
    CHECK_CLOSE(w.grad(), tensor({3, -4}));
  }
  CHECK(std::isnan(run_steps(adam, INFINITY).at({0})));
}
