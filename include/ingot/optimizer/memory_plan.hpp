// Gives each tensor and each kernel's scratch its place.
#pragma once

#include "ingot/optimizer/aliases.hpp"
#include "ingot/optimizer/arena.hpp"
#include "ingot/optimizer/partition.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Sets the offsets of the roots and the scratch that lie in one memory.
constexpr ArenaSize plan_arena(Plan& plan, const Aliases& aliases, int memory) {
  const std::size_t unit = memory == host ? alignment : device_alignment;
  List<Block> blocks;
  List<std::size_t*> offsets;  // Where each block's offset goes.
  for (const NodeId id : aliases.computed()) {
    const NodeId root = aliases.root(id);
    const Aliases::Entry& entry = aliases[root];
    if (entry.first_use == id && entry.memory == memory && aliases.owns_arena_block(root)) {
      blocks.push_back({round_up(entry.bytes, unit), id, entry.last_use});
      offsets.push_back(&plan.placements[root].location.offset);
    }
    Placement& placement = plan.placements[id];
    if (memory == host && placement.kernel.scratch_bytes > 0) {
      blocks.push_back({round_up(placement.kernel.scratch_bytes, unit), id, id});
      offsets.push_back(&placement.scratch_offset);
    }
  }
  const ArenaSize size = place_blocks(blocks);
  for (int i = 0; i < blocks.size(); ++i) *offsets[i] = blocks[i].offset;
  return size;
}

constexpr void plan_memory(Plan& plan, Backends backends) {
  const Graph& graph = plan.graph;
  plan.placements = List<Placement>(graph.size(), {});
  Aliases aliases(graph, plan.backends);
  for (const NodeId id : aliases.computed()) {
    const int backend = graph[id].backend;
    if (backend < 0 || aliases[id].is_view) continue;
    Placement& placement = plan.placements[id];
    placement.runs = true;
    if (backends[backend].on_device && graph.is<Copy>(id)) {
      placement.kernel.name = aliases[id].memory == host ? "download" : "upload";
    } else {
      placement.kernel = backends[backend].describe(graph, id);
      aliases.try_in_place(id, placement.kernel.overwritable);
    }
  }

  plan.arena = plan_arena(plan, aliases, host);
  for (int i = 0; i < plan.backends.size(); ++i) {
    if (plan.backends[i].on_device) plan.backends[i].arena = plan_arena(plan, aliases, i);
    plan.backends[i].instruction_set = backends[i].instruction_set;
  }

  for (const NodeId id : aliases.computed()) {
    const NodeId root = aliases.root(id);
    Location& location = plan.placements[id].location;
    location.offset = plan.placements[root].location.offset + aliases.offset_in_root(id);
    if (aliases.owns_arena_block(root)) {
      location.storage = Storage::arena;
      location.index = aliases[root].memory;
    } else {
      const bool is_output = aliases[root].output >= 0;
      location.storage = is_output ? Storage::output : Storage::input;
      location.index = is_output ? aliases[root].output : root;  // The inputs are the first nodes.
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
