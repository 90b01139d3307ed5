// The caller's buffers as the inputs and outputs of an instance, and the copies that they need.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <functional>
#include <limits>
#include <optional>
#include <ranges>
#include <span>
#include <string>

#include "ingot/network/instance_memory.hpp"
#include "ingot/network/port_use.hpp"
#include "ingot/network/region.hpp"
#include "ingot/network/short_blocks.hpp"
#include "ingot/network/short_buffer.hpp"
#include "ingot/network/strided_input.hpp"
#include "ingot/tensor/invalid_value.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A buffer that outlives the call that it is given to.
template <class Range>
concept Lendable = std::ranges::contiguous_range<Range> && std::ranges::borrowed_range<Range>;

template <class Range>
concept Writable = Lendable<Range> && std::ranges::output_range<Range, std::ranges::range_value_t<Range>>;

/// The start of a message about an input or output.
inline std::string describe_port(const Plan& plan, Storage storage, int index) {
  return (Name(name_of(storage)) + " " + index + " is " + to_name(plan.port_info(storage, index))).str();
}

/// Kernels use the caller's buffers in place. Where an output would overwrite an input that is still to be read, one of
/// the two goes through the instance's own buffer for it.
///
/// Overlaps are judged when a run starts and not by `bind`, as buffers that swap places overlap on the way.
class Bindings {
 public:
  [[gnu::cold]] Bindings(const Plan& plan, const InstanceMemory& memory, std::span<std::byte> states)
      : plan_(&plan),
        use_(plan),
        inputs_(plan.graph.input_count(), {}),
        outputs_(plan.graph.output_count(), {}),
        by_address_(outputs_.size(), nullptr),
        states_{states.data(), states.size()} {
    const StepRange accepted = accepted_steps(plan.graph);
    takes_short_blocks_ = accepted.least < accepted.most;
    for (const Storage storage : port_storages) {
      for (int i = 0; Binding & port : storage == Storage::input ? inputs_ : outputs_) {
        port.own = {static_cast<std::byte*>(memory.port(storage, i)),
                    plan.placements[plan.ports(storage)[i].node].bytes};
        port.bound = port.own;
        ++i;
      }
    }
  }

  /// The buffer that the caller sees.
  void* buffer(Storage storage, int index) const {
    return (storage == Storage::input ? inputs_ : outputs_)[index].bound.data;
  }

  /// `stride` may be null. A port whose extents vary takes a buffer of any size, which each run checks. One of a
  /// stream takes fewer steps than a block.
  void bind(Storage storage, int index, std::span<const std::byte> buffer, const RowStride* stride) {
    const TensorInfo& info = plan_->port_info(storage, index);
    const auto describe = [&] { return describe_port(*plan_, storage, index); };
    const Port& planned = plan_->ports(storage)[index];
    StridedInput strided;
    std::optional<ShortBuffer> part;
    if (stride != nullptr) {
      strided = StridedInput::of(info, buffer, *stride, describe);
    } else if (buffer.size() != info.bytes() && plan_->graph[planned.node].open_axes == 0) {
      if (takes_short_blocks_) part = ShortBuffer::of(info, planned.time_axis, buffer);
      if (!part) {
        fail(describe() + " and needs " + decimal(info.size()) + " values, but the buffer has " +
             decimal(buffer.size() / size_of(info.type)));
      }
    }
    Binding& port = (storage == Storage::input ? inputs_ : outputs_)[index];
    const bool is_dense = strided.stride == strided.row_bytes && !part;
    port.part = part.value_or(ShortBuffer{});
    port.strided = is_dense ? StridedInput{} : strided;
    port.bound =
        is_dense ? ByteRegion{const_cast<std::byte*>(buffer.data()), stride != nullptr ? info.bytes() : buffer.size()}
                 : port.own;
    if (port.bound.data == port.own.data) port.bound = port.own;
    is_resolved_ = false;
  }

