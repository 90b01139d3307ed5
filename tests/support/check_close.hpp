// Compares an output of any type with the expected tensor.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "ingot/tensor/tensor_data.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace testing {

/// `allowed` is the relative error of f32 values. Those of any other type must be equal.
inline void check_close(const ingot::TensorRef& actual, const ingot::TensorData& expected, double allowed) {
  CAPTURE(to_name(actual.shape()).str(), to_name(expected.shape()).str());
  REQUIRE(actual.info == expected.info());
  if (actual.info.type != ingot::ElementType::f32) {
    CHECK(std::equal(expected.bytes().begin(), expected.bytes().end(), actual.as<std::byte>()));
    return;
  }
  const std::span values = expected.values();
  CHECK(relative_error({{actual.as(), actual.as() + values.size()}}, {{values.begin(), values.end()}}) <= allowed);
}

}  // namespace testing
