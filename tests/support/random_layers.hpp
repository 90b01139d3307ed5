// Seeded cases of one layer each, with awkward shapes: primes, size 1, and sizes round a vector's width.
#pragma once

#include <cstdint>
#include <span>

#include "support/cases.hpp"

namespace testing {

/// A family of cases. Where a back end could fuse them, some cases end in a few elementwise steps.
struct LayerFamily {
  const char* name;
  Case (*draw)(std::uint32_t seed);
};

std::span<const LayerFamily> layer_families();

/// A window with no data in it would give minus infinity, which later layers turn into NaN.
bool every_window_has_data(const ingot::WindowAxis& axis);

/// Each of these adds one random layer that fits `x`, and keeps values near 1.
ingot::NodeId add_conv(CaseBuilder& builder, ingot::NodeId x);
ingot::NodeId add_depthwise(CaseBuilder& builder, ingot::NodeId x);
ingot::NodeId add_transposed_conv(CaseBuilder& builder, ingot::NodeId x);
ingot::NodeId add_resize(CaseBuilder& builder, ingot::NodeId x);
ingot::NodeId add_reduce(CaseBuilder& builder, ingot::NodeId x);
ingot::NodeId add_normalise(CaseBuilder& builder, ingot::NodeId x);
ingot::NodeId add_pool(CaseBuilder& builder, ingot::NodeId x);
ingot::NodeId add_step(CaseBuilder& builder, ingot::NodeId x);
ingot::NodeId add_pad(CaseBuilder& builder, ingot::NodeId x);
ingot::NodeId add_slice(CaseBuilder& builder, ingot::NodeId x);
ingot::Transpose random_transpose(Random& random, int rank);

}  // namespace testing
