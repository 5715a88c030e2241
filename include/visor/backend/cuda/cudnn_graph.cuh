// A convolution pass in the terms of cuDNN's graph API, and the engines that cuDNN suggests for it.
#pragma once

#include <cudnn.h>

#if CUDNN_MAJOR < 9
#error "visor needs cuDNN 9 or later; set CUDNN_ROOT to the directory that holds its include/cudnn.h"
#endif

#include <array>
#include <memory>
#include <vector>

#include "visor/backend/cuda/kernels.hpp"
#include "visor/backend/cuda/runtime.cuh"

namespace visor::backend::cuda {

inline std::string last_cudnn_error() {
  std::array<char, 512> message{};
  cudnnGetLastErrorString(message.data(), message.size());
  return message.data();
}

inline void check(cudnnStatus_t status, const char* what) {
  if (status != CUDNN_STATUS_SUCCESS) fail("cuDNN: ", what, ": ", cudnnGetErrorString(status), " ", last_cudnn_error());
}

inline cudnnHandle_t cudnn() {
  static const cudnnHandle_t handle = [] {
    cudnnHandle_t created = nullptr;
    check(cudnnCreate(&created), "starting");
    check(cudnnSetStream(created, stream()), "setting the stream");
    return created;
  }();
  return handle;
}

/// One of cuDNN's descriptors, which keeps those that it refers to alive.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t created = nullptr;
    check(cudnnBackendCreateDescriptor(type, &created), "creating a descriptor");
    handle_.reset(created, cudnnBackendDestroyDescriptor);
  }
  cudnnBackendDescriptor_t get() const { return static_cast<cudnnBackendDescriptor_t>(handle_.get()); }

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
    check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values), values.data()), "setting an attribute");
    return *this;
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const std::vector<std::int64_t>& values) {
    return set(name, CUDNN_TYPE_INT64, values);
  }
  Descriptor& refer(cudnnBackendAttributeName_t name, const Descriptor& other) {
    referred_.push_back(other);
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::vector{other.get()});
  }
  /// False if cuDNN does not support what is described.
  bool try_finalize() const { return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }
  Descriptor finalize() const {
    check(cudnnBackendFinalize(get()), "finalising a descriptor");
    return *this;
  }

  /// Reads into `values`, and returns how many there were.
  template <class T>
  std::int64_t read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T* values,
                    std::int64_t most) const {
    std::int64_t count = 0;
    check(cudnnBackendGetAttribute(get(), name, type, most, &count, values), "reading an attribute");
    return std::min(count, most);
  }

 private:
  std::shared_ptr<void> handle_;
  std::vector<Descriptor> referred_;
};

inline constexpr std::int64_t cudnn_alignment = 16;

/// Sizes are given in NCHW order, and the strides make it NHWC.
inline Descriptor describe_tensor(cudnnDataType_t type, Operand operand, Index n, Index h, Index w, Index c) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{type})
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, {n, c, h, w})
      .set(CUDNN_ATTR_TENSOR_STRIDES, {h * w * c, 1, w * c, c})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {static_cast<std::int64_t>(operand)})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {cudnn_alignment})
      .finalize();
}

inline Descriptor describe_pass(const ConvSpec& s, ConvPass pass) {
  struct Names {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t x, w, y, geometry, alpha, beta;
  };
#define VISOR_NAMES(type, prefix, x, w, y)                                                                        \
  Names {                                                                                                         \
    CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_##x,     \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_##w, CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_##y,         \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_ALPHA, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_BETA                                                          \
  }
  const Names names =
      std::array{VISOR_NAMES(FORWARD, FORWARD, X, W, Y), VISOR_NAMES(BACKWARD_DATA, BWD_DATA, DX, W, DY),
                 VISOR_NAMES(BACKWARD_FILTER, BWD_FILTER, X, DW, DY)}[static_cast<int>(pass)];
#undef VISOR_NAMES
  const Descriptor geometry =
      Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_FLOAT})
          .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, std::vector{CUDNN_CROSS_CORRELATION})
          .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
          .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {s.rows.padding, s.columns.padding})
          .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {s.rows.padding, s.columns.padding})
          .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {s.rows.dilation, s.columns.dilation})
          .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {s.rows.stride, s.columns.stride})
          .finalize();
  const cudnnDataType_t type = runs_in_bf16(s) ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
  const Descriptor operation =
      Descriptor(names.type)
          .refer(names.x, describe_tensor(type, Operand::x, s.batch, s.rows.in, s.columns.in, s.in_channels))
          .refer(names.w,
                 describe_tensor(type, Operand::w, s.out_channels, s.rows.kernel, s.columns.kernel, s.in_channels))
          .refer(names.y, describe_tensor(type, Operand::y, s.batch, s.rows.out, s.columns.out, s.out_channels))
          .refer(names.geometry, geometry)
          .set(names.alpha, CUDNN_TYPE_FLOAT, std::vector{1.F})
          .set(names.beta, CUDNN_TYPE_FLOAT, std::vector{0.F})
          .finalize();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .refer(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, std::vector{cudnn()})
      .finalize();
}

/// Only engines that give the same bits on every run, and that round no more than the precision allows.
inline bool is_acceptable(const Descriptor& configuration, Precision precision) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  cudnnBackendDescriptor_t handle = engine.get();
  configuration.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, &handle, 1);
  std::vector<cudnnBackendNumericalNote_t> notes(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  notes.resize(
      engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.data(), std::ssize(notes)));
  return std::ranges::none_of(notes, [precision](cudnnBackendNumericalNote_t note) {
    if (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC || note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) return true;
    return precision == Precision::fp32 &&
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE || note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
            note == CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13);
  });
}

/// The engines that cuDNN suggests, best first.
inline std::vector<Descriptor> suggestions(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.refer(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, std::vector{mode});
  if (!heuristic.try_finalize()) return {};
  std::int64_t count = 0;
  check(cudnnBackendGetAttribute(heuristic.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0,
                                 &count, nullptr),
        "counting engines");
  std::vector<Descriptor> configurations;
  std::vector<cudnnBackendDescriptor_t> handles(count);
  for (auto& handle : handles) handle = configurations.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get();
  if (count > 0)
    count = heuristic.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles.data(), count);
  return {configurations.begin(), configurations.begin() + count};
}

}  // namespace visor::backend::cuda
