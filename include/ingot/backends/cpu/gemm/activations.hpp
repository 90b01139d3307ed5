// Reads a tensor as the first operand of an instruction.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ingot/backends/cpu/isa/instruction.hpp"
#include "ingot/backends/cpu/isa/integer_simd.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

template <InstructionTrait I>
struct Activations {
  using A = typename I::A;

  const std::byte* values = nullptr;
  ElementType type = ElementType::f32;
  A zero = {};  ///< What stands for the real 0.

  /// `zero_point` is read only for integers.
  static Activations of(const TensorRef& tensor, [[maybe_unused]] const TensorRef& zero_point) {
    Activations made{tensor.as<std::byte>(), tensor.info.type};
    if constexpr (I::info.is_integer()) {
      made.zero = static_cast<A>(*zero_point.as<std::uint8_t>() ^ integer::flip_for<I>(made.type));
    }
    return made;
  }

  int element_bytes() const { return I::info.is_integer() ? 1 : holds_bf16() ? sizeof(Bf16) : sizeof(float); }

  /// Whether a matrix instruction can read them as they are.
  bool has_type_of_a() const { return I::info.is_matrix() && type == I::info.a; }

  /// The same tensor from an element on.
  Activations from(std::ptrdiff_t offset) const { return {values + offset * element_bytes(), type, zero}; }

  /// Converts `count` values from `offset` on. This and `pad` return where they stop.
  [[gnu::always_inline]] A* copy(std::ptrdiff_t offset, int count, A* to) const {
    using Arch = typename I::Arch;
    if constexpr (I::info.is_integer()) {
      integer::IntegerSimd<Arch>::convert_exactly(reinterpret_cast<const std::uint8_t*>(values) + offset, to, count,
                                                  integer::flip_for<I>(type));
    } else if constexpr (std::is_same_v<A, float>) {
      std::copy_n(reinterpret_cast<const float*>(values) + offset, count, to);
    } else if (holds_bf16()) {
      integer::IntegerSimd<Arch>::convert_exactly(reinterpret_cast<const std::uint8_t*>(values) + 2 * offset,
                                                  reinterpret_cast<std::uint8_t*>(to), 2 * count, 0);
    } else {
      NarrowFloats<Arch>::convert(reinterpret_cast<const float*>(values) + offset, to, count);
    }
    return to + count;
  }

  /// Whether so many values are less than one vector of an instruction set that can mask their loads.
  static constexpr bool is_short(int count) {
    return I::info.n == 16 && I::info.a != ElementType::i16 && !I::info.pairs && count * sizeof(A) < 64;
  }

  /// `copy` for such a count. It writes a whole vector.
  [[gnu::always_inline]] void copy_short([[maybe_unused]] std::ptrdiff_t offset, [[maybe_unused]] int count,
                                         [[maybe_unused]] A* to) const {
    using Arch = typename I::Arch;
    using V = integer::IntegerSimd<Arch>;
    if constexpr (!is_short(1)) {
      return;
    } else if constexpr (I::info.is_integer()) {
      integer::store(to, V::R::load_first(values + offset, count) ^ integer::flip_for<I>(type));
    } else if (holds_bf16()) {
      integer::store(to, V::R::load_first(values + 2 * offset, 2 * count));
    } else {
      const float* from = reinterpret_cast<const float*>(values) + offset;
      NarrowFloats<Arch>::store(to, Simd<Arch>::load_masked(from, count),
                                Simd<Arch>::load_masked(from + 16, count - 16), 32);
    }
  }

  [[gnu::always_inline]] A* pad(std::ptrdiff_t count, A* to) const {
    return std::fill_n(to, count, I::info.is_integer() ? zero : A{});
  }

 private:
  bool holds_bf16() const { return I::info.is_matrix() && type == ElementType::bf16; }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
