#include <visor/nn/orthogonal.hpp>

#include "support/check.hpp"

TEST_CASE("parameters have PyTorch's names and axis order") {
  const nn::Sequential net(nn::Conv2d(3, 8, {.kernel = {5, 2}}), nn::ReLU(), nn::ConvTranspose2d(8, 4),
                           nn::InstanceNorm2d(4, {.affine = true}));
  const StateDict state = net.state_dict();
  CHECK(state.size() == 6);
  CHECK(state.at("0.weight").shape() == Shape{8, 3, 5, 2});
  CHECK(state.at("2.weight").shape() == Shape{8, 4, 3, 3});
  CHECK(state.at("3.bias").shape() == Shape{4});
}

TEST_CASE("loading copies values, or names the fault and changes nothing") {
  const nn::Linear source(3, 2), target(3, 2);
  const Tensor before = clone(target.bias.detach());
  CHECK_ERROR("'weight' is missing", target.load_state_dict({{"bias", source.bias}}));
  CHECK_ERROR("has shape [3, 2], expected [2, 3]",
              target.load_state_dict({{"bias", source.bias}, {"weight", ones({3, 2})}}));
  CHECK(identical(target.bias, before));
  REQUIRE_OK(target.load_state_dict(source.state_dict()));
  CHECK(identical(target(ones({3})), source(ones({3}))));
  nn::init::zeros_(source.weight);
  CHECK_FALSE(identical(target.weight, source.weight));
}

TEST_CASE("a frozen layer passes gradients on and keeps its bits") {
  const nn::Sequential net(nn::Linear(2, 4), nn::Linear(4, 1));
  net[1].requires_grad_(false);
  const Tensor first = clone(net.parameters()[0].detach()), frozen = clone(net.parameters()[2]);
  optim::Adam adam(net.parameters(), {.weight_decay = 0.1});
  sum(net(ones({2}))).backward();
  adam.step();
  CHECK_FALSE(identical(net.parameters()[0], first));
  CHECK(identical(net.parameters()[2], frozen));
}

TEST_CASE("initialisers have their variances") {
  manual_seed(0);
  const Tensor weight = nn::Conv2d(20, 200).weight;  // fan in 180, fan out 1800
  const auto variance_times = [&](float n) { return var(weight).item() * n; };
  const auto one = doctest::Approx(1).epsilon(0.02);
  CHECK(variance_times(3 * 180) == one);
  nn::init::kaiming_normal_(weight);
  CHECK(variance_times(90) == one);
  nn::init::kaiming_uniform_(weight, 1);
  CHECK(variance_times(180) == one);
  nn::init::xavier_uniform_(weight);
  CHECK(variance_times(990) == one);
  nn::init::xavier_normal_(weight, 2);
  CHECK(variance_times(990.F / 4) == one);
}

TEST_CASE("orthogonal weights, wide and tall") {
  const Tensor wide = empty({5, 12}), tall = empty({12, 5});
  nn::init::orthogonal_(wide, 2);
  nn::init::orthogonal_(tall);
  CHECK_CLOSE(matmul(wide, transpose(wide)), 4 * eye(5));
  CHECK_CLOSE(matmul(transpose(tall), tall), eye(5));
}
