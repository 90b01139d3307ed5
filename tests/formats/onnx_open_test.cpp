// ONNX's branches, loops and selections that a run decides, and operators whose steps depend on an open extent.
#include "ingot/formats/import/numbers.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "onnx_check.hpp"

namespace onnx_open_test {

using namespace onnx_writer;

namespace {

using ingot::TensorData;

TensorData floats(const ingot::Shape& shape, const Floats& values) { return {shape, values}; }
TensorData float_list(const Floats& values) { return floats({static_cast<int>(values.size())}, values); }
TensorData whole(std::int64_t value) { return {ingot::Shape{}, Integers{value}}; }

struct OpenRun {
  testing::Tensors inputs;
  std::vector<Expected> outputs;
};

/// One network takes all the runs in turn. Outputs may be of any type.
void check_open_runs(const OnnxGraph& graph, const std::vector<OpenRun>& runs) {
  const ingot::Model model = compiled::read_onnx(graph.model());
  std::vector<testing::Tensors> inputs(runs.size());
  std::ranges::transform(runs, inputs.begin(), &OpenRun::inputs);
  const std::vector<testing::Tensors> in_turn = testing::run_in_turn(model, inputs);
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const testing::Tensors& outputs : {in_turn[run], testing::run_reference(model, inputs[run])}) {
      REQUIRE(outputs.size() == runs[run].outputs.size());
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        CAPTURE(run, i);
        CHECK(to_name(outputs[i].shape()).str() == to_name(runs[run].outputs[i].shape).str());
        CHECK_THAT(ingot::detail::numbers_of<float>(outputs[i]), Catch::Matchers::Approx(runs[run].outputs[i].values));
      }
    }
  }
}

/// A graph with the open list "x" and the count "n".
OnnxGraph with_list_and_count() { return OnnxGraph().symbolic_input("x", {"length"}).input("n", {}, int64); }

/// The start of a loop's body, which carries "value".
OnnxGraph loop_body() { return OnnxGraph().input("round", {}, int64).input("going", {}, boolean).input("value", {}); }

/// Joins "x" to itself "n" times over.
OnnxGraph doubling_in_length() {
  OnnxGraph body = loop_body().add("Concat", {"value", "value"}, "next", {integer("axis", 0)});
  body.output("going").output("next");
  return with_list_and_count()
      .add(node("Loop", {"n", "", "x"}, {"y"}, {body.as_attribute("body")}).text(3, "grow"))
      .output("y");
}

}  // namespace

TEST_CASE("an ONNX If runs only the branch that the data pick", "[onnx]") {
  OnnxGraph picking;  // It would fail on a short list.
  picking.list("places", {2, 0}).add("Gather", {"x", "places"}, "picked").output("picked");
  OnnxGraph graph = with_list_and_count().add("Cast", {"n"}, "picks", {integer("to", boolean)});
  graph.add("If", {"picks"}, "y",
            {picking.as_attribute("then_branch"),
             OnnxGraph().add("Neg", {"x"}, "z").output("z").as_attribute("else_branch")});
  check_open_runs(graph.output("y"), {{{float_list({1, 2, 3}), whole(1)}, {{{2}, {3, 1}}}},
                                      {{float_list({1}), whole(0)}, {{{1}, {-1}}}},
                                      {{float_list({}), whole(0)}, {{{0}, {}}}},
                                      {{float_list({4, 5, 6, 7}), whole(1)}, {{{2}, {6, 4}}}}});
}

TEST_CASE("an ONNX Loop ends by the data, and collects from any number of rounds", "[onnx]") {
  OnnxGraph body = loop_body().add("Add", {"value", "value"}, "next").weight("ten", {}, {10});
  body.add("ReduceMax", {"next"}, "most")
      .add("Less", {"most", "ten"}, "more")
      .output("more")
      .output("next")
      .output("next");
  OnnxGraph graph;
  graph.input("x", {2}).input("n", {}, int64).initializer(tensor("yes", boolean, {}).integers(5, {1}));
  graph.add(node("Loop", {"n", "yes", "x"}, {"y", "all"}, {body.as_attribute("body")})).output("y").output("all");
  check_open_runs(graph, {{{float_list({1, 2}), whole(9)}, {{{2}, {8, 16}}, {{3, 2}, {2, 4, 4, 8, 8, 16}}}},
                          {{float_list({1, 2}), whole(0)}, {{{2}, {1, 2}}, {{0, 2}, {}}}},
                          {{float_list({3, 1}), whole(1)}, {{{2}, {6, 2}}, {{1, 2}, {6, 2}}}}});
}

