// The typed builder: functions that record layers into a graph and check their shapes at compile time.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

// clang-format off: it comes first, so that few lines of includes precede its message.
#include "ingot/tensor/element_type.hpp"
// clang-format on
#include "ingot/builder/activations.hpp"
#include "ingot/builder/arithmetic.hpp"
#include "ingot/builder/call.hpp"
#include "ingot/builder/detection.hpp"
#include "ingot/builder/extents.hpp"
#include "ingot/builder/indexing.hpp"
#include "ingot/builder/input.hpp"
#include "ingot/builder/logic.hpp"
#include "ingot/builder/maths.hpp"
#include "ingot/builder/random.hpp"
#include "ingot/builder/repeat.hpp"
#include "ingot/builder/sequences.hpp"
#include "ingot/builder/spatial.hpp"
#include "ingot/builder/state.hpp"
#include "ingot/builder/statistics.hpp"
#include "ingot/builder/streaming.hpp"
#include "ingot/builder/tensor.hpp"
#include "ingot/builder/transformers.hpp"
#include "ingot/graph/composites/einsum.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <int... Sizes>
constexpr Slice split_part(const Shape& input, int axis, std::size_t part) {
  constexpr int sizes[] = {Sizes...};
  int begin = 0;
  for (std::size_t i = 0; i < part; ++i) begin += sizes[i];
  return slice_along(input, axis, begin, sizes[part]);
}

/// A last size of -1 takes the rest, and is the only way to split an open axis.
template <int... Sizes>
constexpr bool is_split_of(Extent extent) {
  constexpr int sizes[] = {0, Sizes...};
  constexpr int total = (Sizes + ... + 0);
  if (sizes[sizeof...(Sizes)] != -1) return extent == total && ((Sizes >= 0) && ...);
  return ((Sizes < 0 ? 1 : 0) + ... + 0) == 1 && total < (extent.is_range() ? extent.bound() : extent.code);
}

/// A split is recorded as slices. This stands in for it in the compile error of one that does not fit.
struct BadSplit {
  int axis = 0;

  constexpr const char* kind() const { return "split"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (inputs[0].shape.has_axis(axis) && inputs[0].shape.at(axis).is_open()) {
      return "along an open axis the last size must be -1, for the rest, and the others must fit in its bound";
    }
    return "the axis must be one of the input's, and the sizes must add up to its extent";
  }
  constexpr bool operator==(const BadSplit&) const = default;
};

}  // namespace detail

/// The weight of this name.
template <class T, Shape S>
constexpr auto constant(Builder& graph, const Name& name) {
  return Tensor<T, S>{&graph, add_layer<Weight{{element_type<T>, S}}>(graph, name).id};
}

