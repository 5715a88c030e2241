// An op lists its attributes once, to a visitor. Writing, reading and range checks are visitors.
#pragma once

#include "visor/backend/specs.hpp"
#include "visor/core/dtype.hpp"
#include "visor/core/shape.hpp"

#include <span>
#include <string>

namespace visor::graph {

/// The most elements in one value of a graph: 2^28, or 2^24 where an Index has 32 bits.
inline constexpr Index max_elements = Index{1} << (sizeof(Index) == 8 ? 28U : 24U);
/// The largest kernel, stride, padding or dilation in a graph.
inline constexpr Index max_window = 4096;

/// The names of attributes and of their choices are stored in files.
class AttributeVisitor {
 public:
  virtual void visit(const char* name, Index& value, Index max) = 0;
  virtual void visit(const char* name, Size2& value, Index max) = 0;
  virtual void visit(const char* name, Shape& value) = 0;
  virtual void visit(const char* name, float& value) = 0;
  virtual void visit(const char* name, bool& value) = 0;
  virtual void visit(const char* name, std::string& value) = 0;
  virtual void visit_choice(const char* name, int& index, std::span<const char* const> choices) = 0;

  template <class Enum>
  void visit_enum(const char* name, Enum& value, std::span<const char* const> choices) {
    int index = static_cast<int>(value);
    visit_choice(name, index, choices);
    value = static_cast<Enum>(index);
  }
  void visit(const char* name, DType& dtype) { visit_enum(name, dtype, dtype_names); }
  void visit(const char* name, Border& border) { visit_enum(name, border, std::array{"zero", "reflect"}); }
  void visit(Activation& activation) {
    visit_enum("activation", activation.kind, std::array{"none", "rectifier", "tanh"});
    visit("negative_slope", activation.negative_slope);
  }

 protected:
  ~AttributeVisitor() = default;
};

}  // namespace visor::graph
