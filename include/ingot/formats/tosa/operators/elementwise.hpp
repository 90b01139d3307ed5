// TOSA's elementwise operators and reductions.
#pragma once

#include "ingot/formats/tosa/operators/rescale.hpp"
#include "ingot/graph/composites/reductions.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

template <Op Operation>
Imported import_as(const Call& call) {
  return is_binary(Operation) ? call[0].then(Elementwise{Operation}, call[1]) : call[0].map(Operation);
}

template <BitOp Operation>
Imported import_as(const Call& call) {
  return Operation == BitOp::bit_not ? call[0].then(Bitwise{Operation}) : call[0].then(Bitwise{Operation}, call[1]);
}

template <Relation Holding>
Imported import_as(const Call& call) {
  return call[0].holds(Holding, call[1]);
}

template <Reduction Kind>
Imported import_as(const Call& call) {
  const auto reduce = [&](Imported x) { return x.then(Reduce{Kind, {call.axis()}, true}); };
  if (Kind != Reduction::max && Kind != Reduction::min) return reduce(call[0]);
  return best_number(call, Kind == Reduction::max ? -unbounded : unbounded, reduce);
}

template <Op Operation>
Imported import_extreme(const Call& call) {
  if (!call.ignores_nan()) return import_as<Operation>(call);
  return without_nan(call[0], call[1]).then(Elementwise{Operation}, without_nan(call[1], call[0]));
}

inline Imported import_argmax(const Call& call) {
  const Imported x = call.ignores_nan() ? without_nan(call[0], call[0].scalar(-unbounded)) : call[0];
  return x.then(ArgReduce{call.axis()}).cast(call.output_type());
}

inline Imported import_mul(const Call& call) {
  const double shift = call.number(2, "the shift");
  const bool is_valid = shift >= 0 && shift <= (is_real(call[0].type()) ? 0 : 63);
  if (!is_valid) fail("the shift must be 0 for reals, and else from 0 to 63");
  if (is_real(call[0].type())) return call[0] * call[1];
  if (shift == 0) return call[0].cast(call.output_type()) * call[1].cast(call.output_type());
  const Imported x = call[0].cast(ElementType::i64);
  return scaled(x, call[1].cast(ElementType::i64), x.scalar(shift), false).cast(call.output_type());
}

inline Imported import_negate(const Call& call) {
  const ElementType type = call[0].type();
  const int sum = call.zero_point(1, type) + call.zero_point(2, type);
  if (size_of(type) > 2) return call[0].map(Op::negate);
  return by_value(call[0],
                  [&](Imported x) { return saturated_to(x.cast(ElementType::i32).map(Op::negate) + sum, type); });
}

inline Imported import_reciprocal(const Call& call) { return call[0].scalar(1).then(Elementwise{Op::divide}, call[0]); }

inline Imported import_arithmetic_right_shift(const Call& call) {
  const Imported x = call[0];
  const Imported bits = call[1];
  if (!call.attributes.round) return x >> bits;
  const Imported last_lost = (x >> (bits - 1)) & x.scalar(1);
  return (x >> bits) + bits.holds(Relation::greater, bits.scalar(0)).choose(last_lost, x.scalar(0));
}

inline Imported import_logical_right_shift(const Call& call) {
  return (call.with_sign(0, false) >> call.with_sign(1, false)).cast(call[0].type());
}

/// The number of powers of two that lie above the value.
inline Imported import_clz(const Call& call) {
  if (call[0].type() != ElementType::i32) fail("the input must be i32");
  const Imported x = call.with_sign(0, false).reshaped({-1, 1});
  const Imported powers = x.scalar(1) << Imported{x.model, x.model->add(Layer(Iota{32, x.type()}), {})};
  const Imported above = x.holds(Relation::less, powers).cast(ElementType::i32);
  return above.then(Reduce{Reduction::sum, {1}}).reshaped(call[0].shape());
}

/// Halves are computed in f32, so a cast to them only rounds.
inline Imported import_cast(const Call& call) {
  const ElementType to = call.output_type();
  const Imported x = call.with_sign(0, !call.attributes.input_unsigned);
  return (is_real(x.type()) && is_integer(to) ? x.map(Op::round) : x).cast(to).cast(computed_as(to));
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
