// What ONNX's operators compute where engines have gone wrong, and where ONNX's own tests do not look.
#include <cmath>
#include <limits>

#include "onnx_check.hpp"

namespace onnx_operators_test {

using namespace onnx_writer;

namespace {

/// One row of `width` values, padded along it, as "padded".
OnnxGraph padded_row(int width, int before, int after, const std::string& mode = "constant") {
  return OnnxGraph()
      .input("x", {1, 1, 1, width})
      .list("pads", {0, 0, 0, before, 0, 0, 0, after})
      .add("Pad", {"x", "pads"}, "padded", {text("mode", mode)})
      .output("y");
}

Message row_kernel(int width) { return integers("kernel_shape", {1, width}); }

}  // namespace

TEST_CASE("an ONNX Pad before a pool is data, and not the pool's padding", "[onnx]") {
  check_outputs(padded_row(3, 1, 1).add("MaxPool", {"padded"}, "y", {row_kernel(2)}), {{-3, -2, -1}},
                {{{1, 1, 1, 4}, {0, -2, -1, 0}}});
  check_outputs(padded_row(2, 1, 1).add("AveragePool", {"padded"}, "y", {row_kernel(2)}), {{2, 4}},
                {{{1, 1, 1, 3}, {1, 3, 2}}});
  check_outputs(
      padded_row(2, 1, 1).add("AveragePool", {"padded"}, "y", {row_kernel(3), integers("pads", {0, 1, 0, 1})}),
      {{6, 12}}, {{{1, 1, 1, 4}, {3, 6, 6, 6}}});
}

TEST_CASE("an ONNX Pad that crops or reflects is not a convolution's padding", "[onnx]") {
  const auto summed = [](OnnxGraph graph) {
    return graph.weight("w", {1, 1, 1, 2}, {1, 1}).add("Conv", {"padded", "w"}, "y");
  };
  check_outputs(summed(padded_row(4, -1, 1)), {ramp(4)}, {{{1, 1, 1, 3}, {5, 7, 4}}});
  check_outputs(summed(padded_row(3, 1, 1, "reflect")), {ramp(3)}, {{{1, 1, 1, 4}, {3, 3, 5, 5}}});
}

TEST_CASE("ONNX's average pool counts padding on both sides, and drops a window past the data", "[onnx]") {
  const auto pooled = [](int width, const std::vector<Message>& attributes) {
    return OnnxGraph().input("x", {1, 1, 1, width}).add("AveragePool", {"x"}, "y", attributes).output("y");
  };
  check_outputs(pooled(3, {row_kernel(4), text("auto_pad", "SAME_LOWER"), integer("count_include_pad", 1)}),
                {{4, 8, 16}}, {{{1, 1, 1, 3}, {3, 7, 7}}});
  check_outputs(
      pooled(3, {row_kernel(2), integers("strides", {1, 2}), integers("pads", {0, 1, 0, 1}), integer("ceil_mode", 1)}),
      {{2, 4, 8}}, {{{1, 1, 1, 2}, {2, 6}}});
}

TEST_CASE("PyTorch's group norm is taken with its channels last, unless its groups are scaled", "[onnx]") {
  const auto group_norm = [](float scale) {
    return OnnxGraph()
        .input("x", {1, 4, 2})
        .list("groups", {0, 2, -1})
        .list("image", {1, 4, 2})
        .weight("scale", {2}, {1, scale})
        .weight("shift", {2}, {0, 0})
        .add("Reshape", {"x", "groups"}, "grouped")
        .add("InstanceNormalization", {"grouped", "scale", "shift"}, "normalised", {real("epsilon", 0)})
        .add("Reshape", {"normalised", "image"}, "y")
        .output("y");
  };
  const Floats x{-4, 2, 4, 10, 5, 1, 1, 5};
  check_outputs(group_norm(1), {x}, {{{1, 4, 2}, {-1.4F, -0.2F, 0.2F, 1.4F, 1, -1, -1, 1}}});
  check_outputs(group_norm(3), {x}, {{{1, 4, 2}, {-1.4F, -0.2F, 0.2F, 1.4F, 3, -3, -3, 3}}});
  CHECK(layers_of(compiled::read_onnx(group_norm(1).model(17))).starts_with("transpose reshape normalise"));
}

TEST_CASE("an ONNX convolution dilates once, depthwise too", "[onnx]") {
  check_outputs(OnnxGraph()
                    .input("x", {1, 1, 1, 7})
                    .weight("w", {1, 1, 1, 3}, {100, 10, 1})
                    .add("Conv", {"x", "w"}, "y", {integers("dilations", {1, 2})})
                    .output("y"),
                {ramp(7)}, {{{1, 1, 1, 3}, {135, 246, 357}}});
  check_outputs(OnnxGraph()
                    .input("x", {1, 2, 1, 3})
                    .weight("w", {2, 1, 1, 3}, {100, 10, 1, 1, 10, 100})
                    .add("Conv", {"x", "w"}, "y",
                         {integers("dilations", {1, 2}), integers("pads", {0, 2, 0, 2}), integer("group", 2)})
                    .output("y"),
                {ramp(6)}, {{{1, 2, 1, 3}, {13, 20, 130, 640, 50, 64}}});
}

TEST_CASE("what follows an ONNX convolution keeps its order, and leaves its result for other readers", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 1, 1, 2}).input("r", {1, 1, 1, 2}).weight("w", {1, 1, 1, 1}, {2}).weight("v", {1, 1, 1, 1}, {3});
  graph.add("Conv", {"x", "w"}, "c").add("Add", {"c", "r"}, "sum").add("Relu", {"sum"}, "a").add("Neg", {"c"}, "n");
  graph.add("Conv", {"x", "v"}, "d").add("Relu", {"d"}, "e").add("Add", {"e", "r"}, "b");
  check_outputs(graph.output("a").output("b").output("n"), {{-1, 1}, {3, -5}},
                {{{1, 1, 1, 2}, {1, 0}}, {{1, 1, 1, 2}, {3, -2}}, {{1, 1, 1, 2}, {2, -2}}});
}

