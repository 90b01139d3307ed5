// The back ends as values, so that a command line can order them and each is compiled in a source of its own.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "ingot/backend/backend.hpp"
#include "ingot/backend/precision.hpp"

namespace cli {

struct Backend {
  ingot::detail::BackendTable table = {};
  ingot::detail::PrepareKernel prepare = nullptr;  ///< For a back end on the host.
  std::unique_ptr<ingot::DeviceProgram> (*load)(const ingot::Plan& plan, int index, const Options& options) = nullptr;
};

/// The CPU back end for one instruction set.
struct CpuLevel {
  const char* name = "";
  const char* (*refusal)() = nullptr;  ///< Nothing else may be called unless this gives null.
  Backend by_precision[3] = {};
};

using BackendNames = std::vector<std::string>;

/// Without `optimize`, each layer runs as it was recorded.
ingot::Plan make_plan(ingot::Graph graph, const BackendNames& names, const Options& options = {}, bool optimize = true);

/// For the best level that this CPU has.
Backend cpu_backend(ingot::Precision precision = ingot::Precision::f32);
std::string cpu_instruction_set();

void list_opencl_devices();
Backend opencl_backend();
std::string opencl_device_name(ingot::DeviceInstance& device);
/// Leaves in device memory, from now on, each input and output that can stay there.
void make_opencl_resident(ingot::DeviceInstance& device, const ingot::Plan& plan, ingot::Inputs inputs);
void tune_opencl(const ingot::Plan& plan, const Options& options);

}  // namespace cli
