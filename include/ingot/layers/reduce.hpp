// Reduction over a set of axes.
#pragma once

#include "ingot/layers/axes.hpp"
#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// `max` and `min` keep a NaN, and on bool are "any" and "all". An integer mean rounds towards zero.
enum class Reduction { sum, mean, max, min, product };

/// Input: f32, f64 or integers, or bool for `max` and `min`. With no axes it changes nothing.
struct Reduce {
  Reduction reduction = Reduction::sum;
  Axes axes = {};
  bool keep_axes = false;  ///< The reduced axes stay, with extent 1.

  static constexpr bool checks_types = true;
  constexpr const char* kind() const {
    constexpr const char* names[] = {"reduce_sum", "reduce_mean", "reduce_max", "reduce_min", "reduce_product"};
    return names[static_cast<int>(reduction)];
  }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    const auto& [type, shape] = inputs[0];
    if (const char* error = detail::check_axes(axes, shape)) return error;
    const bool is_logic = type == ElementType::boolean && (reduction == Reduction::max || reduction == Reduction::min);
    if (!is_arithmetic(type) && !is_logic) return detail::not_arithmetic;
    return TensorInfo{type, detail::reduced_shape(shape, axes, keep_axes)};
  }
  constexpr std::int64_t flops(InputInfos inputs, const Shape& /*output*/) const { return inputs[0].shape.size(); }
  constexpr bool operator==(const Reduce&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
