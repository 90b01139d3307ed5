// Runs a case on a network, and compares outputs.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ingot/graph/plan.hpp"
#include "ingot/network/instance.hpp"
#include "ingot/optimizer/pipeline.hpp"
#include "support/cases.hpp"

namespace testing {

using Outputs = std::vector<Floats>;

/// The bound on `relative_error` between back ends.
inline constexpr double tolerance = 1e-4;

/// The largest difference in any output, over the largest magnitude in that output or 0.1 if that is more, since the
/// cases' values are near 1 and sums of them can cancel. Infinite unless NaNs and infinities agree too.
double relative_error(const Outputs& actual, const Outputs& expected);

/// The case, unoptimised, on the reference back end.
Outputs run_reference(const Case& given);
/// The case on `DynamicNetwork<Cpu<>>`.
Outputs run_cpu(const Case& given, const ingot::PlanOptions& options = {}, ingot::ExecutorRef executor = {});
/// The plan of a graph on `Cpu<>`.
ingot::Plan cpu_plan(const ingot::Graph& graph);
/// A plan's table, for failure messages.
std::string table_of(const ingot::Plan& plan);

/// An arena and outputs that start full of NaN, so that a value that is read too early or never written
/// shows.
class PoisonedMemory {
 public:
  PoisonedMemory(const ingot::Plan& plan, const Case& given);

  std::span<std::byte> arena() const { return {arena_.data(), arena_bytes_}; }
  std::span<const float> input(int index) const { return inputs_[index]; }
  std::span<float> output(int index) { return outputs_[index]; }

  /// Runs on the case, on NaN and on the case again. Throws if the results differ or an input was written.
  Outputs run(ingot::detail::Instance& network);

 private:
  const Case& given_;
  std::size_t arena_bytes_;
  ingot::detail::Buffer arena_;
  std::vector<Floats> inputs_;
  Outputs outputs_;
};

/// The case on a `DynamicNetwork`. `options` go to its `prepare`.
template <class Net>
Outputs run_dynamic(const Case& given, ingot::ExecutorRef executor = {}, const auto&... options) {
  const auto packed = Net::prepare(given.graph, given.weights, options...);
  PoisonedMemory memory(packed.plan(), given);
  Net network(packed, {.arena = memory.arena(), .executor = executor});
  for (int i = 0; i < network.input_count(); ++i) network.bind_input(i, memory.input(i));
  for (int i = 0; i < network.output_count(); ++i) network.bind_output(i, memory.output(i));
  return memory.run(network);
}

/// The case on the `Network` of the same graph.
template <class Net>
Outputs run_static(const Case& given, ingot::ExecutorRef executor = {}, const auto&... options) {
  PoisonedMemory memory(Net::plan, given);
  Net network(Net::prepare(given.weights, options...), {.arena = memory.arena(), .executor = executor});
  [&]<int... I, int... O>(std::integer_sequence<int, I...>, std::integer_sequence<int, O...>) {
    (network.template bind_input<I>(memory.input(I)), ...);
    (network.template bind_output<O>(memory.output(O)), ...);
  }(std::make_integer_sequence<int, Net::plan.graph.inputs.size()>{},
    std::make_integer_sequence<int, Net::plan.graph.outputs.size()>{});
  return memory.run(network);
}

}  // namespace testing
