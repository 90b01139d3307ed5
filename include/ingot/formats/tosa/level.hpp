// The limits of TOSA's level 8K that a mapping cannot always keep to.
#pragma once

#include <cstdint>
#include <string>

#include "ingot/formats/tosa/block.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

/// The most for a dilated kernel, a stride or a padding.
INGOT_HIDDEN inline constexpr int longest_window = 8192;

inline void require_level(const Block& block, const Operation& operation) {
  const auto require = [](std::int64_t size, const char* what) {
    if (size <= longest_window) return;
    fail(std::string("its ") + what + " of " + std::to_string(size) + " is past the 8,192 that TOSA's level 8K allows");
  };
  const Attributes& given = operation.attributes;
  for (const int stride : given.stride) require(stride, "stride");
  for (const int amount : given.pad) require(amount, "padding");
  for (std::size_t i = 0; i < given.kernel.size(); ++i) {
    require(std::int64_t{given.kernel[i]} * given.dilation[i], "dilated kernel");
  }
  for (const int axis : {1, 2}) {
    if (operation.code == Code::transpose_conv2d)
      require(block.tensors[operation.inputs[1]].info.shape[axis], "dilated kernel");
  }
  for (const auto* ids : {&operation.inputs, &operation.outputs}) {
    for (const int id : *ids) {
      if (std::uint64_t{block.tensors[id].info.bytes()} >> 32U != 0) fail("TOSA's level 8K allows no tensor of 4 GiB");
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
