#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "visor/tensor/copy.hpp"
#include "visor/tensor/observer.hpp"

namespace visor {

/// While one exists, the first op, gradient rule or optimiser step on this thread that gives a NaN fails, with its
/// name. Every result is read, so it is slow.
class DetectNaN : private detail::OpObserver {
  static bool any_element(const std::vector<Tensor>& tensors, bool (*test)(float)) {
    return std::ranges::any_of(
        tensors, [test](const Tensor& x) { return x.defined() && std::ranges::any_of(x.to_vector(), test); });
  }
  static bool is_nan(float x) { return std::isnan(x); }
  static bool is_infinite(float x) { return std::isinf(x); }

  void observe_op(const detail::OpRun& run) override {
    ++count_;
    const std::string name =
        text(run.pass == detail::Pass::backward ? "the gradient of " : "", run.op, " (op ", count_, ")");
    const std::string source = source_of_infinity(run.inputs);
    for (const Tensor& result : run.results) {
      if (any_element({result}, is_infinite)) sources_[result.impl().storage] = source.empty() ? name : source;
    }
    if (!any_element(run.results, is_nan)) return;
    std::string shapes;
    for (const Tensor& input : run.inputs) shapes += input.defined() ? text(" ", input.shape()) : "";
    if (any_element(run.inputs, is_nan))
      fail(name, " was given a NaN from the data, a write in place, or an op before the detector. Its inputs are",
           shapes);
    fail(name, " made the first NaN, from inputs", shapes,
         source.empty() ? "" : "; one holds infinity, which came from " + source);
  }

  /// Empty if none of them holds any.
  std::string source_of_infinity(const std::vector<Tensor>& inputs) {
    std::erase_if(sources_, [](const auto& entry) { return entry.first.expired(); });
    for (const Tensor& input : inputs) {
      if (!any_element({input}, is_infinite)) continue;
      const auto found = sources_.find(input.impl().storage);
      return found != sources_.end() ? found->second : "the data or a copy";
    }
    return "";
  }

  Index count_ = 0;
  std::map<std::weak_ptr<detail::Storage>, std::string, std::owner_less<>> sources_;  ///< of each infinity
};

}  // namespace visor
