// The layers that read no tensor: inputs and constants.
#pragma once

#include <bit>
#include <cstdint>

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// A tensor that the caller provides for each run.
struct Input {
  TensorInfo info = {};

  constexpr const char* kind() const { return "input"; }
  constexpr int arity() const { return 0; }
  constexpr Inferred infer(InputInfos /*inputs*/) const { return info; }
  constexpr bool operator==(const Input&) const = default;
};

/// A constant, looked up under the node's name at construction.
struct Weight {
  TensorInfo info = {};
  bool is_filter = false;  ///< It may be stored in PyTorch's layout.

  constexpr const char* kind() const { return "weight"; }
  constexpr int arity() const { return 0; }
  constexpr Inferred infer(InputInfos /*inputs*/) const {
    if (is_filter && info.shape.rank != 4) return "a filter must have four axes";
    if (is_filter && info.type != ElementType::f32 && size_of(info.type) != 1) return "a filter must be f32 or bytes";
    return info;
  }
  constexpr bool operator==(const Weight&) const = default;
};

/// A constant with one value throughout.
struct Fill {
  Shape shape = {};
  double value = 0;  ///< Converted to the type as by `Cast`.
  ElementType type = ElementType::f32;

  constexpr const char* kind() const { return "fill"; }
  constexpr int arity() const { return 0; }
  constexpr Inferred infer(InputInfos /*inputs*/) const { return TensorInfo{type, shape}; }
  /// 0 and -0 are different constants.
  constexpr bool operator==(const Fill& other) const {
    return shape == other.shape && type == other.type &&
           std::bit_cast<std::uint64_t>(value) == std::bit_cast<std::uint64_t>(other.value);
  }
};

/// The constant 0, 1, ..., `count` - 1.
struct Iota {
  int count = 1;
  ElementType type = ElementType::i64;

  constexpr const char* kind() const { return "iota"; }
  constexpr int arity() const { return 0; }
  constexpr Inferred infer(InputInfos /*inputs*/) const { return TensorInfo{type, {count}}; }
  constexpr bool operator==(const Iota&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
