// A model under construction: a graph, its named constants, and the values of constant nodes on demand.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ingot/formats/import/checks.hpp"
#include "ingot/formats/import/constant_values.hpp"
#include "ingot/formats/import/dependence.hpp"
#include "ingot/formats/import/numbers.hpp"
#include "ingot/formats/import/open_values.hpp"
#include "ingot/formats/model.hpp"
#include "ingot/graph/random_key.hpp"
#include "ingot/graph/settle_extents.hpp"
#include "ingot/graph/unused_stages.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Nodes that no output needs are dropped at the end, so shape arithmetic and matched patterns leave no trace.
class ModelBuilder {
 public:
  /// While one lives, the nodes that are added run only where a condition holds.
  class Branch {
   public:
    Branch(ModelBuilder& model, const Amount& condition)
        : model_(model),
          outer_(model.pool().guard),
          own_(model.amount(outer_) * condition),
          mark_(model.open_values_.mark()),
          loops_(model.round_counters_.size()),
          remembered_(model.remembered_keys_.size()) {
      model.pool().guard = own_;
    }
    Branch(const Branch&) = delete;
    Branch& operator=(const Branch&) = delete;
    ~Branch() {
      model_.pool().guard = outer_;
      model_.open_values_.forget(mark_);
      model_.round_counters_.resize(loops_);
      for (auto& keys = model_.remembered_keys_; keys.size() > remembered_; keys.pop_back())
        model_.remembered_.erase(keys.back());
    }
    Extent guard() const { return own_; }

   private:
    ModelBuilder& model_;
    Extent outer_;
    Extent own_;
    std::size_t mark_;
    std::size_t loops_;
    std::size_t remembered_;
  };

  const Graph& graph() const { return graph_; }
  // These return copies, as adding a node moves the others.
  TensorInfo info(NodeId id) const { return graph_[id].info; }
  Shape shape(NodeId id) const { return graph_[id].info.shape; }
  ElementType type(NodeId id) const { return graph_[id].info.type; }
  bool is_constant(NodeId id) const { return graph_[id].constant; }
  /// Whether a tensor is empty on every run. It is then a `constant`, unless it has open extents too.
  bool is_empty(NodeId id) const { return graph_.shape(id).has_size(0); }

  FormulaPool& pool() { return graph_.open; }
  bool has_open_batch() const { return std::ranges::any_of(graph_.open.formulas, &Formula::is_batch); }
  Amount amount(Extent extent) { return graph_.amount(extent); }
  Amount extent(NodeId id, int axis) { return amount(shape(id).at(axis)); }
  Amount count(NodeId id) { return count_of(shape(id), &pool()); }
  Amount count(NodeId id, int first, int last) { return count_of(shape(id), &pool(), first, last); }
  Amounts extents(const Shape& shape) {
    Amounts all;
    for (int axis = 0; axis < shape.rank; ++axis) all.push_back(amount(shape.at(axis)));
    return all;
  }

  /// Names the nodes that are added from now on.
  void set_label(std::string label) {
    require_name(label);
    label_ = std::move(label);
  }
  const std::string& label() const { return label_; }

  /// Adds a layer or a composite, and throws `Error` if it does not fit its inputs. Inputs of f32 beside those of
  /// f64, such as a format's float attributes, are widened.
  template <class L>
  NodeId add(const L& layer, std::span<const NodeId> inputs) {
    require_room();
    const List<TensorInfo> infos = graph_.infos_of(inputs);
    const char* error = nullptr;
    if constexpr (Composite<L>) {
      error = check_composite(layer, {infos, &pool()});
      if (error == nullptr) return simplest(graph_.add(layer, inputs, label_));
    } else {
      const Inferred result = infer(layer, {infos, &pool()});
      error = result.error;
      if (error == nullptr) return append(layer, result.info, inputs);
    }
    const std::vector<NodeId> wide = widened(inputs);
    if (std::ranges::equal(wide, inputs)) fail(explain(kind_of_either(layer), error, infos).str());
    return add(layer, std::span(wide));
  }
  NodeId add(const auto& layer, std::initializer_list<NodeId> inputs) {
    return add(layer, std::span(inputs.begin(), inputs.size()));
  }

