// Reading only some of an ONNX model's outputs.
#include "onnx_check.hpp"

namespace onnx_pruning_test {

TEST_CASE("chosen ONNX outputs need only their own nodes, and those that their branches read", "[onnx]") {
  using namespace onnx_writer;
  OnnxGraph branch;
  branch.add("Neg", {"doubled"}, "negated").output("negated");
  OnnxGraph graph;
  graph.input("x", {2}).weight("two", {}, {2}).initializer(tensor("yes", boolean, {}).integers(5, {1}));
  graph.add("Mul", {"x", "two"}, "doubled").add("Unheard", {"x"}, "odd").add("Abs", {"x"}, "size");
  graph.add("If", {"yes"}, "y", {branch.as_attribute("then_branch"), branch.as_attribute("else_branch")});
  const std::string bytes = graph.output("size").output("odd").output("y").model();

  CHECK_THROWS_WITH(compiled::read_onnx(bytes), contains("Unheard"));
  check_outputs(compiled::read_onnx(bytes, {.outputs = {"y", "size"}}), {{1, -3}}, {{{2}, {-2, 6}}, {{2}, {1, 3}}});
  CHECK_THROWS_WITH(compiled::read_onnx(bytes, {.outputs = {"x"}}), contains("the model has 'size' 'odd' 'y'"));
  CHECK_THROWS_WITH(compiled::read_onnx(bytes, {.signature = "main"}), contains("no signature named 'main'"));
}

}  // namespace onnx_pruning_test
