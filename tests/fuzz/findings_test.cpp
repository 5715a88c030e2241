// Damage that fuzzing has found to crash a reader, and more of each kind.
#include "fuzz/stored_parts.hpp"
#include "fuzz/targets.hpp"

namespace {

fuzz::StoredParts stored_parts(const std::string& name) {
  return fuzz::StoredParts::of(contents_of(formats::stored / "version-1" / (name + ".safetensors"))).value();
}

Status read_with_metadata(const std::string& model, const std::string& key, const std::string& value) {
  fuzz::StoredParts parts = stored_parts("models/" + model);
  parts.metadata.at(key) = value;
  return fuzz::read_model(parts.joined());
}

template <class T>
Status resume_with_bytes(const std::string& trainer, const std::string& piece, std::size_t offset, T value) {
  fuzz::StoredParts parts = stored_parts("checkpoints/" + trainer);
  parts.entries.at("raw." + piece)
      .bytes.replace(offset, sizeof value, reinterpret_cast<const char*>(&value), sizeof value);
  return fuzz::read_checkpoint(parts.joined());
}

}  // namespace

TEST_CASE("a policy's metadata cannot ask for a network far larger than its file") {
  REQUIRE_OK(read_with_metadata("ppo", "observations.size", "3"));
  CHECK_ERROR("do not fit the tensors", read_with_metadata("ppo", "observations.size", "67108864"));
  for (const char* key : {"observations.height", "observations.channels", "adapted.size"})
    CHECK_ERROR("do not fit the tensors", read_with_metadata("mnih-adapter", key, "40000"));
  CHECK_ERROR("not a stack of 0 frames", read_with_metadata("dqn", "observations.frames", "0"));
}

TEST_CASE("a checkpoint's counters and stored actions are checked") {
  REQUIRE_OK(resume_with_bytes("dqn", "env.0.actions", 0, 3.F));
  for (const float filled : {NAN, -1.F, 51.F})
    CHECK_ERROR("'pool_of_sim' is missing or damaged",
                resume_with_bytes("goggles-paper", "pool_of_sim.filled", 0, filled));
  for (const float action : {NAN, -1.F, 4.F, 0.5F})
    CHECK_ERROR("'env.0.actions'", resume_with_bytes("dqn", "env.0.actions", 0, action));
  CHECK_ERROR("'replay.entries'", resume_with_bytes("dqn", "replay.entries", 4, 4));
  CHECK_ERROR("'replay.count'", resume_with_bytes("dqn", "replay.count", 0, Index{-1}));
  CHECK_ERROR("'env.1.number'", resume_with_bytes("ppo", "env.1.number", 0, std::numeric_limits<Index>::max()));
  CHECK_ERROR("'rollout'", resume_with_bytes("ppo", "rollout.actions", 0, INFINITY));
}

TEST_CASE("a server refuses a request that its environment cannot take") {
  using namespace std::string_view_literals;
  REQUIRE_OK(fuzz::read_protocol("R\1\0\0\0S\1\0\0\0"sv));
  REQUIRE_OK(fuzz::read_protocol("R\1\0\0\0S\0\0\0\x7F\0\0\0\x7F"sv));  // finite, though their sum is not
  CHECK_ERROR("does not fit", fuzz::read_protocol("R\1\0\0\0S\xFF\xFF\xFF\xFF\0\0\0\0"sv));
  CHECK_ERROR("first request must be R", fuzz::read_protocol("S\1\0\0\0\0\0\0\0"sv));
  CHECK_ERROR("expected the request R, S or V", fuzz::read_protocol("R\1\0\0\0X\0\0\0\0"sv));
}

TEST_CASE("an answer may end in the middle of its reward") {  // and, under the sanitizers, nothing leaks
  using namespace std::string_view_literals;
  CHECK_ERROR("fuzz: ", fuzz::read_protocol("ENV1\1\0\0\0\2\0\0\0\0\0\0\0\3\0\0\0STEP\0\0\0"sv));
}