TEST_CASE("only a constant by channel is an ONNX convolution's bias", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2, 2, 1, 1}).weight("w", {2, 2, 1, 1}, {1, 0, 0, 1}).weight("b", {2}, {10, 20});
  graph.weight("scale", {2}, {1, 2}).weight("zeros", {2}, {0, 0}).weight("ones", {2}, {1, 1});
  graph.weight("by_batch", {2, 1, 1, 1}, {100, 200}).add("Conv", {"x", "w", "b"}, "c");
  graph.add("BatchNormalization", {"c", "scale", "zeros", "zeros", "ones"}, "n", {real("epsilon", 0)});
  check_outputs(graph.add("Add", {"n", "by_batch"}, "y").output("y"), {ramp(4)},
                {{{2, 2, 1, 1}, {111, 144, 213, 248}}});

  check_outputs(OnnxGraph()
                    .input("x", {1, 4, 1, 2})
                    .weight("w", {2, 2, 1, 1}, {1, 1, 1, -1})
                    .weight("full", {1, 2, 1, 2}, {10, 20, 30, 40})
                    .add("Conv", {"x", "w"}, "c", {integer("group", 2)})
                    .add("Add", {"c", "full"}, "y")
                    .output("y"),
                {ramp(8)}, {{{1, 2, 1, 2}, {14, 26, 28, 38}}});
}

TEST_CASE("ONNX's Gemm heeds both flags on square operands, constant or not", "[onnx]") {
  const Floats products[] = {{19, 22, 43, 50}, {17, 23, 39, 53}, {26, 30, 38, 44}, {23, 31, 34, 46}};
  for (int flags = 0; flags < 4; ++flags) {
    const std::vector<Message> attributes{integer("transA", flags / 2), integer("transB", flags % 2)};
    OnnxGraph graph;
    graph.input("a", {2, 2}).input("b", {2, 2}).weight("w", {2, 2}, ramp(4, 5)).weight("c", {2}, {0, 0});
    graph.add("Gemm", {"a", "b"}, "y", attributes).add("Gemm", {"a", "w", "c"}, "z", attributes);
    check_outputs(graph.output("y").output("z"), {ramp(4), ramp(4, 5)},
                  {{{2, 2}, products[flags]}, {{2, 2}, products[flags]}});
  }
}

TEST_CASE("ONNX's MatMul broadcasts its first operand, and takes vectors", "[onnx]") {
  const auto product = [](const Integers& a, const Integers& b) {
    return OnnxGraph().input("a", a).input("b", b).add("MatMul", {"a", "b"}, "y").output("y");
  };
  check_outputs(product({1, 1, 2}, {3, 2, 1}), {{10, 1}, ramp(6)}, {{{3, 1, 1}, {12, 34, 56}}});
  check_outputs(product({2}, {3, 2, 1}), {{10, 1}, ramp(6)}, {{{3, 1}, {12, 34, 56}}});
  check_outputs(product({2}, {2}), {{10, 1}, ramp(2)}, {{{}, {12}}});
}

