// From a camera's bytes to a bounded velocity: the logic that a loaded pilot and an exported one share. Nothing here
// allocates, throws, or touches a file.
#pragma once

#include "visor/core/limits.hpp"
#include "visor/image/image.hpp"
#include "visor/runtime/pilot_layout.hpp"
#include "visor/runtime/watchdog.hpp"

namespace visor::runtime {

/// A Model has get_layout(), get_arena(), run_goggles(), run_preprocessing() and run_policy().
template <class Model>
class BasicPilot {
 public:
  BasicPilot() = default;
  explicit BasicPilot(Model model) : model_(std::move(model)) {}

  /// One step of the policy, on a frame of any size. It is cropped, resized, put through the goggles, and then prepared
  /// as in training. A blank or sheared frame gives zero.
  Decision act(const Frame& frame) {
    has_clock_ = false;
    const char* fault = takes_frames() ? watchdog_.check_frame(frame, get_layout().crop) : takes_values_fault;
    return fault != nullptr ? reject_input(fault) : run_step(frame);
  }
  /// For a policy whose observations are values.
  Decision act(std::span<const float> values) {
    has_clock_ = false;
    const char* fault = Watchdog::check_values(values);
    return fault != nullptr ? reject_input(fault) : run_step(values);
  }

  /// For a robot with a clock, in seconds. Give it every frame: it takes a step at the policy's step time, and returns
  /// whether this was one. get_command() has the result.
  bool observe(const Frame& frame, double capture_time) {
    watchdog_.observe(frame, capture_time, get_layout().crop);
    if (!takes_frames()) watchdog_.stop(takes_values_fault);
    return run_step_if_due(frame);
  }
  bool observe(std::span<const float> values, double capture_time) {
    watchdog_.observe(values, capture_time);
    if (!has_observation_size(values)) watchdog_.stop(observation_fault);
    return run_step_if_due(values);
  }
  /// What the motors should do now; zero also if the frames are stale or frozen. Call it whether or not a frame came.
  Decision get_command(double now) {
    const Decision command = watchdog_.get_command(now);
    if (command.fault != nullptr) discard_extra_inputs();
    return command;
  }
  /// It starts with the pilot's step time and the default options; assign another to change them.
  Watchdog& get_watchdog() { return watchdog_; }

  /// Gives the policy one of its further inputs, such as joint angles, just before each act() or observe(). A step
  /// without a new and finite value of each stops the robot. Returns false if the name or the size is not the policy's.
  bool set_input(std::string_view name, std::span<const float> values) {
    for (const ExtraInput& input : get_layout().extra_inputs) {
      if (input.name != name) continue;
      const bool has_expected_size = values.size() == get_floats(input.pending).size();
      if (has_expected_size) std::ranges::copy(values, get_floats(input.pending).begin());
      *get_bytes(input.is_set) = has_expected_size ? 1 : 0;
      return has_expected_size;
    }
    return false;
  }
  /// An output of the policy, until the next step. Empty if there is no such float32 output, or after a stop.
  std::span<const float> get_output(std::string_view name) const {
    if (!has_outputs_ || (has_clock_ && watchdog_.is_stopped())) return {};
    for (const NamedRegion& output : get_layout().outputs) {
      if (output.name == name) return get_floats(output.region);
    }
    return {};
  }
  bool has_extra_inputs() const { return !get_layout().extra_inputs.empty(); }

  /// Forgets the frames so far and the policy's recurrent state, as at the start of an episode.
  void reset() {
    clear_regions(get_layout().frame_stacks);
    clear_regions(get_layout().states);
    has_outputs_ = false;
  }

  bool takes_frames() const { return get_layout().frame_size != 0; }
  /// Of the file's contents, as `visor info` prints it.
  std::uint32_t get_checksum() const { return get_layout().checksum; }
  /// The policy's latest outputs, until the next act().
  std::span<const float> scores() const { return scores_; }
  /// What the goggles showed last; no pixels if there are none.
  Frame view() const {
    const Size2 size = get_layout().view_size;
    return size != 0 ? Frame{get_bytes(get_layout().view), size.width, size.height} : Frame();
  }

 protected:
  Model& get_model() { return model_; }
  const Model& get_model() const { return model_; }

 private:
  static constexpr const char* takes_values_fault = "this pilot takes values, not frames";
  static constexpr const char* observation_fault = "the observation does not fit the policy";
  static constexpr const char* policy_fault = "the policy gave NaN or infinity";

