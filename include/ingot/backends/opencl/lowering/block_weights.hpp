// The launches of the layers on weights in blocks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/kernels/block_tiles.hpp"
#include "ingot/backends/opencl/kernels/block_weights.hpp"
#include "ingot/backends/opencl/kernels/tensor_instructions.hpp"
#include "ingot/backends/opencl/lowering/movement.hpp"
#include "ingot/layers/blocks/panel_layout.hpp"
#include "ingot/layers/blocks/products.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// A row of a panel is then one 32-byte sector of memory, and a layer of 576 units still has 72 work groups.
INGOT_HIDDEN inline constexpr int panel_width = 8;

inline void define_panels(Specialisation& kernel, int depth) {
  std::string table;
  for (const std::int8_t value : block_table) table += (table.empty() ? "" : ", ") + std::to_string(value);
  kernel.define("WIDTH", panel_width).define("DEPTH", depth).define("CODE_TABLE", "((char16)(" + table + "))");
}

inline Argument packed_blocks(const PanelLayout& layout, const TensorData& stored) {
  TensorData packed({ElementType::u8, list_shape(layout.bytes(stored.shape()[0]))});
  layout.pack(stored, packed.bytes().data());
  return Argument::constant(packed);
}

inline void define_format(Specialisation& kernel, int part, const PanelLayout& layout) {
  constexpr const char* offsets[] = {"NO_OFFSET", "ADDED", "SUBTRACTED", "ZERO_POINT"};
  const BlockTraits& traits = layout.traits();
  const char* scales = traits.scale_type == ElementType::f16    ? "HALF_SCALES"
                       : traits.scale_type == ElementType::bf16 ? "BFLOAT_SCALES"
                                                                : "FLOAT_SCALES";
  kernel.define("FORMAT_" + std::to_string(part),
                joined({"((Format){", decimal(traits.bits), traits.has_table ? ", 1, " : ", 0, ",
                        decimal(traits.groups()), ", ", scales, ", ", offsets[static_cast<int>(traits.offset)], ", ",
                        std::to_string(layout.block_bytes()), "})"}));
}

/// The launches of one `BlockDense`. They all have the same constants.
class BlockProduct {
 public:
  BlockProduct(const BlockDense& layer, const Chain& chain)
      : layer_(layer),
        chain_(chain),
        depth_(static_cast<int>(chain.shape(0)[-1].fixed())),
        columns_(static_cast<int>(chain.output[-1].fixed())) {
    for (int part = 0; part < layer.count; ++part) {
      weights_.push_back(packed_blocks({layer.parts[part].type, panel_width, depth_}, chain.input(1 + part).contents));
      if (!layer.parts[part].bias) continue;
      biases_.resize(layer.first_column(layer.count));
      std::ranges::copy(chain.input(layer.bias_input(part)).contents.values(),
                        biases_.begin() + layer.first_column(part));
    }
  }

  /// Each of these runs where `runs` is 1.
  Launch for_few_rows(const Amount& rows, int tile_rows, const Amount& runs, const Limits& limits) const {
    const Amount groups = quotient_up(rows, tile_rows) * tiles_of(panel_width);
    const bool is_small = !groups.is_open() && groups.fixed() <= small_groups * limits.compute_units;
    const int filling = std::max(8, slices_for(panel_width * usual(groups), depth_ / 4, 32, limits));
    const int most = phase_group_size(limits);
    Specialisation kernel =
        specialised(is_small && limits.tensor_cores ? most : std::min(panel_width * filling, most), 1, rows);
    kernel.define("M0", tile_rows).define("PREFETCHES", is_small);
    return kernel.phase("block_dense", {block_reader_source, block_dense_source}, groups, small_groups, runs);
  }

  Launch for_many_rows(const Amount& rows, bool tensor_cores, const Amount& runs) const {
    Specialisation kernel = specialised(tile_items, 4, rows);
    kernel.define("TENSOR_CORES", tensor_cores).define("LONG_SUMS", depth_ > longest_plain_product);
    if (tensor_cores) kernel.define("ROW_CHUNKS", 8).stores(ElementType::f16);
    return kernel.launch("block_tiles",
                         {block_reader_source, tensor_cores ? tensor_instructions_source : "", block_tiles_source},
                         runs * quotient_up(rows, 64) * tiles_of(layer_.is_gated ? 32 : 64) * tile_items);
  }

  static constexpr int tile_items = 128;
  static constexpr int tile_bytes = 17 * 1024;

 private:
  int tiles_of(int width) const {
    int tiles = 0;
    for (int part = 0; part < (layer_.is_gated ? 1 : layer_.count); ++part)
      tiles += divide_up(layer_.parts[part].units, width);
    return tiles;
  }

