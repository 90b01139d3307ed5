// Collects all that a reader cannot import from one model, for one error.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ingot/tensor/error.hpp"

namespace ingot::detail {

class Unsupported {
 public:
  /// Notes a node. Nodes with the same operator and reason share a line of the error.
  void add(const std::string& operation, const std::string& node, const std::string& reason = "") {
    const std::string text = reason.empty() ? "unsupported operator" : reason;
    auto entry =
        std::ranges::find_if(entries_, [&](const Entry& e) { return e.operation == operation && e.reason == text; });
    if (entry == entries_.end()) entry = entries_.insert(entry, {operation, text, {}});
    entry->nodes.push_back(node);
    ++count_;
  }

  bool empty() const { return count_ == 0; }

  /// Throws `Error` if any node was noted.
  void fail_if_any() const {
    if (empty()) return;
    std::string message = std::to_string(count_) + (count_ == 1 ? " node" : " nodes") + " cannot be imported:";
    for (const Entry& entry : entries_) {
      message += "\n  " + entry.operation;
      for (const std::string& node : entry.nodes) message += (&node == entry.nodes.data() ? " '" : ", '") + node + "'";
      message += ": " + entry.reason;
    }
    fail(message);
  }

 private:
  struct Entry {
    std::string operation;
    std::string reason;
    std::vector<std::string> nodes;
  };

  std::vector<Entry> entries_;
  int count_ = 0;
};

}  // namespace ingot::detail
