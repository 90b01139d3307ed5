// Single outputs of a tunable problem, summed in double on the host.
#pragma once

#include <cstdint>
#include <span>

#include "ingot/backends/opencl/lowering/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

inline double exact_matmul_output(const Problem& p, std::span<const float> left, std::span<const float> right,
                                  std::int64_t index) {
  const std::int64_t column = index % p.columns;
  const std::int64_t row = index / p.columns % p.rows;
  const std::int64_t batch = index / p.columns / p.rows;
  const float* a = left.data() + offset_at(batch, p.batch, p.left_batch_strides);
  const float* b = right.data() + offset_at(batch, p.batch, p.right_batch_strides) * p.depth * p.columns;
  double sum = 0;
  for (std::int64_t k = 0; k < p.depth; ++k) {
    sum += double{a[p.transpose_left ? k * p.rows + row : row * p.depth + k]} *
           b[p.transpose_right ? column * p.depth + k : k * p.columns + column];
  }
  return sum;
}

/// The `index`-th output, with no bias.
inline double exact_output(const Problem& p, std::span<const float> left, std::span<const float> right,
                           std::int64_t index) {
  if (p.operation == Operation::matmul) return exact_matmul_output(p, left, right, index);
  const std::int64_t filters = std::int64_t{p.batches()} * p.columns;
  const std::int64_t filter = index % filters;
  const auto pixel = static_cast<int>(index / filters);
  const std::int64_t group = filter / (p.operation == Operation::depthwise ? p.multiplier : p.columns);
  const std::int64_t image = pixel / (p.x.output * p.y.output);
  double sum = 0;
  for (int k = 0; k < p.depth; ++k) {
    const int y = p.y.position(pixel / p.x.output % p.y.output, k / p.channels() / p.x.kernel);
    const int x = p.x.position(pixel % p.x.output, k / p.channels() % p.x.kernel);
    if (y < 0 || y >= p.y.input || x < 0 || x >= p.x.input) continue;
    const std::int64_t channel = group * p.channels() + k % p.channels();
    sum += double{left[((image * p.y.input + y) * p.x.input + x) * input_channels(p) + channel]} *
           right[filter * p.depth + k];
  }
  return sum;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
