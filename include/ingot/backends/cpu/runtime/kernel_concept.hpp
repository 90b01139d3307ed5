// What the CPU back end asks of a kernel.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "ingot/backend/kernel.hpp"
#include "ingot/backend/narrowing.hpp"
#include "ingot/backends/cpu/isa/machine.hpp"
#include "ingot/graph/quantisation.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The layers that a kernel may be asked about.
template <class... Layers>
struct LayerSet {
  INGOT_HIDDEN static constexpr std::size_t indices[sizeof...(Layers)] = {Layer::index_of<Layers>...};
};

/// A kernel is a *problem*: a structural value with all the extents, tiles and epilogue steps of one node.
///
/// - `takes` says whether it is the kernel for a node among its `Heads`, if none before it in the list is.
/// - It may have `refusal(graph, id)`, which gives null, or why it did not take a node of its kind.
/// - `run<Arch>(problem, packed, call, begin, end, scratch)` does a range of its `units()`, which take `cycles()` in
///   all. A kernel with no problem to speak of has `prepare(graph, id, constants)` in place of these three.
/// - One that packs weights has `packed_bytes()`, `packed_inputs()` and `pack<Arch>(layer, constants, to)`.
/// - One that multiplies through the GEMM has `instruction()` and `accepts(instruction)`, and gets the instruction's
///   trait in place of `Arch`.
/// - One that computes a pattern of nodes has `fuse(machine, subgraph, fused)`, which finds it and adds a substitution
///   whose layer is a `PrivateLayer`.
/// - One that has work before its units, such as checking indices, has `lead<Arch>(call)`, which gives a status.
/// - One with its own way to use threads has `shares_itself(call, range)`, which says whether it has taken that way.
/// - Kernels that pack input 1 alike give one number as their `shared_form()`, and then hold one copy.
/// - A node whose extents vary keeps the kernel that it got for typical ones, and `of` gives its problem anew, without
///   allocating. If that might choose another layout or instruction, the kernel has `resized(machine, graph, id)`,
///   which keeps them. A special kernel must then be right for all extents; a general one is asked again.
/// - One whose units go by rows has `footprint(call, begin, end)`, and so overlaps with its neighbours.
/// - One that can read or write bf16 has `narrowing()`.
template <class K>
concept CpuKernel = std::is_trivially_copyable_v<K> &&
                    requires(const K& problem, const Machine& machine, const Graph& graph, NodeId id) {
                      K::Heads::indices;
                      { K::takes(machine, graph, id) } -> std::same_as<bool>;
                      { K::of(machine, graph, id) } -> std::same_as<K>;
                      { problem.info() } -> std::same_as<KernelInfo>;
                    };

/// A kernel that is faster on some of the nodes that another one takes. It says so with a member `is_special`.
template <class K>
concept SpecialKernel = K::is_special;

/// What a `lead` gives after a check of the data.
constexpr Status ok_if(bool is_valid) { return is_valid ? Status::ok : Status::invalid_data; }

/// Whether a node takes and gives f32. The optimizer may since have chosen to store either as bf16.
constexpr bool is_float(const Graph& graph, NodeId id) {
  const auto fits = [](ElementType type) { return type == ElementType::f32 || type == ElementType::bf16; };
  return fits(graph[id].info.type) && fits(graph[graph.input(id, 0)].info.type);
}

/// The same for a kernel that has no `narrowing`.
constexpr bool is_f32(const Graph& graph, NodeId id) {
  return graph[id].info.type == ElementType::f32 && graph[graph.input(id, 0)].info.type == ElementType::f32;
}

constexpr bool has_constant_scales(const Graph& graph, NodeId id) {
  const auto layer = graph.as<Quantised>(id);
  for (int i = layer.first_parameter(); i < layer.arity(); ++i) {
    if (!graph[graph.input(id, i)].constant) return false;
  }
  return true;
}

/// Whether a node is the 8-bit form of `L`, with constant scales and zero points.
template <class L>
constexpr bool is_8_bit(const Graph& graph, NodeId id) {
  return is_quantised<L>(graph, id) && has_constant_scales(graph, id);
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
