// A kernel with its arguments set, ready to be enqueued any number of times.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ingot/backends/opencl/api.hpp"
#include "ingot/backends/opencl/recipes/recipe.hpp"

namespace ingot::detail::opencl {

/// Where a tensor lies on the device.
struct Place {
  cl::Memory memory;
  cl_uint offset = 0;  // In floats.

  std::size_t bytes_in() const { return offset * sizeof(float); }
};

/// The memory that a node's launches refer to.
struct Places {
  Place output;
  std::vector<Place> inputs;
  cl::Memory weights;
  cl::Memory scratch;

  Place operator[](Argument argument) const {
    switch (argument.kind) {
      case Argument::Kind::input: return inputs[argument.index];
      case Argument::Kind::weights: return {weights};
      case Argument::Kind::scratch: return {scratch, static_cast<cl_uint>(argument.index)};
      default: return {output.memory, output.offset + argument.index};
    }
  }
};

class BoundKernel {
 public:
  BoundKernel(const cl::Program& program, const Launch& launch, const Places& places)
      : kernel_(create<cl::Kernel>("create the kernel " + launch.kernel, program, launch.kernel.c_str())),
        action_("launch the kernel " + launch.kernel),
        global_(static_cast<std::size_t>(launch.groups * launch.items)),
        local_(static_cast<std::size_t>(launch.items)),
        arguments_(launch.arguments) {
    set_arguments(places);
  }

  void set_arguments(const Places& places) {
    cl_uint index = 0;
    for (const Argument argument : arguments_) {
      const Place place = places[argument];
      check(kernel_.setArg(index++, sizeof(cl_mem), static_cast<const void*>(&place.memory())), action_);
      if (place.memory.getInfo<CL_MEM_TYPE>() == CL_MEM_OBJECT_BUFFER) {
        check(kernel_.setArg(index++, place.offset), action_);
      }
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
  std::vector<Argument> arguments_;
};

/// From the start of one finished command to the end of another, on a profiling queue.
inline double seconds_between(const cl::Event& first, const cl::Event& last) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  check(first.getProfilingInfo(CL_PROFILING_COMMAND_START, &start), "read a profiling event");
  check(last.getProfilingInfo(CL_PROFILING_COMMAND_END, &end), "read a profiling event");
  return static_cast<double>(end - start) * 1e-9;
}

}  // namespace ingot::detail::opencl
