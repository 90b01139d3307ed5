// The ways to store a matrix in blocks of a few bits, and how each is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "ingot/tensor/element_type.hpp"
#include "ingot/tensor/halves.hpp"

namespace ingot::inline INGOT_ABI {

/// A row of a matrix is a run of blocks. Each holds *codes*, and a scale that turns them into reals.
enum class BlockType : std::uint8_t {
  // GGUF's, byte for byte.
  q4_0,
  q4_1,
  q5_0,
  q5_1,
  q8_0,
  q4_k,
  q5_k,
  q6_k,
  iq4_nl,
  // A scale of the named type, and then 32 unsigned codes, the low bits of a byte first. The middle code stands for 0.
  q4_f16,
  q4_bf16,
  q4_f32,
  q8_f16,
  q8_bf16,
  q8_f32,
  // The same with two f32 first: the scale, and the code that stands for 0.
  q4_zero,
  q8_zero,
  // 32 reals and no scale, so that a model in 16 bits gets the kernels and fusions of the others.
  f16,
  bf16,
};

namespace detail {

/// What the number after a block's scale means.
enum class BlockOffset : std::uint8_t { none, added, subtracted, zero_point };

struct BlockTraits {
  const char* name = "";
  int values = 32;
  int bytes = 0;
  int bits = 4;
  ElementType scale_type = ElementType::f16;
  BlockOffset offset = BlockOffset::none;
  bool has_table = false;  ///< The codes are places in `block_table`.
  int scale_place = 0;

  /// The values that share a scale. In a block of several groups, each has small integers that multiply the block's
  /// scale and offset.
  constexpr int group() const { return bits == 6 ? 16 : 32; }
  constexpr int groups() const { return values / group(); }
  constexpr int middle() const { return 1 << (bits - 1); }
  /// Its values are themselves of the `scale_type`.
  constexpr bool holds_reals() const { return bits == 16; }
  constexpr int header_bytes() const {
    return holds_reals() ? 0 : static_cast<int>(size_of(scale_type)) * (offset == BlockOffset::none ? 1 : 2);
  }
};

INGOT_HIDDEN inline constexpr BlockTraits block_traits[] = {
    {.name = "q4_0", .bytes = 18},
    {.name = "q4_1", .bytes = 20, .offset = BlockOffset::added},
    {.name = "q5_0", .bytes = 22, .bits = 5},
    {.name = "q5_1", .bytes = 24, .bits = 5, .offset = BlockOffset::added},
    {.name = "q8_0", .bytes = 34, .bits = 8},
    {.name = "q4_k", .values = 256, .bytes = 144, .offset = BlockOffset::subtracted},
    {.name = "q5_k", .values = 256, .bytes = 176, .bits = 5, .offset = BlockOffset::subtracted},
    {.name = "q6_k", .values = 256, .bytes = 210, .bits = 6, .scale_place = 208},
    {.name = "iq4_nl", .bytes = 18, .has_table = true},
    {.name = "q4_f16", .bytes = 18},
    {.name = "q4_bf16", .bytes = 18, .scale_type = ElementType::bf16},
    {.name = "q4_f32", .bytes = 20, .scale_type = ElementType::f32},
    {.name = "q8_f16", .bytes = 34, .bits = 8},
    {.name = "q8_bf16", .bytes = 34, .bits = 8, .scale_type = ElementType::bf16},
    {.name = "q8_f32", .bytes = 36, .bits = 8, .scale_type = ElementType::f32},
    {.name = "q4_zero", .bytes = 24, .scale_type = ElementType::f32, .offset = BlockOffset::zero_point},
    {.name = "q8_zero", .bytes = 40, .bits = 8, .scale_type = ElementType::f32, .offset = BlockOffset::zero_point},
    {.name = "f16", .bytes = 64, .bits = 16},
    {.name = "bf16", .bytes = 64, .bits = 16, .scale_type = ElementType::bf16},
};

INGOT_HIDDEN inline constexpr std::int8_t block_table[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                             1,    13,   25,  38,  53,  69,  89,  113};

constexpr const BlockTraits& traits_of(BlockType type) { return block_traits[static_cast<int>(type)]; }

/// The unsigned codes of one group, eight to a word, and the integers that go with it.
struct BlockGroup {
  std::uint64_t words[4] = {};
  int scale_factor = 1;
  int offset_factor = 1;

