// The OpenCL back end, its tuner and its devices.
#include "ingot/opencl.hpp"

#include <filesystem>
#include <iostream>
#include <memory>
#include <string>

#include "cli/backends.hpp"
#include "cli/progress.hpp"

namespace cli {
namespace {

using OpenCl = ingot::OpenCl<>;

cl::Device chosen_device(const Options& options) {
  return options.device.empty() ? ingot::opencl::default_device() : ingot::opencl::find_device(options.device);
}

OpenCl::Options device_options(const Options& options) {
  using ingot::opencl::Precision;
  return {.device = chosen_device(options), .precision = options.precision == "f16" ? Precision::f16 : Precision::f32};
}

std::unique_ptr<ingot::DeviceProgram> load(const ingot::Plan& plan, int index, const Options& options) {
  OpenCl::Options chosen = device_options(options);
  if (std::filesystem::exists("/proc/self/exe")) chosen.builder = {"/proc/self/exe", "serve-builds"};
  chosen.on_build = Progress::count;
  return std::make_unique<OpenCl::Program>(plan, index, chosen);
}

}  // namespace

Backend opencl_backend() { return {.table = ingot::detail::backend_table<OpenCl>, .load = load}; }

std::string opencl_device_name(ingot::DeviceInstance& device) {
  return static_cast<OpenCl::Instance&>(device).device().getInfo<CL_DEVICE_NAME>();
}

void make_opencl_resident(ingot::DeviceInstance& device, const ingot::Plan& plan, ingot::Inputs inputs) {
  auto& instance = static_cast<OpenCl::Instance&>(device);
  const auto buffer = [&](cl_mem_flags flags, const ingot::TensorRef& tensor) {
    return ingot::detail::opencl::create<cl::Buffer>("allocate a buffer", instance.context(), flags,
                                                     tensor.info.bytes(), const_cast<void*>(tensor.data));
  };
  // Binding refuses a tensor that the host needs, which then stays where it is.
  const auto bound = [](const auto& bind) {
    try {
      bind();
      return true;
    } catch (const ingot::Error&) {
      return false;
    }
  };
  for (int i = 0; i < plan.graph.input_count(); ++i) {
    const cl::Buffer input = buffer(CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, inputs[i]);
    if (!bound([&] { instance.bind_input(i, input); })) std::cerr << "ingot: input " << i << " stays on the host\n";
  }
  for (int i = 0; i < plan.graph.output_count(); ++i) {
    const cl::Buffer output = buffer(CL_MEM_READ_WRITE, {plan.graph[plan.graph.outputs[i].node].info});
    if (!bound([&] { instance.bind_output(i, output); })) std::cerr << "ingot: output " << i << " stays on the host\n";
  }
}

void tune_opencl(const ingot::Plan& plan, const Options& options) {
  using ingot::opencl::Effort;
  const Effort effort = options.effort == "quick"    ? Effort::quick
                        : options.effort == "normal" ? Effort::normal
                                                     : Effort::exhaustive;
  const std::filesystem::path file = ingot::opencl::default_tuning_file();
  if (file.empty())
    throw ingot::Error("there is nowhere to keep the results; set INGOT_OPENCL_TUNING to a file's name");
  const ingot::opencl::TuningReport report =
      ingot::opencl::tune(plan, device_options(options), {.effort = effort, .progress = &std::cerr});
  if (report.layers.empty()) {
    std::cout << "No layer of this model has anything to tune\n";
  } else {
    std::cout << "Tuned " << report.layers.size() << " shapes of layer on " << ingot::detail::printable(report.device)
              << " into " << ingot::detail::printable(file.string()) << "\n";
  }
}

void serve_builds() { ingot::opencl::serve_builds(); }

void list_opencl_devices() {
  const std::vector<cl::Device> devices = ingot::opencl::devices();
  if (devices.empty()) std::cout << "opencl: no device; install the GPU's OpenCL driver, or PoCL to use the CPU\n";
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const cl::Device& device = devices[i];
    std::cout << "opencl " << i << ": " << ingot::detail::printable(device.getInfo<CL_DEVICE_NAME>()) << ", "
              << device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>() << " compute units, "
              << (device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>() >> 20) << " MiB, driver "
              << device.getInfo<CL_DRIVER_VERSION>() << "\n";
  }
}

}  // namespace cli
