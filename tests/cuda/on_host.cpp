// A stand-in for backend.cu that runs visor's own CUDA kernels on the host, with the reference in place of cuDNN and
// cuBLAS. Its memory can be touched only while a kernel runs, so host code that forgets a copy crashes.
#include <sys/mman.h>

#include <cstring>
#include <vector>

#include "visor/backend/cuda/kernels.hpp"
#include "visor/backend/device.hpp"
#include "visor/backend/reference/reference.hpp"

namespace visor::backend::cuda {
namespace {

constexpr std::size_t arena_bytes = std::size_t{1} << 32U;
char* const arena =
    static_cast<char*>(mmap(nullptr, arena_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
std::size_t arena_used = 0, live_blocks = 0;
std::vector<std::function<void()>>* recording = nullptr;

void on_device(const std::function<void()>& work) {
  if (recording != nullptr) return recording->push_back(work);
  mprotect(arena, arena_used, PROT_READ | PROT_WRITE);
  work();
  mprotect(arena, arena_used, PROT_NONE);
}

void require_on_device(std::initializer_list<const void*> pointers) {
  for (const void* pointer : pointers)
    require(pointer >= arena && pointer < arena + arena_used, "a host pointer reached the device");
}

/// Fresh memory is NaN, so an output that a kernel skips is noticed.
void* allocate(std::size_t bytes) {
  if (bytes > arena_bytes - arena_used) return nullptr;
  ++live_blocks;
  char* block = arena + std::exchange(arena_used, arena_used + (bytes + 255) / 256 * 256);
  auto* paused = std::exchange(recording, nullptr);
  on_device([=] { std::memset(block, 0xFF, bytes); });
  recording = paused;
  return block;
}

/// mprotect takes longer the more of the arena is in use.
void release(void* /*block*/) {
  if (--live_blocks == 0) arena_used = 0;
}

void transfer(const void* from, Index byte_count, void* to) {
  require(recording == nullptr, "cuda: a transfer is not possible inside a Replay step");
  on_device([=] { std::memcpy(to, from, byte_count); });
}

std::function<void()> record(const std::function<void()>& body) {
  std::vector<std::function<void()>> launches;
  const std::unique_ptr<void, void (*)(void*)> stop(recording = &launches, [](void*) { recording = nullptr; });
  body();
  return [launches] {
    on_device([&] {
      for (const auto& launch : launches) launch();
    });
  };
}

}  // namespace

/// Backwards, since a GPU promises no order.
template <class Body>
void for_each_vector(Index rows, Index width, const Body& body, Index /*loads*/) {
  on_device([=] {
    for (Index row = rows - 1; row >= 0; --row) {
      for (Index c = round_up(width, lanes) - lanes; c >= 0; c -= lanes) body(row, c, std::min(lanes, width - c));
    }
  });
}

template <class Fold>
void fold_vectors(Index rows, Index width, Index terms, const Fold& fold) {
  for_each_vector(rows, width, [=](Index row, Index c, Index n) {
    std::array sums = {fold.start(), fold.start(), fold.start()};
    for (Index j = 0; j < terms; ++j) sums[j % 3] = fold.merge(sums[j % 3], fold.term(row, c, n, j));
    fold.finish(row, c, n, fold.merge(sums[0], fold.merge(sums[1], sums[2])));
  });
}

inline void matmul(const MatmulSpec& s, const float* a, const float* b, float* c, const Scratch& /*scratch*/) {
  require_on_device({a, b, c});
  on_device([=] { reference::matmul(s, a, b, c, {}); });
}

inline Index library_conv_workspace(const ConvSpec& /*s*/, ConvPass /*pass*/) { return 5; }

inline void library_conv(const ConvSpec& s, ConvPass pass, const ConvData& data, float* workspace) {
  require(s.border == Border::zero, "cuDNN has no reflected border");
  require_on_device({data.first, data.second, data.result, workspace});
  for (const float* p : {data.first, data.second}) require(is_whole_vector(p, lanes, 1), "cuDNN needs aligned tensors");
  if (runs_in_bf16(s)) {
    const auto [first, second, result] = operands_of(pass);
    const auto wide = [&s](Operand operand) {
      return static_cast<float*>(allocate(sizeof(float) * size_of(operand, s)));
    };
    float *a = wide(first), *b = wide(second), *c = wide(result);
    from_bf16(data.first, size_of(first, s), a);
    from_bf16(data.second, size_of(second, s), b);
    on_device([=] { reference::conv({s, pass}, {a, b, c}, {}); });
    to_bf16(c, size_of(result, s), data.result);
    for (float* block : {a, b, c}) release(block);
    return;
  }
  on_device([=] {
    std::fill_n(workspace, library_conv_workspace(s, pass), NAN);
    reference::conv({s, pass}, {data.first, data.second, data.result}, {});
  });
}

namespace {
constexpr TrainingKernels kernels = VISOR_KERNEL_TABLE("cuda");
const auto registered = open_cuda = []() -> Result<Accelerator> {
  return Accelerator{
      "CUDA kernels on the host", &kernels, {"GPU", allocate, release}, transfer, transfer, [] {}, record};
};
}  // namespace
}  // namespace visor::backend::cuda
