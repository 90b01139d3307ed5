// Attention in one launch, on each of its kernels, against the reference.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "backends/opencl/forced.hpp"
#include "backends/opencl/pretence.hpp"
#include "ingot/network/static/network.hpp"
#include "support/random_patterns.hpp"

namespace attention_test {

using namespace ingot;
using namespace testing;
using namespace testing::forced;
using opencl::Precision;

namespace {

constexpr float infinite = std::numeric_limits<float>::infinity();

struct Sizes {
  int batch = 1;
  int heads = 1;
  int queries = 1;
  int keys = 1;
  int key_size = 1;
  int value_size = 1;
};

/// Q, K and V are the first inputs, as [batch, tokens, heads * size], and the result lies like them. `alter` changes
/// the scores. With `are_inner`, the operands come from a kernel, and so are halves in f16.
NodeId add_attention(CaseBuilder& builder, const Sizes& e, bool are_inner, const auto& alter) {
  const Transpose swap{{0, 2, 1, 3}};
  const auto operand = [&](int tokens, int size) {
    NodeId x = builder.input({e.batch, tokens, e.heads * size});
    if (are_inner) x = builder.add(Elementwise{Op::negate}, {x});
    return builder.add(swap, {builder.add(Reshape{{e.batch, tokens, e.heads, size}}, {x})});
  };
  const NodeId queries = operand(e.queries, e.key_size);
  const NodeId keys = operand(e.keys, e.key_size);
  const NodeId values = operand(e.keys, e.value_size);
  const NodeId scores = alter(builder.add(MatMul{.transpose_b = true}, {queries, keys}));
  return builder.add(swap, {builder.add(MatMul{}, {builder.add(Softmax{}, {scores}), values})});
}

int count_of(const DeviceRun& run, const std::string& kernel) {
  return static_cast<int>(std::ranges::count(run.launches, kernel, &opencl::LaunchInfo::kernel));
}

/// A device's kernel goes by its type.
DeviceRun run_as(cl_device_type type, const Case& given, const opencl::Options& options = device_options()) {
  const Pretence kind(CL_DEVICE_TYPE, type);
  return run_on_device(given, options);
}

/// On the two portable kernels in f32, with so many `others` beside them, and on the one for tensor cores.
void check_kernels(const Case& given, int others = 0) {
  const Outputs expected = run_reference(given);
  for (const cl_device_type type : {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU}) {
    const DeviceRun run = run_as(type, given);
    CHECK(count_of(run, type == CL_DEVICE_TYPE_GPU ? "tiled_attention" : "direct_attention") == 1);
    CHECK(std::ssize(run.launches) == 1 + others);
    CHECK(relative_error(run.outputs, expected) < tolerance);
  }
  const DeviceRun tensor = run_on_device(given, options_for(Precision::f16, warp));
  CHECK(count_of(tensor, "tensor_attention") == 1);
  CHECK(relative_error(tensor.outputs, expected) < half_tolerance);
}

/// The scores of the keys for which `relation` does not hold with a query's bound become minus infinity.
NodeId bounded(CaseBuilder& builder, NodeId scores, Relation relation, const Shape& shape,
               const std::vector<std::int64_t>& bounds) {
  const NodeId positions = builder.add(Iota{builder.shape(scores)[3], ElementType::i64}, {});
  return builder.add(Select{}, {builder.add(Compare{relation}, {positions, builder.stored({shape, bounds})}),
                                builder.add(Fill{}, {}), builder.add(Fill{.value = -infinite}, {})});
}

constexpr void self_attention(Builder& graph) {
  const NodeId x = graph.add_input({.shape = {5, 8}});
  const NodeId queries = graph.add_with_weights(Dense{4}, x, "q");
  const NodeId scores = graph.add(MatMul{.transpose_b = true}, {queries, graph.add_with_weights(Dense{4}, x, "k")});
  const NodeId weights = graph.add(Softmax{}, {scores});
  const NodeId mixed = graph.add(MatMul{}, {weights, graph.add_with_weights(Dense{6, false}, x, "v")});
  graph.add_output(graph.add(Elementwise{Op::relu}, {mixed}));
}

}  // namespace

TEST_CASE("attention is one launch, with odd extents, factors, a mask and an epilogue", "[kernels]") {
  CaseBuilder builder(1);
  const NodeId result = add_attention(builder, {2, 2, 5, 19, 7, 9}, false, [&](NodeId scores) {
    scores = builder.add(Elementwise{Op::divide}, {scores, builder.constant({}, 0.4F, 0.6F)});
    scores = builder.add(Elementwise{Op::multiply}, {scores, builder.input({}, -2, -1)});
    return builder.add(Elementwise{Op::add}, {scores, builder.input({2, 1, 5, 19})});
  });
  check_kernels(builder.finish({builder.add(Elementwise{Op::subtract}, {builder.input({5, 2, 9}), result})}));
}

TEST_CASE("attention heeds bounds on its keys, also where a first tile has none that is seen", "[kernels]") {
  CaseBuilder builder(2);
  const NodeId result = add_attention(builder, {2, 1, 3, 72, 8, 8}, true, [&](NodeId scores) {
    constexpr std::int64_t far = std::int64_t{1} << 32;
    // The last query of each member sees nothing, and gives NaN.
    const NodeId begins = bounded(builder, scores, Relation::greater, {3, 1}, {-far, 65, 9});
    const NodeId ends = bounded(builder, scores, Relation::less, {2, 1, 3, 1}, {1, far, 10, 40, 68, -3});
    return builder.add(Elementwise{Op::add}, {scores, builder.add(Elementwise{Op::add}, {begins, ends})});
  });
  const Case given = builder.finish({result});
  CHECK_THAT(table_of(DeviceNet::make_plan(given.graph)), !contains("select"));
  check_kernels(given, 3);
}

TEST_CASE("attention keeps the reference's NaN, and the lowest float in a mask is no infinity", "[kernels]") {
  CaseBuilder builder(3);
  const NodeId result = add_attention(builder, {1, 1, 4, 8, 4, 4}, false, [&](NodeId scores) {
    return builder.add(Elementwise{Op::add}, {scores, builder.add(Elementwise{Op::negate}, {builder.input({4, 8})})});
  });
  Case given = builder.finish({result});
  given.inputs[0][4] = std::nanf("");  // One query,
  given.inputs[2][1] = infinite;       // and one column of all.
  std::fill_n(given.inputs[3].begin() + 16, 8, std::numeric_limits<float>::max());
  std::fill_n(given.inputs[3].begin() + 25, 7, infinite);
  check_kernels(given, 1);
}

TEST_CASE("a guard on the softmax gives zeros for a query that sees no key, and for one that is NaN", "[kernels]") {
  CaseBuilder builder(7);
  const NodeId scores = builder.add(MatMul{.transpose_b = true}, {builder.input({3, 4}), builder.input({5, 4})});
  NodeId weights = builder.add(Softmax{}, {builder.add(Elementwise{Op::add}, {scores, builder.input({3, 5})})});
  weights = builder.add(
      Select{}, {builder.add(Compare{Relation::not_equal}, {weights, weights}), builder.add(Fill{}, {}), weights});
  Case given = builder.finish({builder.add(MatMul{}, {weights, builder.input({5, 2})})});
  given.inputs[0][0] = std::nanf("");
  std::fill_n(given.inputs[2].begin() + 5, 5, -infinite);
  check_kernels(given);
}

TEST_CASE("attention takes heads that are larger than its tiles", "[kernels]") {
  CaseBuilder builder(4);
  check_kernels(builder.finish({add_attention(builder, {1, 1, 2, 5, 132, 130}, false, [&](NodeId scores) {
    return builder.add(Elementwise{Op::multiply}, {scores, builder.constant({}, 0.2F, 0.3F)});
  })}));
}

TEST_CASE("Q, K and V are one product in the plan, whose heads attention reads in place", "[kernels]") {
  for (const bool is_cross : {false, true}) {
    CaseBuilder builder(5);
    const NodeId x = builder.input({1, 5, 8});
    const auto heads = [&](NodeId projected) {
      return builder.add(Transpose{{0, 2, 1, 3}}, {builder.add(Reshape{{1, -1, 2, 4}}, {projected})});
    };
    const auto project = [&](NodeId from, bool bias) {
      if (!is_cross) return builder.add(Dense{8, bias}, from);
      const NodeId product = builder.add(MatMul{}, {from, builder.constant({8, 8}, -0.5F, 0.5F)});
      return bias ? builder.add(Elementwise{Op::add}, {builder.constant({8}), product}) : product;
    };
    const NodeId queries = builder.add(Elementwise{Op::multiply},
                                       {project(is_cross ? builder.input({1, 3, 8}) : x, true), builder.constant({})});
    const NodeId scores = builder.add(MatMul{.transpose_b = true}, {heads(queries), heads(project(x, false))});
    const Case given =
        builder.finish({builder.add(MatMul{}, {builder.add(Softmax{}, {scores}), heads(project(x, true))})});
    const Plan plan = DeviceNet::make_plan(given.graph);
    INFO(table_of(plan));
    CHECK(plan.steps_on("opencl") == (is_cross ? 6 : 4));  // With the uploads and the download.
    CHECK(relative_error(run_on_device(given).outputs, run_reference(given)) < tolerance);
  }
}

TEST_CASE("the compiler plans the same fusions", "[kernels]") {
  using Net = Network<self_attention, OpenCl<>>;
  static_assert(Net::plan.steps_on("opencl") == 4);
  const Case given = case_of(record(self_attention));
  CHECK_THAT(table_of(DeviceNet::make_plan(given.graph)), contains("q+k+v") && contains("attention+relu"));
  CHECK(relative_error(run_static<Net>(given, {}, device_options()), run_reference(given)) < tolerance);
}

TEST_CASE("attention's sums over very many keys keep their accuracy", "[.][thorough]") {
  CaseBuilder builder(6);
  Case given =
      builder.finish({add_attention(builder, {1, 1, 1, 1 << 20, 1, 1}, false, [](NodeId scores) { return scores; })});
  std::ranges::fill(given.inputs[1], 1.0F);
  std::ranges::fill(given.inputs[2], 0.1F);
  given.inputs[0][0] = 1;
  given.inputs[1][1 << 19] = 2;  // All earlier sums are scaled down here.
  CHECK(std::abs(run_on_device(given).outputs[0][0] / 0.1F - 1) < 1e-5);
}

TEST_CASE("attention of random extents and patterns agrees with the reference", "[.][thorough]") {
  for (const std::uint32_t seed : seeds(2)) {
    CAPTURE(seed);
    CaseBuilder builder(seed);
    const int size = builder.among({3, 16, 26, 32, 40, 64, 80, 128, 160, 256});
    const Sizes e{builder.among({1, 2}),
                  builder.among({1, 3}),
                  builder.among({1, 9, 49, 130}),
                  builder.between(1, 200),
                  size,
                  builder.one_in(4) ? builder.between(1, 70) : size};
    const bool are_inner = !builder.one_in(4);
    const Case given = builder.finish({add_attention(builder, e, are_inner, [&](NodeId scores) {
      scores = builder.add(Elementwise{Op::divide}, {scores, builder.add(Fill{.value = std::sqrt(size) / 2}, {})});
      const Shape mask =
          builder.among({Shape{e.batch, 1, 1, e.keys}, Shape{e.queries, 1}, Shape{e.heads, e.queries, e.keys}});
      return builder.one_in(2) ? scores : builder.add(Elementwise{Op::add}, {scores, builder.operand(mask)});
    })});
    check_kernels(given, are_inner ? 3 : 0);
    const Pretence memory(CL_DEVICE_LOCAL_MEM_SIZE, builder.among<cl_ulong>({16 * 1024, 32 * 1024}));
    const Pretence name(CL_DEVICE_NAME, "Small GPU");
    const DeviceRun halves = run_as(seed % 2 == 0 ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU, given,
                                    options_for(Precision::f16, Configuration{}));
    CHECK(relative_error(halves.outputs, run_reference(given)) < half_tolerance);

    CaseBuilder other(seed);
    const Case heads = other.finish({patterns::add_heads(other, other.input({2, 6, other.between(1, 7), 24}))});
    CHECK(relative_error(run_on_device(heads).outputs, run_reference(heads)) < tolerance);
  }
}

}  // namespace attention_test
