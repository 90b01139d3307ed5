// TFLite models whose extents are set by the caller or by the data, and whose branches and loops a run decides.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <string>
#include <string_view>

#include "readers.hpp"
#include "support/catch.hpp"
#include "support/single_layer.hpp"
#include "tflite_writer.hpp"

namespace tflite_open_test {

using namespace testing;
using namespace tflite_writer;
using ingot::Shape;
using ingot::TensorData;

namespace {

TensorData ints(const Shape& shape, const Indices& values) { return {shape, values}; }
TensorData one(int value) { return ints({}, {value}); }
TensorData one(float value) { return tensor_of({}, {value}); }

/// Runs one network on each list of inputs in turn, and compares its outputs with the list that follows.
void expect_runs(const std::vector<Subgraph>& subgraphs, const std::vector<std::pair<Tensors, Tensors>>& runs,
                 int line = __builtin_LINE()) {
  std::vector<Tensors> inputs(runs.size());
  std::ranges::transform(runs, inputs.begin(), [](const auto& run) { return run.first; });
  const std::vector<Tensors> outputs = run_in_turn(compiled::read_tflite(write(subgraphs)), inputs);
  for (std::size_t run = 0; run < runs.size(); ++run) {
    INFO("run " << run);
    REQUIRE(outputs[run].size() == runs[run].second.size());
    for (std::size_t i = 0; i < outputs[run].size(); ++i) expect_equal(outputs[run][i], runs[run].second[i], line);
  }
}

/// Adds an operator with outputs of these types, which become outputs of the graph.
void give(Subgraph& graph, std::string_view name, const Indices& from, const std::vector<Type>& types = {f32},
          const Options& options = {}) {
  Operator& added = graph.operators.emplace_back(Operator{code(name), from, {}, options});
  for (const Type type : types) added.outputs.push_back(graph.outputs.emplace_back(graph.add({.type = type})));
}

int extent_of(Subgraph& graph, int x, int axis) {
  return graph.apply(code("GATHER"), {graph.apply(code("SHAPE"), {x}, {}, i32), graph.integer(axis)}, {}, i32);
}
int pack(Subgraph& graph, const Indices& parts) { return graph.apply(code("PACK"), parts, {}, i32); }

/// One import of a graph on an image [?, ?, ?, 4] must give what an import for each shape does.
void expect_as_if_fixed(const std::function<void(Subgraph& graph, int image)>& build) {
  Subgraph graph;
  build(graph, graph.input({-1, -1, -1, 4}));
  std::vector<std::pair<Tensors, Tensors>> runs;
  for (const Shape& shape : {Shape{1, 4, 6, 4}, Shape{3, 14, 2, 4}, Shape{2, 2, 10, 4}}) {
    const Tensors inputs{pattern(shape, 0, 0.25F)};
    runs.emplace_back(inputs, run_reference(compiled::read_tflite(write({graph}), {.input_shapes = {shape}}), inputs));
  }
  expect_runs({graph}, runs);
}

/// `while (k > 0) k, x = k - 1, ...`. The body has its inputs and its first output.
struct Countdown {
  Subgraph condition;
  Subgraph body;

