// The TOSA operators that can be imported.
#pragma once

#include "ingot/formats/tosa/operators/elementwise.hpp"
#include "ingot/formats/tosa/operators/movement.hpp"
#include "ingot/formats/tosa/operators/resize.hpp"
#include "ingot/formats/tosa/operators/windows.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

struct Operator {
  Code code = Code::identity;
  int inputs = any_arity;
  Imported (*import)(const Call& call) = nullptr;
};

INGOT_HIDDEN inline constexpr Operator operators[] = {
    {Code::abs, 1, import_as<Op::abs>},
    {Code::add, 2, import_as<Op::add>},
    {Code::argmax, 1, import_argmax},
    {Code::arithmetic_right_shift, 2, import_arithmetic_right_shift},
    {Code::avg_pool2d, 3, import_avg_pool2d},
    {Code::bitwise_and, 2, import_as<BitOp::bit_and>},
    {Code::bitwise_not, 1, import_as<BitOp::bit_not>},
    {Code::bitwise_or, 2, import_as<BitOp::bit_or>},
    {Code::bitwise_xor, 2, import_as<BitOp::bit_xor>},
    {Code::cast, 1, import_cast},
    {Code::ceil, 1, import_as<Op::ceil>},
    {Code::clamp, 1, import_clamp},
    {Code::clz, 1, import_clz},
    {Code::concat, any_arity, import_concat},
    {Code::conv2d, 5, import_conv2d},
    {Code::conv3d, 5, import_conv3d},
    {Code::cos, 1, import_as<Op::cos>},
    {Code::depthwise_conv2d, 5, import_depthwise_conv2d},
    {Code::equal, 2, import_as<Relation::equal>},
    {Code::erf, 1, import_as<Op::erf>},
    {Code::exp, 1, import_as<Op::exp>},
    {Code::floor, 1, import_as<Op::floor>},
    {Code::gather, 2, import_gather},
    {Code::greater, 2, import_as<Relation::greater>},
    {Code::greater_equal, 2, import_as<Relation::greater_equal>},
    {Code::identity, 1, import_identity},
    {Code::intdiv, 2, import_as<Op::divide>},
    {Code::log, 1, import_as<Op::log>},
    {Code::logical_and, 2, import_as<BitOp::bit_and>},
    {Code::logical_left_shift, 2, import_as<BitOp::shift_left>},
    {Code::logical_not, 1, import_as<BitOp::bit_not>},
    {Code::logical_or, 2, import_as<BitOp::bit_or>},
    {Code::logical_right_shift, 2, import_logical_right_shift},
    {Code::logical_xor, 2, import_as<BitOp::bit_xor>},
    {Code::matmul, 4, import_matmul},
    {Code::max_pool2d, 1, import_max_pool2d},
    {Code::maximum, 2, import_extreme<Op::maximum>},
    {Code::minimum, 2, import_extreme<Op::minimum>},
    {Code::mul, 3, import_mul},
    {Code::negate, 3, import_negate},
    {Code::pad, 3, import_pad},
    {Code::pow, 2, import_as<Op::pow>},
    {Code::reciprocal, 1, import_reciprocal},
    {Code::reduce_all, 1, import_as<Reduction::min>},
    {Code::reduce_any, 1, import_as<Reduction::max>},
    {Code::reduce_max, 1, import_as<Reduction::max>},
    {Code::reduce_min, 1, import_as<Reduction::min>},
    {Code::reduce_product, 1, import_as<Reduction::product>},
    {Code::reduce_sum, 1, import_as<Reduction::sum>},
    {Code::rescale, 5, import_rescale},
    {Code::reshape, 2, import_reshape},
    {Code::resize, 4, import_resize},
    {Code::reverse, 1, import_reverse},
    {Code::rsqrt, 1, import_as<Op::rsqrt>},
    {Code::scatter, 3, import_scatter},
    {Code::select, 3, import_select},
    {Code::sigmoid, 1, import_as<Op::sigmoid>},
    {Code::sin, 1, import_as<Op::sin>},
    {Code::slice, 3, import_slice},
    {Code::sub, 2, import_as<Op::subtract>},
    {Code::table, 2, import_table},
    {Code::tanh, 1, import_as<Op::tanh>},
    {Code::tile, 2, import_tile},
    {Code::transpose, 1, import_transpose},
    {Code::transpose_conv2d, 5, import_transpose_conv2d},
};

}  // namespace ingot::inline INGOT_ABI::detail::tosa
