// The kernels that index, rank and sample, and those on integers and bool, against the reference.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "backends/cpu/indexing_cases.hpp"
#include "ingot/backends/reference/values.hpp"
#include "support/catch.hpp"
#include "support/many_workers.hpp"
#include "support/run.hpp"
#include "support/single_layer.hpp"

namespace indexing_test {

using namespace ingot;
using namespace testing;

namespace {

Model model_of(const Layer& layer, const Tensors& inputs) {
  Model model;
  std::vector<NodeId> from;
  from.reserve(inputs.size());
  for (const TensorData& input : inputs) from.push_back(model.graph.add_input(input.info()));
  model.graph.add_output(model.graph.add(layer, from));
  return model;
}

/// Small numbers, the ends of each type's range, and what no integer holds.
TensorData hard_numbers(Random& random, ElementType type, const Shape& shape) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  TensorData tensor({type, shape});
  for (int i = 0; i < shape.size(); ++i) {
    const double size = random.among({0.0, 0.9, 1.0, 2.0, 7.0, 255.5, 256.0, 0x1p31, 0x1p40, 0x1p63, infinity});
    const double value = random.one_in(20) ? std::nan("") : random.one_in(2) ? size : -size;
    detail::reference::store_real({tensor.info(), tensor.bytes().data()}, i, value);
  }
  return tensor;
}

}  // namespace

TEST_CASE("indexing, ranking, sampling and 1-D convolutions on random shapes match the reference") {
  ManyWorkers pool;
  std::set<std::string> steps;
  for (const LayerFamily& family : indexing::families) {
    for (const std::uint32_t seed : seeds(65)) {
      const Case given = family.draw(seed);
      const Plan plan = cpu_plan(given.graph);
      CAPTURE(family.name, seed, table_of(plan));
      const Outputs serial = run_cpu(given);
      CHECK(relative_error(serial, run_reference(given)) <= tolerance);
      CHECK(relative_error(run_cpu(given, {}, pool), serial) == 0);
      CHECK(plan.steps_on("reference") == 0);
      for (NodeId id = 0; id < plan.graph.size(); ++id) {
        steps.insert(plan.operations(id).str() + " " + plan.placements[id].kernel.name);
      }
    }
  }
  CHECK(steps.contains("conv2d winograd-1d"));
  CHECK(steps.contains("leaky_relu+conv2d winograd-1d"));
}

TEST_CASE("casts, comparisons, logic, select and integer arithmetic are exact, with any broadcasting") {
  using enum ElementType;
  Random random(1);
  const auto check = [&](const Layer& layer, std::initializer_list<ElementType> types) {
    for (const Shape& shape : {Shape{3, 7, 61}, Shape{2, 128, 4}, Shape{1, 1, 5}}) {
      Tensors inputs;
      for (const ElementType type : types) {
        const Shape own =
            random.among({shape, shape, Shape{}, Shape{shape[2]}, Shape{shape[1], 1}, Shape{shape[0], 1, shape[2]}});
        inputs.push_back(hard_numbers(random, type, types.size() == 1 ? shape : own));
      }
      const Model model = model_of(layer, inputs);
      CAPTURE(table_of(cpu_plan(model.graph)));
      CHECK(cpu_plan(model.graph).steps_on("reference") == 0);
      CHECK(std::ranges::equal(run_cpu(model, inputs)[0].bytes(), run_reference(model, inputs)[0].bytes()));
    }
  };
  for (const ElementType type : {f32, f16, i64, boolean}) check(Select{}, {boolean, type, type});
  for (const ElementType type : {f32, i64, i32, u8, boolean}) {
    for (const ElementType to : {f32, i64, i32, u8, boolean}) {
      if (to != type) check(Cast{to}, {type});
    }
    for (int i = 0; i <= static_cast<int>(Relation::greater_equal); ++i) check(Compare{Relation(i)}, {type, type});
    if (type == f32) continue;
    check(Bitwise{BitOp::bit_not}, {type});
    for (const BitOp op : {BitOp::bit_and, BitOp::bit_or, BitOp::bit_xor}) check(Bitwise{op}, {type, type});
  }
  for (const ElementType type : {i32, i64}) {
    for (const Op op : {Op::relu, Op::clamp, Op::abs, Op::negate}) check(Elementwise{op, -2.5F, 3e9F}, {type});
    for (const Op op : {Op::add, Op::subtract, Op::multiply, Op::divide, Op::floor_divide, Op::modulo, Op::remainder,
                        Op::minimum, Op::maximum}) {
      check(Elementwise{op}, {type, type});
    }
  }
}

