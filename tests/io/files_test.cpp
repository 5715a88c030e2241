#include "support/files.hpp"

#include <sys/resource.h>

TEST_CASE("a module's file gives back the same bits") {
  const TemporaryFolder folder;
  const nn::Conv2d saved(3, 5, {.kernel = {2, 3}}), loaded(3, 5, {.kernel = {2, 3}});
  REQUIRE_OK(io::save(saved, folder / "m.safetensors"));
  REQUIRE_OK(io::load(loaded, folder / "m.safetensors"));
  CHECK(identical(loaded.state_dict(), saved.state_dict()));
  CHECK_ERROR("m.safetensors: tensor 'bias' has shape [5], expected [6]",
              io::load(nn::Conv2d(3, 6), folder / "m.safetensors"));
}

TEST_CASE("a full disk or a NaN leaves the previous file whole") {
  const TemporaryFolder folder;
  const nn::Linear small(2, 2);
  REQUIRE_OK(io::save(small, folder / "m"));
  const std::string before = contents_of(folder / "m");

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full_disk = {1000, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full_disk);
  const Status saved = io::save(nn::Linear(100, 100), folder / "m");
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK_ERROR("too large", saved);

  nn::init::constant_(small.bias, NAN);
  CHECK_ERROR("'bias' holds NaN", io::save(small, folder / "m"));
  CHECK(contents_of(folder / "m") == before);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a file from a later format version is refused") {
  const TemporaryFolder folder;
  REQUIRE_OK(io::write_safetensors(folder / "m", {{}, {{"visor.kind", "module"}, {"visor.format_version", "999"}}}));
  CHECK_ERROR("needs a newer visor", io::read_model(folder / "m", "module"));
  CHECK_ERROR("expected a goggles file, found a module file", io::read_model(folder / "m", "goggles"));
}

TEST_CASE("a cut-off or scrambled safetensors file gives an error or a tensor, never a crash") {
  const TemporaryFolder folder;
  REQUIRE_OK(io::save(nn::Linear(3, 2), folder / "m"));
  const std::string whole = contents_of(folder / "m");
  Rng rng(0);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    REQUIRE_OK(io::write_file(folder / "bad", whole.substr(0, size)));
    CHECK_ERROR("bad: ", io::read_safetensors(folder / "bad"));
    std::string scrambled = whole;
    scrambled[size] = "09-[]{}\",e\xFF"[rng.below(11)];
    REQUIRE_OK(io::write_file(folder / "bad", scrambled));
    if (auto read = io::read_safetensors(folder / "bad")) CHECK(read->tensors.size() == 2);
  }
}

TEST_CASE("checksums match their published check values") {
  CHECK(io::crc32<io::png_polynomial>("123456789") == 0xCBF43926);
  CHECK(io::crc32<io::castagnoli_polynomial>("123456789") == 0xE3069283);
}

TEST_CASE("a child's arguments are not read by a shell") {
  CHECK(io::Process::start({"echo", "$HOME; *"})->finish().value() == "$HOME; *\n");
  CHECK_ERROR("it is not installed", io::Process::start({"visor-has-no-such-program"}));
  CHECK_ERROR("exit status 1", io::Process::start({"false"})->finish());
}
