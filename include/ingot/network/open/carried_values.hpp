// The values that loops carry from round to round, and those that they collect.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "ingot/network/open/extent_solver.hpp"
#include "ingot/network/open/growing_memory.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Each value has two buffers, as the next value of one may be the present value of another.
class CarriedValues {
 public:
  explicit CarriedValues(const Plan& plan) : places_(plan.graph.size(), -1) {
    const Graph& graph = plan.graph;
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph.is<LoopEnd>(id)) places_[graph.input(graph.input(id, 0), 0)] = id;
      if (!graph.is<Carried>(id)) continue;
      places_[id] = static_cast<int>(values_.size());
      const std::size_t bytes = plan.placements[id].bytes;
      values_.push_back({GrowingBuffer(bytes), GrowingBuffer(graph.as<Carried>(id).first_value >= 0 ? bytes : 0)});
    }
  }

  std::byte* address(NodeId carried) const { return values_[places_[carried]].present.data(); }

  /// Gives each value of a loop its first contents, from the inputs of the `LoopStart`.
  Failure start(NodeId start, Inputs inputs, ExtentSolver& solver, GrowthBudget& budget) {
    const std::span pairs = solver.plan().graph.inputs_of(places_[start]);
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      const Carried layer = open_layer(solver, pairs[i]);
      Value& value = values_[places_[pairs[i]]];
      value.shape =
          layer.first_value >= 0 ? inputs[layer.first_value].shape() : Shape::filled(layer.info.shape.rank, 0);
      if (layer.first_value >= 0 && !copy(inputs[layer.first_value], value.present, 0, budget))
        return {Failure::Kind::memory, start};
      if (const Failure failure = set_symbols(pairs[i], solver)) return failure;
    }
    return {};
  }

  /// Gives each its next, from the inputs of the `LoopEnd`.
  Failure advance(NodeId end, Inputs inputs, ExtentSolver& solver, GrowthBudget& budget) {
    const std::span pairs = solver.plan().graph.inputs_of(end);
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      Value& value = values_[places_[pairs[i]]];
      const TensorRef& next = inputs[i + 1];
      if (open_layer(solver, pairs[i]).first_value >= 0) {
        if (pairs[i] != pairs[i + 1] && !copy(next, value.spare, 0, budget)) return {Failure::Kind::memory, end};
        value.shape = next.shape();
        continue;
      }
      const int rounds = value.shape[0];
      if (rounds > 0 && value.shape != spliced(next.shape(), 0, 0, {rounds}))
        return {Failure::Kind::unequal_rounds, pairs[i]};
      if (!copy(next, value.present, rounds * next.info.bytes(), budget)) return {Failure::Kind::memory, end};
      value.shape = spliced(next.shape(), 0, 0, {rounds + 1});
    }
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      Value& value = values_[places_[pairs[i]]];
      if (open_layer(solver, pairs[i]).first_value >= 0 && pairs[i] != pairs[i + 1])
        std::swap(value.present, value.spare);
      if (const Failure failure = set_symbols(pairs[i], solver)) return failure;
    }
    return {};
  }

 private:
  struct Value {
    GrowingBuffer present;
    GrowingBuffer spare;
    Shape shape = {};
  };

  static Carried open_layer(const ExtentSolver& solver, NodeId id) {
    return solver.plan().open_nodes[id].layer.as<Carried>();
  }

  static bool copy(const TensorRef& from, GrowingBuffer& to, std::size_t offset, GrowthBudget& budget) {
    if (!to.reserve(offset + from.info.bytes(), offset, budget)) return false;
    std::copy_n(from.as<std::byte>(), from.info.bytes(), to.data() + offset);
    return true;
  }

  Failure set_symbols(NodeId id, ExtentSolver& solver) const {
    const Carried layer = open_layer(solver, id);
    const Shape& shape = values_[places_[id]].shape;
    bool changed = false;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (!layer.changes(axis)) continue;
      if (const Failure failure = solver.set_symbol(layer.info.shape.at(axis), shape[axis], id, changed))
        return failure;
    }
    return {};
  }

  List<int> places_;  // For a `Carried` the index of its value, and for a `LoopStart` its `LoopEnd`.
  std::vector<Value> values_;
};

}  // namespace ingot::inline INGOT_ABI::detail
