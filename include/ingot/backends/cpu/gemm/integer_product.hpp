// The register tile of all integer products but the depthwise one.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ingot/backends/cpu/epilogue/output_stage.hpp"
#include "ingot/backends/cpu/isa/cache.hpp"
#include "ingot/backends/cpu/runtime/axes.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// What a tile stores.
enum class Result { exact, fast, sums };

constexpr Result result_of(const Quantised& layer, ElementType output) {
  return output == ElementType::i32 ? Result::sums : layer.rounding == Rounding::exact ? Result::exact : Result::fast;
}

/// Rows of activations in scratch, times a panel of packed weights. A row is `outer` by `middle` runs of `run` values.
///
/// Activations keep their zero point, whose share is taken out through the sums of the weights. Runs are filled up to
/// whole steps with weights of zero.
struct Product {
  Machine machine = {};
  int vectors = 1;  ///< In a panel.
  int columns = 1;
  int output_stride = 1;
  Loop outer = {};
  Loop middle = {};
  int run = 1;
  Result result = Result::exact;

  static constexpr int tile_rows(Machine machine, int vectors) {
    const int weights = machine.depth == 8 ? 2 * vectors : vectors;
    const int rows = std::min(8, (machine.registers - weights - 1) / vectors);
    return machine.depth == 8 ? rows / 2 * 2 : rows;
  }
  static constexpr int most_vectors(Machine machine) { return machine.registers > 16 ? 4 : 3; }

  /// The width that wastes least on empty lanes and on loads.
  static constexpr int choose_vectors(Machine machine, int columns) {
    int best = 1;
    std::int64_t least = 0;
    for (int vectors = 1; vectors <= most_vectors(machine); ++vectors) {
      const int rows = tile_rows(machine, vectors);
      const std::int64_t cost = divide_up<std::int64_t>(columns, vectors * machine.lanes) *
                                (24 * vectors + 8 * (rows + vectors) / rows + (vectors == 3 ? 2 : 0));
      if (least > 0 && cost >= least) continue;
      best = vectors;
      least = cost;
    }
    return best;
  }

  constexpr int rows() const { return tile_rows(machine, vectors); }
  constexpr int panel_columns() const { return vectors * machine.lanes; }
  constexpr int panels() const { return divide_up(columns, panel_columns()); }
  constexpr int runs() const { return outer.count * middle.count; }
  constexpr int steps() const { return divide_up(run, machine.depth); }
  /// The weights of one vector of columns.
  constexpr std::size_t strip_bytes() const {
    return std::size_t{1} * runs() * steps() * machine.depth * machine.operand_bytes() * machine.lanes;
  }
  constexpr std::size_t panel_bytes() const { return vectors * (strip_bytes() + 5 * sizeof(int) * machine.lanes); }
  /// The output stage, then a strip of ones with which rows are summed.
  constexpr std::size_t header_bytes() const {
    return stage_bytes + (machine.depth > 2 ? round_up(strip_bytes(), 64) : 0);
  }
  constexpr std::int64_t cycles(std::int64_t row_count) const {
    return row_count * panels() * vectors * (runs() * steps() + 4) / 2;
  }
  constexpr bool operator==(const Product&) const = default;
};

/// What a panel holds for each vector of columns, ahead of its weights.
template <class Arch>
struct Columns {
  using Words = typename IntegerSimd<Arch>::Words;

  Words bias;
  Words weight_sums;  ///< Less their zero point.
  Words zero_points;  ///< Of weights that are bytes. Those of 16 bits have it taken off.
  Factors<Arch> factors;
};

/// Some rows against one panel.
struct Block {
  const std::byte* header = nullptr;
  const std::byte* panel = nullptr;
  std::size_t panel_bytes = 0;
  const void* activations = nullptr;
  const int* starts = nullptr;              ///< Where each row begins among the activations.
  const std::uint32_t* row_sums = nullptr;  ///< Needed only where weights that are bytes have zero points.
  int rows = 0;
  int zero_point = 0;  ///< Of the activations, as they are in scratch.
  void* output = nullptr;
  int fetched = 0;  ///< The cache lines of the next panel that each run of each tile fetches.
  int columns = 0;  ///< Those from the panel's first to the product's last.
};

template <class Arch>
struct Tiles {
  using I = IntegerSimd<Arch>;
  using Operand = typename I::Operand;
  using Bytes = typename I::Bytes;
  using Words = typename I::Words;
  using Ints = typename I::Ints;
  static constexpr int depth = I::depth;

