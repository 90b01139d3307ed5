// Untyped references to tensors, as kernels receive them.
#pragma once

#include <span>

#include "ingot/tensor/tensor_info.hpp"

namespace ingot::inline INGOT_ABI {

/// A dense tensor to read.
struct TensorRef {
  TensorInfo info = {};
  const void* data = nullptr;

  const Shape& shape() const { return info.shape; }
  template <class T = float>
  const T* as() const {
    return static_cast<const T*>(data);
  }
};

/// A dense tensor to write.
struct OutputRef {
  TensorInfo info = {};
  void* data = nullptr;

  const Shape& shape() const { return info.shape; }
  template <class T = float>
  T* as() const {
    return static_cast<T*>(data);
  }
};

/// The inputs of a layer, in the order that its descriptor gives.
using Inputs = std::span<const TensorRef>;

}  // namespace ingot::inline INGOT_ABI
