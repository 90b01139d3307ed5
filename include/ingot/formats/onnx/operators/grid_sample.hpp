// ONNX's sampling of an image at run-time positions, as gathers.
#pragma once

#include <algorithm>
#include <vector>

#include "ingot/formats/onnx/operators/common.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

enum class GridBorder { zeros, border, reflection };

/// One of the positions that each sample reads along an axis, or along all: its i32 index and its weight, both
/// [N, samples, 1]. The weight of a nearest neighbour is `absent`.
struct GridTap {
  NodeId index;
  NodeId weight;
};

/// One axis of the image. With `GridBorder::zeros`, all that is outside reads a zero at index `extent`: a weight of 0
/// would turn an infinity at the edge into NaN.
class GridAxis {
 public:
  GridAxis(Call& call, GridBorder border, const Amount& extent)
      : model_(call.model),
        border_(border),
        last_(extent - 1),
        edge_(call.flag("align_corners") ? 0 : -0.5),
        length_(edge_ == 0 ? last_ : extent) {}

  /// The taps for positions that run from -1 to 1.
  std::vector<GridTap> taps(NodeId position, Interpolation mode) {
    NodeId x = with(Op::add, times(with(Op::add, position, 1), by_length(0.5, 0, position)), edge_);
    // From there on every tap is outside, and an infinite position would give no weights.
    if (border_ != GridBorder::reflection) x = clamped(x, -3, last_ + 3);
    if (mode == Interpolation::nearest) return {{index(apply(model_, Op::round, x)), absent}};
    const NodeId before = apply(model_, Op::floor, x);
    const NodeId past = apply(model_, Op::subtract, x, before);
    const NodeId short_of = apply(model_, Op::subtract, number(model_, 1, past), past);
    const auto at = [&](int tap) { return index(tap == 0 ? before : with(Op::add, before, tap)); };
    if (mode == Interpolation::linear) return {{at(0), short_of}, {at(1), past}};
    return {{at(-1), outer_weight(past, short_of)},
            {at(0), inner_weight(past)},
            {at(1), inner_weight(short_of)},
            {at(2), outer_weight(short_of, past)}};
  }

 private:
  static constexpr double cubic_coefficient = -0.75;

  /// `factor * length + offset`, of the type of `like`.
  NodeId by_length(double factor, double offset, NodeId like) {
    if (!length_.is_open()) return number(model_, factor * static_cast<double>(length_.fixed()) + offset, like);
    return with(Op::add, with(Op::multiply, counted(model_, length_, model_.type(like)), factor), offset);
  }
  NodeId with(Op op, NodeId x, double y) { return apply(model_, op, x, number(model_, y, x)); }
  NodeId times(NodeId x, NodeId y) { return apply(model_, Op::multiply, x, y); }
  NodeId clamped(NodeId x, int low, const Amount& high) {
    if (high.is_open())
      return apply(model_, Op::minimum, with(Op::maximum, x, low), counted(model_, high, model_.type(x)));
    return model_.add(Elementwise{Op::clamp, static_cast<float>(low), static_cast<float>(high.fixed())}, {x});
  }

  /// Keys' cubic at a distance of `d`, and at one of `1 + d`. `rest` is `1 - d`.
  NodeId inner_weight(NodeId d) {
    const NodeId slope = with(Op::subtract, with(Op::multiply, d, cubic_coefficient + 2), cubic_coefficient + 3);
    return with(Op::add, times(times(slope, d), d), 1);
  }
  NodeId outer_weight(NodeId d, NodeId rest) {
    return times(times(with(Op::multiply, d, cubic_coefficient), rest), rest);
  }

  /// Where a whole position reads.
  NodeId index(NodeId place) {
    if (border_ == GridBorder::reflection && length_ != 0) {
      // A length that is 0 only on some runs gives NaN, which is cast to the one index that there is.
      const NodeId shifted = apply(model_, Op::add, place, by_length(1, -edge_, place));
      const NodeId phase = apply(model_, Op::modulo, shifted, by_length(2, 0, place));
      place = with(Op::add, apply(model_, Op::abs, apply(model_, Op::subtract, phase, by_length(1, 0, place))), edge_);
    }
    NodeId inside = clamped(place, 0, last_);
    if (border_ == GridBorder::zeros) {
      inside = model_.add(
          Select{}, {model_.add(Compare{}, {place, inside}), inside, counted(model_, last_ + 1, model_.type(inside))});
    }
    return cast(model_, inside, ElementType::i32);
  }

  ModelBuilder& model_;
  GridBorder border_;
  Amount last_;
  double edge_;    ///< The position in pixels that -1 stands for.
  Amount length_;  ///< From there to that of 1.
};

/// Each tap along the earlier axes with each along the next, which has `extent` positions.
inline std::vector<GridTap> crossed(ModelBuilder& model, const std::vector<GridTap>& earlier,
                                    const std::vector<GridTap>& next, const Amount& extent) {
  std::vector<GridTap> all;
  for (const GridTap& outer : earlier) {
    const NodeId start = multiplied(model, outer.index, extent);
    for (const GridTap& inner : next) {
      all.push_back({apply(model, Op::add, start, inner.index),
                     outer.weight == absent ? absent : apply(model, Op::multiply, outer.weight, inner.weight)});
    }
  }
  return all;
}

