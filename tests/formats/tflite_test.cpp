// The TFLite reader on models written in memory.
#include <cstdint>
#include <string>
#include <string_view>

#include "readers.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/single_layer.hpp"
#include "tflite_writer.hpp"

namespace tflite_test {

using namespace testing;
using namespace tflite_writer;
using ingot::TensorData;

namespace {

Tensors run(const Subgraph& graph, const Tensors& inputs) {
  return run_reference(compiled::read_tflite(write({graph})), inputs);
}

TensorData ints(const ingot::Shape& shape, const Indices& values) { return {shape, values}; }

/// relu(x W' + b), with a batch that may change.
Subgraph classifier() {
  Subgraph graph;
  const int x = graph.input({1, 2});
  graph.tensors[x].signature = {-1, 2};
  const int weight = graph.constant(tensor_of({2, 2}, {1, 2, -3, 4}));
  graph.outputs = {graph.apply(code("FULLY_CONNECTED"), {x, weight, graph.constant(list_of({1, -1}))}, {8, {{0, 1}}})};
  return graph;
}

}  // namespace

TEST_CASE("tflite: an open batch stays open unless given, and shape arithmetic leaves no trace") {
  Subgraph graph = classifier();
  const int y = graph.outputs[0];
  const int shape = graph.apply(code("SHAPE"), {y}, {}, i32);
  const int batch =
      graph.apply(code("STRIDED_SLICE"), {shape, graph.integers({0}), graph.integers({1}), graph.integers({1})},
                  {32, {{4, 1}}}, i32);
  const int doubled = graph.apply(code("MUL"), {batch, graph.integer(2)}, {}, i32);
  graph.outputs = {graph.apply(code("RESHAPE"), {y, graph.apply(code("PACK"), {doubled}, {59, {{0, 1}}}, i32)})};
  expect_equal(run(graph, {tensor_of({1, 2}, {2, 1})})[0], list_of({5, 0}));
  const ingot::Model model = compiled::read_tflite(write({graph}), {.shapes = {{"t0", {2, 2}}}});
  expect_equal(run_reference(model, {tensor_of({2, 2}, {2, 1, 0, 1})})[0], list_of({5, 0, 3, 3}));
  CHECK(model.weights.size() == 2);
  CHECK_THROWS_WITH(compiled::read_tflite(write({graph}), {.shapes = {{"t0", {2, 3}}}}), contains("must be [?, 2]"));
  graph.tensors[0].signature = {-1, -1};
  expect_equal(run(graph, {tensor_of({2, 2}, {2, 1, 0, 1})})[0], list_of({5, 0, 3, 3}));
}

TEST_CASE("tflite: the default signature picks the graph and names its ports") {
  const ingot::Model model = compiled::read_tflite(
      write({{}, classifier()}, {{"train", 0}, {"serving_default", 1, {{"pixels", 0}}, {{"scores", 3}}}}));
  CHECK(model.graph.find(model.graph.inputs, "pixels") == 0);
  CHECK(model.graph.find(model.graph.outputs, "scores") == 0);
}

TEST_CASE("tflite: a signature is chosen by name") {
  const std::string bytes = write({{}, classifier()}, {{"serving_default", 0}, {"infer", 1, {{"pixels", 0}}}});
  const ingot::Model model = compiled::read_tflite(bytes, {.signature = "infer"});
  CHECK(model.graph.find(model.graph.inputs, "pixels") == 0);
  CHECK_THROWS_WITH(compiled::read_tflite(bytes, {.signature = "other"}),
                    contains("no signature named 'other'; the model has 'serving_default' 'infer'"));
}

TEST_CASE("tflite: chosen outputs keep their states, and need no other operator") {
  const auto handle = [](Subgraph& graph) {
    return graph.apply(code("VAR_HANDLE"), {}, {111, {}, {{1, "last"}}}, resource);
  };
  Subgraph start;
  start.operators.push_back({code("ASSIGN_VARIABLE"), {handle(start), start.constant(list_of({0}))}});
  Subgraph graph;
  graph.operators.push_back({code("CALL_ONCE"), {}, {}, {103, {{0, 1}}}});
  const int x = graph.input({1});
  graph.outputs = {graph.apply(code("NEG"), {x}), graph.apply(code("HASHTABLE_LOOKUP"), {x}),
                   graph.apply(code("READ_VARIABLE"), {handle(graph)})};
  graph.operators.push_back({code("ASSIGN_VARIABLE"), {handle(graph), x}});
  const std::string bytes = write({graph, start});

  CHECK_THROWS_WITH(compiled::read_tflite(bytes), contains("HASHTABLE_LOOKUP"));
  const std::vector<Tensors> runs =
      run_in_turn(compiled::read_tflite(bytes, {.outputs = {"t4", "t1"}}), {{list_of({3})}, {list_of({5})}});
  REQUIRE(runs[1].size() == 2);
  expect_equal(runs[1][0], list_of({3}));
  expect_equal(runs[1][1], list_of({-5}));
  CHECK_THROWS_WITH(compiled::read_tflite(bytes, {.outputs = {"t0"}}), contains("the model has 't1' 't2' 't4'"));
  CHECK_THROWS_WITH(compiled::read_tflite(bytes, {.outputs = {"t1", "t1"}}), contains("asked for twice"));
}

TEST_CASE("tflite: trailing metadata and unaligned memory change nothing") {
  const std::string bytes = " " + write({classifier()}) + "PK\3\4labels.txt";
  const ingot::Model model = compiled::read_tflite(std::string_view(bytes).substr(1));
  expect_equal(run_reference(model, {tensor_of({1, 2}, {2, 1})})[0], tensor_of({1, 2}, {5, 0}));
}

TEST_CASE("tflite: weights in f16, int8 and int4") {
  Subgraph graph;
  const int x = graph.input({1, 2});
  const int halves = graph.constant(tensor_of<std::uint16_t>({1, 2}, {0x3C00, 0xC100}), f16);  // 1 and -2.5
  const int bytes =
      graph.add({.type = i8, .shape = {2, 2}, .data = "\x02\xFC\x06\x08", .scales = {0.5F, 2}, .zero_points = {0, 1}});
  const int digits = graph.add({.type = i4, .shape = {1, 2}, .data = "\xE7", .scales = {0.5F}});  // 7 and -2
  for (const int weight : {graph.apply(code("DEQUANTIZE"), {halves}), bytes, digits}) {
    graph.outputs.push_back(graph.apply(code("FULLY_CONNECTED"), {x, weight, -1}));
  }
  const Tensors outputs = run(graph, {tensor_of({1, 2}, {1, 10})});
  expect_equal(outputs[0], tensor_of({1, 1}, {-24}));
  expect_equal(outputs[1], tensor_of({1, 2}, {-19, 150}));
  expect_equal(outputs[2], tensor_of({1, 1}, {-6.5F}));
  graph.tensors[bytes].scales = {1, 2, 3};
  CHECK_THROWS_WITH(compiled::read_tflite(write({graph})), contains("one for each channel"));
}

TEST_CASE("tflite: quantised edges round a float body") {
  Subgraph graph;
  const int x = graph.input({4}, u8);
  const int negated = graph.apply(code("NEG"), {graph.apply(code("DEQUANTIZE"), {x})});
  graph.outputs = {graph.apply(code("QUANTIZE"), {negated}, {}, i8)};
  graph.tensors[x].scales = {1};
  graph.tensors[x].zero_points = {10};
  graph.tensors.back().scales = {2};
  graph.tensors.back().zero_points = {-20};
  expect_equal(run(graph, {list_of<std::uint8_t>({5, 10, 11, 255})})[0], list_of<std::int8_t>({-17, -20, -21, -128}));
}

TEST_CASE("tflite: one error lists every operator at fault") {
  Subgraph graph = classifier();
  const int y = graph.outputs[0];
  graph.apply(code("RFFT2D"), {y});
  graph.apply(code("RFFT2D"), {y});
  graph.operators.push_back({code("CUSTOM"), {y}, {graph.add({"boxes"})}, {}, "MyPostProcess"});
  graph.apply(code("ADD"), {graph.operators.back().outputs[0], y}, {11, {{0, 5}}});
  graph.apply(code("SOFTMAX"), {y}, {9, {{0, 1.0F}, {7, 1}}});
  graph.apply(code("MUL"), {y, y}, {9});
  graph.apply(code("TRANSPOSE"), {y, graph.input({2}, i32)});
  graph.apply(5000, {y});
  CHECK_THROWS_WITH(compiled::read_tflite(write({graph})),
                    contains("8 nodes") && contains("RFFT2D 't4', 't5'") && contains("MyPostProcess 'boxes'") &&
                        contains("ADD 't7': the activation SIGN_BIT") &&
                        contains("SOFTMAX 't8': its option number 7") && contains("another operator") &&
                        contains("must be known at import") && contains("operator 5000"));
}

TEST_CASE("tflite: bad tensors and indices are named") {
  const auto load = [](const auto& damage) {
    Subgraph graph = classifier();
    damage(graph);
    return compiled::read_tflite(write({graph}));
  };
  CHECK_THROWS_WITH(load([](Subgraph& graph) { graph.operators[0].inputs[1] = 17; }), contains("tensor index 17"));
  CHECK_THROWS_WITH(load([](Subgraph& graph) { graph.outputs = {-1}; }), contains("out of range"));
  CHECK_THROWS_WITH(load([](Subgraph& graph) { graph.tensors[1].data.pop_back(); }), contains("needs 16 bytes"));
  CHECK_THROWS_WITH(load([](Subgraph& graph) { graph.tensors[1].data.clear(); }), contains("'t1' has no values"));
  CHECK_THROWS_WITH(load([](Subgraph& graph) { graph.tensors[0].type = text; }), contains("unsupported type"));
  CHECK_THROWS_WITH(load([](Subgraph& graph) { graph.operators[0].inputs = {0}; }), contains("input 1 is missing"));
  CHECK_THROWS_WITH(compiled::read_tflite("a text file"), contains("not a TFLite file"));
}

TEST_CASE("tflite: a damaged file gives an error or a model") {
  const std::string whole = write({classifier()});
  for (std::size_t size = 8; size < whole.size() / 2; ++size)
    CHECK_THROWS_WITH(compiled::read_tflite(whole.substr(0, size)), contains("truncated"));
  Random random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = whole;
    bytes[random.between(0, static_cast<int>(bytes.size()) - 1)] = static_cast<char>(random.between(0, 255));
    try {
      compiled::read_tflite(bytes);
    } catch (const ingot::Error&) {
      ++refused;
    }
  }
  CHECK(refused > 500);
}