TEST_CASE("nested ONNX Loops carry values that grow", "[onnx]") {
  check_open_runs(doubling_in_length(), {{{float_list({1, 2}), whole(2)}, {{{8}, {1, 2, 1, 2, 1, 2, 1, 2}}}},
                                         {{float_list({}), whole(3)}, {{{0}, {}}}}});
  // Round i of the outer loop appends the list i times.
  OnnxGraph inner;
  inner.input("j", {}, int64).input("on", {}, boolean).input("so_far", {});
  inner.add("Concat", {"so_far", "x"}, "longer", {integer("axis", 0)}).output("on").output("longer");
  OnnxGraph outer = loop_body().add("Loop", {"round", "", "value"}, "next", {inner.as_attribute("body")});
  OnnxGraph graph = with_list_and_count().weight("start", {1}, {9});
  graph.add("Loop", {"n", "", "start"}, "y", {outer.output("going").output("next").as_attribute("body")});
  check_open_runs(graph.output("y"), {{{float_list({1, 2}), whole(3)}, {{{7}, {9, 1, 2, 1, 2, 1, 2}}}},
                                      {{float_list({1}), whole(0)}, {{{1}, {9}}}},
                                      {{float_list({5}), whole(2)}, {{{2}, {9, 5}}}}});
}

