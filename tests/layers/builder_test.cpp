// The typed builder gives each layer's result the right type, and records the layer that its function names.
#include "ingot/builder/builder.hpp"

#include <cstdint>
#include <string>
#include <type_traits>

#include "support/catch.hpp"
#include "support/single_layer.hpp"

namespace builder_test {

using namespace ingot;

namespace {

void expect_kind(const Graph& graph, NodeId id, const std::string& kind) { CHECK(kind_of(graph[id].layer) == kind); }

/// Checks a result's type, and the kind of the last layer that was recorded for it.
template <class T, Shape S, class Actual>
void gives(Actual x, const char* kind) {
  static_assert(std::is_same_v<Actual, Tensor<T, S>>);
  expect_kind(*x.graph, x.id, kind);
}

std::string weights_of(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.is<Weight>(id)) text += std::string(graph.name(id)) + to_name(graph.shape(id)).str() + " ";
  }
  return text;
}

constexpr void mixed(Builder& graph) {
  const auto x = input<float, Shape{2, 3}>(graph);
  const auto best = arg_max(x) * 2 + 16777217;  // A number that f32 cannot hold.
  output(best);
  output(select(greater(x, 0), 1, -1));
  output(one_hot<{3}, std::int32_t>(arg_min(x)));
  output(einsum<"ij,kj->ik">(x, x));
  output(unstack<1>(x)[2]);
}
static_assert(record(mixed).outputs.size() == 5);

}  // namespace

static_assert(sizeof(Layer) <= sizeof(Slice) + 12, "compile time grows with the size of a node");

TEST_CASE("numbers take the type of the tensor beside them") {
  const auto outputs = testing::run_reference({record(mixed)}, {testing::tensor_of({2, 3}, {1, 3, -2, 0, -1, 2})});
  testing::expect_equal(outputs[0], testing::list_of<std::int64_t>({16777219, 16777221}));
  testing::expect_equal(outputs[1], testing::tensor_of({2, 3}, {1, 1, -1, -1, -1, 1}));
  testing::expect_equal(outputs[2], testing::tensor_of<std::int32_t>({2, 3}, {0, 0, 1, 0, 1, 0}));
  testing::expect_equal(outputs[3], testing::tensor_of({2, 2}, {14, -7, -7, 5}));
  testing::expect_equal(outputs[4], testing::list_of({-2, 2}));
}

TEST_CASE("elementwise functions") {
  Graph graph;
  constexpr Shape shape{2, 3};
  const auto x = input<float, shape>(graph);
  const auto n = input<std::int32_t, shape>(graph);
  gives<float, shape>(floor(x), "floor");
  gives<float, shape>(ceil(x), "ceil");
  gives<float, shape>(round(x), "round");
  gives<float, shape>(sign(x), "sign");
  gives<float, shape>(erf(x), "erf");
  gives<float, shape>(sin(x), "sin");
  gives<float, shape>(cos(x), "cos");
  gives<float, shape>(tan(x), "tan");
  gives<float, shape>(asin(x), "asin");
  gives<float, shape>(acos(x), "acos");
  gives<float, shape>(atan(x), "atan");
  gives<float, shape>(sinh(x), "sinh");
  gives<float, shape>(cosh(x), "cosh");
  gives<float, shape>(asinh(x), "asinh");
  gives<float, shape>(acosh(x), "acosh");
  gives<float, shape>(atanh(x), "atanh");
  gives<float, shape>(atan2(x, 1), "atan2");
  gives<std::int32_t, shape>(floor_divide(n, 2), "floor_divide");
  gives<std::int32_t, shape>(modulo(n, 2), "modulo");
  gives<std::int32_t, shape>(remainder(n, 2), "remainder");
  gives<std::int32_t, shape>(bit_and(n, 2), "bit_and");
  gives<std::int32_t, shape>(bit_or(n, 2), "bit_or");
  gives<std::int32_t, shape>(bit_xor(n, 2), "bit_xor");
  gives<std::int32_t, shape>(shift_left(n, 2), "shift_left");
  gives<std::int32_t, shape>(shift_right(n, 2), "shift_right");
  gives<bool, shape>(equal(n, 2), "equal");
  gives<bool, shape>(not_equal(n, 2), "not_equal");
  gives<bool, shape>(less(n, 2), "less");
  gives<bool, shape>(less_equal(n, 2), "less_equal");
  gives<bool, shape>(greater(n, 2), "greater");
  gives<bool, shape>(greater_equal(n, 2), "greater_equal");
  gives<std::int32_t, shape>(bit_not(n), "bit_not");
  gives<float, shape>(selu(x), "multiply");
  gives<float, shape>(celu(x), "add");
  gives<float, shape>(softsign(x), "divide");
  gives<float, shape>(mish(x), "multiply");
  gives<float, shape>(thresholded_relu(x), "select");
  gives<float, shape>(shrink(x), "select");
  gives<Eigen::half, shape>(cast<Eigen::half>(x), "cast");
  gives<std::int32_t, shape>(select(less(x, 0), 0, n), "select");
}

