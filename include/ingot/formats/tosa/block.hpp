// A block of TOSA operators in memory: what the mapping builds, and what a file holds.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ingot/formats/tosa/schema.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

struct BlockTensor {
  std::string name = {};
  TensorInfo info = {};    ///< In a block from a file, an open extent is negative.
  TensorData values = {};  ///< Only a constant has them. It stands for a CONST or CONST_SHAPE operator.
  bool is_shape = false;   ///< A list of i64, which the file keeps apart from the tensors.
  bool has_rank = true;
};

/// Inputs and outputs are places in the block's list of tensors.
struct Operation {
  Code code = Code::identity;
  std::vector<int> inputs = {};
  std::vector<int> outputs = {};
  Attributes attributes = {};
};

struct Block {
  std::vector<BlockTensor> tensors = {};
  std::vector<Operation> operations = {};  ///< Each comes after those that it reads from.
  std::vector<int> inputs = {};
  std::vector<int> outputs = {};
};

/// The element type that holds each of the file's. Where two share one, the first is written.
INGOT_HIDDEN inline constexpr std::pair<StoredType, ElementType> stored_types[] = {
    {StoredType::boolean, ElementType::boolean}, {StoredType::i8, ElementType::i8},
    {StoredType::i4, ElementType::i8},           {StoredType::i16, ElementType::i16},
    {StoredType::i32, ElementType::i32},         {StoredType::i48, ElementType::i64},
    {StoredType::i64, ElementType::i64},         {StoredType::f32, ElementType::f32},
    {StoredType::f16, ElementType::f16},         {StoredType::bf16, ElementType::bf16}};

constexpr StoredType stored_type_of(ElementType type) {
  for (const auto& [stored, held] : stored_types) {
    if (held == type) return stored;
  }
  return StoredType::none;
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
