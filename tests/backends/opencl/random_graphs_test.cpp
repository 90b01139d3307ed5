// Whole random graphs, optimised on the device, against the unoptimised reference.
#include "support/random_graphs.hpp"

#include <cstdint>

#include "backends/opencl/run_on_device.hpp"
#include "support/catch.hpp"
#include "support/random_quantised.hpp"

namespace random_graphs_test {

using namespace ingot;
using namespace testing;

TEST_CASE("varied graphs agree with the reference", "[random]") {
  for (const std::uint32_t seed : seeds(2)) {
    const Case given = varied_graph(seed);
    INFO("seed " << seed << "\n" << table_of(DeviceNet::make_plan(given.graph)));
    CHECK(relative_error(run_on_device(given).outputs, run_reference(given)) < tolerance);
  }
}

TEST_CASE("graphs of 8-bit layers give the reference's bytes on the device", "[random][.][thorough]") {
  for (const std::uint32_t seed : seeds(1)) {
    const auto [model, inputs] = random_quantised_graph(seed);
    DeviceNet net(DeviceNet::prepare(model.graph, model.weights, device_options()));
    INFO("seed " << seed << "\n" << table_of(net.plan()));
    CHECK(differing_bytes(run_instance(net, inputs), run_reference(model, inputs)) == 0);
  }
}

TEST_CASE("in f16, random graphs stay near the reference", "[random][.][thorough]") {
  opencl::Options options = device_options();
  options.precision = opencl::Precision::f16;
  for (const std::uint32_t seed : seeds(1)) {
    const Case given = random_graph(seed);
    INFO("seed " << seed << "\n" << table_of(DeviceNet::make_plan(given.graph)));
    // It has many more layers than the cases that the tolerance is for.
    CHECK(relative_error(run_on_device(given, options).outputs, run_reference(given)) < 5 * half_tolerance);
  }
}

}  // namespace random_graphs_test
