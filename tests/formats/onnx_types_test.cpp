// ONNX models in types other than f32: halves round, and f64 and i64 keep every digit.
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "onnx_check.hpp"

namespace onnx_types_test {

using namespace onnx_writer;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
using Doubles = std::vector<double>;

template <class T>
Message raw_tensor(const std::string& name, TypeCode type, const Integers& shape, const std::vector<T>& values) {
  return tensor(name, type, shape).text(9, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

/// The first output of a model of one input, from the reference back end and from the optimised CPU one.
template <class T, class Given>
std::vector<std::vector<T>> results(const OnnxGraph& graph, const std::vector<Given>& x, int opset = 21) {
  const ingot::Model model = compiled::read_onnx(graph.model(opset));
  const testing::Tensors inputs{{model.graph.shape(model.graph.inputs[0].node), x}};
  std::vector<std::vector<T>> all;
  for (const auto& outputs : {testing::run_reference(model, inputs), testing::run_cpu(model, inputs)}) {
    all.emplace_back(outputs[0].template values<T>().begin(), outputs[0].template values<T>().end());
  }
  return all;
}

template <class T, class Given>
void check_exactly(const OnnxGraph& graph, const std::vector<Given>& x, const std::vector<T>& expected,
                   int opset = 21) {
  for (const std::vector<T>& actual : results<T>(graph, x, opset)) CHECK(actual == expected);
}

/// One operator on f64 "x", with the weights "w" and "one". Rounding anything to f32 would be a million times the
/// bound.
void check_f64(const std::string& operation, const Names& inputs, const Integers& shape, const Integers& weight,
               const std::vector<Message>& attributes, const Doubles& expected) {
  OnnxGraph graph;
  graph.input("x", shape, float64).initializer(raw_tensor("w", float64, weight, Doubles{0.3, 0.9}));
  graph.initializer(raw_tensor("one", float64, {1}, Doubles{1})).list("size", {1, 1, 3});
  graph.add(operation, inputs, "y", attributes).output("y", float64);
  for (const Doubles& actual : results<double>(graph, Doubles{0.1, 0.7})) {
    CAPTURE(operation, actual, expected);
    CHECK(std::ranges::equal(actual, expected, [](double a, double b) { return std::abs(a - b) <= 1e-14; }));
  }
}

}  // namespace

TEST_CASE("an ONNX cast to a half rounds to even, overflows and underflows", "[onnx]") {
  const Floats x{2049, 2051, 2.9999F, 65520, -7e4F, 1e-12F, 259};
  const auto there_and_back = [&](TypeCode type, const std::string& source) {
    OnnxGraph graph;
    graph.input("x", {7}).weight("constant", {7}, x).add("Cast", {source}, "half", {integer("to", type)});
    return graph.add("Cast", {"half"}, "y", {integer("to", float32)}).output("y");
  };
  for (const char* source : {"x", "constant"}) {
    check_exactly(there_and_back(float16, source), x, Floats{2048, 2052, 3, infinity, -infinity, 0, 259});
    check_exactly(there_and_back(bfloat16, source), x, Floats{2048, 2048, 3, 65536, -70144, 0x1.1ap-40F, 260});
  }
}

TEST_CASE("ONNX's CastLike goes by the declared type of a computed value", "[onnx]") {
  const auto like = [](const std::string& model) {
    OnnxGraph graph;
    graph.input("x", {1}).initializer(tensor("stored", float16, {1}).integers(5, {0x3C00}));
    graph.add("Neg", {"stored"}, "half").add("Cast", {"half"}, "wide", {integer("to", float32)});
    return graph.add("CastLike", {"x", model}, "cast").add("Cast", {"cast"}, "y", {integer("to", float32)}).output("y");
  };
  check_exactly(like("stored"), Floats{2049}, Floats{2048});
  check_exactly(like("half"), Floats{2049}, Floats{2048});
  check_exactly(like("wide"), Floats{2049}, Floats{2049});
}

TEST_CASE("attention in halves stays fusable where its softmax is in f32", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {2, 2}).add("Softmax", {"x"}, "wide").add("Cast", {"wide"}, "half", {integer("to", float16)});
  graph.initializer(tensor("values", float16, {2, 1}).integers(5, {0x3C00, 0x4000}))
      .add("MatMul", {"half", "values"}, "y");
  CHECK(layers_of(compiled::read_onnx(graph.output("y", float16).model())) == "softmax matmul cast");
}

TEST_CASE("ONNX's layers on f64 are computed in f64", "[onnx]") {
  const Integers row{1, 1, 2};
  check_f64("Conv", {"x", "w", "one"}, row, row, {}, {1.66});
  check_f64("ConvTranspose", {"x", "w"}, row, row, {}, {0.03, 0.3, 0.63});
  check_f64("MatMul", {"x", "w"}, {1, 2}, {2, 1}, {}, {0.66});
  check_f64("Gemm", {"x", "w", "one"}, {1, 2}, {2, 1}, {}, {1.66});
  check_f64("Einsum", {"x", "w"}, {2}, {2}, {text("equation", "i,i")}, {0.66});
  check_f64("Softmax", {"x"}, {2}, {2}, {}, {1 / (1 + std::exp(0.6)), 1 / (1 + std::exp(-0.6))});
  check_f64("LayerNormalization", {"x", "w"}, {1, 2}, {2}, {real("epsilon", 1)},
            {-0.09 / std::sqrt(1.09), 0.27 / std::sqrt(1.09)});
  check_f64("BatchNormalization", {"x", "w", "w", "w", "w"}, {1, 2}, {2}, {real("epsilon", 0)},
            {0.3 - 0.2 * std::sqrt(0.3), 0.9 - 0.2 * std::sqrt(0.9)});
  check_f64("LpNormalization", {"x"}, {2}, {2}, {}, {0.1 * std::numbers::sqrt2, 0.7 * std::numbers::sqrt2});
  check_f64("AveragePool", {"x"}, row, {2}, {integers("kernel_shape", {2})}, {0.4});
  check_f64("Resize", {"x", "", "", "size"}, row, {2}, {text("mode", "linear")}, {0.1, 0.4, 0.7});
  check_f64("Softsign", {"x"}, {2}, {2}, {}, {0.1 / 1.1, 0.7 / 1.7});

  OnnxGraph steps;
  steps.input("x", {2, 1, 1}, float64).initializer(raw_tensor("w", float64, {1, 1, 1}, Doubles{0.3}));
  for (const Doubles& y :
       results<double>(steps.add("RNN", {"x", "w", "w"}, "y").output("y", float64), Doubles{0.1, 0.7})) {
    CHECK(std::abs(y.at(1) - std::tanh(0.21 + 0.3 * std::tanh(0.03))) <= 1e-14);
  }
}

TEST_CASE("ONNX's Range, Pow and nearest Resize are exact on i64", "[onnx]") {
  constexpr std::int64_t big = (std::int64_t{1} << 53) + 1;
  const OnnxGraph start = OnnxGraph().input("x", {1}, int64).output("y", int64);
  const auto range = [&](std::int64_t first, std::int64_t limit, std::int64_t step) {
    OnnxGraph graph = start;
    graph.list("first", {first}).list("limit", {limit}).list("step", {step});
    return graph.add("Range", {"first", "limit", "step"}, "range").add("Add", {"range", "x"}, "y");
  };
  check_exactly(range(big, big + 6, 2), Integers{0}, Integers{big, big + 2, big + 4});
  check_exactly(range(big, big - 1, -5), Integers{0}, Integers{big});
  check_exactly(OnnxGraph(start).list("power", {39}).add("Pow", {"x", "power"}, "y"), Integers{3},
                Integers{4052555153018976267});

  OnnxGraph resize;
  resize.input("x", {1, 2}, int64).weight("scales", {2}, {1, 2}).add("Resize", {"x", "", "scales"}, "y");
  check_exactly(resize.output("y", int64), Integers{big, -big}, Integers{big, big, -big, -big});
}

TEST_CASE("a zero from ONNX's Mod has the sign of the divisor", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {4}).weight("by", {4}, {-2, 2, -2, 2}).add("Mod", {"x", "by"}, "rest");
  check_exactly(graph.add("Reciprocal", {"rest"}, "y").output("y"), Floats{0, -0.F, 4, -4},
                Floats{-infinity, infinity, -infinity, infinity}, 28);
}

}  // namespace onnx_types_test
