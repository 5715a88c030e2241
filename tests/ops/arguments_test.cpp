#include <visor/rl/distribution.hpp>

#include "support/check.hpp"

TEST_CASE("a loss rejects values outside its domain, and names the caller's function") {
  CHECK_FAILS("target must be within 0 to 1, found 255", binary_cross_entropy(tensor({0.5F}), tensor({255})));
  CHECK_FAILS("found -3; for logits use", binary_cross_entropy(tensor({0.5F, -3}), tensor({0, 1})));
  CHECK_FAILS("target must be within", binary_cross_entropy_with_logits(tensor({2}), tensor({-1})));
  CHECK(binary_cross_entropy(tensor({0, 1}), tensor({0, 1})).item() == 0);
  CHECK_FAILS("cross_entropy: label 0.5 is not one of 0 to 2", cross_entropy(ones({1, 3}), tensor({0.5F})));
  CHECK_FAILS("index_select: index -1", index_select(ones({3}), 0, tensor({-1})));
  CHECK_FAILS("log_prob: action 3", rl::Distribution(ones({1, 3}), {}).log_prob(tensor({3}, {1, 1})));
}

TEST_CASE("statistics of too few elements are NaN") {
  CHECK(std::isnan(var(empty({0})).item()));
  CHECK(std::isnan(var(ones({1})).item()));
  CHECK(std::isinf(var(tensor({1, 2}), {}, false, 3).item()));
  CHECK(std::isnan(mean(empty({0})).item()));
  CHECK(std::isnan(cross_entropy(empty({0, 3}), empty({0})).item()));
}

TEST_CASE("ops, layers and initialisers reject invalid arguments") {
  const Tensor images = ones({2, 2, 2, 1});
  CHECK_FAILS("repeat an axis", sum(images, {1, -3}));
  CHECK_FAILS("mul_: an argument is an undefined", mul_(images, Tensor()));
  CHECK_FAILS("lt: an argument is an undefined", lt(images, Tensor()));
  CHECK_FAILS("eps must be", instance_norm(images, {.eps = -1}));
  CHECK_FAILS("more than one value per channel", batch_norm(ones({1, 1, 1, 3})));
  CHECK_FAILS("[batch, height, width, 3], found [2, 2, 2, 1]", nn::InstanceNorm2d(3)(images));
  CHECK_FAILS("more than one pixel", nn::InstanceNorm2d(3)(ones({2, 1, 1, 3})));
  CHECK_FAILS("momentum must be", nn::BatchNorm2d(3, {.momentum = 2}));
  CHECK_FAILS("channels must be positive", nn::BatchNorm2d(0));
  const nn::BatchNorm2d norm(3);
  for (const bool is_training : {true, false}) {
    norm.train(is_training);
    CHECK_FAILS("BatchNorm2d: expected images", norm(images));
    CHECK_FAILS("BatchNorm2d: expected images", norm(ones({2, 3})));
  }
  CHECK_FAILS("low <= high", nn::init::uniform_(images, 1, 0));
  CHECK_FAILS("deviation must be", nn::init::normal_(images, 0, -1));
  CHECK_FAILS("two or more axes", nn::init::kaiming_normal_(ones({3})));
  CHECK_FAILS("count must be positive", Rng().below(0));
}

TEST_CASE("an empty batch passes through every layer, with zero gradients") {
  const nn::Sequential net(nn::Conv2d(3, 4, {.padding = 1}), nn::BatchNorm2d(4), nn::MaxPool2d(), nn::Upsample(2),
                           nn::Lambda([](const Tensor& x) { return pad(x, {1, 1, 1, 1}); }), nn::ConvTranspose2d(4, 2),
                           nn::InstanceNorm2d(2, {.affine = true}), nn::AvgPool2d(), nn::Flatten(), nn::Linear(32, 5));
  const Tensor x = empty({0, 4, 4, 3}).requires_grad_(), y = softmax(net(x));
  CHECK(y.shape() == Shape{0, 5});
  sum(y).backward();
  CHECK(x.grad().shape() == x.shape());
  for (const Tensor& parameter : net.parameters()) CHECK(identical(parameter.grad(), zeros_like(parameter)));
  CHECK(identical(net.state_dict().at("1.running_var"), ones({4})));
}

TEST_CASE("a masked action adds nothing to the entropy or its gradient") {
  const Tensor masked = tensor({1, -INFINITY, 2}, {1, 3}).requires_grad_(),
               plain = tensor({1, 2}, {1, 2}).requires_grad_();
  const Tensor actual = rl::Distribution(masked, {}).entropy(), expected = rl::Distribution(plain, {}).entropy();
  CHECK_CLOSE(actual, expected);
  (actual + expected).backward();
  CHECK_CLOSE(slice(masked.grad(), 1, 0, 3, 2), plain.grad());
  CHECK(masked.grad().at({0, 1}) == 0);
}
