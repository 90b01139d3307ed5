// Builds programs once: equal sources share a program, and binaries are kept on disk for later runs.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/device/api.hpp"
#include "ingot/backends/opencl/device/cache_folder.hpp"
#include "ingot/backends/opencl/device/files.hpp"
#include "ingot/backends/opencl/lowering/launch.hpp"

namespace ingot::inline INGOT_ABI::opencl {

/// Where a network's programs came from.
struct BuildStatistics {
  int compiled = 0;    ///< Built from source.
  int loaded = 0;      ///< Read from the cache on disk.
  double seconds = 0;  ///< For both.
};

}  // namespace ingot::inline INGOT_ABI::opencl

namespace ingot::inline INGOT_ABI::detail::opencl {

using ingot::opencl::BuildStatistics;

/// FNV-1a, as decimal text.
inline std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return std::to_string(hash);
}

/// A file holds its whole key, a line with the binary's digest, and the binary. Drivers crash on damaged binaries, so
/// only one that matches in both is handed over.
class ProgramCache {
 public:
  /// An empty directory keeps nothing on disk.
  ProgramCache(cl::Context context, cl::Device device, std::filesystem::path directory,
               std::uintmax_t most_bytes = default_cache_bytes)
      : context_(std::move(context)),
        device_(std::move(device)),
        directory_(std::move(directory)),
        most_bytes_(most_bytes) {
    const cl::Platform platform = platform_of(device_);
    for (const std::string& line : {platform.getInfo<CL_PLATFORM_NAME>(), platform.getInfo<CL_PLATFORM_VENDOR>(),
                                    platform.getInfo<CL_PLATFORM_VERSION>(), device_.getInfo<CL_DEVICE_NAME>(),
                                    device_.getInfo<CL_DEVICE_VERSION>(), device_.getInfo<CL_DRIVER_VERSION>()}) {
      preamble_.append(line).append("\n");
    }
  }

  /// Fails with the build log if the source does not compile.
  const cl::Program& get(const Source& source) {
    std::string log;
    const cl::Program* program = try_get(source, log);
    if (program == nullptr) {
      std::vector<std::string> lines;
      std::istringstream text(log);
      for (std::string line; std::getline(text, line);) lines.push_back(line);
      fail(Error("could not build a kernel for " + device_.getInfo<CL_DEVICE_NAME>() + ":", lines));
    }
    return *program;
  }

  /// Null, with the reason in `log`, if the source does not compile.
  const cl::Program* try_get(const Source& source, std::string& log) {
    if (const auto known = programs_.find(source); known != programs_.end()) return &known->second;
    const auto start = std::chrono::steady_clock::now();
    const std::string key = preamble_ + source.options + "\n" + source.text + '\0';
    cl::Program program = load(key, source);
    if (program() != nullptr) {
      ++statistics_.loaded;
    } else {
      program = create<cl::Program>("create a program", context_, source.text, false);
      if (const cl_int status = build(program, source); status != CL_SUCCESS) {
        log = status_text(status) + "\nbuild log:\n" + program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_);
        return nullptr;
      }
      ++statistics_.compiled;
      store(key, program);
    }
    statistics_.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return &programs_.emplace(source, std::move(program)).first->second;
  }

  const BuildStatistics& statistics() const { return statistics_; }

 private:
  std::filesystem::path path_of(const std::string& key) const {
    return directory_ / digest(key).append(cached_program_suffix);
  }

  // The C functions report failure by status even where the user has turned the bindings' exceptions on.
  cl_int build(const cl::Program& program, const Source& source) const {
    return clBuildProgram(program(), 1, &device_(), source.options.c_str(), nullptr, nullptr);
  }

  cl::Program load(const std::string& key, const Source& source) const {
    std::error_code only_a_miss;
    const std::string contents = directory_.empty() ? "" : read_whole_file(path_of(key), only_a_miss);
    if (!contents.starts_with(key)) return {};
    const std::string_view entry = std::string_view(contents).substr(key.size());
    const std::size_t line_end = entry.find('\n');
    if (line_end == std::string_view::npos) return {};
    const std::string_view binary = entry.substr(line_end + 1);
    if (entry.substr(0, line_end) != digest(binary)) return {};
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl::Program program(clCreateProgramWithBinary(context_(), 1, &device_(), &size, &bytes, nullptr, nullptr));
    if (program() == nullptr || build(program, source) != CL_SUCCESS) return {};
    mark_as_used(path_of(key));
    return program;
  }

  void store(const std::string& key, const cl::Program& program) const {
    if (directory_.empty()) return;
    // The program was built for one device of its context, so at most one binary is not empty.
    for (const auto& bytes : program.getInfo<CL_PROGRAM_BINARIES>()) {
      const std::string binary(bytes.begin(), bytes.end());
      if (binary.empty()) continue;
      replace_file(path_of(key), std::string(key).append(digest(binary)).append("\n") + binary, false);
    }
    trim_cache(directory_, most_bytes_);
  }

  cl::Context context_;
  cl::Device device_;
  std::filesystem::path directory_;
  std::uintmax_t most_bytes_;
  std::string preamble_ = "ingot-opencl-program 2\n";
  std::map<Source, cl::Program> programs_;
  BuildStatistics statistics_;
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
