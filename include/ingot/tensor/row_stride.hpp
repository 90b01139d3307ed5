// The layout of an input whose rows do not lie end to end. It is valid C++17.
#pragma once

#include <cstddef>

namespace ingot {

/// For `bind_input`: the rows of the caller's buffer start `bytes` apart, as in a camera's frame or a crop of one.
struct RowStride {
  std::size_t bytes = 0;
  int axes = 2;  ///< How many of the last axes make a row: 2 for [..., width, channels], and 1 for [..., width].
};

}  // namespace ingot