TEST_CASE("an ONNX Reshape's source is neither overwritten nor freed early", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2, 2}).list("flat", {4}).add("Neg", {"x"}, "s").add("Reshape", {"s", "flat"}, "view");
  graph.add("Relu", {"view"}, "r")
      .add("Transpose", {"x"}, "t")
      .add("Abs", {"t"}, "u")
      .add("Reshape", {"u", "flat"}, "v");
  graph.add("Sum", {"r", "v", "view"}, "y").add("Add", {"s", "s"}, "z");
  check_outputs(graph.output("y").output("z"), {{1, -2, 3, -4}}, {{{4}, {0, 7, -1, 12}}, {{2, 2}, {-2, 4, -6, 8}}});
}

TEST_CASE("the parts of an ONNX Concat interleave, and stay readable", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {4}).list("square", {2, 2}).add("Neg", {"x"}, "a").add("Abs", {"x"}, "b");
  graph.add("Reshape", {"a", "square"}, "p").add("Reshape", {"b", "square"}, "q");
  graph.add("Concat", {"p", "q"}, "y", {integer("axis", -1)}).add("Add", {"q", "q"}, "z");
  check_outputs(graph.output("y").output("z"), {ramp(4)},
                {{{2, 4}, {-1, -2, 1, 2, -3, -4, 3, 4}}, {{2, 2}, {2, 4, 6, 8}}});
}

TEST_CASE("ONNX's defaults follow the opset", "[onnx]") {
  const OnnxGraph softmax = OnnxGraph().input("x", {1, 2, 2}).add("Softmax", {"x"}, "y").output("y");
  check_outputs(softmax, {Floats(4, 1)}, {{{1, 2, 2}, Floats(4, 0.25F)}}, 11);
  check_outputs(softmax, {Floats(4, 1)}, {{{1, 2, 2}, Floats(4, 0.5F)}}, 13);

  const OnnxGraph resize = OnnxGraph().input("x", {1, 1, 2}).weight("scales", {3}, {1, 1, 2}).output("y");
  check_outputs(OnnxGraph(resize).add("Resize", {"x", "scales"}, "y", {text("mode", "linear")}), {{0, 4}},
                {{{1, 1, 4}, {0, 2, 4, 4}}}, 10);
  check_outputs(OnnxGraph(resize).add("Resize", {"x", "", "scales"}, "y", {text("mode", "linear")}), {{0, 4}},
                {{{1, 1, 4}, {0, 1, 3, 4}}}, 13);
}

TEST_CASE("ONNX's Resize by a scale finds the meant pixel, and aligns the corners of the whole output", "[onnx]") {
  const auto resized = [](int width, float scale, const std::vector<Message>& attributes) {
    OnnxGraph graph;
    graph.input("x", {1, 1, width}).weight("scales", {3}, {1, 1, scale});
    return graph.add("Resize", {"x", "", "scales"}, "y", attributes).output("y");
  };
  check_outputs(resized(7, 1.0F / 3, {text("nearest_mode", "floor")}), {ramp(7, 0)}, {{{1, 1, 2}, {1, 4}}});
  const OnnxGraph corners =
      resized(4, 0.6F, {text("mode", "linear"), text("coordinate_transformation_mode", "align_corners")});
  check_outputs(corners, {ramp(4)}, {{{1, 1, 2}, {1, 4}}}, 18);
  CHECK_THROWS_WITH(compiled::read_onnx(corners.model(13)), contains("disagree"));
}

TEST_CASE("ONNX's recurrent layers stop at the end of each sequence, in both directions", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2, 3, 1})
      .weight("w", {2, 1, 1}, {1, 1})
      .weight("r", {2, 1, 1}, {10, 10})
      .list("lengths", {2, 1, 0});
  graph.weight("first", {2, 3, 1}, Floats(6, 1));
  graph.add(node("RNN", {"x", "w", "r", "", "lengths", "first"}, {"y", "last"},
                 {text("direction", "bidirectional"), attribute("activations", 8).texts(9, {"Relu", "Relu"})}));
  check_outputs(graph.output("y").output("last"), {ramp(6)},
                {{{2, 2, 3, 1}, {11, 12, 0, 141, 12, 0, 114, 0, 0, 14, 0, 0}}, {{2, 3, 1}, {114, 12, 0, 141, 12, 0}}});
}

