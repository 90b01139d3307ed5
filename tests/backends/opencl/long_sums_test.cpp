// Sums of very many terms keep their accuracy. The terms are equal, as a plain running sum of those drifts fastest.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "backends/opencl/forced.hpp"
#include "backends/opencl/pretence.hpp"
#include "support/catch.hpp"

namespace long_sums_test {

using namespace ingot;
using namespace testing;

namespace {

constexpr float term = 0.1F;

/// The first output of a layer on one input that is filled with `term`, but for its first value.
double first_output(const Layer& layer, const Shape& shape, float first = term) {
  // With small groups, a work item's share is as long as it would be of a far larger tensor.
  const Pretence items(CL_DEVICE_MAX_WORK_GROUP_SIZE, std::size_t{4});
  const Pretence units(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{1});
  CaseBuilder builder(1);
  Case given = builder.finish({builder.add(layer, {builder.input(shape, term, term)})});
  given.inputs[0][0] = first;
  const DeviceRun run = run_on_device(given);
  REQUIRE(!run.launches.empty());
  return run.outputs[0][0];
}

/// The same for a product whose weights are all 1.
double first_product(const Layer& layer, const Shape& shape, const Shape& weights, const opencl::Options& options,
                     float value = term) {
  CaseBuilder builder(1);
  const Case given =
      builder.finish({builder.add(layer, {builder.input(shape, value, value), builder.constant(weights, 1, 1)})});
  const DeviceRun run = run_on_device(given, options);
  REQUIRE((!options.configuration || forced::has_forced(run.launches)));
  return run.outputs[0][0];
}

double error(double actual, double expected) { return std::abs(actual / expected - 1); }

constexpr double bound = 1e-5;
constexpr int side = 1024;
constexpr int length = side * side;
constexpr double total = double{term} * length;

}  // namespace

TEST_CASE("long products keep their accuracy") {
  const MatMul product{.transpose_b = true};
  const opencl::Configuration tiled{.m0 = 1, .k0 = 16, .group_m = 1, .group_n = 1, .stages = 2};
  CHECK(error(first_product(product, {1, length}, {2, length}, device_options()), total) < bound);
  CHECK(error(first_product(product, {1, length}, {2, length}, forced::options_for(Precision::f32, tiled)), total) <
        bound);
  const Conv2d conv{.filters = 2, .kernel = side, .bias = false};
  CHECK(error(first_product(conv, {1, side, side, 1}, {2, side, side, 1}, device_options()), total) < bound);
  const Conv2d depthwise{.filters = 2, .kernel = side, .groups = 2, .bias = false};
  CHECK(error(first_product(depthwise, {1, side, side, 2}, {2, side, side, 1}, device_options()), total) < bound);
}

TEST_CASE("long products of halves keep their accuracy") {
  constexpr int depth = 1 << 20;
  constexpr float half = 1639.0F / 16384;
  const opencl::Options options = forced::options_for(Precision::f16, forced::warp);
  const double sum = first_product(MatMul{.transpose_b = true}, {1, depth}, {2, depth}, options, half);
  CHECK(error(sum, double{half} * depth) < bound);
}

TEST_CASE("long reductions, pools and filters keep their accuracy") {
  CHECK(error(first_output(Reduce{Reduction::sum, {0}}, {length, 2}), total) < bound);
  CHECK(error(first_output(Pool2d{.kernel = side - 1, .pooling = Pooling::average}, {1, side, side, 1}), term) < bound);
  Resize shrink{.size = 1, .interpolation = Interpolation::linear};
  shrink.antialias = true;
  CHECK(error(first_output(shrink, {1, side, side, 1}), term) < bound);
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(first_output(Reduce{Reduction::mean, {0}}, {length}, infinity) == infinity);
}

TEST_CASE("a long softmax and a long norm keep their accuracy") {
  const double others = (length - 1) * std::exp(term - 1.0);
  CHECK(error(first_output(Softmax{0}, {length, 2}, 1), 1 / (1 + others)) < bound);
  CHECK(error(first_output(Normalise{.statistic = Statistic::l2}, {length}), 1.0 / side) < bound);
  // One value that stands apart from n - 1 equal ones lies sqrt(n - 1) standard deviations from their mean.
  CHECK(error(first_output(Normalise{.epsilon = 0}, {length}, 1), std::sqrt(length - 1.0)) < bound);
}

TEST_CASE("a large mean costs a norm no accuracy", "[kernels]") {
  CaseBuilder builder(1);
  const Case given = builder.finish({builder.add(Normalise{}, {builder.input({2, 768}, 39'999, 40'001)})});
  CHECK(relative_error(run_on_device(given).outputs, run_reference(given)) < bound);
}

}  // namespace long_sums_test
