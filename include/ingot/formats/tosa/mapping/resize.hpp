// The mapping of resize: RESIZE where that samples alike, and otherwise weighted sums of gathered rows and columns.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <vector>

#include "ingot/formats/tosa/mapping/arithmetic.hpp"
#include "ingot/formats/tosa/resize_grid.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// The limits of RESIZE, with those of TOSA's level 8K.
inline bool is_allowed(const ResizeGrid& grid, int input, int output) {
  const auto& [unit, step, offset] = grid;
  const std::int64_t border = grid.border(input, output);
  return std::max(input, output) < 16384 && unit <= 2048 && step < 16 * unit && unit <= 256 * step && offset >= -unit &&
         offset < 16 * unit && border >= -16 * unit && border < unit;
}

/// Tries the steps that match the image's edges and its corners, each with every offset.
inline std::optional<ResizeGrid> find_grid(const Resize& resize, const Shape& image, int axis) {
  const int input = image[axis];
  const int output = axis == 1 ? resize.size.height : resize.size.width;
  if (resize.interpolation == Interpolation::cubic || resize.antialias || resize.coordinates == Coordinates::crop)
    return {};
  for (const int less : {0, 1}) {
    if (std::min(input, output) <= less) continue;
    const std::int64_t divisor = std::gcd(input - less, output - less);
    ResizeGrid grid{2 * std::int64_t{output - less} / divisor, 2 * std::int64_t{input - less} / divisor};
    for (grid.offset = -grid.unit; grid.unit <= 2048 && grid.offset < 16 * grid.unit; ++grid.offset) {
      if (is_allowed(grid, input, output) && grid.samples_like(resize, image, axis)) return grid;
    }
  }
  return {};
}

/// Bilinear RESIZE of i8 gives i32, times both units.
inline Term resized(Term image, const std::array<ResizeGrid, 2>& grids, const Shape& output, ResizeMode mode) {
  const auto& [rows, columns] = grids;
  const bool widens = mode == ResizeMode::bilinear && image.type() == ElementType::i8;
  const std::array border{rows.border(image.shape()[1], output[1]), columns.border(image.shape()[2], output[2])};
  return emit(Code::resize,
              {image, shape_operand(image, std::array{rows.unit, rows.step, columns.unit, columns.step}),
               shape_operand(image, std::array{rows.offset, columns.offset}), shape_operand(image, border)},
              {widens ? ElementType::i32 : image.type(), output}, {.resize_mode = mode});
}

inline Term resampled(const Resize& resize, Term x, const Shape& image, int axis, int output) {
  std::vector<reference::ResizeTaps> all;
  std::vector<double> totals(output, 0);
  std::int64_t count = 0;
  for (int i = 0; i < output; ++i) {
    const auto& taps = all.emplace_back(resize, image, axis, i);
    for (std::int64_t tap = taps.first(); tap <= taps.last(); ++tap) totals[i] += taps.weight(tap);
    count = std::max(count, taps.last() - taps.first() + 1);
  }
  Shape line{1, 1, 1, 1};
  line[axis] = output;
  Term sum;
  for (int k = 0; k < count; ++k) {
    std::vector<int> positions(output);
    for (int i = 0; i < output; ++i) positions[i] = all[i].index(std::min(all[i].first() + k, all[i].last()));
    Term term = taken(x, axis, positions);
    if (count > 1) {
      term = term * constant(x, {ElementType::f32, line}, [&](int i) {
               const std::int64_t tap = all[i].first() + k;
               return tap <= all[i].last() && totals[i] != 0 ? all[i].weight(tap) / totals[i] : 0;
             });
    }
    sum = k == 0 ? term : sum + term;
  }
  if (resize.coordinates != Coordinates::crop) return sum;
  const Term is_outside = constant(x, {ElementType::boolean, line}, [&](int i) { return all[i].is_outside() ? 1 : 0; });
  return chosen(is_outside, scalar(x, resize.outside), sum);
}

inline Term map_layer(const Resize& resize, const Site& site) {
  const Shape image = site[0].shape();
  const Shape& output = site.output.shape;
  const std::optional<ResizeGrid> rows = find_grid(resize, image, 1);
  const std::optional<ResizeGrid> columns = find_grid(resize, image, 2);
  if (rows && columns) {
    const bool is_nearest = resize.interpolation == Interpolation::nearest;
    return resized(site[0], {*rows, *columns}, output, is_nearest ? ResizeMode::nearest : ResizeMode::bilinear);
  }
  return resampled(resize, resampled(resize, site[0], image, 1, output[1]), image, 2, output[2]);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
