// Finds the patches that Winograd's method would spoil, and sums those directly.
//
// F(4, 3) mixes each pixel into outputs whose windows do not hold it, and relies on its share to cancel. Rounding
// leaves up to 1.4e-6 of it, which shows beside a no-data value such as 65,535, and nothing cancels a NaN or an
// infinity. F(2, 3) keeps each pixel to its own outputs, but may turn an infinity there into NaN.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <limits>

#include "ingot/backends/cpu/gemm/packing.hpp"
#include "ingot/backends/cpu/isa/lane_sums.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_patches.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_transforms.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A cheap test that the input transform makes in passing. An *energy* is a sum of squares over the channels.
///
/// Each output's window holds one of four pixels near the centre, so their energies bound the windows' from below. The
/// transform's second point of a row has all of its four inner pixels, with factors of 1 and 4 that no set of equal
/// values cancels, so those points and the outer pixels bound any outlier from above.
template <class Arch, int M>
class OutlierScreen {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;

 public:
  [[gnu::always_inline]] OutlierScreen(const typename Patch<M>::Pixels& pixels, Size2d outputs) {
    if constexpr (M == 4) {
      const auto place = [](int count, int side) { return count == 4 ? 2 + side : count == 3 ? 2 : 1; };
      INGOT_UNROLL for (int i = 0; i < 4; ++i) {
        centres_[i] = pixels[place(outputs.height, i / 2)][place(outputs.width, i % 2)];
      }
    }
  }

  /// For each row of each vector of channels. A corner reaches only the output that reads it.
  [[gnu::always_inline]] void add_row(int row, Batch first, Batch second_point, Batch last) {
    inner_ = S::multiply_add(second_point, second_point, inner_);
    if (row > 0 && row <= M) outer_ = S::multiply_add(first, first, S::multiply_add(last, last, outer_));
  }

  /// For each vector of channels.
  [[gnu::always_inline]] void add_centres([[maybe_unused]] int channel, [[maybe_unused]] int count) {
    if constexpr (M == 4) {
      INGOT_UNROLL for (int i = 0; i < 4; ++i) {
        const Batch value = S::load(centres_[i] + channel, count);
        energies_[i] = S::multiply_add(value, value, energies_[i]);
      }
    }
  }

  [[gnu::always_inline]] bool passes() const {
    const Batch upper = inner_ + outer_;
    if constexpr (M == 2) return simd::all(upper <= Batch(std::numeric_limits<float>::max()));
    // With nine like pixels in a window, this is the ratio of `has_outlier`. An even patch comes to about 250.
    constexpr float ratio = 8192;
    Batch margins[4];
    INGOT_UNROLL for (int i = 0; i < 4; ++i) margins[i] = S::multiply_add(energies_[i], Batch(ratio), -upper);
    return simd::all(sums_of_four<Arch>(margins) >= Batch(0.F));
  }

 private:
  const float* centres_[4] = {};
  Batch energies_[4] = {Batch(0.F), Batch(0.F), Batch(0.F), Batch(0.F)};
  Batch inner_ = Batch(0.F);
  Batch outer_ = Batch(0.F);
};

/// The full test, for a patch that fails the screen: whether it is not finite, or has 32 times the magnitude of one of
/// its windows. Up to that ratio, what leaks into an output is under 5e-5 of its own size.
template <class Arch, int M>
[[gnu::noinline]] bool has_outlier(const WinogradPlan& plan, Patch<M> patch, const float* images, const float* zeros) {
  using S = Simd<Arch>;
  constexpr int span = M + 2;
  const int channels = plan.shape.channels;
  float energies[span * span] = {};
  float total = 0;
  patch.for_each_piece(plan.shape.window, plan.pieces(), images, zeros, [&](const auto& pixels, int /*place*/) {
    for (int i = 0; i < span * span; ++i) {
      typename S::Batch squares(0.F);
      for (int c = 0; c < channels; c += S::lanes) {
        const auto value = S::load(pixels[i / span][i % span] + c, channels - c);
        squares = S::multiply_add(value, value, squares);
      }
      const float energy = S::reduce(squares, std::plus<>());
      energies[i] += energy;
      total += energy;
    }
  });
  if (!(total <= std::numeric_limits<float>::max())) return true;
  const Size2d outputs = patch.outputs(plan.shape.window);
  for (int i = 0; M == 4 && i < outputs.height * outputs.width; ++i) {
    const float* corner = energies + i / outputs.width * span + i % outputs.width;
    float window = 0;
    for (int tap = 0; tap < 9; ++tap) window += corner[tap / 3 * span + tap % 3];
    if (total > 32 * 32 * window) return true;
  }
  return false;
}

/// Adds the direct sums of the piece at `place` to a patch's outputs, for one vector of filters. The filter is worked
/// back out of its transform, whose points lie `point_bytes` apart, so that it need not be packed twice.
template <InstructionTrait I, int M, class Batch>
[[gnu::noinline, gnu::flatten]] void add_direct_sums(const typename Patch<M>::Pixels& pixels, int place, int channels,
                                                     const std::byte* panel, std::ptrdiff_t point_bytes, int vector,
                                                     int vectors, std::array<Batch, M> (&outputs)[M]) {
  using Transforms = WinogradTransforms<typename I::Arch, M>;
  for (int c = 0; c < channels; ++c) {
    std::array<Batch, 3> lines[4];
    for (int i = 0; i < 4; ++i) {
      const auto point = [&](int j) {
        const std::byte* own = panel + ((i < 3 ? i : M + 1) * (M + 2) + j) * point_bytes;
        return load_weights<I>(reinterpret_cast<const typename I::B*>(own), place + c, vector, vectors);
      };
      lines[i] = Transforms::to_filter(point(0), point(1), point(2), point(M + 1));
    }
    for (int x = 0; x < 3; ++x) {
      const auto taps = Transforms::to_filter(lines[0][x], lines[1][x], lines[2][x], lines[3][x]);
      INGOT_UNROLL for (int i = 0; i < M * M; ++i) {
        Batch& sum = outputs[i / M][i % M];
        INGOT_UNROLL for (int y = 0; y < 3; ++y) {
          sum = Simd<typename I::Arch>::multiply_add(Batch(pixels[i / M + y][i % M + x][c]), taps[y], sum);
        }
      }
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
