// 3x3 convolution in groups of so few channels that a vector holds whole groups, as in ResNeXt and RegNet.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "ingot/backends/cpu/epilogue/accumulators.hpp"
#include "ingot/backends/cpu/gemm/conv_shape.hpp"
#include "ingot/backends/cpu/isa/barriers.hpp"
#include "ingot/backends/cpu/kernels/conv/next_strip.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// A group of g channels is g depthwise convolutions, or *passes*, each of which pairs every output with another input
/// channel. The inputs stay in their lanes, and between passes the partial sums are permuted, in Gray-code order.
///
/// A unit of work is one strip of pixels in a row of the output.
struct NarrowGroups {
  using Heads = LayerSet<Conv2d>;
  static constexpr bool is_special = true;

  struct Form {
    int pixels = 8;  ///< In a strip.
    int stride = 1;  ///< Along a row.

    constexpr bool operator==(const Form&) const = default;
  };
  INGOT_HIDDEN static constexpr std::array<Form, 4> all_forms{{{7, 1}, {7, 2}, {8, 1}, {8, 2}}};
  static constexpr int taps = 9;

  ConvShape shape = {};
  int lanes = 1;
  Epilogue epilogue = {};

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    if (graph.as<Conv2d>(id).groups == 1) return false;
    const ConvShape shape = conv_shape(graph, id);
    const auto& [rows, columns] = shape.window;
    const int passes = shape.channels / shape.groups;
    return shape.filters == shape.channels && passes > 1 && machine.lanes % passes == 0 && rows.kernel == 3 &&
           columns.kernel == 3 && columns.dilation == 1 && columns.stride <= 2 && columns.output > 3;
  }

  static constexpr NarrowGroups of(const Machine& machine, const Graph& graph, NodeId id) {
    return {conv_shape(graph, id), machine.lanes, epilogue_of(graph, id)};
  }

  static constexpr Form form_of(const NarrowGroups& conv) {
    const WindowAxis& columns = conv.shape.window.columns;
    return {divide_up(columns.output, 7) == divide_up(columns.output, 8) ? 7 : 8, columns.stride};
  }

  constexpr int passes() const { return shape.channels / shape.groups; }
  constexpr int vectors() const { return divide_up(shape.channels, lanes); }
  constexpr int strips() const { return divide_up(shape.window.columns.output, 8); }
  constexpr int units() const { return shape.batch * shape.window.rows.output * strips(); }
  constexpr std::int64_t cycles() const { return std::int64_t{units()} * vectors() * (40 * passes() + 60); }
  constexpr std::size_t packed_size() const { return std::size_t{1} * vectors() * lanes * (1 + passes() * taps); }
  constexpr KernelInfo info() const {
    return {"narrow-groups", form_of(*this).pixels, lanes, 0, operand_mask(epilogue)};
  }
  constexpr std::size_t packed_bytes() const { return sizeof(float) * packed_size(); }
  constexpr unsigned packed_inputs() const { return shape.weight_inputs(); }

  /// For each vector of channels: the bias, then the taps of each pass. Passes count down, and the last is in order.
  template <class Arch>
  void pack(const Layer& /*layer*/, Constants constants, std::byte* packed) const {
    auto* to = reinterpret_cast<float*>(packed);
    std::fill_n(to, packed_size(), 0.F);
    const float* weights = constants[1].ref().as();  // [filters, taps, passes]
    for (int channel = 0; channel < shape.channels; ++channel) {
      float* lane = to + std::ptrdiff_t{channel / lanes} * lanes * (1 + passes() * taps) + channel % lanes;
      const auto filter_in = [channel](int pass) { return channel ^ pass ^ (pass / 2); };
      if (shape.has_bias) *lane = constants[2].ref().as()[filter_in(passes() - 1)];
      for (int pass = passes() - 1; pass >= 0; --pass) {
        for (int tap = 0; tap < taps; ++tap) {
          lane += lanes;
          *lane = weights[(filter_in(pass) * taps + tap) * passes() + channel % passes()];
        }
      }
    }
  }

  template <class Arch, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch);
};

template <class Arch, NarrowGroups::Form F>
class GroupStrips {
  using S = Simd<Arch>;
  using Batch = typename S::Batch;
  using Sums = Accumulators<Arch, F.pixels, 1>;
  static constexpr int span = (F.pixels - 1) * F.stride + 3;
  /// One vector of channels of what a strip reads. Every pass reads it again, so it is first copied together.
  using Patch = Batch[3][span];

