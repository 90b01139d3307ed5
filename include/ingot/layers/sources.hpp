// The layers that read no tensor: inputs and constants.
#pragma once

#include <bit>
#include <cstdint>

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// What a state holds. A cache is written in place, and only counts up to its length. The last two are the
/// optimizer's own, and are not saved: see `graph/ring.hpp`.
enum class Keeps : std::uint8_t { values, cache, cache_length, rings, step_count };

/// A tensor that the caller provides for each run, or a state.
struct Input {
  TensorInfo info = {};
  Keeps keeps = Keeps::values;

  constexpr const char* kind() const { return "input"; }
  constexpr int arity() const { return 0; }
  constexpr Inferred infer(InputInfos /*inputs*/) const { return info; }
  constexpr void visit_symbols(auto&& visit) { detail::visit_shape(info.shape, visit); }
  constexpr bool operator==(const Input&) const = default;
};

/// The weights of a recurrent layer.
enum class GatePart : std::uint8_t { none, input, recurrent, bias, reset_bias };

/// What it takes to make a recurrent layer's weight from PyTorch's tensors.
struct GateWeight {
  GatePart part = GatePart::none;
  int count = 1;  ///< The number of gates.
  bool reverse = false;

  constexpr bool operator==(const GateWeight&) const = default;
};

/// A constant, looked up under the node's name at construction.
struct Weight {
  TensorInfo info = {};
  bool is_filter = false;        ///< It may be stored in PyTorch's layout.
  int transposed_groups = 0;     ///< For the filter of a transposed convolution, its groups.
  bool is_layers_first = false;  ///< It is the first weight of a layer that names its weights after itself.
  GateWeight gates = {};

  constexpr const char* kind() const { return "weight"; }
  constexpr int arity() const { return 0; }
  constexpr Inferred infer(InputInfos /*inputs*/) const {
    if (info.shape.is_open()) return "a weight cannot have an open extent";
    if (is_filter && info.shape.rank < 3) return "a filter must have at least three axes";
    if (is_filter && (transposed_groups < 0 || (transposed_groups > 0 && info.shape[0] % transposed_groups != 0))) {
      return "the number of groups must divide the filters";
    }
    if (is_filter && info.type != ElementType::f32 && size_of(info.type) != 1) return "a filter must be f32 or bytes";
    return info;
  }
  constexpr bool operator==(const Weight&) const = default;
};

/// The constant for the `index`-th weight of a layer.
constexpr Weight weight_of(const Parameters& parameters, int index, ElementType type = ElementType::f32) {
  const Parameter& parameter = parameters.items[index];
  return {{type, parameter.shape}, parameter.is_filter, parameter.transposed_groups, index == 0};
}

/// A constant with one value throughout.
struct Fill {
  Shape shape = {};
  double value = 0;  ///< Converted to the type as by `Cast`.
  ElementType type = ElementType::f32;

  constexpr const char* kind() const { return "fill"; }
  constexpr int arity() const { return 0; }
  constexpr Inferred infer(InputInfos /*inputs*/) const { return TensorInfo{type, shape}; }
  constexpr void visit_extents(auto&& visit) { detail::visit_shape(shape, visit); }
  /// 0 and -0 are different constants.
  static constexpr void list_fields(auto& fields) {
    fields.add("shape", &Fill::shape).add("value", &Fill::value).add("type", &Fill::type);
  }
  constexpr bool operator==(const Fill& other) const {
    return shape == other.shape && type == other.type &&
           std::bit_cast<std::uint64_t>(value) == std::bit_cast<std::uint64_t>(other.value);
  }
};

/// The constant 0, 1, ..., `count` - 1.
struct Iota {
  Extent count = 1;
  ElementType type = ElementType::i64;

  constexpr const char* kind() const { return "iota"; }
  constexpr int arity() const { return 0; }
  constexpr Inferred infer(InputInfos /*inputs*/) const { return TensorInfo{type, {count}}; }
  constexpr void visit_extents(auto&& visit) { visit(count.code); }
  static constexpr void list_fields(auto& fields) { fields.add("count", &Iota::count).add("type", &Iota::type); }
  constexpr bool operator==(const Iota&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
