#pragma once

#include "visor/core/host.hpp"

#include <cstdio>
#include <string>
#include <utility>

#include "visor/core/config.hpp"
#include "visor/core/error.hpp"

namespace visor::train {

class Stopwatch {
 public:
  double seconds() const { return read_clock() - start_; }

 private:
  /// Seconds on a monotonic clock.
  static double read_clock();

  double start_ = read_clock();
};

/// "45s", "3m20s" or "2h05m".
VISOR_API std::string duration_text(double seconds);

/// "step 1200/6000  1m04s left". On a terminal the line rewrites itself; a file gets one every ten seconds.
class Progress {
 public:
  /// A null `out` shows nothing. A total of 0 means that it is not known.
  Progress(std::FILE* out, std::string unit, Index first, Index total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(Index done, const std::string& detail = "");

 private:
  std::FILE* out_;
  std::string unit_;
  Index first_, total_;
  bool is_terminal_;
  Stopwatch watch_;
  double shown_at_ = 0;
};

}  // namespace visor::train

#ifdef VISOR_TRAINER_DEFINITIONS
#include <unistd.h>
#include <chrono>
#include <format>

namespace visor::train {

VISOR_API double Stopwatch::read_clock() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

VISOR_API std::string duration_text(double seconds) {
  const auto total = static_cast<Index>(seconds);
  if (total < 60) return std::format("{}s", total);
  if (total < 3600) return std::format("{}m{:02}s", total / 60, total % 60);
  return std::format("{}h{:02}m", total / 3600, total / 60 % 60);
}

VISOR_API Progress::Progress(std::FILE* out, std::string unit, Index first, Index total)
    : out_(out),
      unit_(std::move(unit)),
      first_(first),
      total_(total),
      is_terminal_(out != nullptr && isatty(fileno(out)) != 0) {}

VISOR_API Progress::~Progress() {
  if (is_terminal_ && shown_at_ > 0) std::fputs("\n", out_);
}

VISOR_API void Progress::show(Index done, const std::string& detail) {
  const double now = watch_.seconds();
  const double wait = is_terminal_ ? 0.25 : shown_at_ == 0 ? 2 : 10;
  if (out_ == nullptr || (now < shown_at_ + wait && done != total_)) return;
  shown_at_ = now;
  const double left = now / static_cast<double>(done - first_) * static_cast<double>(total_ - done);
  std::string line = text(unit_, " ", done);
  if (total_ > 0)
    line += text("/", total_, "  ", done == total_ ? "in " + duration_text(now) : duration_text(left) + " left");
  // Wrapping is off while the line is written: a wrapped line could not be rewritten.
  std::fprintf(out_, is_terminal_ ? "\r\033[?7l%s%s\033[K\033[?7h" : "%s%s\n", line.c_str(), detail.c_str());
  std::fflush(out_);
}

}  // namespace visor::train
#endif
