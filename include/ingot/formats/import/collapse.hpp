// dequantise → float layer → quantise  ⇒  quantised layer
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "ingot/formats/import/stored_integers.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// How a format defines its quantised operators.
struct Dialect {
  Rounding rounding = Rounding::exact;
  Ties ties = Ties::away;
  bool is_tflite = true;  ///< Where this is false, a resize that TFLite's fixed point would blur stays in float.
};

/// Looks back from where a float node is quantised. The float nodes that it passes stay for any other readers.
class Collapse {
 public:
  Collapse(ModelBuilder& model, Dialect dialect, Grid output)
      : model_(model), graph_(model.graph()), dialect_(dialect), output_(output) {}

  /// The values of `id` on the output's grid. Whatever has no 8-bit form is computed in float.
  NodeId quantise(NodeId id) {
    const bool is_per_tensor = model_.shape(output_.scale).rank == 0 && model_.shape(output_.zero_point).rank == 0;
    const std::optional<NodeId> collapsed =
        is_per_tensor && is_byte(model_.type(output_.zero_point)) ? integers(id) : std::nullopt;
    return collapsed ? *collapsed : model_.add(Quantise{dialect_.ties}, {id, output_.scale, output_.zero_point});
  }

  /// The same, or nothing unless integer layers alone can compute it.
  std::optional<NodeId> integers(NodeId id) { return produce(id, {}, deepest_collapse); }

 private:
  struct Bounds {
    float lower = -unbounded;
    float upper = unbounded;

    constexpr Bounds() = default;
    constexpr Bounds(float least, float greatest) : lower(least), upper(greatest) {}
    bool is_open() const { return lower == -unbounded && upper == unbounded; }
    float apply(float value) const { return std::clamp(value, lower, upper); }
  };

  std::optional<Stored> per_tensor(NodeId id) {
    const std::optional<Stored> stored = stored_integers(model_, id, dialect_.rounding);
    return stored && stored->axis < 0 ? stored : std::nullopt;
  }

  NodeId add(const Quantised::Inner& layer, const std::vector<Stored>& operands, Bounds bounds, Grid output,
             std::optional<NodeId> bias = std::nullopt) {
    std::vector<NodeId> inputs;
    inputs.reserve(9);
    for (const Stored& operand : operands) inputs.push_back(operand.values);
    if (bias) inputs.push_back(*bias);
    for (const Stored& operand : operands) inputs.insert(inputs.end(), {operand.grid.scale, operand.grid.zero_point});
    inputs.insert(inputs.end(), {output.scale, output.zero_point});
    return model_.add(Quantised{layer, bounds.lower, bounds.upper, dialect_.rounding}, inputs);
  }

  NodeId requantised(const Stored& stored, Bounds bounds) {
    if (bounds.is_open() && is_same_grid(model_, stored.grid, output_)) return stored.values;
    return add(Requantise{}, {stored}, bounds, output_);
  }

  /// `bounds` are those of the clamps that were passed on the way.
  std::optional<NodeId> produce(NodeId id, Bounds bounds, int depth) {
    if (const std::optional<Stored> stored = per_tensor(id)) return requantised(*stored, bounds);
    if (depth == 0) return std::nullopt;
    if (moved_inputs(graph_, id) > 0) return move(id, bounds, depth);
    if (graph_.is<Elementwise>(id)) return elementwise(id, bounds, depth);
    if (graph_.is<Conv2d>(id)) return product(graph_.as<Conv2d>(id), id, 0, bounds);
    if (graph_.is<TransposedConv2d>(id)) return product(graph_.as<TransposedConv2d>(id), id, 0, bounds);
    if (graph_.is<Dense>(id)) return product(graph_.as<Dense>(id), id, 0, bounds);
    if (graph_.is<MatMul>(id)) {
      const auto layer = graph_.as<MatMul>(id);
      return product(layer, id, graph_.input_shape(id, 1).axis(layer.transpose_b ? -2 : -1), bounds);
    }
    const std::optional<Stored> x = graph_[id].inputs.count == 1 ? per_tensor(graph_.input(id, 0)) : std::nullopt;
    return x ? single(id, *x, bounds) : std::nullopt;
  }

  std::optional<NodeId> move(NodeId id, Bounds bounds, int depth) {
    const int moved = moved_inputs(graph_, id);
    if (graph_.is<Pad>(id) && bounds.apply(graph_.as<Pad>(id).value) != graph_.as<Pad>(id).value) return std::nullopt;
    std::vector<NodeId> inputs;
    for (int i = 0; i < moved; ++i) {
      const std::optional<NodeId> input = produce(graph_.input(id, i), bounds, moved > 1 ? depth / 2 : depth - 1);
      if (!input) return std::nullopt;
      inputs.push_back(*input);
    }
    return move_integers(model_, id, inputs, output_, dialect_.rounding);
  }

  std::optional<NodeId> single(NodeId id, const Stored& x, Bounds bounds) {
    if (graph_.is<Pool2d>(id)) return add(graph_.as<Pool2d>(id), {x}, bounds, output_);
    if (graph_.is<Softmax>(id) && bounds.is_open()) return add(graph_.as<Softmax>(id), {x}, bounds, output_);
    if (graph_.is<Reduce>(id) && Quantised{graph_.as<Reduce>(id)}.refusal() == nullptr) {
      return add(graph_.as<Reduce>(id), {x}, bounds, output_);
    }
    // A resize rounds on its input's grid, so a finer output would magnify the error.
    if (!graph_.is<Resize>(id) || !(dialect_.is_tflite || is_same_grid(model_, x.grid, output_))) return std::nullopt;
    const std::optional<Resize> resize = plain_resize(id, model_.type(x.values));
    if (!resize) return std::nullopt;
    return requantised({add(*resize, {x}, {}, x.grid), x.grid}, bounds);
  }

