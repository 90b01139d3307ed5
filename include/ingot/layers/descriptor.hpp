// What every layer descriptor provides, and the checks that all of them share.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>

#include "ingot/tensor/name.hpp"
#include "ingot/tensor/symbolic/requirements.hpp"
#include "ingot/tensor/tensor_info.hpp"

namespace ingot::inline INGOT_ABI {

/// The types and shapes of a layer's inputs, with the formulas of any open extents among them.
struct InputInfos : std::span<const TensorInfo> {
  FormulaPool* pool = nullptr;

  using std::span<const TensorInfo>::span;
  constexpr InputInfos(std::span<const TensorInfo> infos, FormulaPool* formulas = nullptr)
      : std::span<const TensorInfo>(infos), pool(formulas) {}

  constexpr Amount amount(Extent extent) const { return {pool, extent}; }
  /// One axis of one input, which may be open.
  constexpr Amount extent(std::size_t input, int axis) const { return {pool, (*this)[input].shape.at(axis)}; }
  /// The number of elements in one input.
  constexpr Amount count(std::size_t input) const { return detail::count_of((*this)[input].shape, pool); }
  /// `count` inputs from the `first`-th on.
  constexpr InputInfos part(std::size_t first, std::size_t count) const { return {subspan(first, count), pool}; }
};

/// The type and shape of a layer's output, or a sentence on why the layer does not fit its inputs.
struct Inferred {
  TensorInfo info = {};
  const char* error = nullptr;

  constexpr Inferred(const TensorInfo& output) : info(output) {}
  constexpr Inferred(const Shape& f32_output) : info{ElementType::f32, f32_output} {}
  constexpr Inferred(const char* sentence) : error(sentence) {}
};

/// Whether a type is f32, f16, bf16 or f64.
constexpr bool is_real(ElementType type) { return type <= ElementType::f64; }
/// Whether a type is an integer. bool is none.
constexpr bool is_integer(ElementType type) { return !is_real(type) && type != ElementType::boolean; }
/// Whether a type is i8, i16, i32 or i64.
constexpr bool is_signed_integer(ElementType type) {
  return type == ElementType::i8 || type == ElementType::i16 || type == ElementType::i32 || type == ElementType::i64;
}
/// Whether layers compute in a type. f16 and bf16 are only moved, compared and cast.
constexpr bool is_arithmetic(ElementType type) {
  return type == ElementType::f32 || type == ElementType::f64 || is_integer(type);
}

/// The `arity()` of a layer that takes one input or more.
INGOT_HIDDEN inline constexpr int any_arity = -1;

/// A layer's attributes as a value. `infer` may rely on having `arity()` inputs, which are all f32 or all f64
/// unless the descriptor has the static member `checks_types`. An output that is given as a shape then has their type.
///
/// A descriptor may also have `parameters(input_shape)`, the weights that follow its input, and
/// `flops(inputs, output_shape)`, where that is not one for each output element. One whose attributes may be open
/// extents has `visit_extents(visit)`, which calls `visit(int& code)` on each, and one that gives symbols their values
/// has `visit_symbols` likewise. With `list_fields(fields)`, which adds the name and address of each attribute, the
/// layer is written into generated C++ as a call of the builder function that `kind()` names.
template <class L>
concept Descriptor = std::equality_comparable<L> && requires(const L& layer, InputInfos inputs) {
  { layer.kind() } -> std::same_as<const char*>;
  { layer.arity() } -> std::same_as<int>;
  { layer.infer(inputs) } -> std::same_as<Inferred>;
};

/// A weight that a layer owns. Its name is the layer's with the suffix added.
struct Parameter {
  const char* suffix = "";
  Shape shape = {};
  bool is_filter = false;
  int transposed_groups = 0;  ///< For the filter of a transposed convolution, its groups.
};

/// The weights of a layer, in the order in which they follow its input.
struct Parameters {
  int count = 0;
  Parameter items[4] = {};
};

/// A layer that owns weights.
template <class L>
concept HasParameters = requires(const L& layer) { layer.parameters(Shape{}); };

namespace detail {

INGOT_HIDDEN inline constexpr const char* not_arithmetic = "the inputs must be f32, f64 or integers";
INGOT_HIDDEN inline constexpr const char* mixed_types = "the inputs must have one element type";
INGOT_HIDDEN inline constexpr const char* no_broadcast =
    "the shapes must broadcast: counted from the last axis, extents must be equal or 1";

constexpr const char* check_f32(InputInfos inputs) {
  for (const TensorInfo& input : inputs) {
    if (input.type != ElementType::f32) return "the inputs must be f32";
  }
  return nullptr;
}

constexpr const char* check_reals(InputInfos inputs) {
  for (const TensorInfo& input : inputs) {
    if (input.type != ElementType::f32 && input.type != ElementType::f64) return "the inputs must be f32 or f64";
    if (input.type != inputs[0].type) return mixed_types;
  }
  return nullptr;
}

/// The output of an operation on one tensor, or on two of one type that broadcast.
constexpr Inferred infer_broadcast(InputInfos inputs) {
  const TensorInfo& first = inputs[0];
  if (inputs.size() == 1) return first;
  const TensorInfo& second = inputs[1];
  if (first.type != second.type) return mixed_types;
  TensorInfo result = first;
  if (const char* error = broadcast_shape(result.shape, second.shape, inputs.pool, no_broadcast)) return error;
  return result;
}

constexpr void visit_shape(Shape& shape, auto&& visit) {
  for (int axis = 0; axis < shape.rank; ++axis) visit(shape.extents[axis]);
}

constexpr void visit_extents_of([[maybe_unused]] auto& layer, [[maybe_unused]] auto&& visit) {
  if constexpr (requires { layer.visit_extents(visit); }) layer.visit_extents(visit);
}

/// Open extents count as 1 here, and are checked against the limit when they are set.
constexpr const char* check_size(Shape shape) {
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (shape.extents[axis] < 0) shape.extents[axis] = 1;
  }
  return within_limits(shape) ? nullptr : "a tensor may have at most 2^30 elements";
}

constexpr const char* check_extents(const Shape& shape, FormulaPool* pool = nullptr) {
  constexpr const char* negative = "an extent cannot be negative";
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (shape.extents[axis] >= 0) continue;
    if (require_at_least({pool, shape.at(axis)}, 0, negative) != nullptr) return negative;
  }
  return check_size(shape);
}

