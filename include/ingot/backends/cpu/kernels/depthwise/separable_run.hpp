// Runs a separable block: the expansion, the sliding window and the projection in turn.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/gemm/balance_rows.hpp"
#include "ingot/backends/cpu/gemm/multiplier.hpp"
#include "ingot/backends/cpu/kernels/depthwise/separable.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// Rounds rows of `depth` values to 16 bits, and fills each up to `to_stride` with zeros.
template <class Arch, class To>
[[gnu::noinline, gnu::flatten]] void round_rows(const float* from, int rows, int depth, int stride, To* to,
                                                int to_stride) {
  using N = NarrowFloats<Arch>;
  constexpr int lanes = Simd<Arch>::lanes;
  if (depth == stride && stride == to_stride) return N::convert(from, to, rows * depth);
  for (; rows > 0; --rows, from += stride, to += to_stride) {
    for (int i = 0; i < to_stride; i += 2 * lanes) {
      N::store(to + i, N::load(from + i, depth - i), N::load(from + i + lanes, depth - i - lanes), to_stride - i);
    }
  }
}

/// One thread's run of a block's units.
template <InstructionTrait I, class P>
class SeparableRun {
  using Arch = typename I::Arch;
  using A = typename I::A;

 public:
  SeparableRun(P block, const std::byte* packed, const KernelCall& call, float* scratch)
      : block_(block),
        expand_(part<&SeparableRows::expansion>(block)),
        project_(part<&SeparableRows::projection>(block)),
        slide_(slider(block)),
        target_(target_of(projects() ? block->projection.epilogue : block->after_depthwise, call)),
        images_(call.inputs[0].as()),
        packed_(packed),
        rings_(scratch),
        pair_(scratch + block->rings_size()),
        rounded_(reinterpret_cast<A*>(pair_ + block->pair_size())) {
    // What a step reads beyond the channels must not be NaN.
    if (into_16_bits() && block->projection.weights.padded_depth() > sliding().channels) {
      std::fill_n(pair_, block->pair_size(), 0.F);
    }
  }

  /// `follows` says that the unit before was of the same image.
  void whole_slice(int image, int slice, bool follows) {
    const Gemm& gemm = block_->expansion;
    if (!follows) whole_image_ = operand(gemm, input_line(image, 0), block_->input_channels, 0);
    Prefetcher unused;
    expand_(expansion_work(slice, whole_image_), {rings_}, 0, gemm.tiling.tiles, unused);
    for (int pair = 0; pair < sliding().pairs(); ++pair) slide_slice(image, pair, slice, rings_);
    const int pixels = sliding().window.rows.output * width();
    apply_depthwise_epilogue(target_, {image * pixels, slice * block_->slice_width(), pixels, slice_channels(slice)});
  }

  /// `follows` says that the rings still hold the rows of the pair before.
  void pair_of_rows(int image, int pair, bool follows) {
    // The last product fetches the next pair's input. Without a projection the output is the larger, and goes first.
    const int lines = 2 * sliding().form.stride;
    const int row_values = sliding().window.columns.input * block_->input_channels;
    const auto spread = [](const float* base, std::ptrdiff_t offset, std::int64_t values, std::int64_t fetches) {
      const std::int64_t step = divide_up(values, std::max<std::int64_t>(fetches, 1));
      return Prefetcher(base, offset, std::min<std::int64_t>(step, line_values));
    };
    Prefetcher ahead =
        projects() ? spread(input_line(image, 0), std::ptrdiff_t{sliding().end_line(pair)} * row_values,
                            lines * row_values, 2 * block_->projection.fetches())
                   : spread(target_.output, std::ptrdiff_t{first_pixel(image, pair) + 2 * width()} * sliding().channels,
                            2 * width() * sliding().channels, lines * block_->expansion.fetches());
    if (block_->layer.expanded > 0) {
      Prefetcher idle(packed_);
      const int first = std::max(0, follows ? sliding().end_line(pair - 1) : sliding().first_line(pair));
      const int end = std::min(sliding().end_line(pair), sliding().window.rows.input);
      const A* inputs[SlidingRows::most_lines];
      for (int y = first; y < end; ++y) {
        inputs[y - first] = operand(block_->expansion, input_line(image, y), block_->input_channels, y - first);
      }
      for (int slice = 0; slice < block_->slices(); ++slice) {
        float* ring = rings_ + slice * block_->ring_rows() * block_->line_size();
        for (int y = first; y < end; ++y) {
          expand_(expansion_work(slice, inputs[y - first]), {ring + offset_in_ring(y)}, 0,
                  block_->expansion.tiling.tiles, projects() ? idle : ahead);
        }
        slide_slice(image, pair, slice, ring);
      }
    } else {
      sliding().find_lines(pair, rows_, [&](int y) { return input_line(image, y); });
      slide(image, pair, 0, block_->input_channels, block_->input_channels);
    }
    const int pixels = sliding().rows_in(pair) * width();
    if (!projects())
      return apply_depthwise_epilogue(target_, {first_pixel(image, pair), 0, pixels, sliding().channels});
    apply_depthwise_epilogue({pair_}, {0, 0, pixels, sliding().channels});
    const Gemm& gemm = block_->projection;
    const int stride = block_->after_depthwise.output_stride;
    for (int pixel = 0; pixel < pixels; pixel += width()) {
      project_({.a = into_16_bits() ? reinterpret_cast<A*>(pair_) + pixel * gemm.line.stride
                                    : operand(gemm, pair_ + pixel * stride, stride, 0),
                .panel = packed_ + block_->projection_offset(),
                .panels = gemm.weights.panels(),
                .first_row = first_pixel(image, pair) + pixel},
               target_, 0, gemm.tiling.tiles, ahead);
    }
  }

