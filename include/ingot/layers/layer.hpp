// The list of all layers.
#pragma once

#include "ingot/layers/batch_norm.hpp"
#include "ingot/layers/blocks/conversion.hpp"
#include "ingot/layers/blocks/products.hpp"
#include "ingot/layers/broadcast.hpp"
#include "ingot/layers/cache.hpp"
#include "ingot/layers/cast.hpp"
#include "ingot/layers/computed_resize.hpp"
#include "ingot/layers/concat.hpp"
#include "ingot/layers/control.hpp"
#include "ingot/layers/conv2d.hpp"
#include "ingot/layers/copy.hpp"
#include "ingot/layers/cumulative_sum.hpp"
#include "ingot/layers/custom.hpp"
#include "ingot/layers/deformed_windows.hpp"
#include "ingot/layers/dense.hpp"
#include "ingot/layers/elementwise.hpp"
#include "ingot/layers/fused_attention.hpp"
#include "ingot/layers/gather.hpp"
#include "ingot/layers/integer_lstm.hpp"
#include "ingot/layers/logic.hpp"
#include "ingot/layers/matmul.hpp"
#include "ingot/layers/non_max_suppression.hpp"
#include "ingot/layers/normalise.hpp"
#include "ingot/layers/pad.hpp"
#include "ingot/layers/pool2d.hpp"
#include "ingot/layers/private_layer.hpp"
#include "ingot/layers/quantise.hpp"
#include "ingot/layers/quantised.hpp"
#include "ingot/layers/random.hpp"
#include "ingot/layers/recurrence.hpp"
#include "ingot/layers/reduce.hpp"
#include "ingot/layers/reshape.hpp"
#include "ingot/layers/resize.hpp"
#include "ingot/layers/roi_align.hpp"
#include "ingot/layers/rotary.hpp"
#include "ingot/layers/scatter.hpp"
#include "ingot/layers/selection.hpp"
#include "ingot/layers/slice.hpp"
#include "ingot/layers/softmax.hpp"
#include "ingot/layers/sources.hpp"
#include "ingot/layers/streams.hpp"
#include "ingot/layers/top_indices.hpp"
#include "ingot/layers/transpose.hpp"
#include "ingot/layers/transposed_conv2d.hpp"

namespace ingot::inline INGOT_ABI {

/// Any descriptor. Those that the network carries out itself, with no kernel, stand last.
using Layer =
    OneOf<Copy, Weight, Elementwise, Conv2d, BatchNorm, Fill, Dense, MatMul, Reshape, Transpose, Pool2d, Softmax, Pad,
          Concat, Slice, Input, Quantised, Quantise, Dequantise, Custom, Normalise, Reduce, Gather, Resize, Broadcast,
          Cast, TransposedConv2d, Select, Compare, Bitwise, Iota, Recurrence, TopIndices, GatherElements, GatherNd,
          ScatterElements, ScatterNd, CumulativeSum, NonMaxSuppression, RoiAlign, DeformedWindows, Rescale, IntegerLstm,
          PrivateLayer, FusedAttention, DecodeBlocks, EncodeBlocks, BlockDense, BlockRows, Rotary, CachedAttention,
          AppendSteps, RandomValues, TruePlaces, DistinctRows, ComputedResize, LatestSteps, CountSteps, RingTaps,
          StreamChain, Extents, Either, Carried, ReadExtents, LoopStart, LoopEnd>;

/// The kind of a layer, such as "conv2d" or "relu".
constexpr const char* kind_of(const Layer& layer) {
  return layer.visit([](const auto& descriptor) -> const char* { return descriptor.kind(); });
}

/// The output of a layer, or why it does not fit these inputs.
INGOT_HIDDEN constexpr Inferred infer(const Layer& layer, InputInfos inputs) {
  return layer.visit([inputs](const auto& descriptor) { return detail::infer_checked(descriptor, inputs); });
}

namespace detail {

/// Whether the network carries a layer out itself.
constexpr bool is_control(const Layer& layer) {
  constexpr std::size_t first = Layer::index_of<Carried>;
  return layer.index() >= first;
}

/// Whether a layer sets symbols. What follows it in a run is a new *stage*, whose extents are worked out only then.
constexpr bool ends_stage(const Layer& layer) { return is_control(layer) && !layer.is<Carried>(); }

/// Collects the addresses of extents' codes.
struct ExtentPlaces {
  List<int*> codes;

  constexpr void operator()(int& code) { codes.push_back(&code); }
};

struct LayerPlaces {
  ExtentPlaces extents;
  ExtentPlaces symbols;

  template <class L>
  constexpr void add(L& layer) {
    visit_extents_of(layer, extents);
    if constexpr (requires { layer.visit_symbols(symbols); }) layer.visit_symbols(symbols);
  }
};

/// No template, so that all callers share one visit of every descriptor.
INGOT_HIDDEN constexpr LayerPlaces places_in(Layer& layer) {
  LayerPlaces places;
  layer.modify([&places](auto& descriptor) { places.add(descriptor); });
  return places;
}

/// Calls `on_extent(int& code)` on each of a layer's attributes that may be open, and `on_symbol` on those it sets.
constexpr void visit_extents(Layer& layer, auto&& on_extent, auto&& on_symbol) {
  const LayerPlaces places = places_in(layer);
  for (int* code : places.extents.codes) on_extent(*code);
  for (int* code : places.symbols.codes) on_symbol(*code);
}

constexpr bool has_open_attribute(Layer layer) {
  bool found = false;
  const auto note = [&found](int& code) { found = found || Extent::of_code(code).is_open(); };
  visit_extents(layer, note, note);
  return found;
}

}  // namespace detail

/// The floating-point operations that a layer takes by its definition.
INGOT_HIDDEN constexpr std::int64_t flops_of(const Layer& layer, InputInfos inputs, const Shape& output) {
  return layer.visit([&](const auto& descriptor) { return detail::flops_as(descriptor, inputs, output); });
}

}  // namespace ingot::inline INGOT_ABI
