// The operators that ONNX Runtime's optimizers and quantisers write. Expected values follow from their definitions.
#include <cmath>

#include "onnx_check.hpp"

namespace onnx_runtime_test {

using namespace onnx_writer;

namespace {

Message fused(const std::string& operation, const Names& inputs, const Names& outputs,
              const std::vector<Message>& attributes = {}) {
  return node(operation, inputs, outputs, attributes).text(7, "com.microsoft");
}

Message integer_tensor(const std::string& name, TypeCode type, const Integers& shape, const Integers& values) {
  return tensor(name, type, shape).integers(5, values);
}

}  // namespace

TEST_CASE("ONNX Runtime's GELUs add their bias first", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2}).weight("bias", {2}, {1, -2}).output("a").output("b").output("c").output("d");
  graph.add(fused("Gelu", {"x"}, {"a"})).add(fused("BiasGelu", {"x", "bias"}, {"b"}));
  graph.add(fused("FastGelu", {"x", "bias"}, {"c"})).add(fused("QuickGelu", {"x"}, {"d"}));
  check_outputs(graph, {{0, 1}},
                {{{2}, {0, 0.8413447F}},
                 {{2}, {0.8413447F, -0.1586553F}},
                 {{2}, {0.841192F, -0.158808F}},
                 {{2}, {0, 0.8457958F}}});
}

TEST_CASE("ONNX Runtime's fused products transpose, scale, add and activate", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2, 2}).input("image", {1, 1, 1, 2}).weight("w", {2, 1}, {10, -4}).weight("tap", {1, 1, 1, 1}, {2});
  graph.add(fused("FusedMatMul", {"x", "w"}, {"a"}, {integer("transA", 1), real("alpha", 0.5F)}));
  graph.add(fused("FusedGemm", {"x", "w"}, {"b"},
                  {integer("transA", 1), text("activation", "LeakyRelu"), real("activation_alpha", 0.25F)}));
  graph.add(fused("FusedConv", {"image", "tap", "", "image"}, {"c"},
                  {text("activation", "Clip"), attribute("activation_params", 6).packed(7, {0, 5})}));
  check_outputs(graph.output("a").output("b").output("c"), {ramp(4), ramp(2)},
                {{{2, 1}, {-1, 2}}, {{2, 1}, {-0.5F, 4}}, {{1, 1, 1, 2}, {3, 5}}});
}

TEST_CASE("ONNX Runtime's norms take a shortcut or embeddings, and give their sum too", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 1, 2})
      .weight("scale", {2}, {1, 10})
      .weight("shift", {2}, {100, 200})
      .weight("bias", {2}, {-1, 1});
  graph.add(fused("SkipLayerNormalization", {"x", "x", "scale", "shift", "bias"}, {"a", "", "", "sum"}));
  graph.add(fused("SkipSimplifiedLayerNormalization", {"x", "x", "scale", "bias"}, {"b"}));
  graph.weight("table", {2, 2}, {0, 1, 4, 0}).initializer(integer_tensor("ids", int32, {1, 2}, {1, 0}));
  graph.add(fused("EmbedLayerNormalization", {"ids", "ids", "table", "table", "table", "scale", "shift", "ids"},
                  {"c", "kept", "d"}));
  graph.add("Cast", {"kept"}, "e", {integer("to", 1)})
      .output("a")
      .output("sum")
      .output("b")
      .output("c")
      .output("d")
      .output("e");
  check_outputs(graph, {{1, 3}},
                {{{1, 1, 2}, {99, 210}},
                 {{1, 1, 2}, {1, 7}},
                 {{1, 1, 2}, {0.2F, 14}},
                 {{1, 2, 2}, {101, 190, 101, 190}},
                 {{1, 2, 2}, {8, 1, 4, 2}},
                 {{1}, {1}}});
}

// With keys of zero, attention is the mean of the values that a query sees.
TEST_CASE("ONNX Runtime's attention heeds each kind of mask, and the past", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 2, 1})
      .weight("w", {1, 3}, {1, 0, 2})
      .weight("bias", {3}, {0, 0, 1})
      .weight("zeros", {1, 2, 1}, {0, 0});
  graph.initializer(integer_tensor("length", int32, {1}, {1}))
      .initializer(integer_tensor("second", int32, {1, 2}, {0, 1}));
  graph.weight("past", {2, 1, 1, 1, 1}, {0, 1}).weight("old", {1, 1, 1, 1}, {0});
  const std::vector<Message> plain{integer("num_heads", 1)};
  const std::vector<Message> causal{integer("num_heads", 1), integer("unidirectional", 1)};
  graph.add(fused("Attention", {"x", "w", "bias", "length"}, {"a"}, plain));
  graph.add(fused("Attention", {"x", "w", "bias", "", "past"}, {"b", "present"}, causal));
  graph.add(fused("MultiHeadAttention", {"x", "zeros", "x", "bias", "second"}, {"c"}, plain));
  graph.add(fused("MultiHeadAttention", {"x", "zeros", "x", "", "", "", "old", "old"}, {"d"}, causal));
  check_outputs(graph.output("a").output("b").output("present").output("c").output("d"), {{1, 2}},
                {{{1, 2, 1}, {3, 3}},
                 {{1, 2, 1}, {2, 3}},
                 {{2, 1, 1, 3, 1}, {0, 0, 0, 1, 3, 5}},
                 {{1, 2, 1}, {3, 3}},
                 {{1, 2, 1}, {0.5F, 1}}});
}

