// What the integer kernels need of an instruction set.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "ingot/backends/cpu/isa/neon.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/backends/cpu/isa/x86.hpp"
#include "ingot/tensor/element_type.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// An instruction set as the planning of integer kernels sees it.
struct Machine {
  int lanes = 4;  ///< The sums in a vector.
  int depth = 2;  ///< The products that one step adds to each sum. At 2 the operands have 16 bits, and above it 8.
  int registers = 15;
  Dot dot = Dot::pmaddwd;

  constexpr int operand_bytes() const { return depth == 2 ? 2 : 1; }
  constexpr bool operator==(const Machine&) const = default;
};

/// Kernels work on unsigned bytes. Flipping the top bit of an i8 gives the u8 that lies 128 higher.
constexpr std::uint8_t flip_of(ElementType type) { return type == ElementType::i8 ? 128 : 0; }

/// From `Native` come:
/// - `multiply_add(sums, repeat(activations), weights)`: one step of a product. `weight_place` says where each weight
///   goes. At a depth of 8 it takes `two_rows` and two columns, and `untangle` turns two such squares into two rows.
/// - `add_taps`: two taps of `2 * lanes` channels of a depthwise convolution. `tap_place` says where each weight goes
///   among its two vectors, and `channel_place` where each sum lands among its two.
/// - `pack`, which saturates. `order_ints` sorts the bytes that were packed from four `Ints`, and `order_shorts` those
///   from the sums of two `add_taps`.
/// - `fraction_product`, as the function of that name, for a second factor that is not negative.
template <class Arch>
struct IntegerSimd : Native<Arch, 4 * Simd<Arch>::lanes> {
  using Base = Native<Arch, 4 * Simd<Arch>::lanes>;
  using Base::width;
  using typename Base::Bytes;
  using typename Base::Floats;
  using typename Base::Ints;
  using typename Base::Shorts;
  using Operand = std::conditional_t<Base::depth == 2, std::int16_t, std::int8_t>;

  static constexpr int lanes = width / 4;
  static constexpr Machine machine{lanes, Base::depth, Base::registers, Base::dot};

  static Floats floats_of(Ints x) { return __builtin_convertvector(x, Floats); }

  /// `lanes` bytes, of which only those before `end` are read.
  static Ints ints_before(const std::uint8_t* from, const std::uint8_t* end) {
    if (end - from >= lanes) [[likely]]
      return Base::ints_of(from);
    std::uint8_t some[lanes] = {};
    copy_rest(some, from, static_cast<int>(end - from));
    return Base::ints_of(some);
  }

  template <int First, int... Lane>
  [[gnu::always_inline]] static auto piece(Ints values, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(values, values, (First + Lane)...);
  }

  /// Writes the first `count` bytes, and at most `Most`, from `First` on.
  template <int First = 0, int Most = width>
  [[gnu::always_inline]] static void store_bytes(std::uint8_t* to, Bytes values, int count) {
    if (count >= Most) [[likely]] {
      store(to, piece<First / 4>(as<Ints>(values), std::make_integer_sequence<int, Most / 4>{}));
    } else if constexpr (First == 0 && requires { Base::R::store_first(to, values, count); }) {
      Base::R::store_first(to, values, count);
    } else {
      const Bytes spilled = values;
      copy_rest(to, reinterpret_cast<const std::uint8_t*>(&spilled) + First, count);
    }
  }

  /// It may write a vector too many.
  template <class To>
  static void fill(To* to, int count, To value) {
    using Vector = std::conditional_t<sizeof(To) == 2, Shorts, Bytes>;
    const Vector values = Vector{} + static_cast<std::conditional_t<sizeof(To) == 2, To, std::uint8_t>>(value);
    for (int done = 0; done < count; done += width / sizeof(To)) store(to + done, values);
  }

  /// Copies bytes with their `flip` applied, as 16 or 8 bits. It may write a vector too many, and read up to `end`.
  template <class To>
  static void convert(const std::uint8_t* from, const std::uint8_t* end, To* to, int count, std::uint8_t flip) {
    constexpr int run = width / sizeof(To);
    int done = 0;
    for (const auto whole = std::min<std::ptrdiff_t>(count, end - from - run + 1); done < whole; done += run) {
      if constexpr (sizeof(To) == 2) {
        store(to + done, Base::shorts_of(from + done) ^ flip);
      } else {
        store(to + done, load<Bytes>(from + done) ^ flip);
      }
    }
    for (; done < count; ++done) to[done] = static_cast<To>(from[done] ^ flip);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
