// An environment in another program, such as a Gymnasium server or a robot's driver. docs/protocol.md has the messages.
#pragma once

#include "visor/core/host.hpp"

#include <string>
#include <vector>

#include "visor/io/process.hpp"
#include "visor/rl/env.hpp"

namespace visor::rl {

class ProcessEnv : public Env {
 public:
  /// `name` starts each error. The child has `timeout` seconds for each answer.
  static Result<EnvPointer> start(const std::vector<std::string>& command, const std::string& name, double timeout);
  /// The child sees its input end, and has time to stop a robot's motors.
  ~ProcessEnv() override { static_cast<void>(child_.terminate(std::min(timeout_, 5.0))); }

  Space observation_space() const override { return observations_; }
  Space action_space() const override { return actions_; }
  double get_step_time() const override { return step_time_; }

  Result<Observation> reset(std::uint64_t seed) override;
  Result<Step> step(const Action& action) override;
  Result<Image> render() override { return io::add_path_context(name_, request_image()); }

 private:
  ProcessEnv(io::Process child, std::string name, double timeout);

  template <class T>
  Status read_into(std::span<T> values) {
    return child_.read({reinterpret_cast<char*>(values.data()), values.size_bytes()}, timeout_);
  }
  template <class T>
  Result<T> read() {
    T value{};
    VISOR_TRY(read_into(std::span(&value, 1)));
    return value;
  }
  Result<Index> read_count(Index max_count);

  /// Every message starts with a tag of four letters, so that stray output is noticed at once. Skips WAIT, and turns
  /// FAIL into its error.
  Result<std::string> read_tag();
  static Status check_tag(std::string actual, std::string_view expected);
  Status expect_tag(std::string_view expected) { return check_tag(VISOR_TRY(read_tag()), expected); }

  Result<Space> read_space();

  Status read_handshake();

  Result<Step> request_step(const std::string& request);

  Result<Image> request_image();

  io::Process child_;
  std::string name_;
  double timeout_;
  double step_time_ = 0;
  Space observations_, actions_;
};

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
#include <bit>
#include <cmath>

#include "visor/io/bytes.hpp"

namespace visor::rl {

VISOR_API Result<EnvPointer> ProcessEnv::start(const std::vector<std::string>& command, const std::string& name,
                                               double timeout) {
  std::unique_ptr<ProcessEnv> env(
      new ProcessEnv(VISOR_TRY(io::Process::start(command, io::Process::StderrMode::inherited)), name, timeout));
  VISOR_TRY(io::add_path_context(name, env->read_handshake()));
  return EnvPointer(std::move(env));
}

VISOR_API Result<Observation> ProcessEnv::reset(std::uint64_t seed) {
  return VISOR_TRY(
             io::add_path_context(name_, request_step("R" + io::number_as_bytes(seed >> 33U, 4, std::endian::little))))
      .observation;
}

VISOR_API Result<Step> ProcessEnv::step(const Action& action) {
  require(std::ssize(action) == actions_.action_size(), "ProcessEnv: the action does not fit ", actions_);
  if (actions_.is_discrete())
    return io::add_path_context(
        name_, request_step("S" + io::number_as_bytes(choice_of(action, actions_.size()), 4, std::endian::little)));
  return io::add_path_context(
      name_, request_step("S" + std::string(reinterpret_cast<const char*>(action.data()), 4 * action.size())));
}

VISOR_API ProcessEnv::ProcessEnv(io::Process child, std::string name, double timeout)
    : child_(std::move(child)), name_(std::move(name)), timeout_(timeout) {}

VISOR_API Result<Index> ProcessEnv::read_count(Index max_count) {
  const Index count = VISOR_TRY(read<std::uint32_t>());
  if (count > max_count)
    return error(ErrorCode::limit_exceeded, "sent a size of ", count, ", past the limit of ", max_count);
  return count;
}

VISOR_API Result<std::string> ProcessEnv::read_tag() {
  std::string tag(4, ' ');
  do VISOR_TRY(read_into(std::span(tag)));
  while (tag == "WAIT");
  if (tag != "FAIL") return tag;
  std::string message(VISOR_TRY(read_count(1 << 16)), ' ');
  VISOR_TRY(read_into(std::span(message)));
  return error(ErrorCode::io_failure, message);
}

VISOR_API Status ProcessEnv::check_tag(std::string actual, std::string_view expected) {
  if (actual == expected) return {};
  for (char& c : actual) c = c >= ' ' && c <= '~' ? c : '?';
  return error(ErrorCode::invalid_data, "sent '", actual, "' where '", expected,
               "' was expected; its standard output must carry nothing but the protocol");
}

VISOR_API Result<Space> ProcessEnv::read_space() {
  const Index kind = VISOR_TRY(read<std::uint32_t>());
  if (kind > Space::pixels_kind) return error(ErrorCode::invalid_data, "sent an unknown kind of space, ", kind);
  Space space = {static_cast<Space::Kind>(kind), {}};
  for (int axis = 0; axis < (space.is_pixels() ? 3 : 1); ++axis) space.shape.push_back(VISOR_TRY(read_count(1 << 20)));
  return space;
}

VISOR_API Status ProcessEnv::read_handshake() {
  std::string tag = VISOR_TRY(read_tag());
  if (tag == "TIME") {
    step_time_ = VISOR_TRY(read<double>());
    if (!std::isfinite(step_time_) || step_time_ < 0)
      return error(ErrorCode::invalid_data, "sent a step time of ", step_time_,
                   " s; expected a finite, non-negative f64");
    tag = VISOR_TRY(read_tag());
  }
  VISOR_TRY(check_tag(tag, "ENV1"));
  observations_ = VISOR_TRY(read_space());
  actions_ = VISOR_TRY(read_space());
  for (std::vector<float>* limits : {&actions_.low, &actions_.high}) {
    if (actions_.kind == Space::box_kind) limits->resize(actions_.size());
    VISOR_TRY(read_into(std::span(*limits)));
    for (float& limit : *limits) limit = std::clamp(limit, -unbounded, unbounded);
  }
  return check_spaces(observations_, actions_);
}

VISOR_API Result<Step> ProcessEnv::request_step(const std::string& request) {
  child_.write(request);  // if the child has gone, reading says how
  VISOR_TRY(expect_tag("STEP"));
  const float reward = VISOR_TRY(read<float>());
  Step step = {blank_observation(observations_), reward};
  const std::uint32_t flags = VISOR_TRY(read<std::uint32_t>());
  if (flags >= 16) return error(ErrorCode::invalid_data, "sent unknown flags, ", flags);
  step.terminated = (flags & 1U) != 0;
  step.truncated = (flags & 2U) != 0;
  if (flags >= 4) step.success = (flags & 4U) != 0;
  VISOR_TRY(read_into(step.observation.bytes()));
  return step;
}

VISOR_API Result<Image> ProcessEnv::request_image() {
  child_.write("V");
  VISOR_TRY(expect_tag("VIEW"));
  const Index height = VISOR_TRY(read_count(8192)), width = VISOR_TRY(read_count(8192));
  Image image(Size2(height, width));
  VISOR_TRY(read_into(std::span(image.bytes)));
  return image;
}

}  // namespace visor::rl
#endif
