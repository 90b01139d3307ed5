// The launches of the layers that only move values.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/kernels/movement.hpp"
#include "ingot/backends/opencl/lowering/formulas.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"
#include "ingot/layers/concat.hpp"
#include "ingot/layers/control.hpp"
#include "ingot/layers/gather.hpp"
#include "ingot/layers/pad.hpp"
#include "ingot/layers/slice.hpp"
#include "ingot/layers/transpose.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// Where each element of the output is in the input. Every list has one number for each axis of the output.
struct Rearrangement {
  OpenShape strides = {};
  Amount start = 0;
  Pad pad = {};
  OpenShape inside = {};  // The input's extents, if it is padded.
};

inline LaunchPlan rearrange_launches(const Rearrangement& map, const Chain& chain, const Limits& limits) {
  constexpr const char* pad_modes[] = {"CONSTANT", "REFLECT", "SYMMETRIC", "EDGE", "WRAP"};
  const Amount columns = chain.output.last();
  const OpenShape before(map.pad.before, chain.formulas);
  const bool padded = map.inside.rank() > 0;
  int lanes = lanes_dividing({columns}, chain.most_lanes());
  if (padded &&
      map.inside[-1] != columns) {  // A vector must lie wholly in or outside the padding, and not be mirrored.
    lanes = map.pad.mode == PadMode::constant ? lanes_dividing({before[-1], map.inside[-1]}, lanes) : 1;
  }
  bool aligned = map.strides.rank() > 0 && map.strides[-1] == 1 && divides(lanes, map.start);
  for (int axis = 0; axis + 1 < map.strides.rank(); ++axis) aligned = aligned && divides(lanes, map.strides[axis]);
  Specialisation kernel(plain_group_size(limits), lanes, columns, {chain.result, chain.input(0)});
  kernel.define("ROWS", chain.output.size() / columns).define("COLUMNS", columns).define("ALIGNED", aligned);
  kernel.define_axes("EXTENTS", chain.output, 1).define_axes("STRIDES", map.strides, 0);
  kernel.define("START", map.start).define("PADDING", padded ? pad_modes[static_cast<int>(map.pad.mode)] : "NONE");
  kernel.define_axes("BEFORE", before, 0).define_axes("INSIDE", map.inside, 1);
  kernel.define("FILL", float_literal(map.pad.value)).epilogue(chain, columns);
  return {{kernel.launch("rearrange", {rearrange_source}, chain.output.size() / lanes)}};
}

inline LaunchPlan launches_of(const Transpose& transpose, const Chain& chain, const Limits& limits) {
  const OpenShape dense = dense_strides(chain.shape(0));
  Rearrangement map;
  for (const int axis : transpose.permutation) map.strides.push_back(dense[axis]);
  return rearrange_launches(map, chain, limits);
}

inline LaunchPlan launches_of(const Slice& slice, const Chain& chain, const Limits& limits) {
  const OpenShape begin(slice.begin, chain.formulas);
  Rearrangement map{dense_strides(chain.shape(0))};
  for (int axis = 0; axis < begin.rank(); ++axis) {
    map.start = map.start + begin[axis] * map.strides[axis];
    map.strides[axis] = map.strides[axis] * (chain.output[axis] == 1 ? 0 : slice.step_along(axis));
  }
  return rearrange_launches(map, chain, limits);
}

inline LaunchPlan launches_of(const Pad& pad, const Chain& chain, const Limits& limits) {
  return rearrange_launches({dense_strides(chain.shape(0)), 0, pad, chain.shape(0)}, chain, limits);
}

/// Constant indices, of i32 or i64, checked and counted from the start.
inline std::vector<std::int32_t> index_table(const TensorData& indices, int extent) {
  const bool is_wide = indices.info().type == ElementType::i64;
  std::vector<std::int32_t> table(indices.info().size());
  for (std::size_t i = 0; i < table.size(); ++i) {
    const std::int64_t index = is_wide ? indices.values<std::int64_t>()[i] : indices.values<std::int32_t>()[i];
    if (index < -extent || index >= extent) {
      fail("a gather has the constant index " + std::to_string(index) + " on an axis of extent " +
           std::to_string(extent));
    }
    table[i] = static_cast<std::int32_t>(index < 0 ? index + extent : index);
  }
  return table;
}

