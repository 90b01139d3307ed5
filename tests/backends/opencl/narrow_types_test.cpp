// Half precision, 8-bit layers, and kernels that compute several nodes, each against the reference.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/run_on_device.hpp"
#include "support/catch.hpp"
#include "support/random_layers.hpp"
#include "support/random_quantised.hpp"
#include "support/run.hpp"
#include "support/run_tensors.hpp"

using namespace ingot;
using namespace testing;
namespace backend = ingot::detail::opencl;

namespace {

using Net = DeviceNet;
using opencl::Configuration;
using opencl::Precision;
using enum ElementType;

constexpr Configuration warp{.m0 = 2, .k0 = 32, .group_n = 4, .stages = 2, .tensor_cores = true};
constexpr Configuration sliced{
    .m0 = 4, .n0 = 8, .k0 = 32, .group_n = 4, .group_k = 2, .stages = 3, .tensor_cores = true};
constexpr Configuration split{.m0 = 2, .k0 = 32, .group_m = 16, .stages = 2, .splits = 2, .tensor_cores = true};
constexpr Configuration dotted{.m0 = 3, .k0 = 8, .dot_product = true};

constexpr Configuration fused(Configuration configuration) {
  configuration.fuse_depthwise = true;
  return configuration;
}

opencl::Options options_for(Precision precision, const std::optional<Configuration>& configuration = {}) {
  opencl::Options options = device_options();
  options.precision = precision;
  options.configuration = configuration;
  return options;
}

/// Whether some launch runs under the options' configuration.
bool has_forced(const std::vector<opencl::LaunchInfo>& launches) {
  return std::ranges::any_of(
      launches, [](const auto& launch) { return launch.choice && launch.choice->origin == opencl::Origin::options; });
}

/// `launches` is how many there must be, if that matters.
double error_of(const Case& given, const opencl::Options& options, std::size_t launches = 0) {
  const DeviceRun run = run_on_device(given, options);
  if (options.configuration) REQUIRE(has_forced(run.launches));
  if (launches > 0) CHECK(run.launches.size() == launches);
  return relative_error(run.outputs, run_reference(given));
}

/// A tensor between two kernels, which is where halves are stored.
NodeId inner(CaseBuilder& builder, NodeId x) {
  return builder.add(Pad{{0, 0, 0, 0}, {0, 1, 0, 0}, 0, PadMode::edge}, {x});
}

/// Expansion, depthwise, projection and a residual, or with a stride none.
Case inverted_residual(int stride) {
  CaseBuilder builder(stride);
  const NodeId x = inner(builder, builder.input({2, 8, 11, 8}));
  NodeId y = builder.add(Elementwise{Op::clamp, 0, 1}, {builder.add(Conv2d{.filters = 20}, x)});
  y = builder.add(Conv2d{.filters = 20, .kernel = 3, .stride = stride, .padding = same, .groups = 20}, y);
  y = builder.add(Conv2d{.filters = 8}, builder.add(Elementwise{Op::relu}, {y}));
  return builder.finish({stride == 1 ? builder.add(Elementwise{Op::add}, {x, y}) : y});
}

/// Records 8-bit graphs with random values, which take in both extremes.
class Bytes : public Random {
 public:
  struct Value {
    NodeId node = 0;
    NodeId scale = 0;
    NodeId zero_point = 0;
  };

  Bytes(std::uint32_t seed, ElementType type, Rounding rounding) : Random(seed), type_(type), rounding_(rounding) {}

  Graph& graph() { return model_.graph; }

  NodeId input(const TensorData& values) { return graph().add_input(inputs_.emplace_back(values).info()); }
  NodeId constant(const TensorData& values) {
    const std::string name = "constant" + std::to_string(model_.weights.size());
    model_.weights.set(name, values);
    return graph().add(Weight{values.info()}, {}, name);
  }
  TensorData bytes(const Shape& shape) {
    TensorData values(TensorInfo{type_, shape});
    for (std::byte& value : values.bytes())
      value = static_cast<std::byte>(one_in(8) ? among({0, 127, 128, 255}) : between(0, 255));
    return values;
  }

  /// Parameters for a tensor that is yet to be made.
  Value like(float scale, const Shape& channels = {}) {
    return {0, constant({channels, values(channels.size(), scale / 2, scale)}), constant(bytes(channels))};
  }
  Value input(const Shape& shape) { return with(like(0.1F), input(bytes(shape))); }
  static Value with(Value parameters, NodeId node) { return {node, parameters.scale, parameters.zero_point}; }

  Value apply(Quantised layer, const std::vector<Value>& operands, Value result) {
    layer.rounding = rounding_;
    std::vector<NodeId> from(operands.size());
    std::ranges::transform(operands, from.begin(), &Value::node);
    if (layer.has_bias()) {
      std::vector<std::int32_t> bias(graph().shape(from[1])[0]);
      for (std::int32_t& value : bias) value = between(-9999, 9999);
      from.push_back(constant({{static_cast<int>(bias.size())}, bias}));
    }
    for (const Value& value : operands) from.insert(from.end(), {value.scale, value.zero_point});
    from.insert(from.end(), {result.scale, result.zero_point});
    return with(result, graph().add(layer, from));
  }