TEST_CASE("ONNX's Attention shares keys between heads, and masks", "[onnx]") {
  const auto attending = [](const Names& inputs, bool causal) {
    OnnxGraph graph;
    graph.input("q", {1, 2, 2}).weight("k", {1, 2, 1}, {0, 1}).weight("v", {1, 2, 1}, {4, 8});
    graph.initializer(tensor("mask", boolean, {2, 2}).integers(5, {0, 0, 0, 1})).output("y");
    return graph.add("Attention", inputs, "y",
                     {integer("q_num_heads", 2), integer("kv_num_heads", 1), integer("is_causal", causal ? 1 : 0)});
  };
  const Floats queries{0, std::log(3.0F), std::log(3.0F), 0};
  check_outputs(attending({"q", "k", "v"}, false), {queries}, {{{1, 2, 2}, {6, 7, 7, 6}}}, 23);
  check_outputs(attending({"q", "k", "v"}, true), {queries}, {{{1, 2, 2}, {4, 4, 7, 6}}}, 23);
  check_outputs(attending({"q", "k", "v", "mask"}, false), {queries}, {{{1, 2, 2}, {0, 0, 8, 8}}}, 23);
}

TEST_CASE("ONNX's RotaryEmbedding turns halves or neighbours", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 1, 1, 4}).weight("cos", {1, 1, 2}, {0, 1}).weight("sin", {1, 1, 2}, {1, 0});
  graph.add("RotaryEmbedding", {"x", "cos", "sin"}, "y").output("y");
  graph.add("RotaryEmbedding", {"x", "cos", "sin"}, "z", {integer("interleaved", 1)}).output("z");
  check_outputs(graph, {ramp(4)}, {{{1, 1, 1, 4}, {-3, 2, 1, 4}}, {{1, 1, 1, 4}, {-2, 1, 3, 4}}}, 23);
}

TEST_CASE("ONNX's Log1p and Expm1 keep the digits of small numbers", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {3})
      .add("Log1p", {"x"}, "l")
      .add("Expm1", {"x"}, "e")
      .add("Div", {"l", "x"}, "y")
      .add("Div", {"e", "x"}, "z");
  check_outputs(graph.output("y").output("z"), {{1e-20F, 1e-7F, 1}},
                {{{3}, {1, 1, 0.6931472F}}, {{3}, {1, 1, 1.7182818F}}}, 29);
}

TEST_CASE("ONNX arithmetic in double keeps its digits", "[onnx]") {
  const auto to_double = integer("to", 11);
  check_outputs(OnnxGraph()
                    .input("x", {2})
                    .list("epoch", {1700000000})
                    .add("Cast", {"x"}, "offset", {to_double})
                    .add("Cast", {"epoch"}, "start", {to_double})
                    .add("Add", {"offset", "start"}, "time")
                    .add("Sub", {"time", "start"}, "elapsed")
                    .add("Cast", {"elapsed"}, "y", {integer("to", 1)})
                    .output("y"),
                {{1, 2}}, {{{2}, {1, 2}}});
}

TEST_CASE("an ONNX Range may be in double", "[onnx]") {
  const auto to_double = integer("to", 11);
  check_outputs(OnnxGraph()
                    .input("x", {1})
                    .weight("a", {}, {0.5F})
                    .weight("b", {}, {2})
                    .add("Cast", {"a"}, "half", {to_double})
                    .add("Cast", {"b"}, "two", {to_double})
                    .add("Range", {"half", "two", "half"}, "range")
                    .add("Cast", {"range"}, "narrow", {integer("to", 1)})
                    .add("Mul", {"narrow", "x"}, "y")
                    .output("y"),
                {{2}}, {{{3}, {1, 2, 3}}});
}

TEST_CASE("an ONNX Slice runs backwards to the very start", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {5}).list("start", {-1}).list("end", {std::numeric_limits<std::int64_t>::min()}).list("step", {-2});
  check_outputs(graph.add("Slice", {"x", "start", "end", "", "step"}, "y").output("y"), {ramp(5)}, {{{3}, {5, 3, 1}}});
}

TEST_CASE("ONNX's DequantizeLinear widens constant weights by axis and by block", "[onnx]") {
  OnnxGraph graph;
  graph.initializer(tensor("q", int8, {2, 2}).integers(5, {-128, 1, 2, 127})).weight("scale", {2}, {0.5F, 2});
  graph.initializer(tensor("zero", int8, {2}).integers(5, {1, -1})).weight("blocks", {2, 1}, {1, 2});
  graph.add("DequantizeLinear", {"q", "scale", "zero"}, "y", {integer("axis", 0)});
  graph.add("DequantizeLinear", {"q", "blocks"}, "z", {integer("block_size", 2)});
  check_outputs(graph.output("y").output("z"), {}, {{{2, 2}, {-64.5F, 0, 6, 256}}, {{2, 2}, {-128, 1, 4, 254}}}, 21);
}

