// A back end of your own, which computes abs(a - b) in one kernel. The next back end takes the layers that it refuses.
#include <algorithm>
#include <array>
#include <cmath>
#include <ingot/ingot.hpp>
#include <iostream>

using namespace ingot;

inline constexpr CustomFunctions fused_distance{.kind = "distance", .arity = 2};

struct Distances {
  static constexpr const char* name = "distances";

  static constexpr bool has_op(const Graph& graph, NodeId id, Op op) {
    return graph.is<Elementwise>(id) && graph.as<Elementwise>(id).op == op;
  }

  /// Null for a layer that it takes. The plan shows any other answer.
  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    if (!has_op(graph, id, Op::subtract) && !has_op(graph, id, Op::abs)) return "it knows only distances";
    for (const NodeId operand : graph.inputs_of(id)) {
      if (graph[operand].info != TensorInfo{ElementType::f32, graph.shape(id)}) return "it needs f32 of one shape";
    }
    return nullptr;
  }

  /// It is offered each connected group of its layers, and answers with fused nodes.
  static constexpr List<Substitution> substitute(const Subgraph& subgraph) {
    const Graph& graph = subgraph.graph;
    List<Substitution> fused;
    for (const NodeId id : subgraph.nodes) {
      const NodeId inner = graph.input(id, 0);
      if (!has_op(graph, id, Op::abs) || !subgraph.contains(inner) || !has_op(graph, inner, Op::subtract)) continue;
      fused.push_back({id, Custom{&fused_distance}, {graph.input(inner, 0), graph.input(inner, 1)}});
    }
    return fused;
  }

  /// Called once for each of its nodes, when the network is built.
  static Kernel prepare(const Graph& graph, NodeId id, Constants constants) {
    if (!graph.is<Custom>(id)) return Reference::prepare(graph, id, constants);
    return {[](const KernelCall& call) {
      for (std::size_t i = 0; i < call.output.info.size(); ++i) {
        call.output.as<float>()[i] = std::abs(call.inputs[0].as<float>()[i] - call.inputs[1].as<float>()[i]);
      }
      return Status::ok;
    }};
  }
};

constexpr void model(Builder& graph) {
  const auto a = input<float, Shape{4}>(graph, "a");
  const auto b = input<float, Shape{4}>(graph, "b");
  output(abs(a - b) * 10);
}

using Net = Network<model, Distances, Cpu<>>;
static_assert(Net::plan.count("distance") == 1 && Net::plan.steps_on("cpu") == 1);

int main() {
  Net net;
  std::ranges::copy(std::array{1.F, 2.F, 3.F, 4.F}, net.input<"a">().begin());
  std::ranges::copy(std::array{4.F, 2.F, 1.F, 10.F}, net.input<"b">().begin());
  net.run();

  std::cout << Net::plan << "result:";
  for (const float value : net.output<0>()) std::cout << " " << value;
  std::cout << "\n";
}
