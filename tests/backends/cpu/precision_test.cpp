// Products in bf16 and on matrix registers, and weights that stay in 16 bits, against the reference.
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "backends/cpu/fused_cases.hpp"
#include "backends/cpu/matrix_cpu.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/linked_cpu.hpp"
#include "support/many_workers.hpp"
#include "support/random_layers.hpp"
#include "support/random_quantised.hpp"
#include "support/run.hpp"

namespace precision_test {

using namespace ingot;
using namespace testing;

namespace {

/// A product's operands keep 8 bits each, and a few layers follow each other.
constexpr double bf16_tolerance = 2e-2;

float cut_to_bf16(float value) { return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0xFFFF0000U); }
float cut_to_f16(float value) { return static_cast<float>(Eigen::half(value)); }

Case with_weights_cut(Case given, float (*cut)(float)) {
  for (NodeId id = 0; id < given.graph.size(); ++id) {
    if (!given.graph.is<Weight>(id)) continue;
    const std::string name(given.graph.name(id));
    const TensorData stored = given.weights.get(name, given.graph[id].info);
    Floats values(stored.values().begin(), stored.values().end());
    for (float& value : values) value = cut(value);
    given.weights.set(name, given.graph.shape(id), values);
  }
  return given;
}

/// One convolution, dense layer or matmul, with an epilogue, on values that bf16 holds exactly.
Case exact_product(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int depth = builder.among({3, 7, 16, 24, 32, 33, 64, 96, 256});
  const int filters = builder.among({13, 16, 24, 32, 40, 64, 70});
  NodeId y = 0;
  if (seed % 4 == 0) {
    const NodeId x = builder.input({builder.between(1, 3), builder.between(1, 70), depth * builder.between(1, 3)});
    const bool transposes = builder.one_in(2);
    const Shape b{builder.shape(x)[0], transposes ? filters : builder.shape(x)[2],
                  transposes ? builder.shape(x)[2] : filters};
    y = builder.one_in(2) ? builder.add(Dense{filters, builder.one_in(2)}, x)
                          : builder.add(MatMul{.transpose_b = transposes}, {x, builder.operand(b)});
  } else {
    const int groups = builder.among({1, 1, 1, 2});
    const Conv2d conv{.filters = groups * filters,
                      .kernel = builder.among<Size2d>({1, 1, 2, {1, 3}, {3, 2}, {5, 3}}),
                      .stride = builder.among<Size2d>({1, 1, 1, 2, {1, 3}}),
                      .dilation = builder.among<Size2d>({1, 1, 1, 2}),
                      .padding = builder.among({same, same, Padding(4, 3, 4, 1)}),
                      .groups = groups,
                      .bias = !builder.one_in(3)};
    const int height = builder.among({1, 2, 7, 14});
    y = builder.add(conv, builder.input({builder.between(1, 2), height, builder.between(2, 45), groups * depth}));
  }
  if (builder.one_in(2)) y = builder.add(Elementwise{Op::add}, {y, builder.input(builder.shape(y))});
  Case given = with_weights_cut(builder.finish({fused::activate(builder, y)}), cut_to_bf16);
  for (Floats& input : given.inputs) {
    for (float& value : input) value = cut_to_bf16(value);
  }
  return given;
}

bool ends_in_clamp(const Graph& graph) {
  const NodeId last = graph.outputs[0].node;
  return graph.is<Elementwise>(last) && graph.as<Elementwise>(last).op == Op::clamp;
}

/// The same product on values so coarse that halves hold its partial sums exactly.
Case exact_in_halves(Case given) {
  for (Floats& input : given.inputs) {
    for (float& value : input) value = std::round(4 * value) / 4;
  }
  return with_weights_cut(given, [](float value) { return std::copysign(0.0625F, value); });
}

/// A residual block and a transformer's layer, in which several tensors go from product to product.
Case chained_products(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const auto relu = [&](NodeId x) { return builder.add(Elementwise{Op::relu}, {x}); };
  const int width = builder.among({32, 40, 64, 83});
  const int side = builder.between(5, 15);
  NodeId stem = relu(builder.add(Conv2d{.filters = width}, builder.input({1, side + 1, side + 1, 32})));
  stem = builder.add(Pool2d{.kernel = 2, .stride = 1}, {stem});
  NodeId x = relu(builder.add(Conv2d{.filters = 32, .kernel = 3, .padding = same}, stem));
  x = relu(builder.add(Elementwise{Op::add}, {builder.add(Conv2d{.filters = width}, x), stem}));
  const NodeId tokens = builder.add(Dense{width}, builder.add(Reshape{{side * side, width}}, {x}));
  const NodeId normal = builder.add(Normalise{}, {tokens});
  const NodeId hidden = builder.add(Elementwise{Op::gelu}, {builder.add(Dense{96}, normal)});
  const Op op = builder.among({Op::add, Op::multiply, Op::subtract});
  return builder.finish({builder.add(Elementwise{op}, {builder.add(Dense{width}, hidden), normal})});
}

/// A product of dequantised bytes whose result stays in f32, as in a quantised transformer.
Case dequantised_product(std::uint32_t seed) {
  CaseBuilder builder(seed);
  const int depth = builder.among({5, 64, 200});
  const int units = builder.among({7, 32, 75});
  const bool is_dense = seed % 2 == 0;
  const auto dequantised = [&](NodeId values, ElementType type, const Shape& parameters, float low) {
    const NodeId zero = builder.add(Cast{type}, {builder.constant(parameters, low, low + 9)});
    return builder.add(Dequantise{},
                       {builder.add(Cast{type}, {values}), builder.constant(parameters, 0.001F, 0.004F), zero});
  };
  const NodeId x = dequantised(builder.input({2, builder.between(1, 40), depth}, 0, 255), ElementType::u8, {}, 100);
  const Shape by_unit = is_dense ? Shape{units, 1} : Shape{units};
  const NodeId weights = dequantised(builder.constant(is_dense ? Shape{units, depth} : Shape{depth, units}, -127, 127),
                                     ElementType::i8, builder.one_in(2) ? by_unit : Shape{}, -4);
  NodeId y = is_dense ? builder.add(Dense{units}, {x, weights, builder.constant({units})})
                      : builder.add(MatMul{}, {x, weights});
  if (builder.one_in(2)) y = builder.add(Elementwise{Op::add}, {y, builder.input(builder.shape(y))});
  return builder.finish({fused::activate(builder, y)});
}

/// Returns the kernels that ran, each with its instruction. `exact_bound` is for operands that bf16 holds exactly.
template <class Backend>
std::set<std::string> check_bf16(double exact_bound = tolerance) {
  using Net = DynamicNetwork<Backend>;
  ManyWorkers pool;
  std::set<std::string> kernels;
  const auto check = [&](const Case& given, double bound) {
    const Plan plan = Net::make_plan(given.graph);
    INFO(table_of(plan));
    const Outputs serial = run_dynamic<Net>(given);
    CHECK(relative_error(serial, run_reference(given)) <= bound);
    CHECK(relative_error(run_dynamic<Net>(given, pool), serial) == 0);
    for (NodeId id = 0; id < plan.graph.size(); ++id) {
      const KernelInfo& kernel = plan.placements[id].kernel;
      kernels.insert(std::string(kernel.name) + " " + kernel.instruction);
      if (plan.graph[id].info.type == ElementType::bf16) kernels.insert(std::string(kernel.name) + " into bf16");
    }
  };
  for (const std::uint32_t seed : seeds(160)) {
    CAPTURE(seed);
    Case given = exact_product(seed);
    // An error is measured against the outputs, which a clamp leaves far smaller than the sums that were rounded.
    const bool is_coarse = exact_bound > tolerance && ends_in_clamp(given.graph);
    if (is_coarse) given = exact_in_halves(given);
    // A NaN must reach no output whose window lacks it, though a step may read beyond a window.
    if (seed % 2 == 1) given.inputs[0][seed * 7919 % given.inputs[0].size()] = std::numeric_limits<float>::quiet_NaN();
    check(given, is_coarse ? tolerance : exact_bound);
  }
  for (const std::uint32_t seed : seeds(24)) {
    CAPTURE(seed);
    const Case given = dequantised_product(seed);
    check(given, tolerance);
    CHECK(Net::make_plan(given.graph).steps() == 2);  // The input's cast, and the product.
    for (const auto draw : {fused::separable_blocks, fused::attention, chained_products})
      check(draw(seed), bf16_tolerance);
  }
  for (const int channels : {127, 128}) {
    CaseBuilder builder(channels);
    const NodeId x = builder.input({1, 7, 7, channels});
    Case given = builder.finish({builder.add(Conv2d{.filters = 130, .kernel = 3, .padding = same}, x)});
    given.inputs[0][channels * 24] = std::numeric_limits<float>::quiet_NaN();
    check(given, bf16_tolerance);
  }
  for (const int stride : {1, 2}) {
    CaseBuilder builder(stride);
    NodeId x = builder.add(Conv2d{.filters = 150}, builder.input({2, 33, 41, 48 + stride}));
    x = builder.add(Conv2d{.filters = 150, .kernel = 3, .stride = stride, .padding = same, .groups = 150}, x);
    check(builder.finish({builder.add(Conv2d{.filters = 40}, fused::activate(builder, x))}), bf16_tolerance);
  }
  return kernels;
}

void check_contains(const std::set<std::string>& kernels, std::initializer_list<const char*> wanted) {
  for (const char* kernel : wanted) {
    CAPTURE(kernel);
    CHECK(kernels.contains(kernel));
  }
}

}  // namespace

