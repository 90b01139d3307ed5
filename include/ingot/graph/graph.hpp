// The graph as a value, the same at compile time and at run time.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>

#include "ingot/graph/node.hpp"
#include "ingot/graph/port.hpp"
#include "ingot/layers/composite.hpp"
#include "ingot/layers/layer.hpp"
#include "ingot/tensor/list.hpp"
#include "ingot/tensor/name.hpp"

namespace ingot {

/// Nodes, and the pools that hold what varies in length.
struct Graph {
  List<Node> nodes;
  List<NodeId> edges;
  List<EpilogueStep> steps;
  List<char> chars;
  List<Port> inputs;
  List<Port> outputs;
  FormulaPool open;                   ///< The formulas of its open extents. It is empty if all are fixed.
  bool streams_single_steps = false;  ///< It has streaming layers whose block is one step, and so no `filled_steps`.
  bool is_declaring_input = false;    ///< The statement that is being recorded has declared an input.
  int named_requirements = 0;         ///< How many of `open.requirements` have been given their layer.

  INGOT_ABI_TAG Graph() = default;
  INGOT_ABI_TAG Graph(const Graph&) = default;
  INGOT_ABI_TAG Graph(Graph&&) = default;
  INGOT_ABI_TAG Graph& operator=(const Graph&) = default;
  INGOT_ABI_TAG Graph& operator=(Graph&&) = default;
  INGOT_ABI_TAG ~Graph() = default;

  INGOT_ABI_TAG constexpr int size() const { return nodes.size_; }
  INGOT_ABI_TAG constexpr const Node& operator[](NodeId id) const { return nodes.data_[id]; }
  INGOT_ABI_TAG constexpr const Shape& shape(NodeId id) const { return nodes.data_[id].info.shape; }
  /// The node that is the `index`-th input of a node.
  INGOT_ABI_TAG constexpr NodeId input(NodeId id, int index) const {
    return edges.data_[nodes.data_[id].inputs.first + index];
  }
  INGOT_ABI_TAG constexpr const Shape& input_shape(NodeId id, int index) const { return shape(input(id, index)); }
  INGOT_ABI_TAG constexpr std::span<const NodeId> inputs_of(NodeId id) const { return nodes[id].inputs.in(edges); }
  INGOT_ABI_TAG constexpr std::span<const EpilogueStep> epilogue(NodeId id) const {
    return nodes[id].epilogue.in(steps);
  }
  constexpr std::string_view text(Range range) const { return {chars.begin() + range.first, std::size_t(range.count)}; }
  INGOT_ABI_TAG constexpr std::string_view name(NodeId id) const { return text(nodes[id].name); }

  /// An extent of this graph, to compute with.
  INGOT_ABI_TAG constexpr Amount amount(Extent extent) { return {&open, extent}; }

  /// Whether a node's head is an `L`.
  template <Descriptor L>
  constexpr bool is(NodeId id) const {
    constexpr std::size_t index = Layer::index_of<L>;
    return nodes.data_[id].layer.index() == index;
  }
  /// The descriptor of a node whose head is an `L`.
  template <Descriptor L>
  constexpr L as(NodeId id) const {
    return nodes.data_[id].layer.as<L>();
  }

  /// Whether a node is a cache of keys and values.
  INGOT_ABI_TAG constexpr bool is_cache(NodeId id) const {
    return is<Input>(id) && as<Input>(id).keeps == Keeps::cache;
  }

  /// Whether all of a node's inputs but the first are constant.
  INGOT_ABI_TAG constexpr bool has_constant_parameters(NodeId id) const {
    for (int i = nodes[id].inputs.count - 1; i > 0; --i) {
      if (!nodes[input(id, i)].constant) return false;
    }
    return true;
  }

  /// Adds a layer, and throws `Error` if it does not fit its inputs. Returns the new node.
  constexpr NodeId add(const Layer& layer, std::span<const NodeId> from, const Name& label = {}) {
    const List<TensorInfo> infos = infos_of(from);
    const Inferred result = infer(layer, {infos, &open});
    if (result.error != nullptr) reject(kind_of(layer), result.error, infos, label);
    return append(layer, result.info, from.data(), static_cast<int>(from.size()), intern(label));
  }
  constexpr NodeId add(const Layer& layer, std::initializer_list<NodeId> from, const Name& label = {}) {
    return add(layer, std::span(from.begin(), from.size()), label);
  }