TEST_CASE("reductions and indexing") {
  Graph graph;
  const auto x = input<float, Shape{2, 3, 4}>(graph);
  const auto rows = input<std::int32_t, Shape{5, 2}>(graph);
  gives<float, Shape{}>(reduce_sum(x), "reduce_sum");
  gives<float, Shape{3}>(reduce_mean<0, -1>(x), "reduce_mean");
  gives<float, Shape{2, 4}>(reduce_max<1>(x), "reduce_max");
  gives<std::int32_t, Shape{5}>(reduce_min<1>(rows), "reduce_min");
  gives<float, Shape{3, 4}>(reduce_product<0>(x), "reduce_product");
  gives<float, Shape{2, 1, 4}>(reduce<{Reduction::sum, {1}, true}>(x), "reduce_sum");
  gives<float, Shape{2, 3}>(compound_reduce<{Compound::l2, {2}}>(x), "sqrt");
  gives<float, x.shape>(cumulative_sum(x), "cumulative_sum");
  gives<float, x.shape>(log_softmax(x), "log_softmax");
  gives<float, x.shape>(normalise(x), "normalise");
  gives<float, x.shape>(l2_norm(x), "normalise");
  gives<float, x.shape>(local_response_norm(x), "multiply");
  gives<float, x.shape>(triangle(x), "select");
  gives<float, x.shape>(reverse<1>(x), "slice");
  gives<std::int32_t, Shape{3, 5, 2}>(broadcast_to<Shape{3, 1, 1}>(rows), "broadcast");
  gives<std::int32_t, Shape{10, 6}>(tile<2, 3>(rows), "reshape");
  gives<std::int32_t, Shape{5, 3, 2}>(stack<1>(rows, rows, rows), "concat");
  gives<float, Shape{2, 5, 2, 4}>(gather<{1}>(x, rows), "gather");
  gives<float, x.shape>(scatter_nd(x, rows, gather_nd(x, rows)), "scatter_nd");
  const auto [values, places] = top_k<{.count = 2, .axis = 1}>(x);
  gives<float, Shape{2, 2, 4}>(values, "gather_elements");
  gives<float, x.shape>(scatter_elements<{1}>(x, places, values), "scatter_elements");
  gives<std::int64_t, Shape{2, 3, 1}>(top_indices<TopIndices{}>(x), "top_indices");
  gives<std::int64_t, Shape{4}>(iota<{4}>(graph), "iota");
  gives<std::int64_t, Shape{2, 4, 5}>(non_max_suppression<{5}>(x, transpose<0, 2, 1>(x)), "non_max_suppression");
  const auto boxes = fill<{{1, 3, 4}}>(graph);
  const auto map = fill<{{1, 4, 4, 2}}>(graph);
  gives<float, Shape{3, 7, 7, 2}>(roi_align<{7}>(map, fill<{{3, 4}}>(graph), iota<{3}>(graph)), "roi_align");
  gives<float, Shape{1, 4, 4, 5}>(deform_conv<{.bias = false}>(map, fill<{{5, 1, 1, 2}}>(graph), map), "conv2d");
  gives<float, Shape{10, 7}>(detection_post_process<{4}>(boxes, boxes, fill<{{3, 4}}>(graph)), "reshape");
}

