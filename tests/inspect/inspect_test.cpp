#include <visor/inspect.hpp>

#include "ops/table.hpp"

TEST_CASE("a summary's shapes, parameters and multiply-adds, by hand") {
  const nn::Sequential net(nn::Conv2d(3, 8, {.stride = 2}), nn::BatchNorm2d(8), nn::ReLU(),
                           nn::ConvTranspose2d(8, 2, {.kernel = 2, .stride = 2}), nn::Flatten(), nn::Linear(128, 5));
  const ModelSummary found = summary(net, {2, 9, 9, 3});
  CHECK(found.multiply_adds == 2 * (4 * 4 * 8 * 27 + 4 * 4 * 8 * 4 * 2 + 128 * 5));
  CHECK(found.parameters == 224 + 16 + 66 + 645);
  CHECK_CONTAINS(found.string(),
                 "0      conv2d            [2, 4, 4, 8]         224          6,912\n"
                 "1      batch_norm        [2, 4, 4, 8]          16\n");
  CHECK_CONTAINS(found.string(), "relu");
  CHECK(found.rows.size() == 5);
  CHECK_FAILS("does not fit", summary(net, {2, 11, 11, 3}));
  CHECK(identical(net.state_dict().at("1.running_var"), ones({8})));
}

TEST_CASE("the paper's generator has the published count of multiply-adds") {
  const ModelSummary found = summary(vision::Generator(), {1, 16, 16, 3});
  CHECK(2e-9 * static_cast<double>(found.multiply_adds) * 256 == doctest::Approx(99.1).epsilon(0.001));  // at 256x256
  CHECK_CONTAINS(found.string(), "(not used)");  // the biases before its norms
}

TEST_CASE("a profile counts each op and each gradient rule once, and not the ops inside them") {
  const Tensor w = ones({3, 4}).requires_grad_();
  optim::SGD sgd({w});
  const Profile profile;
  for (int step = 0; step < 2; ++step) {
    sum(matmul(ones({2, 3}), w)).backward();
    sgd.step();
    sgd.zero_grad();
  }
  std::map<std::string, Index> calls;
  for (const auto& [name, row] : profile.rows()) calls[name] = row.calls;
  CHECK(calls == std::map<std::string, Index>{
                     {"matmul", 2}, {"matmul gradient", 2}, {"optimiser step", 2}, {"sum", 2}, {"sum gradient", 2}});
  CHECK(profile.rows().at("matmul").multiply_adds == 2 * 24);
  CHECK_CONTAINS(profile.string(), "(outside ops)");
}

TEST_CASE("being watched changes no op's result, and raises no false alarm") {
  for (const OpCase& row : op_table()) {
    CAPTURE(row.op);
    const Tensors expected = outcome_of(row, Device::cpu);
    const Profile profile;
    const Tensors found = (DetectNaN(), outcome_of(row, Device::cpu));
    for (std::size_t k = 0; k < expected.size(); ++k) CHECK(identical(found[k], expected[k]));
    if (row.gradient != OpCase::none) CHECK_FALSE(profile.rows().empty());
  }
}

TEST_CASE("the op that first makes a NaN is named") {
  const Tensor x = tensor({0, 1}).requires_grad_();
  CHECK_FAILS("log (op 2) made the first NaN, from inputs [2]", (DetectNaN(), exp(log(x - 1))));
  CHECK_FAILS("mul (op 3) made the first NaN, from inputs [2] [2]; one holds infinity, which came from log (op 1)",
              (DetectNaN(), -log(x) * x));
  CHECK_FAILS("the gradient of matmul (op 6) made the first NaN",
              (DetectNaN(), sqrt(matmul(x, tensor({1, 0}))).backward()));
  CHECK_FAILS("conv2d (op 1) was given a NaN",
              (NoGrad(), DetectNaN(), conv2d(full({1, 1, 1, 1}, NAN), ones({1, 1, 1, 1}))));
  const auto two_infinities = [] {
    const Tensor huge = exp(tensor({1000}));
    sigmoid(log(tensor({0})));
    return huge + -huge;
  };
  CHECK_FAILS("came from exp (op 1)", (DetectNaN(), two_infinities()));
  const Tensor y = zeros({}).requires_grad_();
  CHECK_FAILS("the gradient of fan-out (op 7) made the first NaN", (DetectNaN(), (sqrt(y) - sqrt(y)).backward()));
  optim::Adam adam({x}, {.eps = 0});
  x.set_grad(zeros({2}));
  CHECK_FAILS("optimiser step (op 1) made the first NaN", (DetectNaN(), adam.step()));
  CHECK(std::isnan(log(tensor({-1})).item()));  // nothing is watching now
}

TEST_CASE("tools may end in any order") {
  std::optional<Profile> profile(std::in_place);
  {
    const DetectNaN detect;
    profile.reset();
    CHECK_FAILS("made the first NaN", log(tensor({-1})));
  }
  CHECK(std::isnan(log(tensor({-1})).item()));
}

TEST_CASE("the tape's graph has each op once, and its names stay text") {
  const Tensor x = ones({2}).requires_grad_(), y = tanh(x);
  const std::string dot = tape_graph(y * y + ones({2}), {{R"(a "name"\)", x}});
  CHECK_CONTAINS(dot,
                 "n0 [shape=box, label=\"add\"]\n  n1 -> n0 [label=\" [2]\"]\n  n1 [shape=box, label=\"mul\"]\n"
                 "  n2 -> n1 [label=\" [2]\"]\n  n2 -> n1 [label=\" [2]\"]\n  n2 [shape=box, label=\"tanh\"]\n");
  CHECK_CONTAINS(dot, R"(label="a \"name\"\\"])");
  const nn::Linear layer(2, 1);
  CHECK_CONTAINS(tape_graph(layer(x), layer), "label=\"weight\"");
  CHECK_FAILS("requires a gradient", tape_graph(ones({1})));
}