  int code(int index) const { return static_cast<int>(words[index / 8] >> index % 8 * 8 & 255); }
};

/// Reads eight codes at a time. The words are little-endian, as the formats are.
class BlockReader {
 public:
  BlockReader(BlockType type, const std::byte* block) : type_(type), block_(block) {}

  float scale() const { return real(traits_of(type_).scale_place); }
  float offset() const { return real(static_cast<int>(size_of(traits_of(type_).scale_type))); }

  /// Of a block that holds reals.
  float value(int index) const { return real(2 * index); }

  [[gnu::always_inline]] BlockGroup group(int index) const {
    using enum BlockType;
    const BlockTraits& traits = traits_of(type_);
    const int start = traits.header_bytes();
    if (type_ == q6_k) return six_bits(index);
    if (type_ == q4_k || type_ == q5_k) return with_small_scales(index);
    BlockGroup found;
    if (traits.bits == 8) {
      for (int i = 0; i < 4; ++i) found.words[i] = word(start + 8 * i) ^ (type_ == q8_0 ? 0x80 * ones : 0);
    } else if (type_ > iq4_nl) {
      for (int i = 0; i < 4; ++i) found.words[i] = spread_nibbles(word(start + i / 2 * 8) >> i % 2 * 32);
    } else {
      for (int i = 0; i < 4; ++i) found.words[i] = field(traits.bytes - 16 + i % 2 * 8, i / 2 * 4, 15);
      for (int i = 0; traits.bits == 5 && i < 4; ++i) found.words[i] |= spread_bits(byte(start + i)) << 4;
    }
    return found;
  }

 private:
  static constexpr std::uint64_t ones = 0x0101010101010101;

  int byte(int place) const { return std::to_integer<int>(block_[place]); }
  template <class T = std::uint64_t>
  T word(int place) const {
    T value;
    std::memcpy(&value, block_ + place, sizeof value);
    return value;
  }
  /// Some bits of each of eight bytes.
  std::uint64_t field(int place, int shift, unsigned mask) const { return word(place) >> shift & mask * ones; }

  float real(int place) const {
    const ElementType type = traits_of(type_).scale_type;
    if (type == ElementType::f32) return word<float>(place);
    const auto bits = word<std::uint16_t>(place);
    return type == ElementType::f16 ? static_cast<float>(Float16{bits}) : static_cast<float>(BrainFloat16{bits});
  }

  /// Each of the eight lowest nibbles, or bits, in a byte of its own.
  static std::uint64_t spread_nibbles(std::uint64_t x) {
    x &= 0xFFFFFFFF;
    x = (x | x << 16) & 0x0000FFFF0000FFFF;
    x = (x | x << 8) & 0x00FF00FF00FF00FF;
    return (x | x << 4) & 15 * ones;
  }
  static std::uint64_t spread_bits(std::uint64_t x) {
    return ((x * ones & 0x8040201008040201) + 0x7F * ones) >> 7 & ones;
  }

  /// After the header come 12 bytes with 16 factors of six bits, then any fifth bits, and then the nibbles.
  BlockGroup with_small_scales(int index) const {
    BlockGroup found;
    const int nibbles = (type_ == BlockType::q5_k ? 48 : 16) + index / 2 * 32;
    for (int i = 0; i < 4; ++i) {
      found.words[i] = field(nibbles + 8 * i, index % 2 * 4, 15);
      if (type_ == BlockType::q5_k) found.words[i] |= field(16 + 8 * i, index, 1) << 4;
    }
    const auto factor = [&](int which) {
      const int first = byte(4 + 4 * which + index % 4);
      return index < 4 ? first & 63 : (byte(8 + index) >> 4 * which & 15) | first >> 6 << 4;
    };
    found.scale_factor = factor(0);
    found.offset_factor = factor(1);
    return found;
  }

  /// 128 bytes of nibbles, 64 of upper bits and 16 factors. The first two come in halves of four runs of 32 values.
  BlockGroup six_bits(int index) const {
    BlockGroup found;
    const int run = index / 2 % 4;
    for (int i = 0; i < 2; ++i) {
      const int place = index % 2 * 16 + 8 * i;
      found.words[i] = field(index / 8 * 64 + run % 2 * 32 + place, run / 2 * 4, 15) |
                       field(128 + index / 8 * 32 + place, 2 * run, 3) << 4;
    }
    found.scale_factor = (byte(192 + index) ^ 128) - 128;
    return found;
  }

  BlockType type_;
  const std::byte* block_;
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