TEST_CASE("tflite: loops and branches that are settled at import") {
  Subgraph condition;
  condition.outputs = {condition.apply(code("LESS"), {condition.input({}, i32), condition.integer(3)}, {}, boolean)};
  condition.input({2});
  Subgraph body;
  const int step = body.input({}, i32);
  const int value = body.input({2});
  body.outputs = {body.apply(code("ADD"), {step, body.integer(1)}, {}, i32), body.apply(code("ADD"), {value, value})};
  Subgraph graph;
  const Indices state{graph.integer(0), graph.input({2})};
  const Indices looped{graph.add({.type = i32}), graph.add({})};
  graph.outputs = {graph.add({.type = i32}), graph.add({})};
  graph.operators = {{code("WHILE"), state, looped, {93, {{0, 1}, {1, 2}}}},
                     {code("IF"),
                      {graph.constant(list_of<bool>({false}), boolean), looped[0], looped[1]},
                      graph.outputs,
                      {92, {{0, 1}, {1, 2}}}}};
  const Tensors outputs = run_reference(compiled::read_tflite(write({graph, condition, body})), {list_of({1, -2})});
  expect_equal(outputs[0], ints({}, {4}));
  expect_equal(outputs[1], list_of({16, -32}));

  Subgraph broken = body;
  broken.operators[1].code = code("RFFT2D");
  CHECK_THROWS_WITH(compiled::read_tflite(write({graph, condition, broken})),
                    contains("1 node cannot") && contains("RFFT2D"));
  broken = body;
  broken.outputs = broken.inputs;
  CHECK_THROWS_WITH(compiled::read_tflite(write({graph, condition, broken})), contains("nothing changes"));
  broken = body;
  broken.operators = {{code("WHILE"), broken.inputs, broken.outputs, {93, {{0, 1}, {1, 2}}}}};
  CHECK_THROWS_WITH(compiled::read_tflite(write({graph, condition, broken})), contains("nest too deeply"));
}

