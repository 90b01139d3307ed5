// Reference dense and matmul.
#pragma once

#include "ingot/backends/reference/sums.hpp"
#include "ingot/layers/dense.hpp"
#include "ingot/layers/matmul.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

template <class T>
void compute(const Dense& dense, Inputs inputs, const OutputRef& output) {
  const int depth = inputs[0].shape()[-1];
  const T* bias = dense.bias ? inputs[2].as<T>() : nullptr;
  for (std::int64_t row = 0, rows = output.shape().size() / dense.units; row < rows; ++row) {
    fill_sums(output.as<T>() + row * dense.units, bias, dense.units, [&](std::span<double> sums, int unit) {
      add_products<T>(sums, {inputs[0].as<T>() + row * depth}, {inputs[1].as<T>() + unit * depth}, depth, depth);
    });
  }
}

template <class T>
void compute(const MatMul& matmul, Inputs inputs, const OutputRef& output) {
  const Shape& shape = output.shape();
  const int rows = shape[-2];
  const int columns = shape[-1];
  const int depth = matmul.depth(inputs[0].shape());
  const int pitch = matmul.transpose_b ? depth : 1;
  const Shape batches = shape.first(shape.rank - 2);
  const auto matrix = [&](const TensorRef& operand, std::int64_t batch) {
    const Shape& own = operand.shape();
    return operand.as<T>() +
           offset_at(batch, batches, broadcast_strides(own.first(own.rank - 2), batches)) * own[-2] * own[-1];
  };
  for (std::int64_t batch = 0; batch < batches.size(); ++batch) {
    const T* a = matrix(inputs[0], batch);
    const T* b = matrix(inputs[1], batch);
    for (int row = 0; row < rows; ++row) {
      const auto left = matmul.transpose_a ? Strided<T>{a + row, rows} : Strided<T>{a + row * depth, 1};
      fill_sums<T>(output.as<T>() + (batch * rows + row) * columns, nullptr, columns,
                   [&](std::span<double> sums, int column) {
                     add_products(sums, left, {b + column * pitch, matmul.transpose_b ? 1 : columns}, pitch, depth);
                   });
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
