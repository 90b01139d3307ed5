// A NaN, an infinity or a no-data value spoils only the outputs that read it.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "backends/opencl/forced.hpp"
#include "support/catch.hpp"

namespace outliers_test {

using namespace ingot;
using namespace testing;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// The worst `relative_error` of any one pixel, so that each is judged on its own scale.
double worst_pixel_error(const Floats& actual, const Floats& expected, int channels) {
  double worst = 0;
  for (std::size_t first = 0; first < expected.size(); first += channels) {
    const auto pixel = [&](const Floats& image) { return Outputs{{&image[first], &image[first] + channels}}; };
    worst = std::max(worst, relative_error(pixel(actual), pixel(expected)));
  }
  return worst;
}

/// A convolution that is built once for Winograd, and run on several images.
class WinogradLayer {
 public:
  static constexpr int filters = 8;

  WinogradLayer(const Shape& image, const opencl::Configuration& configuration)
      : image_(image),
        given_(convolution(image)),
        net_(DeviceNet::prepare(given_.graph, given_.weights, forced::options_for(Precision::f32, configuration))) {
    REQUIRE(net_.device<OpenCl<>>().launches().at(0).kernel == "winograd_input");
  }

  /// The error where `change(row, column, channel, value)` gives the last image's values.
  double error_with(const auto& change) {
    Case changed = given_;
    float* value = changed.inputs[0].data() + image_.size() - image_.size(1, 4);
    for (int i = 0; i < image_.size(1, 4); ++i)
      value[i] = change(i / image_[3] / image_[2], i / image_[3] % image_[2], i % image_[3], value[i]);
    std::ranges::copy(changed.inputs[0], net_.input(0).begin());
    REQUIRE(net_.run() == Status::ok);
    return worst_pixel_error({net_.output(0).begin(), net_.output(0).end()}, run_reference(changed)[0], filters);
  }

 private:
  static Case convolution(const Shape& image) {
    CaseBuilder builder(1);
    return builder.finish(
        {builder.add(Conv2d{.filters = filters, .kernel = 3, .padding = same}, builder.input(image))});
  }

  Shape image_;
  Case given_;
  DeviceNet net_;
};

}  // namespace

TEST_CASE("Winograd keeps a special or a no-data value to the outputs that read it", "[kernels]") {
  const int stages = GENERATE(0, 2);
  WinogradLayer layer({2, 7, 6, 12}, {.group_m = 2, .group_n = 2, .stages = stages, .winograd = true});
  for (int place = 0; const float odd : {not_a_number, infinity, -infinity, 65535.0F, -9999.0F, 1e30F, 3e38F, 100.0F}) {
    CAPTURE(odd);
    const int y = place % 7;
    const int x = place * 5 % 6;
    const int one = place++;
    CHECK(layer.error_with([&](int row, int column, int channel, float value) {
      return row == y && column == x && channel == one ? odd : value;
    }) < tolerance);
    if (odd == 3e38F) continue;  // Several of these overflow any sum.
    CHECK(layer.error_with([&](int row, int column, int, float value) { return row + column > 7 ? odd : value; }) <
          tolerance);
    CHECK(layer.error_with([&](int row, int column, int, float) { return row == y && column == x ? odd : 0; }) <
          tolerance);
  }
}

TEST_CASE("Winograd's vectors of any width find a hot pixel in any lane") {
  for (const int lanes : {2, 16}) {
    WinogradLayer layer({1, 4, 4, 32}, {.n0 = lanes, .winograd = true});
    for (int hot = 0; hot < 32; ++hot) {
      CHECK(layer.error_with([&](int row, int column, int channel, float value) {
        return row * 4 + column == hot % 16 && channel == hot ? 1e7F : value;
      }) < tolerance);
    }
  }
}

TEST_CASE("Winograd finds a hot pixel among more channels than a work group has items", "[kernels]") {
  WinogradLayer layer({1, 4, 5, 131}, {.group_m = 2, .group_n = 2, .stages = 2, .winograd = true});
  for (const int hot : {0, 130}) {
    CHECK(layer.error_with([&](int row, int column, int channel, float value) {
      return row == 1 && column == 3 && channel == hot ? 1e7F : value;
    }) < tolerance);
  }
}

TEST_CASE("a resize gives no weight to an infinity that lies on the edge of its filter", "[kernels]") {
  CaseBuilder builder(1);
  Resize resize{.size = {1, 5}, .interpolation = Interpolation::linear};
  resize.coordinates = Coordinates::align_corners;
  Case given = builder.finish({builder.add(resize, {builder.input({1, 1, 3, 1})})});
  given.inputs[0] = {2, infinity, 4};
  CHECK(run_on_device(given).outputs[0] == Floats{2, infinity, infinity, infinity, 4});
}

TEST_CASE("an antialiasing filter is as wide as its stated scale makes it, and reads nothing beyond", "[kernels]") {
  CaseBuilder builder(1);
  const Resize resize{.size = {1, 1}, .columns = {.filter_scale = 0.4F}, .antialias = true};
  Case given = builder.finish({builder.add(resize, {builder.input({1, 1, 7, 1})})});
  given.inputs[0] = {infinity, 1, 2, 4, 8, 16, not_a_number};
  const float mean = (0.2F * (1 + 16) + 0.6F * (2 + 8) + 4) / 2.6F;
  CHECK(relative_error(run_on_device(given).outputs, {{mean}}) < tolerance);
}

TEST_CASE("a transposed convolution keeps NaN and infinity to the outputs that they reach", "[kernels]") {
  CaseBuilder builder(1);
  const TransposedConv2d layer{.filters = 4, .kernel = 3, .stride = 2, .padding = same};
  Case given = builder.finish({builder.add(layer, builder.input({1, 4, 4, 4}))});
  given.inputs[0][20] = not_a_number;
  given.inputs[0][61] = infinity;
  CHECK(relative_error(run_on_device(given).outputs, run_reference(given)) < tolerance);
}

}  // namespace outliers_test
