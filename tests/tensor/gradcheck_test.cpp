#include "support/check.hpp"

namespace {

using UnaryFunction = std::function<Tensor(const Tensor&)>;

/// gradcheck of `function`, with its gradient multiplied by `factor`.
Status check_scaled_gradient(const UnaryFunction& function, const Tensor& input, const Tensor& factor) {
  const auto scaled = [&](const std::vector<Tensor>& inputs) {
    return function(record("scale_gradient", inputs, inputs[0].detach(),
                           [factor](const Tensor& dy, const Needs&) { return Gradients{dy * factor}; }));
  };
  return gradcheck(scaled, {clone(input).requires_grad_()});
}

}  // namespace

TEST_CASE("gradcheck separates right from wrong gradients at any scale") {
  Rng rng(0);
  const std::vector<std::pair<UnaryFunction, Tensor>> cases = {
      {[](const Tensor& x) { return mean(square(x)); }, rand({40'000}, rng)},
      {[](const Tensor& x) { return 1e-9F * tanh(x); }, randn({7}, rng)},
      {[](const Tensor& x) { return 1e9F * sin(x); }, randn({7}, rng)},
      {[](const Tensor& x) { return 10 + mean(exp(x)); }, rand({3000}, rng)},
      {[](const Tensor& x) { return sqrt(x); }, 1e6F + rand({5}, rng)},
      {[](const Tensor& x) { return square(select(x, 0, 1234)); }, 1 + rand({5000}, rng)}};
  for (std::size_t k = 0; k < cases.size(); ++k) {
    CAPTURE(k);
    const auto& [function, input] = cases[k];
    CHECK_ERROR("(no error)", check_scaled_gradient(function, input, ones({})));
    for (const float factor : {-1.F, 0.F, 1.1F})
      CHECK_ERROR("finite differences give", check_scaled_gradient(function, input, full({}, factor)));
  }
}

TEST_CASE("gradcheck finds a wrong small element beside a large one") {
  const UnaryFunction function = [](const Tensor& x) { return sum(square(x) * tensor({500, 1, 1})); };
  CHECK_ERROR("element 2", check_scaled_gradient(function, ones({3}), tensor({1, 1, -1})));
}

TEST_CASE("gradcheck reports differences that rounding hides") {
  const UnaryFunction function = [](const Tensor& x) { return 1e6F + 1e-3F * sum(x); };
  CHECK_ERROR("nothing was checked", check_scaled_gradient(function, ones({3}), -ones({})));
}

TEST_CASE("gradcheck perturbs a layer's own parameters, and changes no value, gradient or tape") {
  manual_seed(0);
  const nn::Sequential net(nn::Conv2d(2, 3), nn::InstanceNorm2d(3), nn::Tanh());  // the bias has gradient 0
  const Tensor x = randn({1, 6, 6, 2}).requires_grad_(), pending_loss = sum(net(x)), weight = net.parameters()[0];
  const Tensor original_weight = clone(weight.detach());
  weight.set_grad(ones_like(weight));
  CHECK_ERROR("(no error)", gradcheck([&](const std::vector<Tensor>&) { return net(x); }, net.parameters()));
  CHECK(identical(weight, original_weight));
  CHECK(identical(weight.grad(), ones_like(weight)));
  CHECK_FALSE(x.grad().defined());
  pending_loss.backward();
}

TEST_CASE("gradcheck checks an input with a small effect beside one with a large effect") {
  Rng rng(0);
  for (const float weight : {1e-3F, 1e-4F, 1e-5F, 1e-6F, 1e-7F}) {
    for (const float factor : {1.F, 0.F, -1.F}) {
      CAPTURE(weight);
      CAPTURE(factor);
      const auto weighted_sum = [=](const std::vector<Tensor>& inputs) {
        return record("weighted_sum", inputs, inputs[0].detach() + weight * inputs[1].detach(),
                      [=](const Tensor& dy, const Needs&) { return Gradients{dy, factor * weight * dy}; });
      };
      CHECK_ERROR((factor == 1 ? "(no error)" : "input 1"),
                  gradcheck(weighted_sum, {randn({5}, rng).requires_grad_(), randn({5}, rng).requires_grad_()}));
    }
  }
}

TEST_CASE("gradcheck accepts an input whose gradient is zero") {
  const std::vector<UnaryFunction> functions = {
      [](const Tensor& x) { return 0 * x; },           [](const Tensor& x) { return relu(x - 3); },
      [](const Tensor& x) { return sigmoid(x - 25); }, [](const Tensor& x) { return sum(softmax(x, 0)); },
      [](const Tensor& x) { return 0 * log(x + 1); },  [](const Tensor& x) { return (x + 1) - x; }};
  Rng rng(0);
  for (std::size_t k = 0; k < 20 * functions.size(); ++k) {
    CAPTURE(k);
    const UnaryFunction& function = functions[k % functions.size()];
    CHECK_ERROR("(no error)", gradcheck([&](const std::vector<Tensor>& in) { return in[0] + function(in[1]); },
                                        {randn({5}, rng).requires_grad_(), rand({5}, rng).requires_grad_()}));
  }
}

TEST_CASE("gradcheck leaves the running statistics of BatchNorm2d unchanged") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    manual_seed(seed);
    const nn::Sequential net(nn::Conv2d(2, 2), nn::BatchNorm2d(2));
    const Tensor x = randn({2, 5, 5, 2});
    CHECK_ERROR("(no error)", gradcheck([&](const std::vector<Tensor>&) { return net(x); }, net.parameters()));
    CHECK(identical(net.state_dict().at("1.running_var"), ones({2})));
    net(x);
    CHECK(net.state_dict().at("1.num_batches_tracked").item() == 1);
  }
}
