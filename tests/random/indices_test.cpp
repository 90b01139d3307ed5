// Indices that arrive at run time, in and out of range, in optimised graphs on the CPU and on the reference.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "ingot/backends/reference/values.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/run_tensors.hpp"
#include "support/single_layer.hpp"

namespace indices_test {

using namespace ingot;
using namespace testing;

namespace {

struct Indexing {
  Layer layer;
  Shape indices;
  int axis = 0;  ///< The axis of the data that the last index counts along.
  Shape updates = {};
};

Indexing draw_indexing(Random& random, const Shape& data) {
  const int axis = random.between(0, data.rank - 1);
  const Shape rows{data[0], axis + 1};
  const Combine combine = random.among({Combine::replace, Combine::add, Combine::max});
  switch (random.between(0, 5)) {
    case 0: return {Gather{axis}, {random.between(1, 4), 2}, axis};
    case 1: return {Gather{2, 1}, {data[0], 3}, 2};
    case 2: return {GatherElements{axis}, data, axis};
    case 3: return {GatherNd{}, rows, axis};
    case 4: return {ScatterElements{axis, combine}, data, axis, data};
    default: return {ScatterNd{combine}, rows, axis, detail::spliced(data, 1, axis + 1)};
  }
}

/// The layer stands between two others, so that its tensors lie in the arena.
Model model_of(const Indexing& indexing, const Tensors& inputs) {
  Model model;
  Graph& graph = model.graph;
  std::vector<NodeId> from;
  for (const TensorData& input : inputs) from.push_back(graph.add_input(input.info()));
  from[0] = graph.add(Elementwise{Op::abs}, {from[0]});
  graph.add_output(graph.add(Elementwise{Op::negate}, {graph.add(indexing.layer, from)}));
  return model;
}

}  // namespace

TEST_CASE("every index of every type is either within its tensor or fails the run", "[random]") {
  using Limits = std::numeric_limits<std::int64_t>;
  using enum ElementType;
  int refused = 0;
  int taken = 0;
  for (const std::uint32_t seed : seeds(400)) {
    Random random(seed);
    const Shape data{random.between(1, 4), random.between(1, 5), random.between(1, 20)};
    const Indexing indexing = draw_indexing(random, data);
    const std::int64_t extent = data[indexing.axis];
    const ElementType type = random.among({i8, u8, i16, u16, i32, u32, i64, u64});
    TensorData indices({type, indexing.indices});
    std::ranges::fill(indices.bytes(), std::byte{0});
    const std::int64_t last = indexing.indices.size() - 1;
    detail::reference::store_integer(
        indices.output_ref(), last,
        random.among<std::int64_t>({extent - 1, extent, -extent, -extent - 1, -1, 127, 1 << 15, 1 << 30,
                                    std::int64_t{1} << 31, std::int64_t{1} << 32, Limits::max(), Limits::min()}));
    const double index = detail::reference::load_real(indices.ref(), last);  // It may have wrapped.
    Tensors inputs{pattern(data), indices};
    if (indexing.updates.rank > 0) inputs.push_back(pattern(indexing.updates, 3));
    const Model model = model_of(indexing, inputs);
    CAPTURE(seed, kind_of(indexing.layer), name_of(type), index, extent);
    if (index >= static_cast<double>(-extent) && index < static_cast<double>(extent)) {
      CHECK(difference(run_cpu(model, inputs)[0], run_reference(model, inputs)[0]).empty());
      ++taken;
    } else {
      CHECK_THROWS_WITH(run_cpu(model, inputs), contains("the run failed"));
      CHECK_THROWS_WITH(run_reference(model, inputs), contains("the run failed"));
      ++refused;
    }
  }
  CHECK(std::min(refused, taken) > 100);
}

TEST_CASE("bytes index a table of bytes, and fail the run if it has fewer than 256") {
  for (const ElementType type : {ElementType::i8, ElementType::u8}) {
    TensorData indices({type, {256}});
    for (int i = 0; i < 256; ++i) indices.bytes()[i] = static_cast<std::byte>(i);
    const auto table_of_size = [&](int size) {
      Model model;
      Graph& graph = model.graph;
      const NodeId table = graph.add(Cast{type}, {graph.add(Iota{size, ElementType::i32}, {})});
      graph.add_output(graph.add(Gather{}, {table, graph.add_input(indices.info())}));
      return model;
    };
    CHECK(difference(run_cpu(table_of_size(256), {indices})[0], indices).empty());
    CHECK_THROWS_WITH(run_cpu(table_of_size(127), {indices}), contains("the run failed"));
  }
}

TEST_CASE("a constant index out of range is refused at construction") {
  Model model;
  Graph& graph = model.graph;
  graph.add_output(graph.add(Gather{}, {graph.add(Fill{{3}, 1}, {}), graph.add(Fill{{}, 3, ElementType::i32}, {})}));
  CHECK_THROWS_WITH(run_cpu(model, {}), contains("a gather layer refused the values of its constant inputs"));
}

}  // namespace indices_test