  /// An input of the graph, or the constant that the options put in its place. It becomes the label.
  NodeId add_input(const std::string& name, const TensorInfo& info, const ImportOptions& options = {}) {
    require_room();
    set_label(name);
    const auto given = options.constants.find(name);
    if (given == options.constants.end()) {
      // An empty one has no values to wait for, as with a first cache of keys.
      if (within_limits(info.shape) && info.shape.has_size(0)) return constant(name, TensorData(info));
      const auto fill = options.fills.find(name);
      return fill == options.fills.end() ? graph_.add_input(info, name) : filled_input(info, fill->second);
    }
    if (given->second.info() != info) {
      fail("input '" + name + "' must be " + to_name(info).str() + ", not " + to_name(given->second.info()).str());
    }
    return constant(name, given->second);
  }
  void add_output(const std::string& name, NodeId id) {
    require_room();
    graph_.add_output(id, name);
  }

  void add_state(NodeId input, NodeId next) { states_.push_back({input, next}); }

  /// Random numbers in a stream of their own, which a file's `seed` for them changes too.
  NodeId draw(const Shape& shape, Distribution distribution, std::uint32_t seed = 0) {
    if (!key_) {
      const Extent guard = std::exchange(pool().guard, 1);
      key_ = graph_.add_input(RandomValues::key, RandomValues::key_name);
      pool().guard = guard;
    }
    std::vector<NodeId> inputs = round_counters_;
    inputs.insert(inputs.begin(), *key_);
    return add(RandomValues{shape, distribution, (std::uint64_t{seed} << 32) + draws_++},
               std::span<const NodeId>(inputs));
  }
  std::uint64_t draws() const { return draws_; }
  /// Makes what is drawn differ with a loop's counter, until the present `Branch` ends.
  void count_rounds_by(NodeId counter) { round_counters_.push_back(counter); }

  /// Adds a weight, which shares `values`. Its name is made unique. Halves give an f32 node.
  NodeId constant(const std::string& name, const TensorData& values) {
    const TensorInfo info{computed_as(values.info().type), values.shape()};
    require_room();
    require_name(name);
    weight_bytes_ += values.info().bytes();
    require_at_most(weight_bytes_, max_constant_bytes, "bytes of constants");
    const std::string unique = unused_name(name);
    weights_.set(unique, values);
    return graph_.append(Weight{info}, info, nullptr, 0, graph_.intern(unique));
  }
  /// Adds a weight that is named after the current label.
  NodeId constant(const TensorData& values) { return constant(label_ + ".constant", values); }
  NodeId scalar(float value) { return add(Fill{{}, value}, {}); }

  /// The values of a constant node, which the reference back end works out once. `what` names it in the error.
  TensorData value(NodeId id, const std::string& what = "an input") {
    if (!is_constant(id)) fail(what + " must be known at import, but " + dependence(graph_, id));
    return values_.of(id, graph_, weights_);
  }
  std::vector<std::int64_t> integers(NodeId id, const std::string& what = "an input") {
    return numbers_of<std::int64_t>(listed(id, what));
  }
  std::vector<float> reals(NodeId id, const std::string& what = "an input") {
    return numbers_of<float>(listed(id, what));
  }

  /// The values of a list of integers, which may depend on extents or on data. `what` names it in an error.
  Amounts amounts(NodeId id, const std::string& what = "an input") {
    if (is_constant(id)) return constant_amounts(id, what);
    if (!is_short_list(info(id)))
      fail(what + " must be a short list of integers with a fixed length, not " + to_name(info(id)).str());
    return open_values_.of(
        graph_, id, [&](NodeId constant) { return constant_amounts(constant, what); }, graph_.intern(label_));
  }
  /// Whether constants and extents alone set a node's values.
  bool follows_extents(NodeId id) const { return is_constant(id) || open_values_.find(id) != nullptr; }

