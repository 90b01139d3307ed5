// One small use of each layer, from which the table of support is worked out.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ingot/graph/composites.hpp"

namespace cli {

/// Adds a layer on operands of the element type `type`, and throws `Error` if the layer has no meaning for it.
struct Probe {
  std::string layer;
  std::function<ingot::NodeId(ingot::Graph& graph, ingot::ElementType type)> add;
  std::string form = {};  ///< What sets it apart from the layer's other probes.
};

/// An input or a weight of the probed type, or an input that has a type of its own.
struct Operand {
  enum Kind { input, weight, indices, condition };
  ingot::Shape shape = {};
  Kind kind = input;
};

template <class L>
Probe probe(const L& layer, const std::vector<Operand>& operands, const std::string& form = "") {
  const auto add = [layer, operands](ingot::Graph& graph, ingot::ElementType probed) {
    std::vector<ingot::NodeId> inputs;
    for (const auto& [shape, kind] : operands) {
      using enum ingot::ElementType;
      const ingot::TensorInfo info{kind == Operand::indices     ? i64
                                   : kind == Operand::condition ? boolean
                                                                : probed,
                                   shape};
      inputs.push_back(kind == Operand::weight
                           ? graph.add(ingot::Weight{info}, {}, ingot::Name("weight") + graph.size())
                           : graph.add_input(info));
    }
    return graph.add(layer, inputs);
  };
  return {layer.kind(), add, form};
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
      probe(CumulativeSum{}, {matrix}),
      probe(TopIndices{.count = 2}, {matrix}),
      probe(Select{}, {{{4, 4}, Operand::condition}, matrix, matrix}),
      probe(Cast{}, {matrix}, "to f32"),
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
  for (int op = 0; op < op_count; ++op) add_pointwise(Elementwise{static_cast<Op>(op), 0, 1});
  for (int op = 0; op <= static_cast<int>(Relation::greater_equal); ++op)
    add_pointwise(Compare{static_cast<Relation>(op)});
  for (int op = 0; op <= static_cast<int>(BitOp::shift_right); ++op) add_pointwise(Bitwise{static_cast<BitOp>(op)});
  for (int op = 0; op <= static_cast<int>(Reduction::product); ++op) {
    all.push_back(probe(Reduce{static_cast<Reduction>(op), {1}}, {matrix}));
  }
  return all;
}

}  // namespace cli
