// The classes of shape by which the tuning table is keyed.
#pragma once

#include <string_view>

#include "ingot/backends/opencl/lowering/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

enum class ShapeClass {
  any,          // In a table row: the classes that have no row of their own.
  few_rows,     // Under 64 rows (output pixels).
  few_columns,  // At most 16 columns (output channels).
  small,        // At most 2^20 outputs, too few to fill a large GPU with large tiles.
  large,
};

constexpr ShapeClass classify(const Problem& problem) {
  if (problem.rows < 64) return ShapeClass::few_rows;
  if (problem.columns <= 16) return ShapeClass::few_columns;
  return problem.output_size() <= 1 << 20 ? ShapeClass::small : ShapeClass::large;
}

constexpr std::string_view name_of(ShapeClass shape_class) {
  constexpr std::string_view names[] = {"any", "few_rows", "few_columns", "small", "large"};
  return names[static_cast<int>(shape_class)];
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
