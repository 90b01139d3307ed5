// The core of Ingot: the typed builder, networks, and the reference and CPU back ends.
#pragma once

// clang-format off: it comes first, so that few lines of includes precede its message.
#include "ingot/tensor/element_type.hpp"
// clang-format on
#include "ingot/backend/fusion.hpp"
#include "ingot/backends/cpu/cpu.hpp"
#include "ingot/backends/reference/reference.hpp"
#include "ingot/builder/builder.hpp"
#include "ingot/builder/quantised_builder.hpp"
#include "ingot/network/dynamic/dynamic_network.hpp"
#include "ingot/network/static/network.hpp"
#include "ingot/network/variants.hpp"

#if defined(INGOT_HOSTED)
#include "ingot/backends/cpu/runtime/thread_pool.hpp"
#include "ingot/formats/npy.hpp"
#include "ingot/report/graphviz.hpp"
#include "ingot/report/plan_table.hpp"
#endif