TEST_CASE("activations that exporters write out become one layer", "[onnx]") {
  const auto check = [](OnnxGraph graph, const std::string& layers, auto formula) {
    const Floats x{-4, -0.5F, 1, 2.5F};
    Floats y(x.size());
    std::ranges::transform(x, y.begin(), formula);
    const ingot::Model model = compiled::read_onnx(graph.output("y").model());
    CHECK(layers_of(model) == layers);
    check_outputs(model, {x}, {{{4}, y}});
  };
  OnnxGraph start;
  start.input("x", {4}).weight("half", {}, {0.5F}).weight("one", {}, {1}).weight("three", {}, {3});
  start.weight("six", {1}, {6}).weight("zero", {}, {0}).weight("root", {}, {std::sqrt(2.0F)});
  start.weight("cubic", {}, {0.044715F}).weight("slope", {}, {0.7978846F});

  check(OnnxGraph(start).add("Sigmoid", {"x"}, "s").add("Mul", {"s", "x"}, "y"), "silu",
        [](float x) { return x / (1 + std::exp(-x)); });
  check(OnnxGraph(start)
            .add("Add", {"x", "three"}, "a")
            .add("Clip", {"a", "zero", "six"}, "c")
            .add("Mul", {"x", "c"}, "m")
            .add("Div", {"m", "six"}, "y"),
        "hard_swish", [](float x) { return x * std::clamp(x + 3, 0.0F, 6.0F) / 6; });
  check(OnnxGraph(start)
            .add("Pow", {"x", "three"}, "p")
            .add("Mul", {"cubic", "p"}, "c")
            .add("Add", {"x", "c"}, "s")
            .add("Mul", {"s", "slope"}, "u")
            .add("Tanh", {"u"}, "t")
            .add("Add", {"one", "t"}, "g")
            .add("Mul", {"x", "half"}, "h")
            .add("Mul", {"h", "g"}, "y"),
        "gelu_tanh", [](float x) { return x / 2 * (1 + std::tanh(0.7978846F * (x + 0.044715F * x * x * x))); });

  const auto gelu = [&](const std::string& divisor) {
    OnnxGraph graph = start;
    graph.add("Div", {"x", divisor}, "d").add("Erf", {"d"}, "e").add("Add", {"e", "one"}, "g");
    return graph.add("Mul", {"x", "g"}, "m").add("Mul", {"m", "half"}, "y");
  };
  check(gelu("root"), "gelu", [](float x) { return x / 2 * (1 + std::erf(x / std::sqrt(2.0F))); });
  check(gelu("three"), "divide erf add multiply multiply", [](float x) { return x / 2 * (1 + std::erf(x / 3)); });
}

TEST_CASE("a layer norm that is written out becomes one layer, if both means go along the same axes", "[onnx]") {
  const auto written_out = [](int first_axis) {
    OnnxGraph graph;
    graph.input("x", {2, 2}).weight("two", {}, {2}).weight("epsilon", {}, {3});
    graph.add("ReduceMean", {"x"}, "mean", {integers("axes", {first_axis})}).add("Sub", {"x", "mean"}, "d");
    graph.add("Pow", {"d", "two"}, "p").add("ReduceMean", {"p"}, "v", {integers("axes", {-1})});
    graph.add("Add", {"v", "epsilon"}, "e").add("Sqrt", {"e"}, "s").add("Div", {"d", "s"}, "y");
    return compiled::read_onnx(graph.output("y").model(11));
  };
  CHECK(layers_of(written_out(1)) == "normalise");
  check_outputs(written_out(1), {{0, 2, 2, 4}}, {{{2, 2}, {-0.5F, 0.5F, -0.5F, 0.5F}}});
  check_outputs(written_out(0), {{0, 2, 2, 4}}, {{{2, 2}, {-0.5F, -0.5F, 0.5F, 0.5F}}});
}

TEST_CASE("a bound that an ONNX Clip leaves out is the largest number, and no infinity", "[onnx]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr float largest = std::numeric_limits<float>::max();
  OnnxGraph graph;
  graph.input("x", {2}).input("high", {}).weight("low", {}, {0});
  graph.add("Clip", {"x", "low"}, "y").add("Clip", {"x", "", "high"}, "z").output("y").output("z");
  check_outputs(graph, {{infinity, -infinity}, {1}}, {{{2}, {largest, 0}}, {{2}, {1, -largest}}});
}

TEST_CASE("an ONNX BatchNormalization that trains goes by the statistics of its input", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 2, 2}).weight("scale", {2}, {1, 10}).weight("ones", {2}, {1, 1});
  graph.add(node("BatchNormalization", {"x", "scale", "ones", "ones", "ones"}, {"y", "mean", "variance"},
                 {integer("training_mode", 1), real("epsilon", 0), real("momentum", 0.75F)}));
  check_outputs(graph.output("y").output("mean").output("variance"), {{0, 2, 8, 2}},
                {{{1, 2, 2}, {0, 2, 11, -9}}, {{2}, {1, 2}}, {{2}, {1, 3}}});
}