  const PilotLayout& get_layout() const { return model_.get_layout(); }
  std::uint8_t* get_bytes(Region region) const { return model_.get_arena() + region.offset; }
  std::span<float> get_floats(Region region) const {
    return {reinterpret_cast<float*>(get_bytes(region)), static_cast<std::size_t>(region.byte_count) / sizeof(float)};
  }
  bool has_observation_size(std::span<const float> values) const {
    return !takes_frames() && values.size() == get_floats(get_layout().observation).size();
  }
  void clear_regions(std::span<const Region> regions) {
    for (const Region& region : regions) std::fill_n(get_bytes(region), region.byte_count, std::uint8_t{0});
  }

  template <class Input>
  bool run_step_if_due(const Input& input) {
    has_clock_ = true;
    const bool is_due = watchdog_.is_step_due();
    if (is_due && watchdog_.is_stopped()) reset();
    if (is_due) watchdog_.record_step(run_step(input));
    discard_extra_inputs();
    return is_due;
  }

  void discard_extra_inputs() {
    for (const ExtraInput& input : get_layout().extra_inputs) *get_bytes(input.is_set) = 0;
  }

  Decision reject_input(const char* fault) {
    reset();
    discard_extra_inputs();
    return make_stop(fault);
  }

  Decision run_step(const Frame& frame) {
    const PilotLayout& layout = get_layout();
    if (!takes_frames()) return reject_input(takes_values_fault);
    if (layout.view_size == 0) {
      resize_frame(frame, layout.crop, layout.channels, get_bytes(layout.observation), layout.frame_size);
    } else {
      if (!apply_goggles(frame)) return reject_input("the goggles gave NaN");
      std::copy_n(get_bytes(layout.view), layout.observation.byte_count, get_bytes(layout.observation));
    }
    return run_policy();
  }

  Decision run_step(std::span<const float> values) {
    if (!has_observation_size(values)) return reject_input(observation_fault);
    std::ranges::copy(values, get_floats(get_layout().observation).begin());
    return run_policy();
  }

  bool apply_goggles(const Frame& frame) {
    const PilotLayout& layout = get_layout();
    std::uint8_t* pixels = get_bytes(layout.view);
    resize_frame(frame, layout.crop, Channels::all, pixels, layout.view_size);
    bytes_to_levels(pixels, layout.view.byte_count, get_floats(layout.goggles_input).data());
    model_.run_goggles();
    return levels_to_bytes(get_floats(layout.goggles_output).data(), layout.view.byte_count, pixels);
  }

  Decision run_policy() {
    const PilotLayout& layout = get_layout();
    model_.run_preprocessing();
    for (const ExtraInput& input : layout.extra_inputs) {
      if (std::exchange(*get_bytes(input.is_set), std::uint8_t{0}) == 0)
        return reject_input("an input of the policy was not set for this step");
      if (const char* fault = Watchdog::check_values(get_floats(input.pending))) return reject_input(fault);
      std::ranges::copy(get_floats(input.pending), get_floats(input.port).begin());
    }
    model_.run_policy();
    scores_ = get_floats(layout.scores);
    const bool are_outputs_finite = std::ranges::all_of(layout.outputs, [this](const NamedRegion& output) {
      return std::ranges::all_of(get_floats(output.region), is_finite);
    });
    const Decision command = are_outputs_finite ? compute_decision() : make_stop(policy_fault);
    has_outputs_ = command.fault == nullptr;
    if (!has_outputs_) clear_regions(layout.states);  // NaN in a state would last for ever
    return command;
  }

  Decision compute_decision() const {
    const PilotLayout& layout = get_layout();
    const bool is_continuous = !layout.low.empty();
    Decision command;
    if (!is_continuous) command.action = std::ranges::max_element(scores_) - scores_.begin();
    for (std::size_t k = 0; k < scores_.size(); ++k) {
      const float amount = is_continuous ? within_limits(scores_[k], layout.low[k], layout.high[k])
                           : std::cmp_equal(k, command.action) ? 1
                                                               : 0;
      command.linear += amount * layout.velocities[k].linear;
      command.angular += amount * layout.velocities[k].angular;
      if (!is_finite(command.linear) || !is_finite(command.angular)) return make_stop(policy_fault);
    }
    command.linear = std::clamp(command.linear, -layout.limits.linear, layout.limits.linear);
    command.angular = std::clamp(command.angular, -layout.limits.angular, layout.limits.angular);
    return command;
  }

  Model model_;
  Watchdog watchdog_ = Watchdog({.step_time = get_layout().step_time});
  std::span<const float> scores_;
  bool has_outputs_ = false;
  bool has_clock_ = false;  ///< observe() was called last, and not act()
};

}  // namespace visor::runtime
