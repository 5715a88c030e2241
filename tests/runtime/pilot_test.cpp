#include <visor/agents.hpp>

#include "support/files.hpp"

namespace {

rl::Policy pixel_policy(const rl::Preprocessing& preprocessing, rl::Algorithm algorithm) {
  const rl::EnvPointer env = preprocessing.wrap(std::make_unique<sim::OfficeTask>()).value();
  return rl::seeded_policy({algorithm, env->observation_space(), env->action_space(), preprocessing}, 0);
}

vision::Goggles untrained_goggles(std::uint64_t seed) {
  return vision::Goggles(std::make_shared<vision::SteadyGenerator>(vision::GeneratorOptions{8, 1}, 2000, Rng(seed)));
}

const runtime::PackOptions office_moves = {.velocities = sim::velocities_of("office", ""), .goggles_size = {90, 130}};

}  // namespace

TEST_CASE("a pilot computes what training did") {
  const TemporaryFolder folder;
  const vision::Goggles goggles = untrained_goggles(0);
  for (const bool with_goggles : {false, true}) {
    for (const Channels channels : {Channels::grey, Channels::all}) {
      const rl::Policy policy =
          pixel_policy(rl::Preprocessing::for_pixels(channels), with_goggles ? rl::Algorithm::dqn : rl::Algorithm::a3c);
      REQUIRE_OK(runtime::pack(policy, with_goggles ? &goggles : nullptr, office_moves, folder / "pilot"));
      Pilot pilot = Pilot::load((folder / "pilot").c_str()).value();
      const rl::World world = sim::world_named("office-lab", {.size = {90, 130}}).value();
      const rl::EnvPointer camera = world.make().value(),
                           trained =
                               preprocessed_for(policy.spec(), with_goggles ? through(world, goggles) : world).value();
      for (int step = 0; step < 9; ++step) {
        const auto advance = [step](rl::Env& env) {
          return step % 6 == 0 ? env.reset(step).value() : env.step({1})->observation;
        };
        if (step % 6 == 0) pilot.reset();
        const rl::Observation frame = advance(*camera), observation = advance(*trained);
        const Decision decision = pilot.act({frame.pixels.data(), 130, 90});
        const Tensor expected =
            policy(rl::ObservationBatch(policy.spec().observations, 1, Device::cpu).of(observation));
        CHECK(relative_error(tensor(pilot.scores(), {1, 3}), expected) < 1e-5);
        CHECK(decision == office_moves.velocities[std::lround(policy.act(observation)[0])]);
      }
    }
  }
}

TEST_CASE("limits travel in the file, and doubt gives zero") {
  const TemporaryFolder folder;
  const rl::Policy policy =
      rl::seeded_policy({rl::Algorithm::ppo, rl::Space::values(2), rl::Space::box({-0.26F, -9}, {0.26F, 9})}, 0);
  nn::init::zeros_(policy.heads().action.weight);
  nn::init::constant_(policy.heads().action.bias, 5);
  nn::init::constant_(policy.input_scale, 10);  // so that a huge input becomes infinite, and then NaN
  REQUIRE_OK(runtime::pack(policy, nullptr, {.velocities = {{1, 0}, {0, -1}}, .limits = {1, 1.82F}}, folder / "pilot"));
  Pilot pilot = Pilot::load((folder / "pilot").c_str()).value();
  CHECK(policy.act({{0, 0}})[0] == 0.26F);
  CHECK(pilot.act(std::array{0.F, 0.F}) == Velocity{0.26F, -1.82F});
  for (const Decision& d : {pilot.act(std::array{0.F, NAN}), pilot.act(std::array{3e38F, 3e38F}),
                            pilot.act(std::array{0.F}), pilot.act(Frame())}) {
    CHECK(d == Velocity{});
    CHECK(d.fault != nullptr);
  }
  CHECK_ERROR("needs 2 velocities", runtime::pack(policy, nullptr, {}, folder / "other"));
}

