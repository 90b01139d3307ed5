// 3x3 convolution by Winograd's method: 2.25 or 4 times fewer multiplies, for 1.8 or 4 times larger weights.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "ingot/backends/cpu/epilogue/add_and_clamp.hpp"
#include "ingot/backends/cpu/gemm/packing.hpp"
#include "ingot/backends/cpu/kernels/conv/conv_shape.hpp"
#include "ingot/backends/cpu/kernels/conv/winograd_transforms.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The output is cut into square patches. Each patch's input is transformed into points, and each point is a product of
/// its own: [patches, channels] by [channels, filters]. A unit of work is one panel of filters for one block of
/// patches. With a dilation of d, a patch is made of every d-th pixel, and d patches interleave along each axis.
///
/// Scratch holds the block's transformed input [points, patches, channels], then its products [points, patches, panel].
/// The packed weights are a row of zeros that stands for the padding, the bias, and [panels, points, channels, panel].
struct WinogradConv {
  ConvShape shape = {};
  int side = 4;  ///< The outputs along one side of a patch.
  int lanes = 1;
  int panels = 1;
  int block_patches = 1;
  Product product = {};  ///< One point.
  Epilogue epilogue = {};

  static constexpr bool takes(const ConvShape& shape) {
    const auto fits = [](const WindowAxis& axis) {
      return axis.kernel == 3 && axis.stride == 1 && axis.dilation <= 256;
    };
    return shape.groups == 1 && fits(shape.window.rows) && fits(shape.window.columns) && shape.channels <= 1 << 16;
  }

  static constexpr WinogradConv of(Machine machine, const ConvShape& shape, const Epilogue& epilogue, int side) {
    WinogradConv conv{.shape = shape, .side = side, .lanes = machine.lanes, .epilogue = epilogue};
    const int depth = round_up(shape.channels, machine.lanes);
    int vectors = choose_vectors(machine, std::min(conv.image_patches(), many_rows), shape.filters, shape.channels);
    const int units = divide_up(conv.image_patches(), 32) * divide_up(shape.filters, vectors * machine.lanes);
    if (vectors == 4 && units < 16) vectors = 2;  // Or there are too few for the threads.
    const int height = max_tile_rows(machine, vectors);
    const int width = vectors * machine.lanes;
    conv.panels = divide_up(shape.filters, width);

    // A block is small while the weights stay in cache. Otherwise it needs enough patches to pay for fetching them.
    const bool streams_weights = exceeds_cache(std::int64_t{conv.points()} * shape.channels * shape.filters * 3 / 2);
    const int patch_bytes = conv.points() * (depth + width) * int{sizeof(float)};
    const std::int64_t panel_bytes = std::int64_t{conv.points()} * shape.channels * width * int{sizeof(float)};
    const auto beside_panel = static_cast<int>((block_bytes * 3 / 2 - panel_bytes) / patch_bytes);
    const int most = machine.lanes == 16 && conv.panels >= 8 ? 64 : 32;  // Cores with AVX-512 have larger caches.
    const int wanted = !streams_weights     ? (depth <= 32 ? 4 : 2) * height
                       : beside_panel >= 16 ? beside_panel / height * height
                                            : most;
    const int blocks = divide_up(conv.patches(), wanted);
    conv.block_patches = divide_up(conv.patches(), blocks);
    if (blocks > 4) conv.block_patches = round_up(conv.block_patches, height);

    const int filters = round_up(shape.filters, machine.lanes);
    conv.product = {.columns = filters,
                    .line = {conv.block_patches, depth},
                    .inner = {shape.channels, 1},
                    .panel_stride = width,
                    .tiling = tiling_with(machine, vectors, conv.block_patches, filters),
                    .epilogue = {.output_stride = width}};
    if (streams_weights) conv.product.prefetch = Prefetch::next_panel;
    return conv;
  }

  constexpr int points() const { return (side + 2) * (side + 2); }
  constexpr int patches_along(const WindowAxis& axis) const {
    const int reach = side * axis.dilation;
    return axis.output / reach * axis.dilation + std::min(axis.output % reach, axis.dilation);
  }
  constexpr int row_patches() const { return patches_along(shape.window.columns); }
  constexpr int image_patches() const { return patches_along(shape.window.rows) * row_patches(); }
  constexpr int patches() const { return shape.batch * image_patches(); }
  constexpr int blocks() const { return divide_up(patches(), block_patches); }
  constexpr int depth() const { return product.line.stride; }
  constexpr int width() const { return product.tiling.panel_columns; }
  /// Planes lie an odd number of cache lines apart, or all the points of a patch would compete for a few sets.
  static constexpr int plane_stride(int values) { return round_up(values, 32) + 16; }
  constexpr int input_plane() const { return plane_stride(block_patches * depth()); }
  constexpr int product_plane() const { return plane_stride(block_patches * width()); }

