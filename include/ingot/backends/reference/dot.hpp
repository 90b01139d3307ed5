// The dot product, in double, under all of the reference back end's sums of products.
#pragma once

#include <Eigen/Core>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// Every `stride`-th value from `first` on.
struct Strided {
  const float* first = nullptr;
  int stride = 1;
};

inline double dot(Strided a, Strided b, int count) {
  using Vector = Eigen::Map<const Eigen::VectorXf, Eigen::Unaligned, Eigen::InnerStride<>>;
  const Vector left(a.first, count, Eigen::InnerStride<>(a.stride));
  const Vector right(b.first, count, Eigen::InnerStride<>(b.stride));
  return left.cast<double>().dot(right.cast<double>());
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
