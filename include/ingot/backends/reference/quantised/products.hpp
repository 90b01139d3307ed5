// Reference 8-bit convolutions and matrix products.
#pragma once

#include <cstdint>

#include "ingot/backends/reference/quantised/steps.hpp"
#include "ingot/backends/reference/resampling.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// Every `stride`-th element of an operand from `first` on.
struct Run {
  std::int64_t first = 0;
  int stride = 1;
};

/// Sets each output to its bias and `sum(row, channel, dot)`, rescaled. Rows are all axes but the last, and
/// `dot(run, run, count)` multiplies runs of the two operands.
inline void fill_product(const QuantisedCall& call, const auto& sum) {
  const int channels = call.output.shape()[-1];
  // Signed bytes are read as unsigned ones that lie 128 higher.
  const auto flip = [&](int operand) { return call.inputs[operand].info.type == ElementType::i8 ? 128 : 0; };
  const auto* const x = call.inputs[0].as<std::uint8_t>();
  const auto* const w = call.inputs[1].as<std::uint8_t>();
  for (int channel = 0; channel < channels; ++channel) {
    const auto dot = [x, w, x_flip = flip(0), w_flip = flip(1), x_zero = call.arguments.zero_point(0) + flip(0),
                      w_zero = call.arguments.zero_point(1, channel) + flip(1)](Run left, Run right, int count) {
      std::int64_t total = 0;
      for (int i = 0; i < count; ++i) {
        total += ((x[left.first + i * left.stride] ^ x_flip) - x_zero) *
                 ((w[right.first + i * right.stride] ^ w_flip) - w_zero);
      }
      return total;
    };
    const Rescaling rescaling = call.arguments.product(channel);
    const std::int64_t bias = call.layer.has_bias() ? call.inputs[2].as<std::int32_t>()[channel] : 0;
    for (int row = 0; row < call.output.shape().size() / channels; ++row) {
      const std::int64_t total = bias + sum(row, channel, dot);
      if (call.output.info.type == ElementType::i32) {
        store_integer(call.output, row * channels + channel, total);
      } else {
        call.store_steps(row * channels + channel, call.rescaled(total, rescaling));
      }
    }
  }
}

/// `source(axis, position, tap)` gives the input position that a tap reads, which may lie outside the image.
inline void convolve(const QuantisedCall& call, const Window& window, int groups, const auto& source) {
  const Shape& image = call.inputs[0].shape();
  const Shape& shape = call.output.shape();
  const int depth = image[3] / groups;
  fill_product(call, [&](int pixel, int filter, const auto& dot) {
    const int group = filter / (shape[3] / groups);
    std::int64_t sum = 0;
    for (int i = 0; i < window.rows.kernel; ++i) {
      const int y = source(window.rows, pixel / shape[2] % shape[1], i);
      for (int j = 0; y >= 0 && y < image[1] && j < window.columns.kernel; ++j) {
        const int x = source(window.columns, pixel % shape[2], j);
        if (x < 0 || x >= image[2]) continue;
        const int at = (pixel / (shape[1] * shape[2]) * image[1] + y) * image[2] + x;
        const int tap = (filter * window.rows.kernel + i) * window.columns.kernel + j;
        sum += dot({at * image[3] + group * depth}, {tap * depth}, depth);
      }
    }
    return sum;
  });
}

inline void evaluate(const Conv2d& conv, const QuantisedCall& call) {
  convolve(call, conv.window(call.inputs[0].shape()), conv.groups,
           [](const WindowAxis& axis, int position, int tap) { return axis.position(position, tap); });
}

inline void evaluate(const TransposedConv2d& conv, const QuantisedCall& call) {
  convolve(call, conv.window(call.inputs[0].shape()), conv.groups, transposed_source);
}

inline void evaluate(const Dense& /*dense*/, const QuantisedCall& call) {
  const int depth = call.inputs[0].shape()[-1];
  fill_product(call, [depth](int row, int unit, const auto& dot) { return dot({row * depth}, {unit * depth}, depth); });
}

inline void evaluate(const MatMul& matmul, const QuantisedCall& call) {
  const Shape& shape = call.output.shape();
  const int rows = shape[-2];
  const int depth = matmul.depth(call.inputs[0].shape());
  const Shape batches = shape.first(shape.rank - 2);
  const auto matrix = [&](int operand, int batch) {
    const Shape& own = call.inputs[operand].shape();
    return offset_at(batch, batches, broadcast_strides(own.first(own.rank - 2), batches)) * own[-2] * own[-1];
  };
  fill_product(call, [&](int line, int column, const auto& dot) {
    const std::int64_t a = matrix(0, line / rows);
    const std::int64_t b = matrix(1, line / rows);
    const int row = line % rows;
    return dot(matmul.transpose_a ? Run{a + row, rows} : Run{a + row * depth, 1},
               matmul.transpose_b ? Run{b + column * depth, 1} : Run{b + column, shape[-1]}, depth);
  });
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
