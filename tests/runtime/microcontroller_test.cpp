#include <visor/agents.hpp>
#include <visor/deploy/pilot_evaluation.hpp>
#include <visor/deploy/source.hpp>

#include "ops/table.hpp"
#include "support/files.hpp"

namespace {

constexpr runtime::Options on_microcontroller = {.emulates_microcontroller = true};

Tensor run_network(const runtime::Network& network, const Tensor& x) {
  std::ranges::copy(x.to_vector(), network.input().begin());
  return tensor(network.run(), network.output_shape());
}

/// A layer with random settings, whose weight has 2,048 elements at least, so that int8 applies.
std::function<Tensor(const Tensor&)> draw_layer(Index channels, Index out, Rng& rng) {
  const Size2 kernel(2 + rng.below(3), 2 + rng.below(3)), stride(1 + rng.below(3), 1 + rng.below(2));
  const Size2 padding(rng.below(3), rng.below(3)), dilation(1 + rng.below(2), 1 + rng.below(2));
  const Activation activation =
      std::array{Activation(), Activation::relu(), Activation::leaky_relu(0.2F), Activation::tanh()}[rng.below(4)];
  const Tensor bias = 0.1F * randn({out}, rng);
  const float gain = 1 / std::sqrt(static_cast<float>(channels * kernel.height * kernel.width));
  if (rng.below(4) == 0) {
    const Tensor weight = gain * randn({channels, kernel.height, kernel.width, out}, rng);
    const ConvTransposeOptions options = {stride, padding, {stride.height - 1, 0}, dilation, 1, activation};
    return [=](const Tensor& x) { return conv_transpose2d(x, weight, bias, options); };
  }
  const Tensor weight = gain * randn({out, kernel.height, kernel.width, channels}, rng);
  const ConvOptions options = {stride, padding,   dilation, rng.below(2) == 0 ? Border::zero : Border::reflect,
                               1,      activation};
  return [=](const Tensor& x) { return conv2d(x, weight, bias, options); };
}

std::vector<std::uint8_t> quantize_network(const runtime::Frozen& frozen, const Tensor& x, const Path& path) {
  runtime::Calibration calibration;
  runtime::Network network = runtime::Network::of(frozen.graph).value();
  network.watch(std::ref(calibration));
  run_network(network, x);
  io::Safetensors file;
  frozen.store(schema::frozen::network, file);
  runtime::lower_precision(file, schema::frozen::network, Precision::int8, calibration).value();
  runtime::write_frozen(path, schema::kind::frozen, file).value();
  return runtime::StoredModel::read_bytes(path.c_str()).value();
}

rl::Policy train_cartpole(const Path& directory, rl::AgentOptions options = {}) {
  options.learning.steps = 2048;
  rl::train_agent(sim::world_named("cartpole").value(), options, {directory}).value();
  return rl::load_policy_for_inference(directory / rl::policy_file_name).value();
}

const runtime::PackOptions cart_moves = {.velocities = {{-0.2F, 0}, {0.2F, 0}}};

}  // namespace

TEST_CASE("a microcontroller's kernels compute every op as eager tensors do") {
  const NoGrad no_grad;
  for (const OpCase& row : op_table()) {
    if (row.op.ends_with('_')) continue;
    CAPTURE(row.op);
    Tensors inputs = make_freezing_inputs(row);
    const Tensor x = inputs[0];
    const auto forward = [&](const Tensor& first) {
      inputs[0] = first;
      return row.run(inputs).to(DType::float32);
    };
    const graph::Graph graph = runtime::freeze(forward, x.shape())->graph;
    CHECK(relative_error(run_network(runtime::Network::of(graph, on_microcontroller).value(), x), forward(x)) < 1e-5);
  }
}

