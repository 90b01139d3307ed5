// The inner loops of casts, comparisons, logic, select and integer arithmetic, on dense operands.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <tuple>
#include <type_traits>

#include "ingot/layers/elementwise.hpp"
#include "ingot/layers/logic.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// All that one loop is compiled for.
struct LoopForm {
  enum Kind : std::uint8_t { cast, compare, bitwise, select, arithmetic };

  Kind kind = cast;
  ElementType type = ElementType::f32;  ///< Of the operands. For `select` it only gives their size.
  int op = 0;                           ///< The kind's `ElementType`, `Relation`, `BitOp` or `Op`.

  constexpr bool operator==(const LoopForm&) const = default;
};

/// What a loop reads and writes. A `bool` is a byte, which is true unless it is 0.
template <ElementType Type>
using StoredAs =
    std::tuple_element_t<static_cast<int>(Type),
                         std::tuple<float, void, void, double, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
                                    std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, std::uint8_t>>;

/// Rounds towards zero and saturates, with 0 for NaN.
template <class To>
constexpr To saturated(float x) {
  using Limits = std::numeric_limits<To>;
  constexpr auto end = static_cast<float>((Limits::max() >> 1) + 1) * 2;
  constexpr auto lowest = static_cast<float>(Limits::min());
  const auto inside = static_cast<To>(x > lowest && x < end ? x : 0);
  return x >= end ? Limits::max() : x <= lowest ? Limits::min() : inside;
}

constexpr bool gives_quotient(Op op) { return op == Op::divide || op == Op::floor_divide; }
constexpr bool is_division(Op op) { return gives_quotient(op) || op == Op::modulo || op == Op::remainder; }

/// The result of a division, from the quotient rounded towards zero. Signs cannot be predicted, so this has no branch.
template <Op O, class T>
T division_result(T x, T y, T quotient) {
  const T rest = x - quotient * y;
  const T down =
      O == Op::floor_divide || O == Op::modulo ? static_cast<T>(rest != 0) & static_cast<T>((rest ^ y) < 0) : 0;
  return gives_quotient(O) ? quotient - down : rest + (-down & y);
}

template <Op O, class T>
T integer_quotient_or_rest(T x, T y) {
  using Unsigned = std::make_unsigned_t<T>;
  if (y == 0) return 0;
  if (y == -1) return gives_quotient(O) ? static_cast<T>(0 - static_cast<Unsigned>(x)) : 0;  // The lowest would trap.
  return division_result<O>(x, y, static_cast<T>(x / y));
}

template <Op O, class T>
[[gnu::always_inline]] inline T integer_result(T x, T y) {
  const auto a = static_cast<std::make_unsigned_t<T>>(x);
  const auto b = static_cast<std::make_unsigned_t<T>>(y);
  switch (O) {
    case Op::add: return static_cast<T>(a + b);
    case Op::subtract: return static_cast<T>(a - b);
    case Op::multiply: return static_cast<T>(a * b);
    case Op::minimum: return x < y ? x : y;
    case Op::maximum: return x < y ? y : x;
    case Op::abs: return static_cast<T>(x < 0 ? 0 - a : a);
    case Op::negate: return static_cast<T>(0 - a);
    default: return integer_quotient_or_rest<O>(x, y);
  }
}

/// Loops go in runs of this many elements, since compilers vectorise a constant length at -O2.
INGOT_HIDDEN inline constexpr int loop_run = 64;

struct LoopOperands {
  const void* inputs[3] = {};
  void* output = nullptr;
  int count = 0;  ///< Whole runs.
};

/// Vector units divide only reals. A double holds the quotient of two numbers of 31 bits closely enough that its whole
/// part is exact, so a run of such numbers goes that way. Returns false, and writes nothing, for any other run.
template <Op O, class T>
bool divide_as_doubles(const auto& x, const auto& y, T (&results)[loop_run]) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr Unsigned half = Unsigned{1} << 30;
  Unsigned bits = 0;
  for (int i = 0; i < loop_run; ++i) {
    bits |= (static_cast<Unsigned>(x(i)) + half) | (static_cast<Unsigned>(y(i)) + half) | (y(i) == 0 ? 2 * half : 0);
  }
  if (bits >= 2 * half) return false;
  for (int i = 0; i < loop_run; ++i) {
    const auto a = static_cast<std::int32_t>(x(i));
    const auto b = static_cast<std::int32_t>(y(i));
    results[i] = division_result<O>(a, b, static_cast<std::int32_t>(static_cast<double>(a) / b));
  }
  return true;
}

