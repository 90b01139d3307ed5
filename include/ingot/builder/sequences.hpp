// The typed builder's recurrent layers. Sequences are [steps, batch, features].
#pragma once

#include "ingot/builder/extents.hpp"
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

/// The size of a recurrent module, as PyTorch declares it.
struct RecurrentStack {
  int units = 0;
  int layers = 1;
  bool bias = true;
  bool bidirectional = false;  ///< Each layer's output has the forward units, and then the backward ones.
};

namespace detail {

/// `{.reverse = true}` leaves the cell at its default, an LSTM, where the function's name tells another.
constexpr Recurrence with_cell(Recurrence layer, Cell usual) {
  if (layer.cell == Recurrence{}.cell) layer.cell = usual;
  return layer;
}

constexpr Recurrence reversed(Recurrence layer) {
  layer.reverse = !layer.reverse;
  return layer;
}

/// What follows the names of one layer's weights in a stack, as in PyTorch.
constexpr Name stack_ending(const RecurrentStack& stack, int layer, bool reverse) {
  if (stack.layers == 1 && !stack.bidirectional) return {};
  return Name("_l") + layer + (reverse && stack.bidirectional ? "_reverse" : "");
}

template <RecurrentStack S, Recurrence L, GatePart Part, Shape Extents>
constexpr auto gate_weight(Graph& graph, const Name& name) {
  if constexpr (!S.bias && (Part == GatePart::bias || Part == GatePart::reset_bias)) {
    return add_layer<Fill{Extents}>(graph, {});
  } else {
    // PyTorch has no peepholes, and no GRU that resets before the product.
    constexpr bool is_in_pytorch = L.cell != Cell::gru && L.cell != Cell::peephole_lstm;
    return add_layer<Weight{.info = {.shape = Extents},
                            .is_layers_first = Part == GatePart::input,
                            .gates = {is_in_pytorch ? Part : GatePart::none, L.gates(), L.reverse}}>(graph, name);
  }
}

/// Records the weights of one layer of a stack, and returns `use(input_weight, bias, weight, extra...)`.
template <RecurrentStack S, Recurrence L, Extent Features>
constexpr auto with_recurrent_weights(Graph& graph, const Name& name, int layer, auto use) {
  static_assert(S.layers >= 1, "a recurrent module has at least one layer");
  constexpr int width = L.gates() * S.units;
  const Name ending = stack_ending(S, layer, L.reverse);
  const auto input = gate_weight<S, L, GatePart::input, Shape{width, Features}>(graph, name + ".input_weight" + ending);
  const auto bias = gate_weight<S, L, GatePart::bias, Shape{width}>(graph, name + ".bias" + ending);
  const auto weight =
      gate_weight<S, L, GatePart::recurrent, Shape{width, S.units}>(graph, name + ".recurrent_weight" + ending);
  if constexpr (!L.has_extra()) {
    return use(input, bias, weight);
  } else if constexpr (L.is_lstm()) {
    return use(input, bias, weight,
               gate_weight<S, L, GatePart::none, Shape{3, S.units}>(graph, name + ".peepholes" + ending));
  } else {
    return use(input, bias, weight,
               gate_weight<S, L, GatePart::reset_bias, Shape{S.units}>(graph, name + ".reset_bias" + ending));
  }
}

/// The first plane of a recurrent layer's result.
template <AnyTensor Planes>
constexpr auto hidden_states(Planes planes) {
  const Value all{planes.graph, planes.id};
  return Tensor<float, spliced(Planes::shape, 0, Planes::shape.rank - 3)>{
      planes.graph, all.part(0, 0, 1).reshaped(spliced(all.shape(), 0, 1)).id};
}

/// Applies `one(x, layer)` for each layer of a stack.
template <RecurrentStack S>
constexpr auto through_stack(AnyTensor auto x, auto one) {
  auto y = one(Tensor<float, decltype(x)::shape>{x.graph, x.id}, 0);
  if constexpr (S.layers > 1) {
    for (int layer = 1; layer < S.layers; ++layer) y = one(y, layer);
  }
  return y;
}

template <RecurrentStack S, Recurrence L, AnyTensor X>
constexpr auto direction_from_zero(X x, const Name& name, int layer) {
  Graph& graph = *x.graph;
  const auto state = fill<Fill{{L.states(), X::shape.at(1), S.units}}>(graph, extent_of<1>(x));
  const auto run = [&](auto input_weight, auto bias, auto weight, auto... extra) {
    return add_layer<Recurrent{L}>(graph, name, x, input_weight, bias, weight, state, extra...);
  };
  return hidden_states(with_recurrent_weights<S, L, X::shape.at(2)>(graph, name, layer, run));
}

template <RecurrentStack S, Recurrence L>
constexpr auto recurrent_from_zero(AnyTensor auto x, const Name& name) {
  static_assert(decltype(x)::info.type == ElementType::f32, "the input of a recurrent layer must be f32");
  static_assert(!S.bidirectional || !L.reverse, "a bidirectional layer runs both ways already");
  return through_stack<S>(x, [&name](auto features, int layer) {
    const auto forwards = direction_from_zero<S, L>(features, name, layer);
    if constexpr (S.bidirectional) {
      const auto backwards = direction_from_zero<S, reversed(L)>(features, name, layer);
      return add_layer<Concat{2}>(*features.graph, name, forwards, backwards);
    } else {
      return forwards;
    }
  });
}

}  // namespace detail

/// An LSTM's hidden state at each step, from a state of zeros. It reads PyTorch's weights as they are saved, such as
/// `name + ".weight_ih_l0"`; or else `name +` ".input_weight", ".recurrent_weight" and ".bias", and with
/// `Cell::peephole_lstm` also ".peepholes".
template <RecurrentStack S, Recurrence L = Recurrence{}>
constexpr auto lstm(AnyTensor auto x, const Name& name) {
  return detail::recurrent_from_zero<S, L>(x, name);
}
template <int Units, Recurrence L = Recurrence{}>
constexpr auto lstm(AnyTensor auto x, const Name& name) {
  return lstm<RecurrentStack{Units}, L>(x, name);
}

/// As `lstm`, for a GRU. With `Cell::gru_reset_after`, the default, Ingot's names also have `name + ".reset_bias"`.
template <RecurrentStack S, Recurrence L = Recurrence{}>
constexpr auto gru(AnyTensor auto x, const Name& name) {
  return detail::recurrent_from_zero<S, detail::with_cell(L, Cell::gru_reset_after)>(x, name);
}
template <int Units, Recurrence L = Recurrence{}>
constexpr auto gru(AnyTensor auto x, const Name& name) {
  return gru<RecurrentStack{Units}, L>(x, name);
}

/// As `lstm`, for a plain RNN.
template <RecurrentStack S, Recurrence L = Recurrence{}>
constexpr auto rnn(AnyTensor auto x, const Name& name) {
  return detail::recurrent_from_zero<S, detail::with_cell(L, Cell::rnn)>(x, name);
}
template <int Units, Recurrence L = Recurrence{}>
constexpr auto rnn(AnyTensor auto x, const Name& name) {
  return rnn<RecurrentStack{Units}, L>(x, name);
}

}  // namespace ingot::inline INGOT_ABI
