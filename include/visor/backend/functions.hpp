// The element-wise functions of a and b, with constants p and q. portable/formulas.inc defines them.
#pragma once

#include "visor/backend/specs.hpp"

#include <array>
#include <iterator>

namespace visor::backend {

// clang-format off
enum class Function {
  constant, copy, affine, abs, sign, floor, square, sqrt, exp, log, sin, cos, power, clamp,
  sigmoid, softplus, elu, normal_cdf, gelu, silu, hardsigmoid, hardswish, activation, activation_from_output,
  add, subtract, multiply, divide, maximum, minimum, atan2, less, less_equal, equal, keep_if, apply_slope,
  absolute_error, squared_error, huber, binary_cross_entropy, logit_cross_entropy,
  count
};

struct FunctionInfo {
  Function function;
  const char* name;  ///< as stored in files
  int input_count;
  const char* onnx;  ///< the function in ONNX's ops; the formula's activation follows it
};

inline constexpr FunctionInfo function_table[] = {
    {Function::constant,               "fill",                   1, "Expand(p,Shape(a))"},
    {Function::copy,                   "copy",                   1, "Identity(a)"},
    {Function::affine,                 "affine",                 1, "Add(Mul(a,p),q)"},
    {Function::abs,                    "abs",                    1, "Abs(a)"},
    {Function::sign,                   "sign",                   1, "Sign(a)"},
    {Function::floor,                  "floor",                  1, "Floor(a)"},
    {Function::square,                 "square",                 1, "Mul(a,a)"},
    {Function::sqrt,                   "sqrt",                   1, "Sqrt(a)"},
    {Function::exp,                    "exp",                    1, "Exp(a)"},
    {Function::log,                    "log",                    1, "Log(a)"},
    {Function::sin,                    "sin",                    1, "Sin(a)"},
    {Function::cos,                    "cos",                    1, "Cos(a)"},
    {Function::power,                  "power",                  1, "Pow(a,p)"},
    {Function::clamp,                  "clamp",                  1, "Clip(a,p,q)"},
    {Function::sigmoid,                "sigmoid",                1, "Sigmoid(a)"},
    {Function::softplus,               "softplus",               1, "Softplus(a)"},
    {Function::elu,                    "elu",                    1, "Where(Less(0,a),a,Mul(p,Sub(Exp(a),1)))"},
    {Function::normal_cdf,             "normal_cdf",             1, "Mul(0.5,Add(1,Erf(Mul(a,0.70710678))))"},
    {Function::gelu,                   "gelu",                   1, "Mul(Mul(a,0.5),Add(1,Erf(Mul(a,0.70710678))))"},
    {Function::silu,                   "silu",                   1, "Mul(a,Sigmoid(a))"},
    {Function::hardsigmoid,            "hardsigmoid",            1, "Div(Clip(Add(a,3),0,6),6)"},
    {Function::hardswish,              "hardswish",              1, "HardSwish(a)"},
    {Function::activation,             "activation",             1, "Identity(a)"},
    {Function::activation_from_output, "activation_from_output", 1, "Identity(a)"},
    {Function::add,                    "add",                    2, "Add(a,b)"},
    {Function::subtract,               "subtract",               2, "Sub(a,b)"},
    {Function::multiply,               "multiply",               2, "Mul(a,b)"},
    {Function::divide,                 "divide",                 2, "Div(a,b)"},
    {Function::maximum,                "maximum",                2, "Max(a,b)"},
    {Function::minimum,                "minimum",                2, "Min(a,b)"},
    {Function::atan2,                  "atan2",                  2, "Where(Equal(a,0),Where(Less(b,0),3.14159265,0),"
                                                                    "Sub(Mul(Sign(a),1.57079633),Atan(Div(b,a))))"},
    {Function::less,                   "less",                   2, "Where(Less(a,b),1,0)"},
    {Function::less_equal,             "less_equal",             2, "Where(LessOrEqual(a,b),1,0)"},
    {Function::equal,                  "equal",                  2, "Where(Equal(a,b),1,0)"},
    {Function::keep_if,                "keep_if",                2, "Where(Equal(b,0),0,a)"},
    {Function::apply_slope,            "apply_slope",            2, "Where(Equal(b,0),0,Mul(a,b))"},
    {Function::absolute_error,         "absolute_error",         2, "Abs(Sub(a,b))"},
    {Function::squared_error,          "squared_error",          2, "Pow(Sub(a,b),2)"},
    {Function::huber,                  "huber",                  2,
     "Mul(Clip(Sub(a,b),Neg(p),p),Sub(Sub(a,b),Mul(0.5,Clip(Sub(a,b),Neg(p),p))))"},
    {Function::binary_cross_entropy,   "binary_cross_entropy",   2,
     "Sub(Mul(Sub(b,1),Max(Log(Sub(1,a)),-100)),Mul(b,Max(Log(a),-100)))"},
    {Function::logit_cross_entropy,    "logit_cross_entropy",    2, "Sub(Softplus(a),Mul(a,b))"},
};
// clang-format on

static_assert(
    [] {
      int index = 0;
      for (const FunctionInfo& info : function_table) {
        if (static_cast<int>(info.function) != index++) return false;
      }
      return index == static_cast<int>(Function::count);
    }(),
    "function_table needs one row for each Function, in the enum's order");

constexpr const FunctionInfo& get_info(Function function) { return function_table[static_cast<int>(function)]; }

struct Formula {
  Function function;
  float p = 0, q = 0;  ///< the function's constants
  Activation activation = {};
};

/// What an element-wise kernel stores: f(a, b), or c df/da, or c df/db.
enum class Part { value, gradient_a, gradient_b };

}  // namespace visor::backend
