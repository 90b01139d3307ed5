// Runs an open plan. Before each stage it works out extents, kernels and addresses, unless they are those of last time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ingot/backends/reference/values.hpp"
#include "ingot/network/bindings.hpp"
#include "ingot/network/open/carried_values.hpp"
#include "ingot/network/open/varying_kernels.hpp"
#include "ingot/network/resizer.hpp"
#include "ingot/network/step_table.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A template only so that programs with no open plan never see it. GCC would guess that it is each `Resizer`, and
/// inline it there.
template <class = void>
class StagedRun final : public Resizer {
 public:
  StagedRun(const Program& program, const RunLimits& limits)
      : solver_(*program.plan),
        kernels_(program),
        carried_(plan()),
        overflow_(graph().size(), alignment),
        limits_(limits),
        budget_(limits.growth_bytes),
        first_steps_(graph().size() + 1, 0),
        is_skipped_(plan().steps(), false) {
    for (NodeId id = 0; id < graph().size(); ++id)
      first_steps_[id + 1] = first_steps_[id] + (plan().placements[id].runs ? 1 : 0);
  }

  static std::unique_ptr<Resizer> make(const Program& program, const RunLimits& limits) {
    return std::make_unique<StagedRun>(program, limits);
  }

  const Plan& plan() const override { return solver_.plan(); }

  void start(InstanceParts parts) override {
    devices_.reserve(plan().backends.size());
    for (int i = 0; i < plan().backends.size(); ++i) {
      if (!plan().backends[i].on_device) continue;
      devices_.push_back({i, Overflow(graph().size(), device_alignment)});
      parts.steps.device(i).follow({&plan(), &solver_.values(), &devices_.back().overflow});
    }
    kernels_.reserve(solver_, parts.steps.workers());
    for (int i = 0; i < graph().input_count(); ++i) set_input(parts, i, solver_.first_shape(i));
    empty_unknown_outputs();
    resize(parts);  // The first extents need not fit each other.
    failure_ = {};
  }

  void resize_input(InstanceParts parts, int index, const Shape& shape) override {
    require_shape_fits(graph(), index, solver_.declared(index), shape);
    set_input(parts, index, shape);
  }

  void forget_addresses() override { ready_stages_ = 0; }

  Status resize(InstanceParts parts) override {
    failure_ = {};
    return ready_stages_ > 0 ? Status::ok : stop_on(prepare_stage(parts, 0));
  }

  Status enqueue(InstanceParts parts, std::span<double> seconds) override {
    failure_ = {};
    rounds_ = 0;
    for (int index = 0; index < std::ssize(solver_.stages());) {
      if (const Failure failure = index < ready_stages_ ? Failure{} : prepare_stage(parts, index))
        return stop_on(failure);
      const Stage& stage = solver_.stages()[index++];
      const bool is_last = index == std::ssize(solver_.stages());
      for (int i = first_steps_[stage.begin]; i < first_steps_[stage.end] - (is_last ? 0 : 1); ++i) {
        if (is_skipped_[i]) continue;
        StepTable::Step& step = parts.steps.steps()[i];
        if (step.device != nullptr && !step.device->has_room(step.id)) return stop_on(short_buffer(step.id));
        if (graph()[step.id].varies) kernels_.lend_scratch(step.call);
        const Status status = seconds.empty() ? parts.steps.execute(step) : parts.steps.execute_timed(step, seconds[i]);
        if (status != Status::ok) return status;
      }
      if (is_last) break;
      if (const Status status = parts.steps.wait(); status != Status::ok) return status;
      if (const Failure failure = end_stage(parts.steps.steps()[first_steps_[stage.end] - 1], index))
        return stop_on(failure);
    }
    return parts.steps.end_run();
  }

  std::string failure() const override { return solver_.text_of(failure_); }

 private:
  struct DeviceOverflow {
    int backend = 0;
    Overflow overflow;
    std::size_t capacity = 0;
  };

  const Graph& graph() const { return plan().graph; }

  Overflow& overflow_in(int memory) {
    return memory == host ? overflow_ : std::ranges::find(devices_, memory, &DeviceOverflow::backend)->overflow;
  }

  Failure short_buffer(NodeId transfer) const {
    const Location& end = plan().placements[plan().host_end(transfer)].location;
    return {end.storage == Storage::input ? Failure::Kind::short_input : Failure::Kind::short_output, end.index};
  }

