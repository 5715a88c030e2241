#pragma once

#include <algorithm>
#include <cstring>

#include "support/check.hpp"

/// While one exists, host memory is never reused, starts as NaN and lies between guards of NaN. A kernel that skips an
/// output or reads outside its input then gives NaN, and one that writes outside its output fails the test.
class GuardedMemory {
 public:
  GuardedMemory()
      : before_(std::exchange(
            backend::pool_of(Device::cpu),
            std::make_shared<BufferPool>(BufferPool::Source{"host", allocate, release}, BufferPool::Keep::nothing))) {}
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory() { backend::pool_of(Device::cpu) = before_; }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr std::size_t guard = 0;  // the sanitizer's own guards also catch reads
#else
  static constexpr std::size_t guard = 256;
#endif
  static constexpr std::size_t header = 16;
  static constexpr unsigned char poison = 0xFF;

  static void* allocate(std::size_t bytes) {
    auto* block = new unsigned char[header + guard + bytes + guard];
    std::memcpy(block, &bytes, sizeof bytes);
    std::memset(block + header, poison, guard + bytes + guard);
    return block + header + guard;
  }

  static void release(void* data) {
    unsigned char* block = static_cast<unsigned char*>(data) - guard - header;
    std::size_t bytes = 0;
    std::memcpy(&bytes, block, sizeof bytes);
    for (const unsigned char* start : {block + header, block + header + guard + bytes}) {
      if (std::any_of(start, start + guard, [](unsigned char c) { return c != poison; }))
        FAIL_CHECK("a kernel wrote outside its memory");
    }
    delete[] block;
  }

  std::shared_ptr<BufferPool> before_;
};