TEST_CASE("an empty ONNX input is a constant, which a first cache of keys passes through", "[onnx]") {
  OnnxGraph graph;
  graph.symbolic_input("past", {"2", "steps", "3"}).input("x", {3, 1}).list("first", {0}).list("repeats", {1, 2, 1});
  graph.add("Gather", {"past", "first"}, "keys").add("Tile", {"keys", "repeats"}, "tiled");
  graph.add("Concat", {"tiled", "tiled"}, "both", {integer("axis", 2)}).add("Transpose", {"both"}, "turned");
  graph.add("Shape", {"turned"}, "extents").add("Cast", {"extents"}, "z", {integer("to", 1)});
  graph.add("Squeeze", {"keys", "first"}, "rows").add("Transpose", {"rows"}, "columns");
  graph.add("Concat", {"columns", "x"}, "y", {integer("axis", 1)}).output("y").output("z");
  const ingot::Model model = compiled::read_onnx(graph.model(), {.shapes = {{"past", {2, 0, 3}}}});
  CHECK(model.graph.input_count() == 1);
  check_outputs(model, {ramp(3)}, {{{3, 1}, ramp(3)}, {{3}, {6, 0, 1}}});
}

TEST_CASE("an ONNX tensor may have more than six axes between reshapes", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {256}).list("bits", Integers(8, 2)).list("flat", {-1}).add("Reshape", {"x", "bits"}, "wide");
  CHECK_THROWS_WITH(compiled::read_onnx(OnnxGraph(graph).add("Relu", {"wide"}, "y").output("y").model()),
                    contains("at most 6 axes"));
  CHECK_THROWS_WITH(compiled::read_onnx(OnnxGraph(graph).output("wide").model()), contains("at most 6 axes"));

  const Integers order{7, 0, 6, 1, 5, 2, 4, 3};
  Floats expected(256, 0);
  for (int i = 0; i < 256; ++i) {
    for (int axis = 0; axis < 8; ++axis) expected[i] += static_cast<float>((i >> (7 - axis) & 1) << (7 - order[axis]));
  }
  graph.add("Transpose", {"wide"}, "turned", {integers("perm", order)}).add("Reshape", {"turned", "flat"}, "narrow");
  check_outputs(graph.add("Abs", {"narrow"}, "y").output("y"), {ramp(256, 0)}, {{{256}, expected}});
}

TEST_CASE("ONNX's NonZero takes a constant", "[onnx]") {
  OnnxGraph graph;
  graph.weight("mask", {2, 2}, {0, 1, 3, 0}).add("NonZero", {"mask"}, "places");
  check_outputs(graph.add("Cast", {"places"}, "y", {integer("to", 1)}).output("y"), {}, {{{2, 2}, {0, 1, 1, 0}}});
}

TEST_CASE("ONNX's products of integers take a zero point for each row and each matrix", "[onnx]") {
  OnnxGraph graph;
  graph.initializer(tensor("a", uint8, {2, 2}).integers(5, {1, 2, 3, 5}));
  graph.initializer(tensor("b", uint8, {2, 2, 1}).integers(5, {10, 20, 30, 40}));
  graph.initializer(tensor("rows", uint8, {2}).integers(5, {0, 4}));
  graph.initializer(tensor("matrices", uint8, {2, 1, 1}).integers(5, {0, 35})).list("list", {2, 3});
  graph.add("MatMulInteger", {"a", "b", "rows", "matrices"}, "sums").add("Cast", {"sums"}, "y", {integer("to", 1)});
  graph.add("MatMul", {"list", "list"}, "square").add("Cast", {"square"}, "z", {integer("to", 1)});
  check_outputs(graph.output("y").output("z"), {}, {{{2, 2, 1}, {50, 10, 5, 10}}, {{}, {13}}});
}

TEST_CASE("ONNX's Gemm takes a vector, and no C that is larger than the product", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2}).weight("w", {2, 2}, ramp(4)).weight("c", {2}, {100, 200}).output("y");
  check_outputs(OnnxGraph(graph).add("Gemm", {"x", "w", "c"}, "y"), {{10, 1}}, {{{2}, {113, 224}}}, 29);
  CHECK_THROWS_WITH(compiled::read_onnx(graph.add("Gemm", {"x", "w", "w"}, "y").model(29)), contains("must broadcast"));
}

