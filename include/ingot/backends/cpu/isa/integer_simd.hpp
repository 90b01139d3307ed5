// What the integer kernels need of an instruction set.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "ingot/backends/cpu/isa/integer_neon.hpp"
#include "ingot/backends/cpu/isa/integer_portable.hpp"
#include "ingot/backends/cpu/isa/integer_x86.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/tensor/element_type.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// Kernels work on unsigned bytes. Flipping the top bit of an i8 gives the u8 that lies 128 higher.
constexpr std::uint8_t flip_of(ElementType type) { return type == ElementType::i8 ? 128 : 0; }

/// From `Native` come:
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

  INGOT_HIDDEN static constexpr int lanes = width / 4;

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
    if constexpr (lanes == 1) {
      const std::uint32_t word = as<std::uint32_t>(values) >> 8 * First;
      if (count >= Most) return static_cast<void>(std::memcpy(to, &word, Most));
      for (int i = 0; i < count; ++i) to[i] = static_cast<std::uint8_t>(word >> 8 * i);
    } else if (count >= Most) [[likely]] {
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

  /// The same, but it touches no byte beyond the `count` values.
  template <class To>
  [[gnu::always_inline]] static void convert_exactly(const std::uint8_t* from, To* to, int count, std::uint8_t flip) {
    constexpr int run = width / sizeof(To);
    const auto vector = [=](int at) __attribute__((always_inline)) {
      if constexpr (sizeof(To) == 2) {
        store(to + at, Base::shorts_of(from + at) ^ flip);
      } else {
        store(to + at, load<Bytes>(from + at) ^ flip);
      }
    };
    if (count >= run) {
      for (int done = 0; done < count - run; done += run) vector(done);
      vector(count - run);
    } else if constexpr (sizeof(To) == 1 && requires { Base::R::load_first(from, count); }) {
      Base::R::store_first(to, Base::R::load_first(from, count) ^ flip, count);
    } else {
      for (int i = 0; i < count; ++i) to[i] = static_cast<To>(from[i] ^ flip);
    }
  }
};

/// The types and loads of an instruction whose step takes four bytes of a row of A, and one vector of B.
template <class Architecture, class Activation, class Weight>
struct WordOperands {
  using Arch = Architecture;
  using A = Activation;
  using B = Weight;
  using Sum = typename IntegerSimd<Arch>::Ints;

  [[gnu::always_inline]] static auto load_a(const A* row) {
    return as<typename IntegerSimd<Arch>::Bytes>(typename IntegerSimd<Arch>::Words{} + load<std::uint32_t>(row));
  }
  [[gnu::always_inline]] static auto load_lanes(const A* row) { return load<typename IntegerSimd<Arch>::Bytes>(row); }
  [[gnu::always_inline]] static auto load_b(const B* weights) {
    const auto loaded = load<typename IntegerSimd<Arch>::Bytes>(weights);
    return INGOT_HAS(INGOT_NEON) != 0 ? loaded : in_register(loaded);  // By lanes, the tile places each load.
  }
};

/// What turns a stored activation into the instruction `I`'s.
template <class I>
constexpr std::uint8_t flip_for(ElementType type) {
  return flip_of(type) ^ flip_of(I::info.a);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
