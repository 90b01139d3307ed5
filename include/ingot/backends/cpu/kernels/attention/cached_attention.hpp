// Attention with a cache, and the caches that a caller keeps.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>

#include "ingot/backends/cpu/kernels/attention/online_softmax.hpp"
#include "ingot/backends/cpu/kernels/attention/rotary.hpp"
#include "ingot/backends/cpu/runtime/parallel.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The calling thread first appends the new keys and values. A unit of work is then one key head for a block of tokens.
/// Its *rows* are those tokens' queries in all heads that share it, so each block of the cache is read once for them.
struct CacheAttention {
  using Heads = LayerSet<CachedAttention>;

  CachedAttention layer = {};
  CacheLayout layout = {};
  int batch = 1;
  int tokens = 1;
  bool keeps_halves = true;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& /*graph*/, NodeId /*id*/) { return true; }
  static constexpr CacheAttention of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const TensorInfo& cache = graph[graph.input(id, CachedAttention::cache_input)].info;
    return {graph.as<CachedAttention>(id), CacheLayout::of(cache.shape), graph.shape(id)[0], graph.shape(id)[1],
            cache.type == ElementType::f16};
  }

  constexpr int members() const { return layer.heads / layer.key_heads; }
  constexpr int block_tokens() const { return std::clamp(96 / members(), 1, tokens); }
  constexpr int blocks() const { return divide_up(tokens, block_tokens()); }
  constexpr int units() const { return layout.heads * blocks(); }
  constexpr int stride() const { return round_up(layer.size, 64); }
  constexpr std::int64_t cycles(std::int64_t length = 0) const {
    return std::int64_t{batch} * tokens * layer.heads * (length + tokens / 2 + 64) * layer.size / 4;
  }
  constexpr KernelInfo info() const {
    const std::size_t row_bytes = sizeof(RunningSoftmax) + 2 * sizeof(float) * stride();
    return {.name = "cached-attention", .scratch_bytes = row_bytes * block_tokens() * members()};
  }

  template <class Arch>
  Status lead(const KernelCall& call) const {
    if (const Status status = layer.room_for_tokens(call.inputs); status != Status::ok) return status;
    keeps_halves ? append<Arch, Half>(call) : append<Arch, float>(call);
    return Status::ok;
  }

  /// How long it takes depends on the cache's length.
  bool shares_itself(const KernelCall& call, RangeFunction range) const {
    parallel_for(call, units(), cycles(CachedAttention::length(call.inputs)), range);
    return true;
  }

  template <class Arch, class P>
  static void run(P attention, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* scratch) {
    for (int unit = begin; unit < end; ++unit) {
      attention->keeps_halves ? attention->template attend<Arch, Half>(call, unit, scratch)
                              : attention->template attend<Arch, float>(call, unit, scratch);
    }
  }

 private:
  const float* operand(Inputs inputs, int index, int token, int head) const {
    const Shape& shape = inputs[index].shape();
    return inputs[index].as() + token * shape.size(2, shape.rank) + layer.columns[index] + head * layer.size;
  }
  Turn turn_of(Inputs inputs, int token) const {
    return Turn::of(inputs.subspan(CachedAttention::length_input + 1), token, layer.interleaved);
  }

  template <class Arch, class T>
  [[gnu::noinline]] void append(const KernelCall& call) const {
    using N = NarrowFloats<Arch>;
    T* const cache = const_cast<T*>(call.inputs[CachedAttention::cache_input].as<T>());
    const auto length = static_cast<int>(CachedAttention::length(call.inputs));
    auto* const turned = reinterpret_cast<float*>(call.scratch(0));
    T* const narrowed = reinterpret_cast<T*>(turned + stride());
    const int size = layer.size;
    for (int token = 0; token < batch * tokens; ++token) {
      const Turn turn = turn_of(call.inputs, token);
      for (int own = 0; own < layer.key_heads; ++own) {
        const int head = token / tokens * layer.key_heads + own;
        const int position = length + token % tokens;
        turn.apply<Arch>(operand(call.inputs, 1, token, own), size, 1, turned);
        N::convert(turned, narrowed, size);
        T* const key = cache + layout.key(head, position);
        T* const value = cache + layout.value(head, position);
        for (int i = 0; i < size; ++i) key[i * CacheLayout::chunk] = narrowed[i];
        N::convert(operand(call.inputs, 2, token, own), value, size);
        for (int i = size; i < layout.size; ++i) key[i * CacheLayout::chunk] = value[i] = T{};
      }
    }
  }

  template <class Arch, class T>
  INGOT_HIDDEN [[gnu::noinline]] void attend(const KernelCall& call, int unit, std::byte* scratch) const {
    using S = Simd<Arch>;
    using Tile = CacheTile<T>;
    static constexpr auto by_rows = []<int... I>(std::integer_sequence<int, I...>) {
      return std::array{&Tile::template attend<Arch, I + 1>...};
    }(std::make_integer_sequence<int, Tile::most_rows>{});
    const int head = unit / blocks();
    // Later tokens see more keys, so early and late blocks alternate, and threads get equal shares.
    const int turn = unit % blocks();
    const int first_token = (turn % 2 == 0 ? turn / 2 : blocks() - 1 - turn / 2) * block_tokens();
    const int count = std::min(block_tokens(), tokens - first_token) * members();
    const auto length = static_cast<int>(CachedAttention::length(call.inputs));
    const auto token_of = [&](int row) { return head / layer.key_heads * tokens + first_token + row / members(); };
    const auto head_of = [&](int row) { return head % layer.key_heads * members() + row % members(); };
    auto* const rows = reinterpret_cast<RunningSoftmax*>(scratch);
    auto* const queries = reinterpret_cast<float*>(rows + count);
    float* const results = queries + count * stride();
    std::fill_n(results, count * stride(), 0.F);
    for (int row = 0; row < count; ++row) {
      std::construct_at(rows + row)->visible = layer.visible_keys(length + token_of(row) % tokens, length + tokens);
      turn_of(call.inputs, token_of(row))
          .template apply<Arch>(operand(call.inputs, 0, token_of(row), head_of(row)), layer.size, layer.scale,
                                queries + row * stride());
    }

    const T* const cache = call.inputs[CachedAttention::cache_input].as<T>();
    const int height = divide_up(count, divide_up(count, Tile::most_rows));
    for (int first = rows[0].visible.begin / Tile::block_keys * Tile::block_keys; first < rows[count - 1].visible.end;
         first += Tile::block_keys) {
      for (int row = 0; row < count; row += height) {
        const int own = std::min(height, count - row);
        const int keys = std::min(Tile::block_keys, rows[row + own - 1].visible.end - first);
        if (keys <= 0 || first + keys <= rows[row].visible.begin) continue;
        by_rows[own - 1]({queries + row * stride(), results + row * stride(), rows + row, stride(), layer.size,
                          cache + layout.key(head, 0), cache + layout.value(head, 0), layout.size},
                         first, keys);
      }
    }

    for (int row = 0; row < count; ++row) {
      float* const to = call.output.as() + (token_of(row) * layer.heads + head_of(row)) * layer.size;
      Turn{}.apply<Arch>(results + row * stride(), layer.size, 1 / S::reduce(S::load(rows[row].totals), std::plus<>()),
                         to);
    }
  }
};

/// A unit of work is one head.
struct AppendedSteps {
  using Heads = LayerSet<AppendSteps>;

  AppendSteps layer = {};
  Shape shape = {};

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) { return is_f32(graph, id); }
  static constexpr AppendedSteps of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return {graph.as<AppendSteps>(id), graph.shape(id)};
  }

  constexpr int units() const { return shape[0] * shape[1]; }
  constexpr std::int64_t cycles() const { return shape.size() / 4; }
  static constexpr KernelInfo info() { return {"append"}; }

  template <class Arch>
  Status lead(const KernelCall& call) const {
    return ok_if(layer.fits(call.inputs));
  }

  template <class Arch, class P>
  static void run(P append, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    const Shape& shape = append->shape;
    const std::int64_t fresh = call.inputs[1].shape().size(2, 4);
    for (int head = begin; head < end; ++head) {
      float* const start = call.output.as() + head * shape.size(2, 4);
      const float* past = call.inputs[0].as() + head * call.inputs[0].shape().size(2, 4);
      float* const next = std::copy_n(past, AppendSteps::kept(call.inputs, head / shape[1]) * shape[3], start);
      std::fill(std::copy_n(call.inputs[1].as() + head * fresh, fresh, next), start + shape.size(2, 4), 0.F);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
