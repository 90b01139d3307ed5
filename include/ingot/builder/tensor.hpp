// The typed handle on a node, and the compile-time check of each layer applied to one.
#pragma once

#include <array>
#include <type_traits>

#include "ingot/builder/range_binding.hpp"
#include "ingot/builder/range_check.hpp"
#include "ingot/graph/graph.hpp"
#include "ingot/graph/value.hpp"
#include "ingot/tensor/compile_error.hpp"
#include "ingot/tensor/view.hpp"

namespace ingot::inline INGOT_ABI {

/// A node of a graph that is being recorded. Its element type and shape are part of its type. An open axis is
/// `up_to` its bound there, and the graph has its formula.
template <class T, Shape S>
struct Tensor {
  using Element = T;
  static constexpr Shape shape = S;
  static constexpr TensorInfo info{element_type<T>, S};

  Graph* graph = nullptr;
  NodeId id = 0;

  /// A mistake, which a loop over layers that change the shape makes.
  template <class OtherT, Shape OtherS>
    requires(!std::is_same_v<Tensor, Tensor<OtherT, OtherS>>)
  constexpr Tensor& operator=(const Tensor<OtherT, OtherS>& /*other*/) {
    static_assert(sizeof(OtherT) == 0, "a variable keeps its type and shape; give this tensor a variable of its own");
    return *this;
  }
};

/// Any `Tensor`.
template <class T>
concept AnyTensor = std::is_same_v<T, Tensor<typename T::Element, T::shape>>;

/// A `Tensor`, or a number that stands for a constant scalar. The number takes the type of the layer's last tensor.
template <class T>
concept Operand = AnyTensor<T> || std::is_arithmetic_v<T>;

namespace detail {

template <class Number, ElementType Type>
INGOT_HIDDEN inline constexpr TensorInfo info_of = {Type};
template <class T, Shape S, ElementType Type>
INGOT_HIDDEN inline constexpr TensorInfo info_of<Tensor<T, S>, Type> = Tensor<T, S>::info;

template <class... Operands>
constexpr ElementType type_of_numbers() {
  ElementType type = ElementType::f32;
  ((type = AnyTensor<Operands> ? info_of<Operands, ElementType::f32>.type : type), ...);
  return type;
}

template <Operand T>
constexpr NodeId node_of(Graph& graph, const T& operand, [[maybe_unused]] ElementType type) {
  if constexpr (AnyTensor<T>) {
    if (operand.graph != &graph) fail("the inputs of a layer must belong to one graph");
    return operand.id;
  } else {
    return graph.append(Fill{{}, static_cast<double>(operand), type}, {type}, nullptr, 0);
  }
}

/// Whether a layer fits its inputs.
template <auto L, TensorInfo... Infos>
struct Check {
  static constexpr bool adds_weights = HasParameters<decltype(L)> && sizeof...(Infos) == 1;
  static constexpr std::array<TensorInfo, sizeof...(Infos)> inputs{Infos...};
  static constexpr bool is_open = (Infos.shape.is_open() || ... || has_range(L));
  static constexpr Inferred infer() {
    if constexpr (is_open) {
      return infer_with_ranges<adds_weights, L, Infos...>();
    } else if constexpr (Composite<decltype(L)>) {
      return infer_composite({}, L, inputs, adds_weights);
    } else {
      return adds_weights ? infer_before_parameters(L, inputs) : infer_checked(L, inputs);
    }
  }
  static constexpr Inferred result = infer();
  static constexpr bool passed = result.error == nullptr;
  /// After a mistake the first input goes on, which causes the fewest further errors.
  static constexpr TensorInfo info = passed || inputs.empty() ? result.info : inputs[0];

  static constexpr Name message() { return explain(L.kind(), result.error, inputs); }
};

}  // namespace detail

/// Records the layer or composite `L`. One that has weights and is given only its input gets them by name.
///
/// Every builder function calls this one directly, which keeps the user's line near the top of a compile error.
template <auto L, Operand... Operands>
constexpr auto add_layer(Graph& graph, const Name& name, Operands... operands) {
  [[maybe_unused]] constexpr ElementType numbers = detail::type_of_numbers<Operands...>();
  using Check = detail::Check<L, detail::info_of<Operands, numbers>...>;
  Tensor<ValueType<Check::info.type>, Check::info.shape> result{&graph};
  [[maybe_unused]] const NodeId from[] = {detail::node_of(graph, operands, numbers)..., 0};
  if constexpr (!Check::passed) {
    constexpr auto why = detail::to_sentence<&Check::message>();
    static_assert(detail::mistake<why>, "a layer does not fit its inputs");
  } else if constexpr (Check::is_open) {
    result.id = detail::add_open_layer<Check>(graph, L, std::span(from, sizeof...(Operands)), name);
  } else if constexpr (Composite<decltype(L)> && Check::adds_weights) {
    result.id = graph.add_with_weights(L, from[0], name);
  } else if constexpr (Composite<decltype(L)>) {
    result.id = graph.add(L, std::span(from, sizeof...(Operands)), name);
  } else if constexpr (Check::adds_weights) {
    constexpr Parameters parameters = L.parameters(Check::inputs[0].shape);
    result.id = graph.append_with_weights(L, parameters, Check::result.info, from[0], name);
  } else {
    result.id = graph.append(L, Check::result.info, from, sizeof...(Operands), graph.intern(name));
  }
  return result;
}

}  // namespace ingot::inline INGOT_ABI
