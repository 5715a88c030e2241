#include "support/check.hpp"

namespace {

/// Doubles its input in training mode.
struct ModeProbe : nn::Module {
  Tensor forward(const Tensor& x) const override { return is_training() ? 2 * x : x; }
};

struct TwoLayerNet : nn::Module {
  nn::Sequential body = add("body", nn::Sequential(nn::Linear(2, 3), ModeProbe()));
  nn::Linear head = add("head", nn::Linear(3, 1, {.bias = false}));
  Tensor gain = add_parameter("gain", ones({1}));
  Tensor forward(const Tensor& x) const override { return gain * head(body(x)); }
};

}  // namespace

TEST_CASE("is_training() follows train(), eval() and EvalMode in a nested user-defined layer") {
  const nn::Sequential net(nn::ReLU{}, nn::Sequential(nn::ReLU(), ModeProbe()));
  CHECK(net(ones({1})).item() == 2);
  {
    const nn::EvalMode eval_mode;
    CHECK_FALSE(eval_mode.has_overridden_training());
    CHECK(net(ones({1})).item() == 1);
    CHECK(eval_mode.has_overridden_training());
  }
  CHECK(net.is_training());
  net.eval();
  CHECK(net(ones({1})).item() == 1);
  net[1].train();
  CHECK(net(ones({1})).item() == 2);
  CHECK_FALSE(net.is_training());
}

TEST_CASE("assignment to a parameter or a buffer is rejected") {
  TwoLayerNet original;
  TwoLayerNet net = std::move(original);
  nn::BatchNorm2d norm(2);
  CHECK_FAILS("cannot assign", net.head.weight = ones({1, 3}));
  CHECK_FAILS("cannot assign", net.head.bias = ones({1}));
  CHECK_FAILS("cannot assign", net.gain = norm.bias);
  CHECK_FAILS("cannot assign", norm.running_mean = ones({2}));
  Tensor handle = net.gain;
  handle = zeros({1});
  CHECK(net.gain.item() == 1);
}

TEST_CASE("a layer that is replaced or appended after add() is trained and saved") {
  TwoLayerNet net;
  net.head = nn::Linear(4, 5);
  net.body.push_back(nn::Linear(3, 4));
  const StateDict state = net.state_dict();
  CHECK(identical(state.at("head.bias"), net.head.bias));
  CHECK(state.at("body.2.weight").shape() == Shape{4, 3});
  sum(net(ones({2}))).backward();
  CHECK(net.parameters().size() == 7);
  for (const Tensor& parameter : net.parameters()) CHECK(parameter.grad().defined());
  net = TwoLayerNet();
  CHECK(net.parameters().size() == 4);
}

TEST_CASE("a layer that was not passed to add() is rejected") {
  struct MemberNet : nn::Module {
    nn::Linear layer{2, 2};
    Tensor forward(const Tensor& x) const override { return layer.forward(x); }
  };
  struct ListNet : nn::Module {
    std::vector<nn::Linear> layers;
    ListNet() { layers.emplace_back(2, 2); }
    Tensor forward(const Tensor& x) const override { return layers[0](x); }
  };
  CHECK_FAILS("not passed to add(), so its parameter 'weight' [2, 2]", MemberNet()(ones({2})));
  CHECK_FAILS("layer '1': Module: forward() calls", nn::Sequential(nn::ReLU(), ListNet())(ones({2})));

  const nn::Linear external(2, 2);
  const nn::Lambda wrapper([&external](const Tensor& x) { return external(x); });
  CHECK_FAILS("not passed to add()", wrapper(ones({2})));
  const optim::SGD sgd(external.parameters());
  CHECK(identical(wrapper(ones({2})), external(ones({2}))));
}

TEST_CASE("eval() reaches a member without parameters that was not passed to add()") {
  struct ProbeNet : nn::Module {
    ModeProbe probe;
    Tensor forward(const Tensor& x) const override { return probe(x); }
  };
  const ProbeNet net;
  CHECK(net(ones({1})).item() == 2);
  net.eval();
  CHECK(net(ones({1})).item() == 1);
}

TEST_CASE("a tied parameter is listed once and stored under both names") {
  struct TiedNet : nn::Module {
    nn::Linear encoder = add("encoder", nn::Linear(2, 3, {.bias = false}));
    Tensor decoder = add_parameter("decoder", encoder.weight);
    Tensor forward(const Tensor& x) const override { return matmul(encoder(x), decoder); }
    void tie_transpose() { add_parameter("transposed", transpose(decoder)); }
  };
  TiedNet net;
  CHECK(net.parameter_count() == 6);
  CHECK(net.state_dict().size() == 2);
  CHECK_FAILS("is the result of an op", net.tie_transpose());
}

