// Runs a case on the test device, after a run that fills the device's memory with NaN.
#pragma once

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <vector>

#include "backends/opencl/device.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/run.hpp"

namespace testing {

using DeviceNet = ingot::DynamicNetwork<ingot::OpenCl<>>;

struct DeviceRun {
  Outputs outputs;
  std::vector<ingot::opencl::LaunchInfo> launches;
  ingot::opencl::BuildStatistics builds;
};

/// The first run has NaN for all inputs, so whatever a kernel takes from an earlier run shows, even times zero.
inline DeviceRun run_on_device(const Case& given, const ingot::opencl::Options& options = device_options(),
                               const ingot::PlanOptions& plan = {}) {
  DeviceNet net(DeviceNet::prepare(given.graph, given.weights, options, plan));
  for (int i = 0; i < net.input_count(); ++i) std::ranges::fill(net.input(i), std::numeric_limits<float>::quiet_NaN());
  net.run();
  for (int i = 0; i < net.input_count(); ++i) std::ranges::copy(given.inputs[i], net.input(i).begin());
  if (net.run() != ingot::Status::ok) throw std::runtime_error("the run failed");
  DeviceRun run;
  for (int i = 0; i < net.output_count(); ++i) run.outputs.emplace_back(net.output(i).begin(), net.output(i).end());
  if (net.plan().steps_on("opencl") > 0) {
    run.launches = net.device<ingot::OpenCl<>>().launches();
    run.builds = net.device<ingot::OpenCl<>>().build_statistics();
  }
  return run;
}

}  // namespace testing
