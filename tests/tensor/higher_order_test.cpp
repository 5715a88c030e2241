#include "support/check.hpp"

TEST_CASE("grad() differentiates three times, and changes no grad()") {
  const Tensor x = tensor({2}).requires_grad_();
  Tensor derivative = x * x * x * sin(x);
  for (int order = 0; order < 3; ++order) derivative = grad(derivative, x, {.create_graph = true});
  // (x^3 sin x)''' = (6 - 9 x^2) sin x + (18 x - x^3) cos x
  CHECK_CLOSE(derivative, tensor({-30 * std::sin(2.F) + 28 * std::cos(2.F)}));
  CHECK_FALSE(x.grad().defined());
}

TEST_CASE("a slope of zero still has its own slope") {
  const Tensor x = zeros({1}).requires_grad_();
  CHECK(grad(grad(square(x), x, {.create_graph = true}), x).item() == 2);
}

TEST_CASE("grad() takes several outputs, inputs that are not leaves, and unused ones") {
  const Tensor leaf = ones({2, 40}).requires_grad_(), view = transpose(leaf), unused = ones({1}).requires_grad_();
  const Tensor first = 3 * sum(select(view, 0, 1)), second = sum(leaf);
  const std::vector<Tensor> gradients =
      grad({first, second}, {view, leaf, unused}, {.retain_graph = true, .allow_unused = true});
  CHECK(gradients[0].at({1, 0}) == 3);
  CHECK(sum(gradients[0]).item() == 6);
  CHECK(sum(gradients[1]).item() == 86);
  CHECK_FALSE(gradients[2].defined());
  CHECK_FAILS("no output depends on input 0", grad(first, unused));
  CHECK_FAILS("does not require a gradient", grad(second, ones({1})));
  CHECK_FAILS("expected one element", grad(view, leaf));
}

TEST_CASE("an op without a second derivative is an error, even beside one that has it") {
  const auto cube = [](const Tensor& x, Derivatives derivatives) {
    const Tensor value = x.detach();
    const auto rule = [x = Saved(x)](const Tensor& dy, const Needs&) { return Gradients{3 * square(*x) * dy}; };
    return record("cube", {x}, value * value * value, rule, derivatives);
  };
  const Tensor x = tensor({2}).requires_grad_();
  const Tensor slope = grad(cube(x, Derivatives::first) + square(x), x, {.create_graph = true});
  CHECK(slope.item() == 16);
  CHECK_FAILS("cube: this op has no second derivative", slope.backward());
  CHECK(grad(grad(cube(x, Derivatives::all), x, {.create_graph = true}), x).item() == 12);
}

TEST_CASE("a saved intermediate value stays on the tape") {
  const auto cube = [](const Tensor& x) {
    const Tensor squared = x * x;
    const auto rule = [squared = Saved(squared)](const Tensor& dy, const Needs&) {
      return Gradients{3 * *squared * dy};
    };
    return record("cube", {x}, squared.detach() * x.detach(), rule, Derivatives::all);
  };
  const Tensor x = tensor({2}).requires_grad_();
  CHECK(grad(grad(cube(x) + x * x, x, {.create_graph = true}), x).item() == 14);
}

TEST_CASE("a norm whose residual is its own input has partial derivatives") {
  const auto compute_gradient = [](const std::vector<Tensor>& in) {
    return grad(sum(pow(instance_norm(in[0], {.residual = in[0]}), 3)), in[0], {.create_graph = true});
  };
  Rng rng(0);
  REQUIRE_OK(gradcheck(compute_gradient, {randn({1, 3, 3, 2}, rng).requires_grad_()}));
}

TEST_CASE("a gradient's graph is freed with its tensors") {
  std::weak_ptr<detail::Node> node;
  {
    const Tensor x = ones({3}).requires_grad_(), y = log_softmax(tanh(x));
    node = x.impl().node;
    CHECK(grad(sum(square(y)), x, {.create_graph = true}).requires_grad());
  }
  CHECK(node.expired());
}

TEST_CASE("+= is differentiable on the tape, and writes in place off it") {
  const Tensor w = tensor({1, 2}).requires_grad_();
  Tensor loss = zeros({});
  loss += sum(square(w));
  loss -= sum(w);
  loss *= 2;
  loss.backward();
  CHECK_CLOSE(w.grad(), tensor({2, 6}));
  CHECK_FAILS("a leaf that requires a gradient", w -= 1);
  {
    const NoGrad no_grad;
    w -= 0.5F * w.grad();
  }
  CHECK_CLOSE(w, tensor({0, -1}));

  CHECK_FAILS("a view of one", unsqueeze(w, 0) += 1);
  const Tensor x = ones({2}), alias = x;  // NOLINT(performance-unnecessary-copy-initialization)
  x += w;
  CHECK_CLOSE(alias, tensor({1, 0}));

  const Tensor buffer = zeros({2, 2});
  select(buffer, 0, 1) += tensor({1, 2});
  CHECK_CLOSE(buffer, tensor({0, 0, 1, 2}, {2, 2}));
  Tensor row = select(buffer, 0, 0);
  CHECK_FAILS("part of a tensor", row += w);
  CHECK_FAILS("cannot write [2] to []", loss += w);
}
