// Reference conversions between reals and blocks.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <span>

#include "ingot/layers/blocks/conversion.hpp"
#include "ingot/tensor/halves.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

inline float decoded(const BlockTraits& traits, int code, float scale, float offset) {
  switch (traits.offset) {
    case BlockOffset::added: return scale * code + offset;
    case BlockOffset::subtracted: return scale * code - offset;
    case BlockOffset::zero_point: return scale * (code - offset);
    default: return scale * (traits.has_table ? block_table[code] : code - traits.middle());
  }
}

inline void evaluate(const DecodeBlocks& layer, Inputs inputs, const OutputRef& output) {
  const BlockTraits& traits = traits_of(layer.type);
  float* to = output.as();
  for (std::size_t start = 0; start < inputs[0].info.size(); start += traits.bytes) {
    const BlockReader block(layer.type, inputs[0].as<std::byte>() + start);
    for (int i = 0; traits.holds_reals() && i < traits.values; ++i) *to++ = block.value(i);
    for (int index = 0; !traits.holds_reals() && index < traits.groups(); ++index) {
      const BlockGroup group = block.group(index);
      const float scale = block.scale() * group.scale_factor;
      const float offset = traits.offset == BlockOffset::none ? 0 : block.offset() * group.offset_factor;
      for (int i = 0; i < traits.group(); ++i) *to++ = decoded(traits, group.code(i), scale, offset);
    }
  }
}

/// The value that is furthest from 0 takes the lowest code. With four bits the scale is then fitted by least squares.
/// A block with a value that is not finite gets the scale NaN.
inline void encode_block(std::span<const float, 32> values, int bits, std::byte* to) {
  const int middle = 1 << (bits - 1);
  float extreme = 0;
  float poison = 0;
  for (const float value : values) {
    extreme = std::abs(value) > std::abs(extreme) ? value : extreme;
    poison += value * 0;
  }
  auto scale = BrainFloat16::nearest(extreme / static_cast<float>(-middle) + poison);
  const double inverse = std::abs(static_cast<float>(scale)) > 0 ? 1.0 / static_cast<float>(scale) : 0;
  int codes[32] = {};
  double products = 0;
  double squares = 0;
  for (int i = 0; inverse != 0 && i < 32; ++i) {
    codes[i] = std::clamp(static_cast<int>(values[i] * inverse + 256.5) - 256, -middle, middle - 1);
    products += static_cast<double>(values[i]) * codes[i];
    squares += codes[i] * codes[i];
  }
  if (bits == 4 && squares > 0) scale = BrainFloat16::nearest(static_cast<float>(products / squares));
  std::memcpy(to, &scale, sizeof scale);
  for (int i = 0; i < 4 * bits; ++i) {
    const int packed = bits == 8 ? codes[i] + middle : (codes[2 * i] + middle) | (codes[2 * i + 1] + middle) << 4;
    to[sizeof scale + i] = static_cast<std::byte>(packed);
  }
}

inline void evaluate(const EncodeBlocks& layer, Inputs inputs, const OutputRef& output) {
  for (std::size_t block = 0; block < inputs[0].info.size() / 32; ++block) {
    encode_block(std::span<const float, 32>(inputs[0].as() + 32 * block, 32), layer.bits,
                 output.as<std::byte>() + block * traits_of(layer.type()).bytes);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
