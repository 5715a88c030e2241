// A graph as text, without its constants' elements:
//   {"nodes": [{"op": NAME, "inputs": [VALUE, ...], "attributes": {...}}, ...], "outputs": [{"name":, "value":}, ...]}
// An attribute that is left out has its default, so an op can gain one without a migration.
#pragma once

#include "visor/graph/graph.hpp"

namespace visor::graph {

VISOR_API std::string serialize_graph(const Graph& graph);
/// Checks the syntax alone; infer_layouts() checks the rest.
VISOR_API Result<Graph> parse_graph(std::string_view stored);

}  // namespace visor::graph

#ifdef VISOR_DEFINITIONS
#include <nlohmann/json.hpp>

#include "visor/core/schema.hpp"

namespace visor::graph {
namespace detail {

using Json = nlohmann::json;

class AttributeWriter final : public AttributeVisitor {
 public:
  Json json = Json::object();

  void visit(const char* name, Index& value, Index /*max*/) override { json[name] = value; }
  void visit(const char* name, Size2& value, Index /*max*/) override { json[name] = {value.height, value.width}; }
  void visit(const char* name, Shape& value) override { json[name] = std::vector(value.begin(), value.end()); }
  void visit(const char* name, float& value) override {
    json[name] = std::clamp<double>(value, -1e300, 1e300);  // JSON has no infinity
  }
  void visit(const char* name, bool& value) override { json[name] = value; }
  void visit(const char* name, std::string& value) override { json[name] = value; }
  void visit_choice(const char* name, int& index, std::span<const char* const> choices) override {
    json[name] = choices[index];
  }
};

/// Anything but an integer within -1 to 2^30 reads as -2, which nothing accepts.
inline Index read_index(const Json& json) {
  const double number = json.is_number() ? json.get<double>() : -2;
  return number >= -1 && number <= 0x1p30 && number == std::floor(number) ? static_cast<Index>(number) : -2;
}

/// Takes each attribute out of `json`. What is left there is malformed, or unknown to this release.
class AttributeReader final : public AttributeVisitor {
 public:
  explicit AttributeReader(Json::object_t& json) : json_(json) {}

  void visit(const char* name, Index& value, Index /*max*/) override {
    if (const Json json = take(name, &Json::is_number); !json.is_null()) value = read_index(json);
  }
  void visit(const char* name, Size2& value, Index /*max*/) override {
    Shape sides = {value.height, value.width};
    visit(name, sides);
    value = sides.rank() == 2 ? Size2(sides[0], sides[1]) : Size2(-1);
  }
  void visit(const char* name, Shape& value) override {
    const Json json = take(name, &Json::is_array);
    if (json.is_null()) return;
    value = {};
    for (const Json& size : json) {
      if (value.rank() == Shape::max_rank) value = {-1};
      value.push_back(read_index(size));
    }
  }
  void visit(const char* name, float& value) override {
    const Json json = take(name, &Json::is_number);
    if (json.is_null()) return;
    const double number = json.get<double>();
    value = static_cast<float>(std::abs(number) > 0x1p128 ? std::copysign(INFINITY, number) : number);
  }
  void visit(const char* name, bool& value) override {
    if (const Json json = take(name, &Json::is_boolean); !json.is_null()) value = json.get<bool>();
  }
  void visit(const char* name, std::string& value) override {
    if (const Json json = take(name, &Json::is_string); !json.is_null()) value = json.get<std::string>();
  }
  void visit_choice(const char* name, int& index, std::span<const char* const> choices) override {
    const auto entry = json_.find(name);
    if (entry == json_.end() || !entry->second.is_string()) return;
    const auto choice = std::ranges::find(choices, entry->second.get_ref<const std::string&>());
    if (choice == choices.end()) return;
    index = static_cast<int>(choice - choices.begin());
    json_.erase(entry);
  }

