// Builds an ONNX model (opset 17). The field numbers are those of onnx.proto.
#pragma once

#include "visor/core/host.hpp"

#include <protozero/pbf_writer.hpp>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "visor/graph/onnx_writer.hpp"

namespace visor::io {

class OnnxModel final : public graph::OnnxBuilder {
 public:
  std::string add_node(std::string_view op, const std::vector<std::string>& inputs,
                       const graph::OnnxAttributes& attributes, std::string name) override {
    if (name.empty()) name = text(internal_prefix, op, "_", ++count_);
    protozero::pbf_writer graph(graph_), node(graph, 1);
    for (const std::string& input : inputs) node.add_string(1, input);
    node.add_string(2, name);
    if (op == "TopK") node.add_string(2, name + second_output_suffix);
    node.add_string(3, name);
    node.add_string(4, std::string(op));
    for (const auto& [key, value] : attributes) {
      protozero::pbf_writer attribute(node, 5);
      attribute.add_string(1, key);
      attribute.add_enum(20, std::array{1, 2, 3, 7}[value.index()]);
      if (const auto* real = std::get_if<float>(&value)) attribute.add_float(2, *real);
      if (const auto* integer = std::get_if<Index>(&value)) attribute.add_int64(3, *integer);
      if (const auto* word = std::get_if<std::string>(&value)) attribute.add_string(4, *word);
      if (const auto* list = std::get_if<graph::OnnxIntegers>(&value))
        attribute.add_packed_int64(8, list->begin(), list->end());
    }
    return name;
  }

  std::string add_constant(const graph::TensorType& type, const void* data) override {
    std::string name = text(internal_prefix, "constant_", ++count_);
    protozero::pbf_writer graph(graph_), tensor(graph, 5);
    for (const Index size : type.shape) tensor.add_int64(1, size);
    tensor.add_enum(2, static_cast<std::int32_t>(graph::get_onnx_type(type.dtype)));
    tensor.add_string(8, name);
    tensor.add_bytes(9, static_cast<const char*>(data), type.get_byte_count());
    return name;
  }

  /// With a `free_prefix`, the last two axes may have any size. So may an axis of size -1.
  std::string add_input(const std::string& name, const graph::TensorType& type, const char* free_prefix = nullptr) {
    describe_value(11, name, type, free_prefix);
    return name;
  }
  void add_output(const std::string& name, const std::string& value, const graph::TensorType& type,
                  const char* free_prefix = nullptr) {
    describe_value(12, add_node("Identity", {value}, {}, name), type, free_prefix);
  }

  void set_metadata(const std::string& key, const std::string& value) { metadata_.emplace_back(key, value); }

  Result<std::string> serialize() const {
    if (!conflicting_name_.empty())
      return error(ErrorCode::conflict, "the input or output '", conflicting_name_, "' needs another name in ONNX");
    std::string file;
    protozero::pbf_writer model(file);
    model.add_int64(1, 8);  // the IR version
    model.add_string(2, "visor");
    model.add_string(3, version);
    model.add_message(7, graph_);
    protozero::pbf_writer(model, 8).add_int64(2, 17);
    for (const auto& [key, value] : metadata_) {
      protozero::pbf_writer entry(model, 14);
      entry.add_string(1, key);
      entry.add_string(2, value);
    }
    return file;
  }

 private:
  static constexpr const char* internal_prefix = "/";

  void describe_value(std::uint32_t field, const std::string& name, const graph::TensorType& value_type,
                      const char* free_prefix) {
    if (name.starts_with(internal_prefix) || !public_names_.insert(name).second) conflicting_name_ = name;
    const Shape& shape = value_type.shape;
    std::string dimensions;
    protozero::pbf_writer axes(dimensions);
    for (Index axis = 0; axis < shape.rank(); ++axis) {
      protozero::pbf_writer size(axes, 1);
      if (free_prefix != nullptr && axis >= shape.rank() - 2) {
        size.add_string(2, text(free_prefix, axis + 1 < shape.rank() ? "height" : "width"));
      } else if (shape[axis] < 0) {
        size.add_string(2, text(name, "_", axis));
      } else {
        size.add_int64(1, shape[axis]);
      }
    }
    protozero::pbf_writer graph(graph_), info(graph, field);
    info.add_string(1, name);
    protozero::pbf_writer type(info, 2), tensor(type, 1);
    tensor.add_enum(1, static_cast<std::int32_t>(graph::get_onnx_type(value_type.dtype)));
    tensor.add_message(2, dimensions);
  }

  std::string graph_ = "\x12\x05visor";  // its name
  std::vector<std::pair<std::string, std::string>> metadata_;
  std::set<std::string> public_names_;
  std::string conflicting_name_;
  Index count_ = 0;
};

}  // namespace visor::io
