// The kernels of decoders and recurrent networks, against the reference.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <future>
#include <limits>
#include <vector>

#include "backends/opencl/forced.hpp"
#include "backends/opencl/pretence.hpp"
#include "ingot/graph/composites/attention.hpp"
#include "ingot/graph/composites/norms.hpp"
#include "support/catch.hpp"
#include "support/random_blocks.hpp"
#include "support/run_tensors.hpp"

namespace language_test {

namespace {

using namespace ingot;
using namespace testing;

Outputs floats_of(const Tensors& tensors) {
  Outputs all;
  for (const TensorData& one : tensors) all.emplace_back(one.values().begin(), one.values().end());
  return all;
}

/// Work groups are shaped by the device's type.
DeviceNet network_on(cl_device_type type, const Case& given, Precision precision = Precision::f32) {
  const Pretence kind(CL_DEVICE_TYPE, type);
  return DeviceNet(DeviceNet::prepare(given.graph, given.weights, forced::options_for(precision)));
}

Tensors inputs_of(const Case& given) {
  Tensors inputs;
  for (int i = 0; i < given.graph.input_count(); ++i)
    inputs.emplace_back(given.graph.shape(given.graph.inputs[i].node), given.inputs[i]);
  return inputs;
}

Value blocks_dense(CaseBuilder& builder, Value x, int units, BlockType type, bool bias = false) {
  const Value matrix{x.graph, random_blocks(builder, type, units, x.shape()[-1], false)};
  return bias ? x.then(Dense{units}, matrix, Value{x.graph, builder.constant({units})})
              : x.then(Dense{units, false}, matrix);
}

TEST_CASE("products and gathers read every type of block", "[kernels]") {
  for (const BlockType type : block_types()) {
    CAPTURE(detail::traits_of(type).name);
    const int seed = static_cast<int>(type);
    const int depth = std::max(96, 2 * detail::traits_of(type).values);
    CaseBuilder builder(seed);
    const NodeId indices = builder.graph().add_input({ElementType::i64, {1 + seed % 6}});
    const NodeId rows = builder.add(Gather{}, {random_blocks(builder, type, 11, depth, false), indices});
    const Value product = blocks_dense(builder, {&builder.graph(), rows}, 13, type, seed % 2 == 0);
    const Case given = builder.finish({rows, product.map(Op::tanh).id});
    std::vector<std::int64_t> picks{10, 0, -3, 4, 9, 1};
    picks.resize(1 + seed % 6);
    const Tensors inputs{TensorData({1 + seed % 6}, picks)};
    DeviceNet net = network_on(seed % 3 == 2 ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU, given);
    CHECK(net.plan().count("block_rows") + net.plan().count("block_dense+tanh") == 2);
    CHECK(relative_error(floats_of(run_instance(net, inputs)),
                         floats_of(run_reference(Model{given.graph, given.weights}, inputs))) < tolerance);
    net.input<std::int64_t>(0)[0] = 11;
    CHECK(net.run() == Status::invalid_data);
  }
}

/// For any tokens of this number, which may be a range.
Case decoder_layer(CaseBuilder& builder, Extent tokens, int capacity) {
  Graph& graph = builder.graph();
  const auto norm = [&](Value x) {
    return x.then(LayerNorm{1e-5F, -1, false, Statistic::rms}, Value{&graph, builder.constant({64})});
  };
  Value x{&graph, graph.add_input({.shape = {1, tokens, 64}})};
  tokens = x.shape().at(1);
  const Value cosines{&graph, graph.add_input({.shape = {1, tokens, 8}})};
  const Value sines{&graph, graph.add_input({.shape = {1, tokens, 8}})};
  Value y = norm(x);
  const auto heads = [&](int count, BlockType type, bool bias) {
    return blocks_dense(builder, y, 16 * count, type, bias).reshaped({1, tokens, count, 16});
  };
  const Value queries = heads(4, BlockType::q4_0, false).then(Rotary{true}, cosines, sines);
  const Value keys = heads(2, BlockType::q5_1, true).then(Rotary{true}, cosines, sines);
  const Value values = heads(2, BlockType::q8_0, false);
  y = queries.then(Attention{.causal = true, .capacity = capacity, .cache_type = ElementType::f32}, keys, values);
  x = x + blocks_dense(builder, y.reshaped({1, tokens, 64}), 64, BlockType::q4_0);
  y = norm(x);
  const Value gate = blocks_dense(builder, y, 32, BlockType::q4_0, true).map(Op::silu);
  y = gate * blocks_dense(builder, y, 32, BlockType::q4_1);
  return builder.finish({(x + blocks_dense(builder, y, 64, BlockType::q4_0)).id});
}

/// Runs both on the same new tokens.
double error_on_tokens(DeviceNet& net, DynamicNetwork<Reference>& reference, CaseBuilder& builder, int tokens) {
  Tensors inputs;
  for (int i = 0; i < net.input_count(); ++i) {
    const Shape shape{1, tokens, i == 0 ? 64 : 8};
    inputs.emplace_back(shape, builder.values(shape.size()));
    net.resize_input(i, shape);
    reference.resize_input(i, shape);
  }
  return relative_error(floats_of(run_instance(net, inputs)), floats_of(run_instance(reference, inputs)));
}

int count_of(DeviceNet& net, const char* kernel) {
  return static_cast<int>(std::ranges::count(net.device<OpenCl<>>().launches(), kernel, &opencl::LaunchInfo::kernel));
}

/// Off NVIDIA, launches are merged only on a CPU that is made to stand in for tensor cores.
DeviceNet merging_network(const Case& given) {
  const Pretence kind(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_CPU});
  const Pretence units(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{8});
  return DeviceNet(DeviceNet::prepare(given.graph, given.weights, forced::options_for(Precision::f32, forced::warp)));
}

// Oclgrind takes every exchange between groups for a race, so it builds these kernels and does not run them.
TEST_CASE("a token's steps from attention on are merged into one launch", "[kernels]") {
  CaseBuilder builder(1);
  DeviceNet net = merging_network(decoder_layer(builder, 1, 4));
  CHECK(count_of(net, "merged") == 1);
  CHECK(net.device<OpenCl<>>().launches().size() == 2);
}

TEST_CASE("merged launches take turns with a prompt's, share out a long cache, and run side by side", "[probed]") {
  CaseBuilder builder(1);
  const Case given = decoder_layer(builder, up_to(140), 300);
  const bool is_gpu = device_options().device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_GPU;
  DeviceNet net = is_gpu ? network_on(CL_DEVICE_TYPE_GPU, given) : merging_network(given);
  const bool merges = !is_gpu || detail::opencl::open_target(device_options()).limits.tensor_cores;
  DynamicNetwork<Reference> reference(given.graph, given.weights);
  for (const int tokens : {1, 1, 3, 1, 122, 1, 1, 140, 1}) {
    CAPTURE(tokens);
    CHECK(error_on_tokens(net, reference, builder, tokens) < tolerance);
    CHECK(count_of(net, "merged") == (merges && tokens == 1 ? 1 : 0));
  }

  const Tensors inputs{TensorData({1, 1, 64}, builder.values(64)), TensorData({1, 1, 8}, builder.values(8)),
                       TensorData({1, 1, 8}, builder.values(8))};
  const auto generate = [&] {
    DeviceNet own(net.packed());
    for (int i = 0; i < own.input_count(); ++i) own.resize_input(i, inputs[i].shape());
    Tensors next = inputs;
    for (int token = 0; token < 40; ++token) next[0] = run_instance(own, next)[0];
    return floats_of(next);
  };
  const Outputs expected = generate();
  std::future<Outputs> other = std::async(std::launch::async, generate);
  CHECK(generate() == expected);
  CHECK(other.get() == expected);
}

TEST_CASE("a decoder's layer is at most five launches, and its cache stays on the device", "[kernels]") {
  for (const Precision precision : {Precision::f32, Precision::f16}) {
    CaseBuilder builder(1);
    const Case given = decoder_layer(builder, 1, 4);
    DeviceNet net = network_on(CL_DEVICE_TYPE_GPU, given, precision);
    DynamicNetwork<Reference> reference(given.graph, given.weights);
    CHECK(net.device<OpenCl<>>().launches().size() == (count_of(net, "merged") == 1 ? 2 : 5));
    CHECK(net.plan().count("copy") == 5);  // The three inputs, the length and the output.
    const auto check_next = [&] {
      CHECK(error_on_tokens(net, reference, builder, 1) < (precision == Precision::f32 ? tolerance : half_tolerance));
    };
    for (int token = 0; token < 4; ++token) check_next();
    CHECK(net.run() == Status::cache_full);
    for (Status status : {net.roll_back(2), reference.roll_back(2)}) CHECK(status == Status::ok);

    // Each goes on from the other's state.
    std::vector<std::byte> ours(net.state_bytes());
    std::vector<std::byte> theirs(reference.state_bytes());
    REQUIRE(net.save_state(ours) == Status::ok);
    REQUIRE(reference.save_state(theirs) == Status::ok);
    net = DeviceNet(net.packed());
    REQUIRE(net.restore_state(theirs) == Status::ok);
    REQUIRE(reference.restore_state(ours) == Status::ok);
    check_next();
  }
}

TEST_CASE("attention with a cache takes any heads, windows and pieces", "[kernels]") {
  struct Sample {
    Shape queries;
    int key_heads = 1;
    int pairs = 0;
    Attention layer = {};
    cl_device_type device = CL_DEVICE_TYPE_GPU;
  };
  for (const auto& [shape, key_heads, pairs, layer, device] :
       {Sample{{2, 3, 2, 6}, 1, 2, {.causal = true, .window = 4, .capacity = 6}},
        Sample{{1, 1, 9, 20}, 1, 0, {.causal = true, .scale = 2, .capacity = 2, .cache_type = ElementType::f32}},
        Sample{{2, 1, 2, 24}, 1, 4, {.causal = true, .window = 290, .capacity = 300}},
        Sample{{1, 19, 2, 136}, 2, 68, {.capacity = 38, .cache_type = ElementType::f32}, CL_DEVICE_TYPE_CPU}}) {
    CAPTURE(shape[3]);
    CaseBuilder builder(1);
    const auto input = [&](const Shape& own) { return Value{&builder.graph(), builder.input(own)}; };
    Value operands[] = {input(shape), input({shape[0], shape[1], key_heads, shape[3]}),
                        input({shape[0], shape[1], key_heads, shape[3]})};
    if (pairs > 0) {
      const Value cosines = input({1, shape[1], pairs});
      const Value sines = input({1, shape[1], pairs});
      for (const int i : {0, 1}) operands[i] = operands[i].then(Rotary{}, cosines, sines);
    }
    const Case given = builder.finish({operands[0].then(layer, operands[1], operands[2]).map(Op::negate).id});
    const Pretence units(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{4});
    DeviceNet net = network_on(device, given);
    DynamicNetwork<Reference> reference(given.graph, given.weights);
    Tensors inputs = inputs_of(given);
    for (int piece = 0; piece < 2; ++piece) {
      // A turned key may round to the other half.
      CHECK(relative_error(floats_of(run_instance(net, inputs)), floats_of(run_instance(reference, inputs))) <
            (layer.cache_type == ElementType::f32 ? tolerance : 0x1p-11));
      for (TensorData& one : inputs) one = TensorData(one.shape(), builder.values(one.shape().size()));
    }
  }
}

TEST_CASE("heads are turned, and shared ones are read in place", "[kernels]") {
  CaseBuilder builder(1);
  const auto input = [&](const Shape& own) { return Value{&builder.graph(), builder.input(own)}; };
  const Value queries = input({2, 3, 6, 8}).then(Rotary{true}, input({2, 3, 3}), input({2, 3, 3}));
  const Value keys = input({2, 5, 2, 8});
  const Case given = builder.finish({queries.then(Attention{}, keys, keys).id});
  CHECK(forced::error_of(given, device_options(), 2) < tolerance);
}

TEST_CASE("the best values of each line come in the reference's order", "[kernels]") {
  for (const TopIndices layer : {TopIndices{7, 1}, TopIndices{300, 1, true, true}, TopIndices{2, -1, false, true}}) {
    CaseBuilder builder(1);
    const NodeId x = builder.input({1, 300, 2});
    const NodeId indices = builder.add(layer, {x});
    Case given = builder.finish({indices, builder.add(GatherElements{layer.axis}, {x, indices})});
    for (float& value : given.inputs[0]) value = std::round(value * 20) / 8;  // Many are equal, and some -0.
    given.inputs[0][9] = std::numeric_limits<float>::quiet_NaN();
    given.inputs[0][30] = -std::numeric_limits<float>::infinity();
    DeviceNet net = network_on(CL_DEVICE_TYPE_GPU, given);
    CHECK(net.plan().steps_on("reference") == 0);
    const Tensors actual = run_instance(net, inputs_of(given));
    const Tensors expected = run_reference(Model{given.graph}, inputs_of(given));
    for (const int i : {0, 1}) CHECK(std::ranges::equal(actual[i].bytes(), expected[i].bytes()));
  }
}

TEST_CASE("every recurrent cell is one launch", "[kernels]") {
  for (const Recurrence layer :
       {Recurrence{Cell::rnn, true, false, {}, {Op::relu}, 0.9F}, Recurrence{Cell::gru, false, true},
        Recurrence{Cell::gru_reset_after, true, true}, Recurrence{.cell_limit = 0.5F},
        Recurrence{Cell::peephole_lstm, false, true, {Op::hard_sigmoid, 0.2F, 0.5F}, {Op::tanh}, 1.5F}}) {
    CAPTURE(layer.cell);
    constexpr int units = 7;
    CaseBuilder builder(1);
    std::vector<NodeId> from{builder.input({4, 2, layer.gates() * units}),
                             builder.constant({layer.gates() * units, units}),
                             builder.input({layer.states(), 2, units})};
    if (layer.has_extra()) from.push_back(builder.constant(layer.is_lstm() ? Shape{3, units} : Shape{units}));
    if (layer.has_lengths) from.push_back(builder.stored(TensorData({2}, std::vector<std::int64_t>{2, 4})));
    const Case given = builder.finish({builder.graph().add(layer, from)});
    DeviceNet net = network_on(layer.reverse ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU, given);
    CHECK(net.device<OpenCl<>>().launches().size() == 1);
    CHECK(relative_error(floats_of(run_instance(net, inputs_of(given))), run_reference(given)) < tolerance);
  }
}

}  // namespace

}  // namespace language_test
