// A convolution with few channels and filters, with its vectors along the width.
//
// A strip of a band of the image is turned into rows of scratch, one for each line and channel, with its padding. Each
// line of the output is then a stream's product over those rows, and goes through the epilogue as rows too, so that no
// lane is idle. Only then is it turned back into pixels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/epilogue/epilogue.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/kernels/stream/stages.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one strip of one band.
struct NarrowConv {
  using Heads = LayerSet<Conv2d>;
  static constexpr bool is_special = true;

  ConvShape shape = {};
  int lanes = 1;
  TimeProductShape product = {};
  int count = 0;
  ChainStage stages[2 * max_fused_steps + 1] = {};  ///< The epilogue, and the writing.

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    if (graph.shape(id)[3] > machine.lanes / 2 || !is_f32(graph, id)) return false;
    const auto conv = graph.as<Conv2d>(id);
    if (conv.groups > 1 || conv.stride != 1 || conv.kernel == 1) return false;
    if (conv.kernel.height > 1 && conv.dilation.height > 1) return false;
    for (const EpilogueStep& step : graph.epilogue(id)) {
      if (!is_stage_operation(step.operation.op)) return false;
      const Shape& operand = step.operand >= 0 ? graph.input_shape(id, step.operand) : graph.shape(id);
      if (operand.rank > 0 && operand[-1] > 1 && operand[-1] < conv.filters) return false;
    }
    return pays(machine, conv_shape(graph, id));
  }

  /// Turning pixels into rows and back must cost less than the idle lanes would. With more channels, dot products along
  /// the depth fill their vectors, and Winograd's method pays in an image.
  static constexpr bool pays(const Machine& machine, const ConvShape& shape) {
    constexpr int longest_sum = 1024;
    const int most_channels = std::min(shape.window.rows.kernel == 1 && shape.filters > 1 ? 16 : 8, 2 * machine.lanes);
    return shape.channels <= most_channels && shape.window.columns.output >= 3 * machine.lanes &&
           shape.depth() <= longest_sum && (shape.filters <= 4 || shape.depth() >= 2 * shape.filters);
  }

  static constexpr NarrowConv of(const Machine& machine, const Graph& graph, NodeId id) {
    const ConvShape shape = conv_shape(graph, id);
    const int line_taps = shape.window.columns.kernel;
    const int rows = shape.filters;
    NarrowConv conv{shape,
                    machine.lanes,
                    {rows, shape.channels, 1, shape.window.rows.kernel * line_taps, shape.has_bias, false, line_taps}};
    const Epilogue epilogue = epilogue_of(graph, id);
    for (int i = 0; i < epilogue.count; ++i) {
      const Step& step = epilogue.steps[i];
      if (is_binary(step.operation.op)) {
        const SequenceStrides strides{.step = step.row_stride, .channel = step.column_stride};
        conv.stages[conv.count++] = {
            {.kind = StageKind::read, .rows = rows, .to = rows, .input = step.input, .strides = strides}};
      }
      const int result = step.reversed ? rows : 0;
      conv.stages[conv.count++] = {{.kind = StageKind::map, .rows = rows, .from = result, .other = rows - result},
                                   step.operation};
    }
    conv.stages[conv.count++] = {{.kind = StageKind::write, .rows = rows, .strides = {.step = rows, .channel = 1}}};
    return conv;
  }

  /// The columns and lines of a unit's output. Its input should stay in the first-level cache.
  constexpr int strip() const { return shape.window.rows.kernel == 1 ? 256 : 64; }
  constexpr int band() const { return shape.window.rows.kernel == 1 ? 1 : std::clamp(96 / shape.channels, 4, 16); }
  /// A row of the input has the columns of all taps: in one run, or where they lie further apart, a strip for each.
  constexpr int tap_distance() const { return std::min(shape.window.columns.dilation, strip()); }
  constexpr int row_pitch() const { return round_up(strip() + (product.line_taps - 1) * tap_distance(), 32) + 16; }
  constexpr int line_pitch() const { return shape.channels * row_pitch(); }

  constexpr int strips() const { return divide_up(shape.window.columns.output, strip()); }
  constexpr int bands() const { return divide_up(shape.window.rows.output, band()); }
  constexpr int units() const { return shape.batch * bands() * strips(); }
  constexpr std::int64_t cycles() const {
    return std::int64_t{shape.batch} * shape.pixels() *
           (shape.depth() * shape.filters / lanes + shape.channels + count * shape.filters) / 2;
  }
  constexpr KernelInfo info() const {
    const std::size_t lines = band() + shape.window.rows.kernel - 1;
    return {.name = "along width",
            .scratch_bytes = sizeof(float) * (2 * shape.filters * strip() + lines * line_pitch())};
  }

  /// Makes rows of `length` columns of a line from `first` on, with zeros outside the image.
  template <class Arch>
  [[gnu::noinline]] void take_columns(const float* image, int line, int first, int length, float* to) const {
    const bool is_inside = line >= 0 && line < shape.window.rows.input;
    const int width = shape.window.columns.input;
    const int begin = std::clamp(-first, 0, length);
    const int end = is_inside ? std::clamp(width - first, begin, length) : begin;
    const std::ptrdiff_t pitch = row_pitch();
    for (int channel = 0; channel < shape.channels; ++channel) {
      // Whole vectors may run over, into what is written later or is spare.
      const auto clear = [row = to + channel * pitch](int from, int until) {
        for (; from < until; from += Simd<Arch>::lanes) Simd<Arch>::store(row + from, typename Simd<Arch>::Batch(0.F));
      };
      clear(0, begin);
      clear(end, length);
    }
    if (begin == end) return;
    const float* const pixels = image + (std::ptrdiff_t{line} * width + first + begin) * shape.channels;
    RowLoops<Arch>::into_rows(pixels, to + begin, shape.channels, end - begin, pitch);
  }

  template <class Arch, class P>
  static void run(P conv, const std::byte* /*packed*/, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const ConvShape& shape = conv->shape;
    const WindowAxis& rows = shape.window.rows;
    const WindowAxis& columns = shape.window.columns;
    ChainSpan<Arch> span{.call = call, .scratch = reinterpret_cast<float*>(scratch)};
    float* const lines = span.scratch + 2 * shape.filters * conv->strip();
    const int runs = columns.dilation > conv->strip() ? columns.kernel : 1;
    for (int unit = begin; unit < end; ++unit) {
      const int left = unit % conv->strips() * conv->strip();
      const int top = unit / conv->strips() % conv->bands() * conv->band();
      const int member = unit / conv->strips() / conv->bands();
      const float* const image = call.inputs[0].as() + std::ptrdiff_t{member} * shape.image_size();
      span.steps = std::min(conv->strip(), columns.output - left);
      span.pitch = round_up(span.steps, Simd<Arch>::lanes);
      const int length = static_cast<int>(span.pitch) + (runs > 1 ? 0 : columns.span() - 1);
      for (int line = 0; line < std::min(conv->band(), rows.output - top) + rows.kernel - 1; ++line) {
        for (int tap = 0; tap < runs; ++tap) {
          conv->template take_columns<Arch>(image, rows.position(top, line), columns.position(left, tap), length,
                                            lines + line * conv->line_pitch() + tap * conv->strip());
        }
        const int finished = line + 1 - rows.kernel;
        if (finished < 0) continue;
        TimeProduct<Arch, decltype(part<&NarrowConv::product>(conv))>::run(
            part<&NarrowConv::product>(conv),
            {.filter = call.inputs[1].as(),
             .bias = shape.has_bias ? call.inputs[2].as() : nullptr,
             .from = lines + finished * conv->line_pitch(),
             .addend = span.scratch,
             .to = span.scratch,
             .from_pitch = conv->row_pitch(),
             .pitch = span.pitch,
             .dilation = conv->tap_distance(),
             .line_skip = conv->line_pitch() - columns.kernel * conv->tap_distance()});
        span.first = (member * rows.output + top + finished) * columns.output + left;
        run_stages(conv, span);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
