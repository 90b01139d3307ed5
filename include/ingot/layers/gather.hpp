// Reading at run-time indices. A negative index counts from the end; one out of range gives `Status::invalid_data`.
#pragma once

#include "ingot/layers/axes.hpp"
#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

INGOT_HIDDEN inline constexpr const char* not_indices = "the indices must be integers";
INGOT_HIDDEN inline constexpr const char* unequal_batches =
    "the batch axes must come first, and be equal in the data and the indices";

constexpr bool share_batch(InputInfos inputs, int axes) {
  return require_same_shape(inputs[0].shape.first(axes), inputs[1].shape.first(axes), inputs.pool, unequal_batches) ==
         nullptr;
}

}  // namespace detail

/// Inputs: data of any type, and indices. The indices' axes, less the first `batch_axes`, which they share with the
/// data, take the place of `axis`.
struct Gather {
  int axis = 0;
  int batch_axes = 0;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "gather"; }
  constexpr int arity() const { return 2; }
  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& data = inputs[0].shape;
    const Shape& indices = inputs[1].shape;
    if (!is_integer(inputs[1].type)) return detail::not_indices;
    if (!data.has_axis(axis)) return detail::no_such_axis;
    const int at = data.axis(axis);
    if (batch_axes < 0 || batch_axes > at || batch_axes > indices.rank || !detail::share_batch(inputs, batch_axes)) {
      return detail::unequal_batches;
    }
    if (data.rank - 1 + indices.rank - batch_axes > max_rank) return detail::too_many_axes;
    return TensorInfo{inputs[0].type, detail::spliced(data, at, at + 1, detail::spliced(indices, 0, batch_axes))};
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("axis", &Gather::axis).add("batch_axes", &Gather::batch_axes);
  }
  constexpr bool operator==(const Gather&) const = default;
};

/// Inputs: data of any type, and indices of the same rank. Each output is the data at its own position, but for the
/// index along `axis`.
struct GatherElements {
  int axis = 0;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "gather_elements"; }
  constexpr int arity() const { return 2; }
  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& data = inputs[0].shape;
    const Shape& indices = inputs[1].shape;
    if (!is_integer(inputs[1].type)) return detail::not_indices;
    if (!data.has_axis(axis)) return detail::no_such_axis;
    if (indices.rank != data.rank) return "the indices must have as many axes as the data";
    for (int i = 0; i < data.rank; ++i) {
      if (i == data.axis(axis)) continue;
      constexpr const char* too_long = "along other axes the indices cannot outreach the data";
      if (const char* error = detail::require_at_least(inputs.extent(0, i), inputs.extent(1, i), too_long))
        return error;
    }
    return TensorInfo{inputs[0].type, indices};
  }
  static constexpr void list_fields(auto& fields) { fields.add("axis", &GatherElements::axis); }
  constexpr bool operator==(const GatherElements&) const = default;
};

/// Inputs: data of any type, and indices [..., D]. Each row of D indices picks a slice of the data, along the D axes
/// that follow the shared `batch_axes`.
struct GatherNd {
  int batch_axes = 0;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "gather_nd"; }
  constexpr int arity() const { return 2; }
  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& data = inputs[0].shape;
    const Shape& indices = inputs[1].shape;
    if (!is_integer(inputs[1].type)) return detail::not_indices;
    if (batch_axes < 0 || batch_axes >= indices.rank || batch_axes > data.rank ||
        !detail::share_batch(inputs, batch_axes)) {
      return detail::unequal_batches;
    }
    const int indexed = batch_axes + indices[-1];
    if (indexed > data.rank) return "a row of indices cannot be longer than the data has axes";
    if (indices.rank - 1 + data.rank - indexed > max_rank) return detail::too_many_axes;
    return TensorInfo{inputs[0].type, detail::spliced(data, 0, indexed, indices.first(indices.rank - 1))};
  }
  static constexpr void list_fields(auto& fields) { fields.add("batch_axes", &GatherNd::batch_axes); }
  constexpr bool operator==(const GatherNd&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
