// Quantised models: TFLite's against its reference kernels, and ONNX's against values worked out by hand.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include "ingot/formats/safetensors.hpp"
#include "onnx_check.hpp"
#include "support/random_quantised.hpp"
#include "support/single_layer.hpp"
#include "tflite_writer.hpp"

namespace quantised_test {

using namespace testing;

TEST_CASE("tflite: each 8-bit operator gives the bytes of TFLite's reference kernels") {
  const std::filesystem::path folder = INGOT_FORMATS_DATA;
  const ingot::Model model = compiled::load_model(folder / "quantised.tflite");
  const ingot::Weights stored = ingot::load_safetensors(folder / "quantised.safetensors");
  Tensors inputs;
  for (const ingot::Port& port : model.graph.inputs) inputs.push_back(stored.at(model.graph.text(port.name)));
  for (const Tensors& outputs : {run_reference(model, inputs), run_cpu(model, inputs)}) {
    REQUIRE(outputs.size() > 80);
    for (int i = 0; i < model.graph.outputs.size(); ++i) {
      const std::string name(model.graph.text(model.graph.outputs[i].name));
      CAPTURE(name);
      CHECK(differing_bytes({outputs[i]}, {stored.at(name)}) == 0);
    }
  }
  int in_float = 0;
  for (const ingot::Node& node : model.graph.nodes)
    in_float += !node.constant && node.info.type == ingot::ElementType::f32 ? 1 : 0;
  CHECK(in_float == 8);  // For each type QUANTIZE's input, DEQUANTIZE's output and the two sides of a comparison.
}

TEST_CASE("tflite: fused recurrent operators keep their state, and give LiteRT's second run") {
  const std::filesystem::path folder = INGOT_FORMATS_DATA;
  const ingot::Model model = compiled::load_model(folder / "recurrent.tflite");
  const ingot::Weights stored = ingot::load_safetensors(folder / "recurrent.safetensors");
  Tensors inputs;
  for (int i = 0; i < model.graph.input_count(); ++i)
    inputs.push_back(stored.at(model.graph.text(model.graph.inputs[i].name)));
  const std::vector<Tensors> runs = run_in_turn(model, {inputs, inputs});
  REQUIRE(runs[1].size() == 14);
  for (int i = 0; i < std::ssize(runs[1]); ++i) {
    const std::string name(model.graph.text(model.graph.outputs[i].name));
    const ingot::TensorData& expected = stored.at(name);
    CAPTURE(name);
    CHECK(differing_bytes({runs[0][i]}, {runs[1][i]}) > 0);
    if (expected.info().type == ingot::ElementType::i8) {
      CHECK(differing_bytes({runs[1][i]}, {expected}) == 0);
    } else {
      CHECK(std::ranges::equal(runs[1][i].values(), expected.values(),
                               [](float a, float b) { return std::abs(a - b) <= 1e-5F * (1 + std::abs(b)); }));
    }
  }
}

TEST_CASE("tflite: a dense layer rounds once, and bad quantisation is refused by name") {
  using namespace tflite_writer;
  Subgraph graph;
  const int x = graph.input({2, 1}, i8);
  const int weight = graph.add({.name = "kernel",
                                .type = i8,
                                .shape = {2, 1},
                                .data = "\x01\x01",
                                .scales = {0.375F, 0.25F},
                                .zero_points = {0, 0}});
  const int y = graph.apply(code("FULLY_CONNECTED"), {x, weight, -1}, {}, i8);
  graph.outputs = {y};
  graph.tensors[x].scales = graph.tensors[y].scales = {1};
  // Rounding twice would take 9 * 0.375 to 3.5 and then 4, and 9 * 0.25 to 2.5 and then 3. Ties go away from zero.
  expect_equal(run_cpu(compiled::read_tflite(write({graph})), {tensor_of<std::int8_t>({2, 1}, {9, -10})})[0],
               tensor_of<std::int8_t>({2, 2}, {3, 2, -4, -3}));

  const auto refuses = [&graph](int tensor, const auto& change, const std::string& cause) {
    Subgraph broken = graph;
    change(broken.tensors[tensor]);
    CHECK_THROWS_WITH(compiled::read_tflite(write({broken})),
                      contains("'" + broken.tensors[tensor].name + "'") && contains(cause));
  };
  for (const float bad : {0.F, -1.F, std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity()}) {
    for (const int tensor : {x, weight, y}) {
      if (tensor == weight && bad == 0) continue;  // That is a dead channel.
      refuses(tensor, [bad](Tensor& own) { own.scales.back() = bad; }, "positive and finite");
    }
  }
  refuses(weight, [](Tensor& own) { own.scale_axis = 2; }, "along axis 2");
  refuses(weight, [](Tensor& own) { own.scales.push_back(1); }, "has 3");
  refuses(weight, [](Tensor& own) { own.zero_points.push_back(0); }, "has 3");
  refuses(y, [](Tensor& own) { own.zero_points = {128}; }, "zero point 128");
  refuses(x, [](Tensor& own) { own.scales = {}; }, "no scale");
}

namespace {

using onnx_writer::OnnxGraph;

/// Quantises and dequantises `x` on the grid `x + "s"`, `x + "z"`, which gives `x + "d"`.
void round_trip(OnnxGraph& graph, const std::string& x, float scale, int zero_point) {
  graph.weight(x + "s", {}, {scale})
      .initializer(onnx_writer::tensor(x + "z", onnx_writer::uint8, {}).integers(5, {zero_point}));
  graph.add("QuantizeLinear", {x, x + "s", x + "z"}, x + "q")
      .add("DequantizeLinear", {x + "q", x + "s", x + "z"}, x + "d");
}

/// Weights "w" of 1, 2, 3 and -4, in halves for the first output channel and in wholes for the second.
OnnxGraph with_weights(const onnx_writer::Integers& input, const onnx_writer::Integers& shape, int axis) {
  using namespace onnx_writer;
  OnnxGraph graph;
  round_trip(graph.input("x", input), "x", 0.5F, 100);
  graph.initializer(tensor("wq", int8, shape).integers(5, {1, 2, 3, -4})).weight("ws", {2}, {0.5F, 1});
  return graph.add("DequantizeLinear", {"wq", "ws"}, "w", {integer("axis", axis)}).weight("b", {2}, {0.25F, 1});
}

}  // namespace

TEST_CASE("ONNX's QDQ patterns collapse into integer layers", "[onnx]") {
  using namespace onnx_writer;
  const auto check = [](OnnxGraph graph, const std::string& layers, const Floats& x, const Expected& y) {
    round_trip(graph, "y", 1, 20);
    const ingot::Model model = compiled::read_onnx(graph.output("yd").model());
    CHECK(layers_of(model) == layers);
    check_outputs(model, {x}, {y});
  };
  // The convolution gives 3.75 and 0.25 in one channel, and -8 and 1 in the other.
  check(with_weights({1, 2, 1, 2}, {2, 2, 1, 1}, 0).add("Conv", {"xd", "w", "b"}, "c").add("Relu", {"c"}, "y"),
        "quantise transpose conv2d transpose dequantise", {1, 0, 3, 0}, {{1, 2, 1, 2}, {4, 0, 0, 1}});
  check(with_weights({1, 2, 1, 1}, {2, 2, 1, 1}, 1).add("ConvTranspose", {"xd", "w"}, "y"),
        "quantise transpose transposed_conv2d transpose dequantise", {2, 1}, {{1, 2, 1, 1}, {2, 0}});  // 2.5 goes to 2.
  check(with_weights({1, 2}, {2, 2}, 1).add("MatMul", {"xd", "w"}, "m").add("Add", {"b", "m"}, "y"),
        "quantise dense dequantise", {1, 3}, {{1, 2}, {5, -9}});
  check(with_weights({1, 2}, {2, 2}, 0).add("Gemm", {"xd", "w", "b"}, "y", {integer("transB", 1)}),
        "quantise dense dequantise", {1, 3}, {{1, 2}, {4, -8}});
  // The middle values are 100.25 and 100.75 steps of the input, which the finer output tells apart.
  OnnxGraph finer;
  round_trip(finer.input("x", {1, 1, 1, 2}), "x", 4, 100);
  check(finer.list("size", {1, 1, 1, 4}).add("Resize", {"xd", "", "", "size"}, "y", {text("mode", "linear")}),
        "quantise dequantise transpose reshape resize reshape transpose quantise dequantise", {0, 4},
        {{1, 1, 1, 4}, {0, 1, 3, 4}});
  // Scales along the summed axis have no integer form.
  check(with_weights({1, 2}, {2, 2}, 0).add("MatMul", {"xd", "w"}, "y"),
        "quantise dequantise matmul quantise dequantise", {2, 3}, {{1, 2}, {10, -10}});
}

TEST_CASE("a QDQ pattern stays in f32 where its integer layer would give other results", "[onnx]") {
  using namespace onnx_writer;
  const auto check = [](OnnxGraph graph, float scale, const Floats& x, const Expected& y) {
    round_trip(graph, "y", scale, 100);
    check_outputs(graph.output("yd"), {x}, {y});
  };
  // The products' units are 0.25 and 0.5, and the output resolves a bias of 0.0625.
  const auto dense = [] { return with_weights({1, 2}, {2, 2}, 0); };
  const auto gemm = [](OnnxGraph graph) { return graph.add("Gemm", {"xd", "w", "c"}, "y", {integer("transB", 1)}); };
  check(gemm(dense().weight("c", {2}, {0.0625F, -0.1875F})), 0.0625F, {1, 0}, {{1, 2}, {0.5625F, 2.8125F}});
  OnnxGraph computed =
      dense().initializer(tensor("steps", int32, {2}).integers(5, {1, -3})).weight("root", {}, {0.25F});
  computed.add("Mul", {"root", "root"}, "unit").add("DequantizeLinear", {"steps", "unit"}, "c");
  check(gemm(computed), 0.0625F, {1, 0}, {{1, 2}, {0.5625F, 2.8125F}});

  // Ties go to even.
  OnnxGraph sum;
  round_trip(sum.input("x", {4}), "x", 0.25F, 100);
  check(sum.add("Add", {"xd", "xd"}, "y"), 1, {0.25F, 0.75F, 1.25F, -0.75F}, {{4}, {0, 2, 2, -2}});
  OnnxGraph resize;
  round_trip(resize.input("x", {1, 1, 1, 3}).list("size", {1, 1, 1, 6}), "x", 1, 100);
  resize.add("Resize", {"xd", "", "", "size"}, "y",
             {text("mode", "linear"), text("coordinate_transformation_mode", "asymmetric")});
  check(resize, 1, {0, 1, 2}, {{1, 1, 1, 6}, {0, 0, 1, 2, 2, 2}});
}

TEST_CASE("ONNX's scales may be 0 or negative", "[onnx]") {
  using namespace onnx_writer;
  OnnxGraph graph;
  graph.input("x", {1, 3}).weight("s", {3}, {0.5F, 0, -2}).initializer(tensor("z", int8, {3}).integers(5, {1, 2, 3}));
  graph.add("QuantizeLinear", {"x", "s", "z"}, "q").add("DequantizeLinear", {"q", "s", "z"}, "y");
  graph.initializer(tensor("w", int8, {1, 3}).integers(5, {5, 6, 7})).weight("dead", {3}, {0.5F, 0, 2});
  graph.add("DequantizeLinear", {"w", "dead", "z"}, "weights");
  check_outputs(graph.output("y").output("weights"), {{1.2F, 9, 4.4F}}, {{{1, 3}, {1, 0, 4}}, {{1, 3}, {2, 0, 8}}});
}

TEST_CASE("ONNX Runtime's 8-bit operators with their channels last, and its select", "[onnx]") {
  using namespace onnx_writer;
  const auto runtime = [](const std::string& name, const std::vector<std::string>& inputs, const std::string& output,
                          const std::vector<Message>& attributes = {}) {
    return node(name, inputs, {output}, attributes).text(7, "com.microsoft");
  };
  OnnxGraph graph = with_weights({1, 1, 2, 2}, {2, 2, 1, 1}, 0);
  graph.initializer(tensor("wz", int8, {}).integers(5, {0}))
      .initializer(tensor("pick", boolean, {2}).integers(5, {1, 0}));
  const Message last = integer("channels_last", 1);
  graph.add(runtime("QLinearConv", {"xq", "xs", "xz", "wq", "ws", "wz", "xs", "xz"}, "conv", {last}));
  graph.add(runtime("NhwcMaxPool", {"conv"}, "most", {integers("kernel_shape", {1, 2})}));
  graph.add(runtime("QLinearGlobalAveragePool", {"conv", "xs", "xz", "xs", "xz"}, "mean", {last}));
  graph.weight("twice", {}, {1})
      .add(runtime("QLinearWhere", {"pick", "most", "xs", "xz", "mean", "twice", "xz", "xs", "xz"}, "q"));
  // The convolution gives 3.5 and -9 for one pixel, and 1.5 and -1 for the other.
  check_outputs(graph.add("DequantizeLinear", {"q", "xs", "xz"}, "y").output("y"), {{1, 3, 1, 1}},
                {{{1, 1, 1, 2}, {3.5F, -10}}});
}

TEST_CASE("ONNX's bad scales are refused by name", "[onnx]") {
  OnnxGraph graph;
  round_trip(graph.input("x", {2}), "x", std::numeric_limits<float>::infinity(), 0);
  CHECK_THROWS_WITH(compiled::read_onnx(graph.output("xd").model()), contains("'xs' has the scale inf"));
  CHECK_THROWS_WITH(compiled::read_onnx(with_weights({1}, {4, 1}, 0).output("w").model()),
                    contains("'ws' has 2 values, but axis 0"));
  CHECK_THROWS_WITH(compiled::read_onnx(with_weights({1}, {2, 2}, 2).output("w").model()), contains("no axis 2"));
}

}  // namespace quantised_test
