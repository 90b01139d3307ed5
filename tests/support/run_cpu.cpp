// Runs cases on the CPU back end. Its kernels for run-time extents are those that the program has compiled.
#include "cli/backends.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/linked_cpu.hpp"
#include "support/run.hpp"
#include "support/run_tensors.hpp"

namespace testing {

using Net = ingot::DynamicNetwork<LinkedCpu>;

Outputs run_cpu(const Case& given, const ingot::PlanOptions& options, ingot::ExecutorRef executor) {
  return run_dynamic<Net>(given, executor, options);
}

Tensors run_cpu(const ingot::Model& model, const Tensors& inputs) { return run_tensors<Net>(model, inputs); }

std::vector<Tensors> run_in_turn(const ingot::Model& model, const std::vector<Tensors>& inputs) {
  Net network(Net::prepare(model.graph, model.weights, ingot::PlanOptions{}));
  std::vector<Tensors> outputs;
  outputs.reserve(inputs.size());
  for (const Tensors& given : inputs) outputs.push_back(run_instance(network, given));
  return outputs;
}

ingot::Kernel prepare_linked(ingot::Precision precision, const ingot::Graph& graph, ingot::NodeId id,
                             ingot::Constants constants) {
  return cli::cpu_backend(precision).prepare(graph, id, constants);
}

ingot::Plan cpu_plan(const ingot::Graph& graph) { return Net::make_plan(graph); }

}  // namespace testing
