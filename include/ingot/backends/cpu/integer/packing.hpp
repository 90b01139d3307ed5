// Lays a product's second operand out in panels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "ingot/backends/cpu/integer/product.hpp"

namespace ingot::detail::cpu::integer {

/// Stored weights, and what belongs to their columns.
struct Matrix {
  const std::uint8_t* values = nullptr;
  std::ptrdiff_t column_stride = 0;
  std::ptrdiff_t depth_stride = 1;
  const std::int32_t* bias = nullptr;
  int first_channel = 0;  ///< The output channel of its first column.
};

constexpr std::uint32_t sum_of_bytes(std::uint32_t four) {
  const std::uint32_t pairs = (four & 0x00FF00FFU) + (four >> 8 & 0x00FF00FFU);
  return (pairs & 0xFFFFU) + (pairs >> 16);
}

template <class Arch>
struct Packer {
  using I = Instructions<Arch>;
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

  [[gnu::noinline]] void pack_panel(const Matrix& matrix, int panel, std::byte* to) const {
    std::memset(to, 0, product.panel_bytes());
    auto* const columns = reinterpret_cast<Columns<Arch>*>(to);
    const int first = panel * product.panel_columns();
    const int length = product.run;
    const int step = product.panel_columns() * I::depth;
    const std::ptrdiff_t stride = matrix.depth_stride;
    const int flip = raise;
    for (int i = 0; i < std::min(product.panel_columns(), product.columns - first); ++i) {
      const int channel = matrix.first_channel + first + i;
      const int lane = i % I::lanes;
      const int zero = zero_point(channel);
      const int lowered = 128 + (I::depth == 2 ? zero : 0);
      const std::uint8_t* from = matrix.values + (first + i) * matrix.column_stride;
      Operand* weights = reinterpret_cast<Operand*>(columns + product.vectors) + (i - lane) * I::depth;
      std::uint32_t sum = 0;
      for (int run = 0; run < product.runs(); ++run) {
        int start = 0;
        for (; I::depth == 4 && stride == 1 && start + 4 <= length; start += 4, weights += step) {
          const auto four = load<std::uint32_t>(from + std::ptrdiff_t{run} * length + start) ^ (flip * 0x01010101U);
          store(weights + I::weight_place(lane, 0), four ^ 0x80808080U);
          sum += sum_of_bytes(four) - 4 * (128 + zero);
        }
        for (; start < length; start += I::depth, weights += step) {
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
      own.weight_sums[lane] = sum;
      own.zero_points[lane] = zero;
      own.factors.set(lane, arguments.product(channel), rounding);
    }
  }
};

}  // namespace ingot::detail::cpu::integer
