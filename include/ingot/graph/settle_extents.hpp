// Simplifies a graph's open extents with all that its layers require of them, and fixes those that must be fixed.
#pragma once

#include <utility>

#include "ingot/graph/open_extents.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Carries the formulas of one pool over into another, and simplifies them on the way.
class FormulaMap {
 public:
  /// `given` has an extent of `to` for some symbols, and -1 for those that stay symbols. `same_as` has, for some
  /// formulas, an earlier one or a number to stand for them, and is -1 elsewhere.
  constexpr FormulaMap(const FormulaPool& from, FormulaPool& to, const List<Extent>& given, const List<Extent>& same_as)
      : to_(&to) {
    for (int i = 0; i < from.formulas.size(); ++i) {
      own_.push_back(given[i] != -1 ? given[i] : carried(from.formulas[i]).stored_in(to));
      used_.push_back(same_as[i] != -1 ? (*this)(same_as[i]) : own_[i]);
    }
  }

  constexpr Extent operator()(Extent extent) const { return extent.is_open() ? used_[extent.formula()] : extent; }
  /// The formula itself, and not what stands for it.
  constexpr Extent own(Extent extent) const { return extent.is_open() ? own_[extent.formula()] : extent; }

  constexpr void apply(Node& node) const {
    const auto used = [this](int& code) { code = Extent(Amount(to_, (*this)(Extent::of_code(code)))).code; };
    visit_shape(node.info.shape, used);
    visit_extents(node.layer, used, [this](int& code) { code = own(Extent::of_code(code)).code; });
    used(node.guard.code);
  }

  /// Notes a requirement in the new pool, unless it is certain there. Returns false if no run can meet it.
  constexpr bool add(Requirement requirement, Extent outer_guard = 1) const {
    const Amount left(to_, own(requirement.left));
    const Amount right(to_, own(requirement.right));
    const Amount guard = Amount(to_, (*this)(requirement.guard)) * Amount(to_, outer_guard);
    const bool is_certain = requirement.demand == Demand::at_least
                                ? never_exceeds(right, left)
                                : left == right || (requirement.demand == Demand::broadcasts && left == 1);
    if (is_certain || guard == 0) return true;
    requirement.left = left.stored_in(*to_);
    requirement.right = right.stored_in(*to_);
    requirement.guard = guard;
    to_->requirements.push_back(requirement);
    return left.is_open() || right.is_open() || guard.is_open();
  }

 private:
  constexpr Amount carried(const Formula& formula) const {
    if (formula.least == formula.most) return formula.least;
    if (formula.kind == FormulaKind::symbol) {
      const Extent symbol = to_->symbol(formula.least, formula.most, formula.typical);
      to_->formulas[symbol.formula()].is_batch = formula.is_batch;
      return {to_, symbol};
    }
    const Amount a(to_, (*this)(formula.a));
    const Amount b(to_, (*this)(formula.b));
    switch (formula.kind) {
      case FormulaKind::sum: return a + b;
      case FormulaKind::product: return a * b;
      case FormulaKind::quotient: return a / b;
      case FormulaKind::minimum: return smaller(a, b);
      case FormulaKind::maximum: return larger(a, b);
      case FormulaKind::broadcast:
        if (!a.is_open() || !b.is_open()) return a == 1 || (a.is_open() && b != 1) ? b : a;
        return commutative(formula.kind, a, b);
      default: return choose(a, b, Amount(to_, (*this)(formula.c)));
    }
  }

  FormulaPool* to_;
  List<Extent> own_;
  List<Extent> used_;
};

