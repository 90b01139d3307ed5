#include "support/single_layer.hpp"

#include <algorithm>
#include <cmath>

#include "ingot/backends/reference/values.hpp"
#include "support/catch.hpp"

namespace testing {

using namespace ingot;

TensorData pattern(const Shape& shape, int offset, float scale) {
  std::vector<float> values(shape.size());
  for (int i = 0; float& value : values) value = static_cast<float>((7 * i++ + offset) % 11 - 5) * scale;
  return {shape, values};
}

std::string difference(const TensorData& actual, const TensorData& expected) {
  if (actual.info() != expected.info()) return (to_name(actual.info()) + " is not " + to_name(expected.info())).str();
  const std::size_t width = size_of(expected.info().type);
  for (std::int64_t i = 0; i < expected.shape().size(); ++i) {
    const double got = detail::reference::load_real(actual.ref(), i);
    const double wanted = detail::reference::load_real(expected.ref(), i);
    const bool is_near = std::isfinite(wanted) ? std::abs(got - wanted) <= 1e-5 * (1 + std::abs(wanted))
                                               : got == wanted || (std::isnan(got) && std::isnan(wanted));
    const bool is_same =
        std::ranges::equal(actual.bytes().subspan(i * width, width), expected.bytes().subspan(i * width, width));
    if (is_real(expected.info().type) ? is_near : is_same) continue;
    return "element " + std::to_string(i) + " is " + std::to_string(got) + ", not " + std::to_string(wanted);
  }
  return "";
}

void expect_equal(const TensorData& actual, const TensorData& expected, int line) {
  const std::string fault = difference(actual, expected);
  INFO("line " << line << ": " << fault);
  CHECK(fault.empty());
}

}  // namespace testing
