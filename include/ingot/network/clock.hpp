// The time, for profiles.
#pragma once

#include "ingot/tensor/abi.hpp"

#if defined(INGOT_HOSTED)
#include <chrono>
#endif

namespace ingot::inline INGOT_ABI::detail {

/// From some fixed moment. Without an operating system there is no clock, and no `profile`.
inline double seconds_now() {
#if defined(INGOT_HOSTED)
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
#else
  return 0;
#endif
}

}  // namespace ingot::inline INGOT_ABI::detail
