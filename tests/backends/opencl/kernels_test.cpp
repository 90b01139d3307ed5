// Every kernel against the reference. Each case builds programs, which is what takes the time, so a run draws few;
// INGOT_OPENCL_TEST_ROUNDS=N draws N times as many. The tests tagged [kernels] also run under Oclgrind.
#include <cstdlib>
#include <limits>
#include <set>
#include <string>

#include "backends/opencl/device.hpp"
#include "ingot/network/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/random_graphs.hpp"
#include "support/random_layers.hpp"
#include "support/run.hpp"

using namespace ingot;
using namespace testing;
namespace backend = ingot::detail::opencl;

namespace {

using Net = DynamicNetwork<OpenCl<>>;
using opencl::Configuration;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

unsigned draws(unsigned each_round) {
  const char* rounds = std::getenv("INGOT_OPENCL_TEST_ROUNDS");
  return each_round * (rounds != nullptr ? std::stoul(rounds) : 1);
}

const backend::Limits& limits() {
  static const backend::Limits found = backend::open_target(device_options()).limits;
  return found;
}

void check_case(const Case& given, const opencl::Options& options = device_options(), bool optimize = true) {
  INFO(table_of(Net::make_plan(given.graph, {optimize})));
  CHECK(relative_error(run_dynamic<Net>(given, {}, options, PlanOptions{optimize}), run_reference(given)) < tolerance);
}

void check_on_device(const Case& given) {
  for (const Node& node : Net::make_plan(given.graph).graph.nodes) CHECK(node.refusal == nullptr);
  check_case(given);
}

bool is_legal(const Case& given, const Configuration& configuration) {
  const Plan plan = Net::make_plan(given.graph);
  for (NodeId id = 0; id < plan.graph.size(); ++id) {
    const auto problem = backend::problem_of(plan.graph, id);
    if (problem && plan.placements[id].runs) return backend::illegality(*problem, configuration, limits()).empty();
  }
  return false;
}

void check_configured(const Case& given, const Configuration& configuration) {
  INFO(backend::to_string(configuration));
  opencl::Options options = device_options();
  options.configuration = configuration;
  check_case(given, options);
}

Case draw(std::string_view family, std::uint32_t seed) {
  return std::ranges::find(layer_families(), family, &LayerFamily::name)->draw(seed);
}

/// A 3x3 convolution with a bias, a residual and a ReLU, on prime sizes that no tile divides.
Case prime_convolution(int channels, int filters, int groups) {
  CaseBuilder builder(1);
  const Conv2d conv{.filters = filters, .kernel = 3, .padding = same, .groups = groups};
  const NodeId x = builder.add(conv, builder.input({1, 7, 11, channels}));
  const NodeId sum = builder.add(Elementwise{Op::add}, {x, builder.input(builder.shape(x))});
  return builder.finish({builder.add(Elementwise{Op::relu}, {sum})});
}

Configuration random_configuration(Random& random, bool tiled) {
  Configuration c{.m0 = random.among({1, 2, 3, 4, 7}),
                  .n0 = tiled ? random.among({4, 4, 8, 12}) : random.among({1, 2, 4, 8, 16}),
                  .k0 = tiled ? random.among({4, 8}) : random.among({1, 2, 3, 4, 8}),
                  .group_m = random.among({1, 2, 3, 4, 8}),
                  .group_n = random.among({1, 2, 3, 4})};
  c.winograd = random.one_in(2);
  c.weight_image = !tiled && random.one_in(2);
  if (tiled) {
    c.group_k = random.among({1, 1, 2, 3});
    c.stages = random.between(2, 4);
    c.splits = random.among({1, 1, 2, 3});
    c.async_copy = !random.one_in(3);
  }
  return c;
}

}  // namespace

TEST_CASE("each family of layers agrees with the reference", "[kernels]") {
  for (const LayerFamily& family : layer_families()) {
    for (std::uint32_t seed = 1; seed <= draws(2); ++seed) {
      CAPTURE(family.name, seed);
      check_case(family.draw(seed));
    }
  }
}

TEST_CASE("random graphs agree with the reference") {
  for (std::uint32_t seed = 1; seed <= draws(3); ++seed) {
    CAPTURE(seed);
    check_case(random_graph(seed));
  }
}

