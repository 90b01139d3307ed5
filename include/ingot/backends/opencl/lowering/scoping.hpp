// Lets several kernels' sources stand in one program. OpenCL C has no namespaces.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

constexpr std::string_view first_name_in(std::string_view text) {
  return text.substr(0, text.find_first_not_of(name_characters));
}
constexpr std::string_view last_name_in(std::string_view text) {
  return text.substr(text.find_last_not_of(name_characters) + 1);
}

/// The functions, types and enumerators that a line declares at file scope, if it is written as the kernels are. A
/// function whose name a macro ends with `##name` stands for one for each of the storage `types`.
inline std::vector<std::string> names_declared_in(std::string_view line, const std::vector<std::string>& types) {
  std::vector<std::string> names;
  if (const std::size_t paste = line.find("##name("); line.starts_with("  INLINE ") && paste != line.npos) {
    for (const std::string& type : types) names.push_back(std::string(last_name_in(line.substr(0, paste))) + type);
  } else if (line.starts_with("INLINE ") || line.starts_with("KERNEL ") || line.starts_with("static ")) {
    const std::size_t after_attributes = line.starts_with("static __attribute__") ? line.find("))") : 0;
    names.emplace_back(last_name_in(line.substr(0, line.find('(', after_attributes))));
  } else if ((line.starts_with("typedef ") || line.starts_with("} ")) && line.find(';') != line.npos) {
    names.emplace_back(last_name_in(line.substr(0, line.find(';'))));
  } else if (line.starts_with("enum { ")) {
    for (std::size_t at = line.find('{'); at < line.find('}'); at = line.find(',', at + 1))
      names.emplace_back(first_name_in(line.substr(at + 2)));
  }
  return names;
}

/// The source with a suffix on all that it declares, and with its macros ended after it.
inline std::string in_own_scope(const std::string& source, const std::vector<std::string>& types,
                                const std::string& suffix) {
  std::string renamings;
  std::string endings;
  for (std::string_view rest = source; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.starts_with("#define ")) endings.append("#undef ").append(first_name_in(line.substr(8))).append("\n");
    for (const std::string& name : names_declared_in(line, types)) {
      renamings.append("#define ").append(name).append(" ").append(name).append(suffix).append("\n");
      endings.append("#undef ").append(name).append("\n");
    }
  }
  return renamings + source + endings;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
