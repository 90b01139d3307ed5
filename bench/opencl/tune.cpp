// Tunes workloads on the default OpenCL device, and updates the tuning file that later runs load.
#include <exception>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "ingot/network/dynamic/dynamic_network.hpp"
#include "ingot/opencl.hpp"
#include "workloads.hpp"

int main(int count, char** values) try {
  using ingot::opencl::Effort;
  const std::map<std::string, Effort> efforts{
      {"--quick", Effort::quick}, {"--normal", Effort::normal}, {"--exhaustive", Effort::exhaustive}};
  ingot::opencl::TuningOptions tuning{.progress = &std::cerr};
  ingot::opencl::Options options;
  bool print_rows = false;
  bool understood = true;
  std::vector<ingot::Plan> plans;
  for (const std::string& argument : std::vector<std::string>(values + 1, values + count)) {
    if (efforts.contains(argument)) {
      tuning.effort = efforts.at(argument);
    } else if (argument == "--f16") {
      options.precision = ingot::opencl::Precision::f16;
    } else if (argument == "--rows") {
      print_rows = true;
    } else if (argument.starts_with('-')) {
      understood = false;
    } else {
      plans.push_back(ingot::DynamicNetwork<ingot::OpenCl<>>::make_plan(workload(argument)));
    }
  }
  if (!understood || plans.empty()) {
    std::cerr << "Usage: bench_opencl_tune [--quick | --normal | --exhaustive] [--f16] [--rows] WORKLOAD...\n"
                 "A workload is such as resnet50:1. --rows prints the winners as rows for the built-in table.\n";
    return 2;
  }

  options.device = ingot::opencl::default_device();
  std::cerr << "Tuning on " << options.device.getInfo<CL_DEVICE_NAME>() << " into "
            << ingot::opencl::default_tuning_file() << "\n";
  ingot::opencl::TuningReport all;
  for (const ingot::Plan& plan : plans) {
    ingot::opencl::TuningReport report = ingot::opencl::tune(plan, options, tuning);
    report.layers.insert(report.layers.begin(), all.layers.begin(), all.layers.end());
    all = report;
  }
  if (print_rows) ingot::opencl::print_table_rows(std::cout, all);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
