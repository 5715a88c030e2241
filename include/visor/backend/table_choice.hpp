// Chooses among the kernel tables that a processor can run, for training and for the runtime alike.
#pragma once

#include "visor/core/error.hpp"

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace visor::backend {

template <class Table>
Result<const Table*> find_table(const std::vector<const Table*>& tables, std::string_view name) {
  std::string names;
  for (const Table* table : tables) {
    if (name == table->name) return table;
    names += text(names.empty() ? "" : ", ", table->name);
  }
  return error(ErrorCode::unsupported, "this processor cannot run '", name, "'; it can run ", names);
}

/// The table that VISOR_ISA names, or else the first.
template <class Table>
Result<const Table*> choose_default_table(const std::vector<const Table*>& tables) {
  const char* name = std::getenv("VISOR_ISA");
  if (name == nullptr || *name == 0) return tables.front();
  const Result<const Table*> table = find_table(tables, name);
  return table ? table : error("VISOR_ISA: ", table.error());
}

}  // namespace visor::backend
