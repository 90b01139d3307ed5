// Runs a case under a chosen precision and configuration.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "backends/opencl/run_on_device.hpp"
#include "support/catch.hpp"

namespace testing::forced {

using ingot::opencl::Configuration;

inline constexpr Configuration warp{.m0 = 2, .k0 = 32, .group_n = 4, .stages = 2, .tensor_cores = true};
inline constexpr Configuration sliced{
    .m0 = 4, .n0 = 8, .k0 = 32, .group_n = 4, .group_k = 2, .stages = 3, .tensor_cores = true};
inline constexpr Configuration two_splits{
    .m0 = 2, .k0 = 32, .group_m = 16, .stages = 2, .splits = 2, .tensor_cores = true};
inline constexpr Configuration dotted{.m0 = 3, .k0 = 8, .dot_product = true};

constexpr Configuration fused(Configuration configuration) {
  configuration.fuse_depthwise = true;
  return configuration;
}

inline ingot::opencl::Options options_for(ingot::opencl::Precision precision,
                                          const std::optional<Configuration>& configuration = {}) {
  ingot::opencl::Options options = device_options();
  options.precision = precision;
  options.configuration = configuration;
  return options;
}

/// Whether some launch runs under the options' configuration.
inline bool has_forced(const std::vector<ingot::opencl::LaunchInfo>& launches) {
  return std::ranges::any_of(launches, [](const auto& launch) {
    return launch.choice && launch.choice->origin == ingot::opencl::Origin::options;
  });
}

/// `launches` is how many there must be, if that matters.
inline double error_of(const Case& given, const ingot::opencl::Options& options, std::size_t launches = 0) {
  const DeviceRun run = run_on_device(given, options);
  if (options.configuration) REQUIRE(has_forced(run.launches));
  if (launches > 0) CHECK(run.launches.size() == launches);
  return relative_error(run.outputs, run_reference(given));
}

/// A tensor between two kernels, which is where halves are stored.
inline ingot::NodeId inner(CaseBuilder& builder, ingot::NodeId x) {
  return builder.add(ingot::Pad{{0, 0, 0, 0}, {0, 1, 0, 0}, 0, ingot::PadMode::edge}, {x});
}

}  // namespace testing::forced
