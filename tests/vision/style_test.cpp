#include "support/loss_network.hpp"

TEST_CASE("the Gram matrix and total variation, by hand") {
  const Tensor features = tensor({1, 2, 3, 4}, {1, 1, 2, 2});
  CHECK_CLOSE(flatten(vision::gram(features)), tensor({5, 7, 7, 10}));
  const Tensor lopsided = randn({2, 3, 3});
  REQUIRE_OK(gradcheck([&](const std::vector<Tensor>& in) { return vision::gram(in[0]) * lopsided; },
                       {randn({2, 2, 3, 3}).requires_grad_()}));
  CHECK(vision::total_variation(tensor({0, 1, 3, 7}, {1, 2, 2, 1})).item() == doctest::Approx((9 + 36 + 1 + 16) / 2.));
  CHECK(vision::relative_square_error(tensor({3, 2}), tensor({2, 2})).item() == doctest::Approx(0.125));
}

TEST_CASE("a style's file gives the same pictures, of any size") {
  const TemporaryFolder folder;
  const auto network = std::make_shared<vision::StyleNetwork>(vision::GeneratorOptions{4, 2}, Rng(0));
  REQUIRE_OK(vision::save_style(*network, folder / "style"));
  const vision::Style style = vision::Style::load(folder / "style").value();
  for (const Size2 size : {Size2(8, 9), Size2(33, 50)}) {
    const Tensor x = to_tensor(noise_picture(size, 0));
    CHECK(relative_error(style(x), vision::Style(network)(x)) < 1e-4);
    CHECK(style(x).shape() == x.shape());
  }
  CHECK_ERROR("expected a goggles file, found a style", vision::Goggles::load(folder / "style"));
}

TEST_CASE("the temporal error is the root over all the pixels of a scene, on 0..1") {
  const TemporaryFolder folder;
  Flow flow(Size2(2, 2));
  flow.set(0, 0, 0);
  for (const auto& [scene, level] : {std::pair("bright", 1.F), {"dark", -1.F}}) {
    REQUIRE_OK(io::make_folder(folder / scene / "gt/occlusions"));
    REQUIRE_OK(io::write_png(folder / scene / "1.png", to_image(full({1, 2, 2, 3}, -1))));
    REQUIRE_OK(io::write_png(folder / scene / "2.png", to_image(full({1, 2, 2, 3}, level))));
    REQUIRE_OK(io::write_flow(folder / scene / "gt/1.flo", folder / scene / "gt/occlusions/1.png", flow));
  }
  const auto frames = io::PictureSet::open(io::list_pictures(folder.path()).value()).value();
  const auto flows = io::FlowSet::open(frames, folder.path(), io::FlowSet::find(frames.path(0), folder.path())).value();
  const auto errors = vision::temporal_errors([](const Tensor& x) { return x; }, frames, folder.path(), flows).value();
  CHECK(errors.by_scene == std::map<std::string, double>{{"bright", 0.5}, {"dark", 0}});
  CHECK(errors.all == doctest::Approx(std::sqrt(1. / 8)));
}

TEST_CASE("a style run resumes bit for bit, and its losses fall") {
  const TemporaryFolder folder;
  const Path frames = write_noise_pictures(folder / "frames", 3, {33, 40}, 0), style = frames / "0.png";
  const vision::StyleOptions options = {
      .weights = write_loss_network(folder / "weights"), .network = {4, 1}, .steps = 4, .style_size = 32};
  REQUIRE_OK(vision::train_style(style, frames, options, {folder / "straight"}));
  REQUIRE_OK(
      vision::train_style(style, frames, options, {.folder = folder / "pieces", .should_stop = [] { return true; }}));
  CHECK_ERROR("style", vision::train_style(frames / "1.png", frames, options, {folder / "pieces"}));
  REQUIRE_OK(vision::train_style(style, frames, options, {folder / "pieces"}));
  CHECK((contents_of(folder / "straight/style.safetensors") == contents_of(folder / "pieces/style.safetensors")));

  vision::StyleLearner learner({.network = {4, 1}, .crop = 32, .batch = 1},
                               vision::LossNetwork::load(options.weights).value(), to_tensor(noise_picture(32, 0)));
  const Tensor frame = to_tensor(noise_picture(35, 1));
  const vision::StyleLearner::Batch batch = {crop(frame, 0, 0, 32), crop(frame, 1, 2, 32), {1, 2}};
  const Tensor weights = tensor({1, 3, 0.2F, 15}), first = sum(weights * learner.step(0, batch));
  for (Index step = 1; step < 30; ++step) learner.step(step, batch);
  CHECK(sum(weights * learner.step(30, batch)).item() < 0.7F * first.item());
}
