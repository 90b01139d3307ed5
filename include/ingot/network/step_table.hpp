// The steps of an instance with their addresses, and the devices that some of them run on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "ingot/network/instance_memory.hpp"
#include "ingot/network/program.hpp"

namespace ingot::inline INGOT_ABI::detail {

class StepTable {
 public:
  struct Step {
    NodeId id = 0;
    Status (*kernel)(const KernelCall&) = nullptr;
    DeviceInstance* device = nullptr;
    KernelCall call = {};
  };

  [[gnu::cold]] StepTable(const Program& program, InstanceMemory& memory, ExecutorRef executor)
      : program_(&program),
        devices_(program.backends.size()),
        operands_(plan().graph.edges.size()),
        steps_(plan().steps()) {
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      if (program.backends[i].device) devices_[i] = program.backends[i].device->instantiate();
    }
    use_transfer_memory(memory, Storage::input);
    use_transfer_memory(memory, Storage::output);
    make_steps(memory, executor);
    make_scratch(memory);
    refresh_addresses(memory);
  }

  const Plan& plan() const { return *program_->plan; }
  std::span<const Step> steps() const { return steps_; }
  DeviceInstance& device(int backend) { return *devices_[backend]; }

  /// Call it after an input or output has moved.
  void refresh_addresses(const InstanceMemory& memory) {
    const List<NodeId>& edges = plan().graph.edges;
    for (int i = 0; i < edges.size(); ++i) operands_[i].data = memory.address(edges[i]);
    for (Step& step : steps_) step.call.output.data = memory.address(step.id);
  }

  /// Runs all steps, or on a device starts them. It stops at the first that fails.
  Status enqueue() {
    for (const Step& step : steps_) {
      if (const Status status = execute(step); status != Status::ok) return status;
    }
    return Status::ok;
  }

  Status execute(const Step& step) {
    // A device may still be reading or writing host memory that the next back end uses.
    if (step.device != busy_ && wait() != Status::ok) return Status::invalid_data;
    if (step.device == nullptr) return step.kernel(step.call);
    busy_ = step.device;
    if (!plan().graph.is<Copy>(step.id)) {
      busy_->launch(step.id);
    } else if (plan().memory_of(step.id) == host) {
      busy_->download(step.id, step.call.output.data);
    } else {
      busy_->upload(step.id, step.call.inputs[0].data);
    }
    return Status::ok;
  }

  /// Waits for the device that is busy, if one is.
  Status wait() {
    if (busy_ == nullptr) return Status::ok;
    DeviceInstance* device = std::exchange(busy_, nullptr);
    device->wait();
    return device->take_status();
  }

  void invalidate_device_outputs() {
    for (const auto& device : devices_) {
      if (device) device->invalidate_outputs();
    }
  }

  void set_profiling(bool enabled) {
    for (const auto& device : devices_) {
      if (device) device->set_profiling(enabled);
    }
  }

 private:
  /// Moves inputs or outputs into memory that the first device copies faster, if it has such.
  void use_transfer_memory(InstanceMemory& memory, Storage storage) {
    const auto first = std::ranges::find_if(devices_, [](const auto& device) { return device != nullptr; });
    for (int i = 0; first != devices_.end() && i < plan().ports(storage).size(); ++i) {
      if (plan().ports(storage)[i].role != PortRole::plain) break;
      void* pinned = (*first)->transfer_memory(plan().port_info(storage, i).bytes());
      if (pinned != nullptr) memory.port(storage, i) = pinned;
    }
  }

  [[gnu::cold]] void make_steps(const InstanceMemory& memory, ExecutorRef executor) {
    const Graph& graph = plan().graph;
    for (int i = 0; i < graph.edges.size(); ++i) operands_[i].info = graph[graph.edges[i]].info;
    Step* step = steps_.data();
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (!plan().placements[id].runs) continue;
      const Node& node = graph[id];
      *step++ = {.id = id,
                 .kernel = program_->kernels[id].run,
                 .device = devices_[node.backend].get(),
                 .call = {.state = program_->kernels[id].state.get(),
                          .inputs = Inputs(operands_).subspan(node.inputs.first, node.inputs.count),
                          .output = {node.info},
                          .executor = program_->backends[node.backend].executor(executor),
                          .first_scratch = memory.arena() + plan().placements[id].scratch_offset}};
    }
  }

  /// The arena holds the first worker's scratch. How many others there are is only known now.
  [[gnu::cold]] void make_scratch(InstanceMemory& memory) {
    std::size_t stride = 0;
    int workers = 1;
    for (const Step& step : steps_) {
      stride = std::max(stride, round_up(plan().placements[step.id].kernel.scratch_bytes, alignment));
      workers = std::max(workers, step.call.executor.workers());
    }
    std::byte* others = memory.allocate_scratch(stride * static_cast<std::size_t>(workers - 1));
    for (Step& step : steps_) {
      step.call.other_scratch = others;
      step.call.scratch_stride = stride;
    }
  }

  const Program* program_;
  std::vector<std::unique_ptr<DeviceInstance>> devices_;  // By back end.
  std::vector<TensorRef> operands_;                       // By edge.
  std::vector<Step> steps_;
  DeviceInstance* busy_ = nullptr;
};

}  // namespace ingot::inline INGOT_ABI::detail
