// Writing at run-time indices, which are read as by the matching gather.
#pragma once

#include "ingot/layers/gather.hpp"

namespace ingot::inline INGOT_ABI {

/// How an update meets the value in its place. Updates apply in order, so with `replace` the last one stays.
enum class Combine { replace, add, multiply, min, max };

namespace detail {

constexpr Inferred infer_scatter(const Inferred& gathered, Combine combine, InputInfos inputs) {
  if (gathered.error != nullptr) return gathered;
  constexpr const char* unfit = "the updates must have the type and shape that gathering would give";
  if (inputs[2].type != gathered.info.type) return unfit;
  if (const char* error = require_same_shape(inputs[2].shape, gathered.info.shape, inputs.pool, unfit)) return error;
  if (combine != Combine::replace && !is_arithmetic(inputs[0].type)) return not_arithmetic;
  return inputs[0];
}

}  // namespace detail

/// Inputs: data, indices and updates. Gives the data, updated where `GatherElements` would read.
struct ScatterElements {
  int axis = 0;
  Combine combine = Combine::replace;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "scatter_elements"; }
  constexpr int arity() const { return 3; }
  constexpr Inferred infer(InputInfos inputs) const {
    return detail::infer_scatter(GatherElements{axis}.infer(inputs), combine, inputs);
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("axis", &ScatterElements::axis).add("combine", &ScatterElements::combine);
  }
  constexpr bool operator==(const ScatterElements&) const = default;
};

/// Inputs: data, indices and updates. Gives the data, updated where `GatherNd` would read.
struct ScatterNd {
  Combine combine = Combine::replace;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "scatter_nd"; }
  constexpr int arity() const { return 3; }
  constexpr Inferred infer(InputInfos inputs) const {
    return detail::infer_scatter(GatherNd{}.infer(inputs), combine, inputs);
  }
  static constexpr void list_fields(auto& fields) { fields.add("combine", &ScatterNd::combine); }
  constexpr bool operator==(const ScatterNd&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
