// The launches of softmax, normalisation, the reductions and arg max.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/backends/opencl/kernels/lines.hpp"
#include "ingot/backends/opencl/kernels/sub_groups.hpp"
#include "ingot/backends/opencl/kernels/top_indices.hpp"
#include "ingot/backends/opencl/lowering/formulas.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"
#include "ingot/backends/opencl/lowering/support.hpp"
#include "ingot/layers/normalise.hpp"
#include "ingot/layers/reduce.hpp"
#include "ingot/layers/softmax.hpp"
#include "ingot/layers/top_indices.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// How the work items of a launch share out lines, in the terms of kernels/lines.hpp.
struct LineSharing {
  int items = 1;
  int slices = 1;
  int parts = 1;
  int lanes = 1;
};

/// One group takes so long over such a line that several are faster, although each pass then costs a launch.
constexpr bool is_long_line(std::int64_t length, bool contiguous) { return length >= (contiguous ? 1 << 17 : 1 << 14); }

constexpr LineSharing share_lines(int lines, int length, bool contiguous, bool may_split, const Limits& limits) {
  const int items = reducing_group_size(length, limits);
  if (may_split && is_long_line(length, contiguous)) {
    const auto neighbours = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min({lines, 32, items}))));
    const int slices = contiguous ? items : items / neighbours;
    const int parts = std::min(2 * limits.compute_units / divide_up(lines, items / slices), length / (8 * slices));
    if (parts >= 4) return {items, slices, parts};
  }
  // Contiguous lines are shared out even when there are many, so that neighbours read neighbouring floats. Long
  // ones are too, which keeps each running sum short, and so accurate.
  const int least = slices_for(1, contiguous ? length : length / 256, std::min(32, items), limits);
  return {items, std::max(least, slices_for(lines, length, items, limits))};
}

/// The input's shape with 1 for each of `axes`.
inline OpenShape kept_extents(OpenShape input, const Axes& axes) {
  for (const int axis : axes) input[axis] = 1;
  return input;
}

/// For lines along the last axes that a group can hold in registers, a few vectors in each work item; or nothing.
inline std::optional<LineSharing> share_rows(const OpenShape& input, const Axes& axes, int lanes,
                                             const Limits& limits) {
  const OpenShape kept = kept_extents(input, axes);
  int axis = input.rank();
  while (axis > 0 && kept[axis - 1] == 1) --axis;
  if (input.size(0, axis) != kept.size() || input.size_from(axis).is_open()) return std::nullopt;
  const std::int64_t vectors = input.size_from(axis).fixed() / lanes;
  const int items = plain_group_size(limits);
  if (vectors == 0 || vectors > 8 * items) return std::nullopt;
  const int wanted = static_cast<int>(std::bit_ceil(static_cast<unsigned>(divide_up(vectors, 4))));
  const int slices = std::max(wanted, slices_for(usual(kept.size()), static_cast<int>(4 * vectors), 32, limits));
  return LineSharing{.items = items, .slices = std::min(slices, items), .lanes = lanes};
}

