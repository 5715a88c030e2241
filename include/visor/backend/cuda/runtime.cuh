// The one stream that all work goes to, with its memory, transfers and graphs.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <memory>

#include "visor/core/config.hpp"
#include "visor/core/error.hpp"

namespace visor::backend::cuda {

inline void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that the next call is not blamed for it
  fail("cuda: ", what, ": ", cudaGetErrorString(status));
}

inline cudaStream_t stream() {
  static const cudaStream_t created = [] {
    cudaStream_t s = nullptr;
    check(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking), "creating a stream");
    return s;
  }();
  return created;
}

inline void require_not_recording(const char* what) {
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream(), &status), what);
  require(status == cudaStreamCaptureStatusNone, "cuda: ", what, " is not possible inside a Replay step");
}

inline void* allocate(std::size_t bytes) {
  void* block = nullptr;
  const cudaError_t status = cudaMalloc(&block, bytes);
  if (status != cudaErrorMemoryAllocation) check(status, "allocating");
  if (status == cudaSuccess) return block;
  cudaGetLastError();
  return nullptr;
}

/// Unchecked: at exit the driver may have gone already.
inline void release(void* block) { cudaFree(block); }

inline void synchronize() {
  require_not_recording("waiting for the GPU");
  check(cudaStreamSynchronize(stream()), "waiting for the GPU");
}

/// Goes through a ring of pinned buffers, so the host waits only when it is a whole ring ahead of the GPU.
inline void upload(const void* host, Index byte_count, void* device) {
  struct Slot {
    void* pinned = nullptr;
    cudaEvent_t emptied = nullptr;
  };
  constexpr Index slot_bytes = Index{1} << 21;
  static std::array<Slot, 16> ring;
  static std::size_t turn = 0;
  require_not_recording("an upload");
  for (Index first = 0; first < byte_count; first += slot_bytes) {
    Slot& slot = ring[turn++ % ring.size()];
    if (slot.emptied == nullptr) {
      check(cudaMallocHost(&slot.pinned, slot_bytes), "allocating pinned memory");
      check(cudaEventCreateWithFlags(&slot.emptied, cudaEventDisableTiming), "creating an event");
    }
    const std::size_t bytes = std::min(slot_bytes, byte_count - first);
    check(cudaEventSynchronize(slot.emptied), "uploading");
    std::memcpy(slot.pinned, static_cast<const char*>(host) + first, bytes);
    check(cudaMemcpyAsync(static_cast<char*>(device) + first, slot.pinned, bytes, cudaMemcpyHostToDevice, stream()),
          "uploading");
    check(cudaEventRecord(slot.emptied, stream()), "uploading");
  }
}

inline void download(const void* device, Index byte_count, void* host) {
  require_not_recording("reading a value on the host");
  check(cudaMemcpyAsync(host, device, byte_count, cudaMemcpyDeviceToHost, stream()), "downloading");
  synchronize();
}

/// The GPU's time for the work that `queue` queues.
inline float milliseconds_of(const std::function<void()>& queue) {
  static const std::array<cudaEvent_t, 2> marks = [] {
    std::array<cudaEvent_t, 2> created{};
    for (cudaEvent_t& event : created) check(cudaEventCreate(&event), "creating an event");
    return created;
  }();
  check(cudaEventRecord(marks[0], stream()), "timing");
  queue();
  check(cudaEventRecord(marks[1], stream()), "timing");
  synchronize();
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, marks[0], marks[1]), "timing");
  return milliseconds;
}

inline std::function<void()> record(const std::function<void()>& body) {
  // Relaxed, so that the pool may call cudaMalloc meanwhile.
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed), "starting a graph");
  cudaGraph_t graph = nullptr;
  try {
    body();
  } catch (...) {
    if (cudaStreamEndCapture(stream(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream(), &graph), "ending a graph");
  const std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> owned(graph, cudaGraphDestroy);
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphInstantiateWithFlags(&ready, graph, 0), "preparing a graph");
  return [kept = std::shared_ptr<CUgraphExec_st>(ready, cudaGraphExecDestroy)] {
    check(cudaGraphLaunch(kept.get(), stream()), "launching a graph");
  };
}

}  // namespace visor::backend::cuda
