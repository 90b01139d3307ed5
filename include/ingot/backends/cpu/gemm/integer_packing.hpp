// Lays a product's second operand out in panels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "ingot/backends/cpu/gemm/integer_product.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// Stored weights, and what belongs to their columns.
struct Matrix {
  const std::uint8_t* values = nullptr;
  std::ptrdiff_t column_stride = 0;
  std::ptrdiff_t depth_stride = 1;
  const std::int32_t* bias = nullptr;
  int first_channel = 0;  ///< The output channel of its first column.
};

template <class Arch>
struct Packer {
  using I = IntegerSimd<Arch>;
  using Operand = typename I::Operand;

  const Product& product;
  const QuantisedArguments& arguments;
  Rounding rounding = product.result == Result::exact ? Rounding::exact : Rounding::fast;
  int raise = flip_of(arguments.type(1));

  /// A weight's zero point on the scale of signed bytes.
  int zero_point(int channel) const { return arguments.zero_point(1, channel) + raise - 128; }

  void pack_header(int channels, std::byte* to) const {
    static_assert(sizeof(OutputStage<Arch>) <= stage_bytes);
    std::memset(to, 0, product.header_bytes());
    auto& stage = *new (to) OutputStage<Arch>(arguments, rounding);
    int largest = 0;
    for (int channel = 0; channel < channels; ++channel) {
      if (arguments.scale(1, channel) > arguments.scale(1, largest)) largest = channel;
      stage.has_weight_zero_points |= zero_point(channel) != 0;
    }
    stage.is_large = Factors<Arch>{}.set(0, arguments.product(largest), rounding);
    auto* ones = reinterpret_cast<Operand*>(to + stage_bytes);
    for (int run = 0; I::depth > 2 && run < product.runs(); ++run, ones += product.steps() * I::depth * I::lanes) {
      for (int k = 0; k < product.run; ++k)
        ones[k / I::depth * I::depth * I::lanes + I::weight_place(0, k % I::depth)] = 1;
    }
  }

  /// The first `length` weights of each run, four at a time and in the order in which they lie, and their sums.
  void pack_words(const std::uint8_t* from, std::ptrdiff_t column_stride, int count, int length,
                  Columns<Arch>* columns) const {
    using Ints = typename I::Ints;
    using Words = typename I::Words;
    const std::uint32_t flip = (raise ^ 0x80U) * 0x01010101U;
    const int vectors = product.vectors;
    for (int run = 0; run < product.runs(); ++run, from += product.run) {
      Words* const rows = reinterpret_cast<Words*>(columns + vectors) + std::ptrdiff_t{run} * product.steps() * vectors;
      for (int k = 0; k < length / 4; ++k) {
        auto* const row = reinterpret_cast<std::byte*>(rows + k * vectors);
        _Pragma("GCC unroll 4") for (int i = 0; i < count; ++i)
            store(row + 4 * i, load<std::uint32_t>(from + i * column_stride + 4 * k) ^ flip);
      }
      for (int v = 0; v < vectors; ++v) {
        Ints sums = {};
        for (int k = 0; k < length / 4; ++k) {
          const auto four = load<Words>(rows + k * vectors + v);
          INGOT_UNROLL for (int bits = 0; bits < 32; bits += 8) sums += as<Ints>(four << bits) >> 24;
        }
        columns[v].weight_sums += as<Words>(sums);
      }
    }
  }

  [[gnu::noinline]] void pack_panel(const Matrix& matrix, int panel, std::byte* to) const {
    std::memset(to, 0, product.panel_bytes());
    auto* const columns = reinterpret_cast<Columns<Arch>*>(to);
    const int first = panel * product.panel_columns();
    const int length = product.run;
    const int step = product.panel_columns() * I::depth;
    const std::ptrdiff_t stride = matrix.depth_stride;
    const int flip = raise;
    const int count = std::min(product.panel_columns(), product.columns - first);
    const int whole = I::depth == 4 && stride == 1 ? length / 4 * 4 : 0;
    if constexpr (I::depth == 4)
      pack_words(matrix.values + first * matrix.column_stride, matrix.column_stride, count, whole, columns);
    for (int i = 0; i < count; ++i) {
      const int channel = matrix.first_channel + first + i;
      const int lane = i % I::lanes;
      const int zero = zero_point(channel);
      const int lowered = 128 + (I::depth == 2 ? zero : 0);
      const std::uint8_t* from = matrix.values + (first + i) * matrix.column_stride;
      Operand* weights = reinterpret_cast<Operand*>(columns + product.vectors) + (i - lane) * I::depth;
      std::uint32_t sum = 0U - static_cast<std::uint32_t>(zero) * whole * product.runs();
      for (int run = 0; run < product.runs(); ++run) {
        weights += std::ptrdiff_t{whole / 4} * step;
        for (int start = whole; start < length; start += I::depth, weights += step) {
          INGOT_UNROLL for (int k = 0; k < I::depth; ++k) {
            if (start + k >= length) break;
            const int value = from[(std::ptrdiff_t{run} * length + start + k) * stride] ^ flip;
            weights[I::weight_place(lane, k)] = static_cast<Operand>(value - lowered);
            sum += value - 128 - zero;
          }
        }
      }
      Columns<Arch>& own = columns[i / I::lanes];
      own.bias[lane] = matrix.bias != nullptr ? matrix.bias[channel] : 0;
      own.weight_sums[lane] += sum;
      own.zero_points[lane] = zero;
      own.factors.set(lane, arguments.product(channel), rounding);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
