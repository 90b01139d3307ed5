// The typed handle on a node, and the compile-time check of each layer applied to one.
#pragma once

#include <array>
#include <type_traits>

#include "ingot/graph/compile_error.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot {

/// A node of a graph that is being recorded. Its element type and shape are part of its type.
template <class T, Shape S>
struct Tensor {
  using Element = T;
  static constexpr Shape shape = S;
  static constexpr TensorInfo info{element_type<T>, S};

  Graph* graph = nullptr;
  NodeId id = 0;
};

/// Any `Tensor`.
template <class T>
concept AnyTensor = std::is_same_v<T, Tensor<typename T::Element, T::shape>>;

/// A `Tensor`, or a number that stands for a constant scalar.
template <class T>
concept Operand = AnyTensor<T> || std::is_arithmetic_v<T>;

namespace detail {

template <class Number>
inline constexpr TensorInfo info_of = {};
template <class T, Shape S>
inline constexpr TensorInfo info_of<Tensor<T, S>> = Tensor<T, S>::info;

template <Operand T>
constexpr NodeId node_of(Graph& graph, const T& operand) {
  if constexpr (AnyTensor<T>) {
    if (operand.graph != &graph) fail("the inputs of a layer must belong to one graph");
    return operand.id;
  } else {
    return graph.append(Fill{{}, static_cast<float>(operand)}, {}, nullptr, 0);
  }
}

/// Whether a layer fits its inputs.
template <auto L, TensorInfo... Infos>
struct Check {
  static constexpr bool adds_weights = HasParameters<decltype(L)> && sizeof...(Infos) == 1;
  static constexpr std::array<TensorInfo, sizeof...(Infos)> inputs{Infos...};
  static constexpr Inferred result = adds_weights ? infer_before_parameters(L, inputs) : infer_checked(L, inputs);
  static constexpr bool passed = result.error == nullptr;
  /// After a mistake the first input's shape goes on, which causes the fewest further errors.
  static constexpr Shape shape = passed || inputs.empty() ? result.info.shape : inputs[0].shape;

  static constexpr Name message() { return explain(L.kind(), result.error, inputs); }
};

}  // namespace detail

/// Records the layer `L`. A layer that has weights and is given only its input gets them by name.
///
/// Every builder function calls this one directly, which keeps the user's line near the top of a compile error.
template <auto L, Operand... Operands>
constexpr auto add_layer(Graph& graph, const Name& name, Operands... operands) {
  using Check = detail::Check<L, detail::info_of<Operands>...>;
  Tensor<float, Check::shape> result{&graph};
  [[maybe_unused]] const NodeId from[] = {detail::node_of(graph, operands)..., 0};
  if constexpr (!Check::passed) {
    constexpr auto why = detail::to_sentence<&Check::message>();
    static_assert(detail::mistake<why>, "a layer does not fit its inputs");
  } else if constexpr (Check::adds_weights) {
    constexpr Parameters parameters = L.parameters(Check::inputs[0].shape);
    result.id = graph.append_with_weights(L, parameters, Check::result.info, from[0], name);
  } else {
    result.id = graph.append(L, Check::result.info, from, sizeof...(Operands), graph.intern(name));
  }
  return result;
}

}  // namespace ingot
