// Fusion, fallback, the user's own OpenCL objects, profiling and errors.
#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <string>
#include <vector>

#include "backends/opencl/device.hpp"
#include "ingot/builder/builder.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "ingot/network/static/network.hpp"
#include "models/mobilenet_v2.hpp"
#include "models/resnet.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace runtime_test {

using namespace ingot;
using namespace testing;
namespace backend = ingot::detail::opencl;

namespace {

using Net = DynamicNetwork<OpenCl<>>;
using Floats = std::vector<float>;

constexpr void residual_block(Builder& graph) {
  auto x = input<float, Shape{1, 5, 7, 8}>(graph, "image");
  auto y = batch_norm(conv2d<{.filters = 8, .bias = false}>(x, "conv"), "norm");
  output(relu(y + x), "features");
}

constexpr const char* refuse_tanh(const Graph& graph, NodeId id) {
  return graph.is<Elementwise>(id) && graph.as<Elementwise>(id).op == Op::tanh ? "no tanh here" : nullptr;
}

constexpr void interrupted_chain(Builder& graph) {
  auto x = input<float, Shape{3, 8}>(graph, "features");
  output(relu(sigmoid(tanh(relu(dense<{.units = 4}>(x, "dense"))))));
}

cl::Buffer to_device(const Floats& values) {
  return {device_options().context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float),
          const_cast<float*>(values.data())};
}

Floats from_device(const cl::CommandQueue& queue, const cl::Buffer& buffer) {
  Floats values(buffer.getInfo<CL_MEM_SIZE>() / sizeof(float));
  REQUIRE(cl::copy(queue, buffer, values.begin(), values.end()) == CL_SUCCESS);
  return values;
}

/// Runs a case with every input and output in a device buffer, and checks that the inputs stay as they were.
void check_resident(const Case& given) {
  const Outputs expected = run_reference(given);
  Net net(Net::prepare(given.graph, given.weights, device_options()));
  auto& device = net.device<OpenCl<>>();
  std::vector<cl::Buffer> inputs;
  std::vector<cl::Buffer> outputs;
  for (int i = 0; i < net.input_count(); ++i) device.bind_input(i, inputs.emplace_back(to_device(given.inputs[i])));
  for (int i = 0; i < net.output_count(); ++i) {
    device.bind_output(i, outputs.emplace_back(to_device(Floats(expected[i].size(), -7))));
  }
  net.run();
  Outputs actual;
  for (const cl::Buffer& buffer : outputs) actual.push_back(from_device(device.queue(), buffer));
  CHECK(relative_error(actual, expected) < tolerance);
  for (int i = 0; i < net.input_count(); ++i) CHECK(from_device(device.queue(), inputs[i]) == given.inputs[i]);
}

Case negation() {
  CaseBuilder builder(1);
  return builder.finish({builder.add(Elementwise{Op::negate}, {builder.input({4})})});
}

}  // namespace

TEST_CASE("conv, batch norm, add and relu are one launch") {
  using Typed = Network<residual_block, OpenCl<>>;
  static_assert(Typed::plan.count("conv2d+add+relu") == 1);
  const Case given = case_of(record(residual_block));
  Typed net(Typed::prepare(given.weights, device_options()));
  CHECK(net.device<OpenCl<>>().launches().size() == 1);
  std::ranges::copy(given.inputs[0], net.input<0>().begin());
  net.run();
  CHECK(relative_error({{net.output<0>().begin(), net.output<0>().end()}}, run_reference(given)) < tolerance);

  const Profile profile = net.profile(3);
  REQUIRE(profile.steps.size() == 3);
  CHECK(profile.steps[1].kernel == "opencl convolution");
  CHECK(profile.steps[1].seconds > 0);
}

TEST_CASE("a long chain with many operands is one launch, and a reshape is none", "[kernels]") {
  CaseBuilder builder(2);
  NodeId x = builder.add(Pool2d{.kernel = 2}, {builder.input({2, 6, 6, 5})});
  for (const Shape& shape : {Shape{5}, Shape{2, 1, 1, 5}, Shape{3, 1}, Shape{}, Shape{2, 3, 3, 5}, Shape{3, 1, 1}}) {
    x = builder.add(Elementwise{Op::abs}, {builder.add(Elementwise{Op::subtract}, {builder.input(shape), x})});
  }
  const Case given = builder.finish({builder.add(Reshape{{2, 45}}, {x})});
  CHECK(Net(Net::prepare(given.graph, {}, device_options())).device<OpenCl<>>().launches().size() == 1);
  check_resident(given);
}

