// The typed builder's layers over sequences, images and volumes, beyond 2-D convolution and pooling.
#pragma once

#include "ingot/builder/tensor.hpp"
#include "ingot/graph/composites/blocks.hpp"
#include "ingot/graph/composites/convolutions.hpp"
#include "ingot/graph/composites/pools.hpp"

namespace ingot::inline INGOT_ABI {

/// 1-D convolution with the weights `name + ".weight"` and `name + ".bias"`.
template <Conv1d L>
constexpr auto conv1d(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// 1-D convolution with the filter, and any bias, given as tensors.
template <Conv1d L>
constexpr auto conv1d(AnyTensor auto x, AnyTensor auto filter, AnyTensor auto... bias) {
  return add_layer<L>(*x.graph, {}, x, filter, bias...);
}

/// 3-D convolution with the weights `name + ".weight"` and `name + ".bias"`.
template <Conv3d L>
constexpr auto conv3d(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// 3-D convolution with the filter, and any bias, given as tensors.
template <Conv3d L>
constexpr auto conv3d(AnyTensor auto x, AnyTensor auto filter, AnyTensor auto... bias) {
  return add_layer<L>(*x.graph, {}, x, filter, bias...);
}

/// 1-D transposed convolution with the weights `name + ".weight"` and `name + ".bias"`.
template <TransposedConv1d L>
constexpr auto transposed_conv1d(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// 1-D transposed convolution with the filter, and any bias, given as tensors.
template <TransposedConv1d L>
constexpr auto transposed_conv1d(AnyTensor auto x, AnyTensor auto filter, AnyTensor auto... bias) {
  return add_layer<L>(*x.graph, {}, x, filter, bias...);
}

/// 2-D transposed convolution with the weights `name + ".weight"` and `name + ".bias"`.
template <TransposedConv2d L>
constexpr auto transposed_conv2d(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// 2-D transposed convolution with the filter, and any bias, given as tensors.
template <TransposedConv2d L>
constexpr auto transposed_conv2d(AnyTensor auto x, AnyTensor auto filter, AnyTensor auto... bias) {
  return add_layer<L>(*x.graph, {}, x, filter, bias...);
}

/// 3-D transposed convolution with the weights `name + ".weight"` and `name + ".bias"`.
template <TransposedConv3d L>
constexpr auto transposed_conv3d(AnyTensor auto x, const Name& name) {
  return add_layer<L>(*x.graph, name, x);
}

/// 3-D transposed convolution with the filter, and any bias, given as tensors.
template <TransposedConv3d L>
constexpr auto transposed_conv3d(AnyTensor auto x, AnyTensor auto filter, AnyTensor auto... bias) {
  return add_layer<L>(*x.graph, {}, x, filter, bias...);
}

/// A max or average pool over [N, L, C].
template <Pool1d L>
constexpr auto pool1d(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// A max or average pool over [N, D, H, W, C].
template <Pool3d L>
constexpr auto pool3d(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// The norm of each window, by default L2.
template <LpPool2d L>
constexpr auto lp_pool(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// The image resampled to another size.
template <Resize L>
constexpr auto resize(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// Moves channels into blocks of pixels.
template <DepthToSpace L = DepthToSpace{}>
constexpr auto depth_to_space(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// Moves blocks of pixels into channels.
template <SpaceToDepth L = SpaceToDepth{}>
constexpr auto space_to_depth(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// Moves blocks of pixels into the batch.
template <SpaceToBatch L = SpaceToBatch{}>
constexpr auto space_to_batch(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

/// Moves the batch into blocks of pixels.
template <BatchToSpace L = BatchToSpace{}>
constexpr auto batch_to_space(AnyTensor auto x) {
  return add_layer<L>(*x.graph, {}, x);
}

}  // namespace ingot::inline INGOT_ABI
