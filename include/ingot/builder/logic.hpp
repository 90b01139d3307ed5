// The typed builder's comparisons, logic, select and cast. Operands broadcast, and may be numbers.
#pragma once

#include "ingot/builder/arithmetic.hpp"
#include "ingot/builder/tensor.hpp"

namespace ingot::inline INGOT_ABI {

/// `x == y`, as bool.
template <class X, detail::PairsWith<X> Y>
constexpr auto equal(X x, Y y) {
  return add_layer<Compare{Relation::equal}>(detail::graph_of(x, y), {}, x, y);
}

/// `x != y`, as bool.
template <class X, detail::PairsWith<X> Y>
constexpr auto not_equal(X x, Y y) {
  return add_layer<Compare{Relation::not_equal}>(detail::graph_of(x, y), {}, x, y);
}

/// `x < y`, as bool.
template <class X, detail::PairsWith<X> Y>
constexpr auto less(X x, Y y) {
  return add_layer<Compare{Relation::less}>(detail::graph_of(x, y), {}, x, y);
}

/// `x <= y`, as bool.
template <class X, detail::PairsWith<X> Y>
constexpr auto less_equal(X x, Y y) {
  return add_layer<Compare{Relation::less_equal}>(detail::graph_of(x, y), {}, x, y);
}

/// `x > y`, as bool.
template <class X, detail::PairsWith<X> Y>
constexpr auto greater(X x, Y y) {
  return add_layer<Compare{Relation::greater}>(detail::graph_of(x, y), {}, x, y);
}

/// `x >= y`, as bool.
template <class X, detail::PairsWith<X> Y>
constexpr auto greater_equal(X x, Y y) {
  return add_layer<Compare{Relation::greater_equal}>(detail::graph_of(x, y), {}, x, y);
}

/// `!x` on bool, and `~x` on integers.
constexpr auto bit_not(AnyTensor auto x) { return add_layer<Bitwise{BitOp::bit_not}>(*x.graph, {}, x); }

/// `x & y`, on bool or integers.
template <class X, detail::PairsWith<X> Y>
constexpr auto bit_and(X x, Y y) {
  return add_layer<Bitwise{BitOp::bit_and}>(detail::graph_of(x, y), {}, x, y);
}

/// `x | y`, on bool or integers.
template <class X, detail::PairsWith<X> Y>
constexpr auto bit_or(X x, Y y) {
  return add_layer<Bitwise{BitOp::bit_or}>(detail::graph_of(x, y), {}, x, y);
}

/// `x ^ y`, on bool or integers.
template <class X, detail::PairsWith<X> Y>
constexpr auto bit_xor(X x, Y y) {
  return add_layer<Bitwise{BitOp::bit_xor}>(detail::graph_of(x, y), {}, x, y);
}

/// `x << y`, on integers.
template <class X, detail::PairsWith<X> Y>
constexpr auto shift_left(X x, Y y) {
  return add_layer<Bitwise{BitOp::shift_left}>(detail::graph_of(x, y), {}, x, y);
}

/// `x >> y`, on integers.
template <class X, detail::PairsWith<X> Y>
constexpr auto shift_right(X x, Y y) {
  return add_layer<Bitwise{BitOp::shift_right}>(detail::graph_of(x, y), {}, x, y);
}

/// `condition ? x : y`. Two numbers give f32.
template <Operand X, Operand Y>
constexpr auto select(AnyTensor auto condition, X x, Y y) {
  if constexpr (AnyTensor<X> || AnyTensor<Y>) {
    return add_layer<Select{}>(*condition.graph, {}, condition, x, y);
  } else {
    const Tensor<float, Shape{}> first{condition.graph, detail::node_of(*condition.graph, x, ElementType::f32)};
    return add_layer<Select{}>(*condition.graph, {}, condition, first, y);
  }
}

/// `x` converted to `T`.
template <class T>
constexpr auto cast(AnyTensor auto x) {
  return add_layer<Cast{element_type<T>}>(*x.graph, {}, x);
}

}  // namespace ingot::inline INGOT_ABI