TEST_CASE("ONNX's Attention keeps to its window, and to the keys that are no padding", "[onnx]") {
  OnnxGraph graph;
  graph.input("q", {1, 1, 2, 1}).weight("k", {1, 1, 4, 1}, Floats(4, 0)).weight("v", {1, 1, 4, 1}, {2, 4, 8, 16});
  graph.list("three", {3}).list("one", {1}).output("a").output("b").output("c");
  graph.add("Attention", {"q", "k", "v"}, "a", {integer("left_window_size", 0), integer("right_window_size", 1)});
  graph.add("Attention", {"q", "k", "v", "", "", "", "three"}, "b", {integer("left_window_size", 0)});
  graph.add("Attention", {"q", "k", "v", "", "", "", "one"}, "c", {integer("is_causal", 1)});
  check_outputs(graph, {{1, 1}}, {{{1, 1, 2, 1}, {3, 6}}, {{1, 1, 2, 1}, {6, 8}}, {{1, 1, 2, 1}, {0, 2}}}, 25);
}

TEST_CASE("ONNX's TensorScatter wraps round its cache, and the gated activations multiply", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 2, 1}).weight("cache", {1, 3, 1}, {7, 8, 9}).list("at", {2});
  graph.add("TensorScatter", {"cache", "x", "at"}, "a", {text("mode", "circular")});
  graph.add("SwiGLU", {"x", "x"}, "b", {real("alpha", 0)}).add("GeGLU", {"x", "x"}, "c");
  check_outputs(graph.output("a").output("b").output("c"), {{1, 2}},
                {{{1, 3, 1}, {2, 8, 1}}, {{1, 2, 1}, {0.5F, 2}}, {{1, 2, 1}, {0.8413447F, 3.9089995F}}}, 29);
}

TEST_CASE("ONNX's Fourier transforms of a real signal go there and back", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 4, 1}).list("two", {2}).weight("window", {2}, {1, 10});
  graph.add("DFT", {"x"}, "spectrum", {integer("onesided", 1)});
  graph.add("DFT", {"spectrum"}, "back", {integer("onesided", 1), integer("inverse", 1)});
  graph.add("STFT", {"x", "two", "window"}, "frames").output("spectrum").output("back").output("frames");
  check_outputs(
      graph, {ramp(4)},
      {{{1, 3, 2}, {10, 0, -2, 2, -2, 0}}, {{1, 4, 1}, ramp(4)}, {{1, 2, 2, 2}, {21, 0, -19, 0, 43, 0, -37, 0}}}, 20);
}

TEST_CASE("the coefficients of ONNX's Hamming window follow the opset", "[onnx]") {
  const OnnxGraph graph = OnnxGraph().list("size", {2}).add("HammingWindow", {"size"}, "y").output("y");
  check_outputs(graph, {}, {{{2}, {4.0F / 46, 1}}}, 17);
  check_outputs(graph, {}, {{{2}, {0.08F, 1}}}, 29);
}

TEST_CASE("ONNX's Col2Im adds windows that overlap, and AffineGrid moves each pixel", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 2, 3}).list("image", {1, 3}).list("block", {1, 2}).list("size", {1, 1, 1, 2});
  graph.add("Col2Im", {"x", "image", "block"}, "y", {integers("pads", {0, 1, 0, 0})})
      .add("AffineGrid", {"x", "size"}, "z");
  check_outputs(graph.output("y").output("z"), {ramp(6)},
                {{{1, 1, 1, 3}, {6, 8, 6}}, {{1, 1, 2, 2}, {2.5F, 4, 3.5F, 8}}}, 20);
}

TEST_CASE("malformed ONNX attributes and operands are refused by their cause", "[onnx]") {
  const auto refusal = [](const std::string& operation, const Names& inputs,
                          const std::vector<Message>& attributes = {}) {
    OnnxGraph graph;
    graph.input("x", {1, 2, 2, 2})
        .weight("none", {1, 0, 2, 2}, {})
        .list("huge", {1LL << 40})
        .list("crops", {0, 0, 0, -2, 0, 0, 0, -1});
    graph.weight("angles", {1, 2, 1}, {1, 1}).initializer(tensor("bytes", int8, {4}).integers(5, {1, 2, 3, 4}));
    graph.weight("scales", {3}, {1, 2, 3});
    compiled::read_onnx(graph.add(operation, inputs, "y", attributes).output("y").model(23));
  };
  CHECK_THROWS_WITH(refusal("Slice", {"x"}), contains("input 1 is missing"));
  CHECK_THROWS_WITH(refusal("Unsqueeze", {"x"}), contains("input 1 is missing"));
  CHECK_THROWS_WITH(refusal("Transpose", {"x"}, {integers("perm", {0, 1, 1, 2})}), contains("each of 4 axes once"));
  CHECK_THROWS_WITH(refusal("Reshape", {"x", "huge"}), contains("2^30"));
  CHECK_THROWS_WITH(refusal("Pad", {"x", "crops"}), contains("crop more"));
  CHECK_THROWS_WITH(refusal("Attention", {"x", "none", "none"}), contains("must divide"));
  CHECK_THROWS_WITH(refusal("ConvTranspose", {"x", "none"}), contains("cannot be empty"));
  CHECK_THROWS_WITH(refusal("RotaryEmbedding", {"x", "angles", "angles"}, {integer("rotary_embedding_dim", -2)}),
                    contains("no -1 positions"));
  CHECK_THROWS_WITH(refusal("DequantizeLinear", {"bytes", "scales"}, {integer("axis", 0), integer("block_size", 2)}),
                    contains("one value for each block"));
  CHECK_THROWS_WITH(refusal("DFT", {"x", "huge"}), contains("from 1 to 2^22"));
  CHECK_THROWS_WITH(refusal("GlobalMaxPool", {"scales"}), contains("channel axis"));
}

