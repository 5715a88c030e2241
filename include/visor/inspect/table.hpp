// Plain-text tables, for the reports of this folder.
#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "visor/core/config.hpp"
#include "visor/core/error.hpp"

namespace visor::detail {

using TableRows = std::vector<std::vector<std::string>>;

/// "1,234,567"; nothing for 0.
inline std::string count_cell(Index count) {
  std::string digits = count > 0 ? text(count) : "";
  for (Index at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

/// The first `word_columns` are aligned left, and the rest right.
inline std::string aligned_table(const TableRows& rows, std::size_t word_columns) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
  }
  std::string table;
  for (const auto& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k) {
      const std::string gap(widths[k] - row[k].size(), ' ');
      table += (k < word_columns ? row[k] + gap : gap + row[k]) + "  ";
    }
    table.erase(table.find_last_not_of(' ') + 1) += '\n';
  }
  return table;
}

}  // namespace visor::detail
