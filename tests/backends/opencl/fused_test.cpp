// Kernels that compute several nodes, against the reference.
#include <cstdint>

#include "backends/opencl/bytes.hpp"

namespace fused_test {

using namespace ingot;
using namespace testing;
using namespace testing::forced;
using opencl::Precision;
using enum ElementType;
namespace backend = ingot::detail::opencl;

namespace {

/// Expansion, depthwise, projection and a residual, or with a stride none.
Case inverted_residual(int stride) {
  CaseBuilder builder(stride);
  const NodeId x = inner(builder, builder.input({2, 8, 11, 8}));
  NodeId y = builder.add(Elementwise{Op::clamp, 0, 1}, {builder.add(Conv2d{.filters = 20}, x)});
  y = builder.add(Conv2d{.filters = 20, .kernel = 3, .stride = stride, .padding = same, .groups = 20}, y);
  y = builder.add(Conv2d{.filters = 8}, builder.add(Elementwise{Op::relu}, {y}));
  return builder.finish({stride == 1 ? builder.add(Elementwise{Op::add}, {x, y}) : y});
}

}  // namespace

TEST_CASE("a convolution's kernel computes the depthwise one after it", "[kernels]") {
  for (const int stride : {1, 2}) {
    const Case given = inverted_residual(stride);
    const opencl::Options options =
        options_for(Precision::f32, fused({.m0 = 4, .group_n = 2, .group_k = stride, .stages = 2, .async_copy = true}));
    CHECK(error_of(given, options, 3) < tolerance);
    CHECK(error_of(given, options_for(Precision::f16, fused(stride == 1 ? sliced : warp))) < half_tolerance);
  }
}

TEST_CASE("a whole inverted-residual block is one launch, in f16 and in 8 bits", "[kernels]") {
  Configuration whole = fused(sliced);
  whole.fuse_projection = true;
  for (const std::uint32_t seed : seeds(2)) {
    CAPTURE(seed);
    Bytes bytes = draw_bytes(seed);
    const int channels = bytes.among({8, 36});
    const int hidden = bytes.among({20, 100});
    const int stride = 1 + static_cast<int>(seed / 2 + seed) % 2;
    const Conv2d depthwise{
        .filters = hidden, .kernel = {3, bytes.among({2, 3, 5})}, .stride = stride, .padding = same, .groups = hidden};
    const auto x = bytes.input({1, bytes.between(3, 11), bytes.between(3, 9), channels});
    auto y = bytes.convolve(depthwise, bytes.convolve({.filters = hidden}, x, 0, true));
    y = bytes.convolve({.filters = channels}, y, -unbounded, true);
    if (stride == 1) y = bytes.apply({Elementwise{Op::add}}, {x, y}, bytes.like(0.2F));
    CHECK(bytes.check({y.node}, whole) == 1);
  }
  CHECK(error_of(inverted_residual(1), options_for(Precision::f16, whole), 2) < half_tolerance);
}

TEST_CASE("a fused kernel does not write over its input, or skip a tensor that another node reads", "[kernels]") {
  const opencl::Options options = options_for(Precision::f32, fused({.group_n = 2, .stages = 2}));
  const Conv2d depthwise{.filters = 8, .kernel = 3, .padding = same, .groups = 8};
  CaseBuilder builder(6);
  NodeId x = builder.add(depthwise, builder.add(Conv2d{.filters = 8}, builder.input({1, 9, 9, 8})));
  x = builder.add(Conv2d{.filters = 8}, x);
  CHECK(error_of(builder.finish({builder.add(Elementwise{Op::add}, {builder.add(depthwise, x), x})}), options) <
        tolerance);
}

TEST_CASE("an 8-bit block is exact, and its add and its look-up take no launch", "[kernels]") {
  for (const std::uint32_t seed : seeds(2)) {
    Bytes bytes = draw_bytes(seed);
    const auto x = bytes.input({1, 6, 7, 8});
    auto y = bytes.apply({Elementwise{Op::tanh}}, {bytes.convolve({.filters = 20}, x)}, bytes.like(0.02F));
    y = bytes.convolve({.filters = 20, .kernel = 3, .padding = same, .groups = 20}, y, 0);
    y = bytes.apply({Elementwise{Op::subtract}}, {x, bytes.convolve({.filters = 8}, y)}, bytes.like(0.2F));
    CHECK(bytes.check({y.node}, seed % 2 == 0 ? fused(sliced) : Configuration{}) == (seed % 2 == 0 ? 2 : 3));
    const Plan plan = DeviceNet::make_plan(bytes.graph());
    CHECK(plan.count("conv2d+gather") + plan.count("conv2d+subtract") == 2);
  }
}

TEST_CASE("Hopper's fused, f16 and 8-bit configurations are right", "[.][thorough]") {
  // Without tensor cores they would take minutes, and are never picked, so a few stand for all.
  const unsigned stride = backend::open_target(device_options()).limits.tensor_cores ? 1 : 30;
  for (unsigned seed = 0; const backend::TableRow& row : backend::table) {
    if (row.device.family != backend::Family::hopper || row.operation == backend::Operation::matmul) continue;
    for (const Configuration& configuration : row.candidates) {
      if ((row.type == f32 && !configuration.fuse_depthwise) || configuration.warp_groups || ++seed % stride != 0)
        continue;
      INFO(to_string(configuration));
      if (row.type == i8) {
        Bytes bytes = draw_bytes(seed);
        const auto y = bytes.convolve({.filters = 72, .kernel = 3}, bytes.input({2, 19, 17, 48}));
        const Conv2d depthwise{.filters = 72, .kernel = 3, .padding = same, .groups = 72};
        bytes.check({bytes.convolve(depthwise, y, 0, true).node}, configuration);
      } else if (row.type == f16) {
        CHECK(error_of(inverted_residual(1), options_for(Precision::f16, configuration)) < half_tolerance);
      } else {
        CHECK(error_of(inverted_residual(2), options_for(Precision::f32, configuration)) < tolerance);
      }
    }
  }
}

}  // namespace fused_test
