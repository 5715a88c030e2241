#include "support/files.hpp"

namespace {

/// Adds the step's number to a total.
struct Counting : train::Task {
  std::string seed = "0";
  Index poisoned_step = -1;
  Tensor total = zeros({1});

  train::Settings settings() const override { return {{"seed", seed}}; }
  Index steps() const override { return 4; }
  std::vector<std::string> loss_names() const override { return {"total"}; }
  StateDict state() const override { return {{"total", total}}; }
  Status save_model(const Path& folder) const override { return io::write_file(folder / "model", to_string(total)); }
  Result<Tensor> step(Index number) override {
    add_(total, tensor({number == poisoned_step ? NAN : static_cast<float>(number)}));
    return total;
  }
};

Result<train::Outcome> run_counting(Counting task, const train::RunOptions& options) {
  return train::run(task, options);
}

constexpr const char* whole_log = "step,total\n1,0\n2,1\n3,3\n4,6\n";

}  // namespace

TEST_CASE("a stopped run resumes, and a finished one does nothing") {
  const TemporaryFolder folder;
  CHECK_FALSE(run_counting({}, {.folder = folder.path(), .should_stop = [] { return true; }})->finished);
  CHECK(run_counting({}, {folder.path()})->first_step == 1);
  CHECK(run_counting({}, {folder.path()})->first_step == 4);
  CHECK(contents_of(folder / "model") == "[6]");
  CHECK(contents_of(folder / "log.csv") == whole_log);
}

TEST_CASE("a NaN loss is named, the last good checkpoint stands, and no step is logged twice") {
  const TemporaryFolder folder;
  REQUIRE_OK(run_counting({}, {.folder = folder.path(), .should_stop = [] { return true; }}));
  Counting poisoned;
  poisoned.poisoned_step = 3;
  CHECK_ERROR("the total loss is NaN at step 4", run_counting(poisoned, {folder.path()}));
  CHECK(run_counting({}, {folder.path()})->first_step == 1);
  CHECK(contents_of(folder / "log.csv") == whole_log);
}

TEST_CASE("a folder that is in use, or holds anything else, is refused") {
  const TemporaryFolder folder;
  const auto second_run = [&] { CHECK_ERROR("another run is using", run_counting({}, {folder / "run"})); };
  REQUIRE_OK(run_counting({}, {.folder = folder / "run", .on_start = second_run}));
  Counting other;
  other.seed = "1";
  CHECK_ERROR("seed was 0, and is now 1", run_counting(other, {folder / "run"}));
  CHECK_ERROR("but no checkpoint", run_counting({}, {folder.path()}));
  CHECK(contents_of(folder / "run/log.csv") == whole_log);
}

TEST_CASE("durations") {
  CHECK(train::duration_text(59.9) == "59s");
  CHECK(train::duration_text(125) == "2m05s");
  CHECK(train::duration_text(7500) == "2h05m");
}
