// The device that the OpenCL tests run on, kept apart from the user's cache and tuning file.
#pragma once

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

/// A half has 11 bits, so each of the few roundings on a case's way costs up to 5e-4.
inline constexpr double half_tolerance = 4e-3;

inline std::string contents_of(const std::filesystem::path& path) {
  std::error_code error;
  const std::string contents = ingot::detail::opencl::read_whole_file(path, error);
  return error ? "no file: " + error.message() : contents;
}

/// A new folder that is removed with all in it. Its name has spaces.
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
      std::filesystem::temp_directory_path() / ("ingot opencl " + std::to_string(std::random_device()()));
};

}  // namespace testing