/// Convolution with the weights `name + ".weight"` and `name + ".bias"`.
template <Conv2d L>
constexpr auto conv2d(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// Convolution with the filter, and any bias, given as tensors.
template <Conv2d L>
constexpr auto conv2d(AnyTensor auto x, AnyTensor auto filter, AnyTensor auto... bias) {
  return add_layer<L>(*x.graph, {}, x, filter, bias...);
}

/// Depthwise convolution with the weights `name + ".weight"`, [C * multiplier, KH, KW, 1], and `name + ".bias"`.
template <DepthwiseConv2d L, AnyTensor X>
constexpr auto depthwise_conv2d(X x, const Name& name) {
  return add_layer<L.for_input(X::shape)>(*x.graph, name, x);
}

/// A fully connected layer over the last axis, with the weights `name + ".weight"` and `name + ".bias"`.
template <Dense L>
constexpr auto dense(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// A fully connected layer with the weight, and any bias, given as tensors.
template <Dense L>
constexpr auto dense(AnyTensor auto x, AnyTensor auto weight, AnyTensor auto... bias) {
  return add_layer<L>(*x.graph, {}, x, weight, bias...);
}

/// Batch norm with the weights `name +` ".weight", ".bias", ".running_mean" and ".running_var".
template <BatchNorm L = BatchNorm{}>
constexpr auto batch_norm(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// Batch norm with its statistics given as tensors.
template <BatchNorm L = BatchNorm{}>
constexpr auto batch_norm(AnyTensor auto x, AnyTensor auto scale, AnyTensor auto shift, AnyTensor auto mean,
                          AnyTensor auto variance) {
  return add_layer<L>(*x.graph, {}, x, scale, shift, mean, variance);
}

/// The matrix product over the last two axes.
template <MatMul L = MatMul{}>
constexpr auto matmul(AnyTensor auto a, AnyTensor auto b) {
  return add_layer<L>(*a.graph, {}, a, b);
}

/// Einstein summation: `einsum<"bij,bjk->bik">(a, b)`.
template <Text Equation>
constexpr auto einsum(AnyTensor auto first, AnyTensor auto... rest) {
  return add_layer<Einsum::of(Equation.view())>(*first.graph, {}, first, rest...);
}

/// The largest value in each window.
template <Pool2d L>
constexpr auto max_pool(AnyTensor auto x) {
  return add_layer<L.as(Pooling::max)>(*x.graph, {}, x);
}

/// The mean of each window.
template <Pool2d L>
constexpr auto average_pool(AnyTensor auto x) {
  return add_layer<L.as(Pooling::average)>(*x.graph, {}, x);
}

/// The mean of each channel: [N, H, W, C] gives [N, C].
template <AnyTensor X>
constexpr auto global_average_pool(X x) {
  const auto pooled = add_layer<global_pool(Pooling::average, X::shape)>(*x.graph, {}, x);
  return add_layer<Reshape{{X::shape.at(0), -1}}>(*x.graph, {}, pooled);
}

/// The largest value of each channel: [N, H, W, C] gives [N, C].
template <AnyTensor X>
constexpr auto global_max_pool(X x) {
  const auto pooled = add_layer<global_pool(Pooling::max, X::shape)>(*x.graph, {}, x);
  return add_layer<Reshape{{X::shape.at(0), -1}}>(*x.graph, {}, pooled);
}

/// Softmax along one axis.
template <int Axis = -1>
constexpr auto softmax(AnyTensor auto x) {
  return add_layer<Softmax{Axis}>(*x.graph, {}, x);
}

/// `x` inside a border.
template <Pad L>
constexpr auto pad(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// The tensors joined along one axis.
template <int Axis = -1>
constexpr auto concat(AnyTensor auto first, AnyTensor auto... rest) {
  return add_layer<Concat{Axis}>(*first.graph, {}, first, rest...);
}

/// A strided box of `x`.
template <Slice L>
constexpr auto slice(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// A tuple of the parts of `x` along one axis, with the given sizes: `auto [q, k] = split<-1, 64, 32>(x)`. The last
/// may be -1, for the rest.
template <int Axis, int... Sizes, AnyTensor X>
constexpr auto split(X x) {
  constexpr bool fits = X::shape.has_axis(Axis) && detail::is_split_of<Sizes...>(X::shape.at(Axis));
  if constexpr (fits) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple{slice<detail::split_part<Sizes...>(X::shape, Axis, I)>(x)...};
    }(std::make_index_sequence<sizeof...(Sizes)>{});
  } else {
    add_layer<detail::BadSplit{Axis}>(*x.graph, {}, x);
    return std::tuple{(static_cast<void>(Sizes), x)...};
  }
}

/// `x` with its axes reordered: axis `i` of the result is the `i`-th axis named.
template <int... Permutation>
constexpr auto transpose(AnyTensor auto x) {
  return add_layer<Transpose{Shape{Permutation...}}>(*x.graph, {}, x);
}

/// A view of `x` under another shape, in which one extent may be -1.
template <Shape S>
constexpr auto reshape(AnyTensor auto x) {
  return add_layer<Reshape{S}>(*x.graph, {}, x);
}

/// A view of `x` with all axes but the first merged.
template <AnyTensor X>
constexpr auto flatten(X x) {
  return add_layer<Reshape{{(X::shape.rank > 0 ? X::shape.at(0) : Extent(1)), -1}}>(*x.graph, {}, x);
}

/// A user's own layer.
template <Custom L>
constexpr auto custom(AnyTensor auto first, AnyTensor auto... rest) {
  return add_layer<L>(*first.graph, {}, first, rest...);
}

}  // namespace ingot::inline INGOT_ABI
