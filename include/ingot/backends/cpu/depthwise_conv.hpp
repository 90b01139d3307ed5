// Depthwise convolution, vectorised across channels.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "ingot/backends/cpu/cache.hpp"
#include "ingot/backends/cpu/conv_shape.hpp"
#include "ingot/backends/cpu/finish.hpp"
#include "ingot/backends/cpu/window_taps.hpp"

namespace ingot::detail::cpu {

/// A strip of output pixels that is computed at once, for one vector of channels.
struct Strip {
  int pixels = 8;
  /// With these two known, a row of the filter stays in registers and each input is loaded once for all its taps.
  /// They are zero in the general form, which loads for each tap.
  int taps = 0;
  int stride = 0;

  constexpr bool operator==(const Strip&) const = default;
};

inline constexpr auto all_strips = [] {
  constexpr Strip forms[] = {{0, 0, 0}, {0, 3, 1}, {0, 3, 2}, {0, 5, 1}, {0, 5, 2}, {0, 7, 1}};
  constexpr int lengths[] = {4, 7, 8};
  std::array<Strip, std::size(forms) * std::size(lengths)> strips{};
  for (int next = 0; const Strip& form : forms) {
    for (const int pixels : lengths) strips[next++] = {pixels, form.taps, form.stride};
  }
  return strips;
}();

/// A unit of work is one row of the output.
struct DepthwiseConv {
  ConvShape shape = {};
  int lanes = 1;
  Strip strip = {};
  Epilogue epilogue = {};

  static constexpr DepthwiseConv of(Machine machine, const ConvShape& shape, const Epilogue& epilogue) {
    const WindowAxis& columns = shape.window.columns;
    const auto cost = [&](const Strip& strip) {
      return std::int64_t{divide_up(columns.output, strip.pixels)} * (strip.pixels + 2) * (strip.taps > 0 ? 1 : 4);
    };
    const bool can_slide = columns.dilation == 1 && shape.filters == shape.channels;
    Strip best = all_strips[0];
    for (const Strip& strip : all_strips) {
      const bool fits =
          strip.taps == 0 || (can_slide && strip.taps == columns.kernel && strip.stride == columns.stride);
      if (fits && cost(strip) < cost(best)) best = strip;
    }
    return {shape, machine.lanes, best, epilogue};
  }

  constexpr int taps() const { return shape.window.rows.kernel * shape.window.columns.kernel; }
  constexpr int units() const { return shape.batch * shape.window.rows.output; }
  constexpr std::int64_t cycles() const {
    return std::int64_t{shape.batch} * shape.pixels() * divide_up(shape.filters, lanes) * (taps() + 2);
  }
  constexpr std::size_t packed_size() const { return std::size_t{1} * round_up(shape.filters, lanes) * (1 + taps()); }
  constexpr KernelInfo info() const {
    return {strip.taps > 0 ? "depthwise" : "depthwise-general", strip.pixels, lanes, 0, operand_mask(epilogue)};
  }
  constexpr unsigned packed_inputs() const { return shape.weight_inputs(); }

  /// For each vector of channels: the bias, then the taps.
  template <class Arch>
  void pack(Constants constants, float* to) const {
    std::fill_n(to, packed_size(), 0.F);
    for (int filter = 0; filter < shape.filters; ++filter) {
      float* lane = to + std::ptrdiff_t{filter / lanes} * lanes * (1 + taps()) + filter % lanes;
      if (shape.has_bias) lane[0] = constants[2].ref().as()[filter];
      for (int tap = 0; tap < taps(); ++tap) lane[(1 + tap) * lanes] = constants[1].ref().as()[filter * taps() + tap];
    }
  }

  template <class Arch, class P>
  static void run(P conv, const float* packed, const KernelCall& call, int begin, int end, float* scratch);
};

template <class Arch, Strip T>
class DepthwiseRows {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  using Sums = Accumulators<Arch, T.pixels, 1>;

