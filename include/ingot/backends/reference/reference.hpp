// The reference back end: the simplest correct code, which takes every layer.
#pragma once

#include <memory>
#include <variant>

#include "ingot/backends/reference/elementwise.hpp"
#include "ingot/backends/reference/movement.hpp"
#include "ingot/backends/reference/normalisation.hpp"
#include "ingot/backends/reference/products.hpp"
#include "ingot/backends/reference/windows.hpp"
#include "ingot/graph/backend.hpp"

namespace ingot {
namespace detail::reference {

/// Computes any layer but an input, a weight or a reshape, which have nothing to compute.
inline Status evaluate_layer(const Layer& layer, Inputs inputs, const OutputRef& output) {
  return std::visit(
      [&]<class L>(const L& descriptor) {
        if constexpr (std::is_same_v<L, Custom>) {
          return descriptor.functions->evaluate(descriptor, inputs, output);
        } else {
          if constexpr (!std::is_same_v<L, Input> && !std::is_same_v<L, Weight> && !std::is_same_v<L, Reshape>) {
            evaluate(descriptor, inputs, output);
          }
          return Status::ok;
        }
      },
      layer);
}

}  // namespace detail::reference

/// The oracle: one layer at a time, accumulating in double. It stands last in every network.
struct Reference {
  static constexpr const char* name = "reference";

  static constexpr const char* refusal(const Graph& /*graph*/, NodeId /*id*/) { return nullptr; }

  static constexpr KernelInfo describe(const Graph& graph, NodeId id) {
    return {.overwritable = graph.is<Elementwise>(id) ? 0b11U : graph.is<BatchNorm>(id) ? 0b1U : 0U};
  }

  static Kernel prepare(const Graph& graph, NodeId id, Constants /*constants*/) {
    return {[](const KernelCall& call) {
              return detail::reference::evaluate_layer(*static_cast<const Layer*>(call.state), call.inputs,
                                                       call.output);
            },
            std::make_shared<Layer>(graph[id].layer)};
  }
};

}  // namespace ingot
