// What a user can choose about the OpenCL back end when a network is prepared.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ingot/backends/opencl/device/api.hpp"
#include "ingot/backends/opencl/device/cache_folder.hpp"
#include "ingot/backends/opencl/device/files.hpp"
#include "ingot/backends/opencl/tuning/configuration.hpp"

namespace ingot::inline INGOT_ABI::opencl {

/// Pass it to `prepare`. Each OpenCL object that is left null follows from those that are given.
struct Options {
  cl::Device device = {};       ///< By default the queue's, the context's first, or `default_device()`.
  cl::Context context = {};     ///< By default the queue's, or a new one.
  cl::CommandQueue queue = {};  ///< An in-order queue for all instances. By default each makes its own.
  /// Where built programs are kept. Empty keeps none.
  std::filesystem::path cache_directory = detail::opencl::default_cache_directory();
  /// The tuner's file. By default `default_tuning_file()`. Empty reads none. One that is named, here or in the
  /// environment, must exist and be for the device.
  std::optional<std::filesystem::path> tuning_file = {};
  /// Overrides the file and the table for every layer that it is legal for.
  std::optional<Configuration> configuration = {};
  Precision precision = Precision::f32;
  /// The bound on `cache_directory`. The programs that were used least recently go first.
  std::uintmax_t cache_bytes = detail::opencl::default_cache_bytes;
  /// A program and its arguments, such as `{"ingot", "serve-builds"}`, that calls `serve_builds`. Copies of it then
  /// build side by side, which threads cannot where a driver has one lock for its compiler. Windows ignores it.
  std::vector<std::string> builder = {};
  /// Is told during `prepare` how many programs have been compiled, each time that grows.
  std::function<void(int)> on_build = {};
  /// False leaves out every special instruction, so that only plain OpenCL C runs.
  bool special_instructions = true;
};

/// INGOT_OPENCL_TUNING, or else ingot/opencl-tuning.txt in the user's configuration folder. Empty if there is none.
inline std::filesystem::path default_tuning_file() {
  return detail::opencl::user_path(detail::opencl::tuning_file_variable, "XDG_CONFIG_HOME", ".config",
                                   "ingot/opencl-tuning.txt");
}

}  // namespace ingot::inline INGOT_ABI::opencl
