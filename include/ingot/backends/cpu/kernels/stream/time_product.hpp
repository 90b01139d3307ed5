// A convolution or a dense layer with its vectors along time.
//
// A tile is a few filters by a few vectors of steps, and stays in registers for the whole depth. Each input channel is
// one load for each vector and one broadcast for each filter, so no lane is idle however few the channels are, and the
// filter is read as the model has it. A tile of filters goes through all steps before the next, whose weights follow.
#pragma once

#include <cstddef>

#include "ingot/backends/cpu/isa/barriers.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// What the loops depend on. Layers that differ only in their dilation share their code.
struct TimeProductShape {
  int filters = 0;   ///< Of one group.
  int channels = 0;  ///< Likewise.
  int groups = 0;
  int kernel = 0;
  bool has_bias = false;
  bool adds = false;
  int line_taps = 0;  ///< In an image, how many of the `kernel` taps lie in each line.
};

struct TimeProductTensors {
  const float* filter = nullptr;  // [groups, filters, kernel, channels]
  const float* bias = nullptr;    // [groups, filters]
  const float* from = nullptr;    // [groups, channels, from_pitch]
  const float* addend = nullptr;  // [groups, filters, pitch]
  float* to = nullptr;            // [groups, filters, pitch]
  std::ptrdiff_t from_pitch = 0;
  std::ptrdiff_t pitch = 0;  // Also the number of steps, in whole vectors.
  int position = 0;          // Of the first tap in a row. The others follow at the dilation, modulo the capacity.
  int dilation = 0;
  int capacity = 0;
  int line_skip = 0;  // What is added after the taps of a line.
};

template <class Arch, class P>
class TimeProduct {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

 public:
  [[gnu::always_inline]] static void run(P shape, const TimeProductTensors& tensors) {
    const std::ptrdiff_t in_wide_tiles = tensors.pitch & -(4 * S::lanes);
    for (int group = 0; group < shape->groups; ++group) {
      const float* const from = tensors.from + group * shape->channels * tensors.from_pitch;
      const int first = group * shape->filters;
      if (in_wide_tiles > 0) cover<4, true>(shape, tensors, from, first, shape->filters, 0, in_wide_tiles);
      if (in_wide_tiles < tensors.pitch)
        cover<8, false>(shape, tensors, from, first, shape->filters, in_wide_tiles, tensors.pitch);
    }
  }

 private:
  /// Does `count` filters from `first` on, in tiles of `Filters` and then of fewer.
  template <int Filters, bool IsWide>
  [[gnu::always_inline]] static void cover(P shape, const TimeProductTensors& tensors, const float* from, int first,
                                           int count, std::ptrdiff_t begin, std::ptrdiff_t end) {
    constexpr int vectors = !IsWide ? 1 : 4 * Filters + 3 <= S::registers ? 4 : 2;
    for (const int last = first + count / Filters * Filters; first < last; first += Filters) {
      for (std::ptrdiff_t step = begin; step < end; step += vectors * S::lanes) {
        tile<Filters, vectors>(shape, tensors, from + step, first, step);
      }
    }
    if constexpr (Filters > 1)
      cover<(Filters > 4 ? 4 : Filters - 1), IsWide>(shape, tensors, from, first, count % Filters, begin, end);
  }

  template <int Filters, int Vectors>
  [[gnu::always_inline]] static void tile(P shape, const TimeProductTensors& tensors, const float* from, int first,
                                          std::ptrdiff_t step) {
    const int channels = shape->channels;
    const std::ptrdiff_t depth = shape->kernel * channels;
    const std::ptrdiff_t from_pitch = tensors.from_pitch;
    const std::ptrdiff_t pitch = tensors.pitch;
    const float* addend = tensors.addend + first * pitch + step;
    Batch sums[Filters][Vectors];
    INGOT_UNROLL for (int f = 0; f < Filters; ++f, addend += pitch) {
      const Batch bias(shape->has_bias ? tensors.bias[first + f] : 0.F);
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[f][v] = shape->adds ? S::pinned(bias + S::load(addend + v * S::lanes)) : bias;
      }
    }
    const float* weights = opaque(tensors.filter + first * depth);
    int position = tensors.position;
    for (int tap = 0, line_end = shape->line_taps; tap < shape->kernel; ++tap) {
      const float* row = from + position;
      _Pragma("GCC unroll 4") for (int channel = 0; channel < channels; ++channel) {
        multiply(sums, row, weights++, depth);
        row += from_pitch;
      }
      position += tensors.dilation;
      position -= position >= tensors.capacity ? tensors.capacity : 0;
      if (tap + 1 == line_end) {
        position += tensors.line_skip;
        line_end += shape->line_taps;
      }
    }
    float* to = tensors.to + first * pitch + step;
    INGOT_UNROLL for (int f = 0; f < Filters; ++f, to += pitch) {
      INGOT_UNROLL for (int v = 0; v < Vectors; ++v) S::store(to + v * S::lanes, sums[f][v]);
    }
  }

  /// Vectors of steps stay in registers while the filters pass: all of them, or where there is no room two at a time.
  template <int Filters, int Vectors>
  [[gnu::always_inline]] static void multiply(Batch (&sums)[Filters][Vectors], const float* row, const float* weights,
                                              std::ptrdiff_t depth) {
    constexpr int together = Vectors == 1 || (Filters + 1) * Vectors < S::registers ? Vectors : 2;
    static_assert(Vectors % together == 0);
    INGOT_UNROLL for (int first = 0; first < Vectors; first += together) {
      if (first > 0) weights = opaque(weights);  // Or the compiler would keep them from the last round.
      Batch held[together];
      INGOT_UNROLL for (int v = 0; v < together; ++v) held[v] = S::pinned(S::load(row + (first + v) * S::lanes));
      INGOT_UNROLL for (int f = 0; f < Filters; ++f) {
        const Batch weight = S::pinned(Batch(weights[f * depth]));
        INGOT_UNROLL for (int v = 0; v < together; ++v) S::accumulate(sums[f][first + v], weight, held[v]);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