TEST_CASE("a runaway ONNX Loop stops at the limits, and the network stays usable", "[onnx]") {
  const ingot::Model model = compiled::read_onnx(doubling_in_length().model());
  ingot::DynamicNetwork<ingot::Reference> net(model.graph, model.weights,
                                              {.limits = {.rounds = 50, .growth_bytes = 100'000}});
  const auto run = [&net](const Floats& x, int count) {
    return testing::run_instance(net, {float_list(x), whole(count)});
  };
  CHECK(run({}, 50)[0].shape() == ingot::Shape{0});
  CHECK_THROWS_WITH(run({}, 51), contains("'grow'") && contains("limit of 50 rounds"));
  CHECK_THROWS_WITH(run({1}, 25), contains("limit of 100000 bytes"));
  CHECK(values_of(run({7}, 1)[0]) == Floats{7, 7});
}

TEST_CASE("an ONNX Loop cannot collect values of different shapes", "[onnx]") {
  OnnxGraph body = loop_body().add("Concat", {"value", "x"}, "next", {integer("axis", 0)});
  body.output("going").output("next").output("next");
  OnnxGraph graph = with_list_and_count().add(node("Loop", {"n", "", "x"}, {"y", "all"}, {body.as_attribute("body")}));
  CHECK_THROWS_WITH(testing::run_cpu(compiled::read_onnx(graph.output("all").model()), {float_list({1}), whole(2)}),
                    contains("the same shape to collect"));
}

TEST_CASE("an ONNX Scan takes any length", "[onnx]") {
  OnnxGraph body;
  body.input("sum", {}).input("item", {}).add("Add", {"sum", "item"}, "next").output("next").output("next");
  OnnxGraph graph;
  graph.symbolic_input("x", {"length"}).weight("start", {}, {10});
  graph.add(node("Scan", {"start", "x"}, {"y", "all"},
                 {body.as_attribute("body"), integer("num_scan_inputs", 1), integers("scan_input_directions", {1}),
                  integers("scan_output_directions", {1})}));
  check_open_runs(graph.output("y").output("all"), {{{float_list({1, 2, 3})}, {{{}, {16}}, {{3}, {16, 15, 13}}}},
                                                    {{float_list({})}, {{{}, {10}}, {{0}, {}}}},
                                                    {{float_list({5})}, {{{}, {15}}, {{1}, {15}}}}});
}

TEST_CASE("an ONNX Loop appends to a sequence from one of open length", "[onnx]") {
  OnnxGraph body = loop_body().add("SequenceAt", {"rows", "round"}, "row").add("Neg", {"row"}, "item");
  body.add("SequenceInsert", {"value", "item"}, "next").output("going").output("next");
  OnnxGraph graph;
  graph.symbolic_input("x", {"count", "2"}).weight("first", {2}, {8, 9}).add("SequenceConstruct", {"first"}, "start");
  graph.add("SplitToSequence", {"x"}, "rows", {integer("keepdims", 0)}).add("SequenceLength", {"rows"}, "n");
  graph.add("Loop", {"n", "", "start"}, "all", {body.as_attribute("body")});
  graph.add("ConcatFromSequence", {"all"}, "y", {integer("axis", 0)}).output("y");
  graph.add("ConcatFromSequence", {"all"}, "z", {integer("axis", 1), integer("new_axis", 1)}).output("z");
  check_open_runs(graph,
                  {{{floats({2, 2}, ramp(4))}, {{{6}, {8, 9, -1, -2, -3, -4}}, {{2, 3}, {8, -1, -3, 9, -2, -4}}}},
                   {{floats({0, 2}, {})}, {{{2}, {8, 9}}, {{2, 1}, {8, 9}}}}});
  CHECK_THROWS_WITH(
      compiled::read_onnx(graph.add("SequenceErase", {"all"}, "w").model(), {.shapes = {{"x", {ingot::up_to(4), 2}}}}),
      contains("only known at run time"));
}

TEST_CASE("NonZero, Compress and Unique give as many values as the data hold", "[onnx]") {
  OnnxGraph graph;
  graph.symbolic_input("x", {"length"}).add("NonZero", {"x"}, "places").output("places", int64);
  graph.add("Cast", {"x"}, "is_set", {integer("to", boolean)}).add("Compress", {"x", "is_set"}, "set").output("set");
  graph.add(node("Unique", {"set"}, {"distinct", "firsts", "groups", "counts"}, {integer("sorted", 0)}))
      .output("distinct");
  graph.output("firsts", int64).output("groups", int64).output("counts", int64);
  const Expected none{{0}, {}};
  const std::vector<Expected> nothing{{{1, 0}, {}}, none, none, none, none, none};
  check_open_runs(
      graph, {{{float_list({0, 0})}, nothing},
              {{float_list({0, 7, 7, 0, 2})},
               {{{1, 3}, {1, 2, 4}}, {{3}, {7, 7, 2}}, {{2}, {7, 2}}, {{2}, {0, 2}}, {{3}, {0, 0, 1}}, {{2}, {2, 1}}}},
              {{float_list({})}, nothing}});
}

TEST_CASE("NonMaxSuppression takes any number of boxes, and a count at run time", "[onnx]") {
  OnnxGraph graph;
  graph.symbolic_input("boxes", {"1", "n", "4"}).symbolic_input("scores", {"1", "1", "n"}).input("most", {}, int64);
  graph.weight("half", {}, {0.5F}).add("NonMaxSuppression", {"boxes", "scores", "most", "half", "half"}, "y");
  const TensorData boxes = floats({1, 3, 4}, {0, 0, 4, 4, 0, 0, 4, 5, 9, 9, 10, 10});
  const TensorData scores = floats({1, 1, 3}, {0.8F, 0.9F, 0.7F});
  check_open_runs(graph.output("y", int64),
                  {{{boxes, scores, whole(9)}, {{{2, 3}, {0, 0, 1, 0, 0, 2}}}},
                   {{boxes, scores, whole(1)}, {{{1, 3}, {0, 0, 1}}}},
                   {{boxes, floats({1, 1, 3}, {0, 0, 0}), whole(9)}, {{{0, 3}, {}}}},
                   {{floats({1, 0, 4}, {}), floats({1, 1, 0}, {}), whole(9)}, {{{0, 3}, {}}}}});
}

TEST_CASE("a ScatterND of no rows changes nothing", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2}).symbolic_input("places", {"n", "1"}, int64).symbolic_input("values", {"n"});
  check_open_runs(graph.add("ScatterND", {"x", "places", "values"}, "y").output("y"),
                  {{{float_list({1, 2}), {ingot::Shape{0, 1}, Integers{}}, float_list({})}, {{{2}, {1, 2}}}}});
}

TEST_CASE("an RNN takes any number of steps, and none", "[onnx]") {
  OnnxGraph graph;
  graph.symbolic_input("x", {"steps", "1", "1"}).weight("w", {1, 1, 1}, {2});
  graph.add(node("RNN", {"x", "w", "w"}, {"all", "last"}, {attribute("activations", 8).text(9, "Relu")}));
  check_open_runs(graph.output("all").output("last"),
                  {{{floats({2, 1, 1}, {1, 3})}, {{{2, 1, 1, 1}, {2, 10}}, {{1, 1, 1}, {10}}}},
                   {{floats({0, 1, 1}, {})}, {{{0, 1, 1, 1}, {}}, {{1, 1, 1}, {0}}}}});
}

TEST_CASE("padding that depends on an open extent is that of a fixed one", "[onnx]") {
  for (const int axes : {1, 3}) {
    OnnxGraph graph;
    Names extents{"1", "1", "length", "2", "2"};
    extents.resize(2 + axes);
    Integers filter(2 + axes, 1);
    filter[2] = 3;
    graph.symbolic_input("x", extents).weight("w", filter, {1, 10, 100});
    const Message kernel = integers("kernel_shape", {filter.begin() + 2, filter.end()});
    const Message strides = integers("strides", Integers(axes, 2));
    int outputs = 0;
    const auto add = [&](const std::string& operation, const Names& inputs, const Message& padding) {
      const std::string name = "y" + std::to_string(outputs++);
      graph.add(operation, inputs, name, {kernel, strides, padding}).output(name);
    };
    for (const char* mode : {"SAME_UPPER", "SAME_LOWER"}) {
      for (const char* pool : {"MaxPool", "AveragePool", "LpPool"}) add(pool, {"x"}, text("auto_pad", mode));
      for (const char* conv : {"Conv", "ConvTranspose"}) add(conv, {"x", "w"}, text("auto_pad", mode));
    }
    add("LpPool", {"x"}, integer("ceil_mode", 1));
    Integers wanted(axes, 3);
    wanted[0] = 8;
    add("ConvTranspose", {"x", "w"}, integers("output_shape", wanted));

    std::vector<OpenRun> runs;
    for (const int length : {4, 3, 5}) {
      const ingot::Shape shape = ingot::Shape{1, 1, length, 2, 2}.first(2 + axes);
      OpenRun& run = runs.emplace_back(OpenRun{{floats(shape, ramp(static_cast<int>(shape.size()), -30))}, {}});
      for (const TensorData& output :
           testing::run_reference(compiled::read_onnx(graph.model(), {.shapes = {{"x", shape}}}), run.inputs)) {
        run.outputs.push_back({output.shape(), values_of(output)});
      }
    }
    check_open_runs(graph, runs);
  }
}

TEST_CASE("Resize takes a scale that is computed", "[onnx]") {
  OnnxGraph graph;
  graph.symbolic_input("x", {"1", "length"}).input("scale", {1}).weight("one", {1}, {1});
  graph.add("Concat", {"one", "scale"}, "scales", {integer("axis", 0)});
  graph.add("Resize", {"x", "", "scales"}, "y", {text("mode", "linear")}).output("y");
  check_open_runs(graph, {{{floats({1, 2}, {4, 8}), float_list({2})}, {{{1, 4}, {4, 5, 7, 8}}}},
                          {{floats({1, 5}, ramp(5)), float_list({0.5F})}, {{{1, 2}, {1.5F, 3.5F}}}}});
  for (const float scale : {0.F, -1.F, NAN, INFINITY}) {
    CHECK_THROWS_WITH(
        testing::run_cpu(compiled::read_onnx(graph.model()), {floats({1, 2}, {4, 8}), float_list({scale})}),
        contains("the data"));
  }
}

TEST_CASE("the work on a graph's formulas has a limit", "[onnx]") {
  ingot::FormulaPool pool;
  const ingot::Amount extent(&pool, pool.symbol(0, 100));
  pool.spend(ingot::detail::max_formula_steps);
  CHECK_THROWS_WITH(extent + 1, contains("2^27 steps"));
  CHECK_THROWS_WITH(pool.narrow(0, 1, 100), contains("2^27 steps"));
}

}  // namespace onnx_open_test
