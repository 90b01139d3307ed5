// The launch that stands for those of a merged run, with its arguments taken from theirs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/device/bound_kernel.hpp"
#include "ingot/backends/opencl/lowering/merging.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

class MergedKernel {
 public:
  /// `members` are all kernels of the run's steps, in order. They and the counters must outlive it.
  MergedKernel(const LoadedLaunch& merged, std::vector<const BoundKernel*> members, const cl::Buffer& counters)
      : kernel_(create<cl::Kernel>("create a merged kernel", merged.program, merged.launch.kernel.c_str())),
        members_(std::move(members)),
        work_items_(merged.launch.groups.fixed() * merged.launch.items),
        items_(merged.launch.items) {
    check(kernel_.setArg(0, counters), action);
    cl_uint index = 2 + merged_buffers;
    for (const BoundKernel* member : members_) {
      if (member->is_phase() && member->constants()() != nullptr)
        check(kernel_.setArg(index++, member->constants()), action);
    }
  }

  /// Whether the steps would now launch all their phases and nothing else, on few enough buffers.
  bool can_run() const {
    const auto runs_if_phase = [](const BoundKernel* member) { return member->is_phase() != member->is_empty(); };
    return std::ranges::all_of(members_, runs_if_phase) && gather().buffers.size() <= merged_buffers;
  }

  void enqueue(const cl::CommandQueue& queue, cl::Event* event) {
    Tensors tensors = gather();
    tensors.buffers.resize(merged_buffers);
    check(kernel_.setArg(1, tensors.places.size() * sizeof(cl_uint), tensors.places.data()), action);
    for (cl_uint i = 0; i < merged_buffers; ++i)
      check(kernel_.setArg(2 + i, sizeof(cl_mem), static_cast<const void*>(&tensors.buffers[i])), action);
    check(queue.enqueueNDRangeKernel(kernel_, cl::NullRange, cl::NDRange(work_items_), cl::NDRange(items_), nullptr,
                                     event),
          action);
  }

 private:
  struct Tensors {
    std::vector<cl_mem> buffers;  // Each once.
    std::vector<cl_uint> places;  // For each tensor, which of those it lies in and its offset.
  };

  Tensors gather() const {
    Tensors all;
    for (const BoundKernel* member : members_) {
      for (const auto& [memory, offset] : member->phase_tensors()) {
        const auto index = std::ranges::find(all.buffers, memory) - all.buffers.begin();
        if (index == std::ssize(all.buffers)) all.buffers.push_back(memory);
        all.places.insert(all.places.end(), {static_cast<cl_uint>(index), offset});
      }
    }
    return all;
  }

  static constexpr const char* action = "launch a merged kernel";

  cl::Kernel kernel_;
  std::vector<const BoundKernel*> members_;
  std::size_t work_items_;
  std::size_t items_;
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
