// Reference casts, comparisons, logic and select.
#pragma once

#include <cmath>
#include <cstdint>

#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/cast.hpp"
#include "ingot/layers/logic.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

inline void evaluate(const Cast& cast, Inputs inputs, const OutputRef& output) {
  const bool is_exact = !is_real(inputs[0].info.type) && !is_real(cast.to);
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) {
    if (is_exact) {
      store_integer(output, i, load_integer(inputs[0], i));
    } else {
      store_real(output, i, load_real(inputs[0], i));
    }
  }
}

inline void evaluate(const Compare& compare, Inputs inputs, const OutputRef& output) {
  const TensorRef& x = inputs[0];
  const TensorRef& y = inputs[1];
  const Broadcasting at_x(x.shape(), output.shape());
  const Broadcasting at_y(y.shape(), output.shape());
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) {
    const bool less = is_less(x, at_x(i), y, at_y(i));
    const bool greater = is_less(y, at_y(i), x, at_x(i));
    const bool equal = !less && !greater && !std::isunordered(load_real(x, at_x(i)), load_real(y, at_y(i)));
    const bool holds[] = {equal, !equal, less, less || equal, greater, greater || equal};
    output.as<bool>()[i] = holds[static_cast<int>(compare.relation)];
  }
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
  const Broadcasting first(inputs.front().shape(), output.shape());
  const Broadcasting second(inputs.back().shape(), output.shape());
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) {
    store_integer(output, i,
                  bit_formula(layer.op, load_integer(inputs.front(), first(i)), load_integer(inputs.back(), second(i)),
                              output.info.type));
  }
}

inline void evaluate(const Select& /*select*/, Inputs inputs, const OutputRef& output) {
  const Shape& shape = output.shape();
  const Broadcasting at[] = {{inputs[0].shape(), shape}, {inputs[1].shape(), shape}, {inputs[2].shape(), shape}};
  for (std::int64_t i = 0, size = shape.size(); i < size; ++i) {
    const int chosen = load_integer(inputs[0], at[0](i)) != 0 ? 1 : 2;
    copy_elements(inputs[chosen], at[chosen](i), output, i);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