  /// Whether the buffer that the caller sees has room for so many bytes.
  bool holds(Storage storage, int index, std::size_t bytes) const { return at(storage, index).bound.size >= bytes; }
  std::size_t own_bytes(Storage storage, int index) const { return at(storage, index).own.size; }
  /// Whether kernels write an output to the instance's own buffer.
  bool writes_own(int output) const { return outputs_[output].for_kernels() == outputs_[output].own.data; }

  /// Frees the instance's own buffer of a port for a larger one. Other ports that were bound to it must be bound anew.
  void replace_own(InstanceMemory& memory, Storage storage, int index, std::size_t bytes) {
    Binding& port = (storage == Storage::input ? inputs_ : outputs_)[index];
    const bool was_unbound = port.bound.data == port.own.data;
    for (List<Binding>* ports : {&inputs_, &outputs_}) {
      for (Binding& other : *ports) {
        if (other.bound.overlaps(port.own) || other.strided_region().overlaps(port.own)) end_binding(other);
      }
    }
    port.own = {memory.replace_port(storage, index, bytes), bytes};
    if (was_unbound) port.bound = port.own;
    memory.port(storage, index) = port.for_kernels();
    is_resolved_ = false;
  }

  /// Rows that lie apart were measured for one shape, so an input with another must be bound anew.
  void end_strided(int input) {
    if (inputs_[input].strided.rows > 0) end_binding(inputs_[input]);
  }

  /// Whether nothing was bound since the last `resolve` that succeeded.
  bool is_resolved() const { return is_resolved_; }

  /// Decides on the copies, and points the ports of `memory` at what kernels are to use. False if outputs overlap each
  /// other or a state.
  [[gnu::noinline]] bool resolve(InstanceMemory& memory) {
    shares_or_copies_ = false;
    if (!sort_outputs()) return false;
    for (Binding& output : outputs_) output.copied = nullptr;
    for (int i = 0; i < inputs_.size(); ++i) {
      if (!resolve_input(i)) return shares_or_copies_ = false;
    }
    if (!resolve_short_buffers()) return shares_or_copies_ = false;
    for (int i = 0; i < inputs_.size(); ++i) memory.port(Storage::input, i) = inputs_[i].for_kernels();
    for (int i = 0; i < outputs_.size(); ++i) memory.port(Storage::output, i) = outputs_[i].for_kernels();
    return is_resolved_ = true;
  }

  /// Whether a run must wait for the one before it, and needs `copy_inputs` and `copy_outputs`.
  bool shares_or_copies() const { return shares_or_copies_; }

  /// Whether every buffer has room for so many steps of a stream, or with 0 for a whole block.
  bool holds_steps(int steps) const { return fewest_steps_ == whole || (steps > 0 && steps <= fewest_steps_); }

  [[gnu::noinline]] void copy_inputs() const {
    for (const Binding& input : inputs_) {
      input.strided.join_rows(input.own.data);
      input.part.copy_to(input.own.data);
    }
    for (int i = 0; i < inputs_.size(); ++i) {
      const Binding& input = inputs_[i];
      if (input.copied != nullptr)
        std::memcpy(input.own.data, input.copied, plan_->port_info(Storage::input, i).bytes());
    }
  }

  [[gnu::noinline]] void copy_outputs() const {
    for (int i = 0; i < outputs_.size(); ++i) {
      const Binding& output = outputs_[i];
      output.part.copy_from(output.own.data);
      if (output.copied != nullptr)
        std::memcpy(output.copied, output.own.data, plan_->port_info(Storage::output, i).bytes());
    }
  }

  /// Makes the outputs of a failed run look invalid.
  [[gnu::cold]] void invalidate_outputs() const {
    for (int i = 0; i < outputs_.size(); ++i) {
      const ByteRegion& bound = outputs_[i].bound;
      const TensorInfo& info = plan_->port_info(Storage::output, i);
      if (!bound.overlaps(states_) && bound.size >= info.bytes()) fill_invalid(info.type, info.bytes(), bound.data);
      if (!outputs_[i].short_region().overlaps(states_)) outputs_[i].part.copy_from(bound.data);
    }
  }

