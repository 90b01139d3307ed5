// ONNX's operators that resample, pool or spread an image, at their edges.
#include <cmath>
#include <limits>

#include "onnx_check.hpp"

namespace onnx_sampling_test {

using namespace onnx_writer;

namespace {

OnnxGraph sampled(const Integers& image, const Integers& grid, const std::string& mode, const std::string& border) {
  OnnxGraph graph;
  graph.input("x", image).input("grid", grid).output("y");
  return graph.add("GridSample", {"x", "grid"}, "y",
                   {text("mode", mode), text("padding_mode", border), integer("align_corners", 1)});
}

}  // namespace

TEST_CASE("ONNX's GridSample reads zeros outside the image, even beside an infinity", "[onnx]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    check_outputs(sampled({1, 1, 2, 2}, {1, 1, 2, 2}, mode, "zeros"), {{infinity, 1, 2, 3}, {-9, -9, -infinity, -1}},
                  {{{1, 1, 1, 2}, {0, 0}}}, 20);
  }
}

// Halfway between two pixels the cubic's weights are -3/32, 19/32, 19/32 and -3/32.
TEST_CASE("a cubic GridSample pads each of its taps", "[onnx]") {
  const auto check = [](const std::string& border, float before) {
    check_outputs(sampled({1, 1, 1, 3}, {1, 1, 1, 2}, "cubic", border), {{32, 64, 128}, {-0.5F, 0}},
                  {{{1, 1, 1, 1}, {-3 * before / 32 + 19 + 38 - 12}}}, 20);
  };
  check("zeros", 0);
  check("border", 32);
  check("reflection", 64);
}

TEST_CASE("GridSample takes a volume, whose positions name the last axis first", "[onnx]") {
  check_outputs(sampled({1, 1, 2, 2, 2}, {1, 1, 1, 2, 3}, "linear", "zeros"), {ramp(8, 0), {1, -1, 0, 0, 1, -1}},
                {{{1, 1, 1, 1, 2}, {3, 2.5F}}}, 20);
}

// The image is 4 y + x, so a bilinear sample is that too.
TEST_CASE("ONNX's RoiAlign shifts its boxes by half a pixel from opset 16 on", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 1, 4, 4}).input("boxes", {1, 4}).input("reals", {1}).output("y");
  graph.add("Cast", {"reals"}, "indices", {integer("to", 7)});
  graph.add("RoiAlign", {"x", "boxes", "indices"}, "y", {integer("output_width", 2), real("spatial_scale", 0.5F)});
  check_outputs(graph, {ramp(16, 0), {2, 2, 6, 4}, {0}}, {{{1, 1, 1, 2}, {7.5F, 8.5F}}}, 10);
  check_outputs(graph, {ramp(16, 0), {2, 2, 6, 4}, {0}}, {{{1, 1, 1, 2}, {5, 6}}}, 16);
}

TEST_CASE("ONNX's DeformConv moves and masks each tap, and reads zeros outside the image", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 1, 2, 2}).input("offsets", {1, 4, 2, 1}).input("mask", {1, 2, 2, 1}).output("y");
  graph.weight("w", {1, 1, 1, 2}, {1, 10}).weight("b", {1}, {100});
  graph.add("DeformConv", {"x", "w", "offsets", "b", "mask"}, "y");
  // The first row's taps read (0.5, 0) and (0, 1.5), and the second's (1, 0.25) and (-2, 1).
  check_outputs(graph, {{1, 2, 3, 4}, {0.5F, 0, 0, 0.25F, 0, -3, 0.5F, 0}, {1, 2, 3, 1}},
                {{{1, 1, 2, 1}, {100 + 2 + 30, 100 + 6.5F}}}, 19);
}

TEST_CASE("the stated scale sets the width of ONNX's antialiasing filter", "[onnx]") {
  const auto shrunk = [](float scale, const std::string& coordinates) {
    OnnxGraph graph;
    graph.input("x", {1, 1, 5}).weight("scales", {3}, {1, 1, scale}).output("y");
    return graph.add(
        "Resize", {"x", "", "scales"}, "y",
        {text("mode", "linear"), integer("antialias", 1), text("coordinate_transformation_mode", coordinates)});
  };
  // The taps weigh 0.3, 1 and 0.3, and in the second 0.1, 0.4, 0.7, 1, 0.7, 0.4 and 0.1.
  check_outputs(shrunk(0.7F, "align_corners"), {{0, 16, 0, 0, 0}}, {{{1, 1, 3}, {3, 3, 0}}}, 19);
  check_outputs(shrunk(0.3F, "pytorch_half_pixel"), {{0, 34, 0, 0, 0}}, {{{1, 1, 1}, {7}}}, 19);
}

TEST_CASE("auto_pad adds nothing to a transposed convolution whose stride is longer than its kernel", "[onnx]") {
  for (const char* mode : {"SAME_UPPER", "SAME_LOWER"}) {
    OnnxGraph graph;
    graph.input("x", {1, 1, 2}).weight("w", {1, 1, 2}, {1, 10}).output("y");
    graph.add("ConvTranspose", {"x", "w"}, "y", {integers("strides", {3}), text("auto_pad", mode)});
    check_outputs(graph, {ramp(2)}, {{{1, 1, 5}, {1, 10, 0, 2, 20}}});
  }
}

TEST_CASE("ONNX's Lp pools take a volume, and any power", "[onnx]") {
  OnnxGraph graph;
  graph.input("x", {1, 1, 2, 1, 2}).add("GlobalLpPool", {"x"}, "z", {integer("p", 3)});
  graph.add("LpPool", {"x"}, "y", {integers("kernel_shape", {2, 1, 2}), integers("pads", {1, 0, 0, 0, 0, 0})});
  check_outputs(graph.output("y").output("z"), {{3, -4, 0, 12}},
                {{{1, 1, 2, 1, 1}, {5, 13}}, {{1, 1, 1, 1, 1}, {std::cbrt(1819.F)}}});
}

}  // namespace onnx_sampling_test
