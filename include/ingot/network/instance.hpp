// The mutable half of a network, which runs the steps. `Network` and `DynamicNetwork` add their interfaces to it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <limits>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ingot/network/instance_memory.hpp"
#include "ingot/network/program.hpp"
#include "ingot/network/strided_input.hpp"
#include "ingot/report/profile.hpp"
#include "ingot/tensor/view.hpp"

namespace ingot {

/// What the caller may lend to one instance. Both must outlive it.
struct InstanceOptions {
  /// At least `arena_bytes`, aligned to `alignment`. Nothing in it lasts between runs, so instances that never run at
  /// the same time may share one.
  std::span<std::byte> arena = {};
  ExecutorRef executor = {};
};

namespace detail {

/// A buffer that outlives the call that it is given to.
template <class Range>
concept Lendable = std::ranges::contiguous_range<Range> && std::ranges::borrowed_range<Range>;

template <class Range>
concept Writable = Lendable<Range> && std::ranges::output_range<Range, std::ranges::range_value_t<Range>>;

class Instance {
 public:
  /// Computes the outputs from the inputs. On the host it neither allocates nor throws.
  Status run() {
    const Status started = enqueue();
    const Status finished = wait();
    return started != Status::ok ? started : finished;
  }

  /// Runs on a block of a stream that has only its first `steps` steps filled. The states advance by that many, and
  /// that many steps of each output are valid. It is `invalid_data` if they are more than the streaming layers' blocks
  /// hold, or if those differ in length.
  Status run(int steps) {
    if (steps <= 0) return steps == 0 ? Status::ok : Status::invalid_data;
    if (steps > most_steps_) return Status::invalid_data;
    if (filled_steps_ == nullptr) return run();
    wait();
    *filled_steps_ = static_cast<float>(steps);
    const Status status = run();
    *filled_steps_ = 0;
    return status;
  }

  /// Starts a run, and returns without waiting for a device's last steps. Leave the inputs alone until `wait()`.
  Status enqueue() {
    if ((has_next_state_ || has_strided_input_) && wait() != Status::ok) return Status::invalid_data;
    if (has_strided_input_) join_rows();
    for (const Step& step : steps_) {
      if (const Status status = execute(step); status != Status::ok) return status;
    }
    has_next_state_ = !state_.empty();
    return Status::ok;
  }

  /// Returns when all runs that were started have finished, with what a device has found wrong in their data.
  Status wait() {
    const Status status = wait_for_device();
    if (std::exchange(has_next_state_, false) && status == Status::ok) state_.advance();
    return status;
  }

  /// Sets all states to zeros. Like saving and restoring, it neither allocates nor throws.
  void reset_state() {
    wait();
    state_.reset();
  }
  /// The size of what `save_state` writes.
  std::size_t state_bytes() const { return state_.saved_bytes(); }
  /// Writes all states. It is `invalid_data` unless the buffer has `state_bytes()`.
  Status save_state(std::span<std::byte> saved) {
    wait();
    return state_.save(saved);
  }
  /// Reads what a network with the same states saved. Anything else is `invalid_data`, and changes nothing.
  Status restore_state(std::span<const std::byte> saved) {
    wait();
    return state_.restore(saved);
  }

  /// Runs the network several times, and gives the median time of each step. The states stay as they are.
  Profile profile(int runs = 9) {
    if (runs < 1) fail("a profile needs at least one run");
    std::vector<std::vector<double>> times(steps_.size());
    set_profiling(true);
    join_rows();
    for (int i = 0; i < runs; ++i) timed_run(times);
    set_profiling(false);
    Profile result;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      std::sort(times[i].begin(), times[i].end());
      result.steps.push_back(profile_step(*program_->plan, steps_[i].id, times[i][runs / 2]));
    }
    return result;
  }

