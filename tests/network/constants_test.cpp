// Constants that a network refuses, and the memory that a plan states.
#include <algorithm>
#include <cmath>
#include <sstream>

#include "ingot/builder/builder.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "ingot/network/static/network.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace constants_test {

using namespace ingot;
using namespace testing;

namespace {

/// The CPU back end's objection to a graph with one bad value in a weight, or nothing.
std::string objection(auto build, const std::string& name, float bad) {
  Case given = case_of(record(build));
  TensorData weight = given.weights.at(name);
  weight.output_ref().as()[weight.info().size() - 1] = bad;
  try {
    run_cpu(given);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

constexpr void small_stack(Builder& graph) {
  auto x = input<float, Shape{1, 6, 6, 8}>(graph);
  x = batch_norm(conv2d<{.filters = 8, .kernel = 3, .padding = same}>(x, "conv"), "norm");
  x = conv2d<{.filters = 8}>(relu(depthwise_conv2d<{.kernel = 3, .padding = same}>(x, "depthwise")), "pointwise");
  output(transposed_conv2d<{.filters = 2, .kernel = 3, .stride = 2}>(x, "up") +
         constant<float, Shape{2}>(graph, "mask"));
}

constexpr void masked_sum(Builder& graph) {
  const auto x = input<float, Shape{16, 16}>(graph);
  const auto total = state<float, Shape{16, 16}>(graph);
  const auto row = constant<float, Shape{16}>(graph, "row");
  update(total, total + x * row);
  output(reduce_sum<0>(total + (reshape<Shape{16, 1}>(row) - row)));
}

}  // namespace

TEST_CASE("NaN and infinity are found wherever they lie") {
  for (std::size_t size = 1; size < 40; ++size) {
    Floats values(size, -std::numeric_limits<float>::max());
    CHECK(detail::all_finite(values));
    for (float& value : values) {
      for (const float bad : {NAN, INFINITY, -INFINITY}) {
        value = bad;
        REQUIRE(!detail::all_finite(values));
      }
      value = 1e-40F;
    }
  }
}

TEST_CASE("a filter that is not finite is refused where a kernel would spread it") {
  CHECK_THAT(objection(small_stack, "conv.weight", INFINITY), contains("'conv.weight' has a NaN or an infinity"));
  CHECK_THAT(objection(small_stack, "norm.running_var", -1), contains("'conv.weight'") && contains("batch norm"));
  CHECK_THAT(objection(small_stack, "depthwise.weight", NAN), contains("'depthwise.weight'"));
  CHECK_THAT(objection(small_stack, "up.weight", NAN), contains("'up.weight'"));
  CHECK(objection(small_stack, "mask", -INFINITY).empty());
}

TEST_CASE("a plan states all its memory") {
  using Net = Network<masked_sum, Reference>;
  constexpr MemoryUse use = memory_use(Net::plan);
  constexpr std::size_t row = 16 * sizeof(float);
  constexpr std::size_t square = 16 * row;
  static_assert(use.inputs == square && use.outputs == row && use.states == 2 * square);
  static_assert(use.weights == row && use.folded_constants == square && use.while_preparing == row + square);
  static_assert(use.total() == Net::arena_bytes + 4 * square + 2 * row);
  CHECK_THAT(table_of(Net::plan),
             contains("weights: 64 bytes; folded constants: 1024 bytes") && contains("states: 2048"));

  const WeightCache cache;
  const Net::Packed packed = Net::prepare(case_of(record(masked_sum)).weights, cache);
  CHECK(cache.bytes() == use.weights + use.folded_constants);
}

}  // namespace constants_test
