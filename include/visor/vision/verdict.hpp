// The result and the options of judge_goggles.
#pragma once

#include "visor/core/host.hpp"

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "visor/backend/device.hpp"
#include "visor/image/image.hpp"
#include "visor/io/files.hpp"

namespace visor::vision {

struct Verdict {
  enum Decision { drive, do_not_drive, unknown };

  Decision decision;
  std::vector<std::string> reasons;
  std::optional<Image> sheet = {};  ///< the worst samples, beside their nearest simulator patches

  const char* get_decision_name() const { return std::array{"drive", "do not drive", "unknown"}[decision]; }
  std::string to_string() const {
    std::string lines = text("verdict: ", get_decision_name(), "\n");
    for (const std::string& reason : reasons) lines += text("reason: ", reason, "\n");
    return lines;
  }
};

struct VerdictOptions {
  Path sim = {};      ///< the simulator's frames; not needed while the teacher that trained the goggles is cached
  Path weights = {};  ///< a local copy of DINOv2
  Device device = Device::cpu;
  std::FILE* progress = nullptr;
};

}  // namespace visor::vision
