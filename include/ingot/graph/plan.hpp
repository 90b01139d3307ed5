// The optimizer's result: what runs, on which back end, and in which memory.
#pragma once

#include <cstddef>
#include <string_view>

#include "ingot/graph/graph.hpp"
#include "ingot/graph/kernel_info.hpp"

namespace ingot::inline INGOT_ABI {

/// The alignment in bytes of every tensor in a device's arena.
INGOT_HIDDEN inline constexpr std::size_t device_alignment = 128;

/// Stands for the host where the index of a device's back end is expected.
INGOT_HIDDEN inline constexpr int host = -1;

/// The kind of memory that holds a tensor. What a loop carries has buffers of its own.
enum class Storage { arena, input, output, constant, carried };

namespace detail {
/// The two kinds that are ports. GCC 12 for 32-bit Arm drops the stores that fill a braced list of them in a loop.
INGOT_HIDDEN inline constexpr Storage port_storages[] = {Storage::input, Storage::output};
}  // namespace detail

/// The enumerator as text.
constexpr const char* name_of(Storage storage) {
  constexpr const char* names[] = {"arena", "input", "output", "constant", "carried"};
  return names[static_cast<int>(storage)];
}

/// Where a tensor's values are.
struct Location {
  Storage storage = Storage::constant;
  int index = host;        ///< Whose arena it is, `host` or a back end; or which input or output; or the `Carried`.
  std::size_t offset = 0;  ///< In bytes.
};

/// What the planner decided for one node.
struct Placement {
  Location location = {};
  bool runs = false;  ///< False for inputs, constants and views.
  KernelInfo kernel = {};
  std::size_t scratch_offset = 0;  ///< In the host's arena.
  /// The room for its values. Where extents are open that is for their bounds, or else for typical ones.
  std::size_t bytes = 0;
  NodeId root = -1;       ///< The node whose block it lies in.
  NodeId first_use = -1;  ///< For a root, the first and last steps that touch its block.
  NodeId last_use = -1;
};

/// The size of one arena, and the most that is live in it at once, which no plan could go below.
struct ArenaSize {
  std::size_t bytes = 0;
  std::size_t peak_live_bytes = 0;
};

/// One back end of a plan.
struct PlannedBackend {
  const char* name = "";
  bool on_device = false;
  ArenaSize arena = {};              ///< Empty for back ends on the host, which share the plan's.
  const char* instruction_set = "";  ///< What its kernels were compiled for, such as "sse2", if it tells.
};

/// A graph ready to run. Its nodes are in the order of execution.
///
/// Where extents are open, `graph` has typical numbers in their place, and `open_nodes` has the formulas.
struct Plan {
  Graph graph;
  List<Placement> placements;  ///< One for each node.
  List<PlannedBackend> backends;
  ArenaSize arena = {};        ///< The host's: intermediate tensors and one worker's scratch.
  List<Node> open_nodes = {};  ///< Empty if all extents are fixed and nothing branches.
  bool is_bounded = true;      ///< Every extent has a bound, and memory is planned for those.

  constexpr bool is_open() const { return !open_nodes.empty(); }

  /// The graph's inputs or its outputs.
  constexpr const List<Port>& ports(Storage storage) const {
    return storage == Storage::input ? graph.inputs : graph.outputs;
  }

  /// The type and shape of an input or output.
  constexpr const TensorInfo& port_info(Storage storage, int index) const {
    return graph[ports(storage)[index].node].info;
  }

  /// Whether a state has one buffer for both of its ports, and so needs no copy after a run.
  constexpr bool is_in_place(int state) const {
    return graph.state(state).node == graph.outputs[graph.output_count() + state].node;
  }

  /// The back end whose device holds a node's values, or `host`.
  constexpr int memory_of(NodeId id) const {
    const Location& location = placements[id].location;
    return location.storage == Storage::arena ? location.index : host;
  }

  /// Of a copy to or from a device and its input, the one that lies on the host.
  constexpr NodeId host_end(NodeId transfer) const {
    return memory_of(transfer) == host ? transfer : graph.input(transfer, 0);
  }

  /// A node's head and epilogue as text, such as "conv2d+add+relu".
  constexpr Name operations(NodeId id) const {
    Name text = kind_of(graph[id].layer);
    if (graph.is<StreamChain>(id)) return text;
    for (const EpilogueStep& step : graph.epilogue(id)) {
      if (step.on_input) {
        text = Name(step.name()) + "+" + text;
      } else {
        text = text + "+" + step.name();
      }
    }
    return text;
  }

  /// The number of kernels and copies in a run.
  constexpr int steps() const {
    int total = 0;
    for (const Placement& placement : placements) total += placement.runs ? 1 : 0;
    return total;
  }

  /// The number of steps whose `operations` are these.
  constexpr int count(std::string_view wanted) const {
    int total = 0;
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (placements[id].runs && operations(id).view() == wanted) ++total;
    }
    return total;
  }

  /// The number of steps on the back end of this name.
  constexpr int steps_on(std::string_view backend) const {
    int total = 0;
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (placements[id].runs && backends[graph[id].backend].name == backend) ++total;
    }
    return total;
  }
};

}  // namespace ingot::inline INGOT_ABI