 private:
  /// Null if the attribute is absent or has another type.
  Json take(const char* name, bool (Json::*has_type)() const) {
    const auto entry = json_.find(name);
    if (entry == json_.end() || !(entry->second.*has_type)()) return {};
    return std::move(json_.extract(entry).mapped());
  }

  Json::object_t& json_;
};

template <class... Ops>
bool set_op_by_name(std::variant<Ops...>& op, std::string_view name) {
  const auto try_op = [&]<class T>(std::type_identity<T>) {
    if (name == T::name) op = T{};
    return name == T::name;
  };
  return (try_op(std::type_identity<Ops>()) || ...);
}

inline Error make_syntax_error() { return error(ErrorCode::invalid_data, "the list of ops is missing or damaged"); }

inline Result<Node> parse_node(Json& json) {
  namespace key = schema::graph;
  if (!json.is_object() || !json[key::op].is_string() || !json[key::inputs].is_array() ||
      !json[key::attributes].is_object())
    return make_syntax_error();
  const std::string name = json[key::op].get<std::string>();
  Node node;
  if (!set_op_by_name(node.op, name))
    return error(ErrorCode::unsupported, "the op '", name, "' needs a newer visor than ", version);
  for (const Json& input : json[key::inputs]) node.inputs.push_back(read_index(input));
  auto& attributes = json[key::attributes].get_ref<Json::object_t&>();
  AttributeReader reader(attributes);
  visit_attributes(node.op, reader);
  if (!attributes.empty())
    return error(ErrorCode::unsupported, "attribute '", attributes.begin()->first, "' of the op '", name,
                 "' is damaged, or needs a newer visor than ", version);
  return node;
}

}  // namespace detail

VISOR_API std::string serialize_graph(const Graph& graph) {
  namespace key = schema::graph;
  detail::Json json = detail::Json::object();
  for (Node node : graph.nodes) {
    detail::AttributeWriter writer;
    visit_attributes(node.op, writer);
    json[key::nodes].push_back(
        {{key::op, get_name(node.op)}, {key::inputs, node.inputs}, {key::attributes, writer.json}});
  }
  for (const Output& output : graph.outputs)
    json[key::outputs].push_back({{key::name, output.name}, {key::value, output.value}});
  return json.dump(-1, ' ', false, detail::Json::error_handler_t::replace);
}

VISOR_API Result<Graph> parse_graph(std::string_view stored) {
  namespace key = schema::graph;
  Graph graph;
  Status status;
  bool is_in_nodes = false;
  // Each node is converted and dropped as it is read. The document of a whole graph would fragment a small heap.
  const auto take_node = [&](int depth, detail::Json::parse_event_t event, detail::Json& parsed) {
    if (depth == 1 && event == detail::Json::parse_event_t::key) is_in_nodes = parsed == key::nodes;
    if (!is_in_nodes || depth != 2 || event != detail::Json::parse_event_t::object_end) return true;
    if (!status) return false;
    Result<Node> node =
        graph.nodes.size() < Graph::max_node_count ? detail::parse_node(parsed) : detail::make_syntax_error();
    if (node) graph.nodes.push_back(std::move(*node));
    if (!node) status = node.error();
    return false;
  };
  detail::Json json = detail::Json::parse(stored.data(), stored.data() + stored.size(), take_node, false);
  VISOR_TRY(status);
  if (!json.is_object() || json[key::nodes] != detail::Json::array() || !json[key::outputs].is_array() ||
      graph.nodes.empty())
    return detail::make_syntax_error();
  for (detail::Json& output : json[key::outputs]) {
    if (!output.is_object() || !output[key::name].is_string()) return detail::make_syntax_error();
    graph.outputs.push_back({output[key::name].get<std::string>(), detail::read_index(output[key::value])});
  }
  if (graph.find_op<Input>(0) == nullptr) return detail::make_syntax_error();
  return graph;
}

}  // namespace visor::graph
#endif
