// A convolution's shapes, from which each algorithm makes its own problem.
#pragma once

#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct ConvShape {
  int batch = 1;
  int channels = 1;
  int filters = 1;
  int groups = 1;
  bool has_bias = false;
  Window window = {};
  /// At other extents it may read padding. It then goes as if it always did, so that its scratch does not come and go.
  bool may_read_padding = false;

  constexpr int pixels() const { return window.rows.output * window.columns.output; }
  /// The filter and any bias, which every algorithm packs.
  constexpr unsigned weight_inputs() const { return has_bias ? 0b110 : 0b10; }
  constexpr int image_size() const { return window.rows.input * window.columns.input * channels; }
  constexpr int padded_width() const { return window.columns.before + window.columns.input + window.columns.after; }
  /// The products in each output.
  constexpr int depth() const { return window.rows.kernel * window.columns.kernel * (channels / groups); }
  /// Whether all that one row of the window reads lies side by side.
  constexpr bool taps_adjoin() const { return groups == 1 && window.columns.dilation == 1; }
  /// The runs of neighbouring values in a window.
  constexpr int runs() const { return window.rows.kernel * (taps_adjoin() ? 1 : window.columns.kernel); }
};

/// Whether each output pixel reads its own input pixel and no other.
constexpr bool is_pointwise(const Window& window) {
  const auto& [rows, columns] = window;
  return rows.kernel == 1 && columns.kernel == 1 && rows.stride == 1 && columns.stride == 1 && !rows.reads_padding() &&
         !columns.reads_padding();
}

/// A pointwise convolution has no use for rows or images.
constexpr ConvShape as_one_line(ConvShape shape) {
  const int pixels = shape.batch * shape.pixels();
  shape.window = {.columns = {.input = pixels, .output = pixels}};
  shape.batch = 1;
  return shape;
}

/// For [rows, depth] by [depth, columns].
constexpr ConvShape matrix_shape(int rows, int depth, int columns, bool has_bias) {
  return {1, depth, columns, 1, has_bias, {.columns = {.input = rows, .output = rows}}};
}

/// A node's layer, whether that is on reals or inside `Quantised`.
template <class L>
constexpr L layer_of(const Graph& graph, NodeId id) {
  return graph.is<L>(id) ? graph.as<L>(id) : graph.as<Quantised>(id).as<L>();
}

constexpr ConvShape conv_shape(const Graph& graph, NodeId id) {
  const auto conv = layer_of<Conv2d>(graph, id);
  const Shape& image = graph.input_shape(id, 0);
  const bool may_pad = graph[id].varies && conv.padding != valid && (conv.padding != same || conv.kernel != 1);
  return {image[0], image[3], conv.filters, conv.groups, conv.bias, conv.window(image), may_pad};
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
