#pragma once

#include "visor/core/host.hpp"

#include <array>
#include <atomic>
#include <csignal>

namespace visor::train {

/// While one exists, Ctrl-C, SIGTERM and a closed terminal ask the work to stop in place of ending the program.
class StopSignals {
 public:
  /// A program that moves a robot must also not be frozen by Ctrl-Z, or ended by Ctrl-\ or a closed pipe.
  enum Kind { usual, for_a_robot };

  explicit StopSignals(Kind kind = usual) : count_(kind == usual ? 3 : numbers.size()) {
    caught = 0;
    struct sigaction action = {};
    action.sa_handler = [](int number) { caught = caught != 0 ? caught.load() : number; };
    action.sa_flags = SA_RESTART;
    for (std::size_t k = 0; k < count_; ++k) {
      sigaction(numbers[k], nullptr, &previous_[k]);
      const bool under_nohup = numbers[k] == SIGHUP && previous_[k].sa_handler == SIG_IGN;
      if (!under_nohup) sigaction(numbers[k], &action, nullptr);
    }
  }
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals() {
    for (std::size_t k = 0; k < count_; ++k) sigaction(numbers[k], &previous_[k], nullptr);
  }

  static bool received() { return caught != 0; }
  /// What a shell expects of a program that the signal stopped. Under MPI it may have come to another rank.
  static int exit_status() { return 128 + (received() ? caught.load() : SIGINT); }

 private:
  static constexpr std::array<int, 6> numbers = {SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGQUIT, SIGPIPE};
  static inline std::atomic<int> caught = 0;
  std::size_t count_;
  std::array<struct sigaction, numbers.size()> previous_{};
};

}  // namespace visor::train
