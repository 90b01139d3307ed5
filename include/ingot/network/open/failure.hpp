// Why a run of an open plan stopped. It is noted without allocating, and put into words only when the caller asks.
#pragma once

#include <cstdint>
#include <string>

#include "ingot/graph/open_extents.hpp"
#include "ingot/graph/plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// One axis of one of the caller's inputs.
struct InputAxis {
  int input = -1;
  int axis = 0;
};

struct Failure {
  enum class Kind {
    none,
    requirement,     ///< The `index`-th is not met.
    out_of_bounds,   ///< The node `index` found `value` for the symbol `extent`.
    too_large,       ///< The node `index` would have a negative extent, or too many elements.
    no_kernel,       ///< For the node `index`.
    unequal_rounds,  ///< The `Carried` `index` collects values of different shapes.
    short_input,     ///< The buffer that is bound to the input `index`.
    short_output,
    rounds,  ///< The limit is `value`.
    memory,
  };

  Kind kind = Kind::none;
  int index = 0;
  Extent extent = {};
  std::int64_t value = 0;

  constexpr explicit operator bool() const { return kind != Kind::none; }
  constexpr Status status() const {
    return kind == Kind::none ? Status::ok : kind >= Kind::rounds ? Status::limit_reached : Status::invalid_shape;
  }
};

inline Name port_name(const Graph& graph, const List<Port>& ports, const char* kind, int index) {
  const std::string_view name = graph.text(ports[index].name);
  return name.empty() ? Name(kind) + " " + index : Name(kind) + " '" + name + "'";
}

inline Name axis_name(const Graph& graph, const InputAxis& place) {
  return Name("axis ") + place.axis + " of " + port_name(graph, graph.inputs, "input", place.input);
}

inline Name bounds_text(const Interval& bounds) {
  if (bounds.least == bounds.most) return Name() + bounds.least;
  return bounds.most >= max_elements ? Name("at least ") + bounds.least
                                     : Name("from ") + bounds.least + " to " + bounds.most;
}

/// Throws `Error` if an input whose axes are `declared` cannot have this shape.
inline void require_shape_fits(const Graph& graph, int input, const Shape& declared, const Shape& shape) {
  const auto refuse = [&](const Name& cause) {
    fail((port_name(graph, graph.inputs, "input", input) + " cannot be " + to_name(shape) + ": " + cause).str());
  };
  if (shape.rank != declared.rank) refuse(Name("it has ") + declared.rank + " axes");
  if (!within_limits(shape)) refuse("its extents must be numbers from 0, with at most 2^30 elements in all");
  if (!is_addressable({graph[graph.inputs[input].node].info.type, shape}))
    refuse("it would be larger than this target's address space");
  for (int axis = 0; axis < shape.rank; ++axis) {
    const Interval bounds = graph.open.bounds(declared.at(axis));
    if (!bounds.holds(shape[axis])) refuse(Name("its axis ") + axis + " must be " + bounds_text(bounds));
  }
}

class FailureText {
 public:
  /// `sources` has, for each formula that is an input's symbol, its axis.
  FailureText(const Plan& plan, const FormulaValues& values, const List<InputAxis>& sources)
      : plan_(plan), graph_(plan.graph), values_(values), sources_(sources) {}

  Name of(const Failure& failure) const {
    using enum Failure::Kind;
    switch (failure.kind) {
      case none: return {};
      case requirement: return unmet(graph_.open.requirements[failure.index]);
      case out_of_bounds:
        return layer(failure.index) + "the data give " + failure.value + " for an extent that must be " +
               bounds_text(graph_.open.bounds(failure.extent));
      case too_large:
        return layer(failure.index) + "an extent would be negative, or a tensor have over 2^30 elements" +
               (sizeof(std::size_t) > 4 ? "" : " or 2 GiB") + causes(failure.index);
      case no_kernel: return layer(failure.index) + "its kernel cannot take these extents" + causes(failure.index);
      case unequal_rounds: return layer(failure.index) + "each round must give a value of the same shape to collect";
      case short_input: return short_buffer(Storage::input, failure.index);
      case short_output: return short_buffer(Storage::output, failure.index);
      case rounds:
        return layer(failure.index) + "the run is past the limit of " + failure.value +
               " rounds of loops; see RunLimits::rounds and --max-rounds";
      case memory: break;
    }
    return layer(failure.index) + "the run is past the limit of " + failure.value +
           " bytes more than were planned; see RunLimits::growth_bytes and --max-memory";
  }

 private:
  static Name layer(std::string_view name) { return name.empty() ? Name() : Name("layer '") + name + "': "; }
  Name layer(NodeId id) const { return layer(graph_.name(id)); }

  Name short_buffer(Storage storage, int index) const {
    return Name("the buffer that is bound to ") + port_name(graph_, plan_.ports(storage), name_of(storage), index) +
           " is too small for its present extents, or has been freed; bind another";
  }

  Name unmet(const Requirement& requirement) const {
    const char* relation = requirement.demand == Demand::at_least ? " is below " : " is not ";
    return layer(graph_.text(requirement.layer)) + requirement.sentence + " (" + values_(requirement.left) + relation +
           values_(requirement.right) + ")" + causes(List<Extent>{requirement.left, requirement.right});
  }

  Name causes(NodeId id) const {
    Node node = plan_.open_nodes[id];
    List<Extent> extents;
    visit_node_extents(node, [&extents](int& code) { extents.push_back(Extent::of_code(code)); });
    return causes(extents);
  }

  /// The inputs' axes that some extents follow from.
  Name causes(const List<Extent>& extents) const {
    const List<Formula>& formulas = graph_.open.formulas;
    List<bool> marked(formulas.size(), false);
    for (const Extent extent : extents) {
      if (extent.is_open()) marked[extent.formula()] = true;
    }
    mark_operands(formulas, marked);
    Name text;
    bool has_data = false;
    for (int i = 0; i < formulas.size(); ++i) {
      if (!marked[i] || formulas[i].kind != FormulaKind::symbol) continue;
      has_data = has_data || sources_[i].input < 0;
      if (sources_[i].input < 0) continue;
      text = text + (text.size() == 0 ? "; " : " and ") + axis_name(graph_, sources_[i]) + " is " +
             values_(Extent::of_formula(i));
    }
    return has_data ? text + "; the data decide these extents" : text;
  }

  const Plan& plan_;
  const Graph& graph_;
  const FormulaValues& values_;
  const List<InputAxis>& sources_;
};

}  // namespace ingot::inline INGOT_ABI::detail