TEST_CASE("ResNet and MobileNet never leave the device") {
  for (const Graph& graph : {record(models::resnet18<>), record(models::mobilenet_v2<>)}) {
    const Plan plan = Net::make_plan(graph);
    CHECK(plan.steps_on("opencl") == plan.steps());
    CHECK(plan.count("copy") == 2);
    CHECK(plan.arena.bytes == 0);
  }
}

TEST_CASE("a refused layer falls back between two copies, and no chain is fused across it") {
  using Typed = Network<interrupted_chain, OpenCl<refuse_tanh>>;
  static_assert(Typed::plan.count("dense+relu") == 1 && Typed::plan.count("sigmoid+relu") == 1);
  static_assert(Typed::plan.count("copy") == 4 && Typed::plan.steps_on("reference") == 1);
  CHECK_THAT(table_of(Typed::plan), contains("not on opencl: no tanh here"));
  const Case given = case_of(record(interrupted_chain));
  CHECK(relative_error(run_static<Typed>(given, {}, device_options()), run_reference(given)) < tolerance);
}

TEST_CASE("a user's own layer is refused with a reason") {
  static constexpr CustomFunctions functions{
      .kind = "mine", .infer = [](const Custom&, InputInfos inputs) -> Inferred { return inputs[0]; }};
  Graph graph;
  graph.add_output(graph.add(Custom{&functions}, {graph.add_input({.shape = {4}})}));
  CHECK_THAT(table_of(Net::make_plan(graph)), contains("not on opencl: it has no kernel for this layer"));
}

TEST_CASE("a run on the user's queue and buffers returns before the device starts") {
  const Case given = case_of(record(residual_block));
  const cl::CommandQueue queue(device_options().context);
  Net net(Net::prepare(given.graph, given.weights,
                       opencl::Options{.queue = queue, .cache_directory = "", .tuning_file = ""}));
  auto& device = net.device<OpenCl<>>();
  CHECK(device.queue()() == queue());
  const cl::Buffer output = to_device(Floats(given.inputs[0].size()));
  device.bind_input("image", to_device(given.inputs[0]));
  device.bind_output("features", output);

  // The queue is held shut, so `enqueue` would never return if it waited.
  cl::UserEvent gate(device.context());
  const std::vector<cl::Event> gates{gate};
  queue.enqueueBarrierWithWaitList(&gates);
  CHECK(net.enqueue() == Status::ok);
  gate.setStatus(CL_COMPLETE);
  const Outputs expected = run_reference(given);
  CHECK(relative_error({from_device(queue, output)}, expected) < tolerance);
  CHECK(std::ranges::count(net.output(0), 0.F) == std::ssize(expected[0]));
  CHECK(net.profile(1).steps[1].seconds > 0);  // Although the user's queue does not profile.

  device.bind_output(0, {});
  device.set_queue(cl::CommandQueue(device.context()));
  net.run();
  CHECK(relative_error({{net.output(0).begin(), net.output(0).end()}}, expected) < tolerance);
}

TEST_CASE("bound buffers work where the plan computes in place, or makes slices and concats views", "[kernels]") {
  CaseBuilder builder(3);
  const NodeId x = builder.input({4, 32});
  const NodeId y = builder.input({2, 32});
  const NodeId half = builder.add(slice_along({4, 32}, 0, 2, 2), {builder.add(Elementwise{Op::negate}, {x})});
  const NodeId part = builder.add(Elementwise{Op::abs}, {half});
  const NodeId joined = builder.add(Concat{0}, {y, part});
  check_resident(builder.finish({builder.add(Elementwise{Op::negate}, {joined}), part, half}));
}

