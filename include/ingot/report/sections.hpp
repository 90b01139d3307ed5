// Cuts a long list of steps into sections, such as a transformer's layers, for drawings and traces.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A name up to its first numbered part, as "/model/layers.3" of "/model/layers.3/mlp/Add". Empty if no more follows.
inline std::string_view scope_of(std::string_view name) {
  for (std::size_t end = 1; end < name.size(); ++end) {
    if (name[end - 1] >= '0' && name[end - 1] <= '9' && (name[end] == '/' || name[end] == '.'))
      return name.substr(0, end);
  }
  return {};
}

struct Section {
  int begin = 0;
  int end = 0;
  std::string_view scope = {};

  std::string title() const {
    return scope.empty() ? "steps " + std::to_string(begin + 1) + " to " + std::to_string(end) : std::string(scope);
  }
};

/// Sections follow the scopes of the steps' names where those are long enough to be worth one.
inline std::vector<Section> sections_of(const std::vector<std::string_view>& names) {
  const auto count = static_cast<int>(names.size());
  const int shortest = count / 100 + 1;
  const int longest = std::max(64, 4 * shortest);
  std::vector<Section> sections;
  bool is_mixed = false;
  for (int step = 0; step < count; ++step) {
    const std::string_view scope = scope_of(names[step]);
    const int length = sections.empty() ? longest : step - sections.back().begin;
    const bool differs = !sections.empty() && !scope.empty() && scope != sections.back().scope;
    if (length >= longest || (differs && length >= shortest)) {
      sections.push_back({step, step, scope});
      is_mixed = false;
    } else if (differs) {
      is_mixed = is_mixed || !sections.back().scope.empty();
      sections.back().scope = is_mixed ? std::string_view() : scope;
    }
    ++sections.back().end;
  }
  return sections;
}

}  // namespace ingot::inline INGOT_ABI::detail
