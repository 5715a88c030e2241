#include <visor/agents.hpp>

#include "ops/table.hpp"
#include "support/files.hpp"

namespace {
Tensor run_frozen(const runtime::Network& network, const Tensor& x) {
  std::ranges::copy(x.to_vector(), network.input().begin());
  return tensor(network.run(), network.output_shape());
}
}  // namespace

TEST_CASE("every op freezes, and then gives what it gave") {
  std::vector<OpCase> rows = op_table();
  for (const OpCase& row : random_convolutions(30, 2)) rows.push_back(row);
  for (const OpCase& row : rows) {
    CAPTURE(row.op);
    CAPTURE(row.note);
    const Tensors inputs = make_freezing_inputs(row);
    const auto forward = [&](const Tensor& x) {
      Tensors all = inputs;
      all[0] = x;
      return row.run(all).to(DType::float32);
    };
    Result<runtime::Frozen> frozen = runtime::freeze(forward, inputs[0].shape());
    if (row.op.ends_with('_')) {
      CHECK_ERROR("freeze", frozen);
      continue;
    }
    REQUIRE_OK(frozen);
    for (const bool low_memory : {false, true}) {
      const runtime::Network network = runtime::Network::of(frozen->graph, {.low_memory = low_memory}, true).value();
      CHECK(relative_error(run_frozen(network, inputs[0]), forward(inputs[0])) < (low_memory ? 3e-5 : 1e-5));
    }
  }
}

TEST_CASE("frozen generators take other sizes, from a file") {
  const TemporaryFolder folder;
  manual_seed(0);
  for (const vision::Goggles& goggles :
       {vision::Goggles(std::make_shared<vision::Generator>(vision::GeneratorOptions{4, 2})),
        vision::Goggles(std::make_shared<vision::SteadyGenerator>(vision::GeneratorOptions{8, 1}, 5000))}) {
    REQUIRE_OK(runtime::save(runtime::freeze(goggles, 16).value(), folder / "frozen"));
    const runtime::Network network = runtime::Network::load((folder / "frozen").c_str(), {.size = {61, 83}}).value();
    const Tensor x = to_tensor(noise_picture({61, 83}, 0));
    CHECK(relative_error(run_frozen(network, x), goggles(x)) < 1e-5);
  }
}

TEST_CASE("what cannot be frozen is refused") {
  CHECK_ERROR("does not come from the input", runtime::freeze([](const Tensor&) { return ones({3}); }, {3}));
  CHECK_ERROR("do not give what the module does", runtime::freeze([](const Tensor& x) { return x + rand({3}); }, {3}));
  const vision::DeepLab segmenter(3, 2);
  CHECK_ERROR("call eval()", runtime::freeze(segmenter, {1, 9, 9, 3}));
  segmenter.eval();
  CHECK(runtime::freeze(segmenter, {1, 9, 9, 3})->graph.has_free_size);
  const nn::Sequential fixed(nn::Flatten(), nn::Linear(12, 2));
  CHECK_ERROR("takes only inputs of", runtime::Network::of(runtime::freeze(fixed, {1, 2, 2, 3})->graph, {.size = 5}));
}

TEST_CASE("a module that reads values which depend on its input is refused, even if the branch is never taken") {
  const std::vector<std::function<float(const Tensor&)>> readers = {
      [](const Tensor& x) { return mean(x).item(); },
      [](const Tensor& x) { return x.at({1, 0}); },
      [](const Tensor& x) { return x.detach().data()[0]; },
      [](const Tensor& x) { return (x + 1).mutable_data()[0]; },
      [](const Tensor& x) { return transpose(x).to_vector()[0]; },
      [](const Tensor& x) { return *relu(x).read(); },
      [](const Tensor& x) {
        const Tensor buffer = zeros(x.shape());
        copy_(buffer, x);
        return sum(buffer).item();
      }};
  for (const auto& read : readers)
    CHECK_ERROR("reads values", runtime::freeze([&](const Tensor& x) { return read(x) < -1 ? 0 * x : x + 1; }, {2, 2}));
  const Tensor gain = tensor({2.F});
  REQUIRE_OK(runtime::freeze([&](const Tensor& x) { return x * gain.item(); }, {2, 2}));
  const auto adds_in_place = [](const Tensor& x) {
    const Tensor y = x + 1;
    add_(y, x < -1);
    return y;
  };
  CHECK_ERROR("in place", runtime::freeze(adds_in_place, {2, 2}));
}

