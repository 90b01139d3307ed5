// A separable block, depth first, so that its wide tensors never leave the cache.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/packing.hpp"
#include "ingot/backends/cpu/kernels/depthwise/sliding.hpp"
#include "ingot/layers/separable_block.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The expansion writes each panel of its filters, a *slice*, into a ring of rows of its own. The depthwise window
/// slides over that into a pair of rows with all channels, which the projection reads. A unit of work is such a pair.
///
/// A small image with no projection is expanded whole, one slice at a time, and a unit of work is a slice. Threads then
/// share the weights out, and expand no row twice.
struct SeparableRows {
  SeparableBlock layer = {};
  int batch = 1;
  int input_channels = 1;
  bool by_slices = false;
  Product expansion = {};
  Sliding sliding = {};
  Epilogue after_depthwise = {};  ///< What follows the bounds, in a second pass.
  Product projection = {};

  static constexpr bool is_small(const Shape& image) { return image[1] * image[2] <= 400; }

  static constexpr Epilogue epilogue_with(const Elementwise& activation, int output_stride) {
    if (activation == no_activation) return {.output_stride = output_stride};
    return {.output_stride = output_stride, .count = 1, .steps = {Step{activation}}};
  }

  static constexpr Product pointwise(Machine machine, int pixels, int stride, int depth, int filters, bool has_bias) {
    const int vectors = choose_vectors(machine, many_rows, filters, depth);
    return {.columns = filters,
            .line = {pixels, stride},
            .inner = {depth, 1},
            .panel_stride = vectors * machine.lanes,
            .has_bias = has_bias,
            .prefetch = Prefetch::callers_choice,
            .tiling = tiling_with(machine, vectors, pixels, filters)};
  }

