// The mutable half of a network, which runs the steps. `Network` and `DynamicNetwork` add their interfaces to it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "ingot/backend/float_mode.hpp"
#include "ingot/network/bindings.hpp"
#include "ingot/network/instance_memory.hpp"
#include "ingot/network/open/failure.hpp"
#include "ingot/network/program.hpp"
#include "ingot/network/short_blocks.hpp"
#include "ingot/network/step_table.hpp"
#include "ingot/tensor/view.hpp"

#if defined(INGOT_HOSTED)
#include "ingot/network/step_timing.hpp"
#endif

namespace ingot::inline INGOT_ABI {

/// What the caller may lend to one instance, which must outlive it, and its limits.
struct InstanceOptions {
  /// At least `arena_bytes`, aligned to `alignment`. Nothing in it lasts between runs, so instances that never run at
  /// the same time may share one.
  std::span<std::byte> arena = {};
  ExecutorRef executor = {};
  RunLimits limits = {};
};

namespace detail {

class Instance {
 public:
  /// Computes the outputs from the inputs. On the host it neither throws nor, within bounds, allocates. If it fails,
  /// the states stay as they were, and the outputs are filled with NaN or an extreme integer.
  Status run() {
    const Status started = enqueue();
    return started != Status::ok ? started : wait();
  }

  /// Runs on a block of a stream that has only its first `steps` steps filled. The states advance by that many, and
  /// that many steps of each output are valid. It is `invalid_data` if they are more than the streaming layers' blocks
  /// hold, or than a bound buffer does, if those blocks differ in length, or if some state can only advance by a whole
  /// block.
  Status run(int steps) {
    if (steps == 0) return Status::ok;
    if (const Status earlier = wait(); earlier != Status::ok) return earlier;
    if (steps < accepted_.least || steps > accepted_.most) return refuse_steps();
    if (filled_steps_ == nullptr) return run();
    *filled_steps_ = static_cast<float>(steps);
    const Status status = run();
    *filled_steps_ = 0;
    return status;
  }

  /// Starts a run, and returns without waiting for a device's last steps. Leave the inputs alone until `wait()`.
  Status enqueue() {
    if (const Status status = prepare_buffers(); status != Status::ok) return status;
    if (bindings_.shares_or_copies() && filled_steps_ != nullptr &&
        !bindings_.holds_steps(static_cast<int>(*filled_steps_))) {
      return refuse_steps();
    }
    const ScopedFlushToZero mode(state_.may_decay());
    if (const Status status =
            guarded([this] { return resizer_ ? resizer_->enqueue(parts(), {}) : steps_.enqueue(memory_); });
        status != Status::ok)
      return failed(status);
    is_running_ = true;
    return Status::ok;
  }

  /// Returns when all runs that were started have finished, with what a device has found wrong in their data.
  Status wait() {
    if (!std::exchange(is_running_, false)) return Status::ok;
    if (const Status status = guarded([this] { return steps_.wait(); }); status != Status::ok) return failed(status);
    if (bindings_.shares_or_copies()) bindings_.copy_outputs();
    state_.advance();
    return Status::ok;
  }

  /// Works out what follows from the inputs' present extents, which the next run would otherwise do. Throws `Error` if
  /// they do not fit each other. An output whose extents the data do not set then has its shape.
  void resize() {
    wait();
    if (resizer_ && resizer_->resize(parts()) != Status::ok) fail(resizer_->failure());
  }

  /// Why the last run that failed did.
  std::string last_error() const {
    std::string text = resizer_ ? resizer_->failure() : "";
    if (!text.empty() || last_failure_ == Status::ok) return printable(text);
    if (last_failure_ == Status::cache_full) {
      return joined({"the cache holds ", decimal(cache_length()), " of ", decimal(cache_capacity()),
                     " positions, and has no room for these tokens"});
    }
    if (last_failure_ == Status::overlapping_outputs)
      return "the buffer of an output overlaps that of another, or a state";
    if (has_refused_steps_) return "the states, or the buffers that are bound, do not take this number of steps";
    const Graph& graph = loaded_plan().graph;
    const std::string_view name = refuser_ >= 0 ? graph.name(refuser_) : "";
    return printable(joined({name.empty() ? "a layer" : "the layer '", name, name.empty() ? "" : "'",
                             " met an invalid value, such as an index out of range"}));
  }

