#include "support/reopened.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "support/random_layers.hpp"

namespace testing {
namespace {

using namespace ingot;

/// The extent that stands for each number among the open axes of the original inputs.
using Substitutes = std::map<int, Extent>;

/// A graph's layers recorded anew on other inputs.
class Replay {
 public:
  Graph graph;
  std::vector<NodeId> placed;

  explicit Replay(const Graph& original) : original_(&original) {}

  /// Sets `placed` to -1 if the layer does not fit.
  void add(NodeId id) {
    placed.push_back(-1);
    std::vector<NodeId> inputs;
    for (const NodeId input : original_->inputs_of(id)) inputs.push_back(placed[input]);
    if (std::ranges::count(inputs, -1) > 0 || broadcasts_by_accident(id, inputs)) return;
    try {
      const NodeId added = graph.add(adapted(id, inputs), inputs, original_->name(id));
      if (graph.shape(added).is_open() || graph.shape(added).size() < 200000) placed.back() = added;
    } catch (const Error&) {
      return;
    }
  }

 private:
  /// Whether two computed operands differ in a way that they did not in the original. An open graph refuses that run.
  bool broadcasts_by_accident(NodeId id, const std::vector<NodeId>& inputs) const {
    const bool may_broadcast = original_->is<Elementwise>(id) || original_->is<MatMul>(id);
    if (!may_broadcast || inputs.size() != 2 || !graph.open.empty()) return false;
    const auto are_alike = [own = original_->is<MatMul>(id) ? 2 : 0](const Shape& a, const Shape& b) {
      return a.first(a.rank - own) == b.first(b.rank - own);
    };
    return are_alike(original_->input_shape(id, 0), original_->input_shape(id, 1)) && !graph[inputs[0]].constant &&
           !graph[inputs[1]].constant && !are_alike(graph.shape(inputs[0]), graph.shape(inputs[1]));
  }

  /// Where an attribute is an extent of the input, it follows that.
  Layer adapted(NodeId id, const std::vector<NodeId>& inputs) {
    const Graph& old = *original_;
    if (old[id].constant || inputs.empty()) return old[id].layer;
    const Shape before = old.input_shape(id, 0);
    const Shape now = graph.shape(inputs[0]);
    if (old.is<Reshape>(id) && now.has_size(0)) throw Error("the extent that takes the rest could be any");
    if (old.is<Reshape>(id)) return Reshape{regrouped(old.shape(id), before, now)};
    if (old.is<Pool2d>(id) && old.as<Pool2d>(id).is_global(before)) return global_pool(old.as<Pool2d>(id).pooling, now);
    if (old.is<Pool2d>(id) && !now.is_open() && !now.has_size(0)) {
      const auto [rows, columns] = old.as<Pool2d>(id).window(now);
      if (!every_window_has_data(rows) || !every_window_has_data(columns)) throw Error("a window has no data");
    }
    if (old.is<Resize>(id) && old.as<Resize>(id).rows.scale == 0 && old.as<Resize>(id).columns.scale == 0) {
      auto resize = old.as<Resize>(id);
      resize.size = {Extent(graph.amount(now.at(1)) * 2 - 1).code, Extent(graph.amount(now.at(2)) / 2 + 1).code};
      return resize;
    }
    const auto has_shrunk = [&](int axis) {
      if (now.is_open()) return false;
      if (!graph.is<TopIndices>(inputs[1])) return now[axis] < before[axis];
      const Extent ranked = graph.input_shape(inputs[1], 0).at(graph.as<TopIndices>(inputs[1]).axis);
      return !ranked.is_open() && now[axis] < ranked.code;
    };
    if ((old.is<Gather>(id) && has_shrunk(old.as<Gather>(id).axis)) ||
        (old.is<GatherElements>(id) && has_shrunk(old.as<GatherElements>(id).axis)) ||
        (old.is<ScatterElements>(id) && has_shrunk(old.as<ScatterElements>(id).axis)))
      throw Error("its indices may be out of range");
    if (!old.is<Slice>(id)) return old[id].layer;
    auto slice = old.as<Slice>(id);
    for (int axis = 0; axis < before.rank; ++axis) {
      if (slice.begin[axis] + old.shape(id)[axis] == before[axis] && slice.step_along(axis) == 1) slice.size[axis] = -1;
    }
    return slice;
  }

  /// Each axis of a reshape takes the first of the input's that is as long, and one takes the rest.
  static Shape regrouped(Shape target, const Shape& before, const Shape& now) {
    unsigned taken = 0;
    int rest = -1;
    for (int axis = 0; axis < target.rank; ++axis) {
      const int wanted = target[axis];
      int from = 0;
      while (from < before.rank && (before[from] != wanted || detail::has_bit(taken, from))) ++from;
      if (from < before.rank) {
        taken |= 1U << from;
        target.set(axis, now.at(from));
      } else if (rest < 0 && wanted > 1) {
        rest = axis;
      }
    }
    if (rest >= 0) target[rest] = -1;
    return target;
  }