TEST_CASE("sub-buffers can be bound, and their overlaps are known") {
  const Case given = negation();
  Net net(Net::prepare(given.graph, {}, device_options()));
  auto& device = net.device<OpenCl<>>();
  const std::size_t unit = device.device().getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8;
  cl::Buffer whole = to_device(Floats(unit, 3));
  const auto part = [&](std::size_t first, std::size_t count) {
    const cl_buffer_region region{first * unit, count * unit};
    return whole.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
  };
  device.bind_input(0, part(0, 2));
  CHECK((backend::overlap(part(0, 2), part(1, 2)) && backend::overlap(part(0, 2), whole)));
  CHECK(!backend::overlap(part(0, 2), part(2, 1)));
  const cl::Buffer output = part(2, 1);
  device.bind_output(0, output);
  net.run();
  const Floats values = from_device(device.queue(), output);
  CHECK(Floats(values.begin(), values.begin() + 5) == Floats{-3, -3, -3, -3, 3});
}

TEST_CASE("no kernel reads a write-only buffer, or moves vectors in host memory that is not aligned", "[kernels]") {
  CaseBuilder builder(5);
  const NodeId negated = builder.add(Elementwise{Op::negate}, {builder.input({8})});
  const Case given = builder.finish({negated, builder.add(Softmax{}, {negated})});
  Net net(Net::prepare(given.graph, {}, device_options()));
  auto& device = net.device<OpenCl<>>();
  alignas(64) std::array<float, 9> memory{};
  std::ranges::copy(given.inputs[0], &memory[1]);
  const cl::Buffer unaligned(device.context(), CL_MEM_USE_HOST_PTR, 8 * sizeof(float), &memory[1]);
  CHECK(!backend::is_aligned(unaligned, 0));
  device.bind_input(0, unaligned);
  const cl::Buffer output(device.context(), CL_MEM_WRITE_ONLY, 32);
  device.bind_output(0, output);
  net.run();
  const Outputs actual{from_device(device.queue(), output), {net.output(1).begin(), net.output(1).end()}};
  CHECK(relative_error(actual, run_reference(given)) < tolerance);
}

TEST_CASE("inputs and outputs may share buffers, on the device and on the host", "[kernels]") {
  CaseBuilder builder(6);
  const NodeId left = builder.input({32, 32});
  const NodeId right = builder.input({32, 32});
  const NodeId product = builder.add(MatMul{}, {left, left});
  const Case given = builder.finish({product, builder.add(MatMul{}, {right, left})});
  const Outputs expected = run_reference(given);
  for (const int first : {0, 1}) {
    Net net(Net::prepare(given.graph, {}, device_options()));
    Outputs on_host = given.inputs;
    for (const int i : {0, 1}) net.bind_input(i, on_host[i]), net.bind_output(i, on_host[i ^ first]);
    REQUIRE(net.run() == Status::ok);
    CHECK(relative_error({on_host[first], on_host[1 - first]}, expected) < tolerance);

    auto& device = net.device<OpenCl<>>();
    const cl::Buffer buffers[] = {to_device(given.inputs[0]), to_device(given.inputs[1])};
    for (const int i : {0, 1}) device.bind_input(i, buffers[i]), device.bind_output(i, buffers[i ^ first]);
    REQUIRE(net.run() == Status::ok);
    const Outputs actual{from_device(device.queue(), buffers[first]), from_device(device.queue(), buffers[1 - first])};
    CHECK(relative_error(actual, expected) < tolerance);
    CHECK_THROWS_WITH(device.bind_output(1, buffers[first]), contains("overlaps that of output 0"));
  }
}

TEST_CASE("a failed run leaves NaN in an output on the device", "[kernels]") {
  Graph graph;
  const NodeId table = graph.add_input({.shape = {4}});
  graph.add_output(graph.add(Gather{}, {table, graph.add_input({ElementType::i32, {2}})}));
  Net net(Net::prepare(graph, {}, device_options()));
  auto& device = net.device<OpenCl<>>();
  const cl::Buffer output = to_device(Floats(2));
  device.bind_output(0, output);
  net.input<std::int32_t>(1)[1] = 4;
  REQUIRE(net.run() == Status::invalid_data);
  CHECK(std::isnan(from_device(device.queue(), output)[0]));
}

