// A layer that computes on 8-bit integers.
#pragma once

#include <limits>

#include "ingot/layers/conv2d.hpp"
#include "ingot/layers/dense.hpp"
#include "ingot/layers/elementwise.hpp"
#include "ingot/layers/matmul.hpp"
#include "ingot/layers/normalise.hpp"
#include "ingot/layers/pad.hpp"
#include "ingot/layers/pool2d.hpp"
#include "ingot/layers/reduce.hpp"
#include "ingot/layers/resize.hpp"
#include "ingot/layers/softmax.hpp"
#include "ingot/layers/transposed_conv2d.hpp"
#include "ingot/tensor/one_of.hpp"

namespace ingot::inline INGOT_ABI {

/// How sums are brought to the output's scale. Under either, all back ends agree to the bit.
enum class Rounding {
  exact,  ///< As LiteRT's reference kernels do: in fixed point, rounding twice, but a dense layer in f64.
  fast,   ///< By one f32 product that is rounded to even, as XNNPACK and ONNX Runtime do.
};

namespace detail {

constexpr bool is_byte(ElementType type) { return type == ElementType::i8 || type == ElementType::u8; }

}  // namespace detail

/// The change of an 8-bit tensor to another scale, zero point or sign. It occurs only inside `Quantised`.
struct Requantise {
  constexpr const char* kind() const { return "requantise"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const { return inputs[0]; }
  constexpr bool operator==(const Requantise&) const = default;
};

/// The product over some axes, which is rescaled after each factor to fit 32 bits. It occurs only inside `Quantised`.
struct RunningProduct {
  Axes axes = {-1};
  bool keep_axes = false;

  constexpr const char* kind() const { return "reduce_product"; }
  constexpr int arity() const { return 1; }
  constexpr Inferred infer(InputInfos inputs) const {
    return Reduce{Reduction::product, axes, keep_axes}.infer(inputs);
  }
  constexpr bool operator==(const RunningProduct&) const = default;
};

/// The bound that limits nothing.
INGOT_HIDDEN inline constexpr float unbounded = std::numeric_limits<float>::infinity();

/// A float layer, carried out on the integers that stand for its operands.
///
/// Inputs: the layer's one or two operands, i8 or u8; any bias, i32, in units of the product of their scales; then an
/// f32 scale and a zero point for each operand, and last for the output. A zero point has its tensor's type. Each is a
/// scalar, but a product's second operand may have one for each output channel. The scales of two operands may be f64,
/// which holds every bit of a fixed-point multiplier.
///
/// A product whose output zero point is i32 gives its plain sums, and ignores all scales. Sums wrap at 32 bits.
struct Quantised {
  using Inner = OneOf<Conv2d, Dense, MatMul, TransposedConv2d, Elementwise, Requantise, Pool2d, Reduce, Softmax, Resize,
                      Pad, Normalise, RunningProduct>;

  Inner layer = {};
  float lower = -unbounded;  ///< The output is limited to these real values.
  float upper = unbounded;
  Rounding rounding = Rounding::exact;

  static constexpr bool checks_types = true;
  INGOT_HIDDEN constexpr const char* kind() const {
    return layer.visit([](const auto& inner) { return inner.kind(); });
  }
  constexpr int arity() const { return first_parameter() + 2 * operands() + 2; }

  template <class L>
  constexpr bool is() const {
    return layer.is<L>();
  }
  template <class L>
  constexpr L as() const {
    return layer.as<L>();
  }

  constexpr bool is_product() const { return is<Conv2d>() || is<Dense>() || is<MatMul>() || is<TransposedConv2d>(); }
  constexpr int operands() const {
    return is_product() || (is<Elementwise>() && is_binary(as<Elementwise>().op)) ? 2 : 1;
  }
  constexpr bool has_bias() const {
    return (is<Conv2d>() && as<Conv2d>().bias) || (is<Dense>() && as<Dense>().bias) ||
           (is<TransposedConv2d>() && as<TransposedConv2d>().bias);
  }
  constexpr int first_parameter() const { return operands() + (has_bias() ? 1 : 0); }

  /// Which input is the scale or the zero point of an operand. Operand `operands()` is the output.
  constexpr int scale_input(int operand) const { return first_parameter() + 2 * operand; }
  constexpr int zero_point_input(int operand) const { return scale_input(operand) + 1; }

  /// Whether it picks or mixes stored values, so that its output must have its input's scale and zero point.
  constexpr bool keeps_quantisation() const {
    return is<Resize>() || is<Pad>() || (is<Pool2d>() && as<Pool2d>().pooling == Pooling::max);
  }

