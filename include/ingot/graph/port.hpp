// The inputs, outputs and states of a graph, in lists that are sorted by role.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "ingot/graph/node.hpp"
#include "ingot/graph/ring.hpp"
#include "ingot/tensor/error.hpp"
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
  int block_steps = 0;         ///< For `filled_steps`, the steps of a full block.
  bool awaits_update = false;  ///< For the output of a state that was declared: `update` has yet to give its value.
  int first_use =
      0;  ///< For the input of a planned state: its rank by first use, which no order of evaluation changes.
  int time_axis = -1;      ///< For a planned input or output of a stream: the axis that `run(steps)` counts along.
  detail::Ring ring = {};  ///< For the input of a planned state: where the kernels keep it, if it is a history.
};

/// An input that is to become a state, and the node with its next value.
struct StateLink {
  NodeId input = 0;
  NodeId next = 0;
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

/// Moves inputs behind the states that there are, and adds an output for each. If one is no input, nothing changes.
constexpr void turn_into_states(List<Port>& inputs, List<Port>& outputs, std::span<const StateLink> links) {
  // Plain inputs are in the order of their nodes, so each is found by bisection.
  const std::span plain(inputs.begin(), plain_count(inputs));
  List<int> places;
  List<bool> moves(inputs.size(), false);
  for (const StateLink& link : links) {
    const auto at = static_cast<int>(std::ranges::lower_bound(plain, link.input, {}, &Port::node) - plain.begin());
    if (at == std::ssize(plain) || inputs[at].node != link.input || moves[at]) {
      fail("node " + detail::decimal(link.input) + " is not an input, or is a state already");
    }
    moves[at] = true;
    places.push_back(at);
  }
  List<Port> kept;
  for (int i = 0; i < inputs.size(); ++i) {
    if (!moves[i]) kept.push_back(inputs[i]);
  }
  for (int i = 0; i < places.size(); ++i) {
    insert_port(kept, {links[i].input, inputs[places[i]].name, PortRole::state});
    outputs.push_back({links[i].next, inputs[places[i]].name, PortRole::state});
  }
  inputs = std::move(kept);
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
