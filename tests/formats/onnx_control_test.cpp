// ONNX's loops and sequences whose counts are known at import, and which are unrolled.
#include "onnx_check.hpp"

namespace onnx_control_test {

using namespace onnx_writer;

namespace {

/// Doubles "value", collects each double, and goes on while the round is less than "last".
OnnxGraph doubling() {
  OnnxGraph body;
  body.input("round", {}, int64).input("going", {}, boolean).input("value", {2}).weight("two", {}, {2});
  body.add("Mul", {"value", "two"}, "next").add("Less", {"round", "last"}, "more");
  return body.output("more", boolean).output("next").output("next");
}

OnnxGraph looping(const std::string& trips, const std::string& condition, const OnnxGraph& body = doubling()) {
  OnnxGraph graph;
  graph.input("x", {2}).list("last", {1}).list("three", {3}).list("endless", {1LL << 60});
  graph.initializer(tensor("yes", boolean, {}).integers(5, {1}));
  graph.add(node("Loop", {trips, condition, "x"}, {"y", "all"}, {body.as_attribute("body")}));
  return graph.output("y").output("all");
}

}  // namespace

TEST_CASE("an ONNX Loop ends by its count or its condition", "[onnx]") {
  check_outputs(looping("three", ""), {{1, 10}}, {{{2}, {8, 80}}, {{3, 2}, {2, 20, 4, 40, 8, 80}}});
  for (const char* trips : {"three", "endless", ""}) {
    check_outputs(looping(trips, "yes"), {{1, 10}}, {{{2}, {4, 40}}, {{2, 2}, {2, 20, 4, 40}}});
  }
}

TEST_CASE("an ONNX Loop with no end, or with an unknown operator, is refused", "[onnx]") {
  const auto read = [](const OnnxGraph& graph) { return compiled::read_onnx(graph.model()); };
  OnnxGraph body;
  body.input("round", {}, int64).input("going", {}, boolean).input("value", {2});
  const auto giving = [](OnnxGraph graph, const std::string& going, const std::string& value) {
    return graph.output(going, boolean).output(value).output("value");
  };
  CHECK_THROWS_WITH(read(looping("", "")), contains("no end"));

  CHECK_THROWS_WITH(read(looping("three", "", giving(OnnxGraph(body).add("Det", {"value"}, "d"), "going", "d"))),
                    contains("1 node") && contains("Det"));
}

TEST_CASE("an ONNX Scan follows its axes and directions", "[onnx]") {
  OnnxGraph body;
  body.input("sum", {2}).input("column", {2}).add("Add", {"sum", "column"}, "next").output("next").output("next");
  OnnxGraph graph;
  graph.input("x", {2, 3}).weight("start", {2}, {0, 100});
  graph.add(node("Scan", {"start", "x"}, {"y", "all"},
                 {body.as_attribute("body"), integer("num_scan_inputs", 1), integers("scan_input_axes", {-1}),
                  integers("scan_input_directions", {1}), integers("scan_output_axes", {1}),
                  integers("scan_output_directions", {1})}));
  check_outputs(graph.output("y").output("all"), {ramp(6)}, {{{2}, {6, 115}}, {{2, 3}, {6, 5, 3, 115, 111, 106}}});
}

TEST_CASE("ONNX's sequences are split, edited, carried through a loop and joined", "[onnx]") {
  OnnxGraph body;
  body.input("round", {}, int64).input("going", {}, boolean).input("so_far", {});
  body.add("SequenceAt", {"parts", "round"}, "part").add("SequenceInsert", {"so_far", "part", "front"}, "longer");
  OnnxGraph graph;
  graph.input("x", {5}).initializer(tensor("two", int64, {}).integers(7, {2})).list("front", {0});
  graph.add("SplitToSequence", {"x", "two"}, "parts")
      .add("SequenceLength", {"parts"}, "count")
      .add("SequenceEmpty", {}, "none");
  graph.add("Loop", {"count", "", "none"}, "reversed", {body.output("going").output("longer").as_attribute("body")});
  graph.add("ConcatFromSequence", {"reversed"}, "y", {integer("axis", 0)}).add("SequenceErase", {"parts"}, "pairs");
  graph.add("ConcatFromSequence", {"pairs"}, "z", {integer("axis", 1), integer("new_axis", 1)}).output("y").output("z");
  check_outputs(graph, {ramp(5)}, {{{5}, {5, 3, 4, 1, 2}}, {{2, 2}, {1, 3, 2, 4}}});

  const auto with = [&](const std::string& operation, const Names& inputs) {
    return compiled::read_onnx(OnnxGraph(graph).add(operation, inputs, "w").model());
  };
  CHECK_THROWS_WITH(with("Relu", {"parts"}), contains("a sequence stands where a tensor must"));
  CHECK_THROWS_WITH(with("SequenceAt", {"x", "front"}), contains("a tensor stands where a sequence must"));
  CHECK_THROWS_WITH(with("SequenceAt", {"parts", "count"}), contains("no position 3 among 3"));
}

}  // namespace onnx_control_test
