// Works out the present extents of an open plan, one stage at a time, and writes them into an instance's copy of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ingot/network/open/failure.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The nodes from one step that sets symbols to the next, which is the last of them.
struct Stage {
  NodeId begin = 0;
  NodeId end = 0;
  std::vector<int> formulas = {};      ///< Those that become known as it starts.
  std::vector<int> requirements = {};  ///< Likewise.
};

class ExtentSolver {
 public:
  explicit ExtentSolver(const Plan& shared)
      : plan_(shared),
        values_(formulas(), &Formula::typical),
        sources_(formulas().size(), {}),
        changes_(plan_.graph.size(), 1) {
    find_sites();
    find_stages();
    for (int input = 0; input < plan_.graph.input_count(); ++input) {
      const Shape symbols = declared(input);
      for (int axis = 0; axis < symbols.rank; ++axis) {
        if (!symbols.at(axis).is_open()) continue;
        input_symbols_.push_back(symbols.at(axis).formula());
        sources_[input_symbols_.back()] = {input, axis};
      }
    }
  }
  ExtentSolver(const ExtentSolver&) = delete;  // Its sites point into its plan.
  ExtentSolver& operator=(const ExtentSolver&) = delete;

  Plan& plan() { return plan_; }
  const Plan& plan() const { return plan_; }
  const FormulaValues& values() const { return values_; }
  const std::vector<Stage>& stages() const { return stages_; }
  std::string text_of(const Failure& failure) const { return FailureText(plan_, values_, sources_).of(failure).str(); }

  /// Whether a node's guard lets it run. Its stage must have begun.
  bool runs(NodeId id) const { return values_(plan_.graph[id].guard) != 0; }
  /// A number that rises whenever the extents of a node or of its inputs change.
  std::uint64_t version(NodeId id) const {
    std::uint64_t latest = changes_[id];
    for (const NodeId input : plan_.graph.inputs_of(id)) latest = std::max(latest, changes_[input]);
    return latest;
  }

  /// A range starts at its bound, and any other open axis at 1 or the least that it takes.
  Shape first_shape(int input) const {
    Shape shape = declared(input);
    for (int axis = 0; axis < shape.rank; ++axis) {
      const auto [least, most] = plan_.graph.open.bounds(shape.at(axis));
      shape.set(axis, static_cast<int>(most < max_elements ? most : std::max<std::int64_t>(least, 1)));
    }
    return within_limits(shape) ? shape : plan_.graph.shape(plan_.graph.inputs[input].node);
  }

  /// The symbols and numbers of an input's shape.
  Shape declared(int input) const {
    return plan_.open_nodes[plan_.graph.inputs[input].node].layer.as<Input>().info.shape;
  }

  /// Returns whether that is a change.
  bool set_shape(NodeId id, const Shape& shape) {
    if (plan_.graph.shape(id) == shape) return false;
    plan_.graph.nodes[id].info.shape = shape;
    changes_[id] = ++clock_;
    return true;
  }

  /// Gives a symbol the value that the node `finder` has found. Sets `changed` if it had another.
  Failure set_symbol(Extent symbol, std::int64_t value, NodeId finder, bool& changed) {
    value = saturated(value);
    if (!plan_.graph.open.bounds(symbol).holds(value)) return {Failure::Kind::out_of_bounds, finder, symbol, value};
    if (symbol.is_open()) changed = std::exchange(values_[symbol.formula()], value) != value || changed;
    return {};
  }

  /// Works out a stage's formulas, and checks what is required of them.
  Failure begin_stage(int index) {
    if (index == 0) read_inputs();
    for (const int formula : stages_[index].formulas) values_.update(formulas(), formula);
    for (const int place : stages_[index].requirements) {
      const Requirement& each = plan_.graph.open.requirements[place];
      if (values_(each.guard) != 0 && !is_met(each.demand, values_(each.left), values_(each.right))) {
        return {Failure::Kind::requirement, place};
      }
    }
    return {};
  }

  /// Writes the present extents into a node.
  Failure update(NodeId id) {
    bool changed = false;
    bool fits = true;
    for (int i = first_sites_[id]; i < first_sites_[id + 1]; ++i) {
      const std::int64_t value = values_(sites_[i].extent);
      const auto narrow = static_cast<int>(std::clamp(value, -max_elements, max_elements));
      fits = fits && narrow == value;
      changed = std::exchange(*sites_[i].place, narrow) != narrow || changed;
    }
    if (changed) changes_[id] = ++clock_;
    if (fits && within_limits(plan_.graph.shape(id)) && is_addressable(plan_.graph[id].info)) return {};
    make_empty(id);
    return {Failure::Kind::too_large, id};
  }

