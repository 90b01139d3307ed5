// Open extents at their ends: tensors that turn out empty, and samples that lie past the limits.
#include <cstdint>
#include <vector>

#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/linked_cpu.hpp"
#include "support/run.hpp"
#include "support/run_tensors.hpp"

namespace extreme_extents_test {

using namespace ingot;
using namespace testing;

namespace {

/// The stored value that an 8-bit layer makes of an input with no element. The output has the scale 1/4 and the zero
/// point 3.
int on_nothing(const Quantised& layer) {
  Model model;
  Graph& graph = model.graph;
  Shape shape{1, 1};
  shape.set(1, graph.open.symbol(0, 8));
  std::vector<NodeId> inputs{graph.add_input({ElementType::i8, shape})};
  for (const float scale : {0.5F, 0.25F}) {
    inputs.push_back(graph.add(Fill{{}, scale}, {}));
    inputs.push_back(graph.add(Fill{{}, 3, ElementType::i8}, {}));
  }
  graph.add_output(graph.add(layer, inputs));
  const Tensors outputs = run_cpu(model, {TensorData(TensorInfo{ElementType::i8, {1, 0}})});
  REQUIRE(outputs[0].shape().size() == 1);
  return outputs[0].values<std::int8_t>()[0];
}

}  // namespace

TEST_CASE("an 8-bit sum or mean of nothing is 0, and a product 1") {
  for (const Rounding rounding : {Rounding::exact, Rounding::fast}) {
    CHECK(on_nothing({.layer = Reduce{Reduction::sum, {1}}, .rounding = rounding}) == 3);
    CHECK(on_nothing({.layer = Reduce{Reduction::mean, {1}}, .rounding = rounding}) == 3);
    CHECK(on_nothing({.layer = RunningProduct{}, .rounding = rounding}) == 3 + 4);
  }
}

TEST_CASE("a slice whose start is sampled far outside its input has an offset that does not overflow") {
  static_assert(Slice{.begin = {max_elements, 0}}.offset({30, 8}) == max_elements);
  CHECK(Slice{.begin = {2, 1}}.offset({30, 8}) == 17);
}

TEST_CASE("a tensor that is past the limit once its extents are fixed is refused") {
  Graph graph;
  const NodeId x = graph.add_input({ElementType::f32, {4, up_to(1'000'000'000)}}, "x");
  const NodeId y = graph.add_input({ElementType::f32, {1, max_elements / 2}});
  graph.add_output(graph.add(Concat{0}, {graph.add(slice_along(graph.shape(x), 0, 0, 1), {x}), y}));
  CHECK_THROWS_WITH(cpu_plan(graph), contains("at most 2^30 elements"));
}

TEST_CASE("a size is known to be too large, however large it is") {
  static_assert(!Shape::filled(max_rank, max_elements).has_size(0));
  CHECK(Shape{max_elements, max_elements, max_elements, 0}.has_size(0));
}

TEST_CASE("a tensor that only fits while its open axes are 1 is left to the reference") {
  Graph graph;
  Shape shape{1, max_elements - 1, 1};
  for (const int axis : {0, 2}) shape.set(axis, graph.open.symbol(0, max_elements));
  graph.add_output(graph.add(Normalise{}, {graph.add_input({ElementType::f32, shape})}));
  CHECK(cpu_plan(graph).steps_on("reference") == 1);
}

}  // namespace extreme_extents_test
