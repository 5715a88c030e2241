#include "support/dinov2.hpp"
#include "support/files.hpp"

TEST_CASE("the paper's networks have the published sizes") {
  CHECK(vision::Generator().parameter_count() == 11'378'179);
  const vision::Discriminator discriminator;
  CHECK(discriminator.parameter_count() == 2'764'737);
  CHECK(vision::Discriminator(2)(zeros({1, 256, 256, 3})).shape() == Shape{1, 30, 30, 1});
}

TEST_CASE("a frame of any size comes out the same size") {
  const vision::Goggles goggles(std::make_shared<vision::Generator>(vision::GeneratorOptions{4, 1}));
  for (const Size2 size : {Size2(61, 83), Size2(450, 800), Size2(8, 9)})
    CHECK(goggles(noise_picture(size, 0)).size == size);
  CHECK_FAILS("at least 8x8", goggles(noise_picture({7, 40}, 0)));
}

TEST_CASE("a black frame gives finite outputs and gradients") {
  const vision::Generator generator({4, 2});
  const Tensor y = generator(full({1, 16, 16, 3}, -1));
  mean(square(y - 1)).backward();
  StateDict all = {{"y", y}};
  for (const auto& parameter : generator.named_parameters()) {
    if (parameter.is_kernel) all[parameter.name] = parameter.value.grad();
  }
  REQUIRE_OK(io::check_finite(all));
}

TEST_CASE("the shift loss is 0 for a 1x1 convolution, and not for a strided generator") {
  manual_seed(0);
  const Tensor frame = randn({1, 19, 19, 3}), x = crop(frame, 0, 0, 16), shifted = crop(frame, 1, 3, 16);
  const nn::Conv2d pointwise(3, 3, {.kernel = 1});
  const vision::Generator strided({4, 1});
  CHECK(vision::shift_loss(pointwise(x), pointwise(shifted), {1, 3}).item() == 0);
  CHECK(vision::shift_loss(strided(x), strided(shifted), {1, 3}).item() > 1e-3);
}

TEST_CASE("the other losses, by hand") {
  const Tensor scores = tensor({0, 3});
  CHECK(vision::adversarial_loss(scores, true).item() == 2.5F);
  CHECK(vision::discriminator_loss(scores, scores).item() == 3.5F);
  CHECK(vision::adversarial_loss(tensor({0}), false, vision::GanLoss::log).item() == doctest::Approx(std::log(2)));
  const nn::Lambda halve([](const Tensor& x) { return x / 2; });
  CHECK(vision::cycle_loss(halve, 2 * scores, scores).item() == 0);
  CHECK(vision::identity_loss(halve, scores).item() == 0.75F);
}

TEST_CASE("a full image pool returns an earlier picture half the time") {
  vision::ImagePool pool(10, {1, 1, 1});
  Rng rng(0);
  int earlier = 0;
  for (int step = 0; step < 1010; ++step) {
    const Tensor picture = full({1, 1, 1, 1}, static_cast<float>(step));
    pool.exchange_(picture, rng);
    earlier += picture.item() < static_cast<float>(step) ? 1 : 0;
    if (step == 9) CHECK(earlier == 0);
  }
  CHECK(std::abs(earlier - 500) < 50);
}

TEST_CASE("training lowers the cycle loss") {
  vision::PaperLearner learner({.generator = {8, 1}, .discriminator_width = 4, .crop = 24, .steps = 60, .lr = 2e-3});
  Rng rng(0);
  const auto smooth = [&] { return resize(2 * rand({1, 3, 3, 3}, rng) - 1, 27); };
  const vision::PaperLearner::Batch batch = {{smooth(), smooth()}, 1};
  std::vector<float> cycle(60);
  for (Index step = 0; step < 60; ++step) cycle[step] = learner.step(step, batch, rng).at({1});
  CHECK(cycle.back() < cycle.front() / 2);
}

TEST_CASE("resuming, the cache and the thread count leave every bit of a run the same") {
  const TemporaryFolder folder;
  const Path sim = write_noise_pictures(folder / "sim", 3, {30, 41}, 0),
             real = write_noise_pictures(folder / "real", 4, {26, 24}, 9);
  vision::GogglesOptions options = {
      .generator = {4, 1}, .discriminator_width = 4, .steps = 70};  // the pools fill at 50
  SUBCASE("distill") { options.weights = write_random_dinov2(folder / "dinov2"); }
  SUBCASE("steady") { options.recipe = vision::GogglesRecipe::steady; }
  SUBCASE("paper") { options.recipe = vision::GogglesRecipe::paper; }
  REQUIRE_OK(vision::train_goggles(sim, real, options, {folder / "straight"}));
  const UseCpu one_thread(cpu_kernels_name(), 1);
  int steps = 0;
  const auto should_stop = [&steps] {
    ++steps;
    return steps == 9 || steps == 58;
  };
  const train::RunOptions in_pieces = {.folder = folder / "pieces", .should_stop = should_stop};
  for (const Index first : {0, 9, 58})
    CHECK(vision::train_goggles(sim, real, options, in_pieces, 0)->first_step == first);
  CHECK(identical(io::read_safetensors(folder / "straight/checkpoint.safetensors")->tensors,
                  io::read_safetensors(folder / "pieces/checkpoint.safetensors")->tensors));
  CHECK(contents_of(folder / "straight/log.csv") == contents_of(folder / "pieces/log.csv"));
}

TEST_CASE("inverting gives the goggles' negative, and keeps the cycle") {
  const vision::PaperLearner learner({.generator = {4, 1}, .discriminator_width = 4, .crop = 24});
  const Tensor x = to_tensor(noise_picture(24, 0)), seen = learner.generator(vision::real)(x);
  const Tensor back = learner.generator(vision::sim)(seen);
  learner.invert();
  CHECK_CLOSE(learner.generator(vision::real)(x), -seen);
  CHECK_CLOSE(learner.generator(vision::sim)(-seen), back);
}
