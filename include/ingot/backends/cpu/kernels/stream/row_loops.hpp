// The loops of a stream's chain that move rows, or apply a function to them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "ingot/backends/cpu/isa/transpose.hpp"
#include "ingot/backends/cpu/math/formulas.hpp"
#include "ingot/backends/cpu/math/gate_functions.hpp"
#include "ingot/graph/stream_stage.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Rows lie end to end. Each has `steps` values, and is filled up to `pitch`, a number of whole vectors.
template <class Arch>
struct RowLoops {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

  /// In a dense tensor either the steps or the channels are neighbours. A broadcast one may have the same in each step.
  [[gnu::noinline]] static void read(const float* from, SequenceStrides strides, float* to, int rows, int steps,
                                     std::ptrdiff_t pitch) {
    if (strides.step > 1) {
      for (int row = 1; steps < pitch && row <= rows; ++row) S::store(to + row * pitch - S::lanes, Batch(0.F));
      return into_rows(from, to, rows, steps, pitch);
    }
    for (int row = 0; row < rows; ++row, from += strides.channel, to += pitch) {
      for (int at = 0; at < pitch; at += S::lanes) {
        S::store(to + at, strides.step == 0 ? Batch(*from) : S::load(from + at, steps - at));
      }
    }
  }

  /// From [steps, rows]. It writes only those steps, and takes any pitch.
  static void into_rows(const float* from, float* to, int rows, int steps, std::ptrdiff_t pitch) {
    if (rows == 1) return static_cast<void>(std::copy_n(from, steps, to));
    rows < 4 ? separate(from, to, rows, steps, pitch) : transpose(from, rows, to, pitch, steps, rows);
  }

  [[gnu::noinline]] static void write(const float* from, float* to, SequenceStrides strides, int rows, int steps,
                                      std::ptrdiff_t pitch) {
    if (strides.step > 1)
      return rows < 4 ? interleave(from, pitch, to, rows, steps) : transpose(from, pitch, to, rows, rows, steps);
    for (int row = 0; row < rows; ++row, from += pitch, to += strides.channel) {
      for (int at = 0; at < pitch; at += S::lanes) S::store(to + at, S::load(from + at), steps - at);
    }
  }

  [[gnu::noinline]] static void clear(float* to, SequenceStrides strides, int rows, int steps) {
    const bool is_one_run = strides.step > 1;
    for (int row = 0; row < (is_one_run ? 1 : rows); ++row) {
      std::fill_n(to + row * strides.channel, steps * strides.step, 0.F);
    }
  }

  [[gnu::always_inline]] static void copy(const float* from, std::ptrdiff_t from_pitch, float* to,
                                          std::ptrdiff_t to_pitch, int rows, std::ptrdiff_t length) {
    std::ptrdiff_t at = 0;
    const auto columns = [&]<int Vectors>() __attribute__((always_inline)) {
      for (; at + Vectors * S::lanes <= length; at += Vectors * S::lanes) {
        for (int row = 0; row < rows; ++row) {
          INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
            S::store(to + row * to_pitch + at + v * S::lanes, S::load(from + row * from_pitch + at + v * S::lanes));
          }
        }
      }
    };
    columns.template operator()<4>();
    columns.template operator()<1>();
  }

  /// `to` may be no higher than an operand that it overlaps.
  template <Op O>
  [[gnu::noinline]] static void map(const float* x, const float* y, float* to, int rows, std::ptrdiff_t pitch,
                                    const Elementwise& operation) {
    const float alpha = operation.alpha;
    const float beta = operation.beta;
    const auto function = [=](const auto& a, [[maybe_unused]] const auto& b) __attribute__((always_inline)) {
      if constexpr (has_interleaved_form(O)) {
        return interleaved_formula<O>(a);
      } else {
        return each([=](Batch first, Batch second) { return formula<Arch, O>(first, second, alpha, beta); }, a, b);
      }
    };
    constexpr std::size_t together = is_transcendental(O) && !has_interleaved_form(O) ? 1 : 4;
    in_groups<together, false>(x, is_binary(O) ? y : x, to, nullptr, rows, pitch, function);
  }

  /// `tanh(x)`, or for a gate `tanh(x) * sigmoid(y)`, which takes one division.
  template <bool IsGate, bool Adds>
  [[gnu::noinline]] static void saturate(const float* x, const float* y, float* to, float* total, int rows,
                                         std::ptrdiff_t pitch) {
    const auto function = []<std::size_t N>(const Interleaved<Arch, N>& a,
                                            [[maybe_unused]] const auto& b) __attribute__((always_inline)) {
      using Gate = GateFunctions<Arch, N>;
      auto signal = Gate::tanh(a);
      if constexpr (IsGate)
        return (signal * Gate::sigmoid(each([](Batch open) { return open * sigmoid_scale; }, b))).value();
      return signal.value();
    };
    in_groups<IsGate ? 2 : 4, Adds>(x, IsGate ? y : x, to, total, rows, pitch, function);
  }

 private:
  /// The inverse of `interleave`. Each load runs over into the next steps.
  static void separate(const float* from, float* to, int rows, int steps, std::ptrdiff_t pitch) {
    int at = 0;
    for (; at + 5 <= steps; at += 4) {
      Four lines[4];
      INGOT_UNROLL for (int i = 0; i < 4; ++i) std::memcpy(&lines[i], from + (at + i) * rows, sizeof(Four));
      transpose(lines);
      INGOT_UNROLL for (int i = 0; i < 3; ++i) {
        if (i < rows) std::memcpy(to + i * pitch + at, &lines[i], sizeof(Four));
      }
    }
    transpose(from + at * rows, rows, to + at, pitch, steps - at, rows);
  }

  /// Where it can, it does the first steps of all rows first. The next product then starts on those while the last are
  /// still under way. Otherwise the rows count as one.
  template <std::size_t N, bool Adds>
  [[gnu::always_inline]] static void in_groups(const float* x, const float* y, float* to, float* total, int rows,
                                               std::ptrdiff_t pitch, const auto& function) {
    constexpr std::ptrdiff_t group = N * S::lanes;
    const std::ptrdiff_t size = rows * pitch;
    const std::ptrdiff_t whole = size & -group;
    const std::ptrdiff_t stride = (pitch & (group - 1)) == 0 ? pitch : group;
    for (std::ptrdiff_t first = 0; first < stride; first += group) {
      for (std::ptrdiff_t at = first; at < whole; at += stride) {
        Interleaved<Arch, N> a;
        Interleaved<Arch, N> b;
        INGOT_UNROLL for (std::size_t i = 0; i < N; ++i) {
          a[i] = S::load(x + at + i * S::lanes);
          b[i] = S::load(y + at + i * S::lanes);
        }
        Interleaved<Arch, N> result = function(a, b);
        INGOT_UNROLL for (std::size_t i = 0; i < N; ++i) {
          S::store(to + at + i * S::lanes, result[i]);
          if constexpr (Adds) S::store(total + at + i * S::lanes, result[i] + S::load(total + at + i * S::lanes));
        }
      }
    }
    if constexpr (N > 1) {
      if (whole < size)
        in_groups<1, Adds>(x + whole, y + whole, to + whole, Adds ? total + whole : total, 1, size - whole, function);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
