// TFLite's operators, one to a model. Expected values are LiteRT's, or follow from the definitions.
#include <flatbuffers/flexbuffers.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "readers.hpp"
#include "support/catch.hpp"
#include "support/single_layer.hpp"
#include "tflite_writer.hpp"

namespace tflite_operators_test {

using namespace testing;
using namespace tflite_writer;
using ingot::TensorData;

namespace {

Tensors run(const Subgraph& graph, const Tensors& inputs) {
  return run_reference(compiled::read_tflite(write({graph})), inputs);
}

TensorData ints(const ingot::Shape& shape, const Indices& values) { return {shape, values}; }

Type type_of(const TensorData& values) {
  if (values.info().type == ingot::ElementType::boolean) return boolean;
  return values.info().type == ingot::ElementType::i32 ? i32 : f32;
}

/// One operator. Its reals are inputs of the model and the rest are constants; an empty tensor is left out.
void expect_operator(Operator one, const Tensors& operands, const Tensors& expected, int line = __builtin_LINE()) {
  Subgraph graph;
  Tensors inputs;
  for (const TensorData& values : operands) {
    if (values && type_of(values) == f32) {
      one.inputs.push_back(graph.input({values.shape().begin(), values.shape().end()}));
      inputs.push_back(values);
    } else {
      one.inputs.push_back(values ? graph.constant(values, type_of(values)) : -1);
    }
  }
  for (const TensorData& values : expected) one.outputs.push_back(graph.add({.type = type_of(values)}));
  graph.outputs = one.outputs;
  graph.operators = {one};
  const Tensors outputs = run(graph, inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) expect_equal(outputs[i], expected[i], line);
}

Operator builtin(std::string_view name, const Options& options = {}) {
  return {.code = code(name), .options = options};
}

Operator custom(const std::string& name, const std::string& options) {
  return {.code = code("CUSTOM"), .custom_name = name, .custom_options = options};
}

std::string bytes_of(const TensorData& values) { return {values.ref().as<char>(), values.info().bytes()}; }

std::string detection_options(const char* extra = "use_regular_nms") {
  flexbuffers::Builder map;
  map.Map([&] {
    for (const char* name : {"x_scale", "y_scale", "h_scale", "w_scale"}) map.Float(name, 5);
    map.Int("num_classes", 2);
    map.Int("max_detections", 3);
    map.Int("max_classes_per_detection", 1);
    map.Float("nms_score_threshold", 3);
    map.Float("nms_iou_threshold", 0.3F);
    map.Bool(extra, false);
  });
  map.Finish();
  return {map.GetBuffer().begin(), map.GetBuffer().end()};
}

}  // namespace

TEST_CASE("tflite: detection post-process") {
  // The first two boxes overlap by 1/3, and the third moves down by its height.
  const Tensors inputs{tensor_of({1, 3, 4}, {0, 0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0}),
                       tensor_of({1, 3, 3}, {9, 8, 1, 9, 2, 7, 9, 0, 3}),
                       tensor_of({3, 4}, {1, 1, 2, 2, 1, 2, 2, 2, 9, 9, 2, 2})};
  const Tensors expected{tensor_of({1, 3, 4}, {0, 0, 2, 2, 10, 8, 12, 10, 0, 0, 0, 0}), tensor_of({1, 3}, {0, 1, 0}),
                         tensor_of({1, 3}, {8, 3, 0}), list_of({2})};
  const auto with = [&](const std::string& options) {
    expect_operator(custom("TFLite_Detection_PostProcess", options), inputs, expected);
  };
  with(detection_options());
  CHECK_THROWS_WITH(with(detection_options("soft")), contains("'soft' is not implemented"));
  CHECK_THROWS_WITH(with("\1\2"), contains("damaged"));
}

TEST_CASE("tflite: convolutions, pools and products") {
  expect_operator(builtin("CONV_2D", {1, {{1, 2}, {2, 1}, {3, 1}, {5, 2}}}),
                  {pattern({1, 4, 4, 2}), pattern({2, 2, 3, 1}, 3), pattern({2}, 1)},
                  {tensor_of({1, 4, 2, 2}, {4, 0, 10, 15, 6, 0, 0, 24, 11, 0, 0, 20, 5, 0, 0, 13})});
  expect_operator(builtin("DEPTHWISE_CONV_2D", {2, {{0, 1}, {1, 1}, {2, 1}, {3, 2}, {5, 2}}}),
                  {pattern({1, 2, 3, 2}), pattern({1, 2, 2, 4}, 3), pattern({4}, 1)},
                  {tensor_of({1, 1, 1, 4}, {1, -43, 28, -40})});
  expect_operator(builtin("DEPTHWISE_CONV_2D", {2, {{1, 1}, {2, 1}, {3, 1}}}),
                  {pattern({1, 3, 3, 1}), pattern({1, 2, 2, 1}, 3), pattern({1}, 1)},
                  {tensor_of({1, 3, 3, 1}, {18, -8, -3, -5, -9, -2, -12, -24, 4})});
  expect_operator(builtin("TRANSPOSE_CONV", {49, {{1, 2}, {2, 2}}}),
                  {ints({4}, {1, 3, 4, 1}), pattern({1, 3, 3, 2}, 3), pattern({1, 2, 2, 2}), pattern({1}, 1)},
                  {tensor_of({1, 3, 4, 1}, {22, -9, 5, -27, -44, 29, -21, 26, -17, 10, -12, -8})});
  expect_operator(builtin("TRANSPOSE_CONV", {49, {{0, 1}, {1, 3}, {2, 1}}}),
                  {ints({4}, {1, 2, 6, 1}), pattern({1, 1, 2, 2}, 3), pattern({1, 2, 2, 2})},
                  {tensor_of({1, 2, 6, 1}, {20, -11, 0, 29, -17, 0, -17, 10, 0, -8, 4, 0})});
  expect_operator(custom("Convolution2DTransposeBias", bytes_of(ints({3}, {1, 2, 2}))),
                  {pattern({1, 2, 2, 2}), pattern({1, 2, 2, 2}, 3), pattern({1}, 1)},
                  {tensor_of({1, 4, 4, 1}, {16, -15, 25, -21, -24, 22, -12, 19, -21, 6, -12, 0, 0, -17, 12, -20})});
  expect_operator(custom("Convolution2DTransposeBias", bytes_of(ints({3}, {1, 2, 2}))),
                  {pattern({1, 2, 2, 2}), pattern({1, 3, 3, 2}, 3), pattern({1}, 1)},
                  {tensor_of({1, 4, 4, 1}, {16, -15, 5, -21, 22, -9, 5, -27, -44, 29, -21, 26, -17, 10, -12, -8})});
  expect_operator(custom("Convolution2DTransposeBias", bytes_of(ints({3}, {2, 2, 1}))),
                  {pattern({1, 2, 2, 2}), pattern({1, 3, 2, 2}, 3), pattern({1}, 1)},
                  {tensor_of({1, 4, 4, 1}, {16, -15, 25, -21, -41, 32, -20, 23, -5, -31, -11, -34, 10, 4, -8, 4})});
  expect_operator(builtin("CONV_3D", {106, {{1, 1}, {2, 2}, {3, 1}, {5, 2}}}),
                  {pattern({1, 3, 2, 3, 2}), pattern({2, 2, 1, 2, 1}, 3), pattern({1}, 1)},
                  {tensor_of({1, 3, 2, 2, 1}, {-8, 10, -4, -24, 37, -5, -28, -19, -6, 11, -24, 16})});
  expect_operator(builtin("CONV_3D_TRANSPOSE", {106, {{1, 2}, {2, 3}, {3, 1}}}),
                  {ints({5}, {1, 4, 1, 3, 1}), pattern({3, 1, 2, 1, 2}, 3), pattern({1, 2, 1, 1, 2}), pattern({1}, 1)},
                  {tensor_of({1, 4, 1, 3, 1}, {16, -15, -4, -24, 22, -4, 20, -35, -4, -12, 19, -4})});
  expect_operator(builtin("AVERAGE_POOL_2D", {5, {{1, 2}, {2, 1}, {3, 3}, {4, 2}, {5, 2}}}), {pattern({1, 2, 3, 1})},
                  {tensor_of({1, 2, 2, 1}, {0.75F, -0.5F, 1, -1})});
  expect_operator(builtin("MAX_POOL_2D", {5, {{1, 2}, {2, 1}, {3, 3}, {4, 2}}}), {pattern({1, 2, 3, 1})},
                  {tensor_of({1, 2, 2, 1}, {5, 2, 5, 1})});
  expect_operator(builtin("L2_POOL_2D", {5, {{1, 2}, {2, 1}, {3, 3}, {4, 2}}}), {pattern({1, 2, 3, 1})},
                  {tensor_of({1, 2, 2, 1}, {3.708099F, 2.12132F, 3.605551F, 2.236068F})});
  expect_operator(builtin("FULLY_CONNECTED", {8, {{2, 1}}}), {pattern({1, 2, 3}), pattern({2, 3}, 2), pattern({2}, 1)},
                  {tensor_of({1, 2, 2}, {19, 31, -15, -11})});
  expect_operator(builtin("FULLY_CONNECTED"), {pattern({1, 3, 2}), pattern({2, 3}, 2)},
                  {tensor_of({2, 2}, {23, 28, -11, -14})});
  expect_operator(builtin("BATCH_MATMUL", {101, {{0, 1}}}), {pattern({1, 2, 2}), pattern({2, 2, 2}, 2)},
                  {tensor_of({2, 2, 2}, {15, -12, -6, -12, -5, 1, -19, 8})});
  expect_operator(builtin("BATCH_MATMUL", {101, {{1, 1}}}), {pattern({1, 2, 2}), pattern({2, 2, 2}, 2)},
                  {tensor_of({2, 2, 2}, {23, -8, 26, -20, -17, 29, -11, 20})});
}

TEST_CASE("tflite: resizes") {
  expect_operator(builtin("RESIZE_BILINEAR"), {pattern({1, 2, 5, 1}), ints({2}, {3, 3})},
                  {tensor_of({1, 3, 3, 1}, {-5, -0.6666665F, 3.666667F, -3.666667F, 0.6666669F, 0.1111107F, -3,
                                            1.333333F, -1.666667F})});
  expect_operator(builtin("RESIZE_BILINEAR", {15, {{2, 1}}}), {pattern({1, 2, 5, 1}), ints({2}, {3, 3})},
                  {tensor_of({1, 3, 3, 1}, {-5, -2, 1, -4, -1, 2, -3, 0, 3})});
  expect_operator(
      builtin("RESIZE_BILINEAR", {15, {{3, 1}}}), {pattern({1, 2, 5, 1}), ints({2}, {3, 3})},
      {tensor_of({1, 3, 3, 1}, {-2.666667F, -2, 2.333334F, -1.666667F, -1, 1.5F, -0.6666667F, 0, 0.6666656F})});
  expect_operator(builtin("RESIZE_NEAREST_NEIGHBOR"), {pattern({1, 2, 5, 1}), ints({2}, {3, 3})},
                  {tensor_of({1, 3, 3, 1}, {-5, 2, 5, -5, 2, 5, -3, 4, -4})});
  expect_operator(builtin("RESIZE_NEAREST_NEIGHBOR", {74, {{0, 1}}}), {pattern({1, 2, 5, 1}), ints({2}, {3, 3})},
                  {tensor_of({1, 3, 3, 1}, {-5, -2, 1, -3, 0, 3, -3, 0, 3})});
  expect_operator(builtin("RESIZE_NEAREST_NEIGHBOR", {74, {{1, 1}}}), {pattern({1, 2, 5, 1}), ints({2}, {3, 3})},
                  {tensor_of({1, 3, 3, 1}, {-5, -2, 1, -3, 0, 3, -3, 0, 3})});
}

TEST_CASE("tflite: arithmetic") {
  const TensorData x = list_of({-2.5F, -0.5F, 0.25F, 7});
  const TensorData y = list_of({2, -0.5F, -3, 1.5F});
  const TensorData positive = list_of({0.25F, 3});
  expect_operator(builtin("ABS"), {x}, {list_of({2.5F, 0.5F, 0.25F, 7})});
  expect_operator(builtin("CEIL"), {x}, {list_of({-2, 0, 1, 7})});
  expect_operator(builtin("COS"), {x}, {list_of({-0.8011436F, 0.8775826F, 0.9689124F, 0.7539023F})});
  expect_operator(builtin("ELU"), {x}, {list_of({-0.917915F, -0.3934693F, 0.25F, 7})});
  expect_operator(builtin("EXP"), {x}, {list_of({0.082085F, 0.6065307F, 1.284025F, 1096.633F})});
  expect_operator(builtin("FLOOR"), {x}, {list_of({-3, -1, 0, 7})});
  expect_operator(builtin("HARD_SWISH"), {x}, {list_of({-0.2083333F, -0.2083333F, 0.1354167F, 7})});
  expect_operator(builtin("LOGISTIC"), {x}, {list_of({0.07585818F, 0.3775407F, 0.5621765F, 0.999089F})});
  expect_operator(builtin("LOG_SOFTMAX"), {x}, {list_of({-9.501798F, -7.501797F, -6.751797F, -0.001797252F})});
  expect_operator(builtin("NEG"), {x}, {list_of({2.5F, 0.5F, -0.25F, -7})});
  expect_operator(builtin("RELU"), {x}, {list_of({0, 0, 0.25F, 7})});
  expect_operator(builtin("RELU6"), {x}, {list_of({0, 0, 0.25F, 6})});
  expect_operator(builtin("RELU_0_TO_1"), {x}, {list_of({0, 0, 0.25F, 1})});
  expect_operator(builtin("RELU_N1_TO_1"), {x}, {list_of({-1, -0.5F, 0.25F, 1})});
  expect_operator(builtin("ROUND"), {x}, {list_of({-2, 0, 0, 7})});
  expect_operator(builtin("SIGN"), {x}, {list_of({-1, -1, 1, 1})});
  expect_operator(builtin("SIN"), {x}, {list_of({-0.5984721F, -0.4794255F, 0.247404F, 0.6569866F})});
  expect_operator(builtin("SQUARE"), {x}, {list_of({6.25F, 0.25F, 0.0625F, 49})});
  expect_operator(builtin("TANH"), {x}, {list_of({-0.9866143F, -0.4621172F, 0.2449187F, 0.9999983F})});
  expect_operator(builtin("ZEROS_LIKE"), {x}, {list_of({0, 0, 0, 0})});
  expect_operator(builtin("LOG"), {positive}, {list_of({-1.386294F, 1.098612F})});
  expect_operator(builtin("RSQRT"), {positive}, {list_of({2, 0.5773503F})});
  expect_operator(builtin("SQRT"), {positive}, {list_of({0.5F, 1.732051F})});
  expect_operator(builtin("POW"), {positive, positive}, {list_of({0.7071068F, 27})});
  expect_operator(builtin("ADD_N"), {x, y}, {list_of({-0.5F, -1, -2.75F, 8.5F})});
  expect_operator(builtin("ATAN2"), {x, y}, {list_of({-0.8960554F, -2.356194F, 3.058451F, 1.359703F})});
  expect_operator(builtin("FLOOR_DIV"), {x, y}, {list_of({-2, 1, -1, 4})});
  expect_operator(builtin("FLOOR_MOD"), {x, y}, {list_of({1.5F, 0, -2.75F, 1})});
  expect_operator(builtin("MAXIMUM"), {x, y}, {list_of({2, -0.5F, 0.25F, 7})});
  expect_operator(builtin("MINIMUM"), {x, y}, {list_of({-2.5F, -0.5F, -3, 1.5F})});
  expect_operator(builtin("PRELU"), {x, y}, {list_of({-5, 0.25F, 0.25F, 7})});
  expect_operator(builtin("SQUARED_DIFFERENCE"), {x, y}, {list_of({20.25F, 0, 10.5625F, 30.25F})});
  expect_operator(builtin("ADD", {11, {{0, 3}}}), {x, y}, {list_of({0, 0, 0, 6})});
  expect_operator(builtin("SUB", {28, {{0, 3}}}), {x, y}, {list_of({0, 0, 3.25F, 5.5F})});
  expect_operator(builtin("MUL", {21, {{0, 3}}}), {x, y}, {list_of({0, 0.25F, 0, 6})});
  expect_operator(builtin("DIV", {29, {{0, 3}}}), {x, y}, {list_of({0, 1, 0, 4.666667F})});
  expect_operator(builtin("MUL", {21, {}}), {pattern({2, 1}), pattern({1, 2}, 2)},
                  {tensor_of({2, 2}, {15, -20, -6, 8})});
  expect_operator(builtin("EQUAL"), {x, y}, {list_of<bool>({false, true, false, false})});
  expect_operator(builtin("NOT_EQUAL"), {x, y}, {list_of<bool>({true, false, true, true})});
  expect_operator(builtin("LESS"), {x, y}, {list_of<bool>({true, false, false, false})});
  expect_operator(builtin("LESS_EQUAL"), {x, y}, {list_of<bool>({true, true, false, false})});
  expect_operator(builtin("GREATER"), {x, y}, {list_of<bool>({false, false, true, true})});
  expect_operator(builtin("GREATER_EQUAL"), {x, y}, {list_of<bool>({false, true, true, true})});
  expect_operator(builtin("LOGICAL_AND"), {list_of<bool>({true, false}), list_of<bool>({true})},
                  {list_of<bool>({true, false})});
  expect_operator(builtin("LOGICAL_OR"), {list_of<bool>({true, false}), list_of<bool>({true})},
                  {list_of<bool>({true, true})});
  expect_operator(builtin("LOGICAL_NOT"), {list_of<bool>({true, false})}, {list_of<bool>({false, true})});
  expect_operator(builtin("BITWISE_XOR"), {ints({2}, {-9, 12}), ints({2}, {1, 2})}, {ints({2}, {-10, 14})});
  expect_operator(builtin("RIGHT_SHIFT"), {ints({2}, {-9, 12}), ints({2}, {1, 2})}, {ints({2}, {-5, 3})});
  expect_operator(builtin("GELU", {116, {{0, 1}}}), {x}, {list_of({-0.01508422F, -0.154286F, 0.1496754F, 7})});
  expect_operator(builtin("LEAKY_RELU", {75, {{0, 0.5F}}}), {x}, {list_of({-1.25F, -0.25F, 0.25F, 7})});
  expect_operator(builtin("SOFTMAX", {9, {{0, 0.5F}}}), {x},
                  {list_of({0.008113087F, 0.02205366F, 0.03208788F, 0.9377454F})});
  expect_operator(builtin("CAST"), {x}, {ints({4}, {-2, 0, 0, 7})});
  expect_operator(builtin("L2_NORMALIZATION", {12, {}}), {x},
                  {list_of({-0.3353892F, -0.06707785F, 0.03353892F, 0.9390898F})});
  // From the default kernel, as the reference kernel's window lacks its last channel.
  expect_operator(builtin("LOCAL_RESPONSE_NORMALIZATION", {13, {{0, 1}, {1, 2.0F}, {2, 0.5F}, {3, 0.75F}}}),
                  {pattern({1, 1, 1, 4})}, {tensor_of({1, 1, 1, 4}, {-0.610741F, 0.2242081F, -0.2242081F, 0.610741F})});
  expect_operator(builtin("SELECT"), {list_of<bool>({true, false}), pattern({2, 2}), pattern({2, 2}, 1)},
                  {tensor_of({2, 2}, {-5, 2, -1, -5})});
  expect_operator(builtin("SELECT_V2"), {list_of<bool>({true, false}), pattern({2, 2}), pattern({2, 2}, 1)},
                  {tensor_of({2, 2}, {-5, 3, -2, -5})});
  expect_operator(builtin("MEAN", {27, {{0, 1}}}), {pattern({2, 3}), ints({2}, {-1, 1})},
                  {tensor_of({2, 1}, {-1.666667F, 1})});
  expect_operator(builtin("SUM", {27, {{0, 1}}}), {pattern({2, 3}), ints({2}, {-1, 1})}, {tensor_of({2, 1}, {-5, 3})});
  expect_operator(builtin("REDUCE_MAX", {27, {{0, 1}}}), {pattern({2, 3}), ints({2}, {-1, 1})},
                  {tensor_of({2, 1}, {2, 5})});
  expect_operator(builtin("REDUCE_MIN", {27, {{0, 1}}}), {pattern({2, 3}), ints({2}, {-1, 1})},
                  {tensor_of({2, 1}, {-5, -3})});
  expect_operator(builtin("REDUCE_PROD", {27, {{0, 1}}}), {pattern({2, 3}), ints({2}, {-1, 1})},
                  {tensor_of({2, 1}, {20, -15})});
  expect_operator(builtin("REDUCE_ANY", {27, {}}), {tensor_of<bool>({1, 2}, {true, false}), ints({1}, {1})},
                  {list_of<bool>({true})});
  expect_operator(builtin("REDUCE_ALL", {27, {}}), {tensor_of<bool>({1, 2}, {true, false}), ints({1}, {1})},
                  {list_of<bool>({false})});
  expect_operator(builtin("ARG_MAX", {40, {{0, 2}}}), {pattern({2, 3}), ints({}, {1})}, {ints({2}, {1, 0})});
  expect_operator(builtin("ARG_MIN", {57, {{0, 2}}}), {pattern({2, 3}), ints({}, {0})}, {ints({3}, {0, 1, 1})});
  expect_operator(builtin("TOPK_V2"), {x, ints({}, {2})}, {list_of({7, 0.25F}), ints({2}, {3, 2})});
  expect_operator(builtin("CUMSUM", {102, {{1, 1}}}), {x, ints({}, {0})}, {list_of({4.25F, 6.75F, 7.25F, 7})});
}

TEST_CASE("tflite: slices") {
  expect_operator(builtin("STRIDED_SLICE", {32, {{1, 2}, {4, 1}}}),
                  {pattern({2, 3, 2}), ints({2}, {-1, 5}), ints({2}, {0, 0}), ints({2}, {1, -2})},
                  {tensor_of({2, 2}, {-1, -5, 4, 0})});
  expect_operator(builtin("STRIDED_SLICE", {32, {{2, 1}, {3, 2}}}),
                  {pattern({2, 3, 2}), ints({3}, {0, 0, 1}), ints({3}, {0, 0, 9}), ints({3}, {1, 1, 1})},
                  {tensor_of({2, 3, 1, 1}, {2, 5, -3, 0, 3, -5})});
  expect_operator(builtin("STRIDED_SLICE", {32, {{5, 1}}}),
                  {pattern({2, 3, 2}), ints({3}, {0, 1, 0}), ints({3}, {1, 2, 1}), ints({3}, {1, 1, 1})},
                  {tensor_of({1, 2, 1}, {-2, 1})});
  expect_operator(builtin("STRIDED_SLICE", {32, {{0, 1}}}),
                  {pattern({2, 3, 2}), ints({2}, {1, 0}), ints({2}, {-9, -1}), ints({2}, {-1, 1})},
                  {tensor_of({2, 2, 2}, {4, 0, -4, 3, -5, 2, -2, 5})});
  expect_operator(builtin("SLICE"), {pattern({2, 3}), ints({2}, {1, 1}), ints({2}, {1, -1})},
                  {tensor_of({1, 2}, {1, -3})});
  expect_operator(builtin("SPLIT", {35, {{0, 2}}}), {ints({}, {-1}), pattern({2, 2})},
                  {tensor_of({2, 1}, {-5, -2}), tensor_of({2, 1}, {2, 5})});
  expect_operator(builtin("SPLIT_V", {79, {{0, 2}}}), {pattern({4}), ints({2}, {-1, 1}), ints({}, {0})},
                  {list_of({-5, 2, -2}), list_of({5})});
  expect_operator(builtin("UNPACK", {64, {{0, 2}, {1, -1}}}), {pattern({2, 2})}, {list_of({-5, -2}), list_of({2, 5})});
  expect_operator(builtin("PACK", {59, {{0, 2}, {1, 1}}}), {pattern({2}), pattern({2}, 1)},
                  {tensor_of({2, 2}, {-5, -4, 2, 3})});
  expect_operator(builtin("CONCATENATION", {10, {{0, -1}}}), {pattern({2, 1}), pattern({2, 2}, 1)},
                  {tensor_of({2, 3}, {-5, -4, 3, 2, -1, -5})});
  expect_operator(builtin("DYNAMIC_UPDATE_SLICE"), {pattern({3, 4}), pattern({1, 2}, 1), ints({2}, {1, 7})},
                  {tensor_of({3, 4}, {-5, 2, -2, 5, 1, -3, -4, 3, -4, 3, -1, -5})});
}

TEST_CASE("tflite: shapes and movement") {
  expect_operator(builtin("SQUEEZE", {30, {}}), {pattern({1, 2, 1})}, {list_of({-5, 2})});
  expect_operator(builtin("EXPAND_DIMS"), {pattern({2}), ints({}, {-1})}, {tensor_of({2, 1}, {-5, 2})});
  expect_operator(builtin("BROADCAST_TO"), {pattern({2}), ints({2}, {2, 2})}, {tensor_of({2, 2}, {-5, 2, -5, 2})});
  expect_operator(builtin("BROADCAST_ARGS"), {ints({2}, {2, 1}), ints({1}, {3})}, {ints({2}, {2, 3})});
  expect_operator(builtin("FILL"), {ints({1}, {2}), tensor_of({}, {1.5F})}, {list_of({1.5F, 1.5F})});
  expect_operator(builtin("RANGE"), {ints({}, {5}), ints({}, {0}), ints({}, {-2})}, {ints({3}, {5, 3, 1})});
  expect_operator(builtin("RANK"), {pattern({2, 1})}, {ints({}, {2})});
  expect_operator(builtin("PAD"), {pattern({1, 2}), ints({2, 2}, {1, 0, 0, 1})},
                  {tensor_of({2, 3}, {0, 0, 0, -5, 2, 0})});
  expect_operator(builtin("PADV2"), {pattern({2}), ints({1, 2}, {1, 2}), tensor_of({}, {7})},
                  {list_of({7, -5, 2, 7, 7})});
  expect_operator(builtin("MIRROR_PAD", {77, {{0, 0}}}), {pattern({3}), ints({1, 2}, {2, 1})},
                  {list_of({-2, 2, -5, 2, -2, 2})});
  expect_operator(builtin("MIRROR_PAD", {77, {{0, 1}}}), {pattern({3}), ints({1, 2}, {2, 1})},
                  {list_of({2, -5, -5, 2, -2, -2})});
  expect_operator(builtin("TRANSPOSE"), {pattern({2, 3}), ints({2}, {-1, 0})},
                  {tensor_of({3, 2}, {-5, 5, 2, 1, -2, -3})});
  expect_operator(builtin("TILE"), {pattern({1, 2}), ints({2}, {2, 2})},
                  {tensor_of({2, 4}, {-5, 2, -5, 2, -5, 2, -5, 2})});
  expect_operator(builtin("REVERSE_V2"), {pattern({2, 2}), ints({1}, {1})}, {tensor_of({2, 2}, {2, -5, 5, -2})});
  expect_operator(builtin("REVERSE_SEQUENCE", {87, {{0, 1}}}), {pattern({2, 3}), ints({2}, {2, 3})},
                  {tensor_of({2, 3}, {2, -5, -2, -3, 1, 5})});
  expect_operator(builtin("DEPTH_TO_SPACE", {94, {{0, 2}}}), {pattern({1, 1, 2, 4})},
                  {tensor_of({1, 2, 4, 1}, {-5, 2, 1, -3, -2, 5, 4, 0})});
  expect_operator(builtin("SPACE_TO_DEPTH", {19, {{0, 2}}}), {pattern({1, 2, 4, 1})},
                  {tensor_of({1, 1, 2, 4}, {-5, 2, 1, -3, -2, 5, 4, 0})});
  expect_operator(builtin("SPACE_TO_BATCH_ND"), {pattern({2, 3, 1}), ints({1}, {2}), ints({1, 2}, {1, 0})},
                  {tensor_of({4, 2, 1}, {0, 2, 0, 1, -5, -2, 5, -3})});
  expect_operator(builtin("BATCH_TO_SPACE_ND"), {pattern({4, 1, 2, 1}), ints({2}, {2, 2}), ints({2, 2}, {0, 0, 1, 0})},
                  {tensor_of({1, 2, 3, 1}, {-2, 2, 5, 4, -3, 0})});
  expect_operator(builtin("GATHER", {23, {{0, 1}, {1, 1}}}), {pattern({2, 3}), ints({2, 1}, {2, 0})},
                  {tensor_of({2, 1}, {-2, 5})});
  expect_operator(builtin("GATHER", {23, {{0, -1}}}), {pattern({2, 3}), ints({}, {1})}, {list_of({2, 1})});
  expect_operator(builtin("GATHER_ND"), {pattern({2, 3}), ints({1, 2}, {1, 2})}, {list_of({-3})});
  expect_operator(builtin("EMBEDDING_LOOKUP"), {ints({2}, {2, 0}), pattern({3, 2})},
                  {tensor_of({2, 2}, {1, -3, -5, 2})});
  expect_operator(builtin("SCATTER_ND"), {ints({2, 1}, {1, 1}), pattern({2}), ints({1}, {3})}, {list_of({0, -3, 0})});
  expect_operator(builtin("SPARSE_TO_DENSE", {50, {}}),
                  {ints({2}, {0, 2}), ints({1}, {3}), pattern({2}), tensor_of({}, {9})}, {list_of({-5, 9, 2})});
  expect_operator(builtin("ONE_HOT", {61, {{0, -1}}}),
                  {ints({2}, {1, -1}), ints({}, {2}), tensor_of({}, {5}), tensor_of({}, {1})},
                  {tensor_of({2, 2}, {1, 5, 1, 1})});
  expect_operator(builtin("MATRIX_DIAG"), {pattern({2})}, {tensor_of({2, 2}, {-5, 0, 0, 2})});
  expect_operator(builtin("MATRIX_SET_DIAG"), {pattern({3, 2}), pattern({2}, 1)},
                  {tensor_of({3, 2}, {-4, 2, -2, 3, 1, -3})});
}

TEST_CASE("tflite: recurrent operators") {
  expect_operator(builtin("UNIDIRECTIONAL_SEQUENCE_LSTM", {71, {{0, 4}, {1, 0.125F}}}),
                  {pattern({1, 2, 1}, 0, 0.125F),
                   {},
                   pattern({2, 1}, 1, 0.125F),
                   pattern({2, 1}, 2, 0.125F),
                   pattern({2, 1}, 3, 0.125F),
                   {},
                   pattern({2, 2}, 5, 0.125F),
                   pattern({2, 2}, 6, 0.125F),
                   pattern({2, 2}, 7, 0.125F),
                   {},
                   pattern({2}, 1, 0.125F),
                   pattern({2}, 2, 0.125F),
                   {},
                   pattern({2}, 4, 0.125F),
                   pattern({2}, 5, 0.125F),
                   pattern({2}, 6, 0.125F)},
                  {tensor_of({1, 2, 2}, {0.05823836F, -0.0378085F, 0.001911006F, -0.05445762F})});
  expect_operator(builtin("BIDIRECTIONAL_SEQUENCE_LSTM", {69, {{0, 4}, {3, 1}}}),
                  {pattern({2, 1, 1}, 0, 0.125F),
                   pattern({2, 1}, 0, 0.125F),
                   pattern({2, 1}, 1, 0.125F),
                   pattern({2, 1}, 2, 0.125F),
                   pattern({2, 1}, 3, 0.125F),
                   pattern({2, 2}, 4, 0.125F),
                   pattern({2, 2}, 5, 0.125F),
                   pattern({2, 2}, 6, 0.125F),
                   pattern({2, 2}, 7, 0.125F),
                   {},
                   {},
                   {},
                   pattern({2}, 3, 0.125F),
                   pattern({2}, 4, 0.125F),
                   pattern({2}, 5, 0.125F),
                   pattern({2}, 6, 0.125F),
                   {},
                   {},
                   pattern({2, 1}, 2, 0.125F),
                   pattern({2, 1}, 3, 0.125F),
                   pattern({2, 1}, 4, 0.125F),
                   pattern({2, 1}, 5, 0.125F),
                   pattern({2, 2}, 6, 0.125F),
                   pattern({2, 2}, 7, 0.125F),
                   pattern({2, 2}, 8, 0.125F),
                   pattern({2, 2}, 9, 0.125F),
                   {},
                   {},
                   {},
                   pattern({2}, 5, 0.125F),
                   pattern({2}, 6, 0.125F),
                   pattern({2}, 7, 0.125F),
                   pattern({2}, 8, 0.125F)},
                  {tensor_of({2, 1, 4}, {0.06983408F, -0.1240394F, 0.1494936F, -0.01277928F, 0.02098405F, -0.1634491F,
                                         0.06060695F, -0.06815299F})});
  expect_operator(
      builtin("UNIDIRECTIONAL_SEQUENCE_RNN", {31, {{1, 4}}}),
      {pattern({1, 2, 1}, 0, 0.125F), pattern({2, 1}, 0, 0.125F), pattern({2, 2}, 1, 0.125F), pattern({2}, 2, 0.125F)},
      {tensor_of({1, 2, 2}, {0.01562373F, 0.3308211F, -0.3927132F, 0.339727F})});
  expect_operator(builtin("BIDIRECTIONAL_SEQUENCE_RNN", {70, {{0, 1}, {1, 4}}}),
                  {pattern({2, 1, 1}, 0, 0.125F),
                   pattern({2, 1}, 0, 0.125F),
                   pattern({2, 2}, 1, 0.125F),
                   pattern({2}, 2, 0.125F),
                   {},
                   pattern({2, 1}, 3, 0.125F),
                   pattern({2, 2}, 4, 0.125F),
                   pattern({2}, 5, 0.125F)},
                  {tensor_of({2, 1, 2}, {0.01562373F, 0.3308211F, -0.3927132F, 0.339727F}),
                   tensor_of({2, 1, 2}, {0.3547048F, -0.6769836F, -0.06241874F, -0.3308211F})});
}

TEST_CASE("tflite: non-maximum suppression drops a box whose overlap equals the threshold") {
  Subgraph graph;
  const Indices from{graph.input({3, 4}),
                     graph.input({3}),
                     graph.integer(3),
                     graph.constant(tensor_of({}, {0.5F})),
                     graph.constant(tensor_of({}, {0})),
                     graph.constant(tensor_of({}, {0}))};
  graph.outputs = {graph.add({.type = i32}), graph.add({}), graph.add({.type = i32})};
  graph.operators = {{code("NON_MAX_SUPPRESSION_V5"), from, graph.outputs}};
  const Tensors outputs = run(graph, {tensor_of({3, 4}, {0, 0, 2, 2, 0, 0, 1, 2, 5, 5, 6, 6}), list_of({2, 3, 1})});
  expect_equal(outputs[0], ints({3}, {1, 2, 0}));
  expect_equal(outputs[1], list_of({3, 1, 0}));
  expect_equal(outputs[2], ints({}, {2}));
}

TEST_CASE("tflite: a range counts its steps in its own type") {
  Subgraph graph;
  const auto real = [&](float value) { return graph.constant(tensor_of({}, {value})); };
  constexpr int large = (1 << 30) + 5;
  graph.outputs = {
      graph.apply(code("RANGE"), {real(0), real(0.3F), real(0.1F)}),
      graph.apply(code("RANGE"), {graph.integer(large), graph.integer(large + 2), graph.integer(1)}, {}, i32)};
  const Tensors outputs = run(graph, {});
  expect_equal(outputs[0], list_of({0, 0.1F, 0.2F}));
  expect_equal(outputs[1], ints({2}, {large, large + 1}));
}

TEST_CASE("tflite: a shift is limited to the type, and a scalar is its own sum") {
  expect_operator(builtin("RIGHT_SHIFT"), {ints({3}, {64, 64, -64}), ints({3}, {-1, 2, 40})},
                  {ints({3}, {64, 16, -1})});
  expect_operator(builtin("SUM", {27}), {tensor_of({}, {2}), ints({1}, {0})}, {tensor_of({}, {2})});
}

TEST_CASE("tflite: the start of an update may come at run time, and is limited") {
  Subgraph graph;
  graph.outputs = {graph.apply(code("DYNAMIC_UPDATE_SLICE"),
                               {graph.input({2, 3, 1}), graph.input({1, 2, 1}), graph.input({3}, i32)})};
  const auto updated = [&](const Indices& start) {
    return run(graph, {tensor_of({2, 3, 1}, {1, 2, 3, 4, 5, 6}), tensor_of({1, 2, 1}, {8, 9}), ints({3}, start)})
        .front();
  };
  expect_equal(updated({1, 0, 0}), tensor_of({2, 3, 1}, {1, 2, 3, 8, 9, 6}));
  expect_equal(updated({-4, 7, 7}), tensor_of({2, 3, 1}, {1, 8, 9, 4, 5, 6}));
}

TEST_CASE("tflite: what its own kernels do not compute is refused") {
  const TensorData x = list_of({1, 2});
  CHECK_THROWS_WITH(expect_operator(builtin("ADD", {11, {{0, 4}}}), {x, x}, {x}), contains("fused tanh"));
  CHECK_THROWS_WITH(expect_operator(builtin("BROADCAST_TO"), {x, ints({1}, {1})}, {x}), contains("does not broadcast"));
  CHECK_THROWS_WITH(expect_operator(builtin("SPLIT_V"), {x, ints({2}, {2, -2}), ints({}, {0})}, {x, x}),
                    contains("add up"));
  for (const char* name : {"EQUAL", "PACK", "CONCATENATION"}) {
    CHECK_THROWS_WITH(expect_operator(builtin(name), {x, {}}, {x}), contains("input 1 is missing"));
  }
}

TEST_CASE("tflite: the nearest pixel is the one that a product in f32 gives") {
  // 11.5 * (14 / 23) is 7, but just under it in f32.
  expect_operator(
      builtin("RESIZE_NEAREST_NEIGHBOR", {74, {{1, 1}}}),
      {tensor_of({1, 1, 14, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}), ints({2}, {1, 23})},
      {tensor_of({1, 1, 23, 1}, {0, 0, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6, 7, 8, 8, 9, 10, 10, 11, 11, 12, 13, 13})});
}

TEST_CASE("tflite: axes may repeat, and negation and floored division take no notice of scales") {
  expect_operator(builtin("SUM", {27}), {list_of({2, 3}), ints({7}, {0, -1, 0, 0, -1, 0, 0})}, {tensor_of({}, {5})});
  Subgraph graph;
  const auto bytes = [&](const std::string& data, float scale) {
    return graph.add({.type = i8, .shape = {1}, .data = data, .scales = {scale}, .zero_points = {1}});
  };
  graph.operators = {{code("FLOOR_DIV"), {bytes("\x0f", 0.5F), bytes("\x04", 2)}, {bytes("", 4)}},
                     {code("NEG"), {bytes("\x0f", 2)}, {bytes("", 2)}}};
  graph.outputs = {graph.operators[0].outputs[0], graph.operators[1].outputs[0]};
  const Tensors outputs = run(graph, {});
  CHECK(outputs[0].values<std::int8_t>()[0] == 3);
  CHECK(outputs[1].values<std::int8_t>()[0] == -15);
}

TEST_CASE("tflite: a real Fourier transform cuts or pads, and its numbers can be reshaped and taken apart") {
  Subgraph graph;
  const int x = graph.input({2, 3});
  const auto spectrum = [&](const Indices& lengths) {
    return graph.apply(code("RFFT2D"), {x, graph.integers(lengths)}, {}, complex);
  };
  const int flat = graph.apply(code("RESHAPE"), {spectrum({2, 4}), graph.integers({-1})}, {}, complex);
  const int row = graph.apply(code("SQUEEZE"), {spectrum({1, 2})}, {}, complex);
  graph.outputs = {graph.apply(code("REAL"), {flat}), graph.apply(code("IMAG"), {flat}),
                   graph.apply(code("COMPLEX_ABS"), {row})};
  const Tensors outputs = run(graph, {tensor_of({2, 3}, {1, 2, 4, 0, 8, 0})});
  expect_equal(outputs[0], list_of({15, -3, -5, -1, -3, 11}));
  expect_equal(outputs[1], list_of({0, -10, 0, 0, 6, 0}));
  expect_equal(outputs[2], list_of({3, 1}));
  graph.outputs = {graph.apply(code("ABS"), {flat})};
  CHECK_THROWS_WITH(run(graph, {}), contains("ABS") && contains("complex"));
}

}  // namespace tflite_operators_test
