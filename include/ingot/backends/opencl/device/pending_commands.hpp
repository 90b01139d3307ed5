// Notices commands that a driver has terminated. On most only their events say so, and `clFinish` succeeds.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <utility>

#include "ingot/backends/opencl/device/api.hpp"
#include "ingot/graph/graph.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The events of an in-order queue's commands, from their enqueueing until their outcome is known.
class PendingCommands {
 public:
  struct Failure {
    NodeId node = 0;
    cl_int status = CL_SUCCESS;
  };

  void add(NodeId node, cl::Event event) {
    constexpr std::size_t usual = 1024;  // A user may enqueue any number of runs and never wait.
    if (commands_.size() >= usual) retire();
    commands_.emplace_back(node, std::move(event));
  }

  /// Once the queue has finished: the first command that was terminated since the last call.
  std::optional<Failure> take_failure() {
    retire();
    return std::exchange(failure_, std::nullopt);
  }

 private:
  void retire() {
    for (; !commands_.empty(); commands_.pop_front()) {
      const auto& [node, event] = commands_.front();
      cl_int status = CL_COMPLETE;
      const cl_int asked = clGetEventInfo(event(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, nullptr);
      if (asked != CL_SUCCESS) status = asked;
      if (status > CL_COMPLETE) return;
      if (status < CL_COMPLETE && !failure_) failure_ = {node, status};
    }
  }

  std::deque<std::pair<NodeId, cl::Event>> commands_;
  std::optional<Failure> failure_;
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
