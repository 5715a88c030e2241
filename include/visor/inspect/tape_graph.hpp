// The tape in Graphviz's language: `dot -Tsvg tape.dot -o tape.svg` draws it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "visor/nn/module.hpp"

namespace visor {

/// The ops that led to `result`, as boxes, and the leaves that backward() would reach, as ellipses. An arrow has the
/// shape that passes along it. Tensors that need no gradient are not on the tape.
inline std::string tape_graph(const Tensor& result, const std::map<std::string, Tensor>& names = {}) {
  require(result.requires_grad(), "tape_graph: this tensor depends on nothing that requires a gradient");
  std::map<const detail::Node*, std::string> labels;
  for (const auto& [name, tensor] : names) {
    std::string& label = labels[tensor.impl().node.get()] = "";
    for (const char c : name) label += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }

  std::string dot =
      "digraph tape {\n  rankdir=LR\n  node [fontname=Helvetica]\n  edge [fontname=Helvetica, fontsize=10]\n";
  std::vector<const detail::Node*> nodes = {result.impl().node.get()};
  std::map<const detail::Node*, std::size_t> numbers = {{nodes[0], 0}};
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    const char* op = nodes[k]->op;
    const std::string& name = labels[nodes[k]];
    dot += op != nullptr ? text("  n", k, " [shape=box, label=\"", name, name.empty() ? "" : " = ", op, "\"]\n")
                         : text("  n", k, " [style=filled, fillcolor=lightblue, label=\"", name, "\"]\n");
    for (const detail::Node::Input& input : nodes[k]->inputs) {
      if (!input.node) continue;
      const auto [entry, is_new] = numbers.emplace(input.node.get(), nodes.size());
      if (is_new) nodes.push_back(input.node.get());
      dot += text("  n", entry->second, " -> n", k, " [label=\" ", input.shape, "\"]\n");
    }
  }
  return dot + "}\n";
}

/// With the leaves named as the module's parameters are.
inline std::string tape_graph(const Tensor& result, const nn::Module& module) {
  std::map<std::string, Tensor> names;
  for (const nn::NamedParameter& parameter : module.named_parameters()) names[parameter.name] = parameter.value;
  return tape_graph(result, names);
}

}  // namespace visor
