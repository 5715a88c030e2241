#pragma once

#include <print>

#include "flags.hpp"
#include "jobs.hpp"
#include "timing.hpp"

namespace command {

struct Bench {
  static constexpr const char* name = "bench";
  static constexpr const char* summary = "Time the CPU against CUDA on this machine, at each precision";
  static constexpr const char* example = "visor bench generator-256 dqn-update";

  std::vector<std::string> chosen;
  double seconds = 1;
  visor::Index threads = 0;

  void declare(CLI::App& app) {
    std::vector<std::string> names;
    for (const jobs::Job& job : jobs::all()) {
      if (job.kind != jobs::Job::with_environment) names.push_back(job.name);
    }
    app.add_option("JOB", chosen, "Default: all")->check(CLI::IsMember(names));
    app.add_option("--seconds", seconds, "How long to time each")
        ->check(CLI::Range(0.0, 3600.0))
        ->capture_default_str();
    add_threads(app, threads);
  }

  visor::Result<int> run() const {
    using namespace visor;
    set_threads(threads);
    const Status gpu = check_device(Device::cuda);
    std::println("CPU: {} kernels, {} threads\nGPU: {}", cpu_kernels_name(), visor::threads(),
                 gpu ? backend::cuda_device().description : "not timed; " + gpu.error().message);
    std::puts(
        "Times are medians in ms, after three steps of warm-up; each step waits for its device. Warm-up is those "
        "three\n"
        "steps. Difference is from the CPU's first result. Transfer, which is not in the step's time, uploads the\n"
        "input and downloads the result; a training step includes its own uploads.\n");
    std::println("{:25}{:11}{:>10}{:>10}{:>10}{:>12}{:>10}", "job", "device", "step", "speed-up", "warm-up",
                 "difference", "transfer");
    for (const jobs::Job& job : jobs::all()) {
      if (job.kind == jobs::Job::with_environment ||
          (!chosen.empty() && std::count(chosen.begin(), chosen.end(), job.name) == 0))
        continue;
      std::optional<Timing> cpu;  // in fp32, which comes first
      for (const auto& [device, precision] : jobs::ways_to_run(job)) {
        const Timing t = VISOR_TRY(time(job, device, precision, cpu ? cpu->first : Tensor()));
        std::println("{:25}{:11}{:10.3f}{:9.1f}x{:10.1f}{:12.0e}{:10.3f}", cpu ? "" : job.name.c_str(),
                     text(name_of(device), " ", name_of(precision)), t.step, cpu.value_or(t).step / t.step, t.warm_up,
                     t.difference, t.transfer);
        if (!cpu) cpu = t;
      }
      std::fflush(stdout);
    }
    return 0;
  }

 private:
  static constexpr std::array tolerances = {2e-4, 2e-2, 5e-2, 5e-2, 0.3};  ///< in the order of precision_names

  struct Timing {
    visor::Tensor first;
    double step = 0, warm_up = 0, difference = 0, transfer = 0;
  };

  /// A device whose result is not the `expected` one is not timed.
  visor::Result<Timing> time(const jobs::Job& job, visor::Device device, visor::Precision precision,
                             const visor::Tensor& expected) const {
    using namespace visor;
    const jobs::Ready ready = jobs::prepare(job, device, precision);
    const auto step = [&] {
      ready.step();
      synchronize(device);
    };
    const train::Stopwatch watch;
    const Tensor result = ready.step();
    Timing timing = {clone(result).to(Device::cpu)};
    if (expected.defined())
      timing.difference = std::sqrt((sum(square(timing.first - expected)) / sum(square(expected))).item());
    if (!(timing.difference < tolerances[static_cast<int>(precision)]))
      return error(ErrorCode::numerical_error, job.name, ": the result on ", name_of(device), " in ",
                   name_of(precision), " differs from the CPU's in fp32 by ", timing.difference);
    step();
    step();
    timing.warm_up = 1e3 * watch.seconds();
    timing.step = median_ms(step, seconds);
    if (device == Device::cpu) return timing;
    const Tensor input = ready.inputs.contains("x") ? ready.inputs.at("x").to(Device::cpu) : zeros({1});
    const auto transfer = [&] {
      input.to(device);
      result.to(Device::cpu);
    };
    timing.transfer = median_ms(transfer, seconds / 10);
    return timing;
  }
};

}  // namespace command
