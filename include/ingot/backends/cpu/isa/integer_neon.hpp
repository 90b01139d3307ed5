// The integer vector operations of NEON.
#pragma once

#include "ingot/tensor/platform.hpp"

#if defined(INGOT_NEON)
#include <arm_neon.h>

#include <cstdint>

#include "ingot/backends/cpu/isa/integer_vectors.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// See `IntegerSimd` in integer_simd.hpp for what each member means.
template <class Arch, int Wanted>
struct Native {
  static constexpr int width = 16;
  static constexpr int registers = 32;
  using Bytes = Vectors<width>::Bytes;
  using Shorts = Vectors<width>::Shorts;
  using Ints = Vectors<width>::Ints;
  using Words = Vectors<width>::Words;
  using Floats = Vectors<width>::Floats;

  static constexpr int tap_place(int channel, int tap) { return tap * 8 + channel; }
  static constexpr int channel_place(int channel) { return channel; }

  static void add_taps(Ints& low, Ints& high, Shorts a, Shorts b, Shorts first, Shorts second) {
    const auto add = [&](int16x8_t values, int16x8_t weights) {
      low = as<Ints>(vmlal_s16(as<int32x4_t>(low), vget_low_s16(values), vget_low_s16(weights)));
      high = as<Ints>(vmlal_high_s16(as<int32x4_t>(high), values, weights));
    };
    add(as<int16x8_t>(a), as<int16x8_t>(first));
    add(as<int16x8_t>(b), as<int16x8_t>(second));
  }

  static Shorts shorts_of(const void* bytes) { return as<Shorts>(vmovl_u8(load<uint8x8_t>(bytes))); }
  static Ints ints_of(const void* bytes) {
    return as<Ints>(vmovl_u16(vget_low_u16(vmovl_u8(as<uint8x8_t>(vdup_n_u32(load<std::uint32_t>(bytes)))))));
  }
  static Shorts pack(Ints a, Ints b) {
    return as<Shorts>(vqmovn_high_s32(vqmovn_s32(as<int32x4_t>(a)), as<int32x4_t>(b)));
  }
  static Bytes pack(Shorts a, Shorts b) {
    return as<Bytes>(vqmovun_high_s16(vqmovun_s16(as<int16x8_t>(a)), as<int16x8_t>(b)));
  }
  static Bytes order_ints(Bytes packed) { return packed; }
  static Bytes order_shorts(Bytes packed) { return packed; }
  static Shorts add_saturated(Shorts a, Shorts b) { return as<Shorts>(vqaddq_s16(as<int16x8_t>(a), as<int16x8_t>(b))); }
  static Ints nearest(Floats x) { return as<Ints>(vcvtnq_s32_f32(as<float32x4_t>(x))); }
  static Ints fraction_product(Ints a, Ints b) { return as<Ints>(vqrdmulhq_s32(as<int32x4_t>(a), as<int32x4_t>(b))); }

  static constexpr bool looks_up = true;
  static Bytes look_up(const std::uint8_t* table, Bytes x) {
    uint8x16_t found = vdupq_n_u8(0);
    for (int start = 0; start < 256; start += 64, x -= 64) {
      found = vqtbx4q_u8(found, vld1q_u8_x4(table + start), as<uint8x16_t>(x));
    }
    return as<Bytes>(found);
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
#endif