  const Graph* original_;
};

Shape substituted(Shape shape, const Substitutes& substitutes) {
  for (int axis = 0; axis + 1 < shape.rank || axis < std::min(shape.rank, 1); ++axis) {
    if (substitutes.contains(shape[axis]) && (shape[axis] > 1 || axis == 0))
      shape.set(axis, substitutes.at(shape[axis]));
  }
  return shape;
}

/// Values drawn from those of the original, which suit their layer.
TensorData resampled(const TensorData& original, const Shape& shape, Random& random) {
  TensorData tensor(TensorInfo{original.info().type, shape});
  const std::size_t size = size_of(original.info().type);
  for (std::size_t at = 0; at < tensor.bytes().size(); at += size) {
    const auto from = static_cast<std::size_t>(random.between(0, static_cast<int>(original.info().size()) - 1));
    std::memcpy(tensor.bytes().data() + at, original.bytes().data() + from * size, size);
  }
  return tensor;
}

/// Records the nodes that are `alive`, and takes those out that do not fit. The graph has no outputs yet.
Replay replayed(const Graph& original, const Substitutes& substitutes, std::vector<bool>& alive, Replay replay) {
  for (NodeId id = 0; id < original.size(); ++id) {
    if (original.is<Input>(id)) {
      TensorInfo info{original[id].info.type, substituted(original.shape(id), substitutes)};
      replay.placed.push_back(replay.graph.add_input(info));
    } else if (alive[id]) {
      replay.add(id);
    } else {
      replay.placed.push_back(-1);
    }
    alive[id] = replay.placed.back() >= 0;
  }
  return replay;
}

}  // namespace

Reopened reopened(const Model& model, const Tensors& inputs, bool is_bounded, std::uint32_t seed) {
  constexpr int runs = 4;
  const Graph& original = model.graph;
  Random random(seed);
  std::vector<Substitutes> by_run(runs);
  Substitutes ranges;
  for (const TensorData& input : inputs) {
    for (const int extent : input.shape().first(std::max(input.shape().rank - 1, 0))) {
      if (ranges.contains(extent) || random.one_in(5)) continue;
      int most = 2;
      for (Substitutes& run : by_run) {
        const int drawn =
            random.one_in(4) ? random.between(1, 3) : random.between((extent + 1) / 2, extent + extent / 2 + 2);
        most = std::max(most, int{run[extent] = drawn});
      }
      ranges[extent] = up_to(most + random.among({0, 0, 5}));
    }
  }

  std::vector<bool> alive(original.size(), true);
  for (const Substitutes& run : by_run) replayed(original, run, alive, Replay(original));
  const std::vector<bool> fitting = alive;
  Replay open = replayed(original, ranges, alive, Replay(original));
  if (alive != fitting) open = replayed(original, ranges, alive, Replay(original));
  for (int i = 0; !is_bounded && i < open.graph.open.formulas.size(); ++i) {
    const Formula formula = open.graph.open.formulas[i];
    if (formula.kind == FormulaKind::symbol) open.graph.open.set_typical(i, formula.least + 1);
    if (formula.kind == FormulaKind::symbol && formula.least < formula.most)
      open.graph.open.narrow(i, formula.least, max_elements);
  }

  std::vector<bool> is_output = alive;
  for (NodeId id = 0; id < original.size(); ++id) {
    if (original[id].constant || original.is<Input>(id)) is_output[id] = false;
    for (const NodeId input : original.inputs_of(id)) is_output[input] = is_output[input] && !alive[id];
  }
  const auto finished = [&](Replay replay) {
    for (NodeId id = 0; id < original.size(); ++id) {
      if (is_output[id]) replay.graph.add_output(replay.placed[id]);
    }
    return Model{std::move(replay.graph), model.weights};
  };
  Reopened result{finished(std::move(open)), {}, {}};
  if (result.open.graph.outputs.empty()) return result;
  for (const Substitutes& run : by_run) {
    const Graph& graph = result.fixed.emplace_back(finished(replayed(original, run, alive, Replay(original)))).graph;
    Tensors& values = result.inputs.emplace_back();
    for (int i = 0; i < graph.input_count(); ++i)
      values.push_back(resampled(inputs[i], graph.shape(graph.inputs[i].node), random));
  }
  return result;
}

Reopened reopened(const Case& given, bool is_bounded, std::uint32_t seed) {
  Tensors inputs;
  for (int i = 0; i < given.graph.input_count(); ++i) {
    inputs.emplace_back(given.graph.shape(given.graph.inputs[i].node), given.inputs[i]);
  }
  return reopened({given.graph, given.weights}, inputs, is_bounded, seed);
}

}  // namespace testing