TEST_CASE("actions past the default limits are refused, unless the limits are explicit") {
  const TemporaryFolder folder;
  for (const rl::Space& actions : {rl::Space::discrete(2), rl::Space::box({-1, 0}, {1, 1})}) {
    const rl::Policy policy = rl::seeded_policy({rl::Algorithm::ppo, rl::Space::values(2), actions}, 0);
    const auto pack = [&](const runtime::PackOptions& o) {
      return runtime::pack(policy, nullptr, o, folder / "pilot");
    };
    CHECK_ERROR("past the default limits", pack({.velocities = {{0.5F, 0}, {0, 1}}}));
    CHECK_ERROR("past the default limits", pack({.velocities = {{0.1F, 0}, {0, -2}}}));
    REQUIRE_OK(pack({.velocities = {{0.26F, 0}, {0, 1.82F}}}));
    REQUIRE_OK(pack({.velocities = {{0.5F, 0}, {0, 1}}, .limits = {0.3F, 1}}));
    REQUIRE_OK(pack({.velocities = {{0.5F, 0}, {0, 1}}, .has_explicit_limits = true}));
    // Continuous values add up.
    CHECK(static_cast<bool>(pack({.velocities = {{0.2F, 0}, {0.2F, 0}}})) == actions.is_discrete());
  }
}

TEST_CASE("a pilot stacks frames at its policy's step time, and stops on a blank frame") {
  const TemporaryFolder folder;
  rl::PolicySpec spec = pixel_policy({Channels::grey, 40, 4}, rl::Algorithm::dqn).spec();
  spec.step_time = 0.3;
  REQUIRE_OK(runtime::pack(rl::seeded_policy(spec, 0), nullptr, office_moves, folder / "pilot"));
  Pilot timed = Pilot::load((folder / "pilot").c_str()).value(),
        stepped = Pilot::load((folder / "pilot").c_str()).value();
  CHECK(timed.spec().step_time == 0.3F);
  for (int k = 0; k < 10; ++k) {
    const Image image = noise_picture({60, 80}, k);
    CHECK(timed.observe(runtime::frame_of(image), 0.1 * k) == (k % 3 == 0));
    if (k % 3 == 0) stepped.act(runtime::frame_of(image));
    CHECK(std::ranges::equal(timed.scores(), stepped.scores()));
    CHECK(timed.get_command(0.1 * k).linear > 0);
  }
  CHECK(timed.get_command(2) == Velocity{});
  const std::vector<std::uint8_t> black(3 * 60 * 80);
  const Decision decision = stepped.act({black.data(), 80, 60});
  CHECK(decision == Velocity{});
  CHECK_CONTAINS(decision.fault, "blank frame");
}

TEST_CASE("a pilot loads from any bytes into the caller's arena, and notices damage") {
  const TemporaryFolder folder;
  const vision::Goggles goggles = untrained_goggles(0);
  REQUIRE_OK(
      runtime::pack(pixel_policy({Channels::all, 40}, rl::Algorithm::ppo), &goggles, office_moves, folder / "pilot"));
  std::string stored = " " + contents_of(folder / "pilot");
  const std::span<const std::uint8_t> unaligned(reinterpret_cast<const std::uint8_t*>(stored.data()) + 1,
                                                stored.size() - 1);
  const Image picture = noise_picture({33, 47}, 0);
  const auto scores_of = [&](Result<Pilot> pilot) {
    return pilot->act({picture.bytes.data(), 47, 33}), tensor(pilot->scores(), {3});
  };
  const Tensor expected = scores_of(Pilot::load(unaligned));

  std::vector<std::byte> memory(Pilot::load(unaligned)->arena_bytes() + 1);
  CHECK(identical(scores_of(Pilot::load(unaligned, {.arena = std::span(memory).subspan(1)})), expected));
  CHECK_ERROR("the arena has", Pilot::load(unaligned, {.arena = std::span(memory).subspan(2)}));
  const std::vector<std::uint8_t> aligned(unaligned.begin(), unaligned.end());
  CHECK(Pilot::load(aligned, {.low_memory = true})->arena_bytes() <
        Pilot::load(unaligned, {.low_memory = true})->arena_bytes());
  CHECK(relative_error(scores_of(Pilot::load(aligned, {.low_memory = true})), expected) < 1e-3);

  CHECK_ERROR("cut off", Pilot::load(unaligned.first(unaligned.size() - 1)));
  for (const std::size_t at : {stored.size() - 1, stored.find("goggles.graph") + 10}) {
    stored[at] ^= 1;
    CHECK_ERROR("checksum", Pilot::load(unaligned));
    stored[at] ^= 1;
  }
  io::Safetensors file = io::read_safetensors(folder / "pilot").value();
  add_(file.tensors["goggles.example"], tensor({0.01F}));
  REQUIRE_OK(runtime::write_frozen(folder / "pilot", "pilot", file));
  CHECK_ERROR("stored example", Pilot::load((folder / "pilot").c_str()));
}

