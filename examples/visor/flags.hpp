// Kinds of flag that several subcommands have.
#pragma once

#include <map>
#include <optional>

#include "command.hpp"

namespace command {

/// A flag such as --size 640x360.
inline CLI::Option* add_size(CLI::App& app, const char* flag, visor::Size2& size, const char* help) {
  const auto set = [&size](const std::array<visor::Index, 2>& sides) { size = {sides[1], sides[0]}; };
  return app.add_option_function<std::array<visor::Index, 2>>(flag, set, help)
      ->delimiter('x')
      ->check(CLI::Range(1, 8192))
      ->type_name("WIDTHxHEIGHT");
}

/// A flag whose words are an enum's names, in order. The default is the value that it has now; an optional may have
/// none.
template <class Value, std::size_t Count>
CLI::Option* add_choice(CLI::App& app, const char* flag, Value& value, const std::array<const char*, Count>& names,
                        const char* help) {
  const std::optional initial = value;
  using Enum = decltype(initial)::value_type;
  const auto set = [&value, names](const std::string& name) {
    value = static_cast<Enum>(std::ranges::find(names, name) - names.begin());
  };
  return app.add_option_function<std::string>(flag, set, help)
      ->check(CLI::IsMember(std::vector<std::string>(names.begin(), names.end())))
      ->default_str(initial ? names[static_cast<int>(*initial)] : "");
}

/// A flag for each row of Options::fields that has a help text. Those that are given override a preset.
template <class Options>
class FieldFlags {
 public:
  /// The flag of `style_size` is --style-size. `omitted_suffix` is removed from the names first.
  void declare(CLI::App& app, std::string_view omitted_suffix = {}) {
    values_.fields([&](const visor::train::OptionField& field, auto& value) {
      if (field.help == nullptr) return;
      std::string flag = visor::text("--", field.name);
      if (flag.ends_with(omitted_suffix)) flag.resize(flag.size() - omitted_suffix.size());
      std::ranges::replace(flag, '_', '-');
      flags_[field.name] = app.add_option(flag, value, field.help);
    });
  }

  bool is_given(const std::string& name) const { return flags_.contains(name) && flags_.at(name)->count() > 0; }

  /// Checks the ranges here, since the library may read a 0 as "the default", which as a flag is a mistake.
  visor::Result<Options> apply_to(Options options) const {
    visor::Status status;
    options.fields([&]<class Value>(const visor::train::OptionField& field, Value& value) {
      if (!status || !is_given(field.name)) return;
      value = flags_.at(field.name)->template as<Value>();
      status = field.check(static_cast<double>(value));
    });
    VISOR_TRY(status);
    return options;
  }

 private:
  Options values_;  ///< the parser's destinations, which give each flag its type
  std::map<std::string, const CLI::Option*> flags_;
};

inline void add_threads(CLI::App& app, visor::Index& threads) {
  app.add_option("--threads", threads, "CPU threads (default: one per core)")->check(CLI::Range(1, 1024));
}

/// --threads, --device and --precision.
struct Hardware {
  bool trains = false;
  visor::Index threads = 0;
  visor::Device device = visor::Device::cpu;
  visor::Precision precision = visor::Precision::fp32;

  void declare(CLI::App& app) {
    add_threads(app, threads);
    add_choice(app, "--device", device, std::array{"cpu", "cuda"}, "Where to compute");
    add_choice(app, "--precision", precision, visor::precision_names,
               "Faster and coarser: bf16, int16 or int8 on the CPU; tf32 or bf16 on CUDA");
  }

  visor::Result<visor::Device> select() const {
    if (precision == visor::Precision::tf32 && device != visor::Device::cuda)
      return visor::error(visor::ErrorCode::invalid_argument, "--precision tf32 needs --device cuda");
    if (precision == visor::Precision::int8 && trains)
      return visor::error(visor::ErrorCode::invalid_argument, "int8 cannot train; try --precision int16");
    visor::set_threads(threads);
    VISOR_TRY(visor::check_device(device));
    VISOR_TRY(visor::check_precision(device, precision));
    (device == visor::Device::cuda ? visor::set_cuda_precision : visor::set_cpu_precision)(precision);
    return device;
  }
};

}  // namespace command
