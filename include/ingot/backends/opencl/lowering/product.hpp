// The launches of a convolution, depthwise convolution or matmul, under a given configuration.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/kernels/depthwise.hpp"
#include "ingot/backends/opencl/kernels/direct_product.hpp"
#include "ingot/backends/opencl/kernels/dot_depthwise.hpp"
#include "ingot/backends/opencl/kernels/dot_product.hpp"
#include "ingot/backends/opencl/kernels/elementwise.hpp"
#include "ingot/backends/opencl/kernels/half_sums.hpp"
#include "ingot/backends/opencl/kernels/local_copy.hpp"
#include "ingot/backends/opencl/kernels/patch.hpp"
#include "ingot/backends/opencl/kernels/product_operands.hpp"
#include "ingot/backends/opencl/kernels/tensor_instructions.hpp"
#include "ingot/backends/opencl/kernels/tensor_product.hpp"
#include "ingot/backends/opencl/kernels/tiled_product.hpp"
#include "ingot/backends/opencl/kernels/warp_group.hpp"
#include "ingot/backends/opencl/kernels/winograd.hpp"
#include "ingot/backends/opencl/lowering/formulas.hpp"
#include "ingot/backends/opencl/lowering/lifting.hpp"
#include "ingot/backends/opencl/lowering/packing.hpp"
#include "ingot/backends/opencl/lowering/product_extents.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"
#include "ingot/backends/opencl/tuning/legality.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// A tunable layer. Its chain's inputs 0 and 1 are the left and right operands.
struct Product {
  Problem problem;
  Chain chain;
  TensorData right = {};  // The latter's values in f32, if they are constant; 8-bit ones less their zero points.
  ProductExtents extents = ProductExtents::of(problem);
};

inline ElementType vector_type(const Chain& chain) { return chain.integer ? ElementType::i32 : ElementType::f32; }

/// The length of a row of the output tensor.
constexpr int output_columns(const Problem& problem) {
  return problem.operation == Operation::convolution ? problem.batches() * problem.columns : problem.columns;
}

inline Amount output_columns(const Problem& problem, const ProductExtents& extents) {
  return problem.operation == Operation::matmul ? extents.columns : output_columns(problem);
}

constexpr bool has_long_sums(int depth, int sharers = 1) {
  return depth > longest_plain_product && is_long_sum(depth / sharers);
}

inline Amount row_tiles(const Problem& problem, const ProductExtents& extents, const Configuration& c) {
  return problem.patched ? row_tiles(problem, c) : quotient_up(extents.rows, c.tile_rows());
}

inline void define_operands(Specialisation& kernel, const Problem& problem, const ProductExtents& extents,
                            const Configuration& c) {
  const bool grouped = problem.operation == Operation::convolution;
  const Amount row_stride = grouped ? problem.batches() * problem.channels() : extents.depth;
  kernel.define("BATCHES", extents.batch.size()).define("GROUPED", grouped);
  kernel.define("ROWS", extents.rows).define("COLUMNS", extents.columns).define("DEPTH", extents.depth);
  kernel.define("CHANNELS", larger(extents.depth / problem.taps(), 1)).define_axes("BATCH_EXTENTS", extents.batch, 1);
  kernel.define_axes("LEFT_BATCH_STRIDES", extents.left_batch_strides, 0);
  kernel.define("LEFT_TRANSPOSED", problem.transpose_left);
  kernel.define("LEFT_ROW_STRIDE", problem.transpose_left ? 1 : row_stride);
  kernel.define("LEFT_DEPTH_STRIDE", problem.transpose_left ? extents.rows : 1);
  kernel.define("LEFT_LANES", left_lanes(problem));
  kernel.define_axes("RIGHT_BATCH_STRIDES", extents.right_batch_strides, 0);
  kernel.define("RIGHT_TRANSPOSED", problem.transpose_right && !problem.constant_right);
  kernel.define("RIGHT_LANES", right_lanes(problem));
  kernel.define("PACKED", problem.constant_right || c.tensor_cores);
  kernel.define("PACKED_DEPTH", packed_depth(extents.depth, c) / (c.dot_product ? 4 : 1));
  kernel.define("INPUT_ZERO", problem.left_zero).define("SECOND_ZERO", problem.right_zero);
  kernel.define("ROW_TILES", row_tiles(problem, extents, c)).define("PATCHED", problem.patched);
  kernel.define("WINDOWED", problem.windowed());
  if (problem.windowed()) {
    const SlidingWindow& window = extents.window;
    kernel.window(window).define("PADDED", window.y.may_read_padding() || window.x.may_read_padding());
  }
}

