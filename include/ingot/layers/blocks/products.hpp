// The layers that read weights in blocks. Only the optimizer makes them, for a back end that asks.
#pragma once

#include <cstdint>

#include "ingot/layers/blocks/block_type.hpp"
#include "ingot/layers/elementwise.hpp"

namespace ingot::inline INGOT_ABI {

/// Up to three dense layers of one input, whose results stand side by side.
///
/// Inputs: x [..., depth], the blocks of each part, the biases of those that have one, and any scale of the norm.
struct BlockDense {
  /// One of the layers.
  struct Part {
    int units = 0;
    BlockType type = BlockType::q8_0;
    bool bias = false;

    constexpr bool operator==(const Part&) const = default;
  };
  static constexpr int most_parts = 3;

  int count = 1;
  Part parts[most_parts] = {};
  bool rounds_activations = false;
  bool normalises = false;  ///< It first takes the RMS norm of x.
  float epsilon = 0;
  bool is_gated = false;  ///< It gives `gate` of the first part, times the second.
  Elementwise gate = {};

  static constexpr bool is_fused = true;
  static constexpr bool checks_types = true;
  constexpr const char* kind() const {
    constexpr const char* kinds[] = {"block_dense", "norm+block_dense", "gated_block_dense", "norm+gated_block_dense"};
    return kinds[(normalises ? 1 : 0) + (is_gated ? 2 : 0)];
  }

  /// The input with a part's bias. For `count`, that with the norm's scale.
  constexpr int bias_input(int part) const {
    int index = 1 + count;
    for (int i = 0; i < part; ++i) index += parts[i].bias ? 1 : 0;
    return index;
  }
  constexpr int first_column(int part) const {
    int column = 0;
    for (int i = 0; i < part; ++i) column += parts[i].units;
    return column;
  }

  constexpr int arity() const { return bias_input(count) + (normalises ? 1 : 0); }
  constexpr Inferred infer(InputInfos inputs) const {
    Shape shape = inputs[0].shape;
    shape.set(-1, first_column(is_gated ? 1 : count));
    return shape;
  }
  constexpr std::int64_t flops(InputInfos inputs, const Shape& output) const {
    return (is_gated ? 4 : 2) * output.size() * inputs[0].shape[-1];
  }
  constexpr bool operator==(const BlockDense&) const = default;
};

/// Inputs: indices, and the blocks of a matrix [rows, `depth`]. Gives those rows, as `Gather` would.
struct BlockRows {
  BlockType type = BlockType::q8_0;
  int depth = 0;

  static constexpr bool is_fused = true;
  static constexpr bool checks_types = true;
  constexpr const char* kind() const { return "block_rows"; }
  constexpr int arity() const { return 2; }
  constexpr Inferred infer(InputInfos inputs) const {
    Shape shape = inputs[0].shape;
    shape.push_back(depth);
    return shape;
  }
  constexpr bool operator==(const BlockRows&) const = default;
};

}  // namespace ingot::inline INGOT_ABI