/// The output may be one of the inputs. `Arch` keeps apart the code for different instruction sets.
template <class Arch, LoopForm Form>
[[gnu::flatten]] void typed_loop(const LoopOperands& operands, const Elementwise& layer) {
  using T = StoredAs<Form.type>;
  constexpr bool is_logic = Form.type == ElementType::boolean;
  const auto* const first = static_cast<const std::byte*>(operands.inputs[0]);
  const auto* const second = static_cast<const std::byte*>(operands.inputs[1]);
  const auto* const third = static_cast<const std::byte*>(operands.inputs[2]);
  const auto read = [](const std::byte* values, std::ptrdiff_t i) {
    T value;
    std::memcpy(&value, values + i * sizeof(T), sizeof(T));
    return is_logic ? static_cast<T>(value != 0) : value;
  };
  const auto each = [count = operands.count, output = static_cast<std::byte*>(operands.output)](const auto& result) {
    for (std::ptrdiff_t start = 0; start < count; start += loop_run) {
      decltype(result(0)) results[loop_run];
      for (int i = 0; i < loop_run; ++i) results[i] = result(start + i);
      std::memcpy(output + start * sizeof(results[0]), results, sizeof(results));
    }
  };
  if constexpr (Form.kind == LoopForm::cast) {
    using To = StoredAs<static_cast<ElementType>(Form.op)>;
    each([&](std::ptrdiff_t i) {
      if constexpr (static_cast<ElementType>(Form.op) == ElementType::boolean) {
        return static_cast<To>(read(first, i) != 0);
      } else if constexpr (std::is_floating_point_v<T> && std::is_integral_v<To>) {
        return saturated<To>(read(first, i));
      } else {
        return static_cast<To>(read(first, i));
      }
    });
  } else if constexpr (Form.kind == LoopForm::compare) {
    each([&](std::ptrdiff_t i) {
      const T x = read(first, i);
      const T y = read(second, i);
      switch (static_cast<Relation>(Form.op)) {
        case Relation::equal: return static_cast<std::uint8_t>(x == y);
        case Relation::not_equal: return static_cast<std::uint8_t>(x != y);
        case Relation::less: return static_cast<std::uint8_t>(x < y);
        default: return static_cast<std::uint8_t>(x <= y);
      }
    });
  } else if constexpr (Form.kind == LoopForm::bitwise) {
    each([&](std::ptrdiff_t i) {
      switch (static_cast<BitOp>(Form.op)) {
        case BitOp::bit_not: return static_cast<T>(is_logic ? read(first, i) ^ 1 : ~read(first, i));
        case BitOp::bit_and: return static_cast<T>(read(first, i) & read(second, i));
        case BitOp::bit_or: return static_cast<T>(read(first, i) | read(second, i));
        default: return static_cast<T>(read(first, i) ^ read(second, i));
      }
    });
  } else if constexpr (Form.kind == LoopForm::select) {
    each([&](std::ptrdiff_t i) {
      const auto mask = static_cast<T>(first[i] != std::byte{0} ? ~T{0} : T{0});
      return static_cast<T>((read(second, i) & mask) | (read(third, i) & ~mask));
    });
  } else if constexpr (static_cast<Op>(Form.op) == Op::clamp) {
    each([&, low = saturated<T>(layer.alpha), high = saturated<T>(layer.beta)](std::ptrdiff_t i) {
      return integer_result<Op::minimum>(integer_result<Op::maximum>(read(first, i), low), high);
    });
  } else if constexpr (constexpr auto op = static_cast<Op>(Form.op); is_division(op) && sizeof(void*) == 8) {
    // Cores with shorter addresses may have no doubles.
    for (std::ptrdiff_t start = 0; start < operands.count; start += loop_run) {
      const auto x = [&](int i) { return read(first, start + i); };
      const auto y = [&](int i) { return read(second, start + i); };
      T results[loop_run];
      if (!divide_as_doubles<op>(x, y, results)) {
        for (int i = 0; i < loop_run; ++i) results[i] = integer_quotient_or_rest<op>(x(i), y(i));
      }
      std::memcpy(static_cast<std::byte*>(operands.output) + start * sizeof(T), results, sizeof(results));
    }
  } else {
    each([&](std::ptrdiff_t i) { return integer_result<op>(read(first, i), read(is_binary(op) ? second : first, i)); });
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