  Value convolve(const Conv2d& conv, Value x, float lower = -unbounded, bool is_symmetric = false) {
    const Shape filter = conv.parameters(graph().shape(x.node)).items[0].shape;
    const float scale = 0.004F / std::sqrt(static_cast<float>(filter.size(1, 4)));
    Value weights = with(like(scale, one_in(3) ? Shape{} : Shape{conv.filters}), constant(bytes(filter)));
    if (is_symmetric)
      weights.zero_point = constant(type_ == i8 ? TensorData({}, std::vector<std::int8_t>{0})
                                                : TensorData({}, std::vector<std::uint8_t>{128}));
    return apply({conv, lower}, {x, weights}, like(0.1F));
  }

  /// Checks that the graph stays on the device and gives the reference's bytes. Returns the number of launches.
  int check(const std::vector<NodeId>& outputs, const std::optional<Configuration>& configuration = {}) {
    for (const NodeId output : outputs) graph().add_output(output);
    Net net(Net::prepare(model_.graph, model_.weights, options_for(Precision::f32, configuration)));
    INFO(table_of(net.plan()) << name_of(type_) << (rounding_ == Rounding::fast ? " fast" : " exact"));
    for (const Node& node : net.plan().graph.nodes) CHECK(node.refusal == nullptr);
    if (configuration) REQUIRE(has_forced(net.device<OpenCl<>>().launches()));
    CHECK(differing_bytes(run_instance(net, inputs_), run_reference(model_, inputs_)) == 0);
    return static_cast<int>(net.device<OpenCl<>>().launches().size());
  }

 private:
  ElementType type_;
  Rounding rounding_;
  Model model_;
  Tensors inputs_;
};

/// Each two draws in a row have both types and both roundings.
Bytes draw_bytes(unsigned seed) {
  return {seed, seed % 2 == 0 ? i8 : u8, (seed + seed / 2) % 2 == 0 ? Rounding::exact : Rounding::fast};
}

}  // namespace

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
    Net net(Net::prepare(graph, model.weights, options_for(precision)));
    CHECK(net.plan().steps_on("reference") == 0);
    CHECK(differing_bytes(run_instance(net, {halves}), run_reference(model, {halves})) == 0);
  }
}

TEST_CASE("in f16, each product kernel is right", "[.][thorough]") {
  int draw = 0;
  for (const Configuration& configuration :
       {Configuration{.m0 = 3, .n0 = 8, .weight_image = true}, Configuration{.winograd = true},
        Configuration{.group_m = 4, .group_n = 2, .stages = 2, .async_copy = true}, warp, sliced, split, warp}) {
    INFO(to_string(configuration));
    CaseBuilder builder(4);
    const int channels[] = {8, 5, 12, 3, 16, 12, 10};
    const NodeId x = inner(builder, builder.input({1, 4, 7, channels[draw]}));
    const NodeId y = builder.add(Conv2d{.filters = draw++ % 2 == 0 ? 40 : 19, .kernel = 3, .padding = same}, x);
    CHECK(error_of(builder.finish({inner(builder, y)}), options_for(Precision::f16, configuration)) < half_tolerance);
  }
}

TEST_CASE("tensor cores take computed operands, transposed or not", "[kernels]") {
  for (const bool transposed : {false, true}) {
    CaseBuilder builder(5);
    const NodeId a = builder.input(transposed ? Shape{2, 1, 37, 13} : Shape{2, 1, 13, 37});
    const NodeId b = builder.input(transposed ? Shape{3, 24, 37} : Shape{3, 37, 24});
    const Case given = builder.finish({builder.add(MatMul{transposed, transposed}, {a, b})});
    CHECK(error_of(given, options_for(Precision::f16, transposed ? split : sliced)) < half_tolerance);
  }
}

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

TEST_CASE("8-bit convolutions are exact in each kernel", "[kernels]") {
  const std::optional<Configuration> configurations[] = {std::nullopt, dotted, warp, sliced, split, warp, dotted};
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

TEST_CASE("an 8-bit block is exact, and its add and its look-up take no launch", "[kernels]") {
  for (const std::uint32_t seed : seeds(2)) {
    Bytes bytes = draw_bytes(seed);
    const auto x = bytes.input({1, 6, 7, 8});
    auto y = bytes.apply({Elementwise{Op::tanh}}, {bytes.convolve({.filters = 20}, x)}, bytes.like(0.02F));
    y = bytes.convolve({.filters = 20, .kernel = 3, .padding = same, .groups = 20}, y, 0);
    y = bytes.apply({Elementwise{Op::subtract}}, {x, bytes.convolve({.filters = 8}, y)}, bytes.like(0.2F));
    CHECK(bytes.check({y.node}, seed % 2 == 0 ? fused(sliced) : Configuration{}) == (seed % 2 == 0 ? 2 : 3));
  }
}

TEST_CASE("Hopper's fused, f16 and 8-bit configurations are right", "[.][thorough]") {
  // Without tensor cores they would take minutes, and are never picked, so a few stand for all.
  const unsigned stride = backend::open_target(device_options()).limits.tensor_cores ? 1 : 30;
  for (unsigned seed = 0; const backend::TableRow& row : backend::table) {
    if (row.device.family != backend::Family::hopper || row.operation == backend::Operation::matmul) continue;
    for (const Configuration& configuration : row.candidates) {
      if ((row.type == f32 && !configuration.fuse_depthwise) || ++seed % stride != 0) continue;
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
      Net net(Net::prepare(model.graph, model.weights, options_for(Precision::f32, configurations[round % 3])));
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
