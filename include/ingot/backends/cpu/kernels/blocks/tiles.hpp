// The product of rows of activations with one panel of blocks.
//
// A tile is some rows by the panel's two vectors. For each group it sums integers over the steps, and adds them, times
// the two scales, to sums in f32. A row or two is bound by memory: the codes are unpacked in registers as they stream
// by. More rows are bound by arithmetic: the panel is unpacked once into scratch, where it stays in the first-level
// cache while the tiles pass.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "ingot/backends/cpu/gemm/plain_tile.hpp"
#include "ingot/backends/cpu/isa/amx_blocks.hpp"
#include "ingot/backends/cpu/kernels/blocks/activations.hpp"
#include "ingot/backends/cpu/kernels/blocks/panel_readers.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::blocks {

INGOT_HIDDEN inline constexpr int matrix_rows = 16;
INGOT_HIDDEN inline constexpr int float_rows = 6;
/// With `sdot`, each row also keeps its activations in a register.
constexpr int byte_rows(int registers) {
  constexpr bool by_lanes = INGOT_HAS(__ARM_FEATURE_DOTPROD) != 0 && INGOT_HAS(__ARM_FEATURE_MATMUL_INT8) == 0;
  return registers <= 16 ? 4 : by_lanes ? 5 : 6;
}

/// As many steps from `first` on as one load of each row holds.
template <class Lanes, int Rows, class Panel, class Group, int... Lane>
[[gnu::always_inline]] inline void sum_by_lanes(const Panel& panel, const Group* a, int first,
                                                typename Lanes::Sum (&sums)[Rows][2],
                                                std::integer_sequence<int, Lane...> /*steps*/) {
  typename Lanes::V::Bytes values[Rows];
  INGOT_UNROLL for (int r = 0; r < Rows; ++r) values[r] = Lanes::load_lanes(a[r].values + 4 * first);
  const auto step = [&]<int Own>() __attribute__((always_inline)) {
    const typename Lanes::V::Bytes codes[] = {panel.codes(first + Own, 0), panel.codes(first + Own, 1)};
    INGOT_UNROLL for (int i = 0; i < 2 * Rows; ++i)
        Lanes::template multiply_lane<Own>(sums[i % Rows][i / Rows], values[i % Rows], codes[i / Rows]);
    if constexpr (Rows > 1) hold_loads();
  };
  (step.template operator()<Lane>(), ...);
}

template <class Dot, int Rows, class Panel, class Group>
[[gnu::always_inline]] inline void sum_group(const Panel& panel, const Group* a, typename Dot::Sum (&sums)[Rows][2]) {
  INGOT_UNROLL for (int r = 0; r < Rows; ++r) sums[r][0] = sums[r][1] = Dot::start(Dot::takes_signed ? 0 : a[r].start);
  if constexpr (Dot::takes_two_rows && Rows % 2 == 0) {
    using Pairs = typename Dot::Pairs;
    INGOT_UNROLL for (int i = 0; i < Rows; ++i) Pairs::swap_layout(sums[i & ~1][i % 2], sums[i | 1][i % 2]);
    INGOT_UNROLL for (int step = 0; step < Panel::steps; step += 2) {
      const typename Pairs::Columns codes[] = {Dot::prepare(panel.codes(step, 0), panel.codes(step + 1, 0)),
                                               Dot::prepare(panel.codes(step, 1), panel.codes(step + 1, 1))};
      INGOT_UNROLL for (int r = 0; r < Rows; r += 2) {
        const auto values = Pairs::load_a(a[r].values + 4 * step, a[r + 1].values + 4 * step);
        INGOT_UNROLL for (int v = 0; v < 2; ++v) Pairs::multiply(sums[r][v], sums[r + 1][v], values, codes[v]);
      }
      hold_loads();
    }
    INGOT_UNROLL for (int i = 0; i < Rows; ++i) Pairs::swap_layout(sums[i & ~1][i % 2], sums[i | 1][i % 2]);
  } else if constexpr (requires { typename Dot::Lanes; }) {
    INGOT_UNROLL for (int step = 0; step < Panel::steps; step += 4)
        sum_by_lanes<typename Dot::Lanes>(panel, a, step, sums, std::make_integer_sequence<int, 4>{});
  } else {
    INGOT_UNROLL for (int step = 0; step < Panel::steps; ++step) {
      const auto left = Dot::prepare(panel.codes(step, 0));
      const auto right = Dot::prepare(panel.codes(step, 1));
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
        const auto values = Dot::load_a(a[r].values + 4 * step);
        Dot::multiply(sums[r][0], left, values);
        Dot::multiply(sums[r][1], right, values);
        if constexpr (Rows > 1) hold_loads();
      }
    }
  }
}