  /// What turns a stored activation into one in scratch.
  static constexpr std::uint8_t flip(ElementType type) { return flip_of(type) ^ (I::signed_activations ? 128 : 0); }
  static int zero_point(const TensorRef& stored) {
    const int flipped = *stored.as<std::uint8_t>() ^ flip(stored.info.type);
    return I::signed_activations ? static_cast<std::int8_t>(flipped) : flipped;
  }

  template <int Rows, int Vectors>
  [[gnu::always_inline]] static void step(Ints (&sums)[Rows][Vectors], const Operand* const (&rows)[Rows],
                                          std::ptrdiff_t at, const Bytes* weights) {
    constexpr int count = depth == 8 ? 2 * Vectors : Vectors;
    Bytes held[count];
    INGOT_UNROLL for (int v = 0; v < count; ++v) held[v] = in_register(weights[v]);
    INGOT_UNROLL for (int r = 0; r < Rows; r += count / Vectors) {
      if constexpr (depth == 8) {
        const Bytes both = I::two_rows(rows[r] + at, rows[r + 1] + at);
        INGOT_UNROLL for (int v = 0; v < count; ++v) I::multiply_add(sums[r + v % 2][v / 2], both, held[v]);
      } else {
        const Bytes repeated = I::repeat(rows[r] + at);
        INGOT_UNROLL for (int v = 0; v < count; ++v) I::multiply_add(sums[r][v], repeated, held[v]);
      }
    }
  }