TEST_CASE("integer division is exact on either side of 2^30, next to whole quotients") {
  constexpr int count = 1024;
  Random random(2);
  for (const ElementType type : {ElementType::i32, ElementType::i64}) {
    Tensors inputs{TensorData({type, {count}}), TensorData({type, {count}})};
    for (int i = 0; i < count; ++i) {
      // Neighbours share a size, so that whole vectors lie within it.
      const int most = (i < count / 2 ? 1 << 30 : std::numeric_limits<int>::max()) - 1;
      const int divisor = random.among({1, 2, 3, 77, 65537, most / 3, most});
      const int dividend = most / divisor * divisor - random.between(0, 1);
      for (const int k : {0, 1}) {
        const double value = (k == 0 ? dividend : divisor) * (random.one_in(2) ? 1. : -1.);
        detail::reference::store_real({inputs[k].info(), inputs[k].bytes().data()}, i, value);
      }
    }
    for (const Op op : {Op::divide, Op::floor_divide, Op::modulo, Op::remainder}) {
      const Model model = model_of(Elementwise{op}, inputs);
      CHECK(std::ranges::equal(run_cpu(model, inputs)[0].bytes(), run_reference(model, inputs)[0].bytes()));
    }
  }
}

TEST_CASE("long rows of indices gather small slices along any axis") {
  Random random(3);
  const auto check = [&](const Layer& layer, const Shape& data, const Shape& shape) {
    for (const ElementType type : {ElementType::i32, ElementType::i64}) {
      Tensors inputs{pattern(data), TensorData({type, shape})};
      for (int i = 0; i < shape.size(); ++i) {
        detail::reference::store_real({inputs[1].info(), inputs[1].bytes().data()}, i, random.between(-5, 4));
      }
      const Model model = model_of(layer, inputs);
      CAPTURE(table_of(cpu_plan(model.graph)));
      CHECK(std::ranges::equal(run_cpu(model, inputs)[0].bytes(), run_reference(model, inputs)[0].bytes()));
    }
  };
  for (const int length : {1, 2, 4}) check(Gather{1}, {3, 5, length}, {101});
  check(GatherElements{1}, {3, 5}, {3, 101});
  check(GatherElements{0}, {5, 103}, {3, 101});
  check(GatherNd{}, {5, 2}, {101, 1});
  check(GatherNd{}, {5, 5}, {101, 2});
}

TEST_CASE("an index out of range fails the run") {
  using Limits = std::numeric_limits<std::int64_t>;
  const TensorData data = pattern({3, 2});
  for (const std::int64_t index : {std::int64_t{-3}, std::int64_t{3}, std::int64_t{-4}, Limits::max(), Limits::min()}) {
    const auto check = [index](const Layer& layer, const Tensors& inputs) {
      CAPTURE(kind_of(layer), index);
      if (index == -3) {
        CHECK_NOTHROW(run_cpu(model_of(layer, inputs), inputs));
      } else {
        CHECK_THROWS_WITH(run_cpu(model_of(layer, inputs), inputs), contains("the run failed"));
      }
    };
    const TensorData column = tensor_of<std::int64_t>({2, 1}, {0, index});
    check(Gather{}, {data, column});
    check(GatherElements{}, {data, column});
    check(GatherNd{}, {pattern({9, 3}), tensor_of<std::int64_t>({2}, {8, index})});
    check(ScatterElements{}, {data, column, pattern({2, 1})});
    check(ScatterNd{}, {data, column, pattern({2, 2})});
    check(RoiAlign{}, {pattern({3, 2, 2, 1}), pattern({1, 4}), list_of<std::int64_t>({index})});
  }
}

TEST_CASE("a scatter whose updates turn out to be none changes nothing") {
  Model model;
  Graph& graph = model.graph;
  const NodeId data = graph.add(Elementwise{Op::negate}, {graph.add_input({ElementType::f32, {3}})});
  model.graph.add_output(
      graph.add(ScatterNd{}, {data, graph.add(Fill{{0, 1}, 0, ElementType::i64}, {}), graph.add(Fill{{0}}, {})}));
  expect_equal(run_cpu(model, {list_of({1, 2, 3})})[0], list_of({-1, -2, -3}));
}

TEST_CASE("RoiAlign takes boxes of any size in the time of the image, and gives NaN for those that are not finite") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  // The second box has a sample for each pixel, of which 3 by 3 are near enough to read the image.
  const Tensors inputs{
      tensor_of({1, 2, 2, 1}, {1e10F, 1e10F, 1e10F, 1e10F}),
      tensor_of({4, 4}, {-1e30F, -1e30F, 1e30F, 1e30F, 0, 0, 1e5F, 1e5F, 0, 0, infinity, 1, nan, 0, 1, 1}),
      list_of<std::int32_t>({0, 0, 0, 0})};
  const Model model = model_of(RoiAlign{}, inputs);
  expect_equal(run_cpu(model, inputs)[0], tensor_of({4, 1, 1, 1}, {0, 9, nan, nan}));
  expect_equal(run_reference(model, inputs)[0], tensor_of({4, 1, 1, 1}, {0, 9, nan, nan}));
}

}  // namespace indexing_test
