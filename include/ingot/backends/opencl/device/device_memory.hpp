// Where an instance's tensors lie on the device: in its arena, or in buffers that the user has bound.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backend/device.hpp"
#include "ingot/backends/opencl/device/bound_buffer.hpp"
#include "ingot/backends/opencl/device/bound_kernel.hpp"
#include "ingot/backends/opencl/device/loaded_plan.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

class DeviceMemory {
 public:
  explicit DeviceMemory(const LoadedPlan& loaded)
      : loaded_(loaded), plan_(*loaded.plan), graph_(plan_.graph), present_{loaded.plan} {
    arena_ = loaded.target.allocate(loaded.arena_bytes, "activations");
    for (const LoadedNode& node : loaded.nodes) {
      if (!node.scratch_floats.is_open()) scratch_floats_ = std::max(scratch_floats_, node.scratch_floats.fixed());
    }
    scratch_ = loaded.target.allocate(scratch_floats_ * sizeof(float), "scratch");
    constexpr cl_int clear = 0;
    status_ = loaded.target.allocate(sizeof(clear), "the status", &clear);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!loaded.runs(id) || !graph_.is<CachedAttention>(id)) continue;
      const NodeId cache = graph_.input(id, CachedAttention::cache_input);
      caches_[cache] = loaded.target.allocate(graph_[cache].info.bytes(), "a cache of keys and values");
    }
  }

  void follow(const PresentExtents& present) { present_ = present; }
  const PresentExtents& present() const { return present_; }
  /// At the present extents.
  std::size_t bytes_of(NodeId id) const { return present_.plan->graph[id].info.bytes(); }

  void grow_overflow(std::size_t bytes, std::size_t kept, const cl::CommandQueue& queue) {
    const cl::Buffer larger = loaded_.target.allocate(bytes, "activations");
    if (kept > 0) check(queue.enqueueCopyBuffer(overflow_, larger, 0, 0, kept), "move the activations");
    overflow_ = larger;
  }

  /// Returns whether the scratch memory has moved. It grows by at least a quarter, so that it seldom does.
  bool reserve_scratch(std::int64_t floats) {
    if (floats <= scratch_floats_) return false;
    floats = std::max(floats, scratch_floats_ + scratch_floats_ / 4);
    scratch_ = loaded_.target.allocate(floats * sizeof(float), "scratch");
    scratch_floats_ = floats;
    return true;
  }

  /// One int, which a kernel sets if its data is invalid.
  const cl::Buffer& status() const { return status_; }

  bool holds_cache(NodeId id) const { return caches_.contains(id); }

  Place place(NodeId id) const {
    if (holds_cache(id)) return {caches_.at(id)};
    if (graph_[id].constant) return {loaded_.nodes[id].constant};
    const NodeId source = loaded_.source_of(id);
    const auto moved = moved_.find(source);
    if (present_.overflow != nullptr && moved == moved_.end() && !loaded_.nodes[source].apart) {
      if (const auto offset = present_.overflow->offset(plan_, id)) return {overflow_, *offset};
    }
    Place result = moved != moved_.end()
                       ? moved->second
                       : Place{arena_, loaded_.nodes[source].apart.value_or(loaded_.planned_offset(source))};
    result.offset += loaded_.planned_offset(id) - loaded_.planned_offset(source);
    return result;
  }

  Places places(NodeId id) const {
    Places result{place(id), {}, scratch_, status_};
    for (const NodeId input : loaded_.nodes[id].inputs) result.inputs.push_back(place(input));
    return result;
  }

  /// The place in a bound buffer that stands for the host's side of a transfer. Its memory is null if there is none.
  Place bound_end(NodeId transfer) const {
    const Location& location = plan_.placements[plan_.host_end(transfer)].location;
    const auto bound = bound_.find({location.storage, location.index});
    if (bound == bound_.end()) return {};
    const auto staged = location.storage == Storage::output ? staged_.find(location.index) : staged_.end();
    return {staged != staged_.end() ? staged->second : bound->second, location.offset};
  }

  /// A bound buffer was only checked against fixed extents.
  bool has_room(NodeId transfer) const {
    const Place end = bound_end(transfer);
    return end.memory() == nullptr || end.offset + bytes_of(transfer) <= end.memory.getInfo<CL_MEM_SIZE>();
  }

  /// The user's buffer for an output, or a null one.
  cl::Buffer bound_output(int index) const {
    const auto bound = bound_.find({Storage::output, index});
    return bound != bound_.end() ? bound->second : cl::Buffer();
  }

  /// By output: the buffers that stand in for bound ones until the end of a run, as those overlap an input.
  const std::map<int, cl::Buffer>& staged_outputs() const { return staged_; }

  /// A null buffer undoes a binding.
  void bind(Storage storage, int index, const cl::Buffer& buffer) {
    if (buffer() == nullptr) {
      bound_.erase({storage, index});
    } else {
      require_bindable(storage, index, buffer);
      bound_[{storage, index}] = buffer;
    }
    stage_outputs();
    // Kernels use a bound buffer in place where they can. The remaining transfers become copies on the device.
    moved_.clear();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!loaded_.is_transfer(id)) continue;
      const Place end = bound_end(id);
      if (end.memory() == nullptr) continue;
      const cl::Buffer bound(end.memory(), true);
      const bool is_upload = plan_.host_end(id) != id;
      const NodeId source = is_upload ? id : loaded_.source_of(graph_.input(id, 0));
      if (is_aligned(bound, end.offset) && !loaded_.nodes[source].is_part_of_concat &&
          (is_upload || can_compute_into(bound, source, id))) {
        moved_.emplace(source, end);
      }
    }
  }

 private:
  void stage_outputs() {
    std::map<int, cl::Buffer> staged;
    for (const auto& [output, written] : bound_) {
      if (output.first != Storage::output) continue;
      const int index = output.second;
      for (const auto& [input, read] : bound_) {
        if (input.first != Storage::input || !overlap(read, written) || last_reader(input.second) < first_writer(index))
          continue;
        const Node& node = graph_[graph_.outputs[index].node];
        const std::size_t bytes = node.open_axes != 0 ? written.getInfo<CL_MEM_SIZE>() : node.info.bytes();
        const bool is_kept = staged_.contains(index) && staged_[index].getInfo<CL_MEM_SIZE>() == bytes;
        staged[index] = is_kept ? staged_[index] : loaded_.target.allocate(bytes, "an output");
        break;
      }
    }
    staged_ = std::move(staged);
  }

  bool lies_in(NodeId id, Storage storage, int index) const {
    return plan_.placements[id].location.storage == storage && plan_.placements[id].location.index == index;
  }

  /// The last node that may read a bound input: an upload of it, or one that reads such an upload in place.
  NodeId last_reader(int input) const {
    const auto is_its_upload = [&](NodeId id) {
      const NodeId source = loaded_.source_of(id);
      return loaded_.is_transfer(source) && lies_in(plan_.host_end(source), Storage::input, input);
    };
    NodeId id = graph_.size() - 1;
    while (id >= 0 && !is_its_upload(id) && std::ranges::none_of(loaded_.nodes[id].inputs, is_its_upload)) --id;
    return id;
  }

  /// The first node that may write a bound output: one that computes what is downloaded to it.
  NodeId first_writer(int output) const {
    NodeId first = graph_.size();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!loaded_.is_transfer(id) || !lies_in(id, Storage::output, output)) continue;
      first = std::min(first, loaded_.source_of(graph_.input(id, 0)));
    }
    return first;
  }

  /// Whether a node's kernel can write straight into the buffer that a download of it ends in. With open extents,
  /// only the download finds out whether that is large enough.
  bool can_compute_into(const cl::Buffer& buffer, NodeId source, NodeId download) const {
    if (!loaded_.runs(source) || graph_.is<Copy>(source) || graph_[source].open_axes != 0 || graph_[download].varies)
      return false;
    if (graph_[source].info.bytes() != graph_[download].info.bytes()) return false;
    const auto reads_it = [&](const LoadedNode& node) {
      return std::ranges::any_of(node.inputs, [&](NodeId input) { return loaded_.source_of(input) == source; });
    };
    return !has_flag(buffer, CL_MEM_WRITE_ONLY) || std::ranges::none_of(loaded_.nodes, reads_it);
  }

  void require_bindable(Storage storage, int index, const cl::Buffer& buffer) const {
    const bool is_input = storage == Storage::input;
    const std::string port = (is_input ? "input " : "output ") + std::to_string(index);
    const List<Port>& ports = is_input ? graph_.inputs : graph_.outputs;
    const int count = is_input ? graph_.input_count() : graph_.output_count();
    if (index < 0 || index >= count) fail("there is no " + port + "; the graph has " + std::to_string(count));
    const TensorInfo& info = graph_[ports[index].node].info;
    const std::size_t bytes = buffer.getInfo<CL_MEM_SIZE>();
    if (graph_[ports[index].node].open_axes == 0 && bytes < info.bytes()) {
      fail(port + " is " + to_name(info).str() + " and needs " + std::to_string(info.bytes()) +
           " bytes, but the buffer has " + std::to_string(bytes));
    }
    if (buffer.getInfo<CL_MEM_CONTEXT>()() != loaded_.target.context()) {
      fail("the buffer for " + port + " belongs to another OpenCL context");
    }
    if (has_flag(buffer, is_input ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY)) {
      fail("the buffer for " + port + (is_input ? " is write-only" : " is read-only"));
    }
    for (const auto& [other, taken] : bound_) {
      if (!is_input && other.first == storage && other.second != index && overlap(taken, buffer)) {
        fail("the buffer for " + port + " overlaps that of output " + std::to_string(other.second));
      }
    }
    const auto lies_in_port = [&](NodeId id) { return lies_in(id, storage, index); };
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!plan_.placements[id].runs) continue;
      const bool reads = std::ranges::any_of(graph_.inputs_of(id), lies_in_port);
      if (loaded_.is_transfer(id) ? reads && !is_input : reads || lies_in_port(id)) {
        fail(port + " cannot be a device buffer, as the step " + plan_.operations(id).str() + " on " +
             plan_.backends[graph_[id].backend].name + " needs it on the host");
      }
    }
  }

  const LoadedPlan& loaded_;
  const Plan& plan_;
  const Graph& graph_;
  PresentExtents present_;
  cl::Buffer arena_;
  cl::Buffer overflow_;
  cl::Buffer scratch_;  // One node's at a time, since the queue is in order.
  std::int64_t scratch_floats_ = 0;
  cl::Buffer status_;
  std::map<std::pair<Storage, int>, cl::Buffer> bound_;  // By input or output.
  std::map<int, cl::Buffer> staged_;
  std::map<NodeId, cl::Buffer> caches_;
  std::map<NodeId, Place> moved_;  // The nodes that lie in a bound buffer.
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
