// A discrete Fourier transform as a constant matrix.
#pragma once

#include <numbers>

#include "ingot/formats/import/decompositions.hpp"
#include "ingot/formats/import/shorthand.hpp"

namespace ingot::inline INGOT_ABI::detail::shorthand {

/// A transform's matrix grows with the square of its length.
INGOT_HIDDEN inline constexpr int longest_transform = 4096;

struct Transform {
  Amount length = 1;
  Amount taken = 1;     ///< How many positions of the input it reads.
  Amount bins = 1;      ///< How many it gives.
  Amount parts_in = 1;  ///< 1 for real numbers, 2 for complex ones.
  int parts_out = 2;
  bool inverse = false;
};

inline void check_transform(ModelBuilder& model, const Transform& transform) {
  const Amount& length = transform.length;
  constexpr const char* too_long = "the length of a transform must be from 1 to 2^22, and to 4096 if it is open";
  constexpr const char* no_number = "the last axis must hold one or two parts of a number";
  model.require_at_least(length, 1, too_long);
  model.require_at_least(longest_transform, length, too_long);
  model.require_at_least(transform.parts_in, 1, no_number);
  model.require_at_least(2, transform.parts_in, no_number);
}

/// The transform without its scale, as f32 or f64 [bins, parts out, taken, parts in].
inline NodeId fourier_matrix(ModelBuilder& model, const Transform& transform, ElementType type) {
  check_transform(model, transform);
  const Amount& length = transform.length;
  // Every entry is a cosine, since an imaginary part is a quarter turn. Angles are in 4 * length steps to the turn.
  const NodeId steps = model.add(Iota{4 * length, ElementType::f64}, {});
  const NodeId cosines = apply(model, Op::cos, scaled(model, steps, std::numbers::pi, 2 * length));
  const NodeId phases = apply(model, Op::multiply, positions_along(model, transform.bins, 0, 4),
                              scaled(model, positions_along(model, transform.taken, 2, 4), transform.inverse ? 4 : -4));
  const NodeId quarters = apply(model, Op::subtract, positions_along(model, transform.parts_in, 3, 4),
                                positions_along(model, transform.parts_out, 1, 4));
  const NodeId angles = apply(model, Op::add, phases, multiplied(model, quarters, length));
  return model.add(Gather{},
                   {cast(model, cosines, type), apply(model, Op::modulo, angles, counted(model, 4 * length))});
}

}  // namespace ingot::inline INGOT_ABI::detail::shorthand