/// A kernel over the lines that run along `axes` of the input.
class LineKernel {
 public:
  /// `passes` counts the kernel's uses of END_PASS. With none, a line stays within one group.
  LineKernel(const Axes& axes, int passes, const Chain& chain, const Limits& limits,
             const std::optional<LineSharing>& sharing = {}) {
    const OpenShape& input = chain.shape(0);
    const OpenShape kept = kept_extents(input, axes);
    OpenShape taken = input;
    bool contiguous = false;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (kept[axis] != 1) taken[axis] = 1;
      if (input[axis] != 1) contiguous = taken[axis] != 1;
    }
    const Amount lines = kept.size();
    const Amount length = taken.size();
    const auto [items, slices, parts, lanes] =
        sharing.value_or(share_lines(usual_extent(lines), usual_extent(length), contiguous, passes > 0, limits));
    work_items_ = quotient_up(lines * slices, items) * items * parts;
    std::vector<Argument> arguments{chain.result, chain.input(0)};
    if (parts > 1) {
      launches_ = passes + 1;
      scratch_floats_ = lines * passes * parts;
      arguments.push_back(Argument::scratch());
    }
    kernel = Specialisation(items, lanes, lanes, arguments);
    kernel.define("LINES", lines).define("LENGTH", length).define("SLICES", slices).define("PARTS", parts);
    kernel.define("LONG_SUMS", is_long_sum(largest_extent(length) / (slices * parts)));
    kernel.define("LINE_START(line)", "(" + kernel.numbers.offset("line", kept, dense_strides(input)) + ")");
    kernel.define("ELEMENT(i)", "(" + kernel.numbers.offset("i", taken, dense_strides(input)) + ")");
    kernel.define("CONTIGUOUS", contiguous).define("COLUMNS", chain.output.last());
    kernel.sub_groups(contiguous && slices > 1 ? limits.sub_groups : SubGroups::none);
    kernel.epilogue(chain, chain.output.last());
  }

  LaunchPlan launches(const std::string& name, std::string_view source) const {
    LaunchPlan result{.scratch_floats = scratch_floats_};
    for (int pass = 0; pass < launches_; ++pass) {
      result.launches.push_back(Specialisation(kernel)
                                    .define("PASS", pass)
                                    .launch(name, {sub_group_source, lines_source, source}, work_items_));
    }
    return result;
  }

  /// For a kernel that is written as a phase, and has one pass.
  Launch phase(const std::string& name, std::string_view source, int items) const {
    return kernel.phase(name, {sub_group_source, lines_source, source}, work_items_ / items, small_groups);
  }

  Specialisation kernel{1, 1, 1, {}};

 private:
  Amount work_items_ = 0;
  Amount scratch_floats_ = 0;
  int launches_ = 1;
};

inline LaunchPlan launches_of(const Softmax& softmax, const Chain& chain, const Limits& limits) {
  LineKernel lines({softmax.axis}, 2, chain, limits);
  lines.kernel.define("LOGARITHM", softmax.log);
  return lines.launches("softmax", softmax_source);
}

inline LaunchPlan launches_of(const Normalise& layer, const Chain& chain, const Limits& limits) {
  const bool is_centred = layer.statistic == Statistic::mean_variance;
  const int lanes = lanes_dividing({chain.output.last()}, chain.input(0).type == ElementType::f16 ? 8 : 4);
  const std::optional<LineSharing> held = share_rows(chain.shape(0), layer.axes, lanes, limits);
  LineKernel lines(layer.axes, is_centred ? 2 : 1, chain, limits, held);
  lines.kernel.define("CENTRED", is_centred);
  lines.kernel.define("L2", layer.statistic == Statistic::l2).define("EPSILON", float_literal(layer.epsilon));
  const std::string source =
      std::string(normalise_scale_source).append(held ? normalise_rows_source : normalise_source);
  return held ? LaunchPlan{{lines.phase("normalise", source, held->items)}} : lines.launches("normalise", source);
}

inline LaunchPlan launches_of(const Reduce& layer, const Chain& chain, const Limits& limits) {
  const Reduction how = layer.reduction;
  LineKernel lines(layer.axes, 1, chain, limits);
  lines.kernel.define("HOW", how == Reduction::max       ? "MAXIMUM"
                             : how == Reduction::min     ? "MINIMUM"
                             : how == Reduction::product ? "PRODUCT"
                                                         : "SUM");
  lines.kernel.define("MEAN", how == Reduction::mean);
  return lines.launches("reduce", reduce_source);
}

inline LaunchPlan launches_of(const TopIndices& layer, Chain chain, const Limits& limits) {
  chain.result.type = ElementType::i32;
  const OpenShape& input = chain.shape(0);
  const int axis = input.axis(layer.axis);
  const Amount count = chain.output[axis];
  const int longest = largest_extent(input[axis]);
  if (count != 1 || longest > longest_counted_line) {
    const int items = reducing_group_size(usual_extent(input[axis]), limits);
    Specialisation kernel(items, 1, 1, {chain.result, chain.input(0)});
    kernel.define("LENGTH", input[axis]).define("INNER", input.size_from(axis + 1)).define("COUNT", count);
    kernel.define("PLACE_BYTES", divide_up(static_cast<int>(std::bit_width(static_cast<unsigned>(longest))), 8));
    kernel.define("SMALLEST", layer.smallest).define("LAST", layer.prefer_last);
    return {{kernel.launch("top_indices", {top_indices_source}, chain.output.size() / count * items)}};
  }
  LineKernel lines({layer.axis}, 2, chain, limits);
  lines.kernel.define("HOW", layer.smallest ? "MINIMUM" : "MAXIMUM").define("LAST", layer.prefer_last);
  return lines.launches("arg_best", arg_best_source);
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
