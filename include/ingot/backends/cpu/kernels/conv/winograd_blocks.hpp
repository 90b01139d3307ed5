// Computes blocks of Winograd's patches: the input transform, a GEMM for each point, and the output transform.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "ingot/backends/cpu/epilogue/add_and_clamp.hpp"
#include "ingot/backends/cpu/gemm/multiplier.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_outliers.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

template <InstructionTrait I, int M>
class WinogradBlocks {
  using Arch = typename I::Arch;
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  using Transforms = WinogradTransforms<Arch, M>;
  using Points = typename Transforms::Points;
  using Pixels = typename Patch<M>::Pixels;
  static constexpr int span = M + 2;
  /// On Arm a store takes the place of an addition. So the usual patch has an unrolled output transform of its own.
  static constexpr bool stores_in_registers = INGOT_HAS(INGOT_NEON) != 0;

 public:
  /// Transforms one panel of filters, which lies as [9, channels, vectors], into a panel for each point.
  [[gnu::flatten]] static void transform_filters(const float* from, int channels, int vectors, std::byte* to,
                                                 std::ptrdiff_t point_bytes) {
    constexpr int together = I::info.interleave;
    const std::ptrdiff_t plane = std::ptrdiff_t{channels} * vectors * S::lanes;
    for (int c = 0; c < channels; c += together) {
      for (int v = 0; v < vectors; ++v) {
        Points rows[together][3];
        for (int i = 0; i < 3 * together; ++i) {
          const float* first = from + i % 3 * 3 * plane + (std::ptrdiff_t{c + i / 3} * vectors + v) * S::lanes;
          const auto tap = [&](int j) { return c + i / 3 < channels ? S::load(first + j * plane) : Batch(0.F); };
          rows[i / 3][i % 3] = Transforms::of_filter({tap(0), tap(1), tap(2)});
        }
        for (int j = 0; j < span; ++j) {
          const auto column = [j](const Points(&of)[3]) {
            return Transforms::of_filter({of[0][j], of[1][j], of[2][j]});
          };
          Points points[together];
          for (int depth = 0; depth < together; ++depth) points[depth] = column(rows[depth]);
          for (int i = 0; i < span; ++i) {
            auto* const weights = reinterpret_cast<typename I::B*>(to + (i * span + j) * point_bytes);
            store_weights<I>(weights, c, v, vectors, [&](int depth) { return points[depth][i]; });
          }
        }
      }
    }
  }

  /// `P` is a handle on a `WinogradPlan`, and `E` one on its epilogue.
  template <class P, class E>
  static void run(P plan, E epilogue, const std::byte* packed, const KernelCall& call, int begin, int end,
                  std::byte* scratch) {
    const Multiplier<I> multiply(part<&WinogradPlan::gemm>(plan));
    const Target target = target_of(*epilogue, call);
    const Tiling& tiling = plan->gemm.tiling;
    const int panels = plan->gemm.weights.panels();
    const std::ptrdiff_t point_bytes = plan->gemm.weights.panel_bytes();
    const std::ptrdiff_t input_plane = plan->input_plane_bytes();
    const std::ptrdiff_t product_plane = plan->product_plane_bytes();
    std::byte* const products = scratch + span * span * input_plane;
    Block block{.images = call.inputs[0].as(),
                .zeros = reinterpret_cast<const float*>(packed),
                .is_spoilt = reinterpret_cast<bool*>(products + span * span * product_plane)};
    const bool fetches = plan->streams_images();
    Prefetcher unused;
    for (int unit = begin; unit < end; ++unit) {
      const int panel = unit % panels;
      block.first = unit / panels * plan->block_patches();
      block.count = std::min(plan->block_patches(), plan->patches() - block.first);
      // The last block may be short. Its last tile is filled up with zeros, and the tiles after that are left out.
      int tiles = tiling.tiles;
      while (tiling.first_row(tiles - 1) >= block.count) --tiles;
      if (panel == 0 || unit == begin) transform_block(*plan, block, tiling.first_row(tiles), scratch);
      auto present = fetches ? Patch<M>::at(*plan, block.first) : Patch<M>{};
      auto next = fetches ? Patch<M>::at(*plan, block.first + block.count) : Patch<M>{};
      const std::byte* weights = packed + plan->layout().prefix_bytes() + panel * span * span * point_bytes;
      for (int point = 0; point < span * span; ++point) {
        if (fetches && point * block.count / (span * span) < (point + 1) * block.count / (span * span)) {
          fetch_ahead(*plan, *epilogue, block.images, target, panel, present, next);
        }
        multiply({.a = scratch + point * input_plane,
                  .panel = weights + point * point_bytes,
                  .panel_index = panel,
                  .first_column = -panel * plan->width()},
                 {reinterpret_cast<float*>(products + point * product_plane)}, 0, tiles, unused);
      }
      store_block(plan, epilogue, block, reinterpret_cast<const float*>(products), weights, target, panel);
    }
  }