/// A kernel with `index_source`, which checks the indices unless they and the extent are constant.
inline Specialisation indexing_kernel(std::vector<Argument> arguments, const Argument& indices, const Amount& extent,
                                      int lanes, const Amount& columns, const Limits& limits) {
  const bool is_checked = !indices.contents || extent.is_open();
  if (is_checked) {
    arguments.emplace_back(indices).type = ElementType::i32;
    arguments.push_back(Argument::status());
  }
  Specialisation kernel(plain_group_size(limits), lanes, columns, arguments);
  if (!is_checked) kernel.constant("indices", Argument::table(index_table(indices.contents, usual_extent(extent))));
  kernel.define("COMPUTED", is_checked).define("WIDE_INDICES", indices.type == ElementType::i64);
  return kernel.define("EXTENT", extent);
}

inline LaunchPlan launches_of(const Gather& gather, const Chain& chain, const Limits& limits) {
  const OpenShape& data = chain.shape(0);
  const int axis = data.axis(gather.axis);
  const Amount inner = data.size_from(axis + 1);
  const Amount columns = chain.output.last();
  const int lanes = lanes_dividing({inner, columns}, chain.most_lanes());
  Specialisation kernel =
      indexing_kernel({chain.result, chain.input(0)}, chain.input(1), data[axis], lanes, columns, limits);
  kernel.define("OUTER", data.size(0, axis)).define("INNER", inner).define("BATCHES", data.size(0, gather.batch_axes));
  kernel.define("PICKS", chain.shape(1).size_from(gather.batch_axes));
  kernel.define("COLUMNS", columns).epilogue(chain, columns);
  return {{kernel.launch("gather", {index_source, gather_source}, chain.output.size() / lanes)}};
}

inline LaunchPlan launches_of(const GatherElements& gather, const Chain& chain, const Limits& limits) {
  const Amount columns = chain.output.last();
  OpenShape strides = dense_strides(chain.shape(0));
  Specialisation kernel =
      indexing_kernel({chain.result, chain.input(0)}, chain.input(1), chain.shape(0)[gather.axis], 1, columns, limits);
  kernel.define("INNER", std::exchange(strides[gather.axis], 0));
  kernel.define("OTHER_AXES(element)", "(" + kernel.numbers.offset("(element)", chain.output, strides) + ")");
  kernel.define("PICKS", chain.output.size()).define("COLUMNS", columns).epilogue(chain, columns);
  return {{kernel.launch("gather_elements", {index_source, gather_elements_source}, chain.output.size())}};
}

/// Copies [rows, columns] from an input into rows of `output_columns`, from their `first` column on.
inline Launch part_launch(int input, const Amount& rows, const Amount& columns, const Amount& first,
                          const Amount& output_columns, const Chain& chain, const Limits& limits) {
  const int lanes = lanes_dividing({output_columns, first, columns}, chain.most_lanes());
  Specialisation kernel(plain_group_size(limits), lanes, columns,
                        {{.type = chain.result.type, .offset = first}, chain.input(input)});
  kernel.computes_as(chain).define("ROWS", rows).define("COLUMNS", columns).define("OUTPUT_COLUMNS", output_columns);
  return kernel.launch("place_part", {place_part_source}, rows * columns / lanes);
}

/// One launch for each part.
inline LaunchPlan launches_of(const Concat& concat, const Chain& chain, const Limits& limits) {
  const int axis = chain.output.axis(concat.axis);
  const Amount rows = chain.output.size(0, axis);
  const Amount output_columns = chain.output.size_from(axis);
  LaunchPlan plan;
  Amount first = 0;
  for (int input = 0; const OpenShape& part : chain.shapes) {
    const Amount columns = part[axis] * chain.output.size_from(axis + 1);
    plan.launches.push_back(part_launch(input++, rows, columns, first, output_columns, chain, limits));
    first = first + columns;
  }
  return plan;
}

/// A copy for each side. That of the side which is not taken has no rows, and so is not launched.
inline LaunchPlan launches_of(const Either& either, const Chain& chain, const Limits& limits) {
  LaunchPlan plan;
  for (const int side : {0, 1}) {
    const Amount size = chain.shape(side).size();
    const Amount rows = choose(chain.amount(either.condition.code), 1 - side, side);
    if (size != 0 && rows != 0) plan.launches.push_back(part_launch(side, rows, size, 0, size, chain, limits));
  }
  return plan;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
