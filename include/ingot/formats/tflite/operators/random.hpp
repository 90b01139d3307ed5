// TFLite's random operators. They draw from the same distributions as LiteRT, but not the same numbers.
#pragma once

#include <cstdint>

#include "ingot/formats/import/random.hpp"
#include "ingot/formats/tflite/call.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

/// The operator's two seeds as one.
inline std::uint32_t seed_of(Call& call) {
  const std::uint64_t both =
      call.option<std::uint64_t>("seed") * 0x9E3779B97F4A7C15U + call.option<std::uint64_t>("seed2");
  return static_cast<std::uint32_t>(both ^ both >> 32);
}

template <Distribution Kind>
Nodes random_tensor(Call& call) {
  if (type_of(call.output()) != ElementType::f32) fail("its output must be f32");
  return {call.model.draw(call.extents(0), Kind, seed_of(call))};
}

inline Nodes multinomial(Call& call) { return {draw_classes(call.model, call.input(), call.amount(1), seed_of(call))}; }

INGOT_HIDDEN inline constexpr Operator random_operators[] = {
    {"MULTINOMIAL", multinomial, "random", Tables::random},
    {"RANDOM_STANDARD_NORMAL", random_tensor<Distribution::normal>, "random", Tables::random},
    {"RANDOM_UNIFORM", random_tensor<Distribution::uniform>, "random", Tables::random},
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
