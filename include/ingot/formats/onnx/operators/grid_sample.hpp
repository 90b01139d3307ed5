// ONNX's sampling of an image at run-time positions, as gathers.
#pragma once

#include <algorithm>
#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

enum class GridBorder { zeros, border, reflection };

/// One of the rows or columns that each sample reads: its i32 index and its weight, both [N, H, W, 1].
struct GridTap {
  NodeId index;
  NodeId weight;
};

/// Turns positions from -1 to 1 along an axis with `extent` pixels into taps.
inline std::vector<GridTap> grid_taps(Call& call, NodeId position, int extent) {
  ModelBuilder& model = call.model;
  const bool linear = call.choice<bool>("mode", {{"linear", true}, {"bilinear", true}, {"nearest", false}});
  const auto border = call.choice<GridBorder>(
      "padding_mode",
      {{"zeros", GridBorder::zeros}, {"border", GridBorder::border}, {"reflection", GridBorder::reflection}});
  const auto last = static_cast<float>(extent - 1);
  const float first_edge = call.flag("align_corners") ? 0 : -0.5F;
  const float length = last - 2 * first_edge;
  const auto with = [&](Op op, NodeId x, float y) { return apply(model, op, x, model.scalar(y)); };
  const auto clamped = [&](NodeId x, float low, float high) {
    return model.add(Elementwise{Op::clamp, low, high}, {x});
  };

  NodeId x = with(Op::multiply, with(Op::add, position, 1), length / 2);
  if (border == GridBorder::reflection && length > 0) {
    x = apply(model, Op::abs, with(Op::subtract, with(Op::modulo, with(Op::add, x, length), 2 * length), length));
  }
  x = with(Op::add, x, first_edge);
  x = border == GridBorder::zeros ? clamped(x, -2, last + 2) : clamped(x, 0, last);

  const auto tap = [&](NodeId place, NodeId weight) {
    const NodeId inside = clamped(place, 0, last);
    return GridTap{cast(model, inside, ElementType::i32),
                   model.add(Select{}, {model.add(Compare{}, {place, inside}), weight, model.scalar(0)})};
  };
  if (!linear) return {tap(apply(model, Op::round, x), model.scalar(1))};
  const NodeId before = apply(model, Op::floor, x);
  const NodeId after = with(Op::add, before, 1);
  return {tap(before, apply(model, Op::subtract, after, x)), tap(after, apply(model, Op::subtract, x, before))};
}

inline NodeId grid_sample(Call& call) {
  ModelBuilder& model = call.model;
  const Shape image = call.shape(0);
  const Shape grid = call.shape(1);
  if (image.rank != 4 || grid.rank != 4 || grid[3] != 2) fail("only the sampling of 2-D images is implemented");
  const NodeId pixels = model.reshape(channels_last(model, call.input(0)), {image[0], -1, image[1]});
  const std::vector<GridTap> columns = grid_taps(call, part(model, call.input(1), 3, 0, 1), image[3]);
  NodeId sum = absent;
  for (const GridTap& row : grid_taps(call, part(model, call.input(1), 3, 1, 1), image[2])) {
    const NodeId start = scaled(model, row.index, image[3]);
    for (const GridTap& column : columns) {
      const NodeId indices = model.reshape(apply(model, Op::add, start, column.index), grid.first(3));
      const NodeId values = model.add(Gather{1, 1}, {pixels, indices});
      const NodeId term = apply(model, Op::multiply, values, apply(model, Op::multiply, row.weight, column.weight));
      sum = sum == absent ? term : apply(model, Op::add, sum, term);
    }
  }
  return channels_first(model, sum);
}

/// The positions that `GridSample` takes: those of an output's pixels, moved by one matrix for each image.
inline NodeId affine_grid(Call& call) {
  ModelBuilder& model = call.model;
  const Shape size = shape_from(call.integers_at(1, "size"));  // [N, C, extents...]
  const int count = size.rank - 2;
  if (count < 2 || count > 3 || call.shape(0) != Shape{size[0], count, count + 1}) {
    fail("theta must be [N, 2, 3] for the size of an image, or [N, 3, 4] for that of a volume");
  }
  const auto column = [&](int index) {
    return model.reshape(item(model, call.input(0), 2, index),
                         spliced({size[0], count}, 1, 1, Shape::filled(count, 1)));
  };
  const bool aligns_corners = call.flag("align_corners");
  NodeId grid = column(count);
  for (int axis = 0; axis < count; ++axis) {
    const int extent = size[2 + axis];
    const NodeId pixels = cast(model, positions_along(model, extent, 1 + axis, size.rank), model.type(grid));
    const double step = 2.0 / (aligns_corners ? std::max(extent - 1, 1) : extent);
    const NodeId first = number(model, aligns_corners ? -1 : step / 2 - 1, grid);
    const NodeId positions = apply(model, Op::add, scaled(model, pixels, step), first);
    grid = apply(model, Op::add, grid, apply(model, Op::multiply, positions, column(count - 1 - axis)));
  }
  return grid;
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
