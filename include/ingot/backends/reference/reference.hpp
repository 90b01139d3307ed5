// The reference back end: the simplest correct code, which takes every layer.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>

#include "ingot/backend/backend.hpp"
#include "ingot/backends/reference/attention.hpp"
#include "ingot/backends/reference/blocks.hpp"
#include "ingot/backends/reference/elementwise.hpp"
#include "ingot/backends/reference/indexing.hpp"
#include "ingot/backends/reference/logic.hpp"
#include "ingot/backends/reference/movement.hpp"
#include "ingot/backends/reference/normalisation.hpp"
#include "ingot/backends/reference/products.hpp"
#include "ingot/backends/reference/quantised/layers.hpp"
#include "ingot/backends/reference/random.hpp"
#include "ingot/backends/reference/ranking.hpp"
#include "ingot/backends/reference/recurrence.hpp"
#include "ingot/backends/reference/reductions.hpp"
#include "ingot/backends/reference/resampling.hpp"
#include "ingot/backends/reference/sampling.hpp"
#include "ingot/backends/reference/selection.hpp"
#include "ingot/backends/reference/windows.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail::reference {

/// What a layer's function returns, or `ok` if that is nothing.
inline Status status_of(const auto& function) {
  if constexpr (std::is_void_v<decltype(function())>) {
    function();
    return Status::ok;
  } else {
    return function();
  }
}

/// A layer that takes only reals has `compute<T>`, for float and double, and any other `evaluate`. Inputs, weights,
/// reshapes and what the network carries out itself have neither.
template <class L>
Status evaluate_as([[maybe_unused]] const L& layer, [[maybe_unused]] Inputs inputs,
                   [[maybe_unused]] const OutputRef& output) {
  if constexpr (std::is_same_v<L, Custom>) {
    return layer.functions->evaluate(layer, inputs, output);
  } else if constexpr (std::is_same_v<L, FusedAttention>) {
    if (layer.keys > 0) fail("only the back end that fused a node can run it");
    std::memset(output.data, 0, output.info.bytes());
    return Status::ok;
  } else if constexpr (requires { L::is_fused; }) {
    fail("only the back end that fused a node can run it");
  } else if constexpr (std::is_same_v<L, Input> || std::is_same_v<L, Weight> || std::is_same_v<L, Reshape> ||
                       is_control(L{})) {
    return Status::ok;
  } else if constexpr (requires { compute<float>(layer, inputs, output); }) {
    const bool in_f64 = output.info.type == ElementType::f64;
    return status_of(
        [&] { return in_f64 ? compute<double>(layer, inputs, output) : compute<float>(layer, inputs, output); });
  } else {
    return status_of([&] { return evaluate(layer, inputs, output); });
  }
}

/// A template, so that only a source that calls it compiles every layer.
template <std::same_as<Layer> Any = Layer>
INGOT_HIDDEN Status evaluate_layer(const std::type_identity_t<Any>& layer, Inputs inputs, const OutputRef& output) {
  if (output.info.size() == 0) return Status::ok;
  return layer.visit([&](const auto& descriptor) { return evaluate_as(descriptor, inputs, output); });
}

/// The kernel for the `Kind`-th alternative of `Layer`.
template <std::size_t Kind>
Status run(const KernelCall& call) {
  if (call.output.info.size() == 0) return Status::ok;
  return evaluate_as(get<Kind>(*static_cast<const Layer*>(call.state)), call.inputs, call.output);
}

/// The kernel for any of them.
template <class Any = Layer>
Status run_any(const KernelCall& call) {
  return evaluate_layer<Any>(*static_cast<const Layer*>(call.state), call.inputs, call.output);
}

inline Kernel kernel_for(const Layer& layer, Status (*function)(const KernelCall&)) {
  const auto resize = [](const Kernel& typical, const Graph& graph, NodeId id, StepMemory& /*memory*/) {
    return ResizedKernel{typical.run, &graph[id].layer};
  };
  return {function, std::make_shared<Layer>(layer), 0, resize};
}

}  // namespace detail::reference

/// The oracle: one layer at a time, accumulating in double. It stands last in every network.
struct Reference {
  static constexpr const char* name = "reference";
  static constexpr bool resizes = true;

  static constexpr const char* refusal(const Graph& /*graph*/, NodeId /*id*/) { return nullptr; }

  static constexpr KernelInfo describe(const Graph& graph, NodeId id) {
    return {.overwritable = graph.is<Elementwise>(id) ? 0b11U : graph.is<BatchNorm>(id) ? 0b1U : 0U};
  }

  /// Keyed on the kind of layer alone, so a program holds the code of only those kinds that it uses.
  template <std::size_t Kind>
  static Kernel prepare_open(const Graph& graph, NodeId id, Constants /*constants*/) {
    return detail::reference::kernel_for(graph[id].layer, &detail::reference::run<Kind>);
  }

  template <class Any = Layer>
  static Kernel prepare(const Graph& graph, NodeId id, Constants /*constants*/) {
    return detail::reference::kernel_for(graph[id].layer, &detail::reference::run_any<Any>);
  }
};

}  // namespace ingot::inline INGOT_ABI
