// TFLite's elementwise operators, reductions and normalisations.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// For operators that are one layer on all of their inputs.
template <auto L>
Nodes plain(Call& call) {
  return {call.model.add(L, call.required_inputs())};
}

template <Op O>
Nodes binary(Call& call) {
  return {call.binary(O, call.input(0), call.input(1))};
}

/// For operators whose kernels work on the stored integers, and take no notice of scales.
template <Op O>
Nodes unscaled(Call& call) {
  Nodes operands{call.stored(0)};
  if (is_binary(O)) operands.push_back(call.stored(1));
  return {from_stored(call.model, call.output(), call.model.add(Elementwise{O}, operands))};
}

/// The quotient of reals is taken in f64, as in f32 it may round up to a whole number.
inline Nodes floor_divide(Call& call) {
  if (!is_real(call.model.type(call.stored(0)))) return unscaled<Op::floor_divide>(call);
  const auto wide = [&](int index) { return cast(call.model, call.input(index), ElementType::f64); };
  const NodeId quotient = call.add(Elementwise{Op::divide}, {wide(0), wide(1)});
  return {cast(call.model, call.add(Elementwise{Op::floor}, {quotient}), call.model.type(call.input()))};
}

/// Bytes are compared as the reals that they stand for, rounded in fixed point to 256ths.
template <Relation R>
Nodes compare(Call& call) {
  const auto is_bytes = [&](int index) {
    return is_quantised(call.tensor(index)) && has_one_scale(call.tensor(index)) &&
           is_byte(type_of(call.tensor(index)));
  };
  const bool is_blurred = is_bytes(0) && is_bytes(1) &&
                          (!has_same_encoding(call.tensor(0), call.tensor(1)) || scale_of(call.tensor(0)) < 0x1p-7F);
  const auto operand = [&](int index) {
    if (!is_blurred) return call.input(index);
    const FixedScale scale = FixedScale::of(scale_of(call.tensor(index)));
    const int zero = zero_point_of(call.tensor(index));
    return add_lookup(call.model, call.stored(index), ElementType::f32,
                      [&](int value) { return scale.times((value - zero) * 256); });
  };
  return {call.add(Compare{R}, {operand(0), operand(1)})};
}

template <Op O>
Nodes activated_binary(Call& call) {
  if (O == Op::add || O == Op::subtract) call.ignore({"pot_scale_int16"});
  return {call.activated(call.binary(O, call.input(0), call.input(1)))};
}

inline Nodes add_n(Call& call) {
  NodeId sum = call.input();
  for (int i = 1; i < std::ssize(call.inputs()); ++i) sum = call.binary(Op::add, sum, call.input(i));
  return {sum};
}

inline Nodes square(Call& call) { return {call.binary(Op::multiply, call.input(), call.input())}; }
/// The amount is limited to the type's last bit, and a negative one shifts nothing.
inline Nodes right_shift(Call& call) {
  const auto last_bit = static_cast<float>(8 * size_of(call.model.type(call.input())) - 1);
  const NodeId amount = call.add(Elementwise{Op::clamp, 0, last_bit}, {call.input(1)});
  return {call.add(Bitwise{BitOp::shift_right}, {call.input(), amount})};
}

inline Nodes leaky_relu(Call& call) {
  return {call.add(Elementwise{Op::leaky_relu, call.option<float>("alpha")}, {call.input()})};
}
inline Nodes gelu(Call& call) {
  return {call.add(Elementwise{call.flag("approximate") ? Op::gelu_tanh : Op::gelu}, {call.input()})};
}
inline Nodes identity(Call& call) { return {call.input()}; }

inline Nodes dequantise(Call& call) {
  if (call.model.type(call.input()) != ElementType::i32) return identity(call);
  return {add_dequantise(call.model, call.input(), encoding_of(call.model, call.tensor(), call.shape()))};
}

/// From integers to integers it is in fixed point. Between bytes the collapse sees to that.
inline Nodes quantise(Call& call) {
  const ElementType from = type_of(call.tensor());
  const ElementType to = type_of(call.output());
  if (is_real(from) || is_real(to) || (is_byte(from) && is_byte(to))) return identity(call);
  const FixedScale factor = FixedScale::of(double{scale_of(call.tensor())} / scale_of(call.output()));
  const Rescale layer{to, factor.multiplier, factor.shift, zero_point_of(call.tensor()), zero_point_of(call.output())};
  return {from_stored(call.model, call.output(), call.add(layer, {call.stored(0)}))};
}

