// The host memory of one instance of a network: its arena, inputs and outputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "ingot/network/program.hpp"
#include "ingot/tensor/buffer.hpp"

namespace ingot::detail {

class InstanceMemory {
 public:
  /// An empty `arena` is allocated here.
  InstanceMemory(const Program& program, std::span<std::byte> arena) : program_(&program), arena_(arena.data()) {
    const Plan& plan = *program.plan;
    if (arena.empty()) {
      arena_ = allocate(plan.arena.bytes);
    } else if (arena.size() < plan.arena.bytes) {
      fail("the arena has " + std::to_string(arena.size()) + " bytes, but the network needs " +
           std::to_string(plan.arena.bytes));
    } else if (reinterpret_cast<std::uintptr_t>(arena_) % alignment != 0) {
      fail("the arena must be aligned to " + std::to_string(alignment) + " bytes");
    }
    for (const Port& port : plan.graph.inputs) inputs_.push_back(allocate(plan.graph[port.node].info.bytes()));
    for (const Port& port : plan.graph.outputs) outputs_.push_back(allocate(plan.graph[port.node].info.bytes()));
  }

  /// Zeroed memory that lives as long as this. Writing it now keeps page faults out of the first run.
  std::byte* allocate(std::size_t bytes) {
    std::byte* data = owned_.emplace_back(bytes).data();
    std::memset(data, 0, bytes);
    return data;
  }

  std::byte* arena() const { return arena_; }
  /// The buffer of an input or output.
  void*& port(Storage storage, int index) { return storage == Storage::input ? inputs_[index] : outputs_[index]; }
  void* port(Storage storage, int index) const { return storage == Storage::input ? inputs_[index] : outputs_[index]; }

  /// Where a node's values are. Null for those on a device, and for constants that were packed.
  void* address(NodeId id) const {
    const Location& location = program_->plan->placements[id].location;
    switch (location.storage) {
      case Storage::constant: return const_cast<void*>(program_->constants[id].ref().data);
      case Storage::arena: return location.index == host ? arena_ + location.offset : nullptr;
      default: return static_cast<std::byte*>(port(location.storage, location.index)) + location.offset;
    }
  }

 private:
  const Program* program_;
  std::vector<Buffer> owned_;
  std::byte* arena_;
  std::vector<void*> inputs_;
  std::vector<void*> outputs_;
};

}  // namespace ingot::detail
