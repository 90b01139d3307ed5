// Works out which parts of earlier steps a part must wait for.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/backend/kernel.hpp"
#include "ingot/graph/plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Parts are added in the order of their steps. One waits for those that write what it touches, and, since the arena is
/// reused, for those that read what it writes.
class PartOrder {
 public:
  explicit PartOrder(const Plan& plan) : plan_(plan) {}

  /// Returns the parts that it waits for, without those that another of them waits for.
  [[gnu::cold]] List<int> add(NodeId id, const Footprint& footprint) {
    Entry entry{id, accesses_of(id, footprint), List<char>(entries_.size(), 0)};
    List<int> awaited;
    for (int i = entries_.size() - 1; i >= 0; --i) {
      if (entries_[i].id == id || entry.follows[i] != 0 || !conflict(entry, entries_[i])) continue;
      awaited.push_back(i);
      for (int j = 0; j < i; ++j) entry.follows[j] = static_cast<char>(entry.follows[j] | entries_[i].follows[j]);
      entry.follows[i] = 1;
    }
    entries_.push_back(entry);
    return awaited;
  }

 private:
  struct Access {
    Location start = {};
    std::size_t end = 0;
  };

  struct Entry {
    NodeId id = 0;
    List<Access> accesses = {};  // The first is the output.
    List<char> follows = {};     // By earlier part.
  };

  List<Access> accesses_of(NodeId id, const Footprint& footprint) const {
    const Graph& graph = plan_.graph;
    const auto access = [&](NodeId tensor, ElementRange range) {
      const auto [storage, index, offset] = plan_.placements[tensor].location;
      const std::size_t width = size_of(graph[tensor].info.type);
      return Access{{storage, index, offset + width * static_cast<std::size_t>(range.begin)},
                    offset + width * static_cast<std::size_t>(range.end)};
    };
    List<Access> accesses{access(id, footprint.output)};
    for (int i = 0; i < graph[id].inputs.count; ++i) {
      const NodeId input = graph.input(id, i);
      if (graph[input].constant) continue;
      const bool is_in_step =
          has_bit(plan_.placements[id].kernel.overwritable, i) && graph.shape(input) == graph.shape(id);
      accesses.push_back(access(input, i == 0       ? footprint.input
                                       : is_in_step ? footprint.output
                                                    : ElementRange{0, graph.shape(input).size()}));
    }
    return accesses;
  }

  /// Two ports may be bound to one buffer.
  static bool overlap(const Access& a, const Access& b) {
    if (a.start.storage == b.start.storage && a.start.index == b.start.index)
      return a.start.offset < b.end && b.start.offset < a.end;
    return a.start.storage != Storage::arena && b.start.storage != Storage::arena;
  }

  static bool conflict(const Entry& a, const Entry& b) {
    bool found = false;
    for (const Access& access : a.accesses) found = found || overlap(access, b.accesses[0]);
    for (const Access& access : b.accesses) found = found || overlap(access, a.accesses[0]);
    return found;
  }

  const Plan& plan_;
  List<Entry> entries_;
};

}  // namespace ingot::inline INGOT_ABI::detail
