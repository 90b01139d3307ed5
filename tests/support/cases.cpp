#include "support/cases.hpp"

#include <cmath>
#include <utility>

#include "models/seeded_weights.hpp"

namespace testing {

using namespace ingot;

NodeId CaseBuilder::input(const Shape& shape, float low, float high) {
  case_.inputs.push_back(values(shape.size(), low, high));
  return graph().add_input({ElementType::f32, shape});
}

NodeId CaseBuilder::constant(const Shape& shape, float low, float high) {
  return stored(TensorData(shape, values(shape.size(), low, high)));
}

NodeId CaseBuilder::stored(const TensorData& tensor) {
  const std::string name = "constant" + std::to_string(case_.weights.size());
  case_.weights.set(name, tensor);
  return graph().add(Weight{tensor.info()}, {}, name);
}

NodeId CaseBuilder::operand(const Shape& shape, float low, float high) {
  return one_in(2) ? input(shape, low, high) : constant(shape, low, high);
}

NodeId CaseBuilder::add_product(const Layer& layer, const Parameters& parameters, NodeId x) {
  const Shape& weight = parameters.items[0].shape;
  const float bound = std::sqrt(3 / static_cast<float>(weight.size(1, weight.rank)));
  std::vector<NodeId> from{x, constant(weight, -bound, bound)};
  if (parameters.count > 1) from.push_back(constant(parameters.items[1].shape, -0.5F, 0.5F));
  return graph().add(layer, from);
}

NodeId CaseBuilder::add(const Conv2d& conv, NodeId x) { return add_product(conv, conv.parameters(shape(x)), x); }
NodeId CaseBuilder::add(const TransposedConv2d& conv, NodeId x) {
  return add_product(conv, conv.parameters(shape(x)), x);
}
NodeId CaseBuilder::add(const Dense& dense, NodeId x) { return add_product(dense, dense.parameters(shape(x)), x); }

NodeId CaseBuilder::add(const BatchNorm& norm, NodeId x) {
  const Shape channels{shape(x)[norm.axis]};
  return add(norm,
             {x, constant(channels, 0.5F, 1.5F), constant(channels), constant(channels), constant(channels, 0.5F, 2)});
}

Case CaseBuilder::finish(const std::vector<NodeId>& outputs) {
  for (const NodeId id : outputs) graph().add_output(id);
  return std::move(case_);
}

Case case_of(Graph graph, std::uint32_t seed) {
  Case result{std::move(graph), {}, {}};
  result.weights = models::seeded_weights(result.graph, seed);
  Random random(seed);
  for (const Port& port : result.graph.inputs)
    result.inputs.push_back(random.values(result.graph[port.node].info.size()));
  return result;
}

}  // namespace testing
