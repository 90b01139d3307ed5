// Convolution as one product for each group, with the windows read in place.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/backends/cpu/gemm/packing.hpp"
#include "ingot/backends/cpu/gemm/product.hpp"
#include "ingot/backends/cpu/kernels/conv/conv_shape.hpp"
#include "ingot/backends/cpu/kernels/conv/padded_band.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one tile. Where there is padding, the rows that a block reads
/// are first copied into scratch with zeros round them. That costs little and leaves the inner loop without edges.
struct DirectConv {
  ConvShape shape = {};
  Product product = {};
  std::int64_t band_size = 0;  ///< The most values in that copy. Zero if the image is read in place.

  static constexpr DirectConv of(Machine machine, ConvShape shape, const Epilogue& epilogue) {
    auto& [rows, columns] = shape.window;
    const int depth = shape.channels / shape.groups;
    const int filters = shape.filters / shape.groups;
    const int vectors = choose_vectors(machine, shape.pixels(), filters, rows.kernel * columns.kernel * depth);
    const bool padded = rows.reads_padding() || columns.reads_padding();
    if (is_pointwise(shape.window)) shape = as_one_line(shape);
    const int pitch = padded ? PaddedBand::pitch(shape) : columns.input * shape.channels;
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
      const int pixels = product.tiling.block_tiles * product.tiling.tile.rows;
      const int lines = std::min(divide_up(pixels - 1, columns.output) + 1, rows.output);
      const int last_row = lines > 1 ? pitch : ((pixels - 1) * columns.stride + columns.span()) * shape.channels;
      conv.band_size = ((lines - 1) * rows.stride + rows.span() - 1) * std::int64_t{pitch} + last_row;
    }
    return conv;
  }

  constexpr int units() const { return shape.batch * product.tiling.tiles * shape.groups * product.tiling.panels; }
  constexpr std::int64_t cycles() const {
    return cycles_of(product.tiling, product.depth()) * shape.batch * shape.groups;
  }
  constexpr std::size_t packed_size() const { return product.panel_size() * product.tiling.panels * shape.groups; }

  constexpr KernelInfo info() const {
    return {"direct", product.tiling.tile.rows, product.tiling.panel_columns, sizeof(float) * band_size,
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
      if (conv->band_size > 0) {
        const int first = tiling.first_row(first_tile);
        const int last = tiling.first_row(end_tile) - 1;
        const int line = first / product.line.count;
        origin = line * product.line_stride;
        if (last / product.line.count == line) origin += first % product.line.count * product.line.stride;
        PaddedBand{shape, a, scratch, origin}.copy(first, last);
        a = scratch;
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

}  // namespace ingot::inline INGOT_ABI::detail::cpu
