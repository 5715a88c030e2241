// Each op that computes something reports to this thread's observers. The tools of inspect/ are observers.
#pragma once

#include <vector>

#include "visor/tensor/tensor.hpp"

namespace visor::detail {

enum class Pass { forward, backward };

struct OpRun {
  const char* op;
  Pass pass;
  std::vector<Tensor> inputs, results;  ///< some may be undefined
  Index multiply_adds;                  ///< of a convolution or a matrix product; 0 for other ops and for gradients
  double seconds;                       ///< until its device had finished
};

VISOR_API double seconds_now();

/// Observes this thread's ops until the end of its scope.
class OpObserver {
 public:
  OpObserver() : outer(std::exchange(innermost, this)) {}
  OpObserver(const OpObserver&) = delete;
  OpObserver& operator=(const OpObserver&) = delete;
  virtual ~OpObserver() {
    OpObserver** link = &innermost;
    while (*link != nullptr && *link != this) link = &(*link)->outer;  // they may end in any order
    if (*link == this) *link = outer;
  }

  virtual void observe_op(const OpRun& run) = 0;

  static inline thread_local OpObserver* innermost = nullptr;
  OpObserver* outer;
};

/// Opens an op. The ops that it is made of are hidden from the observers until it closes.
class OpScope {
 public:
  explicit OpScope(const char* op, Pass pass = Pass::forward) : op_(op), pass_(pass) {
    if (observers_ == nullptr) return;
    OpObserver::innermost = nullptr;
    start_ = seconds_now();
  }
  OpScope(const OpScope&) = delete;
  OpScope& operator=(const OpScope&) = delete;
  ~OpScope() {
    if (observers_ != nullptr) OpObserver::innermost = observers_;
  }

  bool is_observed() const { return observers_ != nullptr; }
  /// Call it only if is_observed().
  VISOR_API void report(const std::vector<Tensor>& results, const std::vector<Tensor>& inputs,
                        Index multiply_adds = 0) const;

 private:
  const char* op_;
  Pass pass_;
  OpObserver* observers_ = OpObserver::innermost;
  double start_ = 0;
};

}  // namespace visor::detail

#ifdef VISOR_DEFINITIONS
#include <chrono>

namespace visor::detail {

VISOR_API double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

VISOR_API void OpScope::report(const std::vector<Tensor>& results, const std::vector<Tensor>& inputs,
                               Index multiply_adds) const {
  for (const Tensor& result : results) synchronize(result.defined() ? result.device() : Device::cpu);
  const OpRun run = {op_, pass_, inputs, results, multiply_adds, seconds_now() - start_};
  for (OpObserver* observer = observers_; observer != nullptr; observer = observer->outer) observer->observe_op(run);
}

}  // namespace visor::detail
#endif