TEST_CASE("random legal configurations give the right answer", "[kernels]") {
  for (const std::string_view family : {"conv2d", "conv2d 3x3", "matmul", "depthwise"}) {
    for (std::uint32_t seed = 1; seed <= draws(family == "depthwise" ? 2 : 4); ++seed) {
      CAPTURE(family, seed);
      Random random(seed);
      const Case given = draw(family, 1000 + seed);
      Configuration configuration;
      do {
        configuration = random_configuration(random, family != "depthwise" && seed % 2 == 0);
      } while (!is_legal(given, configuration));
      check_configured(given, configuration);
    }
  }
}

TEST_CASE("each optional path of the product is right", "[kernels]") {
  const Case given = prime_convolution(12, 20, 1);
  for (const Configuration& configuration :
       {Configuration{.m0 = 3, .n0 = 8, .k0 = 8, .weight_image = true}, Configuration{.winograd = true},
        Configuration{.group_m = 4, .group_n = 2, .stages = 3, .async_copy = true, .winograd = true},
        Configuration{.group_m = 3, .group_n = 2, .group_k = 3, .stages = 2, .splits = 2}}) {
    REQUIRE(is_legal(given, configuration));
    check_configured(given, configuration);
  }
}

TEST_CASE("every configuration in the table gives the right answer") {
  const Case convolution = prime_convolution(20, 44, 1);
  const Case depthwise = prime_convolution(13, 13, 13);
  std::set<std::pair<bool, Configuration>> done;  // Convolution and matmul are one kernel.
  for (const backend::TableRow& row : backend::table) {
    const bool is_depthwise = row.operation == backend::Operation::depthwise;
    for (const Configuration& configuration : row.candidates) {
      if (!done.emplace(is_depthwise, configuration).second) continue;
      const Case& given = is_depthwise ? depthwise : convolution;
      REQUIRE(is_legal(given, configuration));
      check_configured(given, configuration);
    }
  }
}

TEST_CASE("matmul reads either operand transposed, and broadcasts the batches of both", "[kernels]") {
  for (const bool transposed : {false, true}) {
    CaseBuilder builder(2);
    const NodeId a = builder.input(transposed ? Shape{2, 1, 19, 13} : Shape{2, 1, 13, 19});
    const NodeId b = builder.input(transposed ? Shape{3, 11, 19} : Shape{3, 19, 11});
    const Case given = builder.finish({builder.add(MatMul{transposed, transposed}, {a, b})});
    CHECK(Net::make_plan(given.graph).count("transpose") == 0);
    check_configured(given, {});
    check_configured(given, {.group_m = 4, .group_n = 2, .stages = 2, .async_copy = true});
  }
}

TEST_CASE("a convolution takes a filter that is computed", "[kernels]") {
  for (const int groups : {1, 6}) {
    CaseBuilder builder(3);
    const Conv2d conv{.filters = 6, .kernel = {3, 2}, .stride = 2, .padding = 1, .groups = groups, .bias = false};
    check_on_device(
        builder.finish({builder.add(conv, {builder.input({2, 7, 5, 6}), builder.input({6, 3, 2, 6 / groups})})}));
  }
}

TEST_CASE("a batch norm that was not folded is one kernel", "[kernels]") {
  CaseBuilder builder(4);
  const Case given = builder.finish({builder.add(BatchNorm{1e-3F, 1}, builder.input({2, 5, 3, 4}))});
  CHECK(Net::make_plan(given.graph, {false}).steps_on("opencl") == 3);
  check_case(given, device_options(), false);
}

TEST_CASE("every elementwise formula is right, for NaN too") {
  for (int index = 0; index < op_count; ++index) {
    const Elementwise layer{static_cast<Op>(index), 0.25F, 0.75F};
    CAPTURE(layer.kind());
    CaseBuilder builder(index);
    const NodeId x = builder.input({64}, -6, 6);
    Case given = builder.finish(
        {is_binary(layer.op) ? builder.add(layer, {x, builder.input({64}, 0.5F, 2)}) : builder.add(layer, {x})});
    given.inputs.front()[1] = not_a_number;
    given.inputs.back()[2] = not_a_number;
    given.inputs.front()[3] = 0;
    check_case(given);
  }
}

TEST_CASE("max pooling keeps a NaN, and softmax takes minus infinity", "[kernels]") {
  CaseBuilder builder(5);
  const NodeId x = builder.input({1, 6, 6, 4});
  Case given = builder.finish(
      {builder.add(Pool2d{.kernel = 2}, {x}), builder.add(Pool2d{.kernel = 6}, {x}), builder.add(Softmax{1}, {x})});
  given.inputs[0][5] = not_a_number;
  given.inputs[0][2] = -infinity;
  check_on_device(given);
}