  /// `first + the products of the rows from` `row` on, by row and then by vector.
  template <int Rows, int Vectors>
  [[gnu::always_inline]] static void multiply(const Product& product, const Block& block, int row, const Bytes* weights,
                                              const Ints (&first)[Vectors], Ints (&result)[Rows * Vectors]) {
    constexpr int held = depth == 8 ? Rows + Rows % 2 : Rows;
    const Operand* rows[held];
    Ints sums[held][Vectors];
    INGOT_UNROLL for (int r = 0; r < held; ++r) {
      rows[r] = static_cast<const Operand*>(block.activations) + block.starts[row + std::min(r, Rows - 1)];
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = first[v];
    }
    untangle(sums);
    const std::ptrdiff_t length = product.run;
    const auto* next = reinterpret_cast<const float*>(block.panel + block.panel_bytes);
    std::ptrdiff_t ahead = row / Product::tile_rows(I::machine, Vectors) * product.runs() * block.fetched;
    std::ptrdiff_t start = 0;
    for (int left = product.runs(), tap = 0; left > 0; --left) {
      for (int line = 0; line < block.fetched; ++line) prefetch(next, line_values * ahead++);
      for (std::ptrdiff_t at = start, end = opaque(start + length); at < end; at += depth) {
        step(sums, rows, at, weights);
        weights += depth == 8 ? 2 * Vectors : Vectors;
      }
      const bool wraps = ++tap == product.middle.count;
      start += wraps ? product.outer.stride - (tap - 1) * product.middle.stride : product.middle.stride;
      tap = wraps ? 0 : tap;
    }
    untangle(sums);
    INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) result[i] = sums[i / Vectors][i % Vectors];
  }

  /// Goes between rows and the squares of `smmla`, either way.
  template <int Rows, int Vectors>
  [[gnu::always_inline]] static void untangle([[maybe_unused]] Ints (&sums)[Rows][Vectors]) {
    if constexpr (depth == 8) {
      INGOT_UNROLL for (int r = 0; r < Rows; r += 2) {
        INGOT_UNROLL for (int v = 0; v < Vectors; ++v) I::untangle(sums[r][v], sums[r + 1][v]);
      }
    }
  }

  /// Stores the vectors from the `Index`-th on. Each four of them become one vector of `bytes`.
  template <Rounding R, int Vectors, int Index = 0, int Count>
  [[gnu::always_inline]] static void store_bytes(const OutputStage<Arch>& stage, const Ints (&steps)[Count],
                                                 std::uint8_t* to, std::ptrdiff_t stride, Bytes bytes = Bytes{}) {
    if constexpr (Index % 4 == 0) {
      constexpr int last = Count - 1;
      bytes = stage.template bytes<R>(steps[Index], steps[std::min(Index + 1, last)], steps[std::min(Index + 2, last)],
                                      steps[std::min(Index + 3, last)]);
    }
    constexpr int together = Vectors == 3 ? 1 : Vectors;
    I::template store_bytes<Index % 4 * I::lanes, together * I::lanes>(
        to + Index / Vectors * stride + Index % Vectors * I::lanes, bytes, I::width);
    if constexpr (Index + together < Count) store_bytes<R, Vectors, Index + together>(stage, steps, to, stride, bytes);
  }

  template <int Rows, int Vectors, Result Kind>
  [[gnu::always_inline]] static void tile(const Product& product, const Block& block, int row,
                                          const Ints (&first)[Vectors]) {
    const auto& stage = *reinterpret_cast<const OutputStage<Arch>*>(block.header);
    const auto* columns = reinterpret_cast<const Columns<Arch>*>(block.panel);
    Ints sums[Rows * Vectors];
    multiply<Rows>(product, block, row, reinterpret_cast<const Bytes*>(columns + Vectors), first, sums);
    if (depth > 2 && stage.has_weight_zero_points) {
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
        sums[i] = as<Ints>(as<Words>(sums[i]) - columns[i % Vectors].zero_points * block.row_sums[row + i / Vectors]);
      }
    }
    const std::ptrdiff_t stride = product.output_stride;
    if constexpr (Kind == Result::sums) {
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
        const int column = i % Vectors * I::lanes;
        I::store_bytes(static_cast<std::uint8_t*>(block.output) + 4 * ((row + i / Vectors) * stride + column),
                       as<Bytes>(sums[i]), 4 * (block.columns - column));
      }
    } else {
      constexpr Rounding rounding = Kind == Result::exact ? Rounding::exact : Rounding::fast;
      stage.template scale<rounding>(sums, [columns](int i) -> const auto& { return columns[i % Vectors].factors; });
      std::uint8_t* to = static_cast<std::uint8_t*>(block.output) + row * stride;
      // Where the panel holds whole rows, what is stored past a row is written again with the rows that follow.
      const std::ptrdiff_t room_left = block.columns == stride ? (block.rows - row - Rows + 1) * stride : block.columns;
      if (room_left >= Vectors * I::lanes) return store_bytes<rounding, Vectors>(stage, sums, to, stride);
      constexpr int room = std::bit_ceil<unsigned>(Vectors * I::lanes);
      std::uint8_t held[Rows][room];
      store_bytes<rounding, Vectors>(stage, sums, reinterpret_cast<std::uint8_t*>(held), room);
      for (int r = 0; r < Rows; ++r) copy_few<room / 2>(to + r * stride, held[r], block.columns);
    }
  }

  /// Constant extents would gain it nothing, so all layers with the same tile share it.
  template <int Vectors, Result Kind>
  [[gnu::noinline]] static void run(const Product& given, const Block& shared) {
    const Product product = given;  // Copies, as a stored byte could alias the originals.
    const Block block = shared;
    const auto* columns = reinterpret_cast<const Columns<Arch>*>(block.panel);
    Ints first[Vectors];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
      first[v] = as<Ints>(columns[v].bias - columns[v].weight_sums * static_cast<std::uint32_t>(block.zero_point));
    }
    constexpr int rows = Product::tile_rows(I::machine, Vectors);
    int row = 0;
    for (; row + rows <= block.rows; row += rows) tile<rows, Vectors, Kind>(product, block, row, first);
    for (; row < block.rows; ++row) tile<1, Vectors, Kind>(product, block, row, first);
  }

  /// `instantiate.operator()<Vectors, Kind>()` for a product whose result is among the first `Kinds`.
  template <int Kinds, class P>
  static auto select(P product, auto instantiate) {
    constexpr int widths = Product::most_vectors(I::machine);
    constexpr auto choice = [](const Product& of) { return static_cast<int>(of.result) * widths + of.vectors - 1; };
    constexpr auto all = [] {
      std::array<int, Kinds * widths> numbers{};
      for (int i = 0; i < Kinds * widths; ++i) numbers[i] = i;
      return numbers;
    }();
    return select_kernel<choice, all>(product, [instantiate]<int Choice>() {
      return instantiate.template operator()<Choice % widths + 1, Result{Choice / widths}>();
    });
  }

  /// The function that does a block.
  static auto select(auto product) {
    return select<3>(product, []<int Vectors, Result Kind>() { return &run<Vectors, Kind>; });
  }

  /// Fills in the block's row sums, if the weights need them.
  [[gnu::noinline]] static void sum_rows(const Product& product, const Block& block, std::uint32_t* row_sums) {
    if (depth == 2 || !reinterpret_cast<const OutputStage<Arch>*>(block.header)->has_weight_zero_points) return;
    const auto* ones = reinterpret_cast<const Bytes*>(block.header + stage_bytes);
    const auto sum = [&]<int Rows>(int row, Ints(&&sums)[Rows]) {
      multiply<Rows, 1>(product, block, row, ones, {Ints{}}, sums);
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) row_sums[row + r] = sums[r][0];
    };
    using Eight = Ints[8];
    using One = Ints[1];
    int row = 0;
    for (; row + 8 <= block.rows; row += 8) sum(row, Eight{});
    for (; row < block.rows; ++row) sum(row, One{});
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
