// Where the slices lie that a gather reads or a scatter writes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/backends/cpu/runtime/axes.hpp"
#include "ingot/graph/graph.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

constexpr bool is_index_type(ElementType type) { return type == ElementType::i32 || type == ElementType::i64; }

inline std::int64_t index_at(const TensorRef& indices, std::int64_t at) {
  return indices.info.type == ElementType::i32 ? indices.as<std::int32_t>()[at] : indices.as<std::int64_t>()[at];
}

/// Whether `count` neighbouring indices lie within an extent, counted from the front or from the end.
template <class Index>
bool are_within(const Index* indices, std::int64_t count, int extent) {
  using Unsigned = std::make_unsigned_t<Index>;
  constexpr int together = 16;  // Compilers make vectors of a loop of this constant length.
  const auto half = static_cast<Unsigned>(extent);
  Unsigned outside = 0;
  const auto test = [&](int i) { outside |= static_cast<Unsigned>(indices[i]) + half >= 2 * half ? 1 : 0; };
  for (; count >= together; count -= together, indices += together) {
    for (int i = 0; i < together; ++i) test(i);
  }
  for (int i = 0; i < count; ++i) test(i);
  return outside == 0;
}

/// The same for each index of a tensor. `extents` repeat.
inline bool are_in_range(const TensorRef& indices, const Shape& extents) {
  const std::int64_t size = indices.info.size();
  if (extents.rank == 1) {
    return indices.info.type == ElementType::i32 ? are_within(indices.as<std::int32_t>(), size, extents[0])
                                                 : are_within(indices.as<std::int64_t>(), size, extents[0]);
  }
  bool fits = true;
  for (int axis = 0; axis < extents.rank; ++axis) {
    const auto extent = static_cast<std::uint64_t>(extents[axis]);
    for (std::int64_t at = axis; at < size; at += extents.rank) {
      fits &= static_cast<std::uint64_t>(index_at(indices, at)) + extent < 2 * extent;
    }
  }
  return fits;
}

/// All five layers move slices of `length` elements. A slice's own position picks a row of indices and a start in the
/// data, and each index of the row moves that start along one axis.
struct IndexedSlices {
  Shape positions = {};
  Shape strides[2] = {};  ///< By position: in the data, and among the indices.
  Shape extents = {};     ///< Of the axes that a row of indices names,
  Shape steps = {};       ///< and their strides in the data.
  int length = 1;

  static constexpr IndexedSlices of(const Graph& graph, NodeId id) {
    const Shape& data = graph.input_shape(id, 0);
    const Shape& indices = graph.input_shape(id, 1);
    const auto size = [](const Shape& shape, int first, int last) { return static_cast<int>(shape.size(first, last)); };
    IndexedSlices slices;
    if (graph.is<Gather>(id)) {
      const auto [axis, batch_axes] = graph.as<Gather>(id);
      const int count = size(indices, batch_axes, indices.rank);
      slices = {{size(data, 0, batch_axes), size(data, batch_axes, data.axis(axis)), count},
                {{size(data, batch_axes, data.rank), size(data, data.axis(axis), data.rank), 0}, {count, 0, 1}},
                {data[axis]},
                {data.around(axis).inner},
                data.around(axis).inner};
    } else if (graph.is<GatherNd>(id) || graph.is<ScatterNd>(id)) {
      const int batch_axes = graph.is<GatherNd>(id) ? graph.as<GatherNd>(id).batch_axes : 0;
      slices = {{size(data, 0, batch_axes), size(indices, batch_axes, indices.rank - 1)},
                {{size(data, batch_axes, data.rank), 0}, {size(indices, batch_axes, indices.rank), indices[-1]}}};
      for (int axis = batch_axes; axis < batch_axes + indices[-1]; ++axis) {
        slices.extents.push_back(data[axis]);
        slices.steps.push_back(slices.length = data.around(axis).inner);
      }
    } else {
      const int axis =
          graph.is<GatherElements>(id) ? graph.as<GatherElements>(id).axis : graph.as<ScatterElements>(id).axis;
      slices = {indices, {strides_of(data), strides_of(indices)}, {data[axis]}, {data.around(axis).inner}};
      slices.strides[0][axis] = 0;
    }
    merge_axes(slices.positions, slices.strides, 1);
    return slices;
  }

  constexpr int count() const { return static_cast<int>(positions.size()); }

  /// Calls `visit(slice, offset in the data)` for the slices from `begin` up to `end`, whose indices are in range.
  /// `IsLight` is for a visit that costs less than its offset. Offsets are then worked out a vector at a time.
  template <bool IsLight = false>
  [[gnu::always_inline]] void for_each(const TensorRef& indices, int begin, int end, const auto& visit) const {
    if (indices.info.type == ElementType::i32) return for_each<IsLight>(indices.as<std::int32_t>(), begin, end, visit);
    for_each<IsLight>(indices.as<std::int64_t>(), begin, end, visit);
  }

  template <bool IsLight, class Index>
  [[gnu::always_inline]] void for_each(const Index* indices, int begin, int end, const auto& visit) const {
    const int columns = positions[-1];
    const std::ptrdiff_t data_step = strides[0][-1];
    const std::ptrdiff_t index_step = strides[1][-1];
    const std::ptrdiff_t extent = extents[0];
    const std::ptrdiff_t step = steps[0];
    const auto along = [](Index index, std::ptrdiff_t size) {
      return static_cast<std::ptrdiff_t>(index < 0 ? index + size : index);
    };
    for (int first = begin, stop = begin; first < end; first = stop) {
      stop = std::min(end, round_up(first + 1, columns));
      auto start = static_cast<std::ptrdiff_t>(offset_at(first, positions, strides[0]));
      const Index* row = indices + offset_at(first, positions, strides[1]);
      if constexpr (IsLight) {
        constexpr int together = 32;
        for (; extents.rank == 1 && index_step == 1 && stop - first >= together; first += together, row += together) {
          int offsets[together];
          for (int i = 0; i < together; ++i) {
            const auto index = static_cast<int>(row[i]);
            offsets[i] = (index + (index < 0 ? static_cast<int>(extent) : 0)) * static_cast<int>(step) +
                         i * static_cast<int>(data_step);
          }
          INGOT_UNROLL
          for (int i = 0; i < together; ++i)
            visit(std::size_t{1} * first + i, static_cast<std::size_t>(start + offsets[i]));
          start += together * data_step;
        }
      }
      const auto walk = [&](int depth) __attribute__((always_inline)) {
        for (std::size_t slice = first, last = stop; slice < last; ++slice, start += data_step, row += index_step) {
          std::ptrdiff_t offset = start + along(*row, extent) * step;
          for (int i = 1; i < depth; ++i) offset += along(row[i], extents[i]) * steps[i];
          visit(slice, static_cast<std::size_t>(offset));
        }
      };
      extents.rank == 1 ? walk(1) : walk(extents.rank);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