inline NodeId grid_sample(Call& call) {
  ModelBuilder& model = call.model;
  const Shape image = call.shape(0);
  const Shape grid = call.shape(1);
  const int count = image.rank - 2;
  constexpr const char* unfit =
      "the input must be [N, C, extents...] with one to three extents, and the grid [N, samples..., a position in "
      "each]";
  if (count < 1 || count > 3 || grid.rank != image.rank) fail(unfit);
  model.require_shape(call.input(1), with_extent(with_extent(grid, 0, model.amount(image.at(0))), -1, count), unfit);
  const Amount samples = model.count(call.input(1), 1, count + 1);
  using enum Interpolation;
  const auto mode = call.choice<Interpolation>(
      "mode", {{"linear", linear}, {"bilinear", linear}, {"nearest", nearest}, {"cubic", cubic}, {"bicubic", cubic}});
  const auto border = call.choice<GridBorder>(
      "padding_mode",
      {{"zeros", GridBorder::zeros}, {"border", GridBorder::border}, {"reflection", GridBorder::reflection}});
  const ElementType type = model.type(call.input(0));
  if (!is_real(type) && mode != nearest) fail("only reals can be mixed; integers take the mode 'nearest'");

  // A few channels would leave most of each vector empty, so those stay in their planes.
  const bool in_planes = !image.at(1).is_open() && image[1] < 8;
  const int first_axis = in_planes ? 2 : 1;
  NodeId pixels = in_planes ? call.input(0) : channels_last(model, call.input(0));
  if (border == GridBorder::zeros) {
    pixels = model.add(
        Pad{Shape::filled(image.rank, 0), spliced({0, 0}, first_axis, first_axis, Shape::filled(count, 1))}, {pixels});
  }
  NodeId positions = model.reshape(call.input(1), {image.at(0), samples, count});
  if (type == ElementType::f64) positions = cast(model, positions, type);
  std::vector<GridTap> taps;
  for (int axis = 0; axis < count; ++axis) {  // A grid's positions name the last axis first.
    const std::vector<GridTap> own = GridAxis(call, border, model.amount(image.at(2 + axis)))
                                         .taps(part(model, positions, 2, count - 1 - axis, 1), mode);
    taps = axis == 0 ? own : crossed(model, taps, own, model.extent(pixels, first_axis + axis));
  }
  const auto along_pixels = [&](const Shape& extents, Extent channels) {
    return spliced({image.at(0), channels}, first_axis, first_axis, extents);
  };
  pixels = model.reshape(pixels, along_pixels({model.count(pixels, first_axis, first_axis + count)}, image.at(1)));
  NodeId sum = absent;
  for (const GridTap& tap : taps) {
    NodeId values = model.add(Gather{first_axis, 1}, {pixels, model.reshape(tap.index, {image.at(0), samples})});
    if (tap.weight != absent) {
      values =
          apply(model, Op::multiply, values, model.reshape(cast(model, tap.weight, type), along_pixels({samples}, 1)));
    }
    sum = plus(model, sum, values);
  }
  sum = model.reshape(sum, along_pixels(spliced(grid.first(count + 1), 0, 1), image.at(1)));
  return in_planes ? sum : channels_first(model, sum);
}

/// The positions that `GridSample` takes: those of an output's pixels, moved by one matrix for each image.
inline NodeId affine_grid(Call& call) {
  ModelBuilder& model = call.model;
  const Shape size = shape_from(call.amounts_at(1, "size"));  // [N, C, extents...]
  const int count = size.rank - 2;
  constexpr const char* unfit = "theta must be [N, 2, 3] for the size of an image, or [N, 3, 4] for that of a volume";
  if (count < 2 || count > 3) fail(unfit);
  model.require_shape(call.input(0), {size.at(0), count, count + 1}, unfit);
  const auto column = [&](int index) {
    return model.reshape(item(model, call.input(0), 2, index),
                         spliced({call.shape(0).at(0), count}, 1, 1, Shape::filled(count, 1)));
  };
  const bool aligns_corners = call.flag("align_corners");
  NodeId grid = column(count);
  for (int axis = 0; axis < count; ++axis) {
    const Amount extent = model.amount(size.at(2 + axis));
    const NodeId pixels = cast(model, positions_along(model, extent, 1 + axis, size.rank), model.type(grid));
    const NodeId centres = aligns_corners ? pixels : apply(model, Op::add, pixels, number(model, 0.5, grid));
    const NodeId spread = scaled(model, centres, 2, larger(aligns_corners ? extent - 1 : extent, 1));
    const NodeId positions = apply(model, Op::subtract, spread, number(model, 1, grid));
    grid = apply(model, Op::add, grid, apply(model, Op::multiply, positions, column(count - 1 - axis)));
  }
  return grid;
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
