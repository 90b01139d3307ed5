// One network's queue, arena and kernels on an OpenCL device.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/backend/device.hpp"
#include "ingot/backends/opencl/device/device_memory.hpp"
#include "ingot/backends/opencl/device/merged_kernel.hpp"
#include "ingot/backends/opencl/device/open.hpp"
#include "ingot/backends/opencl/device/pending_commands.hpp"
#include "ingot/tensor/invalid_value.hpp"

namespace ingot::inline INGOT_ABI::opencl {

/// One kernel launch of a run.
struct LaunchInfo {
  NodeId node = 0;
  std::string kernel;
  std::optional<Choice> choice;  ///< Nothing for a layer that has no configuration.
};

}  // namespace ingot::inline INGOT_ABI::opencl

namespace ingot::inline INGOT_ABI::detail::opencl {

/// What `network.device<OpenCl<>>()` gives.
class Instance final : public DeviceInstance {
 public:
  explicit Instance(const LoadedPlan& loaded)
      : loaded_(loaded),
        graph_(loaded.plan->graph),
        queue_(loaded.queue() != nullptr ? loaded.queue : loaded.target.make_queue(false)),
        memory_(loaded),
        steps_(graph_.size()),
        values_(loaded.formulas.formulas, &Formula::typical) {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!loaded.runs(id)) continue;
      last_ = id;
      for (const LoadedLaunch& launch : loaded.nodes[id].launches)
        steps_[id].kernels.emplace_back(launch, memory_.places(id), graph_[id].varies);
    }
    if (!loaded.merged.empty()) bind_merged_runs();
  }

  /// Queued transfers still refer to the network's host memory.
  ~Instance() override {
    for (const auto& [buffer, address] : pinned_)
      clEnqueueUnmapMemObject(queue_(), buffer(), address, 0, nullptr, nullptr);
    clFinish(queue_());
  }

  const cl::Device& device() const { return loaded_.target.device; }
  const cl::Context& context() const { return loaded_.target.context; }
  const cl::CommandQueue& queue() const { return queue_; }
  const BuildStatistics& build_statistics() const { return loaded_.target.programs.statistics(); }

  /// Waits for what was queued, and from then on uses this in-order queue.
  void set_queue(const cl::CommandQueue& queue) {
    require_suitable_queue(queue, context(), device());
    wait();
    queue_ = queue;
  }

  /// Makes runs read an input from a device buffer, which may be an output's too. A null buffer goes back to the host.
  void bind_input(int index, const cl::Buffer& buffer) { bind(Storage::input, index, buffer); }
  void bind_input(std::string_view name, const cl::Buffer& buffer) { bind_input(find(graph_.inputs, name), buffer); }
  /// Makes runs leave an output in a device buffer, and not copy it to the host. A null buffer undoes that.
  void bind_output(int index, const cl::Buffer& buffer) { bind(Storage::output, index, buffer); }
  void bind_output(std::string_view name, const cl::Buffer& buffer) { bind_output(find(graph_.outputs, name), buffer); }

  /// The kernels of one run, in order. With open extents they are those for the extents of the last run or resize.
  std::vector<ingot::opencl::LaunchInfo> launches() const {
    std::vector<ingot::opencl::LaunchInfo> all;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (starts_merged_run(id)) {
        all.push_back({id, "merged", {}});
        id = steps_[id].run->nodes.back();
        continue;
      }
      for (const BoundKernel& kernel : steps_[id].kernels) {
        if (!kernel.is_empty()) all.push_back({id, kernel.name(), loaded_.nodes[id].choice});
      }
    }
    return all;
  }

  void upload(NodeId copy, const void* source) override {
    const Place to = memory_.place(copy);
    if (const Place from = memory_.bound_end(copy); from.memory() != nullptr) {
      copy_on_device(copy, from, to);
    } else {
      check(clEnqueueWriteBuffer(queue_(), to.memory(), CL_FALSE, to.offset, memory_.bytes_of(copy), source, 0, nullptr,
                                 raw_event(copy)),
            "copy a tensor to the device");
    }
    close_step(copy);
  }

  void download(NodeId copy, void* destination) override {
    const Place from = memory_.place(graph_.input(copy, 0));
    if (const Place to = memory_.bound_end(copy); to.memory() != nullptr) {
      copy_on_device(copy, from, to);
    } else {
      check(clEnqueueReadBuffer(queue_(), from.memory(), CL_FALSE, from.offset, memory_.bytes_of(copy), destination, 0,
                                nullptr, raw_event(copy)),
            "copy a tensor from the device");
    }
    close_step(copy);
  }

  void launch(NodeId id) override {
    Step& step = steps_[id];
    if (step.merged) {
      const bool merges = !profiling() && starts_merged_run(id);
      for (const NodeId member : step.run->nodes) steps_[member].is_merged = merges;
      if (merges) step.merged->enqueue(queue_, event(id));
    }
    if (!step.is_merged) {
      for (const BoundKernel& kernel : step.kernels) {
        if (!kernel.is_empty()) kernel.enqueue(queue_, event(id));
      }
    }
    has_unread_status_ = has_unread_status_ || loaded_.nodes[id].sets_status;
    close_step(id);
  }

  void follow(const PresentExtents& present) override { memory_.follow(present); }

  void grow(std::size_t bytes, std::size_t kept) override {
    memory_.grow_overflow(bytes, kept, queue_);
    set_all_arguments();
  }

  bool resize(NodeId id) override {
    const LoadedNode& node = loaded_.nodes[id];
    const List<Formula>& formulas = loaded_.formulas.formulas;
    for (const int index : node.formulas) {
      if (formulas[index].kind == FormulaKind::symbol)
        values_[index] = (*memory_.present().values)(Extent::of_formula(index));
      values_.update(formulas, index);
    }
    const std::int64_t scratch_floats = value_in(values_, node.scratch_floats);
    if (scratch_floats > std::numeric_limits<cl_int>::max()) return false;
    if (memory_.reserve_scratch(scratch_floats)) set_all_arguments();
    for (BoundKernel& kernel : steps_[id].kernels) {
      if (!kernel.resize(values_)) return false;
    }
    set_arguments(id);
    return true;
  }

  bool has_room(NodeId copy) const override { return !loaded_.is_transfer(copy) || memory_.has_room(copy); }

  /// Once all inputs have been read, an output may go to a buffer that one of them shares.
  void end_run() override {
    for (const auto& [index, staged] : memory_.staged_outputs()) {
      const std::size_t bytes = memory_.bytes_of(graph_.outputs[index].node);
      if (bytes == 0) continue;
      check(clEnqueueCopyBuffer(queue_(), staged(), memory_.bound_output(index)(), 0, 0, bytes, 0, nullptr,
                                raw_event(last_)),
            "copy an output on the device");
    }
    if (last_ >= 0) keep_events(last_);
    // A driver may hold commands back until it is flushed, and the user may not wait for a long while.
    check(queue_.flush(), "start a run");
  }

  void wait() override {
    const cl_int finished = queue_.finish();
    if (const auto failure = pending_.take_failure()) {
      fail("the device terminated the step '" + std::string(graph_.name(failure->node)) + "' (" +
           kind_of(failure->node) + "): " + status_text(failure->status));
    }
    check(finished, "finish a run");
  }

  Status take_status() override {
    if (!std::exchange(has_unread_status_, false)) return Status::ok;
    cl_int status = 0;
    check(queue_.enqueueReadBuffer(memory_.status(), CL_TRUE, 0, sizeof(status), &status), "read a run's status");
    if (status == 0) return Status::ok;
    constexpr cl_int clear = 0;
    check(queue_.enqueueWriteBuffer(memory_.status(), CL_TRUE, 0, sizeof(clear), &clear), "clear a run's status");
    return (status & cache_full_bit) != 0 ? Status::cache_full : Status::invalid_data;
  }

  void copy_cache(NodeId cache, std::byte* on_host, int length, bool to_host) override {
    if (!memory_.holds_cache(cache) || length == 0) return;
    const TensorInfo& info = graph_[cache].info;
    const CacheLayout layout = CacheLayout::of(info.shape);
    const std::size_t bytes = size_of(info.type) * round_up(length, CacheLayout::chunk) * layout.size;
    const cl::Buffer buffer(memory_.place(cache).memory(), true);
    for (int head = 0; head < 2 * layout.heads; ++head) {
      const std::size_t start = size_of(info.type) * layout.key(head, 0);
      check(to_host ? queue_.enqueueReadBuffer(buffer, CL_FALSE, start, bytes, on_host + start)
                    : queue_.enqueueWriteBuffer(buffer, CL_FALSE, start, bytes, on_host + start),
            "copy a cache");
    }
    wait();
  }

  void invalidate_outputs() override {
    for (int i = 0; i < graph_.output_count(); ++i) {
      const cl::Buffer buffer = memory_.bound_output(i);
      if (buffer() == nullptr) continue;
      const TensorInfo& info = memory_.present().plan->port_info(Storage::output, i);
      const std::size_t unit = size_of(info.type);
      const std::size_t bytes = std::min(info.bytes(), buffer.getInfo<CL_MEM_SIZE>() / unit * unit);
      if (bytes == 0) continue;
      check(
          clEnqueueFillBuffer(queue_(), buffer(), invalid_value(info.type).data(), unit, 0, bytes, 0, nullptr, nullptr),
          "mark an output as invalid");
    }
    wait();
  }

  /// A discrete GPU copies several times faster from memory that its driver has pinned.
  void* transfer_memory(std::size_t bytes) override {
    if (bytes == 0 || loaded_.target.shares_host_memory) return nullptr;
    if (bytes > device().getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()) return nullptr;
    const auto buffer = create<cl::Buffer>("allocate pinned host memory", context(),
                                           cl_mem_flags{CL_MEM_ALLOC_HOST_PTR}, bytes, nullptr);
    cl_int status = CL_SUCCESS;
    void* address =
        queue_.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, nullptr, nullptr, &status);
    check(status, "map pinned host memory");
    pinned_.emplace_back(buffer, address);
    return std::memset(address, 0, bytes);
  }

  /// Profiling takes a queue of its own, since the usual one may have been made without it.
  void set_profiling(bool enabled) override {
    if (enabled == profiling()) return;
    wait();
    if (enabled) {
      resting_queue_ = std::exchange(queue_, loaded_.target.make_queue(true));
    } else {
      queue_ = std::exchange(resting_queue_, {});
    }
  }

  double seconds(NodeId id) override {
    double total = 0;
    for (const cl::Event& done : std::exchange(steps_[id].events, {})) total += seconds_between(done, done);
    return total;
  }

 private:
  struct Step {
    std::vector<BoundKernel> kernels;
    std::vector<cl::Event> events;
    const MergedRun* run = nullptr;  // One that starts here, and its kernel.
    std::optional<MergedKernel> merged;
    bool is_merged = false;  // Whether such a kernel stands for its own in this run.
  };

  void bind_merged_runs() {
    const std::vector<std::byte> zeros(phase_counter_bytes);
    counters_ = loaded_.target.allocate(zeros.size(), "counters", zeros.data());
    for (const MergedRun& run : loaded_.merged) {
      std::vector<const BoundKernel*> members;
      for (const NodeId id : run.nodes) {
        for (const BoundKernel& kernel : steps_[id].kernels) members.push_back(&kernel);
      }
      steps_[run.nodes[0]].run = &run;
      steps_[run.nodes[0]].merged.emplace(run.launch, std::move(members), counters_);
    }
  }

  /// A step with an empty result is skipped, and its kernels keep their last extents.
  bool starts_merged_run(NodeId id) const {
    const Step& step = steps_[id];
    const auto has_result = [this](NodeId member) { return memory_.bytes_of(member) > 0; };
    return step.merged && std::ranges::all_of(step.run->nodes, has_result) && step.merged->can_run();
  }

  bool profiling() const { return resting_queue_() != nullptr; }

  /// Where the next command of a step is to leave its event, or null. Under NVIDIA's driver an event adds 2 µs to a
  /// launch, and is not needed, as `clFinish` fails there if a command has.
  cl::Event* event(NodeId id) {
    if (!profiling() && loaded_.target.has_nvidia_driver) return nullptr;
    return &steps_[id].events.emplace_back();
  }
  cl_event* raw_event(NodeId id) {
    cl::Event* wanted = event(id);
    return wanted != nullptr ? &(*wanted)() : nullptr;
  }

  std::string kind_of(NodeId id) const {
    const std::vector<LoadedLaunch>& launches = loaded_.nodes[id].launches;
    return launches.empty() ? "a copy" : "the kernel " + launches.back().launch.kernel;
  }

  void keep_events(NodeId id) {
    std::vector<cl::Event>& events = steps_[id].events;
    for (const cl::Event& event : events) {
      if (event() != nullptr) pending_.add(id, event);  // A command that was refused has left none.
    }
    if (!profiling()) events.clear();
  }

  void close_step(NodeId id) {
    if (id == last_ && !loaded_.plan->is_open()) {
      end_run();
    } else {
      keep_events(id);
    }
  }

  void copy_on_device(NodeId copy, const Place& from, const Place& to) {
    if (from.memory() == to.memory() && from.offset == to.offset) return;
    check(clEnqueueCopyBuffer(queue_(), from.memory(), to.memory(), from.offset, to.offset, memory_.bytes_of(copy), 0,
                              nullptr, raw_event(copy)),
          "copy a tensor on the device");
  }

  int find(const List<Port>& ports, std::string_view name) const {
    const int index = graph_.find(ports, name);
    if (index < 0) {
      fail(std::string("there is no ") + (&ports == &graph_.inputs ? "input" : "output") + " named '" +
           std::string(name) + "'");
    }
    return index;
  }

  void bind(Storage storage, int index, const cl::Buffer& buffer) {
    memory_.bind(storage, index, buffer);
    set_all_arguments();
  }

  void set_arguments(NodeId id) {
    if (steps_[id].kernels.empty()) return;
    const Places places = memory_.places(id);
    for (BoundKernel& kernel : steps_[id].kernels) kernel.set_arguments(places);
  }

  void set_all_arguments() {
    for (NodeId id = 0; id < graph_.size(); ++id) set_arguments(id);
  }

  const LoadedPlan& loaded_;
  const Graph& graph_;
  cl::CommandQueue queue_;
  cl::CommandQueue resting_queue_;  // The usual queue, while `queue_` is the profiling one.
  DeviceMemory memory_;
  std::vector<Step> steps_;  // By node.
  FormulaValues values_;
  cl::Buffer counters_;  // Of the merged launches.
  std::vector<std::pair<cl::Buffer, void*>> pinned_;
  PendingCommands pending_;
  NodeId last_ = -1;
  bool has_unread_status_ = false;
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
