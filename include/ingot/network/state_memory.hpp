// The values that one instance keeps between runs, and their saved form.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "ingot/graph/plan.hpp"
#include "ingot/graph/random_key.hpp"
#include "ingot/network/cache_memory.hpp"
#include "ingot/tensor/buffer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A run reads the current values and writes the next, so one that fails changes nothing. A cache is written in place,
/// but only beyond its length, which is a state like any other. So are the rings that hold histories.
///
/// The saved form is a signature of the format's version and each state's name, type and shape, and then the values.
/// It lists the states by name, as the order of their declarations can depend on the compiler. The signature tells the
/// order, and that of the declarations is read too. Caches follow the other states. A history is saved in its own
/// shape, and the rings and their counts are left out, so the form does not depend on the plan.
class StateMemory {
 public:
  [[gnu::cold]] explicit StateMemory(const Plan& plan)
      : graph_(&plan.graph), places_(plan.graph.state_count(), {}), viewed_(places_.size(), 0) {
    const Graph& graph = plan.graph;
    List<int> order;
    for (int i = 0; i < places_.size(); ++i) {
      if (is_saved(i)) order.push_back(i);
      may_decay_ = may_decay_ || (is_real(info(i).type) && !is_cache(i));
    }
    declared_signature_ = signature_of(order);
    const auto key = [&](int i) { return std::tuple(name(i), graph.state(i).first_use, i); };
    const auto precedes = [&](int a, int b) { return key(a) < key(b); };
    std::make_heap(order.begin(), order.end(), precedes);
    std::sort_heap(order.begin(), order.end(), precedes);
    signature_ = signature_of(order);
    for (int i = 0; i < order.size(); ++i) {
      places_[order[i]].saved = std::exchange(saved_bytes_, saved_bytes_ + padded_bytes(order[i]));
      if (is_cache(order[i])) add_cache(order[i]);
      // States of one name sign alike in any order, so the signature must say that they are sorted.
      if (i > 0 && name(order[i]) == name(order[i - 1])) sign(signature_, 512);
    }
    lay_out(plan);
  }

  bool empty() const { return places_.empty(); }
  /// Whether some state could fade into denormals.
  bool may_decay() const { return may_decay_; }
  std::byte* current(int index) const { return places_[index].current; }
  std::byte* next(int index) const { return places_[index].next; }

  /// A state for the caller to read and write between runs. A view may be kept, so from now on a history is copied
  /// into its ring before each run, and out of it afterwards.
  std::byte* view(int index) const {
    if (ring(index).capacity > 0 && !is_viewed(index)) {
      load_history(index);
      viewed_[viewed_count_++] = index;
    }
    return current(index);
  }
  void take_from_views() {
    for (int i = 0; i < viewed_count_; ++i) store_history(viewed_[i]);
  }

  /// The positions in the first cache, and its capacity. Both are 0 if there is none.
  int cache_length() const { return caches_.empty() ? 0 : length_of(caches_[0]); }
  int cache_capacity() const { return caches_.empty() ? 0 : caches_[0].capacity; }
  Status roll_back(std::int64_t length) {
    if (length < 0 || length > cache_length()) return Status::invalid_data;
    for (const Cache& cache : caches_) {
      if (length < length_of(cache)) std::memcpy(current(cache.length_state), &length, sizeof length);
    }
    return Status::ok;
  }

  /// `visit(node, memory, length)`
  void for_each_cache(const auto& visit) const {
    for (const Cache& cache : caches_) visit(cache.node, cache.memory.data(), length_of(cache));
  }

  std::span<std::byte> all() const { return {values_.data(), all_bytes_}; }

  void advance() {
    std::copy_n(values_.data() + moving_bytes_, moving_bytes_, values_.data());
    for (int i = 0; i < viewed_count_; ++i) load_history(viewed_[i]);
  }
  /// A random key keeps its seed.
  void reset() {
    for (int i = 0; i < places_.size(); ++i) {
      const std::size_t kept = is_random_key(*graph_, i) ? sizeof(std::uint64_t) : 0;
      std::fill(current(i) + kept, current(i) + padded_bytes(i), std::byte{0});
    }
  }
  void seed(std::uint64_t seed) {
    const std::uint64_t key[] = {seed, 0};
    for (int i = 0; i < places_.size(); ++i) {
      if (is_random_key(*graph_, i)) std::memcpy(current(i), key, sizeof(key));
    }
  }

  std::size_t saved_bytes() const {
    std::size_t total = sizeof(signature_) + saved_bytes_;
    for (const Cache& cache : caches_) total += cache.memory.saved_bytes(length_of(cache));
    return total;
  }

  Status save(std::span<std::byte> to) const {
    if (to.size() != saved_bytes()) return Status::invalid_data;
    std::memcpy(to.data(), &signature_, sizeof(signature_));
    std::byte* const values = to.data() + sizeof(signature_);
    for (int i = 0; i < places_.size(); ++i) {
      if (ring(i).capacity > 0 && !is_viewed(i)) load_history(i);
      if (is_saved(i)) std::copy_n(current(i), padded_bytes(i), values + places_[i].saved);
    }
    std::byte* rest = values + saved_bytes_;
    for (const Cache& cache : caches_) rest = cache.memory.save(length_of(cache), rest);
    return Status::ok;
  }