  /// Sets all states to zeros, and starts the random numbers of the present seed again. Like saving and restoring, it
  /// neither allocates nor throws.
  void reset_state() {
    wait();
    state_.reset();
  }
  /// Starts the random layers on the numbers that this seed gives, which differ from run to run. At first it is 0.
  void seed(std::uint64_t value) {
    wait();
    state_.seed(value);
  }
  /// How many positions the caches of keys and values hold. It is 0 without a cache.
  int cache_length() const { return state_.cache_length(); }
  /// How many positions they have room for.
  int cache_capacity() const { return state_.cache_capacity(); }
  /// Keeps only the first positions of the caches. It is `invalid_data` if they have fewer.
  Status roll_back(int length) {
    wait();
    return state_.roll_back(length);
  }
  /// The size of what `save_state` writes, which grows with the length of any cache.
  std::size_t state_bytes() const { return state_.saved_bytes(); }
  /// Writes all states. It is `invalid_data` unless the buffer has `state_bytes()`.
  Status save_state(std::span<std::byte> saved) {
    wait();
    steps_.copy_caches(state_, true);
    return state_.save(saved);
  }
  /// Reads what a network with the same states saved. Anything else is `invalid_data`, and changes nothing.
  Status restore_state(std::span<const std::byte> saved) {
    wait();
    const Status status = state_.restore(saved);
    if (status == Status::ok) steps_.copy_caches(state_, false);
    return status;
  }

#if defined(INGOT_HOSTED)
  /// Runs the network several times, and gives the median time of each step. The states stay as they are.
  Profile profile(int runs = 9) {
    if (runs < 1) fail("a profile needs at least one run");
    wait();
    if (prepare_buffers() != Status::ok) fail(last_error());
    const ScopedFlushToZero mode(state_.may_decay());
    Profile result = profile_steps(steps_, runs, [this](std::span<double> seconds) {
      Status status = resizer_ ? resizer_->enqueue(parts(), seconds) : Status::ok;
      for (std::size_t i = 0; !resizer_ && status == Status::ok && i < seconds.size(); ++i)
        status = steps_.execute_timed(steps_.steps()[i], seconds[i]);
      if (status == Status::ok) status = steps_.wait();
      if (status == Status::ok) return;
      failed(status);
      fail("while it was profiled, " + last_error());
    });
    bindings_.copy_outputs();
    return result;
  }
#endif

 protected:
  /// Its parts are cold, and so compiled for size. Inlined, they would make the caller's own code cold too.
  [[gnu::noinline]] Instance(std::shared_ptr<const Program> program, const InstanceOptions& options)
      : program_(std::move(program)),
        resizer_(program_->plan->is_open() ? program_->open->make_resizer(*program_, options.limits) : nullptr),
        plan_(resizer_ ? &resizer_->plan() : program_->plan.get()),
        state_(loaded_plan()),
        memory_(*program_, options.arena, state_),
        steps_(*program_, *plan_, memory_, options.executor),
        bindings_(loaded_plan(), memory_, state_.all()),
        accepted_(accepted_steps(loaded_plan().graph)) {
    const List<Port>& inputs = loaded_plan().graph.inputs;
    if (!inputs.empty() && inputs[inputs.size() - 1].role == PortRole::filled_steps) {
      filled_steps_ = static_cast<float*>(memory_.port(Storage::input, inputs.size() - 1));
    }
    if (resizer_) resizer_->start(parts());
  }

  const std::shared_ptr<const Program>& program() const { return program_; }
  const Plan& loaded_plan() const { return *plan_; }
  DeviceInstance& device_at(int backend) { return steps_.device(backend); }
  /// The buffer of an input, output or state, as the caller sees it.
  void* port(Storage storage, int index) const {
    const bool is_bindable = loaded_plan().ports(storage)[index].role == PortRole::plain;
    return is_bindable ? bindings_.buffer(storage, index) : state_.view(index - loaded_plan().graph.input_count());
  }

