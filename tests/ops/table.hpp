// One table of op cases. Every backend runs every row against the reference and against finite differences.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/check.hpp"

struct Input {
  enum Values {
    normal,
    positive,     ///< 0.5 to 2
    probability,  ///< 0.2 to 0.8
    apart,        ///< no two within 0.05, and none within 0.02 of 0 or of another input's: no kink within a step
    index_below_3,
    zero_or_one
  };
  Shape shape;
  Values values = normal;
};

using Tensors = std::vector<Tensor>;

struct OpCase {
  enum Gradient {
    smooth,
    kinked,  ///< a step may cross a kink, so the gradient is checked against the reference alone
    none
  };
  std::string op;
  std::vector<Input> inputs;
  std::function<Tensor(const Tensors&)> run;
  Gradient gradient = smooth;
  std::string note = {};
};

std::vector<OpCase> op_table();
/// Convolutions and transposed ones of seeded random geometry.
std::vector<OpCase> random_convolutions(Index count, std::uint64_t seed);

/// The result, then the gradients of the inputs.
Tensors outcome_of(const OpCase& row, Device device);
/// Checks the rows on `device` with each of the CPU kernels named, against the reference.
void check_rows(const std::vector<OpCase>& rows, Device device, const std::vector<std::string>& cpu_kernels,
                double tolerance, bool finite_differences);
/// Checks that create_graph gives the same gradients as backward(), and their gradients against finite differences.
void check_second_derivatives(const std::vector<OpCase>& rows, Device device);
/// Inputs within every op's domain, also when the first is replaced by values in 0..1, as freezing does.
Tensors make_freezing_inputs(const OpCase& row);
