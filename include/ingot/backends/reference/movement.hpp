// Reference layers that only move or make values.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "ingot/backends/reference/rows.hpp"
#include "ingot/backends/reference/values.hpp"
#include "ingot/layers/control.hpp"
#include "ingot/layers/layer.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

template <std::size_t Bytes>
void copy_rows(const std::byte* from, std::byte* to, Rows<2> rows) {
  const std::int64_t length = rows.length;
  const auto [read_step, write_step] = rows.steps;
  constexpr auto size = static_cast<std::int64_t>(Bytes);
  do {
    const std::byte* source = from + rows.starts[0] * size;
    std::byte* target = to + rows.starts[1] * size;
    if (read_step == 1 && write_step == 1) {
      std::memcpy(target, source, length * size);
      continue;
    }
    for (std::int64_t i = 0; i < length; ++i)
      std::memcpy(target + i * write_step * size, source + i * read_step * size, Bytes);
  } while (rows.next());
}

/// Fills the output with the elements that lie at these strides from `first`. Where a row of the output is a column of
/// the input, it goes in strips, so that the cache lines which one row reads are still there for the next.
inline void copy_strided(const TensorRef& input, int first, const Shape& strides, const OutputRef& output) {
  constexpr int strip = 16;
  const Shape shape = output.shape().with_rank(1);
  const Shape reading = strides.with_rank(1);
  const auto size = static_cast<std::int64_t>(size_of(output.info.type));
  const auto copy = size == 1 ? copy_rows<1> : size == 2 ? copy_rows<2> : size == 4 ? copy_rows<4> : copy_rows<8>;
  const int width = reading[-1] > strip ? strip : shape[-1];
  for (int column = 0; column < shape[-1]; column += width) {
    Shape part = shape;
    part[-1] = std::min(width, shape[-1] - column);
    copy(input.as<std::byte>() + (first + std::int64_t{column} * reading[-1]) * size,
         output.as<std::byte>() + column * size, {part, {reading, strides_of(shape)}});
  }
}

inline void evaluate(const Transpose& transpose, Inputs inputs, const OutputRef& output) {
  copy_strided(inputs[0], 0, transpose.permuted(strides_of(inputs[0].shape())), output);
}

inline void evaluate(const Slice& slice, Inputs inputs, const OutputRef& output) {
  const Shape& input = inputs[0].shape();
  copy_strided(inputs[0], slice.offset(input), slice.strides(input, output.shape()), output);
}

inline void evaluate(const LatestSteps& layer, Inputs inputs, const OutputRef& output) {
  const Shape& shape = inputs[0].shape();
  const int end = shape[layer.axis] - layer.block + filled_steps(inputs[1].data, layer.block);
  evaluate(slice_along(shape, layer.axis, end - layer.kept, layer.kept), inputs.first(1), output);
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
  if (shape.rank == 0) return copy_elements(inputs[0], 0, output, 0);
  const Shape strides = strides_of(input);
  const int before = pad.before[-1];
  for (std::int64_t row = 0, rows = shape.size() / shape[-1]; row < rows; ++row) {
    std::int64_t start = 0;
    std::int64_t rest = row;
    for (int axis = shape.rank - 2; axis >= 0 && start >= 0; rest /= shape[axis--]) {
      const std::int64_t position = padded_source(pad.mode, rest % shape[axis] - pad.before[axis], input[axis]);
      start = position < 0 ? -1 : start + position * strides[axis];
    }
    for (int i = 0, count = 1; i < shape[-1]; i += count) {
      const std::int64_t position = start < 0 ? -1 : padded_source(pad.mode, i - before, input[-1]);
      count = position >= 0 && i == before ? input[-1] : 1;
      if (position < 0) {
        store_real(output, row * shape[-1] + i, pad.value);
      } else {
        copy_elements(inputs[0], start + position, output, row * shape[-1] + i, count);
      }
    }
  }
}

inline void evaluate(const Concat& concat, Inputs inputs, const OutputRef& output) {
  const int outer = output.shape().around(concat.axis).outer;
  std::int64_t done = 0;
  for (int i = 0; i < outer; ++i) {
    for (const TensorRef& input : inputs) {
      const std::int64_t run = input.shape().size() / outer;
      if (run > 0) copy_elements(input, i * run, output, done, run);
      done += run;
    }
  }
}

inline void evaluate(const Copy& /*copy*/, Inputs inputs, const OutputRef& output) {
  copy_elements(inputs[0], 0, output, 0, output.shape().size());
}

inline void evaluate(const Either& either, Inputs inputs, const OutputRef& output) {
  copy_elements(inputs[either.condition != 0 ? 0 : 1], 0, output, 0, output.shape().size());
}

inline void evaluate(const Extents& extents, Inputs /*inputs*/, const OutputRef& output) {
  std::ranges::copy(extents.values, output.as<std::int64_t>());
}

inline void evaluate(const Fill& fill, Inputs /*inputs*/, const OutputRef& output) {
  store_real(output, 0, fill.value);
  for (std::int64_t done = 1, size = output.shape().size(); done < size; done *= 2) {
    copy_elements({output.info, output.data}, 0, output, done, std::min(done, size - done));
  }
}

inline void evaluate(const Iota& iota, Inputs /*inputs*/, const OutputRef& output) {
  for (int i = 0; i < iota.count; ++i) store_real(output, i, i);
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
