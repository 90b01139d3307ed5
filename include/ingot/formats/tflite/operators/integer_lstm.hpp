// TFLite's fully quantised LSTM, with activations of 8 bits and a cell of 16.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ingot/formats/tflite/operators/lstm_inputs.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// The factors of `IntegerLstm`. They are taken in f32 and in LiteRT's order, since their last bit moves results.
inline std::vector<float> lstm_factors(const Call& call, const LstmInputs& places) {
  const auto scale = [&](int index) { return is_given(call, index) ? scale_of(call.tensor(index)) : 0; };
  const float output = scale_of(call.tensor(places.states));
  const float cell = scale_of(call.tensor(places.states + 1));
  const float hidden = scale_of(call.intermediate(4));
  std::vector<float> factors;
  for (int gate = 0; gate < 4; ++gate) {
    const bool is_normalised = has_norms(call, places) && is_given(call, places.weights + gate);
    const float sum = is_normalised ? scale_of(call.intermediate(gate)) : 0x1p-12F;
    const float peephole = gate == 2 ? 0 : scale(places.peepholes() + std::min(gate, 2));
    factors.insert(factors.end(),
                   {scale(places.weights + gate) * scale(0) / sum, scale(places.recurrent() + gate) * output / sum,
                    cell * peephole / sum, is_normalised ? scale(places.norms + gate) * 0x1p12F : 0});
  }
  factors.insert(factors.end(), {0x1p-30F / hidden, scale(places.projection()) * hidden / output});
  return factors;
}

/// `x` is stored, and [T, B, I]. Gives the stored h of each step. The kernel takes tanh whatever the activation.
inline NodeId run_integer_lstm(Call& call, const LstmInputs& places, NodeId x) {
  using enum ElementType;
  ModelBuilder& model = call.model;
  const StoredTensor& cell = call.tensor(places.states + 1);
  if (known_type(cell) != i16 || model.type(x) != i8) fail("a quantised LSTM needs an i8 input and an i16 cell");
  int exponent = 0;
  if (std::abs(std::frexp(scale_of(cell) * 1.001F, &exponent) - 0.5F) > 1e-3F) {
    fail("the scale of the cell must be a power of two");
  }
  const auto limit = [&](std::string_view field, float scale, float most) {
    const auto bound = call.option<float>(field);
    return bound > 0 ? static_cast<int>(std::min(bound / scale, most)) : 0;
  };
  call.ignore({"fused_activation_function"});
  const bool projects = is_given(call, places.projection());
  const std::int64_t hidden_zero = zero_point_of(call.intermediate(4));  // Before a projection the kernel negates it.
  const IntegerLstm layer{.input_zero = zero_point_of(call.tensor(0)),
                          .hidden_zero = to_int(projects ? -hidden_zero : hidden_zero),
                          .output_zero = zero_point_of(call.tensor(places.states)),
                          .cell_bits = 1 - exponent,
                          .cell_limit = limit("cell_clip", scale_of(cell), 32767),
                          .output_limit = limit("proj_clip", scale_of(call.output()), 127),
                          .is_coupled = !is_given(call, places.weights),
                          .normalises = has_norms(call, places),
                          .projects = projects};

  const int features = model.shape(x)[2];
  const int cells = call.shape(places.recurrent() + 1, 2)[0];
  const int outputs = call.shape(places.recurrent() + 1, 2)[1];
  const auto or_zeros = [&](int index, const Shape& shape, ElementType type) {
    return is_given(call, index) ? call.stored(index) : call.add(Fill{shape, 0, type}, {});
  };
  const auto gates = [&](const std::vector<int>& indices, const Shape& shape, ElementType type) {
    Nodes parts;
    for (const int index : indices) parts.push_back(or_zeros(index, shape, type));
    return model.add(Concat{0}, parts);
  };
  const auto four = [](int first) { return std::vector{first, first + 1, first + 2, first + 3}; };
  const int peepholes = places.peepholes();
  const NodeId vectors = call.add(Concat{0}, {gates({peepholes, peepholes + 1, -1, peepholes + 2}, {cells}, i16),
                                              gates(four(places.norms), {cells}, i16)});
  const Extent batch = model.shape(x).at(1);
  Nodes inputs{x,
               gates(four(places.weights), {cells, features}, i8),
               gates(four(places.recurrent()), {cells, outputs}, i8),
               gates(four(places.biases()), {cells}, i32),
               model.reshape(vectors, {2, -1}),
               model.constant(TensorData({18}, lstm_factors(call, places))),
               call.state(places.states, {batch, outputs}),
               call.state(places.states + 1, {batch, cells})};
  if (layer.projects) {
    inputs.insert(inputs.end(), {call.stored(places.projection()), or_zeros(places.projection() + 1, {outputs}, i32)});
  }
  const NodeId rows = model.add(layer, inputs);
  const NodeId hidden = cast(model, call.part(rows, 2, 0, outputs), i8);
  call.update_state(places.states, last_step(model, hidden));
  call.update_state(places.states + 1, call.part(last_step(model, rows), 1, outputs, cells));
  return hidden;
}

}  // namespace ingot::inline INGOT_ABI::detail::tflite
