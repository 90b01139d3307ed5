// Lays an 8-bit matrix out in panels, each with what rescales its columns.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "ingot/backends/cpu/gemm/output_stages.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// What stands before the panels: the `OutputStage`, and then a column of ones with which rows of A are summed.
constexpr std::size_t prefix_bytes(const WeightLayout& layout) {
  const bool has_ones = size_of(layout.instruction.b) == 1;
  return stage_bytes + (has_ones ? round_up(std::size_t{1} * layout.padded_depth() * layout.instruction.n, 64) : 0);
}

template <InstructionTrait I>
struct Packer {
  using Arch = typename I::Arch;
  using V = IntegerSimd<Arch>;
  using B = typename I::B;

  const WeightLayout& layout;
  const QuantisedArguments& arguments;
  Rounding rounding = Rounding::exact;
  int raise = flip_of(arguments.type(1));

  /// A weight's zero point on the scale of signed bytes.
  int zero_point(int channel) const { return arguments.zero_point(1, channel) + raise - 128; }

  void pack_prefix(int channels, std::byte* to) const {
    static_assert(sizeof(OutputStage<Arch>) <= stage_bytes);
    std::memset(to, 0, prefix_bytes(layout));
    auto& stage = *new (to) OutputStage<Arch>(arguments, rounding);
    int largest = 0;
    for (int channel = 0; channel < channels; ++channel) {
      if (arguments.scale(1, channel) > arguments.scale(1, largest)) largest = channel;
      stage.has_weight_zero_points |= zero_point(channel) != 0;
      stage.has_one_weight_zero_point &= zero_point(channel) == zero_point(0);
    }
    stage.admit(Factors<Arch>{}.set(0, arguments.product(largest), rounding));
    auto* ones = reinterpret_cast<B*>(to + stage_bytes);
    for (int run = 0; sizeof(B) == 1 && run < layout.runs; ++run) {
      for (int k = 0; k < layout.run; ++k) ones[weight_offset<I>(start_of(run) + k, 0, 1)] = 1;
    }
  }

  [[gnu::noinline]] void pack_panel(const Matrix& matrix, int panel, std::byte* to) const {
    std::memset(to, 0, layout.panel_bytes());
    auto* const columns = reinterpret_cast<Columns<Arch>*>(to);
    const int vectors = layout.vectors_in(panel);
    B* const weights = reinterpret_cast<B*>(columns + vectors);
    const int first = panel * layout.panel_columns();
    const int count = std::min(layout.panel_columns(), layout.columns - first);
    const auto* corner = static_cast<const std::uint8_t*>(matrix.values) + first * matrix.column_stride;
    const int length = layout.run;
    const int runs = layout.runs;
    const std::ptrdiff_t stride = matrix.depth_stride;
    const int flip = raise;
    const int whole = I::info.interleave == 4 && stride == 1 ? length / 4 * 4 : 0;
    if constexpr (I::info.interleave == 4) pack_words(corner, matrix.column_stride, count, whole, vectors, columns);
    for (int i = 0; i < count; ++i) {
      const int channel = matrix.first_channel + first + i;
      const int zero = zero_point(channel);
      const int lowered = 128 + (sizeof(B) == 2 ? zero : 0);
      const std::uint8_t* from = corner + i * matrix.column_stride;
      std::uint32_t sum = 0U - static_cast<std::uint32_t>(zero) * whole * runs;
      for (int run = 0; run < runs; ++run, from += length * stride) {
        const std::size_t start = start_of(run);
        for (int k = whole; k < length; ++k) {
          const int value = from[k * stride] ^ flip;
          weights[weight_offset<I>(start + k, i, vectors)] = static_cast<B>(value - lowered);
          sum += value - 128 - zero;
        }
      }
      Columns<Arch>& own = columns[i / V::lanes];
      const int lane = i % V::lanes;
      own.bias[lane] = matrix.bias != nullptr ? static_cast<const std::int32_t*>(matrix.bias)[channel] : 0;
      own.weight_sums[lane] += sum;
      own.zero_points[lane] = zero;
      own.factors.set(lane, arguments.product(channel), rounding);
      if (rescales_bounded_sums(rounding) && stride == 1) {
        const std::uint8_t* column = corner + i * matrix.column_stride;
        bound_sums(own.factors, lane, largest_sum(column, runs * length, flip, zero + 128, own.bias[lane]));
      }
    }
  }

 private:
  std::size_t start_of(int run) const { return std::size_t{1} * run * round_up(layout.run, I::info.k); }

  /// The first `length` weights of each run, four at a time and in the order in which they lie, and their sums.
  void pack_words(const std::uint8_t* from, std::ptrdiff_t column_stride, int count, int length, int vectors,
                  Columns<Arch>* columns) const {
    using Ints = typename V::Ints;
    using Words = typename V::Words;
    const std::uint32_t flip = (raise ^ 0x80U) * 0x01010101U;
    B* const weights = reinterpret_cast<B*>(columns + vectors);
    for (int run = 0; run < layout.runs; ++run, from += layout.run) {
      const std::size_t start = start_of(run);
      for (int v = 0; v < vectors; ++v) {
        const std::uint8_t* own = from + v * V::lanes * column_stride;
        const int lanes = std::min(V::lanes, count - v * V::lanes);
        const auto row = [&](int k) { return weights + weight_offset<I>(start + k, v * V::lanes, vectors); };
        for (int k = 0; k < length; k += 4) {
          B* const to = row(k);
          _Pragma("GCC unroll 4") for (int i = 0; i < lanes; ++i)
              store(to + 4 * i, load<std::uint32_t>(own + i * column_stride + k) ^ flip);
        }
        Ints sums = {};
        for (int k = 0; k < length; k += 4) {
          const auto four = load<Words>(row(k));
          INGOT_UNROLL for (int bits = 0; bits < 32; bits += 8) sums += as<Ints>(four << bits) >> 24;
        }
        columns[v].weight_sums += as<Words>(sums);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