 public:
  template <class P>
  [[gnu::noinline, gnu::flatten]] static void run(P conv, const float* packed, const float* images,
                                                  const Target& target, int begin, int end) {
    const ConvShape shape = conv->shape;
    const WindowAxis& rows = shape.window.rows;
    const WindowAxis& columns = shape.window.columns;
    for (int unit = begin; unit < end; ++unit) {
      const int y = unit % rows.output;
      const float* image = images + unit / rows.output * shape.image_size();
      const Taps inside = taps_within(rows, y, 0, rows.input);
      // A strip touches a few bytes in each of many pixels, which hardware prefetchers do not follow.
      Prefetcher next_input{
          image, std::ptrdiff_t{rows.position(y, rows.kernel - 1) + 1} * columns.input * shape.channels, line_values};
      Prefetcher next_output{target.output, std::ptrdiff_t{unit + 1} * columns.output * shape.filters, line_values};
      for (int x = 0; x < columns.output; x += T.pixels) {
        const float* weights = packed;
        for (int filter = 0; filter < shape.filters; filter += S::lanes, weights += (1 + conv->taps()) * S::lanes) {
          const int count = part_inside(shape.filters, filter, S::lanes);
          if (T.taps > 0 && exceeds_cache(shape.image_size())) {
            constexpr int lines = divide_up(T.pixels * S::lanes, line_values);
            INGOT_UNROLL for (int i = 0; i < lines * T.stride * T.stride; ++i) next_input.fetch();
            INGOT_UNROLL for (int i = 0; i < lines; ++i) next_output.fetch();
          }
          Sums sums;
          INGOT_UNROLL for (int r = 0; r < T.pixels; ++r) sums.at[r][0] = S::load(weights);
          _Pragma("GCC unroll 1") for (int i = inside.begin; i < inside.end; ++i) {
            const float* line = image + rows.position(y, i) * columns.input * shape.channels;
            const float* taps = weights + (1 + i * columns.kernel) * S::lanes;
            if constexpr (T.taps == 0) {
              add_general(sums, shape, line, taps, x, filter, count);
            } else if (count == S::lanes) {
              add_sliding<P::is_fixed>(sums, shape, line + filter, taps, x, S::lanes);
            } else {
              add_sliding<P::is_fixed>(sums, shape, line + filter, taps, x, count);
            }
          }
          sums.finish(part<&DepthwiseConv::epilogue>(conv), target,
                      {unit * columns.output + x, filter, part_inside(columns.output, x, T.pixels), count});
        }
      }
    }
  }

 private:
  template <bool IsFixed>
  [[gnu::always_inline]] static void add_sliding(Sums& sums, const ConvShape& shape, const float* line,
                                                 const float* taps, int x, int count) {
    const WindowAxis& columns = shape.window.columns;
    const int start = columns.position(x, 0);
    const int last_start = columns.position((columns.output - 1) / T.pixels * T.pixels, 0);
    Batch weights[T.taps];
    INGOT_UNROLL for (int tap = 0; tap < T.taps; ++tap) weights[tap] = S::pinned(S::load(taps + tap * S::lanes));
    std::ptrdiff_t at = std::ptrdiff_t{start} * shape.channels;
    INGOT_UNROLL for (int j = 0; j < (T.pixels - 1) * T.stride + T.taps; ++j, at += shape.channels) {
      // With fixed shapes, only the positions that are in the padding for the first or last strip keep their test.
      const bool always_inside = IsFixed && j >= columns.before && last_start + j < columns.input;
      const bool inside = always_inside || static_cast<unsigned>(start + j) < static_cast<unsigned>(columns.input);
      const Batch value = S::pinned(inside ? S::load(line + at, count) : Batch(0.F));
      INGOT_UNROLL for (int tap = 0; tap < T.taps; ++tap) {
        const int r = (j - tap) / T.stride;
        if (j < tap || (j - tap) % T.stride != 0 || r >= T.pixels) continue;
        sums.at[r][0] = S::pinned(S::multiply_add(value, weights[tap], sums.at[r][0]));
      }
    }
  }

  [[gnu::always_inline]] static void add_general(Sums& sums, const ConvShape& shape, const float* line,
                                                 const float* taps, int x, int filter, int count) {
    const WindowAxis& columns = shape.window.columns;
    const int multiplier = shape.filters / shape.channels;
    for (int tap = 0; tap < columns.kernel; ++tap) {
      const Batch weight = S::load(taps + tap * S::lanes);
      INGOT_UNROLL for (int r = 0; r < T.pixels; ++r) {
        const std::ptrdiff_t position = columns.position(x, tap) + std::ptrdiff_t{r} * columns.stride;
        if (position < 0 || position >= columns.input) continue;
        const float* pixel = line + position * shape.channels;
        const Batch value =
            multiplier == 1 ? S::load(pixel + filter, count) : repeated(pixel, filter, count, multiplier);
        sums.at[r][0] = S::multiply_add(value, weight, sums.at[r][0]);
      }
    }
  }

  /// The input channel of each of `count` filters.
  [[gnu::noinline]] static Batch repeated(const float* pixel, int filter, int count, int multiplier) {
    float values[S::lanes] = {};
    const float* channel = pixel + filter / multiplier;
    for (int lane = 0, used = filter % multiplier; lane < count; ++lane) {
      values[lane] = *channel;
      if (++used == multiplier) {
        used = 0;
        ++channel;
      }
    }
    return S::load(values);
  }
};

constexpr Strip strip_of(const DepthwiseConv& conv) { return conv.strip; }

template <class Arch, class P>
void DepthwiseConv::run(P conv, const float* packed, const KernelCall& call, int begin, int end, float* /*scratch*/) {
  const auto rows =
      select_kernel<strip_of, all_strips>(conv, []<Strip T>() { return &DepthwiseRows<Arch, T>::template run<P>; });
  rows(conv, packed, call.inputs[0].as(), target_of(conv->epilogue, call), begin, end);
}

}  // namespace ingot::detail::cpu
