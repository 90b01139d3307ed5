// ONNX's quantised operators. Each is recorded in float between its conversions, and then collapsed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingot/formats/import/collapse.hpp"
#include "ingot/formats/onnx/operators/products.hpp"
#include "ingot/formats/onnx/operators/windows.hpp"

namespace ingot::detail::onnx {

/// ONNX rescales in float and rounds halves to even.
inline constexpr Dialect dialect{Rounding::fast, Ties::even, false};

/// A scale or a zero point, shaped to broadcast against a tensor.
inline NodeId spread(ModelBuilder& model, NodeId parameter, const Shape& shape, std::int64_t axis, int block = 0) {
  const std::string name = "'" + std::string(model.graph().name(parameter)) + "'";
  const Shape own = model.shape(parameter);
  const ElementType type = model.type(parameter);
  if (own.size() == 0) fail(name + " is empty");
  if (model.is_constant(parameter) && block <= 0) {
    const std::vector<double> values = numbers_of<double>(model.value(parameter));
    const bool fits = own.size() == 1 || (shape.has_axis(to_int(axis)) && own == Shape{shape[to_int(axis)]});
    if (fits && std::ranges::count(values, values[0]) == std::ssize(values))
      return model.add(Fill{{}, values[0], type}, {});
  }
  if (own.size() == 1) return model.reshape(parameter, {});
  const int at = checked_axis(axis, shape.rank);
  if (block <= 0) {
    if (own.size() == shape[at]) return along_axis(model, parameter, at, shape.rank);
    fail(name + " has " + std::to_string(own.size()) + " values, but axis " + std::to_string(at) + " of " +
         to_name(shape).str() + " needs one, or one for each channel");
  }
  const NodeId positions = model.add(Iota{shape[at], ElementType::i64}, {});
  return model.add(Gather{at}, {parameter, apply(model, Op::divide, positions, number(model, block, positions))});
}

inline NodeId checked_scale(Call& call, int index) {
  const NodeId scale = call.input(index);
  if (call.model.is_constant(scale)) require_scales(call.model.graph().name(scale), call.model.reals(scale));
  return cast(call.model, scale, ElementType::f32);
}

/// The grid in two inputs. A scale at -1 is 1, and a zero point that is left out is a 0 of `type`.
inline Grid grid_of(Call& call, int scale, int zero_point, const TensorInfo& tensor, std::int64_t axis, int block = 0) {
  ModelBuilder& model = call.model;
  return {scale < 0 ? model.scalar(1) : spread(model, checked_scale(call, scale), tensor.shape, axis, block),
          call.has(zero_point) ? spread(model, call.input(zero_point), tensor.shape, axis, block)
                               : model.add(Fill{{}, 0, tensor.type}, {})};
}

inline NodeId dequantised(Call& call, int values, int scale, int zero_point, std::int64_t axis, int block = 0) {
  const NodeId x = call.input(values);
  const Grid grid = grid_of(call, scale, zero_point, call.model.info(x), axis, block);
  return call.model.add(Dequantise{}, {x, grid.scale, grid.zero_point});
}

inline NodeId quantised(Call& call, NodeId x, int scale, ElementType type, std::int64_t axis = 0, int block = 0) {
  return Collapse(call.model, dialect, grid_of(call, scale, scale + 1, {type, call.model.shape(x)}, axis, block))
      .quantise(x);
}

inline NodeId dequantize_linear(Call& call) {
  call.without_effect({"output_dtype"});  // Reals of every width are computed in f32.
  return dequantised(call, 0, 1, 2, call.integer("axis", 1), to_int(call.integer("block_size", 0)));
}

inline NodeId quantize_linear(Call& call) {
  call.without_effect({"saturate"});  // It concerns only reals of 8 bits.
  call.require_default("precision", 0);
  const std::int64_t code = call.integer("output_dtype", 0);
  const std::optional<ElementType> type = code == 0 ? ElementType::u8 : find_element_type(code);
  if (!type || (code != 0 && code != 2 && code != 3 && code != 4 && code != 5)) {
    fail("only integers of 8 or 16 bits can be the output");
  }
  return quantised(call, cast(call.model, call.input(0), ElementType::f32), 1, *type, call.integer("axis", 1),
                   to_int(call.integer("block_size", 0)));
}

inline NodeId dynamic_quantize_linear(Call& call) {
  ModelBuilder& model = call.model;
  const NodeId x = call.input(0);
  const auto extreme = [&](Reduction reduction, Op with_zero) {
    return apply(model, with_zero, model.add(Reduce{reduction, axis_range(0, call.shape(0).rank)}, {x}),
                 model.scalar(0));
  };
  const NodeId least = extreme(Reduction::min, Op::minimum);
  const NodeId range = apply(model, Op::subtract, extreme(Reduction::max, Op::maximum), least);
  // All zeros take the scale 1.
  const NodeId scale = model.add(Select{}, {model.add(Compare{Relation::greater}, {range, model.scalar(0)}),
                                            apply(model, Op::divide, range, model.scalar(255)), model.scalar(1)});
  const Quantise layer{Ties::even};
  const NodeId zero_point =
      model.add(layer, {apply(model, Op::negate, least), scale, model.add(Fill{{}, 0, ElementType::u8}, {})});
  call.set_output(1, scale);
  call.set_output(2, zero_point);
  return model.add(layer, {x, scale, zero_point});
}

/// An operator on other inputs than the node's own.
inline NodeId applied_to(Call& call, NodeId (*add)(Call&), std::vector<NodeId> inputs) {
  call.swap_inputs(inputs);
  const NodeId result = add(call);
  call.swap_inputs(inputs);
  return result;
}

template <NodeId (*Product)(Call&), int WeightAxis>
NodeId linear_product(Call& call) {
  ModelBuilder& model = call.model;
  if (call.shape(1).size() != 1 || call.shape(6).size() != 1) fail("the input and the output must each have one scale");
  std::vector<NodeId> inputs{dequantised(call, 0, 1, 2, 0), dequantised(call, 3, 4, 5, WeightAxis)};
  if (call.has(8))
    inputs.push_back(dequantise_bias(model, call.input(8), checked_scale(call, 1), checked_scale(call, 4)));
  return quantised(call, applied_to(call, Product, inputs), 6, ElementType::u8);
}

template <NodeId (*Product)(Call&), int WeightAxis>
NodeId integer_product(Call& call) {
  ModelBuilder& model = call.model;
  if (call.has(2) && call.shape(2).size() != 1) fail("the first operand must have one zero point");
  const NodeId real =
      applied_to(call, Product, {dequantised(call, 0, -1, 2, 0), dequantised(call, 1, -1, 3, WeightAxis)});
  const Grid sums{model.scalar(1), model.add(Fill{{}, 0, ElementType::i32}, {})};
  if (const std::optional<NodeId> result = Collapse(model, dialect, sums).integers(real)) return *result;
  fail("only 8-bit operands are implemented, and convolutions over one or two axes");
}

/// ONNX Runtime's own operators, which its quantiser writes beside `QLinearConv`.
template <Op O>
NodeId linear_binary(Call& call) {
  const NodeId y = call.model.add(Elementwise{O}, {dequantised(call, 0, 1, 2, 0), dequantised(call, 3, 4, 5, 0)});
  return quantised(call, y, 6, call.model.type(call.input(0)));
}

template <NodeId (*Operator)(Call&)>
NodeId linear_unary(Call& call) {
  call.require_default("channels_last", 0);
  return quantised(call, applied_to(call, Operator, {dequantised(call, 0, 1, 2, 0)}), 3,
                   call.model.type(call.input(0)));
}

inline NodeId linear_softmax(Call& call) {
  const Shape shape = call.shape(0);
  const int axis = call.axis(shape.rank, -1);
  const bool flattens = call.integer("opset") < 13;
  NodeId x = dequantised(call, 0, 1, 2, 0);
  if (flattens) x = call.model.reshape(x, {static_cast<int>(shape.size(0, axis)), -1});
  const NodeId y = call.model.reshape(call.model.add(Softmax{flattens ? -1 : axis}, {x}), shape);
  return quantised(call, y, 3, call.model.type(call.input(0)));
}

inline NodeId linear_concat(Call& call) {
  std::vector<NodeId> parts;
  for (int first = 2; first < call.input_count(); first += 3)
    parts.push_back(dequantised(call, first, first + 1, first + 2, 0));
  const NodeId joined = call.model.add(Concat{call.axis(call.shape(2).rank, 0)}, parts);
  return quantised(call, joined, 0, call.model.type(call.input(2)));
}

inline NodeId linear_gemm(Call& call) {
  std::vector<NodeId> inputs{dequantised(call, 0, 1, 2, 0), dequantised(call, 3, 4, 5, call.flag("transB") ? 0 : 1)};
  if (call.has(6)) {
    if (call.real("alpha", 1) != 1) fail("a bias together with an alpha other than 1 is not implemented");
    inputs.push_back(dequantise_bias(call.model, call.input(6), checked_scale(call, 1), checked_scale(call, 4)));
  }
  const NodeId y = applied_to(call, gemm, inputs);
  return call.has(7) ? quantised(call, y, 7, call.model.type(call.input(0))) : y;
}

}  // namespace ingot::detail::onnx
