// Takes a model through planning and construction, and through a run if that is short.
#include <cstring>

#include "ingot/backends/cpu/cpu.hpp"
#include "ingot/formats/model.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "targets.hpp"

namespace {

using namespace ingot;

/// Constants are worked out at construction, and the rest in a run.
bool is_quick(const Graph& graph, bool constant) {
  double flops = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].constant != constant) continue;
    flops += static_cast<double>(flops_of(graph[id].layer, graph.infos_of(graph.inputs_of(id)), graph.shape(id)));
  }
  return flops < (constant ? 100'000 : 30'000);
}

template <class Net>
void construct_on(const Model& model) {
  if (!is_quick(model.graph, true)) {
    Net::make_plan(model.graph);
    return;
  }
  Net network(model.graph, model.weights);
  if (!is_quick(model.graph, false)) return;
  // As indices these are out of range, and as reals NaN or very large; every other model gets zeros.
  const int byte = model.graph.chars.size() % 2 == 0 ? 0 : model.graph.size() % 2 == 0 ? 0x7F : 0xFF;
  for (int i = 0; i < network.input_count(); ++i) {
    const OutputRef input = network.input_ref(i);
    std::memset(input.data, input.info.type == ElementType::boolean ? byte % 2 : byte, input.info.bytes());
  }
  static_cast<void>(network.run());
}

}  // namespace

void fuzz::construct(const Model& model) {
  note_magnitudes(model);
  // The CPU back end goes first, as its plan shows what is wrong with a size that is too large to allocate.
  construct_on<DynamicNetwork<Cpu<>>>(model);
  construct_on<DynamicNetwork<Reference>>(model);
}
