// The steps of an instance with their addresses, and the devices that some of them run on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "ingot/network/clock.hpp"
#include "ingot/network/instance_memory.hpp"
#include "ingot/network/overlapped_steps.hpp"
#include "ingot/network/program.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// An instance's threads, and the scratch of all but the first.
struct WorkSharing {
  List<ExecutorRef> executors = {};  ///< By back end.
  std::byte* other_scratch = nullptr;
  std::size_t scratch_stride = 0;
};

/// An instance as `DirectRun` sees it.
struct RunMemory {
  static constexpr bool has_kernels = true;
  const Program& program;
  const InstanceMemory& memory;
  const WorkSharing& sharing;

  [[gnu::always_inline]] std::byte* address(Storage storage, int index) const {
    if (storage == Storage::arena) return memory.arena();
    return static_cast<std::byte*>(storage == Storage::constant ? program.constant_data[index]
                                                                : memory.port(storage, index));
  }
  const void* state(NodeId id) const { return program.kernels[id].state.get(); }
  auto function(NodeId id) const { return program.kernels[id].run; }
  void share(KernelCall& call, int backend) const {
    call.executor = sharing.executors[backend];
    call.other_scratch = sharing.other_scratch;
    call.scratch_stride = sharing.scratch_stride;
  }
};

class StepTable {
 public:
  struct Step {
    NodeId id = 0;
    Status (*kernel)(const KernelCall&) = nullptr;
    DeviceInstance* device = nullptr;
    KernelCall call = {};
    int overlap = -1;  ///< Which of the groups of overlapping steps starts here.
  };

