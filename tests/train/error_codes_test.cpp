#include <visor/style.hpp>
#include "support/envs.hpp"

namespace {

template <class T>
ErrorCode get_error_code(const Result<T>& result) {
  REQUIRE_FALSE(result);
  return result.error().code;
}

}  // namespace

TEST_CASE("a file's error has its code, through every layer that adds context") {
  const TemporaryFolder directory;
  const Path frames = write_noise_pictures(directory / "frames", 2, 24, 0);
  CHECK(get_error_code(io::read_picture(directory / "missing.png")) == ErrorCode::not_found);
  CHECK(get_error_code(io::list_pictures(directory / "missing")) == ErrorCode::not_found);
  CHECK(get_error_code(io::Process::start({"visor-missing-program"})) == ErrorCode::not_found);
  CHECK(get_error_code(io::read_file(frames / "0.png", 1)) == ErrorCode::limit_exceeded);
  CHECK(get_error_code(io::decode_picture("text")) == ErrorCode::unsupported);
  CHECK(get_error_code(io::check_unused(frames)) == ErrorCode::conflict);

  io::write_file(frames / "1.png", contents_of(frames / "1.png").substr(0, 50)).value();
  CHECK(get_error_code(io::PictureSet::open_directory(frames)) == ErrorCode::invalid_data);
  CHECK(get_error_code(vision::train_goggles(frames, frames, {}, {directory / "run"})) == ErrorCode::invalid_data);
}

TEST_CASE("a stopped translation is cancelled, and a refused overwrite names its option") {
  const TemporaryFolder directory;
  const Path frames = write_noise_pictures(directory / "frames", 2, 8, 0);
  io::FrameSource source = io::FrameSource::open(frames, [](Size2) { return Status(); }).value();
  const io::MapFramesOptions stopping = {.on_frame = [](Index, Index) { return false; }};
  CHECK(get_error_code(io::map_frames(source, directory / "out", std::identity(), stopping)) == ErrorCode::cancelled);

  const auto refused = io::map_frames(source, write_noise_pictures(directory / "taken", 1, 8, 0), std::identity());
  CHECK(get_error_code(refused) == ErrorCode::conflict);
  CHECK_ERROR("MapFramesOptions::overwrite", refused);
}

TEST_CASE("a trainer's errors have their codes") {
  const TemporaryFolder run;
  const auto train_dqn = [&run](const rl::World& world, const std::string& change) {
    return rl::train_agent(world, {rl::Algorithm::dqn, {.steps = 8, .changes = {change}}}, {run.path()});
  };
  CHECK(get_error_code(sim::world_named("nowhere")) == ErrorCode::invalid_argument);
  CHECK(get_error_code(vision::StyleOptions{.lr = 0}.check()) == ErrorCode::invalid_argument);
  CHECK(get_error_code(train_dqn(make_sign_world(), "gamma=2")) == ErrorCode::invalid_argument);
  const rl::World faulty = make_sign_world({.outlier_index = 2, .outlier_reward = NAN});
  CHECK(get_error_code(train_dqn(faulty, "gamma=0.5")) == ErrorCode::numerical_error);
  CHECK(get_error_code(train_dqn(faulty, "gamma=0.6")) == ErrorCode::conflict);
}
