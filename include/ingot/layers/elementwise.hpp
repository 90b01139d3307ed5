// Activations, unary maths and broadcasting binary operations.
#pragma once

#include <iterator>

#include "ingot/layers/descriptor.hpp"

namespace ingot {

/// An operation on one element `x`, or from `add` on, on two: `x` and `y`.
enum class Op {
  relu,
  clamp,       ///< x limited to [alpha, beta]
  leaky_relu,  ///< x < 0 ? alpha * x : x
  elu,         ///< x < 0 ? alpha * (exp(x) - 1) : x
  sigmoid,
  tanh,
  silu,
  gelu,
  gelu_tanh,     ///< GELU's tanh approximation
  hard_sigmoid,  ///< alpha * x + beta, limited to [0, 1]
  hard_swish,    ///< x * clamp(x / 6 + 1 / 2, 0, 1)
  softplus,
  abs,
  negate,
  exp,
  log,
  sqrt,
  rsqrt,
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  pow,
  prelu,  ///< x < 0 ? x * y : x
  squared_difference,
};

namespace detail {

inline constexpr const char* op_names[] = {
    "relu",         "clamp",      "leaky_relu", "elu",    "sigmoid", "tanh",    "silu", "gelu",  "gelu_tanh",
    "hard_sigmoid", "hard_swish", "softplus",   "abs",    "negate",  "exp",     "log",  "sqrt",  "rsqrt",
    "add",          "subtract",   "multiply",   "divide", "minimum", "maximum", "pow",  "prelu", "squared_difference"};

}  // namespace detail

inline constexpr int op_count = static_cast<int>(std::size(detail::op_names));
static_assert(op_count == static_cast<int>(Op::squared_difference) + 1, "each operation needs a name");

constexpr const char* name_of(Op op) { return detail::op_names[static_cast<int>(op)]; }
constexpr bool is_binary(Op op) { return op >= Op::add; }

/// Inputs: one tensor, or two that broadcast by NumPy's rule.
struct Elementwise {
  Op op = Op::relu;
  float alpha = 0;
  float beta = 0;

  constexpr const char* kind() const { return name_of(op); }
  constexpr int arity() const { return is_binary(op) ? 2 : 1; }

  constexpr Inferred infer(InputInfos inputs) const {
    if (op == Op::clamp && !(alpha <= beta)) return "the lower bound cannot exceed the upper bound";
    if (!is_binary(op)) return inputs[0];
    if (!can_broadcast(inputs[0].shape, inputs[1].shape)) {
      return "the shapes must broadcast: counted from the last axis, extents must be equal or 1";
    }
    return broadcast(inputs[0].shape, inputs[1].shape);
  }
  constexpr bool operator==(const Elementwise&) const = default;
};

}  // namespace ingot
