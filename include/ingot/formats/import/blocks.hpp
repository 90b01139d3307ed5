// Keeps a file's weights of a few bits in blocks, which the CPU's kernels read as they are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "ingot/formats/import/stored_integers.hpp"
#include "ingot/tensor/halves.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A matrix [rows, depth] of unsigned codes, the low bits of a byte first.
struct StoredCodes {
  std::span<const std::byte> bytes = {};
  int rows = 0;
  int depth = 0;
  int bits = 4;
  int block = 32;  ///< How many codes of a row share a scale.
  /// Each has one value for all, for each row, or for each block.
  std::vector<float> scales = {};
  std::vector<float> zero_points = {};

  std::size_t blocks() const { return divide_up(depth, block); }
  bool fits() const {
    const auto is_whole = [this](const std::vector<float>& list) {
      return list.size() == 1 || std::ssize(list) == rows || list.size() == rows * blocks();
    };
    const std::int64_t size = std::int64_t{rows} * depth;
    return size > 0 && size <= max_elements / 2 && depth % 32 == 0 && block % 32 == 0 && (bits == 4 || bits == 8) &&
           bytes.size() % rows == 0 && std::ssize(bytes) >= size / 8 * bits && is_whole(scales) &&
           is_whole(zero_points);
  }

  /// The smallest that holds them exactly.
  BlockType type() const {
    using enum BlockType;
    const auto middle = static_cast<float>(1 << (bits - 1));
    if (std::ranges::count(zero_points, middle) != std::ssize(zero_points)) return bits == 4 ? q4_zero : q8_zero;
    const auto is_half = [](float scale) { return static_cast<float>(Float16::nearest(scale)) == scale; };
    if (std::ranges::all_of(scales, is_half)) return bits == 4 ? q4_f16 : q8_f16;
    return bits == 4 ? q4_f32 : q8_f32;
  }
};

/// The f32 matrix, for codes that fit.
inline NodeId add_blocks(ModelBuilder& model, const StoredCodes& codes, bool rounds_activations = false) {
  const BlockType type = codes.type();
  const BlockTraits& traits = traits_of(type);
  TensorData blocks({ElementType::u8, {codes.rows, codes.depth / 32 * traits.bytes}});
  std::byte* to = blocks.bytes().data();
  const int header = traits.header_bytes();
  const int size = traits.bytes - header;
  for (int row = 0; row < codes.rows; ++row) {
    const auto own = [&](const std::vector<float>& list) {
      return list.data() + (list.size() == 1 ? 0 : list.size() / codes.rows * row);
    };
    const float* const lists[] = {own(codes.scales), own(codes.zero_points)};
    const bool varies[] = {std::ssize(codes.scales) > codes.rows, std::ssize(codes.zero_points) > codes.rows};
    const std::byte* from = codes.bytes.data() + codes.bytes.size() / codes.rows * row;
    for (int start = 0; start < codes.depth; start += 32, from += size, to += header + size) {
      const float reals[] = {lists[0][varies[0] ? start / codes.block : 0],
                             lists[1][varies[1] ? start / codes.block : 0]};
      if (header == 2) {
        const auto scale = Float16::nearest(reals[0]);
        std::memcpy(to, &scale, sizeof scale);
      } else {
        std::memcpy(to, reals, header);
      }
      std::memcpy(to + header, from, size);
    }
  }
  return model.add(DecodeBlocks{type, rounds_activations}, {model.constant(blocks)});
}

/// The same for a constant matrix with a byte for each code, whose blocks lie along `axis`. Nothing if it does not fit.
inline std::optional<NodeId> as_blocks(ModelBuilder& model, const Stored& x, int axis, int block) {
  const auto [type, shape] = model.info(x.values);
  const auto is_fit = [&](NodeId parameter) {
    if (parameter < 0) return true;
    const Shape own = model.shape(parameter);
    if (!model.is_constant(parameter)) return false;
    return own.has_size(1) || (own.rank == 2 && own[1 - axis] == shape[1 - axis] &&
                               (own[axis] == 1 || own[axis] == divide_up(shape[axis], block)));
  };
  if (!model.is_constant(x.values) || !is_byte(type) || shape.rank != 2 || shape[axis] % 32 != 0 || block % 32 != 0 ||
      shape.has_size(0) || !is_fit(x.encoding.scale) || !is_fit(x.encoding.zero_point)) {
    return std::nullopt;
  }
  const auto by_rows = [&](NodeId parameter) {
    if (parameter < 0) return std::vector<float>{0};
    return model.reals(axis == 0 && model.shape(parameter).rank == 2 ? model.transpose(parameter, {1, 0}) : parameter);
  };
  const TensorData stored = model.value(x.values);
  const auto* const values = stored.ref().as<std::uint8_t>();
  const bool is_signed = type == ElementType::i8;
  const int nibble_lift = is_signed ? 8 : 0;
  const bool is_narrow =
      std::all_of(values, values + shape.size(), [=](int one) { return (one + nibble_lift) % 256 < 16; });
  const int lift = is_narrow || !is_signed ? nibble_lift : 128;
  StoredCodes codes{{},
                    shape[1 - axis],
                    shape[axis],
                    is_narrow ? 4 : 8,
                    block,
                    by_rows(x.encoding.scale),
                    by_rows(x.encoding.zero_point)};
  for (float& zero_point : codes.zero_points) zero_point += static_cast<float>(lift);
  std::vector<std::uint8_t> packed(shape.size() / 8 * codes.bits);
  std::uint8_t* to = packed.data();
  const std::ptrdiff_t step = axis == 0 ? codes.rows : 1;
  for (std::ptrdiff_t row = 0; row < codes.rows; ++row) {
    const std::uint8_t* from = values + (axis == 0 ? row : row * codes.depth);
    for (std::ptrdiff_t k = 0; k < codes.depth; k += is_narrow ? 2 : 1) {
      const int low = (from[k * step] + lift) % 256;
      *to++ = is_narrow ? low | (from[(k + 1) * step] + lift) % 256 << 4 : low;
    }
  }
  codes.bytes = std::as_bytes(std::span(packed));
  if (!codes.fits()) return std::nullopt;
  const NodeId matrix = add_blocks(model, codes);
  return axis == 0 ? model.transpose(matrix, {1, 0}) : matrix;
}

}  // namespace ingot::inline INGOT_ABI::detail