/// Where two extents must always be equal, the earlier stands for the later. An input's axis cannot stand on a symbol
/// that a step finds, as it is needed sooner.
constexpr List<Extent> equal_formulas(const Graph& graph) {
  const FormulaPool& pool = graph.open;
  const List<NodeId> setters = last_setters(graph, graph.nodes);
  List<Extent> same_as(pool.formulas.size(), -1);
  for (const Requirement& requirement : pool.requirements) {
    if (requirement.demand != Demand::equal || requirement.guard != 1) continue;
    const Extent kept = plainer(requirement.left, requirement.right);
    const Extent dropped = kept == requirement.left ? requirement.right : requirement.left;
    if (!dropped.is_open() || (kept.is_open() && setters[kept.formula()] > setters[dropped.formula()])) continue;
    if (same_as[dropped.formula()] == -1) same_as[dropped.formula()] = kept;
  }
  return same_as;
}

/// Where a `ReadExtents` must find one number, gives it a symbol with that for both bounds, so that runs check it.
constexpr void keep_symbols(Node& node, FormulaPool& pool) {
  auto layer = node.layer.as<ReadExtents>();
  for (int i = 0; i < layer.symbols.rank; ++i) {
    if (!layer.symbols.at(i).is_open()) layer.symbols.set(i, pool.symbol(layer.symbols[i], layer.symbols[i]));
  }
  node.layer = Layer(layer);
}

/// Returns a graph with the same nodes, in which the extents that are known to be equal are the same.
constexpr Graph settle_extents(const Graph& graph) {
  Graph settled = graph;
  settled.open = {};
  settled.open.is_strict = graph.open.is_strict;
  const FormulaMap map(graph.open, settled.open, List<Extent>(graph.open.formulas.size(), -1), equal_formulas(graph));
  for (const Requirement& requirement : graph.open.requirements) {
    if (!map.add(requirement)) fail(joined({"layer '", graph.text(requirement.layer), "': ", requirement.sentence}));
  }
  settled.named_requirements = settled.open.requirements.size();
  bool is_open = !settled.open.requirements.empty();
  for (NodeId id = 0; id < settled.size(); ++id) {
    Node& node = settled.nodes[id];
    if (node.constant) continue;
    map.apply(node);
    // An extent that has become a number was not counted when its node was checked.
    const char* error = node.guard != 0 ? check_size(node.info.shape) : nullptr;
    if (error != nullptr) fail(joined({"layer '", settled.name(id), "': ", error}));
    if (settled.is<ReadExtents>(id) && node.guard != 0) keep_symbols(node, settled.open);
    if (settled.is<Either>(id) && !settled.as<Either>(id).condition.is_open()) {
      node.inputs = {node.inputs.first + (settled.as<Either>(id).condition == 0 ? 1 : 0), 1};
      node.layer = Layer(Reshape{node.info.shape});
    }
    is_open = is_open || is_control(node.layer) || has_open_attribute(node.layer) || node.guard.is_open();
    node.constant =
        !settled.is<Input>(id) && !is_control(node.layer) && !has_open_attribute(node.layer) && node.guard != 0;
    for (const NodeId input : settled.inputs_of(id)) node.constant = node.constant && settled[input].constant;
  }
  if (!is_open) settled.open = {};
  return settled;
}

/// Fixes at 1 each open batch that an extent depends on. Returns whether the extent is then fixed.
constexpr bool fix_batches_in(FormulaPool& pool, Extent extent) {
  if (!extent.is_open()) return true;
  List<bool> marked(pool.formulas.size(), false);
  marked[extent.formula()] = true;
  mark_operands(pool.formulas, marked);
  for (int i = 0; i < marked.size(); ++i) {
    if (marked[i] && pool.formulas[i].is_batch) pool.narrow(i, pool.formulas[i].typical, pool.formulas[i].typical);
  }
  return !Amount(&pool, extent).is_open();
}

}  // namespace detail

/// The graph with each batch that a model's file left open fixed at 1. Ranges and other open extents stay.
constexpr Graph with_fixed_batch(Graph graph) {
  if (graph.open.empty()) return graph;
  for (int i = 0; i < graph.open.formulas.size(); ++i) {
    if (graph.open.formulas[i].is_batch) detail::fix_batches_in(graph.open, Extent::of_formula(i));
  }
  return detail::settle_extents(graph);
}

}  // namespace ingot::inline INGOT_ABI
