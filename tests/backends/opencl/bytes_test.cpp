// 8-bit layers, which must give the reference's bytes.
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "backends/opencl/bytes.hpp"

namespace bytes_test {

using namespace ingot;
using namespace testing;
using namespace testing::forced;
using opencl::Precision;
using enum ElementType;

TEST_CASE("8-bit convolutions are exact in each kernel", "[kernels]") {
  const std::optional<Configuration> configurations[] = {std::nullopt, dotted, warp, sliced, two_splits, warp, dotted};
  for (const std::uint32_t seed : seeds(7)) {
    CAPTURE(seed);
    Bytes bytes = draw_bytes(seed);
    const int groups = bytes.among({1, 1, 2});
    const int channels = seed % 7 == 5 ? 3 : bytes.among({8, 12, 16});
    const Conv2d conv{
        .filters = groups * bytes.among({7, 20, 40}), .kernel = 3, .stride = {1, 2}, .padding = 1, .groups = groups};
    const auto y = bytes.convolve(conv, bytes.input({1, 5, 7, groups * channels}), bytes.one_in(2) ? 0 : -unbounded,
                                  bytes.one_in(3));
    bytes.check({y.node}, configurations[seed % 7]);
  }
}

TEST_CASE("8-bit depthwise convolutions are exact in each kernel", "[kernels]") {
  for (const std::uint32_t seed : seeds(3)) {
    CAPTURE(seed);
    Bytes bytes = draw_bytes(seed);
    const bool is_dotted = seed % 3 < 2;
    const int groups = is_dotted ? 8 : 5;
    const Conv2d conv{.filters = is_dotted ? 8 : 10,
                      .kernel = {bytes.between(1, 3), bytes.between(2, 4)},
                      .stride = {bytes.between(1, 2), bytes.between(1, 3)},
                      .dilation = {bytes.between(1, 2), bytes.between(1, 2)},
                      .padding = same,
                      .groups = groups};
    const auto y = bytes.convolve(conv, bytes.input({2, 5, 9, groups}), -unbounded, is_dotted);
    bytes.check({y.node}, Configuration{.m0 = bytes.between(1, 4), .k0 = 2, .dot_product = is_dotted});
  }
}

TEST_CASE("8-bit matmuls are exact, with computed operands and with plain sums", "[kernels]") {
  for (const std::uint32_t seed : seeds(2)) {
    Bytes bytes = draw_bytes(seed);
    const auto a = bytes.input({2, 1, 5, 36});
    const auto b = bytes.input({3, 9, 36});
    const auto weights = Bytes::with(bytes.like(0.1F, {6}), bytes.constant(bytes.bytes({3, 36, 6})));
    auto sums = bytes.like(1);
    sums.zero_point = bytes.constant({{}, std::vector{0}});
    bytes.check({bytes.apply({MatMul{.transpose_b = true}}, {a, b}, bytes.like(9)).node,
                 bytes.apply({MatMul{}}, {a, weights}, sums).node},
                seed % 2 == 0 ? warp : dotted);
  }
}

TEST_CASE("the other 8-bit layers are exact", "[kernels]") {
  for (const std::uint32_t seed : seeds(2)) {
    CAPTURE(seed);
    Bytes bytes = draw_bytes(seed);
    const int channels = bytes.among({3, 12});
    const auto x = bytes.input({2, 5, 6, channels});
    const auto row = bytes.input({6, 1});
    const Pool2d average{
        .kernel = 3, .stride = 2, .padding = 1, .count_padding = bytes.one_in(2), .pooling = Pooling::average};
    const Resize resize{.size = {7, 13},
                        .interpolation = Interpolation::linear,
                        .coordinates = bytes.among({Coordinates::half_pixel, Coordinates::align_corners})};
    auto probabilities = bytes.like(0.01F);
    if (bytes.one_in(2)) probabilities.scale = bytes.constant({{}, std::vector{0x1p-8F}});
    const NodeId joined =
        bytes.graph().add(Concat{2}, {x.node, bytes.apply({Pad{{0, 0, 1, 0}, {0, 0, 0, 0}, 1}}, {x}, x).node});
    bytes.check({bytes.apply({Elementwise{Op::add}, -3, 9}, {x, row}, bytes.like(0.2F)).node,
                 bytes.apply({Elementwise{Op::multiply}}, {row, x}, bytes.like(bytes.among({0.002F, 0.9F}))).node,
                 bytes.apply({average}, {x}, x).node, bytes.apply({Pool2d{.kernel = 2}, -1, 4}, {x}, x).node,
                 bytes.apply({Reduce{Reduction::mean, {2, 3}}}, {x}, bytes.like(0.1F)).node,
                 bytes.apply({Softmax{bytes.among({1, 3})}}, {x}, probabilities).node,
                 bytes.apply({resize}, {x}, x).node,
                 bytes.graph().add(TopIndices{1, 2, bytes.one_in(2), bytes.one_in(2)}, {joined}),
                 bytes.graph().add(Dequantise{}, {x.node, x.scale, x.zero_point})});
  }
}

TEST_CASE("each family of 8-bit layers gives the reference's bytes", "[.][thorough]") {
  const std::optional<Configuration> configurations[] = {std::nullopt, Configuration{.dot_product = true}, sliced};
  for (const std::uint32_t round : seeds(1)) {
    for (std::uint32_t seed = round; const QuantisedFamily& family : quantised_families()) {
      CAPTURE(family.name, ++seed);
      const auto [model, inputs] = family.draw(seed);
      DeviceNet net(
          DeviceNet::prepare(model.graph, model.weights, options_for(Precision::f32, configurations[round % 3])));
      CHECK(differing_bytes(run_instance(net, inputs), run_reference(model, inputs)) == 0);
    }
  }
}

TEST_CASE("quantising rounds as an exact division does, at ties and beside them", "[kernels]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const std::uint32_t seed : seeds(2)) {
    Bytes bytes = draw_bytes(seed);
    const auto parameters = bytes.like(1);
    Floats scales = bytes.values(8, 0.001F, 3);
    scales[0] = 0.25F;
    Floats reals;
    for (int step = -140; step < 140; ++step) {
      for (int nudge = -2; nudge <= 2; ++nudge) {
        for (const float scale : scales) {
          const float tie = (static_cast<float>(step) + 0.5F) * scale;
          reals.push_back(std::bit_cast<float>(std::bit_cast<int>(tie) + nudge));
        }
      }
    }
    reals.insert(reals.end(), {infinity, -infinity, std::nanf(""), 0, -0.0F, 1e-40F, 3e38F, -1e9F});
    const NodeId x = bytes.input(TensorData({static_cast<int>(reals.size()) / 8, 8}, reals));
    const Quantise layer{seed % 2 == 0 ? Ties::away : Ties::even};
    bytes.check({bytes.graph().add(layer, {x, bytes.constant({{8}, scales}), parameters.zero_point}),
                 bytes.graph().add(TopIndices{1, 0}, {x})});
  }
}

}  // namespace bytes_test