 protected:
  /// Its parts are cold, and so compiled for size. Inlined, they would make the caller's own code cold too.
  [[gnu::noinline]] Instance(std::shared_ptr<const Program> program, const InstanceOptions& options)
      : program_(std::move(program)),
        state_(loaded_plan().graph),
        memory_(*program_, options.arena, state_),
        inputs_(loaded_plan().graph.input_count()),
        devices_(program_->backends.size()),
        operands_(loaded_plan().graph.edges.size()),
        steps_(loaded_plan().steps()) {
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      if (program_->backends[i].device) devices_[i] = program_->backends[i].device->instantiate();
    }
    use_transfer_memory(Storage::input);
    use_transfer_memory(Storage::output);
    for (int i = 0; InputBuffer & input : inputs_) input.own = memory_.port(Storage::input, i++);
    find_block();
    make_steps(options.executor);
    make_scratch();
    refresh_addresses();
  }

  const std::shared_ptr<const Program>& program() const { return program_; }
  const Plan& loaded_plan() const { return *program_->plan; }
  DeviceInstance& device_at(int backend) { return *devices_[backend]; }
  void* port(Storage storage, int index) const { return memory_.port(storage, index); }

  const TensorInfo& info_of(Storage storage, int index) const {
    return loaded_plan().graph[loaded_plan().ports(storage)[index].node].info;
  }

  void require_type(Storage storage, int index, ElementType type) const {
    if (type != info_of(storage, index).type) fail(describe(storage, index) + ", not " + name_of(type));
  }

  /// Makes an input or output use the caller's buffer. `stride` may be null.
  template <class T, std::size_t Extent>
  void bind(Storage storage, int index, std::span<T, Extent> buffer, const RowStride* stride = nullptr) {
    require_type(storage, index, element_type<std::remove_const_t<T>>);
    bind_bytes(storage, index, std::as_bytes(buffer), stride);
  }

  void bind_bytes(Storage storage, int index, std::span<const std::byte> buffer, const RowStride* stride) {
    const TensorInfo& info = info_of(storage, index);
    if (stride != nullptr) {
      const auto strided = StridedInput::of(info, buffer, *stride, [&] { return describe(storage, index); });
      if (strided.stride != strided.row_bytes) return rebind(storage, index, inputs_[index].own, strided);
    } else if (buffer.size() != info.bytes()) {
      fail(describe(storage, index) + " and needs " + std::to_string(info.size()) + " values, but the buffer has " +
           std::to_string(buffer.size() / size_of(info.type)));
    }
    rebind(storage, index, const_cast<std::byte*>(buffer.data()), {});
  }

 private:
  struct Step {
    NodeId id = 0;
    Status (*kernel)(const KernelCall&) = nullptr;
    DeviceInstance* device = nullptr;
    KernelCall call = {};
  };

  struct InputBuffer {
    void* own = nullptr;
    StridedInput strided = {};
  };

  void rebind(Storage storage, int index, void* data, const StridedInput& strided) {
    memory_.port(storage, index) = data;
    if (storage == Storage::input) inputs_[index].strided = strided;
    has_strided_input_ = std::ranges::any_of(inputs_, [](const InputBuffer& input) { return input.strided.rows > 0; });
    refresh_addresses();
  }

  [[gnu::noinline]] void join_rows() {
    for (const InputBuffer& input : inputs_) input.strided.join_rows(input.own);
  }

  /// States that no streaming layer tells the length of advance by one step in each run.
  void find_block() {
    const Graph& graph = loaded_plan().graph;
    const int first = graph.input_count() + graph.state_count();
    if (graph.inputs.size() == first + 1) {
      most_steps_ = graph.inputs[first].block_steps;
      filled_steps_ = static_cast<float*>(memory_.port(Storage::input, first));
    } else if (!state_.empty()) {
      most_steps_ = graph.inputs.size() == first ? 1 : 0;
    }
  }

  Status wait_for_device() {
    if (busy_ == nullptr) return Status::ok;
    DeviceInstance* device = std::exchange(busy_, nullptr);
    device->wait();
    return device->take_status();
  }

  std::string describe(Storage storage, int index) const {
    return (Name(name_of(storage)) + " " + index + " is " + to_name(info_of(storage, index))).str();
  }