TEST_CASE("a microcontroller's layers agree with eager ones, at fp32 and with int8 activations") {
  const TemporaryFolder directory;
  const NoGrad no_grad;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Rng rng(seed);
    const Index channels = 21 + rng.below(4), hidden = 25 + rng.below(4);
    const auto first = draw_layer(channels, hidden, rng), second = draw_layer(hidden, 21 + rng.below(2), rng);
    const Tensor x = rand({1 + rng.below(2), 25, 19, channels}, rng) * 2 - 1;
    const Tensor expected = second(first(x));
    const auto sizes = graph::SizeRange{19, 25 * 19, 25 * 19};
    const runtime::Frozen frozen =
        runtime::freeze([&](const Tensor& in) { return second(first(in)); }, x.shape(), sizes).value();
    CHECK(relative_error(run_network(runtime::Network::of(frozen.graph, on_microcontroller).value(), x), expected) <
          1e-5);

    const std::vector<std::uint8_t> bytes = quantize_network(frozen, x, directory / "int8");
    const auto copied = runtime::Network::load(bytes, on_microcontroller).value();
    const auto in_place = runtime::Network::load(bytes, {.low_memory = true, .emulates_microcontroller = true}).value();
    const Tensor actual = run_network(copied, x);
    CHECK(relative_error(actual, expected) < 0.03);
    CHECK(relative_error(actual, expected) > 1e-4);
    CHECK(run_network(in_place, x).to_vector() == actual.to_vector());

    // Every element of the second layer's input is a byte, and still a NaN reaches the output.
    CHECK(std::isnan(run_network(copied, x * NAN).to_vector()[0]));
    CHECK(run_network(copied, x).to_vector() == actual.to_vector());
  }
}

TEST_CASE("an int8 layer gives the sums that were worked out by hand") {
  using namespace backend::micro;
  constexpr backend::WindowAxis one = {1, 1, 1, 1, 0, 1};
  const QuantizedLayer layer = {{{1, 2, 2, one, one, Border::zero, Precision::int8}},
                                Activation::relu(),
                                Storage::floats,
                                Storage::levels,
                                {0.5F, 10},
                                {2, 0}};
  // x = (-1, 3.2) has the levels (8, 16); the sums are 8 - 32 = -24 and 24 + 64 = 88.
  const std::array x = {-1.F, 3.2F}, scales = {1.F, 0.5F}, offsets = {4.F, 1.2F};
  const std::array<std::int8_t, 4> weights = {1, -2, 3, 4};
  std::array<std::uint8_t, 3> y = {9, 9, 9};
  float band = 0;
  runtime::choose_kernels(on_microcontroller)
      .value()
      ->quantized_conv(layer, {x.data(), weights.data(), scales.data(), offsets.data(), y.data()},
                       {&band, nullptr, 0, 1});
  CHECK(y == std::array<std::uint8_t, 3>{0, 23, 0});  // relu(-20) and round(45.2 / 2)
}

TEST_CASE("the office policy at int8 keeps its weights in flash and its activations in bytes") {
  const TemporaryFolder directory;
  const rl::Preprocessing preprocessing = rl::Preprocessing::for_pixels(Channels::all);
  const rl::Policy policy =
      rl::seeded_policy({rl::Algorithm::a3c, rl::Space::pixels({60, 80}, 3), rl::Space::discrete(3), preprocessing}, 0);
  REQUIRE_OK(rl::record_frames(sim::world_named("office").value(), directory / "frames", {.frames = 20}));
  REQUIRE_OK(runtime::pack(
      policy, nullptr,
      {.velocities = sim::velocities_of("office", ""), .rounding = {Precision::int8, directory / "frames"}},
      directory / "pilot"));
  const std::vector<std::uint8_t> bytes = runtime::StoredModel::read_bytes((directory / "pilot").c_str()).value();
  const runtime::FirmwareCost cost = runtime::get_firmware_cost(bytes).value();
  CHECK(cost.arena_bytes == round_up(60 * 80 * 3, 64) + round_up(14 * 19 * 32 + 1, 64));

  std::vector<std::byte> arena(cost.loaded_arena_bytes);
  const runtime::Options options = {.low_memory = true, .arena = arena, .emulates_microcontroller = true};
  CHECK(text(Pilot::load(bytes, options)->get_checksum()) ==
        io::read_safetensors_header(directory / "pilot")->metadata[schema::frozen::checksum]);
  std::vector<std::uint8_t> shifted = bytes;
  shifted.insert(shifted.begin(), 0);
  CHECK_ERROR("align the file to 4 bytes", Pilot::load(std::span(shifted).subspan(1), options));
}

