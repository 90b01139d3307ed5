// The reference LSTM on integers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/integer_lstm.hpp"
#include "ingot/layers/quantisation/functions.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

class IntegerLstmStep {
 public:
  using Shorts = std::span<std::int16_t>;

  IntegerLstmStep(const IntegerLstm& layer, Inputs inputs)
      : layer_(layer), inputs_(inputs), cells_(inputs[7].shape()[1]), outputs_(inputs[6].shape()[1]) {
    for (int i = 0; i < factor_count; ++i) factors_[i] = FixedScale::of(inputs[5].as()[i]);
  }

  /// Advances one row of the output, which holds h and c.
  void advance(const std::int8_t* x, std::int16_t* row) const {
    const Shorts h(row, outputs_);
    const Shorts c(row + outputs_, cells_);
    const auto gate = [&](int index) { return Shorts(row + outputs_ + (1 + index) * cells_, cells_); };
    if (layer_.is_coupled) std::ranges::fill(gate(0), 0);
    for (int index = layer_.is_coupled ? 1 : 0; index < 3; ++index) fill_gate(index, x, h, c, gate(index));
    const int bound = layer_.cell_limit > 0 ? layer_.cell_limit : 1 << 15;
    for (int i = 0; i < cells_; ++i) {
      const int opening = layer_.is_coupled ? Functions::one - gate(1)[i] : gate(0)[i];
      const int sum = rounded_shift(gate(1)[i] * c[i], 15) + rounded_shift(opening * gate(2)[i], 30 - layer_.cell_bits);
      c[i] = saturated<std::int16_t>(std::clamp(sum, -bound, bound));
    }
    const Shorts hidden = gate(3);
    fill_gate(3, x, h, c, hidden);
    for (int i = 0; i < cells_; ++i) {
      const int product = hidden[i] * Functions::tanh(c[i], 15 - layer_.cell_bits);
      hidden[i] = as_byte(std::int64_t{factors_[16].times(product)} + layer_.hidden_zero);
    }
    if (layer_.projects) {
      project(hidden, h);
    } else {
      std::ranges::copy(hidden, h.begin());
    }
  }

 private:
  using Functions = FixedFunctions<std::int16_t>;
  static constexpr int factor_count = 18;

  static std::int16_t as_byte(std::int64_t value) {
    return static_cast<std::int16_t>(std::clamp<std::int64_t>(value, -128, 127));
  }

  /// `bias` and the product of a row of a weight with values less their zero point. It wraps at 32 bits.
  std::int32_t dot(int weight, int row, const auto* values, int zero, std::int64_t bias) const {
    const int depth = inputs_[weight].shape()[1];
    const std::int8_t* const weights = inputs_[weight].as<std::int8_t>() + std::int64_t{row} * depth;
    auto sum = static_cast<std::uint32_t>(bias);
    for (int i = 0; i < depth; ++i) sum += static_cast<std::uint32_t>(weights[i] * (values[i] - zero));
    return static_cast<std::int32_t>(sum);
  }

  void fill_gate(int index, const std::int8_t* x, Shorts h, Shorts c, Shorts gate) const {
    for (int i = 0; i < cells_; ++i) {
      const int row = index * cells_ + i;
      const std::int32_t bias = layer_.normalises ? 0 : inputs_[3].as<std::int32_t>()[row];
      const std::int32_t terms[] = {dot(1, row, x, layer_.input_zero, bias),
                                    dot(2, row, h.data(), layer_.output_zero, 0),
                                    inputs_[4].as<std::int16_t>()[row] * c[i]};
      gate[i] = 0;
      for (int term = 0; term < 3; ++term) {
        gate[i] = saturated<std::int16_t>(std::int64_t{gate[i]} + factors_[4 * index + term].times(terms[term]));
      }
    }
    if (layer_.normalises) normalise(index, gate);
    for (std::int16_t& sum : gate) {
      sum = static_cast<std::int16_t>(index == 2 ? Functions::tanh(sum, 3) : Functions::sigmoid(sum, 3));
    }
  }

  /// The mean and the normalised values have ten bits after the point.
  void normalise(int index, Shorts gate) const {
    std::int64_t total = 0;
    std::int64_t squares = 0;
    for (const std::int64_t sum : gate) {
      total += sum;
      squares += sum * sum;
    }
    const std::int64_t mean = total * 1024 / cells_;
    const std::int64_t variance = (squares * ((1 << 20) / cells_) - mean * mean) / (1 << 20);
    const float weight_scale = inputs_[5].as()[4 * index + 3] * 0x1p-12F;
    const FixedScale inverse =
        fixed_inverse_root(variance > 0 ? variance : saturate(10000 * weight_scale, ElementType::i32));
    for (int i = 0; i < cells_; ++i) {
      const int row = index * cells_ + i;
      const std::int64_t normal = inverse.times(saturated<std::int32_t>(std::int64_t{1024} * gate[i] - mean));
      const std::int64_t weighted =
          normal * inputs_[4].as<std::int16_t>()[4 * cells_ + row] + inputs_[3].as<std::int32_t>()[row];
      const auto whole = saturated<std::int32_t>((weighted + (weighted > 0 ? 512 : -512)) / 1024);
      gate[i] = saturated<std::int16_t>(factors_[4 * index + 3].times(whole));
    }
  }

  void project(Shorts hidden, Shorts h) const {
    const std::int64_t bound = layer_.output_limit > 0 ? layer_.output_limit : 128;
    for (int i = 0; i < outputs_; ++i) {
      const std::int32_t sum = dot(8, i, hidden.data(), layer_.hidden_zero, inputs_[9].as<std::int32_t>()[i]);
      h[i] = as_byte(std::clamp(std::int64_t{factors_[17].times(sum)} + layer_.output_zero, -bound, bound));
    }
  }

  const IntegerLstm& layer_;
  Inputs inputs_;
  int cells_;
  int outputs_;
  FixedScale factors_[factor_count];
};

inline Status evaluate(const IntegerLstm& layer, Inputs inputs, const OutputRef& output) {
  const std::span factors(inputs[5].as(), inputs[5].info.size());
  if (!std::ranges::all_of(factors, [](float factor) { return std::isfinite(factor); })) return Status::invalid_data;
  const IntegerLstmStep step(layer, inputs);
  const std::int64_t batch = output.shape()[1];
  const int width = output.shape()[2];
  const int outputs = inputs[6].shape()[1];
  const int cells = inputs[7].shape()[1];
  for (std::int64_t line = 0; line < output.shape()[0] * batch; ++line) {
    std::int16_t* const row = output.as<std::int16_t>() + line * width;
    if (line < batch) {
      std::copy_n(inputs[6].as<std::int8_t>() + line * outputs, outputs, row);
      std::copy_n(inputs[7].as<std::int16_t>() + line * cells, cells, row + outputs);
    } else {
      std::copy_n(row - batch * width, outputs + cells, row);
    }
    step.advance(inputs[0].as<std::int8_t>() + line * inputs[0].shape()[2], row);
  }
  return Status::ok;
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