/// Few as they are, these weights are stored in the type of the kernel's vectors.
inline Argument depthwise_filter(const Product& product) {
  const std::vector<float> packed = transpose_filter(product.problem, product.right.values().data());
  return Argument::constant(encode(packed, vector_type(product.chain)));
}

/// Adds the depthwise convolution that follows in the same kernel.
inline void define_patch(Specialisation& kernel, const Problem& problem, const OutputBlock& block, const Product& later,
                         bool is_kept) {
  const auto define_axis = [&](const std::string& name, const WindowAxis& axis, int outputs) {
    kernel.define("SOURCE" + name, axis.input).define("TARGET" + name, axis.output).define("TAPS" + name, axis.kernel);
    kernel.define("STEP" + name, axis.stride).define("SPREAD" + name, axis.dilation).define("EDGE" + name, axis.before);
    kernel.define("BLOCK" + name, outputs).define("PATCH" + name, patch_extent(axis, outputs));
  };
  define_axis("_Y", problem.later_y, block.height);
  define_axis("_X", problem.later_x, block.width);
  kernel.define("LATER_ZERO", problem.later_zero);
  kernel.constant("filter", depthwise_filter(later)).epilogue(later.chain, problem.columns, 1, is_kept);
}

/// The arguments are the output, the left and right operands, and the lifts if there are any.
inline Launch product_launch(const Problem& problem, const ProductExtents& extents, const Configuration& c,
                             const Limits& limits, const Chain& chain, const std::vector<Argument>& arguments,
                             const Product* later = nullptr) {
  const ElementType left = arguments[1].type;
  const bool is_pooled = arguments[2].kind == Argument::Kind::constant;
  Specialisation kernel(c.work_group_size(), product_lanes(problem, c), extents.columns,
                        {arguments.begin(), arguments.begin() + (is_pooled ? 2 : 3)});
  if (is_pooled) kernel.constant("right", arguments[2]);
  if (arguments.size() > 3) kernel.constant("lifts", arguments[3]);
  kernel.define("RIGHT_IS_CONSTANT", is_pooled);
  define_operands(kernel, problem, extents, c);
  kernel.define("M0", c.m0).define("N0", c.n0).define("K0", c.k0);
  kernel.define("GROUP_M", c.group_m).define("GROUP_N", c.group_n);
  kernel.define("LONG_SUMS", has_long_sums(largest_extent(extents.depth), c.group_k * c.splits));
  kernel.define("LIFTED", arguments.size() > 3).define("LEFT_UNSIGNED", left == ElementType::u8);
  const bool reads_halves = left == ElementType::f16 && arguments[2].type == ElementType::f16;
  kernel.define("HALF_SUMS", c.half_sums && limits.half_sums && reads_halves);
  kernel.epilogue(chain, output_columns(problem, extents), 0, later != nullptr);
  const Amount work_items =
      groups_of(extents.batch.size(), row_tiles(problem, extents, c), extents.columns, c) * c.work_group_size();
  if (c.stages == 0) {
    kernel.define("GROUP_BATCHES", c.group_batches);
    kernel.define("IMAGE_WIDTH", c.weight_image ? weight_image_width : 0).define("DOT_PRODUCT", c.dot_product);
    kernel.define("DOT_INSTRUCTION", static_cast<int>(limits.dot_instruction));
    return kernel.launch(
        "direct_product",
        {half_sums_source, product_operands_source, c.dot_product ? dot_product_source : "", direct_product_source},
        work_items);
  }
  kernel.define("GROUP_K", c.group_k).define("STAGES", c.stages).define("SPLITS", c.splits);
  kernel.define("STEPS", steps_of(extents.depth, c)).define("LOCAL_FLOATS", local_floats(problem, c));
  if (later != nullptr) define_patch(kernel, problem, block_of(problem, c.tile_rows()), *later, false);
  kernel.define("PATCH_OFFSET", local_sums(problem, c));
  const std::string patch = later != nullptr ? std::string(patch_geometry_source).append(patch_source) : "";
  if (!c.tensor_cores) {
    const bool converts = left != ElementType::f32 || arguments[2].type != ElementType::f32;
    kernel.define("ASYNC_COPY", c.async_copy && limits.async_copy && !converts);
    kernel.define("BYPASSES_CACHE", !problem.windowed() && c.m0 * c.n0 >= 48);
    return kernel.launch("tiled_product",
                         {half_sums_source, patch, product_operands_source, local_copy_source, tiled_product_source},
                         work_items);
  }
  kernel.define("ASYNC_COPY", limits.async_copy).define("UNIT_BYTES", unit_bytes(problem, left));
  kernel.define("BY_ROWS", unit_bytes(problem, left) == 0 && is_gathered_by_rows(problem));
  kernel.define("FEW_STEPS", !problem.has_open_depth && steps_of(problem, c) <= 12);
  kernel.define("ROW_CHUNKS", c.tile_depth() * static_cast<int>(size_of(problem.type)) / 16);
  kernel.define("WARP_GROUPS", c.warp_groups).define("WARP_GROUP_PTX", c.warp_groups && limits.warp_groups);
  Launch launch = kernel.phase("tensor_product",
                               {patch, product_operands_source, local_copy_source, tensor_instructions_source,
                                c.warp_groups ? warp_group_source : "", tensor_product_source},
                               work_items / c.work_group_size(), 1);
  if (later != nullptr) launch.phase.reset();
  launch.source.for_hopper = c.warp_groups && limits.warp_groups;
  return launch;
}