/// Adds one group to [Rows, 2] vectors.
template <class Dot, int Rows, class Panel, class Group, class Batch>
[[gnu::always_inline]] inline void add_group(const Panel& panel, const Group* a, Batch* sums) {
  using S = Simd<typename Dot::Arch>;
  const auto batch = [](auto floats) { return Batch(as<typename Batch::register_type>(floats)); };
  typename Dot::Sum parts[Rows][2];
  sum_group<Dot>(panel, a, parts);
  const Batch scales[] = {batch(panel.scale(0)), batch(panel.scale(1))};
  INGOT_UNROLL for (int r = 0; r < Rows; ++r) {
    const Batch own(a[r].scale);
    INGOT_UNROLL for (int v = 0; v < 2; ++v) {
      sums[2 * r + v] = S::multiply_add(batch(Dot::total(parts[r][v])), scales[v] * own, sums[2 * r + v]);
    }
    if constexpr (Rows > 1) hold_loads();
  }
  if (!panel.has_offsets()) return;
  const Batch offsets[] = {batch(panel.offset(0)), batch(panel.offset(1))};
  INGOT_UNROLL for (int i = 0; i < 2 * Rows; ++i) {
    sums[i] = S::multiply_add(offsets[i % 2], Batch(a[i / 2].sum), sums[i]);
  }
}

/// The groups of a row lie `height` apart. It writes [Rows, 2] vectors.
template <class Dot, int Rows, class Panel, class Group, class Batch>
[[gnu::noinline, gnu::flatten]] void multiply_tile(Panel panel, const Group* a, int groups, int height, Batch* to) {
  // Sixteen registers do not hold both kinds of sum, so those in f32 then stay where they go.
  constexpr bool is_held = Simd<typename Dot::Arch>::registers > 16;
  Batch held[2 * Rows];
  Batch* const sums = is_held ? held : to;
  INGOT_UNROLL for (int i = 0; i < 2 * Rows; ++i) sums[i] = Batch(0.F);
  for (; groups > 0; --groups, a += height) {
    panel.advance();
    add_group<Dot, Rows>(panel, a, sums);
  }
  if constexpr (is_held) {
    INGOT_UNROLL for (int i = 0; i < 2 * Rows; ++i) to[i] = held[i];
  }
}

/// Panels that are read side by side, because a core gets more from memory in several streams than in one.
struct Streams {
  static constexpr int most = 8;

  int count = 1;
  std::ptrdiff_t bytes_apart = 0;
};

/// One row. The sums of the panels lie `stride` apart.
template <class Dot, class Panel, class Group, class Batch>
[[gnu::noinline, gnu::flatten]] void multiply_streams(Panel first, Streams streams, const Group* a, int groups,
                                                      Batch* to, int stride) {
  Batch sums[Streams::most][2];
  INGOT_UNROLL for (auto& pair : sums) pair[0] = pair[1] = Batch(0.F);
  for (; groups > 0; --groups, ++a) {
    first.advance();
    Panel panel = first;
    for (int i = 0; i < streams.count; ++i, panel.skip(streams.bytes_apart)) {
      panel.fetch_ahead();
      add_group<Dot, 1>(panel, a, sums[i]);
    }
  }
  for (int i = 0; i < streams.count; ++i) std::copy_n(sums[i], 2, to + i * stride);
}

/// One of the two vectors, for 16 rows on AMX. Its integers go through memory, so it works a few groups ahead.
template <class Arch, class Panel, class Group, class Batch>
[[gnu::noinline, gnu::flatten]] void multiply_matrices(const Panel& panel, const Group* a, int groups, int v,
                                                       Batch* to) {
  using S = Simd<Arch>;
  using V = integer::IntegerSimd<Arch>;
  constexpr int store_lag = 1;
  constexpr int lead = 3;
  const auto batch = [](auto floats) { return Batch(as<typename Batch::register_type>(floats)); };
  typename V::Words ring[8][matrix_rows];
  Batch sums[matrix_rows];
  INGOT_UNROLL for (Batch& sum : sums) sum = Batch(0.F);
  for (int next = 0; next < groups + lead; ++next) {
    const auto turn = [&]<int Turn>() __attribute__((always_inline)) {
      if (next < groups)
        AmxBlocks::multiply<Turn>(a + next * matrix_rows, sizeof(Group), &panel.group(next).codes[0][v]);
      if (next >= store_lag && next < groups + store_lag)
        AmxBlocks::store<Turn + 4 - store_lag>(ring[(next - store_lag) % 8]);
    };
    if (next % 4 == 0) turn.template operator()<0>();
    if (next % 4 == 1) turn.template operator()<1>();
    if (next % 4 == 2) turn.template operator()<2>();
    if (next % 4 == 3) turn.template operator()<3>();
    if (next < lead) continue;
    const int index = next - lead;
    const Group* rows = a + index * matrix_rows;
    const Batch scale = batch(panel.group(index).scales[v]);
    INGOT_UNROLL for (int r = 0; r < matrix_rows; ++r) {
      const auto total = V::floats_of(as<typename V::Ints>(ring[index % 8][r] + rows[r].start));
      S::accumulate(sums[r], batch(total), scale * Batch(rows[r].scale));
    }
    if (!panel.has_offsets()) continue;
    const Batch offset = batch(panel.group(index).offsets[v]);
    INGOT_UNROLL for (int r = 0; r < matrix_rows; ++r) S::accumulate(sums[r], offset, Batch(rows[r].sum));
  }
  INGOT_UNROLL for (int r = 0; r < matrix_rows; ++r) to[2 * r + v] = sums[r];
}