  /// Adds the layers that a composite stands for, all under its label. Returns the node with its result.
  template <Composite C>
  constexpr NodeId add(const C& composite, std::span<const NodeId> from, const Name& label = {}) {
    const List<TensorInfo> infos = infos_of(from);
    if (const char* error = detail::check_composite(composite, {infos, &open}))
      reject(composite.kind(), error, infos, label);
    List<NodeId> stable;  // `from` may lie in the pool of edges, which is about to grow.
    stable.append(from.data(), infos.size());
    const NodeId first = size();
    const int first_requirement = named_requirements;
    const NodeId result = composite.expand({this, stable}).id;
    const Range shared = intern(label);
    for (NodeId id = first; id < size(); ++id) {
      if (!nodes[id].layer.is<Input>()) nodes[id].name = shared;  // A state keeps its name.
    }
    named_requirements = first_requirement;
    name_requirements(shared);
    return result;
  }
  template <Composite C>
  constexpr NodeId add(const C& composite, std::initializer_list<NodeId> from, const Name& label = {}) {
    return add(composite, std::span(from.begin(), from.size()), label);
  }

  /// Adds a layer together with its weights, which are named after it: `label + ".weight"` and so on.
  template <HasParameters L>
  constexpr NodeId add_with_weights(const L& layer, NodeId from, const Name& label) {
    const List<TensorInfo> infos = infos_of({&from, 1});
    const Inferred result = detail::infer_before_parameters(layer, {infos, &open});
    if (result.error != nullptr) reject(layer.kind(), result.error, infos, label);
    return append_with_weights(layer, layer.parameters(infos[0].shape), result.info, from, label);
  }

  template <HasParameters C>
    requires Composite<C>
  constexpr NodeId add_with_weights(const C& composite, NodeId from, const Name& label) {
    const List<TensorInfo> infos = infos_of({&from, 1});
    if (const char* error = detail::check_before_parameters(composite, {infos, &open})) {
      reject(composite.kind(), error, infos, label);
    }
    const Parameters parameters = composite.parameters(infos[0].shape);
    List<NodeId> all{from};
    for (int i = 0; i < parameters.count; ++i) {
      all.push_back(add(weight_of(parameters, i), {}, label + parameters.items[i].suffix));
    }
    return add(composite, all, label);
  }

  /// Adds an input of the graph. Each range in its shape becomes a symbol of its own.
  constexpr NodeId add_input(TensorInfo info, const Name& label = {}) {
    for (int axis = 0; axis < info.shape.rank; ++axis) {
      if (info.shape.at(axis).is_range()) info.shape.set(axis, open.symbol(1, info.shape.at(axis).bound()));
    }
    return add(Input{info}, {}, label);
  }

  /// Makes a node the next output of the graph.
  constexpr void add_output(NodeId id, const Name& label = {}) {
    require_node(id);
    detail::insert_port(outputs, {id, intern(label)});
  }

  /// How many inputs and outputs the caller sees. They come first in their lists.
  INGOT_ABI_TAG constexpr int input_count() const { return detail::plain_count(inputs); }
  INGOT_ABI_TAG constexpr int output_count() const { return detail::plain_count(outputs); }
  INGOT_ABI_TAG constexpr int state_count() const { return outputs.size() - output_count(); }
  /// The input through which a run reads a state.
  INGOT_ABI_TAG constexpr const Port& state(int index) const { return inputs[input_count() + index]; }

  /// Turns an input into a state, which starts as zeros and takes the value of `next` after each run.
  INGOT_ABI_TAG constexpr void add_state(NodeId input, NodeId next) {
    const StateLink link{input, next};
    add_states({&link, 1});
  }

  /// The same for many, in one pass over the inputs.
  constexpr void add_states(std::span<const StateLink> links) {
    for (const auto& [input, next] : links) {
      require_node(input);
      require_node(next);
      constexpr const char* unequal = "a state and its next value must have the same shape";
      if (nodes[input].info.type == nodes[next].info.type &&
          detail::require_same_shape(shape(input), shape(next), &open, unequal) == nullptr) {
        continue;
      }
      detail::fail("the state '" + std::string(name(input)) + "' is " + to_name(nodes[input].info).str() +
                   ", but its next value is " + to_name(nodes[next].info).str());
    }
    detail::turn_into_states(inputs, outputs, links);
  }

  /// Adds a state whose next value is yet to be set in the last of `outputs`.
  constexpr NodeId declare_state(const TensorInfo& info, Range label) {
    const NodeId id = append_port(info, {.name = label, .role = PortRole::state});
    outputs.push_back({.node = id, .name = label, .role = PortRole::state, .awaits_update = true});
    return id;
  }

  /// The input that tells how many steps are filled of a block that has room for `block_steps`.
  INGOT_ABI_TAG constexpr NodeId filled_steps(int block_steps) {
    for (int i = inputs.size() - 1; i >= 0 && inputs[i].role == PortRole::filled_steps; --i) {
      if (inputs[i].block_steps == block_steps) return inputs[i].node;
    }
    return append_port({},
                       {.name = intern("filled steps"), .role = PortRole::filled_steps, .block_steps = block_steps});
  }

