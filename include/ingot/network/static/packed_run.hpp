// Runs a model on weights that were packed at build time. Neither its plan nor a loader is left in the program.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "ingot/backend/float_mode.hpp"
#include "ingot/graph/model_layout.hpp"
#include "ingot/network/backend_list.hpp"
#include "ingot/network/region.hpp"
#include "ingot/network/short_blocks.hpp"
#include "ingot/network/state_block.hpp"
#include "ingot/network/static/direct_run.hpp"
#include "ingot/network/static/plan.hpp"
#include "ingot/tensor/invalid_value.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// `Weights` are the bytes of `PackedWeights`, and `Offsets` its offsets. Each function takes the model's block of
/// memory, as `ModelLayout` lays it out.
template <auto Build, class B, const unsigned char* Weights, const auto& Offsets>
class PackedRun {
  using Backends = WithReference<B>;
  using Planned = StaticPlan<Build, Backends>;
  static constexpr const Graph& graph = Planned::plan.graph;
  static constexpr int inputs = graph.input_count();
  static constexpr int outputs = graph.output_count();
  static constexpr int all_inputs = graph.inputs.size();
  static constexpr StepRange accepted = accepted_steps(graph);
  static constexpr std::size_t states_offset = ModelLayout(Planned::plan).states;
  static constexpr StateTotals state_totals = StateLayout(Planned::plan).totals;
  static constexpr auto state_places = [] {
    std::array<StatePlace, graph.state_count()> made{};
    std::ranges::copy(StateLayout(Planned::plan).places, made.begin());
    return made;
  }();

 public:
  static constexpr std::uint64_t digest = layout_digest(Planned::plan);
  static constexpr std::size_t state_bytes = StateBlock::signature_bytes + state_totals.saved_bytes;

  /// `bound` has the caller's buffer for each input and then each output, or null for the model's own. `steps` are
  /// those of a stream's block that are filled, or -1 for all.
  static Status run(std::byte* block, void* const* bound, int steps) {
    Memory memory{block};
    for (int i = 0; i < inputs + outputs; ++i) {
      memory.buffers[i] = bound[i] != nullptr ? static_cast<std::byte*>(bound[i]) : block + plain(i).offset;
    }
    const Status status = steps >= 0 && (steps < accepted.least || steps > accepted.most) ? Status::invalid_data
                          : !separate(memory)                                             ? Status::overlapping_outputs
                                                                                          : run_steps(memory, steps);
    for (int i = inputs; status != Status::ok && i < inputs + outputs; ++i) {
      fill_invalid(plain(i).type, plain(i).bytes, memory.buffers[i]);
    }
    return status;
  }

  static StateBlock states(std::byte* block) { return {state_places, state_totals, block + states_offset}; }

  static Status save_state(std::byte* block, std::span<std::byte> saved) {
    if (saved.size() != state_bytes) return Status::invalid_data;
    states(block).save(saved.data());
    return Status::ok;
  }

  static Status restore_state(std::byte* block, std::span<const std::byte> saved) {
    return saved.size() == state_bytes && states(block).restore(saved.data()) ? Status::ok : Status::invalid_data;
  }

 private:
  struct PortPlace {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    ElementType type = ElementType::f32;
  };

  /// All inputs, and then all outputs.
  static constexpr auto places = [] {
    std::array<PortPlace, all_inputs + graph.outputs.size()> made{};
    const ModelLayout layout(Planned::plan);
    for (int i = 0; i < std::ssize(made); ++i) {
      const Storage storage = i < all_inputs ? Storage::input : Storage::output;
      const int index = i < all_inputs ? i : i - all_inputs;
      const TensorInfo& info = Planned::plan.port_info(storage, index);
      made[i] = {(i < all_inputs ? layout.inputs : layout.outputs)[index], info.bytes(), info.type};
    }
    return made;
  }();

  /// Of those that the caller sees, counted through the inputs and then the outputs.
  static constexpr const PortPlace& plain(int port) {
    return places[port < inputs ? port : port - inputs + all_inputs];
  }

  struct Memory {
    static constexpr bool has_kernels = false;
    std::byte* block = nullptr;
    std::byte* buffers[inputs + outputs] = {};

    [[gnu::always_inline]] std::byte* address(Storage storage, int index) const {
      if (storage == Storage::arena) return block;
      if (storage == Storage::constant) return state(index);
      if (storage == Storage::input) return index < inputs ? buffers[index] : block + places[index].offset;
      return index < outputs ? buffers[inputs + index] : block + places[all_inputs + index].offset;
    }
    [[gnu::always_inline]] static std::byte* state(NodeId id) {
      return reinterpret_cast<std::byte*>(const_cast<unsigned char*>(Weights + Offsets[id]));
    }
    static void share(KernelCall& /*call*/, int /*backend*/) {}
  };

  static Status run_steps(const Memory& memory, [[maybe_unused]] int steps) {
    if constexpr (all_inputs > inputs + graph.state_count()) {
      *reinterpret_cast<float*>(memory.address(Storage::input, all_inputs - 1)) =
          static_cast<float>(std::max(steps, 0));
    }
    const ScopedFlushToZero mode(state_totals.may_decay);
    NodeId refuser = -1;
    const Status status = DirectRun<Planned::plan, Backends>::run(memory, refuser);
    if (status == Status::ok) states(memory.block).advance();
    return status;
  }

  /// Whether a buffer overlaps that of a port from `first` on, other than its own.
  static bool is_taken(const Memory& memory, std::byte* buffer, int port, int first) {
    for (int i = first; i < inputs + outputs; ++i) {
      if (i != port && ByteRegion{buffer, plain(port).bytes}.overlaps({memory.buffers[i], plain(i).bytes})) return true;
    }
    return false;
  }

  /// Copies each input that an output would write over into the model's own buffer. False if outputs overlap each
  /// other, or if that buffer is bound too.
  static bool separate(Memory& memory) {
    for (int i = 0; i < inputs + outputs; ++i) {
      if (!is_taken(memory, memory.buffers[i], i, inputs)) continue;
      std::byte* const own = memory.block + plain(i).offset;
      if (i >= inputs || is_taken(memory, own, i, 0)) return false;
      std::memmove(own, memory.buffers[i], plain(i).bytes);
      memory.buffers[i] = own;
    }
    return true;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
