#include "ops/table.hpp"

#include <regex>
#include <set>
#include <sstream>

namespace {

std::vector<std::string> tuned_kernels() {
  std::vector<std::string> names;
  for (const backend::Kernels* kernels : backend::available_cpu_kernels()) names.emplace_back(kernels->name);
  names.pop_back();
  return names;
}

}  // namespace

TEST_SUITE("op table") {
  TEST_CASE("every op has a row") {
    std::set<std::string> rows;
    for (const OpCase& row : op_table()) rows.insert(row.op);
    const std::regex internal(R"(namespace (visor::)?detail \{)"),
        op(R"(^(?:inline|VISOR_API) (?:Tensor|void|\w+Result|std::vector<Tensor>) (\w+)\()");
    std::set<std::string> ops;
    for (const auto& entry : std::filesystem::directory_iterator(VISOR_SOURCE_DIR "/include/visor/ops")) {
      std::istringstream source(io::read_file(entry.path(), 1 << 20).value());
      bool is_internal = false;
      for (std::string line; std::getline(source, line);) {
        is_internal = std::regex_match(line, internal) || (is_internal && !line.starts_with("}  // namespace"));
        if (std::smatch match; !is_internal && std::regex_search(line, match, op)) {
          CHECK_MESSAGE(rows.contains(match[1]), "tests/ops/table.cpp has no row for ", match[1].str());
          ops.insert(match[1]);
        }
      }
    }
    CHECK(ops == rows);
  }

  TEST_CASE("every instruction set agrees with the reference and with finite differences") {
    MESSAGE("instruction sets: ", std::ssize(tuned_kernels()), ", the fastest ", tuned_kernels().front());
    check_rows(op_table(), Device::cpu, tuned_kernels(), 3e-5, true);
  }

  TEST_CASE("second derivatives agree with finite differences") {
    check_second_derivatives(op_table(), Device::cpu);
    check_second_derivatives(random_convolutions(12, 3), Device::cpu);
  }

  TEST_CASE("convolutions of random geometry agree with the reference") {
    check_rows(random_convolutions(150, 0), Device::cpu, tuned_kernels(), 3e-5, false);
  }

  TEST_CASE("the number of threads does not change one bit") {
    std::vector<OpCase> rows = op_table();
    for (const OpCase& row : random_convolutions(60, 1)) rows.push_back(row);
    for (const OpCase& row : rows) {
      CAPTURE(row.op);
      CAPTURE(row.note);
      const Tensors alone = (UseCpu(cpu_kernels_name(), 1), outcome_of(row, Device::cpu));
      for (const Index count : {2, 3, 16}) {
        const Tensors shared = (UseCpu(cpu_kernels_name(), count), outcome_of(row, Device::cpu));
        for (std::size_t k = 0; k < alone.size(); ++k) CHECK(identical(shared[k], alone[k]));
      }
    }
  }
}
