// Places blocks with known lifetimes in one arena, so that no two that are live together overlap.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/graph/plan.hpp"
#include "ingot/optimizer/arena_sweep.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether a block is on average live together with so many others that a list of the pairs would take too long.
constexpr bool is_crowded(const List<Block>& blocks) {
  constexpr int pairs_per_block = 64;
  std::int64_t spare = std::int64_t{pairs_per_block} * blocks.size();
  const Block* const end = blocks.end();
  for (const Block* a = blocks.begin(); a != end && spare >= 0; ++a) {
    for (const Block* b = a + 1; b != end && b->first_use <= a->last_use; ++b) --spare;
  }
  return spare < 0;
}

/// For each block, those that are live at some time when it is.
class Overlaps {
 public:
  constexpr explicit Overlaps(const List<Block>& blocks) : head_(blocks.size(), -1) {
    for (int a = 0; a < blocks.size(); ++a) {
      for (int b = a + 1; b < blocks.size() && blocks[b].first_use <= blocks[a].last_use; ++b) {
        link(a, b);
        link(b, a);
      }
    }
  }

  constexpr void for_each(int block, auto&& visit) const {
    for (int link = head_[block]; link >= 0; link = links_[link].next) visit(links_[link].block);
  }

 private:
  struct Link {
    int block = 0;
    int next = -1;
  };

  constexpr void link(int from, int to) {
    links_.push_back({to, head_[from]});
    head_[from] = links_.size() - 1;
  }

  List<int> head_;
  List<Link> links_;
};

/// Gives each block in turn the lowest offset that is free throughout its life. Returns the size of the arena.
constexpr std::size_t place_in_order(List<Block>& blocks, const Overlaps& overlaps, const List<int>& order) {
  List<bool> placed(blocks.size(), false);
  List<int> neighbours;
  std::size_t size = 0;
  for (const int index : order) {
    neighbours.truncate(0);
    overlaps.for_each(index, [&](int other) {
      if (placed[other]) neighbours.push_back(other);
    });
    std::sort(neighbours.begin(), neighbours.end(), [&](int a, int b) { return blocks[a].offset < blocks[b].offset; });
    Block& block = blocks[index];
    block.offset = 0;
    for (const int other : neighbours) {
      if (blocks[other].offset >= block.offset + block.bytes) break;
      block.offset = std::max(block.offset, blocks[other].offset + blocks[other].bytes);
    }
    placed[index] = true;
    size = std::max(size, block.offset + block.bytes);
  }
  return size;
}

/// The indices of `keys`, largest key first and otherwise in order.
constexpr List<int> descending(const List<std::size_t>& keys) {
  List<int> order(keys.size(), 0);
  for (int i = 0; i < order.size(); ++i) order[i] = i;
  std::sort(order.begin(), order.end(),
            [key = keys.begin()](int a, int b) { return key[a] != key[b] ? key[a] > key[b] : a < b; });
  return order;
}

/// Sets the offsets of blocks that are sorted by `first_use`.
///
/// The best placement is NP-hard. Largest first usually reaches the peak of live bytes. Where it does not, the blocks
/// of the fullest moments are tried first, and the smaller arena wins.
constexpr ArenaSize place_blocks(List<Block>& blocks) {
  if (is_crowded(blocks)) return sweep_blocks(blocks);
  const Overlaps overlaps(blocks);
  List<std::size_t> sizes(blocks.size(), 0);
  List<std::size_t> live(blocks.size(), 0);  // The bytes that are live when each block starts.
  ArenaSize arena;
  for (int i = 0; i < blocks.size(); ++i) {
    live[i] = sizes[i] = blocks[i].bytes;
    overlaps.for_each(i, [&](int other) { live[i] += other < i ? blocks[other].bytes : 0; });
    arena.peak_live_bytes = std::max(arena.peak_live_bytes, live[i]);
  }
  arena.bytes = place_in_order(blocks, overlaps, descending(sizes));
  if (arena.bytes == arena.peak_live_bytes) return arena;

  List<std::size_t> fullest = live;
  for (int i = 0; i < blocks.size(); ++i) {
    overlaps.for_each(i, [&](int other) { fullest[i] = std::max(fullest[i], other > i ? live[other] : 0); });
  }
  List<Block> alternative = blocks;
  const std::size_t bytes = place_in_order(alternative, overlaps, descending(fullest));
  if (bytes < arena.bytes) {
    arena.bytes = bytes;
    blocks = std::move(alternative);
  }
  return arena;
}

}  // namespace ingot::inline INGOT_ABI::detail
