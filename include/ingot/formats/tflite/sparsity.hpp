// Where the values of a sparse tensor belong.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ingot/formats/import/flat_table.hpp"
#include "ingot/tensor/tensor_info.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// A tree with one level for each axis, and one for each axis of a block. The stored values are its leaves.
struct Sparsity {
  /// Each node has all `extent` children, or else those that its segment of `indices` lists.
  struct Level {
    bool is_full = true;
    int extent = 0;
    std::vector<int> segments = {};
    std::vector<int> indices = {};
  };

  std::vector<int> order = {};         ///< The axis of each level. Those of a block count on from the tensor's rank.
  std::vector<int> blocked_axes = {};  ///< The tensor's axis for each of a block's.
  std::vector<Level> levels = {};      ///< None for a dense tensor.

  static Sparsity read(const FlatTable& table) {
    Sparsity sparsity{table.numbers(0), table.numbers(1)};
    for (const FlatTable& level : table.tables(2)) {
      sparsity.levels.push_back(
          {level.number<std::uint8_t>(0) == 0, level.number<std::int32_t>(1), list(level, 2), list(level, 4)});
    }
    return sparsity;
  }

  /// The place in the dense tensor of each value, or nothing if the tree does not fit `shape` and `stored_bytes`.
  std::optional<std::vector<int>> places(const Shape& shape, std::size_t stored_bytes) const {
    const std::optional<std::vector<Axis>> axes = axes_of(shape);
    if (!axes) return std::nullopt;
    // Each node has a segment or leads to values, of which a byte holds two at most.
    std::size_t most = 2 * stored_bytes;
    for (const Level& level : levels) most = std::max({most, level.segments.size(), level.indices.size()});
    std::optional<std::vector<int>> nodes = std::vector{0};
    for (std::size_t i = 0; nodes && i < levels.size(); ++i) {
      const Axis axis = (*axes)[order[i]];
      if (levels[i].is_full && (levels[i].extent != axis.extent || nodes->size() * axis.extent > most)) {
        return std::nullopt;
      }
      nodes = levels[i].is_full ? all_children(*nodes, axis) : listed_children(*nodes, axis, levels[i]);
    }
    return nodes;
  }

 private:
  struct Axis {
    int extent = 0;
    int pitch = 0;
  };

  /// A union of vectors of i32, u16 and u8, whose type is in `field`.
  static std::vector<int> list(const FlatTable& level, int field) {
    const auto widened = [](const auto& numbers) { return std::vector<int>(numbers.begin(), numbers.end()); };
    const FlatTable values = level.table(field + 1);
    const int type = level.number<std::uint8_t>(field);
    if (type == 2) return widened(values.numbers<std::uint16_t>(0));
    return type == 3 ? widened(values.numbers<std::uint8_t>(0)) : values.numbers(0);
  }

  std::optional<std::vector<Axis>> axes_of(const Shape& shape) const {
    const std::size_t count = shape.rank + blocked_axes.size();
    if (shape.size() == 0 || std::ssize(blocked_axes) > shape.rank || order.size() != count || levels.size() != count) {
      return std::nullopt;
    }
    std::vector<Axis> axes;
    for (int axis = 0; std::cmp_less(axis, count); ++axis) {
      if (std::ranges::count(order, axis) != 1) return std::nullopt;
      if (axis < shape.rank) {
        axes.push_back({shape[axis], static_cast<int>(shape.size(axis + 1, shape.rank))});
        continue;
      }
      const int outer = blocked_axes[axis - shape.rank];
      const int extent = levels[std::ranges::find(order, axis) - order.begin()].extent;
      if (outer < 0 || outer >= shape.rank || extent < 1 || axes[outer].extent % extent != 0) return std::nullopt;
      axes.push_back({extent, axes[outer].pitch});
      axes[outer] = {axes[outer].extent / extent, axes[outer].pitch * extent};
    }
    return axes;
  }

  static std::vector<int> all_children(const std::vector<int>& nodes, Axis axis) {
    std::vector<int> children;
    children.reserve(nodes.size() * axis.extent);
    for (const int place : nodes) {
      for (int index = 0; index < axis.extent; ++index) children.push_back(place + index * axis.pitch);
    }
    return children;
  }

  static std::optional<std::vector<int>> listed_children(const std::vector<int>& nodes, Axis axis, const Level& level) {
    const std::vector<int>& ends = level.segments;
    if (ends.size() != nodes.size() + 1 || ends.front() != 0 || !std::ranges::is_sorted(ends) ||
        ends.back() > std::ssize(level.indices)) {
      return std::nullopt;
    }
    std::vector<int> children;
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      for (int i = ends[node]; i < ends[node + 1]; ++i) {
        if (level.indices[i] < 0 || level.indices[i] >= axis.extent) return std::nullopt;
        children.push_back(nodes[node] + level.indices[i] * axis.pitch);
      }
    }
    return children;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
