// Sums of products, in double, under the reference back end's dense layers, convolutions and recurrences.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>

#include "ingot/tensor/shape.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// Every `stride`-th value from `first` on. `T` is float or double.
template <class T>
struct Strided {
  const T* first = nullptr;
  std::ptrdiff_t stride = 1;

  /// The first `count` values as an Eigen expression in double. Only a flattened function may evaluate it, so that no
  /// Eigen code is left for the linker to share between instruction sets.
  template <int Size = Eigen::Dynamic>
  [[gnu::always_inline]] auto widened(std::ptrdiff_t count = Size) const {
    using Values = Eigen::Map<const Eigen::Array<T, Size, 1>, Eigen::Unaligned, Eigen::InnerStride<>>;
    if constexpr (std::is_same_v<T, double>) {
      return Values(first, count, Eigen::InnerStride<>(stride));
    } else {
      return Values(first, count, Eigen::InnerStride<>(stride)).template cast<double>();
    }
  }
};

template <class T>
[[gnu::flatten]] double dot(Strided<T> a, Strided<T> b, int count) {
  return (a.widened(count) * b.widened(count)).sum();
}

/// Adds to each sum the dot product of `vector` with one row of a matrix, which starts at `row` and goes on at
/// intervals of `pitch`. Rows go four at a time, as a single sum would wait for each addition.
template <class T>
[[gnu::flatten]] void add_products(std::span<double> sums, Strided<T> vector, Strided<T> row, std::ptrdiff_t pitch,
                                   int depth) {
  for (; sums.size() >= 4; sums = sums.subspan(4), row.first += sums.empty() ? 0 : 4 * pitch) {
    Eigen::Array4d four = Eigen::Array4d::Zero();
    for (int i = 0; i < depth; ++i) {
      four +=
          double{vector.first[i * vector.stride]} * Strided<T>{row.first + i * row.stride, pitch}.template widened<4>();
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
