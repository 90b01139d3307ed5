// The kernels with run-time extents against the reference, on seeded layers and graphs.
#include <set>
#include <string>
#include <vector>

#include "backends/cpu/fused_cases.hpp"
#include "backends/cpu/rewritten_cases.hpp"
#include "ingot/backends/cpu/runtime/parallel.hpp"
#include "ingot/backends/cpu/runtime/thread_pool.hpp"
#include "support/catch.hpp"
#include "support/many_workers.hpp"
#include "support/random_graphs.hpp"
#include "support/random_layers.hpp"
#include "support/run.hpp"

namespace random_test {

using namespace ingot;
using namespace testing;

namespace {

void check_against_reference(const Case& given, Executor& pool) {
  INFO(table_of(cpu_plan(given.graph)));
  const Outputs serial = run_cpu(given);
  CHECK(relative_error(serial, run_reference(given)) <= tolerance);
  CHECK(relative_error(run_cpu(given, {}, pool), serial) == 0);
}

}  // namespace

TEST_CASE("each layer on random shapes matches the reference") {
  ManyWorkers pool;
  std::set<std::string> kernels;
  for (const LayerFamily& family : layer_families()) {
    for (std::uint32_t seed = 0; seed < seed_count(std::string(family.name) == "conv2d 3x3" ? 16 : 81); ++seed) {
      CAPTURE(family.name, seed);
      const Case given = family.draw(seed);
      check_against_reference(given, pool);
      const Plan plan = cpu_plan(given.graph);
      CHECK(plan.steps_on("reference") == 0);
      for (const Placement& placement : plan.placements) kernels.insert(placement.kernel.name);
    }
  }
  for (const char* kernel : {"direct", "winograd2", "winograd4", "depthwise", "depthwise-general", "matmul", "pool",
                             "elementwise", "softmax", "normalise", "reduce", "resize", "recurrent", "copy"}) {
    CAPTURE(kernel);
    CHECK(kernels.contains(kernel));
  }
}

TEST_CASE("fused patterns on random shapes match the reference") {
  ManyWorkers pool;
  std::set<std::string> kernels;
  for (const LayerFamily& family : fused::families) {
    const bool is_varied = family.draw == fused::separable_blocks || family.draw == fused::attention ||
                           family.draw == fused::narrow_products || family.draw == fused::narrow_groups;
    for (std::uint32_t seed = 0; seed < seed_count(is_varied ? 90 : 20); ++seed) {
      CAPTURE(family.name, seed);
      const Case given = family.draw(seed);
      check_against_reference(given, pool);
      for (const Placement& placement : cpu_plan(given.graph).placements) kernels.insert(placement.kernel.name);
    }
  }
  for (const char* kernel : {"expand-depthwise-project", "expand-depthwise", "depthwise-project", "attention",
                             "max-pool", "small-matmul", "dot", "narrow-groups", "along width", "depthwise-few-taps"}) {
    CAPTURE(kernel);
    CHECK(kernels.contains(kernel));
  }
}

TEST_CASE("merged branches, linear layers, shuffles and broadcasts match the reference") {
  ManyWorkers pool;
  for (const LayerFamily& family : rewritten::families) {
    for (const std::uint32_t seed : seeds(100)) {
      CAPTURE(family.name, seed);
      check_against_reference(family.draw(seed), pool);
    }
  }
}

TEST_CASE("dilated 3x3 convolutions take Winograd's method") {
  ManyWorkers pool;
  std::set<std::string> kernels;
  for (std::uint32_t seed = 0; seed < seed_count(16); ++seed) {
    CAPTURE(seed);
    CaseBuilder builder(seed);
    const NodeId x = builder.input({builder.between(1, 2), builder.between(13, 19), builder.between(13, 27), 32});
    const Size2d dilation = seed % 4 == 0 ? Size2d{7, 9} : Size2d{builder.between(1, 4), builder.between(1, 5)};
    const Conv2d layer{.filters = builder.among({32, 43}),
                       .kernel = 3,
                       .dilation = dilation,
                       .padding = seed % 4 == 0 ? same : builder.among({same, valid, Padding(0, 7, 3, 1)})};
    NodeId y = builder.add(layer, x);
    if (builder.one_in(2)) y = fused::add_shortcut(builder, y);
    const Case given = builder.finish({fused::activate(builder, y)});
    check_against_reference(given, pool);
    if (dilation == 1) continue;
    for (const Placement& placement : cpu_plan(given.graph).placements) kernels.insert(placement.kernel.name);
  }
  CHECK(kernels.contains("winograd2"));
  CHECK(kernels.contains("winograd4"));
}

TEST_CASE("larger windows take Winograd's method in pieces") {
  ManyWorkers pool;
  int fast = 0;
  for (const std::uint32_t seed : seeds(14)) {
    CAPTURE(seed);
    CaseBuilder builder(seed);
    const NodeId x = builder.input(
        {builder.between(1, 2), builder.between(15, 17), builder.between(15, 20), builder.among({29, 32})});
    const Conv2d layer{.filters = builder.among({32, 43}),
                       .kernel = {3 + static_cast<int>(seed % 7), builder.between(4, 7)},
                       .dilation = builder.one_in(4) ? Size2d{1, 2} : 1,
                       .padding = builder.among({same, same, Padding(0, 7, 6, 1)})};
    const Case given = builder.finish({fused::activate(builder, fused::add_shortcut(builder, builder.add(layer, x)))});
    check_against_reference(given, pool);
    for (const Placement& placement : cpu_plan(given.graph).placements)
      fast += std::string(placement.kernel.name).starts_with("winograd") ? 1 : 0;
  }
  CHECK(fast >= 4);
}

TEST_CASE("a single tile of rows reads large weights as streams, whichever panels a thread gets") {
  ManyWorkers pool;
  for (int rows = 1; rows <= 7; ++rows) {
    CAPTURE(rows);
    CaseBuilder builder(rows);
    const int units = rows % 2 == 0 ? 1344 : 1237;
    const NodeId y = builder.add(Dense{units, rows % 3 != 0}, builder.input({rows, 301}));
    const NodeId sum = builder.add(Elementwise{Op::add}, {y, builder.input({rows, units})});
    check_against_reference(builder.finish({fused::activate(builder, sum)}), pool);
  }
}

TEST_CASE("a transcendental function after very few filters runs alone, on full vectors") {
  ManyWorkers pool;
  for (const bool has_shortcut : {false, true}) {
    CaseBuilder builder(1);
    NodeId x = builder.add(Conv2d{.filters = 2, .kernel = 2}, builder.input({1, 40, 41, 3}));
    if (has_shortcut) x = builder.add(Elementwise{Op::add}, {x, builder.input(builder.shape(x))});
    const Case given = builder.finish({builder.add(Elementwise{Op::sigmoid}, {x})});
    check_against_reference(given, pool);
    const Plan plan = cpu_plan(given.graph);
    CHECK(plan.count(has_shortcut ? "conv2d+add" : "conv2d") == 1);
    CHECK(plan.count("sigmoid") == 1);
  }
}

TEST_CASE("a padded convolution over long lines copies only what each block reads") {
  ManyWorkers pool;
  for (std::uint32_t seed = 0; seed < seed_count(12); ++seed) {
    CAPTURE(seed);
    CaseBuilder builder(seed);
    const int rows = builder.among({1, 1, 5});
    const Conv2d layer{.filters = 17,
                       .kernel = {std::min(rows, 2), builder.between(2, 4)},
                       .stride = builder.among({1, 1, 2}),
                       .dilation = {builder.between(1, 3), builder.among({1, 3, 200})},
                       .padding = {rows / 2, builder.between(1, 400), rows / 2, builder.between(0, 400)}};
    const Case given = builder.finish({builder.add(layer, builder.input({2, rows, 1201, 24}))});
    check_against_reference(given, pool);
    if (rows > 1) continue;
    for (const Placement& placement : cpu_plan(given.graph).placements) {
      CHECK(placement.kernel.scratch_bytes < sizeof(float) * 1201 * 24);
    }
  }
}

TEST_CASE("each unit of a kernel is done once, whoever takes it") {
  ThreadPool three(3);
  ManyWorkers many;
  for (Executor* executor : std::initializer_list<Executor*>{&three, &many}) {
    for (const int units : {1, 2, 25, 104, 1001}) {
      std::vector<int> done(units);
      const KernelCall call{.output = {{}, done.data()}, .executor = *executor};
      detail::cpu::parallel_for(call, units, 1'000'000'000,
                                [](const KernelCall& shared, int begin, int end, std::byte*) {
                                  for (int unit = begin; unit < end; ++unit)
                                    ++static_cast<int*>(shared.output.data)[unit];
                                });
      CHECK(done == std::vector<int>(units, 1));
    }
  }
}

TEST_CASE("bytes and 32-bit integers are moved exactly") {
  for (std::uint32_t seed = 0; seed < seed_count(40); ++seed) {
    CaseBuilder builder(seed);
    const NodeId real =
        builder.input({2, builder.between(1, 5), builder.between(1, 40), builder.between(1, 70)}, -120, 120);
    NodeId x = builder.add(Cast{builder.among({ElementType::i8, ElementType::i32})}, {real});
    x = builder.add(random_transpose(builder, 4), {x});
    x = add_slice(builder, builder.add(Concat{builder.between(0, 3)}, {x, x}));
    const Case given = builder.finish({builder.add(Cast{}, {x})});
    CAPTURE(seed);
    CHECK(run_cpu(given, {.optimize = false}) == run_reference(given));
    CHECK(cpu_plan(given.graph).steps_on("reference") <= 2);  // The casts.
  }
}

TEST_CASE("random graphs give the same result optimised and not") {
  ThreadPool pool(3);
  for (std::uint32_t seed = 0; seed < seed_count(300); ++seed) {
    CAPTURE(seed);
    const Case given = random_graph(seed);
    check_against_reference(given, pool);
    CHECK(relative_error(run_cpu(given, {.optimize = false}), run_reference(given)) <= tolerance);
  }
}

TEST_CASE("layers that span several cache blocks and tasks match the reference") {
  ManyWorkers pool;
  CaseBuilder builder(7);
  const auto conv = [&](const Conv2d& layer, const Shape& shape) { return builder.add(layer, builder.input(shape)); };
  const auto matmul = [&](MatMul layer, const Shape& a, const Shape& b) {
    return builder.add(layer, {builder.input(a), builder.input(b)});
  };
  const NodeId large = builder.input({2, 61, 67, 21});
  check_against_reference(
      builder.finish({conv({.filters = 20, .kernel = 5, .stride = 2, .padding = same}, {2, 75, 53, 3}),
                      conv({.filters = 131, .kernel = 3, .stride = 2, .padding = same}, {1, 9, 9, 259}),
                      conv({.filters = 70}, {2, 9, 17, 1031}),
                      conv({.filters = 19, .kernel = 3, .padding = same}, {3, 45, 50, 16}),
                      conv({.filters = 34, .kernel = 3, .padding = same, .groups = 2}, {1, 31, 33, 14}),
                      matmul({}, {2, 37, 1100}, {2, 1100, 150}),
                      matmul({.transpose_a = true, .transpose_b = true}, {1100, 37}, {2, 150, 1100}),
                      builder.add(DepthwiseConv2d{.kernel = 3, .padding = same}.for_input(builder.shape(large)), large),
                      builder.add(Pool2d{.kernel = 3}, {large}), builder.add(Softmax{1}, {large}),
                      builder.add(Softmax{}, {large}), builder.add(Transpose{{0, 3, 1, 2}}, {large}),
                      builder.add(Concat{}, {large, large}), builder.add(Elementwise{Op::tanh}, {large}),
                      builder.add(Elementwise{Op::multiply}, {large, builder.input({2, 1, 1, 21})})}),
      pool);
}

}  // namespace random_test
