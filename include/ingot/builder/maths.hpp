// The typed builder's rounding, trigonometry and the like.
#pragma once

#include "ingot/builder/tensor.hpp"

namespace ingot::inline INGOT_ABI {

/// Rounds down.
constexpr auto floor(AnyTensor auto x) { return add_layer<Elementwise{Op::floor}>(*x.graph, {}, x); }

/// Rounds up.
constexpr auto ceil(AnyTensor auto x) { return add_layer<Elementwise{Op::ceil}>(*x.graph, {}, x); }

/// Rounds to the nearest whole number, and halves to the even one.
constexpr auto round(AnyTensor auto x) { return add_layer<Elementwise{Op::round}>(*x.graph, {}, x); }

/// -1, 0 or 1.
constexpr auto sign(AnyTensor auto x) { return add_layer<Elementwise{Op::sign}>(*x.graph, {}, x); }

/// The error function.
constexpr auto erf(AnyTensor auto x) { return add_layer<Elementwise{Op::erf}>(*x.graph, {}, x); }

/// The sine.
constexpr auto sin(AnyTensor auto x) { return add_layer<Elementwise{Op::sin}>(*x.graph, {}, x); }

/// The cosine.
constexpr auto cos(AnyTensor auto x) { return add_layer<Elementwise{Op::cos}>(*x.graph, {}, x); }

/// The tangent.
constexpr auto tan(AnyTensor auto x) { return add_layer<Elementwise{Op::tan}>(*x.graph, {}, x); }

/// The inverse sine.
constexpr auto asin(AnyTensor auto x) { return add_layer<Elementwise{Op::asin}>(*x.graph, {}, x); }

/// The inverse cosine.
constexpr auto acos(AnyTensor auto x) { return add_layer<Elementwise{Op::acos}>(*x.graph, {}, x); }

/// The inverse tangent.
constexpr auto atan(AnyTensor auto x) { return add_layer<Elementwise{Op::atan}>(*x.graph, {}, x); }

/// The hyperbolic sine.
constexpr auto sinh(AnyTensor auto x) { return add_layer<Elementwise{Op::sinh}>(*x.graph, {}, x); }

/// The hyperbolic cosine.
constexpr auto cosh(AnyTensor auto x) { return add_layer<Elementwise{Op::cosh}>(*x.graph, {}, x); }

/// The inverse hyperbolic sine.
constexpr auto asinh(AnyTensor auto x) { return add_layer<Elementwise{Op::asinh}>(*x.graph, {}, x); }

/// The inverse hyperbolic cosine.
constexpr auto acosh(AnyTensor auto x) { return add_layer<Elementwise{Op::acosh}>(*x.graph, {}, x); }

/// The inverse hyperbolic tangent.
constexpr auto atanh(AnyTensor auto x) { return add_layer<Elementwise{Op::atanh}>(*x.graph, {}, x); }

}  // namespace ingot::inline INGOT_ABI