TEST_CASE("a weight that is not finite is refused") {
  for (const float value : {NAN, INFINITY}) {
    const nn::Sequential network(nn::Linear(2, 2), nn::ReLU());
    network.parameters()[0].mutable_data()[0] = -value;
    CHECK_ERROR("has NaN or infinity", runtime::freeze(network, {1, 2}));
  }
}

TEST_CASE("a frozen network runs only at the sizes where it is right") {
  const TemporaryFolder folder;
  const vision::Goggles goggles(std::make_shared<vision::SteadyGenerator>(vision::GeneratorOptions{2, 1}, 400, Rng(0)));
  for (const Index frozen_side : {16, 29, 40}) {
    REQUIRE_OK(runtime::save(runtime::freeze(goggles, frozen_side).value(), folder / "frozen"));
    for (const Size2 size : {Size2(8), Size2(29, 31), Size2(30), Size2(49, 51), Size2(50), Size2(15, 80)}) {
      Result<runtime::Network> network = runtime::Network::load((folder / "frozen").c_str(), {.size = size});
      const Tensor x = to_tensor(noise_picture(size, 0));
      if (network) CHECK(relative_error(run_frozen(*network, x), goggles(x)) < 1e-4);
      const bool has_same_factor = vision::shrink_factor(size, 400) == vision::shrink_factor(frozen_side, 400);
      if (size.height != 15) CHECK(static_cast<bool>(network) == has_same_factor);
    }
  }
  CHECK_FALSE(runtime::freeze([&](const Tensor& x) { return goggles(x); }, {1, 16, 16, 3})->graph.has_free_size);
  const auto depends_on_size = [](const Tensor& x) { return x.size(2) > 300 ? 2 * x : x + 1; };
  CHECK_FALSE(runtime::freeze(depends_on_size, {1, 16, 16, 3})->graph.has_free_size);
}

TEST_CASE("a damaged list of ops is an error or runs within its memory") {
  const vision::Goggles goggles(std::make_shared<vision::SteadyGenerator>(vision::GeneratorOptions{2, 1}, 100));
  const runtime::Frozen frozen = runtime::freeze(goggles, 20).value();
  const std::string original = serialize_graph(frozen.graph);
  Rng rng(0);
  int refusal_count = 0;
  for (int trial = 0; trial < 600; ++trial) {
    std::string damaged = original;
    const std::size_t first = damaged.find_first_of("-0123456789", rng.below(std::ssize(damaged) - 8));
    if (first == std::string::npos || !std::string_view(":[,").contains(damaged[first - 1])) continue;
    damaged.replace(first, damaged.find_first_of(",]}", first) - first,
                    std::array{"-1", "0", "1", "3", "40", "1e12"}[rng.below(6)]);
    graph::Graph graph = graph::parse_graph(damaged).value();
    for (std::size_t k = 0; k < graph.nodes.size(); ++k) {
      if (frozen.graph.find_op<graph::Constant>(k) != nullptr) graph.nodes[k].op = frozen.graph.nodes[k].op;
    }
    if (trial % 3 == 0)
      graph.nodes[1 + rng.below(std::ssize(graph.nodes) - 1)].op = graph.nodes[rng.below(std::ssize(graph.nodes))].op;
    if (Result<runtime::Network> network = runtime::Network::of(graph)) {
      network->run();
    } else {
      ++refusal_count;
    }
  }
  CHECK(refusal_count > 50);
}
