// The kernels with constant extents against the reference. Every extent leaves a remainder somewhere.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ingot/ingot.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace fixed_test {

using namespace ingot;
using namespace testing;

namespace {

/// Plans a convolution at the limit on elements. An overflow would be no constant expression.
constexpr bool can_plan(int channels, const Conv2d& conv) {
  Graph graph;
  const NodeId image = graph.add_input({ElementType::f32, {1, 1, 1, channels}});
  graph.add_output(graph.add(Elementwise{Op::relu}, {graph.add_with_weights(conv, image, "conv")}));
  constexpr detail::BackendTable backends[] = {detail::backend_table<Cpu<>>};
  return detail::make_plan(graph, backends).steps_on("cpu") == 1;
}
static_assert(sizeof(void*) < 8 || can_plan(1, {.filters = max_elements}));
static_assert(sizeof(void*) < 8 || can_plan(1 << 28, {.filters = 1 << 28, .groups = 1 << 28}));

constexpr void convolutions(Builder& graph) {
  const auto image = input<float, Shape{2, 23, 19, 3}>(graph);
  auto x = hard_swish(conv2d<{.filters = 19, .kernel = {5, 3}, .stride = {2, 1}, .padding = same}>(image, "stem"));
  x = relu(batch_norm(conv2d<{.filters = 19, .kernel = 3, .padding = same}>(x, "wide"), "norm") + x);
  x = x - silu(depthwise_conv2d<{.kernel = 3, .padding = same}>(x, "depthwise"));
  output(x);
  const auto y = relu6(depthwise_conv2d<{.kernel = 5, .stride = 2, .padding = {2, 3, 0, 1}}>(x, "strided"));
  const auto z = depthwise_conv2d<{.multiplier = 2, .kernel = 2, .dilation = 2}>(y, "doubled");
  output(conv2d<{.filters = 6, .groups = 2}>(z, "grouped") * constant<float, Shape{2, 3, 8, 1}>(graph, "by_pixel"));
  output(1 - average_pool<{.kernel = 3, .stride = 2, .padding = 1, .ceil_mode = true}>(x));
  const auto deep = conv2d<{.filters = 20, .kernel = 3, .dilation = {3, 2}, .padding = same}>(x, "dilated");
  output(relu(conv2d<{.filters = 20, .kernel = 3, .padding = same, .groups = 5}>(deep, "fours") + deep));
  output(max_pool<{.kernel = 2}>(x));
  output(global_average_pool(x));
  output(add_layer<Resize{.size = {7, 11}}>(graph, {}, y) * 2);
}

constexpr void attention(Builder& graph) {
  const auto tokens = input<float, Shape{2, 13, 37}>(graph);
  const auto x = add_layer<Normalise{}>(graph, {}, tokens) * constant<float, Shape{37}>(graph, "scale");
  const auto scores = softmax(matmul<{.transpose_b = true}>(x, tokens) * 0.2);
  output(gelu(dense<{.units = 5}>(matmul(scores, x) + tokens, "out")));
  output(sigmoid(dense<{.units = 1}>(x, "score")));
  output(relu(dense<{.units = 1237}>(input<float, Shape{2, 301}>(graph), "streamed")));
  output(matmul<{.transpose_a = true}>(x, input<float, Shape{3, 1, 13, 16}>(graph)));
  output(maximum(add_layer<Reduce{Reduction::max, {1}, true}>(graph, {}, x), slice<{{0, 0, 0}, {1, -1, 1}}>(tokens)));
}

constexpr void fused_patterns(Builder& graph) {
  const auto image = input<float, Shape{1, 17, 25, 5}>(graph);
  const auto wide = relu6(conv2d<{.filters = 21}>(image, "expand"));
  const auto x =
      conv2d<{.filters = 11}>(silu(depthwise_conv2d<{.kernel = 3, .padding = same}>(wide, "block")), "project");
  output(x + add_layer<Pad{Shape::filled(4, 0), {0, 0, 0, 6}}>(graph, {}, image));
  const auto heads = transpose<0, 2, 1, 3>(image);
  output(matmul(softmax(matmul<{.transpose_b = true}>(heads, heads) / 3), heads));
  const auto fours = input<float, Shape{3, 4, 4}>(graph);
  output(matmul(fours, fours));
  const auto six_rows = input<float, Shape{3, 6, 5}>(graph);
  output(matmul(six_rows, input<float, Shape{3, 5, 7}>(graph)));
}

constexpr void vocoder_and_indices(Builder& graph) {
  const auto x = input<float, Shape{1, 1, 151, 35}>(graph);
  const auto y =
      x + conv2d<{.filters = 35, .kernel = {1, 9}, .dilation = 3, .padding = same}>(leaky_relu<0.1F>(x), "long");
  output(y);
  const auto narrow = input<float, Shape{1, 2, 70, 2}>(graph);
  output(narrow - tanh(conv2d<{.filters = 2, .kernel = 3, .padding = same}>(narrow, "narrow")));
  const auto places = top_indices<{.count = 3}>(x);
  output(add_layer<Select{}>(graph, {}, add_layer<Compare{Relation::greater}>(graph, {}, x, y), x,
                             scatter_elements<{3}>(y, places, gather_elements<{3}>(x, places))));
}

/// The kernel of the layer with this name.
constexpr std::string_view kernel_of(const Plan& plan, std::string_view name) {
  NodeId id = 0;
  while (!plan.placements[id].runs || plan.graph.name(id) != name) ++id;
  return plan.placements[id].kernel.name;
}

template <class Net>
void check(const Case& given) {
  static_assert(Net::plan.steps_on("reference") == 0);
  INFO(table_of(Net::plan));
  CHECK(relative_error(run_static<Net>(given), run_reference(given)) <= tolerance);
}

}  // namespace