 private:
  friend struct WinogradPhases;

  struct Block {
    const float* images = nullptr;
    const float* zeros = nullptr;  // One pixel, and then the bias.
    bool* is_spoilt = nullptr;     // By patch.
    int first = 0;
    int count = 0;
  };

  /// Fetches one panel of a patch's output, and that panel's share of the input of a patch in the next block. Then it
  /// moves both patches on.
  [[gnu::noinline]] static void fetch_ahead(const WinogradPlan& plan, const Epilogue& epilogue, const float* images,
                                            const Target& target, int panel, Patch<M>& present, Patch<M>& next) {
    const auto& [rows, columns] = plan.shape.window;
    const std::ptrdiff_t filters = plan.shape.filters;
    const bool residual = epilogue.count > 0 && epilogue.steps[0].row_stride == filters;
    for (int i = 0; i < M; ++i) {
      const std::ptrdiff_t start =
          ((std::ptrdiff_t{present.image} * rows.output + present.y + i) * columns.output + present.x) * filters +
          panel * plan.width();
      for (int c = 0; c < plan.width(); c += line_values) {
        INGOT_UNROLL for (int j = 0; j < M; ++j) {
          prefetch(target.output, start + j * filters + c);
          if (residual) prefetch(target.operands[0], start + j * filters + c);
        }
      }
    }
    const std::ptrdiff_t channels = plan.shape.channels;
    const int step = divide_up(plan.shape.filters, plan.width()) * line_values;
    for (int i = 0; i < span; ++i) {
      const std::ptrdiff_t start =
          ((std::ptrdiff_t{next.image} * rows.input + rows.position(next.y, i)) * columns.input +
           columns.position(next.x, 2)) *
          channels;
      for (int at = panel * line_values; at < M * channels; at += step) prefetch(images, start + at);
    }
    present.advance(plan.shape.window);
    next.advance(plan.shape.window);
  }

  [[gnu::noinline]] static void transform_block(const WinogradPlan& plan, const Block& block, int filled,
                                                std::byte* planes) {
    const Window window = plan.shape.window;
    const WinogradPieces pieces = plan.pieces();
    const std::ptrdiff_t plane = plan.input_plane_bytes() / std::ptrdiff_t{sizeof(typename I::A)};
    auto* to = reinterpret_cast<typename I::A*>(planes);
    auto patch = Patch<M>::at(plan, block.first);
    for (int index = 0; index < filled; ++index, patch.advance(window), to += plan.depth()) {
      if (index >= block.count) patch = {.y = window.rows.before + window.rows.input};  // Below the image are zeros.
      const Size2d outputs = patch.outputs(window);
      bool passes = true;
      patch.for_each_piece(window, pieces, block.images, block.zeros, [&](const Pixels& pixels, int place) {
        passes = transform_patch(pixels, pieces.channels, outputs, to + place, plane) && passes;
      });
      block.is_spoilt[index] = !passes && has_outlier<Arch, M>(plan, patch, block.images, block.zeros);
    }
  }

  /// Returns whether the patch passes the screen for outliers.
  [[gnu::noinline, gnu::flatten]] static bool transform_patch(const Pixels& pixels, int channels, Size2d outputs,
                                                              typename I::A* to, std::ptrdiff_t plane) {
    OutlierScreen<Arch, M> screen(pixels, outputs);
    const auto transform = [&](int channel, int count) __attribute__((always_inline)) {
      Points rows[span];
      INGOT_UNROLL for (int i = 0; i < span; ++i) {
        Points line;
        INGOT_UNROLL for (int j = 0; j < span; ++j) line[j] = S::load(pixels[i][j] + channel, count);
        INGOT_UNROLL for (int at = 0; at < M * S::lanes; at += line_values) {  // The next patch's new pixels.
          prefetch_near(pixels[i][span - 1], channels + M * channel + at);
        }
        const Points points = Transforms::of_input(line);
        screen.add_row(i, line[0], points[1], line[span - 1]);
        INGOT_UNROLL for (int j = 0; j < span; ++j) rows[i][j] = points[j];
      }
      screen.add_centres(channel, count);
      for (int j = 0; j < span; ++j) {
        Points line;
        INGOT_UNROLL for (int i = 0; i < span; ++i) line[i] = rows[i][j];
        const Points points = Transforms::of_input(line);
        INGOT_UNROLL for (int i = 0; i < span; ++i) {
          NarrowFloats<Arch>::store(to + (i * span + j) * plane + channel, points[i]);
        }
      }
    };
    int channel = 0;
    for (; channel + S::lanes <= channels; channel += S::lanes) transform(channel, S::lanes);
    if (channel < channels) transform(channel, channels - channel);
    return screen.passes();
  }

