// What a node needs from the device, as plain data: kernels to launch with their packed weights, and scratch memory.
#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ingot/backends/opencl/device/limits.hpp"
#include "ingot/backends/opencl/lowering/amounts.hpp"
#include "ingot/backends/opencl/lowering/problem.hpp"
#include "ingot/tensor/tensor_data.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

/// All that a program is built from. Equal layers give equal sources.
struct Source {
  std::string text;
  std::string options;
  bool for_hopper = false;  // It has instructions that need the target sm_90a.

  auto operator<=>(const Source&) const = default;
};

/// The shape of a list that lowering has made. Padding can make it longer than any tensor of the graph.
inline Shape list_shape(std::size_t size) {
  if (size > static_cast<std::size_t>(max_elements)) fail("a layer's packed weights would have over 2^30 elements");
  return {static_cast<int>(size)};
}

/// What a kernel sets in the status, as `CACHE_FULL`. Its `INVALID_DATA` is 1.
INGOT_HIDDEN inline constexpr int cache_full_bit = 2;

/// A tensor that a kernel is given.
struct Argument {
  /// `extents` and `table` are the values of a launch's `open`, and what its `make_table` gives.
  enum class Kind { output, input, scratch, status, constant, image, extents, table };
  Kind kind = Kind::output;
  int index = 0;  // Which input.
  ElementType type = ElementType::f32;
  TensorData contents = {};  // What lowering made for this kernel, or the values of a constant input.
  Amount offset = 0;         // How many elements into the output or the scratch memory.

  static Argument input(int which, ElementType type = ElementType::f32) { return {Kind::input, which, type}; }
  static Argument scratch(ElementType type = ElementType::f32, const Amount& offset = 0) {
    return {.kind = Kind::scratch, .type = type, .offset = offset};
  }
  static Argument status() { return {.kind = Kind::status, .type = ElementType::i32}; }
  static Argument constant(const TensorData& contents) { return {Kind::constant, 0, contents.info().type, contents}; }
  template <class T>
  static Argument table(const std::vector<T>& values) {
    return constant({list_shape(values.size()), values});
  }
};

/// Makes a table that depends on open extents. It may read the formulas that its kernel is given.
using TableMaker = std::function<std::vector<std::int32_t>(const FormulaValues& values)>;

/// What lets a launch be merged with its neighbours, as in kernels/phases.hpp.
struct Phase {
  std::string text;                // Its source, without the names of the storage types.
  std::vector<std::string> types;  // Those that it uses.
  int groups = 1;                  // On the runs on which it has any.
  int most_per_unit = 1;           // With more groups for each compute unit, it and its neighbours are faster apart.
};

/// That of kernels with little local memory.
INGOT_HIDDEN inline constexpr int small_groups = 8;

struct Launch {
  std::string kernel;
  Source source;
  Amount groups = 1;
  int items = 1;
  std::vector<Argument> arguments;
  std::vector<Amount> open = {};
  TableMaker make_table = {};
  std::optional<Phase> phase = {};
  bool shares_constants = false;  // It reads those of the launch before it, and has no copy.
};

struct LaunchPlan {
  std::vector<Launch> launches = {};
  Amount scratch_floats = 0;
};

/// The work-group size of kernels that have none to tune.
constexpr int plain_group_size(const Limits& limits) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(128, limits.work_group_size))));
}

/// That of kernels for a single token, which can only be merged if it is the same in all.
constexpr int phase_group_size(const Limits& limits) {
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::min(limits.is_cpu ? 8 : 256, limits.work_group_size))));
}

/// That of kernels in which a group shares out reductions of this length. Only a large GPU runs the largest groups.
constexpr int reducing_group_size(int length, const Limits& limits) {
  const int wanted = length < 2048 ? 128 : limits.compute_units < 32 ? 256 : 1024;
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(wanted, limits.work_group_size))));
}

/// How many work items share out each of `sums` reductions of `length`: enough to fill the device, within `most`.
constexpr int slices_for(std::int64_t sums, int length, int most, const Limits& limits) {
  const std::int64_t wanted = divide_up(std::int64_t{512} * limits.compute_units, sums);
  const auto slices = std::clamp<std::int64_t>(std::min<std::int64_t>(wanted, length / 4), 1, most);
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(slices)));
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