  /// New symbols with these bounds, which a run reads from the first elements of a node.
  Amounts read(NodeId id, const std::vector<Interval>& bounds) {
    require_room();
    return OpenValues::read(graph_, id, bounds, graph_.intern(label_));
  }

  /// A list of i64 with these values.
  NodeId list(const Amounts& values) {
    if (std::ranges::none_of(values, &Amount::is_open)) {
      std::vector<std::int64_t> numbers(values.size());
      std::ranges::transform(values, numbers.begin(), &Amount::fixed);
      return constant(TensorData(Shape{to_int(std::ssize(values))}, numbers));
    }
    const auto middle = values.begin() + std::min<std::ptrdiff_t>(std::ssize(values), max_rank);
    if (middle != values.end()) return add(Concat{}, {list({values.begin(), middle}), list({middle, values.end()})});
    Extents layer;
    for (const Amount& value : values) layer.values.push_back(value);
    const NodeId id = add(layer, {});
    open_values_.set(id, values);
    return id;
  }

  /// Fails with the sentence, now or on the run where the two differ.
  void require_equal(const Amount& a, const Amount& b, const char* sentence) {
    if (detail::require_equal(a, b, sentence) != nullptr) fail(sentence);
  }
  void require_at_least(const Amount& a, const Amount& b, const char* sentence) {
    if (detail::require_at_least(a, b, sentence) != nullptr) fail(sentence);
  }

  void require_multiple(const Amount& a, const Amount& divisor, const char* sentence) {
    if (detail::require_multiple(a, divisor, sentence) != nullptr) fail(sentence);
  }
  void require_shape(NodeId id, const Shape& wanted, const char* sentence) {
    if (require_same_shape(shape(id), wanted, &pool(), sentence) != nullptr) fail(sentence);
  }

  /// `x` under a shape in which one axis has the extent that a layer needs, as its weights imply.
  NodeId with_extent(NodeId x, int axis, const Amount& wanted, const char* sentence) {
    require_equal(extent(x, axis), wanted, sentence);
    Shape fixed = shape(x);
    fixed.set(axis, wanted);
    return view_unchecked(x, fixed);
  }
  /// A reshape to extents that the caller knows to be the same.
  NodeId view_unchecked(NodeId x, const Shape& same) {
    return same == shape(x) ? x : append(Reshape{same}, {type(x), same}, {&x, 1});
  }

  void set_inputs(NodeId id, std::span<const NodeId> inputs) {
    graph_.nodes[id].inputs = {graph_.edges.size(), static_cast<int>(inputs.size())};
    graph_.edges.append(inputs.data(), static_cast<int>(inputs.size()));
  }

  /// `make()`, or what that gave for the same node before. So one mask gives one symbol, however often it is searched.
  NodeId remembered(NodeId key, const auto& make) {
    if (!remembered_.contains(key)) {
      remembered_.emplace(key, make());
      remembered_keys_.push_back(key);
    }
    return remembered_.at(key);
  }

  /// These two add nothing where they would change nothing.
  NodeId reshape(NodeId id, const Shape& wanted) {
    if (wanted == shape(id)) return id;
    return add(Reshape{wanted}, {id});
  }
  NodeId transpose(NodeId id, const Shape& permutation) {
    bool identity = permutation.rank == shape(id).rank;
    for (int axis = 0; axis < permutation.rank; ++axis) identity = identity && permutation[axis] == axis;
    return identity ? id : add(Transpose{permutation}, {id});
  }

