// Networks and pilots with several inputs and outputs, and with state; and the passes.
#include <visor/agents.hpp>

#include "support/check.hpp"
#include "support/files.hpp"

namespace {

std::string list_ops(const graph::Graph& graph) {
  std::string names;
  for (const graph::Node& node : graph.nodes) {
    if (!node.inputs.empty()) names += text(get_name(node.op), " ");
  }
  return names;
}

}  // namespace

TEST_CASE("a stored network steps an LSTM as the module runs a sequence") {
  manual_seed(0);
  const nn::Embedding table(5, 4);
  const nn::LSTM lstm(6, 8, 2);
  const auto embed = [&](const Tensor& tokens, const Tensor& bytes) { return cat({table(tokens), bytes / 255}, 2); };
  const auto step = [&](const StateDict& in) {
    const auto [output, state] = lstm(embed(in.at("token"), in.at("bytes")), {in.at("h"), in.at("c")});
    return StateDict{{"y", output}, {"best", topk(output, 1).indices}, {"h", state.hidden}, {"c", state.cell}};
  };
  const runtime::Signature signature = {.inputs = {{"token", {1, 1}, DType::int64}, {"bytes", {1, 1, 2}, DType::uint8}},
                                        .states = {{"h", {2, 1, 8}}, {"c", {2, 1, 8}}}};
  const TemporaryFolder folder;
  REQUIRE_OK(runtime::save(runtime::freeze(step, signature).value(), folder / "frozen"));
  const runtime::Network network = runtime::Network::load((folder / "frozen").c_str()).value();

  const Tensor tokens = tensor({3, 0, 4, 4}, {4, 1}), expected = lstm(embed(tokens, full({4, 1, 2}, 200)));
  for (int episode = 0; episode < 2; ++episode) {
    for (Index t = 0; t < 4; ++t) {
      network.input<std::int64_t>("token")[0] = static_cast<std::int64_t>(tokens.at({t, 0}));
      std::ranges::fill(network.input<std::uint8_t>("bytes"), 200);
      network.run();
      CHECK_CLOSE(tensor(network.output("y"), {1, 8}), select(expected, 0, t));
      CHECK(network.output<std::int64_t>("best")[0] == argmax(select(expected, 0, t)).item());
    }
    network.reset();
  }
  CHECK_FAILS("no input 'x'", network.input("x"));
  CHECK_FAILS("'token' holds int64", network.input("token"));
}

TEST_CASE("states that swap, and an output that is an old state, read the values from before the run") {
  const auto step = [](const StateDict& in) {
    return StateDict{{"old", in.at("a")}, {"a", in.at("b")}, {"b", in.at("a") + in.at("b") + in.at("x")}};
  };
  const runtime::Frozen frozen = runtime::freeze(step, {{{"x", {1}}}, {{"a", {1}}, {"b", {1}}}}).value();
  const runtime::Network network = runtime::Network::of(frozen.graph).value();
  std::vector<float> outputs;
  for (int k = 0; k < 7; ++k) {
    network.input()[0] = k == 0 ? 1 : 0;
    outputs.push_back(network.run()[0]);
  }
  CHECK(outputs == std::vector<float>{0, 0, 1, 1, 2, 3, 5});
  CHECK_ERROR("state 'z' needs an output", runtime::freeze(step, {{{"x", {1}}}, {{"a", {1}}, {"b", {1}}, {"z", {1}}}}));
}

