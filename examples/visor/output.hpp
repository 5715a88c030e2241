// Progress and results, as the subcommands print them.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <print>

#include "command.hpp"

namespace command {

/// Shows how many frames are done, and lets Ctrl-C stop the work tidily once it has begun.
class FrameProgress {
 public:
  /// Returns whether to go on.
  bool operator()(visor::Index done, visor::Index total) {
    if (!signals_) signals_.emplace();
    if (progress_) progress_->show(done);
    if (!progress_) progress_.emplace(stderr, "frame", done, total);
    return !visor::train::StopSignals::received();
  }
  void finish(visor::Index count, const std::string& out) {
    progress_.reset();
    std::println("wrote {} frame{} to {}", count, count == 1 ? "" : "s", printable(out));
  }

 private:
  std::optional<visor::train::StopSignals> signals_;
  std::optional<visor::train::Progress> progress_;
};

/// --json, and the printing of results with or without it.
struct Figures {
  bool json = false;

  void declare(CLI::App& app) { app.add_flag("--json", json, "Print one JSON object"); }

  void print(const nlohmann::ordered_json& figures) const {
    if (json) return static_cast<void>(std::puts(figures.dump().c_str()));
    for (const auto& item : figures.items()) print_line(item.key(), item.value());
  }

 private:
  static void print_line(std::string name, const nlohmann::ordered_json& value) {
    std::ranges::replace(name, '_', ' ');
    if (value.is_structured()) {
      for (const auto& part : value.items())
        print_line(value.is_array() ? name : name + " " + part.key(), part.value());
    } else if (value.is_number_float()) {
      if (!std::isnan(value.get<double>())) std::println("{}: {:.4g}", printable(name), value.get<double>());
    } else {
      std::puts(printable(name + ": " + (value.is_string() ? value.get<std::string>() : value.dump())).c_str());
    }
  }
};

}  // namespace command
