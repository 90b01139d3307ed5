// A fast Fourier transform whose butterflies are matrix products.
//
// Cooley and Tukey's method cuts a length of n·m into transforms of n and of m, with a twiddle between them. With
// factors near 32 it takes several times the multiplies of a scalar FFT, but those run at a GEMM's rate, and on any
// back end.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

#include "ingot/formats/import/fourier_matrix.hpp"

namespace ingot::inline INGOT_ABI::detail::shorthand {

/// Its tensors hold numbers in planes: [rows, 1 or 2 parts, length].
class FastFourier {
 public:
  FastFourier(ModelBuilder& model, ElementType type) : model_(model), type_(type) {}

  NodeId padded(NodeId x, std::int64_t length) {
    const Amount missing = length - model_.extent(x, 2);
    return missing == 0 ? x : model_.add(Pad{{0, 0, 0}, {0, 0, missing}}, {x});
  }

  /// Without a scale in either direction.
  NodeId transform(NodeId x, bool inverse) {
    const Amount rows = model_.extent(x, 0);
    const int parts = model_.shape(x)[1];
    const int length = model_.shape(x)[2];
    const int first = first_factor(length);
    if (first == 1 && length > 512) return by_convolution(x, inverse);
    if (first == 1) {
      x = model_.add(MatMul{.transpose_b = true},
                     {model_.reshape(x, {rows, parts * length}), matrix(length, parts, inverse, {1, 0, 3, 2})});
      return model_.reshape(x, {rows, 2, length});
    }
    const int rest = length / first;
    x = model_.add(MatMul{},
                   {matrix(first, parts, inverse, {0, 1, 3, 2}), model_.reshape(x, {rows, parts * first, rest})});
    const NodeId angles =
        apply(model_, Op::multiply, positions_along(model_, first, 0, 3), positions_along(model_, rest, 2, 3));
    x = times(model_.reshape(x, {rows, first, 2, rest}), turns(angles, length, inverse));
    x = transform(model_.reshape(x, {rows * first, 2, rest}), inverse);
    return model_.reshape(model_.transpose(model_.reshape(x, {rows, first, 2 * rest}), {0, 2, 1}), {rows, 2, length});
  }

 private:
  /// 1 if the length is short, or has no small factor.
  static int first_factor(int length) {
    if (length <= 64) return 1;
    for (int factor = 32; factor > 1; --factor) {
      if (length % factor == 0 && length / factor >= 16) return factor;
    }
    for (int factor = 33; factor <= 256 && factor < length; ++factor) {
      if (length % factor == 0) return factor;
    }
    return 1;
  }

  /// A short transform, with the axes of `fourier_matrix` in this order and then joined in pairs.
  NodeId matrix(int length, int parts, bool inverse, const Shape& order) {
    const NodeId entries = fourier_matrix(model_, {length, length, length, parts, 2, inverse}, type_);
    return model_.reshape(model_.transpose(entries, order), {2 * length, parts * length});
  }

  /// The points [..., 2, n] on the unit circle for whole angles [..., 1, n], of which `period` make a turn.
  NodeId turns(NodeId angles, std::int64_t period, bool anticlockwise) {
    const NodeId steps = cast(model_, apply(model_, Op::modulo, angles, counted(model_, period)), ElementType::f64);
    const NodeId radians = scaled(model_, steps, (anticlockwise ? 2 : -2) * std::numbers::pi, period);
    const NodeId parts = cast(model_, positions_along(model_, 2, 0, 2), ElementType::f64);
    return cast(
        model_,
        apply(model_, Op::cos, apply(model_, Op::subtract, radians, scaled(model_, parts, std::numbers::pi / 2))),
        type_);
  }

  /// The product with constant complex factors. Both have their parts along the last axis but one.
  NodeId times(NodeId x, NodeId factors) {
    const Shape shape = model_.shape(x);
    if (shape[-2] == 1) return apply(model_, Op::multiply, x, factors);
    const int axis = model_.shape(factors).rank - 2;
    const NodeId real = part(model_, factors, axis, 0, 1);
    const NodeId imaginary = part(model_, factors, axis, 1, 1);
    const NodeId crossed = model_.add(Concat{axis}, {apply(model_, Op::negate, imaginary), imaginary});
    Slice swap = slice_along(shape, shape.rank - 2, 1, 2);
    swap.step = Shape::filled(shape.rank, 1);
    swap.step[-2] = -1;
    return apply(model_, Op::add, apply(model_, Op::multiply, x, model_.add(Concat{axis}, {real, real})),
                 apply(model_, Op::multiply, model_.add(swap, {x}), crossed));
  }

  /// Bluestein's method: between two products with a chirp, any transform is a convolution with the opposite chirp.
  NodeId by_convolution(NodeId x, bool inverse) {
    const int length = model_.shape(x)[2];
    const auto longer = static_cast<int>(std::bit_ceil(2U * length - 1));
    const auto chirp = [&](NodeId places, bool anticlockwise) {
      return model_.reshape(turns(apply(model_, Op::multiply, places, places), std::int64_t{2} * length, anticlockwise),
                            {1, 2, -1});
    };
    const NodeId places = positions_along(model_, longer, 2, 3);
    const NodeId distances =
        apply(model_, Op::minimum, places, apply(model_, Op::subtract, counted(model_, longer), places));
    const NodeId response = scaled(model_, transform(chirp(distances, !inverse), false), 1.0 / longer);
    const NodeId ends = chirp(positions_along(model_, length, 2, 3), inverse);
    x = transform(times(transform(padded(times(x, ends), longer), false), response), true);
    return times(part(model_, x, 2, 0, length), ends);
  }

  ModelBuilder& model_;
  ElementType type_;
};

}  // namespace ingot::inline INGOT_ABI::detail::shorthand
