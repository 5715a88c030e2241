// The hub is a directory here, which curl reads through file://.
#include <visor/io/cache.hpp>
#include <visor/io/hub.hpp>

#include "support/files.hpp"

namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value)
      : name_(name), previous_(io::get_environment_variable(name)) {
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { previous_ ? setenv(name_, previous_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> previous_;
};
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

TEST_CASE("a hub file is downloaded once, verified, and stored in the hub's layout") {
  const TemporaryFolder directory;
  const ScopedVariable endpoint("HF_ENDPOINT", text("file://", directory / "hub"));
  const ScopedVariable cache("HF_HUB_CACHE", directory / "cache"), online("HF_HUB_OFFLINE", "0");
  const std::string sha256 =
      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";  // FIPS 180's, of "abc"
  const io::HubFile file = {"owner/model", "commit", "weights", sha256, 3};
  const Path source = directory / "hub/owner/model/resolve/commit/weights",
             model = directory / "cache/models--owner--model";

  CHECK(io::fetch_hub_file(file).error().message.contains("curl"));
  REQUIRE_OK(io::make_folder(source.parent_path()));
  for (const auto& [contents, cause] : {std::pair{"abd", "SHA-256"}, {"ab", "SHA-256"}, {"abcd", "longer"}}) {
    REQUIRE_OK(io::write_file(source, contents));
    CHECK(io::fetch_hub_file(file).error().message.contains(cause));
    CHECK(!io::path_exists(model / "blobs" / sha256));
  }

  REQUIRE_OK(io::write_file(source, "abc"));
  {
    const ScopedVariable offline("HF_HUB_OFFLINE", "1");
    CHECK(io::fetch_hub_file(file).error().message.contains("HF_HUB_OFFLINE"));
  }
  Index byte_count = 0;
  CHECK(io::fetch_hub_file(file, [&](Index done) { byte_count = done; }).value() == model / "blobs" / sha256);
  CHECK(byte_count == 3);
  CHECK(contents_of(model / "snapshots/commit/weights") == "abc");

  REQUIRE_OK(io::write_file(model / "blobs" / sha256, "damaged"));
  CHECK(contents_of(io::fetch_hub_file(file).value()) == "abc");
  std::filesystem::remove(source);
  CHECK(contents_of(io::fetch_hub_file(file).value()) == "abc");
}
