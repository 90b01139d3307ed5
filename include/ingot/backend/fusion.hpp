// Finds each head with its chain of elementwise steps, for any back end that applies epilogues.
#pragma once

#include <optional>

#include "ingot/backend/substitution.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI {

/// What a back end can apply in an epilogue.
struct FusionRules {
  int max_steps = 4;
  /// Whether a node can be a head.
  bool (*takes_head)(const Graph& graph, NodeId head) = nullptr;
  /// Whether the head's kernel can read an operand of this shape, which broadcasts to the head's.
  bool (*takes_operand)(const Graph& graph, NodeId head, const Shape& operand) = nullptr;
  /// Whether the head's kernel can apply an 8-bit add, subtract, multiply, requantise or look-up. None can without it.
  /// It is no plain pointer, as with UBSan GCC cannot compare one to null in a constant expression.
  std::optional<bool (*)(const Graph& graph, NodeId head)> takes_bytes = {};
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
    if (graph_.is<Elementwise>(id) || (rules_.takes_bytes.has_value() && is_integer_step(graph_, id))) {
      const int first = graph_.is<Gather>(id) ? 1 : 0;
      for (int side = first; side < first + operands(id); ++side) {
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

  constexpr int operands(NodeId step) const {
    if (graph_.is<Elementwise>(step)) return graph_[step].inputs.count;
    return graph_.is<Quantised>(step) ? graph_.as<Quantised>(step).operands() : 1;
  }

  constexpr bool can_extend(NodeId id, int side) {
    const NodeId input = graph_.input(id, side);
    if (!subgraph_.contains(input) || subgraph_.uses[input] != 1) return false;
    const Link& link = at(input);
    if (link.length >= rules_.max_steps || !rules_.takes_head(graph_, link.head)) return false;
    if (!graph_.is<Elementwise>(id) && !(*rules_.takes_bytes)(graph_, link.head)) return false;
    if (operands(id) == 1) return true;
    return graph_.shape(input) == graph_.shape(id) &&
           rules_.takes_operand(graph_, link.head, graph_.input_shape(id, 1 - side));
  }

  constexpr void append_steps(NodeId id, Substitution& fused) {
    const Link link = at(id);
    if (link.length == 0) return;
    append_steps(graph_.input(id, link.side), fused);
    EpilogueStep step{.reversed = operands(id) == 2 && link.side == 1};
    if (operands(id) == 2) {
      step.operand = fused.inputs.size();
      fused.inputs.push_back(graph_.input(id, 1 - link.side));
    }
    if (graph_.is<Elementwise>(id)) {
      step.operation = graph_.as<Elementwise>(id);
    } else {
      describe_in_bytes(id, step, fused.inputs);
    }
    fused.epilogue.push_back(step);
  }

  constexpr void describe_in_bytes(NodeId id, EpilogueStep& step, List<NodeId>& inputs) const {
    step.parameters = inputs.size();
    if (graph_.is<Gather>(id)) {
      step.kind = StepKind::lookup;
      inputs.push_back(graph_.input(id, 0));
      return;
    }
    const auto layer = graph_.as<Quantised>(id);
    step.kind = layer.is<Requantise>() ? StepKind::requantise : StepKind::quantised;
    if (layer.is<Elementwise>()) step.operation = layer.as<Elementwise>();
    step.lower = layer.lower;
    step.upper = layer.upper;
    step.rounding = layer.rounding;
    for (int i = layer.first_parameter(); i < layer.arity(); ++i) inputs.push_back(graph_.input(id, i));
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
