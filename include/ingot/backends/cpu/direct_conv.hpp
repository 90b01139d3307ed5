// Convolution as one product for each group, with the windows read in place.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/conv_shape.hpp"
#include "ingot/backends/cpu/packing.hpp"
#include "ingot/backends/cpu/product.hpp"

namespace ingot::detail::cpu {

/// A unit of work is one tile. Where there is padding, the rows that a block reads
/// are first copied into scratch with zeros round them. That costs little and leaves the inner loop without edges.
struct DirectConv {
  ConvShape shape = {};
  Product product = {};
  int band_rows = 0;  ///< The most rows in that copy. Zero if the image is read in place.

  static constexpr DirectConv of(Machine machine, ConvShape shape, const Epilogue& epilogue) {
    auto& [rows, columns] = shape.window;
    const int depth = shape.channels / shape.groups;
    const int filters = shape.filters / shape.groups;
    const int vectors = choose_vectors(machine, shape.pixels(), filters, rows.kernel * columns.kernel * depth);
    const bool padded = rows.reads_padding() || columns.reads_padding();
    if (is_pointwise(shape.window)) {
      const int pixels = shape.batch * shape.pixels();  // A pointwise convolution has no use for rows or images.
      shape.window = {.columns = {.input = pixels, .output = pixels}};
      shape.batch = 1;
    }
    const int pitch = (padded ? band_width(columns) : columns.input) * shape.channels;
    const bool taps_adjoin = shape.groups == 1 && columns.dilation == 1;

    DirectConv conv{shape};
    Product& product = conv.product;
    product = {.columns = filters,
               .line = {columns.output, columns.stride * shape.channels},
               .line_stride = rows.output > 1 ? rows.stride * pitch : 0,
               .outer = {rows.kernel, rows.dilation * pitch},
               .middle = {taps_adjoin ? 1 : columns.kernel, columns.dilation * shape.channels},
               .inner = {taps_adjoin ? columns.kernel * depth : depth, 1},
               .panel_stride = vectors * machine.lanes,
               .has_bias = shape.has_bias,
               .tiling = tiling_with(machine, vectors, shape.pixels(), filters),
               .epilogue = epilogue};
    const std::int64_t read = std::int64_t{std::min(rows.stride, rows.kernel)} * columns.stride * shape.channels;
    plan_cache_use(product, read, shape.groups);
    if (padded) {
      const int lines = divide_up(product.tiling.block_tiles * product.tiling.tile.rows - 1, columns.output) + 1;
      conv.band_rows = (std::min(lines, rows.output) - 1) * rows.stride + rows.span();
    }
    return conv;
  }

  static constexpr int band_width(const WindowAxis& columns) { return columns.input + columns.before + columns.after; }

  constexpr int units() const { return shape.batch * product.tiling.tiles * shape.groups * product.tiling.panels; }
  constexpr std::int64_t cycles() const {
    return cycles_of(product.tiling, product.depth()) * shape.batch * shape.groups;
  }
  constexpr std::size_t packed_size() const { return product.panel_size() * product.tiling.panels * shape.groups; }

  constexpr KernelInfo info() const {
    return {"direct", product.tiling.tile.rows, product.tiling.panel_columns,
            sizeof(float) * band_rows * band_width(shape.window.columns) * shape.channels,
            operand_mask(product.epilogue)};
  }
  constexpr unsigned packed_inputs() const { return shape.weight_inputs(); }

  template <class Arch>
  void pack(Constants constants, float* to) const {
    for (int group = 0; group < shape.groups; ++group) {
      const std::ptrdiff_t first = std::ptrdiff_t{group} * product.columns;
      const Matrix filters{constants[1].ref().as() + first * product.depth(), 1, product.depth(),
                           shape.has_bias ? constants[2].ref().as() + first : nullptr};
      to = pack_panels<Arch>(product, filters, 0, product.tiling.panels, to);
    }
  }

  /// Copies the padded rows that the output rows from `first` to `last` read.
  [[gnu::noinline]] void copy_band(const float* image, int first, int last, float* band) const {
    const auto& [rows, columns] = shape.window;
    const int length = columns.input * shape.channels;
    for (int y = rows.position(first, 0); y <= rows.position(last, rows.kernel - 1); ++y) {
      band = std::fill_n(band, columns.before * shape.channels, 0.F);
      band = y < 0 || y >= rows.input ? std::fill_n(band, length, 0.F) : std::copy_n(image + y * length, length, band);
      band = std::fill_n(band, columns.after * shape.channels, 0.F);
    }
  }

  template <class Arch, class P>
  static void run(P conv, const float* packed, const KernelCall& call, int begin, int end, float* scratch) {
    const ConvShape& shape = conv->shape;
    const Product& product = conv->product;
    const Tiling& tiling = product.tiling;
    const Multiplier<Arch, decltype(part<&DirectConv::product>(conv))> multiply(part<&DirectConv::product>(conv));
    const Target target = target_of(product.epilogue, call);
    const int panels = shape.groups * tiling.panels;
    for (int unit = begin; unit < end;) {
      const int image = unit / (panels * tiling.tiles);
      TileRun run = TileRun::at(tiling, panels, unit % (panels * tiling.tiles), end - unit);
      const int first_tile = tiling.block_begin(run.block);
      const int end_tile = tiling.block_end(run.block);
      const float* a = call.inputs[0].as() + image * shape.image_size();
      int origin = 0;
      if (conv->band_rows > 0) {
        const int first_line = tiling.first_row(first_tile) / product.line.count;
        conv->copy_band(a, first_line, (tiling.first_row(end_tile) - 1) / product.line.count, scratch);
        a = scratch;
        origin = first_line * product.line_stride;
      }
      do {
        const int group = shape.groups == 1 ? 0 : run.panel / tiling.panels;
        multiply({.a = a + group * (shape.channels / shape.groups),
                  .a_origin = origin,
                  .panel = packed + run.panel * product.panel_size(),
                  .panel_index = run.panel - group * tiling.panels,
                  .first_row = image * shape.pixels(),
                  .first_column = group * product.columns},
                 target, run.begin, run.end);
        unit += run.end - run.begin;
      } while (run.advance(tiling, panels, end - unit));
    }
  }
};

}  // namespace ingot::detail::cpu
