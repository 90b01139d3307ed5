// A graph while passes edit it: nodes stay where they are, and a separate list orders the live ones.
#pragma once

#include <initializer_list>
#include <utility>

#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail {

class Editor {
 public:
  Graph graph;
  List<NodeId> order;  ///< The nodes that the outputs need, each after its inputs. The graph's inputs come first.
  List<int> uses;      ///< For each node, how many live edges and graph outputs read it.

  constexpr explicit Editor(Graph recorded) : graph(std::move(recorded)) {
    for (NodeId id = 0; !graph.open.empty() && id < graph.size(); ++id) {
      if (ends_stage(graph[id].layer)) stage_ends_.push_back(id);
    }
    schedule();
  }

  constexpr Amount amount(Extent extent) { return graph.amount(extent); }
  /// The number of elements in a shape.
  constexpr Amount count(const Shape& shape) { return shape.is_open() ? count_of(shape, &graph.open) : shape.size(); }

  /// Calls `rule(editor, id)` on each live node in order, then drops the nodes that died.
  ///
  /// A rule changes only the node that it is called on, and adds what that needs. Other readers of its inputs are then
  /// unaffected, so `uses`, which is stale during the pass, can only cost an opportunity and never a result.
  constexpr void apply(auto&& rule) {
    for (const NodeId id : order) {
      if (!replacement_.empty()) follow_replacements(id);
      graph.open.guard = graph[id].guard;
      rule(*this, id);
    }
    graph.open.guard = 1;
    refresh();
  }

  /// Makes every reader of `id` read the earlier node `with`.
  constexpr void replace(NodeId id, NodeId with) {
    if (replacement_.empty()) replacement_ = List<NodeId>(graph.size(), -1);
    replacement_[id] = with;
    uses[with] += uses[id];
    for (const NodeId input : graph.inputs_of(id)) --uses[input];
    changed_ = true;
  }

  /// Makes `id` compute the same tensor in another way.
  constexpr void redefine(NodeId id, const Layer& layer, const NodeId* inputs, int count) {
    Node& node = graph.nodes[id];
    node.layer = layer;
    node.inputs = {graph.edges.size(), count};
    graph.edges.append(inputs, count);
    changed_ = true;
  }
  constexpr void redefine(NodeId id, const Layer& layer, std::initializer_list<NodeId> inputs) {
    redefine(id, layer, inputs.begin(), static_cast<int>(inputs.size()));
  }

  /// Makes one of a node's inputs another node.
  constexpr void set_input(NodeId id, int index, NodeId input) {
    graph.edges[graph[id].inputs.first + index] = input;
    changed_ = true;
  }

  /// Adds a node. `info` is taken by value, as it often is another node's.
  constexpr NodeId add(const Layer& layer, TensorInfo info, std::initializer_list<NodeId> inputs) {
    uses.push_back(1);
    changed_ = true;
    return graph.append(layer, info, inputs.begin(), static_cast<int>(inputs.size()));
  }

  /// Adds a node, and works out its type and shape.
  constexpr NodeId derive(const Layer& layer, const List<NodeId>& inputs) {
    uses.push_back(1);
    changed_ = true;
    return graph.add(layer, std::span(inputs.begin(), inputs.end()));
  }

  /// A node with the elements of `id` in this shape.
  constexpr NodeId reshaped(NodeId id, Shape shape) {
    while (graph.shape(id) != shape && graph.is<Reshape>(id)) id = graph.input(id, 0);
    return graph.shape(id) == shape ? id : add(Reshape{shape}, {graph[id].info.type, shape}, {id});
  }

  /// Whether any live node is an `L`.
  template <Descriptor L>
  constexpr bool has() const {
    constexpr std::size_t index = Layer::index_of<L>;
    return kinds_[index];
  }

  /// Brings `order` and `uses` up to date after edits.
  constexpr void refresh() {
    if (!changed_) return;
    for (Port& output : graph.outputs) output.node = replaced(output.node);
    replacement_ = {};
    schedule();
  }

