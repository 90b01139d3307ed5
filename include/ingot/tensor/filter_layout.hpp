// PyTorch's order of the axes of a convolution filter, and the way from it to Ingot's.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Ingot keeps every filter as [O, taps..., I / groups]. PyTorch has [O, I / groups, taps...], and for a transposed
/// convolution [I, O / groups, taps...]. Either is a list of matrices that are the transposes of Ingot's.
class PyTorchFilter {
 public:
  /// `transposed_groups` is 0 for an ordinary convolution.
  PyTorchFilter(const Shape& own, int transposed_groups)
      : own_(own), matrices_(transposed_groups > 0 ? transposed_groups : own[0]), rows_(own[-1]) {
    shape_ = transposed_groups > 0 ? Shape{rows_ * matrices_, own[0] / matrices_} : Shape{own[0], rows_};
    for (int axis = 1; axis < own.rank - 1; ++axis) shape_.push_back(own[axis]);
    columns_ = own.size() / matrices_ / rows_;
  }

  const Shape& shape() const { return shape_; }
  /// Whether the values have the same order in both layouts.
  bool has_own_order() const { return rows_ == 1 || columns_ == 1; }

  /// Takes f32 or bytes.
  TensorData reordered(const TensorData& stored) const {
    if (has_own_order()) return stored.reshaped(own_);
    return size_of(stored.info().type) == 1 ? transposed<std::byte>(stored) : transposed<float>(stored);
  }

 private:
  template <class T>
  TensorData transposed(const TensorData& stored) const {
    TensorData result({stored.info().type, own_});
    const T* from = stored.ref().as<T>();
    T* to = result.output_ref().as<T>();
    for (int matrix = 0; matrix < matrices_; ++matrix, from += rows_ * columns_) {
      for (std::int64_t column = 0; column < columns_; ++column) {
        for (int row = 0; row < rows_; ++row) *to++ = from[row * columns_ + column];
      }
    }
    return result;
  }

  Shape own_;
  Shape shape_;
  int matrices_;
  int rows_;
  std::int64_t columns_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