  constexpr bool streams_images() const {
    return shape.window.rows.dilation == 1 && shape.window.columns.dilation == 1 &&
           exceeds_cache(std::int64_t{shape.pixels()} * (shape.channels + shape.filters) / 2);
  }

  constexpr int units() const { return blocks() * panels; }
  constexpr std::int64_t cycles() const {
    const std::int64_t products = (cycles_of(product.tiling, shape.channels) + 40 * panels) * points() * blocks();
    return products + std::int64_t{patches()} * points() * (depth() + product.columns) / lanes * (side == 4 ? 4 : 3);
  }
  constexpr std::size_t packed_size() const { return depth() + panels * (width() + points() * product.panel_size()); }
  constexpr KernelInfo info() const {
    return {side == 4 ? "winograd4" : "winograd2", product.tiling.tile.rows, width(),
            sizeof(float) * points() * (input_plane() + product_plane()), operand_mask(epilogue)};
  }
  constexpr unsigned packed_inputs() const { return shape.weight_inputs(); }

  template <class Arch>
  void pack(Constants constants, float* to) const;
  template <class Arch, class P>
  static void run(P conv, const float* packed, const KernelCall& call, int begin, int end, float* scratch);
};

template <class Arch, int M>
class Winograd {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  using Transforms = WinogradTransforms<Arch, M>;
  using Points = typename Transforms::Points;
  static constexpr int span = M + 2;

 public:
  /// Transforms one panel of filters, which lies as [9, channels, width], into [points, channels, width], where the
  /// points lie `stride` apart.
  [[gnu::flatten]] static void transform_filters(const float* from, std::ptrdiff_t plane, float* to,
                                                 std::ptrdiff_t stride) {
    for (std::ptrdiff_t at = 0; at < plane; at += S::lanes) {
      const auto tap = [&](int index) { return S::load(from + index * plane + at); };
      Points rows[3];
      for (int i = 0; i < 3; ++i) rows[i] = Transforms::of_filter({tap(3 * i), tap(3 * i + 1), tap(3 * i + 2)});
      for (int j = 0; j < span; ++j) {
        const Points points = Transforms::of_filter({rows[0][j], rows[1][j], rows[2][j]});
        for (int i = 0; i < span; ++i) S::store(to + (i * span + j) * stride + at, points[i]);
      }
    }
  }

  template <class P>
  static void run(P conv, const float* packed, const KernelCall& call, int begin, int end, float* scratch) {
    const Multiplier<Arch, decltype(part<&WinogradConv::product>(conv))> multiply(part<&WinogradConv::product>(conv));
    const Target target = target_of(conv->epilogue, call);
    const float* bias = packed + conv->depth();
    const float* weights = bias + conv->panels * conv->width();
    float* products = scratch + span * span * conv->input_plane();
    for (int unit = begin; unit < end; ++unit) {
      const int panel = unit % conv->panels;
      const int first = unit / conv->panels * conv->block_patches;
      const int count = std::min(conv->block_patches, conv->patches() - first);
      // The last block may be short. Its last tile is filled up with zeros, and the tiles after that are left out.
      const Tiling& tiling = conv->product.tiling;
      int tiles = tiling.tiles;
      while (tiling.first_row(tiles - 1) >= count) --tiles;
      if (panel == 0 || unit == begin)
        transform_block(*conv, call.inputs[0].as(), packed, first, count, tiling.first_row(tiles), scratch);
      const bool fetches = conv->streams_images();
      Patch present = fetches ? patch_at(*conv, first) : Patch{};
      Patch next = fetches ? patch_at(*conv, first + count) : Patch{};
      for (int point = 0; point < span * span; ++point) {
        if (fetches && point * count / (span * span) < (point + 1) * count / (span * span)) {
          fetch_ahead(*conv, call.inputs[0].as(), target, panel, present, next);
        }
        multiply({.a = scratch + point * conv->input_plane(),
                  .panel = weights + (std::ptrdiff_t{panel} * span * span + point) * conv->product.panel_size(),
                  .panel_index = panel,
                  .first_column = -panel * conv->width()},
                 {products + point * conv->product_plane()}, 0, tiles);
      }
      finish_block(conv, products, bias, target, first, count, panel * conv->width());
    }
  }

 private:
  struct Patch {
    int image = 0;
    int y = 0;
    int x = 0;
  };

