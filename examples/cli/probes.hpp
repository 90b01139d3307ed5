// One small use of each layer, from which the table of support is worked out.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "cli/default_layers.hpp"
#include "ingot/graph/composites.hpp"

namespace cli {

/// Adds a layer on operands of the element type `type`, and throws `Error` if the layer has no meaning for it.
struct Probe {
  std::string layer;
  std::function<ingot::NodeId(ingot::Graph& graph, ingot::ElementType type)> add = {};
  std::string form = {};  ///< What sets it apart from the layer's other probes.
  /// The same inside `Quantised`, if the layer can stand there.
  std::function<ingot::NodeId(ingot::Graph& graph, ingot::ElementType type)> add_quantised = {};
};

inline constexpr int type_count = static_cast<int>(ingot::ElementType::boolean) + 1;

/// Records a probe and gives its result, or nothing if the layer refuses the type. Any other `Error` passes through.
inline std::optional<ingot::NodeId> try_probe(const decltype(Probe::add)& add, ingot::Graph& graph,
                                              ingot::ElementType type) try {
  return add(graph, type);
} catch (const ingot::Error& error) {
  // Only a layer's own refusal of its inputs lists them.
  if (std::string_view(error.what()).find("; got ") == std::string_view::npos) throw;
  return std::nullopt;
}

/// An input or a weight of the probed type, or one that has a type of its own.
struct Operand {
  enum Kind { input, weight, indices, condition, real, bias };
  ingot::Shape shape = {};
  Kind kind = input;
};

inline std::vector<ingot::NodeId> add_operands(ingot::Graph& graph, const std::vector<Operand>& operands,
                                               ingot::ElementType probed) {
  using enum ingot::ElementType;
  std::vector<ingot::NodeId> nodes;
  for (const auto& [shape, kind] : operands) {
    const ingot::ElementType types[] = {probed, probed, i64, boolean, f32, i32};
    const ingot::TensorInfo info{types[kind], shape};
    const bool is_weight = kind == Operand::weight || kind == Operand::bias;
    nodes.push_back(is_weight ? graph.add(ingot::Weight{info}, {}, ingot::Name("weight") + graph.size())
                              : graph.add_input(info));
  }
  return nodes;
}

/// A scale and a zero point.
inline void add_grid(ingot::Graph& graph, std::vector<ingot::NodeId>& inputs, double scale, ingot::ElementType type) {
  inputs.push_back(graph.add(ingot::Fill{{}, scale}, {}));
  inputs.push_back(graph.add(ingot::Fill{{}, is_signed_integer(type) ? -7.0 : 121.0, type}, {}));
}

inline ingot::NodeId add_integer_lstm(ingot::Graph& graph, ingot::ElementType type) {
  using enum ingot::ElementType;
  const auto zeros = [&](const ingot::Shape& shape, ingot::ElementType own) {
    return graph.add(ingot::Fill{shape, 0, own}, {});
  };
  return graph.add(ingot::IntegerLstm{},
                   {graph.add_input({type, {3, 1, 2}}), zeros({4, 2}, i8), zeros({4, 1}, i8), zeros({4}, i32),
                    zeros({2, 4}, i16), zeros({18}, f32), zeros({1, 1}, i8), zeros({1, 1}, i16)});
}

inline ingot::NodeId add_block_product(ingot::Graph& graph, ingot::ElementType type) {
  const std::vector<ingot::NodeId> inputs = add_operands(graph, {{{4, 32}}, {{4, 32}, Operand::weight}}, type);
  const ingot::EncodeBlocks encode{8};
  const ingot::NodeId matrix = graph.add(ingot::DecodeBlocks{encode.type()}, {graph.add(encode, {inputs[1]})});
  return graph.add(ingot::Dense{4, false}, {inputs[0], matrix});
}

inline ingot::NodeId add_appended_steps(ingot::Graph& graph, ingot::ElementType type) {
  const std::vector<ingot::NodeId> inputs = add_operands(graph, {{{2, 2, 5, 4}}, {{2, 2, 2, 4}}}, type);
  return graph.add(ingot::AppendSteps{6}, {inputs[0], inputs[1], graph.add(ingot::Iota{2}, {})});
}

inline ingot::NodeId add_quantised(ingot::Graph& graph, const ingot::Quantised& layer, std::vector<Operand> operands,
                                   ingot::ElementType type) {
  if (layer.has_bias()) operands[2].kind = Operand::bias;
  std::vector<ingot::NodeId> inputs = add_operands(graph, operands, type);
  for (int operand = 0; operand < layer.operands(); ++operand) add_grid(graph, inputs, 0.02 / (1 + operand), type);
  add_grid(graph, inputs, layer.keeps_quantisation() || layer.is<ingot::Pool2d>() ? 0.02 : 0.03, type);
  return graph.add(layer, inputs);
}

template <class L>
Probe probe(const L& layer, const std::vector<Operand>& operands, const std::string& form = "") {
  Probe result{.layer = layer.kind(), .form = form};
  result.add = [layer, operands](ingot::Graph& graph, ingot::ElementType type) {
    std::vector<ingot::NodeId> inputs = add_operands(graph, operands, type);
    if (std::is_same_v<L, ingot::Quantise> || std::is_same_v<L, ingot::Dequantise>) add_grid(graph, inputs, 0.02, type);
    return graph.add(layer, inputs);
  };
  if constexpr (std::is_constructible_v<ingot::Quantised::Inner, L>) {
    result.add_quantised = [quantised = ingot::Quantised{layer}, operands](ingot::Graph& graph,
                                                                           ingot::ElementType type) {
      return add_quantised(graph, quantised, operands, type);
    };
  }
  return result;
}

/// The kinds of layer that these probes record.
inline std::set<std::size_t> kinds_in(const std::vector<Probe>& probes) {
  std::set<std::size_t> kinds;
  for (const Probe& probe : probes) {
    for (const auto& add : {probe.add, probe.add_quantised}) {
      for (int type = 0; add && type < type_count; ++type) {
        ingot::Graph graph;
        if (!try_probe(add, graph, static_cast<ingot::ElementType>(type))) continue;
        for (const ingot::Node& node : graph.nodes) kinds.insert(node.layer.index());
      }
    }
  }
  return kinds;
}

inline void add_default_probes(std::vector<Probe>& all) {
  using namespace ingot;
  std::set<std::size_t> listed = kinds_in(all);
  // These have no row: they are no operation, or need a graph round them.
  for (const Layer& layer :
       std::initializer_list<Layer>{Copy{}, Extents{}, Either{}, Carried{}, ReadExtents{}, LoopStart{}, LoopEnd{},
                                    TruePlaces{}, DistinctRows{}, RandomValues{}, ComputedResize{}}) {
    listed.insert(layer.index());
  }
  for (const DefaultLayer& other : layers_other_than(listed)) {
    all.push_back({kind_of(other.layer), [other](Graph& graph, ElementType type) {
                     return graph.add(other.layer,
                                      add_operands(graph, std::vector(other.inputs, Operand{{4, 4}}), type));
                   }});
  }
}

inline std::vector<Probe> probes() {
  using namespace ingot;
  const Operand matrix{{4, 4}};
  const Operand sequence{{1, 8, 4}};
  const Operand image{{1, 8, 8, 4}};
  const Operand volume{{1, 4, 8, 8, 4}};
  const Operand indices{{4, 1}, Operand::indices};
  const auto weight = [](const Shape& shape) { return Operand{shape, Operand::weight}; };
  const Operand channels = weight({4});

  std::vector<Probe> all{
      probe(Conv1d{.filters = 4, .kernel = 3}, {sequence, weight({4, 3, 4}), channels}),
      probe(Conv2d{.filters = 4, .kernel = 3}, {image, weight({4, 3, 3, 4}), channels}),
      probe(Conv2d{.filters = 4, .kernel = 3}, {image, {{4, 3, 3, 4}}, channels}, "computed filter"),
      probe(Conv3d{{.filters = 4}, {.kernel = 3}}, {volume, weight({4, 3, 1, 1, 4}), channels}),
      probe(TransposedConv1d{.filters = 4, .kernel = 2, .stride = 2}, {sequence, weight({4, 2, 4}), channels}),
      probe(TransposedConv2d{.filters = 4, .kernel = 2, .stride = 2}, {image, weight({4, 2, 2, 4}), channels}),
      probe(TransposedConv3d{{.filters = 4}, {.kernel = 2}}, {volume, weight({4, 2, 1, 1, 4}), channels}),
      probe(Dense{.units = 4}, {matrix, weight({4, 4}), channels}),
      probe(MatMul{}, {matrix, matrix}),
      probe(Einsum::of("ij,jk->ik"), {matrix, matrix}),
      probe(Pool1d{.kernel = 2}, {sequence}),
      probe(Pool2d{.kernel = 2}, {image}),
      probe(Pool2d{.kernel = 2, .pooling = Pooling::average}, {image}),
      probe(Pool3d{{.kernel = 2}, {.kernel = 2}}, {volume}),
      probe(LpPool2d{{.kernel = 2}}, {image}),
      probe(BatchNorm{}, {image, channels, channels, channels, channels}),
      probe(Normalise{}, {matrix}),
      probe(LayerNorm{}, {matrix, channels, channels}),
      probe(LayerNorm{.bias = false, .statistic = Statistic::rms}, {matrix, channels}),
      probe(GroupNorm{}, {image, channels, channels}),
      probe(GroupNorm{.groups = 2}, {image, channels, channels}),
      probe(LocalResponseNorm{.size = 3}, {image}),
      probe(Softmax{}, {matrix}),
      probe(Softmax{.log = true}, {matrix}),
      probe(Activation{}, {matrix}, "selu, celu, softsign, mish, thresholded_relu, shrink"),
      probe(CompoundReduce{.compound = Compound::l1, .axes = {1}}, {matrix}, "l1, sum_of_squares"),
      probe(CompoundReduce{.axes = {1}}, {matrix}, "l2, log_sum, log_sum_exp"),
      probe(ArgReduce{}, {matrix}),
      probe(ArgReduce{.smallest = true}, {matrix}),
      probe(TopIndices{.count = 2}, {matrix}),
      probe(Select{}, {{{4, 4}, Operand::condition}, matrix, matrix}),
      probe(Cast{}, {matrix}, "to f32"),
      probe(Quantise{}, {{{4, 4}, Operand::real}}, "from f32"),
      probe(Dequantise{}, {matrix}),
      probe(Rescale{.multiplier = 1234567890, .shift = -2}, {matrix}, "to i32"),
      {.layer = "dense", .add = add_block_product, .form = "weights in blocks"},
      {.layer = "append_steps", .add = add_appended_steps},
      {.layer = "integer_lstm", .add = add_integer_lstm},
      {.layer = "requantise",
       .add_quantised = [matrix](Graph& graph,
                                 ElementType type) { return add_quantised(graph, {Requantise{}}, {matrix}, type); }},
      probe(Resize{.size = 16}, {image}, "nearest, linear"),
      probe(Resize{.size = 16, .interpolation = Interpolation::cubic}, {image}, "cubic"),
      probe(Pad{{1, 1}, {1, 1}}, {matrix}, "constant"),
      probe(Pad{{1, 1}, {1, 1}, 0, PadMode::reflect}, {matrix}, "reflect, symmetric, edge, wrap"),
      probe(Reshape{{2, 8}}, {matrix}, "a view, here copied to an output"),
      probe(Transpose{{1, 0}}, {matrix}),
      probe(Slice{{0, 0}, {4, 2}, {1, 2}}, {matrix}),
      probe(Concat{}, {matrix, matrix}),
      probe(Stack{}, {matrix, matrix}),
      probe(Broadcast{{2, 4, 4}}, {matrix}),
      probe(Tile{{2, 2}}, {matrix}),
      probe(Reverse{{1}}, {matrix}),
      probe(Triangle{}, {matrix}),
      probe(OneHot{.depth = 4}, {indices, weight({}), weight({})}),
      probe(DepthToSpace{}, {image}),
      probe(SpaceToDepth{}, {image}),
      probe(SpaceToBatch{}, {image}),
      probe(BatchToSpace{}, {{{4, 2, 2, 4}}}),
      probe(Gather{}, {matrix, indices}, "computed indices"),
      probe(GatherElements{}, {matrix, indices}),
      probe(GatherNd{}, {matrix, indices}),
      probe(ScatterElements{}, {matrix, indices, {{4, 1}}}),
      probe(ScatterNd{}, {matrix, indices, matrix}),
      probe(Rotary{}, {image, {{1, 8, 2}}, {{1, 8, 2}}}),
      probe(Attention{.causal = true}, {image, image, image}),
      probe(Attention{.causal = true, .capacity = 16}, {image, image, image}, "with a cache"),
      probe(RoiAlign{}, {image, matrix, {{4}, Operand::indices}}),
      probe(DeformedWindows{}, {image, {{1, 8, 8, 2}}}),
      probe(DeformConv{}, {image, weight({4, 1, 1, 4}), {{1, 8, 8, 2}}, channels}),
      probe(NonMaxSuppression{}, {sequence, {{1, 1, 8}}}),
      probe(DetectionPostProcess{.classes = 4, .max_detections = 2}, {sequence, sequence, weight({8, 4})}),
  };
  for (const Cell cell : {Cell::rnn, Cell::gru_reset_after, Cell::lstm}) {
    const Recurrence layer{.cell = cell};
    const int gates = 4 * layer.gates();
    std::vector<Operand> operands{{{3, 1, gates}}, weight({gates, 4}), {{layer.states(), 1, 4}}};
    if (layer.has_extra()) operands.push_back(channels);
    all.push_back(probe(layer, operands));
  }
  const auto add_pointwise = [&](const auto& layer) {
    all.push_back(probe(layer, std::vector(layer.arity(), matrix)));
  };
  for (int op = 0; op < ingot::detail::op_count; ++op) add_pointwise(Elementwise{static_cast<Op>(op), 0, 1});
  for (int op = 0; op <= static_cast<int>(Relation::greater_equal); ++op)
    add_pointwise(Compare{static_cast<Relation>(op)});
  for (int op = 0; op <= static_cast<int>(BitOp::shift_right); ++op) add_pointwise(Bitwise{static_cast<BitOp>(op)});
  for (int op = 0; op <= static_cast<int>(Reduction::product); ++op) {
    all.push_back(probe(Reduce{static_cast<Reduction>(op), {1}}, {matrix}));
  }
  add_default_probes(all);
  return all;
}

}  // namespace cli
