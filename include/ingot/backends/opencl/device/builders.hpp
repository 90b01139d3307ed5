// Builds programs in other processes, since drivers such as NVIDIA's let only one thread of a process compile at a
// time.
#pragma once

#include <atomic>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/device/builder_process.hpp"
#include "ingot/backends/opencl/device/compiler.hpp"
#include "ingot/backends/opencl/device/devices.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// The first message each way. A builder of another version stops there.
INGOT_HIDDEN inline constexpr std::string_view builder_greeting = "ingot-opencl-builder 1\n";

/// Deals sources out to builders, and to the caller, as each comes free.
class BuilderPool {
 public:
  BuilderPool(const std::vector<std::string>& command, int processes, const std::string& compiler,
              std::span<const Source* const> sources)
      : sources_(sources), binaries_(sources.size()) {
    for (int i = 0; i < processes; ++i) {
      BuilderProcess& process = processes_.emplace_back(command);
      if (process.channel.socket >= 0)
        process.thread = std::thread([this, &process, compiler] { feed(process, compiler); });
    }
  }

  /// The next for the caller to build, or null.
  const Source* take_source() {
    const std::size_t index = next_++;
    return index < sources_.size() ? sources_[index] : nullptr;
  }

  /// How many the builders have finished.
  int built() const { return built_; }

  /// Once all are taken: by source, the binaries from the builders. The others are empty.
  std::vector<std::string> finish() {
    for (BuilderProcess& process : processes_) {
      if (!process.is_ready) process.hang_up();
      if (process.thread.joinable()) process.thread.join();
    }
    return std::move(binaries_);
  }

 private:
  void feed(BuilderProcess& process, const std::string& compiler) {
    const Channel& channel = process.channel;
    channel.send(std::string(builder_greeting) + compiler);
    if (channel.receive() != builder_greeting) return;
    process.is_ready = true;
    for (std::size_t index = next_++; index < sources_.size(); index = next_++) {
      const Source& source = *sources_[index];
      channel.send(source.text);
      channel.send(source.options);
      channel.send(source.for_hopper ? "sm_90a" : "");
      binaries_[index] = channel.receive().value_or("");
      if (binaries_[index].empty()) break;
      ++built_;
    }
    process.hang_up();
  }

  std::span<const Source* const> sources_;
  std::vector<std::string> binaries_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<int> built_ = 0;
  std::list<BuilderProcess> processes_;  // Last, so that their threads end first.
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl

namespace ingot::inline INGOT_ABI::opencl {

/// What the program that `Options::builder` names must call. It builds for its parent process, until that has no more.
inline void serve_builds() {
  using namespace detail::opencl;
  const Channel channel{.socket = 0};  // The standard input.
  const std::optional<std::string> wanted = channel.receive();
  if (!wanted) detail::fail("a builder takes its work from the process that started it as `Options::builder`");
  for (const cl::Device& device : devices()) {
    if (*wanted != std::string(builder_greeting) + describe_compiler(device)) continue;
    const Compiler compiler(create<cl::Context>("open the OpenCL device", device, nullptr, nullptr, nullptr), device);
    channel.send(builder_greeting);
    while (const std::optional<std::string> text = channel.receive()) {
      const Source source{*text, channel.receive().value_or(""), channel.receive() == "sm_90a"};
      std::string log;  // The parent builds it again, and reports that.
      const cl::Program program = compiler.compile(source, log);
      channel.send(program() != nullptr ? binary_of(program) : "");
    }
    return;
  }
}

}  // namespace ingot::inline INGOT_ABI::opencl
