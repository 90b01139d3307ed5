// Norms, log-sums, arg max and arg min.
#pragma once

#include <limits>

#include "ingot/graph/value.hpp"

namespace ingot::inline INGOT_ABI {

/// What a `CompoundReduce` computes.
enum class Compound { l1, l2, sum_of_squares, log_sum, log_sum_exp };

/// Input: f32 or f64, or integers for `l1` and `sum_of_squares`. See `Reduce`.
struct CompoundReduce {
  Compound compound = Compound::l2;
  Axes axes = {};
  bool keep_axes = false;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "reduce"; }
  constexpr int arity() const { return 1; }
  constexpr const char* check(InputInfos inputs) const {
    const bool is_exact = compound == Compound::l1 || compound == Compound::sum_of_squares;
    if (!is_exact && !is_real(inputs[0].type)) return "the inputs must be f32 or f64";
    return Reduce{.axes = axes}.infer(inputs).error;
  }
  constexpr Value expand(Values inputs) const {
    const Value x = inputs[0];
    const Reduce sum{Reduction::sum, axes, keep_axes};
    switch (compound) {
      case Compound::l1: return x.map(Op::abs).then(sum);
      case Compound::l2: return (x * x).then(sum).map(Op::sqrt);
      case Compound::sum_of_squares: return (x * x).then(sum);
      case Compound::log_sum: return x.then(sum).map(Op::log);
      case Compound::log_sum_exp: break;
    }
    const Value shift = finite(x.then(Reduce{Reduction::max, axes, true}));  // An infinite one would give NaN.
    const Value rest = (x - shift).map(Op::exp).then(sum).map(Op::log);
    return rest + shift.reshaped(rest.shape());
  }

 private:
  static constexpr Value finite(Value x) {
    constexpr float largest = std::numeric_limits<float>::max();
    if (x.type() == ElementType::f32) return x.map(Op::clamp, -largest, largest);
    const Value bound = x.scalar(std::numeric_limits<double>::max());
    return x.then(Elementwise{Op::minimum}, bound).then(Elementwise{Op::maximum}, bound.map(Op::negate));
  }
};

/// Input: any type. Gives the i64 index of the largest or smallest value along an axis. See `TopIndices`.
struct ArgReduce {
  int axis = -1;
  bool smallest = false;
  bool keep_axis = false;
  bool prefer_last = false;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return smallest ? "arg_min" : "arg_max"; }
  constexpr int arity() const { return 1; }
  constexpr const char* check(InputInfos inputs) const { return TopIndices{1, axis}.infer(inputs).error; }
  constexpr Value expand(Values inputs) const {
    const Value index = inputs[0].then(TopIndices{1, axis, smallest, prefer_last});
    return index.reshaped(detail::reduced_shape(index.shape(), {axis}, keep_axis));
  }
};

}  // namespace ingot::inline INGOT_ABI
