// The launches of softmax, normalisation, the reductions and arg max.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "ingot/backends/opencl/kernels/lines.hpp"
#include "ingot/backends/opencl/recipes/formulas.hpp"
#include "ingot/backends/opencl/recipes/specialisation.hpp"
#include "ingot/layers/normalise.hpp"
#include "ingot/layers/reduce.hpp"
#include "ingot/layers/softmax.hpp"
#include "ingot/layers/top_indices.hpp"

namespace ingot::detail::opencl {

/// A kernel over the lines that run along `axes` of the input.
class LineKernel {
 public:
  LineKernel(const Shape& input, const Axes& axes, const Chain& chain, const Limits& limits) {
    const Shape kept = reduced_shape(input, axes, true);
    Shape taken = input;
    bool contiguous = false;
    for (int axis = 0; axis < input.rank; ++axis) {
      taken[axis] /= kept[axis];
      if (input[axis] > 1) contiguous = taken[axis] > 1;
    }
    const auto length = static_cast<int>(taken.size());
    const int items = reducing_group_size(length, limits);
    // Contiguous lines are shared out even when there are many, so that neighbours read neighbouring floats. Long
    // ones are too, which keeps each running sum short, and so accurate.
    const int least = slices_for(1, contiguous ? length : length / 256, std::min(32, items), limits);
    const int slices = std::max(least, slices_for(kept.size(), length, items, limits));
    work_items_ = kept.size() * slices;
    kernel = Specialisation(items, 1, 1, {chain.result, chain.input(0)});
    kernel.define("LINES", kept.size()).define("LENGTH", length).define("SLICES", slices);
    kernel.define("LINE_START(line)", "(" + offset_expression("line", kept, strides_of(input)) + ")");
    kernel.define("ELEMENT(i)", "(" + offset_expression("i", taken, strides_of(input)) + ")");
    kernel.define("CONTIGUOUS", contiguous).define("COLUMNS", last_extent(chain.output));
    kernel.epilogue(chain, last_extent(chain.output));
  }

  Recipe recipe(const std::string& name, std::string_view source) const {
    return {{kernel.launch(name, {lines_source, source}, work_items_)}};
  }

  Specialisation kernel{1, 1, 1, {}};

 private:
  std::int64_t work_items_ = 0;
};

inline Recipe recipe_of(const Softmax& softmax, const Shape& input, const Chain& chain, const Limits& limits) {
  LineKernel lines(input, {softmax.axis}, chain, limits);
  lines.kernel.define("LOGARITHM", softmax.log);
  return lines.recipe("softmax", softmax_source);
}

inline Recipe recipe_of(const Normalise& layer, const Shape& input, const Chain& chain, const Limits& limits) {
  LineKernel lines(input, layer.axes, chain, limits);
  lines.kernel.define("CENTRED", layer.statistic == Statistic::mean_variance);
  lines.kernel.define("L2", layer.statistic == Statistic::l2).define("EPSILON", float_literal(layer.epsilon));
  return lines.recipe("normalise", normalise_source);
}

inline Recipe recipe_of(const Reduce& layer, const Shape& input, const Chain& chain, const Limits& limits) {
  const Reduction how = layer.reduction;
  LineKernel lines(input, layer.axes, chain, limits);
  lines.kernel.define("HOW", how == Reduction::max       ? "MAXIMUM"
                             : how == Reduction::min     ? "MINIMUM"
                             : how == Reduction::product ? "PRODUCT"
                                                         : "SUM");
  lines.kernel.define("MEAN", how == Reduction::mean);
  return lines.recipe("reduce", reduce_source);
}

/// For a count of 1.
inline Recipe recipe_of(const TopIndices& layer, const Shape& input, Chain chain, const Limits& limits) {
  chain.result.type = ElementType::i32;
  LineKernel lines(input, {layer.axis}, chain, limits);
  lines.kernel.define("HOW", layer.smallest ? "MINIMUM" : "MAXIMUM").define("LAST", layer.prefer_last);
  return lines.recipe("arg_best", arg_best_source);
}

}  // namespace ingot::detail::opencl
