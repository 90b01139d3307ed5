// Works out the constant nodes whose values an importer must know, within limits.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ingot/backends/reference/reference.hpp"
#include "ingot/formats/import/checks.hpp"
#include "ingot/graph/graph.hpp"
#include "ingot/tensor/weights.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A few bytes of a file can describe constants that take hours to work out, so it counts what it spends.
class ConstantValues {
 public:
  /// Each node is evaluated once. The graph may grow between calls.
  TensorData of(NodeId id, const Graph& graph, const Weights& weights) {
    std::vector<NodeId> pending{id};
    while (!pending.empty()) {
      const NodeId next = pending.back();
      if (values_.contains(next)) {
        pending.pop_back();
        continue;
      }
      for (const NodeId input : graph.inputs_of(next)) {
        if (!values_.contains(input)) pending.push_back(input);
      }
      if (pending.back() == next) values_.emplace(next, evaluate(next, graph, weights));
    }
    return values_.at(id);
  }

  /// Any number of nodes may each take a list of the same values.
  void count_listing(std::uint64_t count) {
    require_at_most(count * sizeof(std::int64_t), max_folded_bytes, bytes_in_words);
    spend(0, count);
  }

 private:
  static constexpr const char* bytes_in_words = "bytes of values that are worked out at import";

  void spend(std::uint64_t bytes, std::uint64_t operations) {
    require_at_most(bytes_ + bytes, max_folded_bytes, bytes_in_words);
    require_at_most(operations_ + operations, max_folded_operations,
                    "operations on values that are worked out at import");
    bytes_ += bytes;
    operations_ += operations;
  }

  TensorData evaluate(NodeId id, const Graph& graph, const Weights& weights) {
    const Node& node = graph[id];
    if (graph.is<Weight>(id)) return weights.get(graph.name(id), node.info);
    if (graph.is<Reshape>(id)) return values_.at(graph.input(id, 0)).reshaped(node.info.shape);
    spend(node.info.bytes(), flops_of(node.layer, graph.infos_of(graph.inputs_of(id)), node.info.shape));
    std::vector<TensorRef> inputs;
    for (const NodeId input : graph.inputs_of(id)) inputs.push_back(values_.at(input).ref());
    TensorData result(node.info);
    if (reference::evaluate_layer(node.layer, inputs, result.output_ref()) != Status::ok) {
      fail(std::string("the ") + kind_of(node.layer) + " of '" + std::string(graph.name(id)) +
           "' has invalid constant inputs, such as an index out of range");
    }
    return result;
  }

  std::map<NodeId, TensorData> values_;
  std::uint64_t bytes_ = 0;
  std::uint64_t operations_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