/// Packs a computed right operand for the tensor kernel.
inline Launch pack_fragments_launch(const Product& product, const Configuration& c, const Limits& limits,
                                    const Argument& to, const Amount& words) {
  const ProductExtents& extents = product.extents;
  const bool transposed = product.problem.transpose_right;
  Specialisation kernel(plain_group_size(limits), 1, 1, {to, product.chain.input(1)});
  kernel.define("MATRICES", extents.right_matrices).define("DEPTH", extents.depth).define("COLUMNS", extents.columns);
  kernel.define("DEPTH_STRIDE", transposed ? 1 : extents.columns)
      .define("COLUMN_STRIDE", transposed ? extents.depth : 1);
  kernel.define("TILE_N", c.tile_columns()).define("PACKED_DEPTH", packed_depth(extents.depth, c));
  kernel.define("WIDTH", product_lanes(product.problem, c));
  return kernel.launch("pack_fragments", {pack_fragments_source}, words);
}

inline Launch add_splits_launch(const Problem& problem, int splits, const Limits& limits, const Chain& chain) {
  const int columns = output_columns(problem);
  const int lanes = lanes_dividing({columns});
  return Specialisation(plain_group_size(limits), lanes, columns, {chain.result, Argument::scratch(vector_type(chain))})
      .define("SPLITS", splits)
      .define("ROWS", problem.output_size() / columns)
      .define("COLUMNS", columns)
      .epilogue(chain, columns)
      .launch("add_splits", {add_splits_source}, problem.output_size() / lanes);
}

inline Argument packed_weights(const Problem& problem, const Configuration& c, const float* right, ElementType type) {
  Argument weights = Argument::constant(encode(pack_panels(problem, c, right), type));
  if (c.weight_image) weights.kind = Argument::Kind::image;
  if (c.dot_product) weights.type = ElementType::i32;
  return weights;
}

