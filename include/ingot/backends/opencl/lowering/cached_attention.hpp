// The launches of rotary embedding, and of attention with a cache.
#pragma once

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/kernels/cached_attention.hpp"
#include "ingot/backends/opencl/lowering/attention.hpp"
#include "ingot/backends/opencl/lowering/attention_splits.hpp"
#include "ingot/backends/opencl/lowering/formulas.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"
#include "ingot/layers/cache.hpp"
#include "ingot/layers/rotary.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The cosines are the input `first`, and the sines the next.
inline void define_turn(Specialisation& kernel, bool interleaved, const Chain& chain, int first, const Amount& rows) {
  kernel.define("TURNS", chain.shape(first)[2]).define("ANGLE_ROWS", rows).define("INTERLEAVED", interleaved);
  kernel.define("COSINE_TYPE", storage_name(chain.input(first).type));
  kernel.define("SINE_TYPE", storage_name(chain.input(first + 1).type));
}

inline LaunchPlan launches_of(const Rotary& layer, const Chain& chain, const Limits& limits) {
  const OpenShape& shape = chain.output;
  Specialisation kernel(plain_group_size(limits), 1, shape[3],
                        {chain.result, chain.input(0), chain.input(1), chain.input(2)});
  define_turn(kernel, layer.interleaved, chain, 1, chain.shape(1).size(0, 2));
  kernel.define("ROWS", shape.size(0, 3)).define("HEADS", shape[2]).define("SIZE", shape[3]).epilogue(chain, shape[3]);
  return {{kernel.launch("rotary", {turn_source, rotary_source}, shape.size())}};
}

inline CacheLayout cache_layout(const Chain& chain) {
  const OpenShape& cache = chain.shape(CachedAttention::cache_input);
  return CacheLayout::of({cache[0], cache[1], cache[2], cache[3], cache[4]});
}

/// A kernel with `CACHE_PARAMETERS` between its output and the `later` ones.
inline Specialisation cache_kernel(const CachedAttention& layer, const Chain& chain, const Amount& tokens, int items,
                                   const Argument& output, const std::vector<Argument>& later) {
  constexpr int angles = CachedAttention::length_input + 1;
  const CacheLayout layout = cache_layout(chain);
  std::vector<Argument> arguments{output};
  for (int i = 0; i < angles; ++i) arguments.push_back(chain.input(i));
  arguments.back().type = ElementType::i32;
  arguments.push_back(Argument::status());
  for (int i = angles; i < layer.arity(); ++i) arguments.push_back(chain.input(i));
  arguments.insert(arguments.end(), later.begin(), later.end());

  Specialisation kernel(items, 1, layer.size, arguments);
  if (layer.pairs > 0) {
    const OpenShape& shape = chain.shape(angles);
    define_turn(kernel, layer.interleaved, chain, angles, tokens == 1 ? shape[0] : shape.size(0, 2));
  }
  for (int i = 0; const std::string name : {"QUERY", "KEY", "VALUE"}) {
    kernel.define(name + "_START(token, head)", "((token) * " + kernel.numbers.text(chain.shape(i).size_from(2)) +
                                                    " + (head) * SIZE + " + std::to_string(layer.columns[i]) + ")");
    ++i;
  }
  kernel.define("VALUE_TYPE", storage_name(chain.input(2).type));
  kernel.define("CACHE_TYPE", storage_name(chain.input(CachedAttention::cache_input).type));
  kernel.define("BATCH", chain.output[0]).define("TOKENS", tokens).define("SIZE", layer.size);
  kernel.define("HEADS", layer.heads).define("KEY_HEADS", layer.key_heads);
  kernel.define("PADDED", layout.size).define("POSITIONS", layout.positions).define("CAPACITY", layer.capacity);
  return kernel.define("CAUSAL", layer.causal).define("WINDOW", layer.window);
}

