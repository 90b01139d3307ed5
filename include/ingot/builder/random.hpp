// Builder functions that draw random numbers, anew on each run. A network's `seed` sets the sequence.
#pragma once

#include <cstdint>
#include "ingot/builder/tensor.hpp"
#include "ingot/graph/random_key.hpp"

namespace ingot::inline INGOT_ABI {

/// Draws with a key of the caller's.
template <RandomValues L>
constexpr auto random_values(AnyTensor auto key, AnyTensor auto... counters) {
  return add_layer<L>(*key.graph, {}, key, counters...);
}

/// Draws with the graph's key, in a stream of its own: `random_values<Shape{1, 64}, Distribution::normal>(graph)`.
template <Shape S, Distribution Kind = Distribution::uniform>
constexpr auto random_values(Builder& graph) {
  const Tensor<std::uint64_t, RandomValues::key.shape> key{&graph, detail::random_key(graph)};
  const auto values = add_layer<RandomValues{S, Kind}>(graph, {}, key);
  graph.nodes[values.id].layer.template as<RandomValues>().stream = values.id;
  return values;
}

}  // namespace ingot::inline INGOT_ABI
