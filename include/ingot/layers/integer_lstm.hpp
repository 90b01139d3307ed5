// An LSTM that computes on integers alone, as TFLite's fully quantised one does.
#pragma once

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// It has H cells and P outputs, and its gates are i, f, g and o. A gate's sum has 16 bits, 12 of them after the point.
///
/// Inputs:
/// - x, i8 [T, B, I];
/// - the input weight, i8 [4 * H, I], the recurrent weight, i8 [4 * H, P], and the bias, i32 [4 * H];
/// - i16 [2, 4 * H]: the peepholes, which are zeros where there are none, and the layer norms' weights;
/// - the factors, f32 [18]: for each gate those from its input's, recurrent, peephole's and norm's product to its sum,
///   then that from `o * tanh(c)` to the hidden values, and that from their projection to h;
/// - the first h, i8 [B, P], and the first c, i16 [B, H];
/// - with `projects`, the projection's weight, i8 [P, H], and bias, i32 [P]. Without it P is H.
///
/// Gives i16 [T, B, P + 5 * H]: h and c after each step, and then the room in which the step worked out its gates.
struct IntegerLstm {
  int input_zero = 0;  ///< The zero points of x, of the hidden values before any projection, and of h.
  int hidden_zero = 0;
  int output_zero = 0;
  int cell_bits = 12;       ///< How many bits of c lie after the point.
  int cell_limit = 0;       ///< Unless 0, the stored c is limited to this magnitude.
  int output_limit = 0;     ///< The same for a stored h that is projected.
  bool is_coupled = false;  ///< The gate i is 1 - f, and its weights are not read.
  bool normalises = false;  ///< Each gate's sums go through a layer norm, which then adds the bias.
  bool projects = false;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "integer_lstm"; }
  constexpr int arity() const { return projects ? 10 : 8; }
  constexpr Inferred infer(InputInfos inputs) const {
    using enum ElementType;
    for (const int zero : {input_zero, hidden_zero, output_zero}) {
      if (zero < -128 || zero > 128) return "a zero point must be from -128 to 128";
    }
    if (cell_bits < 9 || cell_bits > 15) return "the cell must have from 9 to 15 bits after the point";
    if (cell_limit < 0 || output_limit < 0) return "a limit cannot be negative";
    const Shape& x = inputs[0].shape;
    const Shape& recurrent = inputs[2].shape;
    if (x.rank != 3) return "the input must be [steps, batch, features]";
    if (recurrent.rank != 2 || recurrent[0] % 4 != 0) return "the recurrent weight must be [4 * cells, outputs]";
    const int gates = recurrent[0];
    const int cells = gates / 4;
    const int outputs = projects ? recurrent[1] : cells;
    const TensorInfo expected[] = {
        {i8, x},     {i8, {gates, x[2]}},      {i8, {gates, outputs}},  {i32, {gates}},         {i16, {2, gates}},
        {f32, {18}}, {i8, {x.at(1), outputs}}, {i16, {x.at(1), cells}}, {i8, {outputs, cells}}, {i32, {outputs}}};
    for (int i = 0; i < arity(); ++i) {
      constexpr const char* unfit = "the types and shapes of its weights and states do not fit each other";
      if (inputs[i].type != expected[i].type) return unfit;
      if (const char* error = detail::require_same_shape(inputs[i].shape, expected[i].shape, inputs.pool, unfit))
        return error;
    }
    return TensorInfo{i16, {x.at(0), x.at(1), detail::to_extent(std::int64_t{outputs} + cells + gates)}};
  }
  constexpr std::int64_t flops(InputInfos inputs, const Shape& output) const {
    const std::int64_t weights =
        inputs[1].shape.size() + inputs[2].shape.size() + (projects ? inputs[8].shape.size() : 0);
    return 2 * weights * output[0] * output[1];
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("input_zero", &IntegerLstm::input_zero)
        .add("hidden_zero", &IntegerLstm::hidden_zero)
        .add("output_zero", &IntegerLstm::output_zero)
        .add("cell_bits", &IntegerLstm::cell_bits)
        .add("cell_limit", &IntegerLstm::cell_limit)
        .add("output_limit", &IntegerLstm::output_limit)
        .add("is_coupled", &IntegerLstm::is_coupled)
        .add("normalises", &IntegerLstm::normalises)
        .add("projects", &IntegerLstm::projects);
  }
  constexpr bool operator==(const IntegerLstm&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