TEST_CASE("ONNX Runtime's grouped attention writes each sequence's step at its own place", "[onnx]") {
  OnnxGraph graph;
  graph.input("v", {2, 1, 1}).weight("q", {2, 1, 2}, ramp(4)).weight("k", {2, 1, 1}, {0, 0});
  graph.weight("keys", {2, 1, 2, 1}, Floats(4, 0)).weight("values", {2, 1, 2, 1}, {1, 2, 4, 99});
  graph.initializer(integer_tensor("last", int32, {2}, {2, 1})).initializer(integer_tensor("total", int32, {}, {3}));
  const Names inputs{"q", "k", "v", "keys", "values", "last", "total"};
  std::vector<Message> attributes{integer("num_heads", 2), integer("kv_num_heads", 1)};
  graph.add(fused("GroupQueryAttention", inputs, {"y", "", "cache"}, attributes));
  attributes.push_back(integer("local_window_size", 2));
  graph.add(fused("GroupQueryAttention", inputs, {"z"}, attributes)).output("y").output("cache").output("z");
  check_outputs(graph, {{6, 8}},
                {{{2, 1, 2}, {3, 3, 6, 6}}, {{2, 1, 3, 1}, {1, 2, 6, 4, 8, 0}}, {{2, 1, 2}, {4, 4, 6, 6}}});
}

TEST_CASE("ONNX Runtime's rotary embedding counts on from a single position", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 2, 2}).weight("cos", {3, 1}, {1, 0, -1}).weight("sin", {3, 1}, {0, 1, 0}).list("first", {1});
  graph.add(fused("RotaryEmbedding", {"x", "first", "cos", "sin"}, {"y"}));
  check_outputs(graph.output("y"), {ramp(4)}, {{{1, 2, 2}, {-2, 1, -3, -4}}});
}

TEST_CASE("ONNX Runtime's four-bit weights come low half first, and their scales may be negative", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 3})
      .initializer(integer_tensor("w", uint8, {1, 2, 1}, {0xA9, 0xF5}))
      .weight("scales", {2}, {1, -2});
  graph.initializer(integer_tensor("points", uint8, {1}, {0x19}));
  const std::vector<Message> attributes{integer("N", 1), integer("K", 3), integer("block_size", 2)};
  graph.add(fused("MatMulNBits", {"x", "w", "scales"}, {"y"}, attributes));
  graph.add(fused("MatMulNBits", {"x", "w", "scales", "points"}, {"z"}, attributes));
  check_outputs(graph.output("y").output("z"), {{100, 10, 1}}, {{{1, 1}, {126}}, {{1, 1}, {2}}});
}

TEST_CASE("ONNX Runtime's dynamically quantised layers rescale their sums", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 2}).initializer(integer_tensor("w", int8, {2, 1}, {3, -1})).weight("half", {}, {0.5F});
  graph.initializer(integer_tensor("one", int8, {}, {1}))
      .initializer(integer_tensor("a", uint8, {1, 2}, {8, 4}))
      .weight("bias", {1}, {100});
  graph.add(fused("DynamicQuantizeMatMul", {"x", "w", "half", "one", "bias"}, {"y"}));
  graph.add(fused("MatMulIntegerToFloat", {"a", "w", "half", "half", "", "one", "bias"}, {"z"}));

  // The gates are input, output, forget and cell, and their sums are 0, 0, 0 and 1.
  graph.weight("step", {1, 1, 1}, {1}).initializer(integer_tensor("gates", int8, {1, 1, 4}, {1, 1, 1, 3}));
  graph.add(fused("DynamicQuantizeLSTM", {"step", "gates", "gates", "", "", "", "", "", "half", "one", "half", "one"},
                  {"h"}));
  graph.initializer(integer_tensor("token", uint8, {1, 1, 1}, {4}))
      .initializer(integer_tensor("three", int8, {1, 3}, {1, 2, 3}));
  graph.weight("biases", {3}, {0, 0, 1})
      .add(fused("QAttention", {"token", "three", "biases", "half", "half"}, {"v"}, {integer("num_heads", 1)}));
  check_outputs(
      graph.output("y").output("z").output("h").output("v"), {{255, 10.3F}},
      {{{1, 1}, {345}}, {{1, 1}, {102}}, {{1, 1, 1, 1}, {std::tanh(std::tanh(1.0F) / 2) / 2}}, {{1, 1, 1}, {4}}});
}

