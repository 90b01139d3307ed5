// The depthwise window that slides along two rows of the output at once, with its weights in registers.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/epilogue/epilogue.hpp"
#include "ingot/backends/cpu/isa/cache.hpp"
#include "ingot/backends/cpu/isa/machine.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

struct SlidingForm {
  int taps = 3;  ///< Along each axis.
  int stride = 1;
  int sides = 2;        ///< Of the bounds.
  bool narrow = false;  ///< The channels do not fill one vector.

  constexpr bool operator==(const SlidingForm&) const = default;
};

/// Larger windows have so many multiplies that it is not worth a kernel to save their comparisons.
INGOT_HIDDEN inline constexpr std::array<SlidingForm, 11> all_sliding_forms{{{3, 1, 0},
                                                                             {3, 1, 1},
                                                                             {3, 1},
                                                                             {3, 2, 0},
                                                                             {3, 2, 1},
                                                                             {3, 2},
                                                                             {5, 1},
                                                                             {5, 2},
                                                                             {7, 1},
                                                                             {3, 1, 2, true},
                                                                             {3, 2, 2, true}}};

/// Some channels of the rows that a pair of output rows reads and writes.
struct SlidingRows {
  static constexpr int most_lines = 8;

  const float* lines[most_lines] = {};  ///< Null in the padding.
  int input_stride = 0;                 ///< Between pixels.
  void* outputs[2] = {};                ///< Equal if there is only one row left.
  int output_stride = 0;
  const float* weights = nullptr;
  int channels = 0;  ///< If they are no whole vectors, the last vector overlaps the one before it.
  bool prefetches = false;
  Prefetcher next_input = {};  ///< Stepping by `prefetch_step`, these two cover the next pair's rows.
  Prefetcher next_output = {};
};

struct Sliding {
  Window window = {};
  int channels = 1;
  int lanes = 1;
  SlidingForm form = {};
  Bounds bounds = {};

  static constexpr Sliding of(const Machine& machine, const Window& window, int channels, Bounds bounds) {
    const bool narrow = channels < machine.lanes;
    const int taps = window.rows.kernel;
    return {window,
            channels,
            machine.lanes,
            {taps, window.rows.stride, taps == 3 && !narrow ? bounds.sides() : 2, narrow},
            bounds};
  }

  static constexpr bool takes(const Machine& machine, const Window& window, int channels) {
    const auto& [rows, columns] = window;
    return rows.kernel == columns.kernel && rows.stride == columns.stride && rows.dilation == 1 &&
           columns.dilation == 1 && std::ranges::count(all_sliding_forms, of(machine, window, channels, {}).form) > 0;
  }

  static constexpr SlidingForm form_of(const Sliding& sliding) { return sliding.form; }

  constexpr int pairs() const { return divide_up(window.rows.output, 2); }
  constexpr int rows_in(int pair) const { return std::min(2, window.rows.output - 2 * pair); }
  /// The input rows that a pair reads, which may lie in the padding, are from the first up to the end.
  constexpr int first_line(int pair) const { return window.rows.position(2 * pair, 0); }
  constexpr int end_line(int pair) const { return window.rows.position(2 * pair + rows_in(pair) - 1, form.taps); }

  constexpr int prefetch_step() const { return std::min(2 * lanes, line_values); }

  /// The packed values before a channel that starts a vector.
  constexpr int weights_before(int channel) const { return channel * (1 + form.taps * form.taps); }
  constexpr std::size_t packed_size() const { return weights_before(round_up(channels, lanes)); }
  /// For one image.
  constexpr std::int64_t cycles() const {
    return std::int64_t{pairs()} * divide_up(channels, lanes) * (window.columns.output + 3) *
           (form.taps * form.taps + 3);
  }

  /// For each vector of channels: the bias, then the taps. The channels from `filters` on are zero.
  void pack(const float* filter, const float* bias, int filters, float* to) const {
    const int taps = form.taps * form.taps;
    std::fill_n(to, packed_size(), 0.F);
    for (int start = 0; start < channels; start += lanes, to += weights_before(lanes)) {
      const int first = std::max(0, std::min(start, channels - lanes));
      for (int lane = 0; lane < lanes && first + lane < filters; ++lane) {
        if (bias != nullptr) to[lane] = bias[first + lane];
        for (int tap = 0; tap < taps; ++tap) to[(1 + tap) * lanes + lane] = filter[(first + lane) * taps + tap];
      }
    }
  }

  /// Points `rows` at the input rows of a pair, where `line_at(y)` gives a row that is inside the image.
  void find_lines(int pair, SlidingRows& rows, const auto& line_at) const {
    const int end = std::min(end_line(pair), window.rows.input);
    for (int i = 0, y = first_line(pair); i < form.taps + form.stride; ++i, ++y) {
      rows.lines[i] = y >= 0 && y < end ? line_at(y) : nullptr;
    }
  }
};

/// Each input is loaded once, and is added to all the outputs that are still open in both rows. The outputs are `To`.
template <class Arch, SlidingForm F, class To>
class Slider {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  static constexpr int open = divide_up(F.taps, F.stride);
  static constexpr int height = 2 * open + 4 <= S::registers ? 2 : 1;
  static constexpr int lines = F.taps + (height - 1) * F.stride;
  static constexpr int fetches = divide_up(height * S::lanes, line_values);
  static constexpr bool resident = F.taps == 3;
  /// On x86 the sums move on from register to register for free. On Arm a move takes the place of a multiply, so the
  /// loop is unrolled, and the registers take turns.
  static constexpr int turns = INGOT_HAS(INGOT_NEON) != 0 && resident ? open : 1;

