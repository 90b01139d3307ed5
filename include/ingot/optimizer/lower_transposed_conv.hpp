// transposed conv  ⇒  conv with one set of filters for each phase of the stride → interleave the phases → crop
#pragma once

#include <algorithm>

#include "ingot/graph/quantisation.hpp"
#include "ingot/optimizer/editor.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// One axis of the convolution that gives all phases. Output `q * stride + phase`, before cropping, is the sum over `t`
/// of input `q - t` times tap `t * stride + phase`.
struct Phases {
  int stride = 1;
  int taps = 1;
  int first = 0;  ///< The first and last `q` that the cropped output needs.
  int last = 0;
  int before = 0;
  int after = 0;

  constexpr explicit Phases(const WindowAxis& axis)
      : stride(axis.stride),
        taps(divide_up(axis.span(), axis.stride)),
        first(std::min(axis.before / stride, taps - 1)),
        last(std::max((axis.before + axis.input - 1) / stride, axis.output - 1)),
        before(taps - 1 - first),
        after(last - (axis.output - 1)) {}

  constexpr int count() const { return last - first + 1; }
};

/// A node's filter with its dilation written out as zeros, and filled up to whole strides.
constexpr NodeId spread_filter(Editor& editor, NodeId id, const Window& window, const Phases& rows,
                               const Phases& columns) {
  const auto padded = [&editor, id](NodeId x, const Shape& after) {
    const Pad pad{Shape::filled(after.rank, 0), after};
    if (!editor.graph.is<Quantised>(id)) return editor.derive(pad, {x});
    const NodeId scale = editor.derive(Fill{{}, 1}, {});
    const NodeId zero_point = editor.graph.input(id, editor.graph.as<Quantised>(id).zero_point_input(1));
    return editor.derive(Quantised{pad}, {x, scale, zero_point, scale, zero_point});
  };
  NodeId filter = editor.graph.input(id, 1);
  const int outputs = editor.graph.shape(filter)[0];
  const int inputs = editor.graph.shape(filter)[3];
  const int height = window.rows.kernel;
  const int width = window.columns.kernel;
  const int down = window.rows.dilation;
  const int across = window.columns.dilation;
  filter = editor.reshaped(filter, {outputs, height, 1, width, 1, inputs});
  filter = padded(filter, {0, 0, down - 1, 0, across - 1, 0});
  filter = editor.reshaped(filter, {outputs, height * down, width * across, inputs});
  filter = padded(filter, {0, rows.stride, columns.stride, 0});
  return editor.derive(
      Slice{Shape::filled(4, 0), {outputs, rows.taps * rows.stride, columns.taps * columns.stride, inputs}}, {filter});
}

/// Spreads the image out with zeros, and convolves that with the mirrored filter. A strong dilation then stays one.
constexpr void lower_by_spreading_image(Editor& editor, NodeId id, const TransposedConv2d& layer,
                                        const Window& window) {
  const Graph& graph = editor.graph;
  const Shape image = graph.input_shape(id, 0);
  const auto& [rows, columns] = window;
  NodeId x = graph.input(id, 0);
  if (rows.stride * columns.stride > 1) {
    x = editor.reshaped(x, {image[0], image[1], 1, image[2], 1, image[3]});
    x = editor.derive(Pad{Shape::filled(6, 0), {0, 0, rows.stride - 1, 0, columns.stride - 1, 0}}, {x});
    x = editor.reshaped(x, {image[0], image[1] * rows.stride, image[2] * columns.stride, image[3]});
  }
  const Slice mirror{{0, rows.kernel - 1, columns.kernel - 1, 0}, Shape::filled(4, -1), {1, -1, -1, 1}};
  List<NodeId> inputs{x, editor.derive(mirror, {graph.input(id, 1)})};
  if (layer.bias) inputs.push_back(graph.input(id, 2));
  const auto before = [](const WindowAxis& axis) { return std::max(0, axis.span() - 1 - axis.before); };
  const auto after = [](const WindowAxis& axis) {
    return std::max(0, axis.before + axis.input - axis.output * axis.stride);
  };
  x = editor.derive(Conv2d{.filters = layer.filters,
                           .kernel = layer.kernel,
                           .dilation = layer.dilation,
                           .padding = {before(rows), before(columns), after(rows), after(columns)},
                           .groups = layer.groups,
                           .bias = layer.bias},
                    inputs);
  editor.graph.nodes[x].name = graph[id].name;
  const Shape output = graph.shape(id);
  if (graph.shape(x) == output) return editor.redefine(id, Reshape{output}, {x});
  const auto cropped = [&](const WindowAxis& axis) { return axis.before + before(axis) - (axis.span() - 1); };
  editor.redefine(id, Slice{{0, cropped(rows), cropped(columns), 0}, output}, {x});
}

