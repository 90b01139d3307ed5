// The formulas of a graph's open extents, each stored once, and what its layers require of them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/tensor/shape.hpp"
#include "ingot/tensor/symbolic/interval.hpp"

namespace ingot::inline INGOT_ABI {

/// It stores what it is given. `Amount` simplifies first, so that equal extents tend to be one formula.
class FormulaPool {
 public:
  /// The typical extent of a symbol that nothing else is known of: an image's side, or a sentence's length.
  static constexpr int usual_extent = 256;

  List<Formula> formulas;
  List<Requirement> requirements;
  /// That of the nodes and requirements which are added from now on. They count only where it is not 0.
  Extent guard = 1;
  /// False while a graph is rewritten: the rules ask nothing new.
  bool takes_requirements = true;
  /// As in a typed graph, only a fixed extent of 1 broadcasts, and two open ones must be equal.
  bool is_strict = false;

  constexpr bool empty() const { return formulas.empty(); }

  constexpr const Formula& operator[](Extent extent) const {
    if (extent.formula() >= formulas.size()) detail::fail("an open extent is not one of this graph's");
    return formulas[extent.formula()];
  }
  /// Whether an extent is a formula of this kind.
  constexpr bool is(Extent extent, FormulaKind kind) const { return extent.is_open() && (*this)[extent].kind == kind; }

  /// What an extent can be on any run.
  constexpr detail::Interval bounds(Extent extent) const {
    if (!extent.is_open()) return {extent.code, extent.code};
    return {(*this)[extent].least, (*this)[extent].most};
  }
  constexpr std::int64_t typical(Extent extent) const {
    return extent.is_open() ? (*this)[extent].typical : extent.code;
  }
  /// A shape at typical extents, of which none is 0.
  constexpr Shape typical(Shape shape) const {
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (!shape.at(axis).is_open()) continue;
      shape.set(axis, static_cast<int>(std::clamp<std::int64_t>(typical(shape.at(axis)), 1, max_elements)));
    }
    return shape;
  }

  /// Counts work, as a file could otherwise make each of a million layers go through a million formulas.
  constexpr void spend(int steps) {
    steps_ += steps;
    if (steps_ > detail::max_formula_steps) detail::fail("simplifying the open extents takes over 2^27 steps");
  }

  /// A new symbol. With `most` at `max_elements` it has no bound.
  constexpr Extent symbol(std::int64_t least, std::int64_t most, std::int64_t typical = usual_extent) {
    const Extent extent = append({.least = least, .most = most, .typical = std::clamp(typical, least, most)});
    notes_.back().symbol = extent.formula();
    return extent;
  }

  /// An extent for any number, also one that is too large to be coded as itself.
  constexpr Extent number(std::int64_t value) {
    if (value >= Extent::lowest_number && value <= -Extent::lowest_number) return static_cast<int>(value);
    return find_or_append({.kind = FormulaKind::number, .least = value, .most = value, .typical = value});
  }

  /// The formula that applies an operation, with no simplifying.
  constexpr Extent operation(FormulaKind kind, Extent a, Extent b, Extent c = 0) {
    Formula formula{kind, a, b, c};
    spend(4);
    derive(formula);
    return find_or_append(formula);
  }

  /// The one symbol that an extent depends on, or -1 if there are several or none.
  constexpr int only_symbol(Extent extent) const {
    return extent.is_open() && extent.formula() < notes_.size() ? std::max(notes_[extent.formula()].symbol, -1) : -1;
  }

  /// Narrows the bounds of a symbol. Formulas that exist keep their form, and `settle_extents` simplifies them.
  constexpr void narrow(int symbol, std::int64_t least, std::int64_t most) {
    Formula& narrowed = formulas[symbol];
    narrowed.least = least;
    narrowed.most = most;
    set_typical(symbol, narrowed.typical);
  }

  /// Sets the value of a symbol that kernels are chosen for, within its bounds.
  constexpr void set_typical(int symbol, std::int64_t value) {
    formulas[symbol].typical = std::clamp(value, formulas[symbol].least, formulas[symbol].most);
    spend(formulas.size() - symbol);
    for (int i = symbol + 1; i < formulas.size(); ++i) derive(formulas[i]);
  }

  /// Halves that value for every symbol.
  constexpr void halve_typical() {
    for (Formula& formula : formulas) {
      if (formula.kind == FormulaKind::symbol && formula.typical > 1)
        formula.typical = std::max(formula.typical / 2, formula.least);
      derive(formula);
    }
  }

