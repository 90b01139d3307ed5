// Values that a fast kernel could get wrong: outliers under Winograd's method, very long sums and large means.
#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <string>

#include "support/catch.hpp"
#include "support/run.hpp"

namespace hard_values_test {

using namespace ingot;
using namespace testing;

namespace {

void check(const Case& given) {
  const Plan plan = cpu_plan(given.graph);
  INFO(table_of(plan));
  CHECK(plan.steps_on("reference") == 0);
  const Outputs actual = run_cpu(given);
  const Outputs expected = run_reference(given);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    // Scaled to 1, since a long softmax is far below the floor of `relative_error`.
    Outputs pair{actual[i], expected[i]};
    const float largest = std::ranges::max(expected[i], {}, [](float value) { return std::abs(value); });
    for (Floats& values : pair) {
      for (float& value : values) value /= largest;
    }
    CAPTURE(i);
    CHECK(relative_error({pair[0]}, {pair[1]}) <= tolerance);
  }
}

/// Compares each pixel on its own scale.
void check_each_pixel(const Case& given, int filters) {
  const Floats actual = run_cpu(given)[0];
  const Floats expected = run_reference(given)[0];
  for (std::size_t at = 0; at < expected.size(); at += filters) {
    const auto pixel = [&](const Floats& all) { return Floats(all.begin() + at, all.begin() + at + filters); };
    REQUIRE(relative_error({pixel(actual)}, {pixel(expected)}) <= tolerance);
  }
}

}  // namespace

TEST_CASE("under Winograd's method an outlier spoils only the outputs that read it") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr float outliers[] = {65535, -9999, 1e30F, infinity, -infinity, std::numeric_limits<float>::quiet_NaN()};
  std::set<std::string> kernels;
  for (const std::uint32_t seed : seeds(60)) {
    CaseBuilder builder(seed);
    const bool is_in_pieces = seed % 5 == 0;
    const int side = is_in_pieces ? 16 : builder.among({6, 7, 13, 14, 15, 16});
    const Shape image{1, side, side + builder.between(0, 3), builder.among({29, 32, 64})};
    const Conv2d conv{.filters = 40,
                      .kernel = is_in_pieces ? builder.among<Size2d>({5, {7, 5}}) : 3,
                      .dilation = builder.among({1, 1, 2}),
                      .padding = builder.among({same, valid})};
    Case given = builder.finish({builder.add(conv, builder.input(image, builder.one_in(2) ? 0.5F : -1, 1))});
    // One value, one pixel, or a run of pixels.
    const int length = builder.among({1, image[3], 3 * image[3]});
    const int start = builder.between(0, image[1] * image[2] - 3) * image[3] + (length == 1 ? image[3] - 1 : 0);
    std::fill_n(given.inputs[0].begin() + start, length, outliers[seed % std::size(outliers)]);
    for (const Placement& placement : cpu_plan(given.graph).placements)
      kernels.insert(std::string(placement.kernel.name) + (is_in_pieces ? " in pieces" : ""));
    CAPTURE(seed);
    check_each_pixel(given, conv.filters);
  }
  CHECK(kernels.contains("winograd2"));
  CHECK(kernels.contains("winograd4"));
  CHECK(kernels.contains("winograd4 in pieces"));
}

TEST_CASE("the same holds for 1-D convolutions, also of an outlier too small to be caught and beside silence") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr float outliers[] = {65535, -30, 0, 1e30F, infinity, -infinity, std::numeric_limits<float>::quiet_NaN()};
  int fast = 0;
  for (const std::uint32_t seed : seeds(84)) {
    CaseBuilder builder(seed);
    const int channels = builder.among({48, 61});
    const Conv2d conv{.filters = 48,
                      .kernel = {1, 2 + static_cast<int>(seed % 12)},
                      .dilation = builder.among({1, 1, 3}),
                      .padding = builder.among({same, valid})};
    NodeId x = builder.input({1, 1, 150, channels});
    if (builder.one_in(2)) x = builder.add(Elementwise{Op::leaky_relu, 0.5F}, {x});
    Case given = builder.finish({builder.add(conv, x)});
    const float outlier = outliers[seed % std::size(outliers)];
    const int length = outlier == 0 ? 50 * channels : builder.among({1, channels});
    std::fill_n(given.inputs[0].begin() + builder.between(0, 150 - (outlier == 0 ? 50 : 1)) * channels, length,
                outlier);
    for (const Placement& placement : cpu_plan(given.graph).placements) {
      fast += std::string(placement.kernel.name) == "winograd-1d" ? 1 : 0;
    }
    CAPTURE(seed);
    check_each_pixel(given, conv.filters);
  }
  CHECK(fast >= 42);
}

TEST_CASE("sums of a million like terms keep their accuracy", "[long]") {
  constexpr int count = 1 << 20;
  CaseBuilder builder(1);
  const auto input = [&](const Shape& shape) { return builder.input(shape, 0.1F, 0.1001F); };
  const auto weights = [&](const Shape& shape) { return builder.constant(shape, 1, 1.001F); };
  const NodeId row = input({1, count});
  const NodeId pairs = input({count / 2, 2});
  const NodeId image = input({1, 64, 64, 40});
  check(builder.finish({
      builder.add(MatMul{}, {row, input({count, 1})}),
      builder.add(MatMul{.transpose_a = true}, {pairs, pairs}),
      builder.add(Dense{2}, {row, weights({2, count}), weights({2})}),
      builder.add(Elementwise{Op::sqrt},
                  {builder.add(Dense{17}, {input({3, 100'003}), weights({17, 100'003}), weights({17})})}),
      builder.add(Conv2d{.filters = 17, .kernel = 64, .bias = false}, {image, weights({17, 64, 64, 40})}),
      builder.add(Conv2d{.filters = 34, .kernel = 63, .groups = 2, .bias = false}, {image, weights({34, 63, 63, 20})}),
      builder.add(Reduce{Reduction::sum, {0}}, {pairs}),
      builder.add(Reduce{Reduction::mean, {1}}, {row}),
      builder.add(Pool2d{.kernel = {1024, 512}, .pooling = Pooling::average}, {input({1, 1024, 512, 2})}),
      builder.add(Softmax{0}, {pairs}),
      builder.add(Softmax{1}, {row}),
  }));
}

TEST_CASE("a norm is right where the mean is far larger than the spread") {
  CaseBuilder builder(1);
  const NodeId x = builder.input({2, 37, 3, 100}, 39'999, 40'001);
  check(builder.finish({builder.add(Normalise{.axes = {1}}, {builder.input({1, 600, 150}, 39'999, 40'001)}),
                        builder.add(Normalise{}, {x}), builder.add(Normalise{.axes = {1}}, {x}),
                        builder.add(Normalise{.axes = {1, 3}}, {x}), builder.add(Normalise{.axes = {1, 2, 3}}, {x})}));
}

}  // namespace hard_values_test
