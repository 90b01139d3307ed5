// Half precision, against the reference.
#include <cmath>

#include "backends/opencl/forced.hpp"
#include "support/random_quantised.hpp"
#include "support/run_tensors.hpp"

namespace halves_test {

using namespace ingot;
using namespace testing;
using namespace testing::forced;
using opencl::Precision;
using enum ElementType;

TEST_CASE("in f16, tensors between kernels are halves and sums are not", "[kernels]") {
  CaseBuilder builder(1);
  const NodeId x = inner(builder, builder.input({1, 1, 1, 4096}, 1 + 0x1p-12F, 1 + 0x1p-12F));
  const Case given = builder.finish({builder.add(MatMul{}, {x, builder.constant({4096, 1}, 32, 32)})});
  // A sum in halves would stall at 2^16, and unrounded inputs would give 32 more.
  CHECK(run_on_device(given, options_for(Precision::f16)).outputs[0][0] == 4096 * 32);
}

TEST_CASE("in f16, each kernel reads and writes halves", "[kernels]") {
  CaseBuilder builder(2);
  NodeId x = inner(builder, builder.input({1, 6, 5, 6}));
  x = builder.add(Concat{3}, {builder.add(Pool2d{.kernel = 3, .stride = 1, .padding = same}, {x}), x});
  x = builder.add(Conv2d{.filters = 12, .kernel = 3, .groups = 12}, x);
  const NodeId gate = builder.add(Softmax{}, {builder.add(Reduce{Reduction::sum, {1}, true}, {x})});
  x = builder.add(Elementwise{Op::add}, {builder.add(Normalise{}, {x}), gate});
  const Case given = builder.finish({builder.add(Resize{.size = {4, 7}, .interpolation = Interpolation::linear}, {x})});
  CHECK(error_of(given, options_for(Precision::f16)) < half_tolerance);
}

TEST_CASE("in f16, views and kernels that work in place agree on a tensor's type", "[kernels]") {
  CaseBuilder builder(3);
  const NodeId x = inner(builder, builder.add(Elementwise{Op::negate}, {builder.input({2, 1, 2, 32})}));
  const NodeId half = builder.add(slice_along({2, 2, 2, 32}, 0, 1, 1), {x});
  const NodeId joined = builder.add(Concat{0}, {builder.add(Softmax{}, {half}), builder.add(Softmax{}, {x})});
  const NodeId flat = builder.add(Reshape{{6, 64}}, {builder.add(Softmax{1}, {joined})});
  CHECK(error_of(builder.finish({builder.add(Elementwise{Op::abs}, {flat})}), options_for(Precision::f16)) <
        half_tolerance);
}

TEST_CASE("a model's own halves are cast on the device", "[kernels]") {
  Model model;
  Graph& graph = model.graph;
  const NodeId reals = graph.add(Cast{f32}, {graph.add_input({f16, {3, 7}})});
  graph.add_output(graph.add(Cast{f16}, {graph.add(Elementwise{Op::multiply}, {reals, reals})}));
  TensorData halves({f16, {3, 7}});
  for (int i = 0; i < 21; ++i) detail::reference::store_real(halves.output_ref(), i, 0.37 * i * i - 9);
  for (const Precision precision : {Precision::f32, Precision::f16}) {
    DeviceNet net(DeviceNet::prepare(graph, model.weights, options_for(precision)));
    CHECK(net.plan().steps_on("reference") == 0);
    CHECK(differing_bytes(run_instance(net, {halves}), run_reference(model, {halves})) == 0);
  }
}

TEST_CASE("in f16, each product kernel is right", "[.][thorough]") {
  int draw = 0;
  for (const Configuration& configuration :
       {Configuration{.m0 = 3, .n0 = 8, .weight_image = true}, Configuration{.winograd = true},
        Configuration{.group_m = 4, .group_n = 2, .stages = 2, .async_copy = true}, warp, sliced, two_splits, warp}) {
    INFO(to_string(configuration));
    CaseBuilder builder(4);
    const int channels[] = {8, 5, 12, 3, 16, 12, 10};
    const NodeId x = inner(builder, builder.input({1, 4, 7, channels[draw]}));
    const NodeId y = builder.add(Conv2d{.filters = draw++ % 2 == 0 ? 40 : 19, .kernel = 3, .padding = same}, x);
    CHECK(error_of(builder.finish({inner(builder, y)}), options_for(Precision::f16, configuration)) < half_tolerance);
  }
}

TEST_CASE("each portable product multiplies in halves where the device can, and keeps long sums in f32", "[probed]") {
  const bool has_halves = detail::opencl::open_target(device_options()).limits.half_sums;
  for (Configuration configuration : {Configuration{.m0 = 3, .n0 = 8}, Configuration{.k0 = 3, .weight_image = true},
                                      Configuration{.group_m = 4, .group_n = 2, .group_k = 2, .stages = 2}}) {
    configuration.half_sums = true;
    if (!has_halves && configuration.weight_image) continue;
    INFO(to_string(configuration));
    CaseBuilder builder(4);
    const NodeId x = inner(builder, builder.input({1, 4, 7, 202}));
    const Case given = builder.finish({builder.add(Conv2d{.filters = 19, .kernel = 3, .padding = same}, x)});
    const double error = error_of(given, options_for(Precision::f16, configuration));
    CHECK(error < half_tolerance);
    configuration.half_sums = false;
    CHECK((error != error_of(given, options_for(Precision::f16, configuration))) == has_halves);
  }
}

TEST_CASE("tensor cores take computed operands, transposed or not", "[kernels]") {
  for (const bool transposed : {false, true}) {
    CaseBuilder builder(5);
    const NodeId a = builder.input(transposed ? Shape{2, 1, 37, 13} : Shape{2, 1, 13, 37});
    const NodeId b = builder.input(transposed ? Shape{3, 24, 37} : Shape{3, 37, 24});
    const Case given = builder.finish({builder.add(MatMul{transposed, transposed}, {a, b})});
    CHECK(error_of(given, options_for(Precision::f16, transposed ? two_splits : sliced)) < half_tolerance);
  }
}

TEST_CASE("bf16 is taken as f32", "[kernels]") {
  CaseBuilder builder(1);
  const Case given = builder.finish({builder.add(Softmax{}, {builder.add(Dense{5}, builder.input({3, 8}))})});
  CHECK(run_on_device(given, options_for(Precision::bf16)).outputs == run_on_device(given).outputs);
}

TEST_CASE("warp groups multiply tiles of either depth, with and without a step under way", "[kernels]") {
  constexpr Configuration narrow{
      .m0 = 4, .n0 = 8, .k0 = 32, .group_m = 32, .group_n = 4, .stages = 4, .tensor_cores = true, .warp_groups = true};
  constexpr Configuration wide{
      .m0 = 2, .n0 = 8, .k0 = 64, .group_m = 32, .group_n = 8, .stages = 2, .tensor_cores = true, .warp_groups = true};
  for (const Configuration& configuration : {narrow, wide}) {
    CaseBuilder builder(6);
    const NodeId x = inner(builder, builder.input({1, 8, 9, 16}));
    const NodeId y = builder.add(Conv2d{.filters = configuration == wide ? 40 : 19, .kernel = 3, .padding = same}, x);
    CHECK(error_of(builder.finish({y}), options_for(Precision::f16, configuration)) < half_tolerance);
  }
}

TEST_CASE("in f16, GELU is within a half's rounding, far into both tails", "[kernels]") {
  CaseBuilder builder(7);
  const NodeId x =
      builder.add(Elementwise{Op::gelu}, {builder.add(Elementwise{Op::negate}, {builder.input({1, 1, 1, 1024})})});
  Case given = builder.finish({inner(builder, x)});
  for (int i = 0; i < 1024; ++i) given.inputs[0][i] = static_cast<float>(i - 512) / 64;
  given.inputs[0][0] = -60'000;
  given.inputs[0][1] = 1e30F;
  const Floats actual = run_on_device(given, options_for(Precision::f16)).outputs[0];
  const Floats expected = run_reference(given)[0];
  int wrong = 0;
  for (int i = 0; i < 1024; ++i)
    wrong += std::abs(actual[i] - expected[i]) <= 6e-4F * std::abs(expected[i]) + 0x1p-24F ? 0 : 1;
  CHECK(wrong == 0);
}

TEST_CASE("on Hopper, each of the table's configurations for halves is right over many steps", "[.][thorough]") {
  namespace backend = ingot::detail::opencl;
  if (!backend::open_target(device_options()).limits.warp_groups) return;
  const auto case_with = [](int filters) {
    CaseBuilder builder(8);
    const NodeId x = inner(builder, builder.input({1, 14, 19, 72}));
    return builder.finish(
        {inner(builder, builder.add(Conv2d{.filters = filters, .kernel = {3, 5}, .padding = same}, x))});
  };
  const Case cases[] = {case_with(264), case_with(131)};
  const Outputs expected[] = {run_reference(cases[0]), run_reference(cases[1])};
  for (int turn = 0; const Configuration& configuration : backend::hopper::halves) {
    INFO(to_string(configuration));
    const DeviceRun run = run_on_device(cases[turn % 2], options_for(Precision::f16, configuration));
    REQUIRE(has_forced(run.launches));
    CHECK(relative_error(run.outputs, expected[turn++ % 2]) < half_tolerance);
  }
}

}  // namespace halves_test
