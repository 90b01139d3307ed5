// Where the tensors lie that a run's extents make larger than their planned blocks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "ingot/graph/plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The layout of a second arena. Blocks are placed in the order of the run, as the extents of later ones may not be
/// known yet, each in the smallest gap that it fits.
class Overflow {
 public:
  /// Blocks start at multiples of `unit`.
  Overflow(int nodes, std::size_t unit) : offsets_(nodes, unplaced), unit_(unit) {
    placed_.reserve(nodes);
    live_.reserve(nodes);
  }

  /// Nothing for a node that lies in its planned block.
  std::optional<std::size_t> offset(const Plan& plan, NodeId id) const {
    const NodeId root = plan.placements[id].root;
    if (root < 0 || offsets_[root] == unplaced) return std::nullopt;
    return offsets_[root] + (plan.placements[id].location.offset - plan.placements[root].location.offset);
  }

  /// Forgets the blocks that are first used from this node on.
  void rewind(NodeId begin) {
    for (; !placed_.empty() && placed_.back().first_use >= begin; placed_.pop_back())
      offsets_[placed_.back().root] = unplaced;
    live_.clear();
    for (const Block& block : placed_) {
      if (block.last_use >= begin) insert(block);
    }
    kept_ = needed_ = live_.empty() ? 0 : live_.back().end;
  }

  void place(NodeId root, const Placement& placement, std::size_t bytes) {
    bytes = round_up(bytes, unit_);
    std::erase_if(live_, [&](const Block& block) { return block.last_use < placement.first_use; });
    std::size_t offset = live_.empty() ? 0 : live_.back().end;
    std::size_t smallest = unplaced;
    for (std::size_t start = 0; const Block& block : live_) {
      if (block.begin - start >= bytes && block.begin - start < smallest) {
        smallest = block.begin - start;
        offset = start;
      }
      start = block.end;
    }
    placed_.push_back({root, placement.first_use, placement.last_use, offsets_[root] = offset, offset + bytes});
    insert(placed_.back());
    // A sum that wraps, as one of 32 bits may, is more than any budget grants.
    needed_ = std::max(needed_, offset + bytes < offset ? unplaced : offset + bytes);
  }

  /// The bytes that all blocks take, and those of them that hold values from before `rewind`.
  std::size_t needed() const { return needed_; }
  std::size_t kept() const { return kept_; }

 private:
  static constexpr std::size_t unplaced = ~std::size_t{0};

  struct Block {
    NodeId root = 0;
    NodeId first_use = 0;
    NodeId last_use = 0;
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  void insert(const Block& block) {
    live_.insert(std::ranges::upper_bound(live_, block.begin, {}, &Block::begin), block);
  }

  List<std::size_t> offsets_;  // By node.
  std::vector<Block> placed_;  // In the order of their first use.
  std::vector<Block> live_;    // By offset.
  std::size_t unit_;
  std::size_t kept_ = 0;
  std::size_t needed_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