TEST_CASE("a policy of values is quantised on its own observations, and scores as it did") {
  const TemporaryFolder directory;
  const rl::World world = sim::world_named("cartpole").value();
  const rl::Policy policy = train_cartpole(directory / "run");
  runtime::PackOptions options = cart_moves;
  REQUIRE_OK(runtime::pack(policy, nullptr, options, directory / "fp32"));
  Pilot pilot = Pilot::load((directory / "fp32").c_str()).value();
  CHECK(evaluate(pilot, world, {.episodes = 3})->mean_return == evaluate(policy, world, {.episodes = 3})->mean_return);
  CHECK_ERROR("but the environment has", evaluate(pilot, sim::world_named("pendulum").value()));

  options.rounding.precision = Precision::int8;
  CHECK_ERROR("at least 16 observations", runtime::pack(policy, nullptr, options, directory / "int8"));
  options.rounding.observations = runtime::collect_observations(policy, world).value();
  CHECK(runtime::pack(policy, nullptr, options, directory / "int8")->same_commands > 0.95);
  CHECK(contents_of(directory / "int8").size() < contents_of(directory / "fp32").size() / 2);
  options.rounding.observations[3].pop_back();
  CHECK_ERROR("3 values does not fit", runtime::pack(policy, nullptr, options, directory / "int8"));
}

TEST_CASE("a custom trunk runs and packs without its C++") {
  const TemporaryFolder directory;
  rl::AgentOptions options;
  options.make_trunk = [](const rl::Space& s) {
    const auto swap_halves = [](const Tensor& x) { return cat({slice(x, 1, 3), slice(x, 1, 0, 3)}, 1); };
    return std::make_shared<nn::Sequential>(nn::Linear(s.size(), 6), nn::ELU(), nn::Lambda(swap_halves),
                                            nn::LayerNorm({6}));
  };
  const rl::Policy stored = train_cartpole(directory / "run", options);
  const rl::Policy original = rl::load_policy(directory / "run" / rl::policy_file_name, options.make_trunk).value();
  const Tensor x = randn({3, 4});
  CHECK(relative_error(stored(x), original(x)) < 1e-6);
  REQUIRE_OK(runtime::pack(stored, nullptr, cart_moves, directory / "pilot"));
  Pilot pilot = Pilot::load((directory / "pilot").c_str()).value();
  pilot.act(select(x, 0, 0).to_vector());
  CHECK(relative_error(tensor(pilot.scores(), {2}), select(original(x), 0, 0)) < 1e-5);

  options.make_trunk = [](const rl::Space&) {
    return std::make_shared<nn::Lambda>([](const Tensor& in) { return sum(in).item() > 0 ? in : -in; });
  };
  options.learning.steps = 16;
  REQUIRE_OK(rl::train_agent(sim::world_named("cartpole").value(), options, {directory / "branching"}));
  CHECK_ERROR("could branch", rl::load_policy_for_inference(directory / "branching" / rl::policy_file_name));
}

TEST_CASE("an observation of the wrong size or kind stops the robot at once, also between steps") {
  const TemporaryFolder directory;
  const rl::Policy policy = rl::seeded_policy({rl::Algorithm::ppo, rl::Space::values(2), rl::Space::discrete(2)}, 0);
  runtime::PackOptions options = cart_moves;
  options.step_time = 1;
  REQUIRE_OK(runtime::pack(policy, nullptr, options, directory / "pilot"));
  const rl::EnvPointer office = sim::world_named("office")->make().value();
  office->reset(0).value();
  const Image image = office->render().value();
  for (const bool gives_frame : {false, true}) {
    Pilot pilot = Pilot::load((directory / "pilot").c_str()).value();
    pilot.observe(std::array{0.F, 1.F}, 0);
    REQUIRE(pilot.get_command(0) != Velocity());
    gives_frame ? pilot.observe(runtime::frame_of(image), 0.01) : pilot.observe(std::array{0.F}, 0.01);
    CHECK(pilot.get_command(0.01) == Velocity());
  }
}

TEST_CASE("a layer whose band would not fit 32 bits is refused") {
  const std::vector<float> weights(9 * 104);
  graph::Graph graph;
  const Index x = graph.add_node(graph::Input{"x", {1, 1, 1, 104}});
  const Index weight = graph.add_node(graph::Constant{{1, 3, 3, 104}, DType::float32, weights.data()});
  graph.outputs = {{"y", graph.add_node(graph::Conv2d{1, {3445, 2996}, {3445, 2996}}, {x, weight})}};
  CHECK_ERROR("too large for a microcontroller", runtime::Network::of(graph, on_microcontroller));
}
