// Integer addition, subtraction and multiplication of tensors that broadcast.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

#include "ingot/backend/kernel.hpp"
#include "ingot/backends/cpu/epilogue/output_stage.hpp"
#include "ingot/backends/cpu/isa/byte_sums_neon.hpp"
#include "ingot/backends/cpu/runtime/axes.hpp"
#include "ingot/backends/cpu/runtime/kernel_concept.hpp"
#include "ingot/backends/cpu/runtime/problem.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// A unit of work is a piece of one row. Along a row each operand either runs on or repeats one value.
struct Arithmetic {
  using Heads = LayerSet<Quantised>;

  INGOT_HIDDEN static constexpr int piece = 4096;

  /// A `fast` sum, before its shift, is nearer than this to the `exact` one: each factor is off by less than 1, and the
  /// exact steps round away 12 at most. So the two round alike unless the sum is that near to a tie, and on x86 `exact`
  /// tries it first.
  static constexpr int margin = 512;

  Shape extents = {};
  Shape strides[2] = {};
  bool multiplies = false;
  Rounding rounding = Rounding::exact;

  static constexpr bool takes(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    if (!is_8_bit<Elementwise>(graph, id)) return false;
    const Op op = graph.as<Quantised>(id).as<Elementwise>().op;
    return op == Op::add || op == Op::subtract || op == Op::multiply;
  }
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return is_8_bit<Elementwise>(graph, id) || is_8_bit<Requantise>(graph, id)
               ? "on 8 bits it adds, subtracts and multiplies, and the optimizer makes tables of functions of one "
                 "tensor"
               : nullptr;
  }

  static constexpr Arithmetic of(const Machine& /*machine*/, const Graph& graph, NodeId id) {
    const auto layer = graph.as<Quantised>(id);
    const Shape& shape = graph.shape(id);
    Arithmetic result{
        shape,
        {broadcast_strides(graph.input_shape(id, 0), shape), broadcast_strides(graph.input_shape(id, 1), shape)},
        layer.as<Elementwise>().op == Op::multiply,
        layer.rounding};
    merge_axes(result.extents, result.strides, 1);
    return result;
  }

  constexpr int pieces() const { return divide_up(extents[-1], piece); }
  constexpr int units() const { return static_cast<int>(extents.size(0, extents.rank - 1)) * pieces(); }
  constexpr std::int64_t cycles() const { return extents.size() / 2; }
  constexpr KernelInfo info() const { return {.name = "integer-arithmetic", .overwritable = 0b11}; }
  constexpr std::size_t packed_bytes() const { return stage_bytes + 640; }
  constexpr unsigned packed_inputs() const { return inputs_from(2, 8); }

  template <class Arch>
  struct Packed {
    OutputStage<Arch> stage;
    Factors<Arch> factors = {};
    /// For a `fast` sum: the factors of both operands less their low seven bits, those bits, and what does not vary.
    typename IntegerSimd<Arch>::Shorts high[2] = {};
    typename IntegerSimd<Arch>::Shorts low[2] = {};
    int constant = 0;
    SumRescaling sum = {};
    int zero_points[2] = {};
    int flips[2] = {};
    bool subtracts = false;
#if defined(INGOT_NEON)
    WeightedByteSum in_shorts = {};
#endif
  };

  template <class Arch>
  [[gnu::cold]] void pack(const Layer& any, Constants constants, std::byte* to) const {
    static_assert(sizeof(Packed<Arch>) <= stage_bytes + 640);
    const auto& layer = any.as<Quantised>();
    const QuantisedArguments arguments(layer, constants);
    auto& packed = *new (to) Packed<Arch>{{arguments, rounding}};
    packed.subtracts = layer.as<Elementwise>().op == Op::subtract;
    packed.sum = arguments.sum();
    for (int lane = 0; lane < IntegerSimd<Arch>::lanes; ++lane) {
      packed.stage.admit(
          packed.factors.set(lane, multiplies ? arguments.product() : Rescaling{packed.sum.output}, rounding));
    }
    for (int side = 0; side < 2; ++side) {
      packed.flips[side] = flip_of(arguments.type(side));
      packed.zero_points[side] = arguments.zero_point(side) + packed.flips[side];
      const int factor = side == 0 ? packed.sum.first_factor : packed.sum.second_factor;
      packed.constant += (side > 0                      ? 0
                          : rounding == Rounding::exact ? margin
                                                        : 1 << (packed.sum.bits - 1)) -
                         packed.zero_points[side] * factor;
      constexpr int chunk = 2 * IntegerSimd<Arch>::lanes;
      for (int i = 0; i < chunk; ++i) {
        const int place = IntegerSimd<Arch>::tap_place(i, side);
        packed.high[place / chunk][place % chunk] = static_cast<std::int16_t>(factor >> 7);
        packed.low[place / chunk][place % chunk] = static_cast<std::int16_t>(factor & 127);
      }
    }
#if defined(INGOT_NEON)
    const SumRescaling& sum = packed.sum;  // Signed bytes lie 128 lower.
    const std::int64_t constant = packed.constant + 128 * (std::int64_t{sum.first_factor} + sum.second_factor);
    packed.in_shorts = {sum.first_factor, sum.second_factor, constant, sum.bits};
#endif
  }

  /// `scale.times(steps << headroom)`, for a scale of at most a half.
  template <class Arch, class Ints>
  [[gnu::always_inline]] static Ints raised(Ints steps, FixedScale scale) {
    if (scale.shift == 0) return steps * (scale.multiplier >> (31 - SumRescaling::headroom));
    const Ints product =
        IntegerSimd<Arch>::fraction_product(steps * (1 << SumRescaling::headroom), Ints{} + scale.multiplier);
    return (product + (product >> 31) + (1 << (-scale.shift - 1))) >> -scale.shift;
  }

  /// For sums that lie `margin` higher than they should.
  template <class Arch, class Ints>
  [[gnu::always_inline]] static bool is_near_tie(const Ints (&sums)[4], int bits) {
    Ints is_near = {};
    INGOT_UNROLL for (const Ints& sum : sums) is_near |= (sum & ((1 << bits) - 2 * margin)) == 1 << (bits - 1);
    using Batch = BatchOf<NarrowerArch<Arch, IntegerSimd<Arch>::lanes>>;
    return bits < 16 || !simd::all(as<Batch>(is_near) == Batch(0.F));
  }

  /// One vector of bytes.
  template <class Arch, Rounding R, bool Multiplies>
  [[gnu::always_inline]] static auto combine(const Packed<Arch>& packed, const std::uint8_t* first,
                                             const std::uint8_t* second) {
    using I = IntegerSimd<Arch>;
    const SumRescaling& sum = packed.sum;
    typename I::Ints steps[4];
    if constexpr (!Multiplies &&
                  (R == Rounding::fast ||
                   INGOT_HAS(INGOT_X86) != 0)) {  // In 16-bit products, as a 32-bit one takes twice as long.
#if defined(INGOT_NEON)
      if (packed.in_shorts.applies()) [[likely]] {
        const auto a = load<typename I::Bytes>(first) ^ static_cast<std::uint8_t>(packed.flips[0] ^ 128);
        const auto b = load<typename I::Bytes>(second) ^ static_cast<std::uint8_t>(packed.flips[1] ^ 128);
        return packed.stage.template packed<R>(packed.in_shorts.template half<false>(a, b),
                                               packed.in_shorts.template half<true>(a, b));
      }
#endif
      INGOT_UNROLL for (int i = 0; i < 4; i += 2) {
        const auto a = I::shorts_of(first + i * I::lanes) ^ static_cast<std::int16_t>(packed.flips[0]);
        const auto b = I::shorts_of(second + i * I::lanes) ^ static_cast<std::int16_t>(packed.flips[1]);
        steps[i] = steps[i + 1] = typename I::Ints{} + packed.constant;
        I::add_taps(steps[i], steps[i + 1], a << 7, b << 7, packed.high[0], packed.high[1]);
        I::add_taps(steps[i], steps[i + 1], a, b, packed.low[0], packed.low[1]);
      }
      const int bits = R == Rounding::fast ? sum.bits : sum.bits - 1;
      if (R == Rounding::fast || !is_near_tie<Arch>(steps, sum.bits)) [[likely]] {
        return I::order_shorts(
            packed.stage.template packed<R>(steps[0] >> bits, steps[1] >> bits, steps[2] >> bits, steps[3] >> bits));
      }
    }
    INGOT_UNROLL for (int i = 0; i < 4; ++i) {
      const auto a = (I::ints_of(first + i * I::lanes) ^ packed.flips[0]) - packed.zero_points[0];
      const auto b = (I::ints_of(second + i * I::lanes) ^ packed.flips[1]) - packed.zero_points[1];
      if constexpr (Multiplies) {
        steps[i] = a * b;
      } else {
        const auto other = raised<Arch>(b, sum.second);
        steps[i] = raised<Arch>(a, sum.first) + (packed.subtracts ? -other : other);
      }
    }
    packed.stage.template scale<R, 1>(steps, [&packed](int /*i*/) -> const auto& { return packed.factors; });
    return packed.stage.template bytes<R>(steps[0], steps[1], steps[2], steps[3]);
  }

  template <class Arch, Rounding R, bool Multiplies>
  [[gnu::noinline]] static void run_units(const Arithmetic& problem, const std::byte* shared, const KernelCall& call,
                                          int begin, int end) {
    using I = IntegerSimd<Arch>;
    const auto packed = *reinterpret_cast<const Packed<Arch>*>(shared);
    const Shape rows = problem.extents.first(problem.extents.rank - 1);
    const int length = problem.extents[-1];
    const bool runs[] = {problem.strides[0][-1] != 0, problem.strides[1][-1] != 0};
    for (int unit = begin; unit < end; ++unit) {
      const int row = unit / problem.pieces();
      const int start = unit % problem.pieces() * piece;
      std::uint8_t held[2][I::width];  // A repeated value, or the end of a row.
      const std::uint8_t* from[2];
      INGOT_UNROLL for (int side = 0; side < 2; ++side) {
        from[side] = call.inputs[side].as<std::uint8_t>() + offset_at(row, rows, problem.strides[side]) +
                     (runs[side] ? start : 0);
        store(held[side], typename I::Bytes{} + *from[side]);
        if (!runs[side]) from[side] = held[side];
      }
      std::uint8_t* to = call.output.as<std::uint8_t>() + row * length + start;
      for (int left = std::min(piece, length - start); left > 0; left -= I::width, to += I::width) {
        INGOT_UNROLL for (int side = 0; side < 2; ++side) {
          if (left >= I::width || !runs[side]) continue;
          copy_rest(held[side], from[side], left);
          from[side] = held[side];
        }
        I::store_bytes(to, combine<Arch, R, Multiplies>(packed, from[0], from[1]), left);
        INGOT_UNROLL for (int side = 0; side < 2; ++side) from[side] += runs[side] ? I::width : 0;
      }
    }
  }

  template <class Arch, class P>
  static void run(P problem, const std::byte* packed, const KernelCall& call, int begin, int end,
                  std::byte* /*scratch*/) {
    constexpr auto choice = [](const Arithmetic& of) {
      return 2 * static_cast<int>(of.rounding) + (of.multiplies ? 1 : 0);
    };
    const auto kernel = select_kernel<choice, std::array{0, 1, 2, 3}>(
        problem, []<int Choice>() { return &run_units < Arch, Rounding{Choice / 2}, Choice % 2 == 1 > ; });
    kernel(*problem, packed, call, begin, end);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
