// Integer convolution, dense layers and products with a constant matrix.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/gemm/integer_packing.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// A unit of work is one panel for one band of output lines. The rows that a band reads are first copied to scratch, in
/// the form that the tile multiplies and with their padding. Where the window is one pixel, each pixel is a line.
struct Conv {
  Product product = {};
  Window window = {};
  int batch = 1;
  int channels = 1;
  int groups = 1;
  int band_lines = 1;
  int zero_point_input = 0;  ///< The activations', which may arrive at run time.

  static constexpr bool takes(const Graph& graph, NodeId id) {
    const auto layer = graph.as<Quantised>(id);
    for (int i = 1; i < graph[id].inputs.count; ++i) {
      if (!graph[graph.input(id, i)].constant && i != layer.zero_point_input(0)) return false;
    }
    if (!layer.is<MatMul>()) return layer.is<Conv2d>() || layer.is<Dense>();
    const Shape& matrix = graph.input_shape(id, 1);
    return !layer.as<MatMul>().transpose_a && matrix.size(0, matrix.rank - 2) == 1;
  }

  static constexpr Conv of(Machine machine, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Quantised>(id);
    const Shape& input = graph.input_shape(id, 0);
    const int filters = graph.shape(id)[-1];
    Conv conv{.channels = input[-1], .zero_point_input = layer.zero_point_input(0)};
    auto& [rows, columns] = conv.window;
    if (layer.is<Conv2d>()) {
      conv.window = layer.as<Conv2d>().window(input);
      conv.groups = layer.as<Conv2d>().groups;
      conv.batch = input[0];
    }
    if (rows.kernel * columns.kernel == 1 && rows.stride == 1 && columns.stride == 1 &&
        conv.window.padding() == valid) {
      const int pixels = static_cast<int>(input.size() / conv.channels);
      conv.window = {.rows = {.input = pixels, .output = pixels}};
      conv.batch = 1;
    }
    const int depth = conv.channels / conv.groups;
    const bool taps_adjoin = conv.groups == 1 && columns.dilation == 1;
    conv.product = {.machine = machine,
                    .vectors = Product::choose_vectors(machine, filters / conv.groups),
                    .columns = filters / conv.groups,
                    .output_stride = filters,
                    .outer = {rows.kernel, rows.kernel > 1 ? rows.dilation * conv.pitch() : 0},
                    .middle = {taps_adjoin ? 1 : columns.kernel, taps_adjoin ? 0 : columns.dilation * conv.channels},
                    .run = taps_adjoin ? columns.kernel * depth : depth,
                    .result = result_of(layer, graph[id].info.type)};
    // Fetching ahead happens between runs, so a long one is cut up.
    constexpr int short_run = 64;
    if (Product& product = conv.product; conv.has_large_weights() && taps_adjoin) {
      int pieces = std::max(product.run / short_run, 1);
      while (pieces > 1 && product.run % (pieces * machine.depth) != 0) --pieces;
      product.run /= pieces;
      product.middle = {pieces, product.run};
    }
    conv.band_lines = conv.choose_band();
    return conv;
  }

  /// A band and its output fit the first-level cache. But each band reads all weights, so many of those need long ones.
  constexpr int choose_band() const {
    const std::int64_t line_bytes = std::int64_t{window.rows.stride} * pitch() * product.machine.operand_bytes() +
                                    std::int64_t{window.columns.output} * product.output_stride;
    const int pixels = has_large_weights() ? 64 : 24;
    const int least = std::max({static_cast<int>(20 * 1024 / line_bytes), divide_up(pixels, window.columns.output),
                                (window.rows.span() - 1) / window.rows.stride});
    const int even = divide_up(window.rows.output, std::max(1, window.rows.output / least));
    const int whole_tiles = product.rows() / std::gcd(product.rows(), window.columns.output);
    return std::min(window.columns.output > 96 ? even : round_up(even, whole_tiles), window.rows.output);
  }

  constexpr bool has_large_weights() const { return packed_size() * sizeof(float) > block_bytes / 4; }
  constexpr int pitch() const {
    return (window.columns.before + window.columns.input + window.columns.after) * channels;
  }
  constexpr int bands() const { return divide_up(window.rows.output, band_lines); }
  constexpr int band_pixels() const { return round_up(band_lines * window.columns.output, 16); }
  constexpr int panels() const { return groups * product.panels(); }
  constexpr int units() const { return batch * bands() * panels(); }
  /// The output lines of a unit.
  struct Band {
    int image = 0;
    int first = 0;
    int lines = 0;
  };
  constexpr Band band_of(int unit) const {
    const int first = unit / panels() % bands() * band_lines;
    return {unit / panels() / bands(), first, std::min(band_lines, window.rows.output - first)};
  }
  constexpr std::int64_t cycles() const {
    return product.cycles(std::int64_t{batch} * groups * window.rows.output * window.columns.output);
  }
  constexpr std::size_t packed_size() const {
    return in_floats(product.header_bytes() + panels() * product.panel_bytes());
  }
  constexpr unsigned packed_inputs() const { return inputs_from(1, zero_point_input + 5) & ~(1U << zero_point_input); }

