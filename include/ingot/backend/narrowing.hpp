// Which tensors of a node a back end can keep as bf16, which halves their traffic.
#pragma once

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI {

/// Which of a node's tensors its kernel can take as bf16.
struct Narrowing {
  bool writes = false;  ///< The f32 result may be stored as bf16.
  unsigned reads = 0;   ///< Bit `i`: input `i` may be.
};

}  // namespace ingot::inline INGOT_ABI