  /// A part that the layer lacks has no units, and the first one's weights.
  Specialisation specialised(int items, int lanes, const Amount& rows) const {
    const int unit = std::gcd(layer_.parts[0].units, std::gcd(layer_.parts[1].units, layer_.parts[2].units));
    Specialisation kernel(items, lanes, unit, {chain_.result, chain_.input(0)});
    define_panels(kernel, depth_);
    for (int part = 0; part < BlockDense::most_parts; ++part) {
      const std::string index = std::to_string(part);
      const int units = layer_.parts[part].units;
      const BlockType type = layer_.parts[part < layer_.count ? part : 0].type;
      kernel.define("UNITS_" + index, units).define("PANELS_" + index, divide_up(units, panel_width));
      kernel.define("DIFFERS_" + index, type != layer_.parts[0].type);
      define_format(kernel, part, {type, panel_width, depth_});
      if (part < layer_.count) {
        kernel.constant("weights" + index, weights_[part]);
      } else {
        kernel.define("weights" + index + "_buffer", "weights0_buffer").define("weights" + index + "_offset", "0");
      }
    }
    const Argument none = Argument::table(std::vector<float>(1));
    kernel.constant("bias", biases_.empty() ? none : Argument::table(biases_)).define("HAS_BIAS", !biases_.empty());
    kernel.constant("norm", layer_.normalises ? chain_.input(layer_.bias_input(layer_.count)) : none);
    kernel.define("NORMALISES", layer_.normalises).define("EPSILON", float_literal(layer_.epsilon));
    kernel.define("ROWS", rows).define("COLUMNS", columns_).define("GATED", layer_.is_gated).epilogue(chain_, columns_);
    kernel.epilogue({.output = {1}, .steps = {{layer_.is_gated ? formula(layer_.gate) : "a"}}}, 1, 1);
    return kernel;
  }

  const BlockDense& layer_;
  const Chain& chain_;
  int depth_;
  int columns_;
  std::vector<Argument> weights_;
  std::vector<float> biases_;
};

/// Of an open number of rows, each run takes one of three kernels: for a single token, for a few, or for many. With
/// `tensor_cores` the last may round its operands to halves.
inline LaunchPlan block_dense_launches(const BlockDense& layer, bool tensor_cores, const Chain& chain,
                                       const Limits& limits) {
  const int most_few_rows = tensor_cores ? 8 : 16;
  if (limits.work_group_size < panel_width) fail("weights in blocks need work groups of 8");
  const BlockProduct product(layer, chain);
  const Amount rows = chain.shape(0).size(0, chain.shape(0).rank() - 1);
  const bool has_tiles = !limits.is_cpu && limits.work_group_size >= BlockProduct::tile_items &&
                         limits.local_bytes > BlockProduct::tile_bytes;
  const auto least = static_cast<int>(std::clamp<std::int64_t>(rows.least(), 1, max_elements));
  const Amount are_many = has_tiles ? is_below(most_few_rows, rows) : 0;
  const Amount are_least = has_tiles && least > most_few_rows ? 0 : is_same(rows, least);
  const Amount are_few = 1 - are_least - are_many;
  const auto tile_for = [](int count) { return divide_up(count, divide_up(count, 4)); };

  LaunchPlan plan;
  const auto add = [&](Launch launch) {
    launch.shares_constants = !plan.launches.empty();
    for (Argument& argument : launch.arguments) {
      if (launch.shares_constants && argument.kind == Argument::Kind::constant) argument.contents = {};
    }
    plan.launches.push_back(std::move(launch));
  };
  if (are_least != 0) add(product.for_few_rows(least, tile_for(least), are_least, limits));
  if (are_few != 0) add(product.for_few_rows(rows, tile_for(largest_extent(rows)), are_few, limits));
  if (are_many != 0) add(product.for_many_rows(rows, tensor_cores, are_many));
  return plan;
}

inline LaunchPlan launches_of(const BlockRows& layer, const Chain& chain, const Limits& limits) {
  const TensorData& stored = chain.input(1).contents;
  Specialisation kernel = indexing_kernel({chain.result}, chain.input(0), stored.shape()[0], 4, layer.depth, limits);
  define_panels(kernel, layer.depth);
  const PanelLayout layout{layer.type, panel_width, layer.depth};
  define_format(kernel, 0, layout);
  kernel.constant("weights0", packed_blocks(layout, stored));
  kernel.define("PICKS", chain.shape(0).size()).epilogue(chain, layer.depth);
  return {
      {kernel.launch("block_rows", {index_source, block_reader_source, block_rows_source}, chain.output.size() / 4)}};
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