 private:
  static auto slider(P block) {
    constexpr bool may_round = !std::is_same_v<A, float>;
    return select_kernel<SeparableRows::slides_into_16_bits, std::array{false, may_round}>(block, []<bool Rounds>() {
      return &slider_for<Arch, std::conditional_t<Rounds, A, float>, decltype(part<&SeparableRows::sliding>(P{}))>;
    })(part<&SeparableRows::sliding>(block));
  }

  bool into_16_bits() const { return !std::is_same_v<A, float> && SeparableRows::slides_into_16_bits(*block_); }
  bool projects() const { return block_->layer.filters > 0; }
  const Sliding& sliding() const { return block_->sliding; }
  int width() const { return sliding().window.columns.output; }
  int first_pixel(int image, int pair) const { return (image * sliding().window.rows.output + 2 * pair) * width(); }
  int offset_in_ring(int y) const { return y % block_->ring_rows() * block_->line_size(); }
  int slice_channels(int slice) const {
    return std::min(block_->slice_width(), sliding().channels - slice * block_->slice_width());
  }
  const float* input_line(int image, int y) const {
    return images_ +
           (image * sliding().window.rows.input + y) * sliding().window.columns.input * block_->input_channels;
  }

  /// A GEMM's rows as the instruction takes them: where they are, or rounded into the `place`-th part of scratch.
  const A* operand([[maybe_unused]] const Gemm& gemm, const float* rows, [[maybe_unused]] int stride,
                   [[maybe_unused]] int place) const {
    if constexpr (I::info.pairs) {
      balance::rows<Arch>(gemm.weights, packed_, rows, stride, gemm.tiling.rows, rounded_ + line_values);
      return rounded_ + line_values;
    } else if constexpr (std::is_same_v<A, float>) {
      return rows;
    } else {
      A* const to = rounded_ + place * SeparableRows::rounded_size(gemm);
      round_rows<Arch>(rows, gemm.tiling.rows, gemm.weights.run, stride, to, gemm.line.stride);
      return to;
    }
  }

  PanelWork expansion_work(int slice, const A* from) const {
    return {.a = from,
            .panel = packed_ + block_->prefix_bytes() + slice * block_->expansion.weights.panel_bytes(),
            .panel_index = slice,
            .first_column = -slice * block_->slice_width()};
  }

  void slide_slice(int image, int pair, int slice, const float* ring) {
    sliding().find_lines(pair, rows_, [&](int y) { return ring + offset_in_ring(y); });
    slide(image, pair, slice * block_->slice_width(), slice_channels(slice), block_->slice_width());
  }

  void slide(int image, int pair, int first_channel, int channels, int input_stride) {
    const auto write_to = [&](auto* pixels, int stride) {
      rows_.output_stride = stride;
      rows_.outputs[0] = pixels + first_channel;
      rows_.outputs[1] = pixels + first_channel + (sliding().rows_in(pair) - 1) * width() * stride;
    };
    if (const int stride = block_->after_depthwise.output_stride; !into_16_bits()) {
      write_to(projects() ? pair_ : target_.output + first_pixel(image, pair) * stride, stride);
    } else {
      write_to(reinterpret_cast<A*>(pair_), block_->projection.line.stride);
    }
    rows_.input_stride = input_stride;
    rows_.weights =
        reinterpret_cast<const float*>(packed_ + block_->expansion_bytes()) + sliding().weights_before(first_channel);
    rows_.channels = channels;
    slide_(sliding(), rows_);
  }

  void apply_depthwise_epilogue(const Target& target, const Region& region) const {
    apply_epilogue_in_place<Arch>(part<&SeparableRows::after_depthwise>(block_), target, region);
  }

  P block_;
  Multiplier<I> expand_;
  Multiplier<I> project_;
  void (*slide_)(const Sliding&, SlidingRows&);
  Target target_;
  const float* images_;
  const std::byte* packed_;
  float* rings_;
  float* pair_;
  A* rounded_;
  const A* whole_image_ = nullptr;
  SlidingRows rows_;
};

template <InstructionTrait I, class P>
void SeparableRows::run(P block, const std::byte* packed, const KernelCall& call, int begin, int end,
                        std::byte* scratch) {
  SeparableRun<I, P> work(block, packed, call, reinterpret_cast<float*>(scratch));
  const int per_image = block->units() / block->batch;
  for (int unit = begin; unit < end; ++unit) {
    const bool follows = unit > begin && unit % per_image > 0;
    if (block->by_slices) {
      work.whole_slice(unit / per_image, unit % per_image, follows);
    } else if constexpr (!I::info.pairs) {
      work.pair_of_rows(unit / per_image, unit % per_image, follows);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
