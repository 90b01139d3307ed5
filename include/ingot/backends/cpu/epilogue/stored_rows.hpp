// Applies an epilogue to values that lie in memory.
//
// Cheap steps that the compiler knows take each vector through all of them. Other epilogues go a *strip* at a time: a
// few kilobytes, which stay in the first-level cache while one tight loop for each step passes over them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

template <class E>
constexpr bool goes_by_vectors() {
  if constexpr (E::is_fixed) {
    return std::none_of(E::value.steps.begin(), E::value.steps.begin() + E::value.count,
                        [](const Step& step) { return is_transcendental(step.operation.op); });
  }
  return false;
}

/// Takes a strip from `rows.from` through all steps, and leaves it at `rows.to`. Only the last step writes there, as an
/// operand may lie there too.
template <class Arch, class E>
[[gnu::always_inline]] inline void pass_strip(E epilogue, const Target& target, const Region& region, Passage rows,
                                              float* strip) {
  const int padded = round_up(region.columns, Simd<Arch>::lanes);
  const auto passage = [&](int step) {
    const bool is_first = step == 0;
    const bool is_last = step + 1 == epilogue->count;
    return Passage{is_first ? rows.from : strip, is_first ? rows.from_stride : padded, is_last ? rows.to : strip,
                   is_last ? rows.to_stride : padded, region.columns};
  };
  if constexpr (E::is_fixed) {
    [&]<int... I>(std::integer_sequence<int, I...>) {
      (apply_in_memory<Arch, E::value.steps[I].operation.op>(E::value.steps[I], target.operands[I], region, passage(I)),
       ...);
    }(std::make_integer_sequence<int, E::value.count>{});
  } else {
    for (int i = 0; i < epilogue->count; ++i) {
      apply_any_in_memory<Arch>(epilogue->steps[i], target.operands[i], region, passage(i));
    }
  }
}

template <class Arch, class To>
void copy_rows(const float* from, std::ptrdiff_t from_stride, To* to, std::ptrdiff_t to_stride, const Region& region) {
  using S = Simd<Arch>;
  for (int r = 0; r < region.rows; ++r, from += from_stride, to += to_stride) {
    S::for_each_vector(region.columns, [=](int at, int lanes) __attribute__((always_inline)) {
      NarrowFloats<Arch>::store(to + at, S::load(from + at, lanes), lanes);
    });
  }
}

/// Applies an epilogue to values whose rows lie `stride` apart, and stores them as a region of the output.
template <class Arch, class E>
[[gnu::noinline, gnu::flatten]] void store_with_epilogue(E epilogue, const Target& given, const Region& whole,
                                                         const float* values, std::ptrdiff_t stride) {
  using S = Simd<Arch>;
  const Target target = given;  // Stores could alias the original.
  if constexpr (goes_by_vectors<E>()) {
    for (int row = whole.row, end = row + whole.rows, first = whole.column, columns = whole.columns; row < end;
         ++row, values += stride) {
      S::for_each_vector(columns, [&](int at, int lanes) __attribute__((always_inline)) {
        Accumulators<Arch, 1, 1, NarrowFloats<Arch>::has_bf16> vector{{{S::load(values + at, lanes)}}};
        vector.store_tile(epilogue, target, {row, first + at, 1, lanes});
      });
    }
  } else {
    constexpr int capacity = 128 * S::lanes;
    alignas(sizeof(BatchOf<Arch>)) float strip[capacity];
    const int width = std::min(round_up(whole.columns, S::lanes), capacity);
    const int height = capacity / width >= 4 ? capacity / width / 4 * 4 : capacity / width;
    const std::ptrdiff_t output_stride = epilogue->output_stride;
    for (int row = 0; row < whole.rows; row += height) {
      for (int column = 0; column < whole.columns; column += width) {
        const Region region{whole.row + row, whole.column + column, std::min(height, whole.rows - row),
                            std::min(width, whole.columns - column)};
        const std::ptrdiff_t corner = region.row * output_stride + region.column;
        Passage rows{values + row * stride + column, stride, target.output + corner, output_stride};
        if constexpr (NarrowFloats<Arch>::has_bf16) {
          if (epilogue->output_type == ElementType::bf16) {
            if (epilogue->count > 0) {
              const int padded = round_up(region.columns, S::lanes);
              pass_strip<Arch>(epilogue, target, region, {rows.from, stride, strip, padded}, strip);
              rows = {strip, padded};
            }
            copy_rows<Arch>(rows.from, rows.from_stride, reinterpret_cast<Bf16*>(target.output) + corner, output_stride,
                            region);
            continue;
          }
        }
        if (epilogue->count == 0) copy_rows<Arch>(rows.from, stride, rows.to, output_stride, region);
        pass_strip<Arch>(epilogue, target, region, rows, strip);
      }
    }
  }
}

/// The same for a region of the output that is already stored.
template <class Arch, class E>
void apply_epilogue_in_place(E epilogue, const Target& target, const Region& stored) {
  if (epilogue->count == 0) return;
  const std::ptrdiff_t stride = epilogue->output_stride;
  store_with_epilogue<Arch>(epilogue, target, stored, target.output + stored.row * stride + stored.column, stride);
}

/// The scratch that `store_through` needs for a region of so many values.
constexpr std::size_t staging_bytes(const Epilogue& epilogue, std::size_t values) {
  const bool is_direct = epilogue.count == 0 && epilogue.output_type == ElementType::f32;
  return is_direct ? 0 : round_up(sizeof(float) * values, alignment);
}

/// Has `write(to, stride)` make a region's values: in the output, or in scratch if an epilogue has to follow.
template <class Arch, class E>
[[gnu::always_inline]] inline void store_through(std::byte* scratch, E epilogue, const Target& target,
                                                 const Region& region, const auto& write) {
  const bool is_staged = staging_bytes(*epilogue, 1) > 0;
  const std::ptrdiff_t stride = is_staged ? region.columns : epilogue->output_stride;
  float* const to = is_staged ? reinterpret_cast<float*>(scratch) : target.output + region.row * stride + region.column;
  write(to, stride);
  if (is_staged) store_with_epilogue<Arch>(epilogue, target, region, to, stride);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
