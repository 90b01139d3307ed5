// ONNX's matrix products.
#pragma once

#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::detail::onnx {

/// As in NumPy, a vector stands for a row on the left and for a column on the right.
inline NodeId matmul(Call& call) {
  ModelBuilder& model = call.model;
  const Shape a = call.shape(0);
  const Shape b = call.shape(1);
  const NodeId left = a.rank == 1 ? model.reshape(call.input(0), {1, a[0]}) : call.input(0);
  const NodeId right = b.rank == 1 ? model.reshape(call.input(1), {b[0], 1}) : call.input(1);
  const NodeId product = model.add(MatMul{}, {left, right});
  Shape shape = model.shape(product);
  if (a.rank == 1) shape = spliced(shape, shape.rank - 2, shape.rank - 1);
  if (b.rank == 1) shape = shape.first(shape.rank - 1);
  return model.reshape(product, shape);
}

inline NodeId gemm(Call& call) {
  ModelBuilder& model = call.model;
  const Shape a = call.shape(0);
  const Shape b = call.shape(1);
  if (a.rank < 2 || b.rank != 2) fail("the first operand must have two axes or more, and the second two");
  const MatMul layer{.transpose_a = call.flag("transA"), .transpose_b = call.flag("transB")};
  const float alpha = call.real("alpha", 1);
  const float beta = call.real("beta", 1);
  if (call.opset < 7) call.without_effect({"broadcast"});  // It only permits what later opsets always do.
  const NodeId c = call.optional_input(2);
  const bool adds = c != absent && beta != 0;

  const int units = b[layer.transpose_b ? 0 : 1];
  const bool is_bias = adds && model.is_constant(c) && model.shape(c).with_rank(2) == Shape{1, units};
  if (is_bias && alpha == 1 && !layer.transpose_a && model.is_constant(call.input(1))) {
    const NodeId weight = layer.transpose_b ? call.input(1) : model.transpose(call.input(1), {1, 0});
    return model.add(Dense{units}, {call.input(0), weight, scaled(model, model.reshape(c, {units}), beta)});
  }
  const NodeId product = scaled(model, model.add(layer, {call.input(0), call.input(1)}), alpha);
  return adds ? apply(model, Op::add, product, scaled(model, c, beta)) : product;
}

inline NodeId einsum(Call& call) {
  std::vector<NodeId> operands(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) operands[i] = call.input(i);
  return call.model.add(Einsum::of(call.text("equation", "")), operands);
}

}  // namespace ingot::detail::onnx