TEST_CASE("tflite: a composite is replaced by its decomposition") {
  Subgraph graph;
  graph.outputs = {graph.apply(code("STABLEHLO_COMPOSITE"), {graph.input({1, 2})}, {256 + 21, {{1, 1}}})};
  const ingot::Model model = compiled::read_tflite(write({graph, classifier()}));
  expect_equal(run_reference(model, {tensor_of({1, 2}, {2, 1})})[0], tensor_of({1, 2}, {5, 0}));
}

TEST_CASE("tflite: a hybrid kernel reads UINT8 weights as signed, and DEQUANTIZE does not") {
  Subgraph graph;
  const int x = graph.input({1, 2});
  const int bytes = graph.add({.type = u8, .shape = {1, 2}, .data = "\xFE\x03", .scales = {0.5F}});
  graph.outputs = {graph.apply(code("FULLY_CONNECTED"), {x, bytes, -1}),
                   graph.apply(code("EMBEDDING_LOOKUP"), {graph.integers({0}), bytes}),
                   graph.apply(code("FULLY_CONNECTED"), {x, graph.apply(code("DEQUANTIZE"), {bytes}), -1})};
  const Tensors outputs = run(graph, {tensor_of({1, 2}, {1, 10})});
  expect_equal(outputs[0], tensor_of({1, 1}, {14}));
  expect_equal(outputs[1], tensor_of({1, 2}, {-1, 1.5F}));
  expect_equal(outputs[2], tensor_of({1, 1}, {142}));
  graph.tensors[bytes].zero_points = {128};
  CHECK_THROWS_WITH(run(graph, {}), contains("zero point must be 0"));
}

