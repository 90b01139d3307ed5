// The layout and the schedule of a convolution by Winograd's method, and their cost.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/gemm/gemm.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_pieces.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The packed weights are a row of f32 zeros that stands for the padding, the bias, and [panels, points] panels.
struct WinogradLayout {
  int side = 4;             ///< The outputs along one side of a patch.
  WeightLayout point = {};  ///< Its columns are whole vectors.

  constexpr int points() const { return (side + 2) * (side + 2); }
  /// The channels of all pieces, as whole vectors.
  constexpr int depth() const { return round_up(point.run, point.instruction.n); }
  constexpr std::size_t prefix_bytes() const {
    return sizeof(float) * (std::size_t{1} * depth() + point.panels() * point.panel_columns());
  }
  constexpr std::size_t bytes() const { return prefix_bytes() + points() * point.bytes(); }
};

constexpr int patches_along(const WindowAxis& axis, int side) {
  const int reach = side * axis.dilation;
  return axis.output / reach * axis.dilation + std::min(axis.output % reach, axis.dilation);
}

/// The output is cut into square patches. Each patch's input is transformed into points, and each point is a GEMM of
/// its own: [patches, channels] by [channels, filters]. A unit of work is one panel of filters for one block of
/// patches. With a dilation of d, a patch is made of every d-th pixel, and d patches interleave along each axis.
///
/// Scratch holds the block's transformed input [points, patches, channels], its products [points, patches, panel], and
/// a flag for each patch.
struct WinogradPlan {
  ConvShape shape = {};
  int side = 4;
  Gemm gemm = {};  ///< One point of one block.

  static constexpr bool fits(const ConvShape& shape) {
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.kernel >= 3 && axis.kernel <= 15 && axis.stride == 1 && axis.dilation <= 256;
    };
    return shape.groups == 1 && is_plain(shape.window.rows) && is_plain(shape.window.columns) &&
           shape.channels <= (1 << 16) / WinogradPieces::of(shape, 1).count();
  }

  static constexpr WinogradLayout layout_for(const Instruction& instruction, const ConvShape& typical, int side) {
    const int patches = patches_along(typical.window.rows, side) * patches_along(typical.window.columns, side);
    const int depth = WinogradPieces::of(typical, instruction.n).depth();
    WeightLayout point = with_best_width({instruction, round_up(typical.filters, instruction.n), 1, depth},
                                         std::min(patches, many_rows));
    // With fewer units than a large machine has threads, narrower panels make more.
    if (point.vectors == 4 && divide_up(patches, 32) * point.panels() < 16) point.vectors = 2;
    return {side, point};
  }

  static constexpr WinogradPlan schedule(const Machine& machine, const WinogradLayout& layout, const ConvShape& shape) {
    WinogradPlan plan{shape, layout.side};
    const WeightLayout& point = layout.point;
    const int height = point.instruction.tile_rows(point.vectors);
    const int a_bytes = static_cast<int>(size_of(point.instruction.a));
    // A block is small while the weights stay in cache. Otherwise it needs enough patches to pay for fetching them.
    const bool streams_weights = machine.exceeds_cache(layout.points() * point.bytes() * 3 / 2);
    const int patch_bytes = layout.points() * (layout.depth() * a_bytes + point.panel_columns() * int{sizeof(float)});
    const auto beside_panel =
        static_cast<int>((machine.block_bytes() * 3 / 2 - layout.points() * point.panel_bytes()) / patch_bytes);
    const int most = machine.lanes == 16 && point.panels() >= 8 ? 64 : 32;  // Cores with AVX-512 have larger caches.
    const int wanted = !streams_weights     ? (layout.depth() <= 32 ? 4 : 2) * height
                       : beside_panel >= 16 ? beside_panel / height * height
                                            : most;
    const int blocks = divide_up(plan.patches(), wanted);
    const int even = divide_up(plan.patches(), blocks);
    plan.gemm = Gemm::of(point, blocks > 4 ? round_up(even, height) : even, layout.depth(),
                         {.output_stride = point.panel_columns()});
    if (streams_weights) plan.gemm.prefetch = Prefetch::next_panel;
    return plan;
  }

  constexpr WinogradLayout layout() const { return {side, gemm.weights}; }
  constexpr WinogradPieces pieces() const { return WinogradPieces::of(shape, gemm.instruction().n); }
  constexpr int points() const { return (side + 2) * (side + 2); }
  constexpr int row_patches() const { return patches_along(shape.window.columns, side); }
  constexpr int image_patches() const { return patches_along(shape.window.rows, side) * row_patches(); }
  constexpr int patches() const { return shape.batch * image_patches(); }
  constexpr int block_patches() const { return gemm.tiling.rows; }
  constexpr int blocks() const { return divide_up(patches(), block_patches()); }
  constexpr int units() const { return blocks() * gemm.weights.panels(); }
  constexpr int depth() const { return gemm.line.stride; }
  constexpr int width() const { return gemm.epilogue.output_stride; }

  /// Planes lie an odd number of cache lines apart, or all the points of a patch would compete for a few sets.
  static constexpr std::ptrdiff_t plane_bytes(std::size_t bytes) {
    return static_cast<std::ptrdiff_t>(round_up(bytes, 2 * line_bytes)) + line_bytes;
  }
  constexpr std::ptrdiff_t input_plane_bytes() const {
    return plane_bytes(size_of(gemm.instruction().a) * block_patches() * depth());
  }
  constexpr std::ptrdiff_t product_plane_bytes() const {
    return plane_bytes(sizeof(float) * block_patches() * width());
  }
  constexpr std::size_t scratch_bytes() const {
    return points() * (input_plane_bytes() + product_plane_bytes()) + block_patches();
  }

  constexpr bool streams_images() const {
    return shape.window.rows.dilation == 1 && shape.window.columns.dilation == 1 &&
           is_worth_prefetching(std::int64_t{shape.pixels()} * (shape.channels + shape.filters) / 2);
  }

  /// Starting a panel takes about 40 cycles, and a transform 3 or 4 for each vector of each point.
  constexpr std::int64_t cycles() const {
    const std::int64_t products = (gemm.cycles() + 40 * gemm.weights.panels()) * points() * blocks();
    const int vectors = (depth() + gemm.weights.columns) / gemm.instruction().n;
    return products + std::int64_t{patches()} * points() * vectors * (side == 4 ? 4 : 3);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
