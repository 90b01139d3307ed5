// The arithmetic that a user may ask of a back end in place of the model's own.
#pragma once

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI {

/// How a float graph is computed. Sums are always f32, inputs and outputs keep their types, and 8-bit layers are the
/// same under all. A back end that has no kernels for a precision computes in f32.
enum class Precision {
  f32,
  f16,   ///< Activations and weights are stored as halves. OpenCL has this.
  bf16,  ///< The operands of products are rounded to bf16. The CPU has this.
};

}  // namespace ingot::inline INGOT_ABI
