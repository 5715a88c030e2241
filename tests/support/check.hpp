#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <string>
#include <visor/visor.hpp>

using namespace visor;

/// The largest difference, relative to the largest expected element. NaN or another shape gives infinity.
inline double relative_error(const Tensor& found, const Tensor& expected) {
  if (found.shape() != expected.shape()) return std::numeric_limits<double>::infinity();
  const std::vector<float> a = found.to_vector(), b = expected.to_vector();
  double difference = 0, scale = 1e-20;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(a[i] - b[i])) return std::numeric_limits<double>::infinity();
    difference = std::max<double>(difference, std::abs(a[i] - b[i]));
    scale = std::max<double>(scale, std::abs(b[i]));
  }
  return difference / scale;
}

inline bool identical(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.to_vector() == b.to_vector();
}

inline bool identical(const StateDict& a, const StateDict& b) {
  return std::ranges::equal(
      a, b, [](const auto& x, const auto& y) { return x.first == y.first && identical(x.second, y.second); });
}

template <class Body>
std::string failure_of(const Body& body) {
  try {
    body();
  } catch (const Exception& problem) {
    return problem.what();
  }
  return "(no failure)";
}

template <class T>
std::string message_of(const Result<T>& result) {
  return result ? "(no error)" : result.error().message;
}

#define CHECK_CLOSE(found, ...)                           \
  do {                                                    \
    const Tensor found_ = (found); /* NOLINT(*-copy-*) */ \
    CAPTURE(to_string(found_));                           \
    CHECK(relative_error(found_, __VA_ARGS__) < 1e-4);    \
  } while (false)
#define CHECK_CONTAINS(whole, part)                            \
  do {                                                         \
    const std::string whole_ = (whole); /* NOLINT(*-copy-*) */ \
    CAPTURE(whole_);                                           \
    CHECK(whole_.find(part) != std::string::npos);             \
  } while (false)
#define CHECK_FAILS(part, ...) CHECK_CONTAINS(failure_of([&] { static_cast<void>(__VA_ARGS__); }), part)
#define CHECK_ERROR(part, ...) CHECK_CONTAINS(message_of(__VA_ARGS__), part)
#define REQUIRE_OK(...) REQUIRE(message_of(__VA_ARGS__) == "(no error)")

/// Chooses the CPU kernels and the thread count for a scope.
struct UseCpu {
  explicit UseCpu(const std::string& kernels, Index thread_count = 0) {
    use_cpu_kernels(kernels);
    set_threads(thread_count);
  }
  UseCpu(const UseCpu&) = delete;
  UseCpu& operator=(const UseCpu&) = delete;
  ~UseCpu() {
    use_cpu_kernels(before);
    set_threads(0);
  }
  std::string before = cpu_kernels_name();
};
