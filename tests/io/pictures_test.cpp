#include <visor/io/file_order.hpp>

#include "support/files.hpp"

TEST_CASE("a PNG gives back the same pixels, and every cut-off one is refused") {
  const Image image = noise_picture({5, 7}, 0);
  const std::string png = io::encode_png(image, "test");
  CHECK(io::decode_picture(png)->bytes == image.bytes);
  for (std::size_t size = 0; size < png.size(); ++size) CHECK_FALSE(io::decode_picture(png.substr(0, size)));
  std::string damaged = png;
  damaged[png.size() - 30] ^= 1;
  CHECK_ERROR("damaged", io::decode_picture(damaged));
}

TEST_CASE("16-bit samples 256 and 257 stay distinct") {
  Image image(Size2(1, 1), 2);
  const std::array<std::uint16_t, 3> samples = {256, 257, 65535};
  std::memcpy(image.bytes.data(), samples.data(), sizeof samples);
  CHECK(image.level(0) < image.level(1));
  CHECK(image.level(2) == 1);
}

TEST_CASE("a folder is listed in natural order, without its clutter") {
  const TemporaryFolder folder;
  REQUIRE_OK(io::make_folder(folder / "more"));
  for (const char* name :
       {"frame_10.png", "frame_2.png", "more/é 1.JPG", "._frame_2.png", ".DS_Store", "Thumbs.db", "notes.txt"}) {
    REQUIRE_OK(io::write_file(folder / name, ""));
  }
  std::filesystem::create_directory_symlink(folder.path(), folder / "more/loop");
  CHECK(io::list_pictures(folder.path()).value() ==
        std::vector{folder / "frame_2.png", folder / "frame_10.png", folder / "more/é 1.JPG"});
}

TEST_CASE("pictures beyond the cache are read again, and must not have changed") {
  const TemporaryFolder folder;
  const auto paths = io::list_pictures(write_noise_pictures(folder.path(), 3, 8, 0)).value();
  const io::PictureSet uncached = io::PictureSet::open(paths, 0).value();
  CHECK_FALSE(uncached.all_cached());
  CHECK(uncached.load(2).value()->bytes == noise_picture(8, 2).bytes);
  write_noise_pictures(folder.path(), 1, 8, 99);
  CHECK_ERROR("0.png: the picture changed", uncached.load(0));
}

TEST_CASE("a 16-bit PNG gives back the same samples") {
  Image image(Size2(3, 5), 2);
  for (Index i = 0; i < 45; ++i) image.set_sample(i, static_cast<std::uint16_t>(1451 * i));
  CHECK(io::decode_picture(io::encode_png(image))->bytes == image.bytes);
}

TEST_CASE("Netpbm text is scaled to the full range, and every truncated binary file is refused") {
  using Bytes = std::vector<std::uint8_t>;
  CHECK(io::decode_picture("P2\n# a comment\n2 1\n15\n0 5")->bytes == Bytes{0, 0, 0, 85, 85, 85});
  CHECK(io::decode_picture("P3 1 1 255 1 2 3\n")->bytes == Bytes{1, 2, 3});
  CHECK(io::decode_picture("P1 2 1 10")->bytes == Bytes{0, 0, 0, 255, 255, 255});
  CHECK(io::decode_picture("P5 1 1 4095\n\x0F\xFF")->get_sample(0) == 65535);
  CHECK_ERROR("outside 0 to 15", io::decode_picture("P2 1 1 15 16"));
  CHECK_ERROR("limit", io::decode_picture("P5 9000 9000 255\n"));
  const std::string ppm = "P6 2 1 255\nabcdef";
  for (std::size_t size = 0; size < ppm.size(); ++size) CHECK_FALSE(io::decode_picture(ppm.substr(0, size)));
}

TEST_CASE("16-bit pictures that would be nearly black at 8 bits are refused for that conversion") {
  const TemporaryFolder folder;
  Image image(Size2(1, 1), 2);
  image.set_sample(0, 4095);
  REQUIRE_OK(io::write_png(folder / "depth.png", image));
  CHECK_ERROR("16 levels", io::PictureSet::open_directory(folder.path())->check_8_bit_conversion());
  image.set_sample(0, 60000);
  REQUIRE_OK(io::write_png(folder / "bright.png", image));
  CHECK(io::PictureSet::open_directory(folder.path())->check_8_bit_conversion());
}

TEST_CASE("timestamps and counters in file names are sorted by value") {
  const std::vector<std::vector<Path>> sequences = {
      {"1700000000.png", "1700000000.05.png", "1700000000.1.png", "1700000000.15.png", "1700000001.0.png"},
      {"t_0.25.png", "t_0.5.png", "t_0.75.png", "t_9.5.png", "t_10.25.png"},
      {"shot1.2.png", "shot1.9.png", "shot1.10.png", "shot1.11.png", "shot2.1.png"},
      {"take1.01.png", "take1.10.png", "take1.11.png", "take1.99.png", "take1.100.png", "take1.120.png"},
      {"1700000000.05.png", "1700000000.125.png", "1700000000.133333333.png", "1700000000.15.png"},
      {"7.png", "7.05.png", "7.10.png"},
      {"1700000000.99999999.png", "1700000000.133333333.png"},
      {"2024.1.5.png", "2024.1.15.png", "2024.2.1.png", "2024.11.1.png"}};
  for (const std::vector<Path>& expected : sequences) {
    std::vector<Path> actual(expected.rbegin(), expected.rend());
    io::sort_naturally(actual);
    CHECK(actual == expected);
  }
}

TEST_CASE("unsigned and 8-bit float tensors load as floats") {
  const TemporaryFolder folder;
  const std::string header = R"({"a":{"dtype":"F8_E4M3","shape":[3],"data_offsets":[0,3]},)"
                             R"("b":{"dtype":"F8_E5M2","shape":[2],"data_offsets":[3,5]},)"
                             R"("c":{"dtype":"U16","shape":[1],"data_offsets":[5,7]}})";
  const std::string length = io::number_as_bytes(header.size(), 8, std::endian::little);
  REQUIRE_OK(io::write_file(folder / "model", length + header + "\x7E\xB8\x01\x7B\xFC\xFF\xFF"));
  const StateDict tensors = io::read_safetensors(folder / "model").value().tensors;
  CHECK(tensors.at("a").to_vector() == std::vector<float>{448, -1, 0x1p-9F});
  CHECK(tensors.at("b").to_vector() == std::vector<float>{57344, -INFINITY});
  CHECK(tensors.at("c").to_vector() == std::vector<float>{65535});
}
