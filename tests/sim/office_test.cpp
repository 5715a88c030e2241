#include <visor/agents.hpp>

#include "support/files.hpp"

TEST_CASE("a block's faces, by hand") {
  const sim::Scene scene = {.blocks = {{sim::Label::desk, 120, 0, 0, 20, 50, 0, 20},
                                       {sim::Label::chair, 60, 0, 90 * sim::degree, 2, 10, 30, 50}}};
  const sim::Projection view({{0, 0, 40}}, {61, 81});  // the focal length is 40.5
  const sim::Truth truth = sim::truth(scene, view, view);
  CHECK(truth.depth.at({30, 40}) == doctest::Approx(50));
  CHECK(truth.labels.at({37, 40}) == static_cast<float>(sim::Label::chair));
  CHECK(truth.depth.at({37, 45}) == doctest::Approx(20 * 40.5 / 7));  // the desk's top
  CHECK(truth.depth.at({42, 45}) == doctest::Approx(100));            // its front
  CHECK(truth.labels.at({50, 45}) == static_cast<float>(sim::Label::floor));
}

TEST_CASE("the office has the paper's rewards, and the same episodes in every look") {
  std::set<float> rewards;
  sim::OfficeTask plain({.size = 8}), real({&sim::office_looks()[2], 8});
  Rng rng(0);
  for (int episode = 0; episode < 40; ++episode) {
    CHECK(plain.reset(episode).value() != real.reset(episode).value());
    for (rl::Step step; !step.ends();) {
      const rl::Action action = plain.action_space().sample(rng);
      step = plain.step(action).value();
      CHECK(real.step(action)->reward == step.reward);
      CHECK(step.terminated == (step.reward == 1));
      rewards.insert(step.reward);
    }
    CHECK(plain.picture(sim::office_looks()[2], 8).bytes == real.picture(sim::office_looks()[2], 8).bytes);
  }
  CHECK(rewards == std::set{-0.05F, -0.005F, 1.F});
}

TEST_CASE("no mapping of colours can find the chairs of a real look") {
  for (const sim::OfficeLook& look : std::span(sim::office_looks()).subspan(1)) {
    std::map<int, std::array<double, 2>> counts;  // by colour: other pixels, and chairs'
    sim::OfficeTask office({&look});
    for (int episode = 0; episode < 40; ++episode) {
      const std::vector<std::uint8_t> p = office.reset(episode)->pixels, labels = office.labels()->bytes;
      for (std::size_t i = 0; i < p.size(); i += 3)
        ++counts[p[i] / 16 * 256 + p[i + 1] / 16 * 16 + p[i + 2] / 16]
                [labels[i] == static_cast<int>(sim::Label::chair) ? 1 : 0];
    }
    double mistakes = 0, chairs = 0;
    for (const auto& [colour, count] : counts) mistakes += std::min(count[0], count[1]), chairs += count[1];
    CHECK(mistakes > 0.5 * chairs);
  }
}

TEST_CASE("recorded flow carries each frame onto the next") {
  const TemporaryFolder folder;
  const rl::World world = sim::world_named("office").value();
  REQUIRE_OK(rl::record_frames(world, folder / "frames",
                               {.frames = 25, .labels = folder / "labels", .flow = folder / "flow"}));
  const io::PictureSet frames = io::PictureSet::open(io::list_pictures(folder / "frames").value()).value();
  CHECK(io::LabelSet::open(frames, folder / "frames", folder / "labels")->class_names().size() >= 3);
  const io::FlowSet flows = io::FlowSet::open(frames, folder / "frames", folder / "flow").value();
  CHECK(flows.size() == 22);
  double followed = 0, still = 0;
  for (Index k = 0; k < flows.size(); ++k) {
    const Tensor first = to_tensor(*frames.load(flows.first_frame(k)).value()),
                 second = to_tensor(*frames.load(flows.first_frame(k) + 1).value());
    Flow flow = flows.load(k).value();
    followed += vision::temporal_loss(first, second, flow).item();
    std::ranges::fill(flow.motion, 0);
    still += vision::temporal_loss(first, second, flow).item();
  }
  CHECK(followed < 0.15 * still);
  CHECK_ERROR("choose a new or empty folder", rl::record_frames(world, folder / "frames"));
  CHECK_ERROR("would be taken for frames", rl::record_frames(world, folder / "new", {.labels = folder / "new/labels"}));
}