TEST_CASE("a shape error names the layer") {
  const TwoLayerNet net;
  CHECK_FAILS("layer 'body.0': linear: the weight [3, 2]", net(ones({5})));
  CHECK_FAILS("layer 'head': linear", net.head.forward(ones({5})));
  CHECK_FAILS("layer '1': max_pool2d", nn::Sequential(nn::ReLU(), nn::MaxPool2d())(ones({5})));
}

namespace {

struct PairNet : nn::Module {
  nn::Linear a = add("a", nn::Linear(2, 2)), b = add("b", nn::Linear(2, 2));
  Tensor forward(const Tensor& x) const override { return b(a(x)); }
};

void check_state_matches_members(const PairNet& net) {
  const StateDict expected = {
      {"a.weight", net.a.weight}, {"a.bias", net.a.bias}, {"b.weight", net.b.weight}, {"b.bias", net.b.bias}};
  CHECK(identical(net.state_dict(), expected));
  CHECK(identical(net(ones({2})), net.b(net.a(ones({2})))));
}

}  // namespace

TEST_CASE("move assignment from another parameter is rejected and changes neither module") {
  PairNet original, other;
  PairNet net = std::move(original);
  CHECK_FAILS("cannot assign", net.b.weight = nn::Linear(2, 2).weight);
  CHECK_FAILS("cannot assign", net.b.weight = std::move(other.a.weight));
  CHECK_FAILS("cannot assign", std::swap(net.a.weight, net.b.weight));
  check_state_matches_members(net);
  check_state_matches_members(other);
}

TEST_CASE("a layer that is moved or swapped into a member takes that member's name") {
  PairNet net, pretrained;
  const Tensor weight = pretrained.b.weight;
  net.a = std::move(pretrained.b);
  CHECK(identical(net.state_dict().at("a.weight"), weight));
  pretrained.b = nn::Linear(2, 2);
  std::swap(net.a, net.b);
  CHECK(identical(net.state_dict().at("b.weight"), weight));
  net.a = PairNet().a;
  check_state_matches_members(net);
  std::swap(net, pretrained);
  std::swap(net.a, pretrained.b);
  CHECK(identical(net.state_dict().at("a.weight"), weight));

  nn::Linear local = std::move(net.a);
  net.a = std::move(local);
  local = nn::Linear(2, 2);
  std::swap(local, net.b);
  local = nn::Linear(2, 2);
  check_state_matches_members(net);
  check_state_matches_members(pretrained);
  CHECK_FAILS("cannot assign", net.b.weight = ones({2, 2}));
}

TEST_CASE("layers in a vector are named by index after swap and erase") {
  struct ListNet : nn::Module {
    std::vector<nn::Linear> layers;
    ListNet() {
      for (int i = 0; i < 3; ++i) layers.push_back(add(text(i), nn::Linear(2, 2, {.bias = false})));
    }
    Tensor forward(const Tensor& x) const override { return x; }
  };
  ListNet original;
  ListNet net = std::move(original);
  std::swap(net.layers[1], net.layers[2]);
  net.layers.erase(net.layers.begin());
  CHECK(identical(net.state_dict(), {{"0.weight", net.layers[0].weight}, {"1.weight", net.layers[1].weight}}));
}

TEST_CASE("a member that was not added is rejected in a direct forward(), unless it is frozen or has an optimiser") {
  struct TeacherNet : nn::Module {
    nn::Linear student = add("student", nn::Linear(2, 2)), teacher{2, 2};
    Tensor forward(const Tensor& x) const override { return teacher(student(x)); }
  };
  const Tensor x = ones({2}).requires_grad_();
  const TeacherNet net;
  const nn::Linear standalone(2, 2);
  CHECK_FAILS("not passed to add()", net.forward(x));
  sum(standalone(x)).backward();
  CHECK(x.grad().defined());
  CHECK(net.teacher.parameter_count() == 6);
  CHECK_FAILS("not passed to add()", net(x));
  net.teacher.requires_grad_(false);
  CHECK(identical(net(x), net.forward(x)));
  CHECK(net.state_dict().size() == 2);

  std::optional<nn::Linear> later;
  const nn::Lambda wrapper([&later](const Tensor& input) { return (*later)(input); });
  const optim::SGD sgd(later.emplace(2, 2).parameters());
  CHECK(identical(wrapper(x), (*later)(x)));
  REQUIRE_OK(gradcheck([&](const std::vector<Tensor>&) { return wrapper(x); }, sgd.parameters()));
}
