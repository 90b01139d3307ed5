// Cuts a kernel that goes by rows into parts, so that the next step need wait only for the rows that it reads.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ingot/backends/cpu/runtime/parallel.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu {

/// For the output's rows from `first` to `last` of a sliding window. They count on through the images.
inline Footprint footprint_of_rows(const KernelCall& call, const WindowAxis& rows, std::int64_t first,
                                   std::int64_t last) {
  const auto line = [&rows](std::int64_t row, int tap, int beyond) {
    return row / rows.output * rows.input +
           std::clamp(rows.position(static_cast<int>(row % rows.output), tap) + beyond, 0, rows.input);
  };
  const std::int64_t read = call.inputs[0].shape().size(2, 4);
  const std::int64_t written = call.output.shape().size(2, 4);
  return {{line(first, 0, 0) * read, line(last, rows.kernel - 1, 1) * read}, {first * written, (last + 1) * written}};
}

/// The same for the pairs of rows from `first` to `last`. An image's last pair may be one row.
inline Footprint footprint_of_pairs(const KernelCall& call, const WindowAxis& rows, int first, int last) {
  const auto row = [&rows, pairs = divide_up(rows.output, 2)](int pair, int within) {
    return std::int64_t{pair / pairs} * rows.output + std::min(pair % pairs * 2 + within, rows.output - 1);
  };
  return footprint_of_rows(call, rows, row(first, 0), row(last, 1));
}

/// For a problem with `footprint(call, begin, end)`, which is empty where it has no rows. It gives no parts if one of
/// them writes most of the output, as all would wait for that.
template <class Problem>
[[gnu::cold]] List<KernelPart> parts_of(const Problem& problem, const KernelCall& call, RangeFunction function) {
  const int units = problem.units();
  const std::int64_t cycles = cycles_with_traffic(problem.cycles(), call);
  const int tasks = tasks_for(call, units, cycles);
  if (tasks <= 1) return {};
  List<KernelPart> parts;
  bool are_small = true;
  Shares(call, function, 0, units, tasks, cycles).for_each_part([&](KernelPart part) {
    part.footprint = problem.footprint(call, part.begin, part.end);
    const std::int64_t written = part.footprint.output.end - part.footprint.output.begin;
    are_small = are_small && written > 0 && 3 * written <= 2 * call.output.shape().size();
    parts.push_back(part);
  });
  return are_small ? parts : List<KernelPart>();
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu
