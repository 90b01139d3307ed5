// Depthwise convolution with a common square window.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/kernels/depthwise/general_depthwise.hpp"
#include "ingot/backends/cpu/kernels/depthwise/sliding.hpp"
#include "ingot/backends/cpu/runtime/footprints.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one group of channels in a pair of output rows. The last group takes the remainder too.
///
/// With a dilation of d, every d-th row and column of the output is an undilated convolution of its own: a *phase*.
struct DepthwiseConv {
  using Heads = LayerSet<Conv2d>;
  static constexpr bool is_special = true;

  static constexpr int group_channels = 128;

  int batch = 1;
  bool has_bias = false;
  Sliding sliding = {};
  Epilogue epilogue = {};  ///< What follows the bounds, in a second pass over the unit's results.

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    if (!has_few_filters_per_channel(machine, graph, id)) return false;
    const ConvShape shape = conv_shape(graph, id);
    const auto& [rows, columns] = shape.window;
    return shape.filters == shape.channels && (rows.stride == 1 || (rows.dilation == 1 && columns.dilation == 1)) &&
           Sliding::takes(machine, {phase_of(rows, 0).axis, phase_of(columns, 0).axis}, shape.channels);
  }

  struct Phase {
    WindowAxis axis = {};
    int first_input = 0;
  };

  static constexpr Phase phase_of(const WindowAxis& axis, int phase) {
    if (axis.dilation == 1) return {axis};
    const int before = divide_up(axis.before - phase, axis.dilation);
    const int first = phase - axis.before + before * axis.dilation;
    return {{divide_up(axis.input - first, axis.dilation), divide_up(axis.output - phase, axis.dilation), axis.kernel,
             axis.stride, 1, before},
            first};
  }

  static constexpr DepthwiseConv of(const Machine& machine, const Graph& graph, NodeId id) {
    const ConvShape shape = conv_shape(graph, id);
    Epilogue epilogue = epilogue_of(graph, id);
    const Bounds bounds = take_bounds(epilogue);
    return {shape.batch, shape.has_bias, Sliding::of(machine, shape.window, shape.channels, bounds), epilogue};
  }

  constexpr int groups() const { return std::max(1, sliding.channels / group_channels); }
  constexpr int row_phases() const { return std::min(sliding.window.rows.dilation, sliding.window.rows.output); }
  constexpr int phase_pairs() const { return divide_up(phase_of(sliding.window.rows, 0).axis.output, 2); }
  constexpr int units() const { return batch * row_phases() * phase_pairs() * groups(); }
  constexpr std::int64_t cycles() const { return batch * sliding.cycles(); }
  constexpr std::size_t packed_size() const { return sliding.packed_size(); }
  constexpr KernelInfo info() const { return {"depthwise", 2, sliding.lanes}; }
  Footprint footprint(const KernelCall& call, int begin, int end) const {
    if (sliding.window.rows.dilation > 1) return {};
    return footprint_of_pairs(call, sliding.window.rows, begin / groups(), (end - 1) / groups());
  }
  constexpr std::size_t packed_bytes() const { return sizeof(float) * packed_size(); }
  constexpr unsigned packed_inputs() const { return has_bias ? 0b110 : 0b10; }

  template <class Arch>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* packed) const {
    auto* to = reinterpret_cast<float*>(packed);
    sliding.pack(constants[1].ref().as(), has_bias ? constants[2].ref().as() : nullptr, sliding.channels, to);
  }

  template <class Arch, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* /*scratch*/) {
    const auto& [down, across] = conv->sliding.window;
    const auto slide = slider_for<Arch>(part<&DepthwiseConv::sliding>(conv));
    const Target target = target_of(conv->epilogue, call);
    const int channels = conv->sliding.channels;
    const std::ptrdiff_t input_line = across.input * channels;
    const std::ptrdiff_t output_line = across.output * channels;
    const int pixel_stride = std::min(across.dilation, across.input + across.output) * channels;
    // The window takes a few bytes from each of many pixels, which hardware prefetchers follow badly.
    SlidingRows rows{.input_stride = pixel_stride,
                     .output_stride = pixel_stride,
                     .prefetches = down.dilation == 1 && is_worth_prefetching(2 * down.input * input_line)};
    Sliding phase = conv->sliding;
    for (int unit = begin; unit < end; ++unit) {
      const int group = unit % conv->groups();
      const int pair = unit / conv->groups() % conv->phase_pairs();
      const int row_phase = unit / conv->groups() / conv->phase_pairs() % conv->row_phases();
      const int image = unit / conv->groups() / conv->phase_pairs() / conv->row_phases();
      const Phase lines = phase_of(down, row_phase);
      phase.window.rows = lines.axis;
      if (pair >= phase.pairs()) continue;
      const int first = group * group_channels;
      const int output_row = image * down.output + row_phase + 2 * pair * down.dilation;
      const std::ptrdiff_t input_row = image * down.input + lines.first_input;
      rows.channels = group + 1 < conv->groups() ? group_channels : channels - first;
      rows.weights = reinterpret_cast<const float*>(packed) + phase.weights_before(first);
      rows.next_input = Prefetcher(
          call.inputs[0].as(), (input_row + phase.end_line(pair)) * input_line + 2 * down.stride * first * across.input,
          phase.prefetch_step());
      rows.next_output =
          Prefetcher(target.output, (output_row + 2) * output_line + 2 * first * across.output, phase.prefetch_step());
      for (int column = 0; column < std::min(across.dilation, across.output); ++column) {
        const Phase pixels = phase_of(across, column);
        phase.window.columns = pixels.axis;
        phase.find_lines(pair, rows, [&](int y) {
          return call.inputs[0].as() + (input_row + y * down.dilation) * input_line +
                 std::min(pixels.first_input, across.input - 1) * channels + first;
        });
        float* const upper = target.output + output_row * output_line + column * channels + first;
        rows.outputs[0] = upper;
        rows.outputs[1] = upper + (phase.rows_in(pair) - 1) * down.dilation * output_line;
        slide(phase, rows);
      }
      for (int r = 0; r < phase.rows_in(pair); ++r) {
        apply_epilogue_in_place<Arch>(
            part<&DepthwiseConv::epilogue>(conv), target,
            {(output_row + r * down.dilation) * across.output, first, across.output, rows.channels});
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
