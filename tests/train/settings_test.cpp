#include "support/files.hpp"

namespace {

/// Opens a run whose checkpoint has `stored` as its one setting, with `current` as that setting now.
Result<train::RunFolder> open_stored_run(const std::string& version, const std::string& stored,
                                         const std::string& current) {
  const TemporaryFolder directory;
  io::Metadata metadata = train::as_metadata({{"lr", stored}});
  metadata[schema::file::format_version] = version;
  io::write_safetensors(directory / train::checkpoint_file_name, {{}, metadata}).value();
  return train::RunFolder::open(directory.path(), {{"lr", current}});
}

}  // namespace

TEST_CASE("a float setting is stored in its shortest round-trip form") {
  CHECK(train::format_setting(0.0010000004) == "0.0010000004");
  CHECK(train::format_setting(0.2F) == "0.2");
  for (const double value : {0.0, 1e-8, 1e-5, 1e-4, 3e-4, 10.0, 1e5, 1e6})
    CHECK(train::format_setting(value) == text(value));
  const vision::SegmenterOptions options = {.lr = 0.0010000004};
  CHECK(train::get_field_settings(options).at("lr") == "0.0010000004");
}

TEST_CASE("settings are compared exactly, but at six digits for format version 1") {
  CHECK(open_stored_run("2", "0.0010000004", "0.0010000004"));
  CHECK_ERROR("lr was 0.001, and is now 0.0010000004", open_stored_run("2", "0.001", "0.0010000004"));
  CHECK(open_stored_run("1", "0.001", "0.0010000004"));
  CHECK(open_stored_run("1", "0,001", "0.0010000004"));
  CHECK(open_stored_run("1", "1 values [-3.40282e+38, 0.333333]", "1 values [-3.4028235e+38, 0.33333334]"));
  CHECK(open_stored_run("1", "0.123457 from 8 with checksum 1234567890", "0.12345678 from 8 with checksum 1234567890"));
  CHECK_FALSE(open_stored_run("1", "0.001", "0.00100001"));
  CHECK_FALSE(open_stored_run("1", "0.0010000004", "0.001"));
  CHECK_FALSE(open_stored_run("1", "checksum 1234567890", "checksum 1234567891"));
}
