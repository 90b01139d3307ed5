// A separable block, depth first, so that its wide tensors never leave the cache.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "ingot/backends/cpu/gemm/multiplier.hpp"
#include "ingot/backends/cpu/gemm/packing.hpp"
#include "ingot/backends/cpu/kernels/depthwise/sliding.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/layers/separable_block.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The expansion writes each panel of its filters, a *slice*, into a ring of rows of its own. The depthwise window
/// slides over that into a pair of rows with all channels, which the projection reads. A unit of work is such a pair.
///
/// A small image with no projection is expanded whole, one slice at a time, and a unit of work is a slice. Threads then
/// share the weights out, and expand no row twice.
///
/// The window's sums are in f32 whatever the instruction. For one that takes bf16, the rows that each GEMM reads are
/// first rounded into scratch.
struct SeparableRows {
  using Heads = LayerSet<SeparableBlock>;

  SeparableBlock layer = {};
  int batch = 1;
  int input_channels = 1;
  bool by_slices = false;
  Gemm expansion = {};
  Sliding sliding = {};
  Epilogue after_depthwise = {};  ///< What follows the bounds, in a second pass.
  Gemm projection = {};

  /// Up to 20×20 pixels, a slice of 64 channels takes 100 KiB, and stays in the second-level cache.
  static constexpr bool is_small(const Shape& image) { return image[1] * image[2] <= 400; }

  static constexpr Epilogue epilogue_with(const Elementwise& activation, int output_stride) {
    if (activation == no_activation) return {.output_stride = output_stride};
    return {.output_stride = output_stride, .count = 1, .steps = {Step{activation}}};
  }

  /// `stride` is that of the f32 rows.
  static constexpr Gemm pointwise(const Instruction& instruction, int pixels, int stride, int depth, int filters,
                                  bool has_bias, const Epilogue& epilogue) {
    const WeightLayout layout = with_best_width({instruction, filters, 1, depth, has_bias ? int{sizeof(float)} : 0});
    Gemm gemm = Gemm::of(layout, pixels, round_up(stride, instruction.k), epilogue);
    gemm.prefetch = Prefetch::callers_choice;
    return gemm;
  }

  static constexpr bool takes(const Machine& /*machine*/, const Graph& /*graph*/, NodeId /*id*/) { return true; }

  static constexpr SeparableRows of(const Machine& machine, const Graph& graph, NodeId id) {
    return plan(machine, graph.as<SeparableBlock>(id), graph.input_shape(id, 0), epilogue_of(graph, id));
  }

  /// `epilogue` is the node's.
  static constexpr SeparableRows plan(const Machine& machine, const SeparableBlock& layer, const Shape& image,
                                      const Epilogue& epilogue) {
    const auto cycles = [&](const Instruction& tried) {
      const SeparableRows block = on(machine, tried, layer, image, {});
      return block.is_valid() ? block.cycles() / block.batch : -1;
    };
    return on(machine, machine.fastest(false, cycles), layer, image, epilogue);
  }

  static constexpr SeparableRows on(const Machine& machine, const Instruction& instruction, const SeparableBlock& layer,
                                    const Shape& image, const Epilogue& epilogue) {
    SeparableRows block{layer, image[0], image[3], layer.filters == 0 && is_small(image)};
    // A GEMM that the block lacks is never run, but has its kernels chosen.
    block.expansion = block.projection = Gemm::of({instruction}, 1, 0, {});
    const Window window = layer.window(image);
    int channels = layer.channels(image);
    if (layer.expanded > 0) {
      const int padded = round_up(channels, machine.lanes);
      if (layer.filters > 0) channels = padded;
      Gemm& expansion = block.expansion;
      expansion = pointwise(instruction, (block.by_slices ? image[1] : 1) * image[2], image[3], image[3], padded,
                            layer.expansion_bias, {});
      expansion.epilogue = epilogue_with(layer.after_expansion, expansion.weights.panel_columns());
      if (block.by_slices) expansion.prefetch = Prefetch::next_panel;
    }
    block.after_depthwise = epilogue;
    if (layer.filters > 0) {
      const int stride = round_up(channels, machine.lanes);
      block.after_depthwise = epilogue_with(layer.before_projection, stride);
      block.projection = pointwise(instruction, window.columns.output, stride, layer.channels(image), layer.filters,
                                   layer.projection_bias, epilogue);
      const std::int64_t output_bytes = sizeof(float) * window.rows.output * window.columns.output * layer.filters;
      block.projection.streams_output = machine.exceeds_cache(2 * output_bytes);
      if (block.projection.weights.steps() < 64) block.projection.output_ahead = window.columns.output * layer.filters;
    }
    const Bounds bounds = take_bounds(block.after_depthwise);
    block.sliding = Sliding::of(machine, window, channels, bounds);
    return block;
  }

