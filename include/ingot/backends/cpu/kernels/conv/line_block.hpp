// One block of a 1-D convolution by Winograd's method: its two transforms, and the direct sums that replace a patch
// which an outlier would spoil. `winograd_outliers.hpp` says why.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <limits>

#include "ingot/backends/cpu/isa/lane_sums.hpp"
#include "ingot/backends/cpu/kernels/conv/line_plan.hpp"
#include "ingot/backends/cpu/kernels/conv/line_transforms.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

template <class Arch, int Count>
class LineBlock {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  using Transforms = LineTransforms<Arch, Count>;
  using Points = typename Transforms::Points;

 public:
  /// Negative inputs are multiplied by `slope` as they are read. Only the first `wanted` outputs of a line count.
  LineBlock(const LinePlan& plan, float slope, int wanted, const std::byte* packed, std::byte* scratch)
      : plan_(plan),
        layout_(plan.layout()),
        slope_(slope),
        wanted_(wanted),
        zeros_(reinterpret_cast<const float*>(packed)),
        inputs_(reinterpret_cast<float*>(scratch)),
        products_(inputs_ + layout_.used_points() * plan.input_plane()),
        outputs_(products_ + layout_.used_points() * plan.product_plane()),
        energies_(reinterpret_cast<Energies*>(outputs_ + 4 * plan.product_plane())),
        is_spoilt_(reinterpret_cast<bool*>(energies_ + plan.room + plan.halo())) {}

  const float* inputs(int point) const { return inputs_ + point * plan_.input_plane(); }
  float* products(int point) const { return products_ + point * plan_.product_plane(); }

  /// Transforms one panel of filters, which lies as [taps, channels, vectors], into a panel for each point.
  static void transform_filters(const LineLayout& layout, const float* from, int vectors, std::byte* to) {
    const std::ptrdiff_t plane = std::ptrdiff_t{layout.point.run} * vectors * S::lanes;
    for (int piece = 0; piece < layout.pieces(); ++piece) {
      const int taps = taps_in(layout, piece);
      for (std::ptrdiff_t at = 0; at < plane; at += S::lanes) {
        std::array<Batch, Count - 3> filter;
        for (int i = 0; i < Count - 3; ++i) {
          filter[i] = i < taps ? S::load(from + (4 * piece + i) * plane + at) : Batch(0.F);
        }
        const Points points = Transforms::of_filter(filter);
        for (int i = 0; i < (taps == Count - 3 ? Count : Count - 1); ++i) {
          auto* const weights = reinterpret_cast<float*>(to + i * layout.point.panel_bytes());
          S::store(weights + (i + 1 < Count ? piece * plane : 0) + at, points[i]);
        }
      }
    }
  }

  /// Transforms and screens the first `patches` of the block that starts at the output `first` of a line.
  [[gnu::noinline]] void load(const float* line, int first, int patches) {
    line_ = line;
    first_ = first;
    const int dilation = plan_.dilation();
    const int halo = plan_.halo();
    for_each_patch(patches + halo, [&](int index, int start) { energies_[index] = transform_patch(index, start); });
    for_each_patch(patches, [&](int index, int start) {
      float total = 0;
      for (int i = 0; i <= halo; i += dilation) total += energies_[index + i].total;
      is_spoilt_[index] = !is_harmless(total, energies_[index].least_window) && has_outlier(start);
    });
  }

  /// The outputs of those patches for one panel, whose products are ready, as [pixels, the plan's width].
  [[gnu::noinline, gnu::flatten]] const float* outputs(int panel, const std::byte* weights, int patches) const {
    const std::ptrdiff_t width = plan_.width();
    const std::ptrdiff_t plane = plan_.product_plane();
    const std::ptrdiff_t apart = plan_.dilation() * width;
    const int columns = layout_.point.vectors_in(panel) * S::lanes;
    const float* const bias = zeros_ + layout_.depth() + panel * width;
    const bool has_infinity = layout_.has_infinity();
    for_each_patch(patches, [&, products = products_, all = outputs_](int index, int start) {
      float* const to = all + start * width;
      if (is_spoilt_[index]) [[unlikely]]
        return sum_directly(start, weights, columns, bias, to);
      for (int c = 0; c < columns; c += S::lanes) {
        const float* from = products + index * width + c;
        Points points;
        INGOT_UNROLL for (int i = 0; i < Count; ++i) {
          points[i] = i + 1 < Count || has_infinity ? S::load(from + i * plane) : Batch(0.F);
        }
        const auto results = Transforms::to_output(points);
        const Batch shift = S::load(bias + c);
        INGOT_UNROLL for (int i = 0; i < 4; ++i) S::store(to + i * apart + c, results[i] + shift);
      }
    });
    return outputs_;
  }

 private:
  /// Sums of squares over the channels: of all pixels of a transform, and a lower bound for its patch's windows.
  struct Energies {
    float total;
    float least_window;
  };

  /// Up to 32 times the magnitude of a window, what leaks into its output is under 5e-5 of that output's size.
  static bool is_harmless(float total, float window) {
    return total <= std::min(32 * 32 * window, std::numeric_limits<float>::max());
  }

  static int taps_in(const LineLayout& layout, int piece) {
    return piece + 1 < layout.pieces() ? 4 : layout.taps - 4 * piece;
  }

