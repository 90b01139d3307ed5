// The typed builder's binary operations. Operands broadcast by NumPy's rule, and either may be a number.
#pragma once

#include "ingot/builder/tensor.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <class Y, class X>
concept PairsWith = Operand<X> && Operand<Y> && (AnyTensor<X> || AnyTensor<Y>);

template <class X, class Y>
constexpr Graph& graph_of(const X& x, const Y& y) {
  if constexpr (AnyTensor<X>) {
    return *x.graph;
  } else {
    return *y.graph;
  }
}

}  // namespace detail

/// The sum.
template <class X, detail::PairsWith<X> Y>
constexpr auto operator+(X x, Y y) {
  return add_layer<Elementwise{Op::add}>(detail::graph_of(x, y), {}, x, y);
}

/// The difference.
template <class X, detail::PairsWith<X> Y>
constexpr auto operator-(X x, Y y) {
  return add_layer<Elementwise{Op::subtract}>(detail::graph_of(x, y), {}, x, y);
}

/// The elementwise product.
template <class X, detail::PairsWith<X> Y>
constexpr auto operator*(X x, Y y) {
  return add_layer<Elementwise{Op::multiply}>(detail::graph_of(x, y), {}, x, y);
}

/// The quotient.
template <class X, detail::PairsWith<X> Y>
constexpr auto operator/(X x, Y y) {
  return add_layer<Elementwise{Op::divide}>(detail::graph_of(x, y), {}, x, y);
}

/// The smaller of the two, or NaN if either is.
template <class X, detail::PairsWith<X> Y>
constexpr auto minimum(X x, Y y) {
  return add_layer<Elementwise{Op::minimum}>(detail::graph_of(x, y), {}, x, y);
}

/// The larger of the two, or NaN if either is.
template <class X, detail::PairsWith<X> Y>
constexpr auto maximum(X x, Y y) {
  return add_layer<Elementwise{Op::maximum}>(detail::graph_of(x, y), {}, x, y);
}

/// `x` to the power `y`.
template <class X, detail::PairsWith<X> Y>
constexpr auto pow(X x, Y y) {
  return add_layer<Elementwise{Op::pow}>(detail::graph_of(x, y), {}, x, y);
}

/// `x < 0 ? x * y : x`.
template <class X, detail::PairsWith<X> Y>
constexpr auto prelu(X x, Y y) {
  return add_layer<Elementwise{Op::prelu}>(detail::graph_of(x, y), {}, x, y);
}

/// `(x - y) * (x - y)`.
template <class X, detail::PairsWith<X> Y>
constexpr auto squared_difference(X x, Y y) {
  return add_layer<Elementwise{Op::squared_difference}>(detail::graph_of(x, y), {}, x, y);
}

/// The quotient, rounded down.
template <class X, detail::PairsWith<X> Y>
constexpr auto floor_divide(X x, Y y) {
  return add_layer<Elementwise{Op::floor_divide}>(detail::graph_of(x, y), {}, x, y);
}

/// What division leaves, with the sign of `y`.
template <class X, detail::PairsWith<X> Y>
constexpr auto modulo(X x, Y y) {
  return add_layer<Elementwise{Op::modulo}>(detail::graph_of(x, y), {}, x, y);
}

/// What division leaves, with the sign of `x`.
template <class X, detail::PairsWith<X> Y>
constexpr auto remainder(X x, Y y) {
  return add_layer<Elementwise{Op::remainder}>(detail::graph_of(x, y), {}, x, y);
}

/// The angle whose tangent is `x / y`, in the quadrant that their signs give.
template <class X, detail::PairsWith<X> Y>
constexpr auto atan2(X x, Y y) {
  return add_layer<Elementwise{Op::atan2}>(detail::graph_of(x, y), {}, x, y);
}

}  // namespace ingot::inline INGOT_ABI
