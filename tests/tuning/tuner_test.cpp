#include "ingot/tuning/tuner.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "backends/opencl/device.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace tuner_test {

using namespace ingot::detail::opencl;
using namespace testing;
using ingot::opencl::Effort;

namespace {

using Net = ingot::DynamicNetwork<ingot::OpenCl<>>;

const Problem product = matmul_problem({13, 20}, {20, 11}, false, false, false);

/// A made-up device on which m0 = 8 and group_n = 2 are best.
double made_up_seconds(const Configuration& c) {
  return 1 + std::abs(std::log2(c.m0 / 8.0)) + std::abs(std::log2(c.group_n / 2.0));
}

}  // namespace

TEST_CASE("the search varies tiles and work groups, within its budget") {
  for (const Effort effort : {Effort::quick, Effort::normal, Effort::exhaustive}) {
    std::set<Configuration> tried;
    const SearchResult result = search(product, {}, {{}}, static_cast<int>(effort), [&](const Configuration& c) {
      CHECK(illegality(product, c, {}).empty());
      CHECK(tried.insert(c).second);
      return made_up_seconds(c);
    });
    CHECK(result.tried == static_cast<int>(effort));
    CHECK(result.first_seconds == 5);
    CHECK(result.best_seconds < 5);
    CHECK(std::ranges::any_of(tried, [](const Configuration& c) { return c.work_group_size() != 64; }));
    if (effort == Effort::exhaustive) CHECK(result.best_seconds == 1);
  }
}

TEST_CASE("the search never keeps a configuration that failed its check") {
  const SearchResult result = search(product, {}, {{.m0 = 8}, {}}, 200, [](const Configuration& c) {
    return c.m0 > 4 ? std::nullopt : std::optional(made_up_seconds(c));
  });
  CHECK(result.rejected > 1);
  CHECK(result.best.m0 == 4);
}

TEST_CASE("a trial rejects a kernel that is wrong, leaves outputs unwritten, or does not build", "[tuner]") {
  Target target = open_target(device_options());
  Trial trial(target, product, true, {});
  const LaunchPlan right = trial.launches({.m0 = 1, .group_m = 2, .group_n = 1});
  CHECK(measure_candidate(trial, right).has_value());

  LaunchPlan changed = right;
  changed.launches[0].groups = right.launches[0].groups - 1;
  CHECK(!measure_candidate(trial, changed));
  for (const char* replacement : {"value = a - b", "value = a +"}) {
    changed = right;
    std::string& text = changed.launches[0].source.text;
    text.replace(text.find("value = a + b"), 13, replacement);
    CHECK(!measure_candidate(trial, changed));
  }
}

TEST_CASE("a trial checks halves and bytes too, and their entries have keys of their own", "[tuner]") {
  Target target = open_target(device_options());
  for (const ingot::ElementType type : {ingot::ElementType::f16, ingot::ElementType::i8}) {
    Problem problem = matmul_problem({13, 20}, {20, 11}, false, false, true);
    problem.type = type;
    CHECK_THAT(tuning_key(problem), contains(std::string("matmul ") + name_of(type)));
    Trial trial(target, problem, true, {});
    LaunchPlan plan = trial.launches({.k0 = 32, .group_n = 4, .stages = 2, .tensor_cores = true});
    CHECK(measure_candidate(trial, plan).has_value());
    plan = trial.launches({});
    plan.launches[0].arguments.back().index = 0;  // The left operand in place of the residual.
    CHECK(!measure_candidate(trial, plan));
  }
}

TEST_CASE("the tuner writes a file that later runs load", "[tuner]") {
  CaseBuilder builder(1);
  const ingot::Conv2d depthwise{.filters = 6, .kernel = 2, .padding = ingot::same, .groups = 6};
  const Case given = builder.finish({builder.add(depthwise, builder.add(depthwise, builder.input({1, 5, 7, 6})))});
  const ScratchFolder folder;
  Options options = device_options();
  options.tuning_file = folder / "new/tuning.txt";
  std::ostringstream progress;
  const auto report = ingot::opencl::tune(Net::make_plan(given.graph), options, {Effort::quick, &progress});
  REQUIRE(report.layers.size() == 1);
  CHECK(report.layers[0].result.rejected == 0);
  CHECK_THAT(progress.str(), contains("[1/1] depthwise f32") && contains("........ ") && contains(" us: m0="));

  Net net(Net::prepare(given.graph, given.weights, options));
  for (const auto& launch : net.device<ingot::OpenCl<>>().launches()) {
    CHECK(launch.choice->origin == Origin::tuning_file);
    CHECK(launch.choice->configuration == report.layers[0].result.best);
  }
  CHECK(relative_error(run_dynamic<Net>(given, {}, options), run_reference(given)) < tolerance);
}

TEST_CASE("winners print as rows for the built-in table") {
  const Configuration best{.m0 = 7, .stages = 2, .splits = 4, .async_copy = true};
  std::ostringstream rows;
  print_table_rows(rows, ingot::opencl::TuningReport{"", identify("NVIDIA H200", "", false), {{"", {best}, product}}});
  CHECK(rows.str() ==
        "inline constexpr Configuration matmul_few_rows[] = {\n"
        "    {.m0 = 7, .n0 = 4, .k0 = 4, .group_m = 8, .group_n = 8, .stages = 2, .async_copy = true},\n"
        "};\n"
        "{.device = {Vendor::nvidia, Family::hopper, \"H200\"}, .operation = matmul, .shape = few_rows, "
        ".measured = true, .candidates = matmul_few_rows},\n");
}

}  // namespace tuner_test
