#include "support/run.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/run_tensors.hpp"

namespace testing {

using namespace ingot;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double output_error(const Floats& actual, const Floats& expected) {
  if (actual.size() != expected.size()) return infinity;
  double magnitude = 0.1;
  double difference = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isfinite(expected[i]) && std::isfinite(actual[i])) {
      magnitude = std::max<double>(magnitude, std::abs(expected[i]));
      difference = std::max(difference, std::abs(double{actual[i]} - expected[i]));
    } else if (actual[i] != expected[i] && !(std::isnan(actual[i]) && std::isnan(expected[i]))) {
      return infinity;
    }
  }
  return difference / magnitude;
}

}  // namespace

double relative_error(const Outputs& actual, const Outputs& expected) {
  if (actual.size() != expected.size()) return infinity;
  double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) worst = std::max(worst, output_error(actual[i], expected[i]));
  return worst;
}

Outputs run_reference(const Case& given) {
  DynamicNetwork<Reference> network(
      DynamicNetwork<Reference>::prepare(given.graph, given.weights, PlanOptions{.optimize = false}));
  for (int i = 0; i < network.input_count(); ++i) network.bind_input(i, given.inputs[i]);
  if (network.run() != Status::ok) throw std::runtime_error("the run failed");
  Outputs outputs;
  outputs.reserve(network.output_count());
  for (int i = 0; i < network.output_count(); ++i)
    outputs.emplace_back(network.output(i).begin(), network.output(i).end());
  return outputs;
}

Tensors run_reference(const Model& model, const Tensors& inputs) {
  return run_tensors<DynamicNetwork<Reference>>(model, inputs, {.optimize = false});
}

std::string table_of(const Plan& plan) { return (std::ostringstream() << plan).str(); }

PoisonedMemory::PoisonedMemory(const Plan& plan, const Case& given)
    : given_(given), arena_bytes_(plan.arena.bytes), arena_(arena_bytes_), inputs_(given.inputs) {
  for (const Port& port : plan.graph.outputs) outputs_.emplace_back(plan.graph[port.node].info.size());
}

Outputs PoisonedMemory::run(detail::Instance& network) {
  const auto run_once = [&] {
    for (Floats& output : outputs_) std::ranges::fill(output, std::numeric_limits<float>::quiet_NaN());
    if (network.run() != Status::ok) throw std::runtime_error("the run failed");
    return outputs_;
  };
  std::memset(arena_.data(), 0xFF, arena_bytes_);
  Outputs first = run_once();
  if (relative_error(inputs_, given_.inputs) != 0) throw std::runtime_error("the run wrote to an input");
  for (Floats& input : inputs_) std::ranges::fill(input, std::numeric_limits<float>::quiet_NaN());
  network.run();
  for (std::size_t i = 0; i < inputs_.size(); ++i) std::ranges::copy(given_.inputs[i], inputs_[i].begin());
  if (relative_error(run_once(), first) != 0) throw std::runtime_error("a run on NaN changed the run after it");
  return first;
}

}  // namespace testing