  /// The inputs, and the nodes and weights that the outputs need.
  Model finish() {
    if (key_) add_state(*key_, add_next_key(graph_, *key_));
    graph_.add_states(std::exchange(states_, {}));
    if (!pool().empty()) drop_unused_stages(graph_, /*is_settled=*/false);
    const std::vector<bool> live = live_nodes();
    Model model;
    model.graph.open = pool();
    for (Requirement& each : model.graph.open.requirements) each.layer = model.graph.intern(graph_.text(each.layer));
    model.graph.named_requirements = pool().requirements.size();
    std::vector<NodeId> renumbered(live.size());
    std::uint64_t constant_bytes = 0;
    std::map<std::string, NodeId> lists;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!live[id]) continue;
      if (is_constant(id) && !graph_.is<Reshape>(id)) constant_bytes += info(id).bytes();
      require_at_most(constant_bytes, max_constant_bytes, "bytes of constants");
      require_at_most(model.graph.chars.size(), max_text_bytes, "bytes in all names");
      if (const NodeId twin = first_equal_list(id, lists); twin != id) {
        renumbered[id] = renumbered[twin];
        continue;
      }
      const std::string name(graph_.name(id));
      std::vector<NodeId> inputs;
      for (const NodeId input : graph_.inputs_of(id)) inputs.push_back(renumbered[input]);
      if (graph_.is<Weight>(id)) model.weights.set(name, weights_.at(name));
      model.graph.open.guard = graph_[id].guard;
      renumbered[id] = model.graph.append(graph_[id].layer, info(id), inputs.data(), static_cast<int>(inputs.size()),
                                          model.graph.intern(name));
    }
    std::vector<StateLink> links;
    for (int states = 0; const Port& port : graph_.outputs) {
      if (port.role == PortRole::state) {
        links.push_back({renumbered[graph_.state(states++).node], renumbered[port.node]});
      } else {
        model.graph.add_output(renumbered[port.node], graph_.text(port.name));
      }
    }
    model.graph.open.guard = 1;
    model.graph.add_states(links);
    if (!pool().empty()) model.graph = settle_extents(model.graph);
    return model;
  }

 private:
  void require_room() const {
    require_at_most(graph_.size() + 1, max_nodes, "nodes");
    require_at_most(graph_.edges.size(), max_edges, "inputs of nodes");
    require_at_most(graph_.chars.size(), max_text_bytes, "bytes in all names");
  }

  NodeId filled_input(const TensorInfo& info, double value) {
    const bool fits = info.type == ElementType::boolean
                          ? value == 0 || value == 1
                          : is_real(info.type) || static_cast<double>(reference::saturate(value, info.type)) == value;
    if (!fits) fail("input '" + label_ + "' is " + to_name(info).str() + ", and cannot hold the number given for it");
    return add(Fill{info.shape, value, computed_as(info.type)}, {});
  }

  /// A value that is about to be copied into a list of numbers.
  TensorData listed(NodeId id, const std::string& what) {
    if (is_constant(id)) values_.count_listing(info(id).size());
    return value(id, what);
  }

  Amounts constant_amounts(NodeId id, const std::string& what) {
    const std::vector<std::int64_t> numbers = integers(id, what);
    return {numbers.begin(), numbers.end()};
  }

  static const char* kind_of_either(const Layer& layer) { return kind_of(layer); }
  static const char* kind_of_either(const Composite auto& composite) { return composite.kind(); }

  NodeId append(const Layer& layer, const TensorInfo& result, std::span<const NodeId> inputs) {
    return simplest(
        graph_.append(layer, result, inputs.data(), static_cast<int>(inputs.size()), graph_.intern(label_)));
  }

  /// A new node, or a constant in its place if it is empty or takes only fixed extents from a shape.
  NodeId simplest(NodeId id) {
    if (is_control(graph_[id].layer)) return id;
    if (is_empty(id) && !shape(id).is_open()) {
      if (computed_as(type(id)) == type(id)) return constant(TensorData(info(id)));
      return graph_.add(Fill{shape(id), 0, type(id)}, {}, label_);  // A weight of halves would be widened.
    }
    const Amounts* values =
        open_values_.follow(graph_, id, [this](NodeId input) { return constant_amounts(input, "an input"); });
    if (values == nullptr || std::ranges::any_of(*values, &Amount::is_open)) return id;
    const NodeId numbers = reshape(list(*values), shape(id));
    return type(id) == ElementType::i64 ? numbers : add(Cast{type(id)}, {numbers});
  }

  /// The nodes, with those of f32 cast to f64 if any is f64.
  std::vector<NodeId> widened(std::span<const NodeId> inputs) {
    std::vector<NodeId> result(inputs.begin(), inputs.end());
    if (std::ranges::none_of(result, [this](NodeId id) { return type(id) == ElementType::f64; })) return result;
    for (NodeId& id : result) {
      if (type(id) == ElementType::f32) id = append(Cast{ElementType::f64}, {ElementType::f64, shape(id)}, {&id, 1});
    }
    return result;
  }

  std::string unused_name(const std::string& name) {
    std::string unique = name;
    while (unique.empty() || weights_.contains(unique)) unique = name + "." + std::to_string(++name_uses_[name]);
    return unique;
  }

  /// Whether a node is the end of a computation on constants so small that its value is plainer to read.
  bool is_worth_folding(NodeId id) const {
    constexpr std::size_t small = 8;
    const bool is_scalar = shape(id).rank == 0 && type(id) == ElementType::f32;
    return is_constant(id) && (graph_[id].inputs.count > 0 || is_scalar) && info(id).size() <= small &&
           (type(id) == ElementType::f32 || !is_real(type(id)));
  }

  void fold(NodeId id) {
    const TensorData folded = value(id);
    Node& node = graph_.nodes[id];
    node.inputs.count = 0;
    if (node.info.type == ElementType::f32 && node.info.size() == 1) {
      node.layer = Fill{node.info.shape, folded.values()[0]};
      return;
    }
    const std::string name = unused_name(std::string(graph_.name(id)));
    weights_.set(name, folded);
    node.layer = Weight{node.info};
    node.name = graph_.intern(name);
  }

  /// Patterns for masks look at the single values that a select chooses between.
  void fold_alternatives(NodeId select) {
    for (const NodeId input : graph_.inputs_of(select)) {
      if (graph_.is<Weight>(input) && shape(input).has_size(1) && type(input) == ElementType::f32) fold(input);
    }
  }

  /// Exporters write the same few i64 values anew for each layer. With one node for all, the optimizer can merge what
  /// is computed from them, such as each layer's mask. `seen` has the earlier ones by shape and bytes.
  NodeId first_equal_list(NodeId id, std::map<std::string, NodeId>& seen) const {
    if (!graph_.is<Weight>(id) || type(id) != ElementType::i64 || info(id).size() > max_rank) return id;
    const TensorData& values = weights_.at(graph_.name(id));
    const std::string key = to_name(shape(id)).str().append(values.ref().as<char>(), values.info().bytes());
    return seen.emplace(key, id).first->second;
  }

  std::vector<bool> live_nodes() {
    std::vector<bool> live(graph_.size(), false);
    for (const Port& port : graph_.inputs) live[port.node] = true;
    for (const Port& port : graph_.outputs) live[port.node] = true;
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      live[id] = live[id] || ends_stage(graph_[id].layer);
      if (!live[id]) continue;
      if (is_worth_folding(id)) fold(id);
      if (graph_.is<Select>(id)) fold_alternatives(id);
      for (const NodeId input : graph_.inputs_of(id)) live[input] = true;
    }
    return live;
  }

  Graph graph_;
  Weights weights_{FilterLayout::ohwi};
  std::vector<StateLink> states_;
  ConstantValues values_;
  OpenValues open_values_;
  std::map<NodeId, NodeId> remembered_;
  std::vector<NodeId> remembered_keys_;
  std::map<std::string, int> name_uses_;
  std::string label_;
  std::optional<NodeId> key_;
  std::vector<NodeId> round_counters_;
  std::uint64_t draws_ = 0;
  std::uint64_t weight_bytes_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
