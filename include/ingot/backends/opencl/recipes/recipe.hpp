// What a node needs from the device, as plain data: kernels to launch, packed weights and scratch memory.
#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "ingot/backends/opencl/problem.hpp"

namespace ingot::detail::opencl {

/// All that a program is built from. Equal layers give equal sources.
struct Source {
  std::string text;
  std::string options;

  auto operator<=>(const Source&) const = default;
};

struct Argument {
  enum class Kind { output, input, weights, scratch };
  Kind kind = Kind::output;
  int index = 0;  // Which input, or how many floats into the output or the scratch memory.

  static constexpr Argument output(int offset = 0) { return {Kind::output, offset}; }
  static constexpr Argument input(int which) { return {Kind::input, which}; }
  static constexpr Argument weights() { return {Kind::weights}; }
  static constexpr Argument scratch(std::int64_t offset = 0) { return {Kind::scratch, static_cast<int>(offset)}; }
};

struct Launch {
  std::string kernel;
  Source source;
  std::int64_t groups = 1;
  int items = 1;
  std::vector<Argument> arguments;
};

struct Recipe {
  std::vector<Launch> launches = {};
  std::vector<float> weights = {};
  bool weight_image = false;
  std::int64_t scratch_floats = 0;
};

/// The work-group size of kernels that have none to tune.
constexpr int plain_group_size(const Limits& limits) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(128, limits.work_group_size))));
}

/// The widest vector, up to `most`, that divides a row.
constexpr int lanes_dividing(std::int64_t columns, int most = 4) {
  while (columns % most != 0) most /= 2;
  return most;
}

}  // namespace ingot::detail::opencl
