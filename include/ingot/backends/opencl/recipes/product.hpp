// The launches of a convolution, depthwise convolution or matmul, under a given configuration.
#pragma once

#include <cstdint>
#include <vector>

#include "ingot/backends/opencl/kernels/depthwise.hpp"
#include "ingot/backends/opencl/kernels/direct_product.hpp"
#include "ingot/backends/opencl/kernels/elementwise.hpp"
#include "ingot/backends/opencl/kernels/local_copy.hpp"
#include "ingot/backends/opencl/kernels/product_operands.hpp"
#include "ingot/backends/opencl/kernels/tiled_product.hpp"
#include "ingot/backends/opencl/kernels/winograd.hpp"
#include "ingot/backends/opencl/legality.hpp"
#include "ingot/backends/opencl/recipes/packing.hpp"
#include "ingot/backends/opencl/recipes/specialisation.hpp"

namespace ingot::detail::opencl {

/// The length of a row of the output tensor.
constexpr int output_columns(const Problem& problem) {
  return problem.operation == Operation::convolution ? problem.batches() * problem.columns : problem.columns;
}

inline void define_operands(Specialisation& kernel, const Problem& problem, const Configuration& c) {
  const bool grouped = problem.operation == Operation::convolution;
  const int row_stride = grouped ? problem.batches() * problem.channels() : problem.depth;
  kernel.define("BATCHES", problem.batches()).define("GROUPED", grouped);
  kernel.define("ROWS", problem.rows).define("COLUMNS", problem.columns).define("DEPTH", problem.depth);
  kernel.define("CHANNELS", problem.channels()).define("BATCH_EXTENTS", axis_list(problem.batch, 1));
  kernel.define("LEFT_BATCH_STRIDES", axis_list(problem.left_batch_strides, 0));
  kernel.define("LEFT_TRANSPOSED", problem.transpose_left);
  kernel.define("LEFT_ROW_STRIDE", problem.transpose_left ? 1 : row_stride);
  kernel.define("LEFT_DEPTH_STRIDE", problem.transpose_left ? problem.rows : 1);
  kernel.define("LEFT_LANES", left_lanes(problem));
  kernel.define("RIGHT_BATCH_STRIDES", axis_list(problem.right_batch_strides, 0));
  kernel.define("RIGHT_TRANSPOSED", problem.transpose_right && !problem.constant_right);
  kernel.define("RIGHT_LANES", right_lanes(problem));
  kernel.define("PACKED", problem.constant_right).define("PACKED_DEPTH", packed_depth(problem, c));
  kernel.define("WINDOWED", problem.windowed());
  if (problem.windowed()) {
    kernel.window(problem.y, problem.x).define("PADDED", problem.y.reads_padding() || problem.x.reads_padding());
  }
}

inline Launch product_launch(const Problem& problem, const Configuration& c, const Limits& limits, const Chain& chain,
                             Argument output, Argument left) {
  const Argument right = problem.constant_right ? Argument::weights() : Argument::input(1);
  Specialisation kernel(c.work_group_size(),
                        c.stages == 0              ? c.n0
                        : problem.columns % 4 == 0 ? 4
                                                   : 1,
                        problem.columns, {output, left, right});
  define_operands(kernel, problem, c);
  kernel.define("M0", c.m0).define("N0", c.n0).define("K0", c.k0);
  kernel.define("GROUP_M", c.group_m).define("GROUP_N", c.group_n);
  kernel.epilogue(chain, output_columns(problem));
  const std::int64_t work_items = groups_of(problem, c) * c.work_group_size();
  if (c.stages == 0) {
    kernel.define("IMAGE_WIDTH", c.weight_image ? weight_image_width : 0);
    return kernel.launch("direct_product", {product_operands_source, direct_product_source}, work_items);
  }
  kernel.define("GROUP_K", c.group_k).define("STAGES", c.stages).define("SPLITS", c.splits);
  kernel.define("STEPS", steps_of(problem, c)).define("LOCAL_FLOATS", local_floats(problem, c));
  kernel.define("ASYNC_COPY", c.async_copy && limits.async_copy);
  return kernel.launch("tiled_product", {product_operands_source, local_copy_source, tiled_product_source}, work_items);
}

inline Launch add_splits_launch(const Problem& problem, int splits, const Limits& limits, const Chain& chain) {
  const int columns = output_columns(problem);
  const int lanes = lanes_dividing(columns);
  return Specialisation(plain_group_size(limits), lanes, columns, {Argument::output(), Argument::scratch()})
      .define("SPLITS", splits)
      .define("ROWS", problem.output_size() / columns)
      .define("COLUMNS", columns)
      .epilogue(chain, columns)
      .launch("add_splits", {add_splits_source}, problem.output_size() / lanes);
}

inline Recipe winograd_recipe(const Problem& problem, const Configuration& c, const Limits& limits, const Chain& chain,
                              const float* filter) {
  const Problem products = winograd_products(problem);
  const std::int64_t tiles = products.rows;
  const Argument patches = Argument::scratch();
  const Argument sums = Argument::scratch(round_up(36 * tiles * products.depth, 32));
  const auto transform = [&](std::string name, std::string_view source, int channels, Argument to, Argument from,
                             const Chain& steps) {
    const int lanes = lanes_dividing(channels, c.stages > 0 ? 1 : c.n0);  // A GPU has no registers for 36 vectors.
    return Specialisation(plain_group_size(limits), lanes, channels, {to, from})
        .window(problem.y, problem.x)
        .define("TILES", tiles)
        .define("CHANNELS", channels)
        .epilogue(steps, channels)
        .launch(std::move(name), {source}, tiles * channels / lanes);
  };
  return {{transform("winograd_input", winograd_input_source, products.depth, patches, Argument::input(0), {}),
           product_launch(products, c, limits, {}, sums, patches),
           transform("winograd_output", winograd_output_source, products.columns, Argument::output(), sums, chain)},
          pack_panels(products, c, transform_filter(problem, filter).data()),
          c.weight_image,
          sums.index + products.output_size()};
}

inline Recipe depthwise_recipe(const Problem& problem, const Configuration& c, const Chain& chain,
                               const float* filter) {
  Specialisation kernel(c.work_group_size(), c.n0, problem.columns,
                        {Argument::output(), Argument::input(0), Argument::weights()});
  kernel.window(problem.y, problem.x).define("IMAGES", problem.images()).define("CHANNELS", problem.columns);
  kernel.define("MULTIPLIER", problem.multiplier).define("M0", c.m0).define("K0", c.k0);
  kernel.epilogue(chain, problem.columns);
  const std::int64_t work_items = std::int64_t{problem.images()} * divide_up(problem.y.output, c.k0) *
                                  divide_up(problem.x.output, c.m0) * divide_up(problem.columns, c.n0);
  return {{kernel.launch("depthwise", {depthwise_source}, work_items)}, pack_depthwise(problem, filter)};
}

/// The node's inputs 0 and 1 are the left and right operands. `right` holds the latter's values if they are constant.
/// The configuration must be legal.
inline Recipe product_recipe(const Problem& problem, const Configuration& c, const Limits& limits, const Chain& chain,
                             const float* right) {
  if (problem.operation == Operation::depthwise) return depthwise_recipe(problem, c, chain, right);
  if (c.winograd) return winograd_recipe(problem, c, limits, chain, right);
  Recipe recipe{.weight_image = c.weight_image};
  if (problem.constant_right) recipe.weights = pack_panels(problem, c, right);
  if (c.splits == 1) {
    recipe.launches = {product_launch(problem, c, limits, chain, Argument::output(), Argument::input(0))};
  } else {
    recipe.launches = {product_launch(problem, c, limits, {}, Argument::scratch(), Argument::input(0)),
                       add_splits_launch(problem, c.splits, limits, chain)};
    recipe.scratch_floats = c.splits * problem.output_size();
  }
  return recipe;
}

}  // namespace ingot::detail::opencl
