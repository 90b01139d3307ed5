// Gives the imports of one model at several shapes one set of weights.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "ingot/formats/model.hpp"
#include "ingot/graph/unread_weights.hpp"

namespace ingot::inline INGOT_ABI::detail::cpp {

/// Collects the weights that graphs read, with filters in Ingot's layout.
class SharedWeights {
 public:
  const Weights& all() const { return weights_; }

  /// Returns the model's graph, in which a weight has the name of an equal one of an earlier model, or else a name of
  /// its own. An import folds shapes into constants, so a name need not mean the same in two of them.
  Graph add(const Model& model) {
    if (const std::string reason = unread_weight_refusal(model.graph, model.weights); !reason.empty()) fail(reason);
    Graph graph = model.graph;
    const Weights earlier = weights_;
    std::map<std::string, std::string> renamed;  // Of those that are written as they are stored.
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (!graph.is<Weight>(id)) continue;
      const std::string name(graph.name(id));
      std::string placed;
      if (graph.as<Weight>(id).is_filter || !model.weights.contains(name)) {
        placed = place(name, StoredWeight(model.weights, graph, id).value(), earlier);
      } else {
        const auto [entry, is_new] = renamed.try_emplace(name);
        if (is_new) entry->second = place(name, model.weights.at(name), earlier);
        placed = entry->second;
      }
      if (placed != name) graph.nodes[id].name = graph.intern(placed);
    }
    return graph;
  }

 private:
  static bool same(const TensorData& a, const TensorData& b) {
    return a.info() == b.info() &&
           std::equal(a.ref().as<char>(), a.ref().as<char>() + a.info().bytes(), b.ref().as<char>());
  }

  std::string place(std::string name, const TensorData& tensor, const Weights& earlier) {
    if (weights_.contains(name) && same(weights_.at(name), tensor)) return name;
    for (const auto& [other_name, other] : earlier) {
      if (same(other, tensor)) return other_name;
    }
    while (weights_.contains(name)) name += "'";
    weights_.set(name, tensor);
    return name;
  }

  Weights weights_;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpp
