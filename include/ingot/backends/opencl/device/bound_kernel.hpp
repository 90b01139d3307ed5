// A kernel with its arguments set, ready to be enqueued any number of times.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/device/api.hpp"
#include "ingot/backends/opencl/lowering/launch.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// Where a tensor lies on the device.
struct Place {
  cl::Memory memory;
  std::size_t offset = 0;  // In bytes.
};

/// The memory that a node's launches refer to.
struct Places {
  Place output;
  std::vector<Place> inputs;
  cl::Memory scratch;
  cl::Memory status = {};
};

/// A launch whose program is built and whose constants are on the device.
struct LoadedLaunch {
  Launch launch = {};  // Without its source and its constants' contents.
  cl::Program program = {};
  cl::Buffer constants = {};
  cl::Image2D image = {};
};

class BoundKernel {
 public:
  /// One with open extents launches nothing until it has been resized.
  BoundKernel(const LoadedLaunch& loaded, const Places& places, bool is_open = false)
      : kernel_(create<cl::Kernel>("create the kernel " + loaded.launch.kernel, loaded.program,
                                   loaded.launch.kernel.c_str())),
        action_("launch the kernel " + loaded.launch.kernel),
        loaded_(loaded),
        offsets_(loaded.launch.arguments.size()),
        extents_(loaded.launch.open.size(), -1) {
    if (!is_open) resize({});
    set_arguments(places);
  }

  /// Takes the values of the launch's open amounts, and then needs `set_arguments`. False for too many work items.
  bool resize(const FormulaValues& values) {
    const Launch& launch = loaded_.launch;
    const std::int64_t groups = value_in(values, launch.groups);
    if (groups > max_work_items / launch.items) return false;
    work_items_ = groups * launch.items;
    for (std::size_t i = 0; i < offsets_.size(); ++i) offsets_[i] = value_in(values, launch.arguments[i].offset);
    bool changed = false;
    for (std::size_t i = 0; i < extents_.size(); ++i) {
      const auto value = static_cast<cl_int>(values(launch.open[i]));
      changed = std::exchange(extents_[i], value) != value || changed;
    }
    if (launch.make_table && (changed || table_() == nullptr)) {
      table_ = {};
      std::vector<std::int32_t> table = launch.make_table(values);
      table_ = create<cl::Buffer>("allocate a table", kernel_.getInfo<CL_KERNEL_CONTEXT>(),
                                  cl_mem_flags{CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR}, table.size() * sizeof(cl_int),
                                  static_cast<void*>(table.data()));
    }
    return true;
  }

  void set_arguments(const Places& places) {
    if (work_items_ == 0) return;
    cl_uint index = 0;
    phase_tensors_.clear();
    for (std::size_t i = 0; i < offsets_.size(); ++i) {
      const Argument& argument = loaded_.launch.arguments[i];
      if (argument.kind == Argument::Kind::extents) {
        check(kernel_.setArg(index++, extents_.size() * sizeof(cl_int), extents_.data()), action_);
        continue;
      }
      const Place place = place_of(argument, places);
      check(kernel_.setArg(index++, sizeof(cl_mem), static_cast<const void*>(&place.memory())), action_);
      if (argument.kind == Argument::Kind::image || argument.kind == Argument::Kind::constant) continue;
      const std::uint64_t elements = place.offset / size_of(argument.type) + offsets_[i];
      if (elements > std::numeric_limits<cl_uint>::max()) {
        fail("the activations take too much device memory: a tensor of " + std::string(name_of(argument.type)) +
             " must start in the first " + std::to_string(4 * size_of(argument.type)) + " GiB");
      }
      check(kernel_.setArg(index++, static_cast<cl_uint>(elements)), action_);
      if (is_phase()) phase_tensors_.emplace_back(place.memory(), static_cast<cl_uint>(elements));
    }
  }

  /// As for a part of a concat that has no elements.
  bool is_empty() const { return work_items_ == 0; }
  const std::string& name() const { return loaded_.launch.kernel; }

  /// What a merged launch needs of it. The tensors are buffers with offsets in elements, as they were last set.
  bool is_phase() const { return loaded_.launch.phase.has_value(); }
  const cl::Buffer& constants() const { return loaded_.constants; }
  const std::vector<std::pair<cl_mem, cl_uint>>& phase_tensors() const { return phase_tensors_; }

  void enqueue(const cl::CommandQueue& queue, cl::Event* event = nullptr) const {
    const cl::NDRange group(loaded_.launch.items);
    check(queue.enqueueNDRangeKernel(kernel_, cl::NullRange, cl::NDRange(work_items_), group, nullptr, event), action_);
  }

 private:
  Place place_of(const Argument& argument, const Places& places) const {
    switch (argument.kind) {
      case Argument::Kind::input: return places.inputs[argument.index];
      case Argument::Kind::scratch: return {places.scratch};
      case Argument::Kind::status: return {places.status};
      case Argument::Kind::constant: return {loaded_.constants};
      case Argument::Kind::image: return {loaded_.image};
      case Argument::Kind::table: return {table_};
      default: return places.output;
    }
  }

  cl::Kernel kernel_;
  std::string action_;
  LoadedLaunch loaded_;
  std::size_t work_items_ = 0;
  std::vector<std::int64_t> offsets_;  // By argument.
  std::vector<cl_int> extents_;
  cl::Buffer table_;
  std::vector<std::pair<cl_mem, cl_uint>> phase_tensors_;
};

/// From the start of one finished command to the end of another, on a profiling queue.
inline double seconds_between(const cl::Event& first, const cl::Event& last) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  check(first.getProfilingInfo(CL_PROFILING_COMMAND_START, &start), "read a profiling event");
  check(last.getProfilingInfo(CL_PROFILING_COMMAND_END, &end), "read a profiling event");
  return static_cast<double>(end - start) * 1e-9;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
