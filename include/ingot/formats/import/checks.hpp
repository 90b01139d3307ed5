// Refuses what lies past a limit, in the same words for every format.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/tensor/error.hpp"
#include "ingot/tensor/limits.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// `what` is what is counted, in the plural.
inline void require_at_most(std::uint64_t count, std::uint64_t limit, std::string_view what) {
  if (count > limit) fail(joined({"it is past the limit of ", std::to_string(limit), " ", what}));
}

/// A number from a file as an `int`. One that is out of range stays so.
inline int to_int(std::int64_t number) {
  return static_cast<int>(std::clamp(number, -max_elements - 1, max_elements + 1));
}

inline void require_name(std::string_view name) { require_at_most(name.size(), max_name_bytes, "bytes in a name"); }

/// `what` is the kind of thing, and `names` are those that the model has.
[[noreturn]] inline void reject_name(const std::string& what, const std::string& name,
                                     const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& known : names) list += " '" + known + "'";
  fail("there is no " + what + " named '" + name + "'; the model has" + (list.empty() ? " none" : list));
}

}  // namespace ingot::inline INGOT_ABI::detail
