// The typed builder's reductions and normalisations.
#pragma once

#include "ingot/builder/tensor.hpp"
#include "ingot/graph/composites/norms.hpp"
#include "ingot/graph/composites/reductions.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <int... Named>
constexpr Axes named_or_all(const Shape& shape) {
  return sizeof...(Named) > 0 ? Axes{Named...} : axis_range(0, shape.rank);
}

}  // namespace detail

/// Any reduction.
template <Reduce L>
constexpr auto reduce(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// A norm or a log-sum.
template <CompoundReduce L>
constexpr auto compound_reduce(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// The sum over the axes named, or over all if none is.
template <int... Named, AnyTensor X>
constexpr auto reduce_sum(X x) {
  return add_layer<Reduce{Reduction::sum, detail::named_or_all<Named...>(X::shape)}>(*x.graph, {}, x);
}

/// The mean over the axes named, or over all if none is.
template <int... Named, AnyTensor X>
constexpr auto reduce_mean(X x) {
  return add_layer<Reduce{Reduction::mean, detail::named_or_all<Named...>(X::shape)}>(*x.graph, {}, x);
}

/// The largest value over the axes named, or over all if none is.
template <int... Named, AnyTensor X>
constexpr auto reduce_max(X x) {
  return add_layer<Reduce{Reduction::max, detail::named_or_all<Named...>(X::shape)}>(*x.graph, {}, x);
}

/// The smallest value over the axes named, or over all if none is.
template <int... Named, AnyTensor X>
constexpr auto reduce_min(X x) {
  return add_layer<Reduce{Reduction::min, detail::named_or_all<Named...>(X::shape)}>(*x.graph, {}, x);
}

/// The product over the axes named, or over all if none is.
template <int... Named, AnyTensor X>
constexpr auto reduce_product(X x) {
  return add_layer<Reduce{Reduction::product, detail::named_or_all<Named...>(X::shape)}>(*x.graph, {}, x);
}

/// The i64 index of the first largest value along an axis.
template <int Axis = -1>
constexpr auto arg_max(AnyTensor auto x) {
  return add_layer<ArgReduce{Axis}>(*x.graph, {}, x);
}

/// The i64 index of the first smallest value along an axis.
template <int Axis = -1>
constexpr auto arg_min(AnyTensor auto x) {
  return add_layer<ArgReduce{Axis, true}>(*x.graph, {}, x);
}

/// Running sums.
template <CumulativeSum L = CumulativeSum{}>
constexpr auto cumulative_sum(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// The logarithm of the softmax along one axis.
template <int Axis = -1>
constexpr auto log_softmax(AnyTensor auto x) {
  return add_layer<Softmax{Axis, true}>(*x.graph, {}, x);
}

/// Normalisation with no scale or shift.
template <Normalise L = Normalise{}>
constexpr auto normalise(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// `x` over its length along one axis.
template <int Axis = -1>
constexpr auto l2_norm(AnyTensor auto x) {
  return add_layer<Normalise{Statistic::l2, {Axis}, 1e-12F}>(*x.graph, {}, x);
}

/// Layer norm with the weights `name + ".weight"` and `name + ".bias"`.
template <LayerNorm L = LayerNorm{}>
constexpr auto layer_norm(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// RMS norm over the last axis with the weight `name + ".weight"`.
template <auto Epsilon = 1e-6F>
constexpr auto rms_norm(AnyTensor auto x, const Name& name) {
  return add_layer<LayerNorm{float(Epsilon), -1, false, Statistic::rms}>(*x.graph, name, x);
}

/// Group norm with the weights `name + ".weight"` and `name + ".bias"`.
template <GroupNorm L>
constexpr auto group_norm(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// Instance norm with the weights `name + ".weight"` and `name + ".bias"`.
template <auto Epsilon = 1e-5F>
constexpr auto instance_norm(AnyTensor auto x, const Name& name) {
  return add_layer<GroupNorm{0, float(Epsilon)}>(*x.graph, name, x);
}

/// Local response normalisation.
template <LocalResponseNorm L = LocalResponseNorm{}>
constexpr auto local_response_norm(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

}  // namespace ingot::inline INGOT_ABI