TEST_CASE("products in bf16 match the reference") {
  const std::set<std::string> kernels = check_bf16<LinkedCpuIn<Precision::bf16>>();
#if defined(INGOT_AMX_BF16)
  check_contains(kernels, {"direct amx-bf16", "matmul amx-bf16"});
#elif defined(__AVX512BF16__) && !defined(__tune_cooperlake__)
  check_contains(kernels, {"direct vdpbf16ps", "matmul vdpbf16ps", "winograd2 vdpbf16ps", "attention vdpbf16ps",
                           "expand-depthwise-project vdpbf16ps", "expand-depthwise vdpbf16ps"});
#elif defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
  check_contains(kernels, {"direct bfmmla", "matmul bfmmla", "attention bfmmla", "expand-depthwise-project bfmmla"});
#else
  check_contains(kernels, {"direct fma", "matmul fma"});
#endif
}

#if defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
TEST_CASE("products in halves match the reference") {
  // A half has 11 bits, and a partial sum is rounded up to 72 times.
  check_contains(check_bf16<LinkedCpuIn<Precision::f16>>(4e-3),
                 {"direct fmla-f16", "matmul fmla-f16", "attention fmla-f16", "expand-depthwise-project fmla-f16"});
}
#endif

#if defined(INGOT_TESTS_MATRICES)
TEST_CASE("products on matrix registers match the reference, and pass bf16 to each other") {
  check_contains(check_bf16<MatrixCpu>(),
                 {"direct amx-bf16", "matmul amx-bf16", "attention amx-bf16", "expand-depthwise-project amx-bf16",
                  "direct into bf16", "matmul into bf16", "max-pool into bf16", "normalise into bf16"});
}

