// Where a model whose weights were packed at build time keeps all that it writes, in one block of memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/graph/state_layout.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Null, or why a plan's weights cannot be packed at build time.
constexpr const char* packing_refusal(const Plan& plan) {
  for (int i = 0; i < plan.graph.state_count(); ++i) {
    if (plan.graph.is_cache(plan.graph.state(i).node)) return "it has a cache of keys and values; use WEIGHTS embed";
  }
  return plan.is_open()
             ? "it has extents or branches that a run decides; fix them with SHAPE and FILL, or use WEIGHTS embed"
             : nullptr;
}

/// The arena comes first, then the states, and then the other inputs and outputs. All offsets are in bytes.
struct ModelLayout {
  std::size_t states = 0;
  List<std::size_t> inputs;
  List<std::size_t> outputs;
  std::size_t bytes = 0;

  constexpr explicit ModelLayout(const Plan& plan) : states(round_up(plan.arena.bytes, alignment)) {
    const StateLayout own(plan);
    bytes = states + own.totals.block_bytes;
    for (const Storage storage : detail::port_storages) {
      List<std::size_t>& offsets = storage == Storage::input ? inputs : outputs;
      const StatePlace* state = own.places.begin();
      for (const Port& port : plan.ports(storage)) {
        if (port.role == PortRole::state) {
          offsets.push_back(states + (storage == Storage::input ? state->current : state->next));
          ++state;
        } else {
          offsets.push_back(std::exchange(bytes, bytes + round_up(plan.graph[port.node].info.bytes(), 16)));
        }
      }
    }
  }
};

/// Differs between two plans of one graph if they pack their weights or lay out their memory differently. The build
/// machine and the target each make the plan, and must agree.
constexpr std::uint64_t layout_digest(const Plan& plan) {
  std::uint64_t digest = ModelLayout(plan).bytes;
  const auto add = [&digest](std::uint64_t fact) { digest = (digest ^ fact) * 0x100000001b3; };
  for (const Placement& placement : plan.placements) {
    add(placement.runs ? 1 : 0);
    if (!placement.runs) continue;
    const KernelInfo& kernel = placement.kernel;
    for (const char* letter = kernel.name; *letter != 0; ++letter) add(static_cast<unsigned char>(*letter));
    add(kernel.packed_bytes);
    add(kernel.packed_inputs);
    add(kernel.tile_columns);
  }
  return digest;
}

}  // namespace ingot::inline INGOT_ABI::detail
