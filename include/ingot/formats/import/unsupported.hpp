// Collects all that a reader cannot import from one model, for one error.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ingot/tensor/error.hpp"

namespace ingot::inline INGOT_ABI::detail {

class Unsupported {
 public:
  /// Notes a node. Nodes with the same operator and reason share a line of the error.
  void add(const std::string& operation, const std::string& node, const std::string& reason = "") {
    const std::string text = reason.empty() ? "unsupported operator" : reason;
    const auto [place, is_new] = places_.try_emplace({operation, text}, entries_.size());
    if (is_new) entries_.push_back({operation, text});
    Entry& entry = entries_[place->second];
    if (++entry.count <= most_names) entry.names += (entry.count == 1 ? " '" : ", '") + node + "'";
    ++count_;
  }

  bool empty() const { return count_ == 0; }

  /// Throws `Error` if any node was noted.
  void fail_if_any() const {
    if (empty()) return;
    std::vector<std::string> lines;
    lines.reserve(entries_.size());
    for (const Entry& entry : entries_) {
      const std::string more =
          entry.count > most_names ? " and " + std::to_string(entry.count - most_names) + " more" : "";
      lines.push_back(joined({entry.operation, entry.names, more, ": ", entry.reason}));
    }
    fail(Error(std::to_string(count_) + (count_ == 1 ? " node" : " nodes") + " cannot be imported:", lines));
  }

 private:
  static constexpr int most_names = 20;

  struct Entry {
    std::string operation;
    std::string reason;
    std::string names = {};
    int count = 0;
  };

  std::vector<Entry> entries_;
  std::map<std::pair<std::string, std::string>, std::size_t> places_;  // By operator and reason.
  int count_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
