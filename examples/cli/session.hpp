// A network on back ends that are chosen at run time.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cli/backends.hpp"
#include "cli/progress.hpp"
#include "ingot/backends/cpu/runtime/thread_pool.hpp"
#include "ingot/backends/reference/reference.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "ingot/network/instance.hpp"
#include "ingot/optimizer/refusal.hpp"

namespace cli {

using Tensors = std::vector<ingot::TensorData>;

/// The named back ends, each once, up to the reference, which takes every layer.
inline std::vector<Backend> backends_named(const BackendNames& names, const Options& options) {
  std::vector<Backend> backends;
  for (auto name = names.begin(); name != names.end() && *name != "reference"; ++name) {
    if (std::find(names.begin(), name, *name) != name) continue;
    backends.push_back(*name == "cpu" ? cpu_backend(ingot::detail::precision_named(options.precision))
                                      : opencl_backend());
  }
  backends.push_back({.table = ingot::detail::backend_table<ingot::Reference>, .prepare = &ingot::Reference::prepare});
  return backends;
}

inline std::string joined(const BackendNames& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ",") + name;
  return text;
}

/// What `DynamicNetwork` is for a list of types.
class Session : public ingot::detail::Instance {
 public:
  Session(ingot::Plan plan, ingot::Weights weights, const Options& options, ingot::ThreadPool& pool)
      : Instance(load(std::move(plan), std::move(weights), options), {.executor = pool, .limits = limits_of(options)}) {
    seed(options.seed);
  }

  const ingot::Plan& plan() const { return loaded_plan(); }

  /// The OpenCL back end's state, or null if it was not asked for.
  ingot::DeviceInstance* device() {
    for (int i = 0; i < plan().backends.size(); ++i) {
      if (plan().backends[i].on_device) return &device_at(i);
    }
    return nullptr;
  }

  /// Copies in one tensor of the right type for each input, which takes its extents.
  void set_inputs(const Tensors& inputs) {
    for (int i = 0; i < plan().graph.input_count(); ++i) {
      set_input_shape(i, inputs[i].shape());
      std::ranges::copy(inputs[i].bytes(), static_cast<std::byte*>(port(ingot::Storage::input, i)));
    }
  }

  ingot::OutputRef input(int index) {
    return {info_of(ingot::Storage::input, index), port(ingot::Storage::input, index)};
  }

  void run_or_throw() {
    if (run() != ingot::Status::ok) throw ingot::Error("the model cannot run on these inputs: " + last_error());
  }

  void run_with_progress() {
    const Progress progress("Running");
    run_or_throw();
  }

  ingot::TensorRef output(int index) const {
    return {info_of(ingot::Storage::output, index), port(ingot::Storage::output, index)};
  }

 private:
  static ingot::RunLimits limits_of(const Options& options) {
    ingot::RunLimits limits;
    if (options.max_rounds > 0) limits.rounds = options.max_rounds;
    if (options.max_memory > 0) limits.growth_bytes = options.max_memory;
    return limits;
  }

  static std::shared_ptr<const ingot::detail::Program> load(ingot::Plan plan, ingot::Weights weights,
                                                            const Options& options) {
    if (const char* reason = ingot::detail::memory_refusal(plan)) throw ingot::Error(reason);
    const Progress progress("Preparing the layers", "OpenCL programs built");
    auto program = std::make_shared<ingot::detail::Program>();
    program->plan = std::make_shared<const ingot::Plan>(std::move(plan));
    program->open = &ingot::detail::any_open_support<Session>;
    BackendNames names;
    for (const ingot::PlannedBackend& backend : program->plan->backends) names.emplace_back(backend.name);
    const std::vector<Backend> backends = backends_named(names, options);
    std::vector<ingot::detail::PrepareKernel> by_backend;
    for (int i = 0; i < std::ssize(backends); ++i) {
      by_backend.push_back(backends[i].prepare);
      ingot::detail::LoadedBackend& loaded = program->backends.emplace_back();
      if (backends[i].load != nullptr) loaded.device = backends[i].load(*program->plan, i, options);
    }
    const auto by_node = ingot::detail::dynamic_kernels(program->plan->graph, by_backend);
    const ingot::WeightCache cache;  // Branches tend to have the same weights.
    ingot::detail::WeightStore* store = program->plan->is_open() ? &cache.store() : nullptr;
    if (const std::string fault = program->load(std::move(weights), by_node, store); !fault.empty())
      throw ingot::Error(fault);
    return program;
  }
};

}  // namespace cli
