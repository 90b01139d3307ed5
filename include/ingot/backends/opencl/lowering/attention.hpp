// The launch of attention.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ingot/backends/opencl/kernels/attention_operands.hpp"
#include "ingot/backends/opencl/kernels/direct_attention.hpp"
#include "ingot/backends/opencl/kernels/local_copy.hpp"
#include "ingot/backends/opencl/kernels/tensor_attention.hpp"
#include "ingot/backends/opencl/kernels/tensor_instructions.hpp"
#include "ingot/backends/opencl/kernels/tiled_attention.hpp"
#include "ingot/backends/opencl/lowering/attention_splits.hpp"
#include "ingot/backends/opencl/lowering/formulas.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"
#include "ingot/backends/opencl/tuning/attention_tile.hpp"
#include "ingot/layers/fused_attention.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// Where the rows of [batch, heads, tokens, size] lie in a tensor, in elements.
struct HeadRows {
  Amount offset = 0;
  OpenShape strides = {};  // Along the first three axes.
  int sharers = 1;         // Neighbouring heads that read the same rows.
};

inline void define_rows(Specialisation& kernel, const std::string& name, const HeadRows& rows) {
  std::string start = "(" + kernel.numbers.text(rows.offset);
  start += " + (member) * " + kernel.numbers.text(rows.strides[0]);
  start += " + (head) / " + std::to_string(rows.sharers) + " * " + kernel.numbers.text(rows.strides[1]) + ")";
  kernel.define(name + "_START(member, head)", start).define(name + "_STRIDE", rows.strides[2]);
}

/// Constant factors of the scores become one number, and the others a chain that starts from it.
inline void define_scale(Specialisation& kernel, const FusedAttention& layer, const Chain& chain) {
  float scale = 1;
  Chain computed{.output = {1}};
  for (int i = 0; i < layer.multipliers + layer.divisors; ++i) {
    const Argument& factor = chain.input(3 + i);
    const bool divides = i >= layer.multipliers;
    if (factor.contents) {
      scale = divides ? scale / factor.contents.values()[0] : scale * factor.contents.values()[0];
    } else {
      computed.steps.push_back({formula(Elementwise{divides ? Op::divide : Op::multiply}), factor});
    }
  }
  kernel.define("CONSTANT_SCALE", float_literal(scale)).epilogue(computed, 1, 1);
}

/// Defines where Q, K, V and the result lie. The tensor kernel copies eight halves at once, and the others four floats.
inline void define_heads(Specialisation& kernel, const FusedAttention& layer, bool is_tensor, const Chain& chain) {
  for (int i = 0; const std::string name : {"QUERY", "KEY", "VALUE"}) {
    const HeadLayout& layout = layer.layouts[i];
    const HeadRows rows{
        chain.amount(layout.offset),
        {chain.amount(layout.batch_stride), chain.amount(layout.head_stride), chain.amount(layout.token_stride)},
        layer.sharers[i]};
    const int unit = lanes_dividing(
        {rows.offset, rows.strides[0], rows.strides[1], rows.strides[2], i < 2 ? layer.key_size : layer.value_size}, 8);
    define_rows(kernel, name, rows);
    kernel.define(name + "_ALIGNED", is_tensor ? chain.input(i).type == ElementType::f16 && unit == 8 : unit >= 4);
    ++i;
  }
  const OpenShape dense = dense_strides(OpenShape(layer.output_shape(), chain.formulas));
  HeadRows result{.strides = dense};
  for (int axis = 0; axis < 3; ++axis) result.strides[layer.order[axis]] = dense[axis];
  define_rows(kernel, "RESULT", result);
}

/// Few groups with many keys leave most of a large GPU idle. Sharing out the keys costs a second launch, which two
/// shares would not earn back.
inline Amount key_splits(const Amount& groups, const Amount& keys, const Limits& limits) {
  constexpr int least_keys = 256;
  const Amount wanted = smaller(smaller(2 * limits.compute_units / larger(groups, 1), keys / least_keys), 64);
  return limits.is_cpu || wanted.most() < 3 ? 1 : choose(is_below(2, wanted), wanted, 1);
}

/// What differs where attention is a part of another layer.
struct AttentionSetting {
  int least_usual_queries = 1;
  Amount scratch_floats = 0;  // Those that hold its operands.
};

