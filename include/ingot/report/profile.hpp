// The time that each step of a network takes.
#pragma once

#include <cstdint>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "ingot/report/plan_table.hpp"

namespace ingot::inline INGOT_ABI {

/// One kernel or copy of a run.
struct StepProfile {
  std::string name;
  std::string operations;  ///< The head and epilogue, such as "conv2d+relu".
  std::string result;      ///< The type and shape.
  std::string kernel;
  std::int64_t flops = 0;  ///< Those of the head, by its definition: an algorithm that saves some seems faster.
  double seconds = 0;      ///< The median over the runs.
};

/// One entry for each step, in order. It prints as a table.
struct Profile {
  std::vector<StepProfile> steps;

  double seconds() const {
    double total = 0;
    for (const StepProfile& step : steps) total += step.seconds;
    return total;
  }
};

namespace detail {

inline StepProfile profile_step(const Plan& plan, NodeId id, double seconds) {
  const Graph& graph = plan.graph;
  return {std::string(graph.name(id)),
          plan.operations(id).str(),
          to_name(graph[id].info).str(),
          kernel_text(plan, id),
          flops_of(graph[id].layer, graph.infos_of(graph.inputs_of(id)), graph.shape(id)),
          seconds};
}

inline std::string one_decimal(double value) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << std::setw(8) << value;
  return text.str();
}

}  // namespace detail

/// Prints the steps with their times and shares.
inline std::ostream& operator<<(std::ostream& out, const Profile& profile) {
  using detail::one_decimal;
  const double total = profile.seconds();
  List<detail::TableRow> rows{{"name", "operations", "result", "kernel", "      us", "       %", " GFLOP/s"}};
  for (const StepProfile& step : profile.steps) {
    const bool timed = step.seconds > 0;
    rows.push_back({detail::short_name(step.name), step.operations, step.result, step.kernel,
                    one_decimal(step.seconds * 1e6), timed ? one_decimal(100 * step.seconds / total) : "",
                    timed ? one_decimal(static_cast<double>(step.flops) / step.seconds * 1e-9) : ""});
  }
  rows.push_back({"total", "", "", "", one_decimal(total * 1e6)});
  detail::print_table(out, std::move(rows));
  return out;
}

}  // namespace ingot::inline INGOT_ABI
