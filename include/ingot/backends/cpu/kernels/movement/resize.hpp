// Nearest and bilinear resizing, vectorised across channels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <new>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/kernels/elementwise/convert.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one row of the output. Scratch starts with a table of where each column reads. A bilinear one
/// first mixes its two rows into the end of it.
struct ResizeRows {
  using Heads = LayerSet<Resize>;

  struct Source {
    int first = 0;  ///< Offsets in the image.
    int second = 0;
    float weight = 0;  ///< Of the second.
  };

  Resize layer = {};
  Shape image = {};
  int lanes = 1;
  Epilogue epilogue = {};
  bool reads_bytes = false;  ///< The image is u8. The rows that are read are converted in scratch, and no others.

  static constexpr bool suits(const Resize& layer) {
    return layer.coordinates != Coordinates::crop &&
           (layer.interpolation == Interpolation::nearest ||
            (layer.interpolation == Interpolation::linear && !layer.antialias));
  }
  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return graph[id].info.type == ElementType::f32 && suits(graph.as<Resize>(id));
  }

  static constexpr ResizeRows of(const Machine& machine, const Graph& graph, NodeId id) {
    return {graph.as<Resize>(id), graph.input_shape(id, 0), machine.lanes, epilogue_of(graph, id),
            graph[graph.input(id, 0)].info.type == ElementType::u8};
  }

  constexpr bool is_linear() const { return layer.interpolation == Interpolation::linear; }
  constexpr int units() const { return image[0] * layer.size.height; }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} * layer.size.width * divide_up(image[3], lanes) * 4;
  }
  constexpr KernelInfo info() const {
    return {.name = reads_bytes ? "resize-u8" : "resize",
            .scratch_bytes = lines_offset() + ((reads_bytes ? 1 : 0) + (is_linear() ? 1 : 0)) * sizeof(float) *
                                                  static_cast<std::size_t>(image.size(2, 4)),
            .overwritable = operand_mask(epilogue)};
  }
  constexpr std::size_t table_bytes() const { return round_up(sizeof(Source) * layer.size.width, alignment); }
  constexpr std::size_t lines_offset() const {
    return table_bytes() + staging_bytes(epilogue, std::size_t{1} * layer.size.width * image[3]);
  }

  [[gnu::noinline]] Source source(int axis, int i) const {
    const auto stride = static_cast<int>(image.size(axis + 1, 4));
    if (!is_linear()) return {layer.nearest_source(image, axis, i) * stride};
    const double position = std::clamp(layer.source(image, axis, i), 0.0, image[axis] - 1.0);
    const int below = static_cast<int>(position);
    // No weight may be 0 or 1, or an infinity would turn into NaN. So a lone source is taken as two halves.
    if (position == below) return {below * stride, below * stride, 0.5F};
    return {below * stride, (below + 1) * stride,
            std::clamp(static_cast<float>(position - below), 0x1p-126F, 1 - 0x1p-24F)};
  }

  template <class Arch, class Batch = BatchOf<Arch>>
  [[gnu::always_inline]] static Batch mix(Batch a, Batch b, Batch weight) {
    return Simd<Arch>::multiply_add(b, weight, a * (1 - weight));
  }

  /// The row of the image that starts at `start`, as one row of the output sees it.
  template <class Arch>
  [[gnu::noinline]] const float* line_of(const TensorRef& images, std::ptrdiff_t start, Source row,
                                         float* scratch) const {
    using S = Simd<Arch>;
    const int length = image[2] * image[3];
    const auto read = [&](int offset, float* converted) -> const float* {
      if (!reads_bytes) return images.as() + start + offset;
      Conversion::convert<Arch>(images.as<std::uint8_t>() + start + offset, converted, length);
      return converted;
    };
    const float* first = read(row.first, scratch);
    if (!is_linear()) return first;
    const float* second = read(row.second, reads_bytes ? scratch + length : nullptr);
    const typename S::Batch weight(row.weight);
    S::for_each_vector(length, [&](int at, int count) __attribute__((always_inline)) {
      S::store(scratch + at, mix<Arch>(S::load(first + at, count), S::load(second + at, count), weight), count);
    });
    return scratch;
  }

  template <class Arch, class P>
  [[gnu::flatten]] static void run(P resize, const std::byte* /*packed*/, const KernelCall& call, int begin, int end,
                                   std::byte* scratch) {
    using S = Simd<Arch>;
    auto* const sources = reinterpret_cast<Source*>(scratch);
    const Target target = target_of(resize->epilogue, call);
    const int height = resize->layer.size.height;
    const int width = resize->layer.size.width;
    const int channels = resize->image[3];
    const bool is_linear = resize->is_linear();
    for (int x = 0; x < width; ++x) new (sources + x) Source(resize->source(2, x));
    for (int unit = begin; unit < end; ++unit) {
      const std::ptrdiff_t start = unit / height * resize->image.size(1, 4);
      const float* line = resize->template line_of<Arch>(call.inputs[0], start, resize->source(1, unit % height),
                                                         reinterpret_cast<float*>(scratch + resize->lines_offset()));
      const auto write = [&](float* to, std::ptrdiff_t stride) {
        for (int x = 0; x < width; ++x, to += stride) {
          const Source column = sources[x];
          const typename S::Batch weight(column.weight);
          S::for_each_vector(channels, [&](int channel, int count) __attribute__((always_inline)) {
            const auto left = S::load(line + column.first + channel, count);
            S::store(to + channel,
                     is_linear ? mix<Arch>(left, S::load(line + column.second + channel, count), weight) : left, count);
          });
        }
      };
      store_through<Arch>(scratch + resize->table_bytes(), part<&ResizeRows::epilogue>(resize), target,
                          {unit * width, 0, width, channels}, write);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