/// With `tensor_cores` the products may round their operands to halves.
inline LaunchPlan attention_launches(const FusedAttention& layer, bool tensor_cores, const Chain& chain,
                                     const Limits& limits, const AttentionSetting& setting = {}) {
  const OpenShape scores{chain.amount(layer.batch), chain.amount(layer.heads), chain.amount(layer.queries),
                         chain.amount(layer.keys)};
  const int queries =
      std::max(usual_extent(scores[2]), std::min(setting.least_usual_queries, largest_extent(scores[2])));
  const AttentionProblem p{usual_extent(scores[0]),   usual_extent(scores[1]), queries,
                           largest_extent(scores[3]), layer.key_size,          layer.value_size};
  const AttentionTile tile = choose_attention_tile(p, tensor_cores, limits);
  std::vector<Argument> arguments{chain.result, chain.input(0), chain.input(1), chain.input(2)};
  const int first_bound = 3 + layer.multipliers + layer.divisors;
  const int mask = first_bound + 2 - static_cast<int>(std::ranges::count(layer.bounds, KeyBound::none));
  for (int i = first_bound; i < mask; ++i) arguments.emplace_back(chain.input(i)).type = ElementType::i32;
  if (layer.masked) arguments.push_back(chain.input(mask));
  const Amount groups =
      scores.size(0, 2) * quotient_up(scores[2], tile.queries()) * divide_up(p.value_size, tile.values);
  const KeySplits splits{key_splits(groups, scores[3], limits),
                         scores.size(0, 3),
                         p.value_size,
                         !layer.masked,
                         layer.zeroes_nan,
                         setting.scratch_floats};
  if (splits.may_split()) arguments.push_back(splits.partial());

  const bool is_tensor = tile.kernel == AttentionKernel::tensor;
  Specialisation kernel(tile.items(), is_tensor ? 2 : 4, p.value_size, arguments);
  kernel.define("HEADS", scores[1]).define("QUERIES", scores[2]).define("KEYS", scores[3]);
  kernel.define("KEY_SIZE", p.key_size).define("BOUNDED", mask > first_bound);
  if (mask > first_bound) kernel.define("BATCH", scores[0]);
  splits.define(kernel);
  kernel.define("M0", tile.m0).define("N0", tile.n0).define("GROUP_M", tile.group_m).define("GROUP_N", tile.group_n);
  kernel.define("TILE_DEPTH", tile.depth).define("TILE_VALUES", tile.values);
  kernel.define("VALUE_TYPE", storage_name(chain.input(2).type));
  define_heads(kernel, layer, is_tensor, chain);
  for (int side = 0, input = first_bound; side < 2; ++side) {
    if (layer.bounds[side] == KeyBound::none) continue;
    const std::string name = side == 0 ? "BEGIN" : "END";
    const Amount stride = is_below(scores[2], chain.shape(input++).size()) * scores[2];
    kernel.define(name + "_START(member)", "(member) * " + kernel.numbers.text(stride));
    kernel.define(name + "_LATER", layer.bounds[side] == KeyBound::past);
  }
  if (layer.masked) {
    const OpenShape strides = strides_over(chain.shape(mask), scores);
    define_rows(kernel, "MASK", {0, strides});
    kernel.define("MASK_KEY_STRIDE", strides[3]);
  }
  kernel.epilogue(chain, p.value_size);
  define_scale(kernel, layer, chain);

  const Amount work_items = groups * splits.count * tile.items();
  const std::string shared = std::string(attention_splits_source).append(attention_operands_source);
  LaunchPlan plan{.scratch_floats = splits.scratch_floats()};
  if (tile.kernel == AttentionKernel::direct) {
    plan.launches = {kernel.launch("direct_attention", {shared, direct_attention_source}, work_items)};
  } else if (is_tensor) {
    kernel.define("ASYNC_COPY", limits.async_copy).define("STAGES", stages_of(tile, p));
    kernel.define("ROW_CHUNKS", 2).stores(ElementType::f16);
    plan.launches = {kernel.phase("tensor_attention",
                                  {local_copy_source, tensor_instructions_source, shared, tensor_attention_source},
                                  groups * splits.count, 1)};
  } else {
    const bool converts = std::any_of(chain.inputs.begin(), chain.inputs.begin() + 3,
                                      [](const Argument& operand) { return operand.type == ElementType::f16; });
    kernel.define("ASYNC_COPY", limits.async_copy && !converts).define("LONG_SUMS", p.keys > longest_plain_product);
    plan.launches = {kernel.launch("tiled_attention", {local_copy_source, shared, tiled_attention_source}, work_items)};
  }
  if (splits.may_split()) plan.launches.push_back(splits.join_launch(chain, tile.items(), is_below(1, splits.count)));
  return plan;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