/// For activations in f32, and a panel that has been decoded.
template <class Arch, int Steps, class Batch>
[[gnu::noinline, gnu::flatten]] void multiply_reals(const float* panel, const RowGroup<float, Steps>* a, int groups,
                                                    Batch* to) {
  constexpr int width = 2 * Simd<Arch>::lanes;
  Batch sums[float_rows][2];
  INGOT_UNROLL for (int i = 0; i < 2 * float_rows; ++i) sums[i / 2][i % 2] = Batch(0.F);
  NoPrefetcher none;
  for (; groups > 0; --groups, a += float_rows, panel += 4 * Steps * width)
    add_products<Arch>(sums, a->values, sizeof *a / sizeof(float), Columns<float>{panel, width}, 4 * Steps, none);
  INGOT_UNROLL for (int i = 0; i < 2 * float_rows; ++i) to[i] = sums[i / 2][i % 2];
}

/// Loaded activations, and the scratch for a panel.
struct PanelWork {
  PanelLayout layout = {};
  const std::byte* activations = nullptr;
  int rows = 0;
  int height = 1;
  std::byte* scratch = nullptr;
  Streams streams = {};  ///< More than one only at a height of 1.
};

template <class Arch>
struct PanelKernel {
  using Batch = typename Simd<Arch>::Batch;

  void (*load)(const ActivationRows& rows, int middle, std::byte* scratch) = nullptr;
  int middle = 0;
  /// Writes two vectors for each row of whole tiles.
  void (*multiply)(const PanelWork& work, const std::byte* panel, Batch* to) = nullptr;

  static PanelKernel of(BlockType type, bool rounds) {
    return with_coding(type, [&]<Coding C>() {
      if constexpr (C.bits < 16) {
        if (rounds) return on<ByteDot<Arch, C.is_full()>, C>();
      }
      return on<FloatDot<Arch, C.middle()>, C>();
    });
  }

 private:
  template <class Dot, Coding C>
  static PanelKernel on() {
    return {&load_activations<Dot, C.steps()>, C.middle(), &multiply_panel<Dot, C>};
  }

  template <class Dot, Coding C>
  static void multiply_panel(const PanelWork& work, const std::byte* panel, Batch* to) {
    const auto* const a = reinterpret_cast<const RowGroup<typename Dot::A, C.steps()>*>(work.activations);
    const std::ptrdiff_t groups = work.layout.depth / (4 * C.steps());
    const PackedPanel<Dot, C> packed(work.layout.type, panel);
    const auto for_each_tile = [&](const auto& multiply) {
      const std::size_t bytes = work.layout.panel_bytes();
      const std::size_t lines = bytes / line_bytes / divide_up(work.rows, work.height) + 1;
      Prefetcher next_panel(panel, static_cast<std::ptrdiff_t>(bytes), line_bytes);
      for (int row = 0; row < work.rows; row += work.height) {
        for (std::size_t i = 0; i < lines; ++i) next_panel.fetch();
        multiply(a + row * groups, to + 2 * row);
      }
    };
    if (work.height == 1) {
      for (int row = 0; row < work.rows; ++row) {
        multiply_streams<Dot>(packed, work.streams, a + row * groups, groups, to + 2 * row, 2 * work.rows);
      }
    } else if constexpr (std::is_same_v<typename Dot::A, float>) {
      auto* const decoded = reinterpret_cast<float*>(work.scratch);
      decode_panel<Arch, C>(work.layout, panel, decoded);
      for_each_tile([&](const auto* rows, Batch* sums) { multiply_reals<Arch>(decoded, rows, groups, sums); });
    } else {
      const auto unpacked = UnpackedPanel<typename Dot::V, C.steps()>::unpack(packed, groups, work.scratch);
      if constexpr (AmxBlocks::exists && Dot::V::lanes == 16) {
        if (work.height == matrix_rows && AmxBlocks::configure(C.steps())) {
          return for_each_tile([&](const auto* rows, Batch* sums) {
            for (const int v : {0, 1}) multiply_matrices<Arch>(unpacked, rows, groups, v, sums);
          });
        }
      }
      // Where the system refuses AMX, tiles of vectors overlap to cover its rows.
      constexpr int height = byte_rows(Simd<Arch>::registers);
      for_each_tile([&](const auto* rows, Batch* sums) {
        for (int row = 0; row < work.height; row += height) {
          const int first = std::min(row, work.height - height);
          multiply_tile<Dot, height>(unpacked, rows + first, groups, work.height, sums + 2 * first);
        }
      });
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::blocks
