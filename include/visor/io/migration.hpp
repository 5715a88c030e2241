// Brings an older file's metadata up to the present format, in memory. Every reader of models calls it.
#pragma once

#include "visor/io/safetensors_header.hpp"

namespace visor::io {

/// The stored version number stays as it is.
VISOR_API Status migrate_metadata(Metadata& metadata);

}  // namespace visor::io

#ifdef VISOR_DEFINITIONS
#include <nlohmann/json.hpp>

namespace visor::io {

/// Version 1 stored a node as [name, inputs, numbers], with its attributes by position. This file spells out version
/// 2's names, so that it stays right when the ops change.
class Version1Node {
 public:
  using Json = nlohmann::json;

  explicit Version1Node(const Json& numbers) : numbers_(numbers) {}

  Json convert(const std::string& name, const Json& inputs) {
    const std::string op = convert_attributes(name);
    return {{"op", op}, {"inputs", inputs}, {"attributes", attributes_}};
  }

 private:
  /// Returns the op's new name.
  std::string convert_attributes(const std::string& name) {
    if (name == "input") attributes_["name"] = "input";
    if (name == "input" || name == "constant" || name == "reshape" || name == "permute") {
      attributes_[name == "permute" ? "order" : "shape"] = numbers_;
      return name;
    }
    if (name == "conv" || name == "conv_transpose") {
      take_activation();
      take_pairs({"stride", "padding", "dilation"});
      name == "conv" ? take_choice("border", {"zero", "reflect"}) : take_pairs({"output_padding"});
      return name + "2d";
    }
    if (name == "max_pool" || name == "avg_pool") {
      take_pairs({"kernel", "stride", "padding"});
      return name + "2d";
    }
    if (name == "norm") {
      take_activation();
      take_numbers({"eps"});
      return "instance_norm";
    }
    if (name == "linear") {
      take_activation();
    } else if (name == "resize") {
      take_choice("filter", {"nearest", "bilinear", "window", "area"});
      take_pairs({"size"});
      take_numbers({"factor"});
    } else if (name == "pad") {
      take_numbers({"top", "bottom", "left", "right"});
      take_choice("border", {"zero", "reflect"});
    } else if (name == "reduce") {
      take_choice("reduction", {"sum", "sum_of_squares", "max", "min", "argmax", "argmin"});
      attributes_["axes"] = Json::array({take_number()});
      attributes_["keepdim"] = true;
    } else if (name == "slice") {
      take_numbers({"axis", "first", "count", "step"});
    } else if (name == "cat" || name == "gather") {
      take_numbers({"axis"});
    } else if (name != "matmul") {  // the name of an element-wise function
      attributes_["function"] = name;
      take_numbers({"p", "q"});
      take_activation();
      return "elementwise";
    }
    return name;
  }

  /// Null past the end, which no attribute accepts.
  Json take_number() { return next_ < numbers_.size() ? numbers_[next_++] : Json(); }
  void take_numbers(std::initializer_list<const char*> names) {
    for (const char* name : names) attributes_[name] = take_number();
  }
  void take_pairs(std::initializer_list<const char*> names) {
    for (const char* name : names) attributes_[name] = Json::array({take_number(), take_number()});
  }
  void take_choice(const char* name, std::initializer_list<const char*> choices) {
    const Json number = take_number();
    attributes_[name] = nullptr;
    for (std::size_t k = 0; k < choices.size(); ++k) {
      if (number == k) attributes_[name] = choices.begin()[k];
    }
  }
  void take_activation() {
    take_choice("activation", {"none", "rectifier", "tanh"});
    take_numbers({"negative_slope"});
  }

  const Json& numbers_;
  std::size_t next_ = 0;
  Json attributes_ = Json::object();
};

/// A version 1 graph had one input, its first node, and one output, its last.
inline Result<std::string> migrate_version_1_graph(const std::string& stored) {
  using Json = nlohmann::json;
  constexpr std::size_t max_node_count = 10'000;  // version 1's limit
  const Json list = Json::parse(stored.data(), stored.data() + stored.size(), nullptr, false);
  const Error damaged = error(ErrorCode::invalid_data, "the list of ops is missing or damaged");
  if (!list.is_array() || list.empty() || list.size() > max_node_count) return damaged;
  const auto is_numbers = [](const Json& json) {
    // NOLINTNEXTLINE(modernize-use-ranges): firmware builds nlohmann/json without its support for ranges
    return json.is_array() && std::all_of(json.begin(), json.end(), [](const Json& item) { return item.is_number(); });
  };
  std::string nodes;  // as text, since a whole JSON tree would need several times the memory
  for (const Json& node : list) {
    if (!node.is_array() || node.size() != 3 || !node[0].is_string() || !is_numbers(node[1]) || !is_numbers(node[2]))
      return damaged;
    nodes += text(nodes.empty() ? "" : ",", Version1Node(node[2]).convert(node[0].get<std::string>(), node[1]).dump());
  }
  return text(R"({"nodes":[)", nodes, R"(],"outputs":[{"name":"output","value":)", list.size() - 1, "}]}");
}

VISOR_API Status migrate_metadata(Metadata& metadata) {
  const auto stored_version = metadata.find(schema::file::format_version);
  if (stored_version == metadata.end() || stored_version->second != "1") return {};
  for (const std::string network : {schema::frozen::network, schema::frozen::goggles, schema::frozen::policy}) {
    const auto stored = metadata.extract(network + schema::network::version_1_graph);
    if (stored) metadata[network + schema::network::graph] = VISOR_TRY(migrate_version_1_graph(stored.mapped()));
  }
  return {};
}

}  // namespace visor::io
#endif
