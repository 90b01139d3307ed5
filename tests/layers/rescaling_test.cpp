// The multipliers that 8-bit layers make of their scales.
#include <cstdint>
#include <vector>

#include "ingot/layers/quantisation/arguments.hpp"
#include "support/catch.hpp"

namespace rescaling_test {

using namespace ingot;

namespace {

/// That of a product of u8 tensors without a bias, whose two scales do not multiply exactly in f32.
std::int32_t multiplier_of(const Quantised::Inner& product) {
  std::vector<TensorData> inputs(2);
  for (const float scale : {0.1F, 0.3F, 0.7F}) {
    inputs.emplace_back(Shape{}, std::vector{scale});
    inputs.emplace_back(Shape{}, std::vector<std::uint8_t>{0});
  }
  return detail::QuantisedArguments(Quantised{product}, inputs).product().exact.multiplier;
}

}  // namespace

TEST_CASE("a transposed u8 convolution rescales as the convolution that it is lowered to") {
  const std::int32_t plain = multiplier_of(Conv2d{.bias = false});
  CHECK(multiplier_of(TransposedConv2d{.bias = false}) == plain);
  CHECK(multiplier_of(MatMul{}) != plain);
}

}  // namespace rescaling_test
