// Batched matrix multiplication.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Inputs: [..., M, K] and [..., K, N], each with its last two axes swapped if transposed. The batches broadcast.
struct MatMul {
  bool transpose_a = false;
  bool transpose_b = false;

  constexpr const char* kind() const { return "matmul"; }
  constexpr int arity() const { return 2; }
  /// K, given the first operand.
  constexpr Extent depth(const Shape& a) const { return a.at(transpose_a ? -2 : -1); }

  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& a = inputs[0].shape;
    const Shape& b = inputs[1].shape;
    if (a.rank < 2 || b.rank < 2) return "each operand must have at least two axes";
    constexpr const char* unequal = "the columns of the first operand must equal the rows of the second";
    if (const char* error = detail::require_equal(inputs.extent(0, transpose_a ? -2 : -1),
                                                  inputs.extent(1, transpose_b ? -1 : -2), unequal))
      return error;
    Shape shape = a.first(a.rank - 2);
    if (const char* error =
            detail::broadcast_shape(shape, b.first(b.rank - 2), inputs.pool, "the batch axes must be equal or 1"))
      return error;
    shape.push_back(a.at(transpose_a ? -1 : -2));
    shape.push_back(b.at(transpose_b ? -2 : -1));
    return shape;
  }

  constexpr std::int64_t flops(InputInfos inputs, const Shape& output) const {
    return 2 * output.size() * depth(inputs[0].shape);
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("transpose_a", &MatMul::transpose_a).add("transpose_b", &MatMul::transpose_b);
  }
  constexpr bool operator==(const MatMul&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
