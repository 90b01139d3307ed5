// The back-end concept.
#pragma once

#include <concepts>

#include "ingot/backend/device.hpp"
#include "ingot/backend/kernel.hpp"
#include "ingot/backend/narrowing.hpp"
#include "ingot/backend/substitution.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI {

/// A back end whose kernels work in the host's memory.
///
/// It may also have:
/// - `problem(graph, id)`, a `constexpr` `OneOf` or `std::variant` of structural values, with `prepare_fixed<problem>`,
/// which
///   `Network` calls in place of `prepare`. Equal problems then share one instantiation. A problem may depend
///   on a node's layer and epilogue, and on the types, shapes and constness of its tensors, and on nothing else.
/// - `FixedKernel<problem>` beside those, whose `run(call)` is that kernel's function unless it `may_narrow`, so that
///   `Network` can call it directly. Its `pack` gives the state alone, for weights that are packed at build time.
/// - `executor(passed)`, which picks the executor that its kernels are given.
/// - `resizes`, true if each `Kernel` has a `resize`. Only then is it offered nodes with open extents. It sees typical
///   numbers in their place, but in `substitute`. For those `Network` calls `prepare_open<index of the problem>`.
/// - `instruction_set`, a name for the plan.
/// - `narrowing(graph, id)`, a `constexpr` `Narrowing` of a fused node, which is asked for if `narrows` is true.
template <class B>
concept HostBackend = requires(const Graph& graph, NodeId id, Constants constants) {
  { B::prepare(graph, id, constants) } -> std::same_as<Kernel>;
};

/// A back end with memory of its own. Its `Program` is built from the plan, its own place in the plan, and options.
/// It is offered nodes with open extents if it sets `resizes`, and then overrides `DeviceInstance::resize` and its kin.
template <class B>
concept DeviceBackend =
    std::derived_from<typename B::Program, DeviceProgram> && std::derived_from<typename B::Instance, DeviceInstance> &&
    std::constructible_from<typename B::Program, const Plan&, int, const typename B::Options&>;

/// A policy that runs nodes.
///
/// `refusal` is `constexpr`, and gives null for a node that the back end takes, or else a sentence on why not. It is
/// never asked about inputs, constants or reshapes. A back end may also have, both `constexpr`:
/// - `substitute(subgraph)`, which gives a `List<Substitution>` of fused nodes;
/// - `describe(graph, id)`, which gives the `KernelInfo` of a node, fused or not.
///
/// One that fuses attention can set `joins_projections`, to get its Q, K and V as slices of one product. One that has
/// kernels for `BlockDense` and `BlockRows` sets `block_rows` to the most rows of a product that they suit. One that
/// has kernels for the fused layers of `layers/streams.hpp` sets `stream_lanes` to the steps in one of its vectors.
template <class B>
concept Backend = (HostBackend<B> || DeviceBackend<B>) && requires(const Graph& graph, NodeId id) {
  { B::name } -> std::convertible_to<const char*>;
  { B::refusal(graph, id) } -> std::same_as<const char*>;
};

namespace detail {

/// A host back end's `prepare`, or one instantiation of its `prepare_fixed`.
using PrepareKernel = Kernel (*)(const Graph& graph, NodeId id, Constants constants);

/// What the optimizer needs of a back end, as plain data, so that no pass is a template.
struct BackendTable {
  const char* name = "";
  bool on_device = false;
  const char* (*refusal)(const Graph& graph, NodeId id) = nullptr;
  List<Substitution> (*substitute)(const Subgraph& subgraph) = nullptr;
  KernelInfo (*describe)(const Graph& graph, NodeId id) = nullptr;
  const char* instruction_set = "";
  bool narrows = false;
  Narrowing (*narrowing)(const Graph& graph, NodeId id) = nullptr;
  bool resizes = false;
  bool joins_projections = false;
  std::int64_t block_rows = 0;
  int stream_lanes = 0;
};

template <class B>
concept Resizes = B::resizes;

template <class B>
constexpr List<Substitution> substitute([[maybe_unused]] const Subgraph& subgraph) {
  if constexpr (requires { B::substitute(subgraph); }) {
    return B::substitute(subgraph);
  } else {
    return {};
  }
}

template <class B>
constexpr KernelInfo describe([[maybe_unused]] const Graph& graph, [[maybe_unused]] NodeId id) {
  if constexpr (requires { B::describe(graph, id); }) {
    return B::describe(graph, id);
  } else {
    return {};
  }
}

template <class B>
constexpr const char* instruction_set_of() {
  if constexpr (requires { B::instruction_set; }) {
    return B::instruction_set;
  } else {
    return "";
  }
}

template <class B>
concept Narrows = B::narrows;

template <class B>
concept JoinsProjections = B::joins_projections;

template <class B>
constexpr std::int64_t block_rows_of() {
  if constexpr (requires { B::block_rows; }) return B::block_rows;
  return 0;
}

template <class B>
constexpr int stream_lanes_of() {
  if constexpr (requires { B::stream_lanes; }) return B::stream_lanes;
  return 0;
}

template <class B>
constexpr Narrowing narrowing([[maybe_unused]] const Graph& graph, [[maybe_unused]] NodeId id) {
  if constexpr (Narrows<B>) {
    return B::narrowing(graph, id);
  } else {
    return {};
  }
}

template <Backend B>
INGOT_HIDDEN inline constexpr BackendTable backend_table{
    B::name,    DeviceBackend<B>, &B::refusal, &substitute<B>,      &describe<B>,       instruction_set_of<B>(),
    Narrows<B>, &narrowing<B>,    Resizes<B>,  JoinsProjections<B>, block_rows_of<B>(), stream_lanes_of<B>()};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
