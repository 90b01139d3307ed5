// Sums of products, in double, under the reference back end's dense layers, convolutions and recurrences.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "ingot/tensor/shape.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// Every `stride`-th value from `first` on. `T` is float or double.
template <class T>
struct Strided {
  const T* first = nullptr;
  std::ptrdiff_t stride = 1;

  [[gnu::always_inline]] double operator[](std::ptrdiff_t index) const { return first[index * stride]; }
};

template <class T>
double dot(Strided<T> a, Strided<T> b, int count) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

/// Adds to each sum the dot product of `vector` with one row of a matrix, which starts at `row` and goes on at
/// intervals of `pitch`. Rows go four at a time, as a single sum would wait for each addition.
template <class T>
void add_products(std::span<double> sums, Strided<T> vector, Strided<T> row, std::ptrdiff_t pitch, int depth) {
  for (; sums.size() >= 4; sums = sums.subspan(4), row.first += sums.empty() ? 0 : 4 * pitch) {
    double four[4] = {};
    for (int i = 0; i < depth; ++i) {
      const Strided<T> column{row.first + i * row.stride, pitch};
      _Pragma("GCC unroll 4") for (int j = 0; j < 4; ++j) four[j] += vector[i] * column[j];
    }
    for (int i = 0; i < 4; ++i) sums[i] += four[i];
  }
  for (std::ptrdiff_t i = 0; i < std::ssize(sums); ++i)
    sums[i] += dot(vector, {row.first + i * pitch, row.stride}, depth);
}

/// Sets `count` outputs to their bias, which may be null, plus what `add(sums, first)` adds to the sums of a block of
/// them that starts at output `first`.
template <class T>
void fill_sums(T* output, const T* bias, int count, const auto& add) {
  constexpr int block = 32;
  for (int first = 0; first < count; first += block) {
    double storage[block];
    const std::span sums(storage, std::min(block, count - first));
    for (int i = first; double& sum : sums) sum = bias != nullptr ? bias[i++] : 0;
    add(sums, first);
    for (int i = first; const double sum : sums) output[i++] = static_cast<T>(sum);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
