// The inputs, outputs and states of a graph, in lists that are sorted by role.
#pragma once

#include <algorithm>

#include "ingot/graph/node.hpp"
#include "ingot/tensor/list.hpp"

namespace ingot::inline INGOT_ABI {

/// Who gives or takes a port's values. A graph keeps its ports in this order.
enum class PortRole {
  plain,         ///< The caller.
  state,         ///< The network: the n-th such output of one run is the n-th such input of the next.
  filled_steps,  ///< `run(steps)`: an f32 that tells how much of a block is filled, or 0 if all of it is.
};

/// A named input or output of a graph.
struct Port {
  NodeId node = 0;
  Range name = {};
  PortRole role = PortRole::plain;
  int block_steps = 0;  ///< For `filled_steps`, the steps of a full block.
};

namespace detail {

/// How many ports the caller sees.
constexpr int plain_count(const List<Port>& ports) {
  const auto is_plain = [](const Port& port) { return port.role == PortRole::plain; };
  return static_cast<int>(std::partition_point(ports.begin(), ports.end(), is_plain) - ports.begin());
}

/// Adds a port after all others of its role.
constexpr void insert_port(List<Port>& ports, Port port) {
  int at = ports.size();
  for (ports.push_back(port); at > 0 && ports[at - 1].role > port.role; --at) ports[at] = ports[at - 1];
  ports[at] = port;
}

constexpr void erase_port(List<Port>& ports, int at) {
  for (; at + 1 < ports.size(); ++at) ports[at] = ports[at + 1];
  ports.pop_back();
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