inline Nodes convert(Call& call) {
  call.ignore({"in_data_type", "out_data_type"});
  return {from_stored(call.model, call.output(), cast(call.model, call.stored(0), type_of(call.output())))};
}

/// The first version of select may have one condition for each row.
inline Nodes select_rows(Call& call) {
  Shape shape = call.shape(0);
  while (shape.rank < call.shape(1).rank) shape.push_back(1);
  return {call.add(Select{}, {call.model.reshape(call.input(0), shape), call.input(1), call.input(2)})};
}

template <Reduction R>
Nodes reduce(Call& call) {
  const Shape shape = call.shape();
  Axes axes;
  for (const std::int64_t named : call.integers(1)) {
    if (shape.rank == 0) break;  // A scalar stays, whatever the axes.
    const int axis = Call::checked_axis(shape, to_int(named));
    if (!holds_axis(axes, shape, axis)) axes.push_back(axis);
  }
  const NodeId y = call.add(Reduce{R, axes, call.flag("keep_dims")}, {call.input()});
  if ((R != Reduction::max && R != Reduction::min) || known_type(call.tensor()) != ElementType::f32) return {y};
  // The greatest or least of no values is finite in LiteRT.
  Amount has_values = 1;
  for (const int axis : axes) has_values = smaller(has_values, call.extent(0, axis));
  if (has_values == 1) return {y};
  const NodeId limit = call.model.scalar((R == Reduction::max ? -1 : 1) * std::numeric_limits<float>::max());
  return {call.add(
      Select{},
      {cast(call.model, call.model.reshape(call.model.list({has_values}), {}), ElementType::boolean), y, limit})};
}

template <bool Smallest>
Nodes arg_reduce(Call& call) {
  call.ignore({"output_type"});
  return {call.add(ArgReduce{call.integer(1), Smallest}, {in_same_order(call.model, call.input())})};
}

inline Nodes top_k(Call& call) {
  const NodeId indices = call.add(TopIndices{call.amount(1)}, {call.input()});
  return {call.add(GatherElements{-1}, {call.input(), indices}), indices};
}

inline Nodes cumulative_sum(Call& call) {
  return {call.add(CumulativeSum{call.integer(1), call.flag("exclusive"), call.flag("reverse")}, {call.input()})};
}

inline Nodes softmax(Call& call) {
  const auto beta = call.option<float>("beta");
  if (beta == 1) return {call.add(Softmax{}, {call.input()})};
  const NodeId factor = call.model.scalar(beta);
  const std::optional<Stored> x = beta > 0 ? stored_integers(call.model, call.input()) : std::nullopt;
  if (!x || x->axis >= 0) return {call.add(Softmax{}, {call.binary(Op::multiply, call.input(), factor)})};
  const NodeId scale = call.binary(Op::multiply, x->encoding.scale, factor);
  return {call.add(Softmax{}, {call.add(Dequantise{}, {x->values, scale, x->encoding.zero_point})})};
}

inline Nodes l2_norm(Call& call) {
  return {call.activated(call.add(Normalise{Statistic::l2, {-1}, 1e-6F}, {call.input()}))};
}

inline Nodes local_response_norm(Call& call) {
  const int size = to_extent(2 * std::int64_t{call.option("radius")} + 1);
  const float alpha = call.option<float>("alpha") * static_cast<float>(size);  // TFLite scales the sum, not the mean.
  return {
      call.add(LocalResponseNorm{size, alpha, call.option<float>("beta"), call.option<float>("bias")}, {call.input()})};
}