  /// For a node whose extents are not known, so that nobody reads past its buffer.
  void make_empty(NodeId id) {
    Shape shape = plan_.open_nodes[id].info.shape;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (shape.at(axis).is_open()) shape.set(axis, 0);
    }
    set_shape(id, shape);
  }

  /// Gives every node the extents that follow from `choose(formula index, its bounds)` for each symbol, whether or not
  /// they meet the requirements.
  void sample(const auto& choose) {
    for (int i = 0; i < formulas().size(); ++i) {
      const Formula& formula = formulas()[i];
      if (formula.kind == FormulaKind::symbol) values_[i] = choose(i, Interval{formula.least, formula.most});
      values_.update(formulas(), i);
    }
    for (NodeId id = 0; id < plan_.graph.size(); ++id) {
      if (!plan_.graph[id].varies) continue;
      plan_.graph.nodes[id] = sampled(plan_.open_nodes[id], values_);
      changes_[id] = ++clock_;
    }
  }

  /// The formula index of each symbol that an input sets.
  std::span<const int> input_symbols() const { return input_symbols_; }

 private:
  /// A number in the plan that follows a formula.
  struct Site {
    int* place = nullptr;
    Extent extent = {};
  };

  const List<Formula>& formulas() const { return plan_.graph.open.formulas; }

  void find_sites() {
    const auto note = [this](int& code) {
      if (Extent::of_code(code).is_open()) sites_.push_back({&code, Extent::of_code(code)});
    };
    for (NodeId id = 0; id < plan_.graph.size(); ++id) {
      first_sites_.push_back(sites_.size());
      Node& node = plan_.graph.nodes[id];
      if (!node.varies || plan_.graph.is<Input>(id)) continue;
      const Node typical = std::exchange(node, plan_.open_nodes[id]);
      visit_shape(node.info.shape, note);
      visit_extents(node.layer, note, [](int& /*symbol*/) {});
      node = typical;
    }
    first_sites_.push_back(sites_.size());
  }

  void find_stages() {
    const Graph& graph = plan_.graph;
    List<int> stage_after(graph.size(), 0);
    List<bool> is_needed(formulas().size(), false);
    const auto need = [&is_needed](Extent extent) {
      if (extent.is_open()) is_needed[extent.formula()] = true;
    };
    stages_.emplace_back();
    for (NodeId id = 0; id < graph.size(); ++id) {
      need(graph[id].guard);
      stages_.back().end = id + 1;
      if (!ends_stage(graph[id].layer)) continue;
      stage_after[id] = static_cast<int>(stages_.size());
      stages_.push_back({id + 1, id + 1});
    }
    const List<NodeId> setters = last_setters(graph, plan_.open_nodes);
    const auto stage_of = [&](Extent extent) {
      return extent.is_open() && setters[extent.formula()] >= 0 ? stage_after[setters[extent.formula()]] : 0;
    };
    for (const Site& site : sites_) need(site.extent);
    for (int i = 0; i < graph.open.requirements.size(); ++i) {
      const Requirement& each = graph.open.requirements[i];
      for (const Extent extent : {each.left, each.right, each.guard}) need(extent);
      stages_[std::max({stage_of(each.left), stage_of(each.right), stage_of(each.guard)})].requirements.push_back(i);
    }
    mark_operands(formulas(), is_needed);
    for (int i = 0; i < formulas().size(); ++i) {
      if (is_needed[i]) stages_[stage_of(Extent::of_formula(i))].formulas.push_back(i);
    }
  }

  void read_inputs() {
    for (const int symbol : input_symbols_) {
      const auto [input, axis] = sources_[symbol];
      values_[symbol] = plan_.graph.shape(plan_.graph.inputs[input].node)[axis];
    }
  }

  Plan plan_;
  FormulaValues values_;
  List<InputAxis> sources_;      // By formula.
  List<std::uint64_t> changes_;  // By node: the clock when its extents last changed.
  std::uint64_t clock_ = 1;
  List<Site> sites_;
  List<int> first_sites_;  // By node.
  std::vector<Stage> stages_;
  std::vector<int> input_symbols_;
};

}  // namespace ingot::inline INGOT_ABI::detail
