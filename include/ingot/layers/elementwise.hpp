// Activations, unary maths and broadcasting binary operations.
#pragma once

#include <array>

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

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
  floor,
  ceil,
  round,  ///< halves go to the even neighbour
  sign,
  erf,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  pow,
  prelu,         ///< x < 0 ? x * y : x
  floor_divide,  ///< floor(x / y)
  modulo,        ///< with the sign of y
  remainder,     ///< with the sign of x
  atan2,         ///< the angle whose tangent is x / y
  squared_difference,
};

namespace detail {

INGOT_HIDDEN inline constexpr const char* op_names[] = {"relu",
                                                        "clamp",
                                                        "leaky_relu",
                                                        "elu",
                                                        "sigmoid",
                                                        "tanh",
                                                        "silu",
                                                        "gelu",
                                                        "gelu_tanh",
                                                        "hard_sigmoid",
                                                        "hard_swish",
                                                        "softplus",
                                                        "abs",
                                                        "negate",
                                                        "exp",
                                                        "log",
                                                        "sqrt",
                                                        "rsqrt",
                                                        "floor",
                                                        "ceil",
                                                        "round",
                                                        "sign",
                                                        "erf",
                                                        "sin",
                                                        "cos",
                                                        "tan",
                                                        "asin",
                                                        "acos",
                                                        "atan",
                                                        "sinh",
                                                        "cosh",
                                                        "asinh",
                                                        "acosh",
                                                        "atanh",
                                                        "add",
                                                        "subtract",
                                                        "multiply",
                                                        "divide",
                                                        "minimum",
                                                        "maximum",
                                                        "pow",
                                                        "prelu",
                                                        "floor_divide",
                                                        "modulo",
                                                        "remainder",
                                                        "atan2",
                                                        "squared_difference"};

INGOT_HIDDEN inline constexpr int op_count = static_cast<int>(std::size(detail::op_names));
static_assert(op_count == static_cast<int>(Op::squared_difference) + 1, "each operation needs a name");

constexpr bool takes_integers(Op op) {
  if (op >= Op::add) return op != Op::atan2;
  return op == Op::relu || op == Op::clamp || op == Op::abs || op == Op::negate || op == Op::sign;
}

}  // namespace detail

/// Such as "relu".
constexpr const char* name_of(Op op) { return detail::op_names[static_cast<int>(op)]; }
/// Whether an operation takes two tensors.
constexpr bool is_binary(Op op) { return op >= Op::add; }

/// Inputs: one tensor, or two of one type that broadcast by NumPy's rule. The type is f32 or f64, or an integer for
/// `relu`, `clamp`, `abs`, `negate`, `sign` and all binary operations but `atan2`. Integers wrap, `divide` rounds them
/// towards zero, and division by 0 gives 0.
struct Elementwise {
  Op op = Op::relu;
  float alpha = 0;
  float beta = 0;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return name_of(op); }
  constexpr int arity() const { return is_binary(op) ? 2 : 1; }

  constexpr Inferred infer(InputInfos inputs) const {
    if (op == Op::clamp && !(alpha <= beta)) return "the lower bound cannot exceed the upper bound";
    if (const ElementType type = inputs[0].type; type != ElementType::f32) {
      if (!is_arithmetic(type)) return detail::not_arithmetic;
      if (is_integer(type) && !detail::takes_integers(op)) return "the inputs must be f32 or f64";
    }
    return detail::infer_broadcast(inputs);
  }
  constexpr bool operator==(const Elementwise&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