  explicit Countdown(const Tensor& x = {}) {
    give(condition, "GREATER", {condition.input({}, i32), condition.integer(0)}, {boolean});
    give(body, "SUB", {body.input({}, i32), body.integer(1)}, {i32});
    for (Subgraph* graph : {&condition, &body}) graph->inputs.push_back(graph->add(x));
  }
  int x() const { return body.inputs[1]; }
};

const Options first_two{93, {{0, 1}, {1, 2}}};

int handle(Subgraph& graph) { return graph.apply(code("VAR_HANDLE"), {}, {111, {}, {{1, "sum"}}}, resource); }
void add_to_sum(Subgraph& graph, int x) {
  const int sum = graph.apply(code("ADD"), {graph.apply(code("READ_VARIABLE"), {handle(graph)}), x});
  graph.operators.push_back({code("ASSIGN_VARIABLE"), {handle(graph), sum}});
}

}  // namespace

TEST_CASE("tflite: windows, resizes and products over open extents") {
  expect_as_if_fixed([](Subgraph& graph, int x) {
    const int filter = graph.constant(pattern({2, 3, 3, 4}));
    give(graph, "CONV_2D", {x, filter}, {f32}, {1, {{1, 2}, {2, 1}}});
    give(graph, "DEPTHWISE_CONV_2D", {x, graph.constant(pattern({1, 2, 2, 8}))}, {f32}, {2, {{1, 1}, {2, 1}}});
    give(graph, "AVERAGE_POOL_2D", {x}, {f32}, {5, {{1, 2}, {2, 2}, {3, 3}, {4, 3}}});
    give(graph, "FULLY_CONNECTED", {x, graph.constant(pattern({3, 8})), -1});
    const auto times = [&](int axis, int factor) {
      return graph.apply(code("MUL"), {extent_of(graph, x, axis), graph.integer(factor)}, {}, i32);
    };
    const int rows = graph.apply(code("RESHAPE"), {x, pack(graph, {times(0, 1), graph.integer(-1)})});
    give(graph, "FULLY_CONNECTED", {rows, rows, -1});
    // The padding of an odd width depends on the run.
    const int width = graph.apply(
        code("SUB"), {times(2, 2), graph.apply(code("FLOOR_MOD"), {times(0, 1), graph.integer(2)}, {}, i32)}, {}, i32);
    give(graph, "TRANSPOSE_CONV", {pack(graph, {times(0, 1), times(1, 2), width, graph.integer(2)}), filter, x}, {f32},
         {49, {{1, 2}, {2, 2}}});
    for (const int size :
         {pack(graph, {times(1, 2), times(2, 3)}), pack(graph, {times(1, 1), times(2, 41)}), graph.integers({23, 3})}) {
      give(graph, "RESIZE_BILINEAR", {x, size});
      for (const Options& options : {Options{}, {74, {{0, 1}}}, {74, {{1, 1}}}})
        give(graph, "RESIZE_NEAREST_NEIGHBOR", {x, size}, {f32}, options);
    }
  });
}

TEST_CASE("tflite: slices and movement over open extents") {
  expect_as_if_fixed([](Subgraph& graph, int x) {
    const auto list = [&](const Indices& values) { return graph.integers(values); };
    give(graph, "STRIDED_SLICE", {x, list({-1, 1, -2}), list({0, 3, -9}), list({1, 1, -2})}, {f32}, {32, {{4, 1}}});
    give(graph, "STRIDED_SLICE", {x, list({1, -20}), list({9, 0}), list({1, -1})});
    give(graph, "SLICE", {x, list({0, 1, 2, 0}), list({-1, 1, -1, 3})});
    give(graph, "SPLIT", {graph.integer(1), x}, {f32, f32});
    give(graph, "SPLIT_V", {x, list({-1, 2}), graph.integer(2)}, {f32, f32});
    give(graph, "UNPACK", {x}, {f32, f32, f32, f32}, {64, {{1, 3}}});
    give(graph, "CONCATENATION", {x, graph.apply(code("ZEROS_LIKE"), {x})}, {f32}, {10, {{0, 2}}});
    give(graph, "REVERSE_V2", {x, list({1})});
    give(graph, "MATRIX_SET_DIAG",
         {x,
          graph.apply(code("FILL"),
                      {pack(graph, {extent_of(graph, x, 0), extent_of(graph, x, 1),
                                    graph.apply(code("MINIMUM"), {extent_of(graph, x, 2), graph.integer(4)}, {}, i32)}),
                       graph.constant(one(9.0F))})});
    const int shape = graph.apply(code("SHAPE"), {x}, {}, i32);
    give(graph, "BROADCAST_TO",
         {graph.constant(pattern({4})), graph.apply(code("BROADCAST_ARGS"), {shape, list({2, 1, 1, 1, 4})}, {}, i32)});
    give(graph, "DYNAMIC_UPDATE_SLICE", {x, graph.constant(pattern({1, 2, 2, 3}, 5)), list({1, 1, 9, 0})});
    const int margins = graph.constant(ints({2, 2}, {1, 1, 0, 2}), i32);
    const int blocks = graph.apply(code("SPACE_TO_BATCH_ND"), {x, list({2, 2}), margins});
    give(graph, "BATCH_TO_SPACE_ND", {graph.apply(code("CUMSUM"), {blocks, graph.integer(0)}), list({2, 2}), margins});
    give(graph, "SPACE_TO_DEPTH", {x}, {f32}, {19, {{0, 2}}});
    give(graph, "COMPLEX_ABS", {graph.apply(code("RFFT2D"), {x, list({4, 4})}, {}, complex)});
  });
}

TEST_CASE("tflite: 8-bit layers over open extents") {
  expect_as_if_fixed([](Subgraph& graph, int x) {
    const auto bytes = [&](std::string_view name, const Indices& from, float scale, const Options& options = {}) {
      const int y = graph.outputs.emplace_back(graph.apply(code(name), from, options, i8));
      graph.tensors[y].scales = {scale};
      graph.tensors[y].zero_points = {-3};
      return y;
    };
    const int image = bytes("QUANTIZE", {x}, 0.03F);
    const int filter =
        graph.add({.type = i8, .shape = {2, 1, 1, 4}, .data = "\x05\xF0\x21\x07\x90\x03\x44\xFE", .scales = {0.01F}});
    const int features = bytes("CONV_2D", {image, filter, graph.integers({100, -50})}, 0.02F, {1, {{1, 1}, {2, 2}}});
    bytes("MEAN", {features, graph.integers({1, 2})}, 0.01F);
    const int rows = bytes("RESHAPE", {features, graph.integers({-1, 2})}, 0.02F);
    bytes("FULLY_CONNECTED", {rows, rows, -1}, 0.0137F, {8, {{0, 1}}});
  });
}

TEST_CASE("tflite: the data set where a slice starts and how long a result is") {
  Subgraph graph;
  const int x = graph.input({-1});
  const int k = graph.input({}, i32);
  const int list = pack(graph, {k});
  give(graph, "SLICE", {x, list, graph.integers({1})});
  give(graph, "STRIDED_SLICE", {x, list, graph.integers({-9}), graph.integers({-1})});
  give(graph, "SPLIT_V", {x, pack(graph, {k, graph.integer(-1)}), graph.integer(0)}, {f32, f32});
  give(graph, "TOPK_V2", {x, k}, {f32, i32});
  give(graph, "RANGE", {graph.integer(0), k, graph.integer(1)}, {i32});
  give(graph, "MIRROR_PAD", {x, pack(graph, {pack(graph, {k, graph.integer(0)})})});
  give(graph, "TILE", {x, list});
  give(graph, "ONE_HOT", {graph.integer(1), k, graph.constant(one(1.0F)), graph.constant(one(0.0F))});
  const TensorData none = list_of({});
  expect_runs({graph},
              {{{list_of({4, 6, 5}), one(2)},
                {list_of({5}), list_of({5, 6, 4}), list_of({4, 6}), list_of({5}), list_of({6, 5}), ints({2}, {1, 2}),
                 ints({2}, {0, 1}), list_of({5, 6, 4, 6, 5}), list_of({4, 6, 5, 4, 6, 5}), list_of({0, 1})}},
               {{list_of({7}), one(0)},
                {list_of({7}), list_of({7}), none, list_of({7}), none, ints({0}, {}), ints({0}, {}), list_of({7}), none,
                 none}}});
  CHECK_THROWS_WITH(run_in_turn(compiled::read_tflite(write({graph})), {{list_of({1, 2}), one(2)}}),
                    contains("the slice must lie inside"));
}

TEST_CASE("tflite: a shape in the data may hold -1, and weights tell the channels") {
  Subgraph graph;
  const int image = graph.apply(code("RESHAPE"), {graph.input({-1}), graph.input({4}, i32)});
  give(graph, "CONV_2D", {image, graph.constant(tensor_of({1, 1, 1, 2}, {1, 10}))}, {f32}, {1, {{1, 1}, {2, 1}}});
  expect_runs({graph}, {{{list_of({1, 2, 3, 4}), ints({4}, {1, -1, 1, 2})}, {tensor_of({1, 2, 1, 1}, {21, 43})}},
                        {{list_of({5, 6}), ints({4}, {1, 1, 1, -1})}, {tensor_of({1, 1, 1, 1}, {65})}}});
}

TEST_CASE("tflite: places, distinct values and segments") {
  Subgraph graph;
  const int x = graph.input({-1, 2});
  const int numbers = graph.input({-1}, i32);
  give(graph, "WHERE", {x}, {i64});
  give(graph, "UNIQUE", {numbers}, {i32, i32}, {80, {{0, 2}}});
  give(graph, "SEGMENT_SUM", {x, numbers});
  const int lower = graph.apply(code("SUB"), {numbers, graph.integer(1)}, {}, i32);
  give(graph, "UNSORTED_SEGMENT_MIN", {x, lower, graph.integer(2)});
  give(graph, "REDUCE_MAX", {x, graph.integers({0})});
  constexpr float most = std::numeric_limits<float>::max();
  expect_runs({graph},
              {{{tensor_of({3, 2}, {0, 2, 3, 0, 5, 6}), ints({3}, {0, 1, 1})},
                {tensor_of<std::int64_t>({4, 2}, {0, 1, 1, 0, 2, 0, 2, 1}), ints({2}, {0, 1}), ints({3}, {0, 1, 1}),
                 tensor_of({2, 2}, {0, 2, 8, 6}), tensor_of({2, 2}, {3, 0, most, most}), list_of({5, 6})}},
               {{tensor_of({0, 2}, {}), ints({0}, {})},
                {tensor_of<std::int64_t>({0, 2}, {}), ints({0}, {}), ints({0}, {}), tensor_of({0, 2}, {}),
                 tensor_of({2, 2}, {most, most, most, most}), list_of({-most, -most})}}});
}

TEST_CASE("tflite: suppression takes its count and its thresholds from the run, and may be soft") {
  const float sigma = GENERATE(0.0F, 0.5F);
  Subgraph graph;
  give(graph, "NON_MAX_SUPPRESSION_V5",
       {graph.input({-1, 4}), graph.input({-1}), graph.input({}, i32), graph.input({}), graph.constant(one(0.1F)),
        graph.constant(one(sigma))},
       {i32, f32, i32});
  // The first two overlap by a half.
  const TensorData boxes = tensor_of({3, 4}, {0, 0, 2, 2, 1, 2, 0, 0, 5, 5, 6, 6});
  const TensorData scores = list_of({2, 3, 1.75F});
  const Tensors all = sigma == 0
                          ? Tensors{ints({4}, {1, 0, 2, 0}), list_of({3, 2, 1.75F, 0}), one(3)}
                          : Tensors{ints({4}, {1, 2, 0, 0}), list_of({3, 1.75F, 2 * std::exp(-0.25F), 0}), one(3)};
  expect_runs({graph},
              {{{boxes, scores, one(4), one(0.6F)}, all},
               {{boxes, scores, one(3), one(0.5F)}, {ints({3}, {1, 2, 0}), list_of({3, 1.75F, 0}), one(2)}},
               {{boxes, scores, one(2), one(0.0F)}, {ints({2}, {1, 0}), list_of({3, 0}), one(1)}},
               {{boxes, scores, one(1), one(1.0F)}, {ints({1}, {1}), list_of({3}), one(1)}},
               {{tensor_of({0, 4}, {}), list_of({}), one(1), one(0.5F)}, {ints({1}, {0}), list_of({0}), one(0)}}});
}

TEST_CASE("tflite: a loop and a branch that the run decides may change extents") {
  Countdown loop;
  const int is_odd = loop.body.apply(
      code("CAST"), {loop.body.apply(code("FLOOR_MOD"), {0, loop.body.integer(2)}, {}, i32)}, {}, boolean);
  give(loop.body, "IF", {is_odd, loop.x()}, {f32}, {92, {{0, 3}, {1, 4}}});
  Subgraph twice;
  give(twice, "TILE", {twice.input({1}), twice.integers({2})});
  Subgraph negated;
  give(negated, "NEG", {negated.input({1})});
  Subgraph graph;
  give(graph, "WHILE", {graph.input({}, i32), graph.input({-1})}, {i32, f32}, first_two);
  expect_runs({graph, loop.condition, loop.body, twice, negated},
              {{{one(3), list_of({1})}, {one(0), list_of({-1, -1, -1, -1})}},
               {{one(-2), list_of({1, 2})}, {one(-2), list_of({1, 2})}},
               {{one(1), list_of({3, 4})}, {one(0), list_of({3, 4, 3, 4})}}});
}

TEST_CASE("tflite: a loop that is too long to unroll is left to the run") {
  Countdown loop;
  give(loop.body, "ADD", {loop.x(), loop.body.constant(one(1.0F))});
  Subgraph graph;
  give(graph, "WHILE", {graph.integer(5000), graph.input({1})}, {i32, f32}, first_two);
  expect_runs({graph, loop.condition, loop.body}, {{{list_of({2})}, {one(0), list_of({5002})}}});
}

TEST_CASE("tflite: a loop may carry bytes") {
  const Tensor bytes{.type = i8, .shape = {1, 1}, .scales = {0.5F}};
  Countdown loop(bytes);
  const int weight = loop.body.add({.type = i8, .shape = {1, 1}, .data = "\x02", .scales = {1}});
  loop.body.outputs.push_back(loop.body.add(bytes));
  loop.body.operators.push_back(
      {code("FULLY_CONNECTED"), {loop.x(), weight, loop.body.integers({1})}, {loop.body.outputs[1]}});
  Subgraph graph;
  graph.inputs = {graph.add({.type = i32}), graph.add(bytes)};
  graph.outputs = {graph.add({.type = i32}), graph.add(bytes)};
  graph.operators = {{code("WHILE"), graph.inputs, graph.outputs, first_two}};
  expect_runs({graph, loop.condition, loop.body},
              {{{one(3), tensor_of<std::int8_t>({1, 1}, {4})}, {one(0), tensor_of<std::int8_t>({1, 1}, {39})}}});
}

TEST_CASE("tflite: a variable follows the branches and the rounds that a run takes") {
  Countdown loop;
  add_to_sum(loop.body, loop.x());
  loop.body.outputs.push_back(loop.x());
  Subgraph start;
  start.operators.push_back({code("ASSIGN_VARIABLE"), {handle(start), start.constant(one(100.0F))}});
  Subgraph adds;
  adds.outputs = {adds.input({})};
  const Subgraph passes = adds;
  add_to_sum(adds, adds.constant(one(0.5F)));
  Subgraph graph;
  graph.operators.push_back({code("CALL_ONCE"), {}, {}, {103, {{0, 3}}}});
  const Indices from{graph.input({}, i32), graph.input({})};
  graph.operators.push_back({code("WHILE"), from, {graph.add({.type = i32}), graph.add({})}, first_two});
  graph.apply(code("IF"), {graph.input({}, boolean), from[1]}, {92, {{0, 4}, {1, 5}}});
  give(graph, "READ_VARIABLE", {handle(graph)});
  const auto flag = [](bool value) { return tensor_of<bool>({}, {value}); };
  expect_runs({graph, loop.condition, loop.body, start, adds, passes},
              {{{one(3), one(2.0F), flag(false)}, {one(106.0F)}},
               {{one(0), one(9.0F), flag(true)}, {one(106.5F)}},
               {{one(1), one(1.0F), flag(true)}, {one(108.0F)}}});
  add_to_sum(loop.condition, loop.condition.inputs[1]);
  CHECK_THROWS_WITH(compiled::read_tflite(write({graph, loop.condition, loop.body, start, adds, passes})),
                    contains("its condition cannot assign a variable"));
}

TEST_CASE("tflite: a recurrent operator takes any length, and its state fixes the batch") {
  const bool projects = GENERATE(false, true);
  Subgraph graph;
  Indices from(20, -1);
  from[0] = graph.input({-1, -1, 3});
  for (int gate = 0; gate < 4; ++gate) {
    from[1 + gate] = graph.constant(pattern({2, 3}, gate, 0.125F));
    from[5 + gate] = graph.constant(pattern({2, 2}, gate + 4, 0.125F));
    from[12 + gate] = graph.constant(pattern({2}, gate, 0.125F));
  }
  if (projects) from[16] = graph.constant(pattern({2, 2}, 1, 0.25F));
  for (const int state : {18, 19}) from[state] = graph.add({.shape = {1, 2}, .is_variable = true});
  give(graph, "UNIDIRECTIONAL_SEQUENCE_LSTM", from, {f32}, {71, {{0, 4}}});
  const std::string bytes = write({graph});
  const auto steps = [](const TensorData& all, int first, int count) {
    const auto values = all.values().subspan(first * all.shape()[2], count * all.shape()[2]);
    return TensorData({1, count, all.shape()[2]}, std::vector<float>(values.begin(), values.end()));
  };
  const TensorData x = pattern({1, 5, 3}, 0, 0.25F);
  const TensorData y = run_reference(compiled::read_tflite(bytes, {.input_shapes = {x.shape()}}), {x})[0];
  expect_runs({graph}, {{{steps(x, 0, 4)}, {steps(y, 0, 4)}}, {{steps(x, 4, 1)}, {steps(y, 4, 1)}}});
  CHECK_THROWS_WITH(compiled::read_tflite(bytes, {.input_shapes = {{ingot::up_to(4), 5, 3}}}),
                    contains("is a state and needs a fixed shape"));
}

TEST_CASE("tflite: the stored shape of a transposed convolution's output holds only if it is fixed") {
  Subgraph graph;
  const int x = graph.input({1, -1, -1, 1});
  graph.outputs = {graph.add({.shape = {1, 1, 1, 1}, .signature = {1, -1, -1, 1}})};
  const std::string same_by_two("\1\0\0\0\2\0\0\0\2\0\0\0", 12);
  graph.operators = {{code("CUSTOM"),
                      {x, graph.constant(tensor_of({1, 2, 2, 1}, {1, 2, 3, 4}))},
                      graph.outputs,
                      {},
                      "Convolution2DTransposeBias",
                      same_by_two}};
  const ingot::Model model = compiled::read_tflite(write({graph}), {.input_shapes = {{1, 1, 1, 1}}});
  expect_equal(run_reference(model, {tensor_of({1, 1, 1, 1}, {2})})[0], tensor_of({1, 2, 2, 1}, {2, 4, 6, 8}));
}

TEST_CASE("tflite: random operators draw from their distributions") {
  Subgraph graph;
  const int count = graph.input({}, i32);
  give(graph, "RANDOM_UNIFORM", {pack(graph, {count})});
  give(graph, "RANDOM_STANDARD_NORMAL", {pack(graph, {count})});
  give(graph, "MULTINOMIAL", {graph.constant(tensor_of({1, 2}, {0, std::log(3.0F)})), count}, {i64});
  static constexpr int draws = 10'000;
  const std::vector<Tensors> runs = run_in_turn(compiled::read_tflite(write({graph})), {{one(draws)}, {one(draws)}});
  const auto mean_square = [](const auto& values) {
    REQUIRE(values.size() == draws);
    return std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / draws;
  };
  // Each bound is about five standard errors.
  CHECK(std::abs(mean_square(runs[0][0].values()) - 1.0 / 3) <= 0.015);
  CHECK(std::abs(mean_square(runs[0][1].values()) - 1) <= 0.07);
  CHECK(std::abs(mean_square(runs[0][2].values<std::int64_t>()) - 0.75) <= 0.022);
  CHECK(!difference(runs[0][0], runs[1][0]).empty());
}

}  // namespace tflite_open_test
