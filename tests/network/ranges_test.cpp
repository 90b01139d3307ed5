// Typed graphs with ranges: a `Network` that is resized gives what one with fixed extents gives.
#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/ingot.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace ranges_test {

using namespace ingot;
using namespace testing;

template <Shape S, class T = float>
constexpr auto typed(auto x) {
  static_assert(std::is_same_v<decltype(x), Tensor<T, S>>);
  return x;
}

template <Extent Batch, Extent Length>
constexpr void encoder(Builder& graph) {
  const auto words = input<float, Shape{Batch, Length}>(graph, "words");
  const auto mask = input<float, Shape{Batch, Length}>(graph, "mask");
  const auto positions = take_first(constant<float, Shape{40, 16}>(graph, "positions"), extent_of<1>(words));
  auto x = gather(constant<float, Shape{10, 16}>(graph, "table"), cast<std::int64_t>(abs(words) * 9)) + positions;
  const auto place = iota<float>(extent_of<1>(words));
  const auto ahead = select(greater(place, reshape<Shape{Length, 1}>(place)), -1e4, 0);
  const auto bias = reshape<Shape{Batch, 1, 1, Length}>(mask) + typed<{Length, Length}>(ahead);
  const auto heads = [](auto part) { return transpose<0, 2, 1, 3>(reshape<Shape{Batch, Length, 2, -1}>(part)); };
  for (int layer = 0; layer < 2; ++layer) {
    const Name name = Name("layer") + layer;
    const auto [q, k, v] = split<-1, 16, 16, -1>(dense<{48}>(x, name + ".qkv"));
    const auto weights = softmax(matmul<{.transpose_b = true}>(heads(q), heads(k)) * 0.35F + bias);
    const auto mixed = reshape<Shape{Batch, Length, 16}>(transpose<0, 2, 1, 3>(matmul(weights, heads(v))));
    x = layer_norm(x + gelu(dense<{16}>(mixed, name + ".out")), name + ".norm");
  }
  output(x);
  output(typed<{Batch, 16}>(reduce_mean<1>(x)));
}

/// Height and width have one bound, and must stay apart.
template <Extent Batch, Extent Height, Extent Width>
constexpr void segmenter(Builder& graph) {
  const auto image = input<float, Shape{Batch, Height, Width, 3}>(graph, "image");
  const auto fine = relu(conv2d<{.filters = 8, .kernel = 3, .padding = same}>(image, "fine"));
  const auto coarse = depthwise_conv2d<{.kernel = 3, .stride = 2, .padding = 1}>(fine, "coarse");
  output(concat(fine, resize_like(coarse, fine)));
  output(resize_by<2, {.interpolation = Interpolation::nearest}>(coarse));
  output(dense<{4}>(typed<{Batch, 8}>(global_average_pool(coarse)), "fc"));
  output(flatten(resize_by<1.5>(image)));
  const auto pixels = reshape<Shape{Batch, -1, 8}>(fine);
  output(reshape<Shape{Batch, Height, Width, 8}>(softmax<1>(pixels)));
  output(slice<{.begin = {0, 0, 0, 0}, .size = {Batch, 1, Width, 2}}>(image));
  output(broadcast_to<Shape{Batch, Height, Width, 3}>(reduce<{Reduction::max, {1}, true}>(image)));
}

template <Extent Steps, Extent Batch>
constexpr void tagger(Builder& graph) {
  const auto words = input<float, Shape{Steps, Batch, 5}>(graph, "words");
  const auto both = lstm<{.units = 4, .layers = 2, .bidirectional = true}>(words, "encoder");
  output(gru<3>(typed<{Steps, Batch, 8}>(both), "gru"));
  output(unstack<2>(words)[3]);
  output(concat<0>(words, reverse<0>(words)));
}

template <Extent Height, Extent Width>
constexpr void eight_bits(Builder& graph) {
  const auto steps = quantisation<std::int8_t>(graph, 1.F / 64, 3);
  const auto x = quantise(input<float, Shape{1, Height, Width, 4}>(graph), steps);
  const auto pooled = max_pool<{.kernel = 3, .stride = 2, .padding = same}>(relu(x));
  const auto sum = add(resize_like<{.interpolation = Interpolation::nearest}>(pooled, x), x, steps);
  output(dequantise(concat(sum, x)));
  output(dequantise(flatten(resize_by<2>(pooled))));
  output(dequantise(global_average_pool(sum, steps)));
}

/// The graph on inputs of these shapes.
Graph called_on(const Graph& callee, const std::vector<Shape>& shapes) {
  Graph graph;
  std::vector<NodeId> inputs(shapes.size());
  std::ranges::transform(shapes, inputs.begin(), [&](const Shape& shape) { return graph.add_input({.shape = shape}); });
  for (const NodeId id : call(graph, callee, inputs)) graph.add_output(id);
  return graph;
}

