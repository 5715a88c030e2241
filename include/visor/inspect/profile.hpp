#pragma once

#include <cmath>
#include <map>

#include "visor/inspect/table.hpp"
#include "visor/tensor/observer.hpp"

namespace visor {

/// Times each op on this thread, and each gradient rule, for as long as it exists. On a GPU it waits after every op.
class Profile : private detail::OpObserver {
 public:
  struct Row {
    Index calls = 0, multiply_adds = 0;
    double seconds = 0;
  };
  /// By name: "conv2d", "conv2d gradient", "optimiser step".
  const std::map<std::string, Row>& rows() const { return rows_; }

  /// Slowest first. What is left of the time so far went outside the ops: on views, copies and the program itself.
  std::string string() const {
    const double all = detail::seconds_now() - start_;
    std::vector<std::pair<std::string, Row>> sorted(rows_.begin(), rows_.end());
    std::ranges::sort(sorted, [](const auto& a, const auto& b) { return a.second.seconds > b.second.seconds; });
    Row rest = {.seconds = all};
    for (const auto& [name, row] : rows_) rest.seconds -= row.seconds;
    sorted.emplace_back("(outside ops)", rest);

    detail::TableRows table = {{"op", "calls", "microseconds", "share", "multiply-adds"}};
    for (const auto& [name, row] : sorted) {
      table.push_back({name, detail::count_cell(row.calls),
                       detail::count_cell(std::lround(std::ceil(1e6 * row.seconds))),
                       text(std::lround(100 * row.seconds / all), "%"), detail::count_cell(row.multiply_adds)});
    }
    return detail::aligned_table(table, 1);
  }

 private:
  void observe_op(const detail::OpRun& run) override {
    Row& row = rows_[text(run.op, run.pass == detail::Pass::backward ? " gradient" : "")];
    row = {row.calls + 1, row.multiply_adds + run.multiply_adds, row.seconds + run.seconds};
  }

  double start_ = detail::seconds_now();
  std::map<std::string, Row> rows_;
};

}  // namespace visor