  /// The place of the input or output with this name. It is -1 if there is none, or if different tensors have the name.
  constexpr int find(const List<Port>& ports, std::string_view label, PortRole role = PortRole::plain) const {
    int found = -1;
    for (int i = 0; i < ports.size(); ++i) {
      if (ports[i].role != role || text(ports[i].name) != label) continue;
      if (found >= 0 && before_copies(ports[i].node) != before_copies(ports[found].node)) return -1;
      if (found < 0) found = i;
    }
    return found;
  }

  /// Reports a name that `find` did not find, with those that there are.
  [[noreturn]] void reject_name(const List<Port>& ports, const char* kind, std::string_view label,
                                PortRole role = PortRole::plain) const {
    std::string names;
    for (const Port& port : ports) {
      if (port.role != role) continue;
      if (text(port.name) == label) detail::fail(detail::joined({"more than one ", kind, " is named '", label, "'"}));
      names += detail::joined({" '", text(port.name), "'"});
    }
    detail::fail(
        detail::joined({"there is no ", kind, " named '", label, "'; the graph has", names.empty() ? " none" : names}));
  }

  /// `add` without the checks, for callers that know the output.
  constexpr NodeId append(const Layer& layer, const TensorInfo& info, const NodeId* from, int count, Range label = {}) {
    const NodeId id = nodes.size();
    const bool is_input = count == 0 && layer.is<Input>();
    bool constant = !is_input;
    for (int i = 0; constant && i < count; ++i) constant = nodes[from[i]].constant;
    if (constant && (count > 0 || !open.empty())) {
      constant = !detail::is_control(layer) && (open.empty() || !detail::has_open_attribute(layer));
    }
    nodes.push_back({.layer = layer,
                     .info = info,
                     .inputs = {edges.size(), count},
                     .name = label,
                     .constant = constant,
                     .guard = constant ? Extent(1) : open.guard});
    if (!open.empty()) name_requirements(label);
    edges.append(from, count);
    if (is_input) detail::insert_port(inputs, {id, label});
    return id;
  }

  /// `add_with_weights` without the checks.
  constexpr NodeId append_with_weights(const Layer& layer, const Parameters& parameters, const TensorInfo& info,
                                       NodeId from, const Name& label) {
    NodeId all[1 + std::size(Parameters{}.items)] = {from};
    const int start = chars.size();
    for (int i = 0; i < parameters.count; ++i) {
      const Weight weight = weight_of(parameters, i);
      all[1 + i] = append(weight, weight.info, nullptr, 0, intern(label, parameters.items[i].suffix));
    }
    // The layer's name is the start of its first weight's.
    return append(layer, info, all, 1 + parameters.count, {start, label.size()});
  }

  /// Stores a name in the pool.
  constexpr Range intern(const Name& label, const char* suffix = "") {
    const int start = chars.size();
    chars.append(label.data(), label.size());
    chars.append(suffix, static_cast<int>(__builtin_strlen(suffix)));
    return {start, chars.size() - start};
  }

  /// The types and shapes of some nodes.
  INGOT_ABI_TAG constexpr List<TensorInfo> infos_of(std::span<const NodeId> ids) const {
    List<TensorInfo> infos;
    for (const NodeId id : ids) {
      require_node(id);
      infos.push_back(nodes[id].info);
    }
    return infos;
  }

 private:
  constexpr NodeId append_port(const TensorInfo& info, Port port) {
    port.node = nodes.size();
    nodes.push_back({.layer = Input{info}, .info = info, .inputs = {edges.size(), 0}, .name = port.name});
    detail::insert_port(inputs, port);
    return port.node;
  }

  /// Those that have been noted since the last layer belong to this one.
  INGOT_ABI_TAG constexpr void name_requirements(Range label) {
    for (; named_requirements < open.requirements.size(); ++named_requirements) {
      open.requirements[named_requirements].layer = label;
    }
  }

  /// The node whose values an output has. One that is listed twice is a copy the second time.
  INGOT_ABI_TAG constexpr NodeId before_copies(NodeId id) const {
    while (nodes[id].layer.is<Copy>()) id = input(id, 0);
    return id;
  }

  INGOT_ABI_TAG constexpr void require_node(NodeId id) const {
    if (id < 0 || id >= nodes.size()) detail::fail("node " + detail::decimal(id) + " is not in the graph");
  }

  [[noreturn]] static void reject(const char* kind, const char* error, InputInfos infos, const Name& label) {
    detail::fail((label.size() > 0 ? "layer '" + label.str() + "', " : "") + detail::explain(kind, error, infos).str());
  }
};

/// What a graph function is given to record into.
using Builder = Graph;

inline namespace INGOT_ABI {

/// The graph that a graph function records.
constexpr Graph record(auto&& build) {
  Graph graph;
  build(graph);
  return graph;
}

}  // namespace INGOT_ABI
}  // namespace ingot