  void set_input(InstanceParts parts, int index, const Shape& shape) {
    const NodeId id = graph().inputs[index].node;
    const std::size_t bytes = TensorInfo{graph()[id].info.type, shape}.bytes();
    const std::size_t capacity = parts.bindings.own_bytes(Storage::input, index);
    if (bytes > capacity)
      parts.bindings.replace_own(parts.memory, Storage::input, index, std::max(bytes, capacity + capacity / 2));
    if (!solver_.set_shape(id, shape)) return;
    parts.bindings.end_strided(index);
    ready_stages_ = 0;
  }

  Status stop_on(const Failure& failure) {
    failure_ = failure;
    if (failure_.kind == Failure::Kind::memory) failure_.value = static_cast<std::int64_t>(limits_.growth_bytes);
    if (failure) empty_unknown_outputs();
    return failure.status();
  }

  void empty_unknown_outputs() {
    if (ready_stages_ == std::ssize(solver_.stages())) return;
    for (const Port& output : graph().outputs) {
      if (output.node >= solver_.stages()[ready_stages_].begin) solver_.make_empty(output.node);
    }
  }

  Failure prepare_stage(InstanceParts parts, int index) {
    const Stage& stage = solver_.stages()[index];
    ready_stages_ = index;
    if (const Failure failure = solver_.begin_stage(index)) return failure;
    for (int i = 0; index == 0 && i < graph().input_count(); ++i) {
      if (!parts.bindings.holds(Storage::input, i, plan().port_info(Storage::input, i).bytes()))
        return {Failure::Kind::short_input, i};
    }
    overflow_.rewind(stage.begin);
    for (DeviceOverflow& device : devices_) device.overflow.rewind(stage.begin);
    for (NodeId id = stage.begin; id < stage.end; ++id) {
      if (graph()[id].constant) continue;
      const bool runs = solver_.runs(id);
      if (const Failure failure = runs && graph()[id].varies ? resize_node(parts, id) : Failure{}) return failure;
      if (!plan().placements[id].runs) continue;
      is_skipped_[first_steps_[id]] = !runs || graph().shape(id).has_size(0);
    }
    // Growth moves what earlier stages have written, and they keep their addresses for the next run.
    const bool grows = overflow_.needed() > overflow_memory_.capacity();
    if (grows) discard_planned_blocks(parts.memory, stage.begin);
    if (grows && !overflow_memory_.reserve(overflow_.needed(), overflow_.kept(), budget_))
      return {Failure::Kind::memory, stage.end - 1};
    for (int i = grows ? 0 : first_steps_[stage.begin]; i < first_steps_[stage.end]; ++i) {
      parts.steps.point(parts.steps.steps()[i], [&](NodeId id) { return address(parts.memory, id); });
    }
    if (const Failure failure = devices_.empty() ? Failure{} : resize_devices(parts, stage)) return failure;
    ready_stages_ = index + 1;
    return {};
  }

  Failure resize_devices(InstanceParts parts, const Stage& stage) {
    for (auto& [backend, overflow, capacity] : devices_) {
      if (overflow.needed() <= capacity) continue;
      const std::size_t granted = budget_.grant(capacity, overflow.needed());
      if (granted == 0) return {Failure::Kind::memory, stage.end - 1};
      parts.steps.device(backend).grow(granted, std::min(overflow.kept(), capacity));
      capacity = granted;
    }
    for (int i = first_steps_[stage.begin]; i < first_steps_[stage.end]; ++i) {
      const StepTable::Step& step = parts.steps.steps()[i];
      if (step.device != nullptr && !is_skipped_[i] && !step.device->resize(step.id))
        return {Failure::Kind::no_kernel, step.id};
    }
    return {};
  }

  /// Tensors that have outgrown their blocks leave them unused. Only those that are live at a node keep their pages.
  [[gnu::cold]] void discard_planned_blocks(const InstanceMemory& memory, NodeId at) const {
    struct Block {
      std::size_t begin = 0;
      std::size_t end = 0;
    };
    std::vector<Block> live{{plan().arena.bytes, plan().arena.bytes}};
    for (NodeId id = 0; id < graph().size(); ++id) {
      const Placement& own = plan().placements[id];
      if (own.root == id && own.location.storage == Storage::arena && own.location.index == host &&
          own.first_use < at && own.last_use >= at && !overflow_.offset(plan(), id)) {
        live.push_back({own.location.offset, own.location.offset + own.bytes});
      }
    }
    std::ranges::sort(live, {}, &Block::begin);
    for (std::size_t done = 0; const auto& [begin, end] : live) {
      memory.discard(done, begin);
      done = std::max(done, end);
    }
  }

