// Each layer against values from PyTorch or NumPy in double precision, or from its definition where they lack it.
#include <cstdint>
#include <limits>
#include <vector>

#include "support/catch.hpp"
#include "support/single_layer.hpp"

namespace values_test {

using namespace ingot;
using namespace testing;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

TEST_CASE("convolution") {
  expect_layer(Conv2d{.filters = 2, .kernel = {2, 3}, .stride = {2, 1}, .padding = {1, 0, 0, 1}},
               {pattern({1, 3, 4, 2}), pattern({2, 2, 3, 2}, 3), pattern({2}, 1)},
               tensor_of({1, 2, 3, 2}, {7, -11, 41, -27, -21, -11, 93, -55, -23, -18, -36, 39}));
  expect_layer(Conv2d{.filters = 4, .kernel = 2, .dilation = {2, 1}, .groups = 2, .bias = false},
               {pattern({2, 3, 2, 4}), pattern({4, 2, 2, 2}, 3)},
               tensor_of({2, 1, 1, 4}, {3, -21, 4, -18, 59, 4, 9, -44}));
  expect_layer(Conv2d{.filters = 1, .kernel = 3, .stride = 2, .padding = same, .bias = false},
               {pattern({1, 4, 5, 1}), pattern({1, 3, 3, 1}, 3)}, tensor_of({1, 2, 3, 1}, {-33, 7, 42, -6, 43, 13}));
}

TEST_CASE("transposed convolution") {
  expect_layer(TransposedConv2d{.filters = 2,
                                .kernel = {2, 3},
                                .stride = {1, 2},
                                .dilation = {2, 1},
                                .padding = 1,
                                .output_padding = {0, 1},
                                .groups = 2},
               {pattern({1, 2, 2, 4}), pattern({2, 2, 3, 2}, 3), pattern({2}, 1)},
               tensor_of({1, 2, 4, 2}, {-17, -14, -34, 49, 4, -8, 4, -1, -9, 23, -31, 44, 10, -17, 4, -5}));
  expect_layer(TransposedConv2d{.filters = 1, .kernel = 3, .stride = 2, .padding = same, .bias = false},
               {pattern({1, 2, 2, 1}), pattern({1, 3, 3, 1}, 3)},
               tensor_of({1, 4, 4, 1}, {10, -25, -9, 10, 15, -20, -6, 8, 24, -25, -15, 31, 6, -8, -15, 20}));
}

TEST_CASE("pooling") {
  expect_layer(Pool2d{.kernel = 2, .ceil_mode = true}, {pattern({1, 3, 3, 2})},
               tensor_of({1, 2, 2, 2}, {4, 5, 1, -3, 5, 1, -3, 4}));
  expect_layer(Pool2d{.kernel = 2, .stride = 1, .dilation = 2}, {pattern({1, 3, 4, 2})},
               tensor_of({1, 1, 2, 2}, {3, 4, 4, 5}));
  expect_layer(Pool2d{.kernel = 3,
                      .stride = 2,
                      .padding = 1,
                      .ceil_mode = true,
                      .count_padding = false,
                      .pooling = Pooling::average},
               {pattern({1, 3, 4, 1})}, tensor_of({1, 2, 3, 1}, {-1.25F, 1, 2.5F, -0.75F, -0.3333333F, -2.5F}));
  expect_layer(Pool2d{.kernel = 3,
                      .stride = 2,
                      .padding = 1,
                      .ceil_mode = true,
                      .count_padding = true,
                      .pooling = Pooling::average},
               {pattern({1, 3, 4, 1})},
               tensor_of({1, 2, 3, 1}, {-0.5555556F, 0.6666667F, 0.8333333F, -0.3333333F, -0.2222222F, -0.8333333F}));
}

TEST_CASE("dense and matmul") {
  expect_layer(Dense{2}, {pattern({2, 1, 3}), pattern({2, 3}, 2), pattern({2}, 1)},
               tensor_of({2, 1, 2}, {19, 31, -15, -11}));
  expect_layer(MatMul{}, {pattern({2, 1, 2, 3}), pattern({2, 3, 1}, 2)},
               tensor_of({2, 2, 2, 1}, {23, -11, 28, -14, -12, -13, -12, -10}));
  expect_layer(MatMul{true, true}, {pattern({3, 2}), pattern({2, 3}, 2)}, tensor_of({2, 2}, {7, 13, 14, 10}));
}

TEST_CASE("normalisation and softmax") {
  expect_layer(BatchNorm{0.5F, 0},
               {pattern({2, 2}), pattern({2}, 1), pattern({2}, 2), pattern({2}, 3), list_of({1.5F, 3.5F})},
               tensor_of({2, 2}, {5.485281F, -14.31371F, -6.5F, 4}));
  expect_layer(Softmax{0}, {pattern({3, 2}, 0, 0.5F)},
               tensor_of({3, 2}, {0.03911257F, 0.1797341F, 0.1752904F, 0.8055124F, 0.785597F, 0.01475347F}));
  expect_layer(Softmax{-1, true}, {list_of({1000, 999, 0})}, list_of({-0.3132617F, -1.313262F, -1000.313F}));
  expect_layer(Normalise{Statistic::mean_variance, {0, -1}, 0.5F}, {pattern({2, 2, 2})},
               tensor_of({2, 2, 2},
                         {-1.272283F, 1.102646F, -1.272283F, 1.102646F, 0.76337F, -0.5937323F, 0.76337F, -0.5937323F}));
  expect_layer(Normalise{Statistic::rms, {-1}, 0.5F}, {pattern({2, 3})},
               tensor_of({2, 3}, {-1.47442F, 0.5897678F, -0.5897678F, 1.433455F, 0.2866911F, -0.8600733F}));
  expect_layer(Normalise{Statistic::l2, {1}, 1e-12F}, {tensor_of({2, 2}, {3, 4, 0, 0})},
               tensor_of({2, 2}, {0.6F, 0.8F, 0, 0}));
}

TEST_CASE("real elementwise operations") {
  const TensorData x = list_of({-2.5F, -0.5F, 0.25F, 3.5F});
  const TensorData unit = list_of({-0.5F, 0.25F});
  const TensorData positive = list_of({1.5F, 4});
  const TensorData y = list_of({2, -3, -0.5F, 1.5F});
  expect_layer(Elementwise{Op::relu}, {x}, list_of({0, 0, 0.25F, 3.5F}));
  expect_layer(Elementwise{Op::clamp, -1, 2}, {x}, list_of({-1, -0.5F, 0.25F, 2}));
  expect_layer(Elementwise{Op::leaky_relu, 0.5F}, {x}, list_of({-1.25F, -0.25F, 0.25F, 3.5F}));
  expect_layer(Elementwise{Op::elu, 2}, {x}, list_of({-1.83583F, -0.7869387F, 0.25F, 3.5F}));
  expect_layer(Elementwise{Op::silu}, {x}, list_of({-0.1896455F, -0.1887703F, 0.1405441F, 3.397407F}));
  expect_layer(Elementwise{Op::gelu}, {x}, list_of({-0.01552416F, -0.1542688F, 0.1496766F, 3.499186F}));
  expect_layer(Elementwise{Op::gelu_tanh}, {x}, list_of({-0.01508427F, -0.154286F, 0.1496754F, 3.499384F}));
  expect_layer(Elementwise{Op::hard_sigmoid, 1.0F / 6, 0.5F}, {x}, list_of({0.08333333F, 0.4166667F, 0.5416667F, 1}));
  expect_layer(Elementwise{Op::hard_swish}, {x}, list_of({-0.2083333F, -0.2083333F, 0.1354167F, 3.5F}));
  expect_layer(Elementwise{Op::softplus}, {x}, list_of({0.07888973F, 0.474077F, 0.8259394F, 3.52975F}));
  expect_layer(Elementwise{Op::negate}, {x}, list_of({2.5F, 0.5F, -0.25F, -3.5F}));
  expect_layer(Elementwise{Op::sigmoid}, {x}, list_of({0.07585818F, 0.3775407F, 0.5621765F, 0.9706878F}));
  expect_layer(Elementwise{Op::tanh}, {x}, list_of({-0.9866143F, -0.4621172F, 0.2449187F, 0.9981779F}));
  expect_layer(Elementwise{Op::abs}, {x}, list_of({2.5F, 0.5F, 0.25F, 3.5F}));
  expect_layer(Elementwise{Op::exp}, {x}, list_of({0.082085F, 0.6065307F, 1.284025F, 33.11545F}));
  expect_layer(Elementwise{Op::floor}, {x}, list_of({-3, -1, 0, 3}));
  expect_layer(Elementwise{Op::ceil}, {x}, list_of({-2, 0, 1, 4}));
  expect_layer(Elementwise{Op::round}, {x}, list_of({-2, 0, 0, 4}));
  expect_layer(Elementwise{Op::sign}, {x}, list_of({-1, -1, 1, 1}));
  expect_layer(Elementwise{Op::erf}, {x}, list_of({-0.999593F, -0.5204999F, 0.2763264F, 0.9999993F}));
  expect_layer(Elementwise{Op::sin}, {x}, list_of({-0.5984721F, -0.4794255F, 0.247404F, -0.3507832F}));
  expect_layer(Elementwise{Op::cos}, {x}, list_of({-0.8011436F, 0.8775826F, 0.9689124F, -0.9364567F}));
  expect_layer(Elementwise{Op::tan}, {x}, list_of({0.7470223F, -0.5463025F, 0.2553419F, 0.3745856F}));
  expect_layer(Elementwise{Op::atan}, {x}, list_of({-1.19029F, -0.4636476F, 0.2449787F, 1.292497F}));
  expect_layer(Elementwise{Op::sinh}, {x}, list_of({-6.050204F, -0.5210953F, 0.2526123F, 16.54263F}));
  expect_layer(Elementwise{Op::cosh}, {x}, list_of({6.132289F, 1.127626F, 1.031413F, 16.57282F}));
  expect_layer(Elementwise{Op::asinh}, {x}, list_of({-1.647231F, -0.4812118F, 0.2474665F, 1.96572F}));
  expect_layer(Elementwise{Op::asin}, {unit}, list_of({-0.5235988F, 0.2526803F}));
  expect_layer(Elementwise{Op::acos}, {unit}, list_of({2.094395F, 1.318116F}));
  expect_layer(Elementwise{Op::atanh}, {unit}, list_of({-0.5493061F, 0.2554128F}));
  expect_layer(Elementwise{Op::log}, {positive}, list_of({0.4054651F, 1.386294F}));
  expect_layer(Elementwise{Op::sqrt}, {positive}, list_of({1.224745F, 2}));
  expect_layer(Elementwise{Op::rsqrt}, {positive}, list_of({0.8164966F, 0.5F}));
  expect_layer(Elementwise{Op::acosh}, {positive}, list_of({0.9624237F, 2.063437F}));
  expect_layer(Elementwise{Op::remainder}, {x, y}, list_of({-0.5F, -0.5F, 0.25F, 0.5F}));
  expect_layer(Elementwise{Op::modulo}, {x, y}, list_of({1.5F, -0.5F, -0.25F, 0.5F}));
  expect_layer(Elementwise{Op::squared_difference}, {x, y}, list_of({20.25F, 6.25F, 0.5625F, 4}));
  expect_layer(Elementwise{Op::prelu}, {x, y}, list_of({-5, 1.5F, 0.25F, 3.5F}));
  expect_layer(Elementwise{Op::add}, {x, y}, list_of({-0.5F, -3.5F, -0.25F, 5}));
  expect_layer(Elementwise{Op::subtract}, {x, y}, list_of({-4.5F, 2.5F, 0.75F, 2}));
  expect_layer(Elementwise{Op::multiply}, {x, y}, list_of({-5, 1.5F, -0.125F, 5.25F}));
  expect_layer(Elementwise{Op::minimum}, {x, y}, list_of({-2.5F, -3, -0.5F, 1.5F}));
  expect_layer(Elementwise{Op::maximum}, {x, y}, list_of({2, -0.5F, 0.25F, 3.5F}));
  expect_layer(Elementwise{Op::floor_divide}, {x, y}, list_of({-2, 0, -1, 2}));
  expect_layer(Elementwise{Op::divide}, {x, y}, list_of({-1.25F, 0.1666667F, -0.5F, 2.333333F}));
  expect_layer(Elementwise{Op::pow}, {x, y}, list_of({6.25F, -8, 2, 6.5479F}));
  expect_layer(Elementwise{Op::atan2}, {x, y}, list_of({-0.8960554F, -2.976444F, 2.677945F, 1.165905F}));
  expect_layer(Elementwise{Op::subtract}, {pattern({2, 1}), pattern({3}, 2)},
               tensor_of({2, 3}, {-2, -9, -5, 5, -2, 2}));
  expect_layer(Elementwise{Op::maximum}, {list_of({not_a_number, 1}), list_of({1, not_a_number})},
               list_of({not_a_number, not_a_number}));
}

TEST_CASE("integer elementwise operations") {
  const TensorData x = list_of<std::int64_t>({-7, 7, -7, 6});
  const TensorData y = list_of<std::int64_t>({2, -2, -2, 3});
  expect_layer(Elementwise{Op::remainder}, {x, y}, list_of<std::int64_t>({-1, 1, -1, 0}));
  expect_layer(Elementwise{Op::modulo}, {x, y}, list_of<std::int64_t>({1, -1, -1, 0}));
  expect_layer(Elementwise{Op::squared_difference}, {x, y}, list_of<std::int64_t>({81, 81, 25, 9}));
  expect_layer(Elementwise{Op::prelu}, {x, y}, list_of<std::int64_t>({-14, 7, 14, 6}));
  expect_layer(Elementwise{Op::add}, {x, y}, list_of<std::int64_t>({-5, 5, -9, 9}));
  expect_layer(Elementwise{Op::subtract}, {x, y}, list_of<std::int64_t>({-9, 9, -5, 3}));
  expect_layer(Elementwise{Op::multiply}, {x, y}, list_of<std::int64_t>({-14, -14, 14, 18}));
  expect_layer(Elementwise{Op::minimum}, {x, y}, list_of<std::int64_t>({-7, -2, -7, 3}));
  expect_layer(Elementwise{Op::maximum}, {x, y}, list_of<std::int64_t>({2, 7, -2, 6}));
  expect_layer(Elementwise{Op::floor_divide}, {x, y}, list_of<std::int64_t>({-4, -4, 3, 2}));
  expect_layer(Elementwise{Op::divide}, {x, y}, list_of<std::int64_t>({-3, -3, 3, 2}));
  expect_layer(Elementwise{Op::pow}, {x, y}, list_of<std::int64_t>({49, 0, 0, 216}));
  expect_layer(Elementwise{Op::relu}, {x}, list_of<std::int64_t>({0, 7, 0, 6}));
  expect_layer(Elementwise{Op::abs}, {x}, list_of<std::int64_t>({7, 7, 7, 6}));
  expect_layer(Elementwise{Op::negate}, {x}, list_of<std::int64_t>({7, -7, 7, -6}));
  expect_layer(Elementwise{Op::sign}, {x}, list_of<std::int64_t>({-1, 1, -1, 1}));
  expect_layer(Elementwise{Op::clamp, -infinity, 6}, {x}, list_of<std::int64_t>({-7, 6, -7, 6}));
  expect_layer(Bitwise{BitOp::bit_and}, {x, y}, list_of<std::int64_t>({0, 6, -8, 2}));
  expect_layer(Bitwise{BitOp::bit_or}, {x, y}, list_of<std::int64_t>({-5, -1, -1, 7}));
  expect_layer(Bitwise{BitOp::bit_xor}, {x, y}, list_of<std::int64_t>({-5, -7, 7, 5}));
  expect_layer(Bitwise{BitOp::bit_not}, {x}, list_of<std::int64_t>({6, -8, 6, -7}));
  expect_layer(Bitwise{BitOp::shift_left}, {x, list_of<std::int64_t>({1, 64, 0, 3})},
               list_of<std::int64_t>({-14, 0, -7, 48}));
  expect_layer(Bitwise{BitOp::shift_right}, {x, list_of<std::int64_t>({1, 64, 70, 2})},
               list_of<std::int64_t>({-4, 0, -1, 1}));
}

TEST_CASE("integers are exact, wrap, and never trap") {
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
  constexpr std::uint64_t top = ~std::uint64_t{0};
  expect_layer(Elementwise{Op::divide}, {list_of<std::int64_t>({lowest, 5, large}), list_of<std::int64_t>({-1, 0, 1})},
               list_of<std::int64_t>({lowest, 0, large}));
  expect_layer(Elementwise{Op::add}, {list_of<std::uint8_t>({250}), list_of<std::uint8_t>({10})},
               list_of<std::uint8_t>({4}));
  expect_layer(Elementwise{Op::maximum}, {list_of<std::uint64_t>({top}), list_of<std::uint64_t>({1})},
               list_of<std::uint64_t>({top}));
  expect_layer(Compare{}, {list_of<std::int64_t>({large}), list_of<std::int64_t>({large - 1, large})},
               list_of<bool>({false, true}));
  expect_layer(Reduce{Reduction::sum, {0}, true}, {list_of<std::int64_t>({large, 1})},
               list_of<std::int64_t>({large + 1}));
  expect_layer(Cast{ElementType::u64}, {list_of<std::int64_t>({large, -1})}, list_of<std::uint64_t>({large, top}));
}

TEST_CASE("casts") {
  const TensorData x = list_of({-1.9F, 0, 0.5F, 300, -infinity, not_a_number});
  expect_layer(Cast{ElementType::i8}, {x}, list_of<std::int8_t>({-1, 0, 0, 127, -128, 0}));
  expect_layer(Cast{ElementType::u8}, {x}, list_of<std::uint8_t>({0, 0, 0, 255, 0, 0}));
  expect_layer(Cast{ElementType::boolean}, {x}, list_of<bool>({true, false, true, true, true, true}));
  expect_layer(Cast{ElementType::i8}, {list_of<std::int32_t>({200})}, list_of<std::int8_t>({-56}));
  expect_layer(Cast{}, {run_layer(Cast{ElementType::f16}, {list_of({2049, 2051, 1e6F})})},
               list_of({2048, 2052, infinity}));
  expect_layer(Cast{}, {run_layer(Cast{ElementType::bf16}, {list_of({257, 259})})}, list_of({256, 260}));
}

TEST_CASE("comparisons, logic and select") {
  const Tensors pair{list_of({1, 2, 3, not_a_number}), list_of({2})};
  expect_layer(Compare{Relation::equal}, pair, list_of<bool>({false, true, false, false}));
  expect_layer(Compare{Relation::not_equal}, pair, list_of<bool>({true, false, true, true}));
  expect_layer(Compare{Relation::less}, pair, list_of<bool>({true, false, false, false}));
  expect_layer(Compare{Relation::less_equal}, pair, list_of<bool>({true, true, false, false}));
  expect_layer(Compare{Relation::greater}, pair, list_of<bool>({false, false, true, false}));
  expect_layer(Compare{Relation::greater_equal}, pair, list_of<bool>({false, true, true, false}));
  expect_layer(Bitwise{BitOp::bit_not}, {list_of<bool>({true, false})}, list_of<bool>({false, true}));
  expect_layer(
      Select{},
      {tensor_of<bool>({2, 1}, {true, false}), list_of<std::int64_t>({1, 2, 3}), tensor_of<std::int64_t>({}, {9})},
      tensor_of<std::int64_t>({2, 3}, {1, 2, 3, 9, 9, 9}));
}

TEST_CASE("movement") {
  expect_layer(Transpose{{2, 0, 1}}, {pattern({2, 2, 3})},
               tensor_of({3, 2, 2}, {-5, 5, 4, 3, 2, 1, 0, -1, -2, -3, -4, -5}));
  expect_layer(Slice{{1, 4}, {-1, 2}, {1, -3}}, {pattern({3, 5})}, tensor_of({2, 2}, {3, 4, 5, -5}));
  expect_layer(Concat{1}, {tensor_of<std::int64_t>({2, 1}, {1, 2}), tensor_of<std::int64_t>({2, 2}, {3, 4, 5, 6})},
               tensor_of<std::int64_t>({2, 3}, {1, 3, 4, 2, 5, 6}));
  expect_layer(Broadcast{{2, 1, 2}}, {tensor_of<std::int64_t>({2, 1}, {1, 2})},
               tensor_of<std::int64_t>({2, 2, 2}, {1, 1, 2, 2, 1, 1, 2, 2}));
  expect_layer(Pad{{1, 0}, {0, 2}, 7}, {tensor_of<std::int64_t>({2, 2}, {1, 2, 3, 4})},
               tensor_of<std::int64_t>({3, 4}, {7, 7, 7, 7, 1, 2, 7, 7, 3, 4, 7, 7}));
  expect_layer(Pad{{0, 5}, {1, 1}, 0, PadMode::reflect}, {tensor_of({1, 3}, {1, 2, 3})},
               tensor_of({2, 9}, {2, 1, 2, 3, 2, 1, 2, 3, 2, 2, 1, 2, 3, 2, 1, 2, 3, 2}));
  expect_layer(Pad{{0, 5}, {1, 1}, 0, PadMode::symmetric}, {tensor_of({1, 3}, {1, 2, 3})},
               tensor_of({2, 9}, {2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 3, 3, 2, 1, 1, 2, 3, 3}));
  expect_layer(Pad{{0, 5}, {1, 1}, 0, PadMode::edge}, {tensor_of({1, 3}, {1, 2, 3})},
               tensor_of({2, 9}, {1, 1, 1, 1, 1, 1, 2, 3, 3, 1, 1, 1, 1, 1, 1, 2, 3, 3}));
  expect_layer(Pad{{0, 5}, {1, 1}, 0, PadMode::wrap}, {tensor_of({1, 3}, {1, 2, 3})},
               tensor_of({2, 9}, {2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1}));
  expect_layer(Fill{{2}, 3, ElementType::i32}, {}, list_of<std::int32_t>({3, 3}));
  expect_layer(Iota{3}, {}, list_of<std::int64_t>({0, 1, 2}));
}

TEST_CASE("reductions and running sums") {
  expect_layer(Reduce{Reduction::sum, {-1, 0}}, {pattern({2, 3, 2})}, list_of({1, 2, -8}));
  expect_layer(Reduce{Reduction::mean, {-1, 0}}, {pattern({2, 3, 2})}, list_of({0.25F, 0.5F, -2}));
  expect_layer(Reduce{Reduction::max, {-1, 0}}, {pattern({2, 3, 2})}, list_of({4, 5, 1}));
  expect_layer(Reduce{Reduction::min, {-1, 0}}, {pattern({2, 3, 2})}, list_of({-5, -4, -5}));
  expect_layer(Reduce{Reduction::product, {-1, 0}}, {pattern({2, 3, 2})}, list_of({0, 120, -15}));
  expect_layer(Reduce{Reduction::max, {1}, true}, {tensor_of<bool>({2, 2}, {true, false, false, false})},
               tensor_of<bool>({2, 1}, {true, false}));
  expect_layer(CumulativeSum{0}, {pattern({3, 2})}, tensor_of({3, 2}, {-5, 2, -7, 7, -6, 4}));
  expect_layer(CumulativeSum{1, true, true}, {tensor_of<std::int64_t>({2, 3}, {1, 2, 3, 4, 5, 6})},
               tensor_of<std::int64_t>({2, 3}, {5, 3, 0, 11, 6, 0}));
}

TEST_CASE("gathers and scatters") {
  expect_layer(Gather{1}, {pattern({2, 3, 2}), tensor_of<std::int64_t>({2, 1}, {2, -3})},
               tensor_of({2, 2, 1, 2}, {1, -3, -5, 2, -1, -5, 4, 0}));
  expect_layer(Gather{2, 1}, {pattern({2, 2, 3}), tensor_of<std::int64_t>({2, 1}, {2, 0})},
               tensor_of({2, 2, 1}, {-2, -3, 4, 3}));
  expect_layer(GatherElements{0}, {pattern({3, 3}), tensor_of<std::int64_t>({2, 2}, {2, 0, -2, 2})},
               tensor_of({2, 2}, {4, 2, 5, 0}));
  expect_layer(GatherNd{}, {pattern({2, 3, 2}), tensor_of<std::int64_t>({2, 2}, {1, 2, 0, -1})},
               tensor_of({2, 2}, {-1, -5, 1, -3}));
  expect_layer(GatherNd{1}, {pattern({2, 3, 2}), tensor_of<std::int64_t>({2, 1}, {2, 1})},
               tensor_of({2, 2}, {1, -3, -4, 3}));
  expect_layer(ScatterElements{1, Combine::add},
               {pattern({2, 2}), tensor_of<std::int64_t>({2, 2}, {1, 1, 0, 1}), pattern({2, 2}, 3)},
               tensor_of({2, 2}, {-5, 5, -1, 2}));
  expect_layer(ScatterElements{1, Combine::multiply},
               {pattern({2, 2}), tensor_of<std::int64_t>({2, 2}, {1, 1, 0, 1}), pattern({2, 2}, 3)},
               tensor_of({2, 2}, {-5, -20, -2, -15}));
  expect_layer(ScatterElements{1, Combine::min},
               {pattern({2, 2}), tensor_of<std::int64_t>({2, 2}, {1, 1, 0, 1}), pattern({2, 2}, 3)},
               tensor_of({2, 2}, {-5, -2, -2, -3}));
  expect_layer(ScatterElements{1, Combine::max},
               {pattern({2, 2}), tensor_of<std::int64_t>({2, 2}, {1, 1, 0, 1}), pattern({2, 2}, 3)},
               tensor_of({2, 2}, {-5, 5, 1, 5}));
  expect_layer(ScatterNd{}, {pattern({3, 2}), tensor_of<std::int64_t>({2, 1}, {2, 0}), pattern({2, 2}, 3)},
               tensor_of({3, 2}, {1, -3, -2, 5, -2, 5}));
}

TEST_CASE("an index out of range fails the run") {
  const TensorData data = pattern({3});
  const auto failed = contains("the run failed");
  for (const std::int64_t index :
       {std::int64_t{3}, std::int64_t{-4}, std::int64_t{1} << 32, std::numeric_limits<std::int64_t>::min()}) {
    const TensorData one = list_of<std::int64_t>({index});
    CHECK_THROWS_WITH(run_layer(Gather{}, {data, one}), failed);
    CHECK_THROWS_WITH(run_layer(GatherElements{}, {data, one}), failed);
    CHECK_THROWS_WITH(run_layer(GatherNd{}, {data, one}), failed);
    CHECK_THROWS_WITH(run_layer(ScatterElements{}, {data, one, pattern({1})}), failed);
    CHECK_THROWS_WITH(run_layer(ScatterNd{}, {data, one, pattern({})}), failed);
    CHECK_THROWS_WITH(run_layer(Recurrence{.cell = Cell::rnn, .has_lengths = true},
                                {pattern({2, 1, 1}), pattern({1, 1}), pattern({1, 1, 1}), one}),
                      failed);
  }
  CHECK_THROWS_WITH(run_layer(Gather{}, {data, list_of<std::uint64_t>({~std::uint64_t{0}})}), failed);
}

TEST_CASE("NaN and infinity in softmax, reductions, pools and activations") {
  const TensorData lines = tensor_of({4, 2}, {-infinity, 1, 1, not_a_number, infinity, 1, -infinity, -infinity});
  const float nan = not_a_number;
  expect_layer(Softmax{}, {lines}, tensor_of({4, 2}, {0, 1, nan, nan, nan, nan, nan, nan}));
  expect_layer(Reduce{Reduction::max, {1}}, {lines}, list_of({1, nan, infinity, -infinity}));
  expect_layer(Reduce{Reduction::min, {1}}, {lines}, list_of({-infinity, nan, 1, -infinity}));
  expect_layer(Pool2d{.kernel = {1, 2}}, {lines.reshaped({1, 4, 2, 1})},
               tensor_of({1, 4, 1, 1}, {1, nan, infinity, -infinity}));
  const TensorData special = list_of({nan, infinity, -infinity});
  expect_layer(Elementwise{Op::relu}, {special}, list_of({nan, infinity, 0}));
  expect_layer(Elementwise{Op::clamp, -1, 2}, {special}, list_of({nan, 2, -1}));
  expect_layer(Quantise{}, {special, list_of({1}), list_of<std::int8_t>({5})}, list_of<std::int8_t>({5, 127, -128}));
}

TEST_CASE("top indices") {
  expect_layer(TopIndices{2, 0}, {pattern({5, 2})}, tensor_of<std::int64_t>({2, 2}, {3, 1, 2, 4}));
  expect_layer(TopIndices{3, -1, true}, {pattern({5})}, list_of<std::int64_t>({0, 2, 4}));
  expect_layer(TopIndices{3}, {list_of({2, 1, 2, not_a_number})}, list_of<std::int64_t>({3, 0, 2}));
  expect_layer(TopIndices{.prefer_last = true}, {list_of({2, 1, 2})}, list_of<std::int64_t>({2}));
}

TEST_CASE("top indices sort a long axis, and tell neighbouring integers apart") {
  constexpr int length = 200'000;  // An insertion sort would take minutes.
  std::vector<std::uint64_t> values(length);
  std::vector<std::int64_t> order(length);
  for (int i = 0; i < length; ++i) {
    values[i] = (std::uint64_t{1} << 63U) - length / 2 + i;
    order[i] = length - 1 - i;
  }
  expect_layer(TopIndices{length}, {TensorData({length}, values)}, TensorData({length}, order));
  expect_layer(TopIndices{2, -1, true}, {list_of({0, -0.F, -1})}, list_of<std::int64_t>({2, 0}));
}

TEST_CASE("non-maximum suppression goes on past thousands of boxes that it drops") {
  // Each place has a thousand equal boxes, and all have one score.
  constexpr int count = 3000;
  std::vector<float> boxes;
  for (int i = 0; i < count; ++i) {
    const int place = i / 1000;
    boxes.insert(boxes.end(), {0, static_cast<float>(place), 1, static_cast<float>(place + 1)});
  }
  expect_layer(NonMaxSuppression{4},
               {TensorData({1, count, 4}, boxes), TensorData({1, 1, count}, std::vector<float>(count, 1))},
               tensor_of<std::int64_t>({1, 1, 4}, {0, 1000, 2000, -1}));
}

TEST_CASE("non-maximum suppression") {
  // The first two overlap by 1/3, and the third, whose corners are swapped, is the first again.
  const TensorData boxes = tensor_of({1, 4, 4}, {0, 0, 2, 2, 0, 1, 2, 3, 2, 2, 0, 0, 5, 5, 6, 6});
  const TensorData scores = tensor_of({1, 2, 4}, {4, 3, 2, 1, 1, 2, 3, 4});
  expect_layer(NonMaxSuppression{4, 0.4F}, {boxes, scores},
               tensor_of<std::int64_t>({1, 2, 4}, {0, 1, 3, -1, 3, 2, 1, -1}));
  expect_layer(NonMaxSuppression{2, 0.3F, 1}, {boxes, scores}, tensor_of<std::int64_t>({1, 2, 2}, {0, -1, 3, 2}));
  const TensorData centred = tensor_of({1, 4, 4}, {1, 1, 2, 2, 1, 2, 2, 2, 1, 1, 2, 2, 9, 9, 1, 1});
  expect_layer(NonMaxSuppression{.count = 2, .iou_threshold = 0.3F, .centred = true}, {centred, scores},
               tensor_of<std::int64_t>({1, 2, 2}, {0, 3, 3, 2}));
}

TEST_CASE("resize") {
  expect_layer(Resize{{3, 2}}, {pattern({1, 2, 3, 1})}, tensor_of({1, 3, 2, 1}, {-3.25F, -1, 0.375F, -1.5F, 4, -2}));
  expect_layer(Resize{{3, 2}, Interpolation::linear, Coordinates::align_corners}, {pattern({1, 2, 3, 2})},
               tensor_of({1, 3, 2, 2}, {-5, 2, 1, -3, -0.5F, 1, 0, -4, 4, 0, -1, -5}));
  expect_layer(Resize{{2, 5}, Interpolation::cubic}, {pattern({1, 3, 3, 1})},
               tensor_of({1, 2, 5, 1}, {-3.131969F, -0.6621875F, 1.808594F, -0.3148437F, -2.575406F, 4.99925F,
                                        3.164078F, 0.1914062F, -2.572437F, -4.192594F}));
  expect_layer(Resize{{3, 3}, Interpolation::nearest, Coordinates::asymmetric, Nearest::floor}, {pattern({1, 2, 5, 1})},
               tensor_of({1, 3, 3, 1}, {-5, 2, 5, -5, 2, 5, -3, 4, -4}));
  expect_layer(Resize{{3, 3}, Interpolation::nearest, Coordinates::half_pixel_unshifted, Nearest::floor},
               {pattern({1, 2, 5, 1})}, tensor_of({1, 3, 3, 1}, {-5, -2, 1, -3, 0, 3, -3, 0, 3}));
  expect_layer(Resize{.size = {1, 3}, .columns = {0.75F}}, {pattern({1, 1, 5, 1})},
               tensor_of({1, 1, 3, 1}, {-3.833333F, 0, 3.833333F}));
  expect_layer(Resize{.size = 2, .exclude_outside = true, .antialias = true}, {pattern({1, 5, 6, 1})},
               tensor_of({1, 2, 2, 1}, {0.25F, -0.25F, 0.3125F, -0.125F}));
  // On a ramp, the output is the position that was read.
  const TensorData ramp = tensor_of({1, 1, 5, 1}, {0, 1, 2, 3, 4});
  expect_layer(Resize{{1, 1}, Interpolation::linear, Coordinates::pytorch_half_pixel}, {ramp},
               tensor_of({1, 1, 1, 1}, {0}));
  expect_layer(Resize{.size = {1, 2}, .coordinates = Coordinates::half_pixel_symmetric, .columns = {0.5F}}, {ramp},
               tensor_of({1, 1, 2, 1}, {1, 3}));
  expect_layer(Resize{.size = {1, 3}, .coordinates = Coordinates::crop, .columns = {0, 0.125F, 1.125F}, .outside = 9},
               {ramp}, tensor_of({1, 1, 3, 1}, {0.5F, 2.5F, 9}));
  const auto nearest = [&](Nearest rule) {
    return run_layer(Resize{{1, 4}, Interpolation::nearest, Coordinates::asymmetric, rule}, {ramp}).reshaped({4});
  };
  expect_equal(nearest(Nearest::half_down), list_of({0, 1, 2, 4}));
  expect_equal(nearest(Nearest::half_up), list_of({0, 1, 3, 4}));
  expect_equal(nearest(Nearest::ceil), list_of({0, 2, 3, 4}));
}

TEST_CASE("recurrence") {
  expect_layer(Recurrence{.cell = Cell::rnn, .reverse = true, .has_lengths = true},
               {pattern({3, 2, 2}, 0, 0.25F), pattern({2, 2}, 1, 0.25F), pattern({1, 2, 2}, 2, 0.25F),
                list_of<std::int64_t>({2, 3})},
               tensor_of({1, 3, 2, 2}, {-0.9939925F, 0.8956459F, -0.8621301F, 0.652228F, 0.9413755F, -0.9480853F,
                                        0.9426808F, 0.1881307F, -0.75F, 1, -0.7615942F, 0}));
  expect_layer(Recurrence{}, {pattern({2, 1, 8}, 0, 0.25F), pattern({8, 2}, 1, 0.25F), pattern({2, 1, 2}, 2, 0.25F)},
               tensor_of({2, 2, 1, 2}, {0.2666247F, -0.6080801F, 0.2008161F, -0.06537545F, 0.5329913F, -0.9787211F,
                                        0.2461324F, -0.1631066F}));
  expect_layer(Recurrence{Cell::gru},
               {pattern({2, 1, 6}, 0, 0.25F), pattern({6, 2}, 1, 0.25F), pattern({1, 1, 2}, 2, 0.25F)},
               tensor_of({2, 2, 1, 2}, {-0.08808733F, -0.1992206F, -0.1603033F, -0.4626966F, -0.1513599F, 0.6370308F,
                                        -0.02466496F, -0.1281755F}));
  expect_layer(
      Recurrence{Cell::gru_reset_after},
      {pattern({2, 1, 6}, 0, 0.25F), pattern({6, 2}, 1, 0.25F), pattern({1, 1, 2}, 2, 0.25F), pattern({2}, 3, 0.25F)},
      tensor_of({1, 2, 1, 2}, {-0.2317549F, 0.02506943F, -0.2497883F, -0.2141929F}));
  expect_layer(Recurrence{.cell = Cell::peephole_lstm, .gate_limit = 1, .cell_limit = 0.5F},
               {pattern({2, 1, 8}, 0, 0.25F), pattern({8, 2}, 1, 0.25F), pattern({2, 1, 2}, 2, 0.25F),
                pattern({3, 2}, 3, 0.25F)},
               tensor_of({2, 2, 1, 2}, {0.2621419F, -0.3378347F, 0.1593945F, -0.1168365F, 0.4281503F, -0.5F, 0.2215894F,
                                        -0.2729283F}));
}

}  // namespace values_test