TEST_CASE("a new room swaps only the goggles") {
  const TemporaryFolder folder;
  const rl::Policy policy = pixel_policy({Channels::all, 40}, rl::Algorithm::ppo);
  const vision::Goggles first = untrained_goggles(0), second = untrained_goggles(1);
  REQUIRE_OK(runtime::pack(policy, &first, office_moves, folder / "swapped"));
  REQUIRE_OK(runtime::swap_goggles(folder / "swapped", second, 0, folder / "swapped"));
  REQUIRE_OK(runtime::pack(policy, &second, office_moves, folder / "direct"));
  CHECK((contents_of(folder / "swapped") == contents_of(folder / "direct")));
  REQUIRE_OK(rl::save_policy(policy, folder / "policy"));
  CHECK_ERROR("is not a pilot", runtime::pack(policy, nullptr, office_moves, folder / "policy"));
}

TEST_CASE("a pilot at reduced precision is measured, and refused if it strays") {
  const TemporaryFolder folder;
  const rl::Policy policy = pixel_policy({Channels::all, 40}, rl::Algorithm::ppo);
  const vision::Goggles goggles = untrained_goggles(0);
  REQUIRE_OK(rl::record_frames(sim::world_named("office-lab").value(), folder / "frames", {.frames = 20}));
  runtime::PackOptions options = {.velocities = office_moves.velocities};
  REQUIRE_OK(runtime::pack(policy, &goggles, options, folder / "fp32"));
  options.rounding = {Precision::int8};
  CHECK_ERROR("needs some of the camera's frames", runtime::pack(policy, &goggles, options, folder / "int8"));
  CHECK(!io::path_exists(folder / "int8"));

  for (const Precision precision : {Precision::int16, Precision::int8}) {
    if (precision != Precision::int8 && !check_precision(Device::cpu, precision)) continue;
    options.rounding = {precision, folder / "frames"};
    const Path file = folder / name_of(precision);
    CHECK(runtime::pack(policy, &goggles, options, file).value().psnr > 35);
    Pilot exact = Pilot::load((folder / "fp32").c_str()).value();
    const std::string bytes = contents_of(file);
    const Image frame = runtime::sample_frames(folder / "frames", {60, 80}).value()[5];
    exact.act(runtime::frame_of(frame));
    for (const bool low_memory : {false, true}) {
      Pilot reduced =
          Pilot::load({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()}, {.low_memory = low_memory})
              .value();
      reduced.act(runtime::frame_of(frame));
      CHECK(relative_error(tensor(reduced.scores(), {3}), tensor(exact.scores(), {3})) < 0.1);
    }
  }
  CHECK(contents_of(folder / "int8").size() < contents_of(folder / "fp32").size() / 3);
  REQUIRE_OK(runtime::swap_goggles(folder / "int8", untrained_goggles(1), 0, folder / "int8"));

  // One weight of each filter is so large that all the others round to zero. Its input is never on.
  const auto brittle = std::make_shared<vision::Generator>(vision::GeneratorOptions{16, 1}, Rng(0));
  const StateDict weights = brittle->state_dict();
  const NoGrad no_grad;
  copy_(select(weights.at("model.1.weight"), 0, 0), zeros({3, 7, 7}));
  copy_(select(weights.at("model.4.weight"), 1, 0), full({32, 3, 3}, 5));
  const vision::Goggles fragile(brittle);
  const std::string before = contents_of(folder / "int8");
  CHECK_ERROR("choose a finer precision", runtime::pack(policy, &fragile, options, folder / "int8"));
  CHECK((contents_of(folder / "int8") == before));
}