  Failure resize_node(InstanceParts parts, NodeId id) {
    if (const Failure failure = solver_.update(id)) return failure;
    const Placement& placement = plan().placements[id];
    if (placement.root == id && graph()[id].open_axes != 0) {
      if (const Failure failure = find_room(parts, id)) return failure;
    }
    if (!placement.runs || is_control(graph()[id].layer) || graph().shape(id).has_size(0)) return {};
    StepTable::Step& step = parts.steps.steps()[first_steps_[id]];
    return step.device != nullptr ? Failure{} : kernels_.resize(solver_, step, budget_);
  }

  Failure find_room(InstanceParts parts, NodeId root) {
    const Placement& placement = plan().placements[root];
    const std::size_t bytes = graph()[root].info.bytes();
    if (placement.location.storage == Storage::arena && bytes > placement.bytes)
      overflow_in(placement.location.index).place(root, placement, bytes);
    if (placement.location.storage != Storage::output || placement.location.index >= graph().output_count()) return {};
    const int output = placement.location.index;
    const std::size_t capacity = parts.bindings.own_bytes(Storage::output, output);
    if (bytes > capacity && parts.bindings.writes_own(output)) {
      const std::size_t granted = budget_.grant(capacity, bytes);
      if (granted == 0) return {Failure::Kind::memory, root};
      parts.bindings.replace_own(parts.memory, Storage::output, output, granted);
    }
    return parts.bindings.holds(Storage::output, output, bytes) ? Failure{}
                                                                : Failure{Failure::Kind::short_output, output};
  }

  void* address(const InstanceMemory& memory, NodeId id) const {
    const Location& location = plan().placements[id].location;
    if (location.storage == Storage::carried) {
      return graph().template is<Carried>(location.index) ? carried_.address(location.index) + location.offset
                                                          : nullptr;
    }
    const std::optional<std::size_t> moved = overflow_.offset(plan(), id);
    return moved ? overflow_memory_.data() + *moved : memory.address(id);
  }

  /// Carries out the step that sets symbols. `next` is the stage that follows it, and becomes the one to go on with.
  Failure end_stage(const StepTable::Step& step, int& next) {
    if (graph().template is<ReadExtents>(step.id)) return read_extents(step, next);
    if (graph().template is<LoopEnd>(step.id) && solver_.runs(step.id)) {
      const NodeId start = graph().input(graph().input(step.id, 0), 0);
      next = static_cast<int>(std::ranges::lower_bound(solver_.stages(), start + 1, {}, &Stage::begin) -
                              solver_.stages().begin());
      ready_stages_ = next;
      if (++rounds_ > limits_.rounds) return {Failure::Kind::rounds, step.id, {}, limits_.rounds};
      return carried_.advance(step.id, step.call.inputs, solver_, budget_);
    }
    if (graph().template is<LoopEnd>(step.id) || !solver_.runs(step.id)) return {};
    ready_stages_ = next;
    return carried_.start(step.id, step.call.inputs, solver_, budget_);
  }

  /// In a branch that is not taken, the symbols keep values that nothing heeds.
  Failure read_extents(const StepTable::Step& step, int next) {
    if (!solver_.runs(step.id)) return {};
    const auto& [symbols, first] = plan().open_nodes[step.id].layer.template as<ReadExtents>();
    bool changed = false;
    Failure failure;
    for (int i = 0; i < symbols.rank && !failure; ++i) {
      failure =
          solver_.set_symbol(symbols.at(i), reference::load_integer(step.call.inputs[0], first + i), step.id, changed);
    }
    if (changed || failure) ready_stages_ = next;
    return failure;
  }

  ExtentSolver solver_;
  VaryingKernels kernels_;
  CarriedValues carried_;
  Overflow overflow_;
  GrowingBuffer overflow_memory_;
  std::vector<DeviceOverflow> devices_;
  RunLimits limits_;
  GrowthBudget budget_;
  List<int> first_steps_;  // By node: how many steps come before it.
  List<bool> is_skipped_;  // By step.
  int ready_stages_ = 0;   // How many stages, from the first on, are as they should be.
  std::int64_t rounds_ = 0;
  Failure failure_;
};

}  // namespace ingot::inline INGOT_ABI::detail
