// Chooses a cuDNN plan once per shape, and runs it.
#pragma once

#include <map>

#include "visor/backend/cuda/autotune_cache.hpp"
#include "visor/backend/cuda/cudnn_graph.cuh"
#include "visor/backend/cuda/launch.cuh"
#include "visor/backend/device.hpp"

namespace visor::backend::cuda {

inline Index workspace_floats(const Descriptor& plan) {
  std::int64_t bytes = 0;
  plan.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &bytes, 1);
  return divide_up(bytes, sizeof(float));
}

inline cudnnStatus_t execute(const Descriptor& plan, ConvPass pass, const ConvData& data, float* workspace) {
  std::vector<std::int64_t> names;
  for (const Operand operand : operands_of(pass)) names.push_back(static_cast<std::int64_t>(operand));
  Descriptor pointers(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pointers.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, names)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
           std::vector<const float*>{data.first, data.second, data.result})
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, std::vector{workspace})
      .finalize();
  return cudnnBackendExecute(cudnn(), plan.get(), pointers.get());
}

/// Memory to try a plan on.
class Trial {
 public:
  Trial(const Descriptor& plan, const ConvSpec& s, ConvPass pass)
      : plan_(plan),
        pass_(pass),
        operands_{Buffer(pool_, size_of(Operand::x, s)), Buffer(pool_, size_of(Operand::w, s)),
                  Buffer(pool_, size_of(Operand::y, s))},
        workspace_(pool_, workspace_floats(plan)) {}

  /// Some engines decline a shape only when they are run.
  bool runs() const {
    const auto data = [this](Operand operand) { return operands_[static_cast<int>(operand)].data(); };
    const auto [first, second, result] = operands_of(pass_);
    return execute(plan_, pass_, {data(first), data(second), data(result)}, workspace_.data()) == CUDNN_STATUS_SUCCESS;
  }

  /// As a graph, since launching would take longer than many convolutions do.
  float milliseconds() const {
    const auto thrice = record([this] {
      for (int k = 0; k < 3; ++k) runs();
    });
    return std::min({milliseconds_of(thrice), milliseconds_of(thrice), milliseconds_of(thrice)}) / 3;
  }

 private:
  Descriptor plan_;
  ConvPass pass_;
  std::shared_ptr<BufferPool> pool_ = pool_of(Device::cuda);
  std::array<Buffer, 3> operands_;
  Buffer workspace_;
};

/// Up to `most` plans that work, in cuDNN's order.
inline std::vector<Descriptor> candidates(const ConvSpec& s, ConvPass pass, std::size_t most) {
  constexpr Index spare_workspace = Index{1} << 26;  // floats; what an alternative may ask for
  const Descriptor graph = describe_pass(s, pass);
  std::vector<Descriptor> plans;
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (const Descriptor& configuration : suggestions(graph, mode)) {
      if (plans.size() == most) break;
      if (!is_acceptable(configuration, s.precision)) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, std::vector{cudnn()})
          .refer(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
      if (!plan.try_finalize() || (!plans.empty() && workspace_floats(plan) > spare_workspace)) continue;
      if (Trial(plan, s, pass).runs()) plans.push_back(plan);
    }
    if (!plans.empty()) return plans;
  }
  fail("cuDNN: no reproducible engine for pass ", static_cast<int>(pass), " of a convolution of ",
       Shape{s.batch, s.rows.in, s.columns.in, s.in_channels}, " with ",
       Shape{s.out_channels, s.rows.kernel, s.columns.kernel, s.in_channels}, ": ", last_cudnn_error());
}

inline std::string name_of(const ConvSpec& s, ConvPass pass) {
  std::string name = text(static_cast<int>(s.precision), "-", static_cast<int>(pass), "-", s.batch, "-", s.in_channels,
                          "-", s.out_channels);
  for (const WindowAxis& a : {s.rows, s.columns})
    name += text("_", a.in, "-", a.kernel, "-", a.stride, "-", a.padding, "-", a.dilation);
  return name;
}

/// The fastest of cuDNN's first suggestions: its very first can take five times as long.
inline Descriptor choose_plan(const ConvSpec& s, ConvPass pass) {
  require_not_recording("a convolution of a new shape");
  const std::size_t choice =
      get_cached_choice(std::filesystem::path(cuda_device().description) / name_of(s, pass), [&] {
        std::vector<float> times;
        for (const Descriptor& plan : candidates(s, pass, 12)) times.push_back(Trial(plan, s, pass).milliseconds());
        return static_cast<std::size_t>(std::ranges::min_element(times) - times.begin());
      });
  return candidates(s, pass, choice + 1).back();
}

inline const Descriptor& plan_for(const ConvSpec& s, ConvPass pass) {
  static auto& plans = *new std::map<std::pair<ConvSpec, ConvPass>, Descriptor>();  // outlives cuDNN's own teardown
  auto found = plans.find({s, pass});
  if (found == plans.end()) found = plans.emplace(std::pair(s, pass), choose_plan(s, pass)).first;
  return found->second;
}

inline Index library_conv_workspace(const ConvSpec& s, ConvPass pass) { return workspace_floats(plan_for(s, pass)); }

inline void library_conv(const ConvSpec& s, ConvPass pass, const ConvData& data, float* workspace) {
  check(execute(plan_for(s, pass), pass, data, workspace), "a convolution");
}

}  // namespace visor::backend::cuda