TEST_CASE("spatial layers") {
  Graph graph;
  const auto line = input<float, Shape{1, 8, 2}>(graph);
  const auto image = input<float, Shape{1, 4, 6, 4}>(graph);
  const auto volume = input<float, Shape{1, 4, 4, 4, 2}>(graph);
  gives<float, Shape{1, 4, 3}>(conv1d<{.filters = 3, .kernel = 3, .stride = 2, .padding = same}>(line, "a"), "reshape");
  gives<float, Shape{1, 9, 3}>(transposed_conv1d<{.filters = 3, .kernel = 2, .bias = false}>(line, "b"), "reshape");
  gives<float, Shape{1, 8, 12, 5}>(
      transposed_conv2d<{.filters = 5, .kernel = 3, .stride = 2, .padding = same}>(image, "c"), "transposed_conv2d");
  gives<float, Shape{1, 3, 2, 2, 1}>(conv3d<{{.filters = 1, .kernel = 3, .bias = false}, {2}}>(volume, "d"), "reshape");
  gives<float, Shape{1, 5, 4, 4, 1}>(transposed_conv3d<{{1}, {2}}>(volume, "e"), "add");
  CHECK(weights_of(graph) ==
        "a.weight[3, 3, 2] a.bias[3] b.weight[3, 2, 2] c.weight[5, 3, 3, 4] c.bias[5] d.weight[1, 2, 3, 3, 2] "
        "e.weight[1, 2, 1, 1, 2] e.bias[1] ");
  gives<float, Shape{1, 4, 2}>(pool1d<{2}>(line), "reshape");
  gives<float, Shape{1, 2, 2, 2, 2}>(pool3d<{{2}, {2, 2}}>(volume), "reshape");
  gives<float, Shape{1, 2, 3, 4}>(lp_pool<{{2}}>(image), "sqrt");
  gives<float, Shape{1, 5, 7, 4}>(resize<{.size = {5, 7}}>(image), "resize");
  gives<float, Shape{1, 8, 12, 1}>(depth_to_space(image), "reshape");
  gives<float, Shape{1, 2, 3, 16}>(space_to_depth(image), "reshape");
  gives<float, image.shape>(batch_to_space(space_to_batch(image)), "reshape");
}

TEST_CASE("norms and recurrent layers name their weights") {
  Graph graph;
  const auto x = input<float, Shape{5, 1, 4}>(graph);
  gives<float, x.shape>(instance_norm(group_norm<{2}>(rms_norm(layer_norm(x, "l"), "r"), "g"), "i"), "add");
  CHECK(weights_of(graph) == "l.weight[4] l.bias[4] r.weight[4] g.weight[4] g.bias[4] i.weight[4] i.bias[4] ");
  Graph other;
  gives<float, Shape{5, 1, 1}>(rnn<1>(gru<2>(lstm<3>(input<float, x.shape>(other), "l"), "g"), "r"), "reshape");
  CHECK(weights_of(other) ==
        "l.input_weight[12, 4] l.bias[12] l.recurrent_weight[12, 3] g.input_weight[6, 3] g.bias[6] "
        "g.recurrent_weight[6, 2] g.reset_bias[2] r.input_weight[1, 2] r.bias[1] r.recurrent_weight[1, 1] ");
  const auto weight = fill<{{4, 4}}>(graph);
  const auto state = fill<{{1, 1, 4}}>(graph);
  gives<float, Shape{1, 5, 1, 4}>(recurrence<{Cell::rnn}>(x, weight, state), "rnn");
  gives<float, Shape{1, 5, 1, 4}>(recurrent<{Cell::rnn}>(x, weight, fill<{{4}}>(graph), weight, state), "rnn");
}

}  // namespace builder_test
