// A kernel with its arguments set, ready to be enqueued any number of times.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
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

  Place place(const Argument& argument, const Places& places) const {
    const std::size_t offset = argument.index * size_of(argument.type);
    switch (argument.kind) {
      case Argument::Kind::input: return places.inputs[argument.index];
      case Argument::Kind::scratch: return {places.scratch, offset};
      case Argument::Kind::status: return {places.status};
      case Argument::Kind::constant: return {constants};
      case Argument::Kind::image: return {image};
      default: return {places.output.memory, places.output.offset + offset};
    }
  }
};

class BoundKernel {
 public:
  BoundKernel(const LoadedLaunch& loaded, const Places& places)
      : kernel_(create<cl::Kernel>("create the kernel " + loaded.launch.kernel, loaded.program,
                                   loaded.launch.kernel.c_str())),
        action_("launch the kernel " + loaded.launch.kernel),
        global_(static_cast<std::size_t>(loaded.launch.groups * loaded.launch.items)),
        local_(static_cast<std::size_t>(loaded.launch.items)),
        loaded_(loaded) {
    set_arguments(places);
  }

  void set_arguments(const Places& places) {
    cl_uint index = 0;
    for (const Argument& argument : loaded_.launch.arguments) {
      const Place place = loaded_.place(argument, places);
      check(kernel_.setArg(index++, sizeof(cl_mem), static_cast<const void*>(&place.memory())), action_);
      if (argument.kind == Argument::Kind::image || argument.kind == Argument::Kind::constant) continue;
      const std::size_t elements = place.offset / size_of(argument.type);
      if (elements > std::numeric_limits<cl_uint>::max()) {
        fail("the activations take too much device memory: a tensor of " + std::string(name_of(argument.type)) +
             " must start in the first " + std::to_string(4 * size_of(argument.type)) + " GiB");
      }
      check(kernel_.setArg(index++, static_cast<cl_uint>(elements)), action_);
    }
  }

  void enqueue(const cl::CommandQueue& queue, cl::Event* event = nullptr) const {
    check(queue.enqueueNDRangeKernel(kernel_, cl::NullRange, global_, local_, nullptr, event), action_);
  }

 private:
  cl::Kernel kernel_;
  std::string action_;
  cl::NDRange global_;
  cl::NDRange local_;
  LoadedLaunch loaded_;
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
