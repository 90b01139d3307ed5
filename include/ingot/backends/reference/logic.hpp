// Reference casts, comparisons, logic and select.
#pragma once

#include <cstdint>

#include "ingot/backends/reference/rows.hpp"
#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/cast.hpp"
#include "ingot/layers/logic.hpp"
#include "ingot/tensor/halves.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

template <class From, class To>
[[gnu::flatten]] void convert(const TensorRef& input, const OutputRef& output) {
  const From* from = input.as<From>();
  To* to = output.as<To>();
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) to[i] = cast_value<To>(from[i]);
}

inline void evaluate(const Cast& cast, Inputs inputs, const OutputRef& output) {
  using enum ElementType;
  const ElementType from = inputs[0].info.type;
  // Whole tensors of weights take these, so they have loops of their own.
  if (from == u8 && cast.to == f32) return convert<std::uint8_t, float>(inputs[0], output);
  if (from == i8 && cast.to == f32) return convert<std::int8_t, float>(inputs[0], output);
  if (from == f16 && cast.to == f32) return convert<Float16, float>(inputs[0], output);
  if (from == bf16 && cast.to == f32) return convert<BrainFloat16, float>(inputs[0], output);
  if (from == f32 && cast.to == f16) return convert<float, Float16>(inputs[0], output);
  if (from == f32 && cast.to == bf16) return convert<float, BrainFloat16>(inputs[0], output);
  const bool is_exact = !is_real(from) && !is_real(cast.to);
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) {
    if (is_exact) {
      store_integer(output, i, load_integer(inputs[0], i));
    } else {
      store_real(output, i, load_real(inputs[0], i));
    }
  }
}

template <class Number>
bool holds(Relation relation, Number x, Number y) {
  switch (relation) {
    case Relation::equal: return x == y;
    case Relation::not_equal: return x != y;
    case Relation::less: return x < y;
    case Relation::less_equal: return x <= y;
    case Relation::greater: return x > y;
    case Relation::greater_equal: break;
  }
  return x >= y;
}

inline void evaluate(const Compare& compare, Inputs inputs, const OutputRef& output) {
  const auto by = [&](auto load) {
    for_each_element(inputs, output.shape(), [&](auto at, auto i, auto j, auto) {
      output.as<bool>()[at] = holds(compare.relation, load(inputs[0], i), load(inputs[1], j));
    });
  };
  if (is_real(inputs[0].info.type)) return by([](const TensorRef& x, auto i) { return load_real(x, i); });
  by([](const TensorRef& x, auto i) { return integer_order(load_integer(x, i), x.info.type); });
}

inline std::int64_t bit_formula(BitOp op, std::int64_t x, std::int64_t y, ElementType type) {
  const auto bits = static_cast<std::uint64_t>(x);
  const bool all_out = static_cast<std::uint64_t>(y) > 63;
  switch (op) {
    case BitOp::bit_not: return type == ElementType::boolean ? 1 - x : ~x;
    case BitOp::bit_and: return x & y;
    case BitOp::bit_or: return x | y;
    case BitOp::bit_xor: return x ^ y;
    case BitOp::shift_left: return all_out ? 0 : static_cast<std::int64_t>(bits << y);
    case BitOp::shift_right: break;
  }
  if (is_signed_integer(type)) return x >> (all_out ? 63 : y);
  return all_out ? 0 : static_cast<std::int64_t>(bits >> y);
}

inline void evaluate(const Bitwise& layer, Inputs inputs, const OutputRef& output) {
  for_each_element(inputs, output.shape(), [&](auto at, auto i, auto j, auto) {
    store_integer(
        output, at,
        bit_formula(layer.op, load_integer(inputs.front(), i), load_integer(inputs.back(), j), output.info.type));
  });
}

inline void evaluate(const Select& /*select*/, Inputs inputs, const OutputRef& output) {
  for_each_element(inputs, output.shape(), [&](auto at, auto i, auto j, auto k) {
    const bool is_first = inputs[0].as<std::uint8_t>()[i] != 0;
    copy_elements(inputs[is_first ? 1 : 2], is_first ? j : k, output, at);
  });
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
