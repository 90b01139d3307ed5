// The rarer activations.
#pragma once

#include "ingot/graph/value.hpp"

namespace ingot::inline INGOT_ABI {

/// The function of an `Activation`.
enum class Curve {
  selu,              ///< beta * elu(x, alpha)
  celu,              ///< x < 0 ? alpha * (exp(x / alpha) - 1) : x
  softsign,          ///< x / (1 + abs(x))
  mish,              ///< x * tanh(softplus(x))
  thresholded_relu,  ///< x > alpha ? x : 0
  shrink,            ///< x < -alpha ? x + beta : x > alpha ? x - beta : 0
};

/// Input: f32 or f64.
struct Activation {
  Curve curve = Curve::mish;
  float alpha = 1;
  float beta = 0;

  constexpr const char* kind() const { return "activation"; }
  constexpr int arity() const { return 1; }
  constexpr const char* check(InputInfos /*inputs*/) const {
    return curve == Curve::celu && alpha == 0 ? "CELU's alpha cannot be 0" : nullptr;
  }
  constexpr Value expand(Values inputs) const {
    const Value x = inputs[0];
    if (curve == Curve::mish) return x * x.map(Op::softplus).map(Op::tanh);
    if (curve == Curve::softsign) {
      const Value one = x.scalar(1);
      return x / (x.map(Op::abs) + one);
    }
    const Value first = x.scalar(alpha);
    if (curve == Curve::celu) {
      const Value negative = (x.then(Elementwise{Op::minimum}, x.scalar(0)) / first).map(Op::exp);
      const Value lowered = (negative - x.scalar(1)) * first;
      return lowered + x.map(Op::relu);
    }
    const Value second = x.scalar(curve == Curve::thresholded_relu ? 0 : beta);
    if (curve == Curve::selu) return x.map(Op::elu, alpha) * second;
    if (curve == Curve::thresholded_relu) return x.then(Compare{Relation::greater}, first).then(Select{}, x, second);
    const Value moved = x - x.map(Op::sign) * second;
    const Value is_far = x.map(Op::abs).then(Compare{Relation::greater}, first);
    return is_far.then(Select{}, moved, x.scalar(0));
  }
};

}  // namespace ingot::inline INGOT_ABI