  /// Notes a requirement that is neither certain nor impossible.
  constexpr void require(Demand demand, Extent left, Extent right, const char* sentence) {
    constexpr int most_compared = 64;  // Layers in a row ask the same. To miss a twin costs one check more.
    if (!takes_requirements) return;
    for (int i = std::max(requirements.size() - most_compared, 0); i < requirements.size(); ++i) {
      const Requirement& other = requirements[i];
      if (other.demand == demand && other.left == left && other.right == right && other.guard == guard) return;
    }
    requirements.push_back({demand, left, right, guard, sentence});
  }

  /// The least value of an extent's only symbol at which the extent can reach `wanted`.
  constexpr std::int64_t least_to_reach(Extent extent, std::int64_t wanted) {
    const Formula& symbol = formulas[only_symbol(extent)];
    std::int64_t low = symbol.least;
    std::int64_t high = symbol.most;
    if (notes_[extent.formula()].size == largest_walk) return low;
    for (std::int64_t tried = low; low < high; tried = low + (high - low) / 2) {
      spend(notes_[extent.formula()].size);
      if (bounds_for(extent, {symbol.least, tried}).most >= wanted) {
        high = tried;
      } else {
        low = tried + 1;
      }
    }
    return low;
  }

 private:
  static constexpr int largest_walk = 256;
  static constexpr int no_symbol = -1;
  static constexpr int several_symbols = -2;

  /// What only recording needs of a formula.
  struct Note {
    int symbol = no_symbol;
    int size = 1;   ///< Of its tree, up to `largest_walk`.
    int next = -1;  ///< In its bucket.
  };

  constexpr void derive(Formula& formula) const {
    if (formula.kind <= FormulaKind::number) return;
    const auto [least, most] = interval_of(formula.kind, bounds(formula.a), bounds(formula.b), bounds(formula.c));
    formula.least = least;
    formula.most = most;
    formula.typical = detail::value_of(formula.kind, typical(formula.a), typical(formula.b), typical(formula.c));
  }

  constexpr detail::Interval bounds_for(Extent extent, const detail::Interval& symbol) const {
    if (is(extent, FormulaKind::symbol)) return symbol;
    if (only_symbol(extent) < 0) return bounds(extent);
    const Formula& own = (*this)[extent];
    return interval_of(own.kind, bounds_for(own.a, symbol), bounds_for(own.b, symbol), bounds_for(own.c, symbol));
  }

  constexpr int& bucket_of(const Formula& formula) {
    auto hash =
        static_cast<unsigned>(formula.kind == FormulaKind::number ? formula.least : static_cast<int>(formula.kind));
    for (const Extent operand : {formula.a, formula.b, formula.c}) {
      hash = hash * 1000003U + static_cast<unsigned>(operand.code);
    }
    return buckets_[static_cast<int>(hash % static_cast<unsigned>(buckets_.size()))];
  }

  constexpr Extent find_or_append(const Formula& formula) {
    for (int i = buckets_.empty() ? -1 : bucket_of(formula); i >= 0; i = notes_[i].next) {
      const Formula& other = formulas[i];
      if (other.kind == formula.kind && other.a == formula.a && other.b == formula.b && other.c == formula.c &&
          (formula.kind != FormulaKind::number || other.least == formula.least)) {
        return Extent::of_formula(i);
      }
    }
    return append(formula);
  }

  constexpr Extent append(const Formula& formula) {
    if (formulas.size() == Extent::max_formulas) detail::fail("the open extents take over 2^20 formulas");
    Note note;
    for (const Extent operand : {formula.a, formula.b, formula.c}) {
      if (!operand.is_open()) continue;
      const Note& own = notes_[operand.formula()];
      note.size = std::min(note.size + own.size, int{largest_walk});
      if (own.symbol == no_symbol || own.symbol == note.symbol) continue;
      note.symbol = note.symbol == no_symbol ? own.symbol : several_symbols;
    }
    formulas.push_back(formula);
    notes_.push_back(note);
    const bool grows = formulas.size() > buckets_.size();
    if (grows) buckets_ = List<int>(4 * formulas.size() + 13, -1);
    for (int i = grows ? 0 : formulas.size() - 1; i < formulas.size(); ++i) {
      if (formulas[i].kind == FormulaKind::symbol) continue;
      int& bucket = bucket_of(formulas[i]);
      notes_[i].next = bucket;
      bucket = i;
    }
    return Extent::of_formula(formulas.size() - 1);
  }

  List<Note> notes_;
  List<int> buckets_;
  std::int64_t steps_ = 0;
};

}  // namespace ingot::inline INGOT_ABI