TEST_CASE("8-bit products on matrix registers give the reference's bytes") {
  using Net = DynamicNetwork<MatrixCpu>;
  ManyWorkers pool;
  int on_matrices = 0;
  for (const QuantisedFamily& family : quantised_families()) {
    for (const std::uint32_t seed : seeds(96)) {
      const QuantisedCase given = family.draw(seed);
      const Net::Packed packed = Net::prepare(given.model.graph, given.model.weights);
      const auto is_amx = [](const Placement& step) { return step.kernel.instruction == std::string("amx-int8"); };
      if (std::ranges::none_of(packed.plan().placements, is_amx)) continue;
      ++on_matrices;
      CAPTURE(family.name, seed, table_of(packed.plan()));
      const Tensors expected = run_reference(given.model, given.inputs);
      for (const ExecutorRef executor : {ExecutorRef{}, ExecutorRef{pool}}) {
        Net network(packed, {.executor = executor});
        CHECK(differing_bytes(run_instance(network, given.inputs), expected) == 0);
      }
    }
  }
  CHECK(on_matrices > 50);
}
#endif

TEST_CASE("a layer that waits for its weights keeps them in 16 bits where that loses nothing") {
  using Net = DynamicNetwork<LinkedCpu>;
  constexpr std::size_t count = std::size_t{1031} * 531;
  for (const int rows : {1, 7, 16, 17}) {
    CaseBuilder builder(rows);
    const NodeId x = builder.input({1, 1, rows, 1031});
    const Case drawn =
        builder.finish({rows == 7 ? builder.add(Conv2d{.filters = 531}, x) : builder.add(Dense{531}, x)});
    for (const auto cut : {+[](float value) { return value; }, cut_to_bf16, cut_to_f16}) {
      const Case given = with_weights_cut(drawn, cut);
      const WeightCache cache;
      const Net::Packed packed = Net::prepare(given.graph, given.weights, cache);
      const bool has_halves = detail::cpu::NarrowFloats<ingot::DefaultArch>::has_halves;
      const bool is_narrow = rows <= 16 && (cut == cut_to_bf16 || (cut == cut_to_f16 && has_halves));
      CAPTURE(rows, is_narrow);
      CHECK(cache.bytes() / count == (is_narrow ? 2 : 4));
      CHECK(relative_error(run_dynamic<Net>(given), run_reference(given)) <= tolerance);
    }
  }
}

TEST_CASE("a direct convolution is packed once for every size of image") {
  using Net = DynamicNetwork<LinkedCpu>;
  const WeightCache cache;
  std::vector<Net::Packed> sizes;
  std::set<std::size_t> bytes;
  for (const int side : {3, 7, 14, 20, 57}) {
    CaseBuilder builder(1);
    const NodeId filter = builder.constant({96, 3, 3, 24});
    const Conv2d conv{.filters = 96, .kernel = 3, .stride = 2, .padding = same, .bias = false};
    const Case given = builder.finish({builder.add(conv, {builder.input({1, side, side, 24}), filter})});
    sizes.push_back(Net::prepare(given.graph, given.weights, cache));
    bytes.insert(cache.bytes());
  }
  CHECK(bytes.size() == 1);
}

}  // namespace precision_test
