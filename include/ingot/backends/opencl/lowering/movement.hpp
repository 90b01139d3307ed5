// The launches of the layers that only move values.
#pragma once

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "ingot/backends/opencl/kernels/movement.hpp"
#include "ingot/backends/opencl/lowering/formulas.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"
#include "ingot/layers/concat.hpp"
#include "ingot/layers/gather.hpp"
#include "ingot/layers/pad.hpp"
#include "ingot/layers/slice.hpp"
#include "ingot/layers/transpose.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// Where each element of the output is in the input. Every list has one number for each axis of the output.
struct Rearrangement {
  Shape strides = {};
  int start = 0;
  Pad pad = {};
  Shape inside = {};  // The input's extents, if it is padded.
};

inline LaunchPlan rearrange_launches(const Rearrangement& map, const Chain& chain, const Limits& limits) {
  constexpr const char* pad_modes[] = {"CONSTANT", "REFLECT", "SYMMETRIC", "EDGE", "WRAP"};
  const int columns = last_extent(chain.output);
  const bool padded = map.inside.rank > 0;
  int whole = columns;  // A vector must lie wholly in the padding or wholly outside it, and never be mirrored.
  if (padded && map.inside[-1] != columns) {
    whole = map.pad.mode == PadMode::constant ? std::gcd(columns, std::gcd(map.pad.before[-1], map.inside[-1])) : 1;
  }
  const int lanes = lanes_dividing(whole);
  bool aligned = map.strides.rank > 0 && map.strides[-1] == 1 && map.start % lanes == 0;
  for (int axis = 0; axis + 1 < map.strides.rank; ++axis) aligned = aligned && map.strides[axis] % lanes == 0;
  Specialisation kernel(plain_group_size(limits), lanes, columns, {chain.result, chain.input(0)});
  kernel.define("ROWS", chain.output.size() / columns).define("COLUMNS", columns).define("ALIGNED", aligned);
  kernel.define("EXTENTS", axis_list(chain.output, 1)).define("STRIDES", axis_list(map.strides, 0));
  kernel.define("START", map.start).define("PADDING", padded ? pad_modes[static_cast<int>(map.pad.mode)] : "NONE");
  kernel.define("BEFORE", axis_list(map.pad.before, 0)).define("INSIDE", axis_list(map.inside, 1));
  kernel.define("FILL", float_literal(map.pad.value)).epilogue(chain, columns);
  return {{kernel.launch("rearrange", {rearrange_source}, chain.output.size() / lanes)}};
}

inline LaunchPlan launches_of(const Transpose& transpose, const Shape& input, const Chain& chain,
                              const Limits& limits) {
  return rearrange_launches({transpose.permuted(strides_of(input))}, chain, limits);
}

inline LaunchPlan launches_of(const Slice& slice, const Shape& input, const Chain& chain, const Limits& limits) {
  return rearrange_launches({slice.strides(input, chain.output), slice.offset(input)}, chain, limits);
}

inline LaunchPlan launches_of(const Pad& pad, const Shape& input, const Chain& chain, const Limits& limits) {
  return rearrange_launches({strides_of(input), 0, pad, input}, chain, limits);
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

/// The chain's input 1 is the indices. If they are computed, the kernel checks them.
inline LaunchPlan gather_launches(const Gather& gather, const Shape& data, const Shape& indices, const Chain& chain,
                                  const Limits& limits) {
  const auto [outer, extent, inner] = data.around(gather.axis);
  const Argument& given = chain.input(1);
  std::vector<Argument> arguments{chain.result, chain.input(0)};
  if (!given.contents) {
    arguments.push_back(Argument::input(given.index, ElementType::i32));
    arguments.push_back({.kind = Argument::Kind::status, .type = ElementType::i32});
  }
  const std::int64_t batches = data.size(0, gather.batch_axes);
  const int columns = last_extent(chain.output);
  const int lanes = lanes_dividing(std::gcd(inner, columns));
  Specialisation kernel(plain_group_size(limits), lanes, columns, arguments);
  if (given.contents) kernel.constant("indices", Argument::table(index_table(given.contents, extent)));
  kernel.define("COMPUTED", !given.contents).define("WIDE_INDICES", given.type == ElementType::i64);
  kernel.define("OUTER", outer).define("EXTENT", extent).define("INNER", inner).define("BATCHES", batches);
  kernel.define("PICKS", indices.size() / batches).define("COLUMNS", columns).epilogue(chain, columns);
  return {{kernel.launch("gather", {gather_source}, chain.output.size() / lanes)}};
}

/// One launch for each part.
inline LaunchPlan concat_launches(const Concat& concat, InputInfos parts, const Chain& chain, const Limits& limits) {
  const Shape& output = chain.output;
  const std::int64_t rows = output.size(0, output.axis(concat.axis));
  const std::int64_t output_columns = output.size() / rows;
  LaunchPlan plan;
  int first = 0;
  for (int input = 0; const TensorInfo& part : parts) {
    const int columns = static_cast<int>(part.shape.size() / rows);
    const int lanes = lanes_dividing(std::gcd(output_columns, std::gcd(first, columns)));
    Specialisation kernel(plain_group_size(limits), lanes, columns,
                          {{.index = first, .type = chain.result.type}, chain.input(input++)});
    kernel.define("ROWS", rows).define("COLUMNS", columns).define("OUTPUT_COLUMNS", output_columns);
    plan.launches.push_back(kernel.launch("place_part", {place_part_source}, rows * columns / lanes));
    first += columns;
  }
  return plan;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
