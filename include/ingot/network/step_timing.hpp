// Times each step of an instance.
#pragma once

#include <algorithm>
#include <chrono>

#include "ingot/network/step_table.hpp"
#include "ingot/report/profile.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Runs the steps once, and appends the seconds of each to its list.
inline void timed_run(StepTable& table, List<List<double>>& times) {
  const auto require = [](Status status) {
    if (status != Status::ok) fail("the network refused its inputs while it was profiled");
  };
  const auto steps = table.steps();
  for (int i = 0; i < times.size(); ++i) {
    if (steps[i].device == nullptr) require(table.wait());
    const auto start = std::chrono::steady_clock::now();
    require(table.execute(steps[i]));
    times[i].push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  require(table.wait());
  for (int i = 0; i < times.size(); ++i) {
    if (steps[i].device != nullptr) times[i].back() = steps[i].device->seconds(steps[i].id);
  }
}

/// The median time of each step over several runs.
inline Profile profile_steps(StepTable& table, int runs) {
  List<List<double>> times(static_cast<int>(table.steps().size()), {});
  table.set_profiling(true);
  for (int i = 0; i < runs; ++i) timed_run(table, times);
  table.set_profiling(false);
  Profile result;
  for (int i = 0; i < times.size(); ++i) {
    std::sort(times[i].begin(), times[i].end(), Ascending());
    result.steps.push_back(profile_step(table.plan(), table.steps()[i].id, times[i][runs / 2]));
  }
  return result;
}

}  // namespace ingot::inline INGOT_ABI::detail