  /// The first output of the `index`-th patch along an axis.
  static int start_of(const WindowAxis& axis, int index) {
    return axis.dilation == 1 ? index * M : index * M - index % axis.dilation * (M - 1);
  }
  static int next_start(const WindowAxis& axis, int start) {
    return start + 1 + (axis.dilation == 1 || (start + 1) % axis.dilation == 0 ? (M - 1) * axis.dilation : 0);
  }
  /// How many of a patch's outputs along an axis exist.
  static int outputs_from(const WindowAxis& axis, int start) {
    return axis.dilation == 1 ? part_inside(axis.output, start, M)
                              : std::min(M, divide_up(axis.output - start, axis.dilation));
  }

  static Patch patch_at(const WinogradConv& conv, int index) {
    const auto& [rows, columns] = conv.shape.window;
    const int within = index % conv.image_patches();
    return {index / conv.image_patches(), start_of(rows, within / conv.row_patches()),
            start_of(columns, within % conv.row_patches())};
  }

  static void advance(const WinogradConv& conv, Patch& patch) {
    const auto& [rows, columns] = conv.shape.window;
    patch.x = next_start(columns, patch.x);
    if (patch.x < columns.output) return;
    const int y = next_start(rows, patch.y);
    patch = y < rows.output ? Patch{patch.image, y} : Patch{patch.image + 1};
  }

  /// Fetches one panel of a patch's output, and that panel's share of the input of a patch in the next block. Then it
  /// moves both patches on.
  [[gnu::noinline]] static void fetch_ahead(const WinogradConv& conv, const float* images, const Target& target,
                                            int panel, Patch& present, Patch& next) {
    const auto& [rows, columns] = conv.shape.window;
    const std::ptrdiff_t filters = conv.shape.filters;
    const bool residual = conv.epilogue.count > 0 && conv.epilogue.steps[0].row_stride == filters;
    for (int i = 0; i < M; ++i) {
      const std::ptrdiff_t start =
          ((std::ptrdiff_t{present.image} * rows.output + present.y + i) * columns.output + present.x) * filters +
          panel * conv.width();
      for (int c = 0; c < conv.width(); c += line_values) {
        INGOT_UNROLL for (int j = 0; j < M; ++j) {
          prefetch(target.output, start + j * filters + c);
          if (residual) prefetch(target.operands[0], start + j * filters + c);
        }
      }
    }
    const std::ptrdiff_t channels = conv.shape.channels;
    for (int i = 0; i < span; ++i) {
      const std::ptrdiff_t start =
          ((std::ptrdiff_t{next.image} * rows.input + rows.position(next.y, i)) * columns.input +
           columns.position(next.x, 2)) *
          channels;
      for (int at = panel * line_values; at < M * channels; at += conv.panels * line_values)
        prefetch(images, start + at);
    }
    advance(conv, present);
    advance(conv, next);
  }

  [[gnu::noinline]] static void transform_block(const WinogradConv& conv, const float* images, const float* zeros,
                                                int first, int count, int filled, float* to) {
    const auto [rows, columns] = conv.shape.window;
    const std::ptrdiff_t channels = conv.shape.channels;
    const std::ptrdiff_t step = channels * columns.dilation;
    const std::ptrdiff_t plane = conv.input_plane();
    Patch patch = patch_at(conv, first);
    for (int index = 0; index < filled; ++index, advance(conv, patch)) {
      const float* pixels[span][span];
      const int left = patch.x - columns.before;
      const bool whole_lines = left >= 0 && left + (span - 1) * columns.dilation < columns.input;
      for (int i = 0, y = patch.y - rows.before; i < span; ++i, y += rows.dilation) {
        const bool inside = index < count && y >= 0 && y < rows.input;
        const std::ptrdiff_t start = ((std::ptrdiff_t{patch.image} * rows.input + y) * columns.input + left) * channels;
        if (inside && whole_lines) {
          INGOT_UNROLL for (int j = 0; j < span; ++j) pixels[i][j] = images + start + j * step;
          continue;
        }
        const unsigned width = inside ? columns.input : 0;
        INGOT_UNROLL for (int j = 0; j < span; ++j) {
          pixels[i][j] =
              static_cast<unsigned>(left + j * columns.dilation) < width ? images + (start + j * step) : zeros;
        }
      }
      transform_patch(pixels, conv.shape.channels, to + index * conv.depth(), plane);
    }
  }

