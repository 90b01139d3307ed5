// Reference layers that only move or make values.
#pragma once

#include <algorithm>

#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/layer.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

/// Fills the output with the elements that lie at these strides from `first`. Every filter of an ONNX model comes
/// through here at construction, so it goes by rows.
inline void copy_strided(const TensorRef& input, int first, const Shape& strides, const OutputRef& output) {
  const Shape& shape = output.shape();
  const int length = shape.rank > 0 ? shape[-1] : 1;
  const std::int64_t step = shape.rank > 0 ? strides[-1] : 0;
  int place[max_rank] = {};
  for (std::int64_t row = 0, start = first, size = shape.size(); row < size; row += length) {
    if (output.info.type == ElementType::f32) {
      for (int i = 0; i < length; ++i) output.as()[row + i] = input.as()[start + i * step];
    } else if (size_of(output.info.type) == 1) {
      for (int i = 0; i < length; ++i) output.as<std::byte>()[row + i] = input.as<std::byte>()[start + i * step];
    } else {
      for (int i = 0; i < length; ++i) copy_elements(input, start + i * step, output, row + i);
    }
    for (int axis = shape.rank - 2; axis >= 0; --axis) {
      start += strides[axis];
      if (++place[axis] < shape[axis]) break;
      start -= std::int64_t{strides[axis]} * shape[axis];
      place[axis] = 0;
    }
  }
}

inline void evaluate(const Transpose& transpose, Inputs inputs, const OutputRef& output) {
  copy_strided(inputs[0], 0, transpose.permuted(strides_of(inputs[0].shape())), output);
}

inline void evaluate(const Slice& slice, Inputs inputs, const OutputRef& output) {
  const Shape& input = inputs[0].shape();
  copy_strided(inputs[0], slice.offset(input), slice.strides(input, output.shape()), output);
}

inline void evaluate(const Broadcast& /*broadcast*/, Inputs inputs, const OutputRef& output) {
  copy_strided(inputs[0], 0, broadcast_strides(inputs[0].shape(), output.shape()), output);
}

/// The position that a padded position reads, or -1 for the constant.
inline std::int64_t padded_source(PadMode mode, std::int64_t position, std::int64_t extent) {
  const auto within = [position](std::int64_t period) { return (position % period + period) % period; };
  switch (mode) {
    case PadMode::constant: return position >= 0 && position < extent ? position : -1;
    case PadMode::reflect:
      return extent == 1 ? 0 : std::min(within(2 * extent - 2), 2 * extent - 2 - within(2 * extent - 2));
    case PadMode::symmetric: return std::min(within(2 * extent), 2 * extent - 1 - within(2 * extent));
    case PadMode::edge: return std::clamp<std::int64_t>(position, 0, extent - 1);
    case PadMode::wrap: break;
  }
  return within(extent);
}

inline void evaluate(const Pad& pad, Inputs inputs, const OutputRef& output) {
  const Shape& input = inputs[0].shape();
  const Shape& shape = output.shape();
  const Shape strides = strides_of(input);
  for (std::int64_t i = 0, size = shape.size(); i < size; ++i) {
    std::int64_t source = 0;
    std::int64_t rest = i;
    for (int axis = shape.rank - 1; axis >= 0 && source >= 0; rest /= shape[axis--]) {
      const std::int64_t position = padded_source(pad.mode, rest % shape[axis] - pad.before[axis], input[axis]);
      source = position < 0 ? -1 : source + position * strides[axis];
    }
    if (source < 0) {
      store_real(output, i, pad.value);
    } else {
      copy_elements(inputs[0], source, output, i);
    }
  }
}

inline void evaluate(const Concat& concat, Inputs inputs, const OutputRef& output) {
  const int outer = output.shape().around(concat.axis).outer;
  std::int64_t done = 0;
  for (int i = 0; i < outer; ++i) {
    for (const TensorRef& input : inputs) {
      const std::int64_t run = input.shape().size() / outer;
      copy_elements(input, i * run, output, done, run);
      done += run;
    }
  }
}

inline void evaluate(const Copy& /*copy*/, Inputs inputs, const OutputRef& output) {
  copy_elements(inputs[0], 0, output, 0, output.shape().size());
}

inline void evaluate(const Fill& fill, Inputs /*inputs*/, const OutputRef& output) {
  for (std::int64_t i = 0, size = output.shape().size(); i < size; ++i) store_real(output, i, fill.value);
}

inline void evaluate(const Iota& iota, Inputs /*inputs*/, const OutputRef& output) {
  for (int i = 0; i < iota.count; ++i) store_real(output, i, i);
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
