// A layer, a host back end and a device back end, all defined outside the library.
#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#include "ingot/ingot.hpp"
#include "support/catch.hpp"
#include "support/random_graphs.hpp"
#include "support/run.hpp"

namespace extension_test {

using namespace ingot;
using namespace testing;

namespace {

/// Every `integers[0]`-th value of a vector, which must not be negative.
constexpr CustomFunctions decimate{.kind = "decimate",
                                   .infer = [](const Custom& layer, InputInfos inputs) -> Inferred {
                                     if (inputs[0].shape.rank != 1) return "the input must be a vector";
                                     return Shape{inputs[0].shape[0] / layer.integers[0]};
                                   },
                                   .evaluate =
                                       [](const Custom& layer, Inputs inputs, const OutputRef& output) {
                                         for (int i = 0; i < output.shape()[0]; ++i) {
                                           output.as()[i] = inputs[0].as()[i * layer.integers[0]];
                                           if (output.as()[i] < 0) return Status::invalid_data;
                                         }
                                         return Status::ok;
                                       }};

constexpr void decimator(Builder& graph) {
  const auto x = input<float, Shape{6}>(graph);
  output(relu(custom<{&decimate, {2}}>(x + 1) * custom<{&decimate, {3}}>(constant<float, Shape{9}>(graph, "gains"))));
}

constexpr CustomFunctions fused_distance{.kind = "distance", .arity = 2};

/// Takes subtraction and magnitude, and substitutes one node for the two in a row.
struct Distances {
  static constexpr const char* name = "distances";

  static constexpr bool has_op(const Graph& graph, NodeId id, Op op) {
    return graph.is<Elementwise>(id) && graph.as<Elementwise>(id).op == op;
  }

  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    if (has_op(graph, id, Op::subtract) && graph.input_shape(id, 0) != graph.input_shape(id, 1))
      return "it cannot broadcast";
    return has_op(graph, id, Op::subtract) || has_op(graph, id, Op::abs) ? nullptr : "it knows only distances";
  }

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

  static Kernel prepare(const Graph& graph, NodeId id, Constants constants) {
    if (!graph.is<Custom>(id)) return Reference::prepare(graph, id, constants);
    return {[](const KernelCall& call) {
      for (std::size_t i = 0; i < call.output.info.size(); ++i) {
        call.output.as()[i] = std::abs(call.inputs[0].as()[i] - call.inputs[1].as()[i]);
      }
      return Status::ok;
    }};
  }
};

constexpr void distances(Builder& graph) {
  const auto a = input<float, Shape{2, 5}>(graph);
  const auto b = input<float, Shape{2, 5}>(graph);
  output(relu(abs(abs(a - b) - 0.5) * 3));
}

/// A device whose memory is a vector, and which does its work only when it is waited for. It takes the layers whose
/// kind's place in `Layer` leaves this remainder by 3.
template <int Remainder>
struct Lazy {
  static constexpr const char* name = "lazy";
  struct Options {};

  static constexpr const char* refusal(const Graph& graph, NodeId id) {
    return graph[id].layer.index() % 3 == Remainder ? nullptr : "not its kind";
  }

  struct Program : DeviceProgram {
    const Plan& plan;
    int backend;
    std::vector<std::vector<TensorData>> constants;

    Program(const Plan& planned, int index, const Options& /*options*/)
        : plan(planned), backend(index), constants(plan.graph.size()) {}
    void add(NodeId id, Constants values) override { constants[id].assign(values.begin(), values.end()); }
    void seal() override {}
    std::unique_ptr<DeviceInstance> instantiate() const override;
  };

  struct Instance : DeviceInstance {
    const Program& program;
    const Graph& graph = program.plan.graph;
    std::vector<std::byte> arena = std::vector(program.plan.backends[program.backend].arena.bytes, std::byte{0xFF});
    std::vector<std::function<void()>> queue;

    explicit Instance(const Program& shared) : program(shared) {}

    std::byte* address(NodeId id) {
      REQUIRE(program.plan.memory_of(id) == program.backend);
      REQUIRE(program.plan.placements[id].location.offset % device_alignment == 0);
      return arena.data() + program.plan.placements[id].location.offset;
    }
    void transfer(NodeId copy, void* to, const void* from) {
      queue.emplace_back([to, from, bytes = graph[copy].info.bytes()] { std::memcpy(to, from, bytes); });
    }
    void upload(NodeId copy, const void* source) override { transfer(copy, address(copy), source); }
    void download(NodeId copy, void* destination) override {
      transfer(copy, destination, address(graph.input(copy, 0)));
    }
    void launch(NodeId id) override {
      std::vector<TensorRef> inputs;
      for (const NodeId input : graph.inputs_of(id)) {
        inputs.push_back({graph[input].info,
                          graph[input].constant ? program.constants[id][inputs.size()].ref().data : address(input)});
      }
      queue.emplace_back([this, id, inputs] {
        detail::reference::evaluate_layer(graph[id].layer, inputs, {graph[id].info, address(id)});
      });
    }
    void wait() override {
      for (const auto& work : std::exchange(queue, {})) work();
    }
    void set_profiling(bool /*enabled*/) override {}
    double seconds(NodeId /*id*/) override { return 0; }
  };
};

template <int Remainder>
std::unique_ptr<DeviceInstance> Lazy<Remainder>::Program::instantiate() const {
  return std::make_unique<Instance>(*this);
}

}  // namespace

TEST_CASE("a user's layer folds over constants, falls back to the reference, and reports bad data") {
  using Net = Network<decimator, Cpu<>>;
  static_assert(Net::plan.count("decimate") == 1 && Net::plan.steps_on("reference") == 1 &&
                Net::plan.count("multiply+relu") == 1);
  Weights weights;
  weights.set("gains", {9}, Floats{1, 0, 0, 10, 0, 0, 100, 0, 0});
  Net net(weights);
  std::ranges::copy(Floats{1, 2, 3, 4, 5, 6}, net.input<0>().begin());
  CHECK(net.run() == Status::ok);
  CHECK(std::ranges::equal(net.output<0>(), Floats{2, 40, 600}));
  net.input<0>()[2] = -5;
  CHECK(net.run() == Status::invalid_data);

  weights.set("gains", {9}, Floats(9, -1));
  CHECK_THROWS_WITH(Net(weights), contains("decimate") && contains("constant inputs"));
}

TEST_CASE("a user's back end substitutes in its subgraphs, and the next takes the rest") {
  using Net = Network<distances, Distances, Cpu<>>;
  static_assert(Net::plan.count("distance") == 1 && Net::plan.count("abs") == 1 &&
                Net::plan.steps_on("distances") == 2);
  static_assert(Net::plan.count("subtract") == 1 && Net::plan.count("multiply+relu") == 1,
                "nothing fuses across a boundary");
  CHECK_THAT(table_of(Net::plan), contains("not on distances: it cannot broadcast"));
  const Case given = case_of(record(distances));
  CHECK(relative_error(run_static<Net>(given), run_reference(given)) <= tolerance);
}

TEST_CASE("random graphs cut between two devices and the host give the same result") {
  int transfers = 0;
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    using Net = DynamicNetwork<Lazy<2>, Lazy<1>>;
    const Case given = random_graph(seed);
    const Plan plan = Net::make_plan(given.graph);
    INFO("seed " << seed << "\n" << table_of(plan));
    CHECK(relative_error(run_dynamic<Net>(given), run_reference(given)) <= tolerance);
    transfers += plan.count("copy");
  }
  CHECK(transfers > 500);
}

}  // namespace extension_test