  /// `epilogue` is the node's.
  static constexpr SeparableRows of(Machine machine, const SeparableBlock& layer, const Shape& image,
                                    const Epilogue& epilogue) {
    SeparableRows block{layer, image[0], image[3], layer.filters == 0 && is_small(image)};
    const Window window = layer.window(image);
    int channels = layer.channels(image);
    if (layer.expanded > 0) {
      const int padded = round_up(channels, machine.lanes);
      if (layer.filters > 0) channels = padded;
      Product& expansion = block.expansion;
      expansion = pointwise(machine, (block.by_slices ? image[1] : 1) * image[2], image[3], image[3], padded,
                            layer.expansion_bias);
      expansion.epilogue = epilogue_with(layer.after_expansion, expansion.tiling.panel_columns);
      if (block.by_slices) expansion.prefetch = Prefetch::next_panel;
    }
    block.after_depthwise = epilogue;
    if (layer.filters > 0) {
      const int stride = round_up(channels, machine.lanes);
      block.after_depthwise = epilogue_with(layer.before_projection, stride);
      block.projection = pointwise(machine, window.columns.output, stride, layer.channels(image), layer.filters,
                                   layer.projection_bias);
      block.projection.epilogue = epilogue;
      block.projection.streams_output =
          exceeds_cache(std::int64_t{2} * window.rows.output * window.columns.output * layer.filters);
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

  constexpr int slices() const { return expansion.tiling.panels; }
  constexpr int slice_width() const { return expansion.tiling.panel_columns; }
  constexpr int ring_rows() const {
    return by_slices ? sliding.window.rows.input : sliding.form.taps + sliding.form.stride;
  }
  constexpr int line_size() const { return sliding.window.columns.input * slice_width(); }
  constexpr std::ptrdiff_t rings_size() const {
    return layer.expanded == 0 ? 0 : std::ptrdiff_t{by_slices ? 1 : slices()} * ring_rows() * line_size();
  }
  constexpr std::size_t expansion_size() const { return layer.expanded > 0 ? expansion.panel_size() * slices() : 0; }

  constexpr int units() const { return batch * (by_slices ? slices() : sliding.pairs()); }
  constexpr std::int64_t cycles() const {
    std::int64_t total = sliding.cycles();
    if (layer.expanded > 0)
      total += cycles_of(expansion.tiling, expansion.depth()) * (by_slices ? 1 : sliding.window.rows.input);
    if (layer.filters > 0) total += cycles_of(projection.tiling, projection.depth()) * sliding.window.rows.output;
    return batch * total;
  }
  constexpr std::size_t packed_size() const {
    return expansion_size() + sliding.packed_size() +
           (layer.filters > 0 ? projection.panel_size() * projection.tiling.panels : 0);
  }
  constexpr unsigned packed_inputs() const { return (1U << layer.arity()) - 2; }
  constexpr KernelInfo info() const {
    const Product& shown = layer.expanded > 0 ? expansion : projection;
    const std::size_t pair = layer.filters > 0 ? 2 * sliding.window.columns.output * projection.line.stride : 0;
    return {layer.expanded == 0  ? "depthwise-project"
            : layer.filters == 0 ? "expand-depthwise"
                                 : "expand-depthwise-project",
            shown.tiling.tile.rows, shown.tiling.panel_columns, sizeof(float) * (rings_size() + pair),
            operand_mask(projection.epilogue)};
  }

  template <class Arch>
  void pack(Constants constants, float* to) const {
    const auto matrix = [&](int input, int depth, bool has_bias) {
      return Matrix{constants[input].ref().as(), 1, depth, has_bias ? constants[input + 1].ref().as() : nullptr};
    };
    if (layer.expanded > 0) {
      Product unpadded = expansion;
      unpadded.columns = layer.expanded;
      to = pack_panels<Arch>(unpadded, matrix(1, input_channels, layer.expansion_bias), 0, slices(), to);
    }
    const Matrix taps = matrix(layer.depthwise_input(), 0, layer.depthwise_bias);
    sliding.pack(taps.values, taps.bias, layer.expanded > 0 ? layer.expanded : input_channels, to);
    if (layer.filters == 0) return;
    pack_panels<Arch>(projection, matrix(layer.projection_input(), projection.depth(), layer.projection_bias), 0,
                      projection.tiling.panels, to + sliding.packed_size());
  }

  template <class Arch, class P>
  static void run(P block, const float* packed, const KernelCall& call, int begin, int end, float* scratch);
};

/// One thread's run of a block's units.
template <class Arch, class P>
class SeparableRun {
 public:
  SeparableRun(P block, const float* packed, const KernelCall& call, float* scratch)
      : block_(block),
        expand_(part<&SeparableRows::expansion>(block)),
        project_(part<&SeparableRows::projection>(block)),
        slide_(slider_for<Arch>(part<&SeparableRows::sliding>(block))),
        target_(target_of(projects() ? block->projection.epilogue : block->after_depthwise, call)),
        images_(call.inputs[0].as()),
        packed_(packed),
        rings_(scratch),
        pair_(scratch + block->rings_size()) {}

  void whole_slice(int image, int slice) {
    expand_(expansion_work(slice, input_line(image, 0)), {rings_}, 0, block_->expansion.tiling.tiles);
    for (int pair = 0; pair < sliding().pairs(); ++pair) slide_slice(image, pair, slice, rings_);
    const int pixels = sliding().window.rows.output * width();
    apply_depthwise_epilogue(target_, {image * pixels, slice * block_->slice_width(), pixels, slice_channels(slice)});
  }

  /// `follows` says that the rings still hold the rows of the pair before.
  void pair_of_rows(int image, int pair, bool follows) {
    // The last product fetches the next pair's input. Without a projection the output is the larger, and goes first.
    const int lines = 2 * sliding().form.stride;
    const int row_values = sliding().window.columns.input * block_->input_channels;
    const auto spread = [](const float* base, std::ptrdiff_t offset, int values, int fetches) {
      return Prefetcher(base, offset, std::min(divide_up(values, std::max(fetches, 1)), line_values));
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
      for (int slice = 0; slice < block_->slices(); ++slice) {
        float* ring = rings_ + slice * block_->ring_rows() * block_->line_size();
        for (int y = first; y < end; ++y) {
          expand_(expansion_work(slice, input_line(image, y)), {ring + offset_in_ring(y)}, 0,
                  block_->expansion.tiling.tiles, projects() ? idle : ahead);
        }
        slide_slice(image, pair, slice, ring);
      }
    } else {
      sliding().find_lines(pair, rows_, [&](int y) { return input_line(image, y); });
      slide(image, pair, 0, block_->input_channels, block_->input_channels);
    }
    const int pixels = sliding().rows_in(pair) * width();
    if (!projects()) return apply_depthwise_epilogue(target_, {first_pixel(image, pair), 0, pixels, sliding().channels});
    apply_depthwise_epilogue({pair_}, {0, 0, pixels, sliding().channels});
    const Product& product = block_->projection;
    const float* panels = packed_ + block_->expansion_size() + sliding().packed_size();
    for (int pixel = 0; pixel < pixels; pixel += width()) {
      for (int panel = 0; panel < product.tiling.panels; ++panel) {
        project_({.a = pair_ + pixel * product.line.stride,
                  .panel = panels + panel * product.panel_size(),
                  .panel_index = panel,
                  .first_row = first_pixel(image, pair) + pixel},
                 target_, 0, product.tiling.tiles, ahead);
      }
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

  PanelWork expansion_work(int slice, const float* from) const {
    return {.a = from,
            .panel = packed_ + slice * block_->expansion.panel_size(),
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
    rows_.weights = packed_ + block_->expansion_size() + sliding().weights_before(first_channel);
    rows_.channels = channels;
    slide_(sliding(), rows_);
  }

  void apply_depthwise_epilogue(const Target& target, const Region& region) const {
    apply_epilogue_in_place<Arch>(part<&SeparableRows::after_depthwise>(block_), target, region);
  }

  P block_;
  Multiplier<Arch, decltype(part<&SeparableRows::expansion>(P{}))> expand_;
  Multiplier<Arch, decltype(part<&SeparableRows::projection>(P{}))> project_;
  void (*slide_)(const Sliding&, SlidingRows&);
  Target target_;
  const float* images_;
  const float* packed_;
  float* rings_;
  float* pair_;
  SlidingRows rows_;
};

template <class Arch, class P>
void SeparableRows::run(P block, const float* packed, const KernelCall& call, int begin, int end, float* scratch) {
  SeparableRun<Arch, P> work(block, packed, call, scratch);
  const int per_image = block->units() / block->batch;
  for (int unit = begin; unit < end; ++unit) {
    if (block->by_slices) {
      work.whole_slice(unit / per_image, unit % per_image);
    } else {
      work.pair_of_rows(unit / per_image, unit % per_image, unit > begin && unit % per_image > 0);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
