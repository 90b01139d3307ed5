// Attention of a few rows of queries to one block of a cache, with a running maximum and sum for each.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "ingot/backends/cpu/gemm/plain_tile.hpp"
#include "ingot/backends/cpu/isa/cache.hpp"
#include "ingot/backends/cpu/math/exponential.hpp"
#include "ingot/layers/cache.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// What is kept for one query between blocks. Its result so far is not yet divided by the total.
struct alignas(64) RunningSoftmax {
  float totals[16] = {};
  float largest = std::numeric_limits<float>::lowest();
  KeyRange visible = {};
};

/// Rows of queries and of results, which are `stride` long, and one head of a cache.
template <class T>
struct CacheTile {
  static constexpr int most_rows = 6;
  static constexpr int block_keys = 128;

  const float* queries = nullptr;
  float* results = nullptr;
  RunningSoftmax* rows = nullptr;
  std::ptrdiff_t stride = 0;
  int size = 0;
  const T* keys = nullptr;
  const T* values = nullptr;
  std::ptrdiff_t padded_size = 0;

  /// Takes `count` keys from `first`, which starts a block. A decoder's step waits for memory, so the scores fetch this
  /// block's values, and the results the next block's keys.
  template <class Arch, int Rows>
  [[gnu::noinline, gnu::flatten]] static void attend(const CacheTile& tile, int first, int count) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    constexpr int vectors = S::registers > 16 || (Rows <= 3 && S::has_fma) ? 4 : 2;
    constexpr int width = vectors * S::lanes;
    constexpr int fetch_step = std::min<int>(width, line_bytes / sizeof(T));
    const std::ptrdiff_t padded = tile.padded_size;
    alignas(64) float scores[Rows][block_keys];
    Prefetcher ahead(tile.values, first * padded, fetch_step);
    for (int key = 0; key < count; key += width) {
      Batch sums[Rows][vectors];
      INGOT_UNROLL for (int i = 0; i < Rows * vectors; ++i) sums[i / vectors][i % vectors] = Batch(0.F);
      const Columns<T> keys{tile.keys + (first + key / 16 * 16) * padded + key % 16, 16, 16 * padded};
      add_products<Arch>(sums, tile.queries, tile.stride, keys, tile.size, ahead);
      INGOT_UNROLL for (int i = 0; i < Rows * vectors; ++i)
          S::store(&scores[i / vectors][key + i % vectors * S::lanes], sums[i / vectors][i % vectors]);
    }
    float decays[Rows];
    for (int r = 0; r < Rows; ++r) decays[r] = weigh<Arch>(tile.rows[r], first, count, scores[r]);
    ahead = Prefetcher(tile.keys, (first + block_keys) * padded, fetch_step);
    for (int column = 0; column < tile.size; column += width) {
      // A block is summed apart, which keeps a long sum accurate.
      Batch sums[Rows][vectors];
      INGOT_UNROLL for (int i = 0; i < Rows * vectors; ++i) sums[i / vectors][i % vectors] = Batch(0.F);
      add_products<Arch>(sums, scores[0], block_keys, Columns<T>{tile.values + first * padded + column, padded}, count,
                         ahead);
      INGOT_UNROLL for (int i = 0; i < Rows * vectors; ++i) {
        float* result = tile.results + i / vectors * tile.stride + column + i % vectors * S::lanes;
        S::store(result, S::multiply_add(S::load(result), Batch(decays[i / vectors]), sums[i / vectors][i % vectors]));
      }
    }
  }

 private:
  /// Turns a row's scores into weights, and returns the factor on all earlier ones.
  template <class Arch>
  [[gnu::noinline, gnu::flatten]] static float weigh(RunningSoftmax& row, int first, int count, float* scores) {
    using S = Simd<Arch>;
    using Batch = typename S::Batch;
    constexpr int ways = 4;
    constexpr float hidden = -std::numeric_limits<float>::infinity();
    const int whole = round_up(count, ways * S::lanes);
    const int begin = std::clamp(row.visible.begin - first, 0, count);
    const int end = std::clamp(row.visible.end - first, 0, count);
    Interleaved<Arch, ways> values;
    values.fill(Batch(row.largest));
    for (int i = 0; (begin > 0 || end < whole) && i < whole; i += S::lanes) {
      const Batch places = S::lane_numbers() + static_cast<float>(i);
      const auto is_seen = (places >= Batch(static_cast<float>(begin))) & (places < Batch(static_cast<float>(end)));
      S::store(scores + i, simd::select(is_seen, S::load(scores + i), Batch(hidden)));
    }
    for (int i = 0; i < whole; i += ways * S::lanes) {
      INGOT_UNROLL for (int v = 0; v < ways; ++v) values[v] =
          S::at_least(S::load(scores + i + v * S::lanes), values[v]);
    }
    const float largest = S::reduce(S::at_least(S::at_least(values[0], values[1]), S::at_least(values[2], values[3])),
                                    [](float a, float b) { return std::max(a, b); });
    const Batch decay = largest == row.largest ? Batch(1.F) : quick_exp<Arch>(Batch(row.largest - largest));
    Batch total(0.F);
    for (int i = 0; i < whole; i += ways * S::lanes) {
      INGOT_UNROLL for (int v = 0; v < ways; ++v) values[v] = S::load(scores + i + v * S::lanes) - largest;
      values = quick_exp(values);
      INGOT_UNROLL for (int v = 0; v < ways; ++v) S::store(scores + i + v * S::lanes, values[v]);
      total += (values[0] + values[1]) + (values[2] + values[3]);
    }
    S::store(row.totals, S::multiply_add(S::load(row.totals), decay, total));
    row.largest = largest;
    return decay.data[0];
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