  /// Moves inputs or outputs into memory that the first device copies faster, if it has such.
  void use_transfer_memory(Storage storage) {
    const auto first = std::ranges::find_if(devices_, [](const auto& device) { return device != nullptr; });
    for (int i = 0; first != devices_.end() && i < loaded_plan().ports(storage).size(); ++i) {
      if (loaded_plan().ports(storage)[i].role != PortRole::plain) break;
      void* memory = (*first)->transfer_memory(info_of(storage, i).bytes());
      if (memory != nullptr) memory_.port(storage, i) = memory;
    }
  }

  [[gnu::cold]] void make_steps(ExecutorRef executor) {
    const Plan& plan = loaded_plan();
    const Graph& graph = plan.graph;
    for (int i = 0; i < graph.edges.size(); ++i) operands_[i].info = graph[graph.edges[i]].info;
    Step* step = steps_.data();
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (!plan.placements[id].runs) continue;
      const Node& node = graph[id];
      *step++ = {.id = id,
                 .kernel = program_->kernels[id].run,
                 .device = devices_[node.backend].get(),
                 .call = {.state = program_->kernels[id].state.get(),
                          .inputs = Inputs(operands_).subspan(node.inputs.first, node.inputs.count),
                          .output = {node.info},
                          .executor = program_->backends[node.backend].executor(executor),
                          .first_scratch = memory_.arena() + plan.placements[id].scratch_offset}};
    }
  }

  /// The arena holds the first worker's scratch. How many others there are is only known now.
  [[gnu::cold]] void make_scratch() {
    std::size_t stride = 0;
    int workers = 1;
    for (const Step& step : steps_) {
      stride = std::max(stride, round_up(loaded_plan().placements[step.id].kernel.scratch_bytes, alignment));
      workers = std::max(workers, step.call.executor.workers());
    }
    std::byte* others = memory_.allocate_scratch(stride * static_cast<std::size_t>(workers - 1));
    for (Step& step : steps_) {
      step.call.other_scratch = others;
      step.call.scratch_stride = stride;
    }
  }

  void refresh_addresses() {
    const List<NodeId>& edges = loaded_plan().graph.edges;
    for (int i = 0; i < edges.size(); ++i) operands_[i].data = memory_.address(edges[i]);
    for (Step& step : steps_) step.call.output.data = memory_.address(step.id);
  }

  Status execute(const Step& step) {
    // A device may still be reading or writing host memory that the next back end uses.
    if (step.device != busy_ && wait_for_device() != Status::ok) return Status::invalid_data;
    if (step.device == nullptr) return step.kernel(step.call);
    busy_ = step.device;
    if (!loaded_plan().graph.is<Copy>(step.id)) {
      busy_->launch(step.id);
    } else if (loaded_plan().memory_of(step.id) == host) {
      busy_->download(step.id, step.call.output.data);
    } else {
      busy_->upload(step.id, step.call.inputs[0].data);
    }
    return Status::ok;
  }

  void set_profiling(bool enabled) {
    wait();
    for (const auto& device : devices_) {
      if (device) device->set_profiling(enabled);
    }
  }

  void timed_run(std::vector<std::vector<double>>& times) {
    const auto require = [](Status status) {
      if (status != Status::ok) fail("the network refused its inputs while it was profiled");
    };
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].device == nullptr) require(wait());
      const auto start = std::chrono::steady_clock::now();
      require(execute(steps_[i]));
      times[i].push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    require(wait());
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].device != nullptr) times[i].back() = steps_[i].device->seconds(steps_[i].id);
    }
  }

  std::shared_ptr<const Program> program_;
  StateMemory state_;
  InstanceMemory memory_;
  std::vector<InputBuffer> inputs_;
  std::vector<std::unique_ptr<DeviceInstance>> devices_;  // By back end.
  std::vector<TensorRef> operands_;                       // By edge.
  std::vector<Step> steps_;
  DeviceInstance* busy_ = nullptr;
  float* filled_steps_ = nullptr;
  int most_steps_ = std::numeric_limits<int>::max();
  bool has_next_state_ = false;
  bool has_strided_input_ = false;
};

}  // namespace detail
}  // namespace ingot
