// Makes one launch of several that follow each other, as kernels/phases.hpp describes.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "ingot/backends/opencl/kernels/phases.hpp"
#include "ingot/backends/opencl/lowering/scoping.hpp"
#include "ingot/backends/opencl/lowering/specialisation.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr int most_phases = 8;
INGOT_HIDDEN inline constexpr unsigned merged_buffers = 8;
INGOT_HIDDEN inline constexpr std::size_t phase_counter_bytes = std::size_t{128} * (most_phases + 1);

/// Each of the launches has a `phase`, and they have work groups of one size. `MergedKernel` sets its arguments.
inline Launch merged_launch(std::span<const Launch* const> launches) {
  Launch merged{"merged", {"", "-cl-std=CL1.2 -w"}, 0, launches[0]->items, {}};
  std::string& text = merged.source.text = definition("MERGED", "1");
  text.append(storage_names_source).append(phase_order_source);
  std::string parameters;
  std::string list;
  int before = 0;
  int tensors = 0;
  for (int index = 0; const Launch* launch : launches) {
    const Phase& phase = *launch->phase;
    const std::string suffix = "_" + std::to_string(index);
    text += in_own_scope(phase.text, phase.types, suffix);
    list += joined(
        {"DO(", decimal(index), ", ", decimal(before), ", ", decimal(phase.groups), ", ", launch->kernel, suffix, "("});
    for (const Argument& argument : launch->arguments) {
      if (argument.kind == Argument::Kind::constant) {
        parameters += ", global const uchar* restrict constants" + suffix;
        list += "constants" + suffix + ", ";
      } else {
        list += "TENSOR_AT(" + decimal(tensors++) + "), ";
      }
    }
    list += "phase)) ";
    ++index;
    before = phase.groups;
    merged.groups = merged.groups + phase.groups;
    merged.source.for_hopper = merged.source.for_hopper || launch->source.for_hopper;
  }
  text += definition("MERGED_ITEMS", decimal(merged.items)) + definition("LAST_GROUPS", decimal(before));
  text += definition("PHASES", std::to_string(launches.size())) + definition("CONSTANTS_OF_PHASES", parameters);
  text += definition("TENSORS", decimal(tensors));
  text += definition("FOR_EACH_PHASE(DO)", list).append(merged_launch_source);
  return merged;
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