TEST_CASE("a buffer or queue that cannot work is refused") {
  const Case given = negation();
  Net net(Net::prepare(given.graph, {}, device_options()));
  auto& device = net.device<OpenCl<>>();
  const cl::Buffer buffer = to_device(Floats(4));
  const cl::Context other(device.device());
  CHECK_THROWS_WITH(device.bind_input(0, to_device(Floats(3))), contains("needs 16 bytes, but the buffer has 12"));
  CHECK_THROWS_WITH(device.bind_input(1, buffer), contains("there is no input 1"));
  CHECK_THROWS_WITH(device.bind_output("scores", buffer), contains("there is no output named 'scores'"));
  CHECK_THROWS_WITH(device.bind_input(0, {other, CL_MEM_READ_WRITE, 16}), contains("another OpenCL context"));
  CHECK_THROWS_WITH(device.bind_output(0, {device.context(), CL_MEM_READ_ONLY, 16}), contains("is read-only"));
  CHECK_THROWS_WITH(device.set_queue(cl::CommandQueue(other)), contains("another context"));
  CHECK_THROWS_WITH(device.set_queue(cl::CommandQueue(device.context(), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)),
                    contains("in-order"));

  Graph on_host;
  on_host.add_output(on_host.add(Elementwise{Op::tanh}, {on_host.add_input({.shape = {4}})}));
  using Refusing = DynamicNetwork<OpenCl<refuse_tanh>>;
  Refusing refusing(Refusing::prepare(on_host, {}, device_options()));
  CHECK_THROWS_WITH(refusing.device<OpenCl<refuse_tanh>>().bind_input(0, buffer), contains("tanh on reference"));
}

TEST_CASE("a missing device, a failed allocation and a failed build are explained") {
  const std::string name = opencl::devices().at(0).getInfo<CL_DEVICE_NAME>();
  CHECK(opencl::find_device("0")() == opencl::devices()[0]());
  CHECK(opencl::find_device(name.substr(1))() == opencl::devices()[0]());
  CHECK_THROWS_WITH(opencl::find_device("abacus"), contains("no OpenCL device matches \"abacus\"") && contains(name));
  CHECK_THROWS_WITH(opencl::find_device("80"), contains("no OpenCL device matches"));

  backend::Target target = backend::open_target(device_options());
  CHECK_THROWS_WITH(target.allocate(std::size_t{1} << 50, "activations"),
                    contains("could not allocate 1125899906842624 bytes for activations"));
  CHECK_THROWS_WITH(target.programs.get({"kernel void broken() { misspelt_name(); misspelt_value += 1; }", ""}),
                    contains("build log") && contains("misspelt_value"));

  opencl::Options options = device_options();
  options.configuration = opencl::Configuration{.n0 = 3};
  CHECK_THROWS_WITH(Net::prepare(negation().graph, {}, options), contains("n0 must be a power of two"));
}

TEST_CASE("equal layers share a program, and instances share it too, on any threads") {
  CaseBuilder builder(4);
  NodeId x = builder.input({2, 8});
  for (int layer = 0; layer < 3; ++layer) x = builder.add(Elementwise{Op::relu}, {builder.add(Dense{8}, x)});
  const Case given = builder.finish({x});
  const auto packed = Net::prepare(given.graph, given.weights, device_options());
  Net first(packed);
  Net second(packed);
  CHECK(first.device<OpenCl<>>().launches().size() == 3);
  const int probes = backend::open_target(device_options()).programs.statistics().compiled;
  CHECK(second.device<OpenCl<>>().build_statistics().compiled == probes + 1);
  std::ranges::copy(given.inputs[0], first.input(0).begin());
  first.enqueue();
  second.run();
  first.wait();
  CHECK(relative_error({{first.output(0).begin(), first.output(0).end()}}, run_reference(given)) < tolerance);

  // Each has kernel objects of its own, whose arguments no other thread sets.
  const auto run_bound = [&] {
    Net net(packed);
    for (int run = 0; run < 20; ++run) {
      net.device<OpenCl<>>().bind_input(0, to_device(given.inputs[0]));
      net.run();
    }
    return Outputs{{net.output(0).begin(), net.output(0).end()}};
  };
  auto other = std::async(std::launch::async, run_bound);
  CHECK(relative_error(run_bound(), run_reference(given)) < tolerance);
  CHECK(relative_error(other.get(), run_reference(given)) < tolerance);
}

}  // namespace runtime_test