  /// The last vector of the depthwise convolution may overlap the one before it, but not another slice.
  constexpr bool is_valid() const {
    const int rest = sliding.channels - (slices() - 1) * slice_width();
    return layer.expanded == 0 || slices() == 1 || rest >= sliding.lanes;
  }

  constexpr int slices() const { return expansion.weights.panels(); }
  constexpr int slice_width() const { return expansion.weights.panel_columns(); }
  constexpr int ring_rows() const {
    return by_slices ? sliding.window.rows.input : sliding.form.taps + sliding.form.stride;
  }
  constexpr int line_size() const { return sliding.window.columns.input * slice_width(); }
  constexpr std::ptrdiff_t rings_size() const {
    return layer.expanded == 0 ? 0 : std::ptrdiff_t{by_slices ? 1 : slices()} * ring_rows() * line_size();
  }
  constexpr std::ptrdiff_t pair_size() const {
    return layer.filters > 0 ? std::ptrdiff_t{2} * sliding.window.columns.output * after_depthwise.output_stride : 0;
  }
  /// The values of one GEMM's A, rounded, and how many of those the expansion has at once.
  static constexpr std::ptrdiff_t rounded_size(const Gemm& gemm) {
    if (gemm.instruction().a == ElementType::f32) return 0;
    return round_up(std::ptrdiff_t{gemm.tiling.block_rows(gemm.instruction())} * gemm.line.stride, 32);
  }
  constexpr int rounded_lines() const { return by_slices ? 1 : ring_rows(); }
  constexpr std::size_t expansion_bytes() const { return layer.expanded > 0 ? expansion.weights.bytes() : 0; }
  constexpr std::size_t projection_offset() const { return expansion_bytes() + sizeof(float) * sliding.packed_size(); }

  static constexpr bool accepts(const Instruction& instruction) {
    return !instruction.is_integer() && !instruction.widens();
  }
  constexpr const Instruction& instruction() const { return expansion.instruction(); }

  constexpr int units() const { return batch * (by_slices ? slices() : sliding.pairs()); }
  constexpr std::int64_t cycles() const {
    // Rounding a row takes a cycle for each vector, and two more to start.
    const auto with_rounding = [](const Gemm& gemm) {
      return gemm.cycles() + (rounded_size(gemm) > 0 ? rounded_size(gemm) / 16 + 2 * gemm.tiling.rows : 0);
    };
    std::int64_t total = sliding.cycles();
    if (layer.expanded > 0) total += with_rounding(expansion) * (by_slices ? 1 : sliding.window.rows.input);
    if (layer.filters > 0) total += with_rounding(projection) * sliding.window.rows.output;
    return batch * total;
  }
  constexpr std::size_t packed_bytes() const {
    return projection_offset() + (layer.filters > 0 ? projection.weights.bytes() : 0);
  }
  constexpr unsigned packed_inputs() const { return (1U << layer.arity()) - 2; }
  constexpr KernelInfo info() const {
    const Gemm& shown = layer.expanded > 0 ? expansion : projection;
    const std::size_t rounded = std::max(rounded_lines() * rounded_size(expansion), rounded_size(projection));
    return {layer.expanded == 0  ? "depthwise-project"
            : layer.filters == 0 ? "expand-depthwise"
                                 : "expand-depthwise-project",
            shown.tiling.height, shown.weights.panel_columns(),
            sizeof(float) * (rings_size() + pair_size()) + sizeof(Bf16) * rounded, operand_mask(projection.epilogue)};
  }

