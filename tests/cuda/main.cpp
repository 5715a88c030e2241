#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <print>
#include <visor/backend/device.hpp>

int main(int argc, char** argv) {
  if (const visor::Status usable = visor::check_device(visor::Device::cuda); !usable) {
    std::println("skipped: {}", usable.error().message);
    return 77;  // CTest's SKIP_RETURN_CODE
  }
  std::println("on {}", visor::backend::cuda_device().description);
  return doctest::Context(argc, argv).run();
}
