// Shapes, names, views and weights.
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "ingot/tensor/view.hpp"
#include "ingot/tensor/weights.hpp"
#include "support/catch.hpp"

namespace tensor_test {

using namespace ingot;

static_assert((Name("layer") + 12 + '.' + -3 + Name("x") + 0U).view() == "layer12.-3x0");
static_assert(to_name(TensorInfo{ElementType::i64, {2, 3}}).view() == "i64[2, 3]");
static_assert(Shape{}.size() == 1 && Shape{2, 3, 4}.size() == 24 && Shape{2, 3, 4}[-1] == 4);
static_assert(Shape{2, 3, 4, 5}.around(-2) == AroundAxis{6, 4, 5});
static_assert(broadcast({3, 1, 5}, {4, 1}) == Shape{3, 4, 5} && !can_broadcast({3, 2}, {3}));
static_assert(broadcast_strides({3, 1, 5}, {2, 3, 4, 5}) == Shape{0, 5, 0, 1});
static_assert(ingot::detail::within_limits({1 << 15, 1 << 15}) &&
              !ingot::detail::within_limits({1 << 16, 1 << 16, 1 << 16, 1 << 16}) &&
              !ingot::detail::within_limits({-1, -1}));
static_assert(std::is_same_v<View<float, Shape{1, 2, 3}.first(2)>, View<float, Shape{1, 2}>>);
static_assert([]<int... I>(std::integer_sequence<int, I...>) {
  return ((element_type<ValueType<ElementType{I}>> == ElementType{I} &&
           size_of(ElementType{I}) == sizeof(ValueType<ElementType{I}>)) &&
          ...);
}(std::make_integer_sequence<int, static_cast<int>(ElementType::boolean) + 1>{}));

namespace {

std::vector<float> counting(int count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.F);
  return values;
}

std::vector<float> values_of(const TensorData& tensor) { return {tensor.values().begin(), tensor.values().end()}; }

constexpr TensorInfo f32(const Shape& shape) { return {ElementType::f32, shape}; }

}  // namespace

TEST_CASE("a view indexes by axis and maps to an Eigen matrix") {
  std::vector<float> values = counting(24);
  const View<float, Shape{2, 3, 4}> view(values.data());
  CHECK(view(1, 2, 1) == 21);
  CHECK(view.matrix().rows() == 6);
  CHECK(view.matrix()(5, 1) == 21);
  view.matrix().row(0).setConstant(-1);
  CHECK(values[3] == -1);
  CHECK(DynamicView<const float>(values.data(), {4, 6})(3, 0) == 18);
}

TEST_CASE("a shape has at most six axes") {
  CHECK_THROWS_WITH((Shape{1, 1, 1, 1, 1, 1, 1}), contains("at most 6 axes"));
}

TEST_CASE("half-precision weights widen exactly") {
  Weights weights;
  weights.set("half", {2}, std::array{Eigen::half(1.5F), Eigen::half(-65504.F)});
  weights.set("brain", {2}, std::array{Eigen::bfloat16(0.15625F), Eigen::bfloat16(0x1p100F)});
  CHECK(values_of(weights.get("half", f32({2}))) == std::vector{1.5F, -65504.F});
  CHECK(values_of(weights.get("brain", f32({2}))) == std::vector{0.15625F, 0x1p100F});
}

template <class Own, class Eigens>
int differences_from_eigen() {
  const auto same = [](float a, float b) {
    return std::signbit(a) == std::signbit(b) && (a == b || (std::isnan(a) && std::isnan(b)));
  };
  const auto value_of = [](int bits) { return static_cast<float>(Own{static_cast<std::uint16_t>(bits)}); };
  int count = 0;
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const float value = value_of(bits);
    count += same(value, static_cast<float>(std::bit_cast<Eigens>(static_cast<std::uint16_t>(bits)))) ? 0 : 1;
    const float tie = value + (value - value_of(bits - 1)) / 2;
    for (const float x : {value, tie, std::nextafter(tie, 0.F), std::nextafter(tie, 2 * tie), value * 1e5F})
      count += same(static_cast<float>(Own::nearest(x)), static_cast<float>(Eigens(x))) ? 0 : 1;
  }
  return count;
}

TEST_CASE("every half widens, and every tie beside it rounds, as in Eigen") {
  CHECK(differences_from_eigen<detail::Float16, Eigen::half>() == 0);
  CHECK(differences_from_eigen<detail::BrainFloat16, Eigen::bfloat16>() == 0);
}

TEST_CASE("a filter in PyTorch's layout is reordered") {
  Weights weights;
  weights.set("w", {1, 2, 1, 3}, counting(6));
  CHECK(values_of(weights.get_filter("w", f32({1, 1, 3, 2}))) == std::vector<float>{0, 3, 1, 4, 2, 5});
  CHECK(values_of(weights.get_filter("w", f32({1, 2, 1, 3}))) == counting(6));
}

TEST_CASE("a filter that fits both layouts needs its layout stated") {
  const auto filter = [](FilterLayout layout) {
    Weights weights(layout);
    weights.set("stem", {1, 2, 2, 2}, counting(8));
    return values_of(weights.get_filter("stem", f32({1, 2, 2, 2})));
  };
  CHECK_THROWS_WITH(filter(FilterLayout::by_shape), contains("'stem'") && contains("FilterLayout::oihw"));
  CHECK(filter(FilterLayout::ohwi) == counting(8));
  CHECK(filter(FilterLayout::oihw) == std::vector<float>{0, 4, 1, 5, 2, 6, 3, 7});
}

TEST_CASE("an error shows no control character but its own line breaks") {
  const std::string name = "\x1b[2J\n  größe\xc2\x9b";
  const std::string shown = R"(\x1b[2J\x0a  größe\xc2\x9b)";
  CHECK(Error(name).what() == shown);
  CHECK(Error(name, Error(name, std::vector{name})).what() == shown + shown + "\n  " + shown);
}

TEST_CASE("a missing or ill-fitting weight is named") {
  Weights weights;
  CHECK_THROWS_WITH(weights.at("fc.bias"), contains("'fc.bias' is missing") && contains("no weights"));
  weights.set("model.fc.bias", {3}, counting(3));
  weights.set("steps", {3}, std::vector{1, 2, 3});
  CHECK_THROWS_WITH(weights.get("fc.bias", f32({3})), contains("'fc.bias' is missing") && contains("'model.fc.bias'"));
  CHECK_THROWS_WITH(weights.get("model.fc.bias", f32({4})),
                    contains("'model.fc.bias' is f32[3]") && contains("f32[4]"));
  CHECK_THROWS_WITH(weights.get("steps", f32({3})), contains("'steps' is i32[3]"));
  CHECK_THROWS_WITH(weights.get_filter("steps", f32({8, 3, 3, 4})),
                    contains("[8, 3, 3, 4]") && contains("[8, 4, 3, 3]"));
  CHECK_THROWS_WITH(weights.set("short", {2, 2}, counting(3)), contains("'short' has 3 values"));
}

}  // namespace tensor_test
