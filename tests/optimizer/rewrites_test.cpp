// What each rule does to a graph, asserted at compile time. The random graphs check that the values survive.
#include <limits>

#include "ingot/backends/cpu/cpu.hpp"
#include "ingot/builder/builder.hpp"
#include "ingot/network/backend_list.hpp"

namespace rewrites_test {

using namespace ingot;

namespace {

constexpr Conv2d conv3{.filters = 8, .kernel = 3, .padding = same};
constexpr Conv2d conv1{.filters = 8};
constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

/// Whether the steps that `build` gives on the CPU, from a [2, 6, 6, 8] input, are these, in order.
constexpr bool gives(std::string_view expected, auto build) {
  Graph graph;
  output(build(input<float, Shape{2, 6, 6, 8}>(graph)));
  const Plan plan = detail::make_plan(std::move(graph), detail::WithReference<Cpu<>>::tables);
  Name steps;
  for (NodeId id = 0; id < plan.graph.size(); ++id) {
    if (plan.placements[id].runs) steps = steps + (steps.size() > 0 ? " " : "") + plan.operations(id);
  }
  return steps.view() == expected;
}

/// The first convolution that is left of such a graph.
constexpr Conv2d conv_in(auto build) {
  Graph graph;
  output(build(input<float, Shape{2, 6, 6, 8}>(graph)));
  const Plan plan = detail::make_plan(std::move(graph), detail::WithReference<Cpu<>>::tables);
  NodeId id = 0;
  while (!plan.graph.is<Conv2d>(id)) ++id;
  return plan.graph.as<Conv2d>(id);
}

template <float Value>
constexpr auto border(auto x) {
  return pad<{.before = {0, 1, 1, 0}, .after = {0, 1, 2, 0}, .value = Value}>(x);
}
constexpr auto to_nchw(auto x) { return transpose<0, 3, 1, 2>(x); }
constexpr auto to_nhwc(auto x) { return transpose<0, 2, 3, 1>(x); }
template <Shape S>
constexpr auto weight(auto x) {
  return constant<float, S>(*x.graph, "w");
}

// Dead nodes, duplicates and constants.
static_assert(gives("relu", [](auto x) { return sigmoid(conv2d<conv3>(x, "unused")), relu(x); }));
static_assert(gives("conv2d add", [](auto x) { return conv2d<conv3>(x, "a") + conv2d<conv3>(x, "a"); }));
static_assert(gives("conv2d+relu conv2d+add",
                    [](auto x) { return relu(conv2d<conv3>(x, "a")) + conv2d<conv3>(x, "b"); }));
static_assert(gives("multiply", [](auto x) { return x * softmax(exp(weight<Shape{8}>(x)) + 1); }));

// Taps that meet only padding, and outputs that no window of a pool reaches.
constexpr Conv2d wide{.filters = 8, .kernel = 3, .dilation = {6, 5}, .padding = same};
static_assert(conv_in([](auto x) { return conv2d<wide>(x, "c"); }) ==
              Conv2d{.filters = 8, .kernel = {1, 3}, .dilation = {6, 5}, .padding = {0, 5}});
constexpr Pool2d uneven{.kernel = {4, 3}, .stride = {4, 3}};
static_assert(conv_in([](auto x) { return max_pool<uneven>(relu(conv2d<conv3>(x, "c"))); }).padding ==
              Padding{1, 1, 0, 1});
static_assert(conv_in([](auto x) { return max_pool<uneven>(conv2d<conv3>(x, "c") + x); }).padding == same);

// Parallel branches.
static_assert(gives("conv2d", [](auto x) { return conv2d<conv3>(x, "a") + conv2d<conv3>(x, "b"); }));
static_assert(gives("conv2d+relu", [](auto x) {
  return relu(batch_norm(x, "n") + conv2d<conv3>(x, "a") - batch_norm(conv2d<conv1>(x, "b"), "m"));
}));
static_assert(gives("conv2d+silu conv2d+silu concat", [](auto x) {
  return silu(batch_norm(concat<3>(conv2d<conv3>(x, "a"), conv2d<conv1>(x, "b")), "n"));
}));

// Linear layers in a row.
template <int Middle>
constexpr auto two_dense_layers(auto x) {
  return dense<{.units = 8}>(dense<{.units = Middle}>(x, "a"), "b");
}
static_assert(gives("dense", [](auto x) { return two_dense_layers<8>(x); }));
static_assert(gives("dense dense", [](auto x) { return two_dense_layers<4>(x); }));
static_assert(gives("conv2d", [](auto x) { return conv2d<conv1>(batch_norm(conv2d<conv1>(x, "a"), "n"), "b"); }));
static_assert(conv_in([](auto x) { return conv2d<{.filters = 4}>(conv2d<conv3>(x, "a"), "b"); }).filters == 4);

// Batch norm.
static_assert(gives("conv2d+relu", [](auto x) { return relu(batch_norm(conv2d<conv3>(x, "c"), "n")); }));
static_assert(gives("dense", [](auto x) { return batch_norm(dense<{.units = 3, .bias = false}>(x, "d"), "n"); }));
static_assert(gives("multiply+add+relu", [](auto x) { return relu(batch_norm(x, "n")); }));
static_assert(gives("conv2d+relu+multiply+add", [](auto x) { return batch_norm(relu(conv2d<conv3>(x, "c")), "n"); }));
static_assert(gives("conv2d multiply+add", [](auto x) { return batch_norm<{.axis = 0}>(conv2d<conv3>(x, "c"), "n"); }));

// Indices that are broadcast over whole slices stay a list.
template <Shape List>
constexpr auto scattered(auto x) {
  const auto list = add_layer<Cast{ElementType::i64}>(*x.graph, {}, slice<{{0, 0, 0, 0}, List}>(x));
  return scatter_elements<{0}>(x, add_layer<Broadcast{{2, 6, 6, 8}}>(*x.graph, {}, list), x);
}
static_assert(gives("slice cast scatter_nd", [](auto x) { return scattered<Shape{2, 1, 1, 1}>(x); }));
static_assert(gives("slice cast broadcast scatter_elements", [](auto x) { return scattered<Shape{2, 1, 1, 8}>(x); }));

// An instance norm after a 1-D convolution keeps its channels last.
static_assert(gives("conv2d normalise", [](auto x) {
  const auto planes = transpose<0, 2, 1>(reshape<Shape{2, 36, 8}>(conv2d<conv1>(x, "c")));
  return transpose<0, 2, 1>(add_layer<Normalise{}>(*x.graph, {}, planes));
}));

// Padding folds only where the value is the same.
static_assert(gives("conv2d", [](auto x) { return conv2d<conv3>(border<0.F>(border<0.F>(x)), "c"); }));
static_assert(gives("pad conv2d", [](auto x) { return conv2d<conv3>(border<1.F>(x), "c"); }));
static_assert(gives("pad conv2d", [](auto x) { return conv2d<conv3>(pad<{{0, 0, 0, 1}, {0, 0, 0, 0}}>(x), "c"); }));
static_assert(gives("max_pool", [](auto x) { return max_pool<{.kernel = 3}>(border<minus_infinity>(x)); }));
static_assert(gives("pad max_pool", [](auto x) { return max_pool<{.kernel = 3}>(border<0.F>(x)); }));
static_assert(gives("average_pool", [](auto x) { return average_pool<{.kernel = 3}>(border<0.F>(x)); }));
static_assert(gives("pad average_pool",
                    [](auto x) { return average_pool<{.kernel = 3, .padding = 1}>(border<0.F>(x)); }));

// Epilogues keep their order, and end where a second node reads the result.
static_assert(gives("conv2d+add+relu", [](auto x) { return relu(x + conv2d<conv3>(x, "c")); }));
static_assert(gives("conv2d+relu+add", [](auto x) { return relu(conv2d<conv3>(x, "c")) + x; }));
static_assert(gives("matmul+add+gelu",
                    [](auto x) { return gelu(matmul(x, weight<Shape{8, 5}>(x)) + weight<Shape{5}>(x)); }));
static_assert(gives("max_pool+multiply+tanh", [](auto x) { return tanh(2 * max_pool<{.kernel = 2}>(x)); }));
static_assert(gives("conv2d relu+add", [](auto x) {
  const auto y = conv2d<conv3>(x, "c");
  return relu(y) + y;
}));
static_assert(gives("conv2d+abs+exp+log+sqrt tanh+relu",
                    [](auto x) { return relu(tanh(sqrt(log(exp(abs(conv2d<conv1>(x, "c"))))))); }));

// Transposes and reshapes.
static_assert(gives("relu", [](auto x) { return relu(to_nhwc(to_nchw(x))); }));
static_assert(gives("transpose", [](auto x) { return to_nchw(to_nchw(x)); }));
static_assert(gives("relu", [](auto x) { return transpose<1, 0>(reshape<Shape{1, -1}>(relu(x))); }));
static_assert(gives("matmul", [](auto x) { return matmul(x, transpose<0, 1, 3, 2>(x)); }));
static_assert(gives("dense+relu",
                    [](auto x) { return relu(reshape<Shape{-1}>(dense<{.units = 3}>(flatten(x), "d"))); }));
static_assert(gives("conv2d+multiply+relu concat conv2d", [](auto x) {
  const auto y = relu(to_nchw(conv2d<conv3>(x, "a")) * weight<Shape{8, 1, 1}>(x));
  return conv2d<conv1>(to_nhwc(concat<1>(y, to_nchw(x))), "b");
}));
static_assert(gives("transpose",
                    [](auto x) { return transpose<0, 2, 1, 3>(reshape<Shape{2, 2, 4, 36}>(to_nchw(x))); }));
static_assert(gives("multiply", [](auto x) {
  return x * add_layer<Broadcast{{2, 6, 6, 8}}>(*x.graph, {}, reshape<Shape{8}>(weight<Shape{2, 4}>(x)));
}));
// A vision transformer's patches: the transposes meet across a reshape.
static_assert(gives("conv2d", [](auto x) {
  return transpose<0, 2, 1>(reshape<Shape{2, 8, 36}>(to_nchw(conv2d<conv1>(x, "c"))));
}));

// Layers that become others.
static_assert(gives("average_pool+relu",
                    [](auto x) { return relu(add_layer<Reduce{Reduction::mean, {2, 3}}>(*x.graph, {}, to_nchw(x))); }));
static_assert(gives("conv2d+relu transpose", [](auto x) {
  return relu(add_layer<TransposedConv2d{.filters = 4, .kernel = 2, .stride = 2}>(*x.graph, "up", x));
}));
static_assert(gives("conv2d conv2d conv2d conv2d transpose slice relu", [](auto x) {
  return relu(add_layer<TransposedConv2d{.filters = 4, .kernel = 3, .stride = 2}>(*x.graph, "up", x));
}));
static_assert(gives("conv2d", [](auto x) {
  return add_layer<TransposedConv2d{.filters = 4, .kernel = 3, .dilation = 2}>(*x.graph, "wide", x);
}));

}  // namespace

}  // namespace rewrites_test