/// All between the two transforms is f32, as halves would lose too much there.
inline LaunchPlan winograd_launches(const Product& product, const Configuration& c, const Limits& limits) {
  const Problem& problem = product.problem;
  const Chain& chain = product.chain;
  const Problem products = winograd_products(problem);
  const ProductExtents extents = winograd_extents(problem, product.extents);
  const Amount tiles = extents.rows;
  const std::span<const float> filter = product.right.values();
  const auto lanes_of = [&c](int channels) {
    return lanes_dividing({channels}, c.stages > 0 ? 1 : c.n0);  // A GPU has no registers for 36 vectors.
  };
  const int most_items = plain_group_size(limits);
  const int vectors = products.depth / lanes_of(products.depth);
  // On a CPU, barriers cost more than the transform gains by having work items side by side.
  const int rounds = limits.is_cpu && c.stages == 0 ? vectors : 1;
  const int slices = divide_up(vectors / rounds, most_items);
  const int slice_items = divide_up(vectors / rounds, slices);
  const int input_items = rounds > 1 ? 1 : most_items / slice_items * slice_items;
  const Argument patches = Argument::scratch();
  const Argument verdicts = Argument::scratch(ElementType::i32, 36 * tiles * products.depth);
  const Argument sums = Argument::scratch(ElementType::f32, quotient_up(verdicts.offset + tiles * slices, 32) * 32);
  const auto transform = [&](int items, int channels, const std::vector<Argument>& arguments) {
    Specialisation kernel(items, lanes_of(channels), channels, arguments);
    kernel.window(product.extents.window).define("TILES", tiles).define("CHANNELS", channels).define("SLICES", slices);
    return kernel.define("NEAR", float_literal(winograd_near_point)).define("FAR", float_literal(winograd_far_point));
  };

  Specialisation input = transform(input_items, products.depth, {patches, chain.input(0), verdicts});
  input.define("SLICE_ITEMS", slice_items).define("ROUNDS", rounds);
  input.constant("gains", Argument::table(channel_gains(problem, filter)));
  Specialisation output = transform(most_items, products.columns, {chain.result, sums, chain.input(0), verdicts});
  output.define("INPUT_CHANNELS", products.depth).define("LONG_SUMS", has_long_sums(problem.depth));
  output.constant("filter", Argument::table(transpose_filter(problem, filter.data())))
      .epilogue(chain, products.columns);
  const Argument weights =
      packed_weights(products, c, transform_filter(problem, filter.data()).data(), ElementType::f32);
  const Amount output_vectors = tiles * products.columns / lanes_of(products.columns);
  return {{input.launch("winograd_input", {winograd_input_source}, tiles * slices * slice_items),
           product_launch(products, extents, c, limits, {}, {sums, patches, weights}),
           output.launch("winograd_output", {winograd_output_source}, output_vectors)},
          sums.offset + extents.output_size()};
}

/// Adds constant terms to an integer chain's bias, or puts them first if it has none that is constant.
inline void add_to_bias(Chain& chain, std::vector<std::int32_t> terms, const Shape& shape) {
  if (!chain.steps.empty() && chain.steps[0].formula == "a + b" && chain.steps[0].operand->contents) {
    const auto wrapping_sum = [](std::int64_t a, std::int64_t b) { return static_cast<std::int32_t>(a + b); };
    std::ranges::transform(terms, chain.steps[0].operand->contents.values<std::int32_t>(), terms.begin(), wrapping_sum);
    chain.steps.erase(chain.steps.begin());
  }
  chain.steps.insert(chain.steps.begin(), {"a + b", Argument::table(terms), shape});
}

/// A dot product takes signed bytes alone.
inline int dot_shift(const Configuration& c, const Chain& chain) {
  return c.dot_product && chain.input(0).type == ElementType::u8 ? 128 : 0;
}

/// What the left zero point adds goes into the chain's bias. The kernel takes `shift` off each left byte.
inline LiftedWeights lift_weights(const Product& product, const Configuration& c, Chain& chain, int shift) {
  const Problem& problem = product.problem;
  LiftedWeights lifted(problem, c, product.right.values(), problem.left_zero - shift);
  Shape shape{output_columns(problem)};
  if (problem.operation == Operation::matmul && problem.right_matrices() > 1) {
    shape = product.right.shape();
    shape[-2] = 1;
    shape[-1] = problem.columns;
  }
  add_to_bias(chain, lifted.totals, shape);
  return lifted;
}