/// Runs a network at the extents of a fixed graph, and compares it with that on the reference back end.
template <class Net>
void check_against(Net& net, const Weights& weights, const Graph& fixed) {
  REQUIRE(fixed.open.empty());
  Case given = case_of(fixed);
  given.weights = weights;
  const auto set = [&]<int I>(std::integral_constant<int, I> /*index*/) {
    net.template resize_input<I>(fixed.shape(fixed.inputs[I].node));
    std::ranges::copy(given.inputs[I], net.template input<I>().begin());
  };
  Outputs outputs;
  const auto take = [&](const auto& view) {
    CHECK(view.shape() == fixed.shape(fixed.outputs[static_cast<int>(outputs.size())].node));
    outputs.emplace_back(view.begin(), view.end());
  };
  [&]<int... I, int... O>(std::integer_sequence<int, I...>, std::integer_sequence<int, O...>) {
    (set(std::integral_constant<int, I>{}), ...);
    const Status status = net.run();
    INFO(to_name(fixed.shape(fixed.inputs[0].node)).str() << " " << net.last_error());
    REQUIRE(status == Status::ok);
    (take(net.template output<O>()), ...);
    CHECK(relative_error(outputs, run_reference(given)) <= tolerance);
  }(std::make_integer_sequence<int, Net::plan.graph.input_count()>{},
    std::make_integer_sequence<int, Net::plan.graph.output_count()>{});
}

/// `Fixed` is the same function with numbers, and so shares no formula with `Open`.
template <auto Open, auto Fixed, class Back = Reference>
void check_resizing(const auto& draw_shapes) {
  const Weights weights = case_of(record(Fixed)).weights;
  Network<Open, Back> net(weights);
  check_against(net, weights, record(Fixed));
  for (const std::uint32_t seed : seeds(12)) {
    Random random(seed);
    check_against(net, weights, called_on(record(Open), draw_shapes(random)));
  }
}

TEST_CASE("a typed transformer takes any batch and length") {
  constexpr auto open = encoder<up_to(4), up_to(40)>;
  static_assert(Network<open, Cpu<>>::plan.count("attention") == 2);
  check_resizing<open, encoder<3, 7>, Cpu<>>(
      [](Random& random) { return std::vector<Shape>(2, {random.between(1, 4), random.between(1, 40)}); });
}

TEST_CASE("a typed convolutional network takes any batch, height and width") {
  check_resizing<segmenter<up_to(3), up_to(20), up_to(20)>, segmenter<2, 5, 9>, Cpu<>>([](Random& random) {
    return std::vector<Shape>{{random.between(1, 3), random.between(1, 20), random.between(1, 20), 3}};
  });
}

TEST_CASE("typed recurrent layers take any length and batch") {
  check_resizing<tagger<up_to(9), up_to(9)>, tagger<5, 2>>(
      [](Random& random) { return std::vector<Shape>{{random.between(1, 9), random.between(1, 9), 5}}; });
}

TEST_CASE("typed 8-bit layers take any height and width") {
  check_resizing<eight_bits<up_to(12), up_to(12)>, eight_bits<7, 4>>(
      [](Random& random) { return std::vector<Shape>{{1, random.between(1, 12), random.between(1, 12), 4}}; });
}

TEST_CASE("an 8-bit layer with weights keeps the ranges of its input") {
  Graph graph;
  const auto x = with_quantisation(input<std::int8_t, Shape{up_to(2), up_to(9), up_to(9), 4}>(graph),
                                   quantisation<std::int8_t>(graph, "x"));
  const auto y = conv2d<{.filters = 8, .kernel = 3, .stride = 2}>(x, "conv");
  output(typed<{up_to(2), up_to(4), up_to(4), 3}, std::int8_t>(dense<{3}>(y, "fc").values));
  Graph caller;
  const NodeId image = caller.add_input({ElementType::i8, {1, 5, 8, 4}});
  CHECK(caller.shape(call(caller, graph, {image})[0]) == Shape{1, 2, 3, 3});
}

TEST_CASE("ranges that must fit each other are checked when they are set") {
  Graph graph;
  const auto a = input<float, Shape{up_to(8)}>(graph, "a");
  const auto b = input<float, Shape{up_to(8)}>(graph, "b");
  const auto fits = [&graph](int first, int second) {
    DynamicNetwork<Reference> net(graph);
    net.resize_input("a", {first});
    net.resize_input("b", {second});
    return net.run() == Status::ok ? "yes" : net.last_error();
  };
  SECTION("an open extent of 1 does not broadcast") {
    output(a + b);
    CHECK(fits(3, 3) == "yes");
    CHECK_THAT(fits(3, 1), contains("axis 0 of input 'a' is 3 and axis 0 of input 'b' is 1"));
  }
  SECTION("a range that could mean either extent needs them equal") {
    output(iota<{up_to(8)}>(graph));
    CHECK(fits(3, 3) == "yes");
    CHECK_THAT(fits(3, 4), contains("name one with extent_of"));
  }
  SECTION("a named extent needs nothing of the other") {
    output(fill<{{up_to(8), 2}}>(graph, extent_of<0>(b)) + reshape<Shape{up_to(8), 1}>(b));
    CHECK(fits(3, 4) == "yes");
  }
  SECTION("a range that meets a number is that number") {
    output(typed<{5}>(a + fill<{{5}}>(graph)));
    CHECK(fits(5, 4) == "yes");
    CHECK_THROWS_WITH(fits(4, 4), contains("input 'a' cannot be [4]: its axis 0 must be 5"));
  }
  SECTION("a bound that the graph lacks") {
    CHECK_THROWS_WITH(iota<{up_to(7)}>(graph), contains("no open extent of the graph has the bound of this range"));
  }
}

