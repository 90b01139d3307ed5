// Finds the states that are joined to a block before a convolution, and take the last steps of that for the next run.
#pragma once

#include <algorithm>

#include "ingot/graph/quantisation.hpp"
#include "ingot/optimizer/streams/time_axes.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// state, x → concat → convolutions, and the last steps → state. Reshapes and transposes may stand anywhere between.
struct History {
  int state = 0;  ///< Its place among the graph's states.
  int state_axis = 0;
  NodeId joined = 0;
  int axis = 0;  ///< Of time, in the concat and in its inputs.
  NodeId latest = 0;
  int latest_axis = 0;
  int batch = 1;
  int steps = 1;
  int block = 1;
  Extent length = 1;  ///< That of the block, which may be open.
  List<NodeId> convolutions = {};
  List<NodeId> parts = {};  ///< All its nodes but for x and the convolutions.
  bool is_sequence = true;  ///< Each of those has a `SequenceShape`, with the channels in one order.
};

constexpr Conv2d convolution_of(const Graph& graph, NodeId id) {
  return graph.is<Conv2d>(id) ? graph.as<Conv2d>(id) : graph.as<Quantised>(id).as<Conv2d>();
}

/// The axis of time of a convolution over [batch, steps, channels], as an image of one row or column, or else -1.
constexpr int line_axis(const Graph& graph, NodeId conv) {
  if (!graph.is<Conv2d>(conv) || graph[conv].info.type != ElementType::f32) return -1;
  const Shape& image = graph.input_shape(conv, 0);
  const int axis = image[1] == 1 ? 2 : 1;
  const auto layer = graph.as<Conv2d>(conv);
  const bool is_line = image[3 - axis] == 1 && layer.stride == 1 && layer.window(image).padding() == valid;
  return is_line && graph.has_constant_parameters(conv) ? axis : -1;
}

/// The window of a convolution along axis 1 or 2 of its input.
constexpr WindowAxis window_along(const Graph& graph, NodeId conv, int axis) {
  const Window window = convolution_of(graph, conv).window(graph.input_shape(conv, 0));
  return axis == 1 ? window.rows : window.columns;
}

/// Whether a slice drops the first steps along an axis, leaves so many, and takes all of the other axes.
constexpr bool takes_last_steps(const Graph& graph, NodeId id, int axis, int steps) {
  const auto slice = graph.as<Slice>(id);
  Shape shape = graph.input_shape(id, 0);
  if (shape[axis] <= steps || slice.begin[axis] != shape[axis] - steps) return false;
  shape[axis] = steps;
  return shape == graph.shape(id) && (slice.step.rank == 0 || slice.step == Shape::filled(shape.rank, 1));
}

class HistoryFinder {
 public:
  constexpr HistoryFinder(const Graph& graph, const List<NodeId>& order) : graph_(graph) {
    for (const NodeId id : order) {
      if (!graph_.is<Conv2d>(id) && !is_quantised<Conv2d>(graph_, id)) continue;
      const Size2d kernel = convolution_of(graph_, id).kernel;
      if (kernel.height > 1) match(id, 1);
      if (kernel.width > 1) match(id, 2);
    }
  }

  List<History> found;

 private:
  struct Place {
    NodeId id = 0;
    int axis = 0;
  };

  static constexpr void add_part(History& history, NodeId id) {
    if (std::find(history.parts.begin(), history.parts.end(), id) == history.parts.end()) history.parts.push_back(id);
  }

  /// Walks back through reshapes and transposes. A single step has no axis to follow, and any reshape keeps it.
  constexpr Place source_of(Place at, History& history, bool is_one_step = false) const {
    while (at.axis >= 0 && (is_one_step ? graph_.is<Reshape>(at.id) : is_rearrangement(graph_, at.id))) {
      add_part(history, at.id);
      if (!is_one_step && !keeps_sequence(graph_, at.id, at.axis, history.batch)) history.is_sequence = false;
      at = {graph_.input(at.id, 0), is_one_step ? at.axis : input_axis(graph_, at.id, at.axis)};
    }
    add_part(history, at.id);
    return at;
  }

  constexpr void match(NodeId conv, int axis) {
    const WindowAxis window = window_along(graph_, conv, axis);
    if (window.stride != 1 || window.before != 0 || window.after != 0) return;
    History history{
        .batch = graph_.shape(conv)[0], .steps = window.span() - 1, .block = window.output, .length = window.output};
    const Place joined = source_of({graph_.input(conv, 0), axis}, history);
    if (joined.axis < 0 || !graph_.is<Concat>(joined.id) || graph_[joined.id].inputs.count != 2) return;
    if (graph_.shape(joined.id).axis(graph_.as<Concat>(joined.id).axis) != joined.axis) return;
    if (graph_.input_shape(joined.id, 0)[joined.axis] != history.steps) return;
    history.joined = joined.id;
    history.axis = joined.axis;
    const Place state = source_of({graph_.input(joined.id, 0), joined.axis}, history, history.steps == 1);
    while (history.state < graph_.state_count() && graph_.state(history.state).node != state.id) ++history.state;
    history.state_axis = state.axis;
    if (state.axis < 0 || history.state == graph_.state_count() || !match_update(history)) return;

    History* same = std::find_if(found.begin(), found.end(), [&](History& old) { return old.joined == joined.id; });
    if (same == found.end()) {
      history.convolutions.push_back(conv);
      return found.push_back(std::move(history));
    }
    same->convolutions.push_back(conv);
    same->is_sequence = same->is_sequence && history.is_sequence && same->batch == history.batch;
    for (const NodeId id : history.parts) add_part(*same, id);
  }

  /// The axis along which a node takes the last steps of its input, and nothing else, or -1.
  constexpr int axis_of_last(NodeId id, const History& history) const {
    if (graph_.is<LatestSteps>(id)) {
      const auto layer = graph_.as<LatestSteps>(id);
      return layer.kept == history.steps && layer.block == history.block ? graph_.shape(id).axis(layer.axis) : -1;
    }
    if (!graph_.is<Slice>(id)) return -1;
    for (int axis = 0; axis < graph_.shape(id).rank; ++axis) {
      if (takes_last_steps(graph_, id, axis, history.steps)) return axis;
    }
    return -1;
  }

  constexpr bool match_update(History& history) const {
    const NodeId next = graph_.outputs[graph_.output_count() + history.state].node;
    const Place latest = source_of({next, history.state_axis}, history, history.steps == 1);
    history.latest = latest.id;
    history.latest_axis = axis_of_last(latest.id, history);
    if (history.latest_axis < 0 || (history.steps > 1 && history.latest_axis != latest.axis)) return false;
    const NodeId from = graph_.input(latest.id, 0);
    if (from == graph_.input(history.joined, 1)) return history.latest_axis == history.axis;
    const Place source = source_of({from, history.latest_axis}, history);
    return source.id == history.joined && source.axis == history.axis;
  }

  const Graph& graph_;
};

/// Whether nothing else reads a history's state, or what is made of it.
constexpr bool is_private(const Editor& editor, const History& history) {
  int other_uses = -history.convolutions.size() - 1;  // The one is the state's output.
  for (const NodeId id : history.parts) {
    other_uses += editor.uses[id];
    for (const NodeId input : editor.graph.inputs_of(id)) {
      other_uses -= static_cast<int>(std::count(history.parts.begin(), history.parts.end(), input));
    }
  }
  return other_uses == 0;
}

}  // namespace ingot::inline INGOT_ABI::detail
