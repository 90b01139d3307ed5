// The mutable half of a network, which runs the steps. `Network` and `DynamicNetwork` add their interfaces to it.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <utility>

#include "ingot/network/bindings.hpp"
#include "ingot/network/instance_memory.hpp"
#include "ingot/network/program.hpp"
#include "ingot/network/step_table.hpp"
#include "ingot/network/step_timing.hpp"
#include "ingot/tensor/view.hpp"

namespace ingot::inline INGOT_ABI {

/// What the caller may lend to one instance. Both must outlive it.
struct InstanceOptions {
  /// At least `arena_bytes`, aligned to `alignment`. Nothing in it lasts between runs, so instances that never run at
  /// the same time may share one.
  std::span<std::byte> arena = {};
  ExecutorRef executor = {};
};

namespace detail {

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
    if ((has_next_state_ || bindings_.copies_inputs()) && wait() != Status::ok) return Status::invalid_data;
    if (bindings_.copies_inputs()) bindings_.copy_inputs();
    if (const Status status = steps_.enqueue(); status != Status::ok) return status;
    has_next_state_ = !state_.empty();
    return Status::ok;
  }

  /// Returns when all runs that were started have finished, with what a device has found wrong in their data.
  Status wait() {
    const Status status = steps_.wait();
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
    wait();
    bindings_.copy_inputs();
    return profile_steps(steps_, runs);
  }

 protected:
  /// Its parts are cold, and so compiled for size. Inlined, they would make the caller's own code cold too.
  [[gnu::noinline]] Instance(std::shared_ptr<const Program> program, const InstanceOptions& options)
      : program_(std::move(program)),
        state_(loaded_plan().graph),
        memory_(*program_, options.arena, state_),
        steps_(*program_, memory_, options.executor),
        bindings_(loaded_plan(), memory_) {
    find_block();
  }

  const std::shared_ptr<const Program>& program() const { return program_; }
  const Plan& loaded_plan() const { return *program_->plan; }
  DeviceInstance& device_at(int backend) { return steps_.device(backend); }
  void* port(Storage storage, int index) const { return memory_.port(storage, index); }

  const TensorInfo& info_of(Storage storage, int index) const { return loaded_plan().port_info(storage, index); }

  void require_type(Storage storage, int index, ElementType type) const {
    if (type == info_of(storage, index).type) return;
    fail(describe_port(loaded_plan(), storage, index) + ", not " + name_of(type));
  }

  /// Makes an input or output use the caller's buffer. `stride` may be null.
  template <class T, std::size_t Extent>
  void bind(Storage storage, int index, std::span<T, Extent> buffer, const RowStride* stride = nullptr) {
    require_type(storage, index, element_type<std::remove_const_t<T>>);
    bind_bytes(storage, index, std::as_bytes(buffer), stride);
  }

  void bind_bytes(Storage storage, int index, std::span<const std::byte> buffer, const RowStride* stride) {
    bindings_.bind(memory_, storage, index, buffer, stride);
    steps_.refresh_addresses(memory_);
  }

 private:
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

  std::shared_ptr<const Program> program_;
  StateMemory state_;
  InstanceMemory memory_;
  StepTable steps_;
  Bindings bindings_;
  float* filled_steps_ = nullptr;
  int most_steps_ = std::numeric_limits<int>::max();
  bool has_next_state_ = false;
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
