// Reference 8-bit sums, means and softmax.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/backends/reference/quantised/steps.hpp"
#include "ingot/backends/reference/reductions.hpp"
#include "ingot/layers/quantisation/softmax.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

inline void evaluate(const Reduce& reduce, const QuantisedCall& call) {
  const Groups groups(call.inputs[0].shape(), reduce.axes);
  const Rescaling rescaling =
      call.arguments.mean(reduce.reduction == Reduction::mean ? static_cast<int>(groups.size()) : 1);
  for (std::int64_t group = 0; group < groups.count(); ++group) {
    std::int64_t sum = 0;
    for (std::int64_t i = 0; i < groups.size(); ++i) sum += call.steps(0, groups.start(group) + groups.member(i));
    call.store_steps(group, call.rescaled(sum, rescaling));
  }
}

inline void evaluate(const Softmax& softmax, const QuantisedCall& call) {
  const Groups lines(call.output.shape(), {softmax.axis});
  const SoftmaxTable table(call.arguments.scale(0));
  for (std::int64_t line = 0; line < lines.count(); ++line) {
    const auto at = [&](std::int64_t i) { return lines.start(line) + lines.member(i); };
    int largest = -128;
    for (std::int64_t i = 0; i < lines.size(); ++i) largest = std::max(largest, call.stored(0, at(i)));
    const auto distance = [&](std::int64_t i) { return largest - call.stored(0, at(i)); };
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < lines.size(); ++i) total += SoftmaxTable::share(table.by_distance[distance(i)]);
    const SoftmaxDivision division(total, call.arguments.output_scale());
    for (std::int64_t i = 0; i < lines.size(); ++i) {
      if (softmax.log) {
        const double real =
            -distance(i) * double{call.arguments.scale(0)} - std::log(static_cast<double>(total) / 0x1p19);
        call.store_steps(at(i), call.arguments.stored(static_cast<float>(real)) - call.zero_point);
      } else {
        call.store_steps(at(i), division.steps(table.by_distance[distance(i)]));
      }
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
