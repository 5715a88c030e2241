#include <visor/vision/data/working_frames.hpp>

#include "support/files.hpp"

TEST_CASE("batch norm by hand, in training and after it") {
  const nn::Sequential net(nn::BatchNorm2d(1, {.momentum = 0.5F}));
  CHECK_CLOSE(flatten(net(tensor({1, 2, 3, 4}, {2, 1, 2, 1}))), tensor({-1.3416F, -0.4472F, 0.4472F, 1.3416F}));
  CHECK_CLOSE(net.state_dict()["0.running_var"], tensor({0.5F + 0.5F * 5 / 3}));
  net.eval();
  CHECK_CLOSE(flatten(net(full({1, 1, 1, 1}, 3))), tensor({(3 - 1.25F) / std::sqrt(4.F / 3)}));
  CHECK(net.parameters().size() == 2);
}

TEST_CASE("the semantic and temporal losses, by hand") {
  const Tensor scores = tensor({0, std::log(3.F)}, {1, 1, 1, 2});  // 1/4 and 3/4; six times as sharp, 1/730 and 729/730
  CHECK(vision::semantic_loss(scores, scores).item() ==
        doctest::Approx((-std::log(0.25) - 729 * std::log(0.75)) / 730));
  CHECK(vision::paper_semantic_loss([](const Tensor& x) { return x; }, -scores, scores).item() ==
        doctest::Approx(std::log(4)));

  Flow flow(Size2(1, 3));
  CHECK(flow.set(0, 1.5F, 0));
  CHECK_FALSE(flow.set(1, 1e10F, 0));
  CHECK(flow.set(2, -2, 0));
  const Tensor first = tensor({1, 50, 4}, {1, 1, 3, 1}), second = tensor({0, 2, 6}, {1, 1, 3, 1});
  CHECK_CLOSE(flatten(vision::temporal_difference(first, second, flow)), tensor({3, 0, -4}));
  REQUIRE_OK(gradcheck([&](const std::vector<Tensor>& in) { return vision::temporal_difference(in[0], in[1], flow); },
                       {clone(first).requires_grad_(), clone(second).requires_grad_()}));
}

TEST_CASE("a damaged flow file is named") {
  const std::string header =
      text("PIEH", io::number_as_bytes(2, 4, std::endian::little), io::number_as_bytes(1, 4, std::endian::little));
  CHECK(io::decode_flow(header + std::string(16, '\0'))->size == Size2(1, 2));
  CHECK_ERROR("cut off", io::decode_flow(header + std::string(15, '\0')));
  CHECK_ERROR("not a .flo", io::decode_flow("HEIP" + std::string(24, '\0')));
  CHECK_ERROR("expected 1 to", io::decode_flow("PIEH" + std::string(24, '\xFF')));
}

TEST_CASE("a palette finds flat colours, and a disguise changes them") {
  const Tensor picture = resize(tensor({-1, -1, -1, 1, 0, 0, 0, 0, 1}, {1, 1, 3, 3}), 24, Interpolation::nearest);
  const Tensor regions = vision::Palette(reshape(picture, {-1, 3}), Rng(0)).regions(picture);
  CHECK(std::set{regions.at({0, 5, 2}), regions.at({0, 5, 12}), regions.at({0, 5, 21})}.size() == 3);
  Rng rng(0);
  for (int trial = 0; trial < 20; ++trial) {
    const Tensor other = vision::augment_image(picture, regions, vision::Palette::size, rng);
    CHECK(amax(abs(other)).item() <= 1);
    CHECK(l1_loss(other, picture).item() > 0.1F);
  }
}

TEST_CASE("training prefers varied frames, close-ups and vivid pixels") {
  const auto row = [](const std::vector<float>& pixels) { return tensor(pixels, {1, 1, 2, 3}); };
  const std::vector frames = {row({-1, -1, -1, 1, 1, 1}), row({0.3F, 0, 0, 0, 0, 0}), row({1, -1, -1, 1, -1, -1})};
  auto next = frames.begin();
  CHECK_CLOSE(vision::most_varied(3, [&]() -> Result<Tensor> { return *next++; }).value(), frames[1]);

  const Tensor ramp = reshape(arange(16), {1, 4, 4, 1}), near = vision::zoomed(ramp, 2, 0.99F);
  CHECK(std::array{near.at({0, 0, 0, 0}), near.at({0, 3, 3, 0})} == std::array{6.F, 11.F});

  // A chroma of (0.4, -0.4, 0) weights e^2 by 1 + 5 * 0.32.
  const Tensor grey = zeros({1, 1, 1, 3}), vivid = tensor({0.4F, -0.4F, 0}, {1, 1, 1, 3});
  CHECK(vision::restoration_error(grey + 0.1F, grey).item() == doctest::Approx(0.02 + 0.025));
  CHECK(vision::restoration_error(vivid + 0.1F, vivid).item() == doctest::Approx(0.02 * 2.6 + 0.025 * std::sqrt(2.6)));
}

TEST_CASE("steady goggles keep a frame's size, and shrink only what is large") {
  const vision::Goggles goggles(std::make_shared<vision::SteadyGenerator>(vision::GeneratorOptions{4, 1}, 4800));
  for (const Size2 size : {Size2(61, 83), Size2(450, 800), Size2(8, 9), Size2(9, 5000)})
    CHECK(goggles(noise_picture(size, 0)).size == size);
  CHECK(vision::shrink_factor({80, 100}, 4800) == 1);
  CHECK(vision::shrink_factor({480, 640}, 4800) == 8);
  REQUIRE_OK(io::check_finite({{"y", goggles(full({1, 16, 16, 3}, -1))}}));
}