  /// The live nodes alone with their names, renumbered so that their ids are their order.
  constexpr Graph finish() {
    Graph result;
    result.nodes.reserve(order.size());
    result.chars.reserve(graph.chars.size());
    result.edges.reserve(graph.edges.size());
    List<NodeId> renumbered(graph.size(), 0);
    for (const NodeId id : order) {
      Node& node = graph.nodes[id];
      const NodeId* inputs = graph.edges.begin() + node.inputs.first;
      node.inputs.first = result.edges.size();
      for (int i = 0; i < node.inputs.count; ++i) result.edges.push_back(renumbered[inputs[i]]);
      renumbered[id] = result.nodes.size();
      // A constant that is worked out shows nowhere, and some models have very long names.
      node.name = node.constant && !graph.is<Weight>(id) ? Range{} : keep_name(node.name, result);
      result.nodes.append(&node, 1);
    }
    result.inputs = std::move(graph.inputs);
    result.outputs = std::move(graph.outputs);
    for (List<Port>* ports : {&result.inputs, &result.outputs}) {
      for (Port& port : *ports) {
        port.node = renumbered[port.node];
        port.name = keep_name(port.name, result);
      }
    }
    result.open = std::move(graph.open);
    for (Requirement& requirement : result.open.requirements) requirement.layer = keep_name(requirement.layer, result);
    result.steps = std::move(graph.steps);
    result.streams_single_steps = graph.streams_single_steps;
    return result;
  }

 private:
  constexpr Range keep_name(Range name, Graph& result) const {
    result.chars.append(graph.chars.begin() + name.first, name.count);
    return {result.chars.size() - name.count, name.count};
  }

  constexpr NodeId replaced(NodeId id) const {
    return id < replacement_.size() && replacement_[id] >= 0 ? replacement_[id] : id;
  }

  constexpr void follow_replacements(NodeId id) {
    const Range inputs = graph[id].inputs;
    for (int i = inputs.first; i < inputs.first + inputs.count; ++i) graph.edges[i] = replaced(graph.edges[i]);
  }

  /// A depth-first walk from the outputs. It has its own stack, since graphs are deeper than a compiler's may be, and
  /// uses bare pointers, since it is the hottest loop of a compilation.
  constexpr void schedule() {
    changed_ = false;
    uses = List<int>(graph.size(), 0);
    List<NodeId> sorted(graph.size(), 0);
    List<int> stack(2 * graph.size(), 0);  // Pairs of a node and how many of its inputs were visited.
    const Node* const nodes = graph.nodes.begin();
    const NodeId* const edges = graph.edges.begin();
    int* const count = uses.begin();
    int* const path = stack.begin();
    NodeId* next = sorted.begin();
    for (const Port& input : graph.inputs) {
      *next++ = input.node;
      count[input.node] = 1;  // Marks it as visited.
    }
    // The steps that set symbols come first and keep their order. A node's extents depend only on those that were
    // recorded before it, and so are known when its turn comes.
    for (int i = -stage_ends_.size(); i < graph.outputs.size(); ++i) {
      const NodeId root = i < 0 ? stage_ends_[stage_ends_.size() + i] : graph.outputs[i].node;
      if (count[root]++ > 0) continue;
      path[0] = root;
      path[1] = 0;
      for (int top = 0; top >= 0;) {
        const Range& inputs = nodes[path[top]].inputs;
        if (path[top + 1] == inputs.count) {
          *next++ = path[top];
          top -= 2;
        } else if (const NodeId input = edges[inputs.first + path[top + 1]++]; count[input]++ == 0) {
          top += 2;
          path[top] = input;
          path[top + 1] = 0;
        }
      }
    }
    for (const Port& input : graph.inputs) --count[input.node];
    for (bool& present : kinds_) present = false;
    for (const NodeId* id = sorted.begin(); id != next; ++id) kinds_[nodes[*id].layer.index()] = true;
    sorted.truncate(static_cast<int>(next - sorted.begin()));
    order = std::move(sorted);
  }

  List<NodeId> stage_ends_;
  List<NodeId> replacement_;
  bool kinds_[Layer::size] = {};
  bool changed_ = false;
};

}  // namespace ingot::inline INGOT_ABI::detail
