// A row of the built-in tuning table.
#pragma once

#include <span>

#include "ingot/backends/opencl/device/identity.hpp"
#include "ingot/backends/opencl/tuning/configuration.hpp"
#include "ingot/backends/opencl/tuning/shape_class.hpp"
#include "ingot/tensor/element_type.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

struct TableRow {
  Identity device = {};
  ElementType type = ElementType::f32;
  Operation operation = Operation::convolution;
  ShapeClass shape = ShapeClass::any;
  /// False for starting values that were never timed on such a device.
  bool measured = false;
  /// Of those that are legal, the cost model picks one. Between equals, the first wins.
  std::span<const Configuration> candidates = {};
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