  /// Calls `visit(index, start)`, where `start` is the patch's first output within the block.
  [[gnu::always_inline]] void for_each_patch(int count, const auto& visit) const {
    const int dilation = plan_.dilation();
    for (int index = 0, phase = 0; index < count; ++index) {
      visit(index, 4 * index - 3 * phase);
      phase = phase + 1 == dilation ? 0 : phase + 1;
    }
  }

  /// The `i`-th pixel that a patch reads.
  const float* pixel(int start, int i) const {
    const int position = plan_.axis().position(first_ + start, i);
    const bool is_inside = position >= 0 && position < plan_.axis().input;
    return is_inside ? line_ + std::ptrdiff_t{position} * plan_.shape.channels : zeros_;
  }

  Batch activated(Batch x) const { return simd::select(x < Batch(0.F), x * slope_, x); }

  [[gnu::flatten]] Energies transform_patch(int index, int start) const {
    const bool has_infinity = layout_.has_infinity();
    const bool has_slope = slope_ != 1;
    const std::ptrdiff_t plane = plan_.input_plane();
    float* const to = inputs_ + std::ptrdiff_t{index} * plan_.finite.line.stride;
    const float* pixels[Count];
    INGOT_UNROLL for (int i = 0; i < Count; ++i) pixels[i] = i + 1 < Count || has_infinity ? pixel(start, i) : zeros_;
    Batch squares[4] = {Batch(0.F), Batch(0.F), Batch(0.F), Batch(0.F)};  // Of pixels 1, 2 and 3, after the rest.
    S::for_each_vector(plan_.shape.channels, [&](int c, int count) __attribute__((always_inline)) {
      Points values;
      INGOT_UNROLL for (int i = 0; i < Count; ++i) values[i] = S::load(pixels[i] + c, count);
      if (has_slope) {
        INGOT_UNROLL for (int i = 0; i < Count; ++i) values[i] = activated(values[i]);
      }
      INGOT_UNROLL for (int i = 0; i < Count; ++i) {
        squares[i < 4 ? i : 0] = S::multiply_add(values[i], values[i], squares[i < 4 ? i : 0]);
      }
      const Points points = Transforms::of_input(values);
      INGOT_UNROLL for (int i = 0; i < Count; ++i) {
        if (i + 1 < Count || has_infinity) S::store(to + i * plane + c, points[i]);
      }
    });
    float sums[S::lanes];
    S::store(sums, sums_of_four<Arch>(squares));
    // Every window of four taps or more holds pixel 3.
    return {(sums[0] + sums[1]) + (sums[2] + sums[3]),
            Count == 8 ? sums[3] : std::min(std::min(sums[1], sums[2]), sums[3])};
  }

  /// The full test, for a patch that fails the screen.
  [[gnu::noinline]] bool has_outlier(int start) const {
    float total = 0;
    float windows[4] = {};
    for (int i = 0; i < layout_.reach(); ++i) {
      Batch squares(0.F);
      for (int c = 0; c < plan_.shape.channels; c += S::lanes) {
        const Batch value = activated(S::load(pixel(start, i) + c, plan_.shape.channels - c));
        squares = S::multiply_add(value, value, squares);
      }
      const float energy = S::reduce(squares, std::plus<>());
      total += energy;
      for (int out = std::max(0, i - layout_.taps + 1); out <= std::min(i, 3); ++out) windows[out] += energy;
    }
    for (int out = 0; out < 4 && first_ + start + out * plan_.dilation() < wanted_; ++out) {
      if (!is_harmless(total, windows[out])) return true;
    }
    return false;
  }

  /// The filter is worked back out of its transform, so that it need not be packed twice.
  [[gnu::noinline]] void sum_directly(int start, const std::byte* weights, int columns, const float* bias,
                                      float* to) const {
    const int channels = plan_.shape.channels;
    for (int column = 0; column < columns; column += S::lanes) {
      Batch sums[4];
      for (Batch& sum : sums) sum = S::load(bias + column);
      for (int piece = 0; piece < layout_.pieces(); ++piece) {
        const int taps = taps_in(layout_, piece);
        const float* pixels[Count];
        for (int i = 0; i < Count; ++i) pixels[i] = pixel(start, 4 * piece + i);
        for (int c = 0; c < channels; ++c) {
          const auto point = [&](int i, std::ptrdiff_t row) {
            const auto* panel = reinterpret_cast<const float*>(weights + i * layout_.point.panel_bytes());
            return S::load(panel + row * columns + column);
          };
          Points points;
          INGOT_UNROLL for (int i = 0; i + 1 < Count; ++i) points[i] = point(i, piece * channels + c);
          points[Count - 1] = taps == Count - 3 ? point(Count - 1, c) : Batch(0.F);
          const auto filter = Transforms::to_filter(points);
          for (int tap = 0; tap < taps; ++tap) {
            INGOT_UNROLL for (int i = 0; i < 4; ++i) {
              sums[i] = S::multiply_add(activated(Batch(pixels[i + tap][c])), filter[tap], sums[i]);
            }
          }
        }
      }
      for (int i = 0; i < 4; ++i) S::store(to + i * plan_.dilation() * plan_.width() + column, sums[i]);
    }
  }

  const LinePlan& plan_;
  LineLayout layout_;
  float slope_;
  int wanted_;
  const float* zeros_;  // One pixel, and then the bias.
  float* inputs_;
  float* products_;
  float* outputs_;
  Energies* energies_;
  bool* is_spoilt_;
  const float* line_ = nullptr;
  int first_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