  std::optional<Resize> plain_resize(NodeId id, ElementType type) const {
    auto resize = graph_.as<Resize>(id);
    const Shape& image = graph_.input_shape(id, 0);
    for (const int axis : {1, 2}) {
      const int output = graph_.shape(id)[axis];
      const int corner = resize.coordinates == Coordinates::align_corners ? 1 : 0;
      const bool is_blurred = type == ElementType::i8 && output > corner &&
                              std::int64_t{512} * (image[axis] - corner) % (output - corner) != 0;
      if (resize.length(image, axis) != output || (is_blurred && !dialect_.is_tflite)) return std::nullopt;
    }
    resize.rows.scale = resize.columns.scale = 0;
    if (resize.coordinates == Coordinates::pytorch_half_pixel && std::min(resize.size.height, resize.size.width) > 1) {
      resize.coordinates = Coordinates::half_pixel;
    }
    return Quantised{resize}.refusal() == nullptr ? std::optional(resize) : std::nullopt;
  }

  std::optional<NodeId> elementwise(NodeId id, Bounds bounds, int depth) {
    const auto layer = graph_.as<Elementwise>(id);
    const NodeId first = graph_.input(id, 0);
    const std::optional<Stored> x = per_tensor(first);
    if (x && !is_binary(layer.op)) return add(layer, {*x}, bounds, output_);
    if (layer.op == Op::relu) return produce(first, {bounds.apply(0), bounds.upper}, depth - 1);
    if (layer.op == Op::clamp) return produce(first, {bounds.apply(layer.alpha), bounds.apply(layer.beta)}, depth - 1);
    if (!is_binary(layer.op)) return std::nullopt;
    const NodeId second = graph_.input(id, 1);
    if (const std::optional<Stored> y = x ? per_tensor(second) : std::nullopt)
      return add(layer, {*x, *y}, bounds, output_);
    if (layer.op != Op::add) return std::nullopt;
    return model_.is_constant(first) ? dense(second, first, bounds) : dense(first, second, bounds);
  }

  /// A matrix product to which a row of constants is added.
  std::optional<NodeId> dense(NodeId sums, NodeId bias, Bounds bounds) {
    if (!graph_.is<MatMul>(sums) || graph_.as<MatMul>(sums).transpose_a || !model_.is_constant(bias))
      return std::nullopt;
    const int units = model_.shape(sums)[-1];
    if (graph_.input_shape(sums, 1).rank != 2 || model_.shape(bias).with_rank(2) != Shape{1, units})
      return std::nullopt;
    const Axes order = graph_.as<MatMul>(sums).transpose_b ? Axes{0, 1} : Axes{1, 0};
    const NodeId weight = model_.transpose(graph_.input(sums, 1), order);
    const NodeId row = model_.reshape(bias, {units});
    return product(Dense{units}, model_.add(Dense{units}, {graph_.input(sums, 0), weight, row}), 0, bounds);
  }

  std::optional<NodeId> product(const Quantised::Inner& layer, NodeId id, int channel_axis, Bounds bounds) {
    const std::optional<Stored> x = per_tensor(graph_.input(id, 0));
    const std::optional<Stored> weight = stored_integers(model_, graph_.input(id, 1), dialect_.rounding);
    if (!x || !weight || (weight->axis >= 0 && weight->axis != channel_axis)) return std::nullopt;
    if (graph_[id].inputs.count == 2) return add(layer, {*x, *weight}, bounds, output_);
    const std::optional<NodeId> bias = integer_bias(graph_.input(id, 2), x->grid.scale, weight->grid.scale);
    if (!bias) return std::nullopt;
    return add(layer, {*x, *weight}, bounds, output_, bias);
  }

  std::optional<NodeId> integer_bias(NodeId bias, NodeId input_scale, NodeId weight_scale) {
    const Shape shape = model_.shape(bias);
    while (graph_.is<Reshape>(bias)) bias = graph_.input(bias, 0);
    const bool is_stored = graph_.is<Dequantise>(bias) && model_.type(graph_.input(bias, 0)) == ElementType::i32;
    if (is_stored && graph_.is<Elementwise>(graph_.input(bias, 1))) {  // It comes from `dequantise_bias`.
      return model_.reshape(graph_.input(bias, 0), shape);
    }
    if (!model_.is_constant(bias) || !model_.is_constant(input_scale) || !model_.is_constant(weight_scale)) {
      return std::nullopt;
    }
    const std::vector<float> reals = model_.reals(bias);
    const std::vector<float> scales = model_.reals(weight_scale);
    const double unit = model_.reals(input_scale).front();
    const std::vector<std::int64_t> stored =
        is_stored ? model_.integers(graph_.input(bias, 0)) : std::vector<std::int64_t>();
    std::vector<std::int32_t> values;
    for (std::size_t i = 0; i < reals.size(); ++i) {
      double steps = std::round(reals[i] / (unit * scales[i % scales.size()]));
      // f32 cannot tell large integers apart.
      if (is_stored && std::abs(steps - static_cast<double>(stored[i])) <= 1e-6 * std::abs(steps)) {
        steps = static_cast<double>(stored[i]);
      }
      if (!(std::abs(steps) < 0x1p31)) return std::nullopt;
      values.push_back(static_cast<std::int32_t>(steps));
    }
    return model_.constant(model_.label() + ".bias", TensorData(shape, values));
  }

  ModelBuilder& model_;
  const Graph& graph_;
  Dialect dialect_;
  Grid output_;
};

}  // namespace ingot::inline INGOT_ABI::detail
