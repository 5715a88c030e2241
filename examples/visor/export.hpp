#pragma once

#include <print>
#include <visor/agents.hpp>
#include <visor/deploy/source.hpp>
#include <visor/runtime/onnx.hpp>

#include "flags.hpp"
#include "pilot_table.hpp"

namespace command {

struct Export {
  static constexpr const char* name = "export";
  static constexpr const char* summary =
      "Write goggles, a policy, a pilot or a frozen module as ONNX, or a pilot as source";
  static constexpr const char* example = "visor export pilot.safetensors --onnx pilot.onnx";

  std::string model, out, header;
  visor::Size2 size;

  void declare(CLI::App& app) {
    app.add_option("MODEL", model, "The model")->required();
    CLI::Option_group& format = *app.add_option_group("What to write; only an earlier export is replaced");
    format.require_option(1);
    CLI::Option* onnx = format.add_option("--onnx", out, "An ONNX file");
    format.add_option("--cpp", header,
                      "A C++ header, such as pilot.hpp, and beside it a C interface: pilot.h, pilot.cpp");
    add_size(app, "--size", size, "Goggles: about how large the frames will be (default: as in training)")->needs(onnx);
  }

  visor::Result<int> run() const {
    using namespace visor;
    if (!header.empty()) return write_source();
    if (out.empty()) return error("--onnx or --cpp needs a file name");
    const std::string bytes = VISOR_TRY(converted());
    constexpr std::size_t signature_length = 9;  // the IR version and the producer's name
    VISOR_TRY(io::check_is_earlier_export(out, bytes.substr(0, signature_length)));
    VISOR_TRY(io::make_folder(Path(out).parent_path()));
    VISOR_TRY(io::write_file(out, bytes));
    std::println("wrote {}", printable(out));
    return 0;
  }

  visor::Result<int> write_source() const {
    using namespace visor;
    const std::vector<std::uint8_t> bytes = VISOR_TRY(read_pilot_bytes(model));
    for (const Path& path : VISOR_TRY(runtime::export_source(bytes, header)))
      std::println("wrote {}", printable(path.string()));
    return 0;
  }

  visor::Result<std::string> converted() const {
    using namespace visor;
    io::Metadata metadata = VISOR_TRY(io::read_safetensors_header(model)).metadata;
    const std::string kind = metadata["visor.kind"];
    if (size != 0 && !kind.empty() && kind != "goggles") return error("--size is for goggles, and this is a ", kind);
    if (kind == "policy") {
      const rl::Policy policy = VISOR_TRY(rl::load_policy_for_inference(model));
      return runtime::policy_as_onnx(VISOR_TRY(runtime::freeze(policy)).graph, policy.spec().actions.low,
                                     policy.spec().actions.high);
    }
    if (kind == "pilot" || kind == "frozen") {
      const std::vector<std::uint8_t> bytes =
          VISOR_TRY(io::add_path_context(model, runtime::StoredModel::read_bytes(model.c_str())));
      if (kind == "pilot") return io::add_path_context(model, runtime::pilot_as_onnx(bytes));
      VISOR_TRY(io::add_path_context(model, runtime::Network::load(bytes)));
      return runtime::network_as_onnx(
          VISOR_TRY(VISOR_TRY(runtime::StoredModel::parse(bytes, kind)).read_graph(schema::frozen::network)));
    }
    const auto goggles = VISOR_TRY(vision::Goggles::load(model));
    const runtime::Frozen frozen = VISOR_TRY(runtime::freeze(goggles, size != 0 ? size : 16));
    if (frozen.graph.has_free_size && goggles.generator().working_pixels() > 0)
      std::println("for frames of {}; --size chooses another range", frozen.graph.sizes.string());
    return runtime::network_as_onnx(frozen.graph);
  }
};

}  // namespace command
