// Layers that carry their past from one block of a stream to the next.
#pragma once

#include "ingot/builder/sequences.hpp"
#include "ingot/builder/spatial.hpp"
#include "ingot/builder/state.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// The last `Kept` steps of `x` that were filled, where `x` ends in a block of `Block` steps. An open block is full.
template <int Axis, int Kept, Extent Block, AnyTensor X>
constexpr auto latest(X x) {
  Graph& graph = *x.graph;
  if constexpr (Block.is_open()) {
    const Value all{&graph, x.id};
    constexpr Shape shape = slice_along(X::shape, Axis, 0, Kept).size;
    return Tensor<typename X::Element, shape>{&graph, all.part(Axis, all.extent(Axis) - Kept, Kept).id};
  } else if constexpr (Block == 1) {
    graph.streams_single_steps = true;
    return add_layer<slice_along(X::shape, Axis, X::shape[Axis] - Kept, Kept)>(graph, {}, x);
  } else {
    const Tensor<float, Shape{}> filled{&graph, graph.filled_steps(Block)};
    return add_layer<LatestSteps{Axis, Kept, Block.code}>(graph, {}, x, filled);
  }
}

template <RecurrentStack S, Recurrence L, AnyTensor X>
constexpr auto layer_with_state(X x, const Name& name, int layer) {
  static_assert(X::shape.rank == 3, "the input must be [steps, batch, features]");
  static_assert(!L.reverse && !S.bidirectional && !L.has_lengths, "a stream runs forwards, and has no lengths");
  Graph& graph = *x.graph;
  constexpr Extent steps = X::shape.at(0);
  constexpr Shape carried{L.states(), X::shape.at(1), S.units};
  const auto before = state<float, carried>(graph, name + ".state" + stack_ending(S, layer, false));
  const auto run = [&](auto input_weight, auto bias, auto weight, auto... extra) {
    const auto projected = add_layer<Dense{L.gates() * S.units}>(graph, name, x, input_weight, bias);
    return add_layer<L>(graph, name, projected, weight, before, extra...);
  };
  const auto planes = with_recurrent_weights<S, L, X::shape.at(2)>(graph, name, layer, run);
  Value last{&graph, planes.id};
  if constexpr (steps != 1) {
    last.id = latest<1, 1, steps>(planes).id;
  } else {
    graph.streams_single_steps = true;
  }
  update(before, Tensor<float, carried>{&graph, last.part(0, 0, L.states()).reshaped(carried).id});
  return hidden_states(planes);
}

template <RecurrentStack S, Recurrence L, AnyTensor X>
constexpr auto recurrent_with_state(X x, const Name& name) {
  static_assert(X::info.type == ElementType::f32, "the input of a recurrent layer must be f32");
  static_assert(X::shape.rank < 2 || !X::shape.at(1).is_open(),
                "a state must have fixed extents, so the batch must too");
  return through_stack<S>(x,
                          [&name](auto features, int layer) { return layer_with_state<S, L>(features, name, layer); });
}

}  // namespace detail

/// The last step of a block along an axis, or under `run(steps)` the last that was filled. Update a state from this.
template <int Axis, AnyTensor X>
constexpr auto last_step(X x) {
  static_assert(X::shape.has_axis(Axis), "the axis must be one of the input's");
  return detail::latest<Axis, 1, X::shape.at(Axis)>(x);
}

/// The block `x` with the `Steps` steps before it in front, which are kept in the state of this name.
template <int Steps, int Axis = 1, AnyTensor X>
constexpr auto with_history(X x, const Name& name) {
  static_assert(Steps > 0, "a history has at least one step");
  static_assert(X::shape.has_axis(Axis), "the axis must be one of the input's");
  constexpr int axis = X::shape.axis(Axis);
  const auto history = state<typename X::Element, detail::spliced(X::shape, axis, axis + 1, {Steps})>(*x.graph, name);
  const auto joined = add_layer<Concat{axis}>(*x.graph, name, history, x);
  update(history, detail::latest<axis, Steps, X::shape.at(axis)>(joined));
  return joined;
}

/// A 1-D convolution over [batch, steps, channels] whose outputs see the present and the past, also of earlier blocks.
/// Its weights are those of `conv1d`, and its state is `name + ".history"`.
template <Conv1d L>
constexpr auto causal_conv1d(AnyTensor auto x, const Name& name) {
  static_assert(L.stride == 1 && L.padding.before == 0 && L.padding.after == 0 && !L.padding.keeps_size,
                "a causal convolution has a stride of 1, and its history in place of padding");
  static_assert(decltype(x)::info.type == ElementType::f32, "the input of a causal convolution must be f32");
  const Tensor<float, decltype(x)::shape> block{x.graph, x.id};
  if constexpr (L.kernel > 1 && L.dilation > 0) {
    return add_layer<L>(*x.graph, name, with_history<(L.kernel - 1) * L.dilation>(block, name + ".history"));
  } else {
    return add_layer<L>(*x.graph, name, block);
  }
}

/// As `lstm`, but each run goes on from the last. Its state is `name + ".state"`: h and c, [2, batch, units]. With
/// several layers they are ".state_l0" and so on.
template <RecurrentStack S, Recurrence L = Recurrence{}>
constexpr auto streaming_lstm(AnyTensor auto x, const Name& name) {
  return detail::recurrent_with_state<S, L>(x, name);
}
template <int Units, Recurrence L = Recurrence{}>
constexpr auto streaming_lstm(AnyTensor auto x, const Name& name) {
  return streaming_lstm<RecurrentStack{Units}, L>(x, name);
}

/// As `streaming_lstm`, for `gru`.
template <RecurrentStack S, Recurrence L = Recurrence{}>
constexpr auto streaming_gru(AnyTensor auto x, const Name& name) {
  return detail::recurrent_with_state<S, detail::with_cell(L, Cell::gru_reset_after)>(x, name);
}
template <int Units, Recurrence L = Recurrence{}>
constexpr auto streaming_gru(AnyTensor auto x, const Name& name) {
  return streaming_gru<RecurrentStack{Units}, L>(x, name);
}

/// As `streaming_lstm`, for `rnn`.
template <RecurrentStack S, Recurrence L = Recurrence{}>
constexpr auto streaming_rnn(AnyTensor auto x, const Name& name) {
  return detail::recurrent_with_state<S, detail::with_cell(L, Cell::rnn)>(x, name);
}
template <int Units, Recurrence L = Recurrence{}>
constexpr auto streaming_rnn(AnyTensor auto x, const Name& name) {
  return streaming_rnn<RecurrentStack{Units}, L>(x, name);
}

}  // namespace ingot::inline INGOT_ABI
