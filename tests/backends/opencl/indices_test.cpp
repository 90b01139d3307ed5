// Indices, masks and branches stay on the device, and give the reference's values to the bit.
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "backends/opencl/run_on_device.hpp"
#include "support/catch.hpp"
#include "support/check_close.hpp"
#include "support/run_tensors.hpp"

namespace indices_test {

namespace {

using namespace ingot;
using namespace testing;
using enum ElementType;

/// The kinds of the steps on the host, and a "transfer" for each copy that is not of an input or to an output.
std::string work_of_host(const Plan& plan) {
  std::string kinds;
  for (NodeId id = 0; id < plan.graph.size(); ++id) {
    if (!plan.placements[id].runs) continue;
    if (!plan.backends[plan.graph[id].backend].on_device) {
      kinds += plan.operations(id).str() + " ";
    } else if (plan.graph.is<Copy>(id) && plan.placements[plan.host_end(id)].location.storage == Storage::arena) {
      kinds += "transfer ";
    }
  }
  return kinds;
}

void check_runs(const Graph& graph, const std::vector<Tensors>& runs, const std::string& on_host = "",
                Precision precision = Precision::f32) {
  opencl::Options options = device_options();
  options.precision = precision;
  DeviceNet net(DeviceNet::prepare(graph, {}, options));
  INFO(table_of(net.plan()));
  CHECK(work_of_host(net.plan()) == on_host);
  for (const Tensors& inputs : runs) {
    const Tensors expected = run_reference({graph, {}}, inputs);
    const Tensors actual = run_instance(net, inputs);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      CAPTURE(i);
      check_close(actual[i].ref(), expected[i], 0);
    }
  }
}

/// Each of the hard values as a column and as a row, so that every pair meets.
template <class T>
Tensors hard_pairs() {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> values{Limits::min(), -1, 0, 1, Limits::max(), -7, 3, 2, 31, 64, 200, Limits::max() / 3};
  return {{{12, 1}, values}, {{12}, values}};
}

void check_arithmetic(const Tensors& inputs) {
  Graph graph;
  const NodeId a = graph.add_input(inputs[0].info());
  const NodeId b = graph.add_input(inputs[1].info());
  for (const Op op : {Op::add, Op::subtract, Op::multiply, Op::divide, Op::floor_divide, Op::remainder, Op::modulo,
                      Op::minimum, Op::maximum, Op::pow, Op::prelu, Op::squared_difference}) {
    // A step that follows sees whether the result has wrapped.
    graph.add_output(graph.add(Elementwise{Op::maximum}, {graph.add(Elementwise{op}, {a, b}), a}));
    graph.add_output(graph.add(Elementwise{op}, {b, a}));
  }
  for (const Op op : {Op::relu, Op::abs, Op::negate, Op::sign}) graph.add_output(graph.add(Elementwise{op}, {b}));
  graph.add_output(graph.add(Elementwise{Op::clamp, -2.5F, 1e30F}, {b}));
  graph.add_output(graph.add(Bitwise{BitOp::bit_not}, {b}));
  for (const BitOp op : {BitOp::bit_and, BitOp::bit_or, BitOp::bit_xor, BitOp::shift_left, BitOp::shift_right})
    graph.add_output(graph.add(Bitwise{op}, {b, a}));
  check_runs(graph, {inputs});
}

TEST_CASE("arithmetic on indices wraps, and is defined for every operand", "[kernels]") {
  check_arithmetic(hard_pairs<std::int64_t>());
  check_arithmetic(hard_pairs<std::int32_t>());
}

TEST_CASE("indices are compared, picked and moved with all their bits", "[kernels]") {
  Graph graph;
  const NodeId a = graph.add_input({i64, {12, 1}});
  const NodeId b = graph.add_input({i64, {12}});
  const NodeId before = graph.add(Elementwise{Op::subtract}, {b, graph.add(Fill{{}, 1, i64}, {})});
  const NodeId less = graph.add(Compare{Relation::less}, {before, a});
  const NodeId picked = graph.add(Select{}, {less, a, b});
  const NodeId turned = graph.add(Transpose{{1, 0}}, {picked});
  const NodeId places = graph.add(Elementwise{Op::remainder}, {b, graph.add(Fill{{}, 12, i64}, {})});
  const NodeId same = graph.add(Compare{Relation::equal}, {picked, turned});
  graph.add_output(graph.add(Concat{1}, {turned, graph.add(Gather{}, {picked, places})}));
  graph.add_output(graph.add(Select{}, {same, less, graph.add(Compare{Relation::not_equal}, {less, same})}));
  check_runs(graph, {hard_pairs<std::int64_t>()});
}

TEST_CASE("casts to indices truncate and saturate, and those between integers wrap", "[kernels]") {
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensors inputs{{{8}, Floats{2049.9F, -1.9F, 0x1p31F, 0x1p63F, -3e9F, infinity, -infinity, std::nanf("")}},
                       hard_pairs<std::int64_t>()[1]};
  Graph graph;
  const NodeId reals = graph.add(Elementwise{Op::negate}, {graph.add_input(inputs[0].info())});
  const NodeId wide = graph.add_input(inputs[1].info());
  for (const ElementType type : {i32, i64}) graph.add_output(graph.add(Cast{type}, {reals}));
  for (const ElementType type : {i32, i8, u8, boolean})
    graph.add_output(graph.add(Cast{i64}, {graph.add(Cast{type}, {wide})}));
  check_runs(graph, {inputs}, "", Precision::f16);
}

TEST_CASE("arithmetic after an arg max is a launch of its own", "[kernels]") {
  Graph graph;
  const NodeId best = graph.add(TopIndices{.count = 1}, {graph.add_input({f32, {2, 3}})});
  graph.add_output(graph.add(Elementwise{Op::subtract}, {best, graph.add(Fill{{}, 0x1p40, i64}, {})}));
  check_runs(graph, {{{{2, 3}, Floats{1, 3, 2, 4, 5, 6}}}});
}

Tensors tokens_after(int past, int added) { return {{{past}, Floats(past, 0.5F)}, {{added}, Floats(added, 2)}}; }

TEST_CASE("a decoder's positions and mask follow its extents", "[kernels]") {
  Graph graph;
  const Extent past = graph.open.symbol(0, max_elements, 2);
  const Extent added = graph.open.symbol(1, max_elements, 2);
  const NodeId cache = graph.add_input({f32, {past}});
  const NodeId all = graph.add(Concat{0}, {cache, graph.add_input({f32, {added}})});
  const Extent total = graph.shape(all).at(0);
  const NodeId extents = graph.add(Extents{{7, past, total}}, {});
  const NodeId start = graph.add(Gather{}, {extents, graph.add(Fill{{}, 1, i64}, {})});
  const NodeId positions = graph.add(Elementwise{Op::add}, {graph.add(Iota{added}, {}), start});
  const NodeId sees = graph.add(Compare{Relation::less_equal},
                                {graph.add(Iota{total}, {}), graph.add(Reshape{{added, 1}}, {positions})});
  graph.add_output(graph.add(Select{}, {sees, all, graph.add(Fill{{total}, -3e38}, {})}));
  graph.add_output(extents);
  graph.add_output(graph.add(Elementwise{Op::subtract}, {graph.add(Iota{total, f32}, {}), all}));
  graph.add_output(graph.add(Fill{{added}, -0x1p40, i64}, {}));
  for (const Precision precision : {Precision::f32, Precision::f16})
    check_runs(graph, {tokens_after(0, 3), tokens_after(3, 1), tokens_after(2100, 2)}, "", precision);
}

/// Two branches on a bool. The second has nothing to give for the last output.
void add_branches(Graph& graph, NodeId flag, NodeId x) {
  const Extent taken = graph.open.symbol(0, 1, 1);
  graph.add(ReadExtents{{taken}}, {flag});
  graph.open.guard = taken;
  const NodeId twice = graph.add(Concat{0}, {x, x});
  const NodeId places = graph.add(Iota{graph.shape(twice).at(0)}, {});
  graph.open.guard = 1 - graph.amount(taken);
  const NodeId negated = graph.add(Elementwise{Op::negate}, {x});
  graph.open.guard = 1;
  graph.add_output(graph.add(Elementwise{Op::relu}, {graph.add(Either{taken}, {twice, negated})}));
  graph.add_output(graph.add(Either{taken}, {places, graph.add(Fill{{0}, 0, i64}, {})}));
}

TEST_CASE("the host reads a branch's condition, and the device picks its results", "[kernels]") {
  Graph graph;
  const NodeId rate = graph.add_input({i64, {1}});
  const NodeId x = graph.add_input({f32, {graph.open.symbol(1, max_elements, 2)}});
  add_branches(graph, graph.add(Compare{Relation::equal}, {rate, graph.add(Fill{{}, 8, i64}, {})}), x);
  std::vector<Tensors> runs;
  for (const auto& [value, length] : {std::pair{8, 3}, {16, 3}, {16, 40}, {8, 40}}) {
    Floats values(length);
    for (int i = 0; i < length; ++i) values[i] = static_cast<float>(i - 2);
    runs.push_back({{{1}, std::vector<std::int64_t>{value}}, {{length}, values}});
  }
  for (const Precision precision : {Precision::f32, Precision::f16})
    check_runs(graph, runs, "equal read_extents ", precision);
}

}  // namespace

}  // namespace indices_test