  Status restore(std::span<const std::byte> from) {
    std::size_t expected = sizeof(signature_) + saved_bytes_;
    if (from.size() < expected) return Status::invalid_data;
    std::uint64_t signature = 0;
    std::memcpy(&signature, from.data(), sizeof(signature));
    const std::byte* const values = from.data() + sizeof(signature);
    for (const Cache& cache : caches_)
      expected += cache.memory.saved_bytes(length_at(cache, values + places_[cache.length_state].saved));
    const bool is_sorted = signature == signature_;
    if (from.size() != expected || (!is_sorted && (signature != declared_signature_ || !caches_.empty())))
      return Status::invalid_data;
    const std::byte* rest = values;
    for (int i = 0; i < places_.size(); ++i) {
      if (!is_saved(i)) continue;
      std::copy_n(is_sorted ? values + places_[i].saved : rest, padded_bytes(i), current(i));
      rest += padded_bytes(i);
      if (ring(i).capacity > 0) store_history(i);
    }
    for (const Cache& cache : caches_) rest = cache.memory.restore(length_of(cache), rest);
    return Status::ok;
  }

 private:
  static constexpr std::uint64_t format_version = 1;

  std::string_view name(int index) const { return graph_->text(graph_->state(index).name); }
  const TensorInfo& info(int index) const { return (*graph_)[graph_->state(index).node].info; }
  bool is_cache(int index) const { return graph_->is_cache(graph_->state(index).node); }
  std::size_t padded_bytes(int index) const { return is_cache(index) ? 0 : round_up(info(index).bytes(), alignment); }

  bool is_saved(int index) const { return graph_->as<Input>(graph_->state(index).node).keeps < Keeps::rings; }
  const Ring& ring(int index) const { return graph_->state(index).ring; }
  bool is_viewed(int index) const { return std::count(viewed_.begin(), viewed_.begin() + viewed_count_, index) > 0; }

  struct Place {
    std::byte* current = nullptr;
    std::byte* next = nullptr;
    std::size_t saved = 0;  // Its offset in the saved values.
  };

  /// The current values that a run replaces come first, then their next ones, and then those that stay in place.
  void lay_out(const Plan& plan) {
    for (int i = 0; i < places_.size(); ++i) (plan.is_in_place(i) ? all_bytes_ : moving_bytes_) += padded_bytes(i);
    all_bytes_ += 2 * moving_bytes_;
    values_ = Buffer(all_bytes_);
    std::fill_n(values_.data(), all_bytes_, std::byte{0});
    std::byte* moving = values_.data();
    std::byte* staying = moving + 2 * moving_bytes_;
    for (int i = 0; i < places_.size(); ++i) {
      if (is_cache(i)) continue;
      std::byte*& free = plan.is_in_place(i) ? staying : moving;
      places_[i].current = std::exchange(free, free + padded_bytes(i));
      places_[i].next = places_[i].current + (plan.is_in_place(i) ? 0 : moving_bytes_);
    }
  }

  float* floats(int index) const { return reinterpret_cast<float*>(current(index)); }
  std::int64_t count_of(const Ring& own) const {
    return *reinterpret_cast<const std::int64_t*>(current(own.count_state));
  }
  [[gnu::noinline]] void load_history(int index) const {
    ring(index).load(floats(ring(index).rings_state), count_of(ring(index)), floats(index));
  }
  [[gnu::noinline]] void store_history(int index) {
    ring(index).store(floats(index), count_of(ring(index)), floats(ring(index).rings_state));
  }

  struct Cache {
    CacheMemory memory;
    NodeId node = 0;
    int capacity = 0;  // It stays 0 if nothing reads the cache.
    int length_state = 0;
  };

  void add_cache(int index) {
    Cache& cache = caches_.emplace_back(Cache{CacheMemory(info(index)), graph_->state(index).node});
    places_[index].current = places_[index].next = cache.memory.data();
    for (NodeId id = 0; id < graph_->size(); ++id) {
      if (!graph_->is<CachedAttention>(id) ||
          graph_->input(id, CachedAttention::cache_input) != graph_->state(index).node) {
        continue;
      }
      cache.capacity = graph_->as<CachedAttention>(id).capacity;
      NodeId length = graph_->input(id, CachedAttention::length_input);
      if (graph_->is<Copy>(length)) length = graph_->input(length, 0);
      cache.length_state = length - graph_->input_count();
    }
  }

  static int length_at(const Cache& cache, const std::byte* value) {
    std::int64_t length = 0;
    if (cache.capacity > 0) std::memcpy(&length, value, sizeof length);
    return static_cast<int>(std::clamp<std::int64_t>(length, 0, cache.capacity));
  }
  int length_of(const Cache& cache) const { return length_at(cache, current(cache.length_state)); }

  static void sign(std::uint64_t& signature, std::uint64_t fact) { signature = (signature ^ fact) * 0x100000001b3; }

  std::uint64_t signature_of(const List<int>& order) const {
    std::uint64_t signature = 0xcbf29ce484222325 + format_version;
    for (const int index : order) {
      for (const char letter : name(index)) sign(signature, static_cast<unsigned char>(letter));
      sign(signature, 256 + static_cast<int>(info(index).type));
      for (const int extent : info(index).shape) sign(signature, extent);
    }
    return signature;
  }

  const Graph* graph_;
  std::uint64_t signature_ = 0;
  std::uint64_t declared_signature_ = 0;
  std::size_t saved_bytes_ = 0;  // But for the signature and the caches.
  std::size_t moving_bytes_ = 0;
  std::size_t all_bytes_ = 0;
  List<Place> places_;        // By the order of declaration.
  mutable List<int> viewed_;  // The first `viewed_count_` are histories that the caller has a view of.
  mutable int viewed_count_ = 0;
  bool may_decay_ = false;
  Buffer values_;
  std::vector<Cache> caches_;
};

}  // namespace ingot::inline INGOT_ABI::detail
