// Integer resizing, nearest and linear.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <type_traits>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/epilogue/output_stage.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/graph/quantisation.hpp"
#include "ingot/layers/quantisation/resize.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// A unit of work is one output row. A linear one first weighs its two input rows into scratch. The taps of every row
/// and column are worked out at construction.
struct ResizeRows {
  using Heads = LayerSet<Quantised>;

  Shape image = {};
  Size2d size = {};
  bool is_nearest = false;
  bool is_signed = false;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    return is_8_bit<Resize>(graph, id);
  }

  static constexpr ResizeRows of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto resize = graph.as<Quantised>(id).as<Resize>();
    return {graph.input_shape(id, 0), resize.size, resize.interpolation == Interpolation::nearest,
            graph[id].info.type == ElementType::i8};
  }

  constexpr int units() const { return image[0] * size.height; }
  constexpr std::int64_t cycles() const {
    return std::int64_t{units()} * size.width * (image[3] + 8) / (is_nearest ? 8 : 2);
  }
  constexpr std::size_t line_size() const { return round_up(std::size_t{1} * image[2] * image[3], 64) + 64; }
  constexpr KernelInfo info() const {
    return {"integer-resize", 0, 0, is_nearest ? 0 : 2 * sizeof(float) * line_size()};
  }
  constexpr std::size_t packed_bytes() const { return sizeof(LinearTaps<int>) * (size.height + size.width); }
  constexpr unsigned packed_inputs() const { return 0; }

  template <class Arch>
  void pack(const Layer& layer, Constants /*constants*/, std::byte* to) const {
    const auto resize = layer.as<Quantised>().as<Resize>();
    for (int i = 0; i < size.height + size.width; ++i, to += sizeof(LinearTaps<int>)) {
      const int axis = i < size.height ? 1 : 2;
      const int extent = axis == 1 ? size.height : size.width;
      const int position = axis == 1 ? i : i - size.height;
      if (is_nearest) {
        new (to) LinearTaps<int>{resize.nearest_source(image, axis, position)};
      } else if (is_signed) {
        new (to) auto(fixed_taps(resize.coordinates, image[axis], extent, position));
      } else {
        new (to) auto(real_taps(resize.coordinates, image[axis], extent, position));
      }
    }
  }

  void pick(const LinearTaps<int>* taps, const std::uint8_t* plane, int line, std::uint8_t* to) const {
    const std::uint8_t* row = plane + taps[line].first * image[2] * image[3];
    for (int x = 0; x < size.width; ++x, to += image[3])
      std::memcpy(to, row + taps[size.height + x].first * image[3], image[3]);
  }

  template <class Arch, class Weight, class P>
  [[gnu::flatten]] static void mix(P resize, const LinearTaps<Weight>* taps, const std::uint8_t* plane, int line,
                                   std::uint8_t* to, std::byte* scratch) {
    using I = IntegerSimd<Arch>;
    using Ints = typename I::Ints;
    constexpr bool is_fixed = std::is_same_v<Weight, int>;
    using Vector = std::conditional_t<is_fixed, Ints, typename I::Floats>;
    constexpr Weight whole = is_fixed ? 1024 : 1;
    const int channels = resize->image[3];
    const int length = resize->image[2] * channels;
    const int width = resize->size.width;
    auto* upper = reinterpret_cast<Weight*>(scratch);
    Weight* lower = upper + resize->line_size();
    const LinearTaps<Weight> rows = taps[line];
    for (int i = 0; i < length + I::width; i += I::lanes) {
      const auto values = [&](int row) {
        const Ints stored = I::ints_before(plane + row * length + std::min(i, length), plane + (row + 1) * length);
        return __builtin_convertvector(is_fixed ? (stored ^ 128) - 128 : stored, Vector);
      };
      store(upper + i,
            values(rows.first) * (whole - rows.weight) + (is_fixed ? values(rows.second) * rows.weight : Vector{}));
      if constexpr (!is_fixed) store(lower + i, values(rows.second) * rows.weight);
    }
    const OutputStage<Arch> stage(is_fixed ? ElementType::i8 : ElementType::u8, 0, is_fixed ? -128 : 0,
                                  is_fixed ? 127 : 255, Rounding::fast);
    taps += resize->size.height;
    for (int x = 0; x < width; ++x, to += channels) {
      const auto [first, second, weight] = taps[x];
      const auto mixed = [&, first = std::ptrdiff_t{first} * channels, second = std::ptrdiff_t{second} * channels,
                          weight = weight](int channel) {
        if (channel >= channels) return Ints{};
        const auto term = [&](const Weight* row, std::ptrdiff_t pixel, Weight factor) {
          return load<Vector>(row + pixel + channel) * factor;
        };
        if constexpr (is_fixed) {
          const Ints sum = term(upper, first, whole - weight) + term(upper, second, weight);
          return (sum + (sum >> 31) + (1 << 19)) >> 20;
        } else {
          return __builtin_convertvector(
              in_register(term(upper, first, 1 - weight)) + in_register(term(lower, first, 1 - weight)) +
                  in_register(term(upper, second, weight)) + in_register(term(lower, second, weight)) + 0.5F,
              Ints);
        }
      };
      for (int c = 0; c < channels; c += I::width) {  // Bytes past the pixel are written again by the next.
        I::store_bytes(to + c,
                       stage.bytes(mixed(c), mixed(c + I::lanes), mixed(c + 2 * I::lanes), mixed(c + 3 * I::lanes)),
                       (width - x) * channels - c);
      }
    }
  }

  template <class Arch, class P>
  static void run(P resize, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    for (int unit = begin; unit < end; ++unit) {
      const std::uint8_t* plane =
          call.inputs[0].as<std::uint8_t>() + unit / resize->size.height * resize->image.size(1, 4);
      std::uint8_t* to = call.output.as<std::uint8_t>() + unit * resize->size.width * resize->image[3];
      const int line = unit % resize->size.height;
      if (resize->is_nearest) {
        resize->pick(reinterpret_cast<const LinearTaps<int>*>(packed), plane, line, to);
      } else if (resize->is_signed) {
        mix<Arch>(resize, reinterpret_cast<const LinearTaps<int>*>(packed), plane, line, to, scratch);
      } else {
        mix<Arch>(resize, reinterpret_cast<const LinearTaps<float>*>(packed), plane, line, to, scratch);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
