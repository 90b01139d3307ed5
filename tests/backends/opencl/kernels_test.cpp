// Every kernel against the reference. Each case builds programs, which is what takes the time, so a run draws few;
// INGOT_TEST_SCALE=N draws N times as many. CMakeLists.txt says where each tag runs.
#include <array>
#include <limits>
#include <set>
#include <string>
#include <string_view>

#include "backends/opencl/pretence.hpp"
#include "backends/opencl/run_on_device.hpp"
#include "support/catch.hpp"
#include "support/random_layers.hpp"
#include "support/run.hpp"

namespace kernels_test {

using namespace ingot;
using namespace testing;
namespace backend = ingot::detail::opencl;

namespace {

using Net = DeviceNet;
using opencl::Configuration;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

const backend::Limits& limits() {
  static const backend::Limits found = backend::open_target(device_options()).limits;
  return found;
}

void check_case(const Case& given, const opencl::Options& options = device_options(), bool optimize = true) {
  INFO(table_of(Net::make_plan(given.graph, {optimize})));
  CHECK(relative_error(run_on_device(given, options, {optimize}).outputs, run_reference(given)) < tolerance);
}

void check_on_device(const Case& given) {
  for (const Node& node : Net::make_plan(given.graph).graph.nodes) CHECK(node.refusal == nullptr);
  check_case(given);
}

backend::Problem problem_in(const Case& given) {
  const Plan plan = Net::make_plan(given.graph);
  for (NodeId id = 0; id < plan.graph.size(); ++id) {
    const auto problem = backend::problem_of(plan.graph, id);
    if (problem && plan.placements[id].runs) return *problem;
  }
  throw Error("the case has no tunable layer");
}

bool is_legal(const Case& given, const Configuration& configuration) {
  return backend::illegality(problem_in(given), configuration, limits()).empty();
}

void check_configured(const Case& given, const Configuration& configuration) {
  INFO(to_string(configuration));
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
    for (const std::uint32_t seed : seeds(1)) {
      CAPTURE(family.name, seed);
      check_case(family.draw(seed));
    }
  }
}

TEST_CASE("random legal configurations give the right answer", "[kernels]") {
  for (const std::string_view family : {"conv2d", "conv2d 3x3", "matmul", "depthwise"}) {
    for (const std::uint32_t seed : seeds(2)) {
      CAPTURE(family, seed);
      Random random(seed);
      Case given;
      do {  // Oclgrind would take a minute over the largest.
        given = draw(family, random.between(0, 1 << 30));
      } while (problem_in(given).output_size() * problem_in(given).depth > 100'000);
      const bool tiled = seed % 2 == 0 && problem_in(given).operation != backend::Operation::depthwise;
      Configuration configuration;
      do {
        configuration = random_configuration(random, tiled);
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

TEST_CASE("every configuration in the table gives the right answer", "[.][thorough]") {
  const Case convolution = prime_convolution(20, 44, 1);
  const Case depthwise = prime_convolution(13, 13, 13);
  std::set<std::pair<bool, Configuration>> done;  // Convolution and matmul are one kernel.
  for (const backend::TableRow& row : backend::table) {
    const bool is_depthwise = row.operation == backend::Operation::depthwise;
    for (const Configuration& configuration : row.candidates) {
      if (row.type != ElementType::f32 || configuration.fuse_depthwise) continue;  // See fused_test.cpp.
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

TEST_CASE("every elementwise formula is right, for NaN and infinity too", "[kernels]") {
  for (int index = 0; index < ingot::detail::op_count; ++index) {
    const Elementwise layer{static_cast<Op>(index), 0.25F, 0.75F};
    CAPTURE(layer.kind());
    CaseBuilder builder(index);
    const NodeId x = builder.input({32}, -6, 6);
    Case given = builder.finish(
        {is_binary(layer.op) ? builder.add(layer, {x, builder.input({32}, 0.5F, 2)}) : builder.add(layer, {x})});
    given.inputs.front()[1] = not_a_number;
    given.inputs.back()[2] = not_a_number;
    given.inputs.front()[3] = 0;
    given.inputs.front()[4] = given.inputs.back()[5] = infinity;
    given.inputs.front()[6] = given.inputs.back()[7] = -infinity;
    check_case(given);
  }
}

TEST_CASE("reductions, normalisation and log-softmax work along any axes", "[kernels]") {
  for (const std::uint32_t seed : seeds(9)) {
    CAPTURE(seed);
    CaseBuilder builder(seed);
    const Shape shape{builder.between(1, 3), builder.among({1, 5, 67}), builder.between(1, 4),
                      builder.among({1, 3, 40})};
    const Axes axes = builder.among<Axes>({{-1}, {1}, {1, 2}, {3, 1}, {0, 1, 2, 3}, {0, 2}});
    const unsigned kind = seed % 9;
    const NodeId x = kind == 4 ? builder.input(shape, 0.95F, 1.05F) : builder.input(shape);
    const Layer layer = kind < 5   ? Layer(Reduce{static_cast<Reduction>(kind), axes, builder.one_in(2)})
                        : kind < 8 ? Layer(Normalise{static_cast<Statistic>(kind - 5), axes})
                                   : Layer(Softmax{axes[0], true});
    check_on_device(builder.finish({add_step(builder, builder.add(layer, {x}))}));
  }
}

TEST_CASE("lines are reduced by each kind of sub-group that the device offers, whether they fill one or many",
          "[probed]") {
  const std::string offered = device_options().device.getInfo<CL_DEVICE_EXTENSIONS>();
  for (const char* extension : {"cl_intel_subgroups", "cl_khr_subgroup_shuffle"}) {
    if (offered.find(extension) == std::string::npos) continue;
    CAPTURE(extension);
    std::array<char, 32> only{};
    std::string_view(extension).copy(only.data(), only.size());
    const Pretence extensions(CL_DEVICE_EXTENSIONS, only);
    REQUIRE(backend::open_target(device_options()).limits.sub_groups != backend::SubGroups::none);
    for (const int length : {9, 100, 3000}) {
      CaseBuilder builder(length);
      const NodeId x = builder.input({3, length});
      const Case given = builder.finish(
          {builder.add(Softmax{}, {x}), builder.add(Normalise{}, {x}), builder.add(Reduce{Reduction::min, {1}}, {x})});
      CHECK(relative_error(run_on_device(given).outputs, run_reference(given)) < tolerance);
    }
  }
}

TEST_CASE("a long line with a large mean is normalised accurately", "[kernels]") {
  CaseBuilder builder(6);
  check_on_device(builder.finish({builder.add(Normalise{}, {builder.input({2, 5003}, 9999, 10001)})}));
}

TEST_CASE("several groups share out a very long line, with a launch for each pass", "[kernels]") {
  CaseBuilder builder(11);
  const NodeId x = builder.input({1, 127, 131, 2}, 1, 3);
  const NodeId tall = builder.add(Reshape{{-1, 2}}, {x});
  const Case given =
      builder.finish({add_step(builder, builder.add(global_pool(Pooling::average, {1, 127, 131, 2}), {x})),
                      builder.add(Normalise{.axes = {0}}, {tall})});
  const Pretence units(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{3});
  const DeviceRun run = run_on_device(given);
  CHECK(run.launches.size() == 2 + 3);
  CHECK(relative_error(run.outputs, run_reference(given)) < tolerance);
}

TEST_CASE("each reduction is right on very long lines, along them and across them", "[.][thorough]") {
  const Pretence units(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{41});
  for (const int axis : {0, 1}) {
    CAPTURE(axis);
    CaseBuilder builder(12);
    const NodeId x = builder.input(axis == 0 ? Shape{16'411, 37} : Shape{3, 131'101}, -1, 3);
    const NodeId bytes = builder.add(Cast{ElementType::i8}, {x});
    const auto best = [&](const TopIndices& layer, NodeId of) {
      return builder.add(Cast{ElementType::f32}, {builder.add(layer, {of})});
    };
    Case given = builder.finish({builder.add(Softmax{axis}, {x}), builder.add(Reduce{Reduction::min, {axis}}, {x}),
                                 builder.add(Reduce{Reduction::sum, {axis}}, {x}),
                                 builder.add(Normalise{Statistic::l2, {axis}}, {x}), best({.axis = axis}, x),
                                 best({.axis = axis, .prefer_last = true}, bytes)});
    given.inputs[0][70'000] = not_a_number;
    const DeviceRun run = run_on_device(given);
    CHECK(run.launches.size() == 3 + 2 + 2 + 2 + 3 + 3 + 3);  // The last are the casts.
    const Outputs expected = run_reference(given);
    CHECK(relative_error(run.outputs, expected) < tolerance);
    CHECK(Outputs(run.outputs.begin() + 4, run.outputs.end()) == Outputs(expected.begin() + 4, expected.end()));
  }
}

TEST_CASE("a large group shares out a large window, and a strided slice heads a chain", "[kernels]") {
  CaseBuilder builder(10);
  const NodeId x = builder.input({1, 47, 53, 6});
  const NodeId strided = builder.add(Slice{{0, 1, 2, 0}, {1, 3, 4, 6}, {1, 2, 3, 1}}, {x});
  const NodeId mean = builder.add(global_pool(Pooling::average, {1, 47, 53, 6}), {x});
  const Case given = builder.finish({mean, builder.add(Elementwise{Op::abs}, {strided})});
  CHECK(Net::make_plan(given.graph).count("slice+abs") == 1);
  check_on_device(given);
}

TEST_CASE("resize takes each interpolation and kind of coordinates", "[kernels]") {
  for (const std::uint32_t seed : seeds(7)) {
    CAPTURE(seed);
    CaseBuilder builder(seed);
    const Resize resize{.size = {builder.between(1, 13), builder.between(1, 13)},
                        .interpolation = static_cast<Interpolation>(seed % 3),
                        .coordinates = static_cast<Coordinates>(seed % 7),
                        .nearest = static_cast<Nearest>(builder.between(0, 3)),
                        .rows = {0, -0.2F, 0.9F},
                        .outside = 3,
                        .exclude_outside = builder.one_in(2),
                        .antialias = builder.one_in(2)};
    const NodeId x = builder.input({2, builder.between(2, 11), builder.between(2, 11), builder.among({3, 6, 8})});
    check_on_device(builder.finish({add_step(builder, builder.add(resize, {x}))}));
  }
}

TEST_CASE("padding repeats the input in each mode, however far it reaches", "[kernels]") {
  for (const PadMode mode : {PadMode::reflect, PadMode::symmetric, PadMode::edge, PadMode::wrap}) {
    CaseBuilder builder(7);
    const int last = mode == PadMode::edge ? 0 : 4;
    const NodeId x = builder.input({1, 3, 8});
    const NodeId padded = builder.add(Pad{{1, 7, last}, {2, 1, last}, 0, mode}, {x});
    check_on_device(builder.finish({padded}));
  }
}

TEST_CASE("gather takes constant indices, and refuses one out of range", "[kernels]") {
  const auto gather = [](const Gather& layer, const std::vector<std::int64_t>& indices) {
    CaseBuilder builder(8);
    const NodeId picks = builder.graph().add(Weight{{ElementType::i64, {2, 2}}}, {}, "indices");
    Case given = builder.finish({builder.add(layer, {builder.input({2, 5, 8}), picks})});
    given.weights.set("indices", {2, 2}, indices);
    return given;
  };
  check_on_device(gather({1}, {4, -5, 2, 2}));
  check_on_device(gather({2, 1}, {7, 0, -2, 3}));
  const Case bad = gather({1}, {0, 5, 0, 0});
  CHECK_THROWS_WITH(Net::prepare(bad.graph, bad.weights, device_options()), contains("index 5 on an axis of extent 5"));
}

TEST_CASE("masks are made, used and broadcast on the device", "[kernels]") {
  CaseBuilder builder(9);
  const NodeId x = builder.input({3, 1, 12});
  const NodeId mask = builder.add(Compare{Relation::greater}, {x, builder.constant({12})});
  const NodeId chosen = builder.add(Select{}, {mask, builder.input({5, 1}), x});
  const NodeId ones = builder.add(Broadcast{{3, 2, 12}}, {builder.add(Cast{ElementType::f32}, {mask})});
  check_on_device(builder.finish({add_step(builder, chosen), ones}));
}

TEST_CASE("masks are moved and combined on the device", "[kernels]") {
  CaseBuilder builder(10);
  const NodeId first = builder.add(Compare{Relation::less}, {builder.input({4, 4}), builder.constant({4})});
  const NodeId turned = builder.add(Transpose{{1, 0}}, {first});
  const NodeId picked = builder.add(Gather{}, {first, builder.stored({{1}, std::vector<std::int32_t>{2}})});
  const NodeId all = builder.add(
      Concat{1},
      {builder.add(Bitwise{BitOp::bit_and}, {first, turned}), builder.add(Bitwise{BitOp::bit_or}, {picked, turned}),
       builder.add(Bitwise{BitOp::bit_xor}, {first, picked}), builder.add(Bitwise{BitOp::bit_not}, {first})});
  check_on_device(builder.finish({builder.add(Cast{ElementType::f32}, {all})}));
}

TEST_CASE("a large pool goes along the width and then the height", "[kernels]") {
  const Pretence units(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{1});
  for (const Pooling pooling : {Pooling::max, Pooling::average}) {
    CaseBuilder builder(11);
    const Pool2d pool{.kernel = {13, 12},
                      .stride = {2, 1},
                      .padding = {6, 5, 5, 7},
                      .ceil_mode = true,
                      .count_padding = pooling == Pooling::average,
                      .pooling = pooling};
    const NodeId y = builder.add(pool, {builder.input({1, 17, 13, 68})});
    const Case given = builder.finish({builder.add(Elementwise{Op::add}, {y, builder.input(builder.shape(y))})});
    const DeviceRun run = run_on_device(given);
    CHECK(run.launches.size() == 2);
    CHECK(relative_error(run.outputs, run_reference(given)) < tolerance);
  }
}

TEST_CASE("a group's work items can lie along the batches, and windows that tile the width are read as one tap",
          "[kernels]") {
  check_configured(prime_convolution(20, 15, 5), {.m0 = 3, .group_m = 2, .group_n = 1, .group_batches = 4});
  for (const Configuration& configuration : {Configuration{}, Configuration{.group_m = 4, .group_n = 2, .stages = 2}}) {
    CaseBuilder builder(12);
    const Conv2d patches{.filters = 5, .kernel = {3, 4}, .stride = {2, 4}, .padding = {1, 0}};
    check_configured(builder.finish({builder.add(patches, builder.input({2, 5, 12, 3}))}), configuration);
  }
}

TEST_CASE("a tile with a long step is right", "[kernels]") {
  check_configured(prime_convolution(5, 9, 1), {.m0 = 5, .n0 = 8, .k0 = 28, .group_m = 2, .group_n = 1, .stages = 2});
}

TEST_CASE("GELU keeps its relative accuracy in the tail", "[kernels]") {
  CaseBuilder builder(13);
  const Case given = builder.finish({builder.add(Elementwise{Op::gelu}, {builder.input({1024}, -12, 6)})});
  const Floats actual = run_on_device(given).outputs[0];
  int wrong = 0;
  for (int i = 0; i < 1024; ++i) {
    const double x = given.inputs[0][i];
    // Rounding the square of x moves the result by this much more.
    wrong += std::abs(actual[i] / (0.5 * x * std::erfc(-x / std::sqrt(2.0))) - 1) < 1e-6 + 1e-7 * x * x ? 0 : 1;
  }
  CHECK(wrong == 0);
}

}  // namespace kernels_test
