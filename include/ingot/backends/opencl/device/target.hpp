// An opened device: what it is, what it can do, and memory on it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "ingot/backends/opencl/device/bound_kernel.hpp"
#include "ingot/backends/opencl/device/identity.hpp"
#include "ingot/backends/opencl/device/probes.hpp"
#include "ingot/backends/opencl/device/program_cache.hpp"
#include "ingot/backends/opencl/tuning/legality.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

class Target {
 public:
  /// Makes a context of its own if `given_context` is null.
  Target(cl::Device chosen, const cl::Context& given_context, const std::filesystem::path& cache_directory,
         std::uintmax_t cache_bytes, bool special_instructions)
      : device(std::move(chosen)),
        context(given_context() != nullptr
                    ? given_context
                    : create<cl::Context>("open the OpenCL device", device, nullptr, nullptr, nullptr)),
        name(device.getInfo<CL_DEVICE_NAME>()),
        identity(identify(name, device.getInfo<CL_DEVICE_VENDOR>(),
                          (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0)),
        shares_host_memory(device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() == CL_TRUE),
        has_nvidia_driver(platform_of(device).getInfo<CL_PLATFORM_VENDOR>().starts_with("NVIDIA")),
        programs(context, device, cache_directory, cache_bytes) {
    require_suitable_device();
    const auto capped = [](std::size_t value) { return static_cast<int>(std::min<std::size_t>(value, 1 << 30)); };
    limits.work_group_size = capped(
        std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(), device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>()[0]));
    // A CPU offers megabytes, but has no stack for the private arrays that go with such tiles.
    limits.local_bytes = std::min(capped(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()), 256 * 1024);
    limits.is_cpu = identity.family == Family::cpu;
    limits.compute_units = capped(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
    if (device.getInfo<CL_DEVICE_IMAGE_SUPPORT>() == CL_TRUE) {
      limits.image_width = capped(device.getInfo<CL_DEVICE_IMAGE2D_MAX_WIDTH>());
      limits.image_height = capped(device.getInfo<CL_DEVICE_IMAGE2D_MAX_HEIGHT>());
    }
    if (special_instructions) probe();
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
    return create<cl::Buffer>(action, context, flags, std::max<std::size_t>(bytes, 1), const_cast<void*>(contents));
  }

  /// As it is built for this device.
  Source source_of(const Launch& launch) const {
    Source source = launch.source;
    if (limits.tensor_cores) source.text.insert(0, "#define INLINE_PTX 1\n");
    return source;
  }

  /// Builds a launch's kernel, and gives its work-group size if it can run, or else a smaller one to try. What its
  /// registers and local memory allow is only known now.
  int largest_group(const Launch& launch) {
    // NVIDIA's compiler fits a kernel to its required size or fails, while its driver answers 256 for all of them.
    if (has_nvidia_driver) return launch.items;
    const auto kernel = create<cl::Kernel>("create the kernel " + launch.kernel, build(launch), launch.kernel.c_str());
    if (kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device) > device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()) {
      return launch.items / 2;
    }
    return static_cast<int>(
        std::min<std::size_t>(launch.items, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device)));
  }

  /// Builds a launch's program, and puts its constants on the device.
  LoadedLaunch load(Launch launch) {
    LoadedLaunch loaded{.program = build(launch)};
    launch.source.text = std::string();
    for (Argument& argument : launch.arguments) {
      const TensorData contents = std::exchange(argument.contents, {});
      if (argument.kind == Argument::Kind::image) loaded.image = upload_image(contents);
      if (argument.kind == Argument::Kind::constant && !launch.shares_constants)
        loaded.constants = allocate(contents.bytes().size(), "weights", contents.bytes().data());
    }
    loaded.launch = std::move(launch);
    return loaded;
  }

  cl::Device device;
  cl::Context context;
  std::string name;
  Identity identity;
  bool shares_host_memory;
  bool has_nvidia_driver;  // Mesa and PoCL also drive NVIDIA's GPUs, under their names.
  Limits limits;
  ProgramCache programs;

 private:
  /// Devices of the embedded profile may lack some of this.
  void require_suitable_device() const {
    const std::string language = device.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
    if (language.starts_with("OpenCL C 1.0") || language.starts_with("OpenCL C 1.1")) {
      fail(name + " has " + language + ", and the kernels need 1.2");
    }
    if (device.getInfo<CL_DEVICE_ENDIAN_LITTLE>() != CL_TRUE) fail(name + " is not little-endian, as the kernels need");
    constexpr cl_device_fp_config needed = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    if ((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & needed) != needed) {
      fail(name + " lacks infinities, NaN or rounding to nearest, which the kernels need");
    }
  }

  const cl::Program& build(const Launch& launch) {
    // A buffer and its offset, or that offset's padding.
    const std::size_t bytes = launch.arguments.size() * 2 * device.getInfo<CL_DEVICE_ADDRESS_BITS>() / 8 +
                              launch.open.size() * sizeof(cl_int);
    if (const std::size_t most = device.getInfo<CL_DEVICE_MAX_PARAMETER_SIZE>(); bytes > most) {
      fail("the kernel " + launch.kernel + " has " + std::to_string(bytes) + " bytes of arguments, and " + name +
           " allows " + std::to_string(most));
    }
    return programs.get(source_of(launch));
  }

  cl::Image2D upload_image(const TensorData& weights) const {
    const cl::ImageFormat format(CL_RGBA, weights.info().type == ElementType::f16 ? CL_HALF_FLOAT : CL_FLOAT);
    return create<cl::Image2D>("allocate an image of weights on " + name, context,
                               cl_mem_flags{CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR}, format,
                               std::size_t{weight_image_width}, weights.info().size() / 4 / weight_image_width,
                               std::size_t{0}, const_cast<void*>(weights.ref().data));
  }

  void probe() {
    const Probes probes(context, device, programs);
    limits.async_copy = has_nvidia_driver && probes.async_copy();
    limits.tensor_cores = limits.async_copy && probes.tensor_cores();
    limits.warp_groups = limits.tensor_cores && identity.family == Family::hopper && probes.warp_groups();
    const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
    const auto offers = [&](const char* extension) { return extensions.find(extension) != std::string::npos; };
    const DotInstruction offered = has_nvidia_driver                           ? DotInstruction::nvidia
                                   : offers("cl_arm_integer_dot_product_int8") ? DotInstruction::arm
                                   : offers("cl_khr_integer_dot_product")      ? DotInstruction::khronos
                                                                               : DotInstruction::none;
    if (offered != DotInstruction::none && probes.dot_product(offered)) limits.dot_instruction = offered;
    limits.half_sums = offers("cl_khr_fp16") && probes.half_sums();
    const bool is_version_2 = device.getInfo<CL_DEVICE_VERSION>().starts_with("OpenCL 2");
    const SubGroups shuffles = offers("cl_intel_subgroups")         ? SubGroups::intel
                               : !offers("cl_khr_subgroup_shuffle") ? SubGroups::none
                               : is_version_2                       ? SubGroups::khronos_2
                                                                    : SubGroups::khronos_3;
    if (shuffles != SubGroups::none && probes.sub_groups(shuffles, plain_group_size(limits)))
      limits.sub_groups = shuffles;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
