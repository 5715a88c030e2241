// Times the jobs as JOB/PRECISION and, where there is a GPU, as JOB/PRECISION/cuda.
// `visor-bench export CASE FILE` writes a case's inputs and first result, for compare.py to check.
#include <benchmark/benchmark.h>

#include "model_jobs.hpp"

namespace {

using namespace visor;

struct Case {
  std::string name;
  jobs::Job job;
  Device device;
  Precision precision;

  jobs::Ready prepare() const { return jobs::prepare(job, device, precision); }
};

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  std::vector<jobs::Job> all_jobs = jobs::all();
  all_jobs.append_range(jobs::list_model_jobs());
  for (const jobs::Job& job : all_jobs) {
    for (const auto& [device, precision] : jobs::ways_to_run(job))
      cases.push_back(
          {text(job.name, "/", name_of(precision), device == Device::cuda ? "/cuda" : ""), job, device, precision});
  }
  return cases;
}

void time_case(benchmark::State& state, const Case& c) {
  // Google Benchmark calls this several times per case. Only the case at hand holds memory.
  static std::string ready_name;
  static jobs::Ready ready;
  const auto step = [&] {
    ready.step();
    synchronize(c.device);
  };
  if (std::exchange(ready_name, c.name) != c.name) {
    ready = {};
    ready = c.prepare();
    const train::Stopwatch watch;  // a GPU step is recorded on its second call, and replayed from then on
    for (int warm_up = 0; warm_up < 3 && (warm_up == 0 || watch.seconds() < 5 || c.device != Device::cpu); ++warm_up)
      step();
  }
  while (state.KeepRunning()) step();
}

int export_case(const std::string& name, const Path& file) {
  for (const Case& c : all_cases()) {
    if (c.name != name) continue;
    const jobs::Ready ready = c.prepare();
    StateDict tensors;
    for (const auto& [key, value] : ready.inputs) tensors[key] = clone(value);
    tensors["result"] = ready.step();
    io::write_safetensors(file, {tensors, {}}).value();
    return 0;
  }
  fail("there is no case ", name);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 4 && std::string_view(argv[1]) == "export") return export_case(argv[2], argv[3]);
  for (const Case& c : all_cases())
    benchmark::RegisterBenchmark(c.name.c_str(), time_case, c)->Unit(benchmark::kMillisecond);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("kernels", cpu_kernels_name());
  benchmark::AddCustomContext("threads", text(threads()));
  if (check_device(Device::cuda)) benchmark::AddCustomContext("gpu", backend::cuda_device().description);
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "visor-bench: %s\n", problem.what());
  return 1;
}