INGOT_HIDDEN inline constexpr Operator arithmetic_operators[] = {
    {"ABS", plain<Elementwise{Op::abs}>, "abs"},
    {"ADD", activated_binary<Op::add>, "add", Tables::add},
    {"ADD_N", add_n, "add"},
    {"ARG_MAX", arg_reduce<false>, "arg_max", Tables::arg_max},
    {"ARG_MIN", arg_reduce<true>, "arg_min", Tables::arg_min},
    {"ATAN2", binary<Op::atan2>, "atan2"},
    {"BITWISE_XOR", plain<Bitwise{BitOp::bit_xor}>, "bit_xor"},
    {"CAST", convert, "cast", Tables::cast},
    {"CEIL", plain<Elementwise{Op::ceil}>, "ceil"},
    {"COS", plain<Elementwise{Op::cos}>, "cos"},
    {"CUMSUM", cumulative_sum, "cumulative_sum", Tables::cumsum},
    {"DENSIFY", identity, ""},
    {"DEQUANTIZE", dequantise, "dequantise"},
    {"DIV", activated_binary<Op::divide>, "divide", Tables::div},
    {"ELU", plain<Elementwise{Op::elu, 1}>, "elu"},
    {"EQUAL", compare<Relation::equal>, "equal"},
    {"EXP", plain<Elementwise{Op::exp}>, "exp"},
    {"FLOOR", plain<Elementwise{Op::floor}>, "floor"},
    {"FLOOR_DIV", floor_divide, "floor_divide"},
    {"FLOOR_MOD", unscaled<Op::modulo>, "modulo"},
    {"GELU", gelu, "gelu gelu_tanh", Tables::gelu},
    {"GREATER", compare<Relation::greater>, "greater"},
    {"GREATER_EQUAL", compare<Relation::greater_equal>, "greater_equal"},
    {"HARD_SWISH", plain<Elementwise{Op::hard_swish}>, "hard_swish"},
    {"L2_NORMALIZATION", l2_norm, "normalise", Tables::l2_norm},
    {"LEAKY_RELU", leaky_relu, "leaky_relu", Tables::leaky_relu},
    {"LESS", compare<Relation::less>, "less"},
    {"LESS_EQUAL", compare<Relation::less_equal>, "less_equal"},
    {"LOCAL_RESPONSE_NORMALIZATION", local_response_norm, "local_response_norm", Tables::local_response_normalization},
    {"LOG", plain<Elementwise{Op::log}>, "log"},
    {"LOGICAL_AND", plain<Bitwise{BitOp::bit_and}>, "bit_and"},
    {"LOGICAL_NOT", plain<Bitwise{BitOp::bit_not}>, "bit_not"},
    {"LOGICAL_OR", plain<Bitwise{BitOp::bit_or}>, "bit_or"},
    {"LOGISTIC", plain<Elementwise{Op::sigmoid}>, "sigmoid"},
    {"LOG_SOFTMAX", plain<Softmax{-1, true}>, "log_softmax"},
    {"MAXIMUM", binary<Op::maximum>, "maximum"},
    {"MEAN", reduce<Reduction::mean>, "reduce_mean", Tables::reducer},
    {"MINIMUM", binary<Op::minimum>, "minimum"},
    {"MUL", activated_binary<Op::multiply>, "multiply", Tables::mul},
    {"NEG", unscaled<Op::negate>, "negate"},
    {"NOT_EQUAL", compare<Relation::not_equal>, "not_equal"},
    {"POW", binary<Op::pow>, "pow"},
    {"PRELU", binary<Op::prelu>, "prelu"},
    {"QUANTIZE", quantise, "quantise rescale"},
    {"REDUCE_ALL", reduce<Reduction::min>, "reduce_min", Tables::reducer},
    {"REDUCE_ANY", reduce<Reduction::max>, "reduce_max", Tables::reducer},
    {"REDUCE_MAX", reduce<Reduction::max>, "reduce_max", Tables::reducer},
    {"REDUCE_MIN", reduce<Reduction::min>, "reduce_min", Tables::reducer},
    {"REDUCE_PROD", reduce<Reduction::product>, "reduce_product", Tables::reducer},
    {"RELU", plain<Elementwise{Op::relu}>, "relu"},
    {"RELU6", plain<Elementwise{Op::clamp, 0, 6}>, "clamp"},
    {"RELU_0_TO_1", plain<Elementwise{Op::clamp, 0, 1}>, "clamp"},
    {"RELU_N1_TO_1", plain<Elementwise{Op::clamp, -1, 1}>, "clamp"},
    {"RIGHT_SHIFT", right_shift, "shift_right"},
    {"ROUND", plain<Elementwise{Op::round}>, "round"},
    {"RSQRT", plain<Elementwise{Op::rsqrt}>, "rsqrt"},
    {"SELECT", select_rows, "select"},
    {"SELECT_V2", plain<Select{}>, "select"},
    {"SIGN", plain<Elementwise{Op::sign}>, "sign"},
    {"SIN", plain<Elementwise{Op::sin}>, "sin"},
    {"SOFTMAX", softmax, "softmax", Tables::softmax},
    {"SQRT", plain<Elementwise{Op::sqrt}>, "sqrt"},
    {"SQUARE", square, "multiply"},
    {"SQUARED_DIFFERENCE", binary<Op::squared_difference>, "squared_difference"},
    {"SUB", activated_binary<Op::subtract>, "subtract", Tables::sub},
    {"SUM", reduce<Reduction::sum>, "reduce_sum", Tables::reducer},
    {"TANH", plain<Elementwise{Op::tanh}>, "tanh"},
    {"TOPK_V2", top_k, "top_indices"},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
