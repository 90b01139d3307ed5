// Estimates a configuration's time, to choose among the candidates of a table row.
#pragma once

#include <algorithm>

#include "ingot/backends/opencl/legality.hpp"

namespace ingot::detail::opencl {

constexpr double estimate_cost(const Problem& problem, Configuration c, const Limits& limits) {
  if (problem.operation == Operation::depthwise) return 0;
  if (c.winograd) {
    c.winograd = false;
    const Problem p = winograd_products(problem);
    return estimate_cost(p, c, limits) + 14000 + 36.0 * p.rows * (p.depth + p.columns) * 0.004;
  }
  const double groups = divide_up(c.splits * problem.batches() * divide_up(problem.rows, c.tile_rows()) *
                                      divide_up(problem.columns, c.tile_columns()),
                                  limits.compute_units);
  const double warps = c.work_group_size() / 32.0;
  const double step = c.k0 * (c.m0 * c.n0 + 1.5 * (c.m0 + c.n0)) + 40;
  return (groups * warps + 5) / 4 * (steps_of(problem, c) * step + 200 + 8 * c.m0 * c.n0) +
         (c.splits > 1 ? 7000 + 0.003 * c.splits * problem.output_size() : 0);
}

}  // namespace ingot::detail::opencl
