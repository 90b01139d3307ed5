// A layer defined outside the library.
#pragma once

#include "ingot/layers/descriptor.hpp"
#include "ingot/tensor/error.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI {

struct Custom;

/// The functions of a user's layer. Declare the table `inline constexpr`, and make `infer` `constexpr`.
struct CustomFunctions {
  const char* kind = "";
  int arity = 1;
  Inferred (*infer)(const Custom& layer, InputInfos inputs) = nullptr;
  /// Runs on the reference back end. It must give the same output for the same inputs, and should not allocate.
  Status (*evaluate)(const Custom& layer, Inputs inputs, const OutputRef& output) = nullptr;
};

/// A user's layer: its functions, and attributes whose meaning is theirs to give.
struct Custom {
  const CustomFunctions* functions = nullptr;
  int integers[4] = {};
  float reals[4] = {};

  static constexpr bool checks_types = true;

  constexpr const char* kind() const { return functions->kind; }
  constexpr int arity() const { return functions->arity; }
  constexpr Inferred infer(InputInfos inputs) const {
    if (const char* error = detail::check_f32(inputs)) return error;
    return functions->infer(*this, inputs);
  }
  constexpr bool operator==(const Custom&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