inline LaunchPlan depthwise_launches(const Product& product, const Configuration& c, const Limits& limits) {
  const Problem& problem = product.problem;
  Chain chain = product.chain;
  Specialisation kernel(c.work_group_size(), c.n0, problem.columns, {chain.result, chain.input(0)});
  if (c.dot_product) {
    kernel.constant("filter", Argument::table(pack_depthwise_words(
                                  problem, lift_weights(product, c, chain, dot_shift(c, chain)).weights.data())));
    kernel.define("SPAN", problem.x.span()).define("LEFT_UNSIGNED", chain.input(0).type == ElementType::u8);
    kernel.define("DOT_INSTRUCTION", static_cast<int>(limits.dot_instruction));
  } else {
    kernel.constant("filter", depthwise_filter(product));
  }
  const ProductExtents& extents = product.extents;
  kernel.window(extents.window).define("IMAGES", extents.images).define("CHANNELS", problem.columns);
  kernel.define("MULTIPLIER", problem.multiplier).define("M0", c.m0).define("K0", c.k0);
  kernel.define("LONG_SUMS", is_long_sum(problem.taps()));
  kernel.define("INPUT_ZERO", problem.left_zero).epilogue(chain, problem.columns);
  const Amount work_items = extents.images * quotient_up(extents.window.y.output, c.k0) *
                            quotient_up(extents.window.x.output, c.m0) * divide_up(problem.columns, c.n0);
  if (!c.dot_product) return {{kernel.launch("depthwise", {depthwise_block_source, depthwise_source}, work_items)}};
  return {
      {kernel.launch("dot_depthwise", {depthwise_block_source, dot_product_source, dot_depthwise_source}, work_items)}};
}

/// For one product, or for a patched one and its depthwise convolution. The configuration must be legal.
inline LaunchPlan product_launches(std::span<const Product> products, const Configuration& c, const Limits& limits) {
  const Product& product = products[0];
  const Problem& problem = product.problem;
  if (problem.operation == Operation::depthwise) return depthwise_launches(product, c, limits);
  if (c.winograd) return winograd_launches(product, c, limits);
  Chain chain = product.chain;
  ProductExtents extents = product.extents;
  LaunchPlan plan{.scratch_floats = c.splits > 1 ? round_up(c.splits * problem.output_size(), 32) : 0};
  std::vector<Argument> arguments{chain.input(1)};
  if (problem.constant_right && chain.integer && (c.tensor_cores || c.dot_product)) {
    const LiftedWeights lifted = lift_weights(product, c, chain, dot_shift(c, chain));
    arguments = {packed_weights(problem, c, lifted.weights.data(), ElementType::i8)};
    if (lifted.is_lifted()) arguments.push_back(Argument::table(lifted.lifts));
  } else if (problem.constant_right) {
    arguments = {
        packed_weights(problem, c, product.right.values().data(), chain.integer ? ElementType::i16 : problem.type)};
  } else if (c.tensor_cores) {
    arguments = {Argument::scratch(ElementType::f16, 2 * plan.scratch_floats)};
    const Amount words = packed_floats(extents.right_matrices, extents.depth, extents.columns, c) / 2;
    plan.launches.push_back(pack_fragments_launch(product, c, limits, arguments[0], words));
    plan.scratch_floats = plan.scratch_floats + words;
  }
  arguments.insert(arguments.begin(), {products.back().chain.result, chain.input(0)});
  const Problem merged = extents.window.x.input.is_open() ? problem : with_merged_taps(problem);
  if (merged.x != problem.x) extents.window.x = SlidingAxis::of(merged.x);
  if (c.splits == 1) {
    plan.launches.push_back(
        product_launch(merged, extents, c, limits, chain, arguments, problem.patched ? &products[1] : nullptr));
  } else {
    arguments[0] = Argument::scratch(vector_type(chain));
    plan.launches.push_back(product_launch(merged, extents, c, limits, {.integer = chain.integer}, arguments));
    plan.launches.push_back(add_splits_launch(problem, c.splits, limits, chain));
  }
  return plan;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
