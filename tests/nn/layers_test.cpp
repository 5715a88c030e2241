#include "support/check.hpp"

TEST_CASE("layers take PyTorch's positional arguments, and still their options") {
  const Tensor x = ones({1, 8, 8, 4});
  CHECK(nn::Conv2d(4, 16, 3)(x).shape() == Shape{1, 6, 6, 16});
  CHECK(nn::Conv2d(4, 8, 5, 2, 2, 1, 4, false).parameter_count() == 8 * 25);
  CHECK(nn::Conv2d(4, 8, {1, 7}, 1, {0, 3}).parameter_count() == 8 * 29);
  CHECK(nn::Conv2d(4, 8, {})(x).size(1) == 6);
  CHECK(nn::ConvTranspose2d(4, 2, 4, 2, 1)(x).size(1) == 16);
  CHECK(nn::MaxPool2d(2)(x).size(1) == 4);
  CHECK(nn::MaxPool2d(3, 1, 1)(x).size(1) == 8);
  CHECK(nn::MaxPool2d({3, 1})(x).shape() == Shape{1, 6, 6, 4});
  CHECK(nn::AvgPool2d({.kernel = {4, 2}})(x).shape() == Shape{1, 2, 4, 4});
  CHECK(nn::Linear(4, 2, false).parameter_count() == 8);
  CHECK(nn::LayerNorm({8, 4}).parameter_count() == 64);
  CHECK_FAILS("groups=3 must divide", nn::Conv2d(4, 6, {.groups = 3}));
  CHECK_FAILS("expected a state [2, 1, 3]", nn::LSTM(4, 3, 2)(ones({5, 1, 4}), {ones({1, 1, 3}), {}}));
  CHECK_FAILS("use to(DType::boolean)",
              scaled_dot_product_attention(eye(2), eye(2), eye(2), {.attn_mask = eye(2) > 0}));
}

TEST_CASE("dropout keeps the mean in training, and does nothing after eval()") {
  manual_seed(0);
  const nn::Dropout layer(0.25F);
  const Tensor x = ones({20000}), y = layer(x);
  CHECK(mean(y).item() == doctest::Approx(1).epsilon(0.02));
  CHECK(mean(y > 0).item() == doctest::Approx(0.75).epsilon(0.02));
  layer.eval();
  CHECK(identical(layer(x), x));
}

TEST_CASE("a loader visits each row once an epoch, with its label, in a new order") {
  manual_seed(0);
  const DataLoader loader({reshape(arange(20), {10, 2}), arange(10).to(DType::int64)},
                          {.batch_size = 4, .shuffle = true});
  std::array<std::vector<float>, 2> orders;
  for (std::vector<float>& order : orders) {
    for (const std::vector<Tensor>& batch : loader) {
      CHECK(batch[1].dtype() == DType::int64);
      CHECK(identical(select(batch[0], 1, 0), 2 * batch[1]));
      order.append_range(batch[1].to_vector());
    }
    CHECK(std::ranges::is_permutation(order, arange(10).to_vector()));
  }
  CHECK(orders[0] != orders[1]);
  CHECK(DataLoader({ones({10})}, {.batch_size = 4, .drop_last = true}).size() == 2);
  CHECK_FAILS("and another 3", DataLoader({ones({2}), ones({3})}));
}

TEST_CASE("a schedule scales every parameter group") {
  const Tensor a = zeros({1}).requires_grad_(), b = ones({1}).requires_grad_();
  optim::SGD sgd({{.params = {a}}, {.params = {b}, .lr = 0.1, .weight_decay = 1}}, {.lr = 1});
  sgd.set_lr(0.5);
  sum(a + b).backward();
  sgd.step();
  CHECK_CLOSE(cat({a, b}), tensor({-0.5F, 0.9F}));
  CHECK_FAILS("more than one group", sgd.add_param_group({{a}}));
}

TEST_CASE("a model's own precision changes that model alone") {
  const Precision reduced = check_precision(Device::cpu, Precision::int16) ? Precision::int16 : Precision::int8;
  if (!check_precision(Device::cpu, reduced)) return;
  const NoGrad no_grad;
  const nn::Sequential net(nn::Conv2d(64, 64, {.kernel = reduced == Precision::int16 ? 3 : 1}));
  const nn::Conv2d other(64, 64);
  const Tensor x = randn({1, 34, 34, 64}), exact = net(x), other_exact = other(x);
  net.set_precision(reduced);
  const Tensor rounded = net.forward(x);
  CHECK_FALSE(identical(rounded, exact));
  CHECK(identical(other(x), other_exact));
  set_cpu_precision(reduced);
  net.set_precision(Precision::fp32);
  CHECK(identical(net(x), exact));
  net.set_precision({});
  CHECK(identical(net(x), rounded));
  set_cpu_precision(Precision::fp32);
  CHECK_FAILS("no tf32", net.set_precision(Precision::tf32));
}