  [[gnu::noinline, gnu::flatten]] static void transform_patch(const float* const (&pixels)[span][span], int channels,
                                                              float* to, std::ptrdiff_t plane) {
    const auto transform = [&](int channel, int count) __attribute__((always_inline)) {
      Points rows[span];
      for (int i = 0; i < span; ++i) {
        Points line;
        INGOT_UNROLL for (int j = 0; j < span; ++j) line[j] = S::load(pixels[i][j] + channel, count);
        INGOT_UNROLL for (int at = 0; at < M * S::lanes; at += line_values) {  // The next patch's new pixels.
          prefetch_near(pixels[i][span - 1], channels + M * channel + at);
        }
        const Points points = Transforms::of_input(line);
        INGOT_UNROLL for (int j = 0; j < span; ++j) rows[i][j] = points[j];
      }
      for (int j = 0; j < span; ++j) {
        Points line;
        INGOT_UNROLL for (int i = 0; i < span; ++i) line[i] = rows[i][j];
        const Points points = Transforms::of_input(line);
        INGOT_UNROLL for (int i = 0; i < span; ++i) S::store(to + (i * span + j) * plane + channel, points[i]);
      }
    };
    int channel = 0;
    for (; channel + S::lanes <= channels; channel += S::lanes) transform(channel, S::lanes);
    if (channel < channels) transform(channel, channels - channel);
  }

  template <class P>
  [[gnu::noinline, gnu::flatten]] static void finish_block(P conv, const float* products, const float* bias,
                                                           const Target& target, int first, int count,
                                                           int first_filter) {
    const WindowAxis down = conv->shape.window.rows;
    const WindowAxis across = conv->shape.window.columns;
    const int filters = conv->shape.filters;
    const std::ptrdiff_t plane = conv->product_plane();
    const int end_filter = std::min(filters, first_filter + conv->width());
    const auto epilogue = part<&WinogradConv::epilogue>(conv);
    const AddAndClamp<Arch> plain(*epilogue, target);
    Patch patch = patch_at(*conv, first);
    for (int index = 0; index < count; ++index, advance(*conv, patch)) {
      const int corner = (patch.image * down.output + patch.y) * across.output + patch.x;
      const int lines = outputs_from(down, patch.y);
      const int pixels = outputs_from(across, patch.x);
      for (int filter = first_filter; filter < end_filter; filter += S::lanes) {
        const float* from = products + index * conv->width() + (filter - first_filter);
        Points rows[M];
        INGOT_UNROLL for (int j = 0; j < span; ++j) {
          Points line;
          INGOT_UNROLL for (int i = 0; i < span; ++i) line[i] = S::load(from + (i * span + j) * plane);
          if (j == 1) line[1] += S::load(bias + filter);  // This point goes into every output once.
          const auto outputs = Transforms::to_output(line);
          INGOT_UNROLL for (int i = 0; i < M; ++i) rows[i][j] = outputs[i];
        }
        const int columns = part_inside(filters, filter, S::lanes);
        for (int i = 0; i < lines; ++i) {
          const auto outputs = Transforms::to_output(rows[i]);
          const Region region{corner + i * down.dilation * across.output, filter, pixels, columns};
          if (across.dilation > 1) {
            finish_apart(epilogue, target, outputs, region, across.dilation);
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
  [[gnu::noinline, gnu::flatten]] static void finish_apart(E epilogue, const Target& target,
                                                           std::array<Batch, M> outputs, Region region, int distance) {
    for (int j = 0; j < region.rows; ++j) {
      Accumulators<Arch, 1, 1> pixel{{{outputs[j]}}};
      pixel.store_tile(epilogue, target, {region.row + j * distance, region.column, 1, region.columns});
    }
  }
};

template <class Arch>
void WinogradConv::pack(Constants constants, float* to) const {
  float* panel_start = std::fill_n(to, depth() + panels * width(), 0.F);
  if (shape.has_bias) std::ranges::copy(constants[2].values(), to + depth());
  const Product taps{.columns = shape.filters, .inner = {9 * shape.channels}, .tiling = product.tiling};
  const Buffer untransformed(sizeof(float) * taps.panel_size());
  const auto transform = side == 4 ? &Winograd<Arch, 4>::transform_filters : &Winograd<Arch, 2>::transform_filters;
  for (int panel = 0; panel < panels; ++panel, panel_start += points() * product.panel_size()) {
    pack_panels<Arch>(taps, {constants[1].ref().as(), 1, taps.depth()}, panel, panel + 1, untransformed.as<float>());
    const int columns = std::min(width(), product.columns - panel * width());
    transform(untransformed.as<float>(), std::ptrdiff_t{shape.channels} * columns, panel_start, product.panel_size());
  }
}

constexpr int side_of(const WinogradConv& conv) { return conv.side; }

template <class Arch, class P>
void WinogradConv::run(P conv, const float* packed, const KernelCall& call, int begin, int end, float* scratch) {
  select_kernel<side_of, std::array{2, 4}>(conv, []<int M>() { return &Winograd<Arch, M>::template run<P>; })(
      conv, packed, call, begin, end, scratch);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