template <Extent Steps>
constexpr void tagging(Builder& graph) {
  const auto words = input<float, Shape{Steps, 2, 5}>(graph);
  const auto [tags, feature, twice] = call<tagger<up_to(9), up_to(9)>>(tanh(words));
  output(typed<{1, 2, 3}>(last_step<0>(tags)));
  output(typed<{Steps, 2}>(feature));
  output(twice);
}

TEST_CASE("a typed call gives the callee the caller's extents") {
  const Weights weights = case_of(record(tagging<1>)).weights;
  Network<tagging<up_to(6)>, Reference> net(weights);
  check_against(net, weights, record(tagging<1>));
  check_against(net, weights, called_on(record(tagging<up_to(6)>), {{4, 2, 5}}));

  const Graph callee = record(encoder<up_to(4), up_to(40)>);
  CHECK_THROWS_WITH(called_on(callee, {{5, 7}, {5, 7}}),
                    "input 0 of the called graph is f32[1..4, 1..40], not f32[5, 7]");
  CHECK_THROWS_WITH(called_on(callee, {{2, 7}, {2, 8}}), contains("of the called graph: the shapes must broadcast"));
}

TEST_CASE("a range goes into a called graph that is fixed only at that extent") {
  Graph graph;
  output(std::get<0>(call<tagger<3, 2>>(input<float, Shape{up_to(9), 2, 5}>(graph))));
  DynamicNetwork<Reference> net(graph, case_of(record(tagger<3, 2>)).weights);
  CHECK(net.input(0).shape() == Shape{3, 2, 5});
  CHECK(net.run() == Status::ok);
  CHECK_THROWS_WITH(net.resize_input(0, {4, 2, 5}), contains("its axis 0 must be 3"));
}

/// As an import gives a file whose batch is open: `next = [sum, x]` summed over its halves.
Graph summing_with_open_batch() {
  Graph graph;
  const auto batch = [&graph] {
    const Extent symbol = graph.open.symbol(0, max_elements, 1);
    graph.open.formulas.back().is_batch = true;
    return symbol;
  };
  const Value sum{&graph, graph.add_input({.shape = {batch(), 1}}, "sum")};
  const Value x{&graph, graph.add_input({.shape = {batch(), 1}}, "x")};
  const Value next = sum.then(Concat{1}, x).then(Reduce{Reduction::sum, {1}, true});
  graph.add_output(next.id, "next");
  graph.add_output(next.map(Op::negate).id, "y");
  graph = detail::settle_extents(graph);
  keep_as_state(graph, "sum", "next");
  return graph;
}

TEST_CASE("the state of a model whose batch is open has the batch of the call, or else 1") {
  const auto twice = [](const Graph& graph, const Floats& x) {
    DynamicNetwork<Reference> net(graph);
    net.bind_input(0, x);
    REQUIRE((net.run() == Status::ok && net.run() == Status::ok));
    return Floats(net.output(0).begin(), net.output(0).end());
  };
  const Graph model = summing_with_open_batch();
  CHECK(twice(model, {3}) == Floats{-6});
  CHECK(called_on(model, {{2, 1}}).open.empty());
  CHECK(twice(called_on(model, {{2, 1}}), {3, 4}) == Floats{-6, -8});
  CHECK_THROWS_WITH(twice(called_on(model, {{up_to(2), 1}}), {3, 4}), "the state 'sum' must have fixed extents");
}

template <Extent Steps>
constexpr void echo(Builder& graph) {
  const auto y =
      causal_conv1d<{.filters = 4, .kernel = 3, .dilation = 2}>(input<float, Shape{1, Steps, 2}>(graph), "a");
  output(streaming_lstm<3>(transpose<1, 0, 2>(y), "lstm"));
}

TEST_CASE("a stream whose blocks have open lengths gives what the whole signal gives") {
  const Case whole = case_of(record(echo<12>));
  DynamicNetwork<Reference> net(record(echo<up_to(8)>), whole.weights);
  Floats played;
  for (auto next = whole.inputs[0].begin(); const int steps : {3, 1, 8}) {
    net.resize_input(0, {1, steps, 2});
    std::copy_n(std::exchange(next, next + std::ptrdiff_t{2} * steps), 2 * steps, net.input(0).begin());
    REQUIRE(net.run() == Status::ok);
    played.insert(played.end(), net.output(0).begin(), net.output(0).end());
  }
  DynamicNetwork<Reference> at_once(whole.graph, whole.weights);
  at_once.bind_input(0, whole.inputs[0]);
  REQUIRE(at_once.run() == Status::ok);
  CHECK(relative_error({played}, {Floats(at_once.output(0).begin(), at_once.output(0).end())}) <= tolerance);
}

}  // namespace ranges_test
