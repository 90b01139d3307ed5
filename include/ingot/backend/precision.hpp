// The arithmetic that a user may ask of a back end in place of the model's own.
#pragma once

#include <string_view>

#include "ingot/tensor/error.hpp"

namespace ingot::inline INGOT_ABI {

/// How a float graph is computed. Long sums are always f32, inputs and outputs keep their types, and 8-bit layers are
/// the same under all. A back end that has no kernels for a precision computes in f32.
enum class Precision {
  f32,
  f16,   ///< Products take halves. OpenCL has this, and Arm's CPUs from Armv8.2 on.
  bf16,  ///< The operands of products are rounded to bf16. The CPU has this.
};

/// The name of a precision, such as "bf16".
constexpr const char* name_of(Precision precision) {
  return precision == Precision::f32 ? "f32" : precision == Precision::f16 ? "f16" : "bf16";
}

namespace detail {

inline Precision precision_named(std::string_view name) {
  for (const Precision precision : {Precision::f32, Precision::f16, Precision::bf16}) {
    if (name == name_of(precision)) return precision;
  }
  fail(joined({"the precision '", name, "' must be f32, f16 or bf16"}));
}

}  // namespace detail

}  // namespace ingot::inline INGOT_ABI
