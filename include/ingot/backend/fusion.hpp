// Finds each head with its chain of elementwise steps, for any back end that applies epilogues.
#pragma once

#include "ingot/backend/substitution.hpp"

namespace ingot::inline INGOT_ABI {

/// What a back end can apply in an epilogue.
struct FusionRules {
  int max_steps = 4;
  /// Whether a node can be a head.
  bool (*takes_head)(const Graph& graph, NodeId head) = nullptr;
  /// Whether the head's kernel can read an operand of this shape, which broadcasts to the head's.
  bool (*takes_operand)(const Graph& graph, NodeId head, const Shape& operand) = nullptr;
};

namespace detail {

/// The chains of one subgraph as they grow.
class Chains {
 public:
  constexpr Chains(const Subgraph& subgraph, const FusionRules& rules)
      : subgraph_(subgraph), graph_(subgraph.graph), rules_(rules), links_(subgraph.nodes.size(), {}) {}

  /// Adds a node to the chain that ends at one of its inputs, or starts a chain with it.
  constexpr void visit(NodeId id) {
    Link link{.head = id};
    if (graph_.is<Elementwise>(id)) {
      for (int side = 0; side < graph_[id].inputs.count; ++side) {
        if (!can_extend(id, side)) continue;
        const Link& previous = at(graph_.input(id, side));
        // Of two chains take the later head: the other operand is then ready before it runs.
        if (link.length > 0 && subgraph_.position[previous.head] < subgraph_.position[link.head]) continue;
        link = {previous.head, previous.length + 1, side};
      }
      if (link.length > 0) at(graph_.input(id, link.side)).extended = true;
    }
    at(id) = link;
  }

  constexpr bool ends_chain(NodeId id) { return at(id).length > 0 && !at(id).extended; }

  constexpr Substitution fuse(NodeId end) {
    const NodeId head = at(end).head;
    Substitution fused{.result = end, .layer = graph_[head].layer, .name = graph_[head].name};
    fused.inputs.append(graph_.edges.begin() + graph_[head].inputs.first, graph_[head].inputs.count);
    append_steps(end, fused);
    return fused;
  }

 private:
  struct Link {
    NodeId head = 0;
    int length = 0;  // The steps from the head to this node.
    int side = 0;    // Which input is the chain so far.
    bool extended = false;
  };

  constexpr Link& at(NodeId id) { return links_[subgraph_.position[id]]; }

  constexpr bool can_extend(NodeId id, int side) {
    const NodeId input = graph_.input(id, side);
    if (!subgraph_.contains(input) || subgraph_.uses[input] != 1) return false;
    const Link& link = at(input);
    if (link.length >= rules_.max_steps || !rules_.takes_head(graph_, link.head)) return false;
    if (graph_[id].inputs.count == 1) return true;
    return graph_.shape(input) == graph_.shape(id) &&
           rules_.takes_operand(graph_, link.head, graph_.input_shape(id, 1 - side));
  }

  constexpr void append_steps(NodeId id, Substitution& fused) {
    const Link link = at(id);
    if (link.length == 0) return;
    append_steps(graph_.input(id, link.side), fused);
    EpilogueStep step{.operation = graph_.as<Elementwise>(id), .reversed = link.side == 1};
    if (is_binary(step.operation.op)) {
      step.operand = fused.inputs.size();
      fused.inputs.push_back(graph_.input(id, 1 - link.side));
    }
    fused.epilogue.push_back(step);
  }

  const Subgraph& subgraph_;
  const Graph& graph_;
  const FusionRules& rules_;
  List<Link> links_;
};

}  // namespace detail

/// head → elementwise → elementwise ...  ⇒  head with an epilogue
///
/// A result that a second node or the caller reads ends its chain.
constexpr List<Substitution> fuse_epilogues(const Subgraph& subgraph, const FusionRules& rules) {
  detail::Chains chains(subgraph, rules);
  for (const NodeId id : subgraph.nodes) chains.visit(id);
  List<Substitution> substitutions;
  substitutions.reserve(subgraph.nodes.size() / 2);
  for (const NodeId id : subgraph.nodes) {
    if (chains.ends_chain(id)) substitutions.push_back(chains.fuse(id));
  }
  return substitutions;
}

}  // namespace ingot::inline INGOT_ABI
