// The device that the OpenCL tests run on, kept apart from the user's cache and tuning file.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <string>

#include "ingot/opencl.hpp"

namespace testing {

/// All tests share one context, as a GPU takes long to open.
inline ingot::opencl::Options device_options() {
  static const auto* const options = [] {
    const cl::Device device = ingot::opencl::default_device();
    std::cout << "OpenCL device: " << device.getInfo<CL_DEVICE_NAME>() << "\n";
    return new ingot::opencl::Options{
        .device = device, .context = cl::Context(device), .cache_directory = "", .tuning_file = ""};
  }();
  return *options;
}

/// INGOT_OPENCL_TEST_ROUNDS multiplies the number of random cases.
inline unsigned draws(unsigned each_round) {
  const char* rounds = std::getenv("INGOT_OPENCL_TEST_ROUNDS");
  return each_round * (rounds != nullptr ? std::stoul(rounds) : 1);
}

/// A new folder that is removed with all in it.
class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  std::filesystem::path write(const std::string& name, const std::string& contents) const {
    std::ofstream(path_ / name, std::ios::binary) << contents;
    return path_ / name;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("ingot-opencl-" + std::to_string(std::random_device()()));
};

}  // namespace testing