  constexpr KernelInfo info() const {
    const std::size_t rows = std::size_t{1} * (band_lines - 1) * window.rows.stride + window.rows.span();
    return {name_of(product.machine.dot), product.rows(), product.panel_columns(),
            2 * sizeof(int) * band_pixels() + rows * pitch() * product.machine.operand_bytes() + 64};
  }

  template <class Arch>
  void pack(const Quantised& layer, Constants constants, std::byte* to) const {
    const QuantisedArguments arguments(layer, constants);
    const Packer<Arch> packer{product, arguments};
    packer.pack_header(product.output_stride, to);
    to += product.header_bytes();
    const std::ptrdiff_t depth = std::ptrdiff_t{product.runs()} * product.run;
    const bool by_rows = layer.is<MatMul>() && !layer.as<MatMul>().transpose_b;
    for (int panel = 0; panel < panels(); ++panel, to += product.panel_bytes()) {
      const int first = panel / product.panels() * product.columns;
      packer.pack_panel(
          {constants[1].ref().as<std::uint8_t>() + first * depth, by_rows ? 1 : depth, by_rows ? product.columns : 1,
           layer.has_bias() ? constants[2].ref().as<std::int32_t>() : nullptr, first},
          panel % product.panels(), to);
    }
  }

  /// Copies the padded rows that `lines` output lines from `first` on read.
  template <class Arch, class Operand>
  [[gnu::noinline, gnu::flatten]] void copy_band(const TensorRef& input, int image, int first, int lines,
                                                 int zero_point, Operand* to) const {
    const auto& [rows, columns] = window;
    const std::uint8_t flip = Tiles<Arch>::flip(input.info.type);
    const std::ptrdiff_t length = columns.input * channels;
    const std::uint8_t* from = input.as<std::uint8_t>() + std::ptrdiff_t{image} * rows.input * length;
    const std::uint8_t* end = from + rows.input * length;
    const int top = rows.position(first, 0);
    const int bottom = rows.position(first + lines - 1, rows.kernel - 1) + 1;
    if (pitch() == length && top >= 0 && bottom <= rows.input && rows.stride <= rows.span()) {
      return IntegerSimd<Arch>::convert(from + top * length, end, to, static_cast<int>((bottom - top) * length), flip);
    }
    const auto padding = static_cast<Operand>(zero_point);
    for (int y = top; y < bottom; ++y, to += pitch()) {
      if (rows.stride > rows.span() && (y - top) % rows.stride >= rows.span()) continue;
      if (y < 0 || y >= rows.input) {
        IntegerSimd<Arch>::fill(to, pitch(), padding);
        continue;
      }
      IntegerSimd<Arch>::fill(to, columns.before * channels, padding);
      IntegerSimd<Arch>::convert(from + y * length, end, to + columns.before * channels, static_cast<int>(length),
                                  flip);
      IntegerSimd<Arch>::fill(to + columns.before * channels + length, columns.after * channels, padding);
    }
  }

  template <class Arch, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const Product& product = conv->product;
    const auto& [rows, columns] = conv->window;
    const auto multiply = Tiles<Arch>::select(part<&Conv::product>(conv));
    int* starts = reinterpret_cast<int*>(scratch);
    auto* row_sums = reinterpret_cast<std::uint32_t*>(starts + conv->band_pixels());
    auto* band = reinterpret_cast<typename Tiles<Arch>::Operand*>(row_sums + conv->band_pixels());
    for (int line = 0, i = 0; line < conv->band_lines; ++line) {
      for (int x = 0; x < columns.output; ++x)
        starts[i++] = line * rows.stride * conv->pitch() + x * columns.stride * conv->channels;
    }
    Block block{.header = packed,
                .panel_bytes = product.panel_bytes(),
                .starts = starts,
                .row_sums = row_sums,
                .zero_point = Tiles<Arch>::zero_point(call.inputs[conv->zero_point_input])};
    const std::size_t size = product.result == Result::sums ? sizeof(std::int32_t) : 1;
    for (int unit = begin; unit < end;) {
      const auto [image, first, lines] = conv->band_of(unit);
      conv->template copy_band<Arch>(call.inputs[0], image, first, lines, block.zero_point, band);
      block.rows = lines * columns.output;
      if (conv->has_large_weights() && block.rows >= product.rows()) {
        block.fetched =
            divide_up(static_cast<int>(block.panel_bytes / 64), block.rows / product.rows() * product.runs());
      }
      const std::ptrdiff_t origin =
          std::ptrdiff_t{image * rows.output + first} * columns.output * product.output_stride;
      for (int panel = unit % conv->panels(), summed = -1; panel < conv->panels() && unit < end; ++panel, ++unit) {
        const int group = conv->groups == 1 ? 0 : panel / product.panels();
        const int column = (panel - group * product.panels()) * product.panel_columns();
        block.activations = band + group * (conv->channels / conv->groups);
        if (Tiles<Arch>::depth > 2 && group != summed) Tiles<Arch>::sum_rows(product, block, row_sums);
        summed = group;
        block.panel = packed + product.header_bytes() + panel * block.panel_bytes;
        block.output = call.output.as<std::byte>() + size * (origin + group * product.columns + column);
        block.columns = product.columns - column;
        multiply(product, block);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
