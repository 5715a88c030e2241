// Whole numbers and checksums, as binary formats store them.
#pragma once

#include "visor/core/config.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace visor::io {

/// The number in `count` bytes at `offset`. Bytes past the end read as 0.
inline std::uint64_t read_number(std::string_view bytes, std::size_t offset, std::size_t count, std::endian order) {
  std::uint64_t number = 0;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t at = offset + (order == std::endian::big ? k : count - 1 - k);
    number = number << 8U | (at < bytes.size() ? static_cast<std::uint8_t>(bytes[at]) : 0U);
  }
  return number;
}

inline std::string number_as_bytes(std::uint64_t number, std::size_t count, std::endian order) {
  std::string bytes(count, '\0');
  for (std::size_t k = 0; k < count; ++k)
    bytes[order == std::endian::big ? count - 1 - k : k] = static_cast<char>(number >> (8 * k));
  return bytes;
}

inline constexpr std::uint32_t png_polynomial = 0xEDB88320, castagnoli_polynomial = 0x82F63B78;

template <std::uint32_t polynomial>
std::uint32_t crc32(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t r = byte;
      for (int bit = 0; bit < 8; ++bit) r = (r >> 1U) ^ ((r & 1U) != 0 ? polynomial : 0);
      remainders[byte] = r;
    }
    return remainders;
  }();
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) crc = table[(crc ^ static_cast<std::uint8_t>(byte)) & 0xFFU] ^ (crc >> 8U);
  return ~crc;
}

}  // namespace visor::io
