// The launches of the layers that have nothing to tune.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>

#include "ingot/backends/opencl/kernels/elementwise.hpp"
#include "ingot/backends/opencl/kernels/movement.hpp"
#include "ingot/backends/opencl/kernels/pool.hpp"
#include "ingot/backends/opencl/kernels/softmax.hpp"
#include "ingot/backends/opencl/recipes/formulas.hpp"
#include "ingot/backends/opencl/recipes/specialisation.hpp"
#include "ingot/layers/layer.hpp"

namespace ingot::detail::opencl {

constexpr int last_extent(const Shape& shape) { return shape.rank > 0 ? shape[-1] : 1; }

/// The longest row along which each operand is dense or repeats, so that odd extents can still be vectorised.
inline int longest_row(const Chain& chain) {
  const Shape& output = chain.output;
  for (int axis = 0; axis < output.rank; ++axis) {
    const std::int64_t columns = output.size(axis, output.rank);
    const auto is_simple = [&](const ChainStep& step) {
      const std::int64_t own = step.shape.with_rank(output.rank).size(axis, output.rank);
      return own == 1 || own == columns;
    };
    if (std::ranges::all_of(chain.steps, is_simple)) return static_cast<int>(columns);
  }
  return 1;
}

inline Recipe elementwise_recipe(const Chain& chain, const Limits& limits) {
  const int columns = longest_row(chain);
  const int lanes = lanes_dividing(columns);
  Specialisation kernel(plain_group_size(limits), lanes, columns, {Argument::output()});
  kernel.define("ROWS", chain.output.size() / columns).define("COLUMNS", columns).epilogue(chain, columns);
  return {{kernel.launch("elementwise", {elementwise_source}, chain.output.size() / lanes)}};
}

/// How many work items share out each of `sums` reductions of `length`: enough to fill the device, within `most`.
constexpr int slices_for(std::int64_t sums, int length, int most, const Limits& limits) {
  const std::int64_t wanted = divide_up(std::int64_t{512} * limits.compute_units, sums);
  const auto slices = std::clamp<std::int64_t>(std::min<std::int64_t>(wanted, length / 4), 1, most);
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(slices)));
}

inline Recipe pool_recipe(const Pool2d& pool, const Shape& image, const Chain& chain, const Limits& limits) {
  const auto [y, x] = pool.window(image);
  const int lanes = lanes_dividing(image[3]);
  const int items = plain_group_size(limits);
  const std::int64_t windows = chain.output.size() / lanes;
  const int taps = y.kernel * x.kernel;
  const int slices = taps < 25 ? 1 : slices_for(windows, taps, items, limits);
  Specialisation kernel(items, lanes, image[3], {Argument::output(), Argument::input(0)});
  kernel.window(y, x).define("IMAGES", image[0]).define("CHANNELS", image[3]).define("SLICES", slices);
  kernel.define("AVERAGE", pool.pooling == Pooling::average).define("COUNT_PADDING", pool.count_padding);
  kernel.define("PADDED_HEIGHT", y.before + y.input + y.after).define("PADDED_WIDTH", x.before + x.input + x.after);
  return {{kernel.epilogue(chain, image[3]).launch("pool", {pool_source}, windows * slices)}};
}

inline Recipe softmax_recipe(const Softmax& softmax, const Chain& chain, const Limits& limits) {
  const auto [outer, length, inner] = chain.output.around(softmax.axis);
  const int items = plain_group_size(limits);
  const std::int64_t lines = std::int64_t{outer} * inner;
  // Contiguous lines are shared out even when there are many, so that neighbours read neighbouring floats.
  const int coalescing = inner == 1 ? slices_for(1, length, std::min(32, items), limits) : 1;
  const int slices = std::max(coalescing, slices_for(lines, length, items, limits));
  Specialisation kernel(items, 1, 1, {Argument::output(), Argument::input(0)});
  kernel.define("OUTER", outer).define("LENGTH", length).define("INNER", inner).define("SLICES", slices);
  kernel.define("COLUMNS", chain.output[-1]).epilogue(chain, chain.output[-1]);
  return {{kernel.launch("softmax", {softmax_source}, lines * slices)}};
}

/// Where each element of the output is in the input. Every list has one number for each axis of the output.
struct Rearrangement {
  Shape strides = {};
  int start = 0;
  Shape before = {};  // With `inside`, empty unless the output is padded.
  Shape inside = {};
  float fill = 0;
};

inline Recipe rearrange_recipe(const Rearrangement& map, const Chain& chain, const Limits& limits) {
  const int columns = last_extent(chain.output);
  const bool padded = map.inside.rank > 0;
  const int lanes = lanes_dividing(padded ? std::gcd(columns, std::gcd(map.before[-1], map.inside[-1])) : columns);
  bool aligned = map.strides.rank > 0 && map.strides[-1] == 1 && map.start % lanes == 0;
  for (int axis = 0; axis + 1 < map.strides.rank; ++axis) aligned = aligned && map.strides[axis] % lanes == 0;
  Specialisation kernel(plain_group_size(limits), lanes, columns, {Argument::output(), Argument::input(0)});
  kernel.define("ROWS", chain.output.size() / columns).define("COLUMNS", columns).define("ALIGNED", aligned);
  kernel.define("EXTENTS", axis_list(chain.output, 1)).define("STRIDES", axis_list(map.strides, 0));
  kernel.define("START", map.start).define("PADDED", padded).define("FILL", float_literal(map.fill));
  kernel.define("BEFORE", axis_list(map.before, 0)).define("INSIDE", axis_list(map.inside, 1));
  return {{kernel.epilogue(chain, columns).launch("rearrange", {rearrange_source}, chain.output.size() / lanes)}};
}

/// One launch for each part.
inline Recipe concat_recipe(const Concat& concat, InputInfos parts, const Shape& output, const Limits& limits) {
  const std::int64_t rows = output.size(0, output.axis(concat.axis));
  const std::int64_t output_columns = output.size() / rows;
  Recipe recipe;
  int first = 0;
  for (int input = 0; const TensorInfo& part : parts) {
    const int columns = static_cast<int>(part.shape.size() / rows);
    const int lanes = lanes_dividing(std::gcd(output_columns, std::gcd(first, columns)));
    Specialisation kernel(plain_group_size(limits), lanes, columns,
                          {Argument::output(first), Argument::input(input++)});
    kernel.define("ROWS", rows).define("COLUMNS", columns).define("OUTPUT_COLUMNS", output_columns);
    recipe.launches.push_back(kernel.launch("place_part", {place_part_source}, rows * columns / lanes));
    first += columns;
  }
  return recipe;
}

}  // namespace ingot::detail::opencl
