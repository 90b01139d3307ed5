// Reference dense and matmul.
#pragma once

#include "ingot/backends/reference/dot.hpp"
#include "ingot/layers/dense.hpp"
#include "ingot/layers/matmul.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

inline void evaluate(const Dense& dense, Inputs inputs, const OutputRef& output) {
  const int depth = inputs[0].shape()[-1];
  const std::int64_t rows = output.shape().size() / dense.units;
  float* out = output.as();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (int unit = 0; unit < dense.units; ++unit) {
      const double bias = dense.bias ? inputs[2].as()[unit] : 0.0;
      *out++ = static_cast<float>(bias + dot({inputs[0].as() + row * depth}, {inputs[1].as() + unit * depth}, depth));
    }
  }
}

inline void evaluate(const MatMul& matmul, Inputs inputs, const OutputRef& output) {
  const Shape& shape = output.shape();
  const int rows = shape[-2];
  const int columns = shape[-1];
  const int depth = matmul.depth(inputs[0].shape());
  const Shape batches = shape.first(shape.rank - 2);
  const auto matrix = [&](const TensorRef& operand, std::int64_t batch) {
    const Shape& own = operand.shape();
    return operand.as() +
           offset_at(batch, batches, broadcast_strides(own.first(own.rank - 2), batches)) * own[-2] * own[-1];
  };
  float* out = output.as();
  for (std::int64_t batch = 0; batch < batches.size(); ++batch) {
    const float* a = matrix(inputs[0], batch);
    const float* b = matrix(inputs[1], batch);
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const Strided left = matmul.transpose_a ? Strided{a + row, rows} : Strided{a + row * depth, 1};
        const Strided right = matmul.transpose_b ? Strided{b + column * depth, 1} : Strided{b + column, columns};
        *out++ = static_cast<float>(dot(left, right, depth));
      }
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
