// TOSA's RESIZE: a `Resize` layer where one samples alike, and otherwise gathered rows and columns.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "ingot/formats/tosa/operators/call.hpp"
#include "ingot/formats/tosa/resize_grid.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

inline std::optional<Resize> matching_resize(const std::array<ResizeGrid, 2>& grids, const Shape& image,
                                             Resize resize) {
  for (const Coordinates coordinates : {Coordinates::half_pixel, Coordinates::asymmetric, Coordinates::align_corners}) {
    for (const Nearest nearest : {Nearest::half_up, Nearest::floor, Nearest::half_down, Nearest::ceil}) {
      resize.coordinates = coordinates;
      resize.nearest = nearest;
      if (grids[0].samples_like(resize, image, 1) && grids[1].samples_like(resize, image, 2)) return resize;
    }
  }
  return {};
}

/// Integer weights add up to the grid's unit, and real ones to 1.
inline Imported sampled_along(Imported x, int axis, const ResizeGrid& grid, int output, bool is_nearest) {
  const int extent = x.shape()[axis];
  const auto listed = [&](const auto& number) {
    std::vector<std::int32_t> numbers(output);
    for (int i = 0; i < output; ++i) numbers[i] = static_cast<std::int32_t>(number(i));
    return x.constant({{output}, numbers});
  };
  if (is_nearest) return x.then(Gather{axis}, listed([&](int i) { return grid.nearest(i, extent); }));
  const auto term = [&](int side) {
    Imported weights =
        listed([&](int i) { return side == 0 ? grid.unit - grid.rest(i) : grid.rest(i); }).cast(x.type());
    if (is_real(x.type())) weights = weights * x.scalar(1 / static_cast<double>(grid.unit));
    return x.then(Gather{axis}, listed([&](int i) { return grid.neighbour(i, side, extent); })) *
           weights.reshaped(axis == 1 ? Shape{output, 1, 1} : Shape{output, 1});
  };
  return term(0) + term(1);
}

inline Imported import_resize(const Call& call) {
  const Imported x = call.of_rank(0, 4);
  const std::vector<int> scale = call.list(1, 4, "the scale");
  const std::vector<int> offset = call.list(2, 2, "the offset");
  const std::vector<int> border = call.list(3, 2, "the border");
  const bool is_nearest = call.attributes.resize_mode == ResizeMode::nearest;
  if (!is_nearest && call.attributes.resize_mode != ResizeMode::bilinear) fail("the mode is unknown");
  std::array<ResizeGrid, 2> grids;
  std::array<int, 2> size{};
  for (const int i : {0, 1}) {
    grids[i] = {scale[2 * i], scale[2 * i + 1], offset[i]};
    if (grids[i].unit < 1 || grids[i].step < 1) fail("the scale must be positive");
    const std::int64_t reach = (x.shape()[1 + i] - 1) * grids[i].unit - offset[i] + border[i];
    if (reach < 0 || reach / grids[i].step >= 16383) fail("the output must have from 1 to 16,383 rows and columns");
    size[i] = static_cast<int>(reach / grids[i].step) + 1;
  }
  const Resize wanted{{size[0], size[1]}, is_nearest ? Interpolation::nearest : Interpolation::linear};
  const std::optional<Resize> resize = is_real(x.type()) ? matching_resize(grids, x.shape(), wanted) : std::nullopt;
  if (resize) return x.then(*resize);
  const Imported rows = sampled_along(x.cast(computed_as(call.output_type())), 1, grids[0], size[0], is_nearest);
  return sampled_along(rows, 2, grids[1], size[1], is_nearest);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
