// Where a plan's states lie in one block of memory, and in their saved form. Caches have memory of their own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "ingot/graph/plan.hpp"
#include "ingot/graph/random_key.hpp"
#include "ingot/tensor/buffer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// One state. All offsets are in bytes.
struct StatePlace {
  std::size_t current = 0;
  std::size_t next = 0;
  std::size_t saved = 0;  ///< Among the saved values.
  std::size_t bytes = 0;  ///< With padding. A cache has none.
  bool is_saved = false;
  bool is_random_key = false;
  Ring ring = {};
};

/// All states together. The block has the current values that a run replaces, then their next ones, and then those
/// that stay in place.
struct StateTotals {
  std::uint64_t signature = 0;
  std::uint64_t declared_signature = 0;  ///< That of the states in the order of their declarations.
  std::size_t saved_bytes = 0;           ///< But for the signature and the caches.
  std::size_t moving_bytes = 0;
  std::size_t block_bytes = 0;
  bool may_decay = false;  ///< Whether some state could fade into denormals.
};

/// The saved form is a signature of the format's version and each state's name, type and shape, and then the values.
/// It lists the states by name, as the order of their declarations can depend on the compiler. The signature tells the
/// order, and that of the declarations is read too. Caches follow the other states. A history is saved in its own
/// shape, and the rings and their counts are left out, so the form does not depend on the plan.
class StateLayout {
 public:
  List<StatePlace> places;  ///< By the order of declaration.
  List<int> saved_order;
  StateTotals totals;

  [[gnu::cold]] constexpr explicit StateLayout(const Plan& plan) : places(plan.graph.state_count(), {}) {
    const Graph& graph = plan.graph;
    for (int i = 0; i < places.size(); ++i) {
      const NodeId node = graph.state(i).node;
      places[i] = {.bytes = graph.is_cache(node) ? 0 : round_up(graph[node].info.bytes(), alignment),
                   .is_saved = graph.as<Input>(node).keeps < Keeps::rings,
                   .is_random_key = is_random_key(graph, i),
                   .ring = graph.state(i).ring};
      if (places[i].is_saved) saved_order.push_back(i);
      totals.may_decay = totals.may_decay || (is_real(graph[node].info.type) && !graph.is_cache(node));
      if (!plan.is_in_place(i)) totals.moving_bytes += places[i].bytes;
    }
    place_in_block(plan);
    place_in_saved_form(graph);
  }

 private:
  static constexpr std::uint64_t format_version = 1;

  constexpr void place_in_block(const Plan& plan) {
    std::size_t moving = 0;
    totals.block_bytes = 2 * totals.moving_bytes;
    for (int i = 0; i < places.size(); ++i) {
      std::size_t& free = plan.is_in_place(i) ? totals.block_bytes : moving;
      places[i].current = std::exchange(free, free + places[i].bytes);
      places[i].next = places[i].current + (plan.is_in_place(i) ? 0 : totals.moving_bytes);
    }
  }

  constexpr void place_in_saved_form(const Graph& graph) {
    const auto name = [&graph](int state) { return graph.text(graph.state(state).name); };
    const auto key = [&](int state) { return std::tuple(name(state), graph.state(state).first_use, state); };
    const auto precedes = [&](int a, int b) { return key(a) < key(b); };
    totals.declared_signature = signature(graph);
    // A heap sort is a third of the code of `std::sort`.
    std::make_heap(saved_order.begin(), saved_order.end(), precedes);
    std::sort_heap(saved_order.begin(), saved_order.end(), precedes);
    totals.signature = signature(graph);
    for (int i = 0; i < saved_order.size(); ++i) {
      StatePlace& place = places[saved_order[i]];
      place.saved = std::exchange(totals.saved_bytes, totals.saved_bytes + place.bytes);
      // States of one name sign alike in any order, so the signature must say that they are sorted.
      if (i > 0 && name(saved_order[i]) == name(saved_order[i - 1])) sign(totals.signature, 512);
    }
  }

  static constexpr void sign(std::uint64_t& signature, std::uint64_t fact) {
    signature = (signature ^ fact) * 0x100000001b3;
  }

  constexpr std::uint64_t signature(const Graph& graph) const {
    std::uint64_t signature = 0xcbf29ce484222325 + format_version;
    for (const int index : saved_order) {
      const TensorInfo& info = graph[graph.state(index).node].info;
      for (const char letter : graph.text(graph.state(index).name)) sign(signature, static_cast<unsigned char>(letter));
      sign(signature, 256 + static_cast<int>(info.type));
      for (const int extent : info.shape) sign(signature, extent);
    }
    return signature;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
