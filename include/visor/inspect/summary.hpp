// What a module does to an input: each op's result, parameters and multiply-adds.
#pragma once

#include <map>

#include "visor/inspect/table.hpp"
#include "visor/nn/module.hpp"

namespace visor {

struct ModelSummary {
  struct Row {
    std::string layer, op;  ///< a layer is known by its parameters, so an op without any has no layer
    Shape output;
    Index parameters = 0, multiply_adds = 0;  ///< a parameter counts where it is first used
  };
  std::vector<Row> rows;
  Index parameters = 0, multiply_adds = 0;

  std::string string() const {
    using detail::count_cell;
    detail::TableRows table = {{"layer", "op", "output", "parameters", "multiply-adds"}};
    Index unused = parameters;
    for (const Row& row : rows) {
      table.push_back({row.layer, row.op, text(row.output), count_cell(row.parameters), count_cell(row.multiply_adds)});
      unused -= row.parameters;
    }
    if (unused > 0) table.push_back({"(not used)", "", "", count_cell(unused), ""});
    table.push_back({"total", "", "", count_cell(parameters), count_cell(multiply_adds)});
    return detail::aligned_table(table, 3);
  }
};

namespace detail {

class Summariser : public OpObserver {
 public:
  explicit Summariser(const nn::Module& module) : summary{{}, module.parameter_count()} {
    for (const nn::NamedParameter& parameter : module.named_parameters()) {
      if (parameter.is_buffer) buffers_.emplace_back(parameter.value, copy_of(parameter.value));
      if (!parameter.is_buffer)
        owners_[parameter.value.impl().storage.get()] = {parameter.name, parameter.value.numel()};
    }
  }
  /// Batch norm has learnt from the input, even if a later layer failed.
  ~Summariser() override {
    for (const auto& [buffer, before] : buffers_) copy_into(buffer, before);
  }

  void observe_op(const OpRun& run) override {
    ModelSummary::Row row = {"", run.op, run.results[0].shape(), 0, run.multiply_adds};
    for (const Tensor& input : run.inputs) {
      const auto owner = owners_.find(input.defined() ? input.impl().storage.get() : nullptr);
      if (owner == owners_.end()) continue;
      auto& [name, uncounted] = owner->second;
      row.layer = name.substr(0, name.rfind('.'));
      row.parameters += std::exchange(uncounted, 0);
    }
    summary.multiply_adds += row.multiply_adds;
    summary.rows.push_back(row);
  }

  ModelSummary summary;

 private:
  std::map<const Storage*, std::pair<std::string, Index>> owners_;
  std::vector<std::pair<Tensor, Tensor>> buffers_;
};

}  // namespace detail

/// Runs the module once on zeros of this shape, and leaves it as it was.
inline ModelSummary summary(const nn::Module& module, const Shape& input) {
  const NoGrad no_grad;
  const std::vector<nn::NamedParameter>& all = module.named_parameters();
  detail::Summariser observer(module);
  module(zeros(input, all.empty() ? Device::cpu : all[0].value.device()));
  return observer.summary;
}

}  // namespace visor