  const TensorInfo& info_of(Storage storage, int index) const { return loaded_plan().port_info(storage, index); }

  void require_type(Storage storage, int index, ElementType type) const {
    if (type == info_of(storage, index).type) return;
    fail(describe_port(loaded_plan(), storage, index) + ", not " + name_of(type));
  }

  void set_input_shape(int index, const Shape& shape) {
    wait();
    if (resizer_) return resizer_->resize_input(parts(), index, shape);
    require_shape_fits(loaded_plan().graph, index, info_of(Storage::input, index).shape, shape);
  }

  /// The same buffer for a view, which must not reach past it.
  void* viewed_port(Storage storage, int index) const {
    if (resizer_ && loaded_plan().ports(storage)[index].role == PortRole::plain &&
        !bindings_.holds(storage, index, info_of(storage, index).bytes())) {
      fail(describe_port(loaded_plan(), storage, index) +
           ", and the buffer that is bound to it is too small; bind another");
    }
    return port(storage, index);
  }

  /// Makes an input or output use the caller's buffer. `stride` may be null.
  template <class T, std::size_t Extent>
  void bind(Storage storage, int index, std::span<T, Extent> buffer, const RowStride* stride = nullptr) {
    require_type(storage, index, element_type<std::remove_const_t<T>>);
    bind_bytes(storage, index, std::as_bytes(buffer), stride);
  }

  void bind_bytes(Storage storage, int index, std::span<const std::byte> buffer, const RowStride* stride) {
    bindings_.bind(storage, index, buffer, stride);
    if (resizer_) resizer_->forget_addresses();
  }

 private:
  InstanceParts parts() { return {memory_, steps_, bindings_}; }

  /// Waits for the run before if this one depends on it, follows new bindings, and copies the inputs that need it.
  Status prepare_buffers() {
    if (!state_.empty() || bindings_.shares_or_copies()) {
      if (const Status earlier = wait(); earlier != Status::ok) return earlier;
      state_.take_from_views();
    }
    if (!bindings_.is_resolved()) {
      if (!bindings_.resolve(memory_)) return failed(Status::overlapping_outputs);
      if (resizer_) {
        resizer_->forget_addresses();
      } else {
        steps_.refresh_addresses(memory_);
      }
    }
    if (const Status status = resizer_ ? resizer_->resize(parts()) : Status::ok; status != Status::ok)
      return failed(status);
    if (!bindings_.shares_or_copies()) return Status::ok;
    // Only a run on other bindings can still be under way, and its outputs need no copy.
    if (const Status earlier = steps_.wait(); earlier != Status::ok) return failed(earlier);
    bindings_.copy_inputs();
    return Status::ok;
  }

  /// A device that fails throws `Error`, and that run's outputs must not look valid either.
  Status guarded(const auto& part) {
#if defined(__cpp_exceptions)
    try {
      return part();
    } catch (...) {
      bindings_.invalidate_outputs();
      throw;
    }
#else
    return part();
#endif
  }

  [[gnu::cold, gnu::noinline]] Status failed(Status status) {
    is_running_ = false;
    last_failure_ = status;
    has_refused_steps_ = false;
    refuser_ = steps_.take_refuser();
    steps_.wait();
    bindings_.invalidate_outputs();
    steps_.invalidate_device_outputs();
    return status;
  }

  [[gnu::cold, gnu::noinline]] Status refuse_steps() {
    failed(Status::invalid_data);
    has_refused_steps_ = true;
    return Status::invalid_data;
  }

  std::shared_ptr<const Program> program_;
  std::unique_ptr<Resizer> resizer_;
  const Plan* plan_;
  StateMemory state_;
  InstanceMemory memory_;
  StepTable steps_;
  Bindings bindings_;
  StepRange accepted_;
  float* filled_steps_ = nullptr;
  NodeId refuser_ = -1;
  Status last_failure_ = Status::ok;
  bool has_refused_steps_ = false;
  bool is_running_ = false;
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
