// All the memory that a plan needs, by its use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ingot/graph/plan.hpp"
#include "ingot/tensor/buffer.hpp"

namespace ingot::inline INGOT_ABI {

/// In bytes. Constants count as the kernels hold them, which for packed ones can be more than in the file.
struct MemoryUse {
  // For each instance:
  std::uint64_t arena = 0;          ///< The host's.
  std::uint64_t device_arenas = 0;  ///< Those of all devices.
  std::uint64_t inputs = 0;
  std::uint64_t outputs = 0;
  std::uint64_t states = 0;          ///< Their current and their next values, and caches when full.
  std::uint64_t helper_scratch = 0;  ///< For each worker but the first. It is not in the total.

  // Shared by all instances:
  std::uint64_t weights = 0;           ///< Stored constants, also where they are transposed or scaled.
  std::uint64_t folded_constants = 0;  ///< Those that `prepare` works out, such as masks and tables.

  /// The most that constants take at once during `prepare`, if the weights are moved in.
  std::uint64_t while_preparing = 0;

  /// For one instance on one thread, once it is prepared.
  constexpr std::uint64_t total() const {
    return arena + device_arenas + inputs + outputs + states + weights + folded_constants;
  }
};

namespace detail {

/// Follows the life of each constant as `prepare` goes through the nodes.
class ConstantMemory {
 public:
  constexpr explicit ConstantMemory(const Graph& graph) : graph_(graph), entries_(graph.size(), {}) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      Entry& entry = entries_[id];
      entry.owner = graph.is<Reshape>(id) ? entries_[graph.input(id, 0)].owner : id;
      entry.is_weight = graph.is<Weight>(id);
      if (entry.is_weight) live_ += bytes(id);
      for (const NodeId input : graph.inputs_of(id)) {
        ++owner_of(input).readers;
        entry.is_weight = entry.is_weight || (entries_[input].is_weight && bytes(input) == bytes(id));
      }
    }
  }

  constexpr void count(NodeId id, const KernelInfo& kernel, bool runs, MemoryUse& use) {
    if (graph_[id].constant && entries_[id].owner == id && !graph_.is<Weight>(id)) live_ += bytes(id);
    const int form = kernel.packed_form;
    const bool is_packed_already = form != 0 && std::exchange(entries_[graph_.input(id, 1)].form, form) == form;
    const std::uint64_t packed_bytes = is_packed_already ? 0 : kernel.packed_bytes;
    live_ += packed_bytes;
    use.while_preparing = std::max(use.while_preparing, live_);
    bool packs_weights = false;
    for (int i = 0; i < graph_[id].inputs.count; ++i) {
      const NodeId input = graph_.input(id, i);
      if (!graph_[input].constant) continue;
      Entry& owner = owner_of(input);
      const bool is_packed = i < 32 && (kernel.packed_inputs >> i & 1U) != 0;
      packs_weights = packs_weights || (is_packed && owner.is_weight);
      if (runs && !is_packed && !owner.is_kept) {
        owner.is_kept = true;
        (owner.is_weight ? use.weights : use.folded_constants) += bytes(input);
      }
      if (--owner.readers == 0 && !owner.is_kept) live_ -= bytes(input);
    }
    (packs_weights ? use.weights : use.folded_constants) += packed_bytes;
  }

 private:
  struct Entry {
    NodeId owner = 0;  ///< A reshape shares the values of its input.
    int readers = 0;
    int form = 0;
    bool is_weight = false;
    bool is_kept = false;
  };

  constexpr std::uint64_t bytes(NodeId id) const { return graph_[id].info.bytes(); }
  constexpr Entry& owner_of(NodeId id) { return entries_[entries_[id].owner]; }

  const Graph& graph_;
  List<Entry> entries_;
  std::uint64_t live_ = 0;
};

}  // namespace detail

/// The memory that networks of this plan take. It allocates no tensor, and also works in a `static_assert`.
constexpr MemoryUse memory_use(const Plan& plan) {
  const Graph& graph = plan.graph;
  MemoryUse use{.arena = plan.arena.bytes};
  for (const PlannedBackend& backend : plan.backends) use.device_arenas += backend.arena.bytes;
  for (int i = 0; i < graph.input_count(); ++i) use.inputs += plan.port_info(Storage::input, i).bytes();
  for (int i = 0; i < graph.output_count(); ++i) use.outputs += plan.port_info(Storage::output, i).bytes();
  for (int i = 0; i < graph.state_count(); ++i) {
    use.states += (plan.is_in_place(i) ? 1 : 2) * detail::round_up(graph[graph.state(i).node].info.bytes(), alignment);
  }
  detail::ConstantMemory constants(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Placement& placement = plan.placements[id];
    use.helper_scratch =
        std::max<std::uint64_t>(use.helper_scratch, detail::round_up(placement.kernel.scratch_bytes, alignment));
    constants.count(id, placement.kernel, placement.runs, use);
  }
  return use;
}

}  // namespace ingot::inline INGOT_ABI
