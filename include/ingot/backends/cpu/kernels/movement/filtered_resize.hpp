// Resizing by any separable filter: cubic, antialiased, or within a box.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "ingot/backends/cpu/epilogue/stored_rows.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A unit of work is one row of the output. It mixes whole rows of the input into one line in scratch, and then that
/// line's pixels. The packed table has a list of taps for each row of the output, and then for each column.
struct FilteredResize {
  using Heads = LayerSet<Resize>;

  /// A list ends with an offset of -1. One that is empty lies outside the image.
  struct Tap {
    int offset = -1;
    float weight = 0;
  };

  Resize layer = {};
  Shape image = {};
  int lanes = 1;
  Epilogue epilogue = {};

  /// The pixels of the input for each unit of the filter's argument.
  static constexpr double stretch(const Resize& layer, const Shape& image, int axis) {
    if (!layer.antialias || layer.interpolation == Interpolation::nearest) return 1;
    const double stated = (axis == 1 ? layer.rows : layer.columns).filter_scale;
    return std::max(1.0, stated > 0 ? 1 / stated : image[axis] / layer.length(image, axis));
  }

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto fits = [&](int axis) { return stretch(graph.as<Resize>(id), graph.input_shape(id, 0), axis) <= 256; };
    return is_f32(graph, id) && fits(1) && fits(2);
  }
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return is_f32(graph, id) ? "an antialiasing filter may shrink an image 256 times at most" : nullptr;
  }
  static constexpr FilteredResize of(const Machine& machine, const Graph& graph, NodeId id) {
    return {graph.as<Resize>(id), graph.input_shape(id, 0), machine.lanes, epilogue_of(graph, id)};
  }

  constexpr double radius(int axis) const {
    return (layer.interpolation == Interpolation::cubic ? 2 : 1) * stretch(layer, image, axis);
  }
  constexpr std::ptrdiff_t list_size(int axis) const { return static_cast<int>(2 * radius(axis)) + 3; }
  constexpr int line_size() const { return image[2] * image[3]; }
  constexpr int units() const { return image[0] * layer.size.height; }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} *
           (list_size(1) * line_size() / lanes + list_size(2) * layer.size.width * divide_up(image[3], lanes));
  }
  constexpr std::size_t packed_bytes() const {
    return sizeof(Tap) * (list_size(1) * layer.size.height + list_size(2) * layer.size.width);
  }
  static constexpr unsigned packed_inputs() { return 0; }
  constexpr std::size_t line_offset() const {
    return staging_bytes(epilogue, std::size_t{1} * layer.size.width * image[3]);
  }
  constexpr KernelInfo info() const {
    return {.name = "resize-filtered",
            .scratch_bytes = line_offset() + sizeof(float) * line_size(),
            .overwritable = operand_mask(epilogue)};
  }

  /// The tent, or Keys' cubic.
  double filter(double distance) const {
    const double rest = 1 - distance;
    if (layer.interpolation != Interpolation::cubic) return std::max(rest, 0.0);
    const double a = layer.cubic_coefficient;
    if (distance < 1) return rest * (1 + distance - (a + 2) * distance * distance);
    return distance < 2 ? -a * rest * (2 - distance) * (2 - distance) : 0;
  }

  /// A tap of no weight is left out, or it would spread a NaN.
  void list_taps(int axis, int output, Tap* list) const {
    const int last = image[axis] - 1;
    double centre = layer.source(image, axis, output);
    if (layer.coordinates == Coordinates::crop && (centre < 0 || centre > last)) return;
    if (layer.interpolation == Interpolation::nearest) centre = layer.nearest_source(image, axis, output);
    const double first = std::floor(centre - radius(axis)) + 1;
    Tap* end = list;
    double total = 0;
    for (int i = 0; i + 1 < list_size(axis); ++i) {
      const double inside = std::clamp<double>(first + i, 0, last);
      const double weight = filter(std::abs(first + i - centre) / stretch(layer, image, axis));
      if (weight == 0 || (layer.exclude_outside && inside != first + i)) continue;
      *end++ = {static_cast<int>(inside) * static_cast<int>(image.size(axis + 1, 4)), static_cast<float>(weight)};
      total += weight;
    }
    if (end == list) *end++ = {0, 0};  // No tap counts, so the mean is NaN.
    for (; list != end; ++list) list->weight = static_cast<float>(list->weight / total);
  }

  template <class Arch>
  void pack(const Layer& /*layer*/, Constants /*constants*/, std::byte* packed) const {
    auto* list = reinterpret_cast<Tap*>(packed);
    std::fill_n(list, packed_bytes() / sizeof(Tap), Tap{});
    for (int y = 0; y < layer.size.height; ++y, list += list_size(1)) list_taps(1, y, list);
    for (int x = 0; x < layer.size.width; ++x, list += list_size(2)) list_taps(2, x, list);
  }

  template <class Arch>
  [[gnu::always_inline]] static void mix(const Tap* taps, const float* from, float* to, int length) {
    using S = Simd<Arch>;
    S::for_each_vector(length, [=](int at, int count) __attribute__((always_inline)) {
      auto sum = S::load(from + taps->offset + at, count) * taps->weight;
      for (const Tap* tap = taps + 1; tap->offset >= 0; ++tap) {
        sum = S::multiply_add(S::load(from + tap->offset + at, count), BatchOf<Arch>(tap->weight), sum);
      }
      S::store(to + at, sum, count);
    });
  }

  template <class Arch, class P>
  [[gnu::flatten]] static void run(P resize, const std::byte* packed, const KernelCall& call, int begin, int end,
                                   std::byte* scratch) {
    const Target target = target_of(resize->epilogue, call);
    const int height = resize->layer.size.height;
    const int width = resize->layer.size.width;
    const int channels = resize->image[3];
    const std::ptrdiff_t row_list = resize->list_size(1);
    const std::ptrdiff_t column_list = resize->list_size(2);
    const auto* const table = reinterpret_cast<const Tap*>(packed);
    auto* const line = reinterpret_cast<float*>(scratch + resize->line_offset());
    for (int unit = begin; unit < end; ++unit) {
      const Tap* const rows = table + unit % height * row_list;
      const float* const image = call.inputs[0].as() + unit / height * resize->image.size(1, 4);
      if (rows->offset >= 0) mix<Arch>(rows, image, line, resize->line_size());
      const auto write = [&](float* to, std::ptrdiff_t stride) {
        const Tap* columns = table + height * row_list;
        for (int x = 0; x < width; ++x, to += stride, columns += column_list) {
          if (rows->offset < 0 || columns->offset < 0) {
            std::fill_n(to, channels, resize->layer.outside);
          } else {
            mix<Arch>(columns, line, to, channels);
          }
        }
      };
      store_through<Arch>(scratch, part<&FilteredResize::epilogue>(resize), target, {unit * width, 0, width, channels},
                          write);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