  template <InstructionTrait I>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* to) const {
    const auto matrix = [&](int input, int depth, bool has_bias) {
      return Matrix{constants[input].ref().data, 1, depth, has_bias ? constants[input + 1].ref().data : nullptr};
    };
    if (layer.expanded > 0) {
      WeightLayout unpadded = expansion.weights;
      unpadded.columns = layer.expanded;
      pack_panels<I>(unpadded, matrix(1, input_channels, layer.expansion_bias), to);
    }
    const int taps = layer.depthwise_input();
    sliding.pack(constants[taps].ref().as(), layer.depthwise_bias ? constants[taps + 1].ref().as() : nullptr,
                 layer.expanded > 0 ? layer.expanded : input_channels,
                 reinterpret_cast<float*>(to + expansion_bytes()));
    if (layer.filters == 0) return;
    pack_panels<I>(projection.weights, matrix(layer.projection_input(), projection.weights.run, layer.projection_bias),
                   to + projection_offset());
  }

  template <InstructionTrait I, class P>
  static void run(P block, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch);
};

/// Rounds rows of `depth` values to bf16, and fills each up to `to_stride` with zeros.
template <class Arch>
[[gnu::noinline, gnu::flatten]] void round_rows(const float* from, int rows, int depth, int stride, Bf16* to,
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
        slide_(slider_for<Arch>(part<&SeparableRows::sliding>(block))),
        target_(target_of(projects() ? block->projection.epilogue : block->after_depthwise, call)),
        images_(call.inputs[0].as()),
        packed_(packed),
        rings_(scratch),
        pair_(scratch + block->rings_size()),
        rounded_(reinterpret_cast<A*>(pair_ + block->pair_size())) {}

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
      project_({.a = operand(gemm, pair_ + pixel * stride, stride, 0),
                .panel = packed_ + block_->projection_offset(),
                .panels = gemm.weights.panels(),
                .first_row = first_pixel(image, pair) + pixel},
               target_, 0, gemm.tiling.tiles, ahead);
    }
  }

 private:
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
    if constexpr (std::is_same_v<A, float>) {
      return rows;
    } else {
      A* const to = rounded_ + place * SeparableRows::rounded_size(gemm);
      round_rows<Arch>(rows, gemm.tiling.rows, gemm.weights.run, stride, to, gemm.line.stride);
      return to;
    }
  }

  PanelWork expansion_work(int slice, const A* from) const {
    return {.a = from,
            .panel = packed_ + slice * block_->expansion.weights.panel_bytes(),
            .panel_index = slice,
            .first_column = -slice * block_->slice_width()};
  }

  void slide_slice(int image, int pair, int slice, const float* ring) {
    sliding().find_lines(pair, rows_, [&](int y) { return ring + offset_in_ring(y); });
    slide(image, pair, slice * block_->slice_width(), slice_channels(slice), block_->slice_width());
  }

  void slide(int image, int pair, int first_channel, int channels, int input_stride) {
    const int stride = block_->after_depthwise.output_stride;
    rows_.input_stride = input_stride;
    rows_.output_stride = stride;
    rows_.outputs[0] = (projects() ? pair_ : target_.output + first_pixel(image, pair) * stride) + first_channel;
    rows_.outputs[1] = rows_.outputs[0] + (sliding().rows_in(pair) - 1) * width() * stride;
    rows_.weights =
        reinterpret_cast<const float*>(packed_ + block_->expansion_bytes()) + sliding().weights_before(first_channel);
    rows_.channels = channels;
    slide_(sliding(), rows_);
  }

  void apply_depthwise_epilogue(const Target& target, const Region& region) const {
    apply_epilogue_in_place<Arch>(part<&SeparableRows::after_depthwise>(block_), target, region);
  }

  P block_;
  Multiplier<I, decltype(part<&SeparableRows::expansion>(P{}))> expand_;
  Multiplier<I, decltype(part<&SeparableRows::projection>(P{}))> project_;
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
    } else {
      work.pair_of_rows(unit / per_image, unit % per_image, follows);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
