// What every backend provides. Kernels work on raw pointers and overwrite their outputs; only the reference allocates.
// Those that need working memory come in two steps: prepare chooses an algorithm and states its needs, and run does the
// work.
#pragma once

#include <cstdint>
#include <span>

#include "visor/backend/functions.hpp"
#include "visor/backend/kernel_specs.hpp"
#include "visor/backend/micro/layer.hpp"
#include "visor/backend/plain/plain_kernel.hpp"

namespace visor::backend {

/// Working memory, in floats.
struct ScratchSize {
  Index shared = 0, per_worker = 0, workers = 1;
};

/// Working memory, uninitialised.
struct Scratch {
  float* shared;
  float* first_worker;
  Index worker_stride, workers;

  float* of(Index worker) const { return first_worker + worker * worker_stride; }
};

struct ConvPlan {
  ConvSpec spec;
  ConvPass pass;
  int algorithm = 0;                    ///< the backend's own numbering
  Precision factors = Precision::fp32;  ///< what the CPU rounds to, given spec.precision
  Index packed_size = 0;  ///< floats that pack_weights writes; 0 if the pass reads the weights as they are
  ScratchSize scratch = {};

  /// Plans with equal keys share their packed weights: the size of the images does not matter.
  struct PackingKey {
    ConvSpec layer;
    ConvPass pass;
    int algorithm;
    bool operator==(const PackingKey&) const = default;
  };
  PackingKey get_packing_key() const {
    ConvSpec layer = spec;
    layer.batch = layer.rows.in = layer.rows.out = layer.columns.in = layer.columns.out = 0;
    return {layer, pass, algorithm};
  }
};

/// The operands of a pass, in ConvPass's order. The weight gradient has no bias or activation.
struct ConvData {
  const float* first;
  const float* second;
  float* result;
  const float* bias = nullptr;
  Activation activation = {};
  Interval range = {};  ///< for int8 factors: the first operand is clamped to it
};

/// Per-image arrays are [batch, 2, channels]. scale and shift are both given or both null. y may be x.
struct NormData {
  const float* x;
  const float* scale;
  const float* shift;
  const float* residual;
  float* y;
  float* statistics;  ///< mean, and 1 / sqrt(variance + epsilon)
};

struct NormGradientData {
  const float* x;
  const float* scale;
  const float* shift;
  const float* statistics;
  const float* dy;
  float* dx;
  float* sums;  ///< each image's share of the gradients of shift and scale
};

/// h' = o tanh(c') and c' = f c + i g, where i, f and o are the sigmoid and g is the tanh of the summed gates.
struct LstmData {
  const float* input_gates;
  const float* hidden_gates;
  const float* cell;
  float* next_hidden;
  float* next_cell;
  float* activated_gates;
};

struct LstmGradientData {
  const float* activated_gates;
  const float* cell;
  const float* next_cell;
  const float* d_output;  ///< the two parts of the gradient of h'
  const float* d_hidden;
  float* d_cell;  ///< the gradient of c' on entry, and that of c on return
  float* d_gates;
};

/// What a frozen graph needs.
struct Kernels {
  const char* name;

  void (*map)(const Formula&, Part, const StridedLoop&, float* out, const float* a, const float* b, const float* c);
  void (*reduce)(const ReduceSpec&, const float* x, float* y);
  void (*widen)(const std::uint8_t* bytes, Index count, float scale, float* y);
  void (*run_plain)(const PlainKernel&);

  ScratchSize (*prepare_matmul)(const MatmulSpec&);
  void (*matmul)(const MatmulSpec&, const float* a, const float* b, float* c, const Scratch&);

  ConvPlan (*prepare_conv)(const ConvSpec&, ConvPass);
  void (*pack_weights)(const ConvPlan&, const float* weights, float* packed);
  void (*conv)(const ConvPlan&, const ConvData&, const Scratch&);

  ScratchSize (*prepare_norm)(const NormSpec&);
  void (*norm)(const NormSpec&, const NormData&, const Scratch&);

  /// `choice` has y's shape: which tap of the window won.
  void (*max_pool)(const PoolSpec&, const float* x, float* y, float* choice);
  void (*resample)(const ResampleSpec&, const float* x, float* y);
  void (*pad)(const PadSpec&, const float* x, float* y);
  void (*lstm_cell)(const LstmSpec&, const LstmData&);

  /// Only a microcontroller's kernels have this. It replaces conv where the weights are stored as int8.
  void (*quantized_conv)(const micro::QuantizedLayer&, const micro::QuantizedData&, const Scratch&) = nullptr;
};

/// What only training needs.
struct GradientKernels {
  void (*norm_gradient)(const NormSpec&, const NormGradientData&, const Scratch&);
  void (*max_pool_gradient)(const PoolSpec&, const float* dy, const float* choice, float* dx);
  void (*resample_gradient)(const ResampleSpec&, const float* dy, float* dx);
  void (*pad_gradient)(const PadSpec&, const float* dy, float* dx);
  void (*lstm_cell_gradient)(const LstmSpec&, const LstmGradientData&);
  /// The learning rate is in the device's memory, so that a recorded step can follow a schedule.
  void (*update)(const UpdateRule&, std::span<const UpdateSlot>, const float* learning_rate);
};

/// Here map has every Part, and conv every pass.
struct TrainingKernels : Kernels, GradientKernels {};  // NOLINT(misc-multiple-inheritance): two plain tables

}  // namespace visor::backend

// The tables of the functions with these names in the current namespace; a missing one is a compile error.
#define VISOR_FORWARD_KERNELS(table_name, map_function, prepare_conv_function, conv_function)          \
  ::visor::backend::Kernels {                                                                          \
    .name = table_name, .map = map_function, .reduce = reduce, .widen = widen, .run_plain = run_plain, \
    .prepare_matmul = prepare_matmul, .matmul = matmul, .prepare_conv = prepare_conv_function,         \
    .pack_weights = pack_weights, .conv = conv_function, .prepare_norm = prepare_norm, .norm = norm,   \
    .max_pool = max_pool, .resample = resample, .pad = pad, .lstm_cell = lstm_cell                     \
  }
#define VISOR_KERNEL_TABLE(table_name)                                                                                \
  ::visor::backend::TrainingKernels {                                                                                 \
    VISOR_FORWARD_KERNELS(table_name, map, prepare_conv, conv), ::visor::backend::GradientKernels {                   \
      .norm_gradient = norm_gradient, .max_pool_gradient = max_pool_gradient, .resample_gradient = resample_gradient, \
      .pad_gradient = pad_gradient, .lstm_cell_gradient = lstm_cell_gradient, .update = update                        \
    }                                                                                                                 \
  }