TEST_CASE("ONNX's MaxPool gives the indices of its maxima, which MaxUnpool undoes", "[onnx]") {
  const std::vector<Message> window{integers("kernel_shape", {2}), integers("strides", {2}), integers("pads", {1, 0})};
  OnnxGraph graph;
  graph.input("x", {1, 2, 3}).add(node("MaxPool", {"x"}, {"y", "at"}, window));
  graph.add("Cast", {"at"}, "places", {integer("to", float32)}).add("MaxUnpool", {"y", "at"}, "z", window);
  check_outputs(graph.output("places").output("z"), {{-1, 5, 5, -4, 2, 3}},
                {{{1, 2, 2}, {0, 1, 3, 5}}, {{1, 2, 3}, {-1, 5, 0, -4, 0, 3}}});
}

TEST_CASE("ONNX's 4-bit weights are dequantised by blocks, and nothing else reads them", "[onnx]") {
  OnnxGraph graph;
  graph.initializer(tensor("w", int4, {5}).text(9, "\x78\xf1\x02"));  // -8, 7, 1, -1, 2
  graph.initializer(tensor("zero", int4, {2}).integers(5, {0xf0})).weight("scale", {2}, {0.5F, -2});
  graph.add("DequantizeLinear", {"w", "scale", "zero"}, "y", {integer("axis", 0), integer("block_size", 3)});
  check_outputs(graph.output("y"), {}, {{{5}, {-4, 3.5F, 0.5F, 0, -6}}}, 21);
  graph.weight("one", {}, {1}).add("QuantizeLinear", {"y", "one", "zero"}, "z");
  CHECK_THROWS_WITH(compiled::read_onnx(graph.model(21)), contains("QuantizeLinear") && contains("4-bit"));
}

TEST_CASE("ONNX's BatchNormalization takes a list, and statistics for each position", "[onnx]") {
  OnnxGraph list;
  list.input("x", {3}).weight("four", {1}, {4}).output("y");
  list.add("BatchNormalization", {"x", "four", "four", "four", "four"}, "y", {real("epsilon", 0)});
  check_outputs(list, {ramp(3)}, {{{3}, {-2, 0, 2}}});

  OnnxGraph positions;
  positions.input("x", {1, 1, 2}).weight("own", {1, 2}, {1, 4}).output("y");
  positions.add("BatchNormalization", {"x", "own", "own", "own", "own"}, "y",
                {real("epsilon", 0), integer("spatial", 0)});
  check_outputs(positions, {{5, 5}}, {{{1, 1, 2}, {5, 6}}}, 7);
}

TEST_CASE("with input_forget an ONNX LSTM forgets as much as it takes in", "[onnx]") {
  // The input gate is 3/4 and the output gate 1/2. The forget gate's own weight counts for nothing.
  OnnxGraph graph;
  graph.input("x", {2, 1, 1}).weight("w", {1, 4, 1}, {std::log(3.F), 0, 9, 1}).weight("r", {1, 4, 1}, Floats(4, 0));
  graph.add(node("LSTM", {"x", "w", "r"}, {"", "", "cell"}, {integer("input_forget", 1)})).output("cell");
  check_outputs(graph, {{1, 1}}, {{{1, 1, 1}, {0.75F * 1.25F * std::tanh(1.F)}}});
}

TEST_CASE("ONNX's MeanVarianceNormalization keeps a small spread round a large mean", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {3}).add("MeanVarianceNormalization", {"x"}, "y", {integers("axes", {0})}).output("y");
  const float half = std::sqrt(0.5F);
  check_outputs(graph, {{40000, 40000, 40001}}, {{{3}, {-half, -half, 2 * half}}});
}

}  // namespace onnx_operators_test