/// Narrows a computed extent so that one which is out of range stays so.
constexpr int to_extent(std::int64_t extent) {
  return static_cast<int>(extent < 0 ? 0 : extent > max_elements ? max_elements + 1 : extent);
}

/// The checks on the number and types of inputs that a layer's own rely on.
template <class L>
constexpr const char* check_inputs(const L& layer, InputInfos inputs) {
  const int count = static_cast<int>(inputs.size());
  if (layer.arity() == any_arity ? count == 0 : count != layer.arity()) return "the number of inputs is wrong";
  return requires { L::checks_types; } ? nullptr : check_reals(inputs);
}

constexpr const char* check_parameters(const Parameters& parameters, InputInfos inputs) {
  if (static_cast<int>(inputs.size()) != 1 + parameters.count) return "the number of inputs is wrong";
  for (int i = 0; i < parameters.count; ++i) {
    if (inputs[1 + i].shape != parameters.items[i].shape) {
      return "the weights must have the shapes that the attributes and the first input imply";
    }
  }
  return check_reals(inputs);
}

/// Checks a layer against its inputs, less any parameters.
template <Descriptor L>
constexpr Inferred infer_from_operands(const L& layer, InputInfos inputs) {
  if (const char* error = check_inputs(layer, inputs)) return error;
  Inferred result = layer.infer(inputs);
  if (result.error != nullptr) return result;
  if constexpr (!requires { L::checks_types; }) {
    if (!inputs.empty()) result.info.type = inputs[0].type;
  }
  if (const char* error = check_extents(result.info.shape, inputs.pool)) return error;
  if constexpr (HasParameters<L>) {
    const Shape weight = layer.parameters(inputs[0].shape).items[0].shape;
    if (weight.is_open()) return "the extents that set the weights' shapes must be fixed";
    if (const char* error = check_extents(weight)) return error;
    if (weight.has_size(0)) return "the weights cannot be empty";
  }
  return result;
}

/// The same for a layer that is about to be given weights by name, which are f32.
template <Descriptor L>
constexpr Inferred infer_before_parameters(const L& layer, InputInfos inputs) {
  if (const char* error = check_f32(inputs)) return error;
  return infer_from_operands(layer, inputs);
}

/// Checks a layer against all of its inputs.
template <Descriptor L>
constexpr Inferred infer_checked(const L& layer, InputInfos inputs) {
  if constexpr (HasParameters<L>) {
    const Inferred result = infer_from_operands(layer, inputs.part(0, inputs.empty() ? 0 : 1));
    if (result.error != nullptr) return result;
    if (const char* error = check_parameters(layer.parameters(inputs[0].shape), inputs)) return error;
    return result;
  } else {
    return infer_from_operands(layer, inputs);
  }
}

template <Descriptor L>
constexpr std::int64_t flops_as([[maybe_unused]] const L& layer, [[maybe_unused]] InputInfos inputs,
                                const Shape& output) {
  if constexpr (requires { layer.flops(inputs, output); }) {
    return layer.flops(inputs, output);
  } else {
    return output.size();
  }
}

/// The message for a layer that does not fit, the same at compile time and at run time.
constexpr Name explain(const char* kind, const char* error, InputInfos inputs) {
  Name text = Name(kind) + ": " + error;
  constexpr std::size_t most_shown = 16;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i == most_shown) return text + " and " + (inputs.size() - i) + " more";
    text = text + (i == 0 ? "; got " : " and ") + to_name(inputs[i]);
  }
  return text;
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
