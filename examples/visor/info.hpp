#pragma once

#include <format>
#include <visor/deploy/source.hpp>

#include "command.hpp"
#include "pilot_table.hpp"

namespace command {

struct Info {
  static constexpr const char* name = "info";
  static constexpr const char* summary = "Describe a model, a checkpoint or any safetensors file";
  static constexpr const char* example = "visor info runs/street/goggles.safetensors";

  std::string file, target;
  bool list_tensors = false;

  void declare(CLI::App& app) {
    app.add_option("FILE", file, "A .safetensors file")->required();
    app.add_flag("--tensors", list_tensors, "List every tensor, and a frozen network's ops");
    add_target(app, target, "Print only a pilot's flash, arena and stack on this microcontroller")
        ->excludes("--tensors");
  }

  visor::Result<int> print_firmware_cost() const {
    const std::vector<std::uint8_t> bytes = VISOR_TRY(read_pilot_bytes(file));
    const visor::runtime::FirmwareCost cost = VISOR_TRY(visor::runtime::get_firmware_cost(bytes));
    std::println("exported as source, on a {}:", target);
    std::println("  flash: at most {} bytes, of which {} are constants", cost.constant_bytes + cost.max_code_bytes,
                 cost.constant_bytes);
    std::println("  arena: {} bytes\n  stack: at most {} bytes", cost.arena_bytes, cost.max_stack_bytes);
    std::println("loaded at run time, with low_memory:");
    std::println("  file: {} bytes, aligned to {}", bytes.size(), visor::runtime::file_alignment);
    std::println("  arena: {} bytes\n  heap: at most {} bytes", cost.loaded_arena_bytes, cost.max_loading_heap_bytes);
    return 0;
  }

  visor::Result<int> run() const {
    if (!target.empty()) return print_firmware_cost();
    visor::io::SafetensorsHeader header = VISOR_TRY(visor::io::read_safetensors_header(file));
    const auto print = [](const auto&... parts) { std::puts(printable(visor::text(parts...)).c_str()); };
    const std::string kind = header.metadata.contains("visor.kind") ? header.metadata["visor.kind"] : "";
    const auto is_first_layer = [](const visor::io::TensorEntry& entry) {
      return entry.name.ends_with("model.1.weight");
    };
    const bool may_translate =
        kind == "goggles" || std::ranges::any_of(header.entries, is_first_layer);  // only those are read whole
    auto generator = may_translate ? visor::vision::load_generator(file) : visor::error("not a generator");
    if (kind == "goggles" && !generator) return generator.error();
    if (generator) {
      print(kind.empty() ? "PyTorch CycleGAN generator, usable as goggles" : kind, ": ", (*generator)->options().width,
            " wide, ", (*generator)->options().blocks, " blocks, ", (*generator)->parameter_count(), " parameters");
    } else {
      print(kind.empty() ? "safetensors file, not a visor model" : kind);
    }
    if (kind == "pilot") print_table(VISOR_TRY(visor::Pilot::load(file.c_str())));

    visor::Index elements = 0;
    for (const visor::io::TensorEntry& entry : header.entries) elements += entry.shape.numel();
    print(header.entries.size(), " tensors, ", elements, " elements");
    for (const auto& [key, value] : header.metadata) {
      if (list_tensors || !key.ends_with(".ops")) print("  ", key, ": ", value);
    }
    for (const visor::io::TensorEntry& entry : header.entries) {
      if (list_tensors) print("  ", entry.name, " ", entry.type, " ", std::format("{}", entry.sizes));
    }
    return 0;
  }
};

}  // namespace command
