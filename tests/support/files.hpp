#pragma once

#include "support/check.hpp"

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "visor-test-XXXXXX").string();
    require(mkdtemp(name.data()) != nullptr, "cannot make ", name);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const Path& path() const { return path_; }
  Path operator/(const std::string& name) const { return path_ / name; }

 private:
  Path path_;
};

inline std::string contents_of(const Path& path) { return io::read_file(path, 1 << 28).value(); }

inline Image noise_picture(Size2 size, std::uint64_t seed) {
  Rng rng(seed);
  return to_image(2 * rand({1, size.height, size.width, 3}, rng) - 1);
}

inline Path write_noise_pictures(const Path& folder, Index count, Size2 size, std::uint64_t seed) {
  io::make_folder(folder).value();
  for (Index k = 0; k < count; ++k) io::write_png(folder / text(k, ".png"), noise_picture(size, seed + k)).value();
  return folder;
}
