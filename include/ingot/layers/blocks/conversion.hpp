// Between a matrix of reals and its blocks.
#pragma once

#include "ingot/layers/blocks/block_type.hpp"
#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Input: u8 [rows, the bytes of a row's blocks]. Gives the f32 matrix. The CPU back end never works that out for a
/// dense layer, a matmul or a gather of rows, whose kernels read the blocks.
struct DecodeBlocks {
  BlockType type = BlockType::q8_0;
  /// A product with these weights may round its other operand to 8 bits, in blocks of 32.
  bool rounds_activations = false;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "decode_blocks"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& shape = inputs[0].shape;
    const detail::BlockTraits& traits = detail::traits_of(type);
    if (inputs[0].type != ElementType::u8 || shape.rank != 2 || shape[1] % traits.bytes != 0) {
      return "the input must be a matrix of u8, whose rows are whole blocks";
    }
    return Shape{shape.at(0), detail::to_extent(std::int64_t{shape[1] / traits.bytes} * traits.values)};
  }
  static constexpr void list_fields(auto& fields) {
    fields.add("type", &DecodeBlocks::type).add("rounds_activations", &DecodeBlocks::rounds_activations);
  }
  constexpr bool operator==(const DecodeBlocks&) const = default;
};

/// Input: f32 [rows, a multiple of 32]. Gives the nearest blocks of `type()`, whose scales have the range of f32.
struct EncodeBlocks {
  int bits = 8;

  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "encode_blocks"; }
  constexpr int arity() const { return 1; }
  constexpr BlockType type() const { return bits == 4 ? BlockType::q4_bf16 : BlockType::q8_bf16; }
  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& shape = inputs[0].shape;
    if (bits != 4 && bits != 8) return "blocks have 4 or 8 bits";
    if (inputs[0].type != ElementType::f32 || shape.rank != 2 || shape[1] % 32 != 0) {
      return "the input must be a matrix of f32, whose rows are a multiple of 32 long";
    }
    return TensorInfo{ElementType::u8, {shape.at(0), shape[1] / 32 * detail::traits_of(type()).bytes}};
  }
  static constexpr void list_fields(auto& fields) { fields.add("bits", &EncodeBlocks::bits); }
  constexpr bool operator==(const EncodeBlocks&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