TEST_CASE("compiled convolutions, pools and epilogues match the reference") {
  using Net = Network<convolutions, Cpu<>>;
  static_assert(kernel_of(Net::plan, "wide").starts_with("winograd") && kernel_of(Net::plan, "strided") == "depthwise");
  static_assert(kernel_of(Net::plan, "dilated").starts_with("winograd") &&
                kernel_of(Net::plan, "fours") == "narrow-groups");
  using NoWinograd = Cpu<DefaultArch, Serial, CpuOptions{.winograd = false}>;
  static_assert(kernel_of(detail::StaticPlan<convolutions, detail::WithReference<NoWinograd>>::plan, "wide") ==
                "direct");
  check<Net>(case_of(record(convolutions)));
}

TEST_CASE("compiled products, norms and softmax match the reference") {
  check<Network<attention, Cpu<>>>(case_of(record(attention)));
}

TEST_CASE("compiled blocks and attention match the reference") {
  using Net = Network<fused_patterns, Cpu<>>;
  static_assert(kernel_of(Net::plan, "block") == "expand-depthwise-project" && Net::plan.steps() == 4);
  check<Net>(case_of(record(fused_patterns)));
}

TEST_CASE("a compiled 1-D convolution and compiled indexing match the reference") {
  using Net = Network<vocoder_and_indices, Cpu<>>;
  static_assert(kernel_of(Net::plan, "long") == "winograd-1d" && Net::plan.count("leaky_relu+conv2d+add") == 1);
  check<Net>(case_of(record(vocoder_and_indices)));
}

TEST_CASE("sine, cosine, arc tangent and rounding keep their stated accuracy at any magnitude") {
  CaseBuilder builder(1);
  const NodeId x = builder.input({40'000});
  const auto of = [&](Op op) { return builder.add(Elementwise{op}, {x}); };
  Case given = builder.finish({of(Op::sin), of(Op::cos), of(Op::atan), of(Op::round)});
  for (int i = 0; float& value : given.inputs[0]) {
    value = std::ldexp(value, i % 50 - 15);
    if (++i % 7 == 0) value = static_cast<float>(std::round(value) * std::numbers::pi / 2);  // Beside a zero.
  }
  const Outputs actual = run_cpu(given);
  const Outputs expected = run_reference(given);
  for (int op = 0; op < 3; ++op) {
    double worst = 0;
    for (std::size_t i = 0; i < actual[op].size(); ++i) {
      if (actual[op][i] == expected[op][i]) continue;
      worst = std::max(std::abs(double{actual[op][i]} / expected[op][i] - 1), worst);
    }
    CAPTURE(op);
    CHECK(worst < 3e-7);
  }
  CHECK(actual[3] == expected[3]);
}

TEST_CASE("powers keep their stated accuracy, and whole ones are exact") {
  CaseBuilder builder(1);
  Case given =
      builder.finish({builder.add(Elementwise{Op::pow}, {builder.input({301}, 0, 40), builder.input({64, 1}, -3, 3)})});
  std::ranges::copy(Floats{2, 3, 4, 0.5F}, given.inputs[1].begin());
  std::ranges::copy(Floats{9, -7}, given.inputs[0].begin());
  const Floats actual = run_cpu(given)[0];
  CHECK(Floats{actual[0], actual[301], actual[302], actual[602], actual[903]} == Floats{81, 729, -343, 6561, 3});
  double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double expected = std::pow(double{given.inputs[0][i % 301]}, double{given.inputs[1][i / 301]});
    if (std::isnan(expected) != std::isnan(actual[i])) worst = 1;
    worst = std::max(worst, std::abs(actual[i] / expected - 1));
  }
  CHECK(worst < 2e-6);
}

TEST_CASE("each elementwise operation treats NaN, infinity, zero and large values as the reference does") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Floats special{std::nanf(""), infinity, -infinity, 0, 1, -1, 0.5F, -2.5F, 30, -30, 88.5F, 200, -200};
  const int count = static_cast<int>(special.size());
  for (int op = 0; op < ingot::detail::op_count; ++op) {
    const Elementwise layer{static_cast<Op>(op), 0.25F, 2};
    Case given{.graph = {}, .weights = {}, .inputs = {special, special}};
    const NodeId x = given.graph.add_input({ElementType::f32, {count}});
    const NodeId y = given.graph.add_input({ElementType::f32, {count, 1}});
    given.graph.add_output(is_binary(layer.op) ? given.graph.add(layer, {x, y}) : given.graph.add(layer, {x}));
    const Floats actual = run_cpu(given)[0];
    const Floats expected = run_reference(given)[0];
    for (std::size_t i = 0; i < actual.size(); ++i) {
      CAPTURE(layer.kind(), special[i % count], special[i / count], actual[i], expected[i]);
      CHECK(relative_error({{actual[i]}}, {{expected[i]}}) <= tolerance);
    }
  }
}

