// The places of the largest or smallest values along one axis.
#pragma once

#include "ingot/layers/axes.hpp"
#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Input: any type. Gives `count` i64 indices along `axis`, best first; `GatherElements` gives their values. A NaN
/// counts as the best.
struct TopIndices {
  Extent count = 1;
  int axis = -1;
  bool smallest = false;
  bool prefer_last = false;  ///< Of equal values the later comes first.

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "top_indices"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    Shape shape = inputs[0].shape;
    if (!shape.has_axis(axis)) return detail::no_such_axis;
    constexpr const char* too_many = "the count cannot exceed the extent of the axis";
    if (const char* error = detail::require_at_least(inputs.extent(0, axis), inputs.amount(count), too_many))
      return error;
    shape.set(axis, count);
    return TensorInfo{ElementType::i64, shape};
  }
  constexpr std::int64_t flops(InputInfos inputs, const Shape& /*output*/) const { return inputs[0].shape.size(); }
  constexpr void visit_extents(auto&& visit) { visit(count.code); }
  static constexpr void list_fields(auto& fields) {
    fields.add("count", &TopIndices::count)
        .add("axis", &TopIndices::axis)
        .add("smallest", &TopIndices::smallest)
        .add("prefer_last", &TopIndices::prefer_last);
  }
  constexpr bool operator==(const TopIndices&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