 public:
  template <class P>
  [[gnu::noinline, gnu::flatten]] static void run(P conv, const float* packed, const float* images,
                                                  const Target& target, int begin, int end) {
    const ConvShape shape = conv->shape;
    const auto& [rows, columns] = shape.window;
    for (int unit = begin; unit < end; ++unit) {
      const int row = unit / conv->strips();
      const int x = unit % conv->strips() * F.pixels;
      const float* image = images + row / rows.output * shape.image_size();
      NextStrip<F.pixels, S::lanes> next(shape, image, target.output, row, x);
      const float* weights = packed;
      for (int channel = 0; channel < shape.channels; channel += S::lanes) {
        const int count = part_inside(shape.channels, channel, S::lanes);
        Patch patch;
        gather(shape, image + channel, row % rows.output, x, count, patch);
        next.fetch();
        Sums sums;
        INGOT_UNROLL for (int r = 0; r < F.pixels; ++r) sums.at[r][0] = S::load(weights);
        weights += S::lanes;
        _Pragma("GCC unroll 1") for (int pass = conv->passes() - 1; pass >= 0; --pass) {
          add_pass(sums, opaque(&patch[0][0]), weights);
          weights += NarrowGroups::taps * S::lanes;
          swap_lanes<1>(sums, pass & -pass);
        }
        sums.store_tile(part<&NarrowGroups::epilogue>(conv), target,
                        {row * columns.output + x, channel, part_inside(columns.output, x, F.pixels), count});
      }
    }
  }

 private:
  [[gnu::always_inline]] static void gather(const ConvShape& shape, const float* image, int y, int x, int count,
                                            Patch& patch) {
    const auto& [rows, columns] = shape.window;
    const std::ptrdiff_t channels = shape.channels;
    const int left = columns.position(x, 0);
    _Pragma("GCC unroll 1") for (int i = 0; i < 3; ++i) {
      const int line = rows.position(y, i);
      const unsigned width = line >= 0 && line < rows.input ? columns.input : 0;
      const std::ptrdiff_t start = (std::ptrdiff_t{line} * columns.input + left) * channels;
      INGOT_UNROLL for (int j = 0; j < span; ++j) {
        const bool is_inside = static_cast<unsigned>(left + j) < width;
        patch[i][j] = is_inside ? S::load_masked(image + (start + j * channels), count) : Batch(0.F);
      }
    }
  }

  [[gnu::always_inline]] static void add_pass(Sums& sums, const Batch* patch, const float* weights) {
    INGOT_UNROLL for (int i = 0; i < 3; ++i) {
      Batch line[3];
      INGOT_UNROLL for (int tap = 0; tap < 3; ++tap) line[tap] = S::pinned(S::load(weights + (3 * i + tap) * S::lanes));
      INGOT_UNROLL for (int j = 0; j < span; ++j) {
        const Batch value = S::pinned(patch[i * span + j]);
        INGOT_UNROLL for (int tap = 2; tap >= 0; --tap) {
          const int r = (j - tap) / F.stride;
          if (j >= tap && (j - tap) % F.stride == 0 && r < F.pixels) S::accumulate(sums.at[r][0], value, line[tap]);
        }
      }
    }
  }

  /// Swaps the lanes that lie `distance` apart, which is 0 or a power of two from `Least` up.
  template <int Least>
  [[gnu::always_inline]] static void swap_lanes(Sums& sums, int distance) {
    if constexpr (Least < S::lanes) {
      if (distance != Least) return swap_lanes<2 * Least>(sums, distance);
      INGOT_UNROLL for (int r = 0; r < F.pixels; ++r) {
        sums.at[r][0] = swapped<Least>(sums.at[r][0], std::make_integer_sequence<int, S::lanes>{});
      }
    }
  }

  template <int Distance, int... Lane>
  [[gnu::always_inline]] static Batch swapped(Batch x, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(x.data, x.data, (Lane ^ Distance)...);
  }
};

template <class Arch, class P>
void NarrowGroups::run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end,
                       std::byte* /*scratch*/) {
  const auto strips =
      select_kernel<form_of, all_forms>(conv, []<Form F>() { return &GroupStrips<Arch, F>::template run<P>; });
  strips(conv, reinterpret_cast<const float*>(packed), call.inputs[0].as(), target_of(conv->epilogue, call), begin,
         end);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
