// A vector of f32 for targets that xsimd does not know. The compiler maps it to scalars, or to what vectors it has.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "ingot/backends/cpu/isa/integer_vectors.hpp"

namespace ingot::inline INGOT_ABI {

/// The instruction set of plain C++, whose kernels work on so many f32 at a time.
template <int Lanes = 4>
struct Portable {
  static constexpr int lanes = Lanes;
  static constexpr const char* name() { return "portable"; }
};

#if defined(INGOT_PORTABLE)
namespace detail::cpu::simd {

/// The result of a comparison: all bits of a lane, or none.
template <class Arch>
struct PortableMask {
  typename integer::Vectors<4 * Arch::lanes>::Ints data;

  friend PortableMask operator&(PortableMask a, PortableMask b) { return {a.data & b.data}; }
  friend PortableMask operator|(PortableMask a, PortableMask b) { return {a.data | b.data}; }
  friend PortableMask operator&&(PortableMask a, PortableMask b) { return a & b; }
  friend PortableMask operator||(PortableMask a, PortableMask b) { return a | b; }
  friend PortableMask operator~(PortableMask a) { return {~a.data}; }
  friend PortableMask operator!(PortableMask a) { return ~a; }
};

/// The part of `xsimd::batch<float>` that the kernels use.
template <class Arch>
struct PortableBatch {
  using register_type = typename integer::Vectors<4 * Arch::lanes>::Floats;  // NOLINT(readability-identifier-naming)
  using batch_bool_type = PortableMask<Arch>;                                // NOLINT(readability-identifier-naming)
  static constexpr std::size_t size = Arch::lanes;

  register_type data;

  PortableBatch() = default;
  PortableBatch(float value) : data(value - register_type{}) {}
  PortableBatch(register_type values) : data(values) {}
  operator register_type() const { return data; }

  static PortableBatch load_unaligned(const float* from) {
    register_type values = {};
    _Pragma("GCC unroll 4") for (int i = 0; i < Arch::lanes; ++i) values[i] = from[i];
    return values;
  }
  void store_unaligned(float* to) const {
    _Pragma("GCC unroll 4") for (int i = 0; i < Arch::lanes; ++i) to[i] = data[i];
  }
  float get(std::size_t lane) const { return data[lane]; }

  PortableBatch each(float (*function)(float)) const {
    register_type values = {};
    _Pragma("GCC unroll 4") for (int i = 0; i < Arch::lanes; ++i) values[i] = function(data[i]);
    return values;
  }

  PortableBatch operator-() const { return -data; }
  PortableBatch& operator+=(PortableBatch other) { return *this = *this + other; }
  PortableBatch& operator-=(PortableBatch other) { return *this = *this - other; }
  PortableBatch& operator*=(PortableBatch other) { return *this = *this * other; }
  friend PortableBatch operator+(PortableBatch a, PortableBatch b) { return a.data + b.data; }
  friend PortableBatch operator-(PortableBatch a, PortableBatch b) { return a.data - b.data; }
  friend PortableBatch operator*(PortableBatch a, PortableBatch b) { return a.data * b.data; }
  friend PortableBatch operator/(PortableBatch a, PortableBatch b) { return a.data / b.data; }
  friend PortableBatch operator&(PortableBatch a, PortableBatch b) { return of_bits(a.bits() & b.bits()); }
  friend PortableBatch operator|(PortableBatch a, PortableBatch b) { return of_bits(a.bits() | b.bits()); }
  friend PortableBatch operator^(PortableBatch a, PortableBatch b) { return of_bits(a.bits() ^ b.bits()); }
  friend batch_bool_type operator==(PortableBatch a, PortableBatch b) { return {a.data == b.data}; }
  friend batch_bool_type operator!=(PortableBatch a, PortableBatch b) { return {a.data != b.data}; }
  friend batch_bool_type operator<(PortableBatch a, PortableBatch b) { return {a.data < b.data}; }
  friend batch_bool_type operator<=(PortableBatch a, PortableBatch b) { return {a.data <= b.data}; }
  friend batch_bool_type operator>(PortableBatch a, PortableBatch b) { return {a.data > b.data}; }
  friend batch_bool_type operator>=(PortableBatch a, PortableBatch b) { return {a.data >= b.data}; }

 private:
  using Words = typename integer::Vectors<4 * Arch::lanes>::Words;
  Words bits() const { return integer::as<Words>(data); }
  static PortableBatch of_bits(Words bits) { return integer::as<register_type>(bits); }
};

template <class Arch>
PortableBatch<Arch> select(PortableMask<Arch> mask, PortableBatch<Arch> yes, PortableBatch<Arch> no) {
  return mask.data != 0 ? yes.data : no.data;
}

template <class Arch>
bool any(PortableMask<Arch> mask) {
  std::int32_t found = 0;
  _Pragma("GCC unroll 4") for (int i = 0; i < Arch::lanes; ++i) found |= mask.data[i];
  return found != 0;
}

template <class Arch>
bool all(PortableMask<Arch> mask) {
  return !any(~mask);
}

template <class Arch>
PortableMask<Arch> isnan(PortableBatch<Arch> x) {
  return x != x;  // NOLINT(misc-redundant-expression): true for a NaN
}

#define INGOT_FROM_CMATH(function)                               \
  template <class Arch>                                          \
  PortableBatch<Arch> function(PortableBatch<Arch> x) {          \
    return x.each([](float one) { return std::function(one); }); \
  }
INGOT_FROM_CMATH(abs)
INGOT_FROM_CMATH(ceil)
INGOT_FROM_CMATH(erf)
INGOT_FROM_CMATH(exp)
INGOT_FROM_CMATH(expm1)
INGOT_FROM_CMATH(floor)
INGOT_FROM_CMATH(log)
INGOT_FROM_CMATH(log1p)
INGOT_FROM_CMATH(sqrt)
INGOT_FROM_CMATH(tanh)
#undef INGOT_FROM_CMATH

}  // namespace detail::cpu::simd
#endif
}  // namespace ingot::inline INGOT_ABI