TEST_CASE("a pilot keeps its policy's state, and stops without a new and finite value of each input") {
  const auto policy = [](const StateDict& in) {
    const Tensor total = in.at("total") + in.at("observation") * in.at("gain");
    return StateDict{{"scores", total}, {"total", total}, {"twice", 2 * total}};
  };
  const runtime::Frozen frozen =
      runtime::freeze(policy, {{{"observation", {1, 1}}, {"gain", {1}}}, {{"total", {1, 1}}}}).value();
  const TemporaryFolder folder;
  REQUIRE_OK(runtime::pack(frozen, {.low = {-1}, .high = {1}}, nullptr, {.velocities = {{0.1F, 0}}}, folder / "pilot"));
  Pilot pilot = Pilot::load((folder / "pilot").c_str()).value();
  const auto act = [&pilot](float gain) {
    CHECK(pilot.set_input("gain", std::array{gain}));
    return pilot.act(std::array{0.25F});
  };
  CHECK(act(1).linear == doctest::Approx(0.025));
  CHECK(act(2).linear == doctest::Approx(0.075));
  CHECK(pilot.get_output("twice")[0] == 1.5F);

  const Decision unset = pilot.act(std::array{0.25F});
  CHECK(unset == Velocity{});
  CHECK_CONTAINS(unset.fault, "was not set");
  CHECK(pilot.get_output("twice").empty());
  CHECK(act(NAN) == Velocity{});
  CHECK(act(1).linear == doctest::Approx(0.025));  // the stop has reset the state
  CHECK_FALSE(pilot.set_input("gain", std::array{1.F, 2.F}));
  CHECK_FALSE(pilot.set_input("total", std::array{1.F}));

  const auto observe = [&pilot](float value, double time) {
    pilot.observe(std::array{value}, time);
    return pilot.get_command(time);
  };
  pilot.set_input("gain", std::array{1.F});
  CHECK(observe(0.25F, 0).linear > 0);
  CHECK(pilot.get_output("twice").size() == 1);
  pilot.set_input("gain", std::array{1.F});
  CHECK(pilot.get_command(30) == Velocity{});
  CHECK(pilot.get_output("twice").empty());
  CHECK_CONTAINS(observe(0.5F, 60).fault, "was not set");  // the value is from before the stop
  pilot.set_input("gain", std::array{1.F});
  CHECK(observe(NAN, 60.1) == Velocity{});
  CHECK(observe(0.25F, 60.2) == Velocity{});
}

TEST_CASE("an infinite mask is stored") {
  const auto attend = [](const auto& x) { return scaled_dot_product_attention(x, x, x, {.is_causal = true}); };
  const TemporaryFolder folder;
  REQUIRE_OK(runtime::save(runtime::freeze(attend, {1, 4, 8}).value(), folder / "frozen"));
  REQUIRE_OK(runtime::Network::load((folder / "frozen").c_str()));
}

TEST_CASE("freezing folds batch norm and activations into layers, unless another op reads their output") {
  manual_seed(0);
  const nn::Sequential net(nn::Conv2d(3, 4, {.bias = false}), nn::BatchNorm2d(4), nn::ReLU(), nn::Dropout(),
                           nn::InstanceNorm2d(4), nn::Tanh());
  net(randn({2, 6, 6, 3}));
  net.eval();
  CHECK(list_ops(runtime::freeze(net, {1, 6, 6, 3})->graph) == "conv2d instance_norm ");
  const nn::Linear layer(2, 2);
  const auto with_skip = [&](const Tensor& x) {
    Tensor y = layer(x);
    y += relu(clone(y));
    return y;
  };
  CHECK(list_ops(runtime::freeze(with_skip, {1, 2})->graph) == "linear elementwise elementwise ");
}

TEST_CASE("an op or an attribute of a later release is refused by name") {
  const std::string stored = serialize_graph(runtime::freeze(nn::MaxPool2d(2), {1, 4, 4, 1})->graph);
  const auto parse_with = [&stored](const std::string& from, const std::string& to) {
    return graph::parse_graph(std::string(stored).replace(stored.find(from), from.size(), to));
  };
  CHECK_ERROR("the op 'lp_pool2d' needs a newer", parse_with("max_pool2d", "lp_pool2d"));
  CHECK(parse_with("padding", "ceil_mode").error().code == ErrorCode::unsupported);
}
