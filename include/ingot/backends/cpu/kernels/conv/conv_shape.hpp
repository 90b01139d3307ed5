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

  constexpr int pixels() const { return window.rows.output * window.columns.output; }
  /// The filter and any bias, which every algorithm packs.
  constexpr unsigned weight_inputs() const { return has_bias ? 0b110 : 0b10; }
  constexpr int image_size() const { return window.rows.input * window.columns.input * channels; }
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

constexpr ConvShape conv_shape(const Graph& graph, NodeId id) {
  const auto conv = graph.as<Conv2d>(id);
  const Shape& image = graph.input_shape(id, 0);
  return {image[0], image[3], conv.filters, conv.groups, conv.bias, conv.window(image)};
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
