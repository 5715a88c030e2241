#include <visor/vision/distill/task.hpp>
#include <visor/visor.hpp>

#include "support/dinov2.hpp"

namespace {

namespace distill = vision::distill;

/// [1, 24, 32, 3]: `background`, with an 8x8 square of `foreground` whose left edge is at `column`.
Tensor draw_square(const Tensor& background, const Tensor& foreground, Index column) {
  Tensor frame = clone(expand(background, {1, 24, 32, 3}));
  copy_(crop(frame, 8, column, 8), foreground);
  return frame;
}

}  // namespace

TEST_CASE("axis weights shift, mirror and pool by hand-computed amounts") {
  const Tensor ramp = reshape(arange(8), {1, 1, 8, 1});
  const auto warp = [&](vision::AxisMap axis) {
    return flatten(vision::apply_axis_weights(ramp, eye(1), vision::make_linear_weights(4, 8, axis)));
  };
  CHECK_CLOSE(warp({1, 2.5F}), tensor({2.5F, 3.5F, 4.5F, 5.5F}));
  CHECK_CLOSE(warp({-1, 8}), tensor({7, 6, 5, 4}));
  CHECK_CLOSE(warp({1, -2}), tensor({0, 0, 0, 1}));
  // Output pixels of 2 source pixels, from position 1, over two cells of 4.
  CHECK_CLOSE(vision::make_pooling_weights(2, 4, 3, {2, 1}), tensor({0.5F, 0.25F, 0, 0, 0.25F, 0.5F}, {2, 3}));
}

TEST_CASE("pooling a view to tokens undoes its zoom, shift and mirroring") {
  const Tensor rows = expand(reshape(arange(60) / 120, {1, 60, 1, 1}), {1, 60, 80, 1});
  const Tensor columns = expand(reshape(arange(80) / 160, {1, 1, 80, 1}), {1, 60, 80, 1});
  const Tensor frame = cat({rows, columns, zeros_like(rows)}, 3), expected = adaptive_avg_pool2d(frame, {15, 20});
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Rng rng(seed);
    const Size2 size = seed % 2 == 0 ? Size2(60, 80) : Size2(33, 41);
    const distill::Batch batch = distill::draw_batch({frame}, {expected, expected}, 2, size, Device::cpu, rng);
    const Tensor before_exposure = (batch.images + 1) / (slice(batch.images, 3, 2) + 1) - 1;
    const Tensor actual = batch.pool_to_tokens(adaptive_avg_pool2d(before_exposure, {size.height / 2, size.width / 2}));
    CHECK(mean(batch.find_visible_tokens()).item() > 0.05F);
    CHECK(amax(batch.find_visible_tokens() * abs(actual - expected)).item() < 0.012F);  // a token is 0.025 wide
    CHECK(vision::shift_loss(slice(batch.images, 0, 0, 1), slice(batch.images, 0, -1), batch.offset).item() < 1e-10F);
  }
}

TEST_CASE("the principal axes span low-rank rows, and each key is its own neighbour") {
  Rng rng(0);
  const Tensor rows = distill::normalize_rows(matmul(randn({400, 5}, rng), randn({5, 32}, rng)));
  const Tensor axes = distill::find_principal_axes(rows, 8, rng), keys = linear(rows, axes);
  CHECK(amax(abs(slice(linear(axes, axes) - eye(8), 0, 0, 5))).item() < 1e-3F);
  CHECK(amax(abs(matmul(keys, axes) - rows)).item() < 1e-3F);
  const Tensor neighbours = distill::find_neighbours(keys, keys, 4, Device::cpu);
  CHECK(sum(eq(neighbours, unsqueeze(arange(400), 1))).item() == 400);
}

TEST_CASE("frame selection takes four fifths from the varied half, and repeats none") {
  const std::vector<float> variations = arange(100).to_vector();
  for (const Index count : {1, 10, 60, 90, 100, 500}) {
    const std::vector<Index> indices = distill::select_varied_frames(variations, count, Rng(count));
    CHECK(std::ssize(std::set(indices.begin(), indices.end())) == std::min<Index>(count, 100));
    CHECK(std::ranges::count_if(indices, [](Index i) { return i >= 50; }) == std::min<Index>(count - count / 5, 50));
  }
  CHECK(distill::select_varied_frames(std::vector<float>(9), 5, Rng()).size() == 5);
}

TEST_CASE("an object's colour corrects a frame in which matching missed it") {
  std::vector<Tensor> frames, histograms;
  for (Index index = 0; index < 6; ++index) {
    frames.push_back(draw_square(tensor({0, 0, 0}), tensor({0, 1, 0}), 4 * index));
    const Tensor share = adaptive_avg_pool2d(slice(frames.back(), 3, 1, 2), {6, 8}) * (index == 0 ? 0.3F : 1);
    histograms.push_back(cat({1 - share, share}, 3));
  }
  const Tensor corrected = distill::reweight_by_color(frames, cat(histograms));
  CHECK(corrected.at({0, 2, 0, 1}) > 0.8F);
  CHECK(corrected.at({0, 2, 5, 1}) < 0.01F);
}

