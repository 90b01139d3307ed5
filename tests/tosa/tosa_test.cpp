// Writing and reading TOSA, with no outside tool. check_with_arm_tools.py judges the same cases by Arm's model.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <set>
#include <string>

#include "ingot/builder/builder.hpp"
#include "ingot/builder/indexing.hpp"
#include "ingot/formats/npy.hpp"
#include "ingot/formats/tosa/reader.hpp"
#include "ingot/formats/tosa/writer.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "tosa/cases.hpp"

namespace tosa_test {

using namespace ingot;
using namespace testing;
using detail::reference::load_real;
using detail::tosa::Block;
using detail::tosa::Code;
using enum ElementType;

namespace {

/// Whether it is refused for an i64 result. Any other error goes on to fail the test.
bool may_pass_32_bits(const Model& model) {
  if (model.graph[model.graph.outputs[0].node].info.type != i64) return false;
  try {
    to_tosa(model.graph, model.weights);
    return false;
  } catch (const Error& error) {
    return std::string(error.what()).find("may not fit 32 bits") != std::string::npos;
  }
}

const std::vector<TosaCase>& mapped_cases() {
  static const std::vector<TosaCase> cases = [] {
    std::vector<TosaCase> all = tosa_cases();
    std::erase_if(all, [](const TosaCase& given) {
      return tosa_refusals(given.model.graph).size() > 0 || may_pass_32_bits(given.model);
    });
    return all;
  }();
  return cases;
}

TensorData as_type(const TensorData& tensor, ElementType type) {
  if (tensor.info().type == type) return tensor;
  TensorData result({type, tensor.shape()});
  const TensorRef source = tensor.ref();
  detail::reference::evaluate(Cast{type}, {&source, 1}, result.output_ref());
  return result;
}

/// i64 becomes i32 in the file. A u8 input that nothing reads comes back as i8.
Tensors inputs_for(const Graph& graph, Tensors inputs) {
  for (int i = 0; i < graph.inputs.size(); ++i) inputs[i] = as_type(inputs[i], graph[graph.inputs[i].node].info.type);
  return inputs;
}

/// Empty if reals agree within 1e-4, and integers within `steps`.
std::string disagreement(const TensorData& actual, const TensorData& expected, int steps) {
  const ElementType type = expected.info().type;
  if (actual.info() != TensorInfo{type == i64 ? i32 : type, expected.shape()}) return to_name(actual.info()).str();
  for (std::int64_t i = 0; i < expected.shape().size(); ++i) {
    const double got = load_real(actual.ref(), i);
    const double wanted = load_real(expected.ref(), i);
    const double allowed = is_real(type) ? 1e-4 * (std::abs(wanted) + 0.1) : steps;
    if (std::isfinite(wanted) ? std::abs(got - wanted) <= allowed
                              : got == wanted || (std::isnan(got) && std::isnan(wanted)))
      continue;
    return "element " + std::to_string(i) + " is " + std::to_string(got) + ", not " + std::to_string(wanted);
  }
  return "";
}

int count_of(const Block& block, Code code) {
  return static_cast<int>(std::ranges::count(block.operations, code, &detail::tosa::Operation::code));
}

constexpr void small_network(Builder& builder) {
  const auto image = input<float, Shape{1, 8, 8, 3}>(builder, "image");
  const auto features = relu(conv2d<{.filters = 4, .kernel = 3, .stride = 2}>(image, "conv"));
  top_indices<{.count = 2}>(features);  // No output needs it.
  output(softmax(dense<{.units = 5}>(reshape<Shape{1, -1}>(features), "classes")), "scores");
}

constexpr void sorting(Builder& builder) {
  const auto x = input<float, Shape{5}>(builder);
  output(add_layer<TopIndices{.count = 2}>(builder, "best two", x));
}

static_assert(maps_to_tosa<small_network>);
static_assert(!maps_to_tosa<sorting>);

/// The file of an 8-bit convolution, whose output is added to its input.
std::string residual_file() {
  Model model;
  Graph& graph = model.graph;
  const NodeId x = graph.add_input({i8, {1, 4, 4, 2}}, "x");
  const auto fill = [&](const Shape& shape, double value, ElementType type) {
    return graph.add(Fill{shape, value, type}, {});
  };
  const NodeId zero = fill({}, -3, i8);
  const NodeId fine = fill({}, 0.013, f32);
  const NodeId coarse = fill({}, 0.21, f32);
  const Quantised conv{Conv2d{.filters = 2, .kernel = 3, .padding = same}, 0};
  const NodeId y =
      graph.add(conv, {x, fill({2, 3, 3, 2}, 5, i8), fill({2}, 70, i32), fine, zero, fine, zero, coarse, zero});
  graph.add_output(graph.add(Quantised{Elementwise{Op::add}}, {x, y, fine, zero, coarse, zero, coarse, zero}), "y");
  return to_tosa(graph);
}

}  // namespace

TEST_CASE("a graph that is written as TOSA and read back gives the same outputs") {
  std::set<std::string> kinds;
  for (const TosaCase& given : mapped_cases()) {
    INFO(given.name << ", case " << &given - mapped_cases().data());
    const Model read = read_tosa(to_tosa(given.model.graph, given.model.weights));
    const Tensors expected = run_reference(given.model, given.inputs);
    const Tensors actual = run_reference(read, inputs_for(read.graph, given.inputs));
    REQUIRE(actual.size() == expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) CHECK(disagreement(actual[i], expected[i], given.steps) == "");
    for (const Node& node : given.model.graph.nodes) kinds.insert(kind_of(node.layer));
  }
  CHECK(kinds.size() > 90);
}

TEST_CASE("write the cases into the folder TOSA_CASES", "[.]") {
  const char* root = std::getenv("TOSA_CASES");
  REQUIRE(root != nullptr);
  for (int index = 0; const TosaCase& given : mapped_cases()) {
    const auto folder = std::filesystem::path(root) / (std::to_string(index++) + " " + given.name);
    save_tosa(folder / "model.tosa", given.model.graph, given.model.weights);
    std::ofstream(folder / "steps") << given.steps;
    const auto save = [&](const std::string& stem, const Tensors& tensors) {
      for (std::size_t i = 0; i < tensors.size(); ++i) {
        const TensorData& tensor = tensors[i];  // NumPy has no bf16.
        save_npy(folder / (stem + std::to_string(i) + (tensor.info().type == bf16 ? ".bf16" : "") + ".npy"),
                 as_type(tensor, tensor.info().type == bf16 ? f32 : tensor.info().type).ref());
      }
    };
    const Model read = read_tosa(to_tosa(given.model.graph, given.model.weights));
    const Tensors inputs = inputs_for(read.graph, given.inputs);
    save("input_", inputs);
    save("output_", run_reference(given.model, given.inputs));
    save("read_back_", run_reference(read, inputs));
  }
}

TEST_CASE("a typed graph is saved with the names of its inputs and outputs") {
  const Case given = case_of(record(small_network));
  const std::filesystem::path file = "tosa_test/small network.tosa";
  save_tosa<small_network>(file, given.weights);
  std::ifstream stream(file, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(stream), {});
  std::filesystem::remove_all(file.parent_path());
  const Model read = read_tosa(bytes);
  CHECK(read.graph.find(read.graph.inputs, "image") == 0);
  CHECK(read.graph.find(read.graph.outputs, "scores") == 0);
  CHECK(count_of(detail::tosa::decode(bytes), Code::conv2d) == 2);
  const Tensors inputs{TensorData({1, 8, 8, 3}, given.inputs[0])};
  CHECK(disagreement(run_reference(read, inputs)[0], run_reference({given.graph, given.weights}, inputs)[0], 0) == "");
}

TEST_CASE("inputs, constants and repeats can be outputs, under names that clash") {
  Graph graph;
  const NodeId x = graph.add_input({f32, {2}}, "x");
  const NodeId y = graph.add(Elementwise{Op::abs}, {x}, "x");
  for (const NodeId id : {x, y, y, graph.add(Fill{{2}, 7}, {})}) graph.add_output(id, "x");
  const Tensors outputs = run_reference(read_tosa(to_tosa(graph)), {TensorData({2}, std::vector{-1.0F, 2.0F})});
  std::vector<float> firsts;
  for (const TensorData& result : outputs) firsts.push_back(result.values()[0]);
  CHECK(firsts == std::vector<float>{-1, 1, 1, 7});
}

TEST_CASE("one error names each layer that has no mapping") {
  Graph graph = record(sorting);
  graph.add_output(graph.add(Elementwise{Op::exp}, {graph.add_input({f64, {2}})}, "precise"));
  const NodeId byte = graph.add_input({i8, {}});
  const NodeId scale = graph.add_input({f32, {}});
  graph.add_output(graph.add(Quantised{Requantise{}}, {byte, scale, byte, scale, byte}, "dynamic"));
  CHECK_THROWS_WITH(to_tosa(graph), contains("top_indices 'best two': TOSA cannot sort") &&
                                        contains("exp 'precise': TOSA has no f64") &&
                                        contains("requantise 'dynamic': its scales and zero points must be constant"));
  CHECK_THROWS_WITH(to_tosa(record(small_network)), contains("'conv.weight' is missing"));

  Graph wide;
  wide.add_output(
      wide.add(Elementwise{Op::add}, {wide.add_input({i64, {}}), wide.add(Fill{{}, 1e10, i64}, {}, "large")}));
  CHECK_THROWS_WITH(to_tosa(wide), contains("'large' holds 10000000000"));
}

TEST_CASE("an i64 value is written only where it is sure to fit 32 bits") {
  const auto write = [](ElementType type, const Layer& first, const Layer& second) {
    Graph graph;
    const NodeId x = graph.add(Cast{i64}, {graph.add(first, {graph.add_input({type, {3}})})}, "wide");
    graph.add_output(second.is<Elementwise>() ? graph.add(second, {x, x}, "result") : graph.add(second, {x}, "result"));
    return to_tosa(graph);
  };
  const Elementwise square{Op::multiply};
  for (const Layer& layer : std::vector<Layer>{square, Elementwise{Op::add}, Elementwise{Op::divide}, CumulativeSum{},
                                               Reduce{Reduction::sum, {0}}, Pad{{1}, {0}, 1e10F}}) {
    CHECK_THROWS_WITH(write(i32, Copy{}, layer), contains("'result'") && contains("may not fit 32 bits"));
  }
  CHECK_THROWS_WITH(write(f32, Copy{}, Copy{}), contains("'wide'") && contains("may not fit 32 bits"));
  CHECK_THROWS_WITH(write(f32, Elementwise{Op::clamp, 0, 46341}, square), contains("'result'"));
  const Model bounded = read_tosa(write(f32, Elementwise{Op::clamp, -46000, 9}, square));
  CHECK(disagreement(run_reference(bounded, {TensorData({3}, std::vector{-1e9F, 2.5F, 1e9F})})[0],
                     TensorData({3}, std::vector{2'116'000'000, 4, 81}), 0) == "");
}

TEST_CASE("what TOSA would leave unpredictable is refused with the cause") {
  Graph wide;
  wide.add_output(wide.add(Pool2d{.kernel = {9000, 1}, .stride = 1}.as(Pooling::average),
                           {wide.add_input({f32, {1, 9001, 1, 1}})}));
  CHECK_THROWS_WITH(to_tosa(wide), contains("kernel of 9000") && contains("level 8K"));

  Graph deep;
  const NodeId one = deep.add(Fill{{}, 1}, {});
  const NodeId zero = deep.add(Fill{{}, -128, i8}, {});
  deep.add_output(deep.add(
      Quantised{Dense{1, false}},
      {deep.add_input({i8, {1, 40'000}}), deep.add(Fill{{1, 40'000}, 127, i8}, {}), one, zero, one, zero, one, zero}));
  CHECK_THROWS_WITH(to_tosa(deep), contains("40000 products may not fit 32 bits"));
}

TEST_CASE("integer operators with their rescalings are read as quantised layers") {
  const std::string bytes = residual_file();
  const Block block = detail::tosa::decode(bytes);
  CHECK(count_of(block, Code::clamp) == 1);
  CHECK(count_of(block, Code::rescale) == 5);
  const Graph graph = read_tosa(bytes).graph;
  std::string layers;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph[id].constant) layers += std::string(graph.is<Quantised>(id) ? " q" : " ") + kind_of(graph[id].layer);
  }
  CHECK(layers == " input qconv2d qadd");
}

TEST_CASE("a batch that was only left open is written as 1, and other open extents and empty tensors are refused") {
  const auto doubled = [](bool is_batch, int length = 3) {
    Graph graph;
    const Extent rows = graph.open.symbol(0, max_elements, 1);
    graph.open.formulas.back().is_batch = is_batch;
    const NodeId x = graph.add_input({f32, {rows, 3}}, "x");
    const NodeId part = graph.add(Slice{{0, 0}, {rows, length}}, {x}, "part");
    graph.add_output(graph.add(Elementwise{Op::add}, {part, part}), "y");
    return graph;
  };
  CHECK(tosa_refusal(doubled(true), 1) == nullptr);
  const Graph read = read_tosa(to_tosa(doubled(true))).graph;
  CHECK(read.shape(read.outputs[0].node) == Shape{1, 3});
  CHECK(tosa_refusals(doubled(false)).str() ==
        "input 'x': it has an extent that is open until run time, and TOSA needs fixed shapes");
  CHECK_THROWS_WITH(to_tosa(doubled(true, 0)), contains("slice 'part': TOSA has no empty tensors"));
}

TEST_CASE("a file's open batch is read as 1, and its other open extents must be given") {
  Block block{.tensors = {{"x", {f32, {-1, 2}}}, {"y", {f32, {-1, -1}}}},
              .operations = {{Code::abs, {0}, {1}}},
              .inputs = {0},
              .outputs = {1}};
  CHECK(read_tosa(encode(block)).graph.shape(0) == Shape{1, 2});
  block.tensors[0].info.shape[1] = -1;
  CHECK(read_tosa(encode(block), {.input_shapes = {{4, 5}}}).graph.shape(0) == Shape{4, 5});
  CHECK_THROWS_WITH(read_tosa(encode(block)), contains("input 'x' is [1, ?], and TOSA needs fixed extents"));
}

TEST_CASE("operators may come in any order") {
  Block block = detail::tosa::decode(residual_file());
  std::ranges::reverse(block.operations);
  const Tensors inputs{TensorData({1, 4, 4, 2}, std::vector<std::int8_t>(32, 90))};
  CHECK(disagreement(run_reference(read_tosa(encode(block)), inputs)[0],
                     run_reference(read_tosa(residual_file()), inputs)[0], 0) == "");
}

TEST_CASE("a faulty file is refused with the cause") {
  const Block good = detail::tosa::decode(residual_file());
  const auto conv = [](Block& block) -> auto& { return block.operations.front(); };
  const auto operand = [](Block& block, int operation, int index) -> auto& {
    return block.tensors[block.operations[operation].inputs[index]];
  };
  const std::pair<const char*, std::function<void(Block&)>> faults[] = {
      {"FFT2D 'conv2d': unsupported operator", [&](Block& block) { conv(block).code = Code::fft2d; }},
      {"operator 200", [&](Block& block) { conv(block).code = Code{200}; }},
      {"the number of inputs is wrong", [&](Block& block) { conv(block).inputs.pop_back(); }},
      {"the padding must have 4 numbers", [&](Block& block) { conv(block).attributes.pad.pop_back(); }},
      {"must be at least 1", [&](Block& block) { conv(block).attributes.stride[0] = 0; }},
      {"is declared as i32[1, 4, 4, 2]", [&](Block& block) { conv(block).attributes.stride[0] = 2; }},
      {"form a cycle", [&](Block& block) { conv(block).inputs[0] = block.outputs[0]; }},
      {"is defined twice", [&](Block& block) { conv(block).outputs = block.outputs; }},
      {"nothing computes it", [&](Block& block) { operand(block, 0, 1).values = {}; }},
      {"shorter than its shape", [&](Block& block) { ++operand(block, 0, 1).info.shape[0]; }},
      {"two tensors are named 'x'", [&](Block& block) { operand(block, 0, 1).name = "x"; }},
      {"has element type 0", [&](Block& block) { operand(block, 0, 0).info.type = f64; }},
      {"a shift from 2 to 62", [&](Block& block) { operand(block, 1, 2).values.bytes()[0] = std::byte{63}; }},
      {"the rounding mode is unknown", [&](Block& block) { block.operations[1].attributes.rounding = {}; }},
      {"RESHAPE 'y': a tensor cannot be empty",
       [&](Block& block) {
         const auto list = [](const char* name, const std::vector<std::int64_t>& values) {
           const TensorData data({static_cast<int>(values.size())}, values);
           return detail::tosa::BlockTensor{name, data.info(), data, true};
         };
         block = {.tensors = {list("none", {}), list("shape", {1, 0, 1, 1}), {"y", {i64, {1, 0, 1, 1}}}},
                  .operations = {{Code::reshape, {0, 1}, {2}}},
                  .outputs = {2}};
       }},
      {"it has no output", [&](Block& block) { block.outputs.clear(); }}};
  for (const auto& [cause, damage] : faults) {
    Block block = detail::tosa::decode(encode(good));
    damage(block);
    CHECK_THROWS_WITH(read_tosa(encode(block)), contains(cause));
  }
  CHECK_THROWS_WITH(read_tosa("some text"), contains("not a TOSA file"));
}

TEST_CASE("a truncated or damaged file is read or refused, and nothing else") {
  const std::string good = residual_file();
  for (std::size_t size = 8; size + 8 < good.size(); size += 7) {
    CHECK_THROWS_WITH(read_tosa(good.substr(0, size)), contains("truncated"));
  }
  Random random(1);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string bytes = good;
    bytes[random.between(0, static_cast<int>(good.size()) - 1)] = static_cast<char>(random.between(0, 255));
    try {
      read_tosa(bytes);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

}  // namespace tosa_test