  [[gnu::noinline, gnu::cold]] static void sum_directly(const WinogradPlan& plan, const Block& block, Patch<M> patch,
                                                        const std::byte* weights, int filter,
                                                        std::array<Batch, M> (&outputs)[M]) {
    const WeightLayout& layout = plan.gemm.weights;
    for (auto& row : outputs) row.fill(S::load(block.zeros + plan.depth() + filter));
    patch.for_each_piece(
        plan.shape.window, plan.pieces(), block.images, block.zeros, [&](const Pixels& pixels, int place) {
          add_direct_sums<I, M>(pixels, place, plan.shape.channels, weights, layout.panel_bytes(),
                                filter % plan.width() / S::lanes, layout.vectors_in(filter / plan.width()), outputs);
        });
  }

  /// The first half of the output transform, for one vector of filters.
  [[gnu::always_inline]] static void transform_columns(const float* from, std::ptrdiff_t plane, const float* bias,
                                                       Points (&rows)[M]) {
    INGOT_UNROLL for (int j = 0; j < span; ++j, from += plane) {
      if constexpr (stores_in_registers) from = opaque(from);  // Six offsets then serve all the points.
      Points line;
      INGOT_UNROLL for (int i = 0; i < span; ++i) line[i] = S::load(from + i * span * plane);
      if (j == 1) line[1] += S::load(bias);  // This point goes into every output once.
      const auto outputs = Transforms::to_output(line);
      INGOT_UNROLL for (int i = 0; i < M; ++i) rows[i][j] = outputs[i];
    }
  }

  template <class P, class E>
  [[gnu::noinline, gnu::flatten]] static void store_block(P plan, E epilogue, const Block& block, const float* products,
                                                          const std::byte* weights, const Target& target, int panel) {
    const Window window = plan->shape.window;
    const auto& [down, across] = window;
    const int filters = plan->shape.filters;
    const std::ptrdiff_t plane = plan->product_plane_bytes() / std::ptrdiff_t{sizeof(float)};
    const int first_filter = panel * plan->width();
    const int end_filter = std::min(filters, first_filter + plan->width());
    const float* const bias = block.zeros + plan->depth();
    const AddAndClamp<Arch> plain(*epilogue, target);
    auto patch = Patch<M>::at(*plan, block.first);
    for (int index = 0, count = block.count; index < count; ++index, patch.advance(window)) {
      const int corner = (patch.image * down.output + patch.y) * across.output + patch.x;
      const auto [lines, pixels] = patch.outputs(window);
      const bool is_spoilt = block.is_spoilt[index];
      int filter = first_filter;
      if (stores_in_registers && plain.applies && !is_spoilt && across.dilation == 1) [[likely]] {
        for (; filter + S::lanes <= end_filter; filter += S::lanes) {
          Points rows[M];
          transform_columns(products + index * plan->width() + (filter - first_filter), plane, bias + filter, rows);
          INGOT_UNROLL for (int i = 0; i < M; ++i) {
            if (i >= lines) continue;
            const int row = opaque(corner + i * down.dilation * across.output);
            if (pixels == M) [[likely]] {
              plain.store(Transforms::to_output(rows[i]), row, filter, M);
            } else {
              plain.store(Transforms::to_output(rows[i]), row, filter, pixels);
            }
          }
        }
      }
      for (; filter < end_filter; filter += S::lanes) {
        std::array<Batch, M> direct[M];
        if (is_spoilt) [[unlikely]]
          sum_directly(*plan, block, patch, weights, filter, direct);
        Points rows[M];
        transform_columns(products + index * plan->width() + (filter - first_filter), plane, bias + filter, rows);
        const int columns = part_inside(filters, filter, S::lanes);
        for (int i = 0; i < lines; ++i) {
          auto outputs = Transforms::to_output(rows[i]);
          if (is_spoilt) [[unlikely]] {
            INGOT_UNROLL for (int j = 0; j < M; ++j) outputs[j] = direct[i][j];
          }
          const Region region{corner + i * down.dilation * across.output, filter, pixels, columns};
          if (across.dilation > 1) {
            store_apart(epilogue, target, outputs, region, across.dilation);
          } else if (!P::is_fixed && plain.applies && columns == S::lanes) {
            plain.store(outputs, region.row, filter, pixels);
          } else {
            Accumulators<Arch, M, 1> tile;
            INGOT_UNROLL for (int j = 0; j < M; ++j) tile.at[j][0] = outputs[j];
            tile.store_tile(epilogue, target, region);
          }
        }
      }
    }
  }

  /// For outputs that lie `distance` pixels apart.
  template <class E>
  [[gnu::noinline, gnu::flatten]] static void store_apart(E epilogue, const Target& target,
                                                          std::array<Batch, M> outputs, Region region, int distance) {
    for (int j = 0; j < region.rows; ++j) {
      Accumulators<Arch, 1, 1> pixel{{{outputs[j]}}};
      pixel.store_tile(epilogue, target, {region.row + j * distance, region.column, 1, region.columns});
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
