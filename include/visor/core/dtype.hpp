// Element types, and the conversions of the two 16-bit floats. They are plain C++, so firmware and a GPU share them.
#pragma once

#include "visor/core/config.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace visor {

enum class DType { float32, float16, bfloat16, uint8, int32, int64, boolean };
inline constexpr std::array dtype_names = {"float32", "float16", "bfloat16", "uint8", "int32", "int64", "bool"};
constexpr const char* name_of(DType dtype) { return dtype_names[static_cast<int>(dtype)]; }

/// In bytes.
constexpr Index get_element_size(DType dtype) {
  if (dtype == DType::uint8 || dtype == DType::boolean) return 1;
  if (dtype == DType::float16 || dtype == DType::bfloat16) return 2;
  return dtype == DType::int64 ? 8 : 4;
}

constexpr bool is_floating_point(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float16 || dtype == DType::bfloat16;
}

namespace detail {
/// bits / 2^shift, rounded to the nearest integer, and to the even one on a tie.
constexpr std::uint32_t shift_and_round(std::uint32_t bits, std::uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1U)) >> shift;
}
}  // namespace detail

/// The upper half of a float: 8 exponent bits and 7 mantissa bits.
struct BFloat16 {
  std::uint16_t bits;

  static constexpr BFloat16 from_float(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7FFFFFFFU) > 0x7F800000U;
    return {static_cast<std::uint16_t>(is_nan ? 0x7FC0U : detail::shift_and_round(word, 16))};
  }
  constexpr explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

/// IEEE 754 binary16: 5 exponent bits, biased by 15 where a float's are by 127, and 10 mantissa bits.
struct Float16 {
  std::uint16_t bits;

  static constexpr Float16 from_float(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    return {static_cast<std::uint16_t>((word >> 16U & 0x8000U) | round_magnitude(word & 0x7FFFFFFFU))};
  }
  constexpr explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const std::uint32_t exponent_change = magnitude >= 0x7C00U ? 255 - 31 : 127 - 15;
    const float value = magnitude < 0x400U ? static_cast<float>(magnitude) * 0x1p-24F
                                           : std::bit_cast<float>((magnitude << 13U) + (exponent_change << 23U));
    return bits >= 0x8000U ? -value : value;
  }

 private:
  static constexpr std::uint32_t round_magnitude(std::uint32_t magnitude) {
    const std::uint32_t exponent = magnitude >> 23U;
    if (magnitude > 0x7F800000U) return 0x7E00U;  // NaN
    if (exponent > 127 + 15) return 0x7C00U;      // infinity
    if (exponent >= 127 - 14) return detail::shift_and_round(magnitude - ((127U - 15) << 23U), 13);
    if (exponent < 127 - 25) return 0;
    return detail::shift_and_round((magnitude & 0x7FFFFFU) | 0x800000U, 126 - exponent);  // subnormal
  }
};

template <class T>
constexpr DType get_dtype() {
  using Element = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Element, float>) {
    return DType::float32;
  } else if constexpr (std::is_same_v<Element, Float16>) {
    return DType::float16;
  } else if constexpr (std::is_same_v<Element, BFloat16>) {
    return DType::bfloat16;
  } else if constexpr (std::is_same_v<Element, std::uint8_t>) {
    return DType::uint8;
  } else if constexpr (std::is_same_v<Element, bool>) {
    return DType::boolean;
  } else {
    static_assert(std::is_integral_v<Element> && std::is_signed_v<Element> && sizeof(Element) >= 4,
                  "an element is float, Float16, BFloat16, uint8_t, int32_t, int64_t or bool");
    return sizeof(Element) == 4 ? DType::int32 : DType::int64;
  }
}

}  // namespace visor
