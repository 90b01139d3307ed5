// Refuses NaN and infinity in the filters where kernels would spread them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

#include "ingot/graph/graph.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Adding one to an exponent of all ones carries into the sign bit. On integers no compiler flag can change that, and
/// denormals are not slow. It is marked hot, as its callers are compiled for size.
[[gnu::hot, gnu::noinline]] inline bool all_finite(std::span<const float> values) {
  using Words = std::uint32_t __attribute__((vector_size(16)));
  constexpr std::uint32_t exponent = 0x7F800000;
  constexpr std::uint32_t one = 0x00800000;
  constexpr std::size_t block = 16;
  Words carries = {};
  std::size_t i = 0;
  for (; i + block <= values.size(); i += block) {
    const auto carry = [&](std::size_t offset) {
      Words bits;
      std::memcpy(&bits, values.data() + i + offset, sizeof(bits));
      return (bits & exponent) + one;
    };
    carries |= (carry(0) | carry(4)) | (carry(8) | carry(12));
  }
  std::uint32_t any = carries[0] | carries[1] | carries[2] | carries[3];
  for (; i < values.size(); ++i) any |= (std::bit_cast<std::uint32_t>(values[i]) & exponent) + one;
  return any >> 31 == 0;
}

/// The input of a step that holds such a filter, or -1. Kernels multiply a filter by the zeros of the padding, and
/// Winograd's transform mixes its taps. A 1x1 filter with no padding meets neither, and nor does a dense layer's
/// matrix.
inline int spread_filter(const Graph& graph, NodeId id) {
  if (graph.is<PrivateLayer>(id)) return graph.as<PrivateLayer>(id).spread_filter();
  if (graph.is<TransposedConv2d>(id)) return 1;
  if (!graph.is<Conv2d>(id)) return -1;
  const auto conv = graph.as<Conv2d>(id);
  const Padding& padding = conv.padding;
  const bool is_padded = padding.top + padding.left + padding.bottom + padding.right > 0;
  return is_padded || conv.kernel.height * conv.kernel.width > 1 ? 1 : -1;
}

/// What is wrong with a step's filter as it is after folding, or nothing. `constants` is empty for other inputs.
[[gnu::cold]] inline std::string filter_refusal(const Graph& graph, NodeId id, std::span<const TensorData> constants) {
  const int index = spread_filter(graph, id);
  if (index < 0 || !constants[index] || constants[index].info().type != ElementType::f32) return {};
  if (all_finite(constants[index].values())) return {};
  const NodeId filter = graph.input(id, index);
  NodeId source = filter;
  while (graph[source].inputs.count > 0) source = graph.input(source, 0);
  return joined({"the filter '", graph.name(graph.is<Weight>(source) ? source : id), "' has a NaN or an infinity",
                 source == filter ? "" : " once constants such as a batch norm's are folded into it",
                 ", which the convolution would spread to outputs that do not read it"});
}

}  // namespace ingot::inline INGOT_ABI::detail
