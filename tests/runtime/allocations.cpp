// visor-allocations PILOT THREADS: counts the allocations that loading and then acting make, OpenMP's own included.
#include <atomic>
#include <print>
#include <visor/runtime.hpp>

namespace {
std::atomic<long> allocations = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp,
// readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void* malloc(std::size_t size) { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) { return ++allocations, __libc_calloc(count, size); }
void* realloc(void* block, std::size_t size) { return ++allocations, __libc_realloc(block, size); }
void* memalign(std::size_t alignment, std::size_t size) { return ++allocations, __libc_memalign(alignment, size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) { return memalign(alignment, size); }
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp,
// readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  visor::require(argc == 3, "usage: visor-allocations PILOT THREADS");
  std::vector<std::uint8_t> bytes(4 * 320 * 200);
  visor::Rng rng(0);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(rng.bits());
  visor::Pilot pilot = visor::Pilot::load(argv[1], {.threads = std::strtol(argv[2], nullptr, 10)}).value();
  const long loading = allocations.exchange(0);
  long faults = 0;
  for (int k = 0; k < 27; ++k) {
    const auto encoding = static_cast<visor::Encoding>(k % visor::encoding_names.size());
    const visor::Frame frame = {bytes.data(), 320 - 11 * k, 200 - 7 * k, 0, encoding};
    faults += pilot.act(frame).fault != nullptr ? 1 : 0;
    pilot.observe(frame, 0.1 * k);
    pilot.get_watchdog().take_command(0.1 * k, false);
    pilot.reset();
  }
  faults += pilot.act({bytes.data(), 3, 2, 6}).fault != nullptr ? 1 : 0;
  const long acting = allocations;
  std::println("{} {} {}", loading, acting, faults);
}