 public:
  [[gnu::noinline, gnu::flatten]] static void run(const Sliding& sliding, SlidingRows& rows) {
    const float* weights = rows.weights;
    for (int start = 0; start < rows.channels; start += S::lanes, weights += (1 + F.taps * F.taps) * S::lanes) {
      const int channel = F.narrow ? 0 : std::min(start, rows.channels - S::lanes);
      for (int row = 0; row < (rows.outputs[0] == rows.outputs[1] ? 1 : 2); row += height) {
        slide(sliding, rows, weights, row, channel);
      }
    }
  }

 private:
  INGOT_HIDDEN [[gnu::always_inline]] static void slide(const Sliding& sliding, SlidingRows& rows, const float* packed,
                                                        int row, int channel) {
    static constexpr float zeros[S::lanes] = {};
    const float* from[lines];
    std::ptrdiff_t steps[lines];
    INGOT_UNROLL for (int j = 0; j < lines; ++j) {
      const float* line = rows.lines[row * F.stride + j];
      from[j] = line != nullptr ? line + channel : zeros;
      steps[j] = line != nullptr ? rows.input_stride : 0;
    }
    To* to[height];
    Batch sums[height][open];
    INGOT_UNROLL for (int r = 0; r < height; ++r) {
      to[r] = static_cast<To*>(rows.outputs[row + r]) + channel;
      INGOT_UNROLL for (int n = 0; n < open; ++n) sums[r][n] = Batch(0.F);
    }
    Batch weights[9];
    if constexpr (resident) {
      INGOT_UNROLL for (int i = 0; i < 9; ++i) weights[i] = S::load(packed + (1 + i) * S::lanes);
    }
    const int count = F.narrow ? rows.channels : S::lanes;
    const std::ptrdiff_t output_stride = rows.output_stride;
    const auto width = static_cast<unsigned>(sliding.window.columns.input);
    const int outputs = sliding.window.columns.output;
    int column = -sliding.window.columns.before;
    // Arm has the registers for these, and no broadcast as an operand.
    const Bounds own_bounds = sliding.bounds;
    const Bounds& bounds = INGOT_HAS(INGOT_NEON) != 0 ? own_bounds : sliding.bounds;
    const auto advance = [&](int x, int turn) __attribute__((always_inline)) {
      const auto place = [turn](int age) __attribute__((always_inline)) { return (age + open - turn) % open; };
      INGOT_UNROLL for (int r = 0; r < height; ++r) {
        INGOT_UNROLL for (int n = open - 1; n > 0; --n) sums[r][n] = sums[r][turns == 1 ? n - 1 : n];
        sums[r][place(0)] = S::load(packed);
      }
      INGOT_UNROLL for (int phase = 0; phase < F.stride; ++phase) {
        if (static_cast<unsigned>(column++) >= width) [[unlikely]]
          continue;
        INGOT_UNROLL for (int j = 0; j < lines; ++j) {
          const Batch value = S::pinned(F.narrow ? S::load_masked(from[j], count) : S::load(from[j]));
          from[j] += steps[j];
          INGOT_UNROLL for (int k = 0; k < height * open; ++k) {
            const int r = k / open;
            const int n = open - 1 - k % open;
            const int i = j - r * F.stride;
            const int tap = n * F.stride + phase;
            if (i < 0 || i >= F.taps || tap >= F.taps) continue;
            const Batch weight =
                resident ? weights[i * F.taps + tap] : S::load(packed + (1 + i * F.taps + tap) * S::lanes);
            S::accumulate(sums[r][place(n)], value, weight);
          }
        }
      }
      if (x < 0) [[unlikely]]
        return;
      if (rows.prefetches) {
        INGOT_UNROLL for (int i = 0; i < fetches * F.stride * F.stride; ++i) rows.next_input.fetch();
        INGOT_UNROLL for (int i = 0; i < fetches; ++i) rows.next_output.fetch();
      }
      INGOT_UNROLL for (int r = height - 1; r >= 0; --r) {  // The first row last, in case there is no second.
        Batch result = sums[r][place(open - 1)];
        if constexpr (F.sides > 0) result = S::at_least(result, Batch(bounds.low));
        if constexpr (F.sides > 1) result = S::at_most(result, Batch(bounds.high));
        NarrowFloats<Arch>::store(to[r], result, count);
        to[r] += output_stride;
      }
    };
    _Pragma("GCC unroll 1") for (int x = 1 - open; x < outputs; x += turns) {
      advance(x, 0);
      INGOT_UNROLL for (int turn = 1; turn < turns; ++turn) {
        if (x + turn == outputs) return;
        advance(x + turn, turn);
      }
    }
  }
};

template <class Arch, class To = float, class P>
auto slider_for(P sliding) {
  return select_kernel<Sliding::form_of, all_sliding_forms>(sliding,
                                                            []<SlidingForm F>() { return &Slider<Arch, F, To>::run; });
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
