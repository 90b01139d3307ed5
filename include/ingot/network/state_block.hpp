// What is done to states between runs, in a block that someone else owns. It allocates nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "ingot/graph/state_layout.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A run reads the current values and writes the next, so one that fails changes nothing. Rings are written in place,
/// but only beyond the histories that they hold.
struct StateBlock {
  static constexpr std::size_t signature_bytes = sizeof(std::uint64_t);

  std::span<const StatePlace> places;
  const StateTotals& totals;
  std::byte* values = nullptr;

  std::byte* current(int index) const { return values + places[index].current; }

  void advance() const { std::copy_n(values + totals.moving_bytes, totals.moving_bytes, values); }

  /// A random key keeps its seed.
  void reset() const {
    for (const StatePlace& place : places) {
      const std::size_t kept = place.is_random_key ? sizeof(std::uint64_t) : 0;
      std::fill_n(values + place.current + kept, place.bytes - kept, std::byte{0});
    }
  }

  void seed(std::uint64_t seed) const {
    const std::uint64_t key[] = {seed, 0};
    for (const StatePlace& place : places) {
      if (place.is_random_key) std::memcpy(values + place.current, key, sizeof key);
    }
  }

  /// These copy a history out of its ring into its own state, and back. They leave any other state alone.
  [[gnu::noinline]] void load_history(int index) const {
    const Ring& ring = places[index].ring;
    if (ring.capacity > 0) ring.load(floats(ring.rings_state), count_of(ring), floats(index));
  }
  [[gnu::noinline]] void store_history(int index) const {
    const Ring& ring = places[index].ring;
    if (ring.capacity > 0) ring.store(floats(index), count_of(ring), floats(ring.rings_state));
  }

  /// The size of the saved form without any cache.
  std::size_t saved_bytes() const { return signature_bytes + totals.saved_bytes; }

  /// Writes so many bytes.
  void save(std::byte* to) const {
    std::memcpy(to, &totals.signature, signature_bytes);
    for (int i = 0; i < std::ssize(places); ++i) {
      load_history(i);
      if (places[i].is_saved) std::copy_n(current(i), places[i].bytes, to + signature_bytes + places[i].saved);
    }
  }

  /// Reads so many bytes. It is false, and changes nothing, if they have another signature. With `needs_sorted` the
  /// order of the declarations will not do.
  bool restore(const std::byte* from, bool needs_sorted = false) const {
    std::uint64_t signature = 0;
    std::memcpy(&signature, from, signature_bytes);
    const bool is_sorted = signature == totals.signature;
    if (!is_sorted && (signature != totals.declared_signature || needs_sorted)) return false;
    std::size_t declared = 0;
    for (int i = 0; i < std::ssize(places); ++i) {
      if (!places[i].is_saved) continue;
      std::copy_n(from + signature_bytes + (is_sorted ? places[i].saved : declared), places[i].bytes, current(i));
      declared += places[i].bytes;
      store_history(i);
    }
    return true;
  }

 private:
  float* floats(int index) const { return reinterpret_cast<float*>(current(index)); }
  std::int64_t count_of(const Ring& ring) const {
    return *reinterpret_cast<const std::int64_t*>(current(ring.count_state));
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
