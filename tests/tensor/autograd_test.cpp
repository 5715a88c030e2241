#include <thread>

#include "support/check.hpp"

TEST_CASE("gradients of a shared value add up, and add up over calls") {
  const Tensor x = tensor({1, 2}).requires_grad_();
  const Tensor y = x * x;
  sum(y + y * x).backward();  // 2x + 3x^2
  CHECK_CLOSE(x.grad(), tensor({5, 16}));
  sum(x).backward();
  CHECK_CLOSE(x.grad(), tensor({6, 17}));
}

TEST_CASE("two leaves never share a gradient") {
  const Tensor a = ones({2}).requires_grad_(), b = ones({2}).requires_grad_();
  sum(2 * (a + b)).backward();
  fill_(a.grad(), 0);
  CHECK_CLOSE(b.grad(), tensor({2, 2}));
}

TEST_CASE("NoGrad and detach keep things off the tape") {
  const Tensor x = tensor({3}).requires_grad_();
  CHECK_FALSE((NoGrad(), x * x).requires_grad());
  (x * x.detach()).backward();
  CHECK(x.grad().item() == 3);
  CHECK_FAILS("depends on nothing", ones({}).backward());
  CHECK_FAILS("expected one element", expand(x, {2}).backward());
}

TEST_CASE("a tape of 100,000 ops runs and is freed without overflowing the stack") {
  const Tensor x = tensor({0}).requires_grad_();
  for (const bool runs : {true, false}) {
    Tensor y = x;
    for (int k = 0; k < 100000; ++k) y = k % 2 == 0 ? y + 1 : abs(y);  // abs saves its input
    if (runs) y.backward();
  }
  CHECK(x.grad().item() == 1);
}

TEST_CASE("a parameter changed between forward and backward is an error") {
  const Tensor x = ones({1, 2}).requires_grad_();
  const nn::Linear layer(2, 1);
  const Tensor y = sum(layer(x));
  fill_(layer.weight.detach(), 5);
  CHECK_FAILS("changed after the forward pass", y.backward());
}

TEST_CASE("a second backward needs retain_graph") {
  const Tensor x = tensor({2}).requires_grad_(), y = square(x);
  y.backward({}, true);
  y.backward();
  CHECK(x.grad().item() == 8);
  CHECK_FAILS("retain_graph", y.backward());
}

TEST_CASE("gradcheck passes a user's op, and catches a wrong gradient") {
  const auto cube = [](float factor) {
    return [factor](const std::vector<Tensor>& in) {
      const Tensor x = in[0].detach();
      return record("cube", in, x * x * x, [factor, x = Saved(x)](const Tensor& dy, const Needs&) {
        return Gradients{factor * square(*x) * dy};
      });
    };
  };
  const Tensor x = tensor({0.5F, -1, 2}).requires_grad_();
  REQUIRE_OK(gradcheck(cube(3), {x}));
  CHECK_ERROR("finite differences give", gradcheck(cube(3.2F), {x}));
}

TEST_CASE("grad() of a non-leaf names the op that made it") {
  CHECK_FAILS("grad: this tensor is the result of exp", exp(ones({1}).requires_grad_()).grad());
}

TEST_CASE("threads that call backward on one module lose no gradient") {
  const nn::Linear layer(64, 64);
  const auto run_backward = [&layer] {
    for (int step = 0; step < 500; ++step) (sum(layer(ones({64}))) + select(layer.bias, 0, 0)).backward();
  };
  {
    const std::jthread first(run_backward), second(run_backward), third(run_backward);
  }
  CHECK(identical(layer.weight.grad(), full({64, 64}, 1500)));
  CHECK(layer.bias.grad().at({0}) == 3000);
}

TEST_CASE("a write through an earlier mutable_data() span leaves the gradient of the forward pass") {
  const Tensor x = tensor({2, 3}), w = ones({1, 2}).requires_grad_();
  const std::span<float> values = x.mutable_data();
  const Tensor loss = sum(linear(x, w) + sum(w * x));
  values[0] = 100;
  loss.backward();
  CHECK_CLOSE(w.grad(), tensor({4, 6}, {1, 2}));
}

namespace {
/// The distinct buffers that ops and gradient rules return, by element count.
struct ResultRecorder : detail::OpObserver {
  void observe_op(const detail::OpRun& run) override {
    for (const Tensor& result : run.results) {
      if (result.defined()) storages[result.numel()].insert(result.impl().storage);
    }
  }
  std::map<Index, std::set<std::weak_ptr<detail::Storage>, std::owner_less<>>> storages;
};
}  // namespace

TEST_CASE("a loop over parts of a tensor allocates one gradient for it") {
  const Tensor x = ones({50, 3}).requires_grad_();
  Tensor loss = zeros({});
  for (Index row = 0; row < 50; ++row)
    loss = loss + sum(select(x, 0, row)) + sum(index_select(x, 0, tensor({static_cast<float>(row)})));
  ResultRecorder recorder;
  loss.backward();
  CHECK(recorder.storages[x.numel()].size() == 1);
  CHECK(identical(x.grad(), full({50, 3}, 2)));
}

TEST_CASE("a loop over slices of temporary views allocates one gradient") {
  const Tensor leaf = ones({3, 40, 2}).requires_grad_(), x = slice(2 * leaf, 0, 1);
  Tensor loss = zeros({});
  for (Index t = 0; t < 40; ++t) {
    const auto weight = static_cast<float>(t);
    loss = loss + weight * sum(select(transpose(x, 0, 1), 0, t)) + sum(select(select(x, 0, 1), 0, t));
    loss = loss + sum(select(reshape(select(x, 0, 0), {2, 40}), 1, t));
  }
  ResultRecorder recorder;
  loss.backward();
  CHECK(recorder.storages[x.numel()].size() + recorder.storages[x.numel() / 2].size() == 0);
  const Tensor row = expand(2 * reshape(arange(40), {1, 40, 1}) + 2, {1, 40, 2});
  CHECK(identical(leaf.grad(), cat({zeros({1, 40, 2}), row, row})));
}

TEST_CASE("a broadcast matmul equals the sum of products, and repeats no operand") {
  Rng rng(0);
  const std::vector<std::pair<Shape, Shape>> shapes = {
      {{8, 8}, {6, 8, 1}}, {{6, 1, 8}, {1, 8, 8}}, {{3, 1, 8, 8}, {3, 4, 8, 2}}, {{2, 1, 3, 8}, {5, 8, 4}}};
  for (const auto& [a_shape, b_shape] : shapes) {
    const Tensor a = randn(a_shape, rng).requires_grad_(), b = randn(b_shape, rng).requires_grad_(), y = matmul(a, b);
    CHECK_CLOSE(y, sum(unsqueeze(a, -1) * unsqueeze(b, -3), -2));
    for (std::vector<const detail::Node*> nodes = {y.impl().node.get()}; !nodes.empty();) {
      const detail::Node* node = nodes.back();
      nodes.pop_back();
      const std::vector<detail::Node::Input>& inputs = node->inputs;
      for (const detail::Node::Input& input : inputs) nodes.push_back(input.node.get());
      if (inputs.size() == 2) CHECK(inputs[0].shape[0] == inputs[1].shape[0]);  // so no gradient is summed over a batch
    }
  }
}