constexpr void lower_transposed_conv(Editor& editor, NodeId id) {
  const Graph& graph = editor.graph;
  const bool on_integers = is_quantised<TransposedConv2d>(graph, id);
  if (!(on_integers || graph.is<TransposedConv2d>(id)) || graph[id].constant || !graph.has_constant_parameters(id))
    return;
  Quantised quantised = on_integers ? graph.as<Quantised>(id) : Quantised{};
  if (on_integers && graph.input_shape(id, quantised.zero_point_input(1)).rank > 0) return;
  const auto layer = on_integers ? quantised.as<TransposedConv2d>() : graph.as<TransposedConv2d>(id);
  const Shape image = graph.input_shape(id, 0);
  const Window window = layer.window(image);
  const Phases rows(window.rows);
  const Phases columns(window.columns);
  const bool mostly_zeros =
      std::int64_t{rows.taps} * columns.taps > std::int64_t{layer.kernel.height} * layer.kernel.width;
  if (mostly_zeros && !on_integers) return lower_by_spreading_image(editor, id, layer, window);
  const int depth = image[3] / layer.groups;
  const int phases = rows.stride * columns.stride;
  // Phases that come first interleave in whole pixels, but the filters of a group must stay together.
  const bool phases_first = layer.groups == 1;

  NodeId filter = spread_filter(editor, id, window, rows, columns);
  filter = editor.reshaped(filter, {layer.filters, rows.taps, rows.stride, columns.taps, columns.stride, depth});
  filter = editor.derive(
      Slice{{0, rows.taps - 1, 0, columns.taps - 1, 0, 0}, Shape::filled(6, -1), {1, -1, 1, -1, 1, 1}}, {filter});
  filter = editor.derive(Transpose{phases_first ? Shape{2, 4, 0, 1, 3, 5} : Shape{0, 2, 4, 1, 3, 5}}, {filter});
  List<NodeId> inputs{graph.input(id, 0),
                      editor.reshaped(filter, {phases * layer.filters, rows.taps, columns.taps, depth})};
  for (int i = 2; i < graph[id].inputs.count; ++i) {  // The bias and the scales, where there is one for each filter.
    inputs.push_back(graph.input(id, i));
    if (graph.shape(inputs.back()).rank == 0) continue;
    const NodeId list =
        editor.reshaped(inputs.back(), phases_first ? Shape{1, layer.filters} : Shape{layer.filters, 1});
    const NodeId repeated = editor.derive(Broadcast{phases_first ? Shape{phases, 1} : Shape{phases}}, {list});
    inputs.back() = editor.reshaped(repeated, {phases * layer.filters});
  }

  const Conv2d conv{.filters = phases * layer.filters,
                    .kernel = {rows.taps, columns.taps},
                    .padding = {rows.before, columns.before, rows.after, columns.after},
                    .groups = layer.groups,
                    .bias = layer.bias};
  quantised.layer = Quantised::Inner(conv);
  NodeId x = editor.derive(on_integers ? Layer(quantised) : Layer(conv), inputs);
  editor.graph.nodes[x].name = graph[id].name;
  const int lines = image[0] * rows.count();
  if (phases_first) {
    x = editor.derive(Transpose{{0, 2, 1, 3, 4}},
                      {editor.reshaped(x, {lines, columns.count(), rows.stride, columns.stride, layer.filters})});
  } else {
    x = editor.derive(Transpose{{0, 3, 1, 4, 2}},
                      {editor.reshaped(x, {lines, columns.count(), layer.filters, rows.stride, columns.stride})});
  }
  const Shape uncropped{image[0], rows.count() * rows.stride, columns.count() * columns.stride, layer.filters};
  if (uncropped == graph.shape(id)) return editor.redefine(id, Reshape{uncropped}, {x});
  const Shape corner{0, window.rows.before - rows.first * rows.stride,
                     window.columns.before - columns.first * columns.stride, 0};
  x = editor.reshaped(x, uncropped);
  editor.redefine(id, Slice{corner, graph.shape(id)}, {x});
}

}  // namespace ingot::inline INGOT_ABI::detail
