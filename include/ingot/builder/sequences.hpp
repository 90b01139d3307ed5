// The typed builder's recurrent layers. Sequences are [steps, batch, features].
#pragma once

#include "ingot/builder/tensor.hpp"
#include "ingot/graph/composites/recurrent.hpp"

namespace ingot::inline INGOT_ABI {

/// The steps of a recurrent layer, on an input that has been projected.
template <Recurrence L>
constexpr auto recurrence(AnyTensor auto projected, AnyTensor auto weight, AnyTensor auto state,
                          AnyTensor auto... rest) {
  return add_layer<L>(*projected.graph, {}, projected, weight, state, rest...);
}

/// A recurrent layer with its weights and first state given as tensors. Gives [states, steps, batch, units].
template <Recurrence L>
constexpr auto recurrent(AnyTensor auto x, AnyTensor auto input_weight, AnyTensor auto bias, AnyTensor auto weight,
                         AnyTensor auto state, AnyTensor auto... rest) {
  return add_layer<Recurrent{L}>(*x.graph, {}, x, input_weight, bias, weight, state, rest...);
}

namespace detail {

/// Records a recurrent layer's weights, and returns `use(input_weight, bias, weight, extra...)`.
template <int Units, Recurrence L, int Features>
constexpr auto with_recurrent_weights(Graph& graph, const Name& name, auto use) {
  constexpr int width = L.gates() * Units;
  const auto input_weight = add_layer<Weight{{.shape = {width, Features}}}>(graph, name + ".input_weight");
  const auto bias = add_layer<Weight{{.shape = {width}}}>(graph, name + ".bias");
  const auto weight = add_layer<Weight{{.shape = {width, Units}}}>(graph, name + ".recurrent_weight");
  if constexpr (L.has_extra()) {
    constexpr Shape shape = L.is_lstm() ? Shape{3, Units} : Shape{Units};
    const auto extra = add_layer<Weight{{.shape = shape}}>(graph, name + (L.is_lstm() ? ".peepholes" : ".reset_bias"));
    return use(input_weight, bias, weight, extra);
  } else {
    return use(input_weight, bias, weight);
  }
}

/// The first plane of a recurrent layer's result on `X`.
template <int Units, AnyTensor X>
constexpr auto hidden_states(Graph& graph, NodeId planes) {
  constexpr Shape shape{X::shape[0], X::shape[1], Units};
  return Tensor<float, shape>{&graph, Value{&graph, planes}.part(0, 0, 1).reshaped(shape).id};
}

template <int Units, Recurrence L, AnyTensor X>
constexpr auto recurrent_from_zero(X x, const Name& name) {
  Graph& graph = *x.graph;
  const auto state = add_layer<Fill{{L.states(), X::shape[1], Units}}>(graph, {});
  const auto run = [&](auto input_weight, auto bias, auto weight, auto... extra) {
    return add_layer<Recurrent{L}>(graph, name, x, input_weight, bias, weight, state, extra...);
  };
  return hidden_states<Units, X>(graph, with_recurrent_weights<Units, L, X::shape[2]>(graph, name, run).id);
}

}  // namespace detail

/// An LSTM's hidden state at each step, from a state of zeros. The weights are `name +` ".input_weight",
/// ".recurrent_weight" and ".bias", and with `Cell::peephole_lstm` also ".peepholes".
template <int Units, Recurrence L = Recurrence{}>
constexpr auto lstm(AnyTensor auto x, const Name& name) {
  return detail::recurrent_from_zero<Units, L>(x, name);
}

/// As `lstm`, for a GRU. With `Cell::gru_reset_after` it also has the weight `name + ".reset_bias"`.
template <int Units, Recurrence L = Recurrence{Cell::gru_reset_after}>
constexpr auto gru(AnyTensor auto x, const Name& name) {
  return detail::recurrent_from_zero<Units, L>(x, name);
}

/// As `lstm`, for a plain RNN.
template <int Units, Recurrence L = Recurrence{Cell::rnn}>
constexpr auto rnn(AnyTensor auto x, const Name& name) {
  return detail::recurrent_from_zero<Units, L>(x, name);
}

}  // namespace ingot::inline INGOT_ABI