TEST_CASE("ONNX Runtime's embeddings of four bits are signed, or packed in bytes round 8", "[onnx]") {
  OnnxGraph graph;
  graph.initializer(tensor("signed", int4, {2, 2}).text(9, "\x21\xf3")).weight("scales", {2, 1}, {1, 10});
  graph.initializer(tensor("bytes", uint8, {2, 1}).text(9, "\x21\xf3")).list("rows", {1, 0});
  graph.add(fused("GatherBlockQuantized", {"signed", "rows", "scales"}, {"a"}, {integer("block_size", 16)}));
  graph.add(fused("GatherBlockQuantized", {"bytes", "rows", "scales"}, {"b"}, {integer("block_size", 16)}));
  check_outputs(graph.output("a").output("b"), {}, {{{2, 2}, {30, -10, 1, 2}}, {{2, 2}, {-50, 70, -7, -6}}});
}

TEST_CASE("MatMulNBits takes real zero points, one for each block, and the block of each column", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 3}).initializer(integer_tensor("w", uint8, {1, 2, 1}, {0xA9, 0xF5}));  // 9, 10 and 5
  graph.weight("scales", {2}, {1, -2}).weight("points", {2}, {8.5F, 1.25F});
  graph.initializer(integer_tensor("owners", int32, {3}, {1, 0, 0}));
  const std::vector<Message> attributes{integer("N", 1), integer("K", 3), integer("block_size", 2)};
  graph.add(fused("MatMulNBits", {"x", "w", "scales", "points"}, {"y"}, attributes));
  graph.add(fused("MatMulNBits", {"x", "w", "scales", "points", "owners"}, {"z"}, attributes));
  check_outputs(graph.output("y").output("z"), {{100, 10, 1}}, {{{1, 1}, {57.5F}}, {{1, 1}, {-1538.5F}}});
}

TEST_CASE("FusedGemm takes every activation that ONNX Runtime fuses", "[onnx]") {
  const auto check = [](const std::string& name, const Names& parameters, const Floats& expected) {
    std::vector<Message> attributes{text("activation", name)};
    for (float value = 2; const std::string& parameter : parameters)
      attributes.push_back(real("activation_" + parameter, value++));
    OnnxGraph graph;
    graph.input("x", {2, 1}).weight("w", {1, 1}, {1}).add(fused("FusedGemm", {"x", "w"}, {"y"}, attributes));
    CAPTURE(name);
    check_outputs(graph.output("y"), {{-1, 3}}, {{{2, 1}, expected}});
  };
  const auto softplus = [](float x) { return std::log1p(std::exp(x)); };
  check("Elu", {"alpha"}, {2 * std::expm1(-1.F), 3});
  check("Selu", {"alpha", "gamma"}, {6 * std::expm1(-1.F), 9});
  check("Celu", {"alpha"}, {2 * std::expm1(-0.5F), 3});
  check("Softplus", {}, {softplus(-1), softplus(3)});
  check("Softsign", {}, {-0.5F, 0.75F});
  check("ThresholdedRelu", {"alpha"}, {0, 3});
  check("HardSigmoid", {}, {0.3F, 1});
  check("ScaledTanh", {"alpha", "beta"}, {2 * std::tanh(-3.F), 2 * std::tanh(9.F)});
  check("ParametricSoftplus", {"alpha", "beta"}, {2 * softplus(-3), 2 * softplus(9)});
}

TEST_CASE("ONNX Runtime's attention takes masks of starts, of packed sequences and of the longest sequence", "[onnx]") {
  const auto check = [](const Integers& shape, const Integers& mask, const Floats& expected) {
    OnnxGraph graph;
    graph.input("x", {1, 3, 1}).weight("w", {1, 3}, {1, 0, 1}).initializer(integer_tensor("mask", int32, shape, mask));
    graph.add(fused("Attention", {"x", "w", "", "mask"}, {"y"}, {integer("num_heads", 1)}));
    check_outputs(graph.output("y"), {{1, 2, 6}}, {{{1, 3, 1}, expected}});
  };
  check({2}, {3, 1}, {4, 4, 4});
  check({5}, {2, 0, 3, 0, 3}, {1.5F, 1.5F, 1.5F});
  check({1, 1}, {0}, {3, 3, 3});
  check({1, 1, 4, 4}, {1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1}, {1, 1.5F, 4});
}

}  // namespace onnx_runtime_test
