// Indices out of range, NaN and infinity, exact quotients and casts, and names that look like code.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "backends/opencl/run_on_device.hpp"
#include "support/catch.hpp"
#include "support/run_tensors.hpp"

namespace hard_data_test {

using namespace ingot;
using namespace testing;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Looks up rows of a [5, 4] table whose values are their places, and negates them.
template <class Index>
void check_computed_indices(const std::vector<Index>& out_of_range) {
  Graph graph;
  Weights weights;
  Floats table(20);
  std::ranges::generate(table, [next = 0.0F]() mutable { return next++; });
  weights.set("table", {5, 4}, table);
  const NodeId indices = graph.add_input({element_type<Index>, {3}});
  const NodeId rows = graph.add(Gather{}, {graph.add(Weight{{.shape = {5, 4}}}, {}, "table"), indices});
  graph.add_output(graph.add(Elementwise{Op::negate}, {rows}));
  DeviceNet net(DeviceNet::prepare(graph, weights, device_options()));
  REQUIRE(net.plan().steps_on("reference") == 0);
  auto* const picks = net.input_ref(0).as<Index>();
  for (const Index bad : out_of_range) {
    CAPTURE(bad);
    std::ranges::copy(std::vector<Index>{4, bad, -2}, picks);
    CHECK(net.run() == Status::invalid_data);
    CHECK(net.enqueue() == Status::ok);
    CHECK(net.wait() == Status::invalid_data);
    picks[1] = -5;
    CHECK(net.run() == Status::ok);
    CHECK(std::ranges::equal(net.output(0), Floats{-16, -17, -18, -19, 0, -1, -2, -3, -12, -13, -14, -15}));
  }
}

}  // namespace

TEST_CASE("a computed index out of range reads nothing outside, and shows in that run's status alone", "[kernels]") {
  check_computed_indices<std::int32_t>({5, -6, INT32_MAX, INT32_MIN});
  constexpr std::int64_t word = std::int64_t{1} << 32;
  check_computed_indices<std::int64_t>({5, -6, word, word - 1, -word, INT64_MAX, INT64_MIN});
}

TEST_CASE("indices that the device computes are gathered by batch", "[kernels]") {
  CaseBuilder builder(1);
  const NodeId best = builder.add(TopIndices{1, 1}, {builder.input({3, 7})});
  const Case given = builder.finish({builder.add(Gather{1, 1}, {builder.input({3, 7, 6}), best})});
  CHECK(DeviceNet::make_plan(given.graph).steps_on("reference") == 0);
  CHECK(run_on_device(given).outputs == run_reference(given));
}

TEST_CASE("a bad index on the host stops a run between two steps on the device", "[kernels]") {
  Graph graph;
  const NodeId data = graph.add(Elementwise{Op::negate}, {graph.add_input({.shape = {4}})});
  const NodeId picked = graph.add(GatherElements{}, {data, graph.add_input({ElementType::i32, {4}})});
  graph.add_output(graph.add(Elementwise{Op::negate}, {picked}));
  DeviceNet net(DeviceNet::prepare(graph, {}, device_options()));
  net.input_ref(1).as<std::int32_t>()[2] = 4;
  CHECK(net.run() == Status::invalid_data);
  net.input_ref(1).as<std::int32_t>()[2] = 3;
  net.input(0).data()[3] = 7;
  CHECK(net.run() == Status::ok);
  CHECK(net.output(0).data()[2] == 7);
}

TEST_CASE("NaN and infinity reach the outputs that they reach in the reference, in f32 and in f16", "[kernels]") {
  CaseBuilder builder(2);
  const NodeId x = builder.add(Elementwise{Op::negate}, {builder.input({1, 5, 6, 3})});
  Case given = builder.finish(
      {builder.add(Conv2d{.filters = 5, .kernel = 2, .padding = same}, x),
       builder.add(Conv2d{.filters = 3, .kernel = 3, .padding = same, .groups = 3}, x),
       builder.add(Pool2d{.kernel = 3, .stride = 1, .padding = same, .pooling = Pooling::average}, {x}),
       builder.add(Pool2d{.kernel = 2}, {x}), builder.add(Pool2d{.kernel = 5}, {x}), builder.add(Softmax{1}, {x}),
       builder.add(Reduce{Reduction::min, {2}}, {x}), builder.add(Normalise{}, {x})});
  given.inputs[0][0] = std::nanf("");
  given.inputs[0][40] = infinity;
  given.inputs[0][89] = -infinity;
  const Outputs expected = run_reference(given);
  CHECK(relative_error(run_on_device(given).outputs, expected) < tolerance);
  opencl::Options options = device_options();
  options.precision = opencl::Precision::f16;
  CHECK(relative_error(run_on_device(given, options).outputs, expected) < half_tolerance);
}

TEST_CASE("in f16 a value beyond 65,504 becomes infinite between two kernels", "[kernels]") {
  CaseBuilder builder(3);
  const NodeId x = builder.add(Transpose{{1, 0}}, {builder.input({2, 2})});
  Case given = builder.finish({builder.add(Reduce{Reduction::max, {1}}, {x})});
  given.inputs[0] = {65504, 1, 0, 65520};
  opencl::Options options = device_options();
  options.precision = opencl::Precision::f16;
  CHECK(run_on_device(given, options, {.optimize = false}).outputs[0] == Floats{65504, infinity});
}

