// A depthwise convolution with the pointwise ones round it, as one node. It is a `PrivateLayer`.
#pragma once

#include <limits>
#include <tuple>

#include "ingot/layers/conv2d.hpp"
#include "ingot/layers/elementwise.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// The activation that changes nothing.
INGOT_HIDDEN inline constexpr Elementwise no_activation{Op::clamp, -std::numeric_limits<float>::infinity(),
                                                        std::numeric_limits<float>::infinity()};

/// 1x1 expansion → activation → depthwise → activation → 1x1 projection, less at most one of the ends. The steps after
/// the last convolution are the node's epilogue.
///
/// Inputs: the image, then each convolution's filter and any bias.
struct SeparableBlock {
  int expanded = 0;  ///< The filters of the expansion, or 0 if there is none.
  int filters = 0;   ///< Those of the projection, likewise.
  Size2d kernel = {};
  Size2d stride = {};
  Padding padding = valid;
  Elementwise after_expansion = no_activation;
  Elementwise before_projection = no_activation;
  bool expansion_bias = false;
  bool depthwise_bias = false;
  bool projection_bias = false;

  constexpr auto attributes() {
    return std::tie(expanded, filters, kernel.height, kernel.width, stride.height, stride.width, padding.top,
                    padding.left, padding.bottom, padding.right, padding.keeps_size, after_expansion.op,
                    after_expansion.alpha, after_expansion.beta, before_projection.op, before_projection.alpha,
                    before_projection.beta, expansion_bias, depthwise_bias, projection_bias);
  }

  constexpr const char* kind() const { return "separable_block"; }
  constexpr int depthwise_input() const { return expanded == 0 ? 1 : expansion_bias ? 3 : 2; }
  constexpr int spread_filter() const { return depthwise_input(); }
  constexpr int projection_input() const { return depthwise_input() + (depthwise_bias ? 2 : 1); }
  constexpr int arity() const { return projection_input() + (filters == 0 ? 0 : projection_bias ? 2 : 1); }

  /// The channels of the depthwise convolution.
  constexpr int channels(const Shape& image) const { return expanded > 0 ? expanded : image[3]; }
  constexpr Window window(const Shape& image) const { return resolve_window(image, kernel, stride, {}, padding); }

  constexpr Inferred infer(InputInfos inputs) const {
    const Shape& image = inputs[0].shape;
    Inferred result = infer_window(image, inputs.pool, kernel, stride, {}, padding);
    if (result.error == nullptr) result.info.shape[3] = filters > 0 ? filters : channels(image);
    return result;
  }

  constexpr std::int64_t flops(InputInfos inputs, const Shape& output) const {
    const Shape& image = inputs[0].shape;
    return 2 *
           (image.size() * expanded + output.size(0, 3) * channels(image) * (kernel.height * kernel.width + filters));
  }
  constexpr bool operator==(const SeparableBlock&) const = default;
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu
