#include <visor/image/resize.hpp>
#include <visor/io/live_frames.hpp>

#include "support/files.hpp"

TEST_CASE("red, in every encoding") {
  using Bytes = std::vector<std::uint8_t>;
  const std::map<Encoding, Bytes> red = {{Encoding::rgb, {255, 0, 0, 255, 0, 0}},
                                         {Encoding::bgr, {0, 0, 255, 0, 0, 255}},
                                         {Encoding::rgba, {255, 0, 0, 9, 255, 0, 0, 9}},
                                         {Encoding::bgra, {0, 0, 255, 9, 0, 0, 255, 9}},
                                         {Encoding::yuyv, {81, 90, 81, 240}},
                                         {Encoding::uyvy, {90, 81, 240, 81}},
                                         {Encoding::nv12, {81, 81, 90, 240}},
                                         {Encoding::nv21, {81, 81, 240, 90}},
                                         {Encoding::i420, {81, 81, 90, 240}},
                                         {Encoding::yv12, {81, 81, 240, 90}}};
  for (const auto& [encoding, bytes] : red) {
    const Frame frame = {bytes.data(), 2, 1, 0, encoding};
    CHECK(frame.bytes() == std::ssize(bytes));
    const Image picture = io::to_picture(frame);
    for (int i = 0; i < 6; ++i) CHECK(std::abs(picture.bytes[i] - (i % 3 == 0 ? 255 : 0)) <= 1);
  }
  const Bytes grey = {7, 200};
  CHECK(io::to_picture({grey.data(), 2, 1, 0, Encoding::mono}).bytes == Bytes{7, 7, 7, 200, 200, 200});
}

TEST_CASE("I420 has the pixels of the same NV12 frame, with or without a stride") {
  constexpr Index width = 6, height = 5, chroma_count = 3 * 3;
  const std::vector<std::uint8_t> nv12 = noise_picture({height, width}, 0).bytes;
  for (const Index stride : {6, 10}) {
    std::vector<std::uint8_t> i420(Frame{nullptr, width, height, stride, Encoding::i420}.bytes());
    for (Index i = 0; i < width * height; ++i) i420[i / width * stride + i % width] = nv12[i];
    for (Index i = 0; i < 2 * chroma_count; ++i)
      i420[height * stride + (i % 2 * 3 + i / width) * (stride / 2) + i % width / 2] = nv12[width * height + i];
    CHECK(io::to_picture({i420.data(), width, height, stride, Encoding::i420}).bytes ==
          io::to_picture({nv12.data(), width, height, 0, Encoding::nv12}).bytes);
  }
}

TEST_CASE("demosaicing restores a linear gradient, for every Bayer pattern") {
  constexpr Index width = 7, height = 6;
  const auto get_level = [](Index row, Index column, Index channel) { return 70 * channel + 8 * row + 4 * column; };
  for (const Encoding encoding :
       {Encoding::bayer_rggb, Encoding::bayer_grbg, Encoding::bayer_gbrg, Encoding::bayer_bggr}) {
    const std::string_view cell = std::string_view(encoding_names[static_cast<int>(encoding)]).substr(6);
    std::vector<std::uint8_t> mosaic(width * height);
    for (Index i = 0; i < width * height; ++i)
      mosaic[i] =
          get_level(i / width, i % width, std::string_view("rgb").find(cell[i / width % 2 * 2 + i % width % 2]));
    const Image image = io::to_picture({mosaic.data(), width, height, 0, encoding});
    for (Index i = 0; i < std::ssize(image.bytes); ++i) {
      const Index row = i / 3 / width, column = i / 3 % width;
      const bool is_border = row % (height - 1) == 0 || column % (width - 1) == 0;
      CHECK(std::abs(image.bytes[i] - get_level(row, column, i % 3)) <= (is_border ? 12 : 0));
    }
  }
}

TEST_CASE("a row stride and an unaligned start change nothing, in any encoding") {
  Rng rng(0);
  for (std::size_t kind = 0; kind < encoding_names.size(); ++kind) {
    Frame packed = {nullptr, 301, 7, 0, static_cast<Encoding>(kind)}, padded = packed;
    if (packed.encoding == Encoding::i420 || packed.encoding == Encoding::yv12) continue;  // two strides; see above
    padded.stride = packed.row_bytes() + 3;
    std::vector<std::uint8_t> tight(packed.bytes()), loose(1 + padded.bytes() - 3, 99), first(3 * 40 * 3),
        second(first.size());
    for (Index i = 0; i < packed.bytes(); ++i)
      loose[1 + i / packed.row_bytes() * padded.stride + i % packed.row_bytes()] = tight[i] =
          static_cast<std::uint8_t>(rng.bits());
    packed.pixels = tight.data(), padded.pixels = loose.data() + 1;
    resize_bytes(io::to_picture(packed).bytes.data(), {7, 301}, 3, first.data(), {3, 40});
    resize_frame(padded, {}, Channels::all, second.data(), {3, 40});
    CHECK(first == second);
  }
  CHECK_FALSE(Frame{nullptr, 3, 2, 6}.has_valid_layout());
}

TEST_CASE("the byte resize is the area mean, rounded") {
  Rng rng(0);
  for (int trial = 0; trial < 30; ++trial) {
    const Size2 in{1 + rng.below(30), 1 + rng.below(700)},
        out{1 + rng.below(12), 1 + rng.below(trial % 2 == 0 ? 3 : 400)};
    const Image picture = noise_picture(in, trial);
    Image resized(out);
    resize_bytes(picture.bytes.data(), in, 3, resized.bytes.data(), out);
    CHECK(amax(abs(to_tensor(resized) - resize(to_tensor(picture), out, Interpolation::area))).item() <
          0.502F / 127.5F);
  }
}

TEST_CASE("a slow consumer gets the newest frame, and drops are counted") {
  const TemporaryFolder folder;
  const auto frames = io::LiveFrames::open(write_noise_pictures(folder / "in", 6, 8, 0), {.fps = 1e6}).value();
  while (frames->dropped() < 5) std::this_thread::yield();
  CHECK(frames->next(10)->number == 5);
  CHECK(frames->next(10) == nullptr);
  REQUIRE_OK(frames->ending().value());
}
