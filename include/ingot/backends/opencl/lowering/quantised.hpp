// The launches of the 8-bit layers that are neither products nor elementwise.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "ingot/backends/opencl/kernels/quantised.hpp"
#include "ingot/backends/opencl/lowering/lines.hpp"
#include "ingot/backends/opencl/lowering/movement.hpp"
#include "ingot/backends/opencl/lowering/pool.hpp"
#include "ingot/backends/opencl/lowering/rescaling.hpp"
#include "ingot/backends/opencl/lowering/resize.hpp"
#include "ingot/layers/quantisation/resize.hpp"
#include "ingot/layers/quantisation/softmax.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// What the functions below share. The chain is an integer one with no steps yet.
struct QuantisedLayer {
  Quantised layer;
  QuantisedArguments arguments;
  Shape input;
  Chain chain;
  Limits limits;

  /// For kernels that only pick bytes, which floats hold exactly.
  Chain as_floats() const { return {chain.output, {}, chain.result, chain.inputs}; }
};

inline LaunchPlan quantised_pool_launches(QuantisedLayer node) {
  const auto pool = node.layer.as<Pool2d>();
  const QuantisedArguments& arguments = node.arguments;
  const ChainStep limited{call_of("limit", "a", {arguments.lower(), arguments.upper()})};
  if (pool.pooling == Pooling::max) {
    Chain chain = node.as_floats();
    chain.steps = {limited};
    return launches_of(pool, node.input, chain, node.limits);
  }
  const auto [y, x] = pool.window(node.input);
  std::vector<std::int32_t> factors(y.kernel * x.kernel + 1);
  for (std::size_t count = 1; count < factors.size(); ++count) {
    factors[count] = std::bit_cast<std::int32_t>(arguments.mean(static_cast<int>(count)).fast);
  }
  node.chain.steps = {limited};
  PoolKernel windows(pool, node.input, node.chain, node.limits);
  windows.kernel.constant("factors", Argument::table(factors));
  windows.kernel.define("INPUT_ZERO", arguments.zero_point(0)).define("OUTPUT_ZERO", arguments.output_zero_point());
  windows.kernel.define("DIVIDES", node.layer.rounding == Rounding::exact && arguments.keeps_quantisation());
  return windows.launches();
}

inline LaunchPlan quantised_reduce_launches(QuantisedLayer node) {
  Reduce reduce = node.layer.as<Reduce>();
  const auto terms = static_cast<int>(node.input.size() / node.chain.output.size());
  append_mean(node.chain, node.layer, node.arguments, terms, reduce.reduction == Reduction::mean ? terms : 1);
  reduce.reduction = Reduction::sum;
  return launches_of(reduce, node.input, node.chain, node.limits);
}

inline LaunchPlan quantised_softmax_launches(QuantisedLayer node) {
  const SoftmaxTable table(node.arguments.scale(0));
  const FixedScale steps = FixedScale::of(1.0 / node.arguments.output_scale());
  const bool is_power_of_two = steps.multiplier == 1 << 30;
  node.chain.steps = {storing_step(node.arguments)};
  LineKernel lines(node.input, {node.layer.as<Softmax>().axis}, 0, node.chain, node.limits);
  lines.kernel.constant("table", Argument::constant({{256}, table.by_distance}));
  lines.kernel.define("MULTIPLIER", is_power_of_two ? 0 : steps.multiplier);
  lines.kernel.define("BITS", 11 - steps.shift + (is_power_of_two ? 1 : 0));
  return lines.launches("quantised_softmax", quantised_softmax_source);
}

inline LaunchPlan quantised_resize_launches(const QuantisedLayer& node) {
  const auto resize = node.layer.as<Resize>();
  const Shape& image = node.input;
  if (resize.interpolation == Interpolation::nearest) return launches_of(resize, image, node.as_floats(), node.limits);
  const Chain chain = node.chain.result.type == ElementType::i8 ? node.chain : node.as_floats();
  std::vector<std::int32_t> table;
  const auto append = [&](const auto& taps, auto whole) {
    table.insert(table.end(), {taps.first, taps.second, std::bit_cast<std::int32_t>(whole - taps.weight),
                               std::bit_cast<std::int32_t>(taps.weight)});
  };
  for (const int axis : {1, 2}) {
    for (int position = 0; position < chain.output[axis]; ++position) {
      if (chain.integer) {
        append(fixed_taps(resize.coordinates, image[axis], chain.output[axis], position), 1024);
      } else {
        append(real_taps(resize.coordinates, image[axis], chain.output[axis], position), 1.0F);
      }
    }
  }
  const int lanes = lanes_dividing(image[3]);
  Specialisation kernel(plain_group_size(node.limits), lanes, image[3], {chain.result, chain.input(0)});
  kernel.constant("table", Argument::table(table));
  kernel.window({image[1], chain.output[1]}, {image[2], chain.output[2]});
  kernel.define("IMAGES", image[0]).define("CHANNELS", image[3]).epilogue(chain, image[3]);
  return {{kernel.launch("quantised_resize", {quantised_resize_source}, chain.output.size() / lanes)}};
}

inline LaunchPlan quantised_launches(const QuantisedLayer& node) {
  if (node.layer.is<Pool2d>()) return quantised_pool_launches(node);
  if (node.layer.is<Reduce>()) return quantised_reduce_launches(node);
  if (node.layer.is<Softmax>()) return quantised_softmax_launches(node);
  if (node.layer.is<Resize>()) return quantised_resize_launches(node);
  Pad pad = node.layer.as<Pad>();
  pad.value = static_cast<float>(node.arguments.stored(pad.value));
  return launches_of(pad, node.input, node.as_floats(), node.limits);
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
