// What a run returns. It is valid C++17.
#pragma once

namespace ingot {

/// What only the data and the buffers of a run can show.
enum class Status {
  ok,
  invalid_data,
  overlapping_outputs,  ///< The buffer of an output overlaps that of another, or a state.
  invalid_shape,        ///< Extents do not fit each other, a layer, or a buffer that is bound.
  limit_reached,        ///< The run would pass one of its `RunLimits`.
  cache_full,           ///< A cache of keys and values has no room for this run's tokens.
};

}  // namespace ingot
