// Seeded runs of integer layers inside a float graph. Each gives four axes.
//
// Rounding to an integer would magnify the last bit of a float, so the integers come from inputs of their own.
#pragma once

#include <vector>

#include "support/random_patterns.hpp"
#include "support/random_quantised.hpp"

namespace testing::patterns {

inline NodeId integers(CaseBuilder& builder, const Shape& shape, int low, int high, ElementType type) {
  const NodeId reals = builder.operand(shape, static_cast<float>(low), static_cast<float>(high) + 0.9F);
  return builder.add(Cast{type}, {reals});
}

inline NodeId add_resized_bytes(CaseBuilder& builder, NodeId x) {
  const NodeId bytes = integers(builder, builder.shape(x), 0, 2, ElementType::u8);
  return perhaps_step(builder, add_resize(builder, builder.add(Cast{}, {bytes})));
}

/// Integer arithmetic between transposes decides which of two tensors each element comes from.
inline NodeId add_choice(CaseBuilder& builder, NodeId x) {
  const ElementType type = builder.among({ElementType::i8, ElementType::i16, ElementType::i32, ElementType::i64});
  const Transpose order = random_transpose(builder, 4);
  NodeId y = builder.add(order, {integers(builder, builder.shape(x), -20, 20, type)});
  x = builder.add(order, {x});
  const auto other = [&] { return integers(builder, {builder.among({1, builder.shape(x)[3]})}, -9, 9, type); };
  for (int layers = builder.between(0, 3); layers > 0; --layers) {
    const Elementwise arithmetic{builder.among({Op::add, Op::multiply, Op::divide, Op::modulo, Op::maximum})};
    y = builder.add(builder.one_in(4) ? Layer(Bitwise{BitOp::bit_xor}) : Layer(arithmetic), {y, other()});
  }
  const NodeId holds = builder.add(Compare{builder.among({Relation::less, Relation::greater_equal})}, {y, other()});
  return builder.add(Select{}, {holds, x, builder.one_in(2) ? add_step(builder, x) : builder.operand({})});
}

inline NodeId add_indexing(CaseBuilder& builder, NodeId x) {
  Shape shape = builder.shape(x);
  const int axis = builder.between(0, 3);
  const int extent = shape[axis];
  const auto indices = [&](const Shape& of) {
    return integers(builder, of, -extent, extent - 1, builder.among({ElementType::i32, ElementType::i64}));
  };
  if (builder.one_in(2)) return builder.add(Gather{axis}, {x, indices({builder.between(1, 5)})});
  if (builder.one_in(3)) {
    return builder.add(GatherElements{axis}, {x, builder.add(TopIndices{1, axis}, {builder.input(shape)})});
  }
  shape[axis] = builder.between(1, 3);
  const ScatterElements scatter{axis, builder.among({Combine::replace, Combine::add, Combine::max})};
  return builder.add(scatter, {x, indices(shape), builder.operand(shape)});
}

/// Copies a graph of 8-bit layers in, and gives its outputs as reals.
inline std::vector<NodeId> add_quantised_graph(CaseBuilder& builder) {
  const QuantisedCase drawn = random_quantised_graph(builder.between(0, 1 << 30));
  const Graph& source = drawn.model.graph;
  Graph& graph = builder.graph();
  std::vector<NodeId> copies;
  for (NodeId id = 0; id < source.size(); ++id) {
    const TensorInfo& info = source[id].info;
    std::vector<NodeId> from;
    for (const NodeId input : source.inputs_of(id)) from.push_back(copies[input]);
    if (source.is<Input>(id)) {
      const int low = info.type == ElementType::i8 ? -128 : 0;
      const NodeId reals = builder.input(info.shape, static_cast<float>(low), static_cast<float>(low + 256));
      copies.push_back(builder.add(Cast{info.type}, {reals}));
    } else if (source.is<Weight>(id)) {
      copies.push_back(builder.stored(drawn.model.weights.at(source.name(id))));
    } else {
      copies.push_back(graph.add(source[id].layer, from));
    }
  }
  std::vector<NodeId> results;
  for (const Port& port : source.outputs) {
    const NodeId zero_point = builder.add(Fill{{}, 0, source[port.node].info.type}, {});
    results.push_back(builder.add(Dequantise{}, {copies[port.node], builder.add(Fill{{}, 1. / 128}, {}), zero_point}));
  }
  return results;
}

}  // namespace testing::patterns
