// Refuses stored tensors which show that a layer was trained in another form than the graph declares.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "ingot/graph/stored_weight.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a tensor changes the results of a layer that has one of this name. Others, such as a batch norm's
/// "num_batches_tracked", do not.
inline bool changes_results(std::string_view leaf, bool has_pytorch_gates) {
  constexpr std::string_view names[] = {"bias", "running_mean", "running_var", "peepholes", "reset_bias"};
  constexpr std::string_view of_pytorch[] = {"weight_ih", "weight_hh", "weight_hr", "bias_ih", "bias_hh"};
  if (leaf.find('.') != std::string_view::npos) return false;
  if (std::ranges::find(names, leaf) != std::end(names)) return true;
  if (leaf.starts_with("input_weight_l") || leaf.starts_with("bias_l")) return true;
  return has_pytorch_gates && std::ranges::any_of(of_pytorch, [&](auto start) { return leaf.starts_with(start); });
}

/// Names such a tensor that no node reads, as "fc.bias" for a layer without a bias. Empty if there is none.
[[gnu::cold]] inline std::string unread_weight_refusal(const Graph& graph, const Weights& weights) {
  const auto opens_layer = [&](NodeId id) { return graph.is<Weight>(id) && graph.as<Weight>(id).is_layers_first; };
  NodeId first = 0;
  while (first < graph.size() && !opens_layer(first)) ++first;
  if (first == graph.size()) return {};

  Weights unread = weights;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph.is<Weight>(id)) continue;
    const StoredWeight stored(weights, graph, id);
    for (const std::string& name : stored.names()) unread.erase(name);
  }
  for (NodeId id = first; id < graph.size(); ++id) {
    if (!opens_layer(id)) continue;
    const StoredWeight stored(weights, graph, id);
    const std::string_view own = stored.names()[0];
    const std::string_view prefix = own.substr(0, own.rfind('.') + 1);
    for (const std::string_view name : unread.names_that_start(prefix)) {
      if (!changes_results(name.substr(prefix.size()), stored.has_pytorch_gates())) continue;
      return joined({"the weights have '", name, "', but the layer that reads '", own,
                     "' is declared without it; declare the layer as it was trained, or erase that weight"});
    }
  }
  return {};
}

}  // namespace ingot::inline INGOT_ABI::detail