TEST_CASE("tflite: a comparison of bytes refuses a zero point that is no byte") {
  Subgraph graph;
  const int x = graph.add({.type = u8, .shape = {1}, .data = "\x01", .scales = {0.5F}, .zero_points = {1 << 30}});
  const int y = graph.add({.type = u8, .shape = {1}, .data = "\x02", .scales = {0.25F}});
  graph.outputs = {graph.apply(code("LESS"), {x, y})};
  CHECK_THROWS_WITH(run(graph, {}), contains("zero point 1073741824, which is no u8"));
}

TEST_CASE("tflite: weights with a scale for each block") {
  Subgraph graph;
  const int scales = graph.constant(tensor_of({2, 2}, {0.5F, -2, 0, 1}));
  const int digits =
      graph.add({.type = i4, .shape = {2, 4}, .data = "\xE7\x21\x33\x58", .block_scales = scales, .block_size = 2});
  graph.outputs = {graph.apply(code("EMBEDDING_LOOKUP"), {graph.integers({0, 1}), digits})};
  expect_equal(run(graph, {})[0], tensor_of({2, 4}, {3.5F, -1, -2, -4, 0, 0, -8, 5}));
  graph.tensors[digits].block_size = 4;
  CHECK_THROWS_WITH(run(graph, {}), contains("for each of [2, 1] blocks"));
}

TEST_CASE("tflite: a floored quotient of reals is taken in f64") {
  Subgraph graph;
  graph.outputs = {graph.apply(code("FLOOR_DIV"), {graph.input({2}), graph.input({2})})};
  expect_equal(run(graph, {list_of({1, -1}), list_of({0.1F, 0.1F})})[0], list_of({9, -10}));
}

