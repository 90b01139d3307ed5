// TFLite's resizes of an image.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// How TFLite picks the nearest rows or columns. It multiplies in f32, and so falls short of some whole positions.
class NearestPositions {
 public:
  NearestPositions(Call& call, bool align_corners, bool half_pixel)
      : call_(call), align_corners_(align_corners), half_pixel_(half_pixel) {}

  /// `layer`, or two gathers where TFLite may pick other pixels than it does.
  NodeId resize(const Resize& layer) {
    ModelBuilder& model = call_.model;
    const NodeId resized = call_.add(layer, {call_.input()});
    NodeId gathered = call_.input();
    bool agrees = true;
    for (const int axis : {1, 2}) {
      const Amount input = call_.extent(0, axis);
      const Amount output = model.extent(resized, axis);
      if (!output.is_open()) require_at_most(output.fixed(), longest, "rows or columns after a resize");
      model.require_at_least(longest, output, "a resize may give at most 2^20 rows or columns");
      const NodeId places = positions(input, output);
      agrees = agrees && (model.is_constant(places) ? picks_same(layer, axis, places) : is_exact(input, output));
      gathered = call_.add(Gather{axis}, {gathered, places});
    }
    return agrees ? resized : gathered;
  }

 private:
  static constexpr int longest = 1 << 20;

  NodeId positions(const Amount& input, const Amount& output) {
    ModelBuilder& model = call_.model;
    const auto real = [&](const Amount& value) { return cast(model, model.list({value}), ElementType::f32); };
    const auto apply = [&](Op op, NodeId x, NodeId y) { return call_.add(Elementwise{op}, {x, y}); };
    const Amount corner = align_corners_ ? is_below(1, output) : 0;
    NodeId places = apply(Op::add, call_.add(Iota{output, ElementType::f32}, {}), model.scalar(half_pixel_ ? 0.5F : 0));
    places = apply(Op::multiply, places, apply(Op::divide, real(input - corner), real(output - corner)));
    if (align_corners_) {  // Halves round up. The sum is exact in f64.
      places = cast(model, places, ElementType::f64);
      places = apply(Op::add, places, call_.filled({}, 0.5, places));
    }
    return apply(Op::minimum, cast(model, places, ElementType::i64), model.list({input - 1}));
  }

  bool picks_same(const Resize& layer, int axis, NodeId places) {
    const Shape image = Shape::filled(4, to_int(call_.extent(0, axis).fixed()));
    int i = 0;
    return std::ranges::all_of(call_.model.integers(places),
                               [&](std::int64_t place) { return place == layer.nearest_source(image, axis, i++); });
  }

  /// Whether f32 picks the exact pixels at any extents. For a whole factor it does unless the rounded scale is too
  /// small, which matters only where positions are whole.
  bool is_exact(const Amount& input, const Amount& output) const {
    const Amount factor = output / input;
    if (align_corners_ || factor.is_open() || factor * input != output) return false;
    const auto times = static_cast<float>(factor.fixed());
    return half_pixel_ || double{1 / times} * times >= 1;
  }

  Call& call_;
  bool align_corners_;
  bool half_pixel_;
};

template <Interpolation I>
Nodes resize(Call& call) {
  constexpr bool is_nearest = I == Interpolation::nearest;
  const Shape size = call.extents(1);
  const bool align_corners = call.flag("align_corners");
  const bool half_pixel = call.flag("half_pixel_centers");
  if (size.rank != 2) fail("the size must be a height and a width");
  if (align_corners && half_pixel && !is_nearest) fail("align_corners and half_pixel_centers cannot both be set");
  const Coordinates centred = is_nearest ? Coordinates::half_pixel_unshifted : Coordinates::half_pixel;
  Resize layer{{size.at(0).code, size.at(1).code},
               I,
               align_corners ? Coordinates::align_corners
               : half_pixel  ? centred
                             : Coordinates::asymmetric};
  if (!is_nearest) return {call.add(layer, {call.input()})};
  layer.nearest = align_corners ? Nearest::half_up : Nearest::floor;
  return {NearestPositions(call, align_corners, half_pixel).resize(layer)};
}

INGOT_HIDDEN inline constexpr Operator resize_operators[] = {
    {"RESIZE_BILINEAR", resize<Interpolation::linear>, "resize", Tables::resize_bilinear},
    {"RESIZE_NEAREST_NEIGHBOR", resize<Interpolation::nearest>, "resize", Tables::resize_nearest_neighbor},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