  /// Null, or why the layer has no 8-bit form.
  constexpr const char* refusal() const {
    if (!(lower <= upper)) return "the lower bound cannot exceed the upper bound";
    const bool is_bounded = lower != -unbounded || upper != unbounded;
    if (is_bounded && (is<Softmax>() || is<Resize>() || is<Pad>())) return "this layer takes no bounds";
    if (is<Reduce>() && as<Reduce>().reduction != Reduction::sum && as<Reduce>().reduction != Reduction::mean) {
      return "only sums and means are quantised";
    }
    if (is<Normalise>() && as<Normalise>().statistic != Statistic::l2) return "only the L2 norm is quantised";
    if (!is<Resize>() || is_nearest(as<Resize>()) || is_plain_linear(as<Resize>())) return nullptr;
    return "a quantised resize is nearest, or linear with half_pixel, align_corners or asymmetric coordinates";
  }

  INGOT_HIDDEN constexpr Inferred infer(InputInfos inputs) const {
    if (const char* error = refusal()) return error;
    TensorInfo reals[3] = {};
    for (int i = 0; i < first_parameter(); ++i) reals[i].shape = inputs[i].shape;
    const InputInfos as_reals(std::span(reals, first_parameter()), inputs.pool);
    const Inferred result = layer.visit([=](const auto& inner) { return detail::infer_checked(inner, as_reals); });
    if (result.error != nullptr) return result;
    if (has_bias() && inputs[2].type != ElementType::i32) return "the bias must be i32";
    const ElementType type = inputs.back().type;
    for (int operand = 0; operand <= operands(); ++operand) {
      const Extent channels = operand == 1 && is_product() ? result.info.shape.at(-1) : Extent(1);
      const ElementType own = operand < operands() ? inputs[operand].type : type;
      const bool gives_sums = operand == 2 && is_product() && own == ElementType::i32;
      if (!detail::is_byte(own) && !gives_sums) return "the operands and the output must be i8 or u8";
      const TensorInfo& scale = inputs[scale_input(operand)];
      const bool is_precise = scale.type == ElementType::f64 && operands() == 2 && operand < 2;
      if (const char* error = check(scale, is_precise ? scale.type : ElementType::f32, channels)) return error;
      if (const char* error = check(inputs[zero_point_input(operand)], own, channels)) return error;
    }
    if (keeps_quantisation() && type != inputs[0].type) return "the output must have the input's type";
    return TensorInfo{type, result.info.shape};
  }

  INGOT_HIDDEN constexpr std::int64_t flops(InputInfos inputs, const Shape& output) const {
    return layer.visit([&](const auto& inner) { return detail::flops_as(inner, inputs, output); });
  }
  INGOT_HIDDEN constexpr void visit_extents(auto&& visit) {
    layer.modify([&visit](auto& inner) { detail::visit_extents_of(inner, visit); });
  }
  constexpr bool operator==(const Quantised&) const = default;

 private:
  static constexpr bool is_nearest(const Resize& resize) {
    return resize.interpolation == Interpolation::nearest && resize.coordinates != Coordinates::crop;
  }
  static constexpr bool is_plain_linear(const Resize& resize) {
    const Coordinates mode = resize.coordinates;
    return resize.interpolation == Interpolation::linear && !resize.antialias && resize.rows.scale == 0 &&
           resize.columns.scale == 0 &&
           (mode == Coordinates::half_pixel || mode == Coordinates::align_corners || mode == Coordinates::asymmetric);
  }

  static constexpr const char* check(const TensorInfo& parameter, ElementType type, Extent channels) {
    if (parameter.type != type) return "a scale must be f32, and a zero point must have its tensor's type";
    if (parameter.shape.rank == 0 || parameter.shape == Shape{channels}) return nullptr;
    return "a scale or a zero point must be a scalar or, for weights, a list with one for each output channel";
  }
};

/// What a `Quantised` has besides its layer.
struct QuantisedOptions {
  float lower = -unbounded;
  float upper = unbounded;
  Rounding rounding = Rounding::exact;

  constexpr bool operator==(const QuantisedOptions&) const = default;
};

namespace detail {

/// A `Quantised` in a form that can be a template argument.
template <class L>
struct QuantisedAs {
  L layer = {};
  QuantisedOptions options = {};

  constexpr operator Quantised() const { return {layer, options.lower, options.upper, options.rounding}; }
  template <class... Layers>
  constexpr operator OneOf<Layers...>() const {
    return operator Quantised();
  }

  static constexpr bool checks_types = true;
  INGOT_HIDDEN constexpr const char* kind() const { return layer.kind(); }
  constexpr int arity() const { return operator Quantised().arity(); }
  INGOT_HIDDEN constexpr Inferred infer(InputInfos inputs) const { return operator Quantised().infer(inputs); }
  constexpr void visit_extents(auto&& visit) { detail::visit_extents_of(layer, visit); }
  constexpr bool operator==(const QuantisedAs&) const = default;
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