TEST_CASE("in f16 no half stands between a cast and its integers", "[kernels]") {
  CaseBuilder builder(3);
  const NodeId x = builder.add(Transpose{{1, 0}}, {builder.input({2, 2})});
  const NodeId bytes = builder.add(Cast{ElementType::i8}, {x});
  const NodeId wide = builder.add(Cast{ElementType::f32}, {builder.add(Cast{ElementType::i64}, {builder.input({2})})});
  Case given =
      builder.finish({builder.add(Cast{ElementType::f32}, {bytes}), builder.add(Reduce{Reduction::max, {0}}, {wide})});
  given.inputs = {{99.99F, 1, 2, 3}, {30'521, 30'521}};
  opencl::Options options = device_options();
  options.precision = opencl::Precision::f16;
  CHECK(run_on_device(given, options, {.optimize = false}).outputs == run_reference(given));
}

TEST_CASE("a whole quotient is exact, so that rounding it down is right") {
  CaseBuilder builder(4);
  const NodeId dividends = builder.input({100, 100});
  const NodeId divisors = builder.input({100});
  const NodeId whole = builder.add(Elementwise{Op::floor_divide}, {dividends, divisors});
  Case given = builder.finish({whole, builder.add(Elementwise{Op::divide}, {dividends, divisors})});
  Floats expected;
  for (int quotient = -50; quotient < 50; ++quotient) {
    for (int divisor = 1; divisor <= 100; ++divisor) {
      given.inputs[0][expected.size()] = static_cast<float>(quotient * divisor);
      given.inputs[1][divisor - 1] = static_cast<float>(divisor);
      expected.push_back(static_cast<float>(quotient));
    }
  }
  const bool is_exact = run_on_device(given).outputs == Outputs{expected, expected};
  CHECK(is_exact);
}

TEST_CASE("a cast to bytes truncates and saturates, and one from wide integers rounds", "[kernels]") {
  Graph graph;
  const NodeId reals = graph.add_input({.shape = {8}});
  graph.add_output(graph.add(Cast{ElementType::i8}, {reals}));
  graph.add_output(graph.add(Cast{ElementType::u8}, {reals}));
  graph.add_output(graph.add(Cast{ElementType::f32}, {graph.add_input({ElementType::i64, {4}})}));
  graph.add_output(graph.add(Cast{ElementType::f32}, {graph.add_input({ElementType::i32, {3}})}));
  DeviceNet net(DeviceNet::prepare(graph, {}, device_options()));
  REQUIRE(net.plan().steps_on("reference") == 0);
  std::ranges::copy(Floats{1.9F, -1.9F, 200, 1e20F, -300, infinity, -infinity, std::nanf("")}, net.input(0).begin());
  std::ranges::copy(std::vector<std::int64_t>{0, -7, INT64_MIN, 1LL << 40}, net.input_ref(1).as<std::int64_t>());
  std::ranges::copy(std::vector<std::int32_t>{-1, 16'777'219, INT32_MAX}, net.input_ref(2).as<std::int32_t>());
  net.run();
  CHECK(std::ranges::equal(std::span(net.output_ref(0).as<std::int8_t>(), 8),
                           std::vector{1, -1, 127, 127, -128, 127, -128, 0}));
  CHECK(std::ranges::equal(std::span(net.output_ref(1).as<std::uint8_t>(), 8),
                           std::vector{1, 0, 200, 255, 0, 255, 0, 0}));
  CHECK(std::ranges::equal(net.output(2), Floats{0, -7, -0x1p63F, 0x1p40F}));
  CHECK(std::ranges::equal(net.output(3), Floats{-1, 16'777'220, 0x1p31F}));
}

TEST_CASE("the operand of a step that follows a dequantise is not taken for a scale", "[kernels]") {
  CaseBuilder builder(5);
  const NodeId bytes = builder.add(Cast{ElementType::i8}, {builder.input({2})});
  const NodeId reals =
      builder.add(Dequantise{}, {bytes, builder.add(Fill{{}, 0.5}, {}), builder.add(Fill{{}, 2, ElementType::i8}, {})});
  Case given = builder.finish({builder.add(Elementwise{Op::subtract}, {reals, builder.add(Fill{{2}, -3}, {})})});
  given.inputs[0] = {4, -8};
  REQUIRE(DeviceNet::make_plan(given.graph).count("dequantise+subtract") == 1);
  CHECK(run_on_device(given).outputs == Outputs{{4, -2}});
}

TEST_CASE("no name reaches a kernel's source", "[kernels]") {
  const ScratchFolder folder;
  opencl::Options options = device_options();
  options.cache_directory = folder / "cache";
  // The cache's key is the whole source, so any trace of a name would cause a build.
  const auto builds_with = [&](const std::string& name) {
    Case given{{}, {}, {{1, 2}}};
    given.weights.set(name + "w", {1, 2}, Floats{3, 4});
    const NodeId x = given.graph.add_input({.shape = {1, 2}}, Name(name + "x"));
    const NodeId w = given.graph.add(Weight{{.shape = {1, 2}}}, {}, Name(name + "w"));
    given.graph.add_output(given.graph.add(MatMul{.transpose_b = true}, {x, w}, Name(name)), Name(name + "y"));
    const DeviceRun run = run_on_device(given, options);
    CHECK(run.outputs == Outputs{{11}});
    return run.builds.compiled;
  };
  CHECK(builds_with("plain") > 0);
  for (const char* name : {"\"'\n#error\r\n", "*/ } /* \\", "// ?\?/\n)cl\"", "卷积 طبقة \xFF", "%s%n kernel"}) {
    CHECK(builds_with(name) == 0);
  }
}

}  // namespace hard_data_test