 private:
  struct Binding {
    ByteRegion own = {};
    ByteRegion bound = {};  ///< `own` until the caller binds a dense buffer.
    StridedInput strided = {};
    ShortBuffer part = {};
    std::byte* copied = nullptr;  ///< The caller's buffer, if runs copy between that and `own`.

    std::byte* for_kernels() const { return copied != nullptr ? own.data : bound.data; }
    ByteRegion short_region() const { return {part.data, part.bytes()}; }
    ByteRegion strided_region() const {
      return {const_cast<std::byte*>(strided.source),
              strided.rows > 0 ? (strided.rows - 1) * strided.stride + strided.row_bytes : 0};
    }
  };

  const Binding& at(Storage storage, int index) const {
    return (storage == Storage::input ? inputs_ : outputs_)[index];
  }

  static void end_binding(Binding& port) {
    port.bound = {};
    port.strided = {};
  }

  /// False if outputs overlap each other or a state.
  bool sort_outputs() {
    by_address_.truncate(0);
    for (Binding& output : outputs_) {
      if (output.bound.size > 0) by_address_.push_back(&output);
    }
    // A heap sort is a third of the code of `std::sort`.
    const auto is_lower = [](const Binding* a, const Binding* b) { return std::less()(a->bound.data, b->bound.data); };
    std::make_heap(by_address_.begin(), by_address_.end(), is_lower);
    std::sort_heap(by_address_.begin(), by_address_.end(), is_lower);
    for (int i = 0; i < by_address_.size(); ++i) {
      const ByteRegion& bound = by_address_[i]->bound;
      if (bound.overlaps(states_) || (i > 0 && bound.overlaps(by_address_[i - 1]->bound))) return false;
    }
    return true;
  }

  /// False if one that is an output overlaps another output or a state.
  bool resolve_short_buffers() {
    fewest_steps_ = whole;
    for (const List<Binding>* ports : {&inputs_, &outputs_}) {
      for (const Binding& port : *ports) {
        if (port.part.runs == 0) continue;
        shares_or_copies_ = true;
        fewest_steps_ = std::min(fewest_steps_, port.part.steps);
        const ByteRegion own = port.short_region();
        const auto is_hit = [&](const Binding& other) {
          return &other != &port && (own.overlaps(other.bound) || own.overlaps(other.short_region()));
        };
        if (ports == &outputs_ && (own.overlaps(states_) || std::ranges::any_of(outputs_, is_hit))) return false;
      }
    }
    return true;
  }

  bool resolve_input(int index) {
    Binding& input = inputs_[index];
    input.copied = nullptr;
    shares_or_copies_ = shares_or_copies_ || input.strided.rows > 0;
    const auto is_below = [&](const Binding* output) { return output->bound.is_before(input.bound); };
    for (Binding** next = std::partition_point(by_address_.begin(), by_address_.end(), is_below);
         next != by_address_.end() && (*next)->bound.overlaps(input.bound); ++next) {
      Binding& output = **next;
      shares_or_copies_ = true;
      const auto place = static_cast<int>(&output - outputs_.begin());
      if (output.copied != nullptr || use_.can_overlap(index, place, output.bound.data == input.bound.data)) continue;
      // The caller may have bound a view of the instance's own buffers, and so one of these may be taken.
      if (is_free(input.own)) {
        input.copied = input.bound.data;
        return true;
      }
      if (!is_free(output.own)) return false;
      output.copied = output.bound.data;
    }
    return true;
  }

  bool is_free(const ByteRegion& own) const {
    const auto takes_it = [&](const Binding& port) { return port.bound.overlaps(own); };
    return std::ranges::none_of(inputs_, takes_it) && std::ranges::none_of(outputs_, takes_it);
  }

  static constexpr int whole = std::numeric_limits<int>::max();

  const Plan* plan_;
  PortUse use_;
  List<Binding> inputs_;
  List<Binding> outputs_;
  List<Binding*> by_address_;  // The outputs.
  ByteRegion states_;
  int fewest_steps_ = whole;  // In any short buffer.
  bool takes_short_blocks_ = false;
  bool is_resolved_ = true;
  bool shares_or_copies_ = false;
};

}  // namespace ingot::inline INGOT_ABI::detail
