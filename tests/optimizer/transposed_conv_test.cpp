// The rewrite of transposed convolutions, against the layer as it is defined.
#include <cmath>
#include <cstdint>
#include <limits>

#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace transposed_conv_test {

using namespace ingot;
using namespace testing;

namespace {

using Net = DynamicNetwork<Reference>;

Case upsampling(const TransposedConv2d& layer, const Shape& image) {
  CaseBuilder builder(1);
  return builder.finish({builder.add(layer, builder.input(image))});
}

}  // namespace

TEST_CASE("a NaN reaches just the outputs of a transposed convolution that its filter covers") {
  Case given = upsampling({.filters = 1, .kernel = 3, .stride = 2}, {1, 4, 4, 1});
  given.inputs[0][1 * 4 + 2] = std::nanf("");
  const Floats output = run_dynamic<Net>(given)[0];
  REQUIRE(output.size() == 81);
  for (int i = 0; i < 81; ++i) CHECK(std::isnan(output[i]) == (i / 9 >= 2 && i / 9 <= 4 && i % 9 >= 4 && i % 9 <= 6));
}

TEST_CASE("NaN and infinity go through a rewritten transposed convolution as through the layer itself") {
  for (const std::uint32_t seed : seeds(150)) {
    Random random(seed);
    const auto pair = [&](int low, int high) { return Size2d{random.between(low, high), random.between(low, high)}; };
    const Padding uneven{random.between(0, 3), random.between(0, 3), random.between(0, 1), random.between(0, 1)};
    Case given = upsampling({.filters = 4,
                             .kernel = pair(1, 7),
                             .stride = pair(1, 4),
                             .dilation = random.one_in(5) ? pair(1, 3) : 1,
                             .padding = random.among({same, valid, uneven}),
                             .output_padding = pair(0, 2),
                             .groups = random.among({1, 1, 2, 4}),
                             .bias = !random.one_in(4)},
                            {2, 5, 6, 4});
    given.inputs[0][random.between(0, 119)] = std::nanf("");
    given.inputs[0][random.between(120, 239)] = std::numeric_limits<float>::infinity();
    const Plan plan = Net::make_plan(given.graph);
    INFO("seed " << seed << "\n" << table_of(plan));
    CHECK(plan.count("transposed_conv2d") == 0);
    CHECK(relative_error(run_dynamic<Net>(given), run_reference(given)) < tolerance);
  }
}

TEST_CASE("the phases of a transposed convolution take few steps") {
  const auto plan_of = [](int kernel) {
    return Net::make_plan(upsampling({.filters = 8, .kernel = kernel, .stride = 2}, {1, 5, 5, 8}).graph);
  };
  CHECK(plan_of(2).count("conv2d") == 1);
  CHECK(plan_of(4).count("conv2d") == 1);
  CHECK(plan_of(3).count("conv2d") == 4);
  CHECK(plan_of(3).steps_on("reference") == 6);  // The concats are views, so a transpose and a slice are left.
}

}  // namespace transposed_conv_test