TEST_CASE("tflite: a recurrent state starts at zero, and must be a variable") {
  Subgraph graph;
  const int one = graph.constant(tensor_of({1, 1}, {1}));
  const int state = graph.add({.shape = {1, 1}, .is_variable = true});
  graph.outputs = {graph.apply(code("UNIDIRECTIONAL_SEQUENCE_RNN"),
                               {graph.input({1, 2, 1}), one, one, graph.constant(list_of({0})), state},
                               {31, {{1, 1}}})};
  expect_equal(run(graph, {tensor_of({1, 2, 1}, {2, 3})})[0], tensor_of({1, 2, 1}, {2, 5}));
  graph.operators[0].inputs.back() = one;
  CHECK_THROWS_WITH(compiled::read_tflite(write({graph})), contains("not a variable"));
}

TEST_CASE("tflite: a sparse tensor is made dense, unless its indices lead outside it") {
  const auto dense = [](const Level& columns, int width = 4) {
    Subgraph graph;
    Tensor& tensor = graph.tensors[graph.constant(list_of({1, 2, 3, 4}))];
    tensor.shape = {2, width};
    tensor.level_order = {0, 1, 2};
    tensor.blocked_axes = {1};
    tensor.levels = {{2}, columns, {2}};
    graph.outputs = {graph.apply(code("DENSIFY"), {0})};
    return run(graph, {})[0];
  };
  expect_equal(dense({0, {0, 1, 2}, {1, 0}}), tensor_of({2, 4}, {0, 0, 1, 2, 3, 4, 0, 0}));
  expect_equal(dense({0, {0, 0, 2}, {0, 1}}), tensor_of({2, 4}, {0, 0, 0, 0, 1, 2, 3, 4}));
  for (const Level& wrong : std::vector<Level>{
           {0, {0, 1, 2}, {2, 0}}, {0, {0, 2}, {0, 1}}, {0, {0, 3, 2}, {0, 1}}, {0, {0, 1, 3}, {0, 1}}, {3}}) {
    CHECK_THROWS_WITH(dense(wrong), contains("sparse tensor 't0'"));
  }
  CHECK_THROWS_WITH(dense({2}), contains("needs 32 bytes"));
  CHECK_THROWS_WITH(dense({0, {0, 1, 2}, {1, 0}}, 1 << 28), contains("for each stored value"));
  // Memory that is not cleared would show in so many zeros.
  CHECK(std::ranges::count(dense({0, {0, 1, 2}, {1, 0}}, 1000).values(), 0.0F) == 1996);
}

TEST_CASE("tflite: a resource variable is a state, which starts from its initial value") {
  const float first = GENERATE(0.0F, 100.0F);
  const auto handle = [](Subgraph& graph) {
    return graph.apply(code("VAR_HANDLE"), {}, {111, {}, {{1, "sum"}}}, resource);
  };
  Subgraph start;
  start.operators.push_back({code("ASSIGN_VARIABLE"), {handle(start), start.constant(list_of({first}))}});
  Subgraph graph;
  graph.operators.push_back({code("CALL_ONCE"), {}, {}, {103, {{0, 1}}}});
  const int sum = graph.apply(code("ADD"), {graph.apply(code("READ_VARIABLE"), {handle(graph)}), graph.input({1})});
  graph.operators.push_back({code("ASSIGN_VARIABLE"), {handle(graph), sum}});
  graph.outputs = {graph.apply(code("READ_VARIABLE"), {handle(graph)})};

  const ingot::Model model = compiled::read_tflite(write({graph, start}));
  REQUIRE(model.graph.input_count() == 1);
  CHECK(model.graph.text(model.graph.state(0).name) == "sum");
  const std::vector<Tensors> runs = run_in_turn(model, {{list_of({1})}, {list_of({2})}, {list_of({4})}});
  expect_equal(runs[0][0], list_of({first + 1}));
  expect_equal(runs[1][0], list_of({first + 3}));
  expect_equal(runs[2][0], list_of({first + 7}));

  graph.operators.erase(graph.operators.begin());
  CHECK_THROWS_WITH(run(graph, {}), contains("'sum' is read before it has a value"));
}

}  // namespace tflite_test
