// An opened device: what it is, what it can do, and memory on it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <utility>

#include "ingot/backends/opencl/identity.hpp"
#include "ingot/backends/opencl/kernels/local_copy.hpp"
#include "ingot/backends/opencl/legality.hpp"
#include "ingot/backends/opencl/program_cache.hpp"
#include "ingot/backends/opencl/recipes/specialisation.hpp"

namespace ingot::detail::opencl {

class Target {
 public:
  /// Makes a context of its own if `given_context` is null.
  Target(cl::Device chosen, const cl::Context& given_context, const std::filesystem::path& cache_directory)
      : device(std::move(chosen)),
        context(given_context() != nullptr
                    ? given_context
                    : create<cl::Context>("open the OpenCL device", device, nullptr, nullptr, nullptr)),
        name(device.getInfo<CL_DEVICE_NAME>()),
        identity(identify(name, device.getInfo<CL_DEVICE_VENDOR>(),
                          (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0)),
        shares_host_memory(device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() == CL_TRUE),
        programs(context, device, cache_directory) {
    const auto capped = [](std::size_t value) { return static_cast<int>(std::min<std::size_t>(value, 1 << 30)); };
    limits.work_group_size = capped(
        std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(), device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>()[0]));
    limits.local_bytes = capped(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
    limits.compute_units = capped(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
    if (device.getInfo<CL_DEVICE_IMAGE_SUPPORT>() == CL_TRUE) {
      limits.image_width = capped(device.getInfo<CL_DEVICE_IMAGE2D_MAX_WIDTH>());
      limits.image_height = capped(device.getInfo<CL_DEVICE_IMAGE2D_MAX_HEIGHT>());
    }
    limits.async_copy = identity.vendor == Vendor::nvidia && probe_async_copy();
  }

  cl::CommandQueue make_queue(bool profiling) const {
    const cl_command_queue_properties properties = profiling ? CL_QUEUE_PROFILING_ENABLE : 0;
    return create<cl::CommandQueue>("create a command queue", context, device, properties);
  }

  /// Filled from `contents` if that is given.
  cl::Buffer allocate(std::size_t bytes, const std::string& purpose, const void* contents = nullptr) const {
    const std::string action = "allocate " + std::to_string(bytes) + " bytes for " + purpose + " on " + name;
    if (const cl_ulong most = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(); bytes > most) {
      fail("could not " + action + ": its memory allows at most " + std::to_string(most) + " bytes in one buffer");
    }
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents != nullptr ? CL_MEM_COPY_HOST_PTR : 0);
    return create<cl::Buffer>(action, context, flags, std::max(bytes, sizeof(float)), const_cast<void*>(contents));
  }

  /// The recipe's packed weights as a buffer or an image; null if it has none.
  cl::Memory upload_weights(const Recipe& recipe) const {
    if (recipe.weights.empty()) return {};
    if (!recipe.weight_image) return allocate(recipe.weights.size() * sizeof(float), "weights", recipe.weights.data());
    return create<cl::Image2D>(
        "allocate an image of weights on " + name, context, cl_mem_flags{CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR},
        cl::ImageFormat(CL_RGBA, CL_FLOAT), std::size_t{weight_image_width},
        recipe.weights.size() / 4 / weight_image_width, std::size_t{0}, const_cast<float*>(recipe.weights.data()));
  }

  cl::Device device;
  cl::Context context;
  std::string name;
  Identity identity;
  bool shares_host_memory;
  Limits limits;
  ProgramCache programs;

 private:
  /// Whether `cp.async` as inline PTX builds, and then does what the kernels rely on.
  bool probe_async_copy() {
    const Launch probe =
        Specialisation(1, 1, 1, {}).define("ASYNC_COPY", 1).launch("", {local_copy_source, copy_probe_source}, 1);
    std::string log;
    const cl::Program* program = programs.try_get(probe.source, log);
    if (program == nullptr) return false;
    std::array<float, 8> data{1, 2, 3, 4, 5, 6, 7, 8};
    const cl::Buffer buffer = allocate(sizeof(data), "a probe", data.data());
    const cl::CommandQueue queue = make_queue(false);
    cl::Kernel kernel(*program, "copy_probe");
    return kernel.setArg(0, buffer) == CL_SUCCESS &&
           queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1, 1) == CL_SUCCESS &&
           queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof(data), data.data()) == CL_SUCCESS &&
           data == std::array<float, 8>{5, 6, 7, 8, 2, 0, 0, 0};
  }
};

}  // namespace ingot::detail::opencl
