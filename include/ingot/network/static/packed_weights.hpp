// Folds and packs a model's weights on the build machine, into one block that holds no address.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "ingot/graph/model_layout.hpp"
#include "ingot/network/backend_list.hpp"
#include "ingot/network/static/kernels.hpp"
#include "ingot/network/static/plan.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct PackedWeights {
  std::string bytes;
  std::vector<std::size_t> offsets;  ///< By node: of a step's state, or of a constant that a kernel reads as it is.
};

inline PackedWeights flattened(const Program& program) {
  PackedWeights packed{{}, std::vector<std::size_t>(program.kernels.size())};
  std::map<const void*, std::size_t> placed;
  const auto place = [&](const void* values, std::size_t size) {
    const std::size_t unit = size < alignment ? 8 : alignment;
    const auto [entry, is_new] = placed.try_emplace(values, round_up(packed.bytes.size(), unit));
    if (is_new)
      packed.bytes.append(entry->second - packed.bytes.size(), '\0').append(static_cast<const char*>(values), size);
    return entry->second;
  };
  for (std::size_t id = 0; id < packed.offsets.size(); ++id) {
    if (const Kernel& kernel = program.kernels[id]; kernel.state_bytes > 0) {
      packed.offsets[id] = place(kernel.state.get(), kernel.state_bytes);
    } else if (const auto& constant = program.constants[id]) {
      packed.offsets[id] = place(constant->ref().data, constant->info().bytes());
    }
  }
  return packed;
}

/// For the graph function `Build` on the back end `B`. It instantiates no kernel's loops, and runs none.
template <auto Build, class B>
PackedWeights pack_weights(Weights weights) {
  using Backends = WithReference<B>;
  using Planned = StaticPlan<Build, Backends>;
  if (const char* refusal = packing_refusal(Planned::plan)) fail(refusal);
  const std::shared_ptr<const Plan> plan(std::shared_ptr<void>(), &Planned::plan);
  // The cache holds equal weights once, and clears the gaps in them.
  return flattened(**Backends::load(plan, weights, static_kernels<Planned::plan, Backends, true>(), nullptr, nullptr,
                                    WeightCache()));
}

}  // namespace ingot::inline INGOT_ABI::detail
