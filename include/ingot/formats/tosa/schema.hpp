// The numbers by which a .tosa file names operators, element types and attributes.
#pragma once

#include <cstdint>
#include <iterator>
#include <string>
#include <vector>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// The operators of TOSA 1.0. An operator's table of attributes has the same number in the file's union.
enum class Code : std::uint32_t {
  // clang-format off
  argmax = 1, avg_pool2d, conv2d, conv3d, depthwise_conv2d, fft2d, matmul, max_pool2d, rfft2d, transpose_conv2d,
  clamp = 11, erf, sigmoid, tanh, add, arithmetic_right_shift, bitwise_and, bitwise_or, bitwise_xor, intdiv,
  logical_and = 21, logical_left_shift, logical_right_shift, logical_or, logical_xor, maximum, minimum, mul, pow, sub,
  table = 31, abs, bitwise_not, ceil, clz, cos, exp, floor, log, logical_not,
  negate = 41, reciprocal, rsqrt, sin, select, equal, greater, greater_equal, reduce_all, reduce_any,
  reduce_max = 51, reduce_min, reduce_product, reduce_sum, concat, pad, reshape, reverse, slice, tile,
  transpose = 61, gather, scatter, resize, cast, rescale, constant, identity, custom, cond_if,
  while_loop = 71, variable, variable_write, variable_read, const_shape
  // clang-format on
};

INGOT_HIDDEN inline std::string name_of(Code code) {
  // clang-format off
  static constexpr const char* names[] = {
      "ARGMAX", "AVG_POOL2D", "CONV2D", "CONV3D", "DEPTHWISE_CONV2D", "FFT2D", "MATMUL", "MAX_POOL2D", "RFFT2D",
      "TRANSPOSE_CONV2D", "CLAMP", "ERF", "SIGMOID", "TANH", "ADD", "ARITHMETIC_RIGHT_SHIFT", "BITWISE_AND",
      "BITWISE_OR", "BITWISE_XOR", "INTDIV", "LOGICAL_AND", "LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT", "LOGICAL_OR",
      "LOGICAL_XOR", "MAXIMUM", "MINIMUM", "MUL", "POW", "SUB", "TABLE", "ABS", "BITWISE_NOT", "CEIL", "CLZ", "COS",
      "EXP", "FLOOR", "LOG", "LOGICAL_NOT", "NEGATE", "RECIPROCAL", "RSQRT", "SIN", "SELECT", "EQUAL", "GREATER",
      "GREATER_EQUAL", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PRODUCT", "REDUCE_SUM",
      "CONCAT", "PAD", "RESHAPE", "REVERSE", "SLICE", "TILE", "TRANSPOSE", "GATHER", "SCATTER", "RESIZE", "CAST",
      "RESCALE", "CONST", "IDENTITY", "CUSTOM", "COND_IF", "WHILE_LOOP", "VARIABLE", "VARIABLE_WRITE",
      "VARIABLE_READ", "CONST_SHAPE"};
  // clang-format on
  static_assert(std::size(names) == static_cast<std::size_t>(Code::const_shape));
  const auto number = static_cast<std::uint32_t>(code);
  return number >= 1 && number <= std::size(names) ? names[number - 1] : "operator " + std::to_string(number);
}

enum class StoredType : std::uint32_t { none, boolean, i4, i8, i16, i32, i48, f32, f16, bf16, shape, i64 = 17 };
enum class NanMode : std::uint32_t { none, propagate, ignore };
enum class ResizeMode : std::uint32_t { none, nearest, bilinear };
enum class RoundingMode : std::uint32_t { none, single, inexact, twice };

/// The attributes of all operators. `visit_fields` says which of them each has.
struct Attributes {
  std::int32_t axis = 0;
  std::vector<std::int32_t> kernel = {};
  std::vector<std::int32_t> stride = {};
  std::vector<std::int32_t> dilation = {};
  std::vector<std::int32_t> pad = {};  ///< Before and after, for each axis in turn.
  std::vector<std::int32_t> permutation = {};
  std::vector<std::uint8_t> low = {};  ///< The bytes of one element of the input's type.
  std::vector<std::uint8_t> high = {};
  StoredType accumulator = StoredType::none;
  NanMode nan_mode = NanMode::propagate;
  ResizeMode resize_mode = ResizeMode::none;
  RoundingMode rounding = RoundingMode::none;
  bool round = false;
  bool local_bound = false;
  bool scale32 = false;
  bool per_channel = false;
  bool input_unsigned = false;
  bool output_unsigned = false;
};

/// Calls `visit(number, member)` for each field of an operator's table of attributes.
void visit_fields(Code code, auto& all, const auto& visit) {
  const auto fields = [&](auto&... members) {
    int number = 0;
    (visit(number++, members), ...);
  };
  switch (code) {
    case Code::argmax:
    case Code::reduce_max:
    case Code::reduce_min: return fields(all.axis, all.nan_mode);
    case Code::reduce_all:
    case Code::reduce_any:
    case Code::reduce_product:
    case Code::reduce_sum:
    case Code::concat:
    case Code::reverse: return fields(all.axis);
    case Code::conv2d:
    case Code::conv3d:
    case Code::depthwise_conv2d: return fields(all.pad, all.stride, all.dilation, all.local_bound, all.accumulator);
    case Code::transpose_conv2d: return fields(all.pad, all.stride, all.local_bound, all.accumulator);
    case Code::avg_pool2d: return fields(all.kernel, all.stride, all.pad, all.accumulator);
    case Code::max_pool2d: return fields(all.kernel, all.stride, all.pad, all.nan_mode);
    case Code::clamp: return fields(all.low, all.high, all.nan_mode);
    case Code::maximum:
    case Code::minimum: return fields(all.nan_mode);
    case Code::arithmetic_right_shift: return fields(all.round);
    case Code::transpose: return fields(all.permutation);
    case Code::resize: return fields(all.resize_mode);
    case Code::cast: return fields(all.input_unsigned);
    case Code::rescale:
      return fields(all.scale32, all.rounding, all.per_channel, all.input_unsigned, all.output_unsigned);
    default: return;
  }
}

/// The field numbers of the tables that hold the graph.
struct GraphField {
  enum { version, regions };
};
struct VersionField {
  enum { major_number, minor_number, patch_number, draft };
};
struct RegionField {
  enum { name, blocks };
};
struct BlockField {
  enum { name, operators, tensors, inputs, outputs, shapes };
};
struct OperatorField {
  enum { code, attributes_kind, attributes, inputs, outputs };
};
struct TensorField {
  enum { name, shape, type, data, variable, unranked, variable_name, offset, size, scale_type };
};
struct ShapeField {
  enum { name, rank, data };
};

}  // namespace ingot::inline INGOT_ABI::detail::tosa