  [[gnu::cold]] StepTable(const Program& program, const Plan& own_plan, InstanceMemory& memory, ExecutorRef executor)
      : program_(&program),
        plan_(&own_plan),
        devices_(program.backends.size()),
        operands_(plan().graph.edges.size()),
        steps_(plan().steps()) {
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      if (program.backends[i].device) devices_[i] = program.backends[i].device->instantiate();
    }
    use_transfer_memory(memory, Storage::input);
    use_transfer_memory(memory, Storage::output);
    make_steps(memory, executor);
    refresh_addresses(memory);
    make_scratch(memory);
  }

  const Plan& plan() const { return *plan_; }
  std::span<const Step> steps() const { return steps_; }
  std::span<Step> steps() { return steps_; }
  /// The most that any step has.
  int workers() const { return workers_; }
  /// The node on the host that has refused its data since the last call, or -1.
  NodeId take_refuser() { return std::exchange(refuser_, -1); }
  DeviceInstance& device(int backend) { return *devices_[backend]; }

  /// Call it after an input or output has moved.
  void refresh_addresses(const InstanceMemory& memory) {
    for (Step& step : steps_) point(step, [&memory](NodeId id) { return memory.address(id); });
  }

  /// Gives a step the shapes that the plan now has, and the tensors at `address(node)`.
  void point(Step& step, const auto& address) {
    const Graph& graph = plan().graph;
    TensorRef* operand = operands_.data() + graph[step.id].inputs.first;
    for (const NodeId input : graph.inputs_of(step.id)) *operand++ = {graph[input].info, address(input)};
    step.call.output = {graph[step.id].info, address(step.id)};
  }

  /// Runs all steps, or on a device starts them. It stops at the first that fails.
  Status enqueue(const InstanceMemory& memory) {
    if (program_->run_directly != nullptr && overlaps_.empty())
      return program_->run_directly({*program_, memory, sharing_}, refuser_);
    for (auto step = steps_.begin(); step != steps_.end(); ++step) {
      if (const Status status = step->overlap < 0 ? execute(*step) : wait(); status != Status::ok) return status;
      if (step->overlap < 0) continue;
      OverlappedSteps& group = overlaps_[step->overlap];
      group.run();
      step += group.steps() - 1;
    }
    return Status::ok;
  }

  Status execute(const Step& step) {
    // A device may still be reading or writing host memory that the next back end uses.
    if (const Status earlier = step.device != busy_ ? wait() : Status::ok; earlier != Status::ok) return earlier;
    if (step.device == nullptr) {
      const Status status = step.kernel(step.call);
      if (status != Status::ok) refuser_ = step.id;
      return status;
    }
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

  /// The same, and adds the step's time on the host to `seconds`.
  Status execute_timed(const Step& step, double& seconds) {
    if (const Status earlier = step.device == nullptr ? wait() : Status::ok; earlier != Status::ok) return earlier;
    const double start = seconds_now();
    const Status status = execute(step);
    seconds += seconds_now() - start;
    return status;
  }

  /// Ends a run of an open plan on each device.
  Status end_run() {
    for (const auto& device : devices_) {
      if (!device) continue;
      if (const Status earlier = device.get() != busy_ ? wait() : Status::ok; earlier != Status::ok) return earlier;
      (busy_ = device.get())->end_run();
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

  void copy_caches(const StateMemory& state, bool to_host) {
    for (const auto& device : devices_) {
      if (!device) continue;
      state.for_each_cache(
          [&](NodeId id, std::byte* memory, int length) { device->copy_cache(id, memory, length, to_host); });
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
      if (plan().graph[plan().ports(storage)[i].node].open_axes != 0) continue;
      void* pinned = (*first)->transfer_memory(plan().port_info(storage, i).bytes());
      if (pinned != nullptr) memory.port(storage, i) = pinned;
    }
  }

  [[gnu::cold]] void make_steps(const InstanceMemory& memory, ExecutorRef executor) {
    const Graph& graph = plan().graph;
    for (const LoadedBackend& backend : program_->backends) sharing_.executors.push_back(backend.executor(executor));
    Step* step = steps_.data();
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (!plan().placements[id].runs) continue;
      const Node& node = graph[id];
      *step++ = {.id = id,
                 .kernel = program_->kernels[id].run,
                 .device = devices_[node.backend].get(),
                 .call = {.state = program_->kernels[id].state.get(),
                          .inputs = Inputs(operands_).subspan(node.inputs.first, node.inputs.count),
                          .executor = sharing_.executors[node.backend],
                          .first_scratch = memory.arena() + plan().placements[id].scratch_offset}};
    }
  }

  /// The arena holds the first worker's scratch. How many others there are is only known now.
  [[gnu::cold]] void make_scratch(InstanceMemory& memory) {
    std::size_t stride = 0;
    for (const Step& step : steps_) {
      const std::size_t bytes = plan().graph[step.id].varies ? 0 : plan().placements[step.id].kernel.scratch_bytes;
      stride = std::max(stride, round_up(bytes, alignment));
      workers_ = std::max(workers_, step.call.executor.workers());
    }
    for (Step& step : steps_) step.call.scratch_stride = stride;
    if (workers_ > 1 && !plan().is_open()) find_overlaps();
    std::byte* others =
        memory.allocate_scratch(stride * static_cast<std::size_t>(workers_ - (overlaps_.empty() ? 1 : 0)));
    sharing_.other_scratch = others;
    sharing_.scratch_stride = stride;
    for (Step& step : steps_) step.call.other_scratch = others;
  }

  [[gnu::cold]] void find_overlaps() {
    for (std::size_t first = 0; first < steps_.size();) {
      std::vector<OverlappedSteps::Member> members;
      for (int parts = 0; first + members.size() < steps_.size();) {
        const Step& step = steps_[first + members.size()];
        const auto cut = program_->kernels[step.id].cut;
        if (cut == nullptr || step.call.executor.executor != steps_[first].call.executor.executor) break;
        OverlappedSteps::Member member{step.id, &step.call, cut(step.call)};
        parts += member.parts.size();
        if (member.parts.empty() || parts > OverlappedSteps::most_parts) break;
        members.push_back(std::move(member));
      }
      if (members.size() > 1) {
        steps_[first].overlap = static_cast<int>(overlaps_.size());
        overlaps_.emplace_back(plan(), members);
      }
      first += std::max<std::size_t>(members.size(), 1);
    }
  }

  const Program* program_;
  const Plan* plan_;
  std::vector<std::unique_ptr<DeviceInstance>> devices_;  // By back end.
  std::vector<TensorRef> operands_;                       // By edge.
  std::vector<Step> steps_;
  std::vector<OverlappedSteps> overlaps_;
  WorkSharing sharing_;
  int workers_ = 1;
  NodeId refuser_ = -1;
  DeviceInstance* busy_ = nullptr;
};

}  // namespace ingot::inline INGOT_ABI::detail