TEST_CASE("the short exponential and the normal distribution keep their stated accuracy") {
  using Simd = detail::cpu::Simd<ingot::DefaultArch>;
  double worst_exp = 0;
  double worst_normal = 0;
  for (int i = -87000; i <= 88000; i += 7) {
    const float x = static_cast<float>(i) / 1000;
    float lanes[Simd::lanes];
    Simd::store(lanes, detail::cpu::quick_exp<ingot::DefaultArch>(Simd::Batch(x)));
    worst_exp = std::max(worst_exp, std::abs(lanes[0] / std::exp(double{x}) - 1));
    Simd::store(lanes, detail::cpu::normal_distribution(detail::cpu::Interleaved<ingot::DefaultArch, 1>{x / 8})[0]);
    worst_normal = std::max(worst_normal, std::abs(lanes[0] - std::erfc(-x / 8 / std::sqrt(2.0)) / 2));
  }
  CHECK(worst_exp < 3e-7);
  CHECK(worst_normal < 3e-7);
}

TEST_CASE("casts from bytes and through half precision are exact") {
  CaseBuilder builder(1);
  const NodeId x = builder.input({3, 1667}, -120, 120);
  const auto through = [&](ElementType type) { return builder.add(Cast{}, {builder.add(Cast{type}, {x})}); };
  const Case given = builder.finish({through(ElementType::f16), through(ElementType::u8), through(ElementType::i8)});
  CHECK(cpu_plan(given.graph).steps_on("cpu") == 5);
  CHECK(run_cpu(given) == run_reference(given));
}

TEST_CASE("select and arg max match the reference, with ties and NaN") {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    CaseBuilder builder(seed);
    const Shape shape{builder.between(1, 3), builder.between(1, 21), builder.between(1, 37)};
    const auto operand = [&] {
      return builder.input(builder.among({shape, Shape{}, Shape{shape[2]}, Shape{shape[1], 1}}));
    };
    const NodeId x = builder.add(Elementwise{Op::floor}, {builder.input(shape, -3, 3)});
    const NodeId mask = builder.add(Compare{Relation::less}, {operand(), operand()});
    const NodeId places = builder.add(TopIndices{.axis = builder.between(0, 2), .smallest = builder.one_in(2)}, {x});
    Case given = builder.finish({builder.add(Select{}, {mask, operand(), builder.add(Elementwise{Op::abs}, {x})}),
                                 builder.add(Cast{}, {places})});
    for (float& value : given.inputs[0]) value = builder.one_in(30) ? std::nanf("") : value;
    CAPTURE(seed);
    CHECK(cpu_plan(given.graph).steps_on("reference") == 0);
    CHECK(relative_error(run_cpu(given), run_reference(given)) == 0);
  }
}

TEST_CASE("a mean over a very long window keeps its digits") {
  for (const Shape& image : {Shape{1, 1, 200000, 2}, Shape{1, 200000, 1, 2}}) {
    CaseBuilder builder(1);
    const Case given =
        builder.finish({builder.add(global_pool(Pooling::average, image), {builder.input(image, 0.1F, 0.1F)})});
    CHECK(relative_error(run_cpu(given), {{0.1F, 0.1F}}) <= tolerance);
  }
}

TEST_CASE("in ceil mode a window may be larger than the whole image") {
  CaseBuilder builder(1);
  Case given =
      builder.finish({builder.add(Pool2d{.kernel = 3, .stride = 2, .ceil_mode = true}, {builder.input({1, 2, 2, 1})})});
  given.inputs = {{-4, -1, -3, -2}};
  CHECK(run_cpu(given) == Outputs{{-1}});
  CHECK(run_reference(given) == Outputs{{-1}});
}

TEST_CASE("max pooling and softmax keep a NaN, and softmax takes masks of minus infinity") {
  CaseBuilder builder(1);
  const NodeId x = builder.input({1, 4, 4, 19});
  Case given = builder.finish(
      {builder.add(Pool2d{.kernel = 2}, {x}), builder.add(Softmax{}, {x}), builder.add(Softmax{1}, {x})});
  given.inputs[0][3] = given.inputs[0][5 * 19 + 18] = std::nanf("");
  given.inputs[0][10 * 19 + 1] = given.inputs[0][10 * 19 + 17] = -std::numeric_limits<float>::infinity();
  CHECK(relative_error(run_cpu(given), run_reference(given)) <= tolerance);
}

}  // namespace fixed_test