TEST_CASE("sharpening picks a surface, and keeps the mixture of its shades") {
  const distill::ClassColors classes = {
      tensor({1, 0, 0, 0.5F, 0, 0, 0, 0, 1}, {3, 3}), tensor({1, 1, 0, 1, 1, 0, 0, 0, 1}, {3, 3}), {}};
  // Red has 2/3 and blue 1/3, so their weights are 32 to 1.
  CHECK_CLOSE(distill::paint_classes(full({1, 1, 1, 3}, 1.F / 3), classes),
              tensor({24.F / 33, 0, 1.F / 33}, {1, 1, 1, 3}));
}

TEST_CASE("every recipe follows an extra loss, logs it, and resumes only with it") {
  const TemporaryFolder directory;
  const Path frames = write_noise_pictures(directory / "frames", 3, 28, 0);
  vision::GogglesOptions options = {.generator = {4, 1}, .discriminator_width = 4, .steps = 40, .lr = 0.01};
  SUBCASE("distill") { options.weights = write_random_dinov2(directory / "dinov2"); }
  SUBCASE("steady") { options.recipe = vision::GogglesRecipe::steady; }
  SUBCASE("paper") { options.recipe = vision::GogglesRecipe::paper; }
  const auto train_and_measure = [&](const char* name, float sign) {
    options.extra_losses = {
        {"tint", 100, [sign](const Tensor&, const Tensor& translated) { return sign * mean(translated); }}};
    REQUIRE_OK(vision::train_goggles(frames, frames, options, {directory / name}));
    const vision::Goggles goggles = vision::Goggles::load(directory / name / vision::goggles_file_name).value();
    return mean(goggles(to_tensor(noise_picture(28, 0)))).item();
  };
  CHECK(train_and_measure("bright", -1) > train_and_measure("dark", 1) + 0.2F);
  CHECK(contents_of(directory / "dark/log.csv").contains(",tint\n"));
  CHECK(io::path_exists(directory / "dark/samples/step_40.png"));

  const auto get_message = [&] {
    return vision::train_goggles(frames, frames, options, {directory / "dark"}).error().message;
  };
  options.extra_losses[0].name = "=tint";
  CHECK(get_message().contains("name must be letters"));
  options.extra_losses[0].name = "shift";
  CHECK(get_message().contains("already in use"));
  options.extra_losses.clear();
  CHECK(get_message().contains("loss.tint was 100"));
}

TEST_CASE("default options resume a stored steady run with its own recipe") {
  const TemporaryFolder run;
  const Path stored = VISOR_SOURCE_DIR "/tests/formats", frames = stored / "frames";
  std::filesystem::copy_file(stored / "version-1/checkpoints/goggles-steady.safetensors",
                             run / train::checkpoint_file_name);
  const vision::GogglesOptions options = {.generator = {2, 1}, .discriminator_width = 2, .crop = 24, .steps = 8};
  const train::Outcome outcome = vision::train_goggles(frames, frames, options, {run.path()}).value();
  CHECK((outcome.first_step > 0 && outcome.finished));
}

TEST_CASE("the verdict names a swap, a lost object and flicker") {
  const Tensor grey = tensor({0, 0, 0}), red = tensor({0.7F, -0.8F, -0.8F}), blue = tensor({-0.5F, -0.2F, 0.3F});
  const distill::ClassColors classes = {stack({grey, red, blue}), eye(3), tensor({0.9F, 0.05F, 0.05F})};
  const auto make_histograms = [](Index red_column, Index blue_column) {
    Tensor histograms = clone(expand(tensor({1, 0, 0}), {4, 15, 20, 3}));
    if (red_column >= 0) copy_(crop(histograms, 6, red_column, 4), tensor({0, 1, 0}));
    copy_(crop(histograms, 6, blue_column, 4), tensor({0, 0, 1}));
    return histograms;
  };
  const auto list_reasons = [&](const Tensor& shown, float shift_error = 0) {
    std::string reasons;
    for (const distill::Fault& fault : distill::find_faults(
             {.shown = shown, .expected = make_histograms(2, 12), .shift_error = shift_error}, classes))
      reasons += fault.reason + "\n";
    return reasons;
  };
  CHECK(list_reasons(make_histograms(3, 12)).empty());
  CHECK(list_reasons(make_histograms(12, 2)).contains("what becomes red (#d9"));
  CHECK(list_reasons(make_histograms(-1, 12)).contains("small objects are lost"));
  CHECK(list_reasons(make_histograms(2, 12), 0.05F).contains("flickers"));
}
