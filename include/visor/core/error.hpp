// A mistake in the calling program goes through fail(). A failure of the outside world is returned as a Result.
#pragma once

#include "visor/core/config.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace visor {

/// The kind of an Error, for programs that react to it. The message is for people, and may change in any release.
enum class ErrorCode {
  unknown,
  invalid_argument,  ///< an option or an operand that the caller chose
  invalid_data,      ///< a damaged or malformed file, stream or message
  not_found,
  conflict,  ///< the output exists, is in use, or belongs to another run
  unsupported,
  limit_exceeded,
  out_of_memory,
  io_failure,       ///< a system call, a device or a child process failed
  numerical_error,  ///< NaN, infinity or a missed tolerance
  cancelled
};

struct Error {
  std::string message;
  ErrorCode code = ErrorCode::unknown;

  const std::string& string() const { return message; }
};

namespace detail {
template <class T>
[[gnu::noinline]] void append(std::string& out, const T& part) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    out += std::string_view(part);
  } else if constexpr (std::is_floating_point_v<T>) {
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), "%g", static_cast<double>(part));
    // The locale's decimal separator, of one or more bytes, becomes '.'. to_chars is too large for firmware.
    for (const char c : std::string_view(digits.data())) {
      const bool is_separator = std::string_view("0123456789+-einfa").find(c) == std::string_view::npos;
      if (!is_separator || !out.ends_with('.')) out += is_separator ? '.' : c;
    }
  } else if constexpr (std::is_integral_v<T>) {
    out += std::to_string(part);
  } else {
    out += part.string();  // shapes, paths and errors
  }
}
}  // namespace detail

/// Joins strings, numbers, shapes and paths, whatever the locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string out;
  (detail::append<std::decay_t<const Parts&>>(out, parts), ...);
  return out;
}

/// What fail() throws.
struct Exception : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws an Exception or, in a build without exceptions, prints the message and aborts.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
#ifdef __cpp_exceptions
  throw Exception(text(parts...));
#else
  std::fprintf(stderr, "visor: %s\n", text(parts...).c_str());
  std::abort();
#endif
}

template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) fail(message...);
}

template <class... Parts>
Error error(ErrorCode code, const Parts&... parts) {
  return {text(parts...), code};
}

/// Adds context to a cause, and keeps its code: error(path, ": ", result.error()). Without a cause, the code is
/// unknown.
template <class... Parts>
Error error(const Parts&... parts) {
  ErrorCode code = ErrorCode::unknown;
  [[maybe_unused]] const auto take_code = [&code]<class Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, Error>) code = part.code;
  };
  (take_code(parts), ...);
  return {text(parts...), code};
}

/// A value, or the reason why there is none. Reading the value of a failed Result calls fail() with that reason.
template <class T>
class [[nodiscard]] Result {
 public:
  Result()
    requires std::is_empty_v<T>
      : value_(T{}) {}
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return value_.has_value(); }
  const Error& error() const { return error_; }

  T& value() & {
    require(value_.has_value(), error_.message);
    return *value_;
  }
  T value() && { return std::move(value()); }
  T& operator*() & { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }

 private:
  std::optional<T> value_;
  Error error_;
};

struct Done {};
/// Success (`return {};`) or an Error.
using Status = Result<Done>;

}  // namespace visor

/// The value of a Result; if it has none, the enclosing function returns its error. Inside braces, clang leaks the
/// members that come before it, so take the value first.
#define VISOR_TRY(...)                              \
  __extension__({                                   \
    auto visor_result = (__VA_ARGS__);              \
    if (!visor_result) return visor_result.error(); \
    std::move(visor_result).value();                \
  })
