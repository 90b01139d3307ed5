// Stands in for the headers that ingot_add_model generates, so that clang-tidy can read the sources that include them.
#pragma once

#include "ingot/ingot.hpp"

namespace ingot::stand_in {

Weights weights();

template <Shape Input>
constexpr void one_output(Builder& graph) {
  output(dense<{.units = 2}>(input<float, Input>(graph, "x"), "fc"), "y");
}

constexpr void boxes_and_scores(Builder& graph) {
  const auto cells = reshape<Shape{1, 1024, 48}>(input<float, Shape{1, 128, 128, 3}>(graph));
  output(dense<{.units = 16}>(cells, "boxes"));
  output(dense<{.units = 1}>(cells, "scores"));
}

}  // namespace ingot::stand_in

namespace blazeface {
inline constexpr auto graph = ingot::stand_in::boxes_and_scores;
using ingot::stand_in::weights;
}  // namespace blazeface

namespace silero {
inline constexpr auto graph = ingot::stand_in::one_output<ingot::Shape{1, 576}>;
using ingot::stand_in::weights;
}  // namespace silero

namespace silero {
struct Model {
  ingot::View<float, ingot::Shape{2}> values{nullptr};
  template <int Index>
  auto input() const {
    return values;
  }
  template <int Index>
  auto output() const {
    return values;
  }
  ingot::Status run();
};
}  // namespace silero

namespace classifier = silero;
namespace embedded = silero;
namespace beside = silero;
