// The limits of devices, of built kernels and of 32-bit indices.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/opencl/pretence.hpp"
#include "backends/opencl/run_on_device.hpp"
#include "support/catch.hpp"

namespace limits_test {

using namespace ingot;
using namespace testing;
namespace backend = ingot::detail::opencl;

namespace {

/// A product, and a kernel with local memory.
Case classifier_head() {
  CaseBuilder builder(1);
  return builder.finish({builder.add(Softmax{}, {builder.add(Dense{70}, builder.input({3, 8}))})});
}

/// A device of no known maker, which takes the portable paths.
struct Nameless {
  Pretence name{CL_DEVICE_NAME, "Small GPU"};
  Pretence vendor{CL_DEVICE_VENDOR, "Nobody"};
  Pretence driver{CL_PLATFORM_VENDOR, "Nobody"};
  Pretence type{CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU}};
};

}  // namespace

TEST_CASE("a kernel that cannot run its work group is built again for a smaller one", "[kernels]") {
  const Case given = classifier_head();
  opencl::Options options = device_options();
  options.configuration = opencl::Configuration{.group_m = 16};
  options.special_instructions = false;  // Probes are programs too.
  const Nameless device;
  const Pretence registers(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{64});
  const DeviceRun run = run_on_device(given, options);
  CHECK(run.builds.compiled == 4);
  CHECK(run.launches.at(0).choice->configuration.work_group_size() == 64);
  CHECK(relative_error(run.outputs, run_reference(given)) < tolerance);
}

TEST_CASE("another maker's driver for NVIDIA's device is asked for a kernel's work group", "[kernels]") {
  const Case given = classifier_head();
  opencl::Options options = device_options();
  options.configuration = opencl::Configuration{.group_m = 16};
  const Pretence name(CL_DEVICE_NAME, "NVIDIA GeForce RTX 3060");
  const Pretence type(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
  const Pretence driver(CL_PLATFORM_VENDOR, "Mesa/X.org");
  const Pretence registers(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{64});
  CHECK(run_on_device(given, options).launches.at(0).choice->configuration.work_group_size() <= 64);
}

TEST_CASE("a terminated command fails its run, though the queue finishes", "[kernels]") {
  const Case given = classifier_head();
  const Nameless device;  // Under NVIDIA's driver the queue fails, and no event is asked for.
  DeviceNet net(DeviceNet::prepare(given.graph, given.weights, device_options()));
  {
    const Pretence terminated(CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int{CL_OUT_OF_RESOURCES});
    CHECK_THROWS_WITH(net.run(), contains("the device terminated") && contains("out of resources"));
  }
  CHECK(net.run() == Status::ok);
}

TEST_CASE("a device that cannot run the kernels is refused with the cause", "[kernels]") {
  const Case given = classifier_head();
  const opencl::Options options = device_options();
  const Nameless device;
  const auto prepare_with = [&](const Pretence& /*lack*/) { DeviceNet::prepare(given.graph, given.weights, options); };
  CHECK_THROWS_WITH(prepare_with({CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.1"}), contains("the kernels need 1.2"));
  CHECK_THROWS_WITH(prepare_with({CL_DEVICE_ENDIAN_LITTLE, cl_bool{CL_FALSE}}), contains("not little-endian"));
  CHECK_THROWS_WITH(prepare_with({CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config{CL_FP_ROUND_TO_ZERO}}),
                    contains("lacks infinities"));
  CHECK_THROWS_WITH(prepare_with({CL_DEVICE_MAX_PARAMETER_SIZE, std::size_t{16}}),
                    contains("bytes of arguments, and Small GPU allows 16"));
  CHECK_THROWS_WITH(prepare_with({CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{256}}),
                    contains("for weights on Small GPU: its memory allows at most 256 bytes"));
  CHECK_THROWS_WITH(prepare_with({CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{1} << 40}),
                    contains("cannot run the kernel direct_product in work groups of 1"));
}

TEST_CASE("no launch has more work items, and no packed weights more elements, than 32 bits can number") {
  const backend::Problem tiny_products = backend::matmul_problem({1 << 27, 1, 1}, {1 << 27, 1, 1}, false, false, false);
  CHECK(backend::illegality(tiny_products, {}, {}) == "the launch would have too many work items");
  const opencl::Configuration chosen = backend::look_up(tiny_products, {}, {}).ranked.front();
  CHECK(backend::groups_of(tiny_products, chosen) * chosen.work_group_size() == 1 << 27);
  CHECK_THROWS_WITH(backend::Specialisation(64, 1, 1, {}).launch("k", {}, std::int64_t{1} << 32),
                    contains("over 2^31 work items"));
  CHECK_THROWS_WITH(backend::list_shape((std::size_t{1} << 32) + 8), contains("over 2^30 elements"));
}

TEST_CASE("the largest tensors are indexed rightly", "[.][large]") {
  const auto pattern = [](std::int64_t i) { return static_cast<float>(i % 251); };
  const auto count_wrong = [&](const Graph& graph, const auto& expected) {
    DeviceNet net(DeviceNet::prepare(graph, {}, device_options()));
    REQUIRE(net.plan().steps_on("reference") == 0);
    for (std::int64_t i = 0; float& value : net.input(0)) value = pattern(i++);
    net.run();
    int wrong = 0;
    for (std::int64_t i = 0; const float value : net.output(0)) wrong += value != expected(i++) ? 1 : 0;
    return wrong;
  };
  constexpr int inside = max_elements - 4;
  Graph padded;
  padded.add_output(padded.add(Pad{{0}, {4}, 0, PadMode::symmetric}, {padded.add_input({.shape = {inside}})}));
  CHECK(count_wrong(padded, [&](std::int64_t i) { return pattern(std::min(i, std::int64_t{2} * inside - 1 - i)); }) ==
        0);

  Graph products;
  const NodeId x = products.add_input({.shape = {1 << 27, 1, 1}});
  products.add_output(products.add(MatMul{}, {x, x}));
  CHECK(count_wrong(products, [&](std::int64_t i) { return pattern(i) * pattern(i); }) == 0);
}

}  // namespace limits_test
