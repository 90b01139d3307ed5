// Reference layers that only move values.
#pragma once

#include <algorithm>
#include <cstring>

#include "ingot/layers/layer.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::detail::reference {

/// Fills the output with the elements that lie at these strides from `first`.
inline void gather(const float* first, const Shape& strides, const OutputRef& output) {
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) {
    output.as()[i] = first[offset_at(i, output.shape(), strides)];
  }
}

inline void evaluate(const Transpose& transpose, Inputs inputs, const OutputRef& output) {
  gather(inputs[0].as(), transpose.permuted(strides_of(inputs[0].shape())), output);
}

inline void evaluate(const Slice& slice, Inputs inputs, const OutputRef& output) {
  const Shape& input = inputs[0].shape();
  gather(inputs[0].as() + slice.offset(input), slice.strides(input, output.shape()), output);
}

inline void evaluate(const Pad& pad, Inputs inputs, const OutputRef& output) {
  const Shape& input = inputs[0].shape();
  const Shape strides = strides_of(output.shape());
  std::fill_n(output.as(), output.info.size(), pad.value);
  float* corner = output.as();
  for (int axis = 0; axis < input.rank; ++axis) corner += pad.before[axis] * strides[axis];
  for (std::int64_t i = 0, size = input.size(); i < size; ++i) corner[offset_at(i, input, strides)] = inputs[0].as()[i];
}

inline void evaluate(const Concat& concat, Inputs inputs, const OutputRef& output) {
  const int outer = output.shape().around(concat.axis).outer;
  float* out = output.as();
  for (int i = 0; i < outer; ++i) {
    for (const TensorRef& input : inputs) {
      const std::int64_t run = input.shape().size() / outer;
      out = std::copy_n(input.as() + i * run, run, out);
    }
  }
}

inline void evaluate(const Copy& /*copy*/, Inputs inputs, const OutputRef& output) {
  std::memcpy(output.data, inputs[0].data, output.info.bytes());
}

inline void evaluate(const Fill& fill, Inputs /*inputs*/, const OutputRef& output) {
  std::fill_n(output.as(), output.info.size(), fill.value);
}

}  // namespace ingot::detail::reference
