// Places blocks in the order of their birth, as an allocator would, without looking at pairs of them.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ingot/graph/plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct Block {
  std::size_t bytes = 0;
  int first_use = 0;
  int last_use = 0;
  std::size_t offset = 0;
};

/// The free parts of an arena that grows on demand.
class Holes {
 public:
  constexpr std::size_t top() const { return top_; }

  constexpr std::size_t take(std::size_t bytes) {
    for (int i = 0; i < holes_.size(); ++i) {
      Hole& hole = holes_[i];
      if (hole.end - hole.begin < bytes && hole.end != top_) continue;
      const std::size_t offset = hole.begin;
      hole.begin += bytes;
      top_ = std::max(top_, hole.begin);
      if (hole.begin >= hole.end) erase(i);
      return offset;
    }
    top_ += bytes;
    return top_ - bytes;
  }

  constexpr void give_back(std::size_t begin, std::size_t end) {
    if (begin == end) return;
    int at = holes_.size();
    for (holes_.push_back({}); at > 0 && holes_[at - 1].begin > begin; --at) holes_[at] = holes_[at - 1];
    holes_[at] = {begin, end};
    join(at + 1);
    join(at);
    if (holes_.size() > most_holes) erase(smallest());
  }

 private:
  static constexpr int most_holes = 2048;  // Each call scans them, so past this many the smallest goes unused.

  struct Hole {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  constexpr int smallest() const {
    const auto is_smaller = [](const Hole& a, const Hole& b) { return a.end - a.begin < b.end - b.begin; };
    return static_cast<int>(std::min_element(holes_.begin(), holes_.end(), is_smaller) - holes_.begin());
  }

  constexpr void erase(int index) {
    for (int i = index + 1; i < holes_.size(); ++i) holes_[i - 1] = holes_[i];
    holes_.pop_back();
  }

  /// Joins a hole to the one before it, if they touch.
  constexpr void join(int index) {
    if (index < 1 || index >= holes_.size() || holes_[index - 1].end != holes_[index].begin) return;
    holes_[index - 1].end = holes_[index].end;
    erase(index);
  }

  List<Hole> holes_;  // By offset.
  std::size_t top_ = 0;
};

/// Sets the offsets of blocks that are sorted by `first_use`.
constexpr ArenaSize sweep_blocks(List<Block>& blocks) {
  List<Block*> by_death;
  for (Block& block : blocks) by_death.push_back(&block);
  std::sort(by_death.begin(), by_death.end(), [](const Block* a, const Block* b) {
    return a->last_use != b->last_use ? a->last_use < b->last_use : a < b;
  });
  Holes holes;
  std::size_t live = 0;
  std::size_t peak = 0;
  Block** dying = by_death.begin();
  for (Block& block : blocks) {
    for (; (*dying)->last_use < block.first_use; ++dying) {
      holes.give_back((*dying)->offset, (*dying)->offset + (*dying)->bytes);
      live -= (*dying)->bytes;
    }
    block.offset = holes.take(block.bytes);
    live += block.bytes;
    peak = std::max(peak, live);
  }
  return {holes.top(), peak};
}

}  // namespace ingot::inline INGOT_ABI::detail
