// Open extents are arguments of the kernels: a network that is resized builds nothing, and gives what a fixed one
// gives.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backends/opencl/forced.hpp"
#include "backends/opencl/pretence.hpp"
#include "ingot/builder/builder.hpp"
#include "ingot/graph/composites/attention.hpp"
#include "ingot/network/static/network.hpp"
#include "support/catch.hpp"
#include "support/check_close.hpp"
#include "support/random_blocks.hpp"
#include "support/random_graphs.hpp"
#include "support/random_layers.hpp"
#include "support/random_quantised.hpp"
#include "support/reopened.hpp"

namespace resizing_test {

namespace {

using namespace ingot;
using namespace testing;
using forced::options_for;
using Kernels = std::set<std::string>;

void give_inputs(DeviceNet& net, const Tensors& inputs) {
  for (int i = 0; i < net.input_count(); ++i) {
    net.resize_input(i, inputs[i].shape());
    std::ranges::copy(inputs[i].bytes(), net.input_ref(i).as<std::byte>());
  }
}

/// Gives the kernels that had open extents.
Kernels check_resizing(const Reopened& given, const opencl::Options& options = device_options()) {
  if (given.fixed.empty()) return {};
  DeviceNet net(DeviceNet::prepare(given.open.graph, given.open.weights, options));
  INFO(table_of(net.plan()));
  const auto& device = net.device<OpenCl<>>();
  const int built = device.build_statistics().compiled;
  Kernels kernels;
  for (std::size_t turn = 0; turn <= given.fixed.size(); ++turn) {
    const std::size_t run = turn % given.fixed.size();
    CAPTURE(run, to_name(given.inputs[run][0].shape()).str());
    give_inputs(net, given.inputs[run]);
    const Status status = net.run();
    INFO(net.last_error());
    REQUIRE(status == Status::ok);
    for (const opencl::LaunchInfo& launch : device.launches()) {
      if (net.plan().graph[launch.node].varies) kernels.insert(launch.kernel);
    }
    const Tensors expected = run_reference(given.fixed[run], given.inputs[run]);
    for (int i = 0; i < net.output_count(); ++i)
      check_close(net.output_ref(i), expected[i], options.precision == Precision::f32 ? tolerance : half_tolerance);
  }
  CHECK(device.build_statistics().compiled == built);
  return kernels;
}

/// `record(builder, extents)` gives the outputs of a graph with f32 inputs. Its open extents run from 0 to `bound`,
/// and are typically 2, so that an instance with no bound has to grow.
Reopened at_extents(const std::vector<std::vector<int>>& runs, std::int64_t bound, const auto& record) {
  const auto model_of = [&](const std::vector<int>& numbers, bool is_open) {
    CaseBuilder builder(1);
    std::vector<Extent> extents;
    extents.reserve(numbers.size());
    for (const int number : numbers)
      extents.push_back(is_open ? builder.graph().open.symbol(0, bound, 2) : Extent(number));
    const Case given = builder.finish(record(builder, extents));
    return Model{given.graph, given.weights};
  };
  Reopened given{model_of(runs[0], true), {}, {}};
  Random random(1);
  for (const std::vector<int>& run : runs) {
    const Graph& graph = given.fixed.emplace_back(model_of(run, false)).graph;
    Tensors& inputs = given.inputs.emplace_back();
    for (const Port& port : graph.inputs)
      inputs.emplace_back(graph.shape(port.node), random.values(graph.shape(port.node).size()));
  }
  return given;
}

Value input_of(CaseBuilder& builder, const Shape& shape) {
  return {&builder.graph(), builder.graph().add_input({ElementType::f32, shape})};
}

using Lengths = const std::vector<Extent>&;
using Results = std::vector<NodeId>;

TEST_CASE("each family of layers follows its extents", "[kernels]") {
  Kernels kernels;
  for (const LayerFamily& family : layer_families()) {
    for (const std::uint32_t seed : seeds(2)) {
      CAPTURE(family.name, seed);
      kernels.merge(check_resizing(reopened(family.draw(seed), seed % 2 != 0, seed)));
    }
  }
  CHECK((kernels.contains("direct_product") || kernels.contains("tiled_product")));  // By the device's table.
  for (const char* kernel : {"depthwise", "pool", "elementwise", "softmax", "rearrange", "resize"}) {
    CAPTURE(kernel);
    CHECK(kernels.contains(kernel));
  }
}

TEST_CASE("each family of 8-bit layers gives the same bytes at other extents") {
  Kernels kernels;
  for (const QuantisedFamily& family : quantised_families()) {
    for (const std::uint32_t seed : seeds(1)) {
      CAPTURE(family.name, seed);
      const auto [model, inputs] = family.draw(seed);
      kernels.merge(check_resizing(reopened(model, inputs, seed % 2 != 0, seed)));
    }
  }
  CHECK(kernels.contains("direct_product"));
}

TEST_CASE("a varied graph that is resized at random gives what a fixed one gives", "[random]") {
  for (const std::uint32_t seed : seeds(1)) {
    CAPTURE(seed);
    check_resizing(reopened(varied_graph(seed), seed % 2 == 0, seed));
  }
}

TEST_CASE("each convolution kernel follows a batch, a height and a width", "[kernels]") {
  using opencl::Configuration;
  const Configuration tiled{.group_m = 4, .group_n = 2, .stages = 2};
  for (const auto& [configuration, kernel] :
       {std::pair(Configuration{.m0 = 3}, "direct_product"), std::pair(tiled, "tiled_product"),
        std::pair(Configuration{.winograd = true}, "winograd_output"), std::pair(forced::warp, "tensor_product")}) {
    const int stride = configuration.winograd ? 1 : 2;
    const Reopened given =
        at_extents({{1, 1, 2}, {2, 6, 5}, {1, 3, 8}}, max_elements, [&](CaseBuilder& builder, Lengths e) {
          const NodeId x = input_of(builder, {e[0], e[1], e[2], 4}).map(Op::negate).id;
          return Results{builder.add(Conv2d{.filters = 6, .kernel = 3, .stride = stride, .padding = same}, x)};
        });
    const Precision precision = configuration.tensor_cores ? Precision::f16 : Precision::f32;
    CHECK(check_resizing(given, options_for(precision, configuration)).contains(kernel));
  }
}

TEST_CASE("each matmul kernel follows its batch, rows, columns and depth, which may be none", "[kernels]") {
  using opencl::Configuration;
  const Configuration tiled{.group_m = 4, .group_n = 2, .stages = 3};
  for (const Configuration& configuration : {Configuration{.m0 = 3}, tiled, forced::warp}) {
    for (const MatMul layer : {MatMul{}, MatMul{true, true}}) {
      INFO(to_string(configuration) << (layer.transpose_a ? ", transposed" : ""));
      // The right operand's batch, and the columns of the addend, turn out to be 1 or not.
      const std::vector<std::vector<int>> runs{{2, 1, 5, 9, 37, 1}, {2, 2, 17, 4, 8, 4}, {1, 1, 3, 2, 0, 2}};
      const Reopened given = at_extents(runs, 40, [&](CaseBuilder& builder, Lengths e) {
        const Value left = input_of(builder, layer.transpose_a ? Shape{e[0], e[4], e[2]} : Shape{e[0], e[2], e[4]});
        const Value right = input_of(builder, layer.transpose_b ? Shape{e[1], e[3], e[4]} : Shape{e[1], e[4], e[3]});
        return Results{(left.then(layer, right) + input_of(builder, {e[5]})).id};
      });
      const Precision precision = configuration.tensor_cores ? Precision::f16 : Precision::f32;
      CHECK(check_resizing(given, options_for(precision, configuration)).contains("elementwise"));
    }
  }
}

TEST_CASE("each attention kernel follows its batch, queries and keys, with a mask that may repeat", "[kernels]") {
  const auto record = [](CaseBuilder& builder, Lengths e) {
    const Value queries = input_of(builder, {e[0], e[1], 2, 8}).map(Op::negate);
    const Value keys = input_of(builder, {e[0], e[2], 1, 8}).map(Op::negate);
    const Transpose swap{{0, 2, 1, 3}};
    const Value memory = input_of(builder, {e[0], e[2], 2, 8}).then(swap);
    const Value scores = queries.then(swap).then(MatMul{.transpose_b = true}, memory);
    const Value weights = (scores + input_of(builder, {e[0], 1, 1, e[2]})).then(Softmax{});
    return Results{weights.then(MatMul{}, memory).id, queries.then(Attention{}, keys, keys).id,
                   queries.then(Attention{.causal = true}, queries, queries).id};
  };
  const Reopened given = at_extents({{2, 3, 70}, {1, 18, 4}, {1, 1, 0}, {1, 1, 1}}, 80, record);
  for (const cl_device_type type : {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU}) {
    const Pretence kind(CL_DEVICE_TYPE, type);
    const Kernels kernels = check_resizing(given);
    CHECK(kernels.contains(type == CL_DEVICE_TYPE_GPU ? "tiled_attention" : "direct_attention"));
    CHECK(!kernels.contains("softmax"));
  }
  CHECK(check_resizing(given, options_for(Precision::f16, forced::warp)).contains("tensor_attention"));
}

TEST_CASE("few queries share out many keys among groups, on the runs that have so many", "[kernels]") {
  const Reopened given = at_extents({{3, 9}, {2, 790}}, 800, [](CaseBuilder& builder, Lengths e) {
    const Value queries = input_of(builder, {1, e[0], 2, 6});
    const Value keys = input_of(builder, {1, e[1], 2, 6});
    const Value mask = input_of(builder, {e[1]});
    return Results{queries.then(Attention{}, keys, keys, mask).map(Op::negate).id,
                   queries.map(Op::abs).then(Attention{.causal = true, .window = 70}, keys, keys).id};
  });
  const Pretence kind(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
  const Pretence units(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{8});
  CHECK(check_resizing(given).contains("join_splits"));
  CHECK(check_resizing(given, options_for(Precision::f16, forced::warp)).contains("join_splits"));
}

TEST_CASE("products on blocks take tiles for many rows, with norms, gates and parts of several types", "[kernels]") {
  const Reopened given = at_extents({{1}, {66}, {3}}, 70, [](CaseBuilder& builder, Lengths e) {
    const auto dense = [&](Value x, int units, BlockType type) {
      return x.then(Dense{units}, Value{x.graph, random_blocks(builder, type, units, x.shape()[-1], false)},
                    Value{x.graph, builder.constant({units})});
    };
    const Value x = input_of(builder, {e[0], 96});
    const Value y = x.then(LayerNorm{1e-5F, -1, false, Statistic::rms}, Value{x.graph, builder.constant({96})});
    const Value gate = dense(y, 32, BlockType::q4_0).map(Op::silu);
    const Value gated = gate * dense(y, 32, BlockType::q4_1);
    return Results{(dense(gated, 37, BlockType::q5_1) + input_of(builder, {e[0], 37})).id};
  });
  const Pretence kind(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
  CHECK(check_resizing(given).contains("block_tiles"));
  CHECK(check_resizing(given, options_for(Precision::f16, forced::warp)).contains("block_tiles"));
}

TEST_CASE("Q, K and V are one product over any batch and length", "[kernels]") {
  const Reopened given = at_extents({{2, 3}, {1, 7}}, max_elements, [](CaseBuilder& builder, Lengths e) {
    const Value x = input_of(builder, {e[0], e[1], 8});
    const auto heads = [&] { return Value{x.graph, builder.add(Dense{8}, x.id)}.reshaped({e[0], e[1], 2, 4}); };
    const Value queries = heads();
    const Value keys = heads();
    return Results{queries.then(Attention{}, keys, heads()).id};
  });
  check_resizing(given);
  CHECK(DeviceNet::make_plan(given.open.graph).steps() == 4);
}

TEST_CASE("concats, sums and gathers take a tensor that turns out empty", "[kernels]") {
  const Reopened given =
      at_extents({{0, 3}, {9, 2}, {0, 0}, {4, 0}}, max_elements, [](CaseBuilder& builder, Lengths e) {
        const Value past = input_of(builder, {2, e[0], 3}).map(Op::abs);
        const Value all = past.then(Concat{1}, input_of(builder, {2, e[1], 3}));
        return Results{all.map(Op::negate).id, past.then(Reduce{Reduction::sum, {1}}).id,
                       past.then(Pad{{0, 1, 0}, {0, 0, 0}, 5}).id};
      });
  CHECK(check_resizing(given).contains("place_part"));

  CaseBuilder builder(1);
  const Value x = input_of(builder, {builder.graph().open.symbol(0, 9), 4});
  const Case picking = builder.finish(
      {builder.add(Gather{}, {x.id, builder.stored(TensorData({2}, std::vector<std::int64_t>{-1, 2}))})});
  DeviceNet net(DeviceNet::prepare(picking.graph, picking.weights, device_options()));
  REQUIRE(net.plan().count("gather") == 1);
  for (const int rows : {0, 2, 5}) {
    net.resize_input(0, {rows, 4});
    for (int i = 0; i < 4 * rows; ++i) net.input(0)[i] = static_cast<float>(i);
    CHECK(net.run() == (rows > 2 ? Status::ok : Status::invalid_data));
  }
  CHECK(std::ranges::equal(net.output(0), std::vector<float>{16, 17, 18, 19, 8, 9, 10, 11}));
}

TEST_CASE("ranking, recurrent cells, rotary embedding and weights in blocks follow a length", "[kernels]") {
  const Reopened given = at_extents({{3}, {9}, {2}}, max_elements, [](CaseBuilder& builder, Lengths e) {
    const Value x = input_of(builder, {e[0], 1, 32});
    const Value angles = input_of(builder, {1, e[0], 2});
    const Value matrix{x.graph, random_blocks(builder, BlockType::q4_0, 9, 32, false)};
    const Value column = x.part(2, 5, 1);
    return Results{column.then(GatherElements{0}, column.then(TopIndices{2, 0})).id,
                   column.then(TopIndices{1, 0}).id,
                   x.then(TopIndices{1, 2}).id,
                   x.then(Dense{9, false}, matrix).id,
                   x.reshaped({1, e[0], 4, 8}).then(Rotary{}, angles, angles).id,
                   builder.add(Recurrence{}, {x.id, builder.constant({32, 8}), input_of(builder, {2, 1, 8}).id})};
  });
  CHECK(check_resizing(given) ==
        Kernels{"arg_best", "block_dense", "gather_elements", "rearrange", "recurrence", "rotary", "top_indices"});
}

TEST_CASE("a cache on the device takes pieces of any length", "[kernels]") {
  CaseBuilder builder(1);
  const Value x = input_of(builder, {1, up_to(5), 2, 8});
  const Case given =
      builder.finish({x.then(Attention{.causal = true, .capacity = 9, .cache_type = ElementType::f32}, x, x).id});
  DeviceNet net(DeviceNet::prepare(given.graph, given.weights, device_options()));
  DynamicNetwork<Reference> reference(given.graph, given.weights);
  for (const int tokens : {3, 1, 5}) {
    const Tensors inputs{TensorData({1, tokens, 2, 8}, builder.values(16 * tokens))};
    reference.resize_input(0, inputs[0].shape());
    give_inputs(net, inputs);
    REQUIRE(net.run() == Status::ok);
    check_close(net.output_ref(0), run_instance(reference, inputs)[0], tolerance);
    CHECK(net.device<OpenCl<>>().launches().size() == (tokens == 1 ? 1 : 2));
  }
  CHECK(net.run() == Status::cache_full);
}

TEST_CASE("a tensor on the device outlives growth for extents that the data set", "[kernels]") {
  const Reopened given = at_extents({{3}, {40}, {900}, {7}}, max_elements, [](CaseBuilder& builder, Lengths e) {
    const Value x = input_of(builder, {e[0]}).map(Op::tanh);
    const Value list = x.then(Compare{Relation::less}, x * x).then(TruePlaces{});
    const Extent count = builder.graph().open.symbol(0, max_elements, 1);
    list.then(ReadExtents{{count}});
    const Value picked = x.then(Gather{}, list.part(0, 1, count));
    return Results{(picked.then(Softmax{}).then(Reduce{Reduction::max, {0}, true}) * x).id};
  });
  CHECK(check_resizing(given).contains("softmax"));
}

TEST_CASE("a bound buffer has to hold the present extents, and no more", "[kernels]") {
  CaseBuilder builder(1);
  const Case given = builder.finish({input_of(builder, {up_to(64)}).map(Op::negate).id});
  DeviceNet net(DeviceNet::prepare(given.graph, given.weights, device_options()));
  auto& device = net.device<OpenCl<>>();
  std::vector<float> values{1, 2, 3, 4};
  const cl::Buffer both(device.context(), cl_mem_flags{CL_MEM_COPY_HOST_PTR}, 16, static_cast<void*>(values.data()));
  device.bind_output(0, both);
  CHECK(net.run() == Status::invalid_shape);
  CHECK_THAT(net.last_error(), contains("bound to output 0 is too small"));
  device.bind_input(0, both);
  CHECK(net.run() == Status::invalid_shape);
  CHECK_THAT(net.last_error(), contains("bound to input 0 is too small"));

  REQUIRE(device.queue().enqueueWriteBuffer(both, CL_TRUE, 0, 16, values.data()) == CL_SUCCESS);
  net.resize_input(0, {3});
  REQUIRE(net.run() == Status::ok);
  REQUIRE(device.queue().enqueueReadBuffer(both, CL_TRUE, 0, 16, values.data()) == CL_SUCCESS);
  CHECK(values == std::vector<float>{-1, -2, -3, 4});
}

constexpr void running_maximum(Builder& graph) {
  const auto x = input<float, Shape{1, up_to(9), up_to(9), 1}>(graph);
  output(max_pool<{.kernel = 2, .stride = 1, .padding = same}>(x) * 2);
}

TEST_CASE("a typed graph keeps its ranges on the device", "[kernels]") {
  using Net = Network<running_maximum, OpenCl<>>;
  static_assert(Net::plan.count("max_pool+multiply") == 1 && Net::plan.steps_on("reference") == 0);
  Net net(Net::prepare({}, device_options()));
  net.resize_input<0>({1, 1, 3, 1});
  std::ranges::copy(std::vector<float>{1, 5, 3}, net.input<0>().begin());
  REQUIRE(net.run() == Status::ok);
  CHECK(std::ranges::equal(net.output<0>(), std::vector<float>{10, 10, 6}));
}

TEST_CASE("a batch that was only left open is fixed if nothing else is open") {
  for (const bool has_length : {false, true}) {
    Graph graph;
    const Extent batch = graph.open.symbol(0, max_elements, 1);
    graph.open.formulas[batch.formula()].is_batch = true;
    graph.add_output(graph.add(Softmax{}, {graph.add_input({.shape = {batch, has_length ? up_to(8) : Extent(8)}})}));
    const Plan plan = DeviceNet::make_plan(graph);
    CHECK(plan.graph[0].open_axes == (has_length ? 3 : 0));
    CHECK(plan.steps_on("reference") == 0);
  }
}

}  // namespace

}  // namespace resizing_test
