// The host memory of one instance of a network: its arena, inputs and outputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "ingot/network/program.hpp"
#include "ingot/network/state_memory.hpp"
#include "ingot/tensor/buffer.hpp"

namespace ingot::inline INGOT_ABI::detail {

class InstanceMemory {
 public:
  /// Why a plan cannot use the caller's arena, or an empty string.
  static std::string refusal(const Plan& plan, std::span<std::byte> arena) {
    if (!arena.empty() && arena.size() < plan.arena.bytes) {
      return joined(
          {"the arena has ", decimal(arena.size()), " bytes, but the network needs ", decimal(plan.arena.bytes)});
    }
    const bool is_aligned = arena.empty() || reinterpret_cast<std::uintptr_t>(arena.data()) % alignment == 0;
    return is_aligned ? "" : joined({"the arena must be aligned to ", decimal(alignment), " bytes"});
  }

  /// An empty `arena` is allocated here.
  [[gnu::cold]] InstanceMemory(const Program& program, std::span<std::byte> arena, const StateMemory& state)
      : program_(&program),
        arena_(arena.data()),
        inputs_(program.plan->graph.inputs.size()),
        outputs_(program.plan->graph.outputs.size()) {
    if (const std::string reason = refusal(*program.plan, arena); !reason.empty()) fail(reason);
    const Plan& plan = *program.plan;
    if (arena.empty()) arena_ = allocate(own_arena_, plan.arena.bytes, plan.is_open());
    const Graph& graph = program.plan->graph;
    for (int i = 0, states = 0; const Port& port : graph.inputs) {
      inputs_[i++].set(plan.placements[port.node].bytes, false,
                       port.role == PortRole::state ? state.current(states++) : nullptr);
    }
    for (int i = 0, states = 0; const Port& port : graph.outputs) {
      outputs_[i++].set(plan.placements[port.node].bytes, graph[port.node].open_axes != 0,
                        port.role == PortRole::state ? state.next(states++) : nullptr);
    }
  }

  /// The scratch memory of all workers but the first.
  std::byte* allocate_scratch(std::size_t bytes) { return allocate(scratch_, bytes); }

  /// Gives an input or output a new buffer of its own, which kernels do not use yet.
  std::byte* replace_port(Storage storage, int index, std::size_t bytes) {
    return allocate((storage == Storage::input ? inputs_ : outputs_)[index].own, bytes, storage == Storage::output);
  }

  std::byte* arena() const { return arena_; }
  /// For a part of the arena that holds nothing now, and may not be used again. A caller's arena stays as it is.
  void discard(std::size_t begin, std::size_t end) const {
    if (arena_ == own_arena_.data()) own_arena_.discard(begin, end);
  }
  /// The buffer of an input or output.
  void*& port(Storage storage, int index) { return (storage == Storage::input ? inputs_ : outputs_)[index].data; }
  void* port(Storage storage, int index) const { return (storage == Storage::input ? inputs_ : outputs_)[index].data; }

  /// Where a node's values are. Null for those on a device or that a loop carries, and for constants that were packed.
  void* address(NodeId id) const {
    const Location& location = program_->plan->placements[id].location;
    switch (location.storage) {
      case Storage::constant: return program_->constant_data[id];
      case Storage::arena: return location.index == host ? arena_ + location.offset : nullptr;
      case Storage::carried: return nullptr;
      default: return static_cast<std::byte*>(port(location.storage, location.index)) + location.offset;
    }
  }

 private:
  /// Writing the memory now keeps page faults out of the first run. Room for bounds is `spare`, and may never be used.
  [[gnu::noinline]] static std::byte* allocate(Buffer& owner, std::size_t bytes, bool spare = false) {
    owner = Buffer(bytes, spare ? Buffer::on_first_use : Buffer::at_once);
    if (!spare) std::memset(owner.data(), 0, bytes);
    return owner.data();
  }

  struct PortMemory {
    Buffer own;
    void* data = nullptr;

    void set(std::size_t bytes, bool spare, std::byte* state) {
      data = state != nullptr ? state : allocate(own, bytes, spare);
    }
  };

  const Program* program_;
  Buffer own_arena_;
  Buffer scratch_;
  std::byte* arena_;
  std::vector<PortMemory> inputs_;
  std::vector<PortMemory> outputs_;
};

}  // namespace ingot::inline INGOT_ABI::detail
