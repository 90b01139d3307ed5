// Finds a layer's configuration: in the user's file, then in the table by model, family, vendor and default.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/lowering/block_layout.hpp"
#include "ingot/backends/opencl/tuning/cost_model.hpp"
#include "ingot/backends/opencl/tuning/table.hpp"
#include "ingot/backends/opencl/tuning/tuning_file.hpp"

namespace ingot::inline INGOT_ABI::opencl {

/// Where a configuration came from, in the order of the search.
enum class Origin { options, tuning_file, model, family, vendor, fallback };

/// The configuration that a layer runs with.
struct Choice {
  Configuration configuration = {};
  Origin origin = Origin::fallback;
};

}  // namespace ingot::inline INGOT_ABI::opencl

namespace ingot::inline INGOT_ABI::detail::opencl {

using ingot::opencl::Choice;
using ingot::opencl::Origin;

constexpr Origin level_of(const Identity& key) {
  if (!key.model.empty()) return Origin::model;
  if (key.family != Family::any) return Origin::family;
  return key.vendor != Vendor::any ? Origin::vendor : Origin::fallback;
}

constexpr bool covers(const Identity& key, const Identity& device) {
  return (key.vendor == Vendor::any || key.vendor == device.vendor) &&
         (key.family == Family::any || key.family == device.family) && (key.model.empty() || key.model == device.model);
}

/// A row's legal candidates, best first. Those that use local memory also come with each way to split their sums, and
/// as Winograd's products, since which of these pays depends on the layer's size and not on the tile.
inline std::vector<Configuration> ranked_candidates(const TableRow& row, const Problem& problem, const Limits& limits) {
  std::multimap<double, Configuration> costed;
  // A CPU widens halves to compute with them, and beside tensor cores too little is left to gain.
  const bool favours_halves = limits.half_sums && !limits.is_cpu && !limits.tensor_cores &&
                              problem.type == ElementType::f16 && problem.operation != Operation::depthwise;
  const auto offer = [&](Configuration c) {
    c.half_sums = favours_halves && !c.winograd;
    // Without their instructions these still run, but slowly.
    if (c.warp_groups && !limits.warp_groups) return;
    if ((c.tensor_cores && !limits.tensor_cores) || (c.dot_product && limits.dot_instruction == DotInstruction::none))
      return;
    if (illegality(problem, c, limits).empty()) costed.emplace(estimate_cost(problem, c, limits), c);
  };
  for (Configuration candidate : row.candidates) {
    offer(candidate);
    if (candidate.stages == 0) continue;
    for (const int splits : {2, 3, 4, 6, 8, 12, 16, 32, 64}) {
      candidate.splits = splits;
      offer(candidate);
    }
    candidate.splits = 1;
    candidate.winograd = true;
    offer(candidate);
  }
  std::vector<Configuration> ranked;
  ranked.reserve(costed.size());
  for (const auto& entry : costed) ranked.push_back(entry.second);
  return ranked;
}

struct TableAnswer {
  std::vector<Configuration> ranked;  // Never empty.
  Origin origin = Origin::fallback;
};

/// The most specific row of this type with a legal candidate. At each level the shape's own classes come before `any`.
inline std::optional<TableAnswer> find_row_of(ElementType type, const Problem& problem, const Identity& device,
                                              const Limits& limits) {
  const ShapeClass special = special_class(problem);
  const ShapeClass by_size = classify(problem);
  for (const Origin level : {Origin::model, Origin::family, Origin::vendor, Origin::fallback}) {
    for (const ShapeClass shape : {special == ShapeClass::any ? by_size : special, by_size, ShapeClass::any}) {
      for (const TableRow& row : table) {
        if (level_of(row.device) != level || !covers(row.device, device) || row.type != type ||
            row.operation != problem.operation || row.shape != shape) {
          continue;
        }
        if (auto ranked = ranked_candidates(row, problem, limits); !ranked.empty()) return {{std::move(ranked), level}};
      }
    }
  }
  return std::nullopt;
}

/// Where a type has no row that the device can run, the f32 rows serve.
inline std::optional<TableAnswer> find_row(const Problem& problem, const Identity& device, const Limits& limits) {
  const std::optional<TableAnswer> own = find_row_of(problem.type, problem, device, limits);
  return own ? own : find_row_of(ElementType::f32, problem, device, limits);
}

inline TableAnswer look_up(const Problem& problem, const Identity& device, const Limits& limits) {
  // No device and no problem is too small or too large for this.
  return find_row(problem, device, limits).value_or(TableAnswer{{{.n0 = 1, .group_m = 1, .group_n = 1}}});
}

/// For a convolution with a depthwise one in its kernel. Nothing if the table has no way that pays.
inline std::optional<Choice> choose_patched_configuration(const Problem& problem, const Identity& device,
                                                          const Limits& limits) {
  const std::optional<TableAnswer> answer = find_row(problem, device, limits);
  if (!answer || !pays_to_fuse(problem, limits)) return std::nullopt;
  return Choice{answer->ranked.front(), answer->origin};
}

/// For a patched convolution with the projection after it in its kernel too. Nothing if that does not pay.
inline std::optional<Choice> choose_block_configuration(const Problem& pair, const Problem& projection,
                                                        const Identity& device, const Limits& limits) {
  if (!covers(rows::on_hopper, device) || !limits.tensor_cores) return std::nullopt;
  const std::optional<BlockLayout> layout = block_layout(pair, projection, hopper::block.work_group_size(), limits);
  if (!layout || !pays_to_fuse(*layout, pair, projection)) return std::nullopt;
  return Choice{hopper::block, Origin::family};
}

/// For a product that can be a phase of a merged launch with groups of `items`. Nothing if no configuration that suits
/// that is within a launch's cost of the best.
inline std::optional<Choice> choose_phase_configuration(const Problem& problem, int items, const Identity& device,
                                                        const Limits& limits) {
  const TableAnswer answer = look_up(problem, device, limits);
  const auto found = std::ranges::find_if(answer.ranked, [&](const Configuration& c) {
    return c.tensor_cores && c.splits == 1 && c.work_group_size() == items &&
           groups_of(problem, c) <= limits.compute_units;
  });
  if (found == answer.ranked.end() || estimate_cost(problem, *found, limits) >
                                          estimate_cost(problem, answer.ranked[0], limits) + cycles::further_launch) {
    return std::nullopt;
  }
  return Choice{*found, answer.origin};
}

/// An entry that is only illegal for what its key does not say was made for another layer, and is passed over.
inline Choice choose_configuration(const Problem& problem, const std::string& device_name, const Identity& device,
                                   const Limits& limits, const TuningFile& file) {
  if (const TuningFile::Entry* entry = file.find(device_name, problem)) {
    if (illegality(problem, entry->configuration, limits).empty()) return {entry->configuration, Origin::tuning_file};
    const std::string_view reason = illegality(as_keyed(problem), entry->configuration, limits);
    if (!reason.empty()) file.reject(entry->line, reason);
  }
  const TableAnswer answer = look_up(problem, device, limits);
  return {answer.ranked.front(), answer.origin};
}

}  // namespace ingot::inline INGOT_ABI::detail::opencl
