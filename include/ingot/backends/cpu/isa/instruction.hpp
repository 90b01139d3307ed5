// What a multiply instruction tells the GEMM: as a value for planning, and as a trait for the inner loop.
#pragma once

#include <algorithm>
#include <concepts>

#include "ingot/backends/cpu/isa/integer_vectors.hpp"
#include "ingot/backends/cpu/isa/simd.hpp"
#include "ingot/tensor/element_type.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// One *step* of a GEMM: C[m, n] += A[m, k] × B[k, n]. The sums are i32 for integers, and else f32.
struct Instruction {
  ElementType a = ElementType::f32;
  ElementType b = ElementType::f32;
  int m = 1;
  int n = 1;
  int k = 1;
  int interleave = 1;  ///< How many values along the depth of one column of B lie side by side.
  int tenths = 5;      ///< The tenths of a cycle between two such instructions.
  int registers = 16;  ///< Those free for a tile and its operands.
  int max_rows = 8;    ///< Of a tile. Each row of A needs a general register.
  int max_vectors = 4;
  /// There is a kernel for a tile of each height. Without this, single rows follow the full tiles, which takes a
  /// quarter of the code.
  bool every_height = false;
  /// One load of A holds so many steps, and the instruction multiplies by any lane of it. So each row of a tile keeps a
  /// register of A.
  int lane_steps = 1;
  int joined = 1;  ///< The vectors of columns whose sums share a register, as halves.
  /// It makes two of a step's three products with one multiply. Its operands are scaled copies: see `gemm/balance.hpp`.
  bool pairs = false;
  int id = 0;  ///< Its place in a machine's list.

  constexpr bool is_integer() const { return a != ElementType::f32 && a != ElementType::bf16 && a != ElementType::f16; }
  /// Its operands and sums are matrices in registers of their own, as with AMX.
  constexpr bool is_matrix() const { return m >= 16; }
  /// It computes in f32, on weights that are stored in 16 bits.
  constexpr bool widens() const { return a == ElementType::f32 && b != a; }
  /// It takes the values of an f32 tensor as they are.
  constexpr bool reads_f32() const { return a == ElementType::f32 && !pairs; }

  /// The sums of a tile leave room for one step of B and one of A. Matrix registers hold 2×2 blocks of sums.
  constexpr int tile_rows(int vectors) const {
    if (pairs) return std::min(max_rows, (registers - k * vectors - k - 2) / vectors);
    if (lane_steps > 1) return std::min(max_rows, (registers - 2) / ((vectors + joined - 1) / joined + 1));
    return is_matrix() ? 2 * m : std::min(max_rows, (registers - m * vectors - 1) / vectors) / m * m;
  }

  constexpr bool operator==(const Instruction&) const = default;
};

/// The trait of an instruction. `A` and `B` are the operands' elements, and `Sum` is a vector of `n` sums.
///
/// - A vector instruction has `load_a(row)`, `load_b(weights)` and `multiply(sum, a, b)`.
/// - With `lane_steps` it also has `load_lanes(row)` and `multiply_lane<Lane>(sum, a, b)`. For single steps it may have
///   `load_first_lane(row)`, which spares a broadcast.
/// - Where sums are `joined`, it multiplies into a `Partial`, of which `widened(partial, half)` gives a `Sum`.
/// - Where `m` is 2, `load_a` and `multiply` take two rows, and `swap_layout` goes between rows and the instruction's
///   own order of sums, either way.
/// - One that `pairs` has a `Plain` trait for the same operands.
/// - A matrix instruction has what `gemm/matrix_tile.hpp` asks for.
template <class I>
concept InstructionTrait = requires {
  typename I::Arch;
  typename I::A;
  typename I::B;
  typename I::Sum;
  { I::name } -> std::convertible_to<const char*>;
  { I::info } -> std::convertible_to<Instruction>;
};

template <InstructionTrait I>
[[gnu::always_inline]] inline typename I::Sum zero_sum() {
  if constexpr (I::info.is_integer()) {
    return typename I::Sum{};
  } else {
    return typename I::Sum(0.F);
  }
}

/// Integer sums wrap.
template <InstructionTrait I>
[[gnu::always_inline]] inline typename I::Sum add_sums(typename I::Sum a, typename I::Sum b) {
  if constexpr (I::info.is_integer()) {
    using Words = typename integer::Vectors<sizeof a>::Words;
    return __builtin_bit_cast(typename I::Sum, __builtin_bit_cast(Words, a) + __builtin_bit_cast(Words, b));
  } else {
    return a + b;
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