/// One launch, and a second if several groups share out a long cache. They run where `runs` is 1.
inline LaunchPlan token_launches(const CachedAttention& layer, const Chain& chain, const Amount& runs,
                                 const Limits& limits) {
  constexpr int tile_keys = 64;  // A cache has room for a whole number of such tiles.
  const auto batch = static_cast<int>(chain.output[0].fixed());
  const int items = phase_group_size(limits);
  // Heads that share their keys go in one group, and read them once, unless that leaves compute units idle.
  const int members = layer.heads / layer.key_heads;
  int rows = batch * layer.heads <= limits.compute_units ? 1 : std::clamp(2048 / layer.size, 1, std::min(members, 8));
  while (members % rows != 0) --rows;
  const int groups = batch * (layer.heads / rows);
  const int tiles = divide_up(layer.window > 0 ? std::min(layer.window, layer.capacity) : layer.capacity, tile_keys);
  const KeySplits splits{tiles <= 4 ? 1 : std::clamp(std::min(2 * limits.compute_units / groups, tiles / 2), 1, 16),
                         batch * layer.heads, layer.size};

  Specialisation kernel =
      cache_kernel(layer, chain, 1, items, chain.result, std::vector(splits.may_split() ? 1 : 0, splits.partial()));
  splits.define(kernel);
  const auto quads = static_cast<int>(std::bit_ceil(static_cast<unsigned>(cache_layout(chain).size / 4)));
  kernel.define("GROUP_QUADS", std::min(items, quads)).define("TILE_KEYS", std::min(items, tile_keys));
  kernel.define("CACHE_HAS_HALVES", chain.input(CachedAttention::cache_input).type == ElementType::f16);
  kernel.define("ROWS", rows).define("SCALE", float_literal(layer.scale));
  kernel.epilogue(splits.may_split() ? Chain{} : chain, layer.size);
  LaunchPlan plan{
      {kernel.phase("cached_attention", {turn_source, attention_splits_source, cache_source, cached_attention_source},
                    groups * splits.count, small_groups, runs)},
      splits.scratch_floats()};
  if (splits.may_split()) plan.launches.push_back(splits.join_launch(chain, items, runs));
  return plan;
}

/// One launch appends the tokens and copies all keys into rows. Attention without a cache then does the rest.
inline LaunchPlan prompt_launches(const CachedAttention& layer, bool tensor_cores, const Chain& chain,
                                  const Limits& limits) {
  constexpr int usual_prompt = 256;
  const CacheLayout layout = cache_layout(chain);
  const Argument& cache = chain.input(CachedAttention::cache_input);
  const Amount& tokens = chain.output[1];
  const int head_size = layout.positions * layout.size;
  const int all_heads = layout.heads * head_size;
  const Argument rows = Argument::scratch(cache.type);
  const int row_floats = all_heads / (cache.type == ElementType::f16 ? 2 : 1);
  const Argument queries = tensor_cores ? Argument::scratch(ElementType::f16, 2 * row_floats)
                                        : Argument::scratch(ElementType::f32, row_floats);
  const Argument begins = Argument::scratch(ElementType::i32, row_floats + chain.output.size());
  const Argument ends = Argument::scratch(ElementType::i32, begins.offset + 2 * tokens);

  const int items = plain_group_size(limits);
  const int copiers = std::min(4 * limits.compute_units, layout.heads * (layout.positions / CacheLayout::chunk));
  const Launch append = cache_kernel(layer, chain, tokens, items, queries, {rows, begins})
                            .define("COPIERS", copiers)
                            .launch("append_to_cache", {turn_source, cache_source, append_source},
                                    (chain.output.size(0, 2) + copiers) * items);

  const int width = layer.heads * layer.size;
  const auto members = static_cast<unsigned char>(layer.heads / layer.key_heads);
  const HeadLayout keys{0, layer.key_heads * head_size, head_size, layout.size};
  HeadLayout values = keys;
  values.offset = all_heads;
  const FusedAttention attention{.batch = Extent(chain.output[0]).code,
                                 .heads = layer.heads,
                                 .queries = Extent(tokens).code,
                                 .keys = layer.capacity,
                                 .key_size = layer.size,
                                 .value_size = layer.size,
                                 .layouts = {{0, Extent(tokens * width).code, layer.size, width}, keys, values},
                                 .multipliers = 1,
                                 .sharers = {1, members, members},
                                 .bounds = {KeyBound::at, KeyBound::at},
                                 .order = {0, 2, 1}};
  Chain rest = chain;
  rest.inputs = {queries, rows, cache, Argument::table(std::vector{layer.scale}), begins, ends};
  rest.shapes.assign(rest.inputs.size(), {tokens});
  LaunchPlan plan = attention_launches(attention, tensor_cores, rest, limits, {usual_prompt, ends.offset + 2 * tokens});
  plan.launches.insert(plan.launches.begin(), append);
  return plan;
}

/// With `tensor_cores` the products of several tokens may round their operands to halves.
inline LaunchPlan cached_attention_launches(const CachedAttention& layer, bool tensor_cores, const Chain& chain,
                                            const Limits& limits) {
  const Amount is_single = is_same(chain.output[1], 1);
  LaunchPlan plan = is_single != 0 ? token_launches(layer, chain, is_single, limits) : LaunchPlan{};
  if (is_single == 1) return plan;
  LaunchPlan prompt = prompt_launches(layer, tensor_cores, chain, limits);
  for (Launch& launch : prompt.launches) {
    launch.groups = (1 - is_single) * launch.groups;
    plan.launches.push_back(std::move(launch));
  }
  plan.scratch_floats = choose(is_single, plan.scratch_floats, prompt.scratch_floats);
  return plan;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
