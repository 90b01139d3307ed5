// The values that one instance keeps between runs: a block of states, and any caches of keys and values.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "ingot/network/cache_memory.hpp"
#include "ingot/network/state_block.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A cache is written in place, but only beyond its length, which is a state like any other. So a run that fails
/// changes nothing.
class StateMemory {
 public:
  [[gnu::cold]] explicit StateMemory(const Plan& plan)
      : layout_(plan), values_(layout_.totals.block_bytes), viewed_(layout_.places.size(), 0) {
    std::ranges::fill(all(), std::byte{0});
    for (const int index : layout_.saved_order) {
      if (plan.graph.is_cache(plan.graph.state(index).node)) add_cache(plan.graph, index);
    }
  }

  bool empty() const { return layout_.places.empty(); }
  bool may_decay() const { return layout_.totals.may_decay; }
  std::byte* current(int index) const { return address(index, layout_.places[index].current); }
  std::byte* next(int index) const { return address(index, layout_.places[index].next); }

  /// A state for the caller to read and write between runs. A view may be kept, so from now on a history is copied
  /// into its ring before each run, and out of it afterwards.
  std::byte* view(int index) const {
    if (layout_.places[index].ring.capacity > 0 &&
        std::count(viewed_.begin(), viewed_.begin() + viewed_count_, index) == 0) {
      block().load_history(index);
      viewed_[viewed_count_++] = index;
    }
    return current(index);
  }
  void take_from_views() const {
    for (int i = 0; i < viewed_count_; ++i) block().store_history(viewed_[i]);
  }

  /// The positions in the first cache, and its capacity. Both are 0 if there is none.
  int cache_length() const { return caches_.empty() ? 0 : length_of(caches_[0]); }
  int cache_capacity() const { return caches_.empty() ? 0 : caches_[0].capacity; }
  Status roll_back(std::int64_t length) {
    if (length < 0 || length > cache_length()) return Status::invalid_data;
    for (const Cache& cache : caches_) {
      if (length < length_of(cache)) std::memcpy(block().current(cache.length_state), &length, sizeof length);
    }
    return Status::ok;
  }

  /// `visit(node, memory, length)`
  void for_each_cache(const auto& visit) const {
    for (const Cache& cache : caches_) visit(cache.node, cache.memory.data(), length_of(cache));
  }

  std::span<std::byte> all() const { return {values_.data(), layout_.totals.block_bytes}; }

  void advance() {
    block().advance();
    for (int i = 0; i < viewed_count_; ++i) block().load_history(viewed_[i]);
  }
  void reset() { block().reset(); }
  void seed(std::uint64_t seed) { block().seed(seed); }

  std::size_t saved_bytes() const {
    std::size_t total = block().saved_bytes();
    for (const Cache& cache : caches_) total += cache.memory.saved_bytes(length_of(cache));
    return total;
  }

  Status save(std::span<std::byte> to) const {
    if (to.size() != saved_bytes()) return Status::invalid_data;
    take_from_views();
    block().save(to.data());
    std::byte* rest = to.data() + block().saved_bytes();
    for (const Cache& cache : caches_) rest = cache.memory.save(length_of(cache), rest);
    return Status::ok;
  }

  Status restore(std::span<const std::byte> from) {
    std::size_t expected = block().saved_bytes();
    if (from.size() < expected) return Status::invalid_data;
    const std::byte* const values = from.data() + StateBlock::signature_bytes;
    for (const Cache& cache : caches_)
      expected += cache.memory.saved_bytes(length_at(cache, values + layout_.places[cache.length_state].saved));
    if (from.size() != expected || !block().restore(from.data(), !caches_.empty())) return Status::invalid_data;
    const std::byte* rest = from.data() + block().saved_bytes();
    for (const Cache& cache : caches_) rest = cache.memory.restore(length_of(cache), rest);
    return Status::ok;
  }

 private:
  struct Cache {
    CacheMemory memory;
    int state = 0;
    NodeId node = 0;
    int capacity = 0;  // It stays 0 if nothing reads the cache.
    int length_state = 0;
  };

  StateBlock block() const { return {{layout_.places.begin(), layout_.places.end()}, layout_.totals, values_.data()}; }

  std::byte* address(int index, std::size_t offset) const {
    for (const Cache& cache : caches_) {
      if (cache.state == index) return cache.memory.data();
    }
    return values_.data() + offset;
  }

  void add_cache(const Graph& graph, int index) {
    const NodeId node = graph.state(index).node;
    Cache& cache = caches_.emplace_back(Cache{CacheMemory(graph[node].info), index, node});
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (!graph.is<CachedAttention>(id) || graph.input(id, CachedAttention::cache_input) != node) continue;
      cache.capacity = graph.as<CachedAttention>(id).capacity;
      NodeId length = graph.input(id, CachedAttention::length_input);
      if (graph.is<Copy>(length)) length = graph.input(length, 0);
      cache.length_state = length - graph.input_count();
    }
  }

  static int length_at(const Cache& cache, const std::byte* value) {
    std::int64_t length = 0;
    if (cache.capacity > 0) std::memcpy(&length, value, sizeof length);
    return static_cast<int>(std::clamp<std::int64_t>(length, 0, cache.capacity));
  }
  int length_of(const Cache& cache) const { return length_at(cache, block().current(cache.length_state)); }

  StateLayout layout_;
  Buffer values_;
  mutable List<int> viewed_;  // The first `viewed_count_` are histories that the caller has a view of.
  mutable int viewed_count_ = 0;
  std::vector<Cache> caches_;
};

}  // namespace ingot::inline INGOT_ABI::detail
