// For the emulated Cortex-M7. Loads the embedded pilot with ever more free heap, with an arena of its own unless
// ALLOCATES_ARENA is 1. Prints the least heap that served, the most that `new` had taken, and the arena's size.
#include <malloc.h>

#include <visor/runtime.hpp>

extern "C" const std::uint8_t pilot_begin[], pilot_end[];

namespace {

std::array<std::byte, 5 << 19> heap;
std::array<std::byte, 1 << 20> arena;
std::size_t heap_end = 0, allocated_bytes = 0, peak_bytes = 0;

}  // namespace

extern "C" void* _sbrk(std::ptrdiff_t increment) {
  if (heap_end + increment > heap.size()) return reinterpret_cast<void*>(-1);
  return &heap[std::exchange(heap_end, heap_end + increment)];
}

void* operator new(std::size_t byte_count) {
  void* block = std::malloc(byte_count);
  if (block == nullptr) std::_Exit(2);
  allocated_bytes += malloc_usable_size(block) + sizeof(std::size_t);
  peak_bytes = std::max(peak_bytes, allocated_bytes);
  return block;
}
void operator delete(void* block) noexcept {
  if (block != nullptr) allocated_bytes -= malloc_usable_size(block) + sizeof(std::size_t);
  std::free(block);
}
void operator delete(void* block, std::size_t /*byte_count*/) noexcept { operator delete(block); }

int main() {
  std::puts("heap,peak,arena");
  visor::Index capacity = std::ssize(heap);
  while (!visor::runtime::can_allocate(capacity)) capacity -= 16;
  for (visor::Index free_bytes = 0;; free_bytes += 16 + free_bytes / 64) {
    void* volatile ballast = std::malloc(capacity - free_bytes);
    if (ballast == nullptr) return 3;
    auto pilot = visor::Pilot::load({pilot_begin, pilot_end},
                                    {.low_memory = true, .arena = ALLOCATES_ARENA ? std::span<std::byte>() : arena});
    std::free(ballast);
    if (!pilot && pilot.error().code != visor::ErrorCode::out_of_memory) return 4;
    if (!pilot) continue;
    std::printf("%d,%d,%d\n", int(free_bytes), int(peak_bytes), int(pilot->arena_bytes()));
    return 0;
  }
}
